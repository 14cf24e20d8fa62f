"""A null-window alpha-beta search to a fixed depth, whose wins are proofs.

The search answers one query: can one player, the prover, reach a target margin whatever the other
does? A position at which the depth runs out counts as lost for the prover. So a win is a proof,
but a loss is final only if the depth limit played no part in it. The prover's less likely moves
use up more depth, which is known as late move reduction.

Ko fights are settled by naming a komaster: a player who may retake a ko at once, as if after a ko
threat, a limited number of times.

The search keeps its own stack of frames instead of recursing, so that it can pause for Python to
check the time or to call the network.
"""

from typing import NamedTuple

import numpy as np

from kosumi.board.geometry import BLACK, EMPTY, NO_POINT, PASS, POINTS, WHITE, opponent, sign
from kosumi.board.stones import BOARD, is_suicide, play
from kosumi.board.tactics import stones_after
from kosumi.jit.kernels import Array, Struct, copy_struct, inline, kernel, signed, struct, structs
from kosumi.solver.ordering import heuristic_score
from kosumi.solver.problem import MOST_POINTS, Problem, static_bounds, stones_of
from kosumi.solver.transposition_table import (
    FINAL,
    FOOTPRINT,
    KEY,
    NO_INDEX,
    PASS_INDEX,
    clear_footprint,
    find_entry,
    has_key,
    index_of_point,
    matches_footprint,
    new_table,
    set_stones,
    transform_footprint,
    widen_footprint,
)

MOST_PLIES = 400
PAUSED, NEEDS_ORDERING, FINISHED = range(3)
_NO_REPETITION = MOST_PLIES + 1
_FIRST, _SECOND = 1e6, 1e5  # Ordering scores that put a move ahead of all ordinary ones.

# One position on the path that is being searched. Margins are from the prover's view.
_FRAME = np.dtype(
    [
        ("board", BOARD),
        ("stones", np.int64, (3,)),  # A bit set for each colour.
        ("key", KEY),
        ("footprint", FOOTPRINT),
        ("moves", np.uint16, (MOST_POINTS + 1,)),
        ("scores", np.float32, (MOST_POINTS + 1,)),
        ("symmetry", np.int64),  # The symmetry that turns the stones into the key.
        ("threats", np.int64),  # The komaster's remaining ko threats.
        # How often the other player may still pass during a ko without ending the game. With no
        # limit, it could wait for ever in a double ko.
        ("waits", np.int64),
        ("first_ply", np.int64),  # Superko ignores the positions before this ply.
        ("depth", np.int64),  # The depth that remains.
        ("is_final", np.bool_),  # Whether a deeper search would give the same result.
        ("repeated_ply", np.int64),  # The earliest ply that superko kept the loser from repeating.
        ("began_at", np.int64),  # The count of positions when this frame was entered.
        *((name, np.int64) for name in ("count", "tried", "margin", "best_move")),
    ],
    align=True,
)
_QUERY = np.dtype(
    [
        *((name, np.int64) for name in ("prover", "target", "root", "ply", "positions")),
        ("komaster", np.int64),  # A colour, or EMPTY if nobody has ko threats.
        ("work_for_network", np.int64),  # The network orders a position that took this much work.
    ]
)


class ProofSearch(NamedTuple):
    """The whole state of a search, in the form that kernels read."""

    problem: Problem
    query: Struct
    frames: Array  # _FRAME[plies]. The frames before the query's root are the game's history.
    table: Array


def new_search(problem: Problem, table_bytes: int) -> ProofSearch:
    """Allocate a search of the problem, with an empty transposition table."""
    frames = structs(_FRAME, MOST_PLIES + 1)
    return ProofSearch(problem, struct(_QUERY), frames, new_table(table_bytes))


@kernel
def begin_search(search: ProofSearch, depth: int) -> None:
    """Start on the query. This lists the root's moves, which `order_moves` may then reorder."""
    query = search.query
    frame = search.frames[query.root]
    frame.symmetry = set_stones(frame.key, frame.stones, search.problem, frame.board)
    query.ply, frame.depth = query.root, min(depth, MOST_PLIES - query.root)
    _set_state(search, frame)
    _list_moves(search, frame, search.table[find_entry(search.table, frame.key)])


@kernel
def continue_search(search: ProofSearch, positions: int) -> int:
    """Search on, and return why it stopped.

    That is PAUSED after `positions` steps, NEEDS_ORDERING at a position whose moves the network
    should order, and FINISHED when the root's frame has the result.
    """
    query, frames = search.query, search.frames
    for _ in range(positions):
        ply = query.ply
        frame = frames[ply]
        is_prover = frame.board.to_play == query.prover
        if frame.tried < frame.count and is_prover != (frame.margin >= query.target):
            child = frames[ply + 1]
            repeated_ply = make_move(search, ply, _next_move(frame))
            if repeated_ply != _NO_REPETITION:
                frame.repeated_ply = min(frame.repeated_ply, repeated_ply)
                frame.tried += 1
                continue
            query.positions += 1
            child.depth = frame.depth - 1 - (_late_move_reduction(frame.tried) if is_prover else 0)
            work = _enter(search, ply + 1)
            if work < 0:
                _back_up(query, frame, child)
                continue
            query.ply += 1
            if work >= query.work_for_network:
                return NEEDS_ORDERING
        elif ply == query.root:
            return FINISHED
        else:
            _store(search, ply)
            query.ply -= 1
            _back_up(query, frames[ply - 1], frame)
    return PAUSED


@inline
def _late_move_reduction(rank: int) -> int:
    """Return the extra depth that a move uses up, if `rank` moves were tried before it."""
    return min(rank, 4)


@kernel
def make_move(search: ProofSearch, ply: int, move: int) -> int:
    """Play the move into the next frame. Return the ply that it repeats, or `_NO_REPETITION`."""
    frame, child = search.frames[ply], search.frames[ply + 1]
    board, komaster = frame.board, search.query.komaster
    copy_struct(child.board, board)
    play(child.board, move, board.to_play)
    child.symmetry = set_stones(child.key, child.stones, search.problem, child.board)
    child.threats, child.waits, child.first_ply = frame.threats, frame.waits, frame.first_ply
    # A ko threat and its answer, or a move that waits out a ko, change the board elsewhere. After
    # either, no earlier position can come back.
    if move == board.ko:
        child.threats, child.first_ply = frame.threats - 1, ply + 1
    elif move == PASS and board.ko != NO_POINT and komaster == child.board.to_play and frame.waits:
        child.board.passes, child.waits, child.first_ply = 0, frame.waits - 1, ply + 1
    elif move != PASS:
        for earlier in range(ply, frame.first_ply - 1, -1):
            if _is_same(search.frames[earlier], child):
                return earlier
    return _NO_REPETITION


@inline
def _is_same(frame: Struct, other: Struct) -> bool:
    return frame.stones[BLACK] == other.stones[BLACK] and frame.stones[WHITE] == other.stones[WHITE]


@kernel
def _enter(search: ProofSearch, ply: int) -> int:
    """Set the frame's result and return -1, if the table, the bounds or the depth decide it.

    Otherwise list its moves, and return the work that earlier searches spent on the position.
    """
    query, frame = search.query, search.frames[ply]
    frame.repeated_ply, frame.is_final = _NO_REPETITION, True
    _set_state(search, frame)
    entry = search.table[find_entry(search.table, frame.key)]
    is_known = has_key(entry, frame.key)
    if is_known and _probe(search, ply, entry):
        return -1
    clear_footprint(frame.footprint)
    least, most = static_bounds(search.problem, frame.board)
    if query.prover == WHITE:
        least, most = -most, -least
    if least >= query.target or most < query.target:
        frame.margin = least if least >= query.target else most
        return -1
    if frame.depth <= 0:
        frame.margin, frame.is_final = query.target - 1, False
        return -1
    _list_moves(search, frame, entry)
    return entry.work if is_known else 0


@inline
def _set_state(search: ProofSearch, frame: Struct) -> None:
    """Pack into the key what else identifies the position, such as the ko and the turn."""
    board, query = frame.board, search.query
    ko = (
        PASS_INDEX
        if board.ko == NO_POINT
        else index_of_point(search.problem, board.ko, frame.symmetry)
    )
    state = 0
    for part in (ko, signed(board.to_play), signed(board.passes), frame.threats, frame.waits):
        state = state << 8 | part
    frame.key.state = (state << 8 | query.prover) << 8 | query.komaster


@kernel
def _probe(search: ProofSearch, ply: int, entry: Struct) -> bool:
    """Use the entry's result and return True, if it answers the query and fits this history."""
    query, frame = search.query, search.frames[ply]
    if entry.is_proof != (entry.margin >= query.target) or entry.depth < frame.depth:
        return False
    winner = query.prover if entry.is_proof else opponent(query.prover)
    transform_footprint(frame.footprint, entry.footprint, search.problem, frame.symmetry, 0)
    for earlier in search.frames[frame.first_ply : ply]:
        black, white = earlier.stones[BLACK], earlier.stones[WHITE]
        may_recur = matches_footprint(
            frame.footprint, black, white, stones_of(earlier.board, winner)
        )
        if may_recur and not _is_same(earlier, frame):  # The stored search saw its own root.
            return False
    frame.margin, frame.is_final = entry.margin, entry.depth == FINAL
    return True


@kernel
def _list_moves(search: ProofSearch, frame: Struct, entry: Struct) -> None:
    """List and score the legal moves, and reset the frame's result."""
    problem, query, board = search.problem, search.query, frame.board
    mover = board.to_play
    may_retake = mover == query.komaster and frame.threats > 0
    frame.moves[0], frame.count = PASS, 1
    for point in problem.points[0, : problem.point_count]:
        is_legal = board.colour[point] == EMPTY and (point != board.ko or may_retake)
        if is_legal and is_suicide(board, point, mover):
            is_legal = problem.suicide and stones_after(board, point, mover) > 1
        if is_legal and problem.is_open[mover, point]:
            frame.moves[frame.count] = point
            frame.count += 1
    winning = NO_POINT
    if has_key(entry, frame.key) and entry.index != NO_INDEX:
        winning = PASS if entry.index == PASS_INDEX else problem.points[frame.symmetry, entry.index]
    for index, move in enumerate(frame.moves[: frame.count]):
        frame.scores[index] = _SECOND if move == winning else heuristic_score(board, move)
    if board.passes:  # A second pass ends the game, so it costs nothing to try first.
        frame.scores[0] = _FIRST
    frame.margin = -POINTS if mover == query.prover else POINTS
    frame.tried, frame.best_move, frame.began_at = 0, NO_POINT, query.positions
    frame.repeated_ply, frame.is_final = _NO_REPETITION, True
    clear_footprint(frame.footprint)


@kernel
def order_moves(frame: Struct, scores: Array) -> None:
    """Replace the heuristic scores of the frame's moves by `scores`, float32[POINTS]."""
    for index, move in enumerate(frame.moves[: frame.count]):
        if frame.scores[index] < _SECOND:
            frame.scores[index] = scores[move]


@inline
def _next_move(frame: Struct) -> int:
    """Return the best untried move. Most positions need only one, so the list is not sorted."""
    moves, scores, best = frame.moves, frame.scores, frame.tried
    for index in range(frame.tried + 1, frame.count):
        best = index if scores[index] > scores[best] else best
    moves[frame.tried], moves[best] = moves[best], moves[frame.tried]
    scores[best] = scores[frame.tried]
    return signed(moves[frame.tried])


@kernel
def _back_up(query: Struct, frame: Struct, child: Struct) -> None:
    """Merge a child's result into its parent. A win depends on one move, a loss on them all."""
    mover, move = frame.board.to_play, frame.moves[frame.tried]
    side = sign(mover) * sign(query.prover)
    frame.tried += 1
    frame.margin = side * max(side * frame.margin, side * child.margin)
    if (child.margin >= query.target) == (mover == query.prover):
        frame.best_move, frame.repeated_ply, frame.is_final = move, _NO_REPETITION, True
        clear_footprint(frame.footprint)
        if move != PASS:
            black, white = child.stones[BLACK], child.stones[WHITE]
            widen_footprint(frame.footprint, black, white, stones_of(child.board, mover))
    widen_footprint(
        frame.footprint, child.footprint.black, child.footprint.white, child.footprint.fewest
    )
    frame.repeated_ply = min(frame.repeated_ply, child.repeated_ply)
    frame.is_final &= child.is_final


@kernel
def _store(search: ProofSearch, ply: int) -> None:
    """Store the frame's result in the table, unless it depends on the moves that led here."""
    query, frame = search.query, search.frames[ply]
    if frame.repeated_ply < ply:
        return
    entry = search.table[find_entry(search.table, frame.key)]
    if not has_key(entry, frame.key):
        copy_struct(entry.key, frame.key)
        entry.work, entry.index = 0, NO_INDEX
    entry.work += query.positions - frame.began_at
    entry.margin, entry.is_proof = frame.margin, frame.margin >= query.target
    entry.depth = FINAL if frame.is_final else frame.depth
    transform_footprint(entry.footprint, frame.footprint, search.problem, 0, frame.symmetry)
    if frame.best_move != NO_POINT:
        entry.index = index_of_point(search.problem, frame.best_move, frame.symmetry)
