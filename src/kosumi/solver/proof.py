"""One question, searched to one depth: can the prover have this margin, whatever the other does?

Where the depth runs out the prover loses. So its win is a proof, and its loss is one only if the
depth played no part. The prover's less likely moves use up more of the depth.
"""

from typing import NamedTuple

import numpy as np

from kosumi.board.geometry import BLACK, EMPTY, NO_POINT, PASS, POINTS, WHITE, opponent, sign
from kosumi.board.stones import BOARD, is_suicide, play
from kosumi.board.tactics import stones_after
from kosumi.jit.kernels import Array, Struct, copy_struct, inline, kernel, signed, struct, structs
from kosumi.solver.ordering import quick_rating
from kosumi.solver.problem import MOST_PLACES, Problem, stones_of, sure_bounds
from kosumi.solver.transposition_table import (
    FINAL,
    FOOTPRINT,
    KEY,
    NO_PLACE,
    PASS_PLACE,
    clear_footprint,
    find,
    fits,
    holds,
    new_table,
    place_of,
    set_stones,
    turn_footprint,
    widen,
)

MOST_PLIES = 400
PAUSED, WANTS_ADVICE, ANSWERED = range(3)
_NO_BAN = MOST_PLIES + 1
_FIRST, _SECOND = 1e6, 1e5  # Ratings that no other move has.

# One position of the line that is being read. Margins are the prover's.
_FRAME = np.dtype(
    [
        ("board", BOARD),
        ("stones", np.int64, (3,)),  # By colour, as sets of places.
        ("key", KEY),
        ("footprint", FOOTPRINT),
        ("moves", np.uint16, (MOST_PLACES + 1,)),
        ("ratings", np.float32, (MOST_PLACES + 1,)),
        ("symmetry", np.int64),  # Of the key.
        ("threats", np.int64),  # That the threatener has left.
        ("waits", np.int64),  # That the other has left. A double ko would let it wait for ever.
        ("first_ply", np.int64),  # A position from before it may be repeated.
        ("depth", np.int64),  # Left.
        ("is_final", np.bool_),
        ("banned_by", np.int64),  # The earliest ply whose position the loser might not repeat.
        ("began_at", np.int64),  # The count of positions.
        *((name, np.int64) for name in ("count", "tried", "margin", "best_move")),
    ],
    align=True,
)
_QUESTION = np.dtype(
    [
        *((name, np.int64) for name in ("prover", "target", "root", "ply", "positions")),
        ("threatener", np.int64),  # It may retake a ko at once, while it has threats.
        ("work_for_advice", np.int64),  # A position that took so much is worth the network's time.
    ]
)


class Reader(NamedTuple):
    problem: Problem
    question: Struct
    frames: Array  # _FRAME[plies]. Those before the question's root are its history.
    table: Array


def new_reader(problem: Problem, table_bytes: int) -> Reader:
    frames = structs(_FRAME, MOST_PLIES + 1)
    return Reader(problem, struct(_QUESTION), frames, new_table(table_bytes))


@kernel
def begin(reader: Reader, depth: int) -> None:
    """The root's moves are listed, and may be given advice."""
    question = reader.question
    frame = reader.frames[question.root]
    frame.symmetry = set_stones(frame.key, frame.stones, reader.problem, frame.board)
    question.ply, frame.depth = question.root, min(depth, MOST_PLIES - question.root)
    _set_state(reader, frame)
    _list_moves(reader, frame, reader.table[find(reader.table, frame.key)])


@kernel
def read_on(reader: Reader, positions: int) -> int:
    """It pauses after so many positions, or at one whose moves the network should order."""
    question, frames = reader.question, reader.frames
    for _ in range(positions):
        ply = question.ply
        frame = frames[ply]
        is_prover = frame.board.to_play == question.prover
        if frame.tried < frame.count and is_prover != (frame.margin >= question.target):
            child = frames[ply + 1]
            banned_by = step(reader, ply, _next_move(frame))
            if banned_by != _NO_BAN:
                frame.banned_by = min(frame.banned_by, banned_by)
                frame.tried += 1
                continue
            question.positions += 1
            child.depth = frame.depth - 1 - (_lateness(frame.tried) if is_prover else 0)
            work = _open(reader, ply + 1)
            if work < 0:
                _hear(question, frame, child)
                continue
            question.ply += 1
            if work >= question.work_for_advice:
                return WANTS_ADVICE
        elif ply == question.root:
            return ANSWERED
        else:
            _remember(reader, ply)
            question.ply -= 1
            _hear(question, frames[ply - 1], frame)
    return PAUSED


@inline
def _lateness(rank: int) -> int:
    return min(rank, 4)


@kernel
def step(reader: Reader, ply: int, move: int) -> int:
    """Make the next frame's position. Returns the ply that it repeats, or _NO_BAN."""
    frame, child = reader.frames[ply], reader.frames[ply + 1]
    board, threatener = frame.board, reader.question.threatener
    copy_struct(child.board, board)
    play(child.board, move, board.to_play)
    child.symmetry = set_stones(child.key, child.stones, reader.problem, child.board)
    child.threats, child.waits, child.first_ply = frame.threats, frame.waits, frame.first_ply
    # A threat and its answer, or waiting out a ko, change the board elsewhere.
    if move == board.ko:
        child.threats, child.first_ply = frame.threats - 1, ply + 1
    elif (
        move == PASS and board.ko != NO_POINT and threatener == child.board.to_play and frame.waits
    ):
        child.board.passes, child.waits, child.first_ply = 0, frame.waits - 1, ply + 1
    elif move != PASS:
        for earlier in range(ply, frame.first_ply - 1, -1):
            if _is_same(reader.frames[earlier], child):
                return earlier
    return _NO_BAN


@inline
def _is_same(frame: Struct, other: Struct) -> bool:
    return frame.stones[BLACK] == other.stones[BLACK] and frame.stones[WHITE] == other.stones[WHITE]


@kernel
def _open(reader: Reader, ply: int) -> int:
    """Set the frame's result and return -1; or list its moves, and return its work so far."""
    question, frame = reader.question, reader.frames[ply]
    frame.banned_by, frame.is_final = _NO_BAN, True
    _set_state(reader, frame)
    entry = reader.table[find(reader.table, frame.key)]
    is_known = holds(entry, frame.key)
    if is_known and _recall(reader, ply, entry):
        return -1
    clear_footprint(frame.footprint)
    least, most = sure_bounds(reader.problem, frame.board)
    if question.prover == WHITE:
        least, most = -most, -least
    if least >= question.target or most < question.target:
        frame.margin = least if least >= question.target else most
        return -1
    if frame.depth <= 0:
        frame.margin, frame.is_final = question.target - 1, False
        return -1
    _list_moves(reader, frame, entry)
    return entry.work if is_known else 0


@inline
def _set_state(reader: Reader, frame: Struct) -> None:
    """All that tells a position from another with the same stones, apart from its history."""
    board, question = frame.board, reader.question
    ko = PASS_PLACE if board.ko == NO_POINT else place_of(reader.problem, board.ko, frame.symmetry)
    state = 0
    for part in (ko, signed(board.to_play), signed(board.passes), frame.threats, frame.waits):
        state = state << 8 | part
    frame.key.state = (state << 8 | question.prover) << 8 | question.threatener


@kernel
def _recall(reader: Reader, ply: int, entry: Struct) -> bool:
    """Take the entry's result, if it answers the question and holds after this history."""
    question, frame = reader.question, reader.frames[ply]
    if entry.is_proof != (entry.margin >= question.target) or entry.depth < frame.depth:
        return False
    winner = question.prover if entry.is_proof else opponent(question.prover)
    turn_footprint(frame.footprint, entry.footprint, reader.problem, frame.symmetry, 0)
    for earlier in reader.frames[frame.first_ply : ply]:
        black, white = earlier.stones[BLACK], earlier.stones[WHITE]
        may_come = fits(frame.footprint, black, white, stones_of(earlier.board, winner))
        if may_come and not _is_same(earlier, frame):  # The stored search knew its own position.
            return False
    frame.margin, frame.is_final = entry.margin, entry.depth == FINAL
    return True


@kernel
def _list_moves(reader: Reader, frame: Struct, entry: Struct) -> None:
    problem, question, board = reader.problem, reader.question, frame.board
    mover = board.to_play
    may_retake = mover == question.threatener and frame.threats > 0
    frame.moves[0], frame.count = PASS, 1
    for point in problem.points[0, : problem.places]:
        is_legal = board.colour[point] == EMPTY and (point != board.ko or may_retake)
        if is_legal and is_suicide(board, point, mover):
            is_legal = problem.suicide and stones_after(board, point, mover) > 1
        if is_legal and problem.is_open[mover, point]:
            frame.moves[frame.count] = point
            frame.count += 1
    winning = NO_POINT
    if holds(entry, frame.key) and entry.place != NO_PLACE:
        winning = PASS if entry.place == PASS_PLACE else problem.points[frame.symmetry, entry.place]
    for index, move in enumerate(frame.moves[: frame.count]):
        frame.ratings[index] = _SECOND if move == winning else quick_rating(board, move)
    if board.passes:  # It ends the game, and so costs nothing to try.
        frame.ratings[0] = _FIRST
    frame.margin = -POINTS if mover == question.prover else POINTS
    frame.tried, frame.best_move, frame.began_at = 0, NO_POINT, question.positions
    frame.banned_by, frame.is_final = _NO_BAN, True
    clear_footprint(frame.footprint)


@kernel
def take_advice(frame: Struct, ratings: Array) -> None:
    """ratings: float32[POINTS], by move."""
    for index, move in enumerate(frame.moves[: frame.count]):
        if frame.ratings[index] < _SECOND:
            frame.ratings[index] = ratings[move]


@inline
def _next_move(frame: Struct) -> int:
    """Most positions need only their first move, so the others are not sorted."""
    moves, ratings, best = frame.moves, frame.ratings, frame.tried
    for index in range(frame.tried + 1, frame.count):
        best = index if ratings[index] > ratings[best] else best
    moves[frame.tried], moves[best] = moves[best], moves[frame.tried]
    ratings[best] = ratings[frame.tried]
    return signed(moves[frame.tried])


@kernel
def _hear(question: Struct, frame: Struct, child: Struct) -> None:
    """One move is enough for a win. A loss rests on what every move led to."""
    mover, move = frame.board.to_play, frame.moves[frame.tried]
    side = sign(mover) * sign(question.prover)
    frame.tried += 1
    frame.margin = side * max(side * frame.margin, side * child.margin)
    if (child.margin >= question.target) == (mover == question.prover):
        frame.best_move, frame.banned_by, frame.is_final = move, _NO_BAN, True
        clear_footprint(frame.footprint)
        if move != PASS:
            black, white = child.stones[BLACK], child.stones[WHITE]
            widen(frame.footprint, black, white, stones_of(child.board, mover))
    widen(frame.footprint, child.footprint.black, child.footprint.white, child.footprint.fewest)
    frame.banned_by = min(frame.banned_by, child.banned_by)
    frame.is_final &= child.is_final


@kernel
def _remember(reader: Reader, ply: int) -> None:
    question, frame = reader.question, reader.frames[ply]
    if frame.banned_by < ply:
        return
    entry = reader.table[find(reader.table, frame.key)]
    if not holds(entry, frame.key):
        copy_struct(entry.key, frame.key)
        entry.work, entry.place = 0, NO_PLACE
    entry.work += question.positions - frame.began_at
    entry.margin, entry.is_proof = frame.margin, frame.margin >= question.target
    entry.depth = FINAL if frame.is_final else frame.depth
    turn_footprint(entry.footprint, frame.footprint, reader.problem, 0, frame.symmetry)
    if frame.best_move != NO_POINT:
        entry.place = place_of(reader.problem, frame.best_move, frame.symmetry)
