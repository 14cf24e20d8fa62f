"""The commands that play or analyse: `gtp`, `analysis`, `play`, `terminal` and `warmup`.

Each imports the slow modules only when it runs, so that the command line starts quickly.
"""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

from typer import Argument, Option

from kosumi.base.errors import KosumiError
from kosumi.base.streams import take_standard_streams
from kosumi.cli import options
from kosumi.game.komi import usual_komi
from kosumi.gtp import bot
from kosumi.gtp import server as protocol
from kosumi.players.spec import (
    ALPHABETA,
    STRONGEST,
    parse_own_player,
    parse_player,
    player_or_level,
)
from kosumi.workers import cluster
from kosumi.workers.cores import threads_for_one_user

if TYPE_CHECKING:
    from kosumi.gtp.engine import GtpEngine

_ANALYSIS_MEMORY_MB = 400  # This is more than usual, since the analysis keeps several search trees.


def gtp(
    player: options.Player = None,
    level: options.Level = None,
    model: options.Model = None,
    visits: options.Visits = None,
    seconds: options.Seconds = None,
    threads: options.Threads = None,
    rules: options.OptionalRules = None,
    seed: options.Seed = None,
    capture_dead: Annotated[
        bool | None,
        Option("--capture-dead", help="Capture dead stones before passing, as CGOS requires."),
    ] = None,
    ponder: Annotated[bool | None, Option("--ponder", help="Think on the opponent's time.")] = None,
    memory_mb: options.Memory = None,
    resign_below: Annotated[
        float | None,
        Option(
            metavar="RATE",
            help="Resign when the win rate stays below this. The default is 0.03; 0 means never.",
        ),
    ] = None,
    lag: Annotated[
        float | None,
        Option(
            metavar="S",
            help="Seconds to leave on the clock for each move's network delay. The default is 0.1.",
        ),
    ] = None,
    log: Annotated[
        Path | None, Option(metavar="FILE", help="Log every command and reply to this file.")
    ] = None,
    save_games: Annotated[
        Path | None,
        Option(metavar="DIR", help="Save each game that the engine plays in this folder."),
    ] = None,
    config: Annotated[
        Path | None,
        Option(metavar="FILE", help="Read settings from this TOML file. Flags override the file."),
    ] = None,
    name: Annotated[
        str | None,
        Option(
            metavar="TEXT",
            help="Give the client this as the engine's name. Lizzie shows the score and ownership "
            "only if it begins with KataGo.",
        ),
    ] = None,
    device: options.Device = None,
    ray: options.Ray = None,
    book: options.Book = None,
) -> None:
    """Be the engine of a Go client or server, through GTP.

    The engine reads commands of the Go Text Protocol on standard input, and replies on standard
    output. Give this command to a program such as Sabaki, Lizzie or gtp2ogs.

    Example: kosumi gtp --seconds 5 --threads 2
    """
    flags = dict(locals())
    flags["player"] = player_or_level(player, flags.pop("level"))
    settings, spec = bot.configure(flags.pop("config"), flags)
    bot.open_outputs(settings)

    def start_engine() -> "GtpEngine":
        from kosumi.gtp.engine import GtpEngine

        return GtpEngine(spec, settings)

    protocol.serve(*take_standard_streams(), start_engine, settings.name)
    _exit_now()


def analysis(
    model: options.Model = None,
    visits: Annotated[
        int | None,
        Option(
            min=1, metavar="N", help="Visits for a query without maxVisits. The default is 500."
        ),
    ] = None,
    seconds: Annotated[
        float | None,
        Option(
            min=0, metavar="S", help="Time limit for a query without maxTime. The default is none."
        ),
    ] = None,
    threads: options.Threads = None,
    memory_mb: options.Memory = _ANALYSIS_MEMORY_MB,
    seed: options.Seed = None,
    device: options.Device = None,
) -> None:
    """Be KaTrain's engine, through KataGo's JSON protocol.

    Each line of standard input is a query, and each line of standard output is a reply. To analyse
    a game record by yourself, use `kosumi review` instead.

    Example: kosumi analysis --threads 2
    """
    settings = parse_own_player(STRONGEST, locals()).settings
    source, sink = take_standard_streams()
    from kosumi.analysis.server import serve
    from kosumi.players.registry import model_for

    serve(source, sink, model_for(settings), settings)
    _exit_now()


def _exit_now() -> NoReturn:
    """End the process at once, without waiting for threads that are reading or compiling."""
    cluster.leave()
    sys.stderr.flush()
    os._exit(0)


def play(
    file: Annotated[
        Path | None,
        Argument(
            metavar="FILE",
            help="A record, a collection, a problem or a review to open. It is never changed.",
        ),
    ] = None,
    port: Annotated[
        int | None,
        Option(
            min=0,
            max=65535,
            metavar="N",
            help="The port to listen on. The default is 8419, if it is free.",
        ),
    ] = None,
    no_browser: Annotated[
        bool, Option("--no-browser", help="Print the address without opening a browser.")
    ] = False,
    level: options.Level = None,
    model: options.Model = None,
    seconds: Annotated[
        float | None, Option(min=0, metavar="S", help="The time limit for a move at full strength.")
    ] = None,
    threads: options.Threads = None,
    host: Annotated[
        str,
        Option(
            metavar="ADDRESS",
            help="The address to listen on. Any but the default may let other computers in.",
        ),
    ] = "127.0.0.1",
    games: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="Keep your games and your practice deck in this folder.",
        ),
    ] = None,
    device: options.Device = None,
    book: options.Book = None,
) -> None:
    """Play and study on a board in the browser.

    You can play against any level, review your games, and practise your own mistakes.

    Example: kosumi play game.sgf
    """
    flags = {"model": model, "seconds": seconds, "threads": threads or threads_for_one_user()}
    settings = parse_own_player(STRONGEST, {**flags, "device": device, "book": book}).settings
    level = player_or_level(None, level)
    from kosumi.web import server

    given_file = None
    if file:  # A file that cannot be shown is refused here, before a browser opens.
        from kosumi.web.collection import read_named_file

        given_file = read_named_file(file)

    def prepare() -> Callable[..., Any]:
        from kosumi.web import tab

        return tab.prepare(settings, games, given_file)

    server.serve(host, port, not no_browser, level, prepare)
    _exit_now()


def terminal(
    size: options.Size = 9,
    white: Annotated[bool, Option("--white", help="Play as White instead of Black.")] = False,
    handicap: Annotated[
        int, Option(min=0, metavar="N", help="The number of handicap stones for Black.")
    ] = 0,
    komi: Annotated[
        float | None,
        options.komi("Points for White. The default suits the rules, and is 0.5 with a handicap."),
    ] = None,
    rules: options.Rules = "chinese",
    player: options.Player = None,
    level: options.Level = None,
    model: options.Model = None,
    visits: options.Visits = None,
    seconds: options.Seconds = None,
    threads: options.Threads = None,
    device: options.Device = None,
) -> None:
    """Play a game in the terminal.

    Example: kosumi terminal --size 9 --level 10k
    """
    flags = {"model": model, "visits": visits, "seconds": seconds, "threads": threads}
    spec = parse_own_player(
        player_or_level(player, level) or STRONGEST, {**flags, "device": device}
    )
    from kosumi.cli.terminal import play_in_terminal
    from kosumi.game.game import Game
    from kosumi.players.registry import make_player, model_for

    komi = usual_komi(rules, handicap) if komi is None else komi
    game = Game(size, komi, rules, handicap=handicap)
    with make_player(spec) as engine:
        engine.prepare(game)
        play_in_terminal(game, "white" if white else "black", engine, model_for(spec.settings))


def warmup() -> None:
    """Compile the engine now, so that no game has to wait.

    kosumi compiles its fast code on first use, and keeps the result for later runs. Run this once
    after installing or upgrading, before you connect a client or a server.

    Example: kosumi warmup
    """
    from kosumi.gtp.engine import GtpEngine
    from kosumi.jit.cache import cache_root
    from kosumi.players.registry import make_player, warm_up

    if cache_root() is None:
        raise KosumiError("the cache folder cannot be written: name another in KOSUMI_CACHE_DIR")
    warm_up()
    GtpEngine(parse_player(STRONGEST))
    for classic in ("rave", ALPHABETA):
        make_player(parse_player(classic)).close()
    print(f"Ready. The kernels are in {cache_root()}")
