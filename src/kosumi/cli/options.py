"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Model = Annotated[
    Path | None, Option(metavar="FILE", help="A model file. The default is the shipped one.")
]
Book = Annotated[Path | None, Option(metavar="FILE", help="An opening book, from `kosumi book`.")]
Threads = Annotated[int | None, Option(min=1, metavar="N", help="Threads to search with.")]
# Every command that thinks takes the flag, even one that has work for only one thread.
IgnoredThreads = Annotated[int | None, Option(min=1, hidden=True)]
Device = Annotated[
    str | None,
    Option(metavar="NAME", help="cpu, cuda, cuda:N, directml or coreml. By default, the best."),
]
Ray = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Work on this Ray cluster: HOST:PORT, auto, or local."),
]
Parallel = Annotated[
    int | None, Option(min=1, metavar="N", help="Games at once. By default, what the cores allow.")
]
Visits = Annotated[int | None, Option(min=1, metavar="N", help="Most visits for a move.")]
Seconds = Annotated[
    float | None,
    Option(min=0, metavar="S", help="Most seconds for a move. With no limit and no clock: 1."),
]
Seed = Annotated[int | None, Option(metavar="N", help="Makes the random choices repeat.")]
_RULES = Option(
    metavar="NAME", help="chinese, japanese, korean, aga, new-zealand, ing or tromp-taylor."
)
Rules = Annotated[str, _RULES]
OptionalRules = Annotated[str | None, _RULES]
Player = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="kosumi, policy, alphago, rave, uct, random and others. Or NAME:key=value,...",
    ),
]
Level = Annotated[
    str | None,
    Option(metavar="RANK", help="A weaker opponent, such as 10k. The ranks are estimates."),
]
GameNumber = Annotated[int, Option(min=1, metavar="N", help="Which game, if it has several.")]
Memory = Annotated[
    int | None, Option(min=1, metavar="N", help="Megabytes for the search's tree and cache.")
]
Size = Annotated[int, Option(min=2, max=19, metavar="N", help="The board's size.")]
Komi = Annotated[float, Option(metavar="POINTS", help="White's compensation.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
