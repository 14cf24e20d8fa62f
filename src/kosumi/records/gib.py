r"""Reading GIB, the format of the Tygem server.

A header of `\[NAME=value\]` fields is followed by the moves, between the lines `\GS` and `\GE`.
`STO 0 2 1 15 3` is a stone: its number, its colour (1 is Black), and its column and row from 0 at
the top left. `SKI` is a pass, and `INI` gives the handicap. The board is always 19x19.
"""

import re

from kosumi.base.errors import RecordError
from kosumi.records.line_formats import (
    handicap_properties,
    line_game,
    not_a_move,
    player_properties,
    point_at,
    text_lines,
)
from kosumi.records.sgf import ParsedGame, Properties

_SIZE = 19
_FIELD = re.compile(r"\\\[(\w++)=((?:(?!\\\[).)*?)\\\]")
_STONE = re.compile(r"STO \d+ \d+ ([12]) (\d{1,2}) (\d{1,2})\b.*")
_LIKE_A_STONE = re.compile(r"\s\d+ \d+ [12] \d+ \d+$")
_RESULTS = {"0": "B+", "1": "W+", "3": "B+R", "4": "W+R", "7": "B+T", "8": "W+T"}


def has_gib(data: bytes) -> bool:
    """Return whether `data` has the mark that starts the moves of a GIB file."""
    return b"\\GS" in data


def read_gib(data: bytes) -> ParsedGame:
    """Return the game in a GIB file. Raises RecordError if it is damaged."""
    lines = text_lines(data)
    if "\\GS" not in lines:
        raise RecordError("not a GIB game: no line starts the moves with \\GS")
    first = lines.index("\\GS")
    if "\\GE" not in lines[first:]:
        raise RecordError("the record is cut short: no line ends the moves with \\GE")
    end = lines.index("\\GE", first)
    root = _header(dict(_FIELD.findall("\n".join(lines[:first]))))
    moves: list[Properties] = []
    unread = lines[:first] + lines[end:]
    for at in range(first + 1, end):
        words = lines[at].split()
        if words[:1] == ["INI"]:
            root |= handicap_properties(_SIZE, "".join(words[3:4]))
        elif words[:1] == ["SKI"]:
            black_moved = "B" in moves[-1] if moves else "AB" in root
            moves.append({"W" if black_moved else "B": ""})
        elif words[:1] == ["STO"]:
            if not (stone := _STONE.fullmatch(" ".join(words))):
                raise not_a_move(lines, at)
            point = point_at(int(stone[2]), int(stone[3]), _SIZE, lines, at)
            moves.append({"B" if stone[1] == "1" else "W": point})
        else:
            unread.append(lines[at])
    return line_game(root, moves, filter(_LIKE_A_STONE.search, unread))


def _header(fields: dict[str, str]) -> Properties:
    def number(name: str, letter: str) -> str:
        """Return a number that GAMEINFOMAIN has under a name, or GAMETAG under a letter."""
        found = re.search(rf"\b{name}:(-?\d{{1,6}})", fields.get("GAMEINFOMAIN", ""))
        found = found or re.search(rf"(?:^|,){letter}(-?\d{{1,6}})", fields.get("GAMETAG", ""))
        return found[1] if found else ""

    root: Properties = {"SZ": str(_SIZE), "RU": "Korean"}
    root |= {"GN": fields.get("GAMENAME", ""), "PC": fields.get("GAMEPLACE", "")}
    root |= player_properties("B", fields.get("GAMEBLACKNAME", ""))
    root |= player_properties("W", fields.get("GAMEWHITENAME", ""))
    if komi := number("GONGJE", "G"):  # Komi and the margin are in tenths of a point.
        root["KM"] = f"{int(komi) / 10:g}"
    if result := _RESULTS.get(number("GRLT", "W")):
        margin = int(number("ZIPSU", "Z") or 0) if result.endswith("+") else 0
        root["RE"] = result + (f"{margin / 10:g}" if margin else "")
    if date := re.search(r"\bC(\d{4}):(\d\d):(\d\d)", fields.get("GAMETAG", "")):
        root["DT"] = "-".join(date.groups())
    return root
