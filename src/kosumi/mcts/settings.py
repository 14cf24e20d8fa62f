"""The settings of the search. They can be read and checked without loading Numba."""

import dataclasses
from collections.abc import Callable
from typing import Literal, TypeAlias

from kosumi.base.errors import KosumiError
from kosumi.base.settings import Auto, between, check_fields

DEFAULT_SECONDS = 1.0  # For a search with no limit of its own.
MOST_DEPTH = 60  # The deepest that alpha-beta may search.
GUIDES = ("pass", "opening", "joseki", "shape")

Stop: TypeAlias = Callable[[], bool]
"""Says whether a search should end now. It is called often, from any thread of the search."""


def never() -> bool:
    return False


@dataclasses.dataclass(frozen=True, kw_only=True)
class SearchSettings:
    """How to search. The defaults are the strongest known, and may change with the model.

    A setting that is "auto" takes the value that suits the kind of network.
    """

    rollout_weight: float = between(0.0, 0, 1)
    """The paper's λ. 0 trusts the value network alone, 1 the rollouts alone."""
    c_puct: float | Auto = between("auto", 0)
    """The weight of exploration in PUCT. A higher value spreads the visits over more moves."""
    fpu_reduction: float | Auto | None = between("auto", 0)
    """How much worse than its position an untried move is taken to be. None makes it a draw."""
    score_weight: float = between(0.4, 0)
    """The most that points add to the utility, in which a win is 1. With 0 they do not matter."""
    caution: float | None = between(2.0, 0)
    """Play the move with the best utility minus so many standard errors, or the most visited."""
    priors: Literal["network", "tree", "uniform"] = "network"
    prior_temperature: float | Auto = between("auto", 0.01)
    """The paper's β. A lower value sharpens the priors. A result shows them without it."""
    expansion_threshold: int = between(0, 0, 10**6)
    """The visits that a leaf gets before it is expanded."""
    placeholder_priors: bool = False
    """Search below a new node with the tree policy's priors until the network answers."""
    rollouts: Literal["learned", "uniform"] = "learned"
    last_good_reply: float = between(0.5, 0, 1)
    """How often a learned rollout plays the reply that the tree prefers."""
    symmetry: Literal["random", "all", "none"] = "random"
    """Evaluate under one random symmetry, average all eight, or take the board as it lies."""
    early_stop: bool | Auto = "auto"
    """Whether a player with `seconds` moves as soon as more time would not change its move."""
    virtual_loss: float = between(1.0, 0)
    """How many losses an unfinished simulation counts for, to send the others elsewhere."""
    batch: int | None = between(None, 1, 1024)
    """How many leaves the network evaluates at once. By default the backend chooses."""
    threads: int = between(1, 1, 1024)
    int8: bool | None = None
    """By default the network runs in int8 on a processor where that is quickest."""
    device: str | None = None
    """cpu, cuda, cuda:N, directml or coreml. By default a GPU, if ONNX Runtime has one."""
    cache: bool = True
    """Remember evaluations, in a sixth of the memory."""
    reuse_tree: bool = True
    memory_mb: int = between(160, 1, 16_000)
    """The memory for the tree and the cache. A full tree drops its least visited branches."""
    seed: int | None = None
    """With a seed, one thread and a limit of visits, a search repeats exactly."""

    def __post_init__(self) -> None:
        check_fields(self)

    @property
    def uses_network(self) -> bool:
        return any(self.wanted)

    @property
    def wanted(self) -> tuple[bool, bool]:
        """Whether the search uses the network's policy, and its value."""
        return self.priors == "network", self.rollout_weight < 1


@dataclasses.dataclass(frozen=True, kw_only=True)
class UctSettings:
    """The settings of UCT, the selection rule of the classic players."""

    exploration: float = between(0.4, 0)
    """UCT's c, where a win counts 1 and a loss 0."""
    sharing: Literal["none", "amaf", "rave"] = "none"
    alpha: float = between(0.5, 0, 1)
    """For `amaf`: the weight of the AMAF value."""
    schedule: Literal["least-error", "simple"] = "least-error"
    """For `rave`: that weight falls with the visits of the move, or with those of its position."""
    equivalence: float = between(1000.0, 1)
    """For `rave`: the number of visits at which the AMAF value has half of the weight."""
    first_moves: int | None = between(None, 1)
    """Only so many of a rollout's moves share in its result."""
    prior_visits: float | None = between(None, 0)
    """How many visits a prior counts for. By default 20 with `priors=tree` or `guides`, else 0."""
    trees: int = between(1, 1, 256)
    """How many separate trees to search, each in a thread of its own."""
    guides: str | None = None
    """The filters that give priors, such as opening+shape."""
    filters: str | None = None
    """The file that holds the filters. By default it is the shipped one."""

    def __post_init__(self) -> None:
        check_fields(self)

    @property
    def guiding(self) -> list[str]:
        """The filters in `guides`, by the names that they have in their file."""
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
