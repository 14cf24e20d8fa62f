"""Another Go program as a player or a referee, run as a subprocess that speaks GTP.

The program is not trusted to behave. If it crashes, hangs or prints without end, the call that
waits for it raises `ProgramError` in bounded time and memory.
"""

import contextlib
import math
import re
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import psutil

from kosumi.base.errors import KosumiError
from kosumi.game.game import Game
from kosumi.players.player import MoveLimits, Player

_DEFAULT_TIMEOUT = 600.0  # Seconds for one reply.
# A program that is being set up may load a network for minutes, but then it uses the processor.
_IDLE_TIMEOUT, _IDLE_CPU_SHARE = 30.0, 0.05
_SECONDS_TO_QUIT = 2.0
_MOST_REPLY_BYTES = 2**21  # This includes whatever the program prints before its reply.
_KEPT_STDERR_BYTES = 2**16
_MOST_QUOTED = 200  # Characters of the program's own text in an error message.
_REPLY = re.compile(r"([=?])\d*(.*)", re.DOTALL)


class ProgramError(KosumiError):
    """Another program crashed, refused a command or did not answer it."""


class GtpProcess(Player):
    """A running GTP program. Its rules and its search limits come from its own command line.

    `timeout` is the most seconds to wait for one reply. By default that is ten minutes, or half a
    minute if the program is being set up and is not using the processor.
    """

    def __init__(
        self,
        command: Sequence[str],
        environment: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> None:
        self._name, self._timeout = Path(command[0]).name, timeout
        pipe = subprocess.PIPE
        try:
            self.process = psutil.Popen(
                command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment
            )
        except OSError as error:
            raise ProgramError(f"cannot run {command[0]!r}: {error.strerror}") from None
        self._stderr = b""
        self._stderr_reader = threading.Thread(target=self._read_stderr, daemon=True)
        self._stderr_reader.start()
        self._is_responsive = True
        self._deadline = math.inf  # The time by which the present move or quit must be done.
        self._board_commands: list[str] = []  # The commands that built its present position.
        self._cpu_seconds = 0.0
        self._has_time_settings = False
        try:
            self.send("protocol_version", is_setup=True)
        except BaseException:
            self.close()
            raise

    def send(self, command: str, is_setup: bool = False) -> str:
        """Send one command and return the text of its reply, or raise `ProgramError`."""
        if not self._is_responsive:
            raise ProgramError(f"{self._name} has stopped answering")
        self._is_responsive = False
        replies: list[str | None] = []
        # Both writing and reading can block for ever, so they are left to a thread.
        self._exchanger = threading.Thread(
            target=lambda: replies.append(self._exchange(command)), daemon=True
        )
        self._exchanger.start()
        self._wait_for_reply(command, is_setup)
        if replies[0] is None:
            raise ProgramError(f"{self._name} printed over 2 MB without answering {command!r}")
        if not (reply := _REPLY.match(replies[0])):
            said = " ".join(self.last_words().splitlines()[-2:])[-_MOST_QUOTED:]
            raise ProgramError(f"{self._name} ended without answering {command!r}. {said}".strip())
        self._is_responsive = True
        if reply[1] == "?":
            raise ProgramError(f"{self._name} refused {command!r}: {_shorten(reply[2])}")
        return reply[2].strip()

    def _exchange(self, command: str) -> str | None:
        """Return the whole reply, "" if the program ends first, or None if it prints too much."""
        lines: list[bytes] = []
        room = _MOST_REPLY_BYTES
        with contextlib.suppress(OSError):  # If the program has died, reading finds that out.
            self.process.stdin.write(f"{command}\n".encode())
            self.process.stdin.flush()
        while line := self.process.stdout.readline(room):  # Nothing is read once room is 0.
            room -= len(line)
            if lines and not line.strip():
                return b"".join(lines).decode(errors="replace").replace("\r", "")
            if lines or line.startswith((b"=", b"?")):
                lines.append(line)
        return "" if room else None

    def _wait_for_reply(self, command: str, is_setup: bool) -> None:
        started = time.monotonic()
        has_clock = self._deadline < math.inf
        timeout = self._timeout or (math.inf if has_clock else _DEFAULT_TIMEOUT)
        deadline = min(started + timeout, self._deadline)
        must_be_busy = is_setup and self._timeout is None and not has_clock
        cpu_before = self._cpu_seconds
        while True:
            self._exchanger.join(min(deadline - time.monotonic(), _IDLE_TIMEOUT))
            if not self._exchanger.is_alive():
                return
            is_idle = self.cpu_seconds() - cpu_before < _IDLE_CPU_SHARE * _IDLE_TIMEOUT
            if (now := time.monotonic()) >= deadline or (must_be_busy and is_idle):
                raise ProgramError(
                    f"{self._name} did not answer {command!r} in {now - started:.0f} s"
                )
            cpu_before = self._cpu_seconds

    def _read_stderr(self) -> None:
        with self.process.stderr as stream:
            while chunk := stream.read1(_KEPT_STDERR_BYTES):
                self._stderr = (self._stderr + chunk)[-_KEPT_STDERR_BYTES:]
                time.sleep(0.001)  # A flood of text must not take the other player's processor.

    def last_words(self) -> str:
        """Return the end of the program's standard error. Call it once the program has ended."""
        self._stderr_reader.join(_SECONDS_TO_QUIT)
        return self._stderr.decode(errors="replace").strip()

    def prepare(self, game: Game) -> None:
        """Bring the program's board to the game's position, with as few commands as possible."""
        commands = [f"boardsize {game.size}", "clear_board", f"komi {game.komi:g}"]
        if handicap := [point for _, point in game.setup[: game.handicap]]:
            commands.append(f"set_free_handicap {' '.join(handicap)}")
        stones = game.setup[game.handicap :] + game.moves
        commands += [f"play {colour} {move}" for colour, move in stones]
        if commands[: len(self._board_commands)] != self._board_commands:
            self._board_commands = []
        for command in commands[len(self._board_commands) :]:
            self.send(command, is_setup=True)
            self._board_commands.append(command)

    def choose(self, game: Game, limits: MoveLimits = MoveLimits()) -> str:
        """Ask for a move. Only a clock's main time counts, and the wait ends when it runs out."""
        clock = limits.clock
        self._deadline = time.monotonic() + clock.main_left if clock else math.inf
        self.prepare(game)
        if clock:
            if not self._has_time_settings:
                self.send(f"time_settings {math.ceil(clock.control.main)} 0 0")
                self._has_time_settings = True
            self.send(f"time_left {game.to_play} {int(clock.main_left)} 0")
        move = _shorten(self.send(f"genmove {game.to_play}"))
        move = move.lower() if move.lower() in ("pass", "resign") else move.upper()
        self._board_commands.append(f"play {game.to_play} {move}")
        self._deadline = math.inf
        return move

    def score(self, game: Game) -> float:
        """Return Black's margin by the program's own count."""
        self.prepare(game)
        reply = _shorten(self.send("final_score"))
        if not (found := re.match(r"0|([BW])\+(\d+\.?\d*|\.\d+)", reply.upper())):
            raise ProgramError(f"{self._name} gave {reply!r} for a score")
        return 0.0 if found[1] is None else float(found[2]) * (1 if found[1] == "B" else -1)

    def cpu_seconds(self) -> float:
        with contextlib.suppress(psutil.Error):
            self._cpu_seconds = sum(sum(each.cpu_times()[:4]) for each in self._processes())
        return self._cpu_seconds

    def _processes(self) -> list[psutil.Process]:
        """Return the program and its descendants, since an engine often runs inside a script."""
        with contextlib.suppress(psutil.Error):
            return [self.process, *self.process.children(recursive=True)]
        return [self.process]

    def close(self) -> None:
        """Ask the program to quit, and kill whatever is left of it."""
        processes = self._processes()
        self._deadline = time.monotonic() + _SECONDS_TO_QUIT
        with contextlib.suppress(ProgramError, OSError, psutil.Error):
            self.send("quit")
            self.process.stdin.close()
            self.process.wait(_SECONDS_TO_QUIT)
        self._is_responsive = False
        for process in processes:
            with contextlib.suppress(psutil.Error):
                process.kill()
        self.process.wait()
        self._exchanger.join(_SECONDS_TO_QUIT)
        if not self._exchanger.is_alive():  # Closing a pipe waits for the thread that is using it.
            with contextlib.suppress(OSError), self.process.stdout:
                self.process.stdin.close()


def _shorten(text: str) -> str:
    return " ".join(text.split())[:_MOST_QUOTED]
