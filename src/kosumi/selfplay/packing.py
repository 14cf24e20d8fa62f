"""Packing finished games into a corpus, which is the result of a worker's job."""

import time
from typing import NamedTuple

import numpy as np

from kosumi.board.areas import count_area, count_with_pass_alive
from kosumi.board.geometry import BLACK, EMPTY, POINTS, SIGNS, WHITE, grid
from kosumi.board.stones import Board
from kosumi.dataset.corpus import Corpus
from kosumi.dataset.endings import ENDING, FULL_OWNERSHIP
from kosumi.dataset.store import GAME
from kosumi.jit.kernels import Array


class JobResult(NamedTuple):
    """The games that a worker has played for one job, and the time that they took."""

    number: int  # The number of the job.
    corpus: Corpus
    cpu_seconds: float
    network_seconds: float  # The part of that time that went into the network.


def longest_game(size: int, is_tromp_taylor: bool = False) -> int:
    """Return the move at which a game is counted as it stands. This also ends any endless cycle."""
    return (2 if is_tromp_taylor else 3) * size * size  # The first is AlphaGo Zero's limit.


def job_result(
    number: int, games: list[Corpus], cpu_at_start: float, network_seconds: float
) -> JobResult:
    """Return the result of a job that began at this reading of `time.process_time`."""
    return JobResult(
        number, Corpus.join(games), time.process_time() - cpu_at_start, network_seconds
    )


def pack_game(
    board: Board,
    komi: float,
    moves: Array,
    targets: Array,
    resigned: int = EMPTY,
    is_tromp_taylor: bool = False,
) -> Corpus:
    """Return a corpus of one game. It is counted by area, unless `resigned` names a colour."""
    size, length = int(board.width), int(board.move_number)
    game, ending = np.zeros(1, GAME), np.zeros(1, ENDING)
    margin = np.nan
    if resigned == EMPTY:
        owners = np.empty(POINTS, np.uint8)
        if is_tromp_taylor:
            margin = count_area(board.colour, owners) - komi
        else:
            margin = count_with_pass_alive(board, False, owners) - komi
        ending["ownership"][0, : size * size] = FULL_OWNERSHIP * SIGNS[owners[grid(size).ravel()]]
    black_won, white_won = margin > 0 or resigned == WHITE, margin < 0 or resigned == BLACK
    game["winner"] = BLACK * black_won + WHITE * white_won
    game["width"], game["length"], game["komi"] = size, length, komi
    game["margin"] = ending["margin"] = margin
    return Corpus(game, moves[:length].copy(), ending, targets[:length].copy())
