"""The `solve` command. It imports what is slow only when it runs."""

import json
import math
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kosumi.base.errors import KosumiError
from kosumi.cli import options
from kosumi.game.rules import Rules
from kosumi.players.spec import STRONGEST, parse_own_player


def solve(
    file: Annotated[
        Path | None, Argument(metavar="FILE", help="A record with the position to solve.")
    ] = None,
    size: Annotated[
        int | None, options.size("Solve the empty board of this size, up to 8x8.", largest=8)
    ] = None,
    group: Annotated[
        str | None,
        Option(metavar="POINT", help="Ask about the chain on this point, not the whole group."),
    ] = None,
    region: Annotated[
        str | None,
        Option(metavar="AREA", help="Solve the problem in this rectangle, such as A1:K10."),
    ] = None,
    whole_board: Annotated[
        bool, Option("--whole-board", help="Solve the board, even if a group is enclosed.")
    ] = False,
    at: Annotated[
        int | None,
        Option(
            min=0,
            metavar="N",
            help="Solve the position after this move. The default is the start of a record that "
            "sets stones up, and otherwise its end.",
        ),
    ] = None,
    to_play: Annotated[
        str | None, Option(metavar="COLOUR", help="Who moves first. By default the record decides.")
    ] = None,
    suicide: Annotated[
        bool, Option("--suicide", help="Allow suicide. This implies --whole-board.")
    ] = False,
    seconds: Annotated[
        float | None,
        Option(
            min=0,
            metavar="S",
            help="Stop after this long. By default a proof has no limit, and an estimate takes 3.",
        ),
    ] = None,
    memory_mb: Annotated[
        int,
        Option(
            min=1, max=2**20, metavar="N", help="The most megabytes for the transposition table."
        ),
    ] = 1000,
    game: options.GameNumber = 1,
    model: options.Model = None,
    threads: options.IgnoredThreads = None,
    as_json: options.Json = False,
) -> None:
    """Solve a life-and-death problem, or a small board.

    For a group it finds whether that is alive, dead or ko, and the first move. For a board it finds
    Black's margin under best play. If the time runs out or the wall is open, there is no proof, and
    the answer is marked as an estimate.

    Example: kosumi solve problem.sgf --seconds 60
    """
    if (file is None) == (size is None):
        raise KosumiError("give either a record or --size")
    if (group or region) and (whole_board or suicide):
        raise KosumiError("--group and --region go with neither --whole-board nor --suicide")
    if seconds is not None and math.isnan(seconds):
        raise KosumiError("--seconds must be a number")
    settings, rules = parse_own_player(STRONGEST, {"model": model}).settings, Rules(suicide=suicide)
    from kosumi.game.game import Game
    from kosumi.game.notation import COLOUR_NAMES, parse_colour
    from kosumi.game.problem import parse_region
    from kosumi.players.registry import model_for
    from kosumi.records.sources import read_record
    from kosumi.solver import solving

    if file:
        record = read_record(file, game)
        if at is not None and at > len(record.moves):
            raise KosumiError(f"{file}: the record has only {len(record.moves)} moves")
        is_problem = len(record.setup) > record.handicap  # Its moves are then a solution.
        position = record.replay(rules, 0, 0 if at is None and is_problem else at)
    else:
        position = Game(size or 0, 0, rules)
    position = position.copy(COLOUR_NAMES[parse_colour(to_play or position.to_play)])
    limits = solving.SolverLimits(math.inf if seconds is None else seconds, memory_mb << 20)
    arguments = position, model_for(settings), limits
    points = None if region is None else parse_region(region, position.size)
    is_whole = whole_board or suicide
    answer = (
        solving.solve_board(*arguments) if is_whole else solving.solve(*arguments, group, points)
    )
    print(json.dumps(vars(answer), indent=1) if as_json else answer)
