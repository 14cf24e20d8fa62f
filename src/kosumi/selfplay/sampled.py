"""Games with no search, in which each move is drawn from a policy network, as AlphaGo's were."""

import dataclasses
import time

import numpy as np

from kosumi.base.chance import fraction, new_dice
from kosumi.base.jit import Array, Struct, kernel, structs
from kosumi.board.geometry import BLACK, PASS, index_of
from kosumi.board.stones import BOARD, clear, is_playable, play
from kosumi.board.tactics import is_eye
from kosumi.dataset.corpus import ADVICE, WHOLE_SHARE
from kosumi.dataset.samples import symmetry_in_play
from kosumi.dataset.store import stored_moves
from kosumi.features.encoder import Inputs, encode, new_inputs
from kosumi.game.rules import Rules
from kosumi.game.terms import new_terms
from kosumi.model.file import ModelFile
from kosumi.model.networks import Networks
from kosumi.rollout.rollouts import uniform_move
from kosumi.selfplay.packing import Harvest, harvest, pack_game

SIMPLE_RULES = Rules(ko="simple")
AT_RANDOM = -1
_MOST_ROWS = 32  # To one call of a network.


@dataclasses.dataclass(frozen=True, kw_only=True)
class SampledGames:
    """A job. A player passes only when every other move would fill an eye of its own."""

    number: int
    models: tuple[ModelFile, ...]
    movers: Array  # int8[games, longest_game]: the model that makes each move, or AT_RANDOM.
    kept: Array  # bool[games, longest_game]: the positions that are to be learned from.
    size: int
    komi: float
    seed: tuple[int, ...]
    device: str | None = None


def play_sampled_games(job: SampledGames) -> Harvest:
    started, network_seconds = time.process_time(), 0.0
    networks = [Networks(model, device=job.device) for model in job.models]
    inputs = [new_inputs(model.encoder, _MOST_ROWS, job.size) for model in job.models]
    boards, moves = structs(BOARD, len(job.movers)), np.zeros(job.movers.shape, np.uint16)
    terms, dice = new_terms(SIMPLE_RULES, job.komi), new_dice(*job.seed)
    for board in boards:
        clear(board, job.size)
    for move_number, movers in enumerate(job.movers.T):
        playing = boards["passes"] < 2
        if not playing.any():
            break
        for game in np.flatnonzero(playing & (movers == AT_RANDOM)):
            play(boards[game], uniform_move(boards[game], dice), int(boards[game].to_play))
        for number, network in enumerate(networks):
            due = np.flatnonzero(playing & (movers == number))
            for first in range(0, len(due), _MOST_ROWS):
                games = due[first : first + _MOST_ROWS]
                _encode_games(boards, games, terms, inputs[number])
                asked = time.process_time()
                policy = network.evaluate(inputs[number], len(games), value=False).policy
                network_seconds += time.process_time() - asked
                _play_drawn_moves(boards, games, policy, dice)
        moves[:, move_number] = boards["last_move"]

    advice = np.zeros(moves.shape, ADVICE)
    advice["moves"][..., 0], advice["shares"][..., 0] = moves, WHOLE_SHARE * job.kept
    stored = stored_moves(BLACK + np.arange(len(moves.T)) % 2, moves)
    ended = [pack_game(board, job.komi, stored[at], advice[at]) for at, board in enumerate(boards)]
    return harvest(job.number, ended, started, network_seconds)


@kernel
def _encode_games(boards: Array, games: Array, terms: Struct, inputs: Inputs) -> None:
    for row, game in enumerate(games):
        encode(boards[game], terms, symmetry_in_play(boards[game]), inputs, row)


@kernel
def _play_drawn_moves(boards: Array, games: Array, policy: Array, dice: Array) -> None:
    """The largest sum of a logit and Gumbel noise is a draw from the softmax."""
    for row, game in enumerate(games):
        board = boards[game]
        best, best_score, symmetry = PASS, -np.inf, symmetry_in_play(board)
        for point in board.empties[: board.empty_count]:
            score = policy[row, index_of(point, board.width, symmetry)]
            score -= np.log(-np.log(fraction(dice)))
            if (
                score > best_score
                and is_playable(board, point, board.to_play)
                and not is_eye(board, point, board.to_play)
            ):
                best, best_score = point, score
        play(board, best, board.to_play)
