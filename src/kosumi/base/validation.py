"""Checking data from outside, such as parsed JSON or TOML, against a Python type.

msgspec does the checking. This module rewords its errors for people who do not know Python.
"""

import re
from typing import Any, TypeVar, overload

import msgspec

from kosumi.base.errors import KosumiError

_Value = TypeVar("_Value")

TYPE_NAMES = {
    "bool": "true or false",
    "int": "a whole number",
    "float": "a number",
    "str": "text",
    "array": "a list",
    "object": "a table of names and values",
}
# How msgspec's errors read, and how ours do. The first pattern that matches is used.
_REWORDINGS = {
    r"Expected `(.*?)(?: \| null)?`, got `float`": r"must be `\1`, not a decimal number",
    r"Expected `(.*?)(?: \| null)?`, got (`.*`)": r"must be `\1`, not \2",
    r"Expected `\w+` of length (.*)": r"must have a length of \1",
    r"Expected `\w+` ([<>].*?)(\.0)?": r"must be \1",
    r"Invalid (?:enum )?value (.*)": r"cannot be \1",
    r"Object missing required field.*": "is missing",
    r"Object contains unknown field.*": "is not a known field",
}
_COMPARISONS = {">=": "at least", "<=": "at most", ">": "more than", "<": "less than"}


class InvalidValueError(KosumiError):
    """A value has the wrong type, or is out of range. `field` is the top-level key it is under."""

    def __init__(self, message: str, field: str = "") -> None:
        super().__init__(message)
        self.field = field


@overload
def validate(data: object, kind: type[_Value], name: str = "") -> _Value: ...
@overload
def validate(data: object, kind: Any, name: str = "") -> Any: ...
def validate(data: object, kind: Any, name: str = "") -> Any:
    """Return `data` as a value of the type `kind`, or raise `InvalidValueError`.

    `kind` is any type that msgspec supports, such as a `Struct` or `list[int]`. Text is never taken
    for a number. A float needs a range in `msgspec.Meta` if NaN and infinity are to be refused.
    `name` is what error messages call the data as a whole.
    """
    try:
        return msgspec.convert(data, kind)
    except msgspec.ValidationError as error:
        problem, _, path = str(error).partition(" - at `")
    path = path.removesuffix("`").rpartition("$")[2]
    if key := re.fullmatch(r"Object .*? field `(.*)`", problem, re.DOTALL):
        path += f".{key[1]:.80}"
    place = f"{name}{path}".removeprefix(".") or "the value"
    field = re.split(r"[.\[]", path.removeprefix("."))[0] or name
    raise InvalidValueError(f"{place} {_reword(problem):.200}", field)


def _reword(problem: str) -> str:
    """Turn msgspec's description of a problem into the rest of a sentence about the value."""
    for pattern, wording in _REWORDINGS.items():
        if found := re.fullmatch(pattern, problem, re.DOTALL):
            text = found.expand(wording)
            if problem.startswith("Expected"):
                text = re.sub(r"[<>]=?", lambda sign: _COMPARISONS[sign[0]], text)
                text = re.sub(r"`(.*?)`", _type_names, text)
            return text
    return f"is not valid: {problem[:1].lower()}{problem[1:]}"


def _type_names(found: re.Match[str]) -> str:
    return " or ".join(TYPE_NAMES.get(name, name) for name in found[1].split(" | "))
