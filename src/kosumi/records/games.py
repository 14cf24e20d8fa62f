"""Records as `Game` objects and back again, for programs that use kosumi from Python."""

import itertools
import os
import re
import warnings
from collections.abc import Iterator
from pathlib import Path

from kosumi.base.errors import KosumiError, RecordError
from kosumi.game.game import Game
from kosumi.game.komi import usual_komi
from kosumi.game.notation import other
from kosumi.game.result import standard_result
from kosumi.game.validation import quoted
from kosumi.records.formats import Entry, entries_in
from kosumi.records.sgf import game_tree, main_line, new_node, text_of, write_tree
from kosumi.records.sources import find_files, read_entries

# SGF's facts about a game, apart from those that a `Game` has as attributes.
_INFO = (
    *("PB", "PW", "BR", "WR", "BT", "WT", "DT", "EV", "RO", "PC"),
    *("GN", "GC", "ON", "TM", "OT", "AN", "US", "SO", "CP"),
)


def read_games(path: str | os.PathLike[str]) -> Iterator[Game]:
    """Yield the games in a file, a folder or an archive, each at the end of its main line.

    A game that cannot be read is left out with a warning. If no game can be read, that is an error.
    """
    if not isinstance(path, str | os.PathLike):
        raise KosumiError(f"path must name a file or a folder, not {quoted(path)}")
    if isinstance(path, str) and re.match(r"\s*\(\s*;", path):
        raise KosumiError("read_games takes a path: use Game.from_sgf for the text of a record")
    return _games_in(find_files([Path(path).expanduser()]), path)


def _games_in(files: list[Path], path: object) -> Iterator[Game]:
    first_fault, has_game = None, False
    for entry in read_entries(files):
        try:
            game = _game_of(entry)
        except RecordError as fault:
            if has_game or first_fault:
                warnings.warn(f"Left out {fault}", stacklevel=2)
            else:
                first_fault = fault  # It is the error if no game follows, and else a warning.
            continue
        if first_fault and not has_game:
            warnings.warn(f"Left out {first_fault}", stacklevel=2)
        has_game = True
        yield game
    if not has_game:
        raise first_fault or RecordError(f"{path}: holds no game record")


def game_from_sgf(text: str | bytes) -> Game:
    """Do the work of `Game.from_sgf`."""
    if not isinstance(text, str | bytes):
        raise KosumiError(
            f"from_sgf takes the text of a record, not {quoted(text)}: read_games reads a file"
        )
    data = text.encode(errors="replace") if isinstance(text, str) else text
    entry, *others = itertools.islice(entries_in(data, "the text"), 2)
    if others:
        raise RecordError("the text holds several games: save it, and use read_games")
    return _game_of(entry)


def game_to_sgf(game: Game) -> str:
    """Do the work of `Game.to_sgf`."""
    facts = {**game.info, **({"RE": game.result} if game.result else {})}
    for key, value in facts.items():
        if not (re.fullmatch("[A-Z]+", str(key)) and isinstance(value, str)):
            raise KosumiError(f'info takes text, as in "PB": "Ann", not {key!r}: {quoted(value)}')
    tree = game_tree(game, **facts)
    turn = new_node({"PL": game.to_play[0].upper()})
    if not game.moves and game.to_play == "white":
        tree.sequence[0] |= turn
    elif game.moves and game.to_play != other(game.moves[-1][0]):
        tree.sequence.append(turn)
    return write_tree(tree).decode()


def _game_of(entry: Entry | RecordError) -> Game:
    if isinstance(entry, RecordError):
        raise entry
    record = entry.record()
    game = record.replay(record.likely_rules, usual_komi(record.likely_rules, record.handicap))
    for warning in entry.warnings:
        warnings.warn(warning, stacklevel=4)
    if record.edits:
        note = f"stones are set up after move {max(record.edits)}, so the game begins there"
        warnings.warn(f"{entry.name}: {note}", stacklevel=4)
    game.result = standard_result(record.result) or record.result or None
    for node in main_line(entry.tree):
        for key in node:
            if key in _INFO and (text := text_of(node[key][0])):
                game.info.setdefault(key, text)
    return game
