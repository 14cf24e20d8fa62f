"""Standard input and output, as the protocols use them."""

import os
import sys
from collections.abc import Iterator
from typing import BinaryIO


def take_standard_streams() -> tuple[BinaryIO, BinaryIO]:
    """Keep standard input and output for the protocol. Whatever else is printed goes to stderr."""
    source, sink = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    sys.stdout.flush()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return source, sink


def read_lines(source: BinaryIO, longest: int) -> Iterator[tuple[bytes, bool]]:
    """Each line, or the first `longest` bytes of it, and whether that is the whole."""
    while line := source.readline(longest):
        rest, is_whole = line, len(line) < longest or line.endswith(b"\n")
        while not is_whole and rest and not rest.endswith(b"\n"):
            rest = source.readline(longest)
        yield line, is_whole
