"""Playing the last small moves of a game, which most records leave out.

These are the dame, the connections that filling them forces, and perhaps a last ko. They are
worth a point or two, and many games are won by less.
"""

import numpy as np

from kosumi.board.geometry import EMPTY, SIGNS, SYMMETRIES, grid, opponent, sign
from kosumi.game.game import Game, chains_at, position_of
from kosumi.game.notation import move_name
from kosumi.game.score import neighbours_of, surrounding_owners
from kosumi.jit.kernels import Array
from kosumi.nn.model import Model
from kosumi.scoring.dame import is_safe
from kosumi.scoring.dead_stones import MOST_OPEN, QUICK, ScoredPosition, score_position
from kosumi.scoring.orientation import canonical_orientations

_OWNED = 0.6  # A neutral point with this ownership lies behind a gap in somebody's border.
_URGENT = 0.5  # A move with this prior is played even inside the player's own territory.
_ENDINGS = 5  # How many are tried, each with other symmetries of the board.
_MOST_STONES_CHANGED = 3  # If more stones change their status, the ending had a mistake.
_MOST_MOVES = 0.3  # As a share of the board's area.


def is_nearly_finished(game: Game, counted: ScoredPosition) -> bool:
    """Return whether it is known who will own nearly all of the board."""
    return bool(np.mean(abs(counted.ownership[grid(game.size)]) < _OWNED) <= MOST_OPEN)


def finish(game: Game, counted: ScoredPosition, model: Model) -> tuple[Game, ScoredPosition]:
    """Let the network play the small moves in several ways, and return the median ending."""
    dead = chains_at(game, [chain[0] for chain in counted.dead])
    board, endings = position_of(game).board, []
    for symmetry in range(_ENDINGS):
        ended = _play_small_moves(game, dead, counted.ownership, model, symmetry)
        if ended.moves == game.moves:
            return game, counted
        recounted = score_position(ended, model, QUICK._replace(retries=True))
        dies = (SIGNS[board.colour] != 0) & (recounted.score.owners != board.colour)
        if np.count_nonzero(dies != dead) <= _MOST_STONES_CHANGED:
            endings.append((ended, recounted))
    endings.sort(key=lambda ending: sign(board.to_play) * ending[1].margin)
    return endings[len(endings) // 2] if endings else (game, counted)


def _play_small_moves(
    start: Game, dead: Array, ownership: Array, model: Model, symmetry: int
) -> Game:
    """Play the network's favourites among the dame and ataris until neither player has one."""
    game, points, passes = start.copy(), grid(start.size).ravel(), 0
    orientation = canonical_orientations(start)[0]
    tie_breaks = orientation.turn_back(np.arange(len(dead)))[points]
    for number in range(int(_MOST_MOVES * len(points))):
        position = position_of(game)
        board, mover = position.board, int(position.board.to_play)
        board.passes, dead = 0, dead & (board.colour != EMPTY)
        owners, mine = surrounding_owners(board, dead), SIGNS[mover] * ownership
        in_atari = (board.liberties[board.chain] == 1) & ~dead
        captures = neighbours_of(in_atari & (board.colour == opponent(mover)))
        view = orientation.then((symmetry + number) % SYMMETRIES)
        priors = model.policy_and_ownership(position, view)[0].ravel()
        is_urgent = (priors > _URGENT) & (number > 0) & (passes == 0)
        is_open = ((owners == EMPTY) & (mine > -_OWNED)) | neighbours_of(in_atari)
        is_wanted = is_open[points] | (is_urgent & (owners[points] == mover))
        # The points behind a gap in the mover's border come last, as filling one costs a point.
        is_last = ((owners == EMPTY) & (mine > _OWNED))[points] & (priors < _URGENT)
        ranked = points[np.lexsort((tie_breaks, -priors, is_last))]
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
