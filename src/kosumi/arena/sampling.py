"""Drawing positions from game records, to measure a model on them."""

import contextlib
import tempfile
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kosumi.base.errors import KosumiError
from kosumi.base.progress import Progress, say
from kosumi.board.geometry import PASS
from kosumi.board.stones import BOARD
from kosumi.dataset.store import Store, pack, point_of, replay, stored_move
from kosumi.game.game import Position
from kosumi.game.packed_rules import PACKED_RULES
from kosumi.jit.kernels import Array, struct

_MOST_CAUSES_SHOWN = 20


class SampledPosition(NamedTuple):
    """A position, with the move that was played in it and the colour that won the game."""

    position: Position  # Stored games keep no ko rule, so it has simple ko and needs no history.
    played: int
    winner: int


@contextlib.contextmanager
def temporary_store(paths: Sequence[Path]) -> Iterator[Store]:
    """Pack the records at `paths`, and say which games were left out."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        store = pack(paths, Path(folder))
        unusable = store.unusable_games()
        for cause in unusable[:_MOST_CAUSES_SHOWN]:
            say(f"Left out {cause}")
        if len(unusable) > _MOST_CAUSES_SHOWN:
            say(f"Left out {len(unusable) - _MOST_CAUSES_SHOWN:,} more, which --json lists.")
        yield store


def measure_sample(
    store: Store,
    sizes: Collection[int],
    held_out: bool,
    positions: int,
    threads: int,
    measure: Callable[[SampledPosition], Sequence[float]],
) -> list[Array]:
    """Measure positions drawn uniformly, without repeats. Those where a player passed are skipped.

    The result has one float64[positions, measures] for each game that had a position measured.
    """
    games = store.games[np.isin(store.games["width"], list(sizes))]
    games = games[games["held_out"]] if held_out else games
    ends = np.cumsum(games["length"], dtype=np.int64)
    total = int(ends[-1]) if len(ends) else 0
    drawn = np.sort(np.random.default_rng(0).choice(total, min(positions, total), replace=False))
    chosen, firsts = np.unique(np.searchsorted(ends, drawn, side="right"), return_index=True)

    def measure_game(place: int, drawn: Array) -> Array:
        game, board, rules, rows = games[place], struct(BOARD), struct(PACKED_RULES), []
        rules.komi, rules.territory = game["komi"], game["territory"]
        for number in (drawn - ends[place] + game["length"]).tolist():
            if (played := point_of(stored_move(game, store.moves, number))) != PASS:
                replay(board, game, store.moves, number)
                position = Position(board, rules, np.zeros(0, np.int64))
                rows.append(measure(SampledPosition(position, played, int(game["winner"]))))
        return np.array(rows, float)

    by_game: list[Array] = []
    with (
        ThreadPoolExecutor(threads) as pool,
        Progress("Evaluating", lambda: len(by_game) / max(1, len(chosen))) as progress,
    ):
        for measurements in pool.map(measure_game, chosen, np.split(drawn, firsts[1:])):
            by_game.append(measurements)
            progress.update()
    if not any(map(len, by_game)):
        raise KosumiError(f"found no {'held-out' if held_out else 'usable'} game to evaluate")
    return list(filter(len, by_game))
