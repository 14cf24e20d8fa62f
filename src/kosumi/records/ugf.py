"""Reading UGF and UGI, the formats of Pandanet (IGS). The two differ only in name.

The section `[Header]` has lines such as `Size=19`, and `[Data]` has the moves. `QD,B1,3,0` gives
the column and row from A, the colour, the number of the move and its time. Stones with the number 0
are set up, and the columns Y and Z are passes. Later sections hold comments and variations.
"""

import re

from kosumi.base.errors import RecordError
from kosumi.records.line_formats import (
    board_size,
    check_length,
    line_game,
    not_a_move,
    point_at,
    text_lines,
)
from kosumi.records.sgf import ParsedGame, Properties

_SECTION = re.compile(r"\[([A-Za-z]+)\]")
_MOVE = re.compile(r"([A-Z])([A-Z]),\s*([BW]|MK)\d?,\s*(\d{1,5})\b.*")
_LIKE_A_MOVE = re.compile(r"[A-Z],[BW]\d,\d")
_COMMENT = re.compile(r"\.(Text|Comment),(\d{1,5})\b.*")
_RULES = {"JPN": "Japanese", "CH": "Chinese", "CHN": "Chinese"}
_WAYS_TO_WIN = {"C": "R", "R": "R", "T": "T", "F": "F"}  # C is chuoshi, Japanese for resignation.
_RESULTS_WITHOUT_WINNER = {"D": "0", "N": "Void"}


def has_ugf(data: bytes) -> bool:
    """Return whether `data` has the two sections that every UGF file has."""
    return b"[Header]" in data and b"[Data]" in data


def read_ugf(data: bytes) -> ParsedGame:
    """Return the game in a UGF or UGI file, with its comments. Raises RecordError if damaged."""
    charset = re.search(rb"Lang=([\w-]{1,20})", data)
    lines = text_lines(data, charset[1].decode() if charset else "")
    header, data_lines, rest = _sections(lines)
    fields = {name.strip(): text.strip() for name, _, text in (x.partition("=") for x in header)}
    if fields.get("Crypt", "0")[:1] not in "0":
        raise RecordError("the file is encrypted: save it as SGF in Pandanet's own program")
    size = board_size(fields.get("Size") or "19")

    stones: dict[str, list[str]] = {"AB": [], "AW": []}
    moves: list[Properties] = []
    for at in data_lines:
        if not (move := _MOVE.fullmatch(lines[at])):
            raise not_a_move(lines, at)
        if move[3] == "MK":  # A marker, which is no move.
            continue
        column, row = ord(move[1]) - ord("A"), ord(move[2]) - ord("A")
        if fields.get("CoordinateType") == "IGS":  # Its rows are counted from the bottom.
            row = size - 1 - row
        point = "" if move[1] in "YZ" else point_at(column, row, size, lines, at)
        if int(move[4]):
            moves.append({move[3]: point})
        elif point:
            stones[f"A{move[3]}"].append(point)
    check_length(moves, fields.get("Moves", ""))

    root = _header(fields, size) | stones
    for number, comment in _comments(rest).items():
        if 0 <= number <= len(moves):
            (moves[number - 1] if number else root)["C"] = "\n".join(comment)
    if any(line.startswith(("VARIATION", ".Fig,")) for line in rest):
        game = line_game(root, moves, filter(_LIKE_A_MOVE.search, header))
        game.warnings.append("its variations were left out: kosumi reads only the game from UGF")
        return game
    return line_game(root, moves, filter(_LIKE_A_MOVE.search, header + rest))


def _sections(lines: list[str]) -> tuple[list[str], list[int], list[str]]:
    """Return the lines before the moves, the indices of the moves' lines, and the lines after."""
    if "[Data]" not in lines:
        raise RecordError("not a UGF game: no line starts the moves with [Data]")
    first = lines.index("[Data]") + 1
    end = next((at for at in range(first, len(lines)) if _SECTION.fullmatch(lines[at])), len(lines))
    # Empty lines are skipped, and so are commands, which start with a dot.
    return lines[:first], [at for at in range(first, end) if lines[at][:1] not in "."], lines[end:]


def _header(fields: dict[str, str], size: int) -> Properties:
    def parts(name: str) -> list[str]:
        return [*(part.strip() for part in fields.get(name, "").split(",")), ""]

    rules = fields.get("Rule", "")
    root: Properties = {"SZ": str(size), "RU": _RULES.get(rules, rules)}
    root |= {"EV": ", ".join(filter(None, parts("Title"))), "PC": fields.get("Place", "")}
    root |= {"GC": fields.get("Comment", ""), "CP": fields.get("Copyright", "")}
    for colour in "BW":
        root[f"P{colour}"], root[f"{colour}R"], *_ = parts(f"Player{colour}")
    handicap, komi, *fraction = parts("Hdcp")
    root["HA"] = "" if handicap in ("0", "1") else handicap
    root["KM"] = _without_zeros(f"{komi}.{fraction[0]}" if any(fraction[:1]) else komi)
    if date := re.match(r"(\d{4})/(\d\d)/(\d\d)", fields.get("Date", "")):
        root["DT"] = "-".join(date.groups())
    winner, way, *_ = parts("Winner")
    if winner in ("B", "W"):
        margin = _without_zeros(way) if way[:1].isdigit() else _WAYS_TO_WIN.get(way[:1].upper(), "")
        root["RE"] = f"{winner}+{margin}"
    else:
        root["RE"] = _RESULTS_WITHOUT_WINNER.get(winner[:1], "")
    return root


def _without_zeros(number: str) -> str:
    """Return "6.5" for "6.50"."""
    return number.rstrip("0").rstrip(".") if "." in number else number


def _comments(lines: list[str]) -> dict[int, list[str]]:
    """Return the lines of each comment by the number of its move, which is 0 for the root."""
    comments: dict[int, list[str]] = {}
    comment: list[str] = []
    for line in lines:
        if start := _COMMENT.fullmatch(line):  # ".Comment" counts the root as node 1.
            comment = comments.setdefault(int(start[2]) - (start[1] == "Comment"), [])
        elif line.startswith((".End", ".Fig")) or _SECTION.fullmatch(line):
            comment = []
        elif not line.startswith(".#"):  # That is a label on the board.
            comment.append(line)
    return comments
