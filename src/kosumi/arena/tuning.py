"""Fitting a player's numeric settings by games against itself. `spsa.py` has the method."""

import dataclasses
import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from kosumi.arena.match import Match, MatchSettings
from kosumi.arena.match_game import MatchGame, play_match_game
from kosumi.arena.spsa import Spsa
from kosumi.base.errors import KosumiError
from kosumi.base.progress import Progress
from kosumi.base.settings import change
from kosumi.jit.kernels import Array
from kosumi.mcts.network_defaults import for_network
from kosumi.players.registry import model_for
from kosumi.players.spec import PlayerSpec, parse_player, split_setting, with_settings
from kosumi.workers.pool import Workers

_LOGARITHMIC_RATIO = 20  # A range whose ends differ by this factor is searched on a log scale.


class Range(NamedTuple):
    """The values that one setting may take. SPSA sees a value as a fraction of the way up."""

    name: str
    low: float
    high: float
    is_whole: bool  # Whether the setting is a whole number.

    @property
    def is_logarithmic(self) -> bool:
        return 0 < _LOGARITHMIC_RATIO * self.low <= self.high

    def value_at(self, fraction: float) -> float:
        low, high, part = self.low, self.high, min(max(fraction, 0.0), 1.0)
        value = low * (high / low) ** part if self.is_logarithmic else low + part * (high - low)
        return round(value) if self.is_whole else min(max(float(f"{value:.4g}"), low), high)

    def fraction_of(self, value: float) -> float:
        low, high, value = self.low, self.high, min(max(value, self.low), self.high)
        if self.is_logarithmic:
            return math.log(value / low, high / low)
        return (value - low) / (high - low)


def parse_ranges(texts: Sequence[str], player: PlayerSpec) -> list[Range]:
    """Parse ranges written as NAME=LOW:HIGH, and refuse settings that the player does not use."""
    ends = {}
    for text in texts:
        if not re.fullmatch(r"[^=:]+=[^=:]+:[^=:]+", text):
            raise KosumiError(f"{text!r} should be NAME=LOW:HIGH")
        name, both = split_setting(text)
        if name in ends:
            raise KosumiError(f"{name} can have only one range")
        ends[name] = both.split(":")
    # The check uses the upper ends, since one tuned setting, such as lambda, may switch on another.
    parse_player(with_settings(player.label, {name: high for name, (_, high) in ends.items()}))
    ranges = []
    for name, pair in ends.items():
        low, high = (getattr(change(player.settings, {name: end}), name) for end in pair)
        if {type(low), type(high)} - {int, float} or not low < high:
            raise KosumiError(f"{name} needs a lower and a higher number")
        ranges.append(Range(name, low, high, isinstance(low, int)))
    return ranges


class _Trial(NamedTuple):
    """One step of SPSA: two perturbed players play one opening with both colours."""

    step: int
    perturbation: Array
    games: list[MatchGame]


def _play_trial(trial: _Trial) -> tuple[int, Array, float]:
    points = {0: 1, 1: -1, None: 0}
    results = [points[play_match_game(game).winner] for game in trial.games]
    return trial.step, trial.perturbation, sum(results) / len(results)


class Tuning:
    """A run of the tuner. It starts from the player's own values."""

    def __init__(self, player: PlayerSpec, ranges: Sequence[Range], games: MatchSettings) -> None:
        self._player, self._ranges, self._games = player, ranges, games
        self._steps, self.games_played = math.ceil(games.games / 2), 0
        own = for_network(player.settings, model_for(player.settings).capabilities)
        starts = ((each, getattr(own, each.name)) for each in ranges)
        theta = [0.5 if value is None else each.fraction_of(value) for each, value in starts]
        self._spsa = Spsa(theta, self._steps, games.seed)

    @property
    def values(self) -> dict[str, float]:
        """The best estimate of each setting so far."""
        return self._values_at(self._spsa.theta)

    def play(self, workers: Workers) -> None:
        """Play all the games, and update `values` after each pair."""
        with Progress("Tuning", lambda: self.games_played / (2 * self._steps)) as progress:
            for result in workers.run(_play_trial, self._trials()):
                self._spsa.update(*result)
                self.games_played += 2
                progress.update(",".join(f"{name}={value}" for name, value in self.values.items()))

    def _trials(self) -> Iterator[_Trial]:
        """Yield each trial only when a worker is free, so that it uses the latest values."""
        settings = dataclasses.replace(self._games, games=2 * self._steps)
        games = Match([self._player] * 2, settings).schedule()
        # A smaller perturbation would round both sides to the same whole number.
        least = [0.51 * each.is_whole / (each.high - each.low) for each in self._ranges]
        for step in range(1, self._steps + 1):
            perturbation = self._spsa.perturbation(step)
            widened = np.sign(perturbation) * np.maximum(abs(perturbation), least)
            values = [self._values_at(self._spsa.theta + way * widened) for way in (1, -1)]
            yield _Trial(step, perturbation, [_with_values(next(games), values) for _ in range(2)])

    def _values_at(self, theta: Array) -> dict[str, float]:
        pairs = zip(self._ranges, theta.tolist(), strict=True)
        return {each.name: each.value_at(fraction) for each, fraction in pairs}


def _with_values(game: MatchGame, values_by_player: list[dict[str, float]]) -> MatchGame:
    black, white = (
        dataclasses.replace(spec, settings=change(spec.settings, values_by_player[index]))
        for index, spec in zip(game.pairing, game.players, strict=True)
    )
    return dataclasses.replace(game, players=(black, white))
