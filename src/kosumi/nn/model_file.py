"""The model file: one zip with a manifest. docs/formats.md describes it.

This module imports neither NumPy nor Numba, so a bad file is refused before anything slow starts.
"""

import dataclasses
import io
import json
import lzma
import os
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import msgspec

from kosumi.base.errors import ModelError
from kosumi.base.files import write_atomically
from kosumi.base.validation import InvalidValueError, validate

FORMAT = 1
SHIPPED = Path(__file__).parents[1] / "model" / "kosumi.zip"
MOST_BYTES = 2**30  # Unpacked. AlphaGo Zero's largest network would take half of it.

# The roles of a network, and the outputs of each. A model has one joint network, or else a policy
# network with or without a value network.
JOINT, POLICY, VALUE = "joint", "policy", "value"
OUTPUTS = {JOINT: ["policy", "value", "ownership"], POLICY: ["policy"], VALUE: ["value"]}

PATTERNS, PROBE = "patterns.npz", "probe.npz"
_MANIFEST = "manifest.json"
_DAMAGE = (
    InvalidValueError,
    OSError,
    EOFError,
    RuntimeError,
    ValueError,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
)


class _Version(msgspec.Struct):
    format: int


class _Manifest(msgspec.Struct):
    encoder: str
    sizes: Annotated[list[Annotated[int, msgspec.Meta(ge=2, le=19)]], msgspec.Meta(min_length=1)]
    networks: dict[str, dict[str, Any]]
    training: dict[str, Any]


@dataclasses.dataclass(frozen=True, kw_only=True)
class ModelFile:
    """A model file's manifest. `members` has the zip's other files by name."""

    name: str = "the model"  # For messages.
    encoder: str
    sizes: list[int]  # Of the boards that it plays on.
    networks: dict[str, dict[str, Any]]  # Each role's architecture.
    training: dict[str, Any]  # Facts, for people and for the schedule of further training.
    members: Mapping[str, bytes]

    def __hash__(self) -> int:
        return hash(self.members.get(PROBE))

    @staticmethod
    def read(path: str | os.PathLike[str] | None = None) -> "ModelFile":
        """Read a model file, by default the shipped one. Raise `ModelError` if it is bad."""
        path = SHIPPED if path is None else Path(path)
        if not path.is_file():
            raise ModelError(f"{path}: no such model file")
        try:
            with zipfile.ZipFile(path) as archive:
                if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
                    raise ModelError(f"{path}: larger than the limit of {MOST_BYTES >> 20} MB")
                if _MANIFEST not in archive.namelist():
                    raise ModelError(f"{path}: not a kosumi model: it has no {_MANIFEST}")
                manifest = _checked(json.loads(archive.read(_MANIFEST)), path)
                members = {name: archive.read(name) for name in archive.namelist()}
        except _DAMAGE as error:
            raise ModelError(f"{path}: damaged, or not a kosumi model: {error}") from None
        del members[_MANIFEST]
        model = ModelFile(name=str(path), members=members, **manifest)
        for name in (PATTERNS, PROBE, *(f"{role}.onnx" for role in model.networks)):
            model.member(name)
        return model

    def member(self, name: str) -> bytes:
        if name not in self.members:
            raise ModelError(f"{self.name}: damaged: {name} is missing")
        return self.members[name]

    def write(self, path: Path) -> None:
        manifest = {"format": FORMAT} | {
            key: getattr(self, key) for key in _Manifest.__struct_fields__
        }
        contents = {_MANIFEST: json.dumps(manifest, indent=1).encode(), **self.members}
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w") as archive:
            for name, data in contents.items():
                # No dates: the same model makes the same file.
                archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
        write_atomically(path, file.getvalue())


def _checked(manifest: Any, path: Path) -> dict[str, Any]:
    if (version := validate(manifest, _Version, "manifest").format) > FORMAT:
        raise ModelError(
            f"{path}: has format {version}, from a newer kosumi. "
            f"This one reads up to {FORMAT}: upgrade to use it"
        )
    return msgspec.structs.asdict(validate(manifest, _Manifest, "manifest"))
