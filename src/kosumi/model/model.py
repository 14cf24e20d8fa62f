"""A model, ready to play."""

import functools

import numpy as np

from kosumi.base.errors import KosumiError, ModelError
from kosumi.base.jit import Array
from kosumi.board.geometry import SYMMETRIES, sign, turned_indices
from kosumi.features.encoder import new_inputs
from kosumi.game.game import Position
from kosumi.model.evaluation import ALL_SYMMETRIES, ask
from kosumi.model.file import PATTERNS, ModelFile
from kosumi.model.networks import Networks
from kosumi.rollout.policy import PatternPolicies


class Model:
    """It holds no state of a game, so any number of searches and threads may share it."""

    def __init__(self, file: ModelFile, int8: bool = True) -> None:
        self.file = file
        self.networks = Networks(file, exact=not int8)
        try:
            self.patterns = PatternPolicies.from_bytes(file.member(PATTERNS))
        except ModelError as error:
            raise ModelError(f"{file.name}: damaged: {error}") from None

    def check_size(self, size: int) -> None:
        if size not in self.file.sizes:
            sizes = ", ".join(map(str, self.file.sizes))
            raise KosumiError(f"{self.file.name} plays only on boards of size {sizes}")

    def ownership(self, position: Position, all_symmetries: bool = True) -> Array:
        """float32[size, size], top row first: 1 where Black will own the point, -1 for White."""
        size = int(position.board.width)
        inputs = new_inputs(self.file.encoder, SYMMETRIES, size)
        symmetry = ALL_SYMMETRIES if all_symmetries else 0
        rows = ask(position.board, position.terms, symmetry, inputs, 0)
        answers = self.networks.evaluate(inputs, rows).ownership
        unturned = np.take_along_axis(answers, turned_indices(size)[:rows], 1)
        return sign(position.board.to_play) * unturned.mean(0).reshape(size, size)


@functools.lru_cache(maxsize=4)
def open_model(file: ModelFile, int8: bool = True) -> Model:
    """The same file gives the same model."""
    return Model(file, int8)
