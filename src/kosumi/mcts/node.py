"""`Node`, a search tree as Python objects to look at. The search's own tree is in `tree.py`."""

from collections.abc import Iterator

from kosumi.base.errors import KosumiError
from kosumi.game.game import Game
from kosumi.game.validation import quoted

_MOST_COLUMNS = 8
_MOST_CHILDREN = (7, 3, 2)  # That a picture shows of a node, by its depth.


class Node:
    """A position in a search tree, with the statistics of the move that leads to it.

    The letters are those of Silver et al. 2016. Values are from -1 to 1, for the player who made
    the move. A search of your own can build its tree from these nodes, which then draws itself.
    """

    game: Game
    """The position."""
    move: str | None
    """The move that leads here. The root has none."""
    children: list["Node"]
    """A node for each move. In an engine's tree they are ordered by N and then by P."""
    N: int = 0
    """The visits."""
    P: float | None = None
    """The move's prior probability."""
    Q: float = 0.0
    """The value by which the search selects: the two means mixed, and a little for points."""
    u: float = 0.0
    """The bonus for exploration. A simulation goes on to the child with the highest Q + u."""
    value_mean: float | None = None
    """The mean of the network's values here and below, if there are any."""
    rollout_mean: float | None = None
    """The mean result of the rollouts from here and below, if there are any."""

    def __init__(self, game: Game, move: str | None = None) -> None:
        if not isinstance(game, Game):
            raise KosumiError(f"game must be a Game, not {quoted(game)}")
        self.game, self.move, self.children = game, move, []

    def child(self, move: str) -> "Node":
        """Return the child for a move."""
        name = self.game.move_at(self.game.move_index(move))
        for child in self.children:
            if child.move == name:
                return child
        raise KosumiError(f"this node has no child for {name}")

    def __repr__(self) -> str:
        return f"<Node {' '.join(self._captions())}>"

    def _captions(self) -> list[str]:
        lines = [f"{self.move or 'root'} N={self.N}"]
        if self.move:
            lines += [f"Q={self.Q:+.2f} u={self.u:.2f}"]
            lines += [] if self.P is None else [f"P={self.P:.2f}"]
        return lines

    def _repr_svg_(self) -> str:
        """Draw the most visited part of the tree, and the path of the next simulation."""
        from kosumi.diagram.search_tree import Branch, tree_as_svg

        path = [self]
        while path[-1].children and len(path) <= len(_MOST_CHILDREN):
            path.append(max(path[-1].children, key=lambda child: child.Q + child.u))
        shown = _nodes_to_draw(path)

        def branch(node: Node) -> Branch:
            children = sorted((child for child in node.children if child in shown), key=_place)
            hidden = len(node.children) - len(children)
            return Branch(
                node.game, node._captions(), node in path, [*map(branch, children)], hidden
            )

        return tree_as_svg(branch(self))


def _place(node: Node) -> int:
    """Order moves by where they are, so that they keep their order from picture to picture."""
    return node.game.move_index(node.move or "pass")


def _nodes_to_draw(path: list[Node]) -> set[Node]:
    """Add the most visited nodes to a path from the root, while there is room for them."""

    def below(node: Node, level: int) -> Iterator[tuple[Node, Node, int]]:
        if level == len(_MOST_CHILDREN):
            return
        ranked = sorted(node.children, key=lambda child: (child.N, child.P or 0), reverse=True)
        for child in ranked[: _MOST_CHILDREN[level]]:
            if child.N or level == 0:
                yield node, child, level
                yield from below(child, level + 1)

    shown, parents, columns = set(path), set(path[:-1]), 1
    for parent, child, _ in sorted(below(path[0], 0), key=lambda each: (-each[1].N, each[2])):
        needs_column = parent in parents
        if parent in shown and child not in shown and columns + needs_column <= _MOST_COLUMNS:
            columns += needs_column
            shown.add(child)
            parents.add(parent)
    return shown
