"""A game record with all its variations, as a tree of nodes that can be walked and edited."""

import contextlib
import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Self

from sgfmill import sgf_grammar

from kosumi.base.errors import KosumiError
from kosumi.game.game import Game, after_move, with_stones
from kosumi.game.komi import checked_komi
from kosumi.game.notation import Colour, move_name, other
from kosumi.game.rules import Rules, rules_for_sgf
from kosumi.records.formats import Entry
from kosumi.records.interpret import handicap_properties, point_of, setup_in
from kosumi.records.record import Record
from kosumi.records.sgf import Node, Tree, new_node, point_value, text_of, write_tree

_MOVE_KEYS: dict[str, Colour] = {"B": "black", "W": "white"}
_SET_UP_KEYS: dict[Colour | None, str] = {"black": "AB", "white": "AW", None: "AE"}
_SET_UP_NAME, _END_NAME = "Placed stones", "End of the record"


@dataclasses.dataclass(eq=False, repr=False)
class SgfNode:
    """One node of the tree. Its first child continues its line, and the others are variations."""

    number: int  # This identifies the node within its tree.
    properties: Node
    parent: "SgfNode | None"
    children: list["SgfNode"] = dataclasses.field(default_factory=list)

    @property
    def is_move(self) -> bool:
        """Whether the node holds a move."""
        return "B" in self.properties or "W" in self.properties

    @property
    def is_placed_by_user(self) -> bool:
        """Whether `MoveTree.place` made the node."""
        return self.text("N") == _SET_UP_NAME

    @property
    def is_being_set_up(self) -> bool:
        """Whether `MoveTree.place` made the node, and nothing has been played after it yet."""
        return self.is_placed_by_user and not self.children and bool(self.parent)

    @property
    def is_end_mark(self) -> bool:
        """Whether this is the empty node that `MoveTree.mark_end` adds."""
        return self.text("N") == _END_NAME and not self.children and not self.is_move

    def text(self, key: str) -> str:
        """Return a property's value on one line, or "" if the node has none."""
        return text_of(self.properties.get(key, [b""])[0])

    @property
    def comment(self) -> str:
        """The node's comment, with its line breaks."""
        values = self.properties.get("C", [])
        return "\n".join(sgf_grammar.text_value(value).decode() for value in values).strip()

    def write(self, **properties: str) -> None:
        """Set properties from plain text, as in `write(C="A good move.")`."""
        self.properties |= new_node(properties)

    def path(self) -> list["SgfNode"]:
        """Return the nodes from the root to this one."""
        nodes = [self]
        while parent := nodes[-1].parent:
            nodes.append(parent)
        return nodes[::-1]

    def route(self) -> list[int]:
        """Return which child to take at each step from the root to this node.

        Unlike `number`, a route still leads to the node after the tree is saved and read again.
        """
        return [node.parent.children.index(node) for node in self.path() if node.parent]

    def onward(self) -> Iterator["SgfNode"]:
        """Yield this node and the rest of its line."""
        node = self
        while node.children:
            yield node
            node = node.children[0]
        yield node


class MoveTree:
    """A game with its variations and all its properties, including those that kosumi ignores.

    The main line is checked at once. A variation is checked when `game_at` first reaches it.
    """

    def __init__(self, entry: Entry) -> None:
        self.name, self._record = entry.name, entry.record()
        self.size = self._record.size
        self.nodes: dict[int, SgfNode] = {}
        self._next_number = 0
        waiting: list[tuple[Tree, SgfNode | None]] = [(entry.tree, None)]
        while waiting:
            tree, node = waiting.pop()
            for properties in tree.sequence:
                node = self._add(node, dict(properties))
            waiting += [(child, node) for child in reversed(tree.children)]
        self.root = self.nodes[0]
        self._record.replay(self._record.likely_rules, 0)
        self._move_first_move_out_of_root()
        # A handicap that is only implied would be lost once the opening is edited.
        main_line = [node.properties for node in self.root.onward()]
        self.root.properties |= handicap_properties(main_line, self._record)
        self._recorded_line = [dict(properties) for properties in main_line]

    @property
    def record(self) -> Record:
        """The game on the main line. It is read again whenever that line has been edited."""
        line = [node.properties for node in self.root.onward()]
        if line != self._recorded_line:
            self._record = self._record_of(line)
            self._recorded_line = [dict(properties) for properties in line]
        return self._record

    def _record_of(self, nodes: list[Node]) -> Record:
        line = sgf_grammar.Coarse_game_tree()
        line.sequence = nodes
        return Entry(self.name, line).record()

    def _move_first_move_out_of_root(self) -> None:
        """Give a move in the root a node of its own, so that there is a position before it."""
        if keys := _MOVE_KEYS.keys() & self.root.properties.keys():
            later, self.root.children = self.root.children, []
            first = self._add(self.root, {key: self.root.properties.pop(key) for key in keys})
            first.children = later
            for child in later:
                child.parent = first

    def set_komi_and_rules(self, komi: float | None, rules: str | None) -> None:
        """Overrule the record's komi and rules, where these are not None, by writing its root."""
        wanted = self.record.overruled(
            None if komi is None else checked_komi(komi), Rules.named(rules) if rules else None
        )
        if rules:
            self.root.write(RU=rules_for_sgf(wanted.likely_rules))
        if wanted.komi is not None and not self._has_komi(wanted.komi):
            self.root.write(KM=f"{wanted.komi:g}")
            if not self._has_komi(wanted.komi):  # Only our own files take KM[3.75] literally.
                self.root.write(AP="kosumi")
        if self.record.likely_rules != wanted.likely_rules:  # The new komi suggests other rules.
            self.root.write(RU=rules_for_sgf(wanted.likely_rules))

    def _has_komi(self, komi: float) -> bool:
        with contextlib.suppress(KosumiError):
            return self.record.komi == komi
        return False

    @property
    def rules(self) -> Rules:
        """The rules that the record names, or else the best guess."""
        return self.record.likely_rules

    @property
    def guesses(self) -> list[str]:
        """A note for the user if the komi had to be guessed, and another if the rules had to be."""
        terms = {"komi": self.record.komi, "rules that kosumi knows": self.record.rules}
        return [f"the record names no {term}" for term, value in terms.items() if value is None]

    def copy(self) -> Self:
        """Return an independent copy, whose nodes are numbered anew."""
        return type(self)(Entry(self.name, self._as_tree()))

    def as_sgf(self) -> bytes:
        """Return the whole tree as an SGF file."""
        return write_tree(self._as_tree())

    @property
    def players(self) -> dict[Colour, str]:
        """Each player's name and rank."""
        return self.players_at(self.root)

    def players_at(self, node: SgfNode) -> dict[Colour, str]:
        """Return the players of the line through `node`. One tree may hold several games."""
        players = {}
        for key, colour in _MOVE_KEYS.items():
            name, rank = self.fact(f"P{key}", node), self.fact(f"{key}R", node)
            players[colour] = f"{name or colour.title()} {rank}".strip()
        return players

    @property
    def title(self) -> str:
        """A title that names both players."""
        return "{black} (B) against {white} (W)".format(**self.players)

    def fact(self, key: str, through: SgfNode | None = None) -> str:
        """Return a property of the whole game, such as DT, from any node of the main line.

        With `through`, it comes from the line that passes through that node.
        """
        line = [*through.path(), *through.onward()] if through else self.root.onward()
        return next(filter(None, (node.text(key) for node in line if key in node.properties)), "")

    def move_at(self, node: SgfNode) -> tuple[Colour, str] | None:
        """Return a node's move as (colour, move), or None if it has none."""
        size = self.size
        for key, colour in _MOVE_KEYS.items():
            if key in node.properties:
                return colour, move_name(point_of(node.properties[key][0], size, "move"), size)
        return None

    def game_at(self, node: SgfNode) -> Game:
        """Return the game as it stands at a node, by replaying it from the root."""
        record, line = self.record, [each.properties for each in node.path()]
        # Without HA[0], handicap stones that are still to come would be assumed to be there.
        has_black_stones = any("B" in each or "AB" in each for each in line)
        if not (record.handicap and has_black_stones):
            line[0] = line[0] | {"HA": [b"0"]}
        game = self._record_of(line).replay(record.likely_rules, 0)
        game.komi = record.komi or 0  # On Fox, the komi depends on the handicap.
        return _with_next_mover(game, node)

    def positions(self) -> Iterator[tuple[SgfNode, Game]]:
        """Yield the node and the game before each move of the main line, and at its end."""
        game, moves, handicap = None, 0, self.record.handicap
        changes: dict[int, int] = {}  # These are the stones set up since the last position.
        for node in self.root.onward():
            changes |= setup_in(node.properties, self.size)
            if played := self.move_at(node):
                moves += 1
                if game and moves > 2 * handicap:
                    colour, move = played
                    game = after_move(with_stones(game, changes) if changes else game, move, colour)
                else:  # The first moves may place the handicap, with White passing in between.
                    game = None
                changes = {}
            if node.children and not node.children[0].is_move:
                continue
            if game and node.children:
                game = _with_next_mover(with_stones(game, changes) if changes else game, node)
            else:
                game = self.game_at(node)
            changes = {}
            yield node, game

    def node_at(self, route: Sequence[int]) -> SgfNode:
        """Return the node that a `SgfNode.route` leads to, or the last that is still on its way."""
        node = self.root
        for child in route:
            if not 0 <= child < len(node.children):
                break
            node = node.children[child]
        return node

    def node_after(self, moves: int) -> SgfNode:
        """Return the last node of the main line that has no more than `moves` moves before it."""
        last = self.root
        for node in self.root.onward():
            if (moves := moves - node.is_move) < 0 and node.is_move:
                break
            last = node
        return last

    def child_with(self, node: SgfNode, colour: Colour, move: str) -> SgfNode | None:
        """Return the child that holds this move, if there is one."""
        key, value = colour[0].upper(), point_value(move, self.size)
        same = {value.encode()} if value else {b"", b"tt"}
        for child in node.children:
            if key in child.properties and child.properties[key][0] in same:
                return child
        return None

    def add_move(self, node: SgfNode, colour: Colour, move: str) -> SgfNode:
        """Return the child with that move, adding it if need be. The caller checks its legality."""
        properties = new_node({colour[0].upper(): point_value(move, self.size)})
        return self.child_with(node, colour, move) or self._add(node, properties)

    def place(self, node: SgfNode, point: str, colour: Colour | None) -> SgfNode:
        """Put a stone on a point, or empty it if `colour` is None. Return the changed node.

        Successive changes share one node, which begins a variation of its own.
        """
        if not (value := point_value(point, self.size).encode()):
            raise KosumiError("a stone needs a point")
        properties = dict(node.properties) if node.is_being_set_up else {}
        for its_colour, key in _SET_UP_KEYS.items():
            values = [each for each in properties.pop(key, []) if each != value]
            if values := values + [value] * (its_colour == colour):
                properties[key] = values
        return self._set_up(node, properties, self.game_at(node).to_play)

    def swap_turn(self, node: SgfNode) -> SgfNode:
        """Give the turn to the other player, and return the node as `place` does."""
        properties = node.properties if node.is_being_set_up else {}
        return self._set_up(node, properties, other(self.game_at(node).to_play))

    def _set_up(self, node: SgfNode, properties: Node, to_play: Colour) -> SgfNode:
        properties = properties | new_node({"N": _SET_UP_NAME, "PL": to_play[0].upper()})
        parent = node.parent if node.is_being_set_up else node
        self.game_at(SgfNode(-1, properties, parent))  # This raises if a chain has no liberties.
        if parent is node:
            return self._add(node, properties)
        node.properties = properties
        return node

    def mark_end(self, node: SgfNode) -> None:
        """End the line with an empty node, so that all that follows `node` is a variation."""
        self._add(node, new_node({"N": _END_NAME}))
        node.children.insert(0, node.children.pop())

    def remove(self, node: SgfNode) -> None:
        """Remove a node and everything that follows it."""
        assert node.parent
        node.parent.children.remove(node)
        to_remove = [node]
        while to_remove:
            to_remove += self.nodes.pop(to_remove.pop().number).children

    def _add(self, parent: SgfNode | None, properties: Mapping[str, list[bytes]]) -> SgfNode:
        node = self.nodes[self._next_number] = SgfNode(self._next_number, dict(properties), parent)
        self._next_number += 1
        if parent:
            parent.children.append(node)
        return node

    def _as_tree(self) -> Tree:
        whole = sgf_grammar.Coarse_game_tree()
        waiting = [(whole, self.root)]
        while waiting:
            tree, node = waiting.pop()
            tree.sequence.append(node.properties)
            if len(node.children) == 1:
                waiting.append((tree, node.children[0]))
            else:
                tree.children = [sgf_grammar.Coarse_game_tree() for _ in node.children]
                waiting += zip(tree.children, node.children, strict=True)
        return whole


def _with_next_mover(game: Game, node: SgfNode) -> Game:
    """Give the turn to whoever moves next, since the colours of a record need not alternate."""
    keys = _MOVE_KEYS.keys() & node.children[0].properties.keys() if node.children else None
    return game.copy(_MOVE_KEYS[keys.pop()]) if keys else game
