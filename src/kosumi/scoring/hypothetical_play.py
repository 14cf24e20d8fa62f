"""Life and death by hypothetical play, as in article 7 of the Japanese rules of 1989.

A chain is alive if the opponent, moving first, cannot capture it, or can do so only by losing the
capturing stone in turn. Ko threats do not count: a player must pass before retaking a ko. That is
why bent four in the corner and moonshine life are dead, and why a thousand-year ko is a seki.

Rollouts play such shapes badly, so every small region that they leave in doubt is searched in
full. A set of points is an integer here, with one bit for each point.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kosumi.board.geometry import BLACK, EDGE, EMPTY, POINTS, STRIDE, WHITE
from kosumi.jit.kernels import Array

_MOST_EMPTY_POINTS = 10  # A region with more is left to the rollouts.
_LARGEST_NAKADE = 6  # No larger chain can be sacrificed to take away an eye.


class Verdicts(NamedTuple):
    """What the search proved, as bool[POINTS] each."""

    alive: Array
    dead: Array
    seki: Array
    searched: Array  # The points of all the regions that were small enough.
    settled: Array  # The points of those regions in which every chain is alive or dead.


class _Side(NamedTuple):
    """One player's part of a position in a region."""

    stones: int
    safe: int  # Points around the region that are surely this player's. Stones there cannot die.
    banned: int = 0  # The kos that this player may retake only after a pass.


class _OutOfNodes(Exception):
    """The search of a region has used up its positions."""


def read_life_and_death(colours: Array, firm_owners: Array, most_nodes: int) -> Verdicts:
    """Search the small unsettled regions, with at most `most_nodes` positions for each.

    Both arrays are [POINTS]. `firm_owners` has the colour that surely owns a point, or EMPTY.
    """
    empty, stones = _bits(colours == EMPTY), [_bits(colours == c) for c in (BLACK, WHITE)]
    safe = [_safe_areas(_bits(firm_owners == BLACK + i), stones[i], stones[1 - i]) for i in (0, 1)]
    unsafe = _bits(colours != EDGE) & ~sum(safe)
    # Dead stones beside an unsafe chain take part, since capturing them gains liberties.
    unsafe |= _flood(unsafe & ~empty, stones[0] & safe[1] | stones[1] & safe[0])
    alive = dead = seki = searched = settled = 0
    for region in _parts(unsafe | _beside(unsafe & ~empty) & empty):
        if (region & empty).bit_count() > _MOST_EMPTY_POINTS:
            continue
        searched |= region
        black, white = (_Side(stones[i] & region, safe[i] & ~region) for i in (0, 1))
        search, pairs = _CaptureSearch(region, most_nodes), [(black, white), (white, black)]
        try:
            for defender, attacker in pairs:
                for chain in _parts(defender.stones):
                    if not search.attack(attacker, defender, chain, True):
                        alive |= chain
                    elif not search.defend(defender, attacker, chain, True):
                        dead |= chain
        except (_OutOfNodes, RecursionError):
            continue
        if region & ~empty and not region & ~(empty | alive | dead):
            settled |= region
        # In a seki, both players have living chains that are cut off from their safe areas.
        first, second = (
            own.stones & alive & ~_flood(own.safe, region & ~(other.stones & alive))
            for own, other in pairs
        )
        seki |= first | second if _beside(first) & second else 0
    return Verdicts(*map(_array, (alive, dead, seki, searched, settled)))


def _safe_areas(firm: int, own: int, others: int) -> int:
    """Keep the firm areas that have stones, and room for two eyes away from the opponent."""
    rows = others | others << 1 | others >> 1
    room = ~(own | rows | rows << STRIDE | rows >> STRIDE)  # A diagonal stone may spoil an eye.
    return sum(area for area in _parts(firm) if area & own and (area & room).bit_count() >= 2)


class _CaptureSearch:
    """A minimax search of one region for the capture of the chain `target`.

    With `must_last`, a capture counts only if the capturing stone cannot be captured in turn.
    """

    def __init__(self, region: int, most_nodes: int) -> None:
        self._region, self._most_nodes = region, most_nodes
        self._known: dict[tuple[_Side, _Side, int, bool], bool] = {}

    def attack(self, attacker: _Side, defender: _Side, target: int, must_last: bool) -> bool:
        """Return whether the attacker, who is to move, can force the capture."""
        chain = _flood(target, defender.stones)
        if _beside(chain) & defender.safe:
            return False
        if (key := (attacker, defender, target, must_last)) not in self._known:
            if len(self._known) >= self._most_nodes:
                raise _OutOfNodes
            self._known[key] = False  # A line that comes back to this position captures nothing.
            for move, mine, theirs in self._moves(attacker, defender, _beside(chain)):
                if theirs.stones & target:
                    is_won = not self.defend(theirs, mine, target, must_last)
                else:
                    is_final = not must_last or chain.bit_count() > _LARGEST_NAKADE
                    is_won = is_final or not self.attack(theirs, mine, move, False)
                if is_won:
                    self._known[key] = True
                    break
        return self._known[key]

    def defend(self, defender: _Side, attacker: _Side, target: int, must_last: bool) -> bool:
        """Return whether the defender, who is to move, can prevent the capture."""
        if not defender.banned and not self.attack(attacker, defender, target, must_last):
            return True
        return any(
            (attacker.stones & ~theirs.stones).bit_count() > _LARGEST_NAKADE
            or not self.attack(theirs, mine, target, must_last)
            for _, mine, theirs in self._moves(defender, attacker, _beside(attacker.stones))
        )

    def _moves(self, mover: _Side, other: _Side, first: int) -> Iterator[tuple[int, _Side, _Side]]:
        """Yield each move with both sides after it. Moves on the points `first` come first."""
        empty = self._region & ~(mover.stones | other.stones)
        legal = empty & ~mover.banned
        for move in (*_points(legal & first), *_points(legal & ~first)):
            captured = 0
            for stone in _points(_beside(move) & other.stones):
                if not _beside(chain := _flood(stone, other.stones)) & (empty ^ move | other.safe):
                    captured |= chain
            chain = _flood(move, mover.stones)
            if liberties := _beside(chain) & (empty ^ move | captured | mover.safe):
                is_ko = chain == move and liberties == captured and captured.bit_count() == 1
                # A ko is over once the stone that took it has been connected or captured.
                banned = other.banned & ~_beside(chain) | captured * is_ko
                yield (
                    move,
                    _Side(mover.stones | move, mover.safe, mover.banned & ~_beside(captured)),
                    _Side(other.stones ^ captured, other.safe, banned & ~move),
                )
        for ko in _points(mover.banned):
            yield 0, _Side(mover.stones, mover.safe, mover.banned ^ ko), other


def _beside(points: int) -> int:
    return points << 1 | points >> 1 | points << STRIDE | points >> STRIDE


def _flood(points: int, passable: int) -> int:
    """Return `points` and all the `passable` points that are connected to them."""
    while further := _beside(points) & passable & ~points:
        points |= further
    return points


def _points(points: int) -> Iterator[int]:
    while points:
        yield (lowest := points & -points)
        points ^= lowest


def _parts(points: int) -> Iterator[int]:
    """Yield the connected parts of a set of points."""
    while points:
        yield (part := _flood(points & -points, points))
        points ^= part


def _bits(marks: Array) -> int:
    return int.from_bytes(np.packbits(marks, bitorder="little").tobytes(), "little")


def _array(points: int) -> Array:
    return np.array([points >> point & 1 for point in range(POINTS)], bool)
