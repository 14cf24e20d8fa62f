"""Reviewing files. Each game gets an HTML report and an annotated SGF file in one folder.

A job is one game with the settings of its review. The SGF file holds the job's checksum, so a
command that is run again finds the jobs that are done and goes on with the others.
"""

import contextlib
import dataclasses
import hashlib
import itertools
import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from kosumi.base.errors import KosumiError, RecordError
from kosumi.base.files import creating, locked
from kosumi.base.progress import say
from kosumi.mcts.settings import SearchSettings
from kosumi.nn.model import Model
from kosumi.records.formats import Entry
from kosumi.records.solution import is_problem_file
from kosumi.records.sources import find_files, read_entries, read_entry
from kosumi.records.tree import MoveTree
from kosumi.review.annotation import annotated
from kosumi.review.judge import Judge
from kosumi.review.report import report_of
from kosumi.review.review import Review
from kosumi.review.storage import restore

MOST_GAMES = 5000  # This many take about a day.

_LONGEST_STEM = 60  # In characters. Each may take four of a file name's 255 bytes.
_STORED_JOB = re.compile(rb'"job":"([0-9a-f]{32})"')


class ReviewedGame(NamedTuple):
    """A game whose two files have been written, by this command or by an earlier one."""

    tree: MoveTree
    review: Review
    report: Path


class ReviewFolder:
    """The folder that the reviews go to. Several commands may write there at once."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._seen: set[Path] = set()
        self._done: dict[str, Path] = {}  # The SGF file of each job that is done.

    def earlier_reviews(self) -> set[Path]:
        """Return the SGF files here that are reviews, and so are not games to be reviewed."""
        self._look_for_new_files()
        with_report = [file.with_suffix(".sgf") for file in self.path.glob("*-review*.html")]
        return {file.resolve() for file in [*self._done.values(), *with_report]}

    def find(self, job: str) -> Path | None:
        """Return the SGF file that was written for `job`, if there is one."""
        if job not in self._done:
            self._look_for_new_files()
        return self._done.get(job)

    def add(self, stem: str, sgf: bytes) -> Path:
        """Write an SGF file under the first name that is free for it and for its report."""
        self.path.mkdir(parents=True, exist_ok=True)  # It may have been removed during the review.
        for number in itertools.count(1):
            path = self.path / f"{stem}-review{f'-{number}' if number > 1 else ''}.sgf"
            is_taken = any(map(os.path.lexists, (path, path.with_suffix(".html"))))
            if not is_taken and _create(path, sgf):
                break
        return path

    def add_index(self, player: str, page: bytes) -> Path:
        """Write a player's index under the first free name, unless the same page is there."""
        self.path.mkdir(parents=True, exist_ok=True)
        stem = _safe(player) or "player"
        for number in itertools.count(1):
            path = self.path / f"{stem}-index{f'-{number}' if number > 1 else ''}.html"
            if path.is_file() and path.read_bytes() == page:
                break
            if not os.path.lexists(path) and _create(path, page):
                break
        return path

    def _look_for_new_files(self) -> None:
        for path in sorted(set(self.path.glob("*-review*.sgf")) - self._seen):
            self._seen.add(path)
            if path.is_file() and (job := _STORED_JOB.search(path.read_bytes())):
                self._done.setdefault(job[1].decode(), path)


def _create(path: Path, data: bytes) -> bool:
    """Write a new file. Return False if another command has just taken its name."""
    with contextlib.suppress(KosumiError), creating(path) as file:
        file.write(data)
        return True
    return False


def games_to_review(paths: Sequence[Path], folder: ReviewFolder) -> list[Entry | RecordError]:
    """Return each game under `paths`, or the reason why it cannot be read.

    All are read before any review is written, since the folder may lie among `paths`.
    """
    entries = list(itertools.islice(_entries(paths, folder), MOST_GAMES + 1))
    if len(entries) > MOST_GAMES:
        raise RecordError(f"at most {MOST_GAMES:,} games can be reviewed at once")
    if all(isinstance(entry, RecordError) for entry in entries):
        raise RecordError("; ".join(map(str, entries)) or "found no game record to review")
    return entries


def _entries(paths: Sequence[Path], folder: ReviewFolder) -> Iterator[Entry | RecordError]:
    """Read the games. An earlier review is left out, unless `paths` names that very file."""
    earlier = folder.earlier_reviews()
    for path in paths:
        try:
            files = find_files([path])
            yield from read_entries(f for f in files if f == path or f.resolve() not in earlier)
        except RecordError as error:
            yield error


@dataclasses.dataclass(frozen=True)
class BatchReview:
    """How the games of one command are reviewed. `komi` and `rules` overrule the records."""

    folder: ReviewFolder
    model: Model
    settings: SearchSettings
    visits: int | None = None
    komi: float | None = None
    rules: str | None = None

    def run(
        self, entries: Sequence[Entry | RecordError], use: Callable[[ReviewedGame], None]
    ) -> int:
        """Review the games, and pass each to `use`. Return how many games failed."""
        self.folder.path.mkdir(parents=True, exist_ok=True)
        failures = 0
        for number, entry in enumerate(entries, 1):
            try:
                if isinstance(entry, RecordError):
                    raise entry
                entry.warn()
                if is_problem_file(tree := MoveTree(entry)):
                    say(f"{entry.name} is a problem, and not a game. Open it with `kosumi play`.")
                    continue
                use(self._run_job(entry, tree, f"Reviewing game {number} of {len(entries)}"))
            except KosumiError as error:
                failures += 1
                say(f"kosumi: {error}")
        return failures

    def _run_job(self, entry: Entry, tree: MoveTree, title: str) -> ReviewedGame:
        """Write whichever of a game's two files are still missing."""
        stem = _stem(entry.name)
        tree.set_komi_and_rules(self.komi, self.rules)
        job = self._checksum(tree, stem)
        with contextlib.ExitStack() as stack:
            try:
                stack.enter_context(locked(self.folder.path / job))
            except KosumiError:
                raise RecordError(f"{entry.name}: another command is reviewing it now") from None
            if record := self.folder.find(job):
                say(f"{entry.name} has already been reviewed.")
            else:
                record = self.folder.add(stem, annotated(tree, self._review(tree, title), job))
            # All else is made from the SGF file, so it can be finished after a stop.
            restore(MoveTree(read_entry(record)), review := Review(tree))
            if not review.is_finished:
                raise RecordError(f"{record}: its review is damaged: move it away to redo it")
            if not (report := record.with_suffix(".html")).exists():
                with creating(report) as file:
                    file.write(report_of(tree, review, entry.warnings).encode())
        return ReviewedGame(tree, review, report)

    def _review(self, tree: MoveTree, title: str) -> Review:
        try:
            self.model.check_size(tree.record.size)
        except KosumiError as error:
            raise RecordError(f"{tree.name}: {error}") from None
        # With a judge of its own, a game's review does not depend on the games before it.
        review = Review(tree, self.visits)
        review.finish(Judge(self.model, self.settings), title)
        return review

    def _checksum(self, tree: MoveTree, stem: str) -> str:
        """Identify a job. Threads and devices change only its speed, so they are left out."""
        digest = hashlib.blake2b(tree.as_sgf(), digest_size=16)
        digest.update(
            repr((stem, self.visits, self.settings.seed, self.model.file.checksum)).encode()
        )
        return digest.hexdigest()


def _stem(name: str) -> str:
    """Return a safe file name for a game. In an archive, a name may hold any characters."""
    file, _, game = re.split(r"[/\\]", name)[-1].partition(", game ")
    stem = _safe(Path(file).stem) or "game"
    return f"{stem}-{game}" if game.isdecimal() else stem


def _safe(name: str) -> str:
    return re.sub(r"[^\w.-]+", "-", name)[:_LONGEST_STEM].strip(".-")
