"""Playing the last small moves of a game, which records leave out.

They are the neutral points, the connections that those force, and a last ko. They are worth a
point or two, and many games are won by less.
"""

import numpy as np

from kosumi.board.geometry import EMPTY, SIGNS, SYMMETRIES, grid, opponent
from kosumi.game.game import Game, chains_at, position_of
from kosumi.game.notation import move_name
from kosumi.game.score import beside, surroundings
from kosumi.jit.kernels import Array
from kosumi.nn.model import Model
from kosumi.scoring.dame import is_safe
from kosumi.scoring.dead_stones import ScoredPosition, ScoringEffort, score_position

_FIRM = 0.6  # Ownership.
_MOST_IN_DOUBT = 0.25  # Of the board. With more, the game is still being played.
_URGENT = 0.5  # A prior at which a move is played even inside territory.
_TRIES = 5
_EFFORT = ScoringEffort(rollouts=24, all_symmetries=False, visits=0, retries=True)
_MOST_STONES_CHANGED = 3  # In their status. More would mean a mistake, and no small move.
_MOST_MOVES = 0.3  # Times the board's area.


def is_decided(game: Game, counted: ScoredPosition) -> bool:
    """Is it known who will own nearly all of the board?"""
    ownership = counted.ownership.mean(0)[grid(game.size)]
    return bool(np.mean(abs(ownership) < _FIRM) <= _MOST_IN_DOUBT)


def finish(game: Game, counted: ScoredPosition, model: Model) -> tuple[Game, ScoredPosition]:
    """The game with the network's small moves added, and its count: the middle one of several."""
    dead = chains_at(game, [chain[0] for chain in counted.dead])
    colours, endings = position_of(game).board.colour, []
    stones = SIGNS[colours] != 0
    for symmetry in range(_TRIES):
        ended = _play_on(game, dead, counted.ownership.mean(0), model, symmetry)
        if ended.moves == game.moves:
            return game, counted
        again = score_position(ended, model, _EFFORT)
        dies = stones & (again.score.owners != colours)
        if np.count_nonzero(dies != dead) <= _MOST_STONES_CHANGED:
            endings.append((ended, again))
    endings.sort(key=lambda ending: ending[1].margin)
    return endings[len(endings) // 2] if endings else (game, counted)


def _play_on(start: Game, dead: Array, ownership: Array, model: Model, symmetry: int) -> Game:
    game, points, passes = start.copy(), grid(start.size).ravel(), 0
    for number in range(int(_MOST_MOVES * len(points))):
        position = position_of(game)
        board, mover = position.board, int(position.board.to_play)
        board.passes, dead = 0, dead & (board.colour != EMPTY)
        owners, mine = surroundings(board, dead), SIGNS[mover] * ownership
        in_atari = (board.liberties[board.chain] == 1) & ~dead
        captures = beside(in_atari & (board.colour == opponent(mover)))
        priors = model.glance(position, (symmetry + number) % SYMMETRIES)[0].ravel()
        is_urgent = (priors > _URGENT) & (number > 0) & (passes == 0)
        is_open = ((owners == EMPTY) & (mine > -_FIRM)) | beside(in_atari)
        is_wanted = is_open[points] | (is_urgent & (owners[points] == mover))
        # Land with a gap in its border is filled last, as that costs a point.
        is_last = ((owners == EMPTY) & (mine > _FIRM))[points] & (priors < _URGENT)
        ranked = points[np.lexsort((-priors, is_last))]
        moves = (
            move_name(point, game.size)
            for point in ranked[np.isin(ranked, points[is_wanted])].tolist()
            if captures[point] or is_safe(board, point, mover)
        )
        move = next(filter(game.is_legal, moves), "pass")
        if (passes := passes + 1 if move == "pass" else 0) == 2:
            game.undo()
            break
        game.play(move)
    return game
