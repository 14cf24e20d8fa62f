"""KataGo's descriptions of rules, which its protocols and its game records use.

KataGo describes rules by keys and values. It writes them as a JSON object, such as
`{"ko": "SIMPLE", "scoring": "AREA"}`, or in the compact form `koSIMPLEscoreAREAtaxNONEsui0`.
This module translates them to and from the fields of `Rules`.
"""

import json
import re
from collections.abc import Mapping
from typing import Any

from kosumi.base.errors import KosumiError
from kosumi.game.validation import quoted

_BOOLEANS = {"TRUE": True, "FALSE": False}
_KO_RULES = {"SIMPLE": "simple", "POSITIONAL": "positional", "SITUATIONAL": "situational"}
# For each key: the field of `Rules`, and the field's value for each of KataGo's values.
_KEYS: dict[str, tuple[str, dict[str, Any]]] = {
    "ko": ("ko", _KO_RULES),
    "scoring": ("scoring", {"AREA": "area", "TERRITORY": "territory"}),
    "tax": ("seki_eyes", {"NONE": True, "SEKI": False, "ALL": False}),
    "suicide": ("suicide", _BOOLEANS),
    "hasButton": ("", {"FALSE": False, "TRUE": True}),
    "whiteHandicapBonus": ("handicap_bonus", {"0": "0", "N-1": "N-1", "N": "N"}),
    "friendlyPassOk": ("dead_stones", {"TRUE": "agreed", "FALSE": "captured"}),
}
_UNSUPPORTED = {("tax", "ALL"): "the tax on every group", ("hasButton", "TRUE"): "the button"}
_ABBREVIATIONS = {
    "scoring": "score",
    "suicide": "sui",
    "hasButton": "button",
    "whiteHandicapBonus": "whb",
    "friendlyPassOk": "fpok",
}
_FULL_KEYS = {short: key for key, short in _ABBREVIATIONS.items()}
_COMPACT_PAIR = re.compile(
    r"\s*(komi|ko|scoring|score|tax|sui|button|whb|fpok)\s*(N-1|[A-Z]++|-?[0-9.]++)"
)


def split_description(text: str) -> dict[str, Any] | None:
    """Return the keys and values of a JSON object or the compact form, or None for other text."""
    if text.startswith("{"):
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            raise KosumiError("syntax error: the rules are not valid JSON") from None
    if not text or _COMPACT_PAIR.sub("", text):
        return None
    return {
        _FULL_KEYS.get(key, key): value
        if key == "whb"
        else {"0": False, "1": True}.get(value, value)
        for key, value in _COMPACT_PAIR.findall(text)
    }


def to_fields(description: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """Return the fields of `Rules` that a description sets, and the rules in it that we lack."""
    fields, unsupported = {}, []
    for written_key, value in description.items():
        key, word = _FULL_KEYS.get(written_key, written_key), str(value).upper()
        if key == "komi":  # A description may include the komi, which is not one of our rules.
            continue
        if key not in _KEYS:
            raise KosumiError(f"unknown rule {quoted(key)}: choose from {', '.join(_KEYS)}")
        field, meanings = _KEYS[key]
        if word not in meanings:
            raise KosumiError(f"{key} must be one of {', '.join(meanings)}")
        if (key, word) in _UNSUPPORTED:
            unsupported.append(_UNSUPPORTED[key, word])
        elif field:
            fields[field] = meanings[word]
    return fields, unsupported


def to_description(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Return KataGo's keys and values for the fields of a `Rules`."""
    description = {}
    for key, (field, meanings) in _KEYS.items():
        word = next(word for word in meanings if meanings[word] == fields.get(field, False))
        description[key] = _BOOLEANS.get(word, word)
    return description


def to_compact(fields: Mapping[str, Any]) -> str:
    """Return the compact form for the fields of a `Rules`."""
    return "".join(
        f"{_ABBREVIATIONS.get(key, key)}{int(value) if isinstance(value, bool) else value}"
        for key, value in to_description(fields).items()
    )
