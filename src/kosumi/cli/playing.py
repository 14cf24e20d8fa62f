"""The commands that play. Each imports what is slow only when it runs."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

from typer import Option

from kosumi.base.errors import KosumiError
from kosumi.base.streams import take_standard_streams
from kosumi.cli import options
from kosumi.gtp import bot
from kosumi.gtp import server as protocol
from kosumi.players.spec import ALPHABETA, STRONGEST, one_player, parse_own_player, parse_player
from kosumi.workers import cluster
from kosumi.workers.cores import threads_for_one_user

if TYPE_CHECKING:
    from kosumi.gtp.engine import GtpEngine

_ANALYSIS_MEMORY_MB = 400  # It keeps several trees.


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
        bool | None, Option("--capture-dead", help="Capture dead stones before passing, for CGOS.")
    ] = None,
    ponder: Annotated[bool | None, Option("--ponder", help="Think on the opponent's time.")] = None,
    memory_mb: options.Memory = None,
    resign_below: Annotated[
        float | None, Option(metavar="RATE", help="A win rate from 0 to 1. 0 never resigns.")
    ] = None,
    lag: Annotated[
        float | None, Option(metavar="S", help="Time that each move loses on its way. 0.1.")
    ] = None,
    log: Annotated[Path | None, Option(metavar="FILE", help="Keep a rotating log.")] = None,
    save_games: Annotated[
        Path | None, Option(metavar="DIR", help="Keep each game that it plays, as SGF.")
    ] = None,
    config: Annotated[
        Path | None, Option(metavar="FILE", help="Settings in TOML. Flags go before them.")
    ] = None,
    device: options.Device = None,
    ray: options.Ray = None,
    book: options.Book = None,
) -> None:
    """Speak GTP on standard input and output, for a Go client or server."""
    flags = dict(locals())
    flags["player"] = one_player(player, flags.pop("level"))
    settings, spec = bot.configure(flags.pop("config"), flags)
    bot.begin(settings)

    def set_table() -> "GtpEngine":
        from kosumi.gtp.engine import GtpEngine

        return GtpEngine(spec, settings)

    protocol.serve(*take_standard_streams(), set_table)
    _leave()


def analysis(
    model: options.Model = None,
    visits: Annotated[
        int | None, Option(min=1, metavar="N", help="For a query with no maxVisits: 500.")
    ] = None,
    seconds: Annotated[
        float | None, Option(min=0, metavar="S", help="For a query with no maxTime.")
    ] = None,
    threads: options.Threads = None,
    memory_mb: options.Memory = _ANALYSIS_MEMORY_MB,
    seed: options.Seed = None,
    device: options.Device = None,
) -> None:
    """Speak KataGo's JSON analysis protocol, for KaTrain and other programs."""
    settings = parse_own_player(STRONGEST, locals()).settings
    source, sink = take_standard_streams()
    from kosumi.analysis.server import serve
    from kosumi.players.registry import model_for

    serve(source, sink, model_for(settings), settings)
    _leave()


def _leave() -> NoReturn:
    cluster.leave()
    sys.stderr.flush()
    os._exit(0)  # Threads may still be reading or compiling, and there is nothing to save.


def play(
    port: Annotated[
        int | None, Option(min=0, max=65535, metavar="N", help="By default 8419, if it is free.")
    ] = None,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
    level: options.Level = None,
    model: options.Model = None,
    seconds: Annotated[
        float | None, Option(min=0, metavar="S", help="Most seconds for a move at full strength.")
    ] = None,
    threads: options.Threads = None,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Listen here. Any other lets the network in.")
    ] = "127.0.0.1",
    games: Annotated[
        Path | None, Option(metavar="DIR", help="Keep games here, not in your data folder.")
    ] = None,
    device: options.Device = None,
    book: options.Book = None,
) -> None:
    """Play and study in the browser."""
    flags = {"model": model, "seconds": seconds, "threads": threads or threads_for_one_user()}
    settings = parse_own_player(STRONGEST, {**flags, "device": device, "book": book}).settings
    level = one_player(None, level)
    from platformdirs import user_data_path

    from kosumi.web import server

    def prepare() -> Callable[..., None]:
        from kosumi.web import tab

        return tab.prepare(settings, games or user_data_path("kosumi", appauthor=False) / "games")

    server.serve(host, port, not no_browser, level, prepare)
    _leave()


def terminal(
    size: options.Size = 9,
    white: Annotated[bool, Option("--white", help="Take White.")] = False,
    handicap: Annotated[int, Option(min=0, metavar="N", help="Black's handicap stones.")] = 0,
    komi: Annotated[
        float | None, Option(metavar="POINTS", help="By default 7.5, or 0.5 with a handicap.")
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
    """Play a game in the terminal."""
    flags = {"model": model, "visits": visits, "seconds": seconds, "threads": threads}
    spec = parse_own_player(one_player(player, level) or STRONGEST, {**flags, "device": device})
    from kosumi.cli.terminal import play_in_terminal
    from kosumi.game.game import Game
    from kosumi.players.registry import make_player, model_for

    game = Game(
        size, (0.5 if handicap else 7.5) if komi is None else komi, rules, handicap=handicap
    )
    with make_player(spec) as engine:
        engine.prepare(game)
        play_in_terminal(game, "white" if white else "black", engine, model_for(spec.settings))


def warmup() -> None:
    """Compile the kernels now, so that the first game need not wait for them."""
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
