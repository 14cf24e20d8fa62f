import dataclasses
import importlib
import inspect
import math
import pkgutil
from pathlib import Path
from typing import Literal, get_args

import numpy as np
import pytest

import kosumi
from kosumi import KosumiError, Rules, SearchSettings
from kosumi.base.settings import between, change, check_fields
from kosumi.mcts.search import Search


@dataclasses.dataclass(frozen=True)
class Example:
    count: int = between(3, 1)
    share: float | None = between(0.5, 0, 1)
    seed: int | None = None
    ko: Literal["simple", "positional"] = "simple"
    cache: bool = True
    file: str | None = None
    sizes: tuple[int, ...] = between((9,), 2, 19)
    rules: Rules = Rules()

    def __post_init__(self):
        check_fields(self)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"seed": 1.5}, "seed must be a whole number, not 1.5"),
        ({"count": True}, "count must be a whole number, not True"),
        ({"count": None}, "count must be a whole number, not None"),
        ({"count": 0}, "count must be at least 1, not 0"),
        ({"count": 10**13}, "count must be from 1 to 1,000,000,000,000, not 10000000000000"),
        ({"share": "half"}, "share must be a number, not 'half'"),
        ({"share": 2.0}, "share must be from 0 to 1, not 2.0"),
        ({"ko": "super"}, "ko must be one of simple, positional, not 'super'"),
        ({"cache": "maybe"}, "cache must be true or false, not 'maybe'"),
        ({"file": ["a"]}, "file must be text, not ['a']"),
        ({"sizes": [9, 21]}, "sizes must be from 2 to 19, not 21"),
        ({"sizes": 9}, "sizes must be a list, not a whole number"),
        ({"rules": "aga"}, "rules must be a table of names and values, not text"),
    ],
)
def test_a_bad_value_is_refused_alike_in_python_and_from_a_file(values, message):
    for make in (lambda: Example(**values), lambda: change(Example(), values)):
        with pytest.raises(KosumiError) as caught:
            make()
        assert str(caught.value) == message


def test_numpy_numbers_paths_and_lists_become_plain_values():
    made = Example(np.int64(4), np.float32(0.25), cache=np.False_, file=Path("a"), sizes=[9, 13])
    assert repr(made) == repr(Example(4, 0.25, cache=False, file="a", sizes=(9, 13)))


def test_text_and_tables_are_converted():
    values = {"count": "1_000", "share": ".5", "seed": "none", "cache": "Off", "sizes": ["13"]}
    changed = change(Example(seed=1), values | {"rules": {"seki-eyes": "no"}})
    assert changed == Example(1000, 0.5, cache=False, sizes=(13,), rules=Rules(seki_eyes=False))


def test_a_misspelt_name_gets_a_suggestion():
    with pytest.raises(KosumiError, match=r"unknown setting 'cuont': did you mean count\?"):
        change(Example(), {"cuont": 1})


def settings_classes():
    """Every dataclass of the package that declares a range or is named as settings."""
    for found in pkgutil.walk_packages(kosumi.__path__, "kosumi."):
        for kind in vars(importlib.import_module(found.name)).values():
            is_its_own = isinstance(kind, type) and kind.__module__ == found.name
            if is_its_own and dataclasses.is_dataclass(kind) and not inspect.isabstract(kind):
                has_range = any("range" in field.metadata for field in dataclasses.fields(kind))
                if has_range or kind.__name__.endswith(("Settings", "Rules")):
                    yield kind


def test_no_field_of_any_settings_takes_an_absurd_value():
    kinds = list(settings_classes())
    assert {Rules, SearchSettings} < set(kinds)
    for kind in [Example, *kinds]:
        for field in dataclasses.fields(kind):
            for bad in (math.nan, math.inf, -1e308, 1e308, 10**5000, 1j, object()):
                with pytest.raises(KosumiError, match=f"^{field.name} must be"):
                    kind(**{field.name: bad})


def test_a_search_ends_with_any_one_number_at_its_limit(stub_model):
    for field in dataclasses.fields(SearchSettings):
        if float in (field.type, *get_args(field.type)):
            least, most = field.metadata["range"]
            for value in (least, most or 10**9):
                settings = SearchSettings(memory_mb=4, batch=4, **{field.name: value})
                assert Search(stub_model, settings).run(kosumi.Game(5), 40).visits == 40
