"""Exported networks compute what the PyTorch network does, in every backend."""

import dataclasses

import numpy as np
import pytest
import torch
from helpers import played, random_game

from kosumi import KosumiError
from kosumi.features.encoder import ENCODERS, encode, new_inputs
from kosumi.features.planes import encode_positions
from kosumi.game.game import position_of
from kosumi.nn import loading
from kosumi.nn.loading import load_evaluator
from kosumi.training.export.model_files import (
    InferenceNetwork,
    export_policy_value,
    initial_network,
)
from kosumi.training.networks.architecture import Architecture
from kosumi.training.networks.resnet import PolicyValueNetwork


@pytest.mark.parametrize(("size", "added_channels"), [(5, 0), (19, 16), (9, 70)])
def test_a_network_with_added_blocks_and_channels_answers_as_before(model, size, added_channels):
    *_, game = random_game(size, size * size // 2, seed=1)
    inputs, position = new_inputs(model.file.encoder, 2, size), position_of(game)
    for row in range(2):
        encode(position.board, position.rules, row, inputs, row)
    stored = Architecture(**model.file.networks["joint"])
    shape = {"blocks": stored.blocks + 2, "channels": stored.channels + added_channels}
    network = initial_network(model.file, dataclasses.replace(stored, **shape))
    with torch.no_grad():
        outputs = network(torch.from_numpy(inputs.planes), torch.from_numpy(inputs.scalars))
    answers = load_evaluator(model.file, int8=False).evaluate(inputs, 2)
    np.testing.assert_allclose(answers.policy, outputs.policy, atol=0.01)
    np.testing.assert_allclose(answers.value[:, 0], 2 * outputs.win.sigmoid() - 1, atol=0.01)
    np.testing.assert_allclose(answers.ownership, outputs.ownership.tanh(), atol=0.01)


def test_every_added_channel_can_learn(model):
    torch.manual_seed(0)
    stored = Architecture(**model.file.networks["joint"])
    network = initial_network(model.file, dataclasses.replace(stored, channels=stored.channels + 8))
    inputs = encode_positions(stored.encoder, [position_of(played("E5 E4 D5 D4 C3 F5"))], range(8))
    optimiser, stem = torch.optim.SGD(network.parameters(), 1e-3), network.stem.weight
    for _ in range(2):  # The old channels must first begin to heed the new ones.
        optimiser.zero_grad()
        network(*map(torch.from_numpy, inputs[1:3])).policy.square().mean().backward()
        optimiser.step()
    assert stem.grad[stored.channels :].flatten(1).any(1).all()


def test_a_network_that_gains_pooling_over_groups_answers_as_before(model):
    plain = PolicyValueNetwork(Architecture(blocks=2, channels=16, encoder="kosumi-1"))
    wanted = dataclasses.replace(plain.architecture, encoder="kosumi-2")
    grown = initial_network(export_policy_value(plain, model.patterns, [], {}), wanted)
    planes, scalars = torch.randint(2, (3, 7, 7, 34), dtype=torch.uint8), torch.rand(3, 8)
    assert torch.equal(grown(planes, scalars).policy, plain(planes[..., :32], scalars).policy)
    with pytest.raises(KosumiError, match="must otherwise agree"):
        initial_network(export_policy_value(grown, model.patterns, [], {}), plain.architecture)


@pytest.mark.parametrize(
    ("shape", "size", "rows"),
    [
        ({"blocks": 3, "channels": 48, "encoder": "kosumi-2"}, 19, 5),
        ({"blocks": 1, "channels": 64, "encoder": "kosumi-1"}, 13, 9),
        ({"encoder": "kosumi-2"}, 2, 70),
    ],
)
def test_the_exported_networks_are_the_one_that_learned(model, monkeypatch, shape, size, rows):
    torch.manual_seed(size)
    network = initial_network(None, Architecture(**shape))
    with torch.no_grad():
        for parameter in network.parameters():
            parameter += 0.1 * torch.randn_like(parameter)
        planes, scalars = (torch.rand(rows, size, size, 32) < 0.2).byte(), torch.rand(rows, 8)
        numbers = torch.randint(2 * size, (rows, size, size, ENCODERS[shape["encoder"]].numberings))
        planes = torch.cat([planes, numbers.byte()], 3)
        expected = InferenceNetwork(network)(planes, scalars)
    exported = export_policy_value(network, model.patterns, [], {})
    inputs = new_inputs(shape["encoder"], rows, size)
    inputs.planes[:], inputs.scalars[:] = planes, scalars
    for form in ("npz", "onnx"):
        monkeypatch.setattr(loading, "_FORMS", [form])
        for ours, theirs in zip(
            load_evaluator(exported).evaluate(inputs, rows), expected, strict=True
        ):
            np.testing.assert_allclose(ours, theirs, atol=2e-3, rtol=1e-3)


@pytest.mark.parametrize(
    ("has_vnni", "int8", "backend", "is_int8"),
    [
        (True, None, "KernelEvaluator", True),
        (True, False, "KernelEvaluator", False),
        (False, None, "KernelEvaluator", False),
        (False, True, "OnnxEvaluator", True),
    ],
)
def test_the_quickest_form_of_the_network_runs(
    model, monkeypatch, has_vnni, int8, backend, is_int8
):
    forms = ["int8.npz", "npz", "int8.onnx", "onnx"]
    monkeypatch.setattr(loading, "_FORMS", forms if has_vnni else forms[1:])
    evaluator = load_evaluator(model.file, int8)
    assert (type(evaluator).__name__, evaluator.is_int8) == (backend, is_int8)


@pytest.mark.parametrize(("encoder", "channels"), [("alphago", 16), ("kosumi-2", 13)])
def test_the_kernels_take_any_number_of_planes_and_channels(model, monkeypatch, encoder, channels):
    torch.manual_seed(0)
    network = initial_network(None, Architecture(blocks=3, channels=channels, encoder=encoder))
    for parameter in network.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    file, inputs = export_policy_value(network, model.patterns, [], {}), new_inputs(encoder, 1, 9)
    position = position_of(played("E5 E4 D5 D4 C3 F5"))
    encode(position.board, position.rules, 0, inputs, 0)
    outputs = []
    for form in ("npz", "onnx"):
        monkeypatch.setattr(loading, "_FORMS", [form])
        outputs.append(load_evaluator(file).evaluate(inputs, 1))
    for ours, exact in zip(*outputs, strict=True):
        np.testing.assert_allclose(ours, exact, atol=2e-3)
