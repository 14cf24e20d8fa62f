"""The games of one file. A study shows one of them at a time, and saves them all."""

import dataclasses
import itertools
from pathlib import Path

from kosumi.base.errors import RecordError
from kosumi.records.archives import unpack
from kosumi.records.formats import Entry, entries_in
from kosumi.records.sgf import write_tree
from kosumi.records.tree import MoveTree
from kosumi.web.messages import LARGEST_UPLOAD

MOST_GAMES = 50_000  # An upload of the largest size holds about 20,000 games on 9x9.


@dataclasses.dataclass
class CollectionGame:
    """One game, kept as SGF text because parsed trees take far more memory."""

    name: str
    warnings: tuple[str, ...]  # What the reader had to repair.
    saved: bytes  # For the folder of saved games.
    exported: bytes  # For other programs, with the comments of a review if it has had one.

    def tree(self) -> MoveTree:
        """Parse the game. Raises `RecordError` if it is not a legal game of Go."""
        return MoveTree(first_entry(self.saved, self.name))


class Collection:
    """The games in `data`, which may be in any format. Raises `RecordError` if there is none."""

    def __init__(self, data: bytes, name: str) -> None:
        self.games: list[CollectionGame] = []
        errors = []
        for entry in itertools.islice(entries_in(data, name), MOST_GAMES + 1):
            if isinstance(entry, RecordError):
                errors.append(entry)
            else:
                text = write_tree(entry.tree)
                self.games.append(CollectionGame(entry.name, entry.warnings, text, text))
        if not self.games:
            raise errors[0]
        if len(self.games) + len(errors) > MOST_GAMES:
            raise RecordError(f"{name}: it has more than the limit of {MOST_GAMES:,} games")
        self.warnings = [f"Left out: {error}" for error in errors[:3]]
        if len(errors) > 3:
            self.warnings.append(f"In all, {len(errors):,} games could not be read.")


def first_entry(data: bytes, name: str) -> Entry:
    """Return the first game in `data`, or raise the reason why it cannot be read."""
    if isinstance(entry := next(entries_in(data, name)), RecordError):
        raise entry
    return entry


def read_named_file(path: Path) -> tuple[str, bytes]:
    """Return the name and the contents of the record that the user has named to the command.

    The report of a review stands for the record that `kosumi review` wrote beside it. Raises
    `RecordError` unless the board can show at least one game of the file.
    """
    if path.suffix.lower() == ".html" and path.is_file():
        if not path.with_suffix(".sgf").is_file():
            raise RecordError(
                f"{path}: the record of this review, {path.stem}.sgf, is not beside it"
            )
        path = path.with_suffix(".sgf")
    if path.is_dir():
        raise RecordError(f"{path}: is a folder, not a game record")
    files = list(itertools.islice(unpack(path), 2))
    if len(files) != 1:
        raise RecordError(
            f"{path}: the board opens an archive only if it holds a single record file"
        )
    if isinstance(file := files[0], RecordError):
        raise file
    if len(file.data) > LARGEST_UPLOAD:
        raise RecordError(f"{path}: it is larger than the limit of {LARGEST_UPLOAD >> 20} MB")
    errors = []
    for game in Collection(file.data, file.name).games:
        try:
            game.tree()
            return Path(file.name).name, file.data
        except RecordError as error:
            errors.append(error)
    raise errors[0]
