"""The `review` command. It imports its slow modules only when it runs."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kosumi.base.errors import KosumiError
from kosumi.cli import options
from kosumi.game.rules import Rules
from kosumi.players.spec import STRONGEST, parse_own_player
from kosumi.workers.cores import threads_for_one_user

_Paths = Annotated[
    list[Path], Argument(metavar="PATH", help="Game records, or folders or archives of them.")
]
_Out = Annotated[Path, Option(metavar="DIR", help="The folder to write the reviews to.")]
_Komi = Annotated[float | None, options.komi("Use this komi in place of the record's.")]
_Visits = Annotated[
    int | None,
    Option(
        min=1,
        metavar="N",
        help="Search each position with this many visits, by default 64. "
        "A move that seems to be a mistake gets six times as many.",
    ),
]


def review(
    paths: _Paths,
    out: _Out = Path("reviews"),
    visits: _Visits = None,
    rules: options.OptionalRules = None,
    komi: _Komi = None,
    model: options.Model = None,
    threads: options.Threads = None,
    seed: options.Seed = None,
    device: options.Device = None,
) -> None:
    """Find the large mistakes in games, and write reports.

    Each game gets an HTML report and an annotated SGF file. No file is ever replaced. If the
    command is stopped, run it again, and it goes on with the games that are left.

    Example: kosumi review game.sgf my-games/ --out reviews
    """
    flags = {"model": model, "threads": threads or threads_for_one_user(), "seed": seed}
    settings = parse_own_player(STRONGEST, {**flags, "device": device}).settings
    if rules:
        Rules.named(rules)  # Refuse unknown rules once, and not for every game.
    from kosumi.players.registry import model_for
    from kosumi.review.batch import BatchReview, ReviewFolder, games_to_review

    folder = ReviewFolder(out)
    entries = games_to_review(paths, folder)
    batch = BatchReview(folder, model_for(settings), settings, visits, komi, rules)
    if failures := batch.run(entries):
        raise KosumiError(f"{failures} of the {len(entries)} games could not be reviewed")
