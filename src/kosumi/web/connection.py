"""The connection to one browser tab, as the engine's thread sees it.

When a network drops, neither end is told. So the server pings the page all the time, and the page
answers. That tells a tab that is still open from one that has gone, and stops the game clocks
while the user cannot move.
"""

import queue
import time
from collections.abc import Callable

from kosumi.base.errors import KosumiError
from kosumi.web.messages import LARGEST_UPLOAD, Message

PING_SECONDS = 0.5

_SILENCE_SECONDS = 2.0  # After this long without a message, the game clocks stop.
_ANSWER_SECONDS = 3.0  # How long `is_alive` waits for a message.
_MOST_QUEUED = 4 * LARGEST_UPLOAD  # Characters in all waiting requests together.


class Connection:
    """The requests that wait for the tab's thread, and the function that sends its replies."""

    def __init__(self, send: Callable[[Message], None]) -> None:
        self.send, self.is_closed = send, False
        self.requests: queue.Queue[str] = queue.Queue()
        self._last_message = (time.monotonic(), 0.0)  # Its arrival, and `connected_time` then.

    def receive(self, text: str) -> None:
        """Take a message from the page. An empty one is the answer to a ping."""
        self._last_message = (time.monotonic(), self.connected_time())
        if sum(len(waiting) + 1000 for waiting in list(self.requests.queue)) > _MOST_QUEUED:
            raise KosumiError("This tab has sent too much at once. Reload it.")
        if text:
            self.requests.put(text)

    def connected_time(self) -> float:
        """Return the seconds since the tab connected, leaving out the times when it was silent."""
        arrival, total = self._last_message
        return total + min(time.monotonic() - arrival, _SILENCE_SECONDS)

    def is_alive(self) -> bool:
        """Wait for the page's next message, and return whether one came."""
        last, deadline = self._last_message, time.monotonic() + _ANSWER_SECONDS
        while self._last_message is last and not self.is_closed and time.monotonic() < deadline:
            time.sleep(0.02)
        return self._last_message is not last and not self.is_closed

    def should_stop(self) -> bool:
        """Return whether a search should end now, because a request waits or the tab has gone."""
        return self.is_closed or not self.requests.empty()
