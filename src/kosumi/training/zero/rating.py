"""Rating a stage's networks as they improve: each plays the one before it and a fixed anchor."""

import dataclasses
import math
import tempfile
import time
from pathlib import Path
from typing import Literal

from kosumi.arena.match import Match, MatchSettings
from kosumi.arena.ratings import MatchScore
from kosumi.base.errors import KosumiError
from kosumi.base.settings import between, check_ranges
from kosumi.nn.model_file import ModelFile
from kosumi.players.spec import POLICY, STRONGEST, PlayerSpec, parse_player
from kosumi.training.runs.run import Budget, Run

Anchor = Literal["auto", "gnugo", "montecarlo"]

_SHARE_FOR_A_MATCH = 0.03  # Of a stage's minutes. A rating match that takes more is cut short.
_SPACING = 2  # Each rated generation is this many times the last, so rating takes ever less.


@dataclasses.dataclass(frozen=True, kw_only=True)
class RatingSettings:
    games: int = between(10, 0)
    """Against the anchor, and as many against the network rated before."""
    visits: int = between(16, 1)
    first: int = between(4, 1)
    """The first generation to be rated after the start."""
    anchor: Anchor = "auto"
    """By default GNU Go, if it is installed."""
    anchor_level: int = between(1, 0, 10)

    def __post_init__(self) -> None:
        check_ranges(self)


def anchor_player(anchor: Anchor, level: int) -> PlayerSpec:
    if anchor != "montecarlo":
        try:
            rules = "--chinese-rules --positional-superko"
            spec = parse_player(f"gtp:gnugo --mode gtp {rules} --level {level}")
            return dataclasses.replace(spec, label=f"GNU Go level {level}")
        except KosumiError:
            if anchor == "gnugo":
                raise
    spec = parse_player("montecarlo:visits=100,device=cpu")
    return dataclasses.replace(spec, label="Monte Carlo 100")


def model_player(label: str, path: Path, name: str = STRONGEST, **settings: object) -> PlayerSpec:
    return dataclasses.replace(parse_player(name, {"model": path} | settings), label=label)


class Ladder:
    def __init__(
        self, run: Run, budget: Budget, stage: str, settings: RatingSettings, size: int
    ) -> None:
        self._run, self._stage, self._settings = run, stage, settings
        self._size, self._seconds = size, _SHARE_FOR_A_MATCH * budget.seconds
        self._folder = run.folder / stage
        self._folder.mkdir(exist_ok=True)

    def is_due(self, generation: int) -> bool:
        before = max(self._rated(), default=-1)
        has_waited = before < 0 or generation >= max(self._settings.first, _SPACING * before)
        return bool(self._settings.games) and has_waited

    def _rated(self) -> dict[int, Path]:
        return {int(path.stem[6:]): path for path in self._folder.glob("rated-*.zip")}

    def rate(self, model: ModelFile, generation: int, is_last: bool) -> None:
        """Play and log the matches, if this generation is due. Only the last rated is kept."""
        rated = self._rated()
        before, due = max(rated, default=-1), is_last or self.is_due(generation)
        if not self._settings.games or generation <= before or not due:
            return
        opponents = [anchor_player(self._settings.anchor, self._settings.anchor_level)]
        opponents += [self._player(str(before), rated[before])] if rated else []
        games = self._settings.games
        scores = [self._play(model, other, games, generation, self._seconds) for other in opponents]
        for other, score in zip(opponents, scores, strict=True):
            self._run.log_match(self._stage, str(generation), other.label, score)
        model.write(self._folder / f"rated-{generation}.zip")
        for path in rated.values():
            path.unlink()

    def gate(self, model: ModelFile, best: Path, games: int) -> float:
        """The model's share of the points against the best so far."""
        seed = model.training["steps"]
        return self._play(model, self._player("best", best), games, seed).share().estimate

    def _play(
        self, model: ModelFile, other: PlayerSpec, games: int, seed: int, seconds: float = math.inf
    ) -> MatchScore:
        with tempfile.TemporaryDirectory() as folder:
            model.write(Path(folder, "model.zip"))
            players = [self._player("new", Path(folder, "model.zip")), other]
            match = Match(players, MatchSettings(size=self._size, games=games, seed=seed))
            end = time.monotonic() + seconds
            match.play(
                self._run.means.workers,
                show_progress=False,
                is_time_up=lambda: time.monotonic() >= end,
            )
        return match.score()

    def _player(self, label: str, path: Path) -> PlayerSpec:
        name = POLICY if self._settings.visits == 1 else STRONGEST
        visits, device = self._settings.visits, self._run.means.playing_device
        return model_player(label, path, name, visits=visits, device=device)
