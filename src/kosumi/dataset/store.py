"""A store of game records for training: two bytes a move, read through a memory map.

Records are parsed and checked once, duplicates are dropped, and one game in fifty is held out for
testing. A store is a folder with `moves.bin`, `games.bin`, `unusable.txt` and `store.json`. The
last of these is written at the end, so a store that has it is complete.
"""

import dataclasses
import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from kosumi.base.errors import KosumiError, RecordError
from kosumi.base.files import write_atomically
from kosumi.base.progress import Progress, say
from kosumi.board.geometry import EMPTY, NO_POINT, POINTS, SYMMETRIES, index_of
from kosumi.board.stones import BOARD, Board, clear, liberties_at, play, set_up
from kosumi.game.packed_rules import LEGAL, PackedRules, check_move, pack_rules
from kosumi.game.rules import LENIENT, handicap_bonus
from kosumi.jit.kernels import Array, Struct, inline, kernel, signed, struct
from kosumi.records.archives import RecordFile, unpack
from kosumi.records.formats import entries_in
from kosumi.records.record import Record
from kosumi.records.sources import find_files

FORMAT = 1
HELD_OUT_ONE_IN = 50
_MOVES_THAT_DECIDE_THE_SPLIT = 40
_COLOUR_SHIFT = 9  # A stored move has its point in the low bits, and its colour above them.
_WARNINGS_SHOWN = 5
_BYTES_A_JOB = 2**18  # About 200 games on 19x19.
_LARGEST_JOB = 2**23  # A larger file is read in this process, which can show its progress.

RunJobs: TypeAlias = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
"""The built-in `map`, or the `run` of a pool of workers, whose results come in any order."""

GAME = np.dtype(
    [
        ("start", "<i8"),  # The game's first index in the moves. Set-up stones come first.
        ("fingerprint", "<i8"),  # The same for every copy of a game, however it is turned.
        ("komi", "<f4"),  # It includes White's compensation for handicap stones.
        ("margin", "<f4"),  # Black's lead in points, or NaN if the game was not counted.
        ("setup", "<i2"),  # The number of set-up stones.
        ("length", "<i2"),  # The number of moves.
        ("width", "i1"),
        ("winner", "i1"),  # EMPTY if the result says nothing about the board.
        ("territory", "?"),  # Whether the rules count territory, rather than area.
        ("held_out", "?"),  # Whether the game is kept for testing.
    ]
)


@dataclasses.dataclass(frozen=True)
class Store:
    """An open store, with the numbers of games that were left out of it."""

    folder: Path
    games: Array  # GAME[games]
    moves: Array  # uint16[moves]
    unusable: int
    duplicates: int

    @staticmethod
    def exists(folder: Path) -> bool:
        """Return whether `folder` holds a complete store."""
        return (folder / "store.json").exists()

    @staticmethod
    def open(folder: Path) -> "Store":
        """Map a store into memory. Raises KosumiError if it is damaged or too new."""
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
        """Return the games that are not held out. Raises KosumiError if there are none."""
        games = self.games[~self.games["held_out"]]
        if not len(games):
            causes = self.folder / "unusable.txt"
            raise KosumiError(f"there is no usable game to learn from: see {causes}")
        return games

    def unusable_games(self) -> list[str]:
        """Return a line for each game or file that could not be used, with the cause."""
        return (self.folder / "unusable.txt").read_text(encoding="utf-8").splitlines()


def map_file(path: Path, dtype: np.dtype, count: int) -> Array:
    """Return the first `count` items of a file as a read-only array, without loading them."""
    return np.asarray(np.memmap(path, dtype, "r", shape=count)) if count else np.empty(0, dtype)


class _Job(NamedTuple):
    number: int
    files: list[RecordFile | RecordError]


class _Result(NamedTuple):
    number: int
    games: Array
    moves: Array
    causes: list[str]  # Why each unusable game is so.
    repairs: list[tuple[str, ...]]  # The warnings of each game that has any.


def pack(paths: Iterable[Path], folder: Path, run_jobs: RunJobs = map) -> Store:
    """Read every record under `paths` into a new store in `folder`, and return the store.

    The store is the same, however `run_jobs` shares out the files.
    """
    results: list[_Result] = []
    with Progress("Reading games") as progress:
        count = 0

        def count_games(games: int) -> None:
            nonlocal count
            progress.update(f"{(count := count + games):,}")

        def jobs_to_share() -> Iterator[_Job]:
            for job in _jobs(paths):  # The first stays here, so a few games start no worker.
                if job.number == 0 or _bytes_in(job.files[-1]) > _LARGEST_JOB:
                    results.append(_read(job, count_games))
                else:
                    yield job

        for result in run_jobs(_read, jobs_to_share()):
            results.append(result)
            count_games(len(result.games) + len(result.causes))
    results.sort(key=lambda result: result.number)
    repairs = [warnings for result in results for warnings in result.repairs]
    for warning in (each for warnings in repairs[:_WARNINGS_SHOWN] for each in warnings):
        say(f"Warning: {warning}")
    if len(repairs) > _WARNINGS_SHOWN:
        total = len(repairs)
        say(f"Warning: {total:,} games were repaired in all. `kosumi convert` names each one.")

    games = np.concatenate([result.games for result in results])
    lengths = games["setup"].astype(np.int64) + games["length"]
    games["start"] = np.cumsum(lengths) - lengths
    distinct = games[np.sort(np.unique(games["fingerprint"], return_index=True)[1])]
    moves = np.concatenate([result.moves for result in results])
    causes = [cause for result in results for cause in result.causes]
    return write_store(folder, distinct, moves, causes, len(games) - len(distinct))


def write_store(
    folder: Path, games: Array, moves: Array, causes: list[str], duplicates: int
) -> Store:
    """Make a store of games that have been checked. `causes` describes the unusable ones."""
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(folder / "moves.bin", moves.tobytes())
    write_atomically(folder / "games.bin", games.tobytes())
    lines = "".join(f"{cause}\n" for cause in causes)
    write_atomically(folder / "unusable.txt", lines.encode(errors="replace"))
    facts = {
        "format": FORMAT,
        "games": len(games),
        "moves": len(moves),
        "unusable": len(causes),
        "duplicates": duplicates,
        "sha256": _checksum(folder),
    }
    write_atomically(folder / "store.json", json.dumps(facts, indent=1).encode())
    return Store.open(folder)


def _bytes_in(file: RecordFile | RecordError) -> int:
    return 0 if isinstance(file, RecordError) else len(file.data)


def _jobs(paths: Iterable[Path]) -> Iterator[_Job]:
    """Yield the files in order, some at a time. There is always a last job, which may be empty."""
    job, size = _Job(0, []), 0
    for file in (file for path in find_files(paths) for file in unpack(path)):
        if size >= _BYTES_A_JOB:
            yield job
            job, size = _Job(job.number + 1, []), 0
        job.files.append(file)
        size += _bytes_in(file)
    yield job


def _read(job: _Job, count_games: Callable[[int], None] = lambda _: None) -> _Result:
    board, rules = struct(BOARD), pack_rules(LENIENT, 0)
    rows, moves, causes, repairs = [], [np.empty(0, "<u2")], [], []
    for file in job.files:
        for entry in [file] if isinstance(file, RecordError) else entries_in(file.data, file.name):
            count_games(1)
            try:
                if isinstance(entry, RecordError):
                    raise entry
                record = entry.record()
                moves.append(_checked_moves(record, board, rules))
            except RecordError as error:
                causes.append(" ".join(str(error).splitlines()))
                continue
            rows.append(_game_row(record, moves[-1]))
            repairs += [entry.warnings] if entry.warnings else []
    return _Result(job.number, np.array(rows, GAME), np.concatenate(moves), causes, repairs)


def _checksum(folder: Path) -> str:
    """Hash the store. Kernels do not check their indices, so damage must be found beforehand."""
    digest = hashlib.sha256()
    for name in ("games.bin", "moves.bin"):
        with (folder / name).open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _checked_moves(record: Record, board: Board, rules: PackedRules) -> Array:
    """Return the set-up stones and moves as they are stored, or raise RecordError."""
    if not record.moves:
        raise RecordError(f"{record.name}: it has no moves")
    if record.edits:
        raise RecordError(f"{record.name}: stones are set up after move {min(record.edits)}")
    moves = stored_moves(*np.array(record.setup + record.moves).T)
    if not is_legal(board, rules, record.size, moves, len(record.setup), np.empty(0, np.int64)):
        record.replay(LENIENT, 0)  # This raises an error that names the move and the cause.
    return moves


def _game_row(record: Record, moves: Array) -> tuple[Any, ...]:
    """Return the fields of the game's row in `games.bin`, with 0 for its start."""
    rules = record.likely_rules
    winner, margin = record.outcome
    symmetric = np.empty((SYMMETRIES, len(moves)), "<u2")
    _apply_symmetries(moves, record.size, symmetric)
    played = symmetric[:, len(record.setup) :]
    # Copies of a game may stop at different moves, so its opening alone decides the split.
    opening = _hash(played[:, :_MOVES_THAT_DECIDE_THE_SPLIT])
    return (
        0,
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


def _hash(symmetric: Array) -> int:
    """Hash a sequence of moves, given under all eight symmetries, so that none of them matters."""
    digest = hashlib.sha256(min(view.tobytes() for view in symmetric)).digest()
    return int.from_bytes(digest[:8], "little", signed=True)


def stored_moves(colours: Array, points: Array) -> Array:
    """Return arrays of colours and points as one array of stored moves."""
    return (colours << _COLOUR_SHIFT | points).astype("<u2")


@inline
def to_stored(colour: int, point: int) -> int:
    """Return a move in the form in which it is stored."""
    return colour << _COLOUR_SHIFT | point


@inline
def point_of(stored: int) -> int:
    """Return the point of a stored move."""
    return stored & (POINTS - 1)


@inline
def colour_of(stored: int) -> int:
    """Return the colour of a stored move."""
    return stored >> _COLOUR_SHIFT


@inline
def stored_move(game: Struct, moves: Array, number: int) -> int:
    """Return move `number` of a game, counted from 0, in its stored form."""
    return signed(moves[game.start + game.setup + number])


def read_only(array: Array) -> Array:
    """Return a view like a store's own arrays, so that a kernel is compiled only once for both."""
    view = array.view()
    view.flags.writeable = False
    return view


@kernel
def replay(board: Board, game: Struct, moves: Array, count: int) -> None:
    """Set `board` to the position after `count` moves, with the right player to move."""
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
def is_legal(
    board: Board, rules: PackedRules, size: int, moves: Array, setup: int, no_history: Array
) -> bool:
    """Return whether every set-up chain has a liberty, and every move after them is legal."""
    clear(board, size)
    for stored in moves[:setup]:
        if board.colour[point_of(stored)] != EMPTY:
            return False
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
def _apply_symmetries(moves: Array, size: int, symmetric: Array) -> None:
    """Fill `symmetric`, uint16[SYMMETRIES, moves], with each move's index under each symmetry."""
    for symmetry in range(SYMMETRIES):
        for number in range(len(moves)):
            symmetric[symmetry, number] = index_of(point_of(moves[number]), size, symmetry)
