"""A model that is ready to play: its network, and its rollout and tree policies."""

import copy
import functools
from typing import Self

import numpy as np

from kosumi.base.errors import KosumiError, ModelError
from kosumi.board.geometry import SYMMETRIES, sign, turned_indices
from kosumi.game.game import Position
from kosumi.jit.kernels import Array
from kosumi.nn.batch import evaluate_positions
from kosumi.nn.evaluator import Capabilities, Evaluator
from kosumi.nn.loading import load_evaluator
from kosumi.nn.model_file import PATTERNS, ModelFile
from kosumi.nn.outputs import LEAD, WIN
from kosumi.rollout.policy import PatternPolicies


class Model:
    """A model holds no state of a game, so any number of searches and threads may share it."""

    def __init__(
        self,
        file: ModelFile,
        int8: bool | None = None,
        device: str | None = None,
        evaluator: Evaluator | None = None,
    ) -> None:
        """If an `evaluator` is given, the file's own network is not loaded."""
        self.file = file
        self.evaluator = evaluator or load_evaluator(file, int8, device)
        try:
            self.patterns = PatternPolicies.from_bytes(file.member(PATTERNS))
        except ModelError as error:
            raise ModelError(f"{file.name}: damaged: {error}") from None

    def with_evaluator(self, evaluator: Evaluator) -> Self:
        """Return a model with the same rollout and tree policies, and another network."""
        other = copy.copy(self)
        other.evaluator = evaluator
        return other

    @property
    def capabilities(self) -> Capabilities:
        return self.evaluator.capabilities

    def check_size(self, size: int) -> None:
        """Raise `KosumiError` unless the model plays on boards of this size."""
        if size not in self.capabilities.sizes:
            sizes = ", ".join(map(str, self.capabilities.sizes))
            raise KosumiError(f"{self.file.name} plays only on boards of size {sizes}")

    def ownership(self, position: Position, all_symmetries: bool = True) -> Array:
        """Predict who will own each point, as float32[size, size]: 1 for Black, -1 for White."""
        size = int(position.board.width)
        symmetries = range(SYMMETRIES if all_symmetries else 1)
        outputs = evaluate_positions(self.evaluator, [position], symmetries).ownership
        unturned = np.take_along_axis(outputs, turned_indices(size)[: len(outputs)], 1)
        return sign(position.board.to_play) * unturned.mean(0).reshape(size, size)

    def policy_and_ownership(self, position: Position, symmetry: int = 0) -> tuple[Array, Array]:
        """Return the policy and the ownership from one evaluation, each as float32[size, size].

        The policy's probabilities include those of illegal moves.
        """
        size = int(position.board.width)
        outputs = evaluate_positions(self.evaluator, [position], [symmetry])
        odds = np.exp(outputs.policy[0] - outputs.policy[0].max())
        ownership = sign(position.board.to_play) * outputs.ownership[0]
        unturned = turned_indices(size)[symmetry].reshape(size, size)
        return (odds / odds.sum())[unturned], ownership[unturned]

    def value(self, position: Position, symmetry: int = 0) -> tuple[float, float]:
        """Return Black's expected result, from -1 to 1, and Black's lead, from one evaluation."""
        outputs = evaluate_positions(self.evaluator, [position], [symmetry])
        value = sign(position.board.to_play) * outputs.value[0]
        return float(value[WIN]), float(value[LEAD])


@functools.lru_cache(maxsize=4)
def open_model(file: ModelFile, int8: bool | None = None, device: str | None = None) -> Model:
    """Return the model of a file. A process loads each of the last few only once."""
    return Model(file, int8, device)
