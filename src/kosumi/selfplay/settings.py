"""The settings that say how self-play games begin and how their moves are searched."""

import dataclasses
from typing import Literal

from kosumi.base.errors import KosumiError
from kosumi.base.settings import between, check_fields


@dataclasses.dataclass(frozen=True, kw_only=True)
class PlaySettings:
    """The `play` table of a stage."""

    root: Literal["gumbel", "puct"] = "gumbel"
    """Gumbel search, or AlphaGo Zero's PUCT with Dirichlet noise and visit counts as targets."""
    visits: int = between(32, 2, 100_000)
    fast_visits: int = between(8, 2, 100_000)
    full_share: float = between(1.0, 0.01, 1)
    """The share of moves that get `visits`. The rest get `fast_visits`. See `playout_cap.py`."""
    decided_above: float = between(1.0, 0.5, 1)
    """Once either side's win rate is above this, a quarter as many moves get the full search."""
    c_puct: float = between(1.25, 0)
    fpu_reduction: float | None = between(0.2, 0)
    """How much worse than its position an untried move is taken to be. With None its Q is 0."""
    dirichlet_alpha: float | None = between(None, 1e-4)
    """The alpha of PUCT's noise. By default it is the paper's 0.03, scaled to the legal moves."""
    reuses_tree: bool = False
    """Whether PUCT keeps the subtree of the move that was played, and adds `visits` to it."""
    score_weight: float = between(0.4, 0)
    """How much the search cares about the score, beside winning."""
    symmetry: Literal["random", "none"] = "random"
    """Whether the network sees each leaf under a random symmetry, or always as the board lies."""
    drawn_moves: int = between(16, 2, 362)
    """How many moves Gumbel search compares. It is the paper's m."""
    value_scale: float = between(0.3, 0)
    """How far the values found by Gumbel search may move the policy. It is the paper's c_scale."""
    sampled_share: float = between(0.1, 0)
    """How many opening moves have temperature 1, as a share of the board's points."""
    temperature: float = between(1.0, 0, 1)
    """Gumbel search's temperature after the opening. Lower is stronger, but less varied."""
    clears_dead_stones: bool = False
    """Whether dead stones are captured before passing. See `cleanup.py`."""
    ending: Literal["pass-alive", "tromp-taylor"] = "pass-alive"
    """Whether pass-alive territory is settled, or games are played out and counted as they lie."""
    komi: float = between(7.0, -400, 400)
    komi_spread: float = between(1.5, 0, 400)
    """The standard deviation of komi on 9x9. It grows in proportion to the board's width."""
    lopsided_share: float = between(0.0, 0, 1)
    """The share of the games in which that spread is eight times as wide."""
    recorded_share: float = between(0.0, 0, 1)
    """The share of the games that go on from a position in `--games`, with its komi."""
    random_share: float = between(0.0, 0, 1)
    """The share of the games that begin with one or two random moves."""
    evened_share: float = between(0.0, 0, 1)
    """The share of the games in which komi cancels the lead that the network sees at the start."""
    audit_share: float = between(0.1, 0, 1)
    """The share of the games in which nobody may resign."""

    def __post_init__(self) -> None:
        check_fields(self)
        if self.root != "puct" and (self.reuses_tree or self.dirichlet_alpha):
            raise KosumiError('reuses_tree and dirichlet_alpha need root = "puct"')
