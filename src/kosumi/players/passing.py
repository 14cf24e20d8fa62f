"""When to pass.

Records seldom show a pass, and a needless move costs nothing by area, so a search alone neither
passes in time nor can be trusted when it does. The count decides: the game is over when counting
the board as it stands gives what the search expects.
"""

import numpy as np

from kosumi.board.geometry import COLUMN, ROW, sign
from kosumi.board.tactics import is_eye
from kosumi.game.game import Game, position_of
from kosumi.game.notation import parse_move
from kosumi.model.model import Model
from kosumi.players.counting import Count, count, expected_ownership
from kosumi.search.result import SearchResult

_FIRM = 0.75  # Ownership at which a point is taken as settled.
_POINTS_OF_DOUBT = 0.3  # Times the board's width: the error of the search's lead at the end.
_MOST_NEUTRAL = 0.15  # Of the board. With more, it is not yet divided.


def move_or_pass(game: Game, result: SearchResult, model: Model) -> str:
    """The search's move while it has a purpose; then a neutral point; then a pass."""
    position = position_of(game)
    board, best = position.board, result.best_move
    mover, opponent_passed = int(board.to_play), board.passes > 0
    point = parse_move(best, game.size)
    if best != "pass" and not opponent_passed:  # A model with no ownership never passes first.
        glance = model.ownership(position, all_symmetries=False)
        if abs(glance[ROW[point], COLUMN[point]]) < _FIRM:
            return best

    now = count(game, model)
    if best in now.neutral:
        return best
    # A neutral point is harmless unless the search has tried it and found otherwise.
    least_lead = result.lead - _POINTS_OF_DOUBT * game.size
    harmless = [m.move for m in result.moves if m.move in now.neutral and m.lead >= least_lead]
    if _is_finished(game, result, now, model):
        return harmless[0] if harmless else best if now.neutral else "pass"
    if best != "pass":
        return best
    # The search would pass, but the count is not what it expects. Play on if that is harmless.
    for move in result.moves:
        point = parse_move(move.move, game.size)
        unsettled = move.move != "pass" and abs(now.ownership[point]) < _FIRM
        if move.move in harmless or (unsettled and move.visits and not is_eye(board, point, mover)):
            return move.move
    return "pass"


def _is_finished(game: Game, result: SearchResult, now: Count, model: Model) -> bool:
    """Is there nothing left to play for but neutral points?"""
    board = position_of(game).board
    margin = sign(int(board.to_play)) * now.margin
    doubt = _POINTS_OF_DOUBT * game.size + len(now.neutral) / 2
    if not model.networks.has_points:
        doubt = np.inf  # Its lead comes from a few rollouts, or from none.
    if len(now.neutral) > _MOST_NEUTRAL * game.size**2 or margin < result.lead - doubt:
        return False
    if margin < 0 and result.win_rate > 0.5 and result.best_move != "pass":
        return False  # The search sees a way to win that the count does not.
    if board.passes and not now.neutral:
        ownership = now.ownership  # A pass ends the game, so no weakness can be used any more.
    else:
        after = game.copy()
        after.play("pass")
        ownership = np.where(
            now.owners * now.ownership < _FIRM, 0, expected_ownership(position_of(after), model)
        )
    counted = now.owners != 0
    return bool(
        (now.owners * ownership)[counted].min(initial=1) >= (0.4 if board.passes else _FIRM)
    )
