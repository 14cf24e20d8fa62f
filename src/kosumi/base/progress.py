"""Reporting progress on standard error: as a bar on a terminal, and as plain lines in a log."""

import sys
import time
from collections.abc import Callable
from typing import Self

from kosumi.base.terminal import escape_controls, escape_standard_streams, unescaped_stderr

SECONDS_BETWEEN_LINES = 30.0


def say(message: str) -> None:
    """Print a message for the user on standard error, apart from the program's output."""
    print(escape_controls(message), file=sys.stderr, flush=True)


class Progress:
    """Shows how far a piece of long work has come. Use it in a `with` block, and call `update`.

    `share_done` returns the part that is done, from 0 to 1. Without it, no time left is shown.
    """

    def __init__(
        self, title: str, share_done: Callable[[], float] | None = None, shown: bool = True
    ) -> None:
        # Imported here, because it would delay the first answer to a GTP client.
        from rich import progress as bars
        from rich.console import Console

        self._title, self._share_done, self._shown = title, share_done, shown
        self._share_at_start = share_done() if share_done else 0.0
        self._started = self._last_line = time.monotonic()
        self.is_live = shown and sys.stderr.isatty()
        self._bar = bars.Progress(
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(bar_width=20),
            bars.TextColumn("{task.fields[state]}", markup=False),
            console=Console(file=unescaped_stderr()),
            redirect_stdout=sys.stdout.isatty(),  # Output to a file must not end up by the bar.
            transient=True,
        )
        self._task = self._bar.add_task(
            escape_controls(title), total=1 if share_done else None, state=""
        )

    def __enter__(self) -> Self:
        if self.is_live:
            self._bar.start()
            escape_standard_streams()  # The bar has replaced them, to print lines above itself.
        return self

    def __exit__(self, *_: object) -> None:
        if self.is_live:
            self._bar.stop()

    def update(self, note: str = "") -> None:
        """Show the present state, with a note. This is cheap, so it may be called often."""
        now = time.monotonic()
        line_is_due = self._shown and now - self._last_line >= SECONDS_BETWEEN_LINES
        if not (self.is_live or line_is_due):
            return
        share = min(self._share_done(), 1.0) if self._share_done else 0.0
        parts = [escape_controls(note)] if note else []
        if share > self._share_at_start:
            left = (now - self._started) * (1 - share) / (share - self._share_at_start)
            parts.insert(0, f"{share:.0%}, {duration(left)} left")
        if self.is_live:
            self._bar.update(self._task, completed=share, state="; ".join(parts))
        else:
            self._last_line = now
            say(f"{self._title}: {'; '.join(parts)}")


def duration(seconds: float) -> str:
    """Return a length of time in the unit that suits it, such as "45 s" or "2.5 h"."""
    if seconds < 100:
        return f"{seconds:.0f} s"
    if seconds < 6000:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h" if seconds < 360_000 else f"{seconds / 86_400:,.0f} days"
