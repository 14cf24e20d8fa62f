"""Games and processes that many tests need."""

import contextlib
import os
import random
import re
import subprocess
import sys

import pytest

from kosumi import Game
from kosumi.game.notation import COLUMN_LETTERS
from kosumi.gtp.bot import BotSettings
from kosumi.gtp.engine import GtpEngine
from kosumi.gtp.server import Client
from kosumi.players.spec import parse_player
from kosumi.records.formats import entries_in
from kosumi.records.tree import MoveTree

KOSUMI = [sys.executable, "-m", "kosumi"]

# A finished game. Area is 45 to 36, and territory 24 to 16.
FINISHED = """
    9 . X . . X O . O .
    8 . X . . X O . O .
    7 . X . . X O . O .
    6 . X . . X O . O .
    5 X X X X X O O O O
    4 . X . . X O . O .
    3 . X . . X O . O .
    2 . X . . X O . O .
    1 . X . . X O . O .
      A B C D E F G H J
"""


# Black's four stones in the centre are in atari after move 4. Move 5 lets them die.
BLUNDER = (
    "(;SZ[9]KM[7.5]PB[Ann]PW[Bo]AB[de][ee][df][ef][gc][gg][ge]AW[dd][ed][ce][cf][dg][eg][cc]"
    ";B[fb];W[eb];B[fh];W[fe];B[ha];W[ff];B[gf])"
)


def require(is_there, reason):
    """Skip a test whose program is missing, except in CI, where that is a failure."""
    if not is_there:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def tree_of(text):
    (entry,) = entries_in(text if isinstance(text, bytes) else text.encode(), "game.sgf")
    return MoveTree(entry)


def finished(add=(), remove=(), **options):
    """Return FINISHED as a game, with stones added as (colour, point) or removed by point."""
    stones = [s for s in Game.from_diagram(FINISHED).setup if s[1] not in remove] + list(add)
    black, white = ([p for c, p in stones if c == colour] for colour in ("black", "white"))
    return Game(9, black=black, white=white, **options)


def played(moves, size=9, **options):
    """Return a game from moves such as "E5 C3", or with colours, "b:E5 b:C3"."""
    game = Game(size, **options)
    for word in moves.split():
        colour, _, move = word.rpartition(":")
        game.play(move, colour or None)
    return game


def corner(diagram, to_play="black", size=9):
    """Return a game with these rows of stones in its lower left."""
    rows = diagram.replace(" ", "").split() if "\n" in diagram else diagram.split()
    rows = [row.ljust(size, ".") for row in rows]
    return Game.from_diagram("\n".join(["." * size] * (size - len(rows)) + rows), to_play=to_play)


def points(size):
    """Return the names of all points, row by row from the top left."""
    return [f"{letter}{row}" for row in range(size, 0, -1) for letter in COLUMN_LETTERS[:size]]


def random_game(size, moves, seed, **options):
    """Yield the same game after each of its random moves."""
    rng, game, names = random.Random(seed), Game(size, **options), points(size)
    for _ in range(moves):
        game.play(next((m for m in rng.sample(names, len(names)) if game.is_legal(m)), "pass"))
        yield game


def start(*arguments):
    """Start the command, to talk to it through pipes."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen([*KOSUMI, *map(str, arguments)], encoding="utf-8", bufsize=1, **pipes)


@contextlib.contextmanager
def serving(folder, port=0, *flags):
    """Run the browser board's server, with its games in `folder`."""
    flags = ("--no-browser", "--port", port, "--games", folder, "--threads", 1, *flags)
    with start("play", *flags) as server:
        try:
            address = re.search(r"http://127\.0\.0\.1:(\d+)/", server.stdout.readline())
            server.address, server.port, server.folder = address[0], int(address[1]), folder
            yield server
        finally:
            server.kill()


def ask(engine, command):
    print(command, file=engine.stdin)
    return "".join(iter(engine.stdout.readline, "\n")).strip()


def talk(script, *flags, **environment):
    """Run `kosumi gtp` on commands separated by semicolons, and return its replies."""
    text = script.replace(";", "\n") + "\nquit\n"
    done = run("gtp", "--visits", 30, *flags, text=text, **environment)
    assert (done.returncode, "Traceback" in done.stderr) == (0, False)
    assert "Failed in" not in done.stderr
    *replies, goodbye, rest = done.stdout.split("\n\n")
    assert (goodbye, rest) == ("= ", "")
    return [reply.rstrip() for reply in replies]


class LocalClient(Client):
    """Runs GTP commands in this process. Live analysis stops at its first line, kept in `lines`."""

    def __init__(self, player="kosumi:visits=30,seed=1", **settings):
        self.engine, self.lines = GtpEngine(parse_player(player), BotSettings(**settings)), []

    def __call__(self, script):
        for name, *arguments in map(str.split, script.split(";")):
            self.lines.clear()
            reply = self.engine.execute(name, arguments, self)
        return reply

    def has_sent_more(self):
        return bool(self.lines)

    def send(self, line):
        self.lines += [line] if line else []


def by_play(game):
    """Return the GTP commands that put a position's stones on the board."""
    return ";".join(f"play {colour} {point}" for colour, point in game.setup)


def run(*arguments, text="", **environment):
    """Run the command to its end."""
    return subprocess.run(
        [*KOSUMI, *map(str, arguments)],
        input=text,
        capture_output=True,
        encoding="utf-8",
        env=os.environ | environment,
        timeout=600,
    )


def records_in(data, name="game.sgf"):
    """Yield the records in a file's bytes. The first that is unusable raises its error."""
    for entry in entries_in(data, name):
        if isinstance(entry, Exception):
            raise entry
        yield entry.record()


def refusal(*arguments):
    """Run a command that must fail, and return its one line of error."""
    done = run(*arguments)
    lines = [line for line in done.stderr.splitlines() if not line.startswith("Compiling")]
    assert done.returncode != 0
    assert len(lines) == 1, done.stderr
    return lines[0]
