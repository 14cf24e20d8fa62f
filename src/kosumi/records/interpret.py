"""Reading the game on the main line of an SGF tree, and rewriting its header in standard form."""

import itertools
import re
from collections.abc import Iterator

from kosumi.base.errors import KosumiError, RecordError
from kosumi.board.geometry import (
    BLACK,
    COLUMN,
    EMPTY,
    MAX_SIZE,
    MIN_SIZE,
    ORIGIN,
    PASS,
    ROW,
    STRIDE,
    WHITE,
)
from kosumi.game.game import MOST_MOVES
from kosumi.game.handicap import fixed_handicap, implied_handicap
from kosumi.game.notation import move_name, parse_move
from kosumi.game.result import standard_result
from kosumi.game.rules import rules_for_sgf
from kosumi.records.header import Header
from kosumi.records.record import Record
from kosumi.records.sgf import LETTERS, Node, Tree, main_line, new_node, point_value

_POINTS = {
    size: {b"": PASS, b"tt": PASS}
    | {
        f"{LETTERS[column]}{LETTERS[row]}".encode(): ORIGIN + row * STRIDE + column
        for row in range(size)
        for column in range(size)
    }
    for size in range(MIN_SIZE, MAX_SIZE + 1)
}
_MOVE_KEYS = (("B", BLACK), ("W", WHITE))
_SET_UP_KEYS = (("AE", EMPTY), ("AB", BLACK), ("AW", WHITE))
_STANDARD_RULES = ("AGA", "Chinese", "GOE", "Japanese", "Korean", "NZ")
_STANDARD_RESULT = re.compile(r"Draw|[BW]\+(Resign|Time|Forfeit|\d+\.[05]0*)")


def interpret(tree: Tree, name: str) -> Record:
    """Return the game on the main line of `tree`. Its moves are not yet checked for legality."""
    nodes = main_line(tree)
    header = Header(nodes)
    if header.text("GM") not in ("", "1"):
        raise RecordError(f"not a game of Go: GM is {header.text('GM')[:20]!r}")
    size = header.size()

    edits: dict[int, dict[int, int]] = {}
    moves: list[tuple[int, int]] = []
    to_play = None
    for node in nodes:
        if "AB" in node or "AW" in node or "AE" in node:
            edits.setdefault(len(moves), {}).update(setup_in(node, size))
        for key, colour in _MOVE_KEYS:
            if key in node:
                if len(node[key]) > 1 or ("B" in node and "W" in node):
                    raise RecordError(f"move {len(moves) + 1}: one node holds several moves")
                moves.append((colour, point_of(node[key][0], size, f"move {len(moves) + 1}")))
                to_play = None
        if "PL" in node:
            to_play = WHITE if node["PL"][0].strip().upper()[:1] in (b"W", b"2") else BLACK
    if len(moves) > MOST_MOVES:
        raise RecordError(f"it has {len(moves):,} moves, and the limit is {MOST_MOVES:,}")

    placed = edits.pop(0, {})
    setup = [(colour, point) for point, colour in placed.items() if colour]
    if (handicap := header.handicap()) is None:
        # Without a white move to follow, black stones are more likely a diagram than a handicap.
        is_game = moves[0][0] == WHITE if setup and moves else any(c == WHITE for c, _ in moves)
        handicap = implied_handicap(setup, moves) if is_game or header.is_from_fox else 0
    if handicap >= 2 and not placed and not edits:
        setup, moves = _missing_handicap(header, size, handicap, moves)
    komi = header.komi(handicap)
    rules, are_rules_stated = header.rules(komi)
    return Record(
        name=name,
        size=size,
        komi=komi,
        rules=rules if are_rules_stated else None,
        likely_rules=rules,
        handicap=handicap if 2 <= handicap <= sum(colour == BLACK for colour, _ in setup) else 0,
        setup=setup,
        moves=moves,
        edits=edits,
        to_play=to_play,
        result=header.text("RE"),
    )


def standardise(tree: Tree) -> None:
    """Rewrite a game's komi, handicap, rules and result so that any SGF program understands them.

    Words that are replaced are kept in the game comment, GC. A game that cannot be interpreted,
    such as one on a rectangular board, is left as it is.
    """
    try:
        record = interpret(tree, "")
    except KosumiError:
        return
    nodes = main_line(tree)
    header, standard = Header(nodes), handicap_properties(nodes, record)
    texts = {}
    if record.komi is not None:
        texts["KM"] = f"{record.komi:g}"
        if header.text("KO") and not header.text("KM"):
            next(node for node in nodes if any(node.get("KO", []))).pop("KO")
    if record.rules and header.text("RU") not in _STANDARD_RULES:
        texts["RU"] = rules_for_sgf(record.rules)
    if not _STANDARD_RESULT.fullmatch(record.result):
        texts["RE"] = standard_result(record.result) or record.result
    texts = {key: text for key, text in texts.items() if text != header.text(key)}
    for key, values in (standard | new_node(texts)).items():
        next((node for node in nodes if key in node and key != "AB"), nodes[0])[key] = values
    if replaced := [f"{key}: {header.text(key)}" for key in ("RU", "RE") if key in texts]:
        note = new_node({"GC": f"Originally {'; '.join(replaced)}"})["GC"]
        node = next((node for node in nodes if "GC" in node), nodes[0])
        node["GC"] = [b"\n".join([*node.get("GC", []), *note])]


def handicap_properties(nodes: list[Node], record: Record) -> Node:
    """Return the HA and AB properties that state a handicap which the main line only implies."""
    if not record.handicap:
        return {}
    is_move = ["B" in node or "W" in node for node in nodes]
    opening = itertools.islice(nodes, is_move.index(True) + 1 if any(is_move) else None)
    properties = new_node({"HA": str(record.handicap)})
    if sum(is_move) == len(record.moves) and not any("AB" in node for node in opening):
        points = [move_name(point, record.size) for _, point in record.setup]
        properties |= new_node({"AB": [point_value(point, record.size) for point in points]})
    return properties


def _missing_handicap(
    header: Header, size: int, handicap: int, moves: list[tuple[int, int]]
) -> tuple[list[tuple[int, int]], list[tuple[int, int]]]:
    """Find the handicap stones of a record that sets up none. Return them and the other moves.

    If White moves first, they are in the fixed layout. Otherwise they are Black's first moves.
    """
    if not moves or moves[0][0] == WHITE:
        points = [parse_move(point, size) for point in fixed_handicap(size, handicap)]
        if header.is_from_fox and handicap in (6, 7) and "" < header.text("DT") < "2018":
            # Fox used to put the fifth and sixth stones on the top and bottom sides.
            points[4:6] = [ORIGIN + int(COLUMN[p]) * STRIDE + int(ROW[p]) for p in points[4:6]]
        return [(BLACK, point) for point in points], moves
    stones = [(number, move) for number, move in enumerate(moves) if move != (WHITE, PASS)]
    placed = {point: colour for _, (colour, point) in stones[:handicap] if point != PASS}
    if list(placed.values()) == [BLACK] * handicap:
        return [(BLACK, point) for point in placed], moves[stones[handicap - 1][0] + 1 :]
    return [], moves  # The moves show an even game.


def setup_in(node: Node, size: int) -> dict[int, int]:
    """Return the new colour, or EMPTY, of each point that a node sets up."""
    return {p: colour for key, colour in _SET_UP_KEYS for p in points_of(node.get(key, []), size)}


def point_of(value: bytes, size: int, what: str) -> int:
    """Return the point or PASS for an SGF value. An error message begins with `what`."""
    point = _POINTS[size].get(value.strip().lower())
    if point is None:
        raise RecordError(f"{what}: {value.decode()[:20]!r} is not on the {size}x{size} board")
    return point


def points_of(values: list[bytes], size: int) -> Iterator[int]:
    """Yield the points of an SGF list, where "aa:bc" stands for a rectangle with those corners."""
    for value in dict.fromkeys(values):
        corners = [point_of(corner, size, "set-up") for corner in value.split(b":", 1)]
        if PASS not in corners:
            rows, columns = ROW[corners].tolist(), COLUMN[corners].tolist()
            for row in range(min(rows), max(rows) + 1):
                for column in range(min(columns), max(columns) + 1):
                    yield ORIGIN + row * STRIDE + column
