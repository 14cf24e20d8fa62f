"""Prepared games: one compact file with records that are already read, checked and labelled.

Reading a large collection and judging its endings takes minutes. With this file that is done once,
at home, and a run on a rented machine can begin to learn at once.
"""

import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from kosumi.base.arrays import ArrayFormat
from kosumi.base.errors import KosumiError
from kosumi.base.files import write_atomically
from kosumi.board.geometry import BLACK, EMPTY, MAX_SIZE, MIN_SIZE, POINTS, WHITE
from kosumi.board.stones import BOARD
from kosumi.dataset.endings import ENDING
from kosumi.dataset.store import GAME, RunJobs, Store, is_legal, pack, write_store
from kosumi.game.packed_rules import pack_rules
from kosumi.game.rules import LENIENT
from kosumi.jit.kernels import Array, struct

SUFFIX = ".npz"
_FORMAT = ArrayFormat("a file of prepared games", "prepared_format", 1)


def prepare_games(
    paths: Iterable[Path], out: Path, label: Callable[[Store], Array], run_jobs: RunJobs
) -> tuple[int, int, list[str]]:
    """Write the records under `paths` to `out`. `label` returns their endings.

    Returns how many games it has, how many duplicates were left out, and why others were.
    """
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        store = pack(paths, Path(name), run_jobs)
        causes = store.unusable_games()
        if not len(store.games):
            raise KosumiError(": ".join(["there is no usable game", *causes[:1]]))
        _FORMAT.write(out, {"games": store.games, "moves": store.moves, "endings": label(store)})
        return len(store.games), store.duplicates, causes


def unpack_prepared(path: Path, folder: Path, endings_path: Path) -> Store:
    """Turn a file of prepared games into a store in `folder`, and a file of endings."""
    with _FORMAT.reading(path) as arrays:
        games, moves, endings = arrays["games"], arrays["moves"], arrays["endings"]
        if not _is_sound(games, moves, endings):
            raise ValueError
    write_atomically(endings_path, endings.tobytes())
    return write_store(folder, games, moves, [], 0)


def _is_sound(games: Array, moves: Array, endings: Array) -> bool:
    """Check all that kernels rely on, since the file may come from anyone."""
    kinds = [(array.dtype, array.ndim) for array in (games, moves, endings)]
    if kinds != [(GAME, 1), (np.dtype("<u2"), 1), (ENDING, 1)] or len(games) != len(endings):
        return False
    starts, lengths = games["start"], games["setup"].astype(np.int64) + games["length"]
    conditions = (
        (games["width"] >= MIN_SIZE) & (games["width"] <= MAX_SIZE),
        (games["setup"] >= 0) & (games["length"] > 0),
        (starts >= 0) & (starts <= len(moves) - lengths),
        np.isin(games["winner"], (EMPTY, BLACK, WHITE)),
        np.isfinite(games["komi"]) & np.isfinite(endings["margin"]),
        (moves >= BLACK * POINTS) & (moves < (WHITE + 1) * POINTS),
    )
    board, rules, no_history = struct(BOARD), pack_rules(LENIENT, 0), np.empty(0, np.int64)
    fields = (each.tolist() for each in (games["width"], starts, lengths, games["setup"]))
    return all(condition.all() for condition in conditions) and all(
        is_legal(board, rules, size, moves[start : start + length], setup, no_history)
        for size, start, length, setup in zip(*fields, strict=True)
    )
