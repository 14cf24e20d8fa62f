"""Self-play with search, as jobs for workers."""

import dataclasses
import time

from kosumi.dataset.corpus import Corpus
from kosumi.nn.model import open_model
from kosumi.nn.model_file import ModelFile
from kosumi.selfplay.batched_games import GameBatch
from kosumi.selfplay.packing import JobResult, job_result
from kosumi.selfplay.resignation import NEVER
from kosumi.selfplay.settings import PlaySettings
from kosumi.selfplay.starts import Start


@dataclasses.dataclass(frozen=True, kw_only=True)
class SearchedGames:
    """A job. The same one gives the same games."""

    number: int
    model: ModelFile
    settings: PlaySettings
    size: int
    starts: tuple[Start, ...]  # One for each game.
    seed: tuple[int, ...]
    resign_below: float = NEVER  # A win from -1 to 1.
    device: str | None = None

    @property
    def work(self) -> int:
        """In no unit. A game's length and an evaluation's cost both grow with the area."""
        return len(self.starts) * self.settings.visits * self.size**4


def games_a_job(size: int) -> int:
    """Enough to keep the processor busy, and few enough for their planes to stay in its cache."""
    return min(max(2600 // size**2, 8), 32)


def play_searched_games(job: SearchedGames) -> JobResult:
    started = time.process_time()
    model = open_model(job.model, device=job.device)
    table = GameBatch(model, job.settings, job.size, len(job.starts), job.seed)
    for slot, start in enumerate(job.starts):
        table.begin(slot, start, job.resign_below)
    games: dict[int, Corpus] = {}
    while len(games) < len(job.starts):
        games |= table.move()
    return job_result(
        job.number, [games[at] for at in sorted(games)], started, table.network_seconds
    )
