"""Value targets for self-play games, which mix a game's result with what its searches expected.

AlphaGo Zero trains the value on the result z alone. That is a noisy verdict on any one position.
The searches' values q over the next few moves are steadier, though they share the network's blind
spots. So the target for move t mixes z with a λ-return G (Sutton 1988):

    G(t)      = (1 - λ) q(t) + λ G(t + 1),  with G = z after the last move
    target(t) = (1 - search_share) z + search_share G(t)

With λ = 1 - 1 / (horizon · width), it looks about `horizon` widths of the board ahead. The lead is
mixed in the same way.
"""

import numpy as np

from kosumi.board.geometry import sign
from kosumi.dataset.corpus import Corpus
from kosumi.dataset.store import colour_of
from kosumi.jit.kernels import Array, kernel


def blend_results(corpus: Corpus, search_share: float, horizon: float = 1.0) -> Corpus:
    """Return a copy of the corpus whose search targets hold the mixed values and leads."""
    blended = corpus._replace(search_targets=corpus.search_targets.copy())
    _blend(blended.games, blended.moves, blended.search_targets, search_share, horizon)
    return blended


@kernel
def horizon_in_moves(horizon: float, width: int) -> float:
    """Return 1 / (1 - λ), which is how many moves ahead a λ-return looks on average."""
    return max(1.0, horizon * width)


@kernel
def _blend(games: Array, moves: Array, targets: Array, search_share: float, horizon: float) -> None:
    for game in games:
        # These are G for the value and for the lead, from Black's view. `pace` is 1 - λ.
        win, lead = 1.0 * sign(game.winner), 0.0 if np.isnan(game.margin) else 1.0 * game.margin
        final_win, final_lead, pace = win, lead, 1 / horizon_in_moves(horizon, game.width)
        for at in range(game.start + game.length - 1, game.start - 1, -1):
            side = sign(colour_of(moves[at]))
            win += pace * (side * targets[at].win - win)
            lead += pace * (side * targets[at].lead - lead)
            targets[at].win = side * (final_win + search_share * (win - final_win))
            targets[at].lead = side * (final_lead + search_share * (lead - final_lead))
