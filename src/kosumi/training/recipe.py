"""Recipes: TOML files of stages, and running them."""

import dataclasses
import json
import math
import re
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from kosumi.base.errors import KosumiError
from kosumi.base.progress import say
from kosumi.base.settings import change
from kosumi.model.file import ModelFile
from kosumi.records.sources import find_files
from kosumi.training.patterns import Patterns
from kosumi.training.run import MODEL, Budget, open_run
from kosumi.training.stage import Stage
from kosumi.training.supervised import Supervised

_BUILT_IN = Path(__file__).with_name("recipes")
_STAGES: dict[str, Stage] = {"patterns": Patterns(), "supervised": Supervised()}


@dataclasses.dataclass(frozen=True)
class Recipe:
    seed: int
    stages: list[Stage]
    table: dict[str, Any]  # As written: defaults may change, and new settings may appear.


def read_recipe(name: str) -> Recipe:
    """A built-in recipe, or a TOML file."""
    built_in = {path.stem: path for path in sorted(_BUILT_IN.glob("*.toml"))}
    path = built_in.get(name, Path(name))
    if not path.is_file():
        raise KosumiError(f"no recipe {name!r}: give a TOML file or one of {', '.join(built_in)}")
    try:
        table = {"seed": 1} | tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return _interpret(table)
    except (ValueError, KosumiError) as error:
        raise KosumiError(f"{path}: {error}") from None


def _interpret(table: dict[str, Any]) -> Recipe:
    if unknown := table.keys() - {"seed", "stages"}:
        raise KosumiError(f"unknown setting {min(unknown)!r}: a recipe has a seed and [[stages]]")
    if not isinstance(table["seed"], int) or table["seed"] < 0:
        raise KosumiError("seed must be a whole number, at least 0")
    if not isinstance(table.get("stages"), list) or not table["stages"]:
        raise KosumiError("a recipe needs at least one [[stages]] table")
    stages: list[Stage] = []
    for number, settings in enumerate(table["stages"], 1):
        try:
            kind = str(settings.get("kind")) if isinstance(settings, dict) else None
            if kind not in _STAGES:
                raise KosumiError(f"kind must be one of {', '.join(_STAGES)}")
            values = {"name": kind} | {key: settings[key] for key in settings if key != "kind"}
            stage = change(_STAGES[kind], values)
            if not re.fullmatch(r"[\w-]+", stage.name) or stage.name in (s.name for s in stages):
                raise KosumiError("it needs a name of its own, in letters, digits and dashes")
        except KosumiError as error:
            raise KosumiError(f"stage {number}: {error}") from None
        stages.append(stage)
    return Recipe(table["seed"], stages, json.loads(json.dumps(table, default=str)))


def train(
    recipe: Recipe,
    folder: Path,
    *,
    games: Sequence[Path] = (),
    minutes: float | None = None,
    start: ModelFile | None = None,
    threads: int = 1,
) -> None:
    """Run the recipe in `folder`, or resume it. `minutes` are for the whole run, not this call."""
    find_files(games)
    seconds = math.inf if minutes is None else 60 * minutes
    shares = sum(stage.share for stage in recipe.stages)
    with open_run(folder, recipe.table, games, start, threads) as run:
        for number, stage in list(enumerate(recipe.stages))[run.stages_closed :]:
            run.close_stages(number)
            say(f"Stage {number + 1} of {len(recipe.stages)}: {stage.name}.")
            stage.run(run, Budget(seconds * stage.share / shares))
    if (folder / MODEL).exists():
        say(f"Done. Play against it with: kosumi terminal --model {folder / MODEL}")
