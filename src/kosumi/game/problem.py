"""Life-and-death problems: which part of a board one covers, and whose group is in question.

All of it is geometry. A set of points is a bool[size, size] here, and a set of names outside.
"""

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from kosumi.base.errors import KosumiError
from kosumi.board.geometry import BLACK, COLUMN, EMPTY, PASS, POINTS, ROW, WHITE, grid
from kosumi.game.game import Game, position_of
from kosumi.game.notation import COLOUR_NAMES, Colour, move_name, parse_move
from kosumi.game.score import flood_fill, neighbours_of
from kosumi.jit.kernels import Array

_LINK = 2  # Stones within this many lines of each other belong together.
_EDGE_LINES = 4  # A stone on these lines has only its own part of the edge behind it.
_SMALLEST_GROUP, _SMALLEST_WALL = 3, 5  # The stones of a position that is recognised as a problem.
_LEAST_OUTSIDE = 0.25  # The share of the board that such a position leaves wide open.
_MOST_IN_SIGHT = 0.25  # The defender's share of the stones that can be seen from there.


class Problem(NamedTuple):
    """The question of whether some stones live, if play stays in one region of the board."""

    region: frozenset[str]
    defender: Colour
    stones: frozenset[str]


def recognise_problem(game: Game) -> Problem | None:
    """Return the problem that a game began with, unless play has left its region.

    That takes stones of both colours that were set up in one part of an otherwise empty board, with
    one colour walled in. So a game that began on an empty board or with a handicap is never one.
    """
    count = _set_up_moves(game.moves)
    if not count and len({colour for colour, _ in game.setup}) < 2:
        return None
    stones = {point: colour for colour, point in [*game.setup, *game.moves[:count]]}
    colours = np.zeros((game.size, game.size), np.uint8)
    for colour, name in COLOUR_NAMES.items():
        colours[mask_of((p for p in stones if stones[p] == name), game.size)] = colour
    if not _is_local(colours):
        return None
    defender, share_in_sight = _enclosed_colour(colours)
    group, wall = colours == defender, colours == BLACK + WHITE - defender
    if share_in_sight > _MOST_IN_SIGHT or not _is_walled_in(group, wall):
        return None
    problem = _problem(colours, _region_of(colours, defender), defender)
    has_left = any(move not in problem.region for _, move in game.moves[count:] if move != "pass")
    return None if has_left else problem


def is_local(game: Game) -> bool:
    """Return whether the stones, of both colours, keep together and leave the rest empty."""
    return _is_local(colours_of(game))


def problem_in(game: Game, region: Iterable[str] | None = None) -> Problem:
    """Return the problem in a region, or else the one that all the stones make.

    The defender is the colour that the other surrounds. Raises KosumiError if either is missing.
    """
    colours = colours_of(game)
    points = None if region is None else mask_of(region, game.size)
    seen = colours if points is None else np.where(points, colours, EMPTY)
    if not ((seen == BLACK).any() and (seen == WHITE).any()):
        raise KosumiError("a problem needs stones of both colours: a group, and the wall around it")
    defender, _ = _enclosed_colour(seen)
    return _problem(colours, _region_of(seen, defender) if points is None else points, defender)


def problem_of_group(game: Game, stones: Iterable[str], region: Iterable[str] | None) -> Problem:
    """Return the problem of these stones, which have one colour, in a region or else near them."""
    colours, group = colours_of(game), mask_of(stones, game.size)
    defender = int(colours[group][0])
    if region is not None:
        points = mask_of(region, game.size)
    elif _is_local(colours):
        points = _region_of(colours, defender)
    else:
        points = grown(_to_the_edge(_linked(group, colours == defender)), _LINK + 1)
    return _problem(colours, points | group, defender)._replace(stones=names_of(group))


def rectangle(corner: str, opposite: str, size: int) -> frozenset[str]:
    """Return the points of the rectangle that has these two corners."""
    corners = [parse_move(each, size) for each in (corner, opposite)]
    if PASS in corners:
        raise KosumiError("the corner of a region must be a point, not a pass")
    rows, columns = (slice(min(at[corners]), max(at[corners]) + 1) for at in (ROW, COLUMN))
    return frozenset(move_name(point, size) for point in grid(size)[rows, columns].ravel().tolist())


def parse_region(text: str, size: int) -> frozenset[str]:
    """Return the points of a rectangle that is written as its two corners, such as A1:G7."""
    corners = text.replace("-", ":").split(":")
    if len(corners) != 2:
        raise KosumiError(f"a region is two opposite corners, such as A1:G7, not {text[:40]!r}")
    return rectangle(corners[0].strip(), corners[1].strip(), size)


def colours_of(game: Game) -> Array:
    """Return the colour on each point, as uint8[size, size]."""
    return position_of(game).board.colour[grid(game.size)]


def mask_of(names: Iterable[str], size: int) -> Array:
    """Return the points with these names."""
    points = np.zeros(POINTS, np.bool_)
    points[[parse_move(name, size) for name in names]] = True
    return points[grid(size)]


def names_of(points: Array) -> frozenset[str]:
    """Return the names of these points."""
    return frozenset(move_name(point, len(points)) for point in grid(len(points))[points].tolist())


def grown(points: Array, lines: int = 1) -> Array:
    """Return the points, and all within so many lines of one, diagonally too."""
    for _ in range(2 * lines):
        wider = points.copy()
        wider[1:] |= points[:-1]
        wider[:-1] |= points[1:]
        points = wider.T
    return points


def beside(points: Array) -> Array:
    """Return the neighbours of the points."""
    return neighbours_of(_padded(points))[grid(len(points))]


def components(points: Array) -> Iterator[Array]:
    """Yield the connected parts of a set of points."""
    remaining = _padded(points)
    while remaining.any():
        part = flood_fill(np.arange(POINTS) == remaining.argmax(), remaining)
        remaining = remaining & ~part
        yield part[grid(len(points))]


def with_whole_chains(region: Array, stones: Array) -> Array:
    """Return the region, widened to hold each chain of `stones` that enters it, with liberties."""
    chains = flood_fill(_padded(region & stones), _padded(stones))[grid(len(region))]
    return region | chains | beside(chains)


def _padded(points: Array) -> Array:
    """Return the points as bool[POINTS]."""
    padded = np.zeros(POINTS, np.bool_)
    padded[grid(len(points))] = points
    return padded


def _problem(colours: Array, region: Array, defender: int) -> Problem:
    stones = region & (colours == defender)
    return Problem(
        names_of(with_whole_chains(region, colours == defender)),
        COLOUR_NAMES[defender],
        names_of(stones),
    )


def _set_up_moves(moves: list[tuple[Colour, str]]) -> int:
    """Return how many of the first moves only set stones up, as GTP clients do with `play`.

    They end with the last stone that follows another of its colour. A handicap does not count,
    since White must have played before.
    """
    count, has_white = 0, False
    for number, ((before, first), (colour, second)) in enumerate(itertools.pairwise(moves), 2):
        if "pass" in (first, second):
            break
        has_white |= before == "white"
        count = number if has_white and colour == before else count
    return count


def _is_local(colours: Array) -> bool:
    stones = colours != EMPTY
    if not ((colours == BLACK).any() and (colours == WHITE).any()):
        return False
    # Each stone is grown by two lines, so one that stands up to five away is still joined.
    reach = grown(stones, _LINK)
    is_one_cluster = len(list(components(reach))) == 1
    return is_one_cluster and bool(_outside(grown(stones)).mean() >= _LEAST_OUTSIDE)


def _is_walled_in(group: Array, wall: Array) -> bool:
    """Return whether every way out passes a stone of the wall, or runs along the first line."""
    if group.sum() < _SMALLEST_GROUP or wall.sum() < _SMALLEST_WALL:
        return False
    closed = wall | beside(wall) | group
    closed[[0, -1]] = closed[:, [0, -1]] = True
    return not (group & beside(_outside(closed))).any()


def _outside(points: Array) -> Array:
    """Return the largest connected part of the board that is not among these points."""
    return max(components(~points), key=np.sum, default=np.zeros_like(points))


def _enclosed_colour(colours: Array) -> tuple[int, float]:
    """Return the colour that is seen less from the open board, and its share of what is seen.

    Each row and column is looked along from both ends, up to its first stone. The gap in a
    one-point jump counts as a stone.
    """
    counts = np.zeros(3)
    for turns in range(4):
        rows = np.rot90(colours, turns).copy()
        is_gap = (rows[1:-1] == EMPTY) & (rows[:-2] == rows[2:])
        rows[1:-1] = np.where(is_gap, rows[2:], rows[1:-1])
        first = (rows != EMPTY).argmax(1)
        # A stone near the edge may be seen from behind, so it only breaks a tie.
        weights = np.where(first >= min(_EDGE_LINES, len(rows) // 3), 1, 0.001)
        np.add.at(counts, rows[np.arange(len(rows)), first], weights)
    defender = BLACK if counts[BLACK] < counts[WHITE] else WHITE
    return defender, float(counts[defender] / (counts[BLACK] + counts[WHITE]))


def _region_of(colours: Array, defender: int) -> Array:
    """Return the stones, all that they enclose, and room to move: more where a wall is open."""
    near = grown(_to_the_edge(colours != EMPTY)) | grown(colours == defender, _LINK)
    return ~_outside(near)


def _to_the_edge(stones: Array) -> Array:
    """Return the stones, and the points that lie between one and an edge that it is near."""
    points, lines = stones.copy(), min(_EDGE_LINES, len(stones) // 3)
    for turns in range(4):
        inwards = np.rot90(stones, turns)[:lines]
        np.rot90(points, turns)[:lines] |= np.logical_or.accumulate(inwards[::-1])[::-1]
    return points


def _linked(group: Array, stones: Array) -> Array:
    """Return the group, with those of the stones that belong to it by short steps."""
    while ((further := grown(group, _LINK) & stones) & ~group).any():
        group = group | further
    return group
