"""How each stored game would have ended: who owns each point, and by how much.

One result a game is a thin signal for a value head; ownership is one for every point. A record
has none, so its last position is played out several times. Rollouts misjudge life and death, so
only the half that agree best with the recorded result are averaged.
"""

import time
from pathlib import Path

import numpy as np

from kosumi.base.files import replacing
from kosumi.base.progress import Progress
from kosumi.board.areas import count_area
from kosumi.board.geometry import EMPTY, MAX_AREA, POINTS, point_at, sign
from kosumi.board.stones import BOARD, Board
from kosumi.dataset.store import Store, map_file, replay
from kosumi.game.packed_rules import PACKED_RULES, PackedRules, area_komi
from kosumi.jit.kernels import Array, Struct, inline, kernel, struct
from kosumi.jit.rng import new_rng
from kosumi.rollout.playout import PLAYOUT, Playout
from kosumi.rollout.policy import PatternPolicies, Tables
from kosumi.rollout.replies import new_replies
from kosumi.rollout.rollouts import roll_out

FULL_OWNERSHIP = 127
ENDING = np.dtype(
    [
        ("margin", "<f4"),  # Black's: as counted, or else estimated.
        ("ownership", "i1", (MAX_AREA,)),  # Row by row. Black is positive.
    ]
)
_LEAST_LEAD = 0.25  # Times the board's width: no smaller lead makes a player resign.
_CLEAR_LEAD = 0.75  # Times the width: a larger one agrees with a resignation no better.


def load_endings(store: Store, path: Path) -> Array | None:
    """ENDING[games], or None unless the file is there and whole."""
    if not path.exists() or path.stat().st_size != len(store.games) * ENDING.itemsize:
        return None
    endings = map_file(path, ENDING, len(store.games))
    return endings if np.isfinite(endings["margin"]).all() else None


def label_endings(
    store: Store, policies: PatternPolicies, rollouts: int, seconds: float, seed: int, path: Path
) -> None:
    """Write the endings. Whenever it falls behind `seconds`, a game gets only one rollout."""
    board, playout, rules, ending = map(struct, (BOARD, PLAYOUT, PACKED_RULES, ENDING))
    owners, margins = np.empty((rollouts, POINTS), np.uint8), np.empty(rollouts)
    tables, no_replies, rng = policies.tables, new_replies(), new_rng(seed)
    started, share = time.monotonic(), 0.0
    with replacing(path) as file, Progress("Finishing games", lambda: share) as progress:
        for number, game in enumerate(store.games, 1):
            share = number / len(store.games)
            count = rollouts if time.monotonic() - started < share * seconds else 1
            replay(board, game, store.moves, int(game["length"]))
            _play_out(board, game, rules, playout, tables, no_replies, rng, owners, margins[:count])
            _summarise(game, owners, margins[:count], ending)
            file.write(ending.tobytes())
            progress.update()


@kernel
def _play_out(
    board: Board,
    game: Struct,
    rules: PackedRules,
    playout: Playout,
    tables: Tables,
    no_replies: Array,
    rng: Array,
    owners: Array,  # uint8[rollouts, POINTS]
    margins: Array,  # float64[rollouts]
) -> None:
    rules.komi, rules.territory = game.komi, game.territory
    for index in range(len(margins)):
        roll_out(playout, board, tables, no_replies, 0.0, rng)
        margins[index] = count_area(playout.board.colour, owners[index]) - area_komi(board, rules)


@inline
def _disagreement(game: Struct, margin: float) -> float:
    if not np.isnan(game.margin):
        return abs(margin - game.margin)
    if game.winner == EMPTY:
        return 0.0
    return max(0.0, _CLEAR_LEAD * game.width - sign(game.winner) * margin)


@kernel
def _summarise(game: Struct, owners: Array, margins: Array, ending: Struct) -> None:
    # Move the rollouts that agree to the front: those no worse than half of them.
    ranked, kept = len(margins), 0
    for index in range(ranked):
        better = 0
        for other in range(ranked):
            better += _disagreement(game, margins[other]) < _disagreement(game, margins[index])
        owners[index, 0] = 2 * better < ranked  # Point 0 is off the board, and free for a mark.
        kept += owners[index, 0]

    margin = 0.0
    for index in range(ranked):
        margin += owners[index, 0] * margins[index] / kept
    if not np.isnan(game.margin):
        margin = game.margin
    elif game.winner != EMPTY:
        margin = sign(game.winner) * max(sign(game.winner) * margin, _LEAST_LEAD * game.width)
    ending.margin = margin

    for row in range(game.width):
        for column in range(game.width):
            balance = 0
            for index in range(ranked):
                owner = owners[index, point_at(row, column)]
                balance += owners[index, 0] * sign(owner)
            ending.ownership[row * game.width + column] = round(FULL_OWNERSHIP * balance / kept)
