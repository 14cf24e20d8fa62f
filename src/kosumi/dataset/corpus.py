"""A corpus: games with their training targets, as arrays. Self-play stores games this way."""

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
_STORED_NAMES = ("games", "moves", "endings", "advice")  # The fields of `Corpus`, in a file.
TOP_MOVES = 32
WHOLE_SHARE = 2**16 - 1

# What the search found in one position, from the view of the player to move.
SEARCH_TARGET = np.dtype(
    [
        ("win", "<f4"),  # The expected result, from -1 to 1.
        ("lead", "<f4"),  # In points.
        ("moves", "<u2", (TOP_MOVES,)),  # The likeliest moves of its policy, best first.
        # Their probabilities, scaled so that the first is WHOLE_SHARE. All are 0 if the position
        # is not to be learned from.
        ("shares", "<u2", (TOP_MOVES,)),
    ]
)


class Corpus(NamedTuple):
    """Games from records or from self-play."""

    games: Array  # GAME[games]
    moves: Array  # uint16[moves]
    endings: Array  # ENDING[games]. The margin is NaN if the game has no final position.
    search_targets: Array  # SEARCH_TARGET[moves]. If empty, the moves and results are the targets.

    def write(self, path: Path) -> None:
        _FORMAT.write(path, dict(zip(_STORED_NAMES, self, strict=True)))

    @staticmethod
    def read(path: Path) -> "Corpus":
        """Read a file of self-play games. A damaged one raises `KosumiError`."""
        with _FORMAT.reading(path) as arrays:
            games, moves, endings, targets = corpus = Corpus(*(arrays[n] for n in _STORED_NAMES))
            if not (
                [array.dtype for array in corpus] == [GAME, np.dtype("<u2"), ENDING, SEARCH_TARGET]
                and len(games) == len(endings)
                and games["length"].sum() == len(moves) == len(targets)
                and np.isfinite([targets["win"], targets["lead"]]).all()
                and np.isfinite(games["komi"]).all()
            ):
                raise ValueError
        return corpus

    @staticmethod
    def join(parts: Sequence["Corpus"]) -> "Corpus":
        """Return one corpus with the games of all the parts, in order."""
        whole = Corpus(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))
        whole.games["start"] = np.cumsum(whole.games["length"]) - whole.games["length"]
        return whole

    def split(self) -> list["Corpus"]:
        """Return a corpus for each game of self-play, as `join` would take them."""
        bounds = np.cumsum(self.games["length"])[:-1]
        arrays = (
            np.split(self.games, len(self.games)),
            np.split(self.moves, bounds),
            np.split(self.endings, len(self.games)),
            np.split(self.search_targets, bounds),
        )
        return [Corpus.join([Corpus(*game)]) for game in zip(*arrays, strict=True)]

    @property
    def training_positions(self) -> int:
        """How many positions have a search target to learn from."""
        return int(np.count_nonzero(self.search_targets["shares"][:, 0]))

    def up_to_last_target(self) -> "Corpus":
        """Return the games that have a search target, cut off after their last, without targets."""
        has_target = self.search_targets["shares"][:, 0] > 0
        owners = np.repeat(np.arange(len(self.games)), self.games["length"])
        numbers = np.arange(len(self.moves)) - self.games["start"][owners]
        games = self.games.copy()
        games["length"] = 0
        np.maximum.at(games["length"], owners[has_target], numbers[has_target] + 1)
        kept, moves = games["length"] > 0, numbers < games["length"][owners]
        cut = Corpus(games[kept], self.moves[moves], self.endings[kept], np.empty(0, SEARCH_TARGET))
        return Corpus.join([cut])

    def as_sgf(self, number: int, rules: Rules, **properties: str) -> str:
        """Return one self-play game as SGF text. Such games have no set-up stones."""
        facts = self.games[number]
        # A game may begin with a record's moves, which were played under other rules.
        game = Game(int(facts["width"]), float(facts["komi"]), LENIENT)
        for stored in self.moves[facts["start"] : facts["start"] + facts["length"]].tolist():
            game.play(move_name(point_of(stored), game.size), COLOUR_NAMES[colour_of(stored)])
        resigned = np.isnan(facts["margin"])
        result = f"{' BW'[facts['winner']]}+R" if resigned else result_name(facts["margin"])
        return write_sgf(game.copy(rules=rules), RE=result, **properties)
