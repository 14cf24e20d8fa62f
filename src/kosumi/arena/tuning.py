"""Fitting a player's settings by its games, with SPSA (Spall 1992), as Stockfish does.

Each step nudges every setting up or down at random, and that player meets its mirror image. The
settings then move a little towards the winner's. So many settings cost no more games than one.
"""

import dataclasses
import math
import random
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from kosumi.arena.match import Match, MatchSettings
from kosumi.arena.match_game import Bout, play_bout
from kosumi.base.errors import KosumiError
from kosumi.base.progress import Progress
from kosumi.base.settings import change
from kosumi.jit.kernels import Array
from kosumi.players.spec import GTP_PROCESS, PlayerSpec, split_setting
from kosumi.workers.pool import Workers

_NUDGE_DECAY, _GAIN_DECAY, _STABILITY = 0.101, 0.602, 0.1  # Spall's advice.
_LAST_NUDGE = 0.15  # Of a setting's range.
_TRAVEL = 3.0  # Ranges that the last gain would cover, if the same side won every game.
_WIDE_RATIO = 20  # A range whose ends are so far apart is searched by its logarithm.


class Range(NamedTuple):
    name: str
    low: float
    high: float
    is_whole: bool

    @property
    def is_wide(self) -> bool:
        return 0 < _WIDE_RATIO * self.low <= self.high

    def value_at(self, share: float) -> float:
        low, high, share = self.low, self.high, min(max(share, 0.0), 1.0)
        value = low * (high / low) ** share if self.is_wide else low + share * (high - low)
        return round(value) if self.is_whole else min(max(float(f"{value:.4g}"), low), high)

    def share_of(self, value: float) -> float:
        low, high, value = self.low, self.high, min(max(value, self.low), self.high)
        return math.log(value / low, high / low) if self.is_wide else (value - low) / (high - low)


def parse_range(text: str, player: PlayerSpec) -> Range:
    """From NAME=LOW:HIGH."""
    if player.kind == GTP_PROCESS:
        raise KosumiError("only kosumi's own players can be tuned")
    if not re.fullmatch(r"[^=:]+=[^=:]+:[^=:]+", text):
        raise KosumiError(f"{text!r} should be NAME=LOW:HIGH")
    name, ends = split_setting(text)
    name = name.replace("-", "_")
    low, high = (getattr(change(player.settings, {name: end}), name) for end in ends.split(":"))
    if {type(low), type(high)} - {int, float} or not low < high:
        raise KosumiError(f"{name} needs a lower and a higher number")
    return Range(name, low, high, isinstance(low, int))


class Spsa:
    """`shares` place each setting in its range, from 0 to 1. Results may come in any order."""

    def __init__(self, shares: Sequence[float], steps: int, seed: int) -> None:
        self.shares, self._steps, self._rng = np.array(shares, float), steps, random.Random(seed)

    def nudge(self, step: int) -> Array:
        """For a step from 1 on. Play `shares` plus this against `shares` less this."""
        size = _LAST_NUDGE * (self._steps / step) ** _NUDGE_DECAY
        return size * np.array([self._rng.choice((-1, 1)) for _ in self.shares])

    def learn(self, step: int, nudge: Array, result: float) -> None:
        """`result` is 1 if the nudged player won all of the step's games, and -1 if it lost all."""
        settled = _STABILITY * self._steps
        gain = _TRAVEL / self._steps * ((settled + self._steps) / (settled + step)) ** _GAIN_DECAY
        self.shares = (self.shares + gain * result * _LAST_NUDGE / nudge).clip(0, 1)


class _Trial(NamedTuple):
    step: int
    nudge: Array
    bouts: list[Bout]


def _play_trial(trial: _Trial) -> tuple[int, Array, float]:
    points = {0: 1, 1: -1, None: 0}
    results = [points[play_bout(bout).winner] for bout in trial.bouts]
    return trial.step, trial.nudge, sum(results) / len(results)


class Tuning:
    """It starts from the player's own values. `values` is its best guess at any time."""

    def __init__(self, player: PlayerSpec, ranges: Sequence[Range], games: MatchSettings) -> None:
        if len({each.name for each in ranges}) < len(ranges):
            raise KosumiError("each setting can have only one range")
        self._player, self._ranges, self._games = player, ranges, games
        self._steps, self.games_played = math.ceil(games.games / 2), 0
        own = [getattr(player.settings, each.name) for each in ranges]
        shares = [
            0.5 if at is None else each.share_of(at) for each, at in zip(ranges, own, strict=True)
        ]
        self._spsa = Spsa(shares, self._steps, games.seed)

    @property
    def values(self) -> dict[str, float]:
        return self._values_at(self._spsa.shares)

    @property
    def settings_text(self) -> str:
        return ",".join(f"{name}={value}" for name, value in self.values.items())

    def play(self, workers: Workers) -> None:
        with Progress("Tuning", lambda: self.games_played / (2 * self._steps)) as progress:
            for outcome in workers.run(_play_trial, self._trials()):
                self._spsa.learn(*outcome)
                self.games_played += 2
                progress.update(self.settings_text)

    def _trials(self) -> Iterator[_Trial]:
        """Each is one opening with both colours, made only when a worker is free for it."""
        games = dataclasses.replace(self._games, games=2 * self._steps)
        bouts = Match([self._player] * 2, games).bouts()
        # Less would round both sides to the same whole number.
        least = [0.51 * each.is_whole / (each.high - each.low) for each in self._ranges]
        for step in range(1, self._steps + 1):
            nudge = self._spsa.nudge(step)
            wide = np.sign(nudge) * np.maximum(abs(nudge), least)
            sides = [self._values_at(self._spsa.shares + way * wide) for way in (1, -1)]
            yield _Trial(step, nudge, [_with_values(next(bouts), sides) for _ in range(2)])

    def _values_at(self, shares: Array) -> dict[str, float]:
        pairs = zip(self._ranges, shares.tolist(), strict=True)
        return {each.name: each.value_at(share) for each, share in pairs}


def _with_values(bout: Bout, by_seat: list[dict[str, float]]) -> Bout:
    black, white = (
        dataclasses.replace(player, settings=change(player.settings, by_seat[seat]))
        for seat, player in zip(bout.seats, bout.players, strict=True)
    )
    return dataclasses.replace(bout, players=(black, white))
