"""Progress of long work, on standard error: a bar on a terminal, plain lines in a log."""

import sys
import time
from types import TracebackType
from typing import Self

from rich import progress as bars
from rich.console import Console

SECONDS_BETWEEN_LINES = 30.0


def say(message: str) -> None:
    """Tell the user something, apart from the program's output."""
    print(message, file=sys.stderr, flush=True)


class Progress:
    """Counts up to `total`, which is None when it is not known."""

    def __init__(self, title: str, total: int | None = None, done: int = 0) -> None:
        self._title, self._total, self._done = title, total, done
        self._done_at_start = done
        self._started = self._last_line = time.monotonic()
        self._bar = bars.Progress(
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(),
            bars.MofNCompleteColumn(),
            bars.TimeRemainingColumn(),
            bars.TextColumn("{task.fields[note]}", markup=False),
            console=Console(stderr=True),
            transient=True,
        )
        self._task = self._bar.add_task(title, total=total, completed=done, note="")
        self._on_terminal = sys.stderr.isatty()

    def __enter__(self) -> Self:
        if self._on_terminal:
            self._bar.start()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        if self._on_terminal:
            self._bar.stop()

    def advance(self, steps: int = 1, note: str = "") -> None:
        self._done += steps
        now = time.monotonic()
        if self._on_terminal:
            self._bar.update(self._task, completed=self._done, note=note)
        elif now - self._last_line >= SECONDS_BETWEEN_LINES:
            self._last_line = now
            line = f"{self._title}: {self._done:,}"
            if self._total and self._done > self._done_at_start:
                pace = (now - self._started) / (self._done - self._done_at_start)
                line += f" of {self._total:,}, {(self._total - self._done) * pace / 60:.0f} min left"
            say(f"{line}  {note}".rstrip())
