"""The framing of GTP version 2: reading commands, and writing replies.

This module imports nothing slow, so a client's first questions, such as `name` and `version`, are
answered while the engine is still starting.
"""

import concurrent.futures
import dataclasses
import functools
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
from kosumi.base.terminal import escape_controls
from kosumi.mcts.settings import Stop

HANDSHAKE = ("protocol_version", "name", "version", "known_command", "list_commands", "quit")
# Clients choose features by this list. It omits `analyze`, whose win rates Sabaki would misread,
# and `kgs-chat`, which is reported to crash kgsGtp.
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
    "kosumi-problem",
)
LONGEST_LINE = 65_536  # Bytes. Free handicap on every point takes 1,500.

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f\ufeff]")
_ID = re.compile(r"[0-9]+")
_GRACE_SECONDS = 1.0  # A search may go on for this long after the client has closed its pipe.
_LONGEST_IN_LOG = 200


class Client:
    """The client, as a running command sees it.

    This base class stands for a script: it never interrupts a search, and discards live analysis.
    """

    def has_interrupted(self) -> bool:
        """Return whether a search for a move should end now."""
        return False

    def has_sent_more(self) -> bool:
        """Return whether another line has come after the command, which ends live analysis."""
        return True

    def send(self, line: str) -> None:
        """Send a line of the reply at once. An empty line only sends the opening "="."""


class CommandHandler(Protocol):
    """What `serve` needs from an engine. `GtpEngine` is the one that kosumi has."""

    def execute(self, name: str, arguments: list[str], client: Client) -> str:
        """Carry out a command and return its reply, or raise `KosumiError`."""

    def idle(self, stop: Stop) -> None:
        """Use the time until `stop` says that the next command has come."""

    def save_game(self) -> None:
        """Save the present game, if games are saved."""


@dataclasses.dataclass
class _Command:
    """One line of input. The reading thread sets its flags while the command runs."""

    number: str  # This is the optional id, which the reply repeats.
    words: list[str]  # An empty name stands for a line that is too long.
    is_followed: bool = False
    is_interrupted: bool = False


class _CommandReader:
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
                last.is_interrupted |= comment.strip() == "interrupt"  # GoGui sends this.
                if words := text.split() or [""] * (not is_whole and not sign):
                    number = words.pop(0) if _ID.fullmatch(words[0]) else ""
                    last = _Command(number, words if is_whole or sign else [""])
                    self._commands.put(last)
        finally:
            last.is_followed = True
            self.close()

    def close(self) -> None:
        """Mark the end of the input."""
        self._commands.put(None)
        self._ended_at = time.monotonic()

    def next_command(self) -> _Command | None:
        """Wait for the next command, and return None at the end of the input."""
        return self._commands.get()

    def has_command(self) -> bool:
        """Return whether a command, or the end of the input, is waiting."""
        return not self._commands.empty()

    def has_left(self, since: float) -> bool:
        """Return whether the client has gone, so that the search begun at `since` is in vain."""
        if self._ended_at is None or self._is_file or self._commands.qsize() > 1:
            return False
        return time.monotonic() > max(since, self._ended_at) + _GRACE_SECONDS


class _Reply(Client):
    """The reply to one command, which may be sent line by line."""

    def __init__(self, command: _Command, reader: _CommandReader, sink: BinaryIO) -> None:
        self._command, self._reader, self._sink = command, reader, sink
        self._started, self._is_open = time.monotonic(), False

    def has_interrupted(self) -> bool:
        return self._command.is_interrupted or self._reader.has_left(self._started)

    def has_sent_more(self) -> bool:
        return self._command.is_followed

    def send(self, line: str) -> None:
        opening = "" if self._is_open else f"={self._command.number}\n"
        self._is_open = True
        self._write(opening + (line and f"{line}\n"))

    def finish(self, sign: str, text: str) -> None:
        """End the reply. An empty line marks its end, so any inside `text` are dropped."""
        if self._is_open:  # Once "=" has been sent, an error cannot be reported.
            reply = f"{text}\n" if text and sign == "=" else ""
        else:
            reply = re.sub(r"\n\s*\n", "\n", f"{sign}{self._command.number} {text}")
            reply = reply.rstrip("\n") + "\n"
        self._write(reply + "\n")
        asked, answered = (said[:_LONGEST_IN_LOG] for said in (" ".join(self._command.words), text))
        log.info("%r: %s %r in %.2f s", asked, sign, answered, time.monotonic() - self._started)

    def _write(self, text: str) -> None:
        # A reply can quote a file name or a record, and may be read in a terminal.
        self._sink.write(escape_controls(text).encode(errors="replace"))
        self._sink.flush()


def serve(
    source: BinaryIO, sink: BinaryIO, start_engine: Callable[[], CommandHandler], engine_name: str
) -> None:
    """Answer commands until `quit` or the end of the input.

    `start_engine` runs in another thread, and only the commands that need a board wait for it.
    """
    reader = _CommandReader(source)
    engine: concurrent.futures.Future[CommandHandler] = concurrent.futures.Future()
    handshake = functools.partial(_handshake, engine_name)

    def start() -> None:
        try:
            engine.set_result(start_engine())
        except Exception as error:
            engine.set_exception(error)
            reader.close()

    threading.Thread(target=start, daemon=True).start()
    try:
        while command := reader.next_command():
            name, *arguments = command.words or ["(none)"]
            # If the engine could not start, `result` raises its error and the program ends.
            execute = engine.result().execute if name in GAME_COMMANDS else handshake
            reply = _Reply(command, reader, sink)
            reply.finish(*_answer(execute, name, arguments, reply))
            if name == "quit":
                break
            if engine.done() and not reader.has_command():
                engine.result().idle(reader.has_command)
    finally:
        if engine.done():
            engine.result().save_game()


def _answer(
    execute: Callable[[str, list[str], Client], str], name: str, words: list[str], client: Client
) -> tuple[str, str]:
    """Run a command, and return "=" with its reply or "?" with the cause of its failure."""
    try:
        return "=", execute(name, words, client)
    except KosumiError as error:
        return "?", " ".join(str(error).splitlines())
    except BrokenPipeError:
        raise
    except Exception as error:  # A bug in one command must not end a game on a server.
        return "?", report_failure(name, error)


def _handshake(engine_name: str, name: str, arguments: list[str], _: Client) -> str:
    """Answer a command that needs no board."""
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
        "name": engine_name,
        "version": kosumi.__version__,
        "list_commands": "\n".join(HANDSHAKE + GAME_COMMANDS),
        "quit": "",
    }[name]
