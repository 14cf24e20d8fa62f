"""A model's networks, run by ONNX Runtime."""

import io
import zipfile
from typing import Any, NamedTuple

import numpy as np
import onnxruntime

from kosumi.base.errors import ModelError
from kosumi.base.jit import Array
from kosumi.base.progress import say
from kosumi.features.encoder import ENCODERS, Inputs
from kosumi.model.file import PROBE, ModelFile

JOINT = "joint"
OUTPUTS = ["policy", "value", "ownership"]
WIN, LEAD = range(2)

_ONLY_FATAL_LOGS = 4
# How far a network's answers to the probe may be from the stored ones, as a root mean square.
_TOLERANCE = {"policy": 0.5, "ownership": 0.1}


class Answers(NamedTuple):
    """All from the view of the player to move, and under the symmetry of the question."""

    policy: Array  # float32[rows, size * size + 1] logits, row by row, the pass last.
    value: Array  # float32[rows, 2]: WIN from -1 to 1, and LEAD in points.
    ownership: Array  # float32[rows, size * size], from -1 to 1.


def open_session(network: bytes) -> Any:
    """One thread to a call: the search has threads of its own, and they share the session."""
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = _ONLY_FATAL_LOGS
    return onnxruntime.InferenceSession(
        network, options, providers=["CPUExecutionProvider"], enable_fallback=False
    )


class Networks:
    """Runs the int8 network if this processor computes it faithfully, and else the float one."""

    def __init__(self, model: ModelFile, exact: bool = False) -> None:
        if model.encoder not in ENCODERS or set(model.networks) != {JOINT}:
            raise ModelError(
                f"{model.name}: its networks are of a kind unknown here: upgrade kosumi"
            )
        self._name = model.name
        try:
            probe = dict(np.load(io.BytesIO(model.member(PROBE)), allow_pickle=False))
        except (OSError, ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise ModelError(f"{model.name}: damaged: {PROBE}: {error}") from None
        self.is_int8 = not exact and f"{JOINT}.int8.onnx" in model.members
        if self.is_int8 and not self._open(model.member(f"{JOINT}.int8.onnx"), probe):
            say("The int8 network is inexact on this processor. Using the slower float one.")
            self.is_int8 = False
        if not self.is_int8 and not self._open(model.member(f"{JOINT}.onnx"), probe):
            raise ModelError(f"{model.name}: damaged: its network fails on its own probe")

    def _open(self, network: bytes, probe: dict[str, Array]) -> bool:
        try:
            self._session = open_session(network)
            said = self._run(probe["planes"], probe["scalars"])._asdict()
            return all(
                np.sqrt(np.mean((said[name] - probe[name]) ** 2)) <= tolerance
                for name, tolerance in _TOLERANCE.items()
            )
        except Exception:  # ONNX Runtime's errors have no common base.
            return False

    def evaluate(self, inputs: Inputs, rows: int) -> Answers:
        """Answer the first `rows` of a batch. The GIL is released meanwhile."""
        return self._run(inputs.planes[:rows], inputs.scalars[:rows])

    def _run(self, planes: Array, scalars: Array) -> Answers:
        answers = Answers(*self._session.run(OUTPUTS, {"planes": planes, "scalars": scalars}))
        rows, area = len(planes), planes.shape[1] ** 2
        # Kernels read these without bounds checks.
        shapes = [(rows, area + 1), (rows, 2), (rows, area)]
        if [array.shape for array in answers] != shapes:
            raise ModelError(f"{self._name}: its network's outputs have the wrong shapes")
        return answers
