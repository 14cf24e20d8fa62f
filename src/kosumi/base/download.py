"""Downloading a file, so that it is either there whole or not there at all."""

import hashlib
import http.client
import urllib.request
from collections.abc import Callable
from pathlib import Path

from kosumi.base.errors import KosumiError
from kosumi.base.files import replacing
from kosumi.base.progress import Progress

_TIMEOUT_SECONDS = 30


def download(
    url: str,
    path: Path,
    most_bytes: int,
    sha256: str | None = None,
    on_progress: Callable[[int], None] | None = None,
) -> None:
    """Save `url` as `path`. Raise `KosumiError` if it is cut short, too large, or another file.

    `on_progress` takes the place of the terminal's bar. It is called with the number of bytes so
    far, and may cancel the download by raising an exception.
    """
    digest = hashlib.sha256()
    try:
        with (
            urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response,
            replacing(path) as file,
        ):
            promised = int(response.headers.get("Content-Length", 0))
            share_done = (lambda: file.tell() / promised) if promised else None
            with Progress("Downloading", share_done, shown=not on_progress) as bar:
                while max(promised, file.tell()) <= most_bytes and (chunk := response.read(2**18)):
                    file.write(chunk)
                    digest.update(chunk)
                    bar.update(f"{file.tell() / 1e6:,.0f} MB")
                    if on_progress:
                        on_progress(file.tell())
            if max(promised, file.tell()) > most_bytes:
                raise ValueError(f"it is larger than the limit of {most_bytes / 1e6:,.0f} MB")
            if file.tell() < promised:
                raise ValueError("the connection ended early")
            if sha256 not in (None, digest.hexdigest()):
                raise ValueError("it does not have the expected checksum")
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise KosumiError(f"{url}: cannot be downloaded: {error}") from None
