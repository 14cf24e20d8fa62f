"""A match between two players: its games, and what they add up to."""

import collections
import dataclasses
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from kosumi.arena.bout import Bout, Outcome, play_bout
from kosumi.arena.openings import openings, usual_length
from kosumi.arena.ratings import Interval, Score
from kosumi.base.errors import KosumiError
from kosumi.base.files import write_atomically
from kosumi.base.progress import Progress, say
from kosumi.base.settings import between, check_ranges
from kosumi.game.game import Game
from kosumi.players.spec import PlayerSpec
from kosumi.workers.pool import Workers


@dataclasses.dataclass(frozen=True, kw_only=True)
class MatchSettings:
    size: int = 19
    games: int = between(20, 1)
    komi: float = 7.5
    rules: str = "chinese"
    opening_moves: int | None = between(None, 0, 100)
    seed: int = 0
    referee: tuple[str, ...] = ()
    sprt: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        check_ranges(self)
        Game(self.size, self.komi, self.rules)
        if self.sprt and not -1000 <= self.sprt[0] < self.sprt[1] <= 1000:
            raise KosumiError("the SPRT needs a lower and a higher Elo gap, within 1,000 of 0")


@dataclasses.dataclass
class Match:
    players: Sequence[PlayerSpec]
    settings: MatchSettings
    outcomes: list[Outcome] = dataclasses.field(default_factory=list)

    def play(self, workers: Workers, folder: Path | None = None) -> None:
        """Each game is kept in `outcomes`, and saved in `folder`, as soon as it ends."""
        if folder is not None:
            folder.mkdir(parents=True, exist_ok=True)
            if any(folder.glob("game-*.sgf")):
                raise KosumiError(
                    f"{folder}: holds the games of another match: choose a new folder"
                )
        with Progress("Playing", lambda: len(self.outcomes) / self.settings.games) as progress:
            progress.update()
            for outcome in workers.run(play_bout, self._bouts()):
                self.outcomes.append(outcome)
                number = outcome.bout.number
                if folder is not None:
                    write_atomically(folder / f"game-{number:04}.sgf", outcome.sgf.encode())
                if outcome.cause:
                    say(f"Game {number} is forfeit: {outcome.cause}")
                score = self.score()
                progress.update(f"{score.wins}-{score.losses}")
                if self.settings.sprt and score.sprt(*self.settings.sprt):
                    break

    def _bouts(self) -> Iterator[Bout]:
        """Each opening is played twice, with the colours swapped."""
        settings, length = self.settings, self.settings.opening_moves
        start = Game(settings.size, settings.komi, settings.rules)
        source = openings(
            start, usual_length(start.size) if length is None else length, settings.seed
        )
        opening: list[str] = []
        for index in range(settings.games):
            opening = opening if index % 2 else next(source)
            seats = (index % 2, 1 - index % 2)
            black, white = (_seeded(self.players[seat], settings.seed, index) for seat in seats)
            yield Bout(
                number=index + 1,
                seats=seats,
                players=(black, white),
                size=settings.size,
                komi=settings.komi,
                rules=settings.rules,
                opening=opening,
                referee=settings.referee,
            )

    def score(self) -> Score:
        """The first player's."""
        winners = collections.Counter(outcome.winner for outcome in self.outcomes)
        return Score(winners[0], winners[1], winners[None])

    def summary(self) -> dict[str, Any]:
        """As JSON, where null stands for an infinite Elo."""
        score, outcomes = self.score(), sorted(self.outcomes, key=lambda game: game.bout.number)
        cpu_seconds = [0.0] * len(self.players)
        for outcome in outcomes:
            for seat, seconds in zip(outcome.bout.seats, outcome.cpu_seconds, strict=True):
                cpu_seconds[seat] += seconds
        summary = {
            "players": [player.label for player in self.players],
            "size": self.settings.size,
            "komi": self.settings.komi,
            "rules": self.settings.rules,
            "seed": self.settings.seed,
            "games": score.games,
            **dataclasses.asdict(score),
            **_with_interval("win_rate", score.share(), 4),
            **_with_interval("elo", score.elo(), 1),
            "forfeits": sum(outcome.ending == "forfeit" for outcome in outcomes),
            "repeated_games": len(outcomes) - len({(o.bout.seats, o.moves) for o in outcomes}),
            "cpu_seconds": [round(seconds, 1) for seconds in cpu_seconds],
            "results": [
                {
                    "game": outcome.bout.number,
                    "black": outcome.bout.seats[0],
                    "white": outcome.bout.seats[1],
                    "result": outcome.result,
                    "ending": outcome.ending,
                    "moves": len(outcome.moves),
                }
                for outcome in outcomes
            ],
        }
        if bounds := self.settings.sprt:
            ratio = round(score.log_likelihood_ratio(*bounds), 3)
            summary["sprt"] = {"bounds": bounds, "llr": ratio, "accepted": score.sprt(*bounds)}
        return summary

    def report(self) -> str:
        score, facts = self.score(), self.summary()
        share, elo = score.share(), score.elo()
        lines = [
            " against ".join(facts["players"]) + f", {facts['size']}x{facts['size']}",
            f"Won {score.wins}, lost {score.losses}, drew {score.draws}: "
            f"{share.estimate:.1%} (95%: {share.low:.1%} to {share.high:.1%})",
            f"Elo {elo.estimate:+.0f} (95%: {elo.low:+.0f} to {elo.high:+.0f})",
            f"Forfeits {facts['forfeits']}, repeated games {facts['repeated_games']}, "
            f"CPU seconds {' and '.join(f'{seconds:.0f}' for seconds in facts['cpu_seconds'])}",
        ]
        if test := facts.get("sprt"):
            low, high = test["bounds"]
            verdict = {"H0": f"accept {low:g}", "H1": f"accept {high:g}", None: "undecided"}
            lines.append(
                f"SPRT [{low:g}, {high:g}]: LLR {test['llr']}, {verdict[test['accepted']]}"
            )
        return "\n".join(lines)


def _seeded(spec: PlayerSpec, seed: int, index: int) -> PlayerSpec:
    """Each game gets a seed of its own, so that the match repeats but its games differ."""
    base = seed if spec.settings.seed is None else spec.settings.seed
    settings = dataclasses.replace(spec.settings, seed=base * 1_000_003 + index)
    return dataclasses.replace(spec, settings=settings)


def _with_interval(name: str, interval: Interval, digits: int) -> dict[str, Any]:
    estimate, *bounds = (round(x, digits) if math.isfinite(x) else None for x in interval)
    return {name: estimate, f"{name}_95": bounds}
