"""A match or a round robin: which games it has, and playing them on workers."""

import collections
import contextlib
import dataclasses
import itertools
from collections.abc import Callable, Iterator, Sequence

from kosumi.arena.match_game import GameOutcome, MatchGame, play_match_game
from kosumi.arena.openings import openings, usual_length
from kosumi.arena.ratings import MatchScore
from kosumi.arena.sprt import accepted_hypothesis
from kosumi.base.errors import KosumiError
from kosumi.base.progress import Progress, say
from kosumi.base.settings import between, check_fields
from kosumi.game.game import Game
from kosumi.players.registry import with_model_contents
from kosumi.players.spec import PlayerSpec
from kosumi.workers.cores import usable_cores
from kosumi.workers.pool import Workers, open_workers


@dataclasses.dataclass(frozen=True, kw_only=True)
class MatchSettings:
    """The conditions of a match. docs/measuring.md describes them as flags."""

    size: int = 19
    games: int = between(20, 1)
    """How many games each pair of players plays."""
    komi: float = 7.5
    rules: str = "chinese"
    handicap: int = between(0, 0)
    """The stones, in the fixed layout, that the first player gives the second in every game."""
    opening_moves: int | None = between(None, 0, 100)
    """The length of each sampled opening. The default depends on the board's size."""
    clock: float | None = between(None, 1)
    """Each player's seconds for a whole game."""
    timeout: float | None = between(None, 0.1)
    """The most seconds that a GTP program may take for one reply."""
    seed: int = 0
    referee: tuple[str, ...] = ()
    """The command line of a GTP program that counts the games."""
    sprt: tuple[float, float] | None = None
    """Two Elo gaps. The match stops once the games decide between them."""

    def __post_init__(self) -> None:
        check_fields(self)
        self.new_game()
        if self.sprt and not -1000 <= self.sprt[0] < self.sprt[1] <= 1000:
            raise KosumiError("the SPRT needs a lower and a higher Elo gap, within 1,000 of 0")

    def new_game(self) -> Game:
        """Return the position from which every opening starts."""
        return Game(self.size, self.komi, self.rules, handicap=self.handicap)


class Match:
    """A match between two players, or a round robin among more.

    Players are referred to by their indices. `pairs` lists those who meet, by default all.
    """

    def __init__(
        self,
        players: Sequence[PlayerSpec],
        settings: MatchSettings,
        pairs: Sequence[tuple[int, int]] = (),
    ) -> None:
        if len(players) > 2 and (settings.sprt or settings.handicap):
            raise KosumiError(f"{'the SPRT' if settings.sprt else 'a handicap'} is for two players")
        self.players, self.settings = players, settings
        self.pairs = list(pairs or itertools.combinations(range(len(players)), 2))
        self.total_games = settings.games * len(self.pairs)
        self.outcomes: list[GameOutcome] = []

    @property
    def is_finished(self) -> bool:
        """Whether every game has been played, or the SPRT has reached a verdict."""
        is_decided = self.settings.sprt and accepted_hypothesis(self.score(), *self.settings.sprt)
        return bool(is_decided) or len(self.outcomes) >= self.total_games

    def play(
        self,
        workers: Workers,
        save: Callable[[GameOutcome], None] = lambda _: None,
        show_progress: bool = True,
        is_time_up: Callable[[], bool] = lambda: False,
    ) -> None:
        """Play the games that `outcomes` lacks. As each ends, `save` it and add it there.

        Once `is_time_up`, no further pair of games is begun, apart from the very first.
        """
        played = {outcome.number for outcome in self.outcomes}
        due = itertools.takewhile(
            lambda game: game.number == 1 or game.number % 2 == 0 or not is_time_up(),
            (game for game in self.schedule() if game.number not in played),
        )
        progress = Progress("Playing", lambda: len(self.outcomes) / self.total_games, show_progress)
        with progress:
            for outcome in workers.run(play_match_game, due):
                save(outcome)
                self.outcomes.append(outcome)
                if outcome.cause:
                    say(f"Game {outcome.number}, {outcome.result}: {outcome.cause}")
                score = self.score()
                progress.update(f"{score.wins}-{score.losses}" if len(self.players) == 2 else "")
                if self.is_finished:
                    break

    def schedule(self) -> Iterator[MatchGame]:
        """Yield every game. Without a handicap, each pair plays each opening with both colours."""
        settings, length = self.settings, self.settings.opening_moves
        start = settings.new_game()
        length = usual_length(start.size) if length is None else length
        source, numbers = openings(start, length, settings.seed), itertools.count(1)
        players = [with_model_contents(spec) for spec in self.players]
        colourings = [(1, 0)] if settings.handicap else [(0, 1), (1, 0)]  # Black comes first.
        for played in range(0, settings.games, len(colourings)):
            opening, due = next(source), colourings[: settings.games - played]
            pairings = [(pair[black], pair[white]) for pair in self.pairs for black, white in due]
            for pairing, number in zip(pairings, numbers, strict=False):
                black, white = (_seeded(players[index], settings.seed, number) for index in pairing)
                yield MatchGame(
                    number=number,
                    pairing=pairing,
                    players=(black, white),
                    size=settings.size,
                    komi=settings.komi,
                    rules=settings.rules,
                    handicap=settings.handicap,
                    opening=opening,
                    clock=settings.clock,
                    timeout=settings.timeout,
                    referee=settings.referee,
                )

    def score(self, player: int = 0, opponent: int = 1) -> MatchScore:
        """Return the player's wins, losses and draws against the opponent so far."""
        met = (each for each in self.outcomes if {*each.pairing} == {player, opponent})
        winners = collections.Counter(outcome.winner for outcome in met)
        return MatchScore(winners[player], winners[opponent], winners[None])


def workers_for(
    players: Sequence[PlayerSpec], games: int, parallel: int | None, ray: str | None
) -> contextlib.AbstractContextManager[Workers]:
    """Open workers for `parallel` games at once, by default as many as the cores allow."""
    cores_a_game = max(player.settings.cores for player in players)
    parallel = min(parallel or max(1, usable_cores() // cores_a_game), games)
    if any(player.settings.ray for player in players):
        if ray:
            raise KosumiError("a cluster can take either the games or a player's search, not both")
        parallel = 1  # The player has the whole cluster.
    return open_workers(parallel * cores_a_game, ray, cores_a_game)


def _seeded(spec: PlayerSpec, seed: int, number: int) -> PlayerSpec:
    """Give the player a seed for this game, so that the match repeats but its games differ."""
    base = seed if spec.settings.seed is None else spec.settings.seed
    settings = dataclasses.replace(spec.settings, seed=base * 1_000_003 + number)
    return dataclasses.replace(spec, settings=settings)
