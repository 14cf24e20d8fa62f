"""From an SGF tree to the game on its main line, with each server's habits taken into account."""

import contextlib
import math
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
from kosumi.game.handicap import fixed_handicap
from kosumi.game.notation import parse_move
from kosumi.game.rules import RULE_SETS, Rules
from kosumi.records.record import Record
from kosumi.records.sgf import LETTERS, Node, Tree, main_line, text_of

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
_HEADER_KEYS = frozenset(["GM", "SZ", "KM", "KO", "RU", "HA", "RE", "AP", "DT"])
_RULES_IN_RECORDS = {
    **dict.fromkeys(["中国规则", "中國規則"], RULE_SETS["chinese"]),
    **dict.fromkeys(["日本规则", "日本ルール", "日韩规则"], RULE_SETS["japanese"]),
}


def interpret(tree: Tree, name: str) -> Record:
    nodes = main_line(tree)
    header = _header(nodes)
    if header.get("GM", "1") != "1":
        raise RecordError(f"not a game of Go: GM is {header['GM'][:20]!r}")
    size = _size(header.get("SZ", "19"))

    edits: dict[int, dict[int, int]] = {}
    moves: list[tuple[int, int]] = []
    to_play = None
    for node in nodes:
        if "AB" in node or "AW" in node or "AE" in node:
            edit = edits.setdefault(len(moves), {})
            for key, colour in _SET_UP_KEYS:
                edit |= dict.fromkeys(points_of(node.get(key, []), size), colour)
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

    setup, handicap = edits.pop(0, {}), int(_number(header, "HA") or 0)
    if handicap >= 2 and not setup and not edits:
        setup, moves = _missing_handicap(header, size, handicap, moves)
    rules = _rules(header.get("RU", ""))
    return Record(
        name=name,
        size=size,
        komi=_komi(header, size, rules, handicap),
        rules=rules,
        handicap=handicap if 2 <= handicap <= list(setup.values()).count(BLACK) else 0,
        setup=[(colour, point) for point, colour in setup.items() if colour],
        moves=moves,
        edits=edits,
        to_play=to_play,
        result=header.get("RE", ""),
    )


def _header(nodes: list[Node]) -> dict[str, str]:
    """The facts of a game may be in any node of its line."""
    header: dict[str, str] = {}
    for node in nodes:
        for key in _HEADER_KEYS.intersection(node):
            texts = list(dict.fromkeys(filter(None, map(text_of, node[key]))))
            if len(texts) > 1 and key in ("SZ", "HA"):
                raise RecordError(f"{key} is both {texts[0][:20]!r} and {texts[1][:20]!r}")
            if texts:
                header.setdefault(key, " ".join(texts) if key == "AP" else texts[0])
    return header


def _is_from_fox(header: dict[str, str]) -> bool:
    return "foxwq" in header.get("AP", "")


def _missing_handicap(
    header: dict[str, str], size: int, handicap: int, moves: list[tuple[int, int]]
) -> tuple[dict[int, int], list[tuple[int, int]]]:
    """The stones, which are Black's first moves or are left to the reader, and the other moves."""
    if not moves or moves[0][0] == WHITE:
        points = [parse_move(point, size) for point in fixed_handicap(size, handicap)]
        if _is_from_fox(header) and handicap in (6, 7) and header.get("DT", "2018") < "2018":
            points[4:6] = [ORIGIN + int(COLUMN[p]) * STRIDE + int(ROW[p]) for p in points[4:6]]
        return dict.fromkeys(points, BLACK), moves
    stones = [(number, move) for number, move in enumerate(moves) if move != (WHITE, PASS)]
    placed = {point: colour for _, (colour, point) in stones[:handicap] if point != PASS}
    if list(placed.values()) == [BLACK] * handicap:
        return placed, moves[stones[handicap - 1][0] + 1 :]
    return {}, moves  # The moves show an even game.


def _size(text: str) -> int:
    sides = {side.strip().lstrip("0") for side in text.split(":")}
    if len(sides) != 1 or (side := sides.pop()) not in map(str, _POINTS):
        raise RecordError(
            f"the board must be a square of {MIN_SIZE} to {MAX_SIZE}, not {text[:20]!r}"
        )
    return int(side)


def _number(header: dict[str, str], key: str) -> float | None:
    if key not in header:
        return None
    with contextlib.suppress(ValueError):
        if math.isfinite(number := float(header[key].replace(",", "."))):
            return number
    raise RecordError(f"{key} should be a number, not {header[key][:20]!r}")


def _komi(header: dict[str, str], size: int, rules: Rules | None, handicap: int) -> float | None:
    """Some servers write hundredths, and Chinese records may count stones: half of the points."""
    komi = _number(header, "KM")
    if komi is None:
        with contextlib.suppress(RecordError):
            komi = _number(header, "KO")  # Sina's. In the standard it has no value.
    if not komi and _is_from_fox(header):
        return 0.5 if handicap else 7.5 if rules and rules.scoring == "area" else 6.5
    if komi in (275, 325, 350, 375):
        return komi / 50
    if komi in (550, 650, 700, 750):
        return komi / 100
    if komi is not None and abs(komi) > max(size * size, 100):
        raise RecordError(f"a komi of {komi:g} is more than the whole board: write KM in points")
    return komi * 2 if komi in (2.75, 3.25, 3.75) else komi


def _rules(text: str) -> Rules | None:
    with contextlib.suppress(KosumiError):
        return _RULES_IN_RECORDS.get(text.lower()) or Rules.named(text)
    return None


def point_of(value: bytes, size: int, what: str) -> int:
    point = _POINTS[size].get(value.strip().lower())
    if point is None:
        raise RecordError(f"{what}: {value.decode()[:20]!r} is not on the {size}x{size} board")
    return point


def points_of(values: list[bytes], size: int) -> Iterator[int]:
    """Single points, and rectangles given by two corners."""
    for value in dict.fromkeys(values):
        corners = [point_of(corner, size, "set-up") for corner in value.split(b":", 1)]
        if PASS not in corners:
            rows, columns = ROW[corners].tolist(), COLUMN[corners].tolist()
            for row in range(min(rows), max(rows) + 1):
                for column in range(min(columns), max(columns) + 1):
                    yield ORIGIN + row * STRIDE + column
