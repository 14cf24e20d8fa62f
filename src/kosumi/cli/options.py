"""Options that several commands share."""

import re
from pathlib import Path
from typing import Annotated, Any

from typer import BadParameter, Option

from kosumi.base.errors import KosumiError
from kosumi.game.komi import parse_komi


def komi(help: str) -> Any:
    """Return an option for komi, which may be written as in game records, such as 6,5."""

    def parse(text: object) -> float:
        try:
            return parse_komi(str(text))
        except KosumiError as error:
            raise BadParameter(str(error)) from None

    return Option(parser=parse, metavar="POINTS", help=help)


def size(help: str, largest: int = 19) -> Any:
    """Return an option for the size of the board, which may be written as 9 or 9x9."""

    def parse(text: object) -> int:
        found = re.fullmatch(r"(\d{1,9})(?:[x\N{MULTIPLICATION SIGN}]\1)?", str(text).lower())
        if not (found and 2 <= int(found[1]) <= largest):
            raise BadParameter(f"a board is square, from 2x2 to {largest}x{largest}, not {text}")
        return int(found[1])

    return Option(parser=parse, metavar="N", help=help)


Size = Annotated[int, size("The size of the board, such as 9 or 9x9.")]
Komi = Annotated[float, komi("The points that White gets for moving second.")]
OptionalKomi = Annotated[
    float | None,
    komi("The points that White gets for moving second. The default depends on the game."),
]
_RULES = Option(
    metavar="NAME",
    help="The rules: chinese, japanese, korean, aga, new-zealand, ing or tromp-taylor.",
)
Rules = Annotated[str, _RULES]
OptionalRules = Annotated[str | None, _RULES]
GameNumber = Annotated[
    int, Option(min=1, metavar="N", help="Which game to use, if the file holds several.")
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]

Player = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="Who plays: kosumi, policy, alphago, rave, uct, random and others, or the path of a "
        "model. Settings can follow the name, as in kosumi:c_puct=2,threads=4.",
    ),
]
Level = Annotated[
    str | None,
    Option(metavar="RANK", help="Play at a weaker level, such as 10k. The ranks are estimates."),
]
Model = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        help="Use this model or KataGo network: a file, or a name from `kosumi models`.",
    ),
]
Book = Annotated[
    Path | None, Option(metavar="FILE", help="Use this opening book, made by `kosumi book`.")
]
Visits = Annotated[
    int | None,
    Option(min=1, metavar="N", help="Stop the search for a move after this many visits."),
]
Seconds = Annotated[
    float | None,
    Option(
        min=0,
        metavar="S",
        help="Stop the search for a move after this many seconds. "
        "With no other limit and no clock, the default is 1.",
    ),
]
Seed = Annotated[
    int | None, Option(metavar="N", help="Seed the random choices, so that a run can be repeated.")
]

Threads = Annotated[int | None, Option(min=1, metavar="N", help="How many threads to search with.")]
# Every command that uses the engine accepts --threads, even one that has work for only one thread.
IgnoredThreads = Annotated[int | None, Option(min=1, hidden=True)]
Memory = Annotated[
    int | None,
    Option(min=1, metavar="N", help="How many megabytes the search tree and its cache may take."),
]
Device = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="Where the network runs: cpu, cuda, cuda:N, directml or coreml. "
        "The default is a GPU if one works, and otherwise the CPU.",
    ),
]
Parallel = Annotated[
    int | None,
    Option(
        min=1,
        metavar="N",
        help="How many games to play at once. The default is as many as the cores allow.",
    ),
]
Ray = Annotated[
    str | None,
    Option(
        metavar="ADDRESS",
        help="Work on the cluster at HOST:PORT, started by `kosumi cluster`. "
        "`auto` finds one that runs on this machine, and `local` starts one for this command.",
    ),
]
