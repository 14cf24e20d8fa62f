"""The result of a game: the words that records use for it, and what it says about the board."""

import functools
import re
from typing import NamedTuple

from kosumi.board.geometry import BLACK, EMPTY, WHITE
from kosumi.game.komi import POINTS_IN_WORDS, normalised, points_in

_LONGEST_RESULT = 200  # Characters. Whatever follows is a comment.
_LARGEST_MARGIN = 10_000

_DRAW = re.compile(r"^0(\.0+)?$|^(draw|jigo|tie)\b|和[棋局]|持碁|ジゴ|무승부|빅")
_VOID = re.compile(r"^(void|no result)|[無无][勝胜][負负]")
_MOVE_COUNT = re.compile(r"\d+ ?(手|수|局|moves|th\b)")
_COLOUR = r"(?P<colour>\b(?:black|white|b|w)\b|[黑黒白흑백])"
# A colour, and the first word after it that says whether that player won or lost.
_DECISION = re.compile(
    rf"{_COLOUR}(?:(?!black|white)[^黑黒白흑백])*?"
    r"(?:(?P<won>\+|\bwins?\b|\bwon\b|[胜勝승])|\blos[et]|\bresign|[负負败敗패]|[认認][输輸]|投了)"
)
# The ways to win other than by a count, under their letters in SGF.
_WAYS = {
    "T": re.compile(r"\+ ?t\b|time|[时時]|시간"),
    "F": re.compile(
        r"\+ ?f\b|forfeit|illegal|default|bye|反則|犯[规規]|不[戦战戰]|弃权|반칙|부전|기권"
    ),
    "R": re.compile(r"\+ ?r(es)?\b|resign|中[盘盤押]|[认認][输輸]|投了|不計|불계"),
}


class Outcome(NamedTuple):
    """What a result says about the final position."""

    winner: int = EMPTY
    """BLACK or WHITE. It is EMPTY for a draw, and for a win on time or by forfeit."""
    margin: float | None = None
    """Black's lead in points, if the game was counted."""


@functools.lru_cache(1024)  # A large collection has only a few hundred different results.
def standard_result(text: str) -> str | None:
    """Return a result as SGF writes it, or None if the text does not give one.

    The forms are "B+2.5", "B+R" (resignation), "B+T" (time), "B+F" (forfeit), "B+", the same for
    White, "0" for a draw and "Void". The text may be in English, Chinese, Japanese or Korean.
    """
    words = _MOVE_COUNT.sub("", normalised(text[:_LONGEST_RESULT])).strip()
    if _VOID.search(words):
        return "Void"
    if _DRAW.search(words):
        return "0"
    if not (decision := _DECISION.search(words)):
        return None
    names_black = decision["colour"] in ("b", "black", "黑", "黒", "흑")
    winner = "B" if names_black == bool(decision["won"]) else "W"
    way = next((letter for letter, pattern in _WAYS.items() if pattern.search(words)), "")
    if decision["won"] == "+":  # The margin comes straight after it, whatever remarks follow.
        amount = POINTS_IN_WORDS.match(words[decision.end() :].strip())
    else:
        amount = None if way else POINTS_IN_WORDS.search(words, decision.start())
    if not (amount and amount[0]):
        return f"{winner}+{way}"
    margin = points_in(amount)
    if margin % 0.5 == 0.25:  # Only a count in Chinese stones has quarters.
        margin *= 2
    return f"{winner}+{margin:g}" if margin <= _LARGEST_MARGIN else f"{winner}+"


def outcome_of(text: str) -> Outcome:
    """Return what a result, in any form that `standard_result` reads, says about the board."""
    result = standard_result(text)
    if result == "0":
        return Outcome(margin=0.0)
    colour, plus, way = (result or "").partition("+")
    if not plus or way in ("T", "F"):
        return Outcome()
    winner, sign = (BLACK, 1) if colour == "B" else (WHITE, -1)
    return Outcome(winner, None if way in ("", "R") else sign * float(way))
