"""A run's folder, which holds what the stages of a recipe share and how far they have come."""

import contextlib
import copy
import dataclasses
import functools
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import filelock
import msgspec
import torch

from kosumi.arena.ratings import MatchScore
from kosumi.base.errors import KosumiError
from kosumi.base.files import write_atomically
from kosumi.base.progress import say
from kosumi.base.validation import InvalidValueError, validate
from kosumi.dataset import prepared
from kosumi.dataset.store import Store, pack
from kosumi.nn.model_file import PATTERNS, ModelFile
from kosumi.records.download import fetch
from kosumi.rollout.policy import PatternPolicies
from kosumi.training.runs.budget import Clock
from kosumi.training.runs.metrics import log_entry, log_metrics
from kosumi.training.trainer.ddp import DdpGroup
from kosumi.workers.pool import Workers

FORMAT = 1
MODEL, FILTERS = "model.zip", "filters.npz"
STATE, RECIPE, EXPERT_GAMES = "run.json", "recipe.toml", "expert-games.sgf"
ENDINGS = "endings.bin"
_LOCK, _START = "lock", "start.zip"


class Resources(NamedTuple):
    """The hardware that a run uses. A run may be resumed with other resources."""

    workers: Workers  # They play the games.
    threads: int  # How many cores of this machine to use.
    device: torch.device  # Where the networks learn.
    playing_device: str | None  # Where the workers run their networks. With None, they choose.
    ddp: DdpGroup | None  # The processes that share the learning, under `torchrun`.
    is_on_cluster: bool
    clock: Clock


class Published(msgspec.Struct):
    """How far a stage had come when it last wrote its model."""

    steps: Annotated[int, msgspec.Meta(ge=0)]
    seconds: float
    cpu_seconds: float
    counts: dict[str, int]  # Those that the stage keeps in its checkpoint, such as its games.


class RunState(msgspec.Struct):
    """The content of `run.json`."""

    format: int
    closed_stages: list[str]  # A stage is closed once the next has begun, and never runs again.
    closed_seconds: float  # The time that those stages took.
    games: list[str]  # The paths and URLs in `--games`.
    recipe: dict[str, Any]
    seed_offset: Annotated[int, msgspec.Meta(ge=0)] = 0
    summaries: dict[str, str] = {}  # What each stage said at its end.
    published: dict[str, Published] = {}  # By stage.


@dataclasses.dataclass(eq=False)
class Run:
    """A run folder that is open for training. See `open_run`."""

    folder: Path
    seed: int
    resources: Resources
    state: RunState
    stage: str = ""  # The name of the stage that is running.
    notes: list[str] = dataclasses.field(default_factory=list)  # That stage's notes so far.

    def save_state(self) -> None:
        content = json.dumps(msgspec.to_builtins(self.state), indent=1)
        write_atomically(self.folder / STATE, content.encode())

    @property
    def has_start(self) -> bool:
        return (self.folder / _START).exists()

    def start_model(self) -> ModelFile | None:
        """Return the model that was given in `--from`, if any."""
        return ModelFile.read(self.folder / _START) if self.has_start else None

    @property
    def has_records(self) -> bool:
        return bool(self.state.games)

    @functools.cached_property
    def store(self) -> Store:
        """The run's game records. Reading them takes nothing from any stage's time.

        They are read once and packed into the run's folder, so the originals are needed no more.
        """
        folder = self.folder / "games"
        with self.resources.clock.paused():
            return Store.open(folder) if Store.exists(folder) else self._read_records(folder)

    def _read_records(self, folder: Path) -> Store:
        sources = [fetch(source, self.folder / "downloads") for source in self.state.games]
        if not sources and not (self.folder / EXPERT_GAMES).exists():
            raise KosumiError("this recipe learns from records: name them with --games")
        if not any(source.suffix == prepared.SUFFIX for source in sources):
            paths = sources or [self.folder / EXPERT_GAMES]
            store = pack(paths, folder, self.resources.workers.run)
        elif len(sources) == 1:
            store = prepared.unpack_prepared(sources[0], folder, self.folder / ENDINGS)
        else:
            raise KosumiError("give a file of prepared games alone, or prepare all games together")
        say(f"Read {len(store.games):,} games.")
        if store.duplicates or store.unusable:
            self.warn(
                f"Records left out: {store.duplicates:,} duplicate and {store.unusable:,} "
                "unusable. The run's file games/unusable.txt names the unusable ones."
            )
        if not len(store.games):
            (folder / "store.json").unlink()  # This lets the user try again with other games.
        return store

    def publish(self, model: ModelFile) -> None:
        """Save a model as the running stage's own, and as the run's latest."""
        model.write(path := self.folder / f"{self.stage}.zip")
        write_atomically(self.folder / MODEL, path.read_bytes())

    def model_path(self, stage: str) -> Path:
        """Return the path of the model that an earlier stage made."""
        if not (path := self.folder / f"{stage}.zip").exists():
            raise KosumiError(f"the recipe needs an earlier stage {stage!r} that makes a model")
        return path

    def latest_model(self) -> ModelFile | None:
        """Return the model of the last closed stage that made one, or else the one in `--from`."""
        paths = (self.folder / f"{stage}.zip" for stage in reversed(self.state.closed_stages))
        path = next((path for path in paths if path.exists()), None)
        return ModelFile.read(path) if path else self.start_model()

    def patterns(self) -> PatternPolicies:
        """Return the rollout and tree policies: this run's, its start model's, or blank ones."""
        if (self.folder / PATTERNS).exists():
            return PatternPolicies.from_bytes((self.folder / PATTERNS).read_bytes())
        own = self.folder / f"{self.stage}.zip"  # A run that was moved may have no other model.
        if model := ModelFile.read(own) if own.exists() else self.latest_model():
            return PatternPolicies.from_bytes(model.member(PATTERNS))
        return PatternPolicies.untrained()

    def log(self, positions: int, **metrics: float) -> None:
        """Add a point to the running stage's curves, after so many positions were learned."""
        log_metrics(self.folder, self.stage, positions, metrics)

    def log_match(self, player: str, opponent: str, score: MatchScore) -> None:
        log_entry(self.folder, {"stage": self.stage, "match": [player, opponent], **vars(score)})

    def note(self, text: str) -> None:
        """Keep a remark, which is shown when the stage ends and in the report."""
        self.notes.append(text)
        log_entry(self.folder, {"stage": self.stage, "note": text})

    def warn(self, text: str) -> None:
        """Keep a remark as `note` does, and show it at once as well."""
        say(text)
        self.note(text)


@contextlib.contextmanager
def open_run(
    folder: Path,
    recipe: dict[str, Any],
    games: Sequence[str],
    start: ModelFile | None,
    resources: Resources,
) -> Iterator[Run]:
    """Begin a run in `folder` or resume the one there, and keep other processes out meanwhile."""
    _read_state(folder)  # This refuses a wrong folder before the lock would leave a file in it.
    folder.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(folder / _LOCK, blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise KosumiError(f"{folder}: another process is training in this folder") from None
    try:
        was_empty = not any((folder / name).exists() for name in (STATE, _START))
        if (state := _read_state(folder)) is None:
            state = RunState(FORMAT, closed_stages=[], closed_seconds=0, games=[], recipe=recipe)
            if start:
                start.write(folder / _START)
                # With the recipe's seed alone, the model would learn the same batches again.
                steps = start.training.get("steps")
                state.seed_offset = abs(steps) if isinstance(steps, int) else 0
        _check_same_run(folder, state, recipe, games, start)
        for leftover in folder.rglob("*.partial"):
            leftover.unlink()
        if state.recipe != recipe:
            say("The recipe has changed, but only in what is still to come.")
        state.games, state.recipe = list(games) or state.games, recipe
        run = Run(folder, recipe["seed"] + state.seed_offset, resources, state)
        run.save_state()
        try:
            yield run
        except KosumiError:
            if was_empty:
                _forget_if_unbegun(folder)
            raise
    finally:
        lock.release()


def _check_same_run(
    folder: Path,
    state: RunState,
    recipe: dict[str, Any],
    games: Sequence[str],
    start: ModelFile | None,
) -> None:
    """Refuse to resume a run with another recipe, other games or another start model."""
    begun = len(state.closed_stages) + 1
    if _fixed_settings(state.recipe, begun) != _fixed_settings(recipe, begun):
        way_on = f" and --from {folder / MODEL}" if (folder / MODEL).exists() else ""
        # The folder's copy of a recipe that names code would run files from that folder.
        names_code = ".py:" in json.dumps(state.recipe)
        same = "that it was begun with" if names_code else folder / RECIPE
        raise KosumiError(
            f"{folder}: begun with other settings, which {STATE} lists. "
            f"To resume it, give the recipe {same}. "
            f"To go on with these, use a new folder{way_on}"
        )
    if games and games != state.games and Store.exists(folder / "games"):
        raise KosumiError(f"{folder}: begun with other games: leave out --games to resume it")
    kept = ModelFile.read(folder / _START).members if (folder / _START).exists() else None
    if start and start.members != kept:
        raise KosumiError(f"{folder}: not begun from that model: leave out --from to resume it")


def _fixed_settings(recipe: dict[str, Any], begun: int) -> list[Any]:
    """Return what may no longer change: the seed and the stages begun, less the last one's rate."""
    *closed, last = copy.deepcopy(recipe["stages"][:begun])
    last.pop("rate", None)
    last.setdefault("schedule", {}).pop("rate", None)
    return [recipe["seed"], *closed, last]


def _forget_if_unbegun(folder: Path) -> None:
    """Free the folder of a run that was refused before any work, so that it takes any recipe."""
    names = {RECIPE, _START, STATE}
    if {path.name for path in folder.iterdir()} <= {_LOCK, *names}:
        for name in names:
            (folder / name).unlink(missing_ok=True)


def _read_state(folder: Path) -> RunState | None:
    """Return None if no run has begun in the folder. A folder with other files is refused."""
    if not (folder / STATE).exists():
        ours = (".", _LOCK, _START, STATE)
        if folder.exists() and any(not path.name.startswith(ours) for path in folder.iterdir()):
            raise KosumiError(f"{folder}: holds other files: give --run a new or empty folder")
        return None
    try:
        state = json.loads((folder / STATE).read_bytes())
        if state["format"] > FORMAT:
            raise KosumiError(f"{folder}: written by a newer kosumi: upgrade to resume it")
        return validate(state, RunState)
    except (ValueError, KeyError, TypeError, InvalidValueError) as error:
        raise KosumiError(f"{folder / STATE}: damaged ({error})") from None
