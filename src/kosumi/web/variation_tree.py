"""The picture of a record's variations, as the page draws it.

Time runs from left to right, with a column for each node. The main line is the top row. A plain
variation of it, such as a review adds by the dozen, takes the first row that has room. Any other
goes below all that its columns hold, so that the strokes of a branching tree do not cross.
"""

import heapq
import itertools

from kosumi.records.tree import SgfNode
from kosumi.web.messages import Message

Layout = dict[SgfNode, tuple[int, int]]  # Each node's column and row.

MOST_NODES = 1500  # Of a larger tree, such as a joseki dictionary, only the nearest are sent.

_COLUMNS_PER_ROW = 4  # The picture is this much wider than it is high.


def tree_view(places: Layout, current: SgfNode) -> list[Message]:
    """Return each node's place, and that of its parent, as [column, row]."""
    column, row = places[current]

    def distance(node: SgfNode) -> int:
        return max(abs(places[node][0] - column), _COLUMNS_PER_ROW * abs(places[node][1] - row))

    shown = places if len(places) <= MOST_NODES else heapq.nsmallest(MOST_NODES, places, distance)
    return [
        {
            "node": node.number,
            "at": places[node],
            "from": node.parent and places[node.parent],
            "kind": "black" if "B" in node.properties else "white" if node.is_move else "other",
            "has_note": "C" in node.properties or "N" in node.properties,
        }
        for node in shown
    ]


def layout_of(root: SgfNode) -> Layout:
    """Give each node a place, except for the empty ones that only mark the end of a game."""
    places: Layout = {}
    free_rows: dict[int, int] = {}  # For each column, the row from which it is empty.
    taken: set[tuple[int, int]] = set()
    waiting = [(root, 0)]
    while waiting:
        first, start = waiting.pop()
        line = [node for node in first.onward() if not node.is_end_mark]
        # The parent's column is kept free too, for the stroke that comes down from the parent.
        columns = range(start - 1, start + len(line))
        row = max(free_rows.get(column, 0) for column in columns)
        parent, is_plain = first.parent, all(len(node.children) < 2 for node in line)
        if parent and is_plain and places[parent][1] == 0:
            rows = itertools.count(1 + max(places.get(each, (0, 0))[1] for each in parent.children))
            row = next(r for r in rows if taken.isdisjoint((column, r) for column in columns))
        taken |= {(column, row) for column in columns}
        free_rows |= {column: max(row + 1, free_rows.get(column, 0)) for column in columns}
        for column, node in enumerate(line, start):
            places[node] = (column, row)
            # The last fork is laid out first, so that few strokes cross.
            waiting += [
                (child, column + 1) for child in node.children[:0:-1] if not child.is_end_mark
            ]
    places.setdefault(root, (0, 0))
    return places
