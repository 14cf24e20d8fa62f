"""The log of an engine that runs unattended, and how it reports a failure that it survives."""

import logging

from kosumi.base.progress import say

log = logging.getLogger("kosumi.bot")
log.propagate = False  # Some clients parse standard error.
log.addHandler(logging.NullHandler())


def report_failure(task: str, error: Exception) -> str:
    """The log gets the traceback, and standard error the one line that is returned."""
    line = " ".join(f"Failed in {task}: {type(error).__name__}: {error}".split())
    log.error("%s", line, exc_info=error)
    say(line.replace(" -> ", " to "))  # Lizzie takes a line with an arrow for a variation.
    return line
