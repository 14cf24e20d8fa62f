"""Choosing the device that ONNX Runtime runs a network on, which it calls a provider."""

from typing import TypeAlias

import onnxruntime

from kosumi.base.errors import KosumiError

Provider: TypeAlias = tuple[str, dict[str, str]]

CPU: Provider = ("CPUExecutionProvider", {})
# Each device has a provider, which comes with a package.
_PROVIDERS = {
    "cpu": (CPU[0], "onnxruntime"),
    "cuda": ("CUDAExecutionProvider", "onnxruntime-gpu"),
    "directml": ("DmlExecutionProvider", "onnxruntime-directml"),
    "coreml": ("CoreMLExecutionProvider", "onnxruntime on macOS"),
}
_BY_DEFAULT = ("cuda", "directml", "cpu")  # Every Mac has Core ML, so it is used only on request.


def provider_for(device: str | None) -> Provider:
    """Return the provider for a device. The default is a GPU, if a package for one is installed."""
    present = onnxruntime.get_available_providers()
    device = device or next(kind for kind in _BY_DEFAULT if _PROVIDERS[kind][0] in present)
    kind, _, number = device.partition(":")
    if kind not in _PROVIDERS or not (number or "0").isdecimal():
        raise KosumiError(f"the device must be {', '.join(_PROVIDERS)} or cuda:N, not {device!r}")
    name, package = _PROVIDERS[kind]
    if name not in present:
        raise KosumiError(f"there is no device {device}: it needs the package {package}")
    return name, {"device_id": number} if number and kind != "cpu" else {}
