"""Virtual loss: how simulations that run at the same time are kept on different paths.

Selection is deterministic, so several threads, or one thread that gathers a batch of positions for
the network, would all reach the same leaf. To prevent that, each edge on a simulation's path counts
as having lost n_vl more games until the simulation's real result is known (Silver et al. 2016,
Methods, "Backup"). With N visits, a mean value Q, and k simulations under way, selection sees

    N' = N + k n_vl
    Q' = (N Q - k n_vl) / N'

since a loss has the value -1. Here n_vl is the setting `virtual_loss`. The paper adds the losses to
its sums and takes them out again. kosumi stores only k, in the node that the edge leads to.
"""

from kosumi.jit.atomics import atomic_add
from kosumi.jit.kernels import Array, inline
from kosumi.mcts.tree import Node, Tree


@inline
def add_virtual_loss(node: Node) -> None:
    """Note that a simulation has passed through `node`, and has no result yet."""
    atomic_add(node, "virtual_losses", 1)


@inline
def remove_virtual_losses(tree: Tree, path: Array) -> None:
    """Note that the simulation through the nodes of `path` has ended."""
    for number in path:
        atomic_add(tree.nodes[number], "virtual_losses", -1)


@inline
def with_virtual_losses(node: Node, mean_value: float, n_vl: float) -> tuple[float, float]:
    """Return N' and Q' for the edge into `node`, whose real mean value Q is `mean_value`."""
    losses = n_vl * node.virtual_losses
    visits = node.visits + losses
    return visits, (node.visits * mean_value - losses) / visits if visits > 0 else 0.0
