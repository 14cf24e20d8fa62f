"""A model, ready to play."""

import functools

import numpy as np

from kosumi.base.errors import KosumiError, ModelError
from kosumi.board.geometry import SYMMETRIES, sign, turned_indices
from kosumi.features.encoder import new_inputs
from kosumi.game.game import Position
from kosumi.jit.kernels import Array
from kosumi.nn.evaluation import ALL_SYMMETRIES, encode_symmetries
from kosumi.nn.evaluator import Capabilities
from kosumi.nn.loading import Networks
from kosumi.nn.model_file import PATTERNS, ModelFile
from kosumi.nn.outputs import LEAD, WIN, NetworkOutputs
from kosumi.rollout.policy import PatternPolicies


class Model:
    """It holds no state of a game, so any number of searches and threads may share it."""

    def __init__(
        self, file: ModelFile, int8: bool | None = None, device: str | None = None
    ) -> None:
        self.file = file
        self.networks = Networks(file, int8, device)
        try:
            self.patterns = PatternPolicies.from_bytes(file.member(PATTERNS))
        except ModelError as error:
            raise ModelError(f"{file.name}: damaged: {error}") from None

    @property
    def capabilities(self) -> Capabilities:
        return self.networks.capabilities

    def check_size(self, size: int) -> None:
        if size not in self.file.sizes:
            sizes = ", ".join(map(str, self.file.sizes))
            raise KosumiError(f"{self.file.name} plays only on boards of size {sizes}")

    def ownership(self, position: Position, all_symmetries: bool = True) -> Array:
        """float32[size, size], top row first: 1 where Black will own the point, -1 for White."""
        size = int(position.board.width)
        outputs = self._look(position, ALL_SYMMETRIES if all_symmetries else 0).ownership
        unturned = np.take_along_axis(outputs, turned_indices(size)[: len(outputs)], 1)
        return sign(position.board.to_play) * unturned.mean(0).reshape(size, size)

    def glance(self, position: Position, symmetry: int = 0) -> tuple[Array, Array]:
        """By one look, each float32[size, size]: the policy's chances, legal or not; ownership."""
        size, outputs = int(position.board.width), self._look(position, symmetry)
        chances = np.exp(outputs.policy[0] - outputs.policy[0].max())
        ownership = sign(position.board.to_play) * outputs.ownership[0]
        unturned = turned_indices(size)[symmetry].reshape(size, size)
        return (chances / chances.sum())[unturned], ownership[unturned]

    def value(self, position: Position) -> tuple[float, float]:
        """Black's expected result, from -1 to 1, and Black's lead, by one look."""
        value = sign(position.board.to_play) * self._look(position, 0).value[0]
        return float(value[WIN]), float(value[LEAD])

    def _look(self, position: Position, symmetry: int) -> NetworkOutputs:
        inputs = new_inputs(self.file.encoder, SYMMETRIES, int(position.board.width))
        rows = encode_symmetries(position.board, position.rules, symmetry, inputs, 0)
        return self.networks.evaluate(inputs, rows)


@functools.lru_cache(maxsize=4)
def open_model(file: ModelFile, int8: bool | None = None, device: str | None = None) -> Model:
    """Equal files give the same model."""
    return Model(file, int8, device)
