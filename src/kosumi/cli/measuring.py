"""The commands `match`, `evaluate` and `bench`. Each imports what is slow only when it runs."""

import dataclasses
import json
import secrets
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from kosumi.base.errors import KosumiError
from kosumi.base.files import locked
from kosumi.cli import options
from kosumi.game.komi import usual_komi
from kosumi.game.rules import Rules
from kosumi.nn.model_file import ModelFile
from kosumi.players.spec import (
    GNU_GO,
    GTP_PROCESS,
    STRONGEST,
    PlayerSettings,
    check_files,
    parse_command,
    parse_player,
)

if TYPE_CHECKING:
    from kosumi.arena.match import Match
    from kosumi.arena.match_folder import MatchFolder


def match(
    players: Annotated[
        list[str],
        Argument(metavar="PLAYER", help="Give two players, or more for a round robin."),
    ],
    size: options.Size = 19,
    games: Annotated[int, Option(min=1, metavar="N", help="How many games each pair plays.")] = 20,
    out: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="Keep the games here. If the match is interrupted, the same command goes on.",
        ),
    ] = None,
    as_json: options.Json = False,
    komi: options.OptionalKomi = None,
    handicap: Annotated[
        int, Option(min=0, metavar="N", help="The first player gives the second this many stones.")
    ] = 0,
    rules: options.Rules = "chinese",
    model: options.Model = None,
    visits: options.Visits = None,
    seconds: options.Seconds = None,
    clock: Annotated[
        float | None,
        Option(min=1, metavar="S", help="Give each player this many seconds for a game."),
    ] = None,
    timeout: Annotated[
        float | None,
        Option(
            metavar="S",
            help="A GTP program forfeits if one reply takes longer. The default is 600.",
        ),
    ] = None,
    threads: options.Threads = None,
    seed: options.Seed = None,
    parallel: options.Parallel = None,
    opening_moves: Annotated[
        int | None, Option(min=0, metavar="N", help="Begin each game with this many sampled moves.")
    ] = None,
    referee: Annotated[
        str | None,
        Option(metavar="COMMAND", help="Let gnugo, or any GTP program, count the games."),
    ] = None,
    sprt: Annotated[
        tuple[float, float] | None,
        Option(metavar="ELO0 ELO1", help="Stop once the games decide between these Elo gaps."),
    ] = None,
    device: options.Device = None,
    ray: options.Ray = None,
) -> None:
    """Play a match or a round robin, and report Elo.

    A player is a name such as kosumi, rave, 10k or gnugo, or the path of a model. Settings may
    follow it, as in kosumi:visits=800,lambda=0.5. Your own function or Engine plays as
    FILE.py:NAME, and any other program as gtp:COMMAND. The result comes with 95% intervals.

    Example: kosumi match kosumi gnugo --size 9 --games 10 --out games
    """
    if len(players) < 2:
        raise KosumiError("a match takes at least two players")
    limits = {"visits": visits, "seconds": seconds}
    flags = {"model": model, "threads": threads, "device": device, **limits}
    specs = [parse_player(text, flags, in_match=True, rules=Rules.named(rules)) for text in players]
    for spec in specs:
        check_files(spec.settings)
    from kosumi.arena.match import Match, MatchSettings
    from kosumi.arena.match_folder import MatchFolder
    from kosumi.players.registry import check_player

    with redirect_stdout(sys.stderr):  # A player's file may print as it loads.
        for spec in specs:
            check_player(spec)
    settings = MatchSettings(
        size=size,
        games=games,
        komi=usual_komi(rules, handicap) if komi is None else komi,
        handicap=handicap,
        rules=rules,
        opening_moves=opening_moves,
        clock=clock,
        timeout=timeout,
        seed=secrets.randbelow(10**6) if seed is None else seed,
        referee=() if referee is None else _referee_command(referee, rules),
        sprt=sprt,
    )
    new_match = Match(specs, settings)
    if out is None:
        _play_and_report(new_match, None, parallel, ray, as_json)
        return
    out.mkdir(parents=True, exist_ok=True)
    with locked(out):
        folder = MatchFolder(out)
        if seed is None and folder.seed is not None:
            new_match.settings = dataclasses.replace(settings, seed=folder.seed)
        folder.resume(new_match)
        _play_and_report(new_match, folder, parallel, ray, as_json)


def _referee_command(text: str, rules: str) -> tuple[str, ...]:
    if text == GNU_GO:
        return parse_player(text, rules=Rules.named(rules)).command
    return parse_command(text.removeprefix(f"{GTP_PROCESS}:"))


def _play_and_report(
    match: "Match",
    folder: "MatchFolder | None",
    parallel: int | None,
    ray: str | None,
    as_json: bool,
) -> None:
    from kosumi.arena.match import workers_for
    from kosumi.arena.standings import describe, summarise

    try:
        if not match.is_finished:
            opened = workers_for(match.players, match.total_games, parallel, ray)
            # Ray reports a lost worker on standard output, which is kept for the result.
            with redirect_stdout(sys.stderr), opened as workers:
                match.play(workers, folder.save_game if folder else lambda _: None)
    finally:  # A match that is cut short still reports its finished games.
        if match.outcomes:
            summary = json.dumps(summarise(match), indent=1)
            if folder:
                folder.save_summary(summary)
            print(summary if as_json else describe(match))


def evaluate(
    paths: Annotated[
        list[Path], Argument(metavar="PATH", help="Give records or .tst files, or folders of them.")
    ],
    model: options.Model = None,
    reference: Annotated[
        Path | None, Option(metavar="MODEL", help="Compare the model with this stronger one.")
    ] = None,
    as_json: options.Json = False,
    held_out: Annotated[
        bool, Option("--held-out", help="Use only the games that training never learns from.")
    ] = False,
    positions: Annotated[
        int, Option(min=1, metavar="N", help="Use at most this many positions or tests.")
    ] = 20_000,
    threads: options.Threads = None,
    player: Annotated[
        str | None,
        Option(metavar="NAME", help="The player to test on .tst files, named as in match."),
    ] = None,
    visits: options.Visits = None,
    seconds: options.Seconds = None,
    only: Annotated[
        str | None, Option(metavar="COMMAND", help="Run only the tests of this GTP command.")
    ] = None,
    device: options.Device = None,
) -> None:
    """Measure a model on records, or a player on tests.

    With game records, it reports how well the model predicts their moves and winners, or with
    --reference how closely it follows another model. With .tst files, as in GNU Go's regression
    suite, it reports how many tests the player passes.

    Example: kosumi evaluate games.tar.xz --held-out
    """
    flags = {"model": model, "visits": visits, "seconds": seconds, "threads": threads}
    spec = parse_player(player or STRONGEST, {**flags, "device": device})
    check_files(spec.settings)
    reference_file = ModelFile.read(reference) if reference else None
    from kosumi.arena import accuracy, comparison
    from kosumi.gtp import regression
    from kosumi.players.registry import model_for

    if scripts := regression.find_scripts(paths):
        if reference:
            raise KosumiError("--reference compares models on game records, not on .tst files")
        result = regression.run_scripts(scripts, spec, only, positions)
        describe = regression.describe
    elif spec.kind == GTP_PROCESS:
        raise KosumiError("another program can be measured on .tst files only")
    elif reference_file:
        models = model_for(spec.settings), model_for(PlayerSettings(), reference_file)
        result = comparison.compare_models(paths, models, held_out, positions, threads or 1)
        describe = comparison.describe
    else:
        loaded = model_for(spec.settings)
        result = accuracy.measure_accuracy(paths, loaded, held_out, positions, threads or 1)
        describe = accuracy.describe
    print(json.dumps(result, indent=1) if as_json else describe(result))


def bench(
    as_json: options.Json = False,
    model: options.Model = None,
    threads: Annotated[
        int, Option(min=1, metavar="N", help="Compare this many threads with as many processes.")
    ] = 2,
    seconds: Annotated[
        float, Option(min=0.01, metavar="S", help="Spend this long on each measurement.")
    ] = 3.0,
    katago: Annotated[
        str | None,
        Option(metavar="COMMAND", help="Compare with KataGo, started by this GTP command."),
    ] = None,
    pachi: Annotated[
        str | None,
        Option(metavar="COMMAND", help="Compare with Pachi. Give the program with no arguments."),
    ] = None,
    ray: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="Measure the Ray cluster at this address, or local."),
    ] = None,
) -> None:
    """Measure the engine's speed on this machine.

    It also prints the signatures, which are hashes that change only if the code behaves
    differently. Run nothing else meanwhile.

    Example: kosumi bench --seconds 1
    """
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
        # Self-play goes first, because the master's workers keep their cores afterwards.
        games = measure_self_play(file, address)
        master = measure_master(model, address, seconds)
    text = f"{describe_self_play(games)}\n{describe_master(master)}"
    print(json.dumps({"self_play": games, "master": master}, indent=1) if as_json else text)
