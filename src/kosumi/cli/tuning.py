"""The `tune` command. It imports what is slow only when it runs."""

import json
import secrets
import sys
from contextlib import redirect_stdout
from typing import Annotated

from typer import Argument, Option

from kosumi.cli import options
from kosumi.players.spec import parse_own_player, with_settings


def tune(
    player: Annotated[
        str, Argument(metavar="PLAYER", help="The player to start from: NAME or NAME:key=value,...")
    ],
    ranges: Annotated[
        list[str],
        Argument(metavar="NAME=LOW:HIGH", help="The settings to fit, each with its range."),
    ],
    size: options.Size = 9,
    games: Annotated[int, Option(min=2, metavar="N", help="How many games to play in all.")] = 1000,
    komi: options.Komi = 7.5,
    model: options.Model = None,
    visits: options.Visits = None,
    seconds: options.Seconds = None,
    threads: options.Threads = None,
    seed: options.Seed = None,
    parallel: options.Parallel = None,
    ray: options.Ray = None,
    as_json: options.Json = False,
) -> None:
    """Fit a player's settings by games against itself.

    All the settings are fitted at once, by SPSA. The command prints the player with the values
    that it found. They are estimates, so confirm them with `kosumi match`.

    Example: kosumi tune rave exploration=0:0.6 --visits 1000
    """
    flags = {"model": model, "visits": visits, "seconds": seconds, "threads": threads}
    spec = parse_own_player(player, flags)
    from kosumi.arena.match import MatchSettings, workers_for
    from kosumi.arena.tuning import Tuning, parse_ranges

    seed = secrets.randbelow(10**6) if seed is None else seed
    settings = MatchSettings(size=size, games=games, komi=komi, seed=seed)
    tuning = Tuning(spec, parse_ranges(ranges, spec), settings)
    try:
        with redirect_stdout(sys.stderr), workers_for([spec], games // 2, parallel, ray) as workers:
            tuning.play(workers)
    finally:  # A run that is cut short still reports its values so far.
        if tuning.games_played:
            tuned = with_settings(player, tuning.values)
            found = {"player": tuned, "values": tuning.values, "games": tuning.games_played}
            print(json.dumps(found | {"seed": seed}, indent=1) if as_json else tuned)
