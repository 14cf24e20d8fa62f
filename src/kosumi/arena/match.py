"""Playing the games of a match or a round robin."""

import collections
import contextlib
import dataclasses
import itertools
import math
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from kosumi.arena.match_game import Bout, Outcome, play_bout
from kosumi.arena.openings import openings, usual_length
from kosumi.arena.ratings import MatchScore
from kosumi.base.errors import KosumiError
from kosumi.base.files import write_atomically
from kosumi.base.progress import Progress, say
from kosumi.base.settings import between, check_ranges
from kosumi.game.game import Game
from kosumi.players.registry import portable
from kosumi.players.spec import PlayerSpec
from kosumi.workers.cores import usable_cores
from kosumi.workers.pool import Workers, open_workers


@dataclasses.dataclass(frozen=True, kw_only=True)
class MatchSettings:
    size: int = 19
    games: int = between(20, 1)
    komi: float = 7.5
    rules: str = "chinese"
    handicap: int = between(0, 0)
    """Stones in the fixed layout, which the first player gives the second in every game."""
    opening_moves: int | None = between(None, 0, 100)
    clock: float | None = between(None, 1)
    seed: int = 0
    referee: tuple[str, ...] = ()
    sprt: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        check_ranges(self)
        self.new_game()
        if self.sprt and not -1000 <= self.sprt[0] < self.sprt[1] <= 1000:
            raise KosumiError("the SPRT needs a lower and a higher Elo gap, within 1,000 of 0")

    def new_game(self) -> Game:
        return Game(self.size, self.komi, self.rules, handicap=self.handicap)


@dataclasses.dataclass
class Match:
    """With more than two players it is a round robin, and each pair plays `games`."""

    players: Sequence[PlayerSpec]
    settings: MatchSettings
    outcomes: list[Outcome] = dataclasses.field(default_factory=list)

    @property
    def pairs(self) -> list[tuple[int, int]]:
        return list(itertools.combinations(range(len(self.players)), 2))

    def play(
        self,
        workers: Workers,
        folder: Path | None = None,
        show_progress: bool = True,
        seconds: float = math.inf,
    ) -> None:
        """Each game is kept in `outcomes`, and saved in `folder`, as soon as it ends.

        After `seconds` no more openings are begun, apart from the first.
        """
        if self.settings.sprt and len(self.players) > 2:
            raise KosumiError("the SPRT is for two players")
        if self.settings.handicap and len(self.players) > 2:
            raise KosumiError("a handicap is for two players")
        if folder is not None:
            folder.mkdir(parents=True, exist_ok=True)
            if any(folder.glob("game-*.sgf")):
                raise KosumiError(f"{folder}: holds another match's games: choose a new folder")
        games, deadline = self.settings.games * len(self.pairs), time.monotonic() + seconds
        due = itertools.takewhile(
            lambda bout: bout.number == 1 or bout.number % 2 == 0 or time.monotonic() < deadline,
            self.bouts(),
        )
        with Progress("Playing", lambda: len(self.outcomes) / games, show_progress) as progress:
            for outcome in workers.run(play_bout, due):
                self.outcomes.append(outcome)
                number, score = outcome.bout.number, self.score()
                if folder is not None:
                    write_atomically(folder / f"game-{number:04}.sgf", outcome.sgf.encode())
                if outcome.cause:
                    say(f"Game {number}, {outcome.result}: {outcome.cause}")
                progress.update(f"{score.wins}-{score.losses}" if len(self.players) == 2 else "")
                if self.settings.sprt and score.sprt(*self.settings.sprt):
                    break

    def bouts(self) -> Iterator[Bout]:
        """Every pair plays each opening twice in a row, with the colours swapped, in even games."""
        settings, length = self.settings, self.settings.opening_moves
        start = settings.new_game()
        length = usual_length(start.size) if length is None else length
        source, numbers = openings(start, length, settings.seed), itertools.count(1)
        players = [portable(spec) for spec in self.players]
        sides = [(1, 0)] if settings.handicap else [(0, 1), (1, 0)]  # Black's and White's.
        for played in range(0, settings.games, len(sides)):
            opening, due = next(source), sides[: settings.games - played]
            seatings = [(pair[black], pair[white]) for pair in self.pairs for black, white in due]
            for seats, number in zip(seatings, numbers, strict=False):
                black, white = (_seeded(players[seat], settings.seed, number) for seat in seats)
                yield Bout(
                    number=number,
                    seats=seats,
                    players=(black, white),
                    size=settings.size,
                    komi=settings.komi,
                    rules=settings.rules,
                    handicap=settings.handicap,
                    opening=opening,
                    clock=settings.clock,
                    referee=settings.referee,
                )

    def score(self, player: int = 0, opponent: int = 1) -> MatchScore:
        met = (each for each in self.outcomes if {*each.bout.seats} == {player, opponent})
        winners = collections.Counter(outcome.winner for outcome in met)
        return MatchScore(winners[player], winners[opponent], winners[None])


def workers_for(
    players: Sequence[PlayerSpec], games: int, parallel: int | None, ray: str | None
) -> contextlib.AbstractContextManager[Workers]:
    """By default, for as many games at once as the cores allow."""
    each = max(player.settings.cores for player in players)
    parallel = min(parallel or max(1, usable_cores() // each), games)
    if any(player.settings.ray for player in players):
        if ray:
            raise KosumiError("a cluster can take either the games or a player's search, not both")
        parallel = 1  # The player has the whole cluster.
    return open_workers(parallel * each, ray, each)


def _seeded(spec: PlayerSpec, seed: int, index: int) -> PlayerSpec:
    """Each game gets a seed of its own, so that the match repeats but its games differ."""
    base = seed if spec.settings.seed is None else spec.settings.seed
    settings = dataclasses.replace(spec.settings, seed=base * 1_000_003 + index)
    return dataclasses.replace(spec, settings=settings)
