"""Dirichlet noise: random priors at the root, so that self-play tries moves that it would not.

A network learns only about the moves that its search explores. So in self-play, AlphaGo Zero mixes
the root's priors p with a random distribution η (Silver et al. 2017, Methods, "Self-play"):

    P(a) = (1 - ε) p(a) + ε η(a),    η ~ Dirichlet(alpha),    ε = 0.25

With a small alpha, nearly all of η falls on a few moves. Those get a real trial, and the search can
still reject them. The paper has alpha = 0.03 for the 361 points of its board. As in KataGo
(Wu 2019), the sum of alpha over the legal moves is by default held at that 10.83 on every board.
"""

import numpy as np

from kosumi.jit.kernels import Array
from kosumi.mcts.tree import Tree

_EPSILON = 0.25
_TOTAL_ALPHA = 10.83


def add_dirichlet_noise(
    tree: Tree, rng: np.random.Generator, is_noisy: Array, fixed_alpha: float | None = None
) -> None:
    """Mix noise into the priors of each expanded root for which `is_noisy`, bool[roots], is set."""
    roots = tree.nodes[tree.roots["node"]]
    alpha = _TOTAL_ALPHA / np.maximum(roots["edge_count"], 1)
    if fixed_alpha:
        alpha[:] = fixed_alpha
    most_moves = int(tree.roots["board"]["width"].max()) ** 2 + 1
    # Independent gamma variates, divided by their sum, are a draw from the Dirichlet distribution.
    gammas = rng.gamma(alpha[:, None], size=(len(roots), most_moves))
    for root, gamma in zip(roots[is_noisy], gammas[is_noisy], strict=True):
        priors = tree.edges["prior"][root["first_edge"] :][: root["edge_count"]]
        eta = gamma[: len(priors)] / max(gamma[: len(priors)].sum(), 1e-300)
        priors[:] = (1 - _EPSILON) * priors + _EPSILON * eta
