"""Another program that speaks GTP, as a player or a referee."""

import collections
import contextlib
import math
import queue
import re
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO

import psutil

from kosumi.base.errors import KosumiError
from kosumi.game.game import Game
from kosumi.players.player import MoveLimits, Player

SECONDS_TO_ANSWER = 600.0
_SECONDS_TO_QUIT = 2.0
_REPLY = re.compile(r"([=?])\d*(.*)", re.DOTALL)


class ProgramError(KosumiError):
    """Another program refused a command, fell silent or died."""


class GtpProcess(Player):
    """Its own command line sets its rules and its limits."""

    def __init__(
        self, command: Sequence[str], environment: Mapping[str, str] | None = None
    ) -> None:
        self._name = Path(command[0]).name
        try:
            self.process = psutil.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
                env=environment,
            )
        except OSError as error:
            raise ProgramError(f"cannot run {command[0]!r}: {error.strerror}") from None
        self._lines: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._complaints: collections.deque[str] = collections.deque(maxlen=200)
        _follow(self.process.stdout, self._lines.put)
        self._listener = _follow(self.process.stderr, self._complaints.append)
        self._told: list[str] = []  # The commands that have made the program's board.
        self._cpu_seconds = 0.0
        self._knows_the_clock = False
        try:
            self.send("protocol_version")
        except BaseException:
            self.close()
            raise

    def send(self, command: str) -> str:
        with contextlib.suppress(OSError):  # If it has died, the reading below says so.
            print(command, file=self.process.stdin, flush=True)
        lines: list[str] = []
        while (line := self._next_line(command)).strip() or not lines:
            if lines or line.startswith(("=", "?")):
                lines.append(line)
        reply = _REPLY.match("".join(lines))
        assert reply is not None
        if reply[1] == "?":
            raise ProgramError(f"{self._name} refused {command!r}: {' '.join(reply[2].split())}")
        return reply[2].strip()

    def _next_line(self, command: str) -> str:
        try:
            line = self._lines.get(timeout=SECONDS_TO_ANSWER)
        except queue.Empty:
            raise ProgramError(
                f"{self._name} did not answer {command!r} in {SECONDS_TO_ANSWER:.0f} s"
            ) from None
        if not line:
            self._lines.put(line)
            said = " ".join(self.last_words().splitlines()[-2:])
            raise ProgramError(f"{self._name} ended without answering {command!r}. {said}".strip())
        return line

    def last_words(self) -> str:
        """The end of what a program that has ended wrote to standard error."""
        self._listener.join(_SECONDS_TO_QUIT)
        return "".join(list(self._complaints)).strip()

    def prepare(self, game: Game) -> None:
        """Bring the program's board to the game's position."""
        commands = [f"boardsize {game.size}", "clear_board", f"komi {game.komi:g}"]
        if handicap := [point for _, point in game.setup[: game.handicap]]:
            commands.append(f"set_free_handicap {' '.join(handicap)}")
        stones = game.setup[game.handicap :] + game.moves
        commands += [f"play {colour} {move}" for colour, move in stones]
        if commands[: len(self._told)] != self._told:
            self._told = []
        for command in commands[len(self._told) :]:
            self.send(command)
            self._told.append(command)

    def choose(self, game: Game, limits: MoveLimits = MoveLimits()) -> str:
        """Of a clock, it is told only the main time."""
        self.prepare(game)
        if clock := limits.clock:
            if not self._knows_the_clock:
                self.send(f"time_settings {math.ceil(clock.control.main)} 0 0")
                self._knows_the_clock = True
            self.send(f"time_left {game.to_play} {int(clock.main_left)} 0")
        move = self.send(f"genmove {game.to_play}")
        move = move.lower() if move.lower() in ("pass", "resign") else move.upper()
        self._told.append(f"play {game.to_play} {move}")
        return move

    def score(self, game: Game) -> float:
        """Black's margin, by the program's count."""
        self.prepare(game)
        reply = self.send("final_score")
        if not (found := re.match(r"0|([BW])\+(\d+\.?\d*|\.\d+)", reply.upper())):
            raise ProgramError(f"{self._name} gave {reply!r} for a score")
        return 0.0 if found[1] is None else float(found[2]) * (1 if found[1] == "B" else -1)

    def cpu_seconds(self) -> float:
        with contextlib.suppress(psutil.Error):
            family = [self.process, *self.process.children(recursive=True)]
            self._cpu_seconds = sum(sum(process.cpu_times()[:4]) for process in family)
        return self._cpu_seconds

    def close(self) -> None:
        with contextlib.suppress(OSError, ValueError), self.process.stdin:
            print("quit", file=self.process.stdin, flush=True)
        try:
            self.process.wait(_SECONDS_TO_QUIT)
        except psutil.TimeoutExpired:
            self.process.kill()
            self.process.wait()


def _follow(stream: IO[str], take: Callable[[str], None]) -> threading.Thread:
    """Hand over each line as it comes, and an empty string at the end."""

    def read() -> None:
        with stream:
            for line in stream:
                take(line)
        take("")

    thread = threading.Thread(target=read, daemon=True)
    thread.start()
    return thread
