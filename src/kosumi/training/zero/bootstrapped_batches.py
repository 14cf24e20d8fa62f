"""A generation's batches, when their targets are bootstrapped. See `selfplay/bootstrapping.py`.

The network that played the generation evaluates just the positions that are about to be learned.
So the targets are always fresh, and each is learned from only once.
"""

import collections
import dataclasses
import itertools
import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from kosumi.base.settings import between, check_fields
from kosumi.dataset.corpus import Corpus
from kosumi.dataset.samples import Batch
from kosumi.jit.kernels import Array
from kosumi.jit.rng import new_rng
from kosumi.nn.evaluator import Evaluator
from kosumi.selfplay.bootstrapping import Bootstrapped, bootstrap
from kosumi.training.networks.losses import LossWeights
from kosumi.training.trainer.data_loader import DataLoader
from kosumi.training.trainer.tensors import LossFunction

# This many positions are shuffled together, so that each batch comes from many games.
_POSITIONS_TOGETHER = 16_384


@dataclasses.dataclass(frozen=True, kw_only=True)
class BootstrapSettings:
    """The `bootstrap` table of a stage."""

    horizon: float | None = between(None, 0.1, 1000)
    """How many moves ahead the targets look, in board widths. None turns bootstrapping off."""
    records_horizon: float = between(2.5, 0.1, 1000)
    """The same for all the targets of records, whose later moves are sounder than self-play's."""
    records_losses: LossWeights = LossWeights(policy=0.5, reply=0.1, win=0, lead=0, ownership=40)
    """The weights of the losses on records."""

    def __post_init__(self) -> None:
        check_fields(self)


class Source(NamedTuple):
    """Games that some of the batches come from."""

    games: Corpus
    loader: DataLoader  # It has those games' samplers, their mix of sizes and their augmentation.
    horizon: float
    loss: LossFunction


class _PlannedBatch(NamedTuple):
    source: Source
    size: int
    positions: Bootstrapped
    rows: Array  # Which of those positions the batch has.


class BootstrappedBatches:
    """The shuffled batches of a generation. `sources` pairs each source with its batch count."""

    def __init__(
        self,
        sources: Sequence[tuple[Source, int]],
        rows: int,
        evaluator: Evaluator,
        threads: int,
        seed: tuple[int, ...],
    ) -> None:
        self._rows, self._evaluator, self._seed = rows, evaluator, seed
        parts = list(self._parts(sources))
        with ThreadPoolExecutor(threads) as pool:
            planned = list(itertools.chain(*pool.map(self._plan, itertools.count(), parts)))
        order = np.random.default_rng(seed).permutation(len(planned))
        self._shuffled = [planned[number] for number in order]

    def __call__(self, step: int) -> tuple[LossFunction, Batch]:
        source, size, positions, rows = self._shuffled[step % len(self._shuffled)]
        sampler, (places, returns) = source.loader.samplers[size], positions.rows(rows)
        # A bootstrapped target holds only for the game's own komi.
        augmentation = source.loader.augmentation._replace(redrawn_komi=0.0)
        rng = new_rng(*self._seed, step)
        return source.loss, sampler.batch_at(places, augmentation, rng, returns)

    def _parts(self, sources: Sequence[tuple[Source, int]]) -> Iterator[tuple[Source, int, int]]:
        """Yield the work in parts: a source, a board size and a number of batches."""
        rng = np.random.default_rng(self._seed)
        together = math.ceil(_POSITIONS_TOGETHER / self._rows)
        for source, batches in sources:
            sizes = collections.Counter(source.loader.draw_size(rng) for _ in range(batches))
            for size, count in sizes.items():
                for first in range(0, count, together):
                    yield source, size, min(together, count - first)

    def _plan(self, number: int, part: tuple[Source, int, int]) -> list[_PlannedBatch]:
        """Evaluate the positions for one part, and deal them out to its batches."""
        source, size, batches = part
        rng, wanted = np.random.default_rng([*self._seed, number]), batches * self._rows
        positions = bootstrap(source.games, size, wanted, source.horizon, self._evaluator, rng)
        dealt = rng.permutation(len(positions.places))[:wanted].reshape(batches, self._rows)
        return [_PlannedBatch(source, size, positions, rows) for rows in dealt]
