"""`match` and `env`, the public ways to have games played from Python."""

import dataclasses
import importlib.util
import secrets
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

from kosumi.arena.match import Match, MatchSettings
from kosumi.arena.standings import describe
from kosumi.base.errors import KosumiError
from kosumi.game.game import Game
from kosumi.game.komi import usual_komi
from kosumi.game.rules import Rules, as_rules, rules_for_sgf
from kosumi.game.validation import quoted
from kosumi.mcts.engine import Engine
from kosumi.players.registry import check_player
from kosumi.players.spec import PYTHON, PlayerSettings, PlayerSpec, parse_player
from kosumi.workers.pool import LocalWorkers

if TYPE_CHECKING:
    from kosumi.arena.environment import GoEnvironment

AnyPlayer: TypeAlias = str | Engine | Callable[[Game], str]


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class MatchResult:
    """The result of a match, for the first player. It prints as `kosumi match` reports it."""

    wins: int
    losses: int
    draws: int
    win_rate: float
    """A draw counts as half a win."""
    win_rate_95: tuple[float, float]
    """The 95% confidence interval."""
    elo: float
    """How much stronger the first player is. It is infinite if one player won every game."""
    elo_95: tuple[float, float]
    forfeits: int
    """How many games either player lost by an illegal move or a failure."""
    games: list[Game]
    """Each has its `result`, and the players' names in its `info`."""
    seed: int
    _summary: str = dataclasses.field(compare=False)

    def __repr__(self) -> str:
        return self._summary


def match(
    a: AnyPlayer,
    b: AnyPlayer,
    *,
    size: int = 19,
    games: int = 20,
    visits: int | None = None,
    seconds: float | None = None,
    komi: float | None = None,
    rules: Rules | str = "chinese",
    opening_moves: int | None = None,
    seed: int | None = None,
) -> MatchResult:
    """Play `games` games in this process, with `a` as Black in the first and then in every other.

    A player is a name as on the command line, an `Engine`, or a function from a game to a move.
    `visits` and `seconds` limit each move of a player that searches, by default to a second.
    """
    rules = as_rules(rules)
    limits = PlayerSettings(visits=visits, seconds=seconds)
    players = [_spec_of(player, limits, rules) for player in (a, b)]
    if players[0].label == players[1].label:
        players = [dataclasses.replace(p, label=f"{p.label} {n}") for n, p in enumerate(players, 1)]
    settings = MatchSettings(
        size=size,
        games=games,
        komi=usual_komi(rules) if komi is None else komi,
        rules=rules_for_sgf(rules),
        opening_moves=opening_moves,
        seed=secrets.randbelow(10**6) if seed is None else seed,
    )
    played = Match(players, settings)
    played.play(LocalWorkers(1))
    score = played.score()
    share, elo = score.share(), score.elo()
    return MatchResult(
        **vars(score),
        win_rate=share.estimate,
        win_rate_95=(share.low, share.high),
        elo=elo.estimate,
        elo_95=(elo.low, elo.high),
        forfeits=sum(outcome.ending == "forfeit" for outcome in played.outcomes),
        games=[Game.from_sgf(outcome.sgf) for outcome in played.outcomes],
        seed=settings.seed,
        _summary=describe(played),
    )


def _spec_of(player: object, limits: PlayerSettings, rules: Rules) -> PlayerSpec:
    if isinstance(player, str):
        flags = {"visits": limits.visits, "seconds": limits.seconds}
        spec = parse_player(player, flags, in_match=True, rules=rules)
    elif isinstance(player, Engine) or callable(player):
        label = getattr(player, "__name__", type(player).__name__)
        spec = PlayerSpec(label, PYTHON, limits, source=player)
    else:
        raise KosumiError(
            "a player must be a name, an Engine, or a function from a game to a move, "
            f"not {quoted(player)}"
        )
    check_player(spec)
    return spec


def env(
    size: int = 19,
    *,
    komi: float = 7.5,
    rules: Rules | str = "tromp-taylor",
    encoder: str = "alphago-zero",
    render_mode: str | None = None,
) -> "GoEnvironment":
    """Return a PettingZoo environment with action masks. The reward is 1, 0 or -1 at the end.

    A game is counted as it stands, after two passes or two moves for each point of the board.
    """
    if not importlib.util.find_spec("pettingzoo"):
        raise KosumiError("env needs PettingZoo: install kosumi with its [env] extra")
    from kosumi.arena.environment import GoEnvironment

    return GoEnvironment(size, komi, rules, encoder, render_mode)
