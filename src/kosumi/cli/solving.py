"""The command that solves."""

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
        int | None, Option(min=2, max=8, metavar="N", help="Solve this empty board instead.")
    ] = None,
    group: Annotated[
        str | None,
        Option(metavar="POINT", help="Ask about this chain, not the whole enclosed group."),
    ] = None,
    whole_board: Annotated[
        bool, Option("--whole-board", help="Solve the board, even if a group is enclosed.")
    ] = False,
    at: Annotated[
        int | None,
        Option(min=0, metavar="N", help="After this move. By default 0 if stones are set up."),
    ] = None,
    to_play: Annotated[
        str | None, Option(metavar="COLOUR", help="By default, as the record says.")
    ] = None,
    suicide: Annotated[bool, Option("--suicide", help="Allow it. It means --whole-board.")] = False,
    seconds: Annotated[
        float | None, Option(min=0, metavar="S", help="Then report the bounds, as Ctrl-C does.")
    ] = None,
    memory_mb: Annotated[int, Option(min=1, max=2**20, metavar="N", help="For the table.")] = 1000,
    game: options.GameNumber = 1,
    model: options.Model = None,
    threads: options.IgnoredThreads = None,
    as_json: options.Json = False,
) -> None:
    """Prove the value of a small board, or the life or death of an enclosed group."""
    if (file is None) == (size is None):
        raise KosumiError("give either a record or --size")
    if group and (whole_board or suicide):
        raise KosumiError("--group goes with neither --whole-board nor --suicide")
    if seconds is not None and math.isnan(seconds):
        raise KosumiError("--seconds must be a number")
    settings, rules = parse_own_player(STRONGEST, {"model": model}).settings, Rules(suicide=suicide)
    from kosumi.game.game import Game
    from kosumi.game.notation import COLOUR_NAMES, parse_colour
    from kosumi.players.registry import model_for
    from kosumi.records.sources import read_record
    from kosumi.solver import answers

    if file:
        record = read_record(file, game)
        if at is not None and at > len(record.moves):
            raise KosumiError(f"{file}: the record has only {len(record.moves)} moves")
        is_problem = len(record.setup) > record.handicap  # Its moves are then a solution.
        position = record.replay(rules, 0, 0 if at is None and is_problem else at)
    else:
        position = Game(size or 0, 0, rules)
    position = position.copy(COLOUR_NAMES[parse_colour(to_play or position.to_play)])
    allowance = answers.Allowance(math.inf if seconds is None else seconds, memory_mb << 20)
    question = position, model_for(settings), allowance
    is_whole = whole_board or suicide
    answer = answers.solve_board(*question) if is_whole else answers.solve(*question, group)
    print(json.dumps(vars(answer), indent=1) if as_json else answer)
