"""The models that kosumi can download, and the folder in which the user's models are kept.

A model in that folder can be named by the part of its file name before the first dot.
This module also chooses the judge: the model that reviews games unless the user names another.
"""

import contextlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import platformdirs

from kosumi.base.errors import ModelError

SHIPPED_NAME = "shipped"
JUDGE = "b10c128"  # Once it is installed, it reviews games in place of the shipped model.
OTHER_NETWORKS = "https://katagotraining.org/networks/"


class Offer(NamedTuple):
    """A model that its makers publish. The checksum pins the very file."""

    description: str
    url: str
    size: int  # In bytes.
    sha256: str
    licence: str


_KATAGO_COMMIT = "6a1fc5de9fc253723ac475a0683bf0b9d9b7bd19"
OFFERS = {
    JUDGE: Offer(
        description="KataGo's network of 10 blocks and 128 channels, from its g170 run",
        url=f"https://raw.githubusercontent.com/lightvector/KataGo/{_KATAGO_COMMIT}"
        "/cpp/tests/models/g170e-b10c128-s1141046784-d204142634.bin.gz",
        size=11_138_361,
        sha256="1a8e05a4ea3fca20dab79410cbb566c760767fcdd2fa0b701cfe259a84cc8b04",
        licence="MIT, by David J Wu (lightvector) and KataGo's other authors: "
        f"https://github.com/lightvector/KataGo/blob/{_KATAGO_COMMIT}/LICENSE",
    ),
}


def models_folder() -> Path:
    usual = platformdirs.user_data_path("kosumi", appauthor=False) / "models"
    return Path(os.environ.get("KOSUMI_MODELS_DIR") or usual)


def installed_models() -> dict[str, Path]:
    """Return the model files in the user's folder, by name."""
    files = sorted(path for ending in ("zip", "gz") for path in models_folder().glob(f"*.{ending}"))
    return {path.name.partition(".")[0]: path for path in files}


def install(name: str, on_progress: Callable[[int], None] | None = None) -> Path:
    """Download an offered model into the user's folder. If that fails, nothing is left behind.

    `on_progress` is as for `download`.
    """
    from kosumi.base.download import download  # Importing the network code takes a while.

    offer = find_offer(name)
    path = models_folder() / f"{name}.bin.gz"
    path.parent.mkdir(parents=True, exist_ok=True)
    download(offer.url, path, offer.size, offer.sha256, on_progress)
    return path


def find_offer(name: str) -> Offer:
    if name not in OFFERS:
        raise ModelError(f"no model {name!r} is offered: choose from {', '.join(OFFERS)}")
    return OFFERS[name]


def default_judge(device: str | None = None) -> str | None:
    """Return the name of the model for review and study, or None for the shipped one.

    KataGo's networks run only on the processor, so asking for another `device` rules them out.
    """
    return JUDGE if device in (None, "cpu") and JUDGE in installed_models() else None


def judge_to_offer() -> Offer | None:
    """Return the stronger judge, unless the user already has it or has declined it."""
    return None if default_judge() or _refusal().exists() else OFFERS[JUDGE]


def decline_judge() -> None:
    """Remember not to offer the stronger judge again, if the user's folder can be written."""
    with contextlib.suppress(OSError):
        models_folder().mkdir(parents=True, exist_ok=True)
        _refusal().touch()


def _refusal() -> Path:
    return models_folder() / f"{JUDGE}.declined"
