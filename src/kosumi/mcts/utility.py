"""Utility: the number Q(s,a) that the search maximises.

AlphaGo mixes the mean of the value network's outputs with the mean result of the rollouts (Silver
et al. 2016, Methods, "Backup"), where λ is the setting `rollout_weight`:

    Q(s,a) = (1 - λ) W_v / N_v + λ W_r / N_r

As in KataGo (Wu 2019), a little is added for points, so that the engine still plays well when the
winner is clear. With x the lead minus the lead that is expected at the root, that is

    score_weight * x / (|x| + the board's width)
"""

from kosumi.jit.kernels import Struct, inline
from kosumi.mcts.tree import Node


@inline
def utility(node: Node, settings: Struct, expected_lead: float, width: int) -> float:
    """Return Q for the player who moved into `node`.

    Points are measured from `expected_lead`, so the next point always matters, however far ahead
    or behind the player is.
    """
    win, lead = mean_outcome(node, settings)
    gain = lead - expected_lead
    return win + settings.score_weight * gain / (abs(gain) + width)


@inline
def mean_outcome(node: Node, settings: Struct) -> tuple[float, float]:
    """Return the mean result, from -1 to 1, and the mean lead of the player who moved here."""
    return (
        _mix(node, node.value_wins, node.rollout_wins, settings.rollout_weight),
        _mix(node, node.value_leads, node.rollout_leads, settings.lead_weight),
    )


@inline
def _mix(node: Node, value_sum: float, rollout_sum: float, rollout_weight: float) -> float:
    """Mix the two means. While one kind has no results yet, the other gets all the weight."""
    values, rollouts = node.values, node.rollouts
    weight = 0.0 if rollouts == 0 else 1.0 if values == 0 else rollout_weight
    return (1 - weight) * value_sum / max(values, 1) + weight * rollout_sum / max(rollouts, 1)
