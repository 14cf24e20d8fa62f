"""From a PyTorch network to a model file, and back."""

import dataclasses
import io
import logging
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import safetensors.torch
import torch
from onnxruntime import quantization
from torch import Tensor, nn

from kosumi.base.errors import KosumiError, ModelError
from kosumi.base.jit import Array
from kosumi.base.settings import change
from kosumi.board.geometry import MAX_SIZE, MIN_SIZE
from kosumi.features.encoder import Inputs
from kosumi.model.file import PATTERNS, PROBE, ModelFile
from kosumi.model.networks import JOINT, OUTPUTS, open_session
from kosumi.rollout.policy import PatternPolicies
from kosumi.training.layers import folded
from kosumi.training.network import Architecture, JointNetwork

_OPSET = 17
_PROBE_ROWS = 4
_CALIBRATION_ROWS = 4  # The quantiser averages the extremes of groups of this size.


class _ForPlay(nn.Module):
    """The network with the outputs that a model file promises."""

    def __init__(self, network: JointNetwork) -> None:
        super().__init__()
        self.network = folded(network)

    def forward(self, planes: Tensor, scalars: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        said = self.network(planes, scalars)
        value = torch.stack([(said.win / 2).tanh(), said.lead], 1)
        return said.policy, value, said.ownership.tanh()


def export_model(
    network: JointNetwork,
    policies: PatternPolicies,
    calibration: Sequence[Inputs],
    training: dict[str, Any],
) -> ModelFile:
    """`calibration` holds positions like those of play. They set the ranges of the int8 network."""
    probe = _feed(calibration[0], slice(_PROBE_ROWS))
    exact = _to_onnx(_ForPlay(network), probe)
    quantised = _quantise(exact, calibration)
    answers = dict(zip(OUTPUTS, open_session(exact).run(OUTPUTS, probe), strict=True))
    probe_file = io.BytesIO()
    np.savez(probe_file, allow_pickle=False, **probe, **answers)
    weights = {name: tensor.cpu().contiguous() for name, tensor in network.state_dict().items()}
    return ModelFile(
        encoder=network.architecture.encoder,
        sizes=list(range(MIN_SIZE, MAX_SIZE + 1)),
        networks={JOINT: dataclasses.asdict(network.architecture)},
        training=training,
        members={
            f"{JOINT}.onnx": exact,
            f"{JOINT}.int8.onnx": quantised,
            f"{JOINT}.safetensors": safetensors.torch.save(weights),
            PATTERNS: policies.to_bytes(),
            PROBE: probe_file.getvalue(),
        },
    )


def load_network(model: ModelFile, architecture: Architecture) -> JointNetwork:
    """The model's network, to train further. Blocks that it lacks are added, and change nothing."""
    try:
        stored = change(Architecture(), model.networks[JOINT])
        weights = safetensors.torch.load(model.member(f"{JOINT}.safetensors"))
        JointNetwork(stored).load_state_dict(weights)
    except (KeyError, RuntimeError, safetensors.SafetensorError):
        raise ModelError(f"{model.name}: it has no whole joint network to train further") from None
    if architecture != dataclasses.replace(stored, blocks=max(stored.blocks, architecture.blocks)):
        raise KosumiError(
            f"{model.name}: its network is {dataclasses.asdict(stored)}. "
            "The recipe may add blocks, but must otherwise agree"
        )
    network = JointNetwork(architecture)
    network.load_state_dict(weights, strict=False)
    return network


def _feed(inputs: Inputs, rows: slice) -> dict[str, Array]:
    return {"planes": inputs.planes[rows], "scalars": inputs.scalars[rows]}


def _to_onnx(network: nn.Module, example: dict[str, Array]) -> bytes:
    file: Any = io.BytesIO()
    axes = {name: {0: "rows"} for name in (*example, *OUTPUTS)}
    axes["planes"] |= {1: "size", 2: "size"}
    axes["policy"][1], axes["ownership"][1] = "moves", "points"
    with warnings.catch_warnings(action="ignore"):
        # The tracing exporter takes a fraction of a second, where the newer one takes many.
        torch.onnx.export(
            network,
            tuple(torch.from_numpy(array) for array in example.values()),
            file,
            input_names=list(example),
            output_names=OUTPUTS,
            dynamic_axes=axes,
            opset_version=_OPSET,
            dynamo=False,
        )
    return file.getvalue()


class _Positions:
    def __init__(self, batches: Sequence[Inputs]) -> None:
        self._feeds: Iterator[dict[str, Array]] = (
            _feed(inputs, slice(first, first + _CALIBRATION_ROWS))
            for inputs in batches
            for first in range(0, len(inputs.planes), _CALIBRATION_ROWS)
        )

    def get_next(self) -> dict[str, Array] | None:
        return next(self._feeds, None)


def _quantise(exact: bytes, calibration: Sequence[Inputs]) -> bytes:
    """The trunk in int8. The heads stay in float: they are cheap, and the score needs it."""
    model = onnx.load_from_string(exact)
    nodes = list(model.graph.node)
    last_convolution = max(at for at, node in enumerate(nodes) if node.op_type == "Conv")
    end = next(at for at in range(last_convolution, len(nodes)) if nodes[at].op_type == "Relu")
    kinds = ["Conv", "Add", "Relu", "GlobalAveragePool"]
    logging.disable(logging.WARNING)  # It gives advice through the root logger.
    try:
        with tempfile.TemporaryDirectory() as folder:
            paths = Path(folder, "exact.onnx"), Path(folder, "int8.onnx")
            paths[0].write_bytes(exact)
            quantization.quantize_static(
                *paths,
                _Positions(calibration),
                op_types_to_quantize=kinds,
                nodes_to_quantize=[node.name for node in nodes[: end + 1] if node.op_type in kinds],
                per_channel=True,
                # With 7-bit weights, products cannot saturate on x86 processors without VNNI.
                reduce_range=True,
                activation_type=quantization.QuantType.QUInt8,
                weight_type=quantization.QuantType.QInt8,
                extra_options={"CalibMovingAverage": True},
            )
            return paths[1].read_bytes()
    finally:
        logging.disable(logging.NOTSET)
