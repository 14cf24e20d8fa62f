"""Self-play games in which every move is searched, as jobs for workers."""

import dataclasses
import time

from kosumi.nn.model import open_model
from kosumi.nn.model_file import ModelFile
from kosumi.selfplay.batched_games import GameBatch
from kosumi.selfplay.packing import JobResult, job_result
from kosumi.selfplay.resignation import NEVER
from kosumi.selfplay.settings import PlaySettings
from kosumi.selfplay.starts import Start


@dataclasses.dataclass(frozen=True, kw_only=True)
class SearchedGames:
    """A job of games for `play_searched_games`. The same job always gives the same games."""

    number: int
    model: ModelFile
    settings: PlaySettings
    size: int
    starts: tuple[Start, ...]  # One for each game.
    seed: tuple[int, ...]
    resign_below: float = NEVER  # A value, on the scale from -1 to 1.
    device: str | None = None
    white: ModelFile | None = None  # With this, `model` has Black in a match. See `GameBatch`.

    @property
    def work(self) -> int:
        """The job's relative cost. A game's length and a move's cost both grow with the area."""
        return len(self.starts) * self.settings.visits * self.size**4


def games_a_job(size: int) -> int:
    """Return enough games to keep a core busy, but so few that their planes fit in its cache."""
    return min(max(2600 // size**2, 8), 32)


def play_searched_games(job: SearchedGames) -> JobResult:
    """Play the job's games side by side, and return them in the order of their starts."""
    started = time.process_time()
    model = open_model(job.model, device=job.device)
    white = open_model(job.white, device=job.device) if job.white else None
    batch = GameBatch(model, job.settings, job.size, len(job.starts), job.seed, white)
    games = batch.play_out(job.starts, job.resign_below)
    return job_result(job.number, games, started, batch.network_seconds)
