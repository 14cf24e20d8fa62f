"""A generation's batches, when their targets are bootstrapped. See `selfplay/bootstrapping.py`.

The network that played the generation evaluates just the positions that are about to be learned.
So the targets are always fresh, and each is learned from only once.
"""

import collections
import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from kosumi.base.settings import between, check_fields
from kosumi.dataset.corpus import Corpus
from kosumi.dataset.samples import Batch, Sampler
from kosumi.jit.kernels import Array
from kosumi.jit.rng import new_rng
from kosumi.nn.model import Model
from kosumi.selfplay.bootstrapping import bootstrap
from kosumi.training.networks.losses import LossWeights
from kosumi.training.trainer.data_loader import DataLoader
from kosumi.training.trainer.tensors import LossFunction

_BATCHES_TOGETHER = 64  # This many batches draw from one set of games, so each is well mixed.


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
    loader: DataLoader  # It says how often each board size is drawn, and how it is augmented.
    horizon: float
    loss: LossFunction


class _PlannedBatch(NamedTuple):
    source: Source
    sampler: Sampler
    positions: Array


class BootstrappedBatches:
    """The shuffled batches of a generation. `sources` pairs each source with its batch count."""

    def __init__(
        self,
        sources: Sequence[tuple[Source, int]],
        rows: int,
        model: Model,
        threads: int,
        seed: tuple[int, ...],
    ) -> None:
        self._rows, self._model, self._seed = rows, model, seed
        parts = list(self._parts(sources))
        with ThreadPoolExecutor(threads) as pool:
            planned = list(itertools.chain(*pool.map(self._plan, itertools.count(), parts)))
        order = np.random.default_rng(seed).permutation(len(planned))
        self._shuffled = [planned[number] for number in order]

    def __call__(self, step: int) -> tuple[LossFunction, Batch]:
        source, sampler, positions = self._shuffled[step % len(self._shuffled)]
        # A bootstrapped target holds only for the game's own komi.
        augmentation = source.loader.augmentation._replace(redrawn_komi=0.0)
        return source.loss, sampler.batch_of(positions, augmentation, new_rng(*self._seed, step))

    def _parts(self, sources: Sequence[tuple[Source, int]]) -> Iterator[tuple[Source, int, int]]:
        """Yield the work in parts: a source, a board size and a number of batches."""
        rng = np.random.default_rng(self._seed)
        for source, batches in sources:
            sizes = collections.Counter(source.loader.draw_size(rng) for _ in range(batches))
            for size, count in sizes.items():
                for first in range(0, count, _BATCHES_TOGETHER):
                    yield source, size, min(_BATCHES_TOGETHER, count - first)

    def _plan(self, number: int, part: tuple[Source, int, int]) -> list[_PlannedBatch]:
        """Evaluate the positions for one part, and deal them out to its batches."""
        source, size, batches = part
        evaluator, policies = self._model.evaluator, self._model.patterns
        rng, wanted = np.random.default_rng([*self._seed, number]), batches * self._rows
        corpus, ownership = bootstrap(source.games, size, wanted, source.horizon, evaluator, rng)
        sampler = Sampler(corpus, policies, evaluator.encoder, size, None, ownership=ownership)
        positions = rng.permutation(sampler.positions)[:wanted].reshape(batches, self._rows)
        return [_PlannedBatch(source, sampler, each) for each in positions]
