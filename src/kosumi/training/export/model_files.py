"""Writing PyTorch networks into a model file, and reading them back to train them further."""

import copy
import dataclasses
import io
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from kosumi.base.errors import KosumiError, ModelError
from kosumi.base.settings import change
from kosumi.board.geometry import MAX_SIZE, MIN_SIZE
from kosumi.features.encoder import Inputs, new_inputs
from kosumi.nn.backends.onnx import OnnxEvaluator
from kosumi.nn.evaluator import Capabilities
from kosumi.nn.model_file import JOINT, OUTPUTS, PATTERNS, POLICY, PROBE, VALUE, ModelFile
from kosumi.rollout.policy import PatternPolicies
from kosumi.training.export.gptq import round_weights
from kosumi.training.export.onnx import named_inputs, quantise, to_onnx
from kosumi.training.networks.layers import folded
from kosumi.training.networks.policy import ENCODER, AlphaGoShape, PolicyNetwork
from kosumi.training.networks.resnet import Architecture, PolicyValueNetwork
from kosumi.training.networks.value import ValueNetwork

_Network = TypeVar("_Network", bound=nn.Module)

_PROBE_ROWS = 4  # The file keeps the outputs for this many positions, to check backends against.
_ROUNDING_ROWS = 20  # GPTQ sees this many rows of each calibration batch.


class InferenceNetwork(nn.Module):
    """A copy of a network for playing, with the outputs that a model file has for its kind."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = folded(network)

    def forward(self, planes: Tensor, scalars: Tensor) -> Tensor | tuple[Tensor, ...]:
        if isinstance(self.network, PolicyNetwork):
            return self.network(planes)
        if isinstance(self.network, ValueNetwork):
            win = self.network(planes)
            return torch.stack([win, 0 * win], 1)
        outputs = self.network(planes, scalars)
        value = torch.stack([(outputs.win / 2).tanh(), outputs.lead], 1)
        return outputs.policy, value, outputs.ownership.tanh()


def export_policy_value(
    network: PolicyValueNetwork,
    policies: PatternPolicies,
    calibration: Sequence[Inputs],
    training: dict[str, Any],
) -> ModelFile:
    """Return a model file with a policy-value network. `training` has the facts of its training.

    `calibration` holds positions like those of play. Without any, the file gets no int8 form.
    """
    shape = network.architecture
    return ModelFile(
        encoder=shape.encoder,
        sizes=list(range(MIN_SIZE, MAX_SIZE + 1)),
        networks={JOINT: dataclasses.asdict(shape)},
        training=training,
        members=_members({JOINT: network}, policies, calibration, new_inputs(shape.encoder, 1, 9)),
    )


def export_alphago(
    policy: PolicyNetwork,
    value: ValueNetwork | None,
    policies: PatternPolicies,
    calibration: Sequence[Inputs],
    training: dict[str, Any],
) -> ModelFile:
    """Return a model file with AlphaGo's policy network, and its value network if given."""
    networks: dict[str, Any] = {POLICY: policy} | ({VALUE: value} if value else {})
    size = policy.shape.size
    return ModelFile(
        encoder=ENCODER,
        sizes=[size],
        networks={role: dataclasses.asdict(each.shape) for role, each in networks.items()},
        training=training,
        members=_members(networks, policies, calibration, new_inputs(ENCODER, 1, size)),
    )


def has_shape(model: ModelFile | None, architecture: Architecture) -> bool:
    """Return whether there is a model, and it has a policy-value network of just this shape."""
    return model is not None and model.networks == {JOINT: dataclasses.asdict(architecture)}


def initial_network(model: ModelFile | None, architecture: Architecture) -> PolicyValueNetwork:
    """Return a network of this shape with the model's weights, or random ones if there is no model.

    Layers that the model lacks are added, and at first leave the outputs as they are.
    """
    network = PolicyValueNetwork(architecture)
    if model is not None:
        stored = load_policy_value(model)
        grown = dataclasses.replace(
            stored.architecture, blocks=max(stored.architecture.blocks, architecture.blocks)
        )
        if (grown.encoder, architecture.encoder) == ("kosumi-1", "kosumi-2"):
            grown = dataclasses.replace(grown, encoder=architecture.encoder)
        if architecture != grown:
            raise KosumiError(
                f"{model.name}: its network is {model.networks[JOINT]}. "
                "The recipe may add blocks or pooling over groups, but must otherwise agree"
            )
        network.load_state_dict(stored.state_dict(), strict=False)
    return network


def load_policy_value(model: ModelFile) -> PolicyValueNetwork:
    """Return the model's policy-value network, in the shape that it has."""
    return _load(model, JOINT, Architecture(), PolicyValueNetwork)


def load_policy(model: ModelFile) -> PolicyNetwork:
    """Return the model's separate policy network."""
    return _load(model, POLICY, AlphaGoShape(), PolicyNetwork)


def _load(model: ModelFile, role: str, shape: Any, build: Callable[[Any], _Network]) -> _Network:
    try:
        network = build(change(shape, model.networks[role]))
        network.load_state_dict(safetensors.torch.load(model.member(f"{role}.safetensors")))
    except (KeyError, RuntimeError, safetensors.SafetensorError):
        raise ModelError(f"{model.name}: it has no whole {role} network to train further") from None
    return network


def _members(
    networks: Mapping[str, nn.Module],
    policies: PatternPolicies,
    calibration: Sequence[Inputs],
    blank: Inputs,
) -> dict[str, bytes]:
    """Return the files inside a model file: each network in all its forms. See docs/formats.md."""
    examples = calibration[0] if calibration else blank
    feed = named_inputs(examples, slice(_PROBE_ROWS))
    members, probe = {PATTERNS: policies.to_bytes()}, feed.copy()
    for role, on_device in networks.items():
        network = copy.deepcopy(on_device).cpu()
        forms = {role: InferenceNetwork(network)}
        members[f"{role}.onnx"] = exact = to_onnx(role, forms[role], feed)
        if calibration:
            forms[f"{role}.int8"] = rounded = _rounded(network, calibration)
            members[f"{role}.int8.onnx"] = quantise(to_onnx(role, rounded, feed), calibration)
        members[f"{role}.safetensors"] = safetensors.torch.save(network.state_dict())
        if role == JOINT:
            members |= {f"{name}.npz": _packed(forms[name].network.state_dict()) for name in forms}
        evaluator = OnnxEvaluator({role: exact}, "", Capabilities(()))
        outputs = evaluator.evaluate(examples, len(feed["planes"]))._asdict()
        probe |= {name: outputs[name] for name in OUTPUTS[role]}
    return members | {PROBE: _packed(probe)}


def _packed(arrays: Mapping[str, Any]) -> bytes:
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **arrays)
    return file.getvalue()


def _rounded(network: nn.Module, calibration: Sequence[Inputs]) -> InferenceNetwork:
    copied = InferenceNetwork(network)

    def run_examples() -> None:
        for inputs in calibration:
            copied(*map(torch.from_numpy, named_inputs(inputs, slice(_ROUNDING_ROWS)).values()))

    round_weights(copied, run_examples)
    return copied
