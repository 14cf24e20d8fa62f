"""Virtual losses, against the formulas of the papers."""

from types import SimpleNamespace

import pytest

from kosumi.mcts.virtual_loss import with_virtual_losses

# Ten simulations have finished, with a mean value of 0.2 and a mean rollout result of 0.6.
NODE = SimpleNamespace(visits=10, virtual_losses=2, rollouts=10, rollout_wins=6.0)


def seen(q, rollout_weight):
    settings = SimpleNamespace(virtual_loss=3.0, rollout_weight=rollout_weight)
    return with_virtual_losses.py_func(NODE, q, settings)


def test_they_count_as_lost_rollouts_and_leave_the_value_networks_half_alone():
    assert seen(0.5 * 0.2 + 0.5 * 0.6, 0.5) == pytest.approx((16, 0.5 * 0.2 + 0.5 * (6 - 6) / 16))


def test_without_rollouts_they_count_against_the_value():
    assert seen(0.2, 0) == pytest.approx((16, (2 - 6) / 16))
