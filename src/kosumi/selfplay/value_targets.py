"""Value targets for games from self-play."""

import numpy as np

from kosumi.board.geometry import sign
from kosumi.dataset.corpus import Corpus
from kosumi.dataset.store import colour_of
from kosumi.jit.kernels import Array, kernel

_HORIZON = 1.0  # Times the board's width: how many moves ahead the searches are averaged.


def blend_results(corpus: Corpus, search_share: float) -> Corpus:
    """A copy whose advice mixes each game's result with what the searches expected.

    One result is a noisy verdict on each of a game's positions. The searches of the next few
    moves are a steadier one, though they share the network's blind spots.
    """
    blended = corpus._replace(advice=corpus.advice.copy())
    _blend(blended.games, blended.moves, blended.advice, search_share)
    return blended


@kernel
def _blend(games: Array, moves: Array, advice: Array, search_share: float) -> None:
    for game in games:
        # Invariant: these are Black's, and average the searches from `at` on, the nearest most.
        win, lead = 1.0 * sign(game.winner), 0.0 if np.isnan(game.margin) else 1.0 * game.margin
        final_win, final_lead, pace = win, lead, 1 / (_HORIZON * game.width)
        for at in range(game.start + game.length - 1, game.start - 1, -1):
            side = sign(colour_of(moves[at]))
            win += pace * (side * advice[at].win - win)
            lead += pace * (side * advice[at].lead - lead)
            advice[at].win = side * (final_win + search_share * (win - final_win))
            advice[at].lead = side * (final_lead + search_share * (lead - final_lead))
