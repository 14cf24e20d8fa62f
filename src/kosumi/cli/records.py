"""The commands that work on game records. Each imports its slow modules only when it runs."""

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

_CAUSES_SHOWN = 5

_File = Annotated[Path, Argument(metavar="FILE", help="A game record in SGF, GIB, NGF or UGF.")]
_Paths = Annotated[
    list[Path], Argument(metavar="PATH", help="Game records, or folders or archives of them.")
]
_Komi = Annotated[float | None, options.komi("Count with this komi instead of the record's.")]
_Dead = Annotated[
    list[str] | None,
    Option(metavar="POINT", help="Count the chain on this point as dead. Use commas for several."),
]
_Alive = Annotated[
    list[str] | None,
    Option(metavar="POINT", help="Count the chain on this point as alive. Use commas for several."),
]


def score(
    file: _File,
    as_json: options.Json = False,
    rules: options.OptionalRules = None,
    komi: _Komi = None,
    dead: _Dead = None,
    alive: _Alive = None,
    game: options.GameNumber = 1,
    model: options.Model = None,
    threads: options.IgnoredThreads = None,
    device: options.Device = None,
) -> None:
    """Find the dead stones of a finished game, and count it.

    Example: kosumi score game.sgf --dead C3
    """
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


def diagram(
    file: _File,
    out: Annotated[
        Path | None,
        Option(
            metavar="PICTURE",
            help="Write an .svg, .png, .tex or .txt file, instead of printing text. "
            "Only an earlier diagram is ever replaced.",
        ),
    ] = None,
    moves: Annotated[
        str | None,
        Option(metavar="RANGE", help="Show these moves with numbers, such as 1-50, 51- or all."),
    ] = None,
    at: Annotated[
        int | None,
        Option(
            min=0,
            metavar="N",
            help="Show the position after this move. The default is the last move.",
        ),
    ] = None,
    caption: Annotated[
        str | None,
        Option(
            metavar="TEXT",
            help="The text below the board. By default it names the players and the moves.",
        ),
    ] = None,
    problem: Annotated[
        bool,
        Option(
            "--problem",
            help="Show the stones that the record sets up and whose turn it is, without the "
            "answer. The board is cropped to them, unless --crop says otherwise.",
        ),
    ] = False,
    crop: Annotated[
        str | None,
        Option(
            metavar="AREA",
            help="Draw only a rectangle, such as A1:K10. With auto it is the part with stones.",
        ),
    ] = None,
    game: options.GameNumber = 1,
) -> None:
    """Draw a position, numbered moves, or a problem.

    Example: kosumi diagram game.sgf --moves 1-50 --out opening.svg
    """
    from kosumi.diagram.formats import as_text
    from kosumi.diagram.output import write_figure
    from kosumi.diagram.records import cropped_to, problem_figure, record_figure
    from kosumi.records.sources import read_entry
    from kosumi.records.tree import MoveTree

    if problem and (moves is not None or at is not None):
        raise KosumiError("--problem shows no moves, so it goes with neither --moves nor --at")
    tree = MoveTree(read_entry(file, game))
    figure = problem_figure(tree, caption) if problem else record_figure(tree, moves, at, caption)
    if crop is not None or problem:
        figure = cropped_to(figure, "auto" if crop is None else crop)
    if out:
        write_figure(figure, out)
    else:
        print(as_text(figure), end="")


def book(
    paths: _Paths,
    out: Annotated[
        Path, Option(metavar="FILE", help="The file to write. An older book there is replaced.")
    ],
    moves: Annotated[
        int,
        Option(
            min=1,
            max=200,
            metavar="N",
            help="How many opening moves of each game to learn. "
            "Corner sequences go three times as deep.",
        ),
    ] = 30,
    entries: Annotated[
        int, Option(min=1, metavar="N", help="The most moves to keep. The rarest are left out.")
    ] = 1_000_000,
) -> None:
    """Learn a book of openings and joseki from game records.

    Example: kosumi book games/ --out book.npz
    """
    from kosumi.dataset.book import Book, build_book
    from kosumi.dataset.store import pack

    if not out.parent.is_dir():
        raise KosumiError(f"{out.parent}: no such folder")
    if out.exists():
        Book.read(out)  # This refuses any file but a book, so that no other is replaced.
    with tempfile.TemporaryDirectory(dir=out.parent, ignore_cleanup_errors=True) as folder:
        store = pack(paths, Path(folder))
        for cause in (unusable := store.unusable_games())[:_CAUSES_SHOWN]:
            say(f"Left out {cause}")
        if len(unusable) > _CAUSES_SHOWN:
            say(f"Left out {len(unusable) - _CAUSES_SHOWN:,} more.")
        if not len(store.games):
            raise KosumiError("there is no usable game to learn from")
        learned = build_book(store, moves, entries)
    learned.write(out)
    print(
        f"{out}: {len(learned.entries):,} moves from {len(store.games):,} games. "
        f"Left out {store.duplicates:,} duplicates and {len(unusable):,} unusable games or files."
    )


def convert(
    paths: _Paths,
    out: Annotated[
        Path, Option(metavar="FILE", help="The SGF file to write. It must not exist yet.")
    ],
) -> None:
    """Convert game records into one standard SGF file.

    The records may have any format and charset that kosumi reads. If one of the games cannot be
    read, nothing is written.

    Example: kosumi convert game.gib old-games.zip --out all.sgf
    """
    from kosumi.records.convert import convert_records

    print(f"Games written to {out}: {convert_records(paths, out):,}")
