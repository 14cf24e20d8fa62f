"""Komi, the points that White gets for moving second: how it is written, and what is usual."""

import re
import unicodedata
from typing import Any

from kosumi.base.errors import KosumiError
from kosumi.game.rules import RULE_SETS, Rules, as_rules
from kosumi.game.validation import is_between, quoted

MOST_KOMI = 1000  # No game is won by as much as twice the points of the largest board.

POINTS_IN_WORDS = re.compile(
    r"""
    (?=[.,]?\d|[一二三四五六七八九十半반])
    (?: (?P<digits>\d*+[.,]\d++|\d++(?!/))
      | (?P<numerals>[二三四五六七八九]?十[一二三四五六七八九]?|[一二三四五六七八九]) )?
    (?: \s?又?\s?(?P<numerator>[13])/(?P<denominator>[24]) )?
    \s? (?P<unit>[目子집点點]|points?|pts?|moku|stones?)?
    \s? (?: (?P<half>[半반])(?P<late_unit>[目子집])? )?
    """,
    re.VERBOSE,
)
"""An amount as Go players write it, in text that has been through `normalised`. Examples are "6,5",
"6目半" and "6집반" (six and a half points), and "3又3/4子" (three and three quarter stones)."""

# The words around an amount that say nothing more than "Black gives a komi of".
_KOMI_WORDS = re.compile(
    r"komi|コミ(出し)?|込み?|덤|공제|[黑黒흑][方番]?|[贴貼][目还還]?|出し|[:=]"
)
_REVERSE_WORDS = re.compile(r"-|−|reverse|[逆倒역]|白方?(?=[贴貼])")  # noqa: RUF001
_NO_KOMI = ("none", "no", "なし", "無し", "無", "无", "不", "없음")


def normalised(text: str) -> str:
    """Return text in lower case, with single spaces, and with plain digits and fractions."""
    spaced = re.sub(r"(?=[½¼¾])", " ", text)  # Or "6½" would become "61/2".
    plain = unicodedata.normalize("NFKC", spaced).replace("\N{FRACTION SLASH}", "/")
    return " ".join(plain.lower().split())


def points_in(amount: re.Match[str]) -> float:
    """Return the points for a match of POINTS_IN_WORDS. A Chinese "stone" is worth two points."""
    number = float((amount["digits"] or "0").replace(",", "."))
    for numeral in amount["numerals"] or "":
        number = 10 * (number or 1) if numeral == "十" else number + unicodedata.numeric(numeral)
    number += int(amount["numerator"] or 0) / int(amount["denominator"] or 1)
    number += 0.5 if amount["half"] else 0
    in_stones = (amount["unit"] or amount["late_unit"]) in ("子", "stone", "stones")
    return 2 * number if in_stones else number


def read_komi(text: str) -> float:
    """Return the komi that a number or a phrase stands for, however large it is."""
    try:
        return float(text)
    except ValueError:
        words, reversals = _REVERSE_WORDS.subn(" ", normalised(text))
    words = _KOMI_WORDS.sub(" ", words).strip(" +")
    if words in _NO_KOMI:
        return 0.0
    if reversals > 1 or not (amount := POINTS_IN_WORDS.fullmatch(words)):
        raise KosumiError(f"komi must be a number such as 6.5, not {quoted(text)}")
    return -points_in(amount) if reversals else points_in(amount)


def parse_komi(text: str) -> float:
    """Return the komi that a user or a client has written, and refuse an absurd one."""
    return checked_komi(read_komi(text))


def checked_komi(komi: Any) -> float:
    """Return `komi` as a float, or raise an error if it is not a number within the limits."""
    if not is_between(komi, -MOST_KOMI, MOST_KOMI):
        raise KosumiError(
            f"komi must be a number from {-MOST_KOMI} to {MOST_KOMI}, not {quoted(komi)}"
        )
    return float(komi)


def usual_komi(rules: Rules | str, handicap: int = 0) -> float:
    """Return the komi of a new game. A handicap of 1 means no stones, and the komi of 0.5."""
    rules = as_rules(rules)
    if handicap:
        return 0.5
    if rules == RULE_SETS["new-zealand"]:
        return 7.0
    return 6.5 if rules.scoring == "territory" else 7.5


def rules_for_komi(komi: float | None) -> Rules:
    """Guess the rules of a game that names none. Only area scoring has a komi from 7 to 8."""
    return RULE_SETS["chinese" if komi is not None and 7 <= komi <= 8 else "japanese"]
