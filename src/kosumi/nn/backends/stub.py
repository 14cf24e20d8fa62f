"""A stub network, for the benchmark's signatures and for tests that must not depend on a model."""

import numpy as np

from kosumi.board.geometry import MAX_SIZE, MIN_SIZE
from kosumi.features.encoder import Inputs
from kosumi.nn.evaluator import Capabilities, Evaluator
from kosumi.nn.outputs import NetworkOutputs


class StubEvaluator(Evaluator):
    """Its outputs are a hash of the input planes, and are the same on every processor."""

    capabilities = Capabilities(tuple(range(MIN_SIZE, MAX_SIZE + 1)))

    def __init__(self, encoder: str = "kosumi-2") -> None:
        self.encoder = encoder

    def evaluate(
        self, inputs: Inputs, rows: int, policy: bool = True, value: bool = True
    ) -> NetworkOutputs:
        _, size, _, depth = inputs.planes.shape
        planes = inputs.planes[:rows].reshape(rows, size * size, depth).astype(np.int64)
        codes = planes @ np.arange(depth) ** 3 + np.arange(size * size)
        total = (codes**2).sum(1, keepdims=True)
        logits = np.hstack([(codes * 31 + total) % 97 / 16, np.zeros((rows, 1))])
        values = np.hstack([total % 65 / 64 - 0.5, total % 21 - 10])
        return NetworkOutputs(*(array.astype(np.float32) for array in (logits, values, 0 * codes)))

    def batch_size(self, size: int) -> int:
        return 4 if size <= 9 else 1  # So that the signatures cover virtual losses too.
