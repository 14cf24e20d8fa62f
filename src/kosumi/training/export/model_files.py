"""Writing PyTorch networks into a model file, and reading them back to train them further."""

import copy
import dataclasses
import io
from collections.abc import Mapping, Sequence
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
from kosumi.training.networks import own_code
from kosumi.training.networks.architecture import ALPHAGO_ZERO, Architecture
from kosumi.training.networks.growing import copy_into
from kosumi.training.networks.layers import folded
from kosumi.training.networks.modules import JointNetwork, ModuleNetwork, named_outputs, new_network
from kosumi.training.networks.policy import ENCODER, AlphaGoShape, PolicyNetwork
from kosumi.training.networks.resnet import PolicyValueNetwork
from kosumi.training.networks.value import ValueNetwork

_Network = TypeVar("_Network", bound=nn.Module)

_PROBE_ROWS = 4  # The file keeps the outputs for this many positions, to check backends against.
_ROUNDING_ROWS = 20  # GPTQ sees this many rows of each calibration batch.
_OPTIONAL_OUTPUTS = ("has_lead", "has_ownership")  # A manifest gives these for a module.


class InferenceNetwork(nn.Module):
    """A copy of a network for playing, with the outputs that a model file has for its kind."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network: Any = folded(network)
        self.eval()

    def forward(self, planes: Tensor, scalars: Tensor) -> Tensor | tuple[Tensor, ...]:
        if isinstance(self.network, PolicyNetwork):
            return self.network(planes)
        if isinstance(self.network, ValueNetwork):
            win = self.network(planes)
            return torch.stack([win, 0 * win], 1)
        outputs = named_outputs(self.network, planes, scalars)
        policy, win = outputs["policy"], outputs["value"].clamp(-1, 1)
        lead = outputs["lead"] if "lead" in outputs else torch.zeros_like(win)
        if "ownership" not in outputs:
            outputs["ownership"] = torch.zeros_like(policy[:, :-1])
        return policy, torch.stack([win, lead], 1), outputs["ownership"].clamp(-1, 1)


def export_policy_value(
    network: JointNetwork,
    policies: PatternPolicies,
    calibration: Sequence[Inputs],
    training: dict[str, Any],
) -> ModelFile:
    """Return a model file with a policy-value network. `training` has the facts of its training.

    `calibration` holds positions like those of play. Without any, the file gets no int8 form.
    A module never gets one.
    """
    shape = network.architecture
    description, blank = shape.description(), new_inputs(shape.encoder, 1, shape.size or 9)
    if isinstance(network, ModuleNetwork):
        description |= {name: getattr(network, name) for name in _OPTIONAL_OUTPUTS}
    return ModelFile(
        encoder=shape.encoder,
        sizes=shape.sizes or list(range(MIN_SIZE, MAX_SIZE + 1)),
        networks={JOINT: description},
        training=training,
        members=_members({JOINT: network}, policies, calibration, blank),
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
    return model is not None and _description(model) == architecture.description()


def _description(model: ModelFile) -> dict[str, Any]:
    stored = model.networks.get(JOINT, {})
    return {name: value for name, value in stored.items() if name not in _OPTIONAL_OUTPUTS}


def initial_network(model: ModelFile | None, architecture: Architecture) -> JointNetwork:
    """Return a network of this shape with the model's weights, or random ones if there is no model.

    kosumi's own network may have more layers or channels, which at first change no output.
    """
    network = new_network(architecture)
    if architecture.own_module:
        _check_export(network)
    if model is None:
        return network
    refusal = f"{model.name}: its network is {model.networks.get(JOINT)}. The recipe"
    if architecture.module or _description(model).get("module"):
        try:
            if model.encoder != architecture.encoder:
                raise KosumiError(f"{refusal} must have the same encoder")
            return load_weights(model, JOINT, network)
        except ModelError:
            raise KosumiError(f"{refusal} must name a module with the same layers") from None
    stored = load_policy_value(model)
    grown = dataclasses.replace(
        stored.architecture,
        blocks=max(stored.architecture.blocks, architecture.blocks),
        channels=max(stored.architecture.channels, architecture.channels),
    )
    if (grown.encoder, architecture.encoder) == ("kosumi-1", "kosumi-2"):
        grown = dataclasses.replace(grown, encoder=architecture.encoder)
    if architecture != grown:
        raise KosumiError(
            f"{refusal} may add blocks, channels or pooling over groups, but must otherwise agree"
        )
    assert isinstance(network, PolicyValueNetwork) and isinstance(stored, PolicyValueNetwork)
    copy_into(network, stored)
    return network


@torch.no_grad()
def _check_export(network: JointNetwork) -> None:
    """Refuse a user's module that ONNX cannot copy, before any time goes into training it."""
    shape, playing, rng = network.architecture, InferenceNetwork(network), np.random.default_rng(0)
    traced, tried = (
        new_inputs(shape.encoder, rows, shape.size or size) for rows, size in ((2, 9), (3, 7))
    )
    tried.planes[:] = rng.random(tried.planes.shape) < 0.3
    expected = playing(torch.from_numpy(tried.planes), torch.from_numpy(tried.scalars))
    try:
        with own_code.blamed_on(shape.module or ""):
            graph = to_onnx(JOINT, playing, named_inputs(traced, slice(None)), not shape.size)
            found = OnnxEvaluator({JOINT: graph}, "", Capabilities(())).evaluate(tried, 3)
        if not all(np.allclose(*pair, atol=0.01) for pair in zip(found, expected, strict=True)):
            raise KosumiError(f"{shape.module}: its copy gives other outputs")
    except KosumiError as error:
        raise KosumiError(
            f"the network cannot be exported to ONNX: {error}. Its `forward` must not branch on "
            "its inputs, or turn their values or shapes into Python numbers"
        ) from error


def load_policy_value(model: ModelFile) -> JointNetwork:
    """Return the model's policy-value network, in the shape that it has.

    Whatever module the manifest names, no file is run for it.
    """
    if _description(model).get("module") not in (None, ALPHAGO_ZERO):
        raise ModelError(
            f"{model.name}: its network is someone's own module, whose code a model does not hold. "
            "It can play, and a recipe that names the module can train it further"
        )
    return load_weights(model, JOINT, new_network(change(Architecture(), _description(model))))


def load_policy(model: ModelFile) -> PolicyNetwork:
    """Return the model's separate policy network."""
    shape = change(AlphaGoShape(), model.networks.get(POLICY, {}))
    return load_weights(model, POLICY, PolicyNetwork(shape))


def load_weights(model: ModelFile, role: str, network: _Network) -> _Network:
    """Give the network the weights that the model has for this role, and return it."""
    try:
        network.load_state_dict(safetensors.torch.load(model.members[f"{role}.safetensors"]))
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
        forms, is_module = {role: InferenceNetwork(network)}, isinstance(network, ModuleNetwork)
        any_size = isinstance(network, JointNetwork) and not network.architecture.size
        members[f"{role}.onnx"] = exact = to_onnx(role, forms[role], feed, any_size)
        if calibration and not is_module:
            forms[f"{role}.int8"] = rounded = _rounded(network, calibration)
            graph = to_onnx(role, rounded, feed, any_size)
            members[f"{role}.int8.onnx"] = quantise(graph, calibration)
        # A module may tie its weights together, and safetensors refuses shared memory.
        weights = {name: each.contiguous().clone() for name, each in network.state_dict().items()}
        members[f"{role}.safetensors"] = safetensors.torch.save(weights)
        if role == JOINT and not is_module:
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
