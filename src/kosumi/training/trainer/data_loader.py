"""The data loader, which draws batches of positions from games.

Each batch holds one board size. It depends only on the seed and the number of the step, so a
resumed run gets the same batches as one that was never stopped.
"""

import dataclasses
from collections.abc import Iterator, Sequence

import numpy as np

from kosumi.base.errors import KosumiError
from kosumi.dataset.augmentation import Augmentation
from kosumi.dataset.corpus import SEARCH_TARGET, Corpus
from kosumi.dataset.endings import ENDING, ROLLOUTS, label_endings, load_endings
from kosumi.dataset.samples import Batch, Sampler
from kosumi.dataset.store import map_file
from kosumi.features.encoder import Inputs
from kosumi.rollout.policy import PatternPolicies
from kosumi.training.runs.budget import Budget
from kosumi.training.runs.run import ENDINGS, Run
from kosumi.training.runs.stage import counted

USUAL_SIZE_BALANCE = 0.4  # For records, where 19x19 would otherwise crowd out the small boards.

_SHARE_FOR_ENDINGS = 0.1  # Of a stage's time.
_EXAMPLE_ROWS = 50
_CALIBRATION_POSITIONS = 100
_FEWEST_FOR_A_SIZE = 0.01  # A size with a smaller share of the positions would be learned by rote.


@dataclasses.dataclass(frozen=True, kw_only=True)
class DataLoader:
    """Draws batches from games of one or more board sizes."""

    samplers: dict[int, Sampler]  # By board size.
    seed: int
    augmentation: Augmentation = Augmentation()
    size_balance: float = 1.0
    """A size's share of the batches goes by its share of the positions, raised to this power."""

    @property
    def main_size(self) -> int:
        """The board size with the most positions."""
        return max(self.samplers, key=lambda size: self.samplers[size].positions, default=0)

    def batch(self, rows: int, step: int) -> Batch:
        """Return the batch for a step of training."""
        size = self.draw_size(np.random.default_rng([self.seed, step]))
        return self.samplers[size].batch(rows, self.augmentation, self.seed, step)

    def draw_size(self, rng: np.random.Generator) -> int:
        """Return the board size for a batch."""
        shares = np.array([each.positions for each in self.samplers.values()]) ** self.size_balance
        return int(rng.choice(list(self.samplers), p=shares / shares.sum()))

    def examples(self, positions: int) -> Iterator[tuple[int, Batch]]:
        """Yield each size with batches of about this many positions in all, always the same."""
        for size, sampler in self.samplers.items():
            for first in range(0, positions, _EXAMPLE_ROWS):
                yield size, sampler.batch(_EXAMPLE_ROWS, self.augmentation, first)

    def calibration(self) -> list[Inputs]:
        """Return positions that show the int8 quantiser what activations to expect."""
        return [batch.inputs for _, batch in self.examples(_CALIBRATION_POSITIONS)]


def is_drawn(step: int, share: float) -> bool:
    """Return True for that share of the steps, and for the same steps when a run is resumed."""
    return np.random.default_rng([step]).random() < share


def samplers(
    corpus: Corpus,
    encoder: str,
    held_out: bool | None = None,
    sizes: Sequence[int] | None = None,
    policies: PatternPolicies | None = None,
    last_only: bool = False,
) -> dict[int, Sampler]:
    """Return a `Sampler` for each of the sizes that has positions. By default, for each common one.

    `held_out` chooses the test games if True, the training games if False, and all if None.
    """
    sizes, policies = sizes or _common_sizes(corpus), policies or PatternPolicies.untrained()
    every = {size: Sampler(corpus, policies, encoder, size, held_out, last_only) for size in sizes}
    found = {size: sampler for size, sampler in every.items() if sampler.positions}
    if not found and not held_out:
        boards = " or ".join(f"{size}x{size}" for size in sizes)
        raise KosumiError(f"there is no game on {boards} to learn from")
    return found


def _common_sizes(corpus: Corpus) -> list[int]:
    positions = np.bincount(corpus.games["width"], weights=corpus.games["length"])
    return np.flatnonzero(positions >= _FEWEST_FOR_A_SIZE * positions.sum()).tolist()


def load_records(run: Run, endings_budget: Budget | None = None, size: int | None = None) -> Corpus:
    """Return the run's game records, and tell the user which of them `samplers` will leave out.

    With the stage's budget, each game gets its final score and ownership, which takes time.
    Without it those are blank. `size` is the network's board size, if it has only one.
    """
    store, path = run.store, run.folder / ENDINGS
    store.training_games()  # This raises an error if there are none.
    if endings_budget and load_endings(store, path) is None:
        time_used = endings_budget.part(_SHARE_FOR_ENDINGS).share_used
        hurried = label_endings(
            store, run.patterns(), ROLLOUTS, time_used, run.seed, path, run.resources.threads
        )
        if hurried:
            run.note(
                f"For lack of time, {counted(hurried, 'record')} got only one rollout of the final "
                f"position, and not {ROLLOUTS}."
            )
    count = len(store.games)
    endings = map_file(path, ENDING, count) if endings_budget else np.zeros(count, ENDING)
    corpus = Corpus(store.games, store.moves, endings, np.empty(0, SEARCH_TARGET))
    widths = store.games["width"]
    if len(others := widths[~np.isin(widths, size or _common_sizes(corpus))]):
        boards = ", ".join(f"{width}x{width}" for width in np.unique(others))
        rarity = f"a size needs {_FEWEST_FOR_A_SIZE:.0%} of the positions"
        reason = f"the network is for {size}x{size}" if size else rarity
        run.warn(f"Left out {counted(len(others), 'record')} on {boards}, because {reason}.")
    return corpus
