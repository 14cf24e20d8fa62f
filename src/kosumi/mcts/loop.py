"""The central loop of the search: selection, expansion, evaluation and backup.

These are the four phases of Figure 3 in Silver et al. 2016. Each thread runs the loop on the shared
tree. If the network runs in kernels, or none is used, the whole loop is one kernel. Otherwise
Python calls the network between the phases.
"""

from typing import Any

from kosumi.jit.kernels import kernel, with_cached_dispatch
from kosumi.mcts.backup import finish_simulations, roll_out_leaves
from kosumi.mcts.parameters import SearchParameters
from kosumi.mcts.puct import select_leaves
from kosumi.mcts.settings import SearchSettings
from kosumi.mcts.simulation import LeafBatch
from kosumi.mcts.tree import Tree
from kosumi.nn.backends.numba.resnet import evaluate_in_kernel
from kosumi.nn.evaluator import Evaluator
from kosumi.nn.outputs import NO_OUTPUTS, NetworkOutputs, new_outputs

# One call does a few milliseconds of work, so that the search notices soon when it must stop.
_POINTS_IN_A_CALL = 6000  # Without a network: simulations times the board's area.
_PRODUCTS_IN_A_CALL = 5 * 10**8  # With one: five evaluations of the shipped network on 19x19.


def simulations_in_a_call(size: int) -> int:
    """Return how many simulations without a network take a few milliseconds."""
    return max(1, _POINTS_IN_A_CALL // size**2)


@kernel
def _simulate(
    tree: Tree,
    parameters: SearchParameters,
    batch: LeafBatch,
    network: Any,  # A CompiledNetwork, or None.
    outputs: NetworkOutputs,
    batches: int,
) -> int:
    simulations = 0
    for _ in range(batches):
        simulations += select_leaves(tree, parameters, batch)
        if parameters.settings.rollout_weight > 0:
            roll_out_leaves(tree, parameters, batch)
        if network is not None:
            inputs, rows = batch.inputs, batch.counts.rows
            evaluate_in_kernel(network, inputs.planes[:rows], inputs.scalars[:rows], outputs)
        finish_simulations(tree, parameters, batch, outputs)
    return simulations


class SimulationLoop:
    """Runs simulations for one search. Every call in it that takes time releases the GIL."""

    def __init__(
        self, evaluator: Evaluator, settings: SearchSettings, parameters: SearchParameters
    ) -> None:
        self._evaluator, self._settings, self._parameters = evaluator, settings, parameters
        self._simulate = with_cached_dispatch(_simulate)
        self.select_leaves = with_cached_dispatch(select_leaves)
        self.finish_simulations = with_cached_dispatch(finish_simulations)

    def run(self, tree: Tree, batch: LeafBatch) -> int:
        """Run simulations for a few milliseconds, and return how many were made."""
        parameters, (rows, size) = self._parameters, batch.inputs.planes.shape[:2]
        if not self._settings.uses_network:
            batches = simulations_in_a_call(size)
            return self._simulate(tree, parameters, batch, None, NO_OUTPUTS, batches)
        if network := self._evaluator.for_kernels(size):
            batches = max(1, _PRODUCTS_IN_A_CALL // (network.products * rows))
            return self._simulate(
                tree, parameters, batch, network, new_outputs(rows, size), batches
            )

        simulations = self.select_leaves(tree, parameters, batch)
        if self._settings.rollout_weight > 0:
            roll_out_leaves(tree, parameters, batch)
        rows = int(batch.counts["rows"])
        outputs = self._evaluator.evaluate(batch.inputs, rows, *self._settings.wanted)
        self.finish_simulations(tree, parameters, batch, outputs)
        return simulations
