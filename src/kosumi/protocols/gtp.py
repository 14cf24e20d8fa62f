"""GTP version 2: lines in, replies out.

This module loads nothing slow, so the handshake is answered while the engine is still starting.
"""

import concurrent.futures
import os
import queue
import re
import stat
import sys
import threading
import time
from collections.abc import Callable
from typing import BinaryIO, Protocol

import kosumi
from kosumi.base.errors import KosumiError
from kosumi.search.settings import Stop

HANDSHAKE = ("protocol_version", "name", "version", "known_command", "list_commands", "quit")
GAME_COMMANDS = (
    "boardsize",
    "clear_board",
    "komi",
    "fixed_handicap",
    "place_free_handicap",
    "set_free_handicap",
    "play",
    "genmove",
    "undo",
    "time_settings",
    "time_left",
    "final_score",
    "final_status_list",
    "loadsgf",
    "printsgf",
    "reg_genmove",
    "showboard",
)
LONGEST_LINE = 65_536  # Bytes. Free handicap on every point takes 1,500.

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f\ufeff]")
_ID = re.compile(r"[0-9]+")
_GRACE_SECONDS = 1.0  # For the last search of a script that was piped in.


class Table(Protocol):
    """The game behind the protocol."""

    def execute(self, name: str, arguments: list[str], stop: Stop) -> str: ...

    def idle(self, stop: Stop) -> None: ...


class _Inbox:
    """Reads ahead, so that a search can notice a new command or the end of the input."""

    def __init__(self, source: BinaryIO) -> None:
        self._commands: queue.Queue[list[str] | None] = queue.Queue(maxsize=1000)
        self._ended_at: float | None = None
        self._is_file = stat.S_ISREG(os.fstat(source.fileno()).st_mode)
        threading.Thread(target=self._read, args=(source,), daemon=True).start()

    def _read(self, source: BinaryIO) -> None:
        try:
            while line := source.readline(LONGEST_LINE):
                text = _CONTROL.sub("", line.decode(errors="replace"))
                words = text.partition("#")[0].split()
                if len(line) == LONGEST_LINE and not line.endswith(b"\n"):
                    while line and not line.endswith(b"\n"):
                        line = source.readline(LONGEST_LINE)
                    if "#" not in text:
                        words = [*filter(_ID.fullmatch, words[:1]), ""]
                if words:
                    self._commands.put(words)
        finally:
            self.close()

    def close(self) -> None:
        self._commands.put(None)
        self._ended_at = time.monotonic()

    def next_command(self) -> list[str] | None:
        """Its words, where an empty name stands for a line that is too long; None at the end."""
        return self._commands.get()

    def has_news(self) -> bool:
        return not self._commands.empty()

    def has_left(self, since: float) -> bool:
        """Has the other side gone, with nothing more to ask?"""
        if self._ended_at is None or self._is_file or self._commands.qsize() > 1:
            return False
        return time.monotonic() > max(since, self._ended_at) + _GRACE_SECONDS


def take_standard_streams() -> tuple[BinaryIO, BinaryIO]:
    """Keep standard input and output for the protocol. Whatever else is printed goes to stderr."""
    source, sink = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    sys.stdout.flush()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return source, sink


def serve(source: BinaryIO, sink: BinaryIO, set_table: Callable[[], Table]) -> None:
    """Answer until `quit` or the end of the input. `set_table` runs meanwhile in another thread."""
    inbox = _Inbox(source)
    table: concurrent.futures.Future[Table] = concurrent.futures.Future()

    def start() -> None:
        try:
            table.set_result(set_table())
        except Exception as error:
            table.set_exception(error)
            inbox.close()

    threading.Thread(target=start, daemon=True).start()
    while words := inbox.next_command():
        number = words.pop(0) if _ID.fullmatch(words[0]) else ""
        name, *arguments = words or ["(none)"]
        if name in GAME_COMMANDS:
            table.result()  # If the engine cannot start, that ends the program.
        started = time.monotonic()
        try:
            if name in GAME_COMMANDS:
                text = table.result().execute(name, arguments, lambda: inbox.has_left(started))  # noqa: B023
            else:
                text = _shake_hands(name, arguments)
            reply = f"={number} {text}"
        except KosumiError as error:
            reply = f"?{number} {' '.join(str(error).splitlines())}"
        sink.write(re.sub(r"\n\s*\n", "\n", reply).rstrip("\n").encode(errors="replace") + b"\n\n")
        sink.flush()
        if name == "quit":
            return
        if table.done() and not inbox.has_news():
            table.result().idle(inbox.has_news)
    if table.done():
        table.result()


def _shake_hands(name: str, arguments: list[str]) -> str:
    if not name:
        raise KosumiError(f"syntax error: the line is longer than {LONGEST_LINE:,} bytes")
    if name not in HANDSHAKE:
        raise KosumiError("unknown command")
    if name == "known_command":
        if not arguments:
            raise KosumiError("syntax error: use known_command NAME")
        return str(arguments[0] in HANDSHAKE + GAME_COMMANDS).lower()
    return {
        "protocol_version": "2",
        "name": "kosumi",
        "version": kosumi.__version__,
        "list_commands": "\n".join(HANDSHAKE + GAME_COMMANDS),
        "quit": "",
    }[name]
