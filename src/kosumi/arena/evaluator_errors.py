"""The value network compared with rollouts, as evaluators of a position.

This reproduces Figure 2b of Silver et al. 2016: the mean squared error between each evaluator's
prediction and the game's outcome, by the number of moves that have been played.
"""

from typing import Any

import numpy as np

from kosumi.board.areas import count_area
from kosumi.board.geometry import POINTS, SYMMETRIES, sign
from kosumi.board.stones import BOARD, Board
from kosumi.dataset.corpus import Corpus
from kosumi.dataset.store import replay
from kosumi.jit.kernels import Array, kernel, scratch, struct
from kosumi.jit.rng import new_rng
from kosumi.nn.model import Model
from kosumi.nn.outputs import WIN
from kosumi.rollout.playout import PLAYOUT, Playout
from kosumi.rollout.policy import Tables
from kosumi.rollout.replies import new_replies
from kosumi.rollout.rollouts import roll_out
from kosumi.scoring.stored_positions import judge_positions

_ROLLOUTS = 100
_EVALUATORS = (
    "value network",
    f"value network, mean of {SYMMETRIES} symmetries",
    f"{_ROLLOUTS} uniform rollouts",
    f"{_ROLLOUTS} learned rollouts",
)
_BINS = 8


def errors_by_move(corpus: Corpus, model: Model, most_positions: int) -> dict[str, Any]:
    """Return each evaluator's mean squared error, overall and by move number.

    The last stored position of each held-out game is used, and outcomes are -1 and 1.
    """
    games = corpus.games[corpus.games["held_out"]][:most_positions]
    if not len(games):
        return {}
    board, playout = struct(BOARD), struct(PLAYOUT)
    state = model.patterns.tables, new_replies(), new_rng(0)
    errors, symmetries = np.empty((len(games), len(_EVALUATORS))), np.arange(SYMMETRIES)
    for row, game in enumerate(games):
        copies = games[[row]].repeat(SYMMETRIES)
        last = copies["length"].astype(np.int64) - 1
        values = judge_positions(model.evaluator, copies, corpus.moves, last, symmetries)[0][:, WIN]
        replay(board, game, corpus.moves, int(last[0]))
        predictions = [values[0], values.mean()]
        predictions += [
            _mean_result(playout, board, float(game["komi"]), learned, *state)
            for learned in (False, True)
        ]
        errors[row] = (np.array(predictions) - sign(int(game["winner"]))) ** 2
    order = np.argsort(games["length"], kind="stable")
    bins = np.array_split(order, min(_BINS, len(games)))
    by_move = np.array([errors[rows].mean(0) for rows in bins]).T.round(4).tolist()
    return {
        "held_out_positions": len(games),
        "moves": [round(float(games["length"][rows].mean()), 1) for rows in bins],
        "errors": dict(zip(_EVALUATORS, errors.mean(0).round(4).tolist(), strict=True)),
        "errors_by_move": dict(zip(_EVALUATORS, by_move, strict=True)),
    }


@kernel
def _mean_result(
    playout: Playout,
    board: Board,
    komi: float,
    learned: bool,
    tables: Tables,
    no_replies: Array,
    rng: Array,
) -> float:
    """Return the mean outcome of the rollouts for Black, from -1 to 1."""
    owners = scratch(POINTS, np.uint8)
    total, playout.is_uniform = 0.0, not learned
    for _ in range(_ROLLOUTS):
        roll_out(playout, board, tables, no_replies, 0.0, rng)
        total += np.sign(count_area(playout.board.colour, owners) - komi)
    return total / _ROLLOUTS
