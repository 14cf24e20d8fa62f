"""The endings of game records as a trained network judges them, corrected by the recorded result.

Most records end in resignation, with much of the board still open. Rollouts from there say little,
so a network's own map of the last position is a far better label for the earlier ones. The result
then corrects what the network has misjudged: the map is tilted towards one side until it adds up to
the margin. A tilt is added to each point's logit, so it falls on the points that are in doubt.
"""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from kosumi.base.progress import Progress
from kosumi.board.geometry import EMPTY, SIGNS, SYMMETRIES
from kosumi.dataset.endings import ENDING, FULL_OWNERSHIP
from kosumi.dataset.store import Store
from kosumi.jit.kernels import Array
from kosumi.nn.evaluator import Evaluator
from kosumi.nn.outputs import LEAD
from kosumi.scoring.stored_positions import judge_positions

_VIEWS = 2  # The last position and the one before it, so that each side has the move once.
_GAMES_TOGETHER = 256
_LEAD_ERROR = 0.5  # The standard deviation of the network's lead, in widths of the board.
_SUREST = 0.995  # An ownership of 1 would have an infinite logit.
_LARGEST_TILT, _BISECTIONS = 3.0, 10


def judge_endings(store: Store, evaluator: Evaluator, threads: int = 1) -> Array:
    """Return ENDING[games] for the store's games. The number of threads has no effect on them."""
    endings, done, parts = np.zeros(len(store.games), ENDING), 0, []
    for size in np.unique(store.games["width"]):
        numbers = np.flatnonzero(store.games["width"] == size)
        parts += np.array_split(numbers, math.ceil(len(numbers) / _GAMES_TOGETHER))

    def label(part: Array) -> int:
        games = store.games[part]
        lead, ownership = _judge(games, store.moves, evaluator)
        endings["margin"][part] = margins = _margins(games, lead)
        tilted = FULL_OWNERSHIP * _tilted(ownership, margins - lead)
        endings["ownership"][part, : tilted.shape[1]] = np.rint(tilted)
        return len(part)

    pool = ThreadPoolExecutor(threads)
    with Progress("Judging the endings", lambda: done / len(endings)) as progress:
        try:
            for count in pool.map(label, parts):
                done += count
                progress.update()
        finally:
            pool.shutdown(cancel_futures=True)
    return endings


def _judge(games: Array, moves: Array, evaluator: Evaluator) -> tuple[Array, Array]:
    """Return Black's lead and the ownership at the end of each game. All have one board size."""
    views, rows = games.repeat(_VIEWS), np.arange(len(games) * _VIEWS)
    move_numbers = views["length"] - rows % _VIEWS
    value, ownership = judge_positions(evaluator, views, moves, move_numbers, rows % SYMMETRIES)
    lead = value[:, LEAD].reshape(-1, _VIEWS).mean(1)
    return lead, ownership.reshape(len(games), _VIEWS, -1).mean(1)


def _margins(games: Array, lead: Array) -> Array:
    """Return Black's final margins: as recorded, or else the lead, given who won."""
    side, error = SIGNS[games["winner"]], _LEAD_ERROR * games["width"]
    # This is the mean of a logistic distribution about the lead, once it is known to be positive.
    scale = error * math.sqrt(3) / math.pi
    ahead = (side * lead / scale).clip(min=-20)
    winners_lead = scale * np.logaddexp(0, ahead) * (1 + np.exp(-ahead))
    estimate = np.where(games["winner"] == EMPTY, lead, side * winners_lead)
    return np.where(np.isnan(games["margin"]), estimate, games["margin"])


def _tilted(ownership: Array, change: Array) -> Array:
    """Tilt each row of `ownership` so that its sum grows by `change`, by bisection."""
    logits, wanted = np.arctanh(ownership.clip(-_SUREST, _SUREST)), ownership.sum(1) + change
    tilt = np.zeros((len(logits), 1), np.float32)
    for step in range(1, _BISECTIONS + 1):
        is_short = np.tanh(logits + tilt).sum(1) < wanted
        tilt += np.where(is_short, 1, -1)[:, None] * (_LARGEST_TILT / 2**step)
    return np.tanh(logits + tilt)
