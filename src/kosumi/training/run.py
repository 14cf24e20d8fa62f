"""A run folder: what the stages of a recipe share, and how far they have come."""

import contextlib
import dataclasses
import functools
import json
import math
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import filelock

from kosumi.base.errors import KosumiError
from kosumi.base.files import write_atomically
from kosumi.base.progress import say
from kosumi.dataset.store import Store, pack
from kosumi.model.file import PATTERNS, ModelFile
from kosumi.rollout.policy import PatternPolicies

FORMAT = 1
MODEL = "model.zip"
NOTHING_SPENT = {"seconds": 0.0, "cpu_seconds": 0.0}
_STATE, _LOCK, _START = "run.json", "lock", "start.zip"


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

    @property
    def is_limited(self) -> bool:
        return self.seconds < math.inf

    @property
    def share_used(self) -> float:
        return self.spent["seconds"] / self.seconds if self.seconds else 1.0


@dataclasses.dataclass(eq=False)
class Run:
    folder: Path
    seed: int
    threads: int
    _state: dict[str, Any]

    @property
    def stages_closed(self) -> int:
        """A stage is closed once the next has begun. The last can always be given more time."""
        return self._state["stages_closed"]

    def close_stages(self, count: int) -> None:
        self._state["stages_closed"] = count
        write_atomically(self.folder / _STATE, json.dumps(self._state, indent=1).encode())

    @functools.cached_property
    def store(self) -> Store:
        """The games given to the run. They are read once, and the run then needs them no more."""
        folder = self.folder / "games"
        if Store.exists(folder):
            return Store.open(folder)
        if not self._state["games"]:
            raise KosumiError("this recipe learns from records: name them with --games")
        store = pack(map(Path, self._state["games"]), folder)
        say(
            f"Read {len(store.games):,} games. Left out {store.duplicates:,} duplicates, and "
            f"{store.unusable:,} unusable ones that {folder / 'unusable.txt'} lists."
        )
        return store

    def start_model(self) -> ModelFile | None:
        """The model that the run goes on from, if any."""
        path = self.folder / _START
        return ModelFile.read(path) if path.exists() else None

    def patterns(self) -> PatternPolicies:
        """The rollout and tree policies: those learned here, else the start model's, else none."""
        if (self.folder / PATTERNS).exists():
            return PatternPolicies.from_bytes((self.folder / PATTERNS).read_bytes())
        if model := self.start_model():
            return PatternPolicies.from_bytes(model.member(PATTERNS))
        return PatternPolicies.untrained()

    def log(self, stage: str, **metrics: float) -> None:
        with (self.folder / "metrics.jsonl").open("a", encoding="utf-8") as file:
            print(json.dumps({"stage": stage} | metrics), file=file)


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
    games: Sequence[Path],
    start: ModelFile | None,
    threads: int,
) -> Iterator[Run]:
    """Begin a run in `folder` or take it up again, and keep other processes out meanwhile."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(folder / _LOCK, blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise KosumiError(f"{folder}: another process is training in this folder") from None
    try:
        state = _read_state(folder) or {"format": FORMAT, "stages_closed": 0, "games": []}
        names = [str(path.resolve()) for path in games]
        if state.setdefault("recipe", recipe) != recipe:
            raise KosumiError(
                f"{folder}: begun with other settings, which {_STATE} lists. "
                f"To go on with these, use a new folder and --from {folder / MODEL}"
            )
        if names and names != state["games"] and Store.exists(folder / "games"):
            raise KosumiError(f"{folder}: begun with other games: leave out --games to resume it")
        state["games"] = names or state["games"]
        if not (folder / _STATE).exists() and start:
            start.write(folder / _START)
        run = Run(folder, recipe["seed"], threads, state)
        if start and not ((kept := run.start_model()) and kept.members == start.members):
            raise KosumiError(f"{folder}: not begun from that model: leave out --from to resume it")
        run.close_stages(run.stages_closed)
        yield run
    finally:
        lock.release()


def _read_state(folder: Path) -> dict[str, Any] | None:
    if not (folder / _STATE).exists():
        ours = (_LOCK, _START, _STATE)
        if any(not path.name.startswith((".", *ours)) for path in folder.iterdir()):
            raise KosumiError(f"{folder}: holds other files: give --run a new or empty folder")
        return None
    try:
        state = json.loads((folder / _STATE).read_bytes())
        if state["format"] > FORMAT:
            raise KosumiError(f"{folder}: written by a newer kosumi: upgrade to resume it")
        return {key: state[key] for key in ("format", "stages_closed", "games", "recipe")}
    except (ValueError, KeyError, TypeError) as error:
        raise KosumiError(f"{folder / _STATE}: damaged ({error})") from None
