"""Batches for a learner. Each holds one board size, and depends only on the seed and the step."""

import dataclasses
from collections.abc import Iterator, Sequence

import numpy as np

from kosumi.base.errors import KosumiError
from kosumi.dataset.corpus import ADVICE, Corpus
from kosumi.dataset.endings import ENDING, label_endings, load_endings
from kosumi.dataset.samples import Augmentation, Batch, Sampler
from kosumi.features.encoder import Inputs
from kosumi.rollout.policy import PatternPolicies
from kosumi.training.runs.run import Budget, Run

_ENDINGS = "endings.bin"
_ENDING_ROLLOUTS = 8
_ROWS_AN_EXAMPLE = 50
_CALIBRATION_ROWS = 100
_FEWEST_FOR_A_SIZE = 0.01  # A size with a smaller share of the positions would be learned by rote.


@dataclasses.dataclass(frozen=True, kw_only=True)
class DataLoader:
    samplers: dict[int, Sampler]  # By board size.
    seed: int
    augmentation: Augmentation = Augmentation()
    size_balance: float = 1.0
    """A size's share of the batches is its share of the positions, to this power."""

    @property
    def main_size(self) -> int:
        return max(self.samplers, key=lambda size: self.samplers[size].positions, default=0)

    def batch(self, rows: int, step: int) -> Batch:
        shares = np.array([each.positions for each in self.samplers.values()]) ** self.size_balance
        rng = np.random.default_rng([self.seed, step])
        size = rng.choice(list(self.samplers), p=shares / shares.sum())
        return self.samplers[size].batch(rows, self.augmentation, self.seed, step)

    def examples(self, positions: int) -> Iterator[tuple[int, Batch]]:
        """About this many positions of each size, with the size."""
        for size, sampler in self.samplers.items():
            for first in range(0, positions, _ROWS_AN_EXAMPLE):
                yield size, sampler.batch(_ROWS_AN_EXAMPLE, self.augmentation, first)

    def calibration(self) -> list[Inputs]:
        """Positions that show the quantiser what activations to expect."""
        return [batch.inputs for _, batch in self.examples(_CALIBRATION_ROWS)]


def is_drawn(step: int, share: float) -> bool:
    """True for that share of the steps, and for the same ones when a run resumes."""
    return np.random.default_rng([step]).random() < share


def samplers(
    corpus: Corpus,
    encoder: str,
    held_out: bool | None = None,
    sizes: Sequence[int] | None = None,
    policies: PatternPolicies | None = None,
    last_only: bool = False,
) -> dict[int, Sampler]:
    """For the training games, the held-out ones, or all. By default, for each common size."""
    if sizes is None:
        positions = np.bincount(corpus.games["width"], weights=corpus.games["length"])
        sizes = np.flatnonzero(positions >= _FEWEST_FOR_A_SIZE * positions.sum()).tolist()
    policies = policies or PatternPolicies.untrained()
    every = {size: Sampler(corpus, policies, encoder, size, held_out, last_only) for size in sizes}
    found = {size: sampler for size, sampler in every.items() if sampler.positions}
    if not found and not held_out:
        boards = " or ".join(f"{size}x{size}" for size in sizes)
        raise KosumiError(f"there is no game on {boards} to learn from")
    return found


def records(run: Run, budget: Budget, moves_only: bool = False) -> Corpus:
    """The run's game records. With `moves_only` their endings, which take time, are left blank."""
    spent, store, path = budget.spent, run.store, run.folder / _ENDINGS
    budget.resume(spent)  # Reading the records is no part of a stage's time.
    store.training_games()
    endings = np.zeros(len(store.games), ENDING) if moves_only else load_endings(store, path)
    while endings is None:
        label_endings(store, run.patterns(), _ENDING_ROLLOUTS, budget.seconds / 10, run.seed, path)
        endings = load_endings(store, path)
    return Corpus(store.games, store.moves, endings, np.empty(0, ADVICE))
