"""The backend that runs a KataGo network in kosumi's own kernels, in float or in int8."""

import collections
import contextlib
from collections.abc import Callable, Iterator

import numpy as np

from kosumi.board.geometry import MAX_SIZE, MIN_SIZE
from kosumi.features.encoder import KATAGO, KATAGO_WITH_SUICIDE, Inputs
from kosumi.features.katago import HAS_SUPERKO, TERRITORY_SCORING
from kosumi.jit.kernels import Array
from kosumi.nn.backends.numba.winograd import PATCH, FloatLayers
from kosumi.nn.evaluator import Capabilities, Evaluator
from kosumi.nn.katago.forward import ForwardPass
from kosumi.nn.katago.header import Header
from kosumi.nn.katago.layers import Linear, Network
from kosumi.nn.outputs import NetworkOutputs, new_outputs

_MOST_TRANSFORM_BYTES = 2**30  # Winograd's form of a filter takes over five times its memory.
_LEAD_OUTPUT = 2
_FEWEST_WEIGHTS_OF_A_JUDGE = 2_500_000  # b10c128 has 3 million, and b6c96 has 1 million.


class KataGoEvaluator(Evaluator):
    """`observe` is as for `ForwardPass`. With it the convolutions are direct, to save memory."""

    def __init__(
        self,
        header: Header,
        network: Network,
        observe: Callable[[Linear, Array], None] | None = None,
    ) -> None:
        self.encoder = KATAGO_WITH_SUICIDE if header.assumes_suicide else KATAGO
        self._lead_unit, self._network, self._observe = header.lead_unit, network, observe
        layers = list(linear_layers(network))
        weights = sum(layer.width**2 * layer.inputs * layer.outputs for layer in layers)
        self.capabilities = Capabilities(
            tuple(range(MIN_SIZE, MAX_SIZE + 1)),
            kind="katago",
            is_strong_judge=weights >= _FEWEST_WEIGHTS_OF_A_JUDGE,
        )
        self.is_int8 = any(not isinstance(layer.weights, np.ndarray) for layer in layers)
        self._transforms = {} if observe else _winograd_transforms(layers)
        self._idle: dict[int, list[ForwardPass]] = collections.defaultdict(list)  # By board size.

    def evaluate(
        self, inputs: Inputs, rows: int, policy: bool = True, value: bool = True
    ) -> NetworkOutputs:
        size = inputs.planes.shape[1]
        outputs = new_outputs(rows, size)
        with self._forward_pass(size) as forward:
            for row, scalars in enumerate(inputs.scalars[:rows]):
                forward.planes[:], forward.scalars[:] = inputs.planes[row], scalars
                forward.run()
                self._read(forward, outputs, row)
        return outputs

    def _read(self, forward: ForwardPass, outputs: NetworkOutputs, row: int) -> None:
        outputs.policy[row, :-1], outputs.policy[row, -1] = forward.policy, forward.passing[0]
        np.tanh(forward.ownership, out=outputs.ownership[row])
        win, loss, no_result = np.exp(forward.result - forward.result.max()).tolist()
        if forward.scalars[HAS_SUPERKO] and not forward.scalars[TERRITORY_SCORING]:
            no_result = 1e-30  # Only a long cycle ends a game with no result.
        total, lead = win + loss + no_result, self._lead_unit * forward.score[_LEAD_OUTPUT]
        outputs.value[row] = (win - loss) / total, lead * (win + loss) / total

    @contextlib.contextmanager
    def _forward_pass(self, size: int) -> Iterator[ForwardPass]:
        """Lend a forward pass that no other thread is using. Planning a new one takes a while."""
        try:
            forward = self._idle[size].pop()
        except IndexError:
            forward = ForwardPass(self._network, size, self._transforms, self._observe)
        yield forward
        self._idle[size].append(forward)


def linear_layers(part: object) -> Iterator[Linear]:
    """Yield every convolution and dense layer in a network, or in a part of one."""
    if isinstance(part, Linear):
        yield part
    elif isinstance(part, list | tuple):
        for each in part:
            yield from linear_layers(each)


def _winograd_transforms(layers: list[Linear]) -> dict[Linear, Array]:
    filters = {
        layer: layer.weights.reshape(1, 9, layer.inputs, layer.outputs)
        for layer in layers
        if layer.width == 3 and isinstance(layer.weights, np.ndarray)
    }
    if sum(each.nbytes for each in filters.values()) * PATCH**2 / 9 > _MOST_TRANSFORM_BYTES:
        return {}
    return {layer: FloatLayers.arranged(each)[0][0] for layer, each in filters.items()}
