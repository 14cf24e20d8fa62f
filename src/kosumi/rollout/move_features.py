"""The features of each move, for the rollout policy and the tree policy.

They are those of Silver et al. 2016, Extended Data Table 4. Training and play both use these lists.
A list is a pair of arrays: the move at `points[i]` has the feature whose weight is number
`features[i]`.
"""

import numpy as np

from kosumi.board.geometry import BLACK, COLUMN, EMPTY, MAX_AREA, PASS, POINTS, ROW
from kosumi.board.stones import Board, chains_around, is_playable
from kosumi.board.tactics import MOST_RESCUES, add_once, liberties_after, rescues
from kosumi.jit.kernels import Array, inline, kernel, scratch
from kosumi.rollout.patterns import (
    DIAMOND,
    DIAMOND_POINTS,
    FORBIDDEN,
    NOT_FOUND,
    TURNED_PLACE,
    diamond_key,
    find_diamond,
    shape_code,
    standard_form,
    state_of,
)
from kosumi.rollout.policy import (
    DISTANCE,
    FARTHEST,
    NAKADE,
    NEIGHBOUR,
    RESPONSE,
    RESPONSE_PATTERN,
    SAVE_ATARI,
    SELF_ATARI,
    SHAPE,
    Tables,
)

_LARGEST_NAKADE = 7
_MOST_SAVES = 4 * MOST_RESCUES
MOST_LOCAL = 3 * DIAMOND_POINTS + _MOST_SAVES + _LARGEST_NAKADE
MOST_FEATURES = MOST_LOCAL + 5 * MAX_AREA
NO_CHANCE = -1e9  # The logit of a move that the policies never play.


@kernel
def list_local(board: Board, states: Array, tables: Tables, points: Array, features: Array) -> int:
    """List the features that depend on the last move. Return their number, at most MOST_LOCAL."""
    last, count = board.last_move, 0
    if last <= PASS:
        return 0
    pattern, symmetry = find_diamond(tables.responses, diamond_key(states, last, board.to_play))
    for place in range(DIAMOND_POINTS):
        point = last + DIAMOND[TURNED_PLACE[symmetry, place]]
        if board.colour[point] != EMPTY:
            continue
        if place < 8:
            count = _add(points, features, count, point, NEIGHBOUR + place // 4)
        if pattern != NOT_FOUND:
            count = _add(points, features, count, point, RESPONSE)
            feature = RESPONSE_PATTERN + pattern * DIAMOND_POINTS + place
            count = _add(points, features, count, point, feature)
    for head in chains_around(board, last):
        if board.colour[head] == board.to_play and board.liberties[head] == 1:
            return _list_nakade(
                board, points, features, _list_saves(board, points, features, count)
            )
    return _list_nakade(board, points, features, count)


@inline
def _add(points: Array, features: Array, count: int, point: int, feature: int) -> int:
    points[count], features[count] = point, feature
    return count + 1


@kernel
def _list_saves(board: Board, points: Array, features: Array, count: int) -> int:
    """List the moves that get a chain beside the last move out of atari."""
    moves = scratch(MOST_RESCUES, np.uint16)
    saves = scratch(_MOST_SAVES, np.uint16)
    found = 0
    for head in chains_around(board, board.last_move):
        if board.colour[head] == board.to_play and board.liberties[head] == 1:
            for index in range(rescues(board, head, moves)):
                captures = index > 0
                if captures or liberties_after(board, moves[index], board.to_play, 2) == 2:
                    found = add_once(saves, found, moves[index])
    for index in range(found):
        count = _add(points, features, count, saves[index], SAVE_ATARI)
    return count


@inline
def _list_nakade(board: Board, points: Array, features: Array, count: int) -> int:
    """List each point of a small eye space that a capture has just made, with its shape."""
    if not 3 <= board.just_captured <= _LARGEST_NAKADE:
        return count
    first = board.empty_count - board.just_captured
    for point in board.empties[first : board.empty_count]:
        hole = 0
        for place in range(DIAMOND_POINTS):
            near = point + DIAMOND[place]
            if board.colour[near] == EMPTY and board.place_in_empties[near] >= first:
                hole |= 1 << place
        count = _add(points, features, count, point, NAKADE + standard_form(hole, 1))
    return count


@inline
def shape_number(board: Board, point: int, tables: Tables) -> int:
    """Return the number of the 3x3 pattern at a point, or FORBIDDEN for suicide, an eye or a ko."""
    if point == board.ko:
        return FORBIDDEN
    return tables.shape_numbers[shape_code(board, point), board.to_play - BLACK]


@kernel
def list_all(board: Board, tables: Tables, for_tree: bool, points: Array, features: Array) -> int:
    """List every feature of every move. Return their number, at most MOST_FEATURES."""
    states = scratch(POINTS, np.uint8)
    for point in range(POINTS):
        states[point] = state_of(board, point)
    count = list_local(board, states, tables, points, features)
    mover = board.to_play
    for point in board.empties[: board.empty_count]:
        shape = shape_number(board, point, tables)
        count = _add(points, features, count, point, SHAPE + shape)
        if not for_tree or shape == FORBIDDEN:
            continue
        if is_playable(board, point, mover) and liberties_after(board, point, mover, 2) == 1:
            count = _add(points, features, count, point, SELF_ATARI)
        for age, earlier in enumerate((board.last_move, board.move_before)):
            if earlier > PASS:
                steps = abs(ROW[point] - ROW[earlier]) + abs(COLUMN[point] - COLUMN[earlier])
                feature = DISTANCE + age * FARTHEST + max(1, min(steps, FARTHEST)) - 1
                count = _add(points, features, count, point, feature)
        pattern, _ = find_diamond(tables.diamonds, diamond_key(states, point, mover))
        if pattern != NOT_FOUND:
            count = _add(points, features, count, point, tables.first_diamond + pattern)
    return count


@kernel
def sum_logits(points: Array, features: Array, weights: Array, logits: Array) -> None:
    """Set each listed point of `logits`, float32[POINTS], to the sum of its features' weights."""
    for point in points:
        logits[point] = 0.0
    for index in range(len(points)):
        forbidden = features[index] == SHAPE + FORBIDDEN
        logits[points[index]] += NO_CHANCE if forbidden else weights[features[index]]


@kernel
def tree_logits(board: Board, tables: Tables, logits: Array) -> None:
    """Set the empty points of `logits`, float32[POINTS], to the tree policy's logits."""
    points = scratch(MOST_FEATURES, np.uint16)
    features = scratch(MOST_FEATURES, np.int32)
    count = list_all(board, tables, True, points, features)
    sum_logits(points[:count], features[:count], tables.tree_weights, logits)
