"""Games with all that they teach, as arrays, and the files that hold games from self-play."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kosumi.base.arrays import ArrayFormat
from kosumi.dataset.endings import ENDING
from kosumi.dataset.store import GAME, colour_of, point_of
from kosumi.game.game import Game
from kosumi.game.notation import COLOUR_NAMES, move_name, result_name
from kosumi.game.rules import LENIENT, Rules
from kosumi.jit.kernels import Array
from kosumi.records.sgf import write_sgf

_FORMAT = ArrayFormat("games from self-play", "format", 1)
TOP_MOVES = 32
WHOLE_SHARE = 2**16 - 1

# What a search made of a position, for the player to move.
ADVICE = np.dtype(
    [
        ("win", "<f4"),  # From -1 to 1.
        ("lead", "<f4"),
        ("moves", "<u2", (TOP_MOVES,)),  # The policy to learn, the likeliest first.
        ("shares", "<u2", (TOP_MOVES,)),  # All 0 if the position is not to be learned from.
    ]
)


class Corpus(NamedTuple):
    games: Array  # GAME[games]
    moves: Array  # uint16[moves]
    endings: Array  # ENDING[games]. The margin is NaN if the game has no final position.
    advice: Array  # ADVICE[moves]; or empty, and then each game's moves and result are the lesson.

    def write(self, path: Path) -> None:
        _FORMAT.write(path, self._asdict())

    @staticmethod
    def read(path: Path) -> "Corpus":
        with _FORMAT.reading(path) as arrays:
            games, moves, endings, advice = corpus = Corpus(
                *map(arrays.__getitem__, Corpus._fields)
            )
            if not (
                [array.dtype for array in corpus] == [GAME, np.dtype("<u2"), ENDING, ADVICE]
                and len(games) == len(endings)
                and games["length"].sum() == len(moves) == len(advice)
                and np.isfinite([advice["win"], advice["lead"]]).all()
                and np.isfinite(games["komi"]).all()
            ):
                raise ValueError
        return corpus

    @staticmethod
    def join(parts: Sequence["Corpus"]) -> "Corpus":
        whole = Corpus(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))
        whole.games["start"] = np.cumsum(whole.games["length"]) - whole.games["length"]
        return whole

    @property
    def lessons(self) -> int:
        """How many positions have advice."""
        return int(np.count_nonzero(self.advice["shares"][:, 0]))

    def up_to_last_lessons(self) -> "Corpus":
        """The games that have a lesson, each cut after its last, and with no advice."""
        is_lesson = self.advice["shares"][:, 0] > 0
        owners = np.repeat(np.arange(len(self.games)), self.games["length"])
        numbers = np.arange(len(self.moves)) - self.games["start"][owners]
        games = self.games.copy()
        games["length"] = 0
        np.maximum.at(games["length"], owners[is_lesson], numbers[is_lesson] + 1)
        kept, moves = games["length"] > 0, numbers < games["length"][owners]
        cut = Corpus(games[kept], self.moves[moves], self.endings[kept], np.empty(0, ADVICE))
        return Corpus.join([cut])

    def as_sgf(self, number: int, rules: Rules, **properties: str) -> str:
        """For games from self-play, which have no set-up stones."""
        facts = self.games[number]
        # A game may begin with a record's moves, which were played under other rules.
        game = Game(int(facts["width"]), float(facts["komi"]), LENIENT)
        for stored in self.moves[facts["start"] : facts["start"] + facts["length"]].tolist():
            game.play(move_name(point_of(stored), game.size), COLOUR_NAMES[colour_of(stored)])
        resigned = np.isnan(facts["margin"])
        result = f"{' BW'[facts['winner']]}+R" if resigned else result_name(facts["margin"])
        return write_sgf(game.copy(rules=rules), RE=result, **properties)
