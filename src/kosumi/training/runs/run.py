"""A run folder: what the stages of a recipe share, and how far they have come."""

import contextlib
import copy
import dataclasses
import functools
import json
import math
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import filelock
import torch

from kosumi.arena.ratings import MatchScore
from kosumi.base.errors import KosumiError
from kosumi.base.files import write_atomically
from kosumi.base.progress import say
from kosumi.dataset.store import Store, pack
from kosumi.nn.model_file import PATTERNS, ModelFile
from kosumi.records.download import fetch
from kosumi.rollout.policy import PatternPolicies
from kosumi.training.runs.metrics import log_entry, log_metrics
from kosumi.training.trainer.ddp import Team
from kosumi.workers.pool import Workers

FORMAT = 1
MODEL, FILTERS = "model.zip", "filters.npz"
NOTHING_SPENT = {"seconds": 0.0, "cpu_seconds": 0.0}
STATE, RECIPE, EXPERT_GAMES = "run.json", "recipe.toml", "expert-games.sgf"
_LOCK, _START = "lock", "start.zip"


class Budget:
    """A stage's time. A checkpoint keeps `spent`, so that a resumed stage takes only the rest."""

    def __init__(self, seconds: float = math.inf) -> None:
        self.seconds = seconds
        self.resume(NOTHING_SPENT)

    def resume(self, spent: dict[str, float]) -> None:
        self._zero = time.monotonic() - spent["seconds"]
        self._cpu_zero = time.process_time() - spent["cpu_seconds"]

    @property
    def spent(self) -> dict[str, float]:
        return {
            "seconds": time.monotonic() - self._zero,
            "cpu_seconds": time.process_time() - self._cpu_zero,
        }

    def count_work(self, cpu_seconds: float, workers: Workers) -> None:
        """Add a job's time, unless it ran in this process."""
        self._cpu_zero -= 0.0 if workers.in_this_process else cpu_seconds

    def share_done(self, by_count: float) -> float:
        """A stage with a limit of time runs to it, and one without to its count."""
        return self.share_used if self.seconds < math.inf else by_count

    @property
    def share_used(self) -> float:
        return self.spent["seconds"] / self.seconds if self.seconds else 1.0


class Means(NamedTuple):
    """What a run has to work with. It may resume with others."""

    workers: Workers
    threads: int  # On this machine.
    device: torch.device
    team: Team | None
    is_on_cluster: bool
    playing_device: str | None  # For the workers' ONNX Runtime.


@dataclasses.dataclass(eq=False)
class Run:
    folder: Path
    seed: int
    means: Means
    _state: dict[str, Any]

    @property
    def closed_stages(self) -> list[str]:
        """A stage is closed once the next has begun. The last can always be given more time."""
        return self._state["closed_stages"]

    @property
    def closed_seconds(self) -> float:
        return self._state["closed_seconds"]

    def close_stage(self, name: str, seconds: float) -> None:
        self.closed_stages.append(name)
        self._state["closed_seconds"] += seconds
        self.save_state()

    def save_state(self) -> None:
        write_atomically(self.folder / STATE, json.dumps(self._state, indent=1).encode())

    @property
    def has_start(self) -> bool:
        return (self.folder / _START).exists()

    def start_model(self) -> ModelFile | None:
        """The one that the run goes on from."""
        return ModelFile.read(self.folder / _START) if self.has_start else None

    @property
    def has_records(self) -> bool:
        return bool(self._state["games"])

    @functools.cached_property
    def store(self) -> Store:
        """The games given to the run. They are read once, and the run then needs them no more."""
        folder = self.folder / "games"
        if Store.exists(folder):
            return Store.open(folder)
        sources = [fetch(source, self.folder / "downloads") for source in self._state["games"]]
        if not sources and not (self.folder / EXPERT_GAMES).exists():
            raise KosumiError("this recipe learns from records: name them with --games")
        store = pack(sources or [self.folder / EXPERT_GAMES], folder)
        say(
            f"Read {len(store.games):,} games. Left out {store.duplicates:,} duplicates, and "
            f"{store.unusable:,} unusable ones that {folder / 'unusable.txt'} lists."
        )
        if not len(store.games):
            (folder / "store.json").unlink()  # So that other games can be given.
        return store

    def publish(self, stage: str, model: ModelFile) -> None:
        """Make this the stage's model, and the run's."""
        for name in (f"{stage}.zip", MODEL):
            model.write(self.folder / name)

    def model_path(self, stage: str) -> Path:
        if not (path := self.folder / f"{stage}.zip").exists():
            raise KosumiError(f"the recipe needs an earlier stage {stage!r} that makes a model")
        return path

    def latest_model(self) -> ModelFile | None:
        """That of the last closed stage with one, or else the one that the run goes on from."""
        paths = (self.folder / f"{stage}.zip" for stage in reversed(self.closed_stages))
        path = next((path for path in paths if path.exists()), None)
        return ModelFile.read(path) if path else self.start_model()

    def patterns(self) -> PatternPolicies:
        """The rollout and tree policies: those learned here, else the start model's, else none."""
        if (self.folder / PATTERNS).exists():
            return PatternPolicies.from_bytes((self.folder / PATTERNS).read_bytes())
        if model := self.latest_model():
            return PatternPolicies.from_bytes(model.member(PATTERNS))
        return PatternPolicies.untrained()

    def log(self, stage: str, positions: int, **metrics: float) -> None:
        log_metrics(self.folder, stage, positions, metrics)

    def log_match(self, stage: str, player: str, opponent: str, score: MatchScore) -> None:
        log_entry(self.folder, {"stage": stage, "match": [player, opponent], **vars(score)})


@contextlib.contextmanager
def deferred_interrupt() -> Iterator[threading.Event]:
    """Ctrl-C or SIGTERM sets the event, and takes effect when the block has saved its work."""
    interrupted = threading.Event()
    in_charge = threading.current_thread() is threading.main_thread()
    signals = (signal.SIGINT, signal.SIGTERM) if in_charge else ()
    before = {number: signal.signal(number, lambda *_: interrupted.set()) for number in signals}
    try:
        yield interrupted
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    if interrupted.is_set():
        raise KeyboardInterrupt


@contextlib.contextmanager
def open_run(
    folder: Path,
    recipe: dict[str, Any],
    games: Sequence[str],
    start: ModelFile | None,
    means: Means,
) -> Iterator[Run]:
    """Begin a run in `folder` or take it up again, and keep other processes out meanwhile."""
    _read_state(folder)  # Before the lock, which would leave a file in a wrong folder.
    folder.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(folder / _LOCK, blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise KosumiError(f"{folder}: another process is training in this folder") from None
    try:
        was_empty = not any((folder / name).exists() for name in (STATE, _START))
        if (state := _read_state(folder)) is None:
            state = {"format": FORMAT, "closed_stages": [], "closed_seconds": 0.0}
            state |= {"games": [], "recipe": recipe}
            if start:
                start.write(folder / _START)
                # With the recipe's seed alone, it would learn the same batches again.
                steps = start.training.get("steps")
                state["seed_offset"] = abs(steps) if isinstance(steps, int) else 0
        begun = len(state["closed_stages"]) + 1
        if _settled(state["recipe"], begun) != _settled(recipe, begun):
            way_on = f" and --from {folder / MODEL}" if (folder / MODEL).exists() else ""
            raise KosumiError(
                f"{folder}: begun with other settings, which {STATE} lists. "
                f"To go on with these, use a new folder{way_on}"
            )
        if games and games != state["games"] and Store.exists(folder / "games"):
            raise KosumiError(f"{folder}: begun with other games: leave out --games to resume it")
        kept = ModelFile.read(folder / _START).members if (folder / _START).exists() else None
        if start and start.members != kept:
            raise KosumiError(f"{folder}: not begun from that model: leave out --from to resume it")
        for leftover in folder.rglob("*.partial"):
            leftover.unlink()
        if state["recipe"] != recipe:
            say("The recipe has changed, but only in what is still to come.")
        state["games"], state["recipe"] = games or state["games"], recipe
        run = Run(folder, recipe["seed"] + state.get("seed_offset", 0), means, state)
        run.save_state()
        try:
            yield run
        except KosumiError:
            if was_empty:
                _forget_if_unbegun(folder)
            raise
    finally:
        lock.release()


def _forget_if_unbegun(folder: Path) -> None:
    """A run that was refused before any work does not bind its folder to its recipe or model."""
    terms = {RECIPE, _START, STATE}
    if {path.name for path in folder.iterdir()} <= {_LOCK, *terms}:
        for name in terms:
            (folder / name).unlink(missing_ok=True)


def _settled(recipe: dict[str, Any], begun: int) -> list[Any]:
    """What may no longer change: the seed, and the stages begun, apart from the last one's rate."""
    *closed, last = copy.deepcopy(recipe["stages"][:begun])
    last.pop("rate", None)
    last.setdefault("schedule", {}).pop("rate", None)
    return [recipe["seed"], *closed, last]


def _read_state(folder: Path) -> dict[str, Any] | None:
    if not (folder / STATE).exists():
        ours = (".", _LOCK, _START, STATE)
        if folder.exists() and any(not path.name.startswith(ours) for path in folder.iterdir()):
            raise KosumiError(f"{folder}: holds other files: give --run a new or empty folder")
        return None
    try:
        state = json.loads((folder / STATE).read_bytes())
        if state["format"] > FORMAT:
            raise KosumiError(f"{folder}: written by a newer kosumi: upgrade to resume it")
        kept = {key: state[key] for key in ("format", "closed_stages", "games", "recipe")}
        kept["seed_offset"] = abs(int(state.get("seed_offset", 0)))
        return kept | {"closed_seconds": float(state.get("closed_seconds", 0))}
    except (ValueError, KeyError, TypeError) as error:
        raise KosumiError(f"{folder / STATE}: damaged ({error})") from None
