"""Games with no search, in which each move is drawn from a policy network's probabilities.

AlphaGo played such games for REINFORCE, and to make its value network's data.
"""

import dataclasses
import time

import numpy as np

from kosumi.board.geometry import BLACK, PASS, index_of
from kosumi.board.stones import BOARD, clear, is_playable, play
from kosumi.board.tactics import is_eye
from kosumi.dataset.augmentation import symmetry_in_play
from kosumi.dataset.corpus import SEARCH_TARGET, WHOLE_SHARE
from kosumi.dataset.store import stored_moves
from kosumi.features.encoder import Inputs, encode, new_inputs
from kosumi.game.packed_rules import pack_rules
from kosumi.game.rules import Rules
from kosumi.jit.kernels import Array, Struct, kernel, structs
from kosumi.jit.rng import new_rng, random_fraction
from kosumi.nn.loading import load_evaluator
from kosumi.nn.model_file import ModelFile
from kosumi.rollout.rollouts import uniform_move
from kosumi.selfplay.packing import JobResult, job_result, pack_game

SIMPLE_RULES = Rules(ko="simple")
AT_RANDOM = -1
MOVES_A_POINT = 1.25  # Such a game has about this many moves for each point of the board.
_MOST_ROWS = 32  # A network gets at most this many positions in one call.


@dataclasses.dataclass(frozen=True, kw_only=True)
class SampledGames:
    """A job of games for `play_sampled_games`."""

    number: int
    models: tuple[ModelFile, ...]
    movers: Array  # int8[games, longest_game]: the model that makes each move, or AT_RANDOM.
    kept: Array  # bool[games, longest_game]: the positions that are to be learned from.
    size: int
    komi: float
    seed: tuple[int, ...]
    device: str | None = None


def play_sampled_games(job: SampledGames) -> JobResult:
    """Play the job's games. A player passes only when any other move would fill its own eye."""
    started, network_seconds = time.process_time(), 0.0
    networks = [load_evaluator(model, device=job.device) for model in job.models]
    inputs = [new_inputs(model.encoder, _MOST_ROWS, job.size) for model in job.models]
    boards, moves = structs(BOARD, len(job.movers)), np.zeros(job.movers.shape, np.uint16)
    rules, rng = pack_rules(SIMPLE_RULES, job.komi), new_rng(*job.seed)
    for board in boards:
        clear(board, job.size)
    for move_number, movers in enumerate(job.movers.T):
        playing = boards["passes"] < 2
        if not playing.any():
            break
        for game in np.flatnonzero(playing & (movers == AT_RANDOM)):
            play(boards[game], uniform_move(boards[game], rng), int(boards[game].to_play))
        for number, network in enumerate(networks):
            due = np.flatnonzero(playing & (movers == number))
            for first in range(0, len(due), _MOST_ROWS):
                games = due[first : first + _MOST_ROWS]
                _encode_games(boards, games, rules, inputs[number])
                called_at = time.process_time()
                policy = network.evaluate(inputs[number], len(games), value=False).policy
                network_seconds += time.process_time() - called_at
                _play_drawn_moves(boards, games, policy, rng)
        moves[:, move_number] = boards["last_move"]

    targets = np.zeros(moves.shape, SEARCH_TARGET)
    targets["moves"][..., 0], targets["shares"][..., 0] = moves, WHOLE_SHARE * job.kept
    stored = stored_moves(BLACK + np.arange(len(moves.T)) % 2, moves)
    ended = [pack_game(board, job.komi, stored[at], targets[at]) for at, board in enumerate(boards)]
    return job_result(job.number, ended, started, network_seconds)


@kernel
def _encode_games(boards: Array, games: Array, rules: Struct, inputs: Inputs) -> None:
    for row, game in enumerate(games):
        encode(boards[game], rules, symmetry_in_play(boards[game]), inputs, row)


@kernel
def _play_drawn_moves(boards: Array, games: Array, policy: Array, rng: Array) -> None:
    """Draw a move in each game from the policy, by the Gumbel-max trick of `temperature.py`."""
    for row, game in enumerate(games):
        board = boards[game]
        best, best_score, symmetry = PASS, -np.inf, symmetry_in_play(board)
        for point in board.empties[: board.empty_count]:
            score = policy[row, index_of(point, board.width, symmetry)]
            score -= np.log(-np.log(random_fraction(rng)))
            if (
                score > best_score
                and is_playable(board, point, board.to_play)
                and not is_eye(board, point, board.to_play)
            ):
                best, best_score = point, score
        play(board, best, board.to_play)
