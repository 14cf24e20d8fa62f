"""The one interface to a network: encoded positions go in, and a policy and a value come out.

The search, self-play and scoring know networks only through it. Each way to run a network, called
a backend, implements it in a file of its own under `backends`.
"""

import abc
from typing import Any, Literal, NamedTuple, TypeAlias

from kosumi.features.encoder import Inputs
from kosumi.nn.outputs import NetworkOutputs

NetworkKind: TypeAlias = Literal["own", "katago"]


class Capabilities(NamedTuple):
    """What a network can do. Every network has a policy, and an output that it lacks is 0."""

    sizes: tuple[int, ...]  # The board sizes that it plays on.
    has_value: bool = True
    has_lead: bool = True
    has_ownership: bool = True
    kind: NetworkKind = "own"  # Each kind has its own defaults for the search.
    is_strong_judge: bool = False  # Whether it can tell a loss of a few points from no loss.


class Evaluator(abc.ABC):
    """A network that is ready to run. Any number of threads may call it at once."""

    encoder: str
    """The name of the encoder that makes its inputs."""
    capabilities: Capabilities
    is_int8 = False

    @abc.abstractmethod
    def evaluate(
        self, inputs: Inputs, rows: int, policy: bool = True, value: bool = True
    ) -> NetworkOutputs:
        """Evaluate the first `rows` positions of a batch, which may be none.

        A backend with separate policy and value networks skips the one that is not asked for.
        """

    def batch_size(self, size: int) -> int:
        """Return how many positions of this board size a search should evaluate together."""
        return 1

    def for_kernels(self, size: int) -> Any:
        """Return the network in a form that this thread's kernels can call, or else None.

        With it the whole loop of a search runs without Python, which matters for a small network.
        """
        return None
