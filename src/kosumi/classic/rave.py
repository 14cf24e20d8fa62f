"""RAVE and AMAF: learning about many moves from one simulation (Gelly and Silver 2011).

"All moves as first" (AMAF) credits a simulation's result to every move that a player made in it, as
if each had been played at once. That gives each move a mean Q_amaf from N_amaf results. It is
biased, because the order of moves does matter, but it has far more results than the move's own mean
Q from N visits. Rapid action value estimation (RAVE) uses the mix

    β Q_amaf + (1 - β) Q

where β begins at 1 and falls as real visits come in. The paper has two schedules for it, in which k
is the setting `equivalence` and N(s) counts the visits of the position:

    simple:       β = sqrt(k / (3 N(s) + k))
    least error:  β = N_amaf / (N + N_amaf + N N_amaf / k)

Alpha-AMAF keeps β fixed, and "some moves as first" (SMAF) credits only the first moves of a rollout
(Helmbold and Parker-Wood 2009). As in these papers, a win counts 1 here and a loss 0.
"""

import numpy as np

from kosumi.board.geometry import EMPTY, PASS, POINTS, opponent, sign
from kosumi.jit.kernels import (
    Array,
    Struct,
    inline,
    kernel,
    scratch,
)
from kosumi.mcts.simulation import Leaf
from kosumi.mcts.tree import Tree, edge_of

# One for each edge of the tree: N_amaf, the wins among those results, and a prior estimate of Q.
AMAF = np.dtype([("count", np.float32), ("wins", np.float32), ("prior_value", np.float32)])


@inline
def rave_value(
    settings: Struct, amaf: Struct, wins: float, visits: float, parent_visits: int
) -> float:
    """Return β Q_amaf + (1 - β) Q for a move with these own results, and some AMAF results."""
    amaf_value, k = amaf.wins / amaf.count, settings.equivalence
    if visits == 0:
        return amaf_value
    if not settings.is_rave:
        beta = settings.alpha
    elif settings.is_least_error:
        beta = amaf.count / (amaf.count + visits + amaf.count * visits / k)
    else:
        beta = np.sqrt(k / (3 * parent_visits + k))
    return beta * amaf_value + (1 - beta) * wins / visits


@kernel
def update_amaf(tree: Tree, amaf: Array, leaf: Leaf, rollout: Array, black_result: float) -> None:
    """At each node on the path to `leaf`, credit every move that its player went on to make.

    `rollout` has the moves after the leaf. `black_result` is 1 if Black won, and -1 if White did.
    """
    # Who played first at each point, counting from the node that is being updated.
    first_player = scratch(POINTS, np.uint8)
    for point in range(POINTS):
        first_player[point] = EMPTY
    player = leaf.board.to_play
    for number in range(len(rollout) - 1, -1, -1):
        first_player[rollout[number]] = opponent(player) if number % 2 else player
    first_player[PASS] = EMPTY  # Every rollout ends in passes, so they tell nothing.

    for depth in range(leaf.length - 1, -1, -1):
        node, win = tree.nodes[leaf.path[depth]], (1 + sign(player) * black_result) / 2
        if depth + 1 < leaf.length:
            first_player[edge_of(tree, node, tree.nodes[leaf.path[depth + 1]]).move] = player
        for edge in range(node.first_edge, node.first_edge + node.edge_count):
            if first_player[tree.edges[edge].move] == player:
                amaf[edge].count += 1
                amaf[edge].wins += win
        first_player[PASS], player = EMPTY, opponent(player)
