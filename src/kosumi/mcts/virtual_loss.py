"""Virtual loss: how simulations that run at the same time are kept on different paths.

Selection is deterministic, so several threads, or one thread that gathers a batch of positions for
the network, would all reach the same leaf. To prevent that, each edge on a simulation's path counts
as having lost n_vl more games until the simulation's real result is known (Silver et al. 2016,
Methods, "Backup"). The losses count as rollouts. With k simulations under way, selection sees

    N_r' = N_r + k n_vl
    W_r' = W_r - k n_vl

since a loss has the value -1, and the value network's share of Q stays as it is. A search without
rollouts puts the losses on the whole of Q instead, as AlphaGo Zero does.

Here n_vl is the setting `virtual_loss`. The paper adds the losses to its sums and takes them out
again. kosumi stores only k, in the node that the edge leads to.
"""

from kosumi.jit.atomics import atomic_add
from kosumi.jit.kernels import Array, Struct, inline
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
def with_virtual_losses(node: Node, q: float, settings: Struct) -> tuple[float, float]:
    """Return N' and Q' for the edge into `node`, whose Q without virtual losses is `q`."""
    if node.virtual_losses == 0:
        return float(node.visits), q
    losses, share = settings.virtual_loss * node.virtual_losses, settings.rollout_weight
    visits = node.visits + losses
    if share == 0:
        return visits, (node.visits * q - losses) / visits if visits > 0 else 0.0
    real = node.rollout_wins / max(node.rollouts, 1)
    results = node.rollouts + losses
    seen = (node.rollout_wins - losses) / results if results > 0 else 0.0
    return visits, q + share * (seen - real)
