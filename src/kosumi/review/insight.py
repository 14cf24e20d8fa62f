"""What each part of the engine makes of one position.

Figure 5 of Silver et al. 2016 shows a position as the policy network, the value network, the
rollouts and the whole search see it. Each function here returns one of those views.
"""

import dataclasses
from typing import NamedTuple

from kosumi.game.game import Game, after_move, position_of
from kosumi.mcts.avoided_moves import allowing
from kosumi.mcts.search import Search
from kosumi.mcts.settings import Stop

_ROLLED_OUT_MOVES = 12  # Only this many moves, those with the highest priors, get rollouts.
_ROLLOUTS_PER_MOVE = 200
_VISITS = 800
_NEVER_EXPAND = 10**6
_HUGE_C_PUCT = 1000.0  # Exploration then outweighs the results, so all moves get equal shares.


class Opinion(NamedTuple):
    """One view of a position. Its figures run from 0 to 1, and are for the player to move."""

    by_move: dict[str, float]
    win_rate: float | None = None
    variation: tuple[str, ...] = ()


def of_policy(search: Search, game: Game, _: Stop) -> Opinion:
    """Return the prior probability that the policy network gives each move."""
    return Opinion({move.move: move.prior for move in search.run(game, 1).moves})


def of_value(search: Search, game: Game, stop: Stop) -> Opinion:
    """Return the value network's win rate after each legal move, with no search."""
    model, side = search.model, 1 if game.to_play == "black" else -1
    if not model.capabilities.has_value:
        return Opinion({})

    def win_rate(position: Game) -> float:
        return (1 + side * model.value(position_of(position))[0]) / 2

    moves = game.legal_moves()[:-1]
    return Opinion(
        {move: win_rate(after_move(game, move)) for move in moves if not stop()}, win_rate(game)
    )


def of_rollouts(search: Search, game: Game, stop: Stop) -> Opinion:
    """Return the share of rollouts won after each of the moves with the highest priors."""
    priors = of_policy(search, game, stop).by_move
    moves = sorted(priors, key=priors.__getitem__)[-_ROLLED_OUT_MOVES:]
    settings = dataclasses.replace(
        search.settings,
        rollout_weight=1,
        priors="uniform",
        expansion_threshold=_NEVER_EXPAND,
        c_puct=_HUGE_C_PUCT * game.size**2,
        memory_mb=2,
    )
    avoided = (allowing(game.size, game.to_play, moves, 1),)
    result = Search(search.model, settings).run(
        game, _ROLLOUTS_PER_MOVE * len(moves), stop=stop, avoided=avoided
    )
    return Opinion({m.move: m.win_rate for m in result.moves if m.visits}, result.win_rate)


def of_search(search: Search, game: Game, stop: Stop) -> Opinion:
    """Return each move's share of the visits in a search, with the principal variation."""
    result = search.run(game, _VISITS, stop=stop)
    shares = {move.move: move.visits / result.visits for move in result.moves if move.visits}
    return Opinion(shares, result.win_rate, result.moves[0].variation)


PARTS = {"policy": of_policy, "value": of_value, "rollouts": of_rollouts, "search": of_search}
