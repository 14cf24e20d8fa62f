"""Estimating the final score of each game record, and who owns each point at its end.

A game has only one result, which teaches a network little, whereas ownership gives it a target for
every point (Wu 2019, section 4.1). Records do not say who owns what, so we play each final position
out several times. Rollouts often misjudge life and death, so we average only the half of them that
agree best with the recorded result.

With a trained network, `scoring/record_endings.py` makes better labels.
"""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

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
ROLLOUTS = 8
ENDING = np.dtype(
    [
        ("margin", "<f4"),  # Black's lead in points, as recorded or else as estimated.
        ("ownership", "i1", (MAX_AREA,)),  # Row by row. Black is positive.
    ]
)
# These are for games that were resigned, and are measured in widths of the board.
_LEAST_LEAD = 0.25  # The winner is taken to have led by at least this much.
_CLEAR_LEAD = 0.75  # A rollout that the winner leads by this much agrees fully with the result.

_PARTS = 1000  # The threads share the games in so many parts, each with its own seed.


def load_endings(store: Store, path: Path) -> Array | None:
    """Return ENDING[games], or None if the file is missing or damaged."""
    if not path.exists() or path.stat().st_size != len(store.games) * ENDING.itemsize:
        return None
    endings = map_file(path, ENDING, len(store.games))
    return endings if np.isfinite(endings["margin"]).all() else None


def label_endings(
    store: Store,
    policies: PatternPolicies,
    rollouts: int,
    time_used: Callable[[], float],
    seed: int,
    path: Path,
    threads: int = 1,
) -> int:
    """Estimate the endings of the store's games, and write them to `path`.

    `time_used` returns the share of the allowed time that has passed. Whenever that is ahead of the
    work, games get only one rollout. Returns how many games were hurried in that way. The number
    of threads has no other effect on the endings.
    """
    total, tables, no_replies = len(store.games), policies.tables, new_replies()
    each = max(1, math.ceil(total / _PARTS))

    def label(first: int) -> tuple[Array, int]:
        games = store.games[first : first + each]
        count = rollouts if time_used() < (first + len(games)) / total else 1
        board, playout, rules = map(struct, (BOARD, PLAYOUT, PACKED_RULES))
        owners, margins = np.empty((count, POINTS), np.uint8), np.empty(count)
        rng, endings = new_rng(seed, first), np.zeros(len(games), ENDING)
        workspace = _Workspace(board, playout, rules, owners, margins)
        _label(games, store.moves, workspace, tables, no_replies, rng, endings)
        return endings, len(games) * (count < rollouts)

    done, hurried, pool = 0, 0, ThreadPoolExecutor(threads)
    with replacing(path) as file, Progress("Finishing games", lambda: done / max(1, total)) as bar:
        try:
            for endings, its_hurried in pool.map(label, range(0, total, each)):
                file.write(endings.tobytes())
                done, hurried = done + len(endings), hurried + its_hurried
                bar.update()
        finally:
            pool.shutdown(cancel_futures=True)
    return hurried


class _Workspace(NamedTuple):
    board: Board
    playout: Playout
    rules: PackedRules
    owners: Array  # uint8[rollouts, POINTS]
    margins: Array  # float64[rollouts], for Black.


@kernel
def _label(
    games: Array,
    moves: Array,
    workspace: _Workspace,
    tables: Tables,
    no_replies: Array,
    rng: Array,
    endings: Array,
) -> None:
    """Play rollouts from each game's last position, and fill in its ending."""
    board, playout, rules, owners, margins = workspace
    for number, game in enumerate(games):
        replay(board, game, moves, game.length)
        rules.komi, rules.territory = game.komi, game.territory
        for index in range(len(margins)):
            roll_out(playout, board, tables, no_replies, 0.0, rng)
            area = count_area(playout.board.colour, owners[index])
            margins[index] = area - area_komi(board, rules)
        _summarise(game, owners, margins, endings[number])


@inline
def _disagreement(game: Struct, margin: float) -> float:
    """Return by how many points a rollout's margin misses the recorded result."""
    if not np.isnan(game.margin):
        return abs(margin - game.margin)
    if game.winner == EMPTY:
        return 0.0
    return max(0.0, _CLEAR_LEAD * game.width - sign(game.winner) * margin)


@kernel
def _summarise(game: Struct, owners: Array, margins: Array, ending: Struct) -> None:
    """Fill in `ending` with the mean of the better half of the rollouts."""
    ranked, kept = len(margins), 0
    for index in range(ranked):
        better = 0
        for other in range(ranked):
            better += _disagreement(game, margins[other]) < _disagreement(game, margins[index])
        owners[index, 0] = 2 * better < ranked  # Point 0 is off the board, so it can hold a flag.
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
