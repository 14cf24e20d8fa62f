"""Choosing the device on which a network learns."""

import torch

from kosumi.base.errors import KosumiError

CPU = torch.device("cpu")


def choose_device(name: str | None) -> torch.device:
    """Return the device named in `--device`. The default is CUDA, else MPS, else the CPU."""
    counts = {"cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available())}
    counts["cpu"] = 1
    if name is None:
        return torch.device(next(kind for kind, count in counts.items() if count))
    kind, _, number = name.partition(":")
    if kind not in counts or not (number or "0").isdecimal():
        raise KosumiError(f"--device must be cpu, cuda, cuda:N or mps, not {name!r}")
    if int(number or 0) >= counts[kind]:
        found = f"only {counts[kind]}" if counts[kind] else "none"
        raise KosumiError(f"there is no device {name}: PyTorch {torch.__version__} finds {found}")
    return torch.device(name)
