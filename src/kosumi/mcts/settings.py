"""The settings of the search. They can be read and checked without loading Numba."""

import dataclasses
from collections.abc import Callable
from typing import Literal, TypeAlias

from kosumi.base.errors import KosumiError
from kosumi.base.settings import between, check_ranges

DEFAULT_SECONDS = 1.0  # For a search with no limit of its own.
MOST_DEPTH = 60  # For alpha-beta.
GUIDES = ("pass", "opening", "joseki", "shape")

Stop: TypeAlias = Callable[[], bool]
"""Asked again and again during a search, from any of its threads: should it end now?"""


def never() -> bool:
    return False


@dataclasses.dataclass(frozen=True, kw_only=True)
class SearchSettings:
    """How to search. The defaults are the strongest known, and may change with the model."""

    rollout_weight: float = between(0.0, 0, 1)
    """The paper's λ. 0 trusts the value network alone, 1 the rollouts alone."""
    c_puct: float = between(0.85, 0)
    """Higher explores more."""
    fpu_reduction: float | None = between(0.2, 0)
    """How much worse than its parent an untried move is taken to be. None takes it for a draw."""
    score_weight: float = between(0.4, 0)
    """What a very large lead adds to a win's worth of 1. With 0, points do not matter."""
    caution: float | None = between(2.0, 0)
    """Play the best move by its worth less so many standard errors. None: the most visited."""
    priors: Literal["network", "tree", "uniform"] = "network"
    prior_temperature: float = between(1.3, 0.01)
    """The paper's β. Lower sharpens the network's priors in the search, but not in its result."""
    expansion_threshold: int = between(0, 0, 10**6)
    """The visits that a leaf gets before it is expanded."""
    placeholder_priors: bool = False
    """Search below a new node with the tree policy's priors until the network answers."""
    rollouts: Literal["learned", "uniform"] = "learned"
    last_good_reply: float = between(0.5, 0, 1)
    """How often a learned rollout plays the reply that the tree prefers."""
    symmetry: Literal["random", "all", "none"] = "random"
    """Evaluate under one random symmetry, average all eight, or take the board as it lies."""
    virtual_loss: float = between(1.0, 0)
    """How many losses an unfinished visit counts for, to send the others elsewhere."""
    batch: int | None = between(None, 1, 1024)
    """Leaves to one call of the network. None suits it to the board and the processor."""
    threads: int = between(1, 1, 1024)
    int8: bool | None = None
    """By default the network runs in int8 on a processor where that is quickest."""
    device: str | None = None
    """cpu, cuda, cuda:N, directml or coreml. By default a GPU, if ONNX Runtime has one."""
    cache: bool = True
    """Remember evaluations, in a sixth of the memory."""
    reuse_tree: bool = True
    memory_mb: int = between(160, 1, 16_000)
    """For the tree and the cache. A full tree drops its least visited branches."""
    seed: int | None = None
    """With a seed, one thread and a limit of visits, a search repeats exactly."""

    def __post_init__(self) -> None:
        check_ranges(self)

    @property
    def uses_network(self) -> bool:
        return any(self.wanted)

    @property
    def wanted(self) -> tuple[bool, bool]:
        """Whether the search uses the network's policy, and its value."""
        return self.priors == "network", self.rollout_weight < 1


@dataclasses.dataclass(frozen=True, kw_only=True)
class UctSettings:
    """The selection rule of the classic players."""

    exploration: float = between(0.4, 0)
    """UCT's c, where a win counts 1 and a loss 0."""
    sharing: Literal["none", "amaf", "rave"] = "none"
    alpha: float = between(0.5, 0, 1)
    """For `amaf`: the weight of the shared results."""
    schedule: Literal["least-error", "simple"] = "least-error"
    """For `rave`: they fade with the move's own visits, or with those of its position."""
    equivalence: float = between(1000.0, 1)
    """For `rave`: the visits at which they weigh half, however many they are."""
    first_moves: int | None = between(None, 1)
    """Only so many of a rollout's moves share in its result."""
    prior_visits: float | None = between(None, 0)
    """What a first guess counts for. By default 20 with `priors=tree` or `guides`, and else 0."""
    trees: int = between(1, 1, 256)
    """Each has a thread."""
    guides: str | None = None
    """The filters that give priors, such as opening+shape."""
    filters: str | None = None
    """Their file. By default the shipped one."""

    def __post_init__(self) -> None:
        check_ranges(self)

    @property
    def guiding(self) -> list[str]:
        """By their names in the file."""
        names = self.guides.split("+") if self.guides else []
        if set(names) - {*GUIDES}:
            raise KosumiError(f"guides must be none, or some of {'+'.join(GUIDES)}")
        return ["passing" if name == "pass" else name for name in names]


# Silver et al. 2016, Extended Data Table 5.
PAPER = SearchSettings(
    rollout_weight=0.5,
    c_puct=5.0,
    fpu_reduction=None,
    score_weight=0.0,
    caution=None,
    prior_temperature=0.67,
    expansion_threshold=40,
    placeholder_priors=True,
    virtual_loss=3.0,
)
