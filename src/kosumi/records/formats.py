"""The games in the bytes of one file, whichever of the formats it has."""

from collections.abc import Iterator
from typing import NamedTuple

from kosumi.base.errors import KosumiError, RecordError
from kosumi.base.progress import say
from kosumi.records.charsets import as_unicode
from kosumi.records.interpret import interpret
from kosumi.records.korean import has_gib, has_ngf, read_gib, read_ngf
from kosumi.records.record import Record
from kosumi.records.sgf import Tree, has_sgf, parse_sgf, split_sgf

ENDINGS = (".sgf", ".sgfs", ".gib", ".ngf")
_MOST_BYTES_OF_ONE_GAME = 2**20  # In GIB or NGF, which have no comments. 10,000 moves fit.


class Entry(NamedTuple):
    """A game with all that its file says: variations, comments and unknown properties too."""

    name: str  # The file, and the game's number if the file has several.
    tree: Tree
    warnings: tuple[str, ...] = ()  # Repairs that could change the game. Each begins with `name`.

    def warn(self) -> None:
        """Print the warnings on standard error."""
        for warning in self.warnings:
            say(f"Warning: {warning}")

    def record(self) -> Record:
        try:
            return interpret(self.tree, self.name)
        except KosumiError as error:
            raise RecordError(f"{self.name}: {error}") from None


def entries_in(data: bytes, name: str) -> Iterator[Entry | RecordError]:
    """Each game, or the reason why it cannot be read. One bad game spoils no other.

    Files get renamed and comments may hold anything, so no one sign decides the format.
    """
    if (unicode := as_unicode(data)) is not None:
        data = unicode.encode()
    is_sgf = has_sgf(data)
    for ending, is_there, read in ((".gib", has_gib, read_gib), (".ngf", has_ngf, read_ngf)):
        signs = [name.lower().endswith(ending), is_there(data), not is_sgf]
        if sum(signs) >= 2:
            try:
                if len(data) > _MOST_BYTES_OF_ONE_GAME:
                    raise RecordError(f"larger than the limit of 1 MB for a {ending} file")
                yield Entry(name, read(data))
            except KosumiError as error:
                yield RecordError(f"{name}: {error}")
            return
    games = split_sgf(data)
    if not games:
        yield RecordError(f"{name}: no SGF, GIB or NGF game found: an SGF game starts with '(;'")
    for number, text in enumerate(games, 1):
        label = f"{name}, game {number}" if len(games) > 1 else name
        try:
            if isinstance(text, RecordError):
                raise text
            yield Entry(label, parse_sgf(text))
        except RecordError as error:
            yield RecordError(f"{label}: {error}")
