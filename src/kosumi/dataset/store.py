"""Games stored compactly on disk, two bytes a move, and read through a memory map.

A store is a folder: `moves.bin`, `games.bin`, `unusable.txt`, and `store.json`, which is written
last and so marks it as whole.
"""

import dataclasses
import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from kosumi.base.errors import KosumiError, RecordError
from kosumi.base.files import write_atomically
from kosumi.base.progress import Progress
from kosumi.board.geometry import NO_POINT, POINTS, SYMMETRIES, index_of
from kosumi.board.stones import BOARD, Board, clear, liberties_at, play, set_up
from kosumi.game.packed_rules import LEGAL, PackedRules, check_move, pack_rules
from kosumi.game.rules import LENIENT, RULE_SETS, handicap_bonus
from kosumi.jit.kernels import Array, Struct, inline, kernel, signed, struct
from kosumi.records.record import Record
from kosumi.records.sources import read_records

FORMAT = 1
HELD_OUT_ONE_IN = 50
_MOVES_THAT_NAME_A_GAME = 40
_COLOUR_SHIFT = 9  # A stored move is its point, with its colour above.

GAME = np.dtype(
    [
        ("start", "<i8"),  # In the moves. The set-up stones come first.
        ("fingerprint", "<i8"),  # The same for every copy of a game, however it is turned.
        ("komi", "<f4"),  # With White's bonus for handicap stones.
        ("margin", "<f4"),  # Black's; NaN unless the game was counted.
        ("setup", "<i2"),
        ("length", "<i2"),  # Moves.
        ("width", "i1"),
        ("winner", "i1"),  # EMPTY if the result says nothing about the board.
        ("territory", "?"),
        ("held_out", "?"),
    ]
)


@dataclasses.dataclass(frozen=True)
class Store:
    folder: Path
    games: Array  # GAME[games]
    moves: Array  # uint16[moves]
    unusable: int
    duplicates: int

    @staticmethod
    def exists(folder: Path) -> bool:
        return (folder / "store.json").exists()

    @staticmethod
    def open(folder: Path) -> "Store":
        try:
            facts = json.loads((folder / "store.json").read_bytes())
            if facts["format"] > FORMAT:
                raise KosumiError(f"{folder}: written by a newer kosumi: upgrade to read it")
            games = map_file(folder / "games.bin", GAME, facts["games"])
            moves = map_file(folder / "moves.bin", np.dtype("<u2"), facts["moves"])
            if _checksum(folder) != facts["sha256"]:
                raise ValueError("the checksum does not match")
            return Store(folder, games, moves, facts["unusable"], facts["duplicates"])
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise KosumiError(f"{folder}: damaged ({error}): delete it to pack it again") from None

    def training_games(self) -> Array:
        games = self.games[~self.games["held_out"]]
        if not len(games):
            causes = self.folder / "unusable.txt"
            raise KosumiError(f"there is no usable game to learn from: see {causes}")
        return games

    def unusable_games(self) -> list[str]:
        """Each game that was left out, with its cause."""
        return (self.folder / "unusable.txt").read_text(encoding="utf-8").splitlines()


def map_file(path: Path, dtype: np.dtype, count: int) -> Array:
    return np.asarray(np.memmap(path, dtype, "r", shape=count)) if count else np.empty(0, dtype)


def pack(paths: Iterable[Path], folder: Path) -> Store:
    """Read every record under `paths` into a new store."""
    folder.mkdir(parents=True, exist_ok=True)
    board, rules = struct(BOARD), pack_rules(LENIENT, 0)
    total_moves = unusable = 0
    with (
        (folder / "moves.bin").open("wb") as moves_file,
        (folder / "games.bin").open("wb") as games_file,
        (folder / "unusable.txt").open("w", encoding="utf-8", errors="replace") as causes,
        Progress("Reading games") as progress,
    ):
        for number, record in enumerate(read_records(paths), 1):
            progress.update(f"{number:,}")
            try:
                if isinstance(record, RecordError):
                    raise record
                moves = _checked_moves(record, board, rules)
            except RecordError as error:
                unusable += 1
                print(" ".join(str(error).splitlines()), file=causes)
                continue
            games_file.write(_describe(record, moves, total_moves).tobytes())
            moves_file.write(moves.tobytes())
            total_moves += len(moves)

    games = np.fromfile(folder / "games.bin", GAME)
    distinct = games[np.sort(np.unique(games["fingerprint"], return_index=True)[1])]
    write_atomically(folder / "games.bin", distinct.tobytes())
    facts = {
        "format": FORMAT,
        "games": len(distinct),
        "moves": total_moves,
        "unusable": unusable,
        "duplicates": len(games) - len(distinct),
        "sha256": _checksum(folder),
    }
    write_atomically(folder / "store.json", json.dumps(facts, indent=1).encode())
    return Store.open(folder)


def _checksum(folder: Path) -> str:
    """Kernels trust what is stored, so damage must be found before they read it."""
    digest = hashlib.sha256()
    for name in ("games.bin", "moves.bin"):
        with (folder / name).open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _checked_moves(record: Record, board: Board, rules: PackedRules) -> Array:
    if not record.moves:
        raise RecordError(f"{record.name}: it has no moves")
    if record.edits:
        raise RecordError(f"{record.name}: stones are set up after move {min(record.edits)}")
    moves = stored_moves(*np.array(record.setup + record.moves).T)
    if not _is_legal(board, rules, record.size, moves, len(record.setup), np.empty(0, np.int64)):
        record.replay(LENIENT, 0)  # Raises, with the move and the cause.
    return moves


def _describe(record: Record, moves: Array, start: int) -> Array:
    rules = record.rules or RULE_SETS["japanese"]
    winner, margin = record.outcome
    views = np.empty((SYMMETRIES, len(moves)), "<u2")
    _turn(moves, record.size, views)
    played = views[:, len(record.setup) :]
    # Copies of a game may stop at different moves, so its opening alone decides the split.
    opening = _hash(played[:, :_MOVES_THAT_NAME_A_GAME])
    fields = (
        start,
        _hash(played) ^ (record.size << 32 | len(record.setup)),
        (record.komi or 0) + handicap_bonus(rules, record.handicap),
        np.nan if margin is None else margin,
        len(record.setup),
        len(record.moves),
        record.size,
        winner,
        rules.scoring == "territory",
        opening % HELD_OUT_ONE_IN == 0,
    )
    return np.array(fields, GAME)


def _hash(views: Array) -> int:
    digest = hashlib.sha256(min(view.tobytes() for view in views)).digest()
    return int.from_bytes(digest[:8], "little", signed=True)


def stored_moves(colours: Array, points: Array) -> Array:
    return (colours << _COLOUR_SHIFT | points).astype("<u2")


@inline
def to_stored(colour: int, point: int) -> int:
    return colour << _COLOUR_SHIFT | point


@inline
def point_of(stored: int) -> int:
    return stored & (POINTS - 1)


@inline
def colour_of(stored: int) -> int:
    return stored >> _COLOUR_SHIFT


@inline
def stored_move(game: Struct, moves: Array, number: int) -> int:
    """Move `number` of a game, counted from 0."""
    return signed(moves[game.start + game.setup + number])


@kernel
def replay(board: Board, game: Struct, moves: Array, count: int) -> None:
    """Set `board` to the position after `count` moves, with the next mover to play."""
    clear(board, game.width)
    for index in range(game.start, game.start + game.setup):
        set_up(board, point_of(moves[index]), colour_of(moves[index]))
    for number in range(count):
        stored = stored_move(game, moves, number)
        play(board, point_of(stored), colour_of(stored))
    if count < game.length and board.to_play != colour_of(stored_move(game, moves, count)):
        board.to_play = colour_of(stored_move(game, moves, count))
        board.ko = NO_POINT


@kernel
def _is_legal(
    board: Board, rules: PackedRules, size: int, moves: Array, setup: int, no_history: Array
) -> bool:
    clear(board, size)
    for stored in moves[:setup]:
        set_up(board, point_of(stored), colour_of(stored))
    for stored in moves[:setup]:
        if liberties_at(board, point_of(stored)) == 0:
            return False
    for stored in moves[setup:]:
        if check_move(board, rules, no_history, point_of(stored), colour_of(stored)) != LEGAL:
            return False
        play(board, point_of(stored), colour_of(stored))
    return True


@kernel
def _turn(moves: Array, size: int, views: Array) -> None:
    """views: uint16[SYMMETRIES, moves], set to each move's index under each symmetry."""
    for symmetry in range(SYMMETRIES):
        for number in range(len(moves)):
            views[symmetry, number] = index_of(point_of(moves[number]), size, symmetry)
