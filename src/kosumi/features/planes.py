"""The inputs of any encoder as one array of named planes, for people and their own networks."""

import functools
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from kosumi.base.errors import KosumiError
from kosumi.features import encoder as encoders
from kosumi.features.encoder import Inputs, new_inputs
from kosumi.features.plane_names import PLANE_NAMES
from kosumi.game.game import Game, Position, position_in
from kosumi.game.validation import quoted
from kosumi.jit.kernels import Array, with_cached_dispatch


class Encoding(NamedTuple):
    """What a network sees of a position, for the player to move."""

    planes: Array
    """float32[planes, size, size], with the top row first. A batch adds a first axis."""
    names: tuple[str, ...]
    """The name of each plane."""


def encode(game: Game | Iterable[Game], encoder: str = "alphago") -> Encoding:
    """Return the input planes for a game, or for a list of games, and the names of the planes."""
    games = checked_batch([game] if isinstance(game, Game) else game)
    inputs = encode_positions(checked_encoder(encoder), [position_in(each) for each in games])
    planes = planes_of(encoder, inputs, len(games))
    return Encoding(planes[0] if isinstance(game, Game) else planes, PLANE_NAMES[encoder])


def checked_encoder(encoder: object) -> str:
    """Return the name of an encoder, or raise an error that lists them."""
    if not (isinstance(encoder, str) and encoder in PLANE_NAMES):
        raise KosumiError(
            f"unknown encoder {quoted(encoder)}: choose from {', '.join(PLANE_NAMES)}"
        )
    return encoder


def checked_batch(games: object) -> list[Game]:
    """Return the games as a list, or raise an error unless they can share an array."""
    if isinstance(games, str) or not isinstance(games, Iterable):
        raise KosumiError(f"a batch must be a list of games, as in [game], not {quoted(games)}")
    if not (batch := list(games)):
        raise KosumiError("a batch must have at least one game")
    for game in batch:
        if not isinstance(game, Game):
            raise KosumiError(f"a batch must hold only games, not {quoted(game)}")
        if game.size != batch[0].size:
            sizes = f"{batch[0].size} and {game.size}"
            raise KosumiError(f"the games of a batch must have one board size, not {sizes}")
    return batch


def encode_positions(
    encoder: str, positions: Sequence[Position], symmetries: Sequence[int] = (0,)
) -> Inputs:
    """Encode positions of one size, each with a row for each of the symmetries."""
    inputs = new_inputs(encoder, len(positions) * len(symmetries), int(positions[0].board.width))
    write, mark_superko = _kernels_for(encoder)
    views = itertools.product(positions, symmetries)
    for row, ((board, rules, history), symmetry) in enumerate(views):
        write(board, rules, symmetry, inputs, row)
        mark_superko(board, rules, history, symmetry, inputs, row)
    return inputs


def planes_of(encoder: str, inputs: Inputs, rows: int) -> Array:
    """Return float32[rows, planes, size, size]. A number for the whole board fills a plane."""
    _, size, _, depth = inputs.planes.shape
    planes = np.empty((rows, len(PLANE_NAMES[encoder]), size, size), np.float32)
    planes[:, :depth] = inputs.planes[:rows].transpose(0, 3, 1, 2)
    planes[:, depth:] = inputs.scalars[:rows, : planes.shape[1] - depth, None, None]
    return planes


@functools.cache
def _kernels_for(_encoder: str) -> tuple[Callable[..., None], Callable[..., None]]:
    """The encoder decides the types of the arguments, so they need to be checked only once."""
    return with_cached_dispatch(encoders.encode), with_cached_dispatch(encoders.mark_superko)
