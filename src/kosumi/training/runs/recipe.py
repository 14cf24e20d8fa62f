"""Reading a recipe, which is a TOML file with a list of stages, and running its stages in order."""

import contextlib
import dataclasses
import json
import math
import re
import tomllib
from collections.abc import Mapping, Sequence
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
from kosumi.training.alphago.expert_games import ExpertGamesStage
from kosumi.training.alphago.reinforce import ReinforceStage
from kosumi.training.alphago.rollout_policy import RolloutPolicyStage
from kosumi.training.alphago.sl_policy import SlPolicyStage
from kosumi.training.alphago.tournament import TournamentStage
from kosumi.training.alphago.value_data import ValueDataStage
from kosumi.training.alphago.value_network import ValueStage
from kosumi.training.networks import own_code
from kosumi.training.recipes import recipe_path
from kosumi.training.runs.budget import Budget, Clock, MeteredWorkers
from kosumi.training.runs.cost_estimate import say_forecast
from kosumi.training.runs.interrupts import Terminated, raising_on_sigterm
from kosumi.training.runs.overrides import as_toml, with_settings
from kosumi.training.runs.report import REPORT, write_report
from kosumi.training.runs.run import FILTERS, MODEL, RECIPE, Resources, Run, open_run
from kosumi.training.runs.stage import Stage
from kosumi.training.runs.warm_up import compile_meanwhile
from kosumi.training.stages.distillation import DistillationStage
from kosumi.training.stages.scratchgo import filters, toys
from kosumi.training.stages.supervised import SupervisedStage
from kosumi.training.trainer.ddp import join_ddp_group
from kosumi.training.trainer.devices import choose_device
from kosumi.training.trainer.trainer import JointStage
from kosumi.training.zero.loop import SelfPlayStage
from kosumi.workers.pool import open_workers

STAGE_KINDS: dict[str, Stage] = {
    "patterns": RolloutPolicyStage(),
    "supervised": SupervisedStage(),
    "self-play": SelfPlayStage(),
    "distil": DistillationStage(),
    "experts": ExpertGamesStage(),
    "policy": SlPolicyStage(),
    "reinforce": ReinforceStage(),
    "value-data": ValueDataStage(),
    "value": ValueStage(),
    "tournament": TournamentStage(),
    "xor": toys.XorStage(),
    "tic-tac-toe": toys.TicTacToeStage(),
    "pass-filter": filters.PassFilterStage(),
    "opening-filter": filters.OpeningFilterStage(),
    "joseki-filter": filters.JosekiFilterStage(),
    "shape-filter": filters.ShapeFilterStage(),
}
"""Each `kind` of stage, with its default settings."""

# A stage's files bear its name, so it may not take the name of the run's own files.
_RESERVED_NAMES = (
    *("model", "start", "filters"),
    *("games", "samples", "downloads", "tensorboard", "lock"),
)


@dataclasses.dataclass(frozen=True)
class Recipe:
    """A recipe that has been read and checked."""

    seed: int
    stages: list[Stage]
    table: dict[str, Any]  # Only the settings that were written, since defaults may change.
    text: str


def read_recipe(name: str, settings: Mapping[str, Any] | None = None) -> Recipe:
    """Read the built-in recipe of this name, or else the TOML file at this path.

    `settings` change it, as `with_settings` describes. None of the user's code is run.
    """
    path = recipe_path(name)
    try:
        recipe = _parse(path.read_text(encoding="utf-8-sig"))
    except (ValueError, KosumiError) as error:
        raise KosumiError(f"{path}: {error}") from None
    in_file = {reference for stage in recipe.stages for reference in _own_code(stage).values()}
    if (table := with_settings(recipe.table, settings or {}, STAGE_KINDS)) != recipe.table:
        try:
            recipe = _parse(as_toml(table))
        except (ValueError, KosumiError) as error:
            raise KosumiError(f"the changed settings: {error}") from None
    stages = [_with_full_paths(stage, in_file, path.parent) for stage in recipe.stages]
    return dataclasses.replace(recipe, stages=stages)


def _own_code(stage: Stage) -> dict[tuple[str, str], str]:
    """Return what the stage names in the user's files, by the table and key of each setting."""
    if not isinstance(stage, JointStage):
        return {}
    named = {
        ("network", "module"): stage.network.own_module,
        ("losses", "function"): stage.losses.function,
    }
    return {setting: reference for setting, reference in named.items() if reference}


def _with_full_paths(stage: Stage, in_file: set[str], folder: Path) -> Stage:
    """A path in a recipe's file is relative to that file, and any other to the current folder."""
    for (table, key), reference in _own_code(stage).items():
        if reference in in_file and ":" in reference:
            stage = change(stage, {table: {key: str(folder / reference)}})
    return stage


def _parse(text: str) -> Recipe:
    table: dict[str, Any] = {"seed": 1} | tomllib.loads(text)
    if unknown := table.keys() - {"seed", "stages"}:
        raise KosumiError(f"unknown setting {min(unknown)!r}: a recipe has a seed and [[stages]]")
    if not isinstance(table["seed"], int) or table["seed"] < 0:
        raise KosumiError("seed must be a whole number, at least 0")
    if not isinstance(table.get("stages"), list) or not table["stages"]:
        raise KosumiError("a recipe needs at least one [[stages]] table")
    stages: list[Stage] = []
    kinds: dict[str, str] = {}  # The kind of each stage so far, by its name.
    for number, settings in enumerate(table["stages"], 1):
        try:
            kind = str(settings.get("kind")) if isinstance(settings, dict) else None
            if kind not in STAGE_KINDS:
                raise KosumiError(f"kind must be one of {', '.join(STAGE_KINDS)}")
            values = {"name": kind} | {key: settings[key] for key in settings if key != "kind"}
            stage = change(STAGE_KINDS[kind], values)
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
    for stage in recipe.stages:  # Under `torchrun` every process needs these.
        for reference in _own_code(stage).values():
            own_code.load(reference)
    with join_ddp_group(device) as ddp:
        if ddp and not ddp.is_leader:
            ddp.serve()
            return
        learning_device, clock = ddp.device if ddp else choose_device(device), Clock()
        with open_workers(threads, ray) as workers:
            resources = Resources(
                workers=MeteredWorkers(workers, clock),
                threads=threads,
                device=learning_device,
                playing_device=_playing_device(device, ray is not None),
                ddp=ddp,
                is_on_cluster=ray is not None,
                clock=clock,
            )
            with open_run(folder, recipe.table, sources, start, resources) as run:
                later = recipe.stages[len(run.state.closed_stages) + 1 :]
                if not ray and any(isinstance(stage, SelfPlayStage) for stage in later):
                    compile_meanwhile(workers)
                _run_stages(recipe, run, math.inf if minutes is None else 60 * minutes)
    say(f"Done. The report is {folder / REPORT}")
    if (folder / MODEL).exists():
        size = _size_to_try(recipe, ModelFile.read(folder / MODEL))
        say(f"Play against the model with: kosumi terminal --size {size} --model {folder / MODEL}")
    if (folder / FILTERS).exists():
        say(f"To use the filters, name the player root-parallel-net:filters={folder / FILTERS}")


def _size_to_try(recipe: Recipe, model: ModelFile) -> int:
    """Return the board size nearest to 9 that the model has practised, or else can play on."""
    practised = {size for s in recipe.stages if isinstance(s, SelfPlayStage) for size in s.sizes}
    return min(practised & {*model.sizes} or model.sizes, key=lambda size: abs(size - 9))


def _playing_device(device: str | None, is_on_cluster: bool) -> str | None:
    """Return `device` if the workers' ONNX Runtime is known to have it, and otherwise None."""
    with contextlib.suppress(KosumiError):
        provider_for(device)
        return None if is_on_cluster and device != "cpu" else device
    return None


def _run_stages(recipe: Recipe, run: Run, seconds: float) -> None:
    write_atomically(run.folder / RECIPE, recipe.text.encode())
    stages, state, first = recipe.stages, run.state, len(run.state.closed_stages)
    shares = [0 if stage.reason_to_skip(run) else stage.share for stage in stages]

    def seconds_from(number: int) -> float:
        """Return the time for the stages from this one on. They keep at least half their share."""
        least = seconds * sum(shares[number:]) / sum(shares) / 2 if any(shares[number:]) else 0
        return max(seconds - state.closed_seconds, least)

    named = {stage.name: stage for stage in stages}
    costs = [each.estimate_cost(named) for each in stages[first:] if not each.reason_to_skip(run)]
    say_forecast(run, costs, seconds_from(first))
    if first:
        say(f"These stages ended earlier, and do not run again: {', '.join(state.closed_stages)}.")
    with raising_on_sigterm():
        for number, stage in list(enumerate(stages))[first:]:
            try:
                say(f"Stage {number + 1} of {len(stages)}: {stage.name}.")
                share = shares[number] and shares[number] / sum(shares[number:])
                spent = _run_stage(stage, run, seconds_from(number) * share)
                if number + 1 < len(stages):  # The last stays open, so it can be given more time.
                    state.closed_stages.append(stage.name)
                    state.closed_seconds += spent
                run.save_state()
                if shares[number]:
                    write_report(run)
            except KeyboardInterrupt as interrupt:
                _stop(stage, run, isinstance(interrupt, Terminated))
                raise


def _stop(stage: Stage, run: Run, is_terminated: bool) -> None:
    # Under `torchrun` the other processes have had the signal too, and are gone.
    if is_terminated and stage.name not in run.state.closed_stages and not run.resources.ddp:
        say("Writing the model before stopping.")
        stage.make_model_now(run)
    write_report(run)
    say("The same command resumes the run.")


def _run_stage(stage: Stage, run: Run, seconds: float) -> float:
    """Run one stage, say what it did and what it left out, and return the seconds that it took."""
    run.stage, run.notes, spent = stage.name, [], 0.0
    if reason := stage.reason_to_skip(run):
        summary = f"Skipped, because {reason}."
    else:
        torch.manual_seed(run.seed)
        budget = Budget(run.resources.clock, seconds)
        summary = stage.run(run, budget)
        spent = budget.spent["seconds"]
        summary += f" The stage took {duration(spent)}."
    run.state.summaries[stage.name] = summary
    for line in (summary, *run.notes):
        say(f"  {line}")
    return spent
