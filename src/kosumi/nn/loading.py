"""Choosing a backend for a model: the quickest one that gives the right outputs on this machine."""

from kosumi.base.errors import KosumiError, ModelError
from kosumi.base.progress import say
from kosumi.features.encoder import ENCODERS
from kosumi.jit.vectors import HAS_VNNI, INSTRUCTIONS
from kosumi.nn.backends.devices import CPU, Provider, provider_for
from kosumi.nn.backends.numba.resnet import KernelEvaluator
from kosumi.nn.backends.onnx import OnnxEvaluator
from kosumi.nn.evaluator import Capabilities, Evaluator
from kosumi.nn.model_file import JOINT, KATAGO, POLICY, VALUE, ModelFile
from kosumi.nn.probe import Probe

# A model file stores a network in several forms, named by their endings. The .npz forms are for
# kosumi's own kernels. These are the forms that suit this processor, with the quickest first.
_FORMS = [
    *(["int8.npz"] if HAS_VNNI else []),
    *(["npz"] if "avx2" in INSTRUCTIONS else []),
    "int8.onnx",
    "onnx",
]


def load_evaluator(
    model: ModelFile, int8: bool | None = None, device: str | None = None
) -> Evaluator:
    """Return the model's network, ready to run.

    It runs in int8 where that is quickest, unless `int8` says otherwise. A GPU runs it in float.
    If a GPU fails that `device` did not ask for, the processor takes over.
    """
    if KATAGO in model.networks:
        from kosumi.nn.katago.loading import load_katago  # Only those who use it wait for it.

        return load_katago(model, int8, device)
    if model.encoder not in ENCODERS or {*model.networks} not in (
        {JOINT},
        {POLICY},
        {POLICY, VALUE},
    ):
        raise ModelError(f"{model.name}: its kind of network is unknown here: upgrade kosumi")
    probe = Probe(model)
    if (provider := provider_for(device)) != CPU:
        try:
            return _checked(model, "onnx", provider, probe)
        except Exception as error:  # A GPU's driver can fail in any way.
            cause = str(error).strip().partition("\n")[0]
            if device:
                raise KosumiError(f"the device {device} cannot be used: {cause}") from None
            say(f"Using the processor, since the GPU cannot be used: {cause}")
    forms = [form for form in _FORMS if all(f"{r}.{form}" in model.members for r in model.networks)]
    for form in sorted(forms, key=lambda form: form.startswith("int8") != int8):
        try:
            return _checked(model, form, CPU, probe)
        except ModelError as error:  # Any other error is a fault in kosumi, and must be seen.
            if form == "onnx":
                raise ModelError(f"{model.name}: its network is damaged: {error}") from None
            say(f"The model's {form} network cannot be used: {error}. Trying a slower form.")
    raise ModelError(f"{model.name}: damaged: it has no network")


def capabilities_of(model: ModelFile) -> Capabilities:
    """AlphaGo's separate networks give neither a lead nor ownership, and a policy no value.

    A joint network gives both, unless its entry in the manifest says otherwise.
    """
    joint = model.networks.get(JOINT)
    has_lead, has_ownership = (
        joint is not None and bool(joint.get(name, True)) for name in ("has_lead", "has_ownership")
    )
    has_value = joint is not None or VALUE in model.networks
    return Capabilities(tuple(model.sizes), has_value, has_lead, has_ownership)


def _checked(model: ModelFile, form: str, provider: Provider, probe: Probe) -> Evaluator:
    stored = {role: model.member(f"{role}.{form}") for role in model.networks}
    facts, is_int8 = (model.encoder, capabilities_of(model)), form.startswith("int8")
    evaluator = (
        OnnxEvaluator(stored, *facts, provider, is_int8)
        if form.endswith("onnx")
        else KernelEvaluator(stored.get(JOINT, b""), *facts, is_int8)
    )
    probe.check(evaluator)
    return evaluator
