"""Policy targets: the search's policy π, which the network's own policy learns to imitate.

With PUCT, π is each move's share of the visits (Silver et al. 2017). With Gumbel search it is the
softmax of `mcts.gumbel.improved_logits`. To save space, only its likeliest moves are stored.
"""

import numpy as np

from kosumi.board.geometry import PASS
from kosumi.dataset.corpus import TOP_MOVES, WHOLE_SHARE
from kosumi.jit.kernels import Array, Struct, kernel


@kernel
def store_policy_target(edges: Array, logits: Array, target: Struct) -> None:
    """Write the likeliest of a root's edges into a `SEARCH_TARGET`. This overwrites `logits`."""
    highest = 0.0
    for rank in range(min(TOP_MOVES, len(edges))):
        best, its_logit = 0, logits[0]
        for index in range(len(edges)):
            if logits[index] > its_logit:
                best, its_logit = index, logits[index]
        highest = its_logit if rank == 0 else highest
        target.moves[rank] = edges[best].move if its_logit > -np.inf else PASS
        target.shares[rank] = round(WHOLE_SHARE * np.exp(its_logit - highest))
        logits[best] = -np.inf
