"""The layers that have kernels of their own, against plain PyTorch."""

import numpy as np
import pytest
import torch

from kosumi.jit.amx import enable_amx
from kosumi.nn.backends.numba.int8 import Int8Layers, convolve_in_int8
from kosumi.nn.backends.numba.int8_amx import AmxLayers, convolve_on_amx
from kosumi.nn.backends.numba.winograd import Epilogue
from kosumi.training.networks import amx
from kosumi.training.networks.architecture import Architecture
from kosumi.training.networks.pooling import GroupPooling, Groups
from kosumi.training.networks.resnet import PolicyValueNetwork
from kosumi.training.networks.winograd import convolve
from kosumi.training.trainer import precision
from kosumi.training.trainer.precision import Precision


@pytest.mark.parametrize(
    ("size", "channels", "skips"),
    [
        (19, [48, 48, 48], True),
        (9, [32, 64], False),
        (13, [16, 80, 32, 16], True),
        (7, [16, 16], True),
    ],
)
def test_winograds_convolution_is_the_ordinary_one(size, channels, skips):
    torch.manual_seed(size)
    shapes = list(zip(channels[1:], channels, strict=False))
    weights = [(torch.randn(*shape, 3, 3) / 20).requires_grad_() for shape in shapes]
    # Far from 0, so that rounding seldom decides which side of a ReLU a sum is on.
    biases = [(9 * torch.randn(7, each).sign()).requires_grad_() for each in channels[1:]]
    boards = torch.randn(7, channels[0], size, size, requires_grad=True)
    ordinary, by_result = boards, torch.randn(7, channels[-1], size, size)
    for weight, bias in zip(weights, biases, strict=True):
        sums = torch.nn.functional.conv2d(ordinary, weight, padding=1) + bias[:, :, None, None]
        sums = sums + boards if skips and weight is weights[-1] else sums
        ordinary = sums.relu()
    by_result *= sums.abs() > 0.01
    ours, theirs = (
        (output, *torch.autograd.grad(output, [boards, *weights, *biases], by_result))
        for output in (convolve(boards, weights, biases, skips), ordinary)
    )
    for our, their in zip(ours, theirs, strict=True):
        assert (our - their).norm() < 1e-4 * their.norm()


def test_pooling_by_kernels_has_the_answers_and_gradients_of_plain_matrices():
    torch.manual_seed(0)
    layer, numbers = GroupPooling(32), torch.randint(12, (5, 7, 7), dtype=torch.uint8)
    torch.nn.init.ones_(layer.second.gain)
    numbers[1], boards, by_result = 0, torch.rand(5, 32, 7, 7), torch.randn(5, 32, 7, 7)
    results = []
    for kind in (torch.float32, torch.float64):  # The kernels take only the first.
        trunk = boards.to(kind, copy=True).requires_grad_()
        output = layer.to(kind)(trunk, Groups(numbers, kind))
        gradients = torch.autograd.grad(output, [trunk, *layer.parameters()], by_result.to(kind))
        results.append((output, *gradients))
    for ours, theirs in zip(*results, strict=True):
        assert (ours - theirs).norm() < 1e-4 * theirs.norm()
    changed = (results[0][0] != boards).any(1)
    assert torch.equal(changed, numbers > 0)


@pytest.mark.parametrize(("size", "inputs", "outputs"), [(19, 32, 48), (2, 16, 80), (6, 48, 64)])
def test_the_convolution_in_int8_is_exact_on_whole_numbers(size, inputs, outputs):
    torch.manual_seed(size)
    weights = torch.randint(-64, 65, (outputs, inputs, 3, 3)).double()
    boards = torch.randint(0, 256, (2, size, size, inputs)).double()
    weights[:, 0, 0, 0], boards[:, 0, 0, 0] = -64, 255
    weights *= torch.rand(outputs, 1, 1, 1)
    boards[1] /= 1000  # Each board has a scale of its own.
    biases, added = torch.randn(2, outputs), torch.randn(2, size, size, outputs)
    sums = torch.nn.functional.conv2d(boards.permute(0, 3, 1, 2), weights, padding=1)
    expected = (sums.permute(0, 2, 3, 1) + biases[:, None, None] + added).relu()

    filters = weights.float().permute(2, 3, 1, 0).reshape(1, 9, inputs, outputs).numpy()
    results = []
    for kind, kernel in [
        (Int8Layers, convolve_in_int8),
        *[(AmxLayers, convolve_on_amx)] * enable_amx(),
    ]:
        layers = kind.with_workspace(size, *kind.arranged(filters))
        results.append(result := np.full((3, size, size, outputs), np.nan, np.float32))
        epilogue = Epilogue(biases.numpy(), added.numpy(), result)
        kernel(layers, 0, boards.float().numpy(), epilogue, result[:2])
        np.testing.assert_allclose(result[:2], expected, rtol=1e-5, atol=1e-4)
        assert np.isnan(result[2]).all()
    np.testing.assert_array_equal(results[0], results[-1])


@pytest.mark.skipif(not amx.has_amx(), reason="the processor has no AMX")
@pytest.mark.parametrize(
    ("size", "channels", "skips"),
    [(19, [64, 64, 64], True), (9, [32, 96], False), (2, [32, 32], True), (6, [32] * 4, False)],
)
def test_the_convolution_in_bf16_is_exact_on_small_whole_numbers(size, channels, skips):
    def sparse(share, *shape):  # So sparse that bf16 holds every sum exactly.
        return (torch.randn(shape).sign() * (torch.rand(shape) < share)).requires_grad_()

    torch.manual_seed(size)
    shapes = zip(channels[1:], channels, strict=False)
    weights = [sparse(0.02, *shape, 3, 3) for shape in shapes]
    biases = [sparse(0.5, 3, each) for each in channels[1:]]
    boards = ordinary = sparse(0.5, 3, channels[0], size, size)
    for weight, bias in zip(weights, biases, strict=True):
        sums = torch.nn.functional.conv2d(ordinary, weight, padding=1) + bias[:, :, None, None]
        ordinary = (sums + boards if skips and weight is weights[-1] else sums).relu()
    by_result = sparse(0.5, *ordinary.shape)
    ours, theirs = (
        (output, *torch.autograd.grad(output, [boards, *weights, *biases], by_result))
        for output in (amx.convolve(boards.bfloat16(), weights, biases, skips).float(), ordinary)
    )
    for our, their in zip(ours, theirs, strict=True):
        assert their.any()
        assert torch.equal(our, their)


@pytest.mark.parametrize("channels", [16, 32])
def test_a_network_in_bf16_has_nearly_the_gradient_that_it_has_in_float(channels):
    torch.manual_seed(0)
    network = PolicyValueNetwork(Architecture(blocks=2, channels=channels, pool_every=2))
    for parameter in network.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    planes = torch.cat([torch.rand(4, 7, 7, 32) < 0.2, torch.randint(6, (4, 7, 7, 2))], 3).byte()
    scalars, results = torch.rand(4, 8), []
    for name in ("float32", "bf16"):
        with Precision.of(network, name).context(torch.device("cpu"), (planes,)):
            outputs = network(planes, scalars)
        assert outputs.lead.dtype == torch.float32
        loss = outputs.policy.square().mean() + outputs.ownership.square().mean()
        results.append(
            torch.autograd.grad(loss, [network.stem.weight, network.grouped[0].first.weight])
        )
    for exact, rough in zip(*results, strict=True):
        assert 0 < (exact - rough).norm() < 0.1 * exact.norm()


@pytest.mark.parametrize("has_amx", [False, True])
def test_bf16_is_chosen_only_for_large_batches_on_amx(monkeypatch, has_amx):
    monkeypatch.setattr(precision, "has_amx", lambda: has_amx)
    shipped, cpu = Precision.of(PolicyValueNetwork(Architecture()), "auto"), torch.device("cpu")
    assert [shipped.is_bf16(cpu, rows * 19 * 19) for rows in (8, 128)] == [False, has_amx]
