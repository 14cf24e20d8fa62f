"""Settings are frozen dataclasses. This module checks them, and fills them from users' input.

A settings class gives its numbers ranges with `between`, and calls `check_fields` in
`__post_init__`, so that no instance with a bad value can exist. `change` applies a TOML table or
the `key=value` pairs of a command line.
"""

import contextlib
import dataclasses
import difflib
import functools
import os
import types
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, TypeAlias, TypeVar, Union, get_args, get_origin, get_type_hints

from kosumi.base.errors import KosumiError
from kosumi.base.validation import TYPE_NAMES, InvalidValueError, validate

Auto: TypeAlias = Literal["auto"]
"""A field whose type includes this can be left for the program to choose."""

_Settings = TypeVar("_Settings")

_BOOLEANS = {"true": True, "on": True, "yes": True, "1": True}
_BOOLEANS |= {"false": False, "off": False, "no": False, "0": False}
# These limits are far above real use, and low enough that sums and products cannot overflow.
_LARGEST_COUNT, _LARGEST_FLOAT = 10**12, 10**9
_LARGEST_INTEGER = 2**128  # For an integer that has no range at all, such as a seed.

_field_types: Callable[[type], dict[str, Any]] = functools.cache(get_type_hints)


def between(default: Any, least: float, most: float | None = None) -> Any:
    """Declare a dataclass field with a default and a range, which `check_fields` enforces.

    Without `most`, an integer may be as large as 10**12, and a float as large as 10**9.
    """
    return dataclasses.field(default=default, metadata={"range": (least, most)})


def check_fields(settings: Any) -> None:
    """Raise `KosumiError` unless every field has its declared type and is within its range.

    A value that stands for one of the right type, such as a NumPy number, is replaced by it.
    """
    kinds = _field_types(type(settings))
    for field in dataclasses.fields(settings):
        value = _checked(field, kinds[field.name], getattr(settings, field.name))
        object.__setattr__(settings, field.name, value)


def change(settings: _Settings, values: Mapping[str, Any], others: Iterable[str] = ()) -> _Settings:
    """Return a copy of `settings` with the given values, or raise `KosumiError`.

    Text is converted to the type of its field, and a nested table changes nested settings. An
    unknown name is answered with the closest one among the fields and `others`.
    """
    original: Any = settings
    kinds = _field_types(type(original))
    fields = {field.name: field for field in dataclasses.fields(original)}
    changes = {}
    for key, value in values.items():
        name = key.replace("-", "_")
        if name not in fields:
            known = [*sorted(others), *fields]
            close = difflib.get_close_matches(name, known, 1)
            hint = f"did you mean {close[0]}?" if close else f"choose from {', '.join(known)}"
            raise KosumiError(f"unknown setting {key!r}: {hint}")
        if dataclasses.is_dataclass(kinds[name]) and isinstance(value, Mapping):
            changes[name] = change(getattr(settings, name), value)
        else:
            changes[name] = _checked(fields[name], kinds[name], _parsed(value, kinds[name]))
    return dataclasses.replace(original, **changes)


def _parsed(value: Any, kind: Any) -> Any:
    """Read text as a value of type `kind`. What cannot be read is left for `_checked` to refuse."""
    base = _base_type(kind)
    if types.NoneType in get_args(kind) and value == "none":
        return None
    if get_origin(base) is tuple and isinstance(value, list | tuple):
        return tuple(_parsed(item, get_args(base)[0]) for item in value)
    if base in (bool, int, float, str) and isinstance(value, str | int | float):
        with contextlib.suppress(KeyError, ValueError):
            return _BOOLEANS[str(value).lower()] if base is bool else base(str(value))
    return value


def _checked(field: dataclasses.Field, kind: Any, value: Any) -> Any:
    """Return `value` as the type `kind`, or raise an error that says what the field takes."""
    base = _base_type(kind)
    if isinstance(value, os.PathLike) and base is str:
        value = os.fspath(value)
    elif getattr(value, "ndim", None) == 0:  # A NumPy number.
        value = value.item()
    if {base, *get_args(base)} & {int, float}:
        for number in value if isinstance(value, list | tuple) else [value]:
            _check_range(field, int in (base, *get_args(base)), number)
    if type(value) is base or (dataclasses.is_dataclass(value) and base in type(value).__mro__):
        return value
    try:
        return validate(value, kind, field.name)
    except InvalidValueError:
        if get_origin(base) is Literal:
            raise _refusal(field, f"one of {', '.join(map(str, get_args(base)))}", value) from None
        if base in (bool, int, float, str):
            raise _refusal(field, TYPE_NAMES[base.__name__], value) from None
        raise


def _check_range(field: dataclasses.Field, is_integer: bool, number: object) -> None:
    widest = _LARGEST_INTEGER if is_integer else _LARGEST_FLOAT
    least, stated_most = field.metadata.get("range", (-widest, widest))
    most = stated_most
    if most is None:
        most = _LARGEST_COUNT if is_integer else _LARGEST_FLOAT
    if isinstance(number, int | float) and not least <= number <= most:
        if stated_most is None and not number > most:
            raise _refusal(field, f"at least {least:,}", number)
        raise _refusal(field, f"from {least:,} to {most:,}", number)


def _refusal(field: dataclasses.Field, allowed: str, value: object) -> InvalidValueError:
    is_huge = isinstance(value, int) and abs(value) > 10**40
    shown = "a number of over 40 digits" if is_huge else f"{value!r:.80}"
    return InvalidValueError(f"{field.name} must be {allowed}, not {shown}", field.name)


def _base_type(kind: Any) -> Any:
    """Return `X` for a union of `X` with None or `Auto`, and any other type as it is."""
    others = [each for each in get_args(kind) if each not in (types.NoneType, Auto)]
    return others[0] if get_origin(kind) in (Union, types.UnionType) and len(others) == 1 else kind
