"""Downloading the records that a training recipe names by a URL."""

import hashlib
import http.client
import re
import urllib.parse
import urllib.request
from pathlib import Path

from kosumi.base.errors import RecordError
from kosumi.base.files import replacing
from kosumi.base.progress import Progress
from kosumi.records.sources import find_files

MOST_BYTES = 8 * 2**30
_TIMEOUT_SECONDS = 30


def _is_url(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))


def checked_source(source: str) -> str:
    """Return a URL as it is, and a path in full. Raises RecordError if the path does not exist."""
    if _is_url(source):
        return source
    find_files([Path(source)])
    return str(Path(source).resolve())


def fetch(source: str, folder: Path) -> Path:
    """Return the local path of `source`. A URL is downloaded into `folder`, only once."""
    if not _is_url(source):
        return Path(source)
    try:
        # The name keeps its ending, which says what kind of file it is.
        name = re.sub(r"[^\w.-]", "_", urllib.parse.urlsplit(source).path.rpartition("/")[2])[-80:]
        path = folder / f"{hashlib.sha256(source.encode()).hexdigest()[:8]}-{name}"
        if not path.exists():
            folder.mkdir(exist_ok=True)
            _download(source, path)
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise RecordError(f"{source}: cannot be downloaded: {error}") from None
    return path


def _download(url: str, path: Path) -> None:
    with (
        urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response,
        replacing(path) as file,
        Progress("Downloading") as progress,
    ):
        promised = int(response.headers.get("Content-Length", 0))
        while max(promised, file.tell()) <= MOST_BYTES and (chunk := response.read(2**20)):
            file.write(chunk)
            progress.update(f"{file.tell() >> 20} MB")
        if max(promised, file.tell()) > MOST_BYTES:
            raise ValueError(f"it is larger than the limit of {MOST_BYTES >> 30} GB")
        if file.tell() < promised:
            raise ValueError("the connection ended early")
