"""Reviewing files: a report and an annotated SGF for each game, beside whatever is there."""

import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from kosumi.base.errors import KosumiError, RecordError
from kosumi.base.files import write_atomically
from kosumi.base.progress import Progress, say
from kosumi.mcts.search import Search
from kosumi.records.formats import Entry
from kosumi.records.sources import find_files, read_entries
from kosumi.records.tree import MoveTree
from kosumi.review.annotation import annotated
from kosumi.review.report import report_of
from kosumi.review.review import Review

MOST_GAMES = 5000  # They take days.

_ENDINGS = (".html", ".sgf")
_LONGEST_STEM = 60  # Letters, each of up to four bytes.


def games_to_review(paths: Sequence[Path], out: Path) -> list[Entry | RecordError]:
    """All are read before any review is written, since `out` may lie among them."""
    entries = list(itertools.islice(_entries(paths, out), MOST_GAMES + 1))
    if len(entries) > MOST_GAMES:
        raise RecordError(f"at most {MOST_GAMES:,} games can be reviewed at once")
    if all(isinstance(entry, RecordError) for entry in entries):
        raise RecordError("; ".join(map(str, entries)) or "found no game record to review")
    return entries


def review_games(
    entries: Sequence[Entry | RecordError],
    out: Path,
    search: Search,
    visits: int,
    komi: float | None,
    rules: str | None,
) -> int:
    """Prints each report's path. Returns how many games could not be reviewed."""
    out.mkdir(parents=True, exist_ok=True)
    search.warm_up()  # Or the first estimate of the time left would count the compiling.
    total, failures = len(entries), 0
    for number, entry in enumerate(entries, 1):
        try:
            if isinstance(entry, RecordError):
                raise entry
            tree = MoveTree(entry)
            tree.set_terms(komi, rules)
            _check_size(tree, search)
            review = _review(tree, search, visits, f"Reviewing game {number} of {total}")
        except KosumiError as error:
            failures += 1
            say(f"kosumi: {error}")
            continue
        report, record = _free_paths(out, entry.name)
        write_atomically(record, annotated(tree, review))
        write_atomically(report, report_of(tree, review).encode())
        print(report, flush=True)
    return failures


def _entries(paths: Sequence[Path], out: Path) -> Iterator[Entry | RecordError]:
    """In a folder, the reviews of an earlier run are left out."""
    earlier = {file.with_suffix(".sgf").resolve() for file in out.glob("*-review*.html")}
    for path in paths:
        try:
            files = find_files([path])
            yield from read_entries(f for f in files if f == path or f.resolve() not in earlier)
        except RecordError as error:
            yield error


def _check_size(tree: MoveTree, search: Search) -> None:
    try:
        search.model.check_size(tree.record.size)
    except KosumiError as error:
        raise RecordError(f"{tree.name}: {error}") from None


def _review(tree: MoveTree, search: Search, visits: int, title: str) -> Review:
    review = Review(tree, visits)
    with Progress(title, lambda: review.share_done) as progress:
        while not review.is_finished:
            review.go_on(search)
            progress.update()
    return review


def _free_paths(out: Path, name: str) -> list[Path]:
    """No file is ever replaced. An archive's member may have any name, so only its words stay."""
    file, _, game = re.split(r"[/\\]", name)[-1].partition(", game ")
    stem = re.sub(r"[^\w.-]+", "-", Path(file).stem)[:_LONGEST_STEM].strip(".-") or "game"
    stem += f"-{game}" * game.isdecimal()
    stems = (f"{stem}-review" + f"-{copy}" * (copy > 1) for copy in itertools.count(1))
    choices = ([out / (stem + ending) for ending in _ENDINGS] for stem in stems)
    return next(paths for paths in choices if not any(path.exists() for path in paths))
