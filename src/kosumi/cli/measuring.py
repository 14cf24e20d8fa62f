"""The commands that measure. Each imports what is slow only when it runs."""

import json
import secrets
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kosumi.base.errors import KosumiError
from kosumi.cli import options
from kosumi.nn.model_file import ModelFile
from kosumi.players.spec import (
    GTP_PROCESS,
    STRONGEST,
    parse_command,
    parse_own_player,
    parse_player,
)


def match(
    players: Annotated[
        list[str],
        Argument(metavar="PLAYER", help="Two or more: NAME, NAME:key=value,... or gtp:COMMAND"),
    ],
    size: options.Size = 19,
    games: Annotated[int, Option(min=1, metavar="N", help="Games for each pair.")] = 20,
    out: Annotated[Path | None, Option(metavar="DIR", help="Keep the games here, as SGF.")] = None,
    as_json: options.Json = False,
    komi: Annotated[
        float | None, Option(metavar="POINTS", help="By default 7.5, or 0.5 with a handicap.")
    ] = None,
    handicap: Annotated[
        int, Option(min=0, metavar="N", help="Stones that the first player gives the second.")
    ] = 0,
    rules: options.Rules = "chinese",
    model: options.Model = None,
    visits: options.Visits = None,
    seconds: options.Seconds = None,
    clock: Annotated[
        float | None, Option(min=1, metavar="S", help="Each player's time for a whole game.")
    ] = None,
    threads: options.Threads = None,
    seed: options.Seed = None,
    parallel: options.Parallel = None,
    opening_moves: Annotated[
        int | None, Option(min=0, metavar="N", help="Moves drawn for each pair of games.")
    ] = None,
    referee: Annotated[
        str | None, Option(metavar="COMMAND", help="A GTP program to count the games.")
    ] = None,
    sprt: Annotated[
        tuple[float, float] | None,
        Option(metavar="ELO0 ELO1", help="Stop once the games decide between these two gaps."),
    ] = None,
    device: options.Device = None,
    ray: options.Ray = None,
) -> None:
    """Play a match or a round robin, and give Elo with 95% intervals."""
    if len(players) < 2:
        raise KosumiError("a match takes at least two players")
    limits = {"visits": visits, "seconds": seconds}
    flags = {"model": model, "threads": threads, "device": device, **limits}
    specs = [parse_player(player, flags, own_limit_alone=True) for player in players]
    for spec in specs:
        ModelFile.read(spec.settings.model)
    from kosumi.arena.match import Match, MatchSettings, workers_for
    from kosumi.arena.standings import describe, summarise

    settings = MatchSettings(
        size=size,
        games=games,
        komi=(0.5 if handicap else 7.5) if komi is None else komi,
        handicap=handicap,
        rules=rules,
        opening_moves=opening_moves,
        clock=clock,
        seed=secrets.randbelow(10**6) if seed is None else seed,
        referee=() if referee is None else parse_command(referee.removeprefix("gtp:")),
        sprt=sprt,
    )
    contest = Match(specs, settings)
    opened = workers_for(specs, games * len(contest.pairs), parallel, ray)
    try:
        # Ray tells of a lost worker on standard output.
        with redirect_stdout(sys.stderr), opened as workers:
            contest.play(workers, out)
    finally:  # A match that is cut short still says what it found.
        if contest.outcomes:
            summary = json.dumps(summarise(contest), indent=1)
            print(summary if as_json else describe(contest))
            if out is not None:
                (out / "match.json").write_text(summary, encoding="utf-8")


def evaluate(
    paths: Annotated[
        list[Path], Argument(metavar="PATH", help="Records or .tst files, or folders of them.")
    ],
    model: options.Model = None,
    as_json: options.Json = False,
    held_out: Annotated[
        bool, Option("--held-out", help="Only the games that training never learns from.")
    ] = False,
    positions: Annotated[
        int, Option(min=1, metavar="N", help="Most positions or tests to draw.")
    ] = 20_000,
    threads: options.Threads = None,
    player: Annotated[
        str | None, Option(metavar="NAME", help="For .tst files: one of ours, or gtp:COMMAND")
    ] = None,
    visits: options.Visits = None,
    seconds: options.Seconds = None,
    only: Annotated[
        str | None, Option(metavar="COMMAND", help="Of the tests, only those of this command.")
    ] = None,
    device: options.Device = None,
) -> None:
    """Measure a model's predictions on game records, or a player's pass rate on .tst files."""
    flags = {"model": model, "visits": visits, "seconds": seconds, "threads": threads}
    is_outside = (player or "").startswith(f"{GTP_PROCESS}:")
    parse = parse_player if is_outside else parse_own_player
    spec = parse(player or STRONGEST, {**flags, "device": device})
    from kosumi.arena import accuracy
    from kosumi.gtp import regression
    from kosumi.players.registry import model_for

    if scripts := regression.find_scripts(paths):
        result = regression.run_scripts(scripts, spec, only, positions)
        describe = regression.describe
    elif is_outside:
        raise KosumiError("another program can be measured on .tst files only")
    else:
        judged = model_for(spec.settings)
        result = accuracy.measure_accuracy(paths, judged, held_out, positions, threads or 1)
        describe = accuracy.describe
    print(json.dumps(result, indent=1) if as_json else describe(result))


def bench(
    as_json: options.Json = False,
    model: options.Model = None,
    threads: Annotated[
        int, Option(min=1, metavar="N", help="Threads to compare with as many processes.")
    ] = 2,
    seconds: Annotated[float, Option(min=0.01, metavar="S", help="For each measurement.")] = 3.0,
    katago: Annotated[
        str | None, Option(metavar="COMMAND", help="Compare with KataGo: its whole GTP command.")
    ] = None,
    pachi: Annotated[
        str | None, Option(metavar="COMMAND", help="Compare with Pachi: the program alone.")
    ] = None,
    ray: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="Instead, measure this Ray cluster, or local."),
    ] = None,
) -> None:
    """Measure speeds, and print a signature of the search."""
    peers = [() if command is None else parse_command(command) for command in (katago, pachi)]
    file = ModelFile.read(model)
    if ray:
        _bench_cluster(file, ray, seconds, as_json)
        return
    from kosumi.bench.speed import describe, run_bench

    result = run_bench(str(model) if model else None, seconds, threads, *peers)
    print(json.dumps(result, indent=1) if as_json else describe(result))


def _bench_cluster(file: ModelFile, address: str, seconds: float, as_json: bool) -> None:
    from kosumi.bench.master import describe_master, measure_master
    from kosumi.bench.self_play import describe_self_play, measure_self_play
    from kosumi.nn.model import Model

    (model := Model(file)).check_size(19)
    with redirect_stdout(sys.stderr):
        games = measure_self_play(file, address)  # First: the master's workers keep their cores.
        master = measure_master(model, address, seconds)
    text = f"{describe_self_play(games)}\n{describe_master(master)}"
    print(json.dumps({"self_play": games, "master": master}, indent=1) if as_json else text)
