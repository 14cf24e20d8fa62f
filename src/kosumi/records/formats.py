"""Reading the games in the bytes of one file, whichever format it has."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from kosumi.base.errors import KosumiError, RecordError
from kosumi.base.progress import say
from kosumi.records.charsets import without_byte_order_mark
from kosumi.records.gib import has_gib, read_gib
from kosumi.records.interpret import interpret
from kosumi.records.ngf import has_ngf, read_ngf
from kosumi.records.record import Record
from kosumi.records.sgf import ParsedGame, Tree
from kosumi.records.sgf_parser import has_sgf, read_sgf
from kosumi.records.ugf import has_ugf, read_ugf

ENDINGS = (".sgf", ".sgfs", ".gib", ".ngf", ".ugf", ".ugi")

# For each format but SGF: its endings, a test of the contents, and its reader.
_LINE_FORMATS = (
    ((".gib",), has_gib, read_gib),
    ((".ngf",), has_ngf, read_ngf),
    ((".ugf", ".ugi"), has_ugf, read_ugf),
)
_MOST_BYTES_OF_LINE_FORMAT = 4 * 2**20  # A UGF file may hold photographs of the players.


class Entry(NamedTuple):
    """One game with all that its file says, including variations, comments and unknown facts."""

    name: str  # The file, and the game's number if the file has several.
    tree: Tree
    warnings: tuple[str, ...] = ()  # Repairs that could change the game. Each begins with `name`.

    def warn(self) -> None:
        """Print the warnings on standard error."""
        for warning in self.warnings:
            say(f"Warning: {warning}")

    def record(self) -> Record:
        """Return the game on the main line. Raises RecordError if kosumi cannot use it."""
        try:
            return interpret(self.tree, self.name)
        except KosumiError as error:
            raise RecordError(f"{self.name}: {error}") from None


def entries_in(data: bytes, name: str) -> Iterator[Entry | RecordError]:
    """Yield each game in a file, or the reason why it cannot be read. No game spoils another."""
    games = _games_in(without_byte_order_mark(data), name)
    first_two = list(itertools.islice(games, 2))
    if not first_two:
        yield RecordError(f"{name}: no SGF, GIB, NGF or UGF game found: SGF starts with '(;'")
    for number, game in enumerate(itertools.chain(first_two, games), 1):
        label = f"{name}, game {number}" if len(first_two) > 1 else name
        if isinstance(game, KosumiError):
            yield RecordError(f"{label}: {game}")
        else:
            yield Entry(label, game.tree, tuple(f"{label}: {text}" for text in game.warnings))


def _games_in(data: bytes, name: str) -> Iterator[ParsedGame | KosumiError]:
    """Files get renamed and comments may hold anything, so two signs of three decide the format."""
    is_sgf = has_sgf(data)
    for endings, is_in, read in _LINE_FORMATS:
        if name.lower().endswith(endings) + is_in(data) + (not is_sgf) >= 2:
            try:
                if len(data) > _MOST_BYTES_OF_LINE_FORMAT:
                    limit = _MOST_BYTES_OF_LINE_FORMAT >> 20
                    raise RecordError(f"larger than the limit of {limit} MB for {endings[0]} files")
                yield read(data)
            except KosumiError as error:
                yield error
            return
    yield from read_sgf(data)
