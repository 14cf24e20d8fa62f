"""GTP version 2: lines in, replies out.

This module loads nothing slow, so the handshake is answered while the engine is still starting.
"""

import concurrent.futures
import dataclasses
import os
import queue
import re
import stat
import threading
import time
from collections.abc import Callable
from typing import BinaryIO, Protocol

import kosumi
from kosumi.base.errors import KosumiError
from kosumi.base.log import log, report_failure
from kosumi.base.streams import read_lines
from kosumi.mcts.settings import Stop

HANDSHAKE = ("protocol_version", "name", "version", "known_command", "list_commands", "quit")
# Clients choose features by this list. `analyze` and `kgs-chat` would lead some of them astray.
GAME_COMMANDS = (
    *("boardsize", "clear_board", "komi", "get_komi", "play", "undo", "showboard"),
    *("fixed_handicap", "place_free_handicap", "set_free_handicap", "loadsgf", "printsgf"),
    *("genmove", "reg_genmove", "final_score", "final_status_list", "stop", "clear_cache"),
    *("time_settings", "time_left", "kata-time_settings", "kata-list_time_settings"),
    *("kata-analyze", "kata-genmove_analyze", "lz-analyze", "lz-genmove_analyze"),
    *("kata-get-rules", "kata-set-rules", "kata-set-rule"),
    *("kgs-rules", "kgs-time_settings", "kgs-genmove_cleanup", "kgs-game_over"),
    *("gogui-analyze_commands", "gogui-interrupt", "gogui-setup", "gogui-setup_player"),
    *("kosumi-best_moves", "kosumi-variation", "kosumi-policy", "kosumi-ownership", "kosumi-count"),
)
LONGEST_LINE = 65_536  # Bytes. Free handicap on every point takes 1,500.

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f\ufeff]")
_ID = re.compile(r"[0-9]+")
_GRACE_SECONDS = 1.0  # For the last search of a script that was piped in.
_LONGEST_IN_LOG = 200


class Client:
    """The other side, as one command sees it. This one never interrupts, and hears no stream."""

    def wants_a_move(self) -> bool:
        """Should a search for a move end now?"""
        return False

    def has_spoken(self) -> bool:
        """Has any line come after the command?"""
        return True

    def send(self, line: str) -> None:
        """Send a line of the reply at once. An empty one only opens the reply."""


class Table(Protocol):
    """The game behind the protocol."""

    def execute(self, name: str, arguments: list[str], client: Client) -> str: ...

    def idle(self, stop: Stop) -> None: ...

    def close(self) -> None: ...


@dataclasses.dataclass
class _Command:
    number: str
    words: list[str]  # An empty name stands for a line that is too long.
    is_followed: bool = False
    is_interrupted: bool = False


class _Inbox:
    """Reads ahead, so that a search can notice a new line or the end of the input."""

    def __init__(self, source: BinaryIO) -> None:
        self._commands: queue.Queue[_Command | None] = queue.Queue(maxsize=1000)
        self._ended_at: float | None = None
        self._is_file = stat.S_ISREG(os.fstat(source.fileno()).st_mode)
        threading.Thread(target=self._read, args=(source,), daemon=True).start()

    def _read(self, source: BinaryIO) -> None:
        last = _Command("", [])
        try:
            for line, is_whole in read_lines(source, LONGEST_LINE):
                text, sign, comment = _CONTROL.sub("", line.decode(errors="replace")).partition("#")
                last.is_followed = True
                last.is_interrupted |= comment.strip() == "interrupt"  # GoGui's.
                if words := text.split() or [""] * (not is_whole and not sign):
                    number = words.pop(0) if _ID.fullmatch(words[0]) else ""
                    last = _Command(number, words if is_whole or sign else [""])
                    self._commands.put(last)
        finally:
            last.is_followed = True
            self.close()

    def close(self) -> None:
        self._commands.put(None)
        self._ended_at = time.monotonic()

    def next_command(self) -> _Command | None:
        """None at the end."""
        return self._commands.get()

    def has_news(self) -> bool:
        return not self._commands.empty()

    def has_left(self, since: float) -> bool:
        """Has the other side gone, with nothing more to ask?"""
        if self._ended_at is None or self._is_file or self._commands.qsize() > 1:
            return False
        return time.monotonic() > max(since, self._ended_at) + _GRACE_SECONDS


class _Exchange(Client):
    """One command and its reply."""

    def __init__(self, command: _Command, inbox: _Inbox, sink: BinaryIO) -> None:
        self._command, self._inbox, self._sink = command, inbox, sink
        self._started, self._is_open = time.monotonic(), False

    def wants_a_move(self) -> bool:
        return self._command.is_interrupted or self._inbox.has_left(self._started)

    def has_spoken(self) -> bool:
        return self._command.is_followed

    def send(self, line: str) -> None:
        opening = "" if self._is_open else f"={self._command.number}\n"
        self._is_open = True
        self._write(opening + (line and f"{line}\n"))

    def finish(self, sign: str, text: str) -> None:
        """An empty line ends a reply, so there is none inside it."""
        if self._is_open:  # A stream can no longer fail.
            reply = f"{text}\n" if text and sign == "=" else ""
        else:
            reply = re.sub(r"\n\s*\n", "\n", f"{sign}{self._command.number} {text}")
            reply = reply.rstrip("\n") + "\n"
        self._write(reply + "\n")
        asked, answered = (said[:_LONGEST_IN_LOG] for said in (" ".join(self._command.words), text))
        log.info("%r: %s %r in %.2f s", asked, sign, answered, time.monotonic() - self._started)

    def _write(self, text: str) -> None:
        self._sink.write(text.encode(errors="replace"))
        self._sink.flush()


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
    try:
        while command := inbox.next_command():
            name, *arguments = command.words or ["(none)"]
            # If the engine cannot start, that ends the program.
            execute = table.result().execute if name in GAME_COMMANDS else _shake_hands
            exchange = _Exchange(command, inbox, sink)
            exchange.finish(*_answer(execute, name, arguments, exchange))
            if name == "quit":
                break
            if table.done() and not inbox.has_news():
                table.result().idle(inbox.has_news)
    finally:
        if table.done():
            table.result().close()


def _answer(
    execute: Callable[[str, list[str], Client], str], name: str, words: list[str], client: Client
) -> tuple[str, str]:
    try:
        return "=", execute(name, words, client)
    except KosumiError as error:
        return "?", " ".join(str(error).splitlines())
    except BrokenPipeError:
        raise
    except Exception as error:  # A bot should outlive a fault of its own.
        return "?", report_failure(name, error)


def _shake_hands(name: str, arguments: list[str], _: Client) -> str:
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
