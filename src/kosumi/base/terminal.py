"""Keeping control characters away from the terminal.

File names, game records and other programs can contain characters that make a terminal clear its
screen, change its title or hide text. We print them as visible escapes instead.
"""

import re
import sys
from typing import Any

# All but tabs and line ends, and also the characters that reverse the direction of text.
_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]|\r(?!\n)")


def escape_controls(text: str) -> str:
    r"""Return `text` with each control character written as in JSON, such as `\u001b`.

    Text that is JSON therefore keeps its meaning.
    """
    return _CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


class _EscapingStream:
    def __init__(self, stream: Any) -> None:
        self.unescaped = stream

    def write(self, text: str) -> int:
        self.unescaped.write(escape_controls(text))
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.unescaped, name)


def escape_standard_streams() -> None:
    """From now on, escape control characters in all that is printed to stdout and stderr."""
    for name in ("stdout", "stderr"):
        if (stream := getattr(sys, name)) and not isinstance(stream, _EscapingStream):
            setattr(sys, name, _EscapingStream(stream))


def unescaped_stderr() -> Any:
    """Return standard error for our own control characters, such as those of a progress bar."""
    return getattr(sys.stderr, "unescaped", sys.stderr)
