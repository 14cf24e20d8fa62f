"""A model's networks, each run in the quickest way that gives its stored answers."""

import functools
import io
import zipfile
from collections.abc import Callable
from typing import Any

import numpy as np
import onnxruntime

from kosumi.base.errors import KosumiError, ModelError
from kosumi.base.progress import say
from kosumi.features.encoder import ENCODERS, Inputs
from kosumi.jit.kernels import Array
from kosumi.jit.vectors import HAS_BYTE_PRODUCTS, INSTRUCTIONS
from kosumi.nn.backends.devices import CPU, Provider, provider_for
from kosumi.nn.backends.numba.resnet import CompiledNetwork, Evaluator
from kosumi.nn.evaluator import Capabilities
from kosumi.nn.model_file import PROBE, ModelFile
from kosumi.nn.outputs import WIN, NetworkOutputs

# The roles, and what each answers. A model has the first, or the second with or without the third.
JOINT, POLICY, VALUE = "joint", "policy", "value"
OUTPUTS = {JOINT: ["policy", "value", "ownership"], POLICY: ["policy"], VALUE: ["value"]}

# The forms that a network is stored in, and those that suit this processor, the quickest first.
_OWN_INT8, _OWN_FLOAT, _ONNX_INT8, _ONNX_FLOAT = "int8.npz", "npz", "int8.onnx", "onnx"
_FORMS = [
    *([_OWN_INT8] if HAS_BYTE_PRODUCTS else []),
    *([_OWN_FLOAT] if "avx2" in INSTRUCTIONS else []),
    _ONNX_INT8,
    _ONNX_FLOAT,
]
_ONLY_FATAL_LOGS = 4
# How far a network's answers to the probe may be from the stored ones, as a root mean square.
# For the policy it is of the chance that is misplaced: logits spread ever wider as it learns.
_TOLERANCE = {"policy": 0.15, "win": 0.15, "value": 3.0, "ownership": 0.1}


class Network:
    """One thread to a call: the search has threads of its own, and they share the network."""

    def __init__(self, role: str, onnx: bytes, provider: Provider = CPU) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = _ONLY_FATAL_LOGS
        self._session = onnxruntime.InferenceSession(
            onnx, options, providers=[provider], enable_fallback=False
        )
        if provider[0] not in self._session.get_providers():
            raise KosumiError(f"{provider[0]} did not start: is there a GPU, with its libraries?")
        self._inputs = [tensor.name for tensor in self._session.get_inputs()]
        self._outputs = OUTPUTS[role]

    def run(self, feed: dict[str, Array]) -> dict[str, Array]:
        said = self._session.run(self._outputs, {name: feed[name] for name in self._inputs})
        return dict(zip(self._outputs, said, strict=True))


class Networks:
    """Unless `int8` says otherwise, they run in int8 where that is quickest and is faithful.

    A GPU runs them in float. If one fails that `device` did not ask for, the processor takes over.
    """

    is_on_gpu = is_compiled = False

    def __init__(
        self, model: ModelFile, int8: bool | None = None, device: str | None = None
    ) -> None:
        roles = set(model.networks)
        if model.encoder not in ENCODERS or roles not in ({JOINT}, {POLICY}, {POLICY, VALUE}):
            raise ModelError(f"{model.name}: its kind of network is unknown here: upgrade kosumi")
        self._name = model.name
        try:
            probe = dict(np.load(io.BytesIO(model.member(PROBE)), allow_pickle=False))
        except (OSError, ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise ModelError(f"{model.name}: damaged: {PROBE}: {error}") from None
        self.capabilities = Capabilities(roles != {POLICY}, roles == {JOINT}, roles == {JOINT})
        self._by_role: dict[str, Network | CompiledNetwork] = {**_on_gpu(model, device, probe)}
        self.is_on_gpu = bool(self._by_role)
        self.is_int8 = not self.is_on_gpu
        for role in () if self.is_on_gpu else model.networks:
            member, self._by_role[role] = _on_processor(model, role, int8, probe)
            self.is_int8 &= ".int8." in member
        self.is_compiled = isinstance(self._by_role.get(JOINT), CompiledNetwork)

    def evaluator(self, inputs: Inputs) -> Evaluator | None:
        """For this thread's kernels to call, if the network runs in kernels itself."""
        if self.is_compiled and isinstance(joint := self._by_role[JOINT], CompiledNetwork):
            return joint.evaluator(inputs.planes, inputs.scalars)
        return None

    def evaluate(
        self, inputs: Inputs, rows: int, policy: bool = True, value: bool = True
    ) -> NetworkOutputs:
        """Answer the first `rows` of a batch. The GIL is released meanwhile.

        A separate network is spared if its answer is not wanted.
        """
        feed = {"planes": inputs.planes[:rows], "scalars": inputs.scalars[:rows]}
        said: dict[str, Any] = {}
        for role, network in self._by_role.items():
            if rows and {JOINT: True, POLICY: policy, VALUE: value}[role]:
                said |= network.run(feed)
        area = inputs.planes.shape[1] ** 2
        for name, length in (("policy", area + 1), ("value", 2), ("ownership", area)):
            if name not in said:
                said[name] = np.zeros((rows, length), np.float32)
            elif (said[name].shape, said[name].dtype) != ((rows, length), np.float32):
                # Kernels read it with no checks.
                raise ModelError(f"{self._name}: its network's {name} has the wrong shape or type")
        return NetworkOutputs(**said)


def _on_gpu(model: ModelFile, device: str | None, probe: dict[str, Array]) -> dict[str, Network]:
    if (provider := provider_for(device)) == CPU:
        return {}
    try:
        networks = {
            role: Network(role, model.member(f"{role}.onnx"), provider) for role in model.networks
        }
        if not all(_is_faithful(network.run(probe), probe) for network in networks.values()):
            raise KosumiError("it answers the model's probe wrongly")
        return networks
    except Exception as error:  # ONNX Runtime's errors have no common base.
        cause = str(error).strip().splitlines()[0]
        if device:
            raise KosumiError(f"the device {device} cannot be used: {cause}") from None
        say(f"Using the processor, since the GPU cannot be used: {cause}")
        return {}


def _on_processor(
    model: ModelFile, role: str, int8: bool | None, probe: dict[str, Array]
) -> tuple[str, Network | CompiledNetwork]:
    """The first member that serves, and its network."""
    loaders: dict[str, Callable[[bytes], Any]] = {
        _OWN_INT8: functools.partial(CompiledNetwork, int8=True),
        _OWN_FLOAT: CompiledNetwork,
        _ONNX_INT8: functools.partial(Network, role),
        _ONNX_FLOAT: functools.partial(Network, role),
    }
    for form in sorted(_FORMS, key=lambda form: form.startswith("int8") != int8):
        member = f"{role}.{form}"
        if member not in model.members and form != _ONNX_FLOAT:
            continue
        if network := _proven(loaders[form], model.member(member), probe):
            return member, network
        if form != _ONNX_FLOAT:
            say(f"The network's {member} fails on this processor. Trying a slower form.")
    raise ModelError(f"{model.name}: damaged: its network fails on its own probe")


def _proven(load: Callable[[bytes], Any], stored: bytes, probe: dict[str, Array]) -> Any:
    """The network, if it loads and gives the stored answers."""
    try:
        network = load(stored)
        return network if _is_faithful(network.run(probe), probe) else None
    except Exception:  # ONNX Runtime's errors have no common base.
        return None


def _is_faithful(said: dict[str, Array], probe: dict[str, Array]) -> bool:
    errors = {name: answer - probe[name] for name, answer in said.items()}
    if "policy" in said:
        errors["policy"] = abs(_chances(said["policy"]) - _chances(probe["policy"])).sum(1) / 2
    if "value" in said:
        errors["win"] = errors["value"][:, WIN]
    return all(np.sqrt(np.mean(errors[name] ** 2)) <= _TOLERANCE[name] for name in errors)


def _chances(logits: Array) -> Array:
    odds = np.exp(logits - logits.max(1, keepdims=True))
    return odds / odds.sum(1, keepdims=True)
