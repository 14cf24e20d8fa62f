"""Stopping a run in good order: by Ctrl-C, or by SIGTERM when a rented machine's time is up."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator
from typing import Any


class Terminated(KeyboardInterrupt):
    """SIGTERM has come. The machine may not be there to resume on, so a model is written too."""


_ERRORS: dict[int, type[KeyboardInterrupt]] = {
    signal.SIGINT: KeyboardInterrupt,
    signal.SIGTERM: Terminated,
}


@contextlib.contextmanager
def _handling(handler: Callable[[int, Any], None], *numbers: int) -> Iterator[None]:
    is_main = threading.current_thread() is threading.main_thread()  # No other gets signals.
    before = {number: signal.signal(number, handler) for number in numbers if is_main}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier or signal.SIG_DFL)


def raising_on_sigterm() -> contextlib.AbstractContextManager[None]:
    """Let SIGTERM raise `Terminated` in a block, as Ctrl-C raises `KeyboardInterrupt`."""

    def stop(*_: object) -> None:
        signal.signal(signal.SIGTERM, lambda *_: None)  # `timeout`, for one, sends it twice.
        raise Terminated

    return _handling(stop, signal.SIGTERM)


@contextlib.contextmanager
def deferred_interrupt() -> Iterator[list[int]]:
    """Let Ctrl-C or SIGTERM take effect only once the block has ended. The list shows them come."""
    received: list[int] = []
    with _handling(lambda number, _: received.append(number), *_ERRORS):
        yield received
    if received:
        raise _ERRORS[received[0]]
