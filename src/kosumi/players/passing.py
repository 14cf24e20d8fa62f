"""When to pass.

Game records seldom show a pass, and under area scoring a needless move costs nothing. So a search
neither passes in time nor can be trusted when it does, and the count decides instead:

- If the opponent has passed and the board is finished, pass too, and end the game.
- Otherwise play where something is open, then fill the dame, and then pass.

The count is the same at every level of play. Only a search that has found something that the
count cannot see, a win or a threat, may overrule it.
"""

import math

import numpy as np

from kosumi.board.geometry import COLUMN, EMPTY, POINTS, ROW, sign
from kosumi.board.tactics import is_eye
from kosumi.game.game import Game, after_move, chains_at, position_of
from kosumi.game.notation import other, parse_move
from kosumi.game.score import neighbours_of
from kosumi.mcts.result import MoveResult, SearchResult
from kosumi.mcts.search import Search
from kosumi.scoring.dame import is_safe
from kosumi.scoring.dead_stones import (
    HURRIED,
    MOST_OPEN,
    QUICK,
    SETTLED,
    THOROUGH,
    ScoredPosition,
    score_position,
    with_agreed_dead_stones,
)
from kosumi.scoring.ownership import estimate_ownership

SECONDS_TO_COUNT = 1.5e-4  # About how long a quick count takes for each point of the board.
_MOST_PASSES = 3  # An opponent who has passed so often is not asked to settle small things.
_LEAD_ERROR = 0.15  # The error of a search's lead near the end, in widths of the board.
# A network is never quite sure of dead stones, so it expects a gain from capturing them. A large
# lead often includes many dead stones, so this share of the lead is added to the error above.
_DOUBTED_SHARE = 0.01
_TRIAL_VISITS = 48  # For the short search that tries a move out.
# A strong network is slow, but it needs fewer visits, and its figures are worth following closely.
_STRONG_TRIAL_VISITS, _STRONG_LEAD_ERROR, _WIN_RATE_ERROR = 4, 0.75, 0.03
# The evaluations that a strong network needs after its search: one of ownership, eight for the
# count, those of the trial search, and one to spare.
EVALUATIONS_TO_DECIDE = 1 + 8 + _STRONG_TRIAL_VISITS + 1


def move_or_pass(
    game: Game, result: SearchResult, search: Search, seconds: float = math.inf
) -> str:
    """Return the move to play after a search: its best move, a more useful one, or a pass.

    The count is made coarser if it would otherwise take more than `seconds`.
    """
    best = next(move for move in result.moves if move.move == result.best_move)
    ends_game = position_of(game).board.passes > 0
    if not ends_game and best.move != "pass":  # For most moves, one look saves making a count.
        is_open = abs(estimate_ownership(game, search.model, quick=True)) < SETTLED
        point = parse_move(best.move, game.size)
        if is_open[ROW[point], COLUMN[point]] or is_open.mean() > MOST_OPEN:
            return best.move
    counts = seconds / (SECONDS_TO_COUNT * game.size**2)  # A thorough count takes ten quick ones.
    effort = THOROUGH if ends_game and counts > 10 else QUICK if counts > 1 else HURRIED
    visits = _STRONG_TRIAL_VISITS if search.model.capabilities.is_strong_judge else _TRIAL_VISITS
    visits = 1 if effort is HURRIED else visits
    counted = score_position(with_agreed_dead_stones(game), search.model, effort)
    if ends_game and _accepts_pass(game, counted, best):
        move = "pass"
    else:
        move = _useful_move(game, counted, result, best)
        if move != best.move and _search_overrules(game, counted, best, move, search, visits):
            move = best.move
    if move == "pass" and game.rules.dead_stones == "captured":
        move = _cleanup_move(game, counted, result, search, max(1, visits // 4))
    return move if any(move == allowed.move for allowed in result.moves) else best.move


def _accepts_pass(game: Game, counted: ScoredPosition, best: MoveResult) -> bool:
    """Return whether to end the game, now that the opponent has passed."""
    insists = game.moves.count((other(game.to_play), "pass")) >= _MOST_PASSES
    if not (counted.is_finished or (counted.is_decided and insists)):
        return False
    margin = sign(position_of(game).board.to_play) * counted.margin
    dame_can_win = game.rules.scoring == "area" and margin + len(counted.dame) > 0
    search_wins = best.least_win_rate > 0.5 and bool(counted.open or not insists)
    return margin > 0 or not (dame_can_win or search_wins)


def _useful_move(
    game: Game, counted: ScoredPosition, result: SearchResult, best: MoveResult
) -> str:
    """Return the search's favourite among the open points and the dame, or else a pass."""
    board, is_open = position_of(game).board, np.zeros(POINTS, bool)
    mover = int(board.to_play)
    is_open[[parse_move(name, game.size) for name in counted.open + counted.dame]] = True
    at_stones = neighbours_of(is_open & (board.colour != EMPTY))
    if (is_open | at_stones)[parse_move(best.move, game.size)]:
        return best.move
    # A move that the search did not choose must do no harm.
    is_useful = at_stones | (is_open & (counted.score.owners != mover))
    for move in result.moves:
        point = parse_move(move.move, game.size)
        if is_useful[point] and is_safe(board, point, mover) and not is_eye(board, point, mover):
            return move.move
    return "pass"


def _search_overrules(
    game: Game, counted: ScoredPosition, best: MoveResult, move: str, search: Search, visits: int
) -> bool:
    """Return whether to play the search's `best` move, though the count prefers `move`."""
    board, point = position_of(game).board, parse_move(best.move, game.size)
    if best.move == "pass":
        return False
    if not best.visits:  # It cannot read, so it answers an invasion, which costs no points.
        is_invaded = counted.score.owners[board.last_move] == board.to_play
        return bool(is_invaded) and not is_eye(board, point, int(board.to_play))
    if move == "pass" and board.passes:  # The search's own figure for this pass ignores the count.
        return best.least_win_rate > 0.5 > sign(board.to_play) * counted.margin
    if counted.open and counted.score.owners[point] != board.to_play:
        return True  # It may be a ko threat.
    reply, network = search.run(after_move(game, move), visits), search.model.capabilities
    points_lost, win_rate_lost = best.lead + reply.lead, best.win_rate - (1 - reply.win_rate)
    if (network.is_strong_judge or not network.has_lead) and win_rate_lost > _WIN_RATE_ERROR:
        return True
    # A small network cannot see the point that a needless defence costs, but it sees a real threat.
    error = _LEAD_ERROR * game.size + _DOUBTED_SHARE * max(0.0, best.lead)
    return points_lost > (_STRONG_LEAD_ERROR if network.is_strong_judge else error)


def _cleanup_move(
    game: Game, counted: ScoredPosition, result: SearchResult, search: Search, visits: int
) -> str:
    """Return a move towards capturing the opponent's dead stones, or a pass if there are none."""
    board = position_of(game).board
    mover, side = int(board.to_play), sign(board.to_play)
    dead = chains_at(game, [chain[0] for chain in counted.dead])
    liberties = neighbours_of(dead & (board.colour != mover))
    # If no liberty can be filled yet, one of the chains around them must first be connected.
    around = np.isin(board.chain, board.chain[neighbours_of(liberties) & (board.colour == mover)])
    connections = neighbours_of(around) & (counted.score.owners == mover)
    is_risky = {}
    for move in result.moves:
        point = parse_move(move.move, game.size)
        if liberties[point] or (connections[point] and not is_eye(board, point, mover)):
            is_risky[move.move] = not (liberties[point] and is_safe(board, point, mover))
    leads = {"pass": side * game.score()}  # If every move is costly, the stones may have to stay.
    for name in sorted(is_risky, key=is_risky.__getitem__)[: game.size]:
        leads[name] = -search.run(after_move(game, name), visits).lead
        if leads[name] >= side * counted.margin - 2 * _LEAD_ERROR * game.size:
            return name
    return max(leads, key=leads.__getitem__)
