"""Rule sets."""

import dataclasses
from typing import Literal

from kosumi.base.errors import KosumiError
from kosumi.base.settings import check_ranges


@dataclasses.dataclass(frozen=True, kw_only=True)
class Rules:
    """What is legal, and how a game is counted. The defaults are the Chinese rules."""

    ko: Literal["simple", "positional", "situational"] = "positional"
    suicide: bool = False
    """May a chain of two or more stones take its own last liberty?"""
    scoring: Literal["area", "territory"] = "area"
    handicap_bonus: Literal["0", "N-1", "N"] = "N"
    """The points that White gets for N handicap stones."""
    seki_eyes: bool = True
    """Do the points that a group in seki surrounds count?"""
    dead_stones: Literal["agreed", "captured"] = "agreed"
    """Are they taken off by agreement, or is every stone alive until it is captured?"""

    def __post_init__(self) -> None:
        check_ranges(self)

    @staticmethod
    def named(name: str) -> "Rules":
        """chinese, japanese, korean, aga, new-zealand, ing or tromp-taylor."""
        key = name.strip().lower().replace("_", "-").replace(" ", "-")
        key = _OTHER_NAMES.get(key, key)
        if key not in RULE_SETS:
            raise KosumiError(f"unknown rules {name!r}: choose from {', '.join(RULE_SETS)}")
        return RULE_SETS[key]


_JAPANESE = Rules(ko="simple", scoring="territory", handicap_bonus="0", seki_eyes=False)
RULE_SETS = {
    "chinese": Rules(),
    "japanese": _JAPANESE,
    "korean": _JAPANESE,
    "aga": Rules(ko="situational", handicap_bonus="N-1"),
    "new-zealand": Rules(ko="situational", suicide=True, handicap_bonus="0"),
    "ing": Rules(ko="situational", suicide=True),
    "tromp-taylor": Rules(suicide=True, handicap_bonus="0", dead_stones="captured"),
}
_OTHER_NAMES = {  # As records, servers and clients write them.
    **dict.fromkeys(["cn", "china", "chinese-kgs", "chinese-ogs"], "chinese"),
    **dict.fromkeys(["jp", "jpn", "japan"], "japanese"),
    **dict.fromkeys(["ko", "kr", "korea"], "korean"),
    **dict.fromkeys(["bga", "french"], "aga"),
    **dict.fromkeys(["nz", "newzealand"], "new-zealand"),
    **dict.fromkeys(["tt", "tromptaylor"], "tromp-taylor"),
    "goe": "ing",
}

# Records and queries are held to the least that all rule sets share.
LENIENT = Rules(ko="simple", suicide=True)


def rules_name(rules: Rules) -> str | None:
    """As a title. None for a mixture that has no name."""
    names = (name for name, known in RULE_SETS.items() if known == rules)
    return next((name.upper() if name == "aga" else name.title() for name in names), None)


def rules_title(rules: Rules) -> str:
    """For people to read. A mixture goes by its way of counting."""
    return rules_name(rules) or rules.scoring.title()


def handicap_bonus(rules: Rules, handicap: int) -> int:
    if handicap < 2:
        return 0
    return {"0": 0, "N-1": handicap - 1, "N": handicap}[rules.handicap_bonus]
