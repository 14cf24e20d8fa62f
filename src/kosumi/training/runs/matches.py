"""The players and matches with which a run measures its models."""

import dataclasses
import tempfile
from pathlib import Path
from typing import Literal

from kosumi.arena.match import Match, MatchSettings
from kosumi.arena.ratings import MatchScore
from kosumi.base.errors import KosumiError
from kosumi.nn.model_file import ModelFile
from kosumi.players.spec import POLICY, STRONGEST, PlayerSpec, parse_player
from kosumi.training.runs.budget import Budget
from kosumi.training.runs.run import Run

Anchor = Literal["auto", "gnugo", "montecarlo"]
"""The fixed opponent that Elo is measured from. `auto` is GNU Go, if that is installed."""


def anchor_player(anchor: Anchor, level: int) -> PlayerSpec:
    """Return the anchor as a player. `level` is GNU Go's."""
    if anchor != "montecarlo":
        try:
            spec = parse_player(f"gnugo:level={level}")
            return dataclasses.replace(spec, label=f"GNU Go level {level}")
        except KosumiError:
            if anchor == "gnugo":
                raise
    spec = parse_player("montecarlo:visits=100,device=cpu")
    return dataclasses.replace(spec, label="Monte Carlo 100")


def model_player(run: Run, label: str, path: Path, kind: str, **settings: object) -> PlayerSpec:
    """Return a player of this kind that uses the model at `path`."""
    settings |= {"model": path, "device": run.resources.playing_device}
    return dataclasses.replace(parse_player(kind, settings), label=label)


@dataclasses.dataclass(frozen=True)
class ModelMatches:
    """Plays matches in which each model searches so many visits a move, without rollouts."""

    run: Run
    size: int
    visits: int  # With 1, a model plays the top move of its policy.

    def player(self, label: str, path: Path) -> PlayerSpec:
        """Return the model at `path` as a player."""
        if self.visits == 1:
            return model_player(self.run, label, path, POLICY)
        return model_player(self.run, label, path, STRONGEST, visits=self.visits, rollout_weight=0)

    def play(
        self,
        model: ModelFile,
        opponent: PlayerSpec,
        games: int,
        seed: int,
        budget: Budget,
    ) -> MatchScore:
        """Return the score of `model`. No new opening is begun once the budget is used up."""
        workers = self.run.resources.workers
        with tempfile.TemporaryDirectory() as folder:
            model.write(path := Path(folder, "model.zip"))
            settings = MatchSettings(size=self.size, games=games, seed=seed)
            match = Match([self.player("new", path), opponent], settings)
            match.play(workers, show_progress=False, is_time_up=budget.is_used_up)
        return match.score()
