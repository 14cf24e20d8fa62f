"""Changing a recipe's settings without editing its file, as `--set KEY=VALUE` does."""

import copy
import dataclasses
import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from kosumi.base.errors import KosumiError

if TYPE_CHECKING:  # The command line imports this module even where PyTorch is not installed.
    from kosumi.training.runs.stage import Stage


def parse_setting(pair: str) -> tuple[str, Any]:
    """Split KEY=VALUE. The value is read as TOML, or else taken as text."""
    key, equals, text = (part.strip() for part in pair.partition("="))
    if not (key and equals):
        raise KosumiError(f"--set takes KEY=VALUE, such as play.visits=64, not {pair!r}")
    try:
        return key, tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return key, text


def with_settings(
    table: dict[str, Any], settings: Mapping[str, Any], defaults: Mapping[str, "Stage"]
) -> dict[str, Any]:
    """Return a recipe's table with these settings. `defaults` has the stage of each kind.

    A key such as `play.visits` changes every stage that has that setting. If it begins with a
    stage's name, it changes that stage alone.
    """
    table = copy.deepcopy(table)
    for path, value in _flattened(settings):
        stages = table["stages"]
        named = [stage for stage in stages if stage.get("name", stage["kind"]) == path[0]]
        if path == ["seed"]:
            table["seed"] = value
            continue
        if named and len(path) > 1:
            stages, path = named, path[1:]
        path = [key.replace("-", "_") for key in path]
        # If no stage has the setting, those that come nearest get it, and will refuse it by name.
        fits = [_fit(defaults.get(str(stage["kind"])), path, value) for stage in stages]
        for stage, fit in zip(stages, fits, strict=True):
            if fit == max(fits):
                _assign(stage, path, value)
    return table


def _flattened(settings: Mapping[str, Any]) -> Iterator[tuple[list[str], Any]]:
    """Yield the parts of each key with its value, in a form that TOML can hold."""
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from ((key.split(".") + path, inner) for path, inner in _flattened(value))
        else:
            plain = value.tolist() if hasattr(value, "tolist") else value  # It may be NumPy's.
            text = json.dumps("none" if plain is None else plain, default=str)
            yield key.split("."), json.loads(text)


def _fit(stage: "Stage | None", path: list[str], value: Any) -> tuple[int, bool]:
    """Return how well a setting suits a stage. The higher, the better.

    `games` is a number in some stages. In others it names an earlier stage, which takes text.
    """
    takes_a_name = stage is not None and path[0] in stage.sources()
    return _known_depth(stage, path), takes_a_name == isinstance(value, str)


def _known_depth(settings: Any, path: list[str]) -> int:
    """Return how many of the first parts of a key name settings."""
    if path and dataclasses.is_dataclass(settings) and path[0] in vars(settings):
        return 1 + _known_depth(getattr(settings, path[0]), path[1:])
    return 0


def _assign(table: dict[str, Any], path: list[str], value: Any) -> None:
    for key in path[:-1]:
        if not isinstance(table.get(key), dict):
            table[key] = {}
        table = table[key]
    table[path[-1]] = value


def as_toml(table: dict[str, Any]) -> str:
    """Return the text of a recipe with this table."""
    lines = [f"seed = {table['seed']}"]
    for stage in table["stages"]:
        lines += ["", "[[stages]]", *(_assignment(*item) for item in stage.items())]
    return "\n".join(lines) + "\n"


def _assignment(key: str, value: Any) -> str:
    return f"{key if re.fullmatch(r'[A-Za-z0-9_-]+', key) else _value(key)} = {_value(value)}"


def _value(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(_assignment(*item) for item in value.items())} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    return json.dumps(value, ensure_ascii=False)  # TOML writes numbers and text as JSON does.
