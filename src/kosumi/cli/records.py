"""The commands for game records. Each imports what is slow only when it runs."""

import json
import tempfile
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kosumi.base.errors import KosumiError
from kosumi.base.progress import say
from kosumi.cli import options
from kosumi.game.rules import Rules
from kosumi.players.spec import STRONGEST, parse_own_player
from kosumi.workers.cores import threads_for_one_user

_CAUSES_SHOWN = 5

_File = Annotated[Path, Argument(metavar="FILE", help="An SGF, GIB or NGF record.")]
_Paths = Annotated[
    list[Path], Argument(metavar="PATH", help="Records: files, folders or archives.")
]
_Komi = Annotated[float | None, Option(metavar="POINTS", help="By default the record's.")]
_Points = Annotated[
    list[str] | None, Option(metavar="POINT", help="Overrule: a stone of a chain that is so.")
]


def score(
    file: _File,
    as_json: options.Json = False,
    rules: options.OptionalRules = None,
    komi: _Komi = None,
    dead: _Points = None,
    alive: _Points = None,
    game: options.GameNumber = 1,
    model: options.Model = None,
    threads: options.IgnoredThreads = None,
    device: options.Device = None,
) -> None:
    """Find the dead stones at the end of a game, and show the count."""
    settings = parse_own_player(STRONGEST, {"model": model, "device": device}).settings
    rule_set = None if rules is None else Rules.named(rules)
    from kosumi.players.registry import model_for
    from kosumi.records.sources import read_record
    from kosumi.scoring import report

    marks = ([p for words in given or [] for p in words.split(",")] for given in (dead, alive))
    summary = report.score_record(
        read_record(file, game), model_for(settings), rule_set, komi, *marks
    )
    print(json.dumps(summary, indent=1) if as_json else report.describe(summary))


def review(
    paths: _Paths,
    out: Annotated[Path, Option(metavar="DIR", help="For the reports.")] = Path("reviews"),
    visits: Annotated[
        int | None,
        Option(min=1, metavar="N", help="For each position: 64. A suspect move gets six times."),
    ] = None,
    rules: options.OptionalRules = None,
    komi: _Komi = None,
    model: options.Model = None,
    threads: options.Threads = None,
    seed: options.Seed = None,
    device: options.Device = None,
) -> None:
    """Find the worst moves of games. Writes an HTML report and an annotated SGF for each."""
    flags = {"model": model, "threads": threads or threads_for_one_user(), "seed": seed}
    settings = parse_own_player(STRONGEST, {**flags, "device": device}).settings
    Rules.named(rules or "chinese")
    from kosumi.players.registry import model_for
    from kosumi.review.batch import games_to_review, review_games
    from kosumi.review.review import USUAL_VISITS, new_search

    entries = games_to_review(paths, out)
    search = new_search(model_for(settings), settings)
    if failures := review_games(entries, out, search, visits or USUAL_VISITS, komi, rules):
        raise KosumiError(f"games that could not be reviewed: {failures}")


def diagram(
    file: _File,
    out: Annotated[
        Path | None,
        Option(metavar="PICTURE", help="An .svg, .png, .tex or .txt file. Else text is printed."),
    ] = None,
    moves: Annotated[
        str | None, Option(metavar="RANGE", help="Number these moves: 1-50, 51- or all.")
    ] = None,
    at: Annotated[
        int | None, Option(min=0, metavar="N", help="The position after this move: the last.")
    ] = None,
    caption: Annotated[
        str | None, Option(metavar="TEXT", help="By default the players and the moves.")
    ] = None,
    game: options.GameNumber = 1,
) -> None:
    """Draw a position, or a range of numbered moves."""
    if out and out.exists() and out.samefile(file):
        raise KosumiError(f"{out}: that is the record itself")
    from kosumi.diagram.formats import as_text
    from kosumi.diagram.records import record_figure, write_figure
    from kosumi.records.sources import read_entry
    from kosumi.records.tree import MoveTree

    figure = record_figure(MoveTree(read_entry(file, game)), moves, at, caption)
    write_figure(figure, out) if out else print(as_text(figure), end="")


def book(
    paths: _Paths,
    out: Annotated[Path, Option(metavar="FILE", help="The book. An older one is replaced.")],
    moves: Annotated[
        int, Option(min=1, max=200, metavar="N", help="Of each game. Corners get three times.")
    ] = 30,
    entries: Annotated[
        int, Option(min=1, metavar="N", help="Most moves to keep. The rarest are left out.")
    ] = 1_000_000,
) -> None:
    """Learn a book of openings and joseki from games."""
    from kosumi.dataset.book import Book, build_book
    from kosumi.dataset.store import pack

    if not out.parent.is_dir():
        raise KosumiError(f"{out.parent}: no such folder")
    if out.exists():
        Book.read(out)  # Nothing but a book is replaced.
    with tempfile.TemporaryDirectory(dir=out.parent, ignore_cleanup_errors=True) as folder:
        store = pack(paths, Path(folder))
        for cause in (unusable := store.unusable_games())[:_CAUSES_SHOWN]:
            say(f"Left out {cause}")
        if not len(store.games):
            raise KosumiError("there is no usable game to learn from")
        learned = build_book(store, moves, entries)
    learned.write(out)
    print(
        f"{out}: {len(learned.entries):,} moves from {len(store.games):,} games. "
        f"Left out {store.duplicates:,} duplicates and {len(unusable):,} unusable games."
    )


def convert(
    paths: _Paths,
    out: Annotated[Path, Option(metavar="FILE", help="The new SGF file.")],
) -> None:
    """Write records of any format and charset as SGF in UTF-8, with nothing lost."""
    from kosumi.records import sources

    print(f"Games written to {out}: {sources.convert(paths, out):,}")
