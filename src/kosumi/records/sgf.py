"""The tree of an SGF game, its values, and writing it as text.

SGF, the Smart Game Format, stores a game as a tree of nodes. Each node has properties, such as
`B[pd]` for a black move or `C[...]` for a comment. Records of every format are read into this tree.
Its values are UTF-8 bytes that keep SGF's escapes, so that unknown properties are written back as
they came. `sgf_parser.py` does the reading.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from sgfmill import sgf_grammar

from kosumi.board.geometry import COLUMN, PASS, ROW
from kosumi.game.game import Game
from kosumi.game.notation import parse_move
from kosumi.game.rules import rules_for_sgf

Tree: TypeAlias = Any
"""sgfmill's coarse game tree: a `sequence` of nodes, and then `children`, the main line first."""
Node: TypeAlias = dict[str, list[bytes]]
Properties: TypeAlias = dict[str, str | list[str]]
"""The properties of a node as plain text, without escapes."""

LETTERS = "abcdefghijklmnopqrs"  # A point is its column and then its row, from the top left.


class ParsedGame(NamedTuple):
    """What a parser returns for one game: its tree, and the repairs that could have changed it."""

    tree: Tree
    warnings: list[str]


def main_line(tree: Tree) -> list[Node]:
    """Return the nodes of the game itself, which takes the first variation at every fork."""
    return list(sgf_grammar.main_sequence_iter(tree))


def text_of(value: bytes) -> str:
    """Return a value as one line of plain text."""
    return sgf_grammar.simpletext_value(value).decode().strip()


def point_value(move: str, size: int) -> str:
    """Return a move such as "Q16" in SGF's letters, "pd". A pass is the empty string."""
    point = parse_move(move, size)
    return "" if point == PASS else LETTERS[COLUMN[point]] + LETTERS[ROW[point]]


def new_node(properties: Mapping[str, str | list[str]]) -> Node:
    """Return a node with these properties, which are given as plain text."""
    return {
        key: [
            sgf_grammar.escape_text(value.encode(errors="replace"))
            for value in ([values] if isinstance(values, str) else values)
        ]
        for key, values in properties.items()
    }


def line_tree(nodes: Sequence[Mapping[str, str | list[str]]]) -> Tree:
    """Return a tree with no variations, given each node's properties as plain text."""
    tree = sgf_grammar.Coarse_game_tree()
    tree.sequence = [new_node(properties) for properties in nodes]
    return tree


def game_tree(game: Game, **properties: str) -> Tree:
    """Return the tree of `game`. Further properties, such as PB="Ann", go into its root."""
    root: Properties = {"FF": "4", "GM": "1", "CA": "UTF-8", "AP": "kosumi"}
    root |= {"SZ": str(game.size), "KM": f"{game.komi:g}", "RU": rules_for_sgf(game.rules)}
    if game.handicap:
        root["HA"] = str(game.handicap)
    if game.setup and not game.moves:
        root["PL"] = game.to_play[0].upper()
    for colour in {colour for colour, _ in game.setup}:
        points = [point for owner, point in game.setup if owner == colour]
        root[f"A{colour[0].upper()}"] = [point_value(point, game.size) for point in points]
    moves = [{colour[0].upper(): point_value(move, game.size)} for colour, move in game.moves]
    return line_tree([root | properties, *moves])


def write_tree(tree: Tree) -> bytes:
    """Return the tree as SGF in UTF-8, with a `CA` property that says so."""
    whole = sgf_grammar.Coarse_game_tree()
    whole.sequence = [tree.sequence[0] | {"CA": [b"UTF-8"]}, *tree.sequence[1:]]
    whole.children = tree.children
    return sgf_grammar.serialise_game_tree(whole).rstrip() + b"\n"


def write_sgf(game: Game, **properties: str) -> str:
    """Return `game` as SGF text. Further properties, such as RE="B+R", go into its root."""
    return write_tree(game_tree(game, **properties)).decode()
