"""What GIB, NGF and UGF have in common. Each holds one game, with one move to a line."""

import itertools
import re
from collections.abc import Iterable

from kosumi.base.errors import RecordError
from kosumi.board.geometry import MAX_SIZE, MIN_SIZE
from kosumi.game.handicap import fixed_handicap
from kosumi.records.charsets import decode
from kosumi.records.sgf import LETTERS, ParsedGame, Properties, line_tree, point_value

_NAME_AND_RANK = re.compile(r"(.*?)\s*(?:\(([^()]*)\)|\s(\d+\s?[^\s\d]{1,3}|[^\s\d][段级級단급]))?")


def text_lines(data: bytes, charset: str = "") -> list[str]:
    """Return the lines of a file, stripped. Servers mix lines in UTF-8 with lines that are not."""
    lines = data.splitlines()
    others = [at for at, line in enumerate(lines) if line.decode(errors="ignore").encode() != line]
    decoded = decode(b"\n".join(lines[at] for at in others), charset).split("\n")
    for at, text in zip(others, decoded, strict=False):
        lines[at] = text.encode()
    return [line.decode(errors="replace").strip() for line in lines]


def board_size(text: str) -> int:
    """Return the size that `text` gives. Raises RecordError if kosumi has no such board."""
    if not (re.fullmatch(r"[0-9]{1,2}", text) and MIN_SIZE <= int(text) <= MAX_SIZE):
        raise RecordError(f"the size should be {MIN_SIZE} to {MAX_SIZE}, not {text[:20]!r}")
    return int(text)


def player_properties(colour: str, text: str) -> Properties:
    """Return the name and rank in a text such as "Ann (3D)" or "Ann 3D*", for "B" or "W"."""
    found = _NAME_AND_RANK.fullmatch(text[:200].strip())
    name, rank = (found[1], found[2] or found[3]) if found else (text, "")
    return {f"P{colour}": name, f"{colour}R": rank or ""}


def handicap_properties(size: int, text: str) -> Properties:
    """Return the `HA` and `AB` properties for a number of stones in the fixed layout."""
    if not re.fullmatch(r"[0-9]?", text):
        raise RecordError(f"the handicap should be 0 to 9 stones, not {text[:20]!r}")
    if int(text or 0) < 2:
        return {}
    return {"HA": text, "AB": [point_value(p, size) for p in fixed_handicap(size, int(text))]}


def point_at(column: int, row: int, size: int, lines: list[str], at: int) -> str:
    """Return a point in SGF's letters. If it is off the board, the error names `lines[at]`."""
    if not (0 <= column < size and 0 <= row < size):
        raise not_a_move(lines, at)
    return LETTERS[column] + LETTERS[row]


def not_a_move(lines: list[str], at: int) -> RecordError:
    """Return the error for a line that should be a move."""
    return RecordError(f"line {at + 1}: {lines[at][:40]!r} is not a move")


def check_length(moves: list[Properties], stated: str) -> None:
    """Raise RecordError if the header promises more moves. The two last passes may be missing."""
    if re.fullmatch(r"[0-9]{1,5}", stated) and len(moves) < int(stated) - 2:
        raise RecordError(f"the record is cut short: it has {len(moves)} of its {stated} moves")


def line_game(root: Properties, moves: list[Properties], unread: Iterable[str]) -> ParsedGame:
    """Return the game, with warnings if moves seem to be missing.

    Properties of `root` that are empty are left out. `unread` are the lines that look like moves
    and were not used.
    """
    warnings = [f"{line[:40]!r} was not read as a move" for line in itertools.islice(unread, 1)]
    for number, (before, move) in enumerate(itertools.pairwise(moves), 2):
        if ("B" in before) == ("B" in move):
            warnings.append(f"move {number} has the colour of the one before: one may be missing")
            break
    header = {"FF": "4", "GM": "1"} | {key: value for key, value in root.items() if value}
    return ParsedGame(line_tree([header, *moves]), warnings)
