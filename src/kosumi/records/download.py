"""Downloading the records that a training recipe names by a URL."""

import hashlib
import re
import urllib.parse
from pathlib import Path

from kosumi.base.download import download
from kosumi.base.errors import KosumiError, RecordError
from kosumi.records.sources import find_files

MOST_BYTES = 8 * 2**30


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
            download(source, path, MOST_BYTES)
    except KosumiError as error:
        raise RecordError(str(error)) from None
    except (OSError, ValueError) as error:
        raise RecordError(f"{source}: cannot be downloaded: {error}") from None
    return path
