"""A signature of the search: a change that only tidies or speeds up the code leaves it alone."""

import copy
import dataclasses
import hashlib

import numpy as np

from kosumi.features.encoder import Inputs
from kosumi.game.game import Game
from kosumi.model.answers import Answers
from kosumi.model.model import Model
from kosumi.model.networks import Networks
from kosumi.rollout.policy import PatternPolicies
from kosumi.search.engine import Search
from kosumi.search.settings import SearchSettings

_OPENINGS = {
    9: "E5 E3 C4 G4 G6 C3 B3 D4 C5 B2 F4 F3 H5",
    19: "Q16 D4 Q3 D16 R5 C10 F17 C14 K16 O17 R14 L17 K17 L16 L15 M15 L14 M14",
}


def sample_game(size: int, moves: int | None = None) -> Game:
    game = Game(size)
    for move in _OPENINGS[size].split()[:moves]:
        game.play(move)
    return game


class _StandIn(Networks):
    """Answers in whole-number arithmetic on the planes: the same on every processor."""

    def __init__(self) -> None:
        self.has_value = self.has_points = True

    def evaluate(
        self, inputs: Inputs, rows: int, policy: bool = True, value: bool = True
    ) -> Answers:
        planes = inputs.planes[:rows].reshape(rows, -1, inputs.planes.shape[3]).astype(np.int64)
        codes = planes @ np.arange(planes.shape[2]) ** 3 + np.arange(planes.shape[1])
        total = (codes**2).sum(1, keepdims=True)
        logits = np.hstack([(codes * 31 + total) % 97 / 16, np.zeros((rows, 1))])
        values = np.hstack([total % 65 / 64 - 0.5, total % 21 - 10])
        return Answers(*(array.astype(np.float32) for array in (logits, values, 0 * codes)))


def signature(model: Model, settings: SearchSettings) -> str:
    """A hash of the root's visits in fixed positions. Only the model's encoder has a say."""
    stand_in = copy.copy(model)
    stand_in.file = dataclasses.replace(model.file, sizes=list(_OPENINGS))
    stand_in.networks, stand_in.patterns = _StandIn(), PatternPolicies.untrained()
    digest = hashlib.sha256()
    for size in _OPENINGS:
        result = Search(stand_in, settings).run(sample_game(size), visits=500)
        digest.update(
            str([(move.move, move.visits) for move in result.moves if move.visits]).encode()
        )
    return digest.hexdigest()[:12]
