"""SGF: reading the main line of each game in a file, and writing a game."""

import codecs
import contextlib
import math
import re
from collections.abc import Iterator, Mapping

from sgfmill import sgf_grammar

from kosumi.base.errors import KosumiError, RecordError
from kosumi.board.geometry import (
    BLACK,
    COLUMN,
    MAX_SIZE,
    MIN_SIZE,
    ORIGIN,
    PASS,
    ROW,
    STRIDE,
    WHITE,
)
from kosumi.game.game import MOST_MOVES, Game
from kosumi.game.handicap import fixed_handicap
from kosumi.game.notation import parse_move
from kosumi.game.rules import RULE_SETS, Rules
from kosumi.records.record import Record

_Node = Mapping[str, list[bytes]]

_GAME_START = re.compile(rb"\(\s*;")
# Values and brackets: enough to find where a game ends without parsing it.
_VALUE_OR_BRACKET = re.compile(rb"(?:[^()\[]++|\[(?:[^\\\]]++|\\.)*+\])*+([()])", re.DOTALL)
_CHARSET = re.compile(rb"CA\s*\[\s*([\w-]{1,20})\s*\]")
_LETTERS = "abcdefghijklmnopqrs"
_POINTS = {
    size: {b"": PASS, b"tt": PASS}
    | {
        f"{_LETTERS[column]}{_LETTERS[row]}".encode(): ORIGIN + row * STRIDE + column
        for row in range(size)
        for column in range(size)
    }
    for size in range(MIN_SIZE, MAX_SIZE + 1)
}
_RULE_SPELLINGS = {"jp": "japanese", "jpn": "japanese", "cn": "chinese", "nz": "new-zealand"}
_MOVES_A_LINE = 12


def read_sgf(data: bytes, name: str) -> Iterator[Record | RecordError]:
    """Each game of a file, or the reason why it is unusable. One bad game spoils no other."""
    games = list(_split(_as_utf8(data)))
    if not games:
        yield RecordError(f"{name}: no SGF game found: a game starts with '(;'")
    for number, text in enumerate(games, 1):
        label = f"{name}, game {number}" if len(games) > 1 else name
        try:
            yield _interpret(_main_line(text), label)
        except KosumiError as error:
            yield RecordError(f"{label}: {error}")


def write_sgf(game: Game, **properties: str) -> str:
    """The game as SGF, with more root properties such as PB="name" or RE="B+R"."""
    header = {"FF": "4", "GM": "1", "CA": "UTF-8", "SZ": str(game.size), "KM": f"{game.komi:g}"}
    for rules_name, rules in RULE_SETS.items():
        if rules == game.rules:
            header.setdefault("RU", "AGA" if rules_name == "aga" else rules_name.title())
    if game.handicap:
        header["HA"] = str(game.handicap)
    if game.setup and not game.moves:
        header["PL"] = game.to_play[0].upper()
    root = "".join(
        f"{key}[{sgf_grammar.escape_text(value.encode(errors='replace')).decode()}]"
        for key, value in (header | properties).items()
    )
    for key, wanted in (("AB", "black"), ("AW", "white")):
        if points := [_value(point, game.size) for colour, point in game.setup if colour == wanted]:
            root += key + "".join(points)
    nodes = [f";{colour[0].upper()}{_value(move, game.size)}" for colour, move in game.moves]
    lines = ["".join(nodes[at : at + _MOVES_A_LINE]) for at in range(0, len(nodes), _MOVES_A_LINE)]
    return "\n".join([f"(;{root}", *lines]) + ")\n"


def _value(move: str, size: int) -> str:
    point = parse_move(move, size)
    return "[]" if point == PASS else f"[{_LETTERS[COLUMN[point]]}{_LETTERS[ROW[point]]}]"


def _as_utf8(data: bytes) -> bytes:
    """Decode before parsing: in Asian charsets, half of a character can look like ']' or '\\'."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", errors="replace").encode()
    with contextlib.suppress(UnicodeError):
        data.decode()
        return data
    for charset in _likely_charsets(data):
        with contextlib.suppress(UnicodeError, LookupError):
            text = data.decode(charset).encode()
            games = list(_split(text))
            if games and all(game.endswith(b")") for game in games):
                return text
    return data.decode("latin-1").encode()


def _likely_charsets(data: bytes) -> Iterator[str]:
    if named := _CHARSET.search(data):
        charset = named[1].decode()
        yield "gb18030" if charset.lower() in ("gb2312", "gbk") else charset
    import charset_normalizer  # Slow to import, and seldom needed.

    common = ["gb18030", "cp932", "cp949", "big5", "cp1252"]
    yield from (
        guess.encoding for guess in charset_normalizer.from_bytes(data, cp_isolation=common)
    )
    yield from common


def _split(data: bytes) -> Iterator[bytes]:
    """The text of each game. Only the last can be unfinished."""
    end = 0
    while start := _GAME_START.search(data, end):
        end, depth = start.start() + 1, 1
        while depth and (bracket := _VALUE_OR_BRACKET.match(data, end)):
            depth += 1 if bracket[1] == b"(" else -1
            end = bracket.end()
        if depth:
            yield data[start.start() :].rstrip(b")")
            return
        yield data[start.start() : end]


def _main_line(text: bytes) -> list[_Node]:
    if not text.endswith(b")"):
        raise RecordError("the record is cut short: it ends before its closing ')'")
    try:
        return list(sgf_grammar.main_sequence_iter(sgf_grammar.parse_sgf_game(text)))
    except ValueError as error:
        stop = sgf_grammar.tokenise(text)[1]
        if stop < len(text):
            stray = text[stop : stop + 20].decode(errors="replace").strip()
            raise RecordError(f"not valid SGF at {stray!r}") from None
        raise RecordError(f"not valid SGF: {error}") from None


def _interpret(nodes: list[_Node], name: str) -> Record:
    header: dict[str, str] = {}
    for node in nodes:
        for key, values in node.items():
            if key in ("GM", "SZ", "KM", "RU", "HA", "RE"):
                header.setdefault(key, values[0].decode().strip())
        if "B" in node or "W" in node:
            break
    if header.get("GM", "1") not in ("1", ""):
        raise RecordError(f"not a game of Go: GM is {header['GM']!r}")
    size = _size(header.get("SZ") or "19")

    setup: dict[int, int] = {}
    moves: list[tuple[int, int]] = []
    to_play = None
    for node in nodes:
        if "AB" in node or "AW" in node or "AE" in node:
            if moves:
                raise RecordError(f"stones are set up after move {len(moves)}")
            for key, colour in (("AE", 0), ("AB", BLACK), ("AW", WHITE)):
                setup |= dict.fromkeys(_point_list(node.get(key, []), size), colour)
        if "PL" in node and not moves:
            to_play = WHITE if node["PL"][0].strip().upper() in (b"W", b"2") else BLACK
        for key, colour in (("B", BLACK), ("W", WHITE)):
            if key in node:
                moves.append((colour, _point(node[key][0], size, f"move {len(moves) + 1}")))
    if len(moves) > MOST_MOVES:
        raise RecordError(f"it has {len(moves):,} moves, and the limit is {MOST_MOVES:,}")

    handicap = int(_number(header, "HA") or 0)
    if handicap >= 2 and not setup and moves and moves[0][0] == WHITE:
        setup = {parse_move(point, size): BLACK for point in fixed_handicap(size, handicap)}
    black_stones = list(setup.values()).count(BLACK)
    handicap = handicap if 2 <= handicap <= black_stones else 0
    rules = _rules(header.get("RU", ""))
    return Record(
        name=name,
        size=size,
        komi=_komi(_number(header, "KM")),
        rules=rules,
        handicap=handicap,
        setup=[(colour, point) for point, colour in setup.items() if colour],
        first_to_play=moves[0][0] if moves else to_play or (WHITE if handicap else BLACK),
        moves=moves,
        result=header.get("RE", ""),
    )


def _size(text: str) -> int:
    sides = {side.strip().lstrip("0") for side in text.split(":")}
    if len(sides) != 1 or (side := sides.pop()) not in map(str, _POINTS):
        raise RecordError(f"the board must be a square of {MIN_SIZE} to {MAX_SIZE}, not {text!r}")
    return int(side)


def _number(header: dict[str, str], key: str) -> float | None:
    if not header.get(key):
        return None
    with contextlib.suppress(ValueError):
        if math.isfinite(number := float(header[key].replace(",", "."))):
            return number
    raise RecordError(f"{key} should be a number, not {header[key]!r}")


def _komi(komi: float | None) -> float | None:
    """Some servers write hundredths, and Chinese records may count stones: half of the points."""
    if komi in (275, 325, 350, 375):
        return komi / 50
    if komi in (550, 650, 700, 750):
        return komi / 100
    return komi * 2 if komi in (2.75, 3.25, 3.75) else komi


def _rules(text: str) -> Rules | None:
    try:
        return Rules.named(_RULE_SPELLINGS.get(text.lower(), text))
    except KosumiError:
        return None


def _point(value: bytes, size: int, what: str) -> int:
    point = _POINTS[size].get(value.strip())
    if point is None:
        raise RecordError(f"{what}: {value.decode()[:20]!r} is not on the {size}x{size} board")
    return point


def _point_list(values: list[bytes], size: int) -> Iterator[int]:
    """Single points, and rectangles given by two corners."""
    for value in values:
        corners = [_point(corner, size, "set-up") for corner in value.split(b":")]
        if PASS not in corners:
            rows, columns = ROW[corners].tolist(), COLUMN[corners].tolist()
            for row in range(min(rows), max(rows) + 1):
                for column in range(min(columns), max(columns) + 1):
                    yield ORIGIN + row * STRIDE + column
