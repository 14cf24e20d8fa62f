"""Reading NGF, the format of the WBaduk and Cyberoro servers.

The header has one fact to a line, in a fixed order. In an older form, each of its lines starts with
`GI`, and the order differs. The move `PMABBQEEQ` has the number `AB`, the colour `B`, and the
column and row `QE`, where the letter B is the first line from the top left. `AA` is a pass.
"""

import re

from kosumi.base.errors import RecordError
from kosumi.game.result import standard_result
from kosumi.records.line_formats import (
    board_size,
    check_length,
    handicap_properties,
    line_game,
    not_a_move,
    player_properties,
    point_at,
    text_lines,
)
from kosumi.records.sgf import ParsedGame, Properties

_MOVE = re.compile(r"PM[A-Z]{2}([BW])([A-Z])([A-Z])[A-Z]{2}")
_LIKE_A_MOVE = re.compile(r"[BW]([A-T])([A-T])\2\1")
# The lines of the two forms of header. A dash is a line that we do not use.
_HEADER = "title size white black place handicap - komi date - result length"
_GI_HEADER = "title player opponent - - date size handicap - komi length"


def has_ngf(data: bytes) -> bool:
    """Return whether a line of `data` starts as a move of NGF does."""
    return bool(re.search(rb"PM(?<=[\r\n]PM)[A-Z]{2}[BW][A-Z]{4}", data))


def read_ngf(data: bytes) -> ParsedGame:
    """Return the game in an NGF file. Raises RecordError if it is damaged."""
    lines = text_lines(data)
    first = next((at for at, line in enumerate(lines) if _MOVE.match(line)), len(lines))
    facts = _facts(lines[:first])
    size = board_size(facts["size"])
    moves: list[Properties] = []
    unread = lines[:first]
    for at in range(first, len(lines)):
        if (move := _MOVE.match(lines[at])) and move[2] == move[3] == "A":
            moves.append({move[1]: ""})
        elif move:
            column, row = ord(move[2]) - ord("B"), ord(move[3]) - ord("B")
            moves.append({move[1]: point_at(column, row, size, lines, at)})
        elif lines[at].startswith("PM"):
            raise not_a_move(lines, at)
        else:
            unread.append(lines[at])
    check_length(moves, facts["length"])
    return line_game(_header(facts, size), moves, filter(_LIKE_A_MOVE.search, unread))


def _facts(lines: list[str]) -> dict[str, str]:
    """Return the lines of the header by name. A fact that the header lacks is empty."""
    names, texts = _GI_HEADER.split(), [line[2:] for line in lines if line.startswith("GI")]
    if len(texts) < len(names):
        # The size is the second line, whatever has been put above the title.
        at = next((n for n, line in enumerate(lines) if re.fullmatch(r"[0-9]{1,2}", line)), None)
        if at is None:
            raise RecordError("not an NGF game: its second line is not the size of a board")
        names, texts = _HEADER.split(), ["", *lines][at:]
    return dict.fromkeys(_HEADER.split(), "") | dict(zip(names, texts, strict=False))


def _header(facts: dict[str, str], size: int) -> Properties:
    root: Properties = {"SZ": str(size), "RU": "Korean", "GN": facts["title"], "PC": facts["place"]}
    root |= player_properties("B", facts["black"]) | player_properties("W", facts["white"])
    root |= handicap_properties(size, facts["handicap"])
    if "player" in facts:  # Nothing in this form of header says which of them had Black.
        root["GC"] = f"Players: {facts['player']} and {facts['opponent']}"
    root["RE"] = standard_result(facts["result"]) or facts["result"]
    if re.fullmatch(r"-?[0-9]{1,3}(\.[0-9]+)?", facts["komi"]):
        komi = float(facts["komi"])  # In even games, the half point is left out.
        root["KM"] = f"{komi + 0.5 if komi.is_integer() and 'AB' not in root else komi:g}"
    if date := re.match(r"(\d{4})-?(\d\d?)-?(\d\d?)", facts["date"]):
        root["DT"] = "{}-{:0>2}-{:0>2}".format(*date.groups())
    return root
