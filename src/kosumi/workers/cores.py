"""How many processor cores this process may use."""

import os

_MOST_THREADS = 4  # Short searches gain little from more.


def usable_cores() -> int:
    """Return the number of cores that the system lets this process run on."""
    import psutil  # Imported here so that commands that do not need it start sooner.

    process = psutil.Process()
    return len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else os.cpu_count() or 1


def threads_for_one_user() -> int:
    """Return the default number of search threads for a person who is waiting for the result."""
    return min(usable_cores(), _MOST_THREADS)
