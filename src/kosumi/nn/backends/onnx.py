"""The backend that runs a network in ONNX Runtime, on the processor or on a GPU."""

import contextlib
import threading
from collections.abc import Mapping

import numpy as np
import onnxruntime

from kosumi.base.errors import KosumiError, ModelError
from kosumi.features.encoder import Inputs
from kosumi.jit.kernels import Array
from kosumi.nn.backends.devices import CPU, Provider
from kosumi.nn.evaluator import Capabilities, Evaluator
from kosumi.nn.model_file import JOINT, OUTPUTS, POLICY, VALUE
from kosumi.nn.outputs import NetworkOutputs, new_outputs

_ONLY_FATAL_LOGS = 4
_GPU_BATCH = 32
_POINTS_IN_A_BATCH, _LARGEST_BATCH = 400, 8  # It takes several small boards to keep a core busy.


class OnnxEvaluator(Evaluator):
    """Runs one ONNX graph for each role: a joint network, or separate policy and value networks.

    Each call uses one thread, because the search has threads of its own.
    """

    def __init__(
        self,
        graphs: Mapping[str, bytes],
        encoder: str,
        capabilities: Capabilities,
        provider: Provider = CPU,
        is_int8: bool = False,
    ) -> None:
        self.encoder, self.capabilities, self.is_int8 = encoder, capabilities, is_int8
        self._is_on_gpu = provider != CPU
        self._sessions = {role: _open_session(graph, provider) for role, graph in graphs.items()}
        # DirectML allows only one call at a time.
        is_directml = provider[0] == "DmlExecutionProvider"
        self._turn = threading.Lock() if is_directml else contextlib.nullcontext()

    def evaluate(
        self, inputs: Inputs, rows: int, policy: bool = True, value: bool = True
    ) -> NetworkOutputs:
        feed = {"planes": inputs.planes[:rows], "scalars": inputs.scalars[:rows]}
        blank, found = new_outputs(rows, inputs.planes.shape[1]), dict[str, Array]()
        for role, session in self._sessions.items():
            if rows and {JOINT: True, POLICY: policy, VALUE: value}[role]:
                its_feed = {tensor.name: feed[tensor.name] for tensor in session.get_inputs()}
                with self._turn:
                    found.update(
                        zip(OUTPUTS[role], session.run(OUTPUTS[role], its_feed), strict=True)
                    )
        for name, output in found.items():  # Kernels will read them without any check.
            if (output.shape, output.dtype) != (getattr(blank, name).shape, np.float32):
                raise ModelError(f"the network's {name} output has the wrong shape or type")
        return blank._replace(**found)

    def batch_size(self, size: int) -> int:
        on_processor = min(max(1, _POINTS_IN_A_BATCH // size**2), _LARGEST_BATCH)
        return _GPU_BATCH if self._is_on_gpu else on_processor


def _open_session(graph: bytes, provider: Provider) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = _ONLY_FATAL_LOGS
    options.enable_mem_pattern = provider[0] != "DmlExecutionProvider"  # DirectML forbids it.
    if provider[0] == "CUDAExecutionProvider":
        onnxruntime.preload_dlls()  # This finds the CUDA libraries that pip has installed.
    try:
        session = onnxruntime.InferenceSession(
            graph, options, providers=[provider], enable_fallback=False
        )
    except Exception as error:  # ONNX Runtime's errors have no common base class.
        raise ModelError(str(error).strip().partition("\n")[0]) from None
    if provider[0] not in session.get_providers():
        raise KosumiError(f"{provider[0]} did not start: is there a GPU, with its libraries?")
    return session
