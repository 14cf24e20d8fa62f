"""The manual's tables of recipes and settings, against the code."""

import dataclasses
import re
import subprocess
import tomllib
from pathlib import Path

import pytest
from helpers import KOSUMI

from kosumi.training.recipes import BUILT_IN
from kosumi.training.runs.recipe import STAGE_KINDS, read_recipe

DOCS = Path(__file__).parents[2] / "docs"
SHARED = "shared"


def value_of(cell):
    """A default is written as TOML in backticks, or as "none". Other words stand for no text."""
    if not cell.startswith("`"):
        return None if cell == "none" else ""
    value = tomllib.loads(f"value = {cell.strip('`')}")["value"]
    return tuple(value) if isinstance(value, list) else value


def documented():
    """Each default in stages.md, by kind and setting. Outside a kind's section it is shared."""
    found, kind, headings = {}, SHARED, []
    for line in (DOCS / "stages.md").read_text(encoding="utf-8").splitlines():
        cells = [cell.strip(" *") for cell in line.split("|")[1:-1]]
        if line.startswith("#"):
            kind = line.split("`")[1] if "`" in line else SHARED
        elif cells and not cells[0].startswith(("`", "-")):
            headings = cells
        elif cells and cells[0].startswith("`") and headings[0] == "Setting":
            found[kind, cells[0].strip("`")] = value_of(cells[1])
        elif cells and cells[0].startswith("`"):
            for name, cell in zip(headings[1:], cells[1:], strict=True):
                found |= {(cells[0].strip("`"), name.strip("`")): value_of(cell)} if cell else {}
    return found


def defaults(settings, prefix=""):
    for field in dataclasses.fields(settings):
        if dataclasses.is_dataclass(value := getattr(settings, field.name)):
            yield from defaults(value, f"{prefix}{field.name}.")
        else:
            yield prefix + field.name, value


def test_every_setting_is_documented_with_its_default_and_nothing_else_is():
    manual, used = documented(), set()
    for kind, stage in STAGE_KINDS.items():
        for name, default in defaults(stage):
            used.add(row := (kind, name) if (kind, name) in manual else (SHARED, name))
            assert manual.get(row, "missing") == default, (kind, name)
    assert used == manual.keys()


def test_the_manual_lists_the_recipes_and_its_example_is_valid(tmp_path):
    text = (DOCS / "training.md").read_text(encoding="utf-8")
    table = text.partition("| Recipe |")[2].partition("\n\n")[0]
    assert set(re.findall(r"^\| `([a-z-]+)`", table, re.MULTILINE)) == BUILT_IN.keys()
    example = text.partition("```toml")[2].partition("```")[0]
    (tmp_path / "own.toml").write_text(example, encoding="utf-8")
    assert read_recipe(str(tmp_path / "own.toml")).stages[0].sizes == (5,)


@pytest.mark.parametrize("flags", [[], ["--help"]])
def test_train_lists_its_recipes(flags):
    output = subprocess.check_output([*KOSUMI, "train", *flags], text=True)
    for name in BUILT_IN:
        assert re.search(rf"^ *{name}  +[A-Z]\w+ .*\.$", output, re.MULTILINE), name
