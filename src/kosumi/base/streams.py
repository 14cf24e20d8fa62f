"""Standard input and output for GTP and the analysis protocol."""

import os
import sys
from collections.abc import Iterator
from typing import BinaryIO


def take_standard_streams() -> tuple[BinaryIO, BinaryIO]:
    """Return standard input and output, for the protocol alone.

    Anything else that is printed from now on, even by a library, goes to standard error.
    """
    source, sink = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    sys.stdout.flush()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return source, sink


def read_lines(source: BinaryIO, longest: int) -> Iterator[tuple[bytes, bool]]:
    """Yield each line, cut to `longest` bytes, and whether it is whole."""
    while line := source.readline(longest):
        rest, is_whole = line, len(line) < longest or line.endswith(b"\n")
        while not is_whole and rest and not rest.endswith(b"\n"):
            rest = source.readline(longest)
        yield line, is_whole
