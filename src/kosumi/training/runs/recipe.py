"""Recipes: TOML files of stages, and running them."""

import contextlib
import dataclasses
import json
import math
import re
import shutil
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from kosumi.base.errors import KosumiError
from kosumi.base.files import write_atomically
from kosumi.base.progress import duration, say
from kosumi.base.settings import change
from kosumi.nn.backends.devices import provider_for
from kosumi.nn.model_file import ModelFile
from kosumi.records.download import checked_source
from kosumi.training.trainer.devices import CPU, choose_device
from kosumi.training.stages.distillation import Distil
from kosumi.training.alphago.expert_games import Experts
from kosumi.training.alphago.sl_policy import Policy, Reinforce
from kosumi.training.alphago.value_network import Value, ValueData
from kosumi.training.alphago.rollout_policy import Patterns
from kosumi.training.runs.report import REPORT, write_report
from kosumi.training.runs.run import FILTERS, MODEL, RECIPE, Budget, Means, Run, open_run
from kosumi.training.stages.scratchgo.filters import JosekiFilter, OpeningFilter, PassFilter, ShapeFilter
from kosumi.training.stages.scratchgo.toys import TicTacToe, Xor
from kosumi.training.zero.loop import SelfPlay
from kosumi.training.runs.stage import Needs, Stage
from kosumi.training.stages.supervised import Supervised
from kosumi.training.trainer.ddp import joined_team
from kosumi.training.alphago.tournament import Tournament
from kosumi.workers.pool import open_workers

_BUILT_IN = Path(__file__).parents[1] / "recipes"
_STAGES: dict[str, Stage] = {
    "patterns": Patterns(),
    "supervised": Supervised(),
    "self-play": SelfPlay(),
    "distil": Distil(),
    "experts": Experts(),
    "policy": Policy(),
    "reinforce": Reinforce(),
    "value-data": ValueData(),
    "value": Value(),
    "tournament": Tournament(),
    "xor": Xor(),
    "tic-tac-toe": TicTacToe(),
    "pass-filter": PassFilter(),
    "opening-filter": OpeningFilter(),
    "joseki-filter": JosekiFilter(),
    "shape-filter": ShapeFilter(),
}
_RESERVED_NAMES = (
    *("model", "start", "filters"),
    *("games", "samples", "downloads", "tensorboard", "lock"),
)
_RECORDS_DISK = 90e6  # For 100,000 games.
_TRAINER_MEMORY, _WORKER_MEMORY = 0.7e9, 0.3e9


@dataclasses.dataclass(frozen=True)
class Recipe:
    seed: int
    stages: list[Stage]
    table: dict[str, Any]  # As written: defaults may change, and new settings may appear.
    text: str


def read_recipe(name: str) -> Recipe:
    """A built-in recipe, or a TOML file."""
    built_in = {path.stem: path for path in sorted(_BUILT_IN.glob("*.toml"))}
    path = built_in.get(name, Path(name))
    if not path.is_file():
        raise KosumiError(f"no recipe {name!r}: give a TOML file or one of {', '.join(built_in)}")
    try:
        return _interpret(path.read_text(encoding="utf-8-sig"))
    except (ValueError, KosumiError) as error:
        raise KosumiError(f"{path}: {error}") from None


def _interpret(text: str) -> Recipe:
    table: dict[str, Any] = {"seed": 1} | tomllib.loads(text)
    if unknown := table.keys() - {"seed", "stages"}:
        raise KosumiError(f"unknown setting {min(unknown)!r}: a recipe has a seed and [[stages]]")
    if not isinstance(table["seed"], int) or table["seed"] < 0:
        raise KosumiError("seed must be a whole number, at least 0")
    if not isinstance(table.get("stages"), list) or not table["stages"]:
        raise KosumiError("a recipe needs at least one [[stages]] table")
    stages: list[Stage] = []
    kinds: dict[str, str] = {}  # By name.
    for number, settings in enumerate(table["stages"], 1):
        try:
            kind = str(settings.get("kind")) if isinstance(settings, dict) else None
            if kind not in _STAGES:
                raise KosumiError(f"kind must be one of {', '.join(_STAGES)}")
            values = {"name": kind} | {key: settings[key] for key in settings if key != "kind"}
            stage = change(_STAGES[kind], values)
            taken = [*_RESERVED_NAMES, *kinds]
            if not re.fullmatch(r"[a-z0-9_-]+", stage.name) or stage.name in taken:
                raise KosumiError("it needs a name of its own, in small letters, digits and dashes")
            _check_sources(stage, kinds)
        except KosumiError as error:
            raise KosumiError(f"stage {number}: {error}") from None
        stages.append(stage)
        kinds[stage.name] = kind
    return Recipe(table["seed"], stages, json.loads(json.dumps(table, default=str)), text)


def _check_sources(stage: Stage, earlier_kinds: dict[str, str]) -> None:
    for setting, kinds in stage.sources().items():
        if (name := getattr(stage, setting)) is not None and earlier_kinds.get(name) not in kinds:
            wanted = f"an earlier stage of the kind {' or '.join(kinds)}"
            raise KosumiError(f"{setting} must name {wanted}, not {name!r}")


def train(
    recipe: Recipe,
    folder: Path,
    *,
    games: Sequence[str | Path] = (),
    minutes: float | None = None,
    start: ModelFile | None = None,
    threads: int = 1,
    device: str | None = "cpu",
    ray: str | None = None,
) -> None:
    """Run the recipe in `folder`, or resume it. `minutes` are for the whole run, not this call."""
    sources = [checked_source(str(source)) for source in games]
    with joined_team(device) as team:
        if team and not team.leads:
            team.serve()
            return
        place = team.device if team else choose_device(device)
        with open_workers(threads, ray) as workers:
            playing_device = _playing_device(device, ray is not None)
            means = Means(workers, threads, place, team, ray is not None, playing_device)
            with open_run(folder, recipe.table, sources, start, means) as run:
                _follow(recipe, run, math.inf if minutes is None else 60 * minutes)
    say(f"Done. The report is {folder / REPORT}")
    if (folder / MODEL).exists():
        size = _size_to_try(recipe, ModelFile.read(folder / MODEL))
        say(f"Play against the model with: kosumi terminal --size {size} --model {folder / MODEL}")
    if (folder / FILTERS).exists():
        say(f"The filters play as root-parallel-net:filters={folder / FILTERS}")


def _size_to_try(recipe: Recipe, model: ModelFile) -> int:
    """Of those that the model has practised, or else plays on, the nearest to 9."""
    practised = [size for s in recipe.stages if isinstance(s, SelfPlay) for size in s.sizes]
    return min({*practised} & {*model.sizes} or model.sizes, key=lambda size: abs(size - 9))


def _playing_device(device: str | None, is_on_cluster: bool) -> str | None:
    """The same, where the workers' ONNX Runtime is known to have it. Otherwise they choose."""
    with contextlib.suppress(KosumiError):
        provider_for(device)
        return None if is_on_cluster and device != "cpu" else device
    return None


def _follow(recipe: Recipe, run: Run, seconds: float) -> None:
    write_atomically(run.folder / RECIPE, recipe.text.encode())
    names = [stage.name for stage in recipe.stages]
    shares = [stage.share * stage.is_needed(run) for stage in recipe.stages]
    first = len(run.closed_stages)

    def seconds_from(number: int) -> float:
        """What the closed stages have left. However long they took, the others keep half."""
        least = seconds * sum(shares[number:]) / sum(shares) / 2 if any(shares[number:]) else 0
        return max(seconds - run.closed_seconds, least)

    budget = Budget()
    _forecast(run, recipe, first, seconds_from(first))
    try:
        for number, stage in list(enumerate(recipe.stages))[first:]:
            if number > first:
                run.close_stage(names[number - 1], budget.spent["seconds"])
            budget = Budget()
            if stage.is_needed(run):
                budget = Budget(seconds_from(number) * shares[number] / sum(shares[number:]))
                say(f"Stage {number + 1} of {len(names)}: {stage.name}.")
                torch.manual_seed(run.seed)
                stage.run(run, budget)
                write_report(run.folder)
    except KeyboardInterrupt:
        write_report(run.folder)
        say("The same command resumes the run.")
        raise


def _forecast(run: Run, recipe: Recipe, first: int, seconds: float) -> None:
    named = {stage.name: stage for stage in recipe.stages}
    needs = [s.needs(named) for s in recipe.stages[first:] if s.is_needed(run)] or [Needs()]
    if seconds == math.inf:
        seconds = sum(need.cpu_seconds for need in needs) / run.means.threads
    disk = sum(need.disk_bytes for need in needs) + _RECORDS_DISK * run.has_records
    processes = _TRAINER_MEMORY + _WORKER_MEMORY * run.means.threads
    memory = processes + max(need.memory_bytes for need in needs)
    say(
        f"Expect roughly {duration(seconds)} with --threads {run.means.threads}, less any time "
        f"already spent, and {disk / 1e6:,.0f} MB of disk and {memory / 1e9:.1f} GB of memory."
    )
    if run.means.device != CPU:
        say(f"The networks learn on {run.means.device}, which can take far less time.")
    if (free := shutil.disk_usage(run.folder).free) < disk:
        say(f"Only {free / 1e6:,.0f} MB of disk is free.")
