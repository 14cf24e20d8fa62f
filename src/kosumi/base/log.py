"""The log of an engine that runs unattended, and how it reports a failure that it survives."""

import logging

from kosumi.base.progress import say
from kosumi.base.terminal import escape_controls


def _escape_entry(entry: logging.LogRecord) -> bool:
    """Escape control characters, since a log is read in a terminal too."""
    entry.msg, entry.args = escape_controls(entry.getMessage()), None
    if entry.exc_info:
        entry.exc_text = escape_controls(logging.Formatter().formatException(entry.exc_info))
    return True


log = logging.getLogger("kosumi.bot")
log.propagate = False  # The log stays off standard error, which some clients parse.
log.addHandler(logging.NullHandler())
log.addFilter(_escape_entry)


def report_failure(task: str, error: Exception) -> str:
    """Log the error with its traceback, print one line on standard error, and return that line."""
    line = " ".join(f"Failed in {task}: {type(error).__name__}: {error}".split())
    log.error("%s", line, exc_info=error)
    say(line.replace(" -> ", " to "))  # Lizzie mistakes any line with an arrow for a variation.
    return line
