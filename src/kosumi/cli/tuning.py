"""The command that tunes a player."""

import json
import secrets
import sys
from contextlib import redirect_stdout
from typing import Annotated

from typer import Argument, Option

from kosumi.cli import options
from kosumi.players.spec import parse_own_player


def tune(
    player: Annotated[str, Argument(metavar="PLAYER", help="NAME or NAME:key=value,...")],
    ranges: Annotated[
        list[str], Argument(metavar="NAME=LOW:HIGH", help="The settings to fit, all at once.")
    ],
    size: options.Size = 9,
    games: Annotated[int, Option(min=2, metavar="N", help="In all.")] = 1000,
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
    """Fit a player's settings by many short games against itself."""
    flags = {"model": model, "visits": visits, "seconds": seconds, "threads": threads}
    spec = parse_own_player(player, flags)
    from kosumi.arena.match import MatchSettings, workers_for
    from kosumi.arena.tuning import Tuning, parse_range

    seed = secrets.randbelow(10**6) if seed is None else seed
    settings = MatchSettings(size=size, games=games, komi=komi, seed=seed)
    tuning = Tuning(spec, [parse_range(text, spec) for text in ranges], settings)
    try:
        with redirect_stdout(sys.stderr), workers_for([spec], games // 2, parallel, ray) as workers:
            tuning.play(workers)
    finally:  # A run that is cut short still says how far it came.
        if tuning.games_played:
            tuned = f"{player}{',' if ':' in player else ':'}{tuning.settings_text}"
            found = {"player": tuned, "values": tuning.values, "games": tuning.games_played}
            print(json.dumps(found | {"seed": seed}, indent=1) if as_json else tuned)
