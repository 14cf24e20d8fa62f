"""Area scoring, and Benson's algorithm for unconditional life (Benson 1976).

A chain is unconditionally alive, or pass-alive, if it cannot be captured even when its owner always
passes. Benson showed that this holds for a set of chains if each has two vital regions that touch
no other chain of their colour. A region is vital to a chain if all of its empty points are
liberties of that chain.
"""

import numpy as np

from kosumi.board.geometry import BLACK, EDGE, EMPTY, MAX_AREA, NO_POINT, POINTS, SIDES, WHITE, sign
from kosumi.board.stones import Board, chains_around, touches
from kosumi.jit.kernels import Array, inline, kernel, scratch


@kernel
def count_area(colours: Array, owners: Array) -> int:
    """Return Black's area minus White's, taking every stone as alive.

    `colours` is uint8[POINTS]. `owners`, of the same shape, is set to the owner of each point:
    BLACK, WHITE, EMPTY for a neutral point, or EDGE.
    """
    region = scratch(MAX_AREA, np.uint16)
    seen = scratch(POINTS, np.bool_)
    for point in range(POINTS):
        owners[point] = colours[point]
        seen[point] = colours[point] != EMPTY
    for start in range(POINTS):
        if seen[start]:
            continue
        count = _flood(start, seen, region)
        borders = 0  # BLACK and WHITE are one bit each.
        for index in range(count):
            for side in SIDES:
                neighbour = colours[region[index] + side]
                borders |= 0 if neighbour == EDGE else neighbour
        if borders != BLACK | WHITE:
            for index in range(count):
                owners[region[index]] = borders
    margin = 0
    for point in range(POINTS):
        margin += sign(owners[point])
    return margin


@kernel
def count_with_pass_alive(board: Board, suicide: bool, owners: Array) -> int:
    """Like `count_area`, but take stones inside the opponent's pass-alive territory as dead."""
    colours = scratch(POINTS, np.uint8)
    mark_pass_alive(board, suicide, colours)
    for point in range(POINTS):
        if colours[point] == EMPTY:
            colours[point] = board.colour[point]
    return count_area(colours, owners)


@inline
def _flood(start: int, seen: Array, region: Array) -> int:
    """List in `region` the unseen points connected to `start`, and mark them as seen."""
    region[0] = start
    seen[start] = True
    done, count = 0, 1
    while done < count:
        for side in SIDES:
            point = region[done] + side
            if not seen[point]:
                seen[point] = True
                region[count] = point
                count += 1
        done += 1
    return count


@kernel
def mark_pass_alive(board: Board, suicide: bool, owners: Array) -> None:
    """Find the pass-alive stones and their territory, by Benson's algorithm.

    `owners`, uint8[POINTS], is set to the colour that is certain to own each point, or to EMPTY.
    """
    for point in range(POINTS):
        owners[point] = EMPTY
    for colour in range(BLACK, WHITE + 1):
        _mark_pass_alive(board, colour, suicide, owners)


@kernel
def _mark_pass_alive(board: Board, colour: int, suicide: bool, owners: Array) -> None:
    alive = scratch(POINTS, np.bool_)  # By head stone.
    vital_regions = scratch(POINTS, np.uint16)  # By head stone.
    seen = scratch(POINTS, np.bool_)
    region = scratch(MAX_AREA, np.uint16)
    for point in range(POINTS):
        alive[point] = board.colour[point] == colour and board.chain[point] == point

    # Each round drops the chains with fewer than two vital regions. The last drops none, and
    # then one more round marks the territory.
    stable = False
    while True:
        for point in range(POINTS):
            seen[point] = board.colour[point] == colour or board.colour[point] == EDGE
            vital_regions[point] = 0
        for place in range(board.empty_count):
            start = board.empties[place]
            if seen[start]:
                continue
            count = _flood(start, seen, region)
            inner_points = _inner_points(board, colour, region, count, alive)
            if inner_points < 0:
                continue
            for head in chains_around(board, start):
                if alive[head] and _is_vital(board, head, region, count, suicide):
                    vital_regions[head] += 1
            if stable and inner_points <= 1:
                for index in range(count):
                    owners[region[index]] = colour
        if stable:
            break
        stable = True
        for head in range(POINTS):
            if alive[head] and vital_regions[head] < 2:
                alive[head] = stable = False
    for point in range(POINTS):
        if alive[board.chain[point]]:
            owners[point] = colour


@inline
def _inner_points(board: Board, colour: int, region: Array, count: int, alive: Array) -> int:
    """Count a region's points that touch no stone of `colour`. Return -1 if the region touches a
    chain that is not `alive`.
    """
    inner = 0
    for index in range(count):
        touching = False
        for head in chains_around(board, region[index]):
            if head != NO_POINT and board.colour[head] == colour:
                if not alive[head]:
                    return -1
                touching = True
        inner += not touching
    return inner


@inline
def _is_vital(board: Board, head: int, region: Array, count: int, suicide: bool) -> bool:
    for index in range(count):
        point = region[index]
        if (suicide or board.colour[point] == EMPTY) and not touches(board, point, head):
            return False
    return True
