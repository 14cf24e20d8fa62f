"""Gradient steps, weight averaging and checkpoints."""

from typing import NamedTuple

import pytest
import safetensors.torch
import torch

from kosumi import KosumiError
from kosumi.training.networks.layers import Dense
from kosumi.training.trainer.learner import Learner
from kosumi.training.trainer.schedule import Schedule


class Rows(NamedTuple):
    numbers: torch.Tensor


def mean_square(network, batch):
    return {"loss": network(batch.numbers).square().mean()}


def test_threads_share_a_batch_without_changing_its_gradient():
    def gradient(threads):
        torch.manual_seed(0)
        learner, rows = Learner(torch.nn.Linear(3, 1), Schedule(), threads), torch.randn(27, 3)
        learner.learn(mean_square, Rows(rows))
        return learner.network.weight.grad

    torch.testing.assert_close(gradient(1), gradient(3))


def test_a_loss_that_is_no_number_is_an_error():
    learner = Learner(torch.nn.Linear(1, 1), Schedule())
    with pytest.raises(KosumiError, match="not a number"):
        learner.learn(mean_square, Rows(torch.tensor([[torch.nan]])))


def test_a_damaged_checkpoint_is_an_error(tmp_path):
    learner, path = Learner(torch.nn.Linear(1, 1), Schedule()), tmp_path / "a.safetensors"
    learner.save(path, {})
    path.write_bytes(path.read_bytes()[:-3])
    with pytest.raises(KosumiError, match="damaged"):
        learner.load(path)


def test_sgd_and_the_average_follow_their_formulas():
    network = torch.nn.Linear(1, 1, bias=False)
    network.weight.data.fill_(weight := 1.0)
    schedule = Schedule(optimiser="sgd", rate=0.1, steady_steps=2, averaged_share=0.5)
    learner, average = Learner(network, schedule), weight
    for step, rate in enumerate([0.1, 0.05, 0.05, 0.025], 1):
        learner.learn(mean_square, Rows(torch.ones(1, 1)))
        weight -= rate * (2 * weight + schedule.weight_decay * weight)
        average += (weight - average) / (1 + 0.5 * step)
    assert network.weight.item() == pytest.approx(weight)
    assert learner.averaged.weight.item() == pytest.approx(average)


def test_the_average_of_a_standardised_layer_is_that_of_the_weights_it_computes_with():
    torch.manual_seed(0)
    schedule = Schedule(rate=0.05, averaged_share=0.5, weight_decay=0)
    learner, rows = Learner(Dense(200, 4, gain=1.0), schedule), torch.randn(300, 1, 200)
    average = learner.network.standard_weight().detach()

    def noise(network, batch):
        return {"loss": network(batch.numbers).mean()}

    for step, row in enumerate(rows, 1):
        learner.learn(noise, Rows(row))
        average += (learner.network.standard_weight().detach() - average) / (1 + 0.5 * step)
    lengths = learner.averaged.standard_weight().norm(dim=1)
    torch.testing.assert_close(lengths, average.norm(dim=1), rtol=0.04, atol=0)


def test_alphago_zeros_sgd_has_momentum_and_drops_and_resumes_exactly(tmp_path):
    settings = {"momentum": 0.9, "drops_at": (2, 4), "largest_gradient": None, "weight_decay": 2e-4}
    schedule, weight, velocity = Schedule(optimiser="sgd", rate=0.01, **settings), 50.0, 0.0
    network = torch.nn.Linear(1, 1, bias=False)
    network.weight.data.fill_(weight)
    Learner(network, schedule).save(path := tmp_path / "a.safetensors", {})
    for rate in (0.01, 0.001, 0.001, 0.0001):
        learner = Learner(torch.nn.Linear(1, 1, bias=False), schedule)
        learner.load(path)
        learner.learn(mean_square, Rows(torch.ones(1, 1)))
        learner.save(path, {})
        velocity = 0.9 * velocity + 2 * weight + 2 * 1e-4 * weight  # Far above the usual limit.
        weight -= rate * velocity
    assert learner.network.weight.item() == pytest.approx(weight)


@pytest.mark.parametrize("optimiser", ["sgd", "soap"])
def test_a_checkpoint_keeps_its_format_and_resumes_exactly(optimiser, tmp_path):
    schedule, rows = Schedule(optimiser=optimiser), Rows(torch.randn(9, 3))
    first, second = (Learner(torch.nn.Linear(3, 2, bias=False), schedule) for _ in range(2))
    first.learn(mean_square, rows)
    first.save(path := tmp_path / "a.safetensors", {"games": 3})
    assert second.load(path) == {"games": 3}
    for learner in (first, second) * 3:
        learner.learn(mean_square, rows)
    assert torch.equal(first.averaged.weight, second.averaged.weight)
    statistics = ["momentum", "squares", "left", "left_basis", "right", "right_basis"] * (
        optimiser == "soap"
    )
    assert safetensors.torch.load_file(path).keys() == {
        *("network.weight", "averaged.weight", "optimiser.steps"),
        *(f"optimiser.weight.{name}" for name in statistics),
    }
