"""Rules in KataGo's words, which its GTP commands and its JSON protocol share."""

import dataclasses
from typing import Any

from kosumi.base.errors import KosumiError
from kosumi.game.rules import Rules

_TRUTHS = {"TRUE": True, "FALSE": False}
# For each key, our field and its value for each word. None is a rule that kosumi lacks.
_KEYS: dict[str, tuple[str, dict[str, Any]]] = {
    "ko": ("ko", {word.upper(): word for word in ("simple", "positional", "situational")}),
    "scoring": ("scoring", {"AREA": "area", "TERRITORY": "territory"}),
    "tax": ("seki_eyes", {"NONE": True, "SEKI": False, "ALL": None}),
    "suicide": ("suicide", _TRUTHS),
    "hasButton": ("", {"FALSE": False, "TRUE": None}),
    "whiteHandicapBonus": ("handicap_bonus", {word: word for word in ("0", "N-1", "N")}),
    "friendlyPassOk": ("dead_stones", {"TRUE": "agreed", "FALSE": "captured"}),
}
_LACKING = {"tax": "the tax on every group", "hasButton": "the button"}
_WITH_OTHER_RULES = {
    "stone-scoring": ("chinese", {"tax": "ALL", "whiteHandicapBonus": "0"}),
    "ancient-area": ("chinese", {"tax": "ALL", "whiteHandicapBonus": "0"}),
    "ancient-territory": ("japanese", {"tax": "ALL"}),
    "aga-button": ("aga", {"hasButton": True}),
}


def from_kata(said: Any, base: Rules) -> tuple[Rules, str]:
    """The rules for a name or an object, and what kosumi has had to leave out of them.

    The keys that an object lacks stay as in `base`.
    """
    if isinstance(said, str):
        name, said = _WITH_OTHER_RULES.get(said.lower().replace("_", "-"), (said[:40], {}))
        base = Rules.named(name)
    if not isinstance(said, dict):
        raise KosumiError("the rules must be a name or an object")
    changes, lacking = {}, []
    for key, value in said.items():
        if key == "komi":  # KataGo's own descriptions of rules may carry it.
            continue
        if key not in _KEYS:
            raise KosumiError(f"unknown rule {key[:40]!r}: choose from {', '.join(_KEYS)}")
        field, meanings = _KEYS[key]
        if (word := str(value).upper()) not in meanings:
            raise KosumiError(f"{key} must be one of {', '.join(meanings)}")
        if meanings[word] is None:
            lacking.append(_LACKING[key])
        elif field:
            changes[field] = meanings[word]
    rules = dataclasses.replace(base, **changes)
    if rules.scoring == "territory":  # Capturing dead stones would cost points.
        rules = dataclasses.replace(rules, dead_stones="agreed")
    return rules, f"kosumi does not know {' or '.join(lacking)}" if lacking else ""


def to_kata(rules: Rules) -> dict[str, Any]:
    said = {}
    for key, (field, meanings) in _KEYS.items():
        word = next(word for word in meanings if meanings[word] == getattr(rules, field, False))
        said[key] = _TRUTHS.get(word, word)
    return said
