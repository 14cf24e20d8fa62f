"""The `review` command. It imports its slow modules only when it runs."""

import dataclasses
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kosumi.base.errors import KosumiError
from kosumi.cli import options
from kosumi.cli.models import offer_stronger_judge
from kosumi.game.rules import Rules
from kosumi.nn.catalogue import default_judge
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
        help="Search each position with this many visits. The default is 12 for a strong judge, "
        "and 64 for the shipped model. A move that seems to be a mistake gets more.",
    ),
]
_Player = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="Also write an index of this player's games, with what they have in common, "
        "and put that player's mistakes into the practice deck.",
    ),
]
_Deck = Annotated[
    Path | None,
    Option(metavar="DIR", help="The deck's folder. For `kosumi play --games X`, it is X/deck."),
]
_NoDeck = Annotated[bool, Option("--no-deck", help="Leave the practice deck as it is.")]


def review(
    paths: _Paths,
    out: _Out = Path("reviews"),
    player: _Player = None,
    json: options.Json = False,
    deck: _Deck = None,
    no_deck: _NoDeck = False,
    visits: _Visits = None,
    rules: options.OptionalRules = None,
    komi: _Komi = None,
    model: options.Model = None,
    threads: options.Threads = None,
    seed: options.Seed = None,
    device: options.Device = None,
) -> None:
    """Find the mistakes in games, and write reports.

    Each game gets an HTML report and an annotated SGF file. No file is ever replaced. If the
    command is stopped, run it again, and it goes on with the games that are left. The judge is
    KataGo's network b10c128 once that has been downloaded, and until then the shipped model.

    Example: kosumi review my-games/ --player Ann
    """
    flags = {"model": model, "threads": threads or threads_for_one_user(), "seed": seed}
    settings = parse_own_player(STRONGEST, {**flags, "device": device}).settings
    if rules:
        Rules.named(rules)  # Refuse unknown rules once, and not for every game.
    if deck and (no_deck or player is None):
        raise KosumiError("--deck needs --player, and cannot go with --no-deck")
    from kosumi.players.registry import model_for
    from kosumi.review.batch import BatchReview, ReviewFolder, games_to_review
    from kosumi.review.batch_output import BatchOutput
    from kosumi.review.deck import Deck
    from kosumi.review.player_index import check_player

    folder = ReviewFolder(out)
    entries = games_to_review(paths, folder)
    if player is not None:
        check_player(player, entries)
    if not model:
        if device in (None, "cpu"):
            offer_stronger_judge()
        settings = dataclasses.replace(settings, model=default_judge(device))
    output = BatchOutput(folder, player, None if no_deck else Deck(deck), json)
    batch = BatchReview(folder, model_for(settings), settings, visits, komi, rules)
    failures = batch.run(entries, output.add)
    output.finish()
    if failures:
        raise KosumiError(f"{failures} of the {len(entries)} games could not be reviewed")
    if not output.games:
        raise KosumiError("found no game to review")
