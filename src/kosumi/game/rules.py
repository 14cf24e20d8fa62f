"""Rule sets, and the ways in which people, servers and KataGo spell them."""

import dataclasses
import re
import unicodedata
from collections.abc import Hashable, Mapping
from typing import Any, Literal, get_args

from kosumi.base.errors import KosumiError
from kosumi.game import katago_rules
from kosumi.game.validation import quoted


@dataclasses.dataclass(frozen=True, kw_only=True)
class Rules:
    """Which moves are legal, and how a game is counted. The defaults are the Chinese rules."""

    ko: Literal["simple", "positional", "situational"] = "positional"
    """Simple ko bans only an immediate recapture. Positional superko bans every earlier board, and
    situational superko bans an earlier board with the same player to move."""
    suicide: bool = False
    """Whether a chain of two or more stones may fill its own last liberty."""
    scoring: Literal["area", "territory"] = "area"
    """Area is stones plus surrounded points. Territory is surrounded points plus prisoners."""
    handicap_bonus: Literal["0", "N-1", "N"] = "N"
    """The points that White gets for N handicap stones."""
    seki_eyes: bool = True
    """Whether the points that a group in seki surrounds are counted."""
    dead_stones: Literal["agreed", "captured"] = "agreed"
    """Whether dead stones are removed by agreement, or count as alive until they are captured."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value, choices = getattr(self, field.name), get_args(field.type) or (True, False)
            if not isinstance(value, Hashable) or value not in choices:
                listed = ", ".join(map(str, choices))
                raise KosumiError(f"{field.name} must be one of {listed}, not {quoted(value)}")

    @staticmethod
    def named(name: str) -> "Rules":
        """Return the rule set chinese, japanese, korean, aga, new-zealand, ing or tromp-taylor.

        The spellings in game records are understood too, and so are KataGo's descriptions.
        """
        if not isinstance(name, str):
            raise KosumiError(f"unknown rules {quoted(name)}: give a name such as 'japanese'")
        rules, unsupported = parse_rules(name)
        if unsupported:
            raise KosumiError(unsupported)
        return rules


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

LENIENT = Rules(ko="simple", suicide=True)
"""These rules allow every move that any usual rule set allows. Moves that were played elsewhere, in
a record or by an opponent, are checked against them."""

# Each pattern is searched for in a name, in lower case with single spaces between its words. The
# first that is found gives a rule set, and the changes to it in KataGo's words.
_SPELLINGS: list[tuple[str, str, dict[str, str]]] = [
    (r"stone ?scoring|ancient ?area|old chinese", "chinese", {"tax": "ALL", "whb": "0"}),
    (r"ancient ?territory", "japanese", {"tax": "ALL"}),
    (r"aga ?button", "aga", {"hasButton": "TRUE"}),
    (r"\b(aga|bga|american|british|french)\b", "aga", {}),
    (r"\b(new ?zealand|nz)\b", "new-zealand", {}),
    (r"\b(ing|goe)\b|[应應]氏|응씨", "ing", {}),
    (r"\btromp ?taylor\b|^tt$", "tromp-taylor", {}),
    (r"\b(china|chinese(kgs|ogs)?)\b|^(cn|area( scoring)?)$|中[国國式]|중국", "chinese", {}),
    (r"\b(japan(ese)?)\b|^(jpn?|territory( scoring)?)$|日[本式韩韓]|일본", "japanese", {}),
    (r"\bkorean?\b|^k[or]$|[韩韓][国國式]|한국", "korean", {}),
]


def parse_rules(written: Any) -> tuple[Rules, str]:
    """Return the rules for a name, or for one of KataGo's descriptions as text or as a dict.

    The second value is "" unless kosumi lacks some of the rules asked for. It is then a message
    that names them, and the first value is the rule set without them.
    """
    if isinstance(written, str):
        written = katago_rules.split_description(written.strip()) or written
    if isinstance(written, Mapping):
        # These are KataGo's defaults for missing keys, except that dead stones are still removed.
        by_territory = katago_rules.to_fields(written)[0].get("scoring") == "territory"
        defaults = Rules(suicide=True, handicap_bonus="0", seki_eyes=not by_territory)
        return change_rules(defaults, written)
    if isinstance(written, str):
        words = " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", written).lower()))
        for pattern, name, changes in _SPELLINGS:
            if re.search(pattern, words):
                return change_rules(RULE_SETS[name], changes) if changes else (RULE_SETS[name], "")
    raise KosumiError(f"unknown rules {quoted(written)}: choose from {', '.join(RULE_SETS)}")


def change_rules(rules: Rules, changes: Mapping[str, Any]) -> tuple[Rules, str]:
    """Apply some of KataGo's keys and values to `rules`. The result is as for `parse_rules`."""
    fields, unsupported = katago_rules.to_fields(changes)
    if fields.get("scoring", rules.scoring) == "territory":
        fields["dead_stones"] = "agreed"  # Having to capture them would cost points.
    message = f"kosumi does not know {' or '.join(unsupported)}" if unsupported else ""
    return dataclasses.replace(rules, **fields), message


def as_rules(rules: Rules | str) -> Rules:
    """Return the rules themselves, or the rules with that name."""
    return rules if isinstance(rules, Rules) else Rules.named(rules)


def rules_name(rules: Rules) -> str | None:
    """Return a name such as "Japanese" or "AGA", or None if these rules are not a named set."""
    names = (name for name, known in RULE_SETS.items() if known == rules)
    return next((name.upper() if name == "aga" else name.title() for name in names), None)


def rules_title(rules: Rules) -> str:
    """Return a name to show to people. Rules that have none are called "Area" or "Territory"."""
    return rules_name(rules) or rules.scoring.title()


def rules_for_sgf(rules: Rules) -> str:
    """Return the value of SGF's RU property: the standard name, or else KataGo's compact form."""
    name = rules_name(rules) or katago_rules.to_compact(dataclasses.asdict(rules))
    return {"New-Zealand": "NZ", "Ing": "GOE"}.get(name, name)


def handicap_bonus(rules: Rules, handicap: int) -> int:
    """Return the points that White gets, on top of komi, for Black's handicap stones."""
    if handicap < 2:
        return 0
    return {"0": 0, "N-1": handicap - 1, "N": handicap}[rules.handicap_bonus]
