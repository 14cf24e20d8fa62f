"""Converting a PyTorch network to ONNX, in float and in int8."""

import io
import logging
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import onnx
import torch
from onnxruntime import quantization
from torch import nn

from kosumi.features.encoder import Inputs
from kosumi.jit.kernels import Array
from kosumi.nn.model_file import OUTPUTS

_OPSET = 17
_CALIBRATION_ROWS = 16  # The quantiser averages the extreme activations of groups of this size.


def named_inputs(inputs: Inputs, rows: slice) -> dict[str, Array]:
    """Return some rows of a batch, under the names of the ONNX model's inputs."""
    return {"planes": inputs.planes[rows], "scalars": inputs.scalars[rows]}


def to_onnx(role: str, network: nn.Module, example: dict[str, Array], any_size: bool) -> bytes:
    """Return the network as an ONNX model. `role` decides the names of its outputs."""
    file: Any = io.BytesIO()
    axes = {name: {0: "rows"} for name in (*example, *OUTPUTS[role])}
    if any_size:
        axes["planes"] |= {1: "size", 2: "size"}
        axes["policy"][1], axes["ownership"][1] = "moves", "points"
    torch.backends.mha.set_fastpath_enabled(False)  # ONNX has no form of its fused attention.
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


class _CalibrationReader:
    """Hands sample positions to ONNX Runtime's quantiser, in the way that it asks for them."""

    def __init__(self, batches: Sequence[Inputs], names: list[str]) -> None:
        self._names = names
        self._feeds: Iterator[dict[str, Array]] = (
            named_inputs(inputs, slice(first, first + _CALIBRATION_ROWS))
            for inputs in batches
            for first in range(0, len(inputs.planes), _CALIBRATION_ROWS)
        )

    def get_next(self) -> dict[str, Array] | None:
        feed = next(self._feeds, None)
        return feed and {name: feed[name] for name in self._names}


def quantise(exact: bytes, calibration: Sequence[Inputs]) -> bytes:
    """Return the ONNX model with its trunk in int8. The heads are cheap, and stay in float."""
    model = onnx.load_from_string(exact)
    nodes = list(model.graph.node)
    last_convolution = max(at for at, node in enumerate(nodes) if node.op_type == "Conv")
    end = next(at for at in range(last_convolution, len(nodes)) if nodes[at].op_type == "Relu")
    kinds = ["Conv", "Add", "Relu", "GlobalAveragePool"]
    trunk = [node for node in nodes[: end + 1] if "/grouped." not in node.name]
    logging.disable(logging.WARNING)  # The quantiser prints hints through the root logger.
    try:
        with tempfile.TemporaryDirectory() as folder:
            paths = Path(folder, "exact.onnx"), Path(folder, "int8.onnx")
            paths[0].write_bytes(exact)
            quantization.quantize_static(
                *paths,
                _CalibrationReader(calibration, [tensor.name for tensor in model.graph.input]),
                op_types_to_quantize=kinds,
                nodes_to_quantize=[node.name for node in trunk if node.op_type in kinds],
                per_channel=True,
                reduce_range=True,  # Use the 7 bits that `gptq.py` has rounded the weights to.
                activation_type=quantization.QuantType.QUInt8,
                weight_type=quantization.QuantType.QInt8,
                extra_options={"CalibMovingAverage": True},
            )
            return paths[1].read_bytes()
    finally:
        logging.disable(logging.NOTSET)
