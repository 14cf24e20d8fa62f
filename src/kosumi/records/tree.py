"""A record with its variations, as nodes that can be walked and added to."""

import contextlib
import dataclasses
import itertools
from collections.abc import Iterator, Mapping
from typing import Self

from sgfmill import sgf_grammar

from kosumi.base.errors import KosumiError
from kosumi.game.game import Game, after
from kosumi.game.notation import Colour, move_name, other
from kosumi.game.rules import Rules, rules_name
from kosumi.records.formats import Entry
from kosumi.records.interpret import point_of, points_of
from kosumi.records.sgf import Node, Tree, new_node, point_value, text_of, write_tree

_MOVE_KEYS: dict[str, Colour] = {"B": "black", "W": "white"}
_SET_UP_KEYS: dict[Colour | None, str] = {"black": "AB", "white": "AW", None: "AE"}
_SIGNS = {"TR": "△", "SQ": "□", "CR": "○", "MA": "×"}  # noqa: RUF001
_SET_UP_NAME, _END_NAME = "Placed stones", "End of the record"


@dataclasses.dataclass(eq=False, repr=False)
class SgfNode:
    """One node. Its first child goes on with its line."""

    number: int  # Names it within its tree.
    properties: Node
    parent: "SgfNode | None"
    children: list["SgfNode"] = dataclasses.field(default_factory=list)

    @property
    def is_move(self) -> bool:
        return "B" in self.properties or "W" in self.properties

    @property
    def is_being_set_up(self) -> bool:
        """Did `place` make it, with nothing played after it yet?"""
        return self.text("N") == _SET_UP_NAME and not self.children and bool(self.parent)

    @property
    def is_end_mark(self) -> bool:
        return self.text("N") == _END_NAME and not self.children and not self.is_move

    def text(self, key: str) -> str:
        """A property on one line, or "" if the node has none."""
        return text_of(self.properties.get(key, [b""])[0])

    @property
    def comment(self) -> str:
        values = self.properties.get("C", [])
        return "\n".join(sgf_grammar.text_value(value).decode() for value in values).strip()

    def write(self, **properties: str) -> None:
        self.properties |= new_node(properties)

    def path(self) -> list["SgfNode"]:
        """From the root to here."""
        nodes = [self]
        while parent := nodes[-1].parent:
            nodes.append(parent)
        return nodes[::-1]

    def onward(self) -> Iterator["SgfNode"]:
        """This step and the rest of its line."""
        node = self
        while node.children:
            yield node
            node = node.children[0]
        yield node


class MoveTree:
    """It keeps every property. The main line is checked at once, and a variation on its visit."""

    def __init__(self, entry: Entry) -> None:
        self.name, self.record = entry.name, entry.record()
        self.nodes: dict[int, SgfNode] = {}
        self._made = 0
        waiting: list[tuple[Tree, SgfNode | None]] = [(entry.tree, None)]
        while waiting:
            tree, node = waiting.pop()
            for properties in tree.sequence:
                node = self._add(node, dict(properties))
            waiting += [(child, node) for child in reversed(tree.children)]
        self.root = self.nodes[0]
        self.record.replay(self.rules, 0)
        self._move_first_move_out_of_root()
        self._write_out_handicap()

    def _move_first_move_out_of_root(self) -> None:
        """So that there is a position before it."""
        if keys := _MOVE_KEYS.keys() & self.root.properties.keys():
            later, self.root.children = self.root.children, []
            first = self._add(self.root, {key: self.root.properties.pop(key) for key in keys})
            first.children = later
            for child in later:
                child.parent = first

    def _write_out_handicap(self) -> None:
        """Stones that the record leaves to the reader would not outlast an edit."""
        line, size = list(self.root.onward()), self.record.size
        opening = itertools.takewhile(lambda node: not node.is_move, line)
        were_played = sum(node.is_move for node in line) > len(self.record.moves)
        if self.record.handicap and not (were_played or any("AB" in s.properties for s in opening)):
            stones = [point_value(move_name(point, size), size) for _, point in self.record.setup]
            self.root.properties |= new_node({"AB": stones})

    def set_terms(self, komi: float | None, rules: str | None) -> None:
        """Overrule the record, in its root."""
        terms = {} if komi is None else {"KM": f"{komi:g}"}
        if komi == 0:  # Fox's name would make that stand for the usual komi.
            terms["AP"] = "kosumi"
        if rules:
            terms["RU"] = rules_name(Rules.named(rules)) or ""
        elif terms and self.record.rules is None and self.record.komi is not None:
            terms["RU"] = rules_name(self.rules) or ""  # They were guessed from the old komi.
        changed = self._as_tree()
        changed.sequence[0] = self.root.properties | new_node(terms)
        self.record = Entry(self.name, changed).record()
        self.root.properties = changed.sequence[0]

    @property
    def rules(self) -> Rules:
        return self.record.likely_rules

    @property
    def guesses(self) -> list[str]:
        """What the record leaves unsaid."""
        unsaid = {"komi": self.record.komi is None, "rules": self.record.rules is None}
        return [f"the record names no {term}" for term in unsaid if unsaid[term]]

    def copy(self) -> Self:
        return type(self)(Entry(self.name, self._as_tree()))

    def as_sgf(self) -> bytes:
        return write_tree(self._as_tree())

    @property
    def players(self) -> dict[Colour, str]:
        """Their names with their ranks."""
        return {
            colour: f"{self.fact(f'P{key}') or colour.title()} {self.fact(f'{key}R')}".strip()
            for key, colour in _MOVE_KEYS.items()
        }

    @property
    def title(self) -> str:
        return "{black} (B) against {white} (W)".format(**self.players)

    def fact(self, key: str) -> str:
        """Of the game as a whole."""
        return next(filter(None, (node.text(key) for node in self.root.onward())), "")

    def move_at(self, node: SgfNode) -> tuple[Colour, str] | None:
        size = self.record.size
        for key, colour in _MOVE_KEYS.items():
            if key in node.properties:
                return colour, move_name(point_of(node.properties[key][0], size, "move"), size)
        return None

    def markup_at(self, node: SgfNode) -> dict[str, str]:
        """A label or a sign for each marked point. Markup that is off the board is left out."""
        size, marks = self.record.size, {}
        for key in ("LB", *_SIGNS):
            for value in node.properties.get(key, []):
                place, _, label = value.partition(b":") if key == "LB" else (value, b"", b"")
                with contextlib.suppress(KosumiError):
                    for point in points_of([place], size):
                        marks[move_name(point, size)] = _SIGNS.get(key) or text_of(label)[:3]
        return marks

    def game_at(self, node: SgfNode) -> Game:
        line = sgf_grammar.Coarse_game_tree()
        line.sequence = [each.properties for each in node.path()]
        if not any("B" in node or "AB" in node for node in line.sequence):
            # Any handicap stones are still to come, so none are to be assumed.
            line.sequence[0] = {k: v for k, v in line.sequence[0].items() if k != "HA"}
        game = Entry(self.name, line).record().replay(self.rules, 0)
        game.komi = self.record.komi or 0  # It may depend on the handicap.
        return _with_next_mover(game, node)

    def positions(self) -> Iterator[tuple[SgfNode, Game]]:
        """The main line before each of its moves, and at its end."""
        game = None
        for node in self.root.onward():
            played = self.move_at(node)
            is_plain = played and not node.properties.keys() & {*_SET_UP_KEYS.values(), "PL"}
            # A record's first moves may turn out to be its handicap.
            if game and played and is_plain and len(game.moves) >= 2 * self.record.handicap:
                game = _with_next_mover(after(game, played[1]), node)
            else:
                game = self.game_at(node)
            if not node.children or node.children[0].is_move:
                yield node, game

    def add_move(self, node: SgfNode, colour: Colour, move: str) -> SgfNode:
        """The child with that move, which is made if there is none. The caller checks the move."""
        key, value = colour[0].upper(), point_value(move, self.record.size)
        same = {value.encode()} if value else {b"", b"tt"}
        for child in node.children:
            if key in child.properties and child.properties[key][0] in same:
                return child
        return self._add(node, new_node({key: value}))

    def place(self, node: SgfNode, point: str, colour: Colour | None) -> SgfNode:
        """Put a stone down or take one off, in a variation of its own. Returns that step."""
        if not (value := point_value(point, self.record.size).encode()):
            raise KosumiError("a stone needs a point")
        properties = dict(node.properties) if node.is_being_set_up else {}
        for its_colour, key in _SET_UP_KEYS.items():
            values = [each for each in properties.pop(key, []) if each != value]
            if values := values + [value] * (its_colour == colour):
                properties[key] = values
        return self._set_up(node, properties, self.game_at(node).to_play)

    def swap_turn(self, node: SgfNode) -> SgfNode:
        properties = node.properties if node.is_being_set_up else {}
        return self._set_up(node, properties, other(self.game_at(node).to_play))

    def _set_up(self, node: SgfNode, properties: Node, to_play: Colour) -> SgfNode:
        properties = properties | new_node({"N": _SET_UP_NAME, "PL": to_play[0].upper()})
        parent = node.parent if node.is_being_set_up else node
        self.game_at(SgfNode(-1, properties, parent))  # Raises if a chain has no liberties.
        if parent is node:
            return self._add(node, properties)
        node.properties = properties
        return node

    def mark_end(self, node: SgfNode) -> None:
        """End the line with an empty node, so that all that follows `node` is a variation."""
        self._add(node, new_node({"N": _END_NAME}))
        node.children.insert(0, node.children.pop())

    def remove(self, node: SgfNode) -> None:
        """With all that follows it."""
        assert node.parent
        node.parent.children.remove(node)
        doomed = [node]
        while doomed:
            doomed += self.nodes.pop(doomed.pop().number).children

    def _add(self, parent: SgfNode | None, properties: Mapping[str, list[bytes]]) -> SgfNode:
        node = self.nodes[self._made] = SgfNode(self._made, dict(properties), parent)
        self._made += 1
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
    """In a record, the colours need not take turns."""
    keys = _MOVE_KEYS.keys() & node.children[0].properties.keys() if node.children else None
    return game.copy(_MOVE_KEYS[keys.pop()]) if keys else game
