"""The weights of the rollout policy and the tree policy.

Each policy is a linear softmax: a move's logit is the sum of the weights of its features (Silver et
al. 2016, Methods, "Rollout policy", and Extended Data Table 4). The rollout policy plays the
rollouts. The tree policy has a few more features, and gives priors when there is no policy network.
Both lay their weights out alike, and the rollout policy leaves some at 0.
"""

import dataclasses
import functools
import io
import zipfile
from typing import NamedTuple

import numpy as np

from kosumi.base.errors import ModelError
from kosumi.jit.kernels import Array
from kosumi.rollout.patterns import DIAMOND_POINTS, FORBIDDEN, diamond_table, shape_numbers

# Where each kind of feature starts among the weights.
RESPONSE = 0  # The diamond around the last move is a known one.
SAVE_ATARI = 1
NEIGHBOUR = 2  # Beside the last move, or diagonal to it.
SELF_ATARI = 4
DISTANCE = 5  # To the last move, then to the one before: 1 to FARTHEST steps or more.
FARTHEST = 17
NAKADE = DISTANCE + 2 * FARTHEST  # By which points of the diamond were just captured.
SHAPE = NAKADE + 2**DIAMOND_POINTS
SHAPES = 2**15
RESPONSE_PATTERN = SHAPE + SHAPES  # 12 for each known diamond. The tree's diamonds follow.

MOST_DIAMONDS = 2**20
_UNIT_CHANCE = 4096  # Chances are whole numbers, so that their running sums never drift.
_LARGEST_WEIGHT = 12.0


class Tables(NamedTuple):
    """The policies in the form that kernels read."""

    shape_numbers: Array  # uint16[code, mover - BLACK]
    responses: Array  # A diamond table.
    diamonds: Array  # A diamond table.
    first_diamond: int  # Among the weights.
    shape_chances: Array  # int32[SHAPES], of the rollout policy.
    factors: Array  # float32[weights]: exp of the rollout policy's weights.
    tree_weights: Array  # float32[weights]


@dataclasses.dataclass(frozen=True, eq=False)
class PatternPolicies:
    """Both policies, with the patterns that they know."""

    responses: Array  # int64[patterns]: diamonds around the last move, in standard form.
    diamonds: Array  # int64[patterns]: diamonds around the move itself.
    rollout_weights: Array  # float32[weights]
    tree_weights: Array  # float32[weights]

    @staticmethod
    def untrained(
        responses: Array | None = None, diamonds: Array | None = None
    ) -> "PatternPolicies":
        """Return policies that choose evenly among the moves that fill no own eye."""
        responses = np.zeros(0, np.int64) if responses is None else responses
        diamonds = np.zeros(0, np.int64) if diamonds is None else diamonds
        weights = np.zeros(_weight_count(responses, diamonds), np.float32)
        return PatternPolicies(responses, diamonds, weights, weights.copy())

    @functools.cached_property
    def tables(self) -> Tables:
        factors = np.exp(self.rollout_weights.clip(-_LARGEST_WEIGHT, _LARGEST_WEIGHT))
        chances = np.ceil(factors[SHAPE:RESPONSE_PATTERN] * _UNIT_CHANCE).astype(np.int32)
        chances[FORBIDDEN] = 0
        return Tables(
            shape_numbers(),
            diamond_table(self.responses),
            diamond_table(self.diamonds),
            len(self.tree_weights) - len(self.diamonds),
            chances,
            factors,
            self.tree_weights,
        )

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        np.savez(
            file,
            responses=self.responses,
            diamonds=self.diamonds,
            rollout_weights=self.rollout_weights.astype(np.float16),
            tree_weights=self.tree_weights.astype(np.float16),
        )
        return file.getvalue()

    @staticmethod
    def from_bytes(data: bytes) -> "PatternPolicies":
        try:
            arrays = np.load(io.BytesIO(data), allow_pickle=False)
            keys = [arrays[name].astype(np.int64) for name in ("responses", "diamonds")]
            weights = [arrays[f"{name}_weights"].astype(np.float32) for name in ("rollout", "tree")]
        except (OSError, ValueError, LookupError, EOFError, zipfile.BadZipFile) as error:
            raise ModelError(f"its rollout weights cannot be read: {error}") from None
        keys_fit = all(
            k.ndim == 1 and len(k) <= MOST_DIAMONDS and not (k >> 39).any() for k in keys
        )
        if not keys_fit or any(w.shape != (_weight_count(*keys),) for w in weights):
            raise ModelError("its rollout weights do not fit their patterns")
        if not np.isfinite(weights).all():
            raise ModelError("its rollout weights are not all numbers")
        return PatternPolicies(*keys, *weights)


def _weight_count(responses: Array, diamonds: Array) -> int:
    return RESPONSE_PATTERN + DIAMOND_POINTS * len(responses) + len(diamonds)
