"""A canonical orientation, which makes a count the same however the board is turned.

Rollouts and networks answer a little differently for a board that is rotated, mirrored or has its
colours swapped. Of those 16 forms of a position, we always judge the one that sorts first.
"""

import dataclasses
from typing import NamedTuple

import numpy as np

from kosumi.board.geometry import BLACK, POINTS, SIGNS, SYMMETRIES, WHITE, grid, turned_indices
from kosumi.game.game import Game, position_of
from kosumi.game.notation import move_name
from kosumi.jit.kernels import Array


class Orientation(NamedTuple):
    """One of the eight symmetries of the board, with or without a swap of the colours."""

    size: int
    symmetry: int
    swaps_colours: bool

    def turn(self, values: Array) -> Array:
        """Move the values of an array [..., POINTS] to their places on the turned board."""
        return values[..., np.argsort(self._destinations())]

    def turn_back(self, values: Array) -> Array:
        """Undo `turn`."""
        return values[..., self._destinations()]

    def then(self, symmetry: int) -> int:
        """Return the symmetry that amounts to this one followed by `symmetry`."""
        indices = turned_indices(self.size)
        return int((indices == indices[symmetry][indices[self.symmetry]]).all(1).argmax())

    def set_up(self, game: Game, komi: float = 0.0) -> Game:
        """Return a game with only the turned stones, which is counted by area.

        `komi` goes to the player who is White in `game`.
        """
        colours = self.turn(position_of(game).board.colour)
        black, white = (
            [move_name(point, self.size) for point in np.flatnonzero(colours == colour).tolist()]
            for colour in ((WHITE, BLACK) if self.swaps_colours else (BLACK, WHITE))
        )
        komi = -komi if self.swaps_colours else komi
        rules = dataclasses.replace(game.rules, scoring="area")
        return Game(self.size, komi, rules, black=black, white=white)

    def _destinations(self) -> Array:
        points, destinations = grid(self.size).ravel(), np.arange(POINTS)
        destinations[points] = points[turned_indices(self.size)[self.symmetry]]
        return destinations


def canonical_orientations(game: Game) -> list[Orientation]:
    """Return the orientations that give the canonical form. Only a symmetric board has several."""
    stones = SIGNS[position_of(game).board.colour]
    forms = {}
    for symmetry in range(SYMMETRIES):
        for side in (1, -1):
            orientation = Orientation(game.size, symmetry, side < 0)
            forms[orientation] = orientation.turn(side * stones).tolist()
    first = min(forms.values())
    return [orientation for orientation, form in forms.items() if form == first]
