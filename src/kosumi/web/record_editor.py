"""A record that is open for editing: the node on the board, the edits, and undo and redo."""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

from kosumi.base.errors import KosumiError
from kosumi.game.notation import Colour
from kosumi.records.markup import Mark, toggle_mark
from kosumi.records.tree import MoveTree, SgfNode
from kosumi.review.review import LONGEST_GAME
from kosumi.web.collection import first_entry
from kosumi.web.variation_tree import Layout, layout_of

# The game name (GN) of a study that began with no record. Its main line may grow.
EMPTY_BOARD = "A study from the empty board"

_HISTORY_BYTES = 32 * 2**20  # Past this, the oldest edits can no longer be undone.


class _Version(NamedTuple):
    sgf: bytes
    route: list[int]


class RecordEditor:
    """`game` is the position at `node`. A method that raises `KosumiError` changes nothing."""

    def __init__(self, tree: MoveTree) -> None:
        self.tree = tree
        self.edits = 0  # This grows with every change of the tree, including undo and redo.
        # Moves tried in a problem must not become its main line, which would pass for a solution.
        is_blank = not tree.record.moves and len({colour for colour, _ in tree.record.setup}) < 2
        self._can_grow = is_blank or tree.root.text("GN") == EMPTY_BOARD
        self._earlier: list[_Version] = []
        self._later: list[_Version] = []
        self._commented: SgfNode | None = None  # The node whose comment was the last edit.
        self._layout: Layout | None = None
        is_bare = not tree.root.properties.keys() & {"AB", "AW", "C"}
        self.go(tree.node_after(0) if is_bare else tree.root)

    @property
    def can_undo(self) -> bool:
        return bool(self._earlier)

    @property
    def can_redo(self) -> bool:
        return bool(self._later)

    @property
    def layout(self) -> Layout:
        """The picture of the tree. It is kept until the next edit, since a tree may be huge."""
        self._layout = self._layout or layout_of(self.tree.root)
        return self._layout

    def move_of(self, node: SgfNode) -> str:
        """Return the node's move, or "" if it has none that can be read."""
        with contextlib.suppress(KosumiError):
            return played[1] if (played := self.tree.move_at(node)) else ""
        return ""

    def numbered(self, number: int) -> SgfNode:
        """Return the node that has this number."""
        if number not in self.tree.nodes:
            raise KosumiError("the record has no such position")
        return self.tree.nodes[number]

    # Moving through the record.

    def go(self, node: SgfNode) -> None:
        node = node.parent if node.is_end_mark and node.parent else node
        self.game, self.node = self.tree.game_at(node), node

    def line_ahead(self) -> list[SgfNode]:
        """Return the node and those after it. A record with no moves goes on into a variation."""
        line = [node for node in self.node.onward() if not node.is_end_mark] or [self.node]
        if not self.tree.record.moves and len(line[-1].children) > 1:
            line += line[-1].children[1].onward()
        return line

    def step(self, by: int) -> None:
        """Go forwards, or backwards if `by` is negative, along the present variation."""
        line = self.node.path()
        place = len(line) - 1
        line[place:] = self.line_ahead()
        self.go(line[max(0, min(place + by, len(line) - 1))])

    def switch_variation(self, by: int) -> None:
        """Go to the next alternative to the last move, or to the previous if `by` is negative."""
        if parent := self.node.parent:
            siblings = [node for node in parent.children if not node.is_end_mark]
            if by < 0:
                siblings.reverse()
            place = siblings.index(self.node)
            for node in siblings[place + 1 :] + siblings[:place]:
                with contextlib.suppress(KosumiError):  # Skip a variation with an illegal move.
                    return self.go(node)

    # Editing it.

    def play(self, *moves: str) -> None:
        """Follow these moves as far as the record has them, and add the rest as a variation."""
        game = self.game.copy()
        for move in moves:
            game.play(move)  # This raises if the move is illegal.
        if len(game.moves) > LONGEST_GAME:
            raise KosumiError(f"a variation can have at most {LONGEST_GAME:,} moves")
        turns = game.moves[len(self.game.moves) :]
        while turns and (child := self.tree.child_with(self.node, *turns[0])):
            self.go(child)
            del turns[0]
        if turns:
            with self._editing():
                for colour, move in turns:
                    self._go_to_edited(self.tree.add_move(self.node, colour, move))

    def place(self, point: str, colour: Colour) -> None:
        """Set up a stone, or remove the stone if one of that colour is already there."""
        stone = None if self.game.stone_at(point) == colour else colour
        with self._editing():
            self._go_to_edited(self.tree.place(self.node, point, stone))

    def swap_turn(self) -> None:
        with self._editing():
            self._go_to_edited(self.tree.swap_turn(self.node))

    def set_rules(self, komi: float, rules: str) -> None:
        with self._editing():
            self.tree.set_komi_and_rules(komi, rules)
            self.go(self.node)

    def remove(self) -> None:
        """Delete the last move with all that follows it. No variation takes its place."""
        if parent := (node := self.node).parent:
            with self._editing():
                was_main_line = node in self.tree.root.onward()
                self.tree.remove(node)
                if was_main_line and parent.children:
                    self.tree.mark_end(parent)
                self.go(parent)

    def mark(self, point: str, mark: Mark) -> None:
        with self._editing():
            toggle_mark(self.node, point, mark, self.tree.size)

    def set_comment(self, node: SgfNode, text: str) -> None:
        """Replace a node's comment. All that is typed there in one go is undone together."""
        if text.strip() != node.comment:
            with self._editing(is_continued=node is self._commented):
                node.write(C=text.strip()) if text.strip() else node.properties.pop("C")
            self._commented = node

    def undo(self) -> None:
        self._restore(self._earlier, self._later)

    def redo(self) -> None:
        self._restore(self._later, self._earlier)

    def _go_to_edited(self, node: SgfNode) -> None:
        """Go to a node that has just been changed, or added after the present one.

        A node added after the last move of a real game is a variation, so the game stays as it
        was played. In a study that began on a blank board, it extends the main line.
        """
        parent = self.node
        if node is not parent and parent in self.tree.root.onward():
            first = parent.children[0]
            if first is node and not self._can_grow:
                self.tree.mark_end(parent)
            elif first.is_end_mark and self._can_grow:
                self.tree.remove(first)
                parent.children.insert(0, parent.children.pop())
        self.go(node)

    # The history of the edits.

    @contextlib.contextmanager
    def _editing(self, is_continued: bool = False) -> Iterator[None]:
        """Make all that is changed inside this block one step of the history."""
        before, self._layout = self._version(), None
        try:
            yield
        except KosumiError:
            if self.tree.as_sgf() != before.sgf:
                self._load(before)
            raise
        if self.tree.as_sgf() != before.sgf:
            self.edits, self._later, self._commented = self.edits + 1, [], None
            self._earlier += [] if is_continued else [before]
            while sum(len(version.sgf) for version in self._earlier) > _HISTORY_BYTES:
                del self._earlier[0]

    def _version(self) -> _Version:
        return _Version(self.tree.as_sgf(), self.node.route())

    def _restore(self, source: list[_Version], target: list[_Version]) -> None:
        if source:
            target.append(self._version())
            self._load(source.pop())
            self.edits += 1

    def _load(self, version: _Version) -> None:
        entry = first_entry(version.sgf, self.tree.name)
        self.tree, self._commented, self._layout = MoveTree(entry), None, None
        self.tree.root.properties = entry.tree.sequence[0]  # Reading may have added a handicap.
        self.go(self.tree.node_at(version.route))
