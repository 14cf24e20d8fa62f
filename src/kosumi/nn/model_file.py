"""Model files: kosumi's own, which is one zip with a manifest, or a network file of KataGo's.

docs/formats.md describes the zip. This module imports neither NumPy nor Numba, so a bad file is
refused before anything slow starts.
"""

import contextlib
import dataclasses
import functools
import gzip
import hashlib
import io
import json
import lzma
import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

import msgspec

from kosumi.base.errors import ModelError
from kosumi.base.files import write_atomically
from kosumi.base.validation import InvalidValueError, validate
from kosumi.nn import catalogue
from kosumi.nn.katago.header import Words, read_header

FORMAT = 1
SHIPPED = Path(__file__).parents[1] / "model" / "kosumi.zip"
MOST_BYTES = 2**30  # Unpacked. AlphaGo Zero's largest network would take half of it.

# The roles of a network, and the outputs of each. A model has one joint network, or else a policy
# network with or without a value network.
JOINT, POLICY, VALUE = "joint", "policy", "value"
OUTPUTS = {JOINT: ["policy", "value", "ownership"], POLICY: ["policy"], VALUE: ["value"]}

KATAGO = "katago"  # The one role, and the member, of a network from KataGo.

PATTERNS, PROBE = "patterns.npz", "probe.npz"
_MANIFEST = "manifest.json"
_KATAGO_ENDINGS = (".gz", ".bin", ".txt")
_GZIP_MARK, _KATAGO_HEADER_BYTES = b"\x1f\x8b", 2000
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
        return hash(self.members.get(PROBE) or self.members.get(KATAGO))

    @property
    def title(self) -> str:
        """What to call the model in a report. It shows nothing of the user's folders.

        Many of kosumi's own models have the same name, so the checksum's start tells them apart.
        """
        if KATAGO in self.networks:
            return f"KataGo's network {self.networks[KATAGO].get('name')}"
        path = Path(self.name)
        name = "kosumi's shipped model" if path == SHIPPED else f"the model {path.name}"
        return f"{name} ({self.checksum[:6]})"

    @functools.cached_property
    def checksum(self) -> str:
        """A hash of the content, which tells this model from any other."""
        digest = hashlib.sha256()
        for name in sorted(self.members):
            digest.update(self.members[name])
        return digest.hexdigest()

    @staticmethod
    def read(path: str | os.PathLike[str] | None = None) -> "ModelFile":
        """Read a model file, by default the shipped one. Raise `ModelError` if it is bad."""
        path = model_path(path)
        if is_katago_file(path):
            return _read_katago(path)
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

    @contextlib.contextmanager
    def reading_katago(self, only_header: bool = False) -> Iterator[bytes]:
        """Unpack a KataGo network. Damage in the block becomes a `ModelError`."""
        try:
            data = self.member(KATAGO)
            if data.startswith(_GZIP_MARK):
                data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(
                    _KATAGO_HEADER_BYTES if only_header else MOST_BYTES + 1
                )
            if len(data) > MOST_BYTES:
                raise ModelError(f"unpacked, it is larger than the limit of {MOST_BYTES >> 20} MB")
            yield data
        except ModelError as error:
            raise ModelError(f"{self.name}: {error}") from None
        except _DAMAGE as error:
            raise ModelError(f"{self.name}: damaged, or not a KataGo network: {error}") from None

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


def model_path(model: str | os.PathLike[str] | None) -> Path:
    """Return the file that a path, or a name from `kosumi models`, stands for."""
    if model is None:
        return SHIPPED
    if Path(model).is_file():
        return Path(model)
    name = str(model)
    if path := (catalogue.installed_models() | {catalogue.SHIPPED_NAME: SHIPPED}).get(name):
        return path
    if name in catalogue.OFFERS:
        raise ModelError(f"{name} has not been downloaded: run `kosumi models get {name}`")
    raise ModelError(f"{name}: no such model file")


def is_katago_file(path: Path) -> bool:
    """Tell a KataGo network by its ending, as KataGo itself does."""
    return path.name.lower().endswith(_KATAGO_ENDINGS)


def _checked(manifest: Any, path: Path) -> dict[str, Any]:
    if (version := validate(manifest, _Version, "manifest").format) > FORMAT:
        raise ModelError(
            f"{path}: has format {version}, from a newer kosumi. "
            f"This one reads up to {FORMAT}: upgrade to use it"
        )
    return msgspec.structs.asdict(validate(manifest, _Manifest, "manifest"))


def _read_katago(path: Path) -> ModelFile:
    """A KataGo network has no rollout or tree policy, so it gets those of the shipped model."""
    if path.stat().st_size > MOST_BYTES:
        raise ModelError(f"{path}: larger than the limit of {MOST_BYTES >> 20} MB")
    with zipfile.ZipFile(SHIPPED) as shipped:
        members = {KATAGO: path.read_bytes(), PATTERNS: shipped.read(PATTERNS)}
    sizes = list(range(2, 20))
    model = ModelFile(
        name=str(path), encoder=KATAGO, sizes=sizes, networks={}, training={}, members=members
    )
    with model.reading_katago(only_header=True) as start:
        return dataclasses.replace(model, networks={KATAGO: read_header(Words(start))._asdict()})
