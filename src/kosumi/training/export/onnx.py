"""From a PyTorch network to a model file, and back."""

import copy
import dataclasses
import io
import logging
import tempfile
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import onnx
import safetensors.torch
import torch
from onnxruntime import quantization
from torch import Tensor, nn

from kosumi.base.errors import KosumiError, ModelError
from kosumi.base.settings import change
from kosumi.board.geometry import MAX_SIZE, MIN_SIZE
from kosumi.features.encoder import Inputs, new_inputs
from kosumi.jit.kernels import Array
from kosumi.nn.backends.onnx import OnnxEvaluator
from kosumi.nn.evaluator import Capabilities
from kosumi.nn.model_file import JOINT, OUTPUTS, PATTERNS, POLICY, PROBE, VALUE, ModelFile
from kosumi.rollout.policy import PatternPolicies
from kosumi.training.export.gptq import round_weights
from kosumi.training.networks.layers import folded
from kosumi.training.networks.policy import ENCODER, PaperShape, PolicyNetwork, ValueNetwork
from kosumi.training.networks.resnet import Architecture, JointNetwork

_Network = TypeVar("_Network", bound=nn.Module)

_OPSET = 17
_PROBE_ROWS = 4
_ROUNDING_ROWS = 20  # Of each batch.
_CALIBRATION_ROWS = 16  # The quantiser averages the extremes of groups of this size.


class ForPlay(nn.Module):
    """A network with the outputs that a model file promises for its role."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = folded(network)

    def forward(self, planes: Tensor, scalars: Tensor) -> Tensor | tuple[Tensor, ...]:
        if isinstance(self.network, PolicyNetwork):
            return self.network(planes)
        if isinstance(self.network, ValueNetwork):
            win = self.network(planes)
            return torch.stack([win, 0 * win], 1)
        said = self.network(planes, scalars)
        value = torch.stack([(said.win / 2).tanh(), said.lead], 1)
        return said.policy, value, said.ownership.tanh()


def export_joint(
    network: JointNetwork,
    policies: PatternPolicies,
    calibration: Sequence[Inputs],
    training: dict[str, Any],
) -> ModelFile:
    """`calibration` holds positions like those of play. Without any there is no int8 network."""
    shape = network.architecture
    return ModelFile(
        encoder=shape.encoder,
        sizes=list(range(MIN_SIZE, MAX_SIZE + 1)),
        networks={JOINT: dataclasses.asdict(shape)},
        training=training,
        members=_members({JOINT: network}, policies, calibration, new_inputs(shape.encoder, 1, 9)),
    )


def export_paper(
    policy: PolicyNetwork,
    value: ValueNetwork | None,
    policies: PatternPolicies,
    calibration: Sequence[Inputs],
    training: dict[str, Any],
) -> ModelFile:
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
    return model is not None and model.networks == {JOINT: dataclasses.asdict(architecture)}


def joint_network(model: ModelFile | None, architecture: Architecture) -> JointNetwork:
    """The model's network, or a new one. Layers that the model lacks are added, and do nothing."""
    network = JointNetwork(architecture)
    if model is not None:
        stored = stored_joint_network(model)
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


def stored_joint_network(model: ModelFile) -> JointNetwork:
    return _load(model, JOINT, Architecture(), JointNetwork)


def policy_network(model: ModelFile) -> PolicyNetwork:
    return _load(model, POLICY, PaperShape(), PolicyNetwork)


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
    examples = calibration[0] if calibration else blank
    feed = _feed(examples, slice(_PROBE_ROWS))
    members, probe = {PATTERNS: policies.to_bytes()}, feed.copy()
    for role, anywhere in networks.items():
        network = copy.deepcopy(anywhere).cpu()
        forms = {role: ForPlay(network)}
        members[f"{role}.onnx"] = exact = _to_onnx(role, forms[role], feed)
        if calibration:
            forms[f"{role}.int8"] = rounded = _rounded(network, calibration)
            members[f"{role}.int8.onnx"] = _quantise(_to_onnx(role, rounded, feed), calibration)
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


def _rounded(network: nn.Module, calibration: Sequence[Inputs]) -> ForPlay:
    twin = ForPlay(network)

    def run_examples() -> None:
        for inputs in calibration:
            twin(*map(torch.from_numpy, _feed(inputs, slice(_ROUNDING_ROWS)).values()))

    round_weights(twin, run_examples)
    return twin


def _feed(inputs: Inputs, rows: slice) -> dict[str, Array]:
    return {"planes": inputs.planes[rows], "scalars": inputs.scalars[rows]}


def _to_onnx(role: str, network: nn.Module, example: dict[str, Array]) -> bytes:
    file: Any = io.BytesIO()
    axes = {name: {0: "rows"} for name in (*example, *OUTPUTS[role])}
    if role == JOINT:
        axes["planes"] |= {1: "size", 2: "size"}
        axes["policy"][1], axes["ownership"][1] = "moves", "points"
    with warnings.catch_warnings(action="ignore"):
        # The tracing exporter takes a fraction of a second, where the newer one takes many.
        torch.onnx.export(
            network,
            tuple(torch.from_numpy(array) for array in example.values()),
            file,
            input_names=list(example),
            output_names=OUTPUTS[role],
            dynamic_axes=axes,
            opset_version=_OPSET,
            dynamo=False,
        )
    return file.getvalue()


class _Positions:
    def __init__(self, batches: Sequence[Inputs], names: list[str]) -> None:
        self._names = names
        self._feeds: Iterator[dict[str, Array]] = (
            _feed(inputs, slice(first, first + _CALIBRATION_ROWS))
            for inputs in batches
            for first in range(0, len(inputs.planes), _CALIBRATION_ROWS)
        )

    def get_next(self) -> dict[str, Array] | None:
        feed = next(self._feeds, None)
        return feed and {name: feed[name] for name in self._names}


def _quantise(exact: bytes, calibration: Sequence[Inputs]) -> bytes:
    """The blocks in int8. The rest stays in float: it is cheap, and the score needs it."""
    model = onnx.load_from_string(exact)
    nodes = list(model.graph.node)
    last_convolution = max(at for at, node in enumerate(nodes) if node.op_type == "Conv")
    end = next(at for at in range(last_convolution, len(nodes)) if nodes[at].op_type == "Relu")
    kinds = ["Conv", "Add", "Relu", "GlobalAveragePool"]
    trunk = [node for node in nodes[: end + 1] if "/grouped." not in node.name]
    logging.disable(logging.WARNING)  # It gives advice through the root logger.
    try:
        with tempfile.TemporaryDirectory() as folder:
            paths = Path(folder, "exact.onnx"), Path(folder, "int8.onnx")
            paths[0].write_bytes(exact)
            quantization.quantize_static(
                *paths,
                _Positions(calibration, [tensor.name for tensor in model.graph.input]),
                op_types_to_quantize=kinds,
                nodes_to_quantize=[node.name for node in trunk if node.op_type in kinds],
                per_channel=True,
                reduce_range=True,  # To the levels that the weights have been rounded to.
                activation_type=quantization.QuantType.QUInt8,
                weight_type=quantization.QuantType.QInt8,
                extra_options={"CalibMovingAverage": True},
            )
            return paths[1].read_bytes()
    finally:
        logging.disable(logging.NOTSET)
