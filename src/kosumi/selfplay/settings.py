"""How games of self-play begin and are searched."""

import dataclasses
from typing import Literal

from kosumi.base.settings import between, check_ranges


@dataclasses.dataclass(frozen=True, kw_only=True)
class PlaySettings:
    root: Literal["gumbel", "puct"] = "gumbel"
    """Gumbel search, or AlphaGo Zero's PUCT with Dirichlet noise and visits for a target."""
    visits: int = between(32, 2, 100_000)
    fast_visits: int = between(8, 2, 100_000)
    full_share: float = between(1.0, 0.01, 1)
    """Playout cap randomisation: the other moves get `fast_visits`, and are not learned from."""
    decided_above: float = between(1.0, 0.5, 1)
    """Past this win rate, a quarter as many moves get a full search."""
    c_puct: float = between(1.25, 0)
    score_weight: float = between(0.4, 0)
    drawn_moves: int = between(16, 2, 362)
    """Gumbel search: how many moves it compares."""
    value_scale: float = between(0.3, 0)
    """Gumbel search: how far the search's values may move the policy."""
    sampled_share: float = between(0.1, 0)
    """The opening, as a share of the board. In it PUCT draws its moves by their visits."""
    temperature: float = between(1.0, 0, 1)
    """Gumbel search: the noise after the opening. With less, play is stronger and less varied."""
    clears_dead_stones: bool = False
    """Nobody passes while the network sees dead stones to capture. Use it after records."""
    komi: float = between(7.0, -400, 400)
    komi_spread: float = between(1.5, 0, 400)
    """A standard deviation on 9x9, which grows with the width. Komi is rounded to half points."""
    lopsided_share: float = between(0.0, 0, 1)
    """The share of the games in which the spread is eight times as wide."""
    recorded_share: float = between(0.0, 0, 1)
    """The share that go on from a position in `--games`, at its komi and handicap."""
    random_share: float = between(0.0, 0, 1)
    """The share that begin with one or two random moves, of the kind that a search must refute."""
    evened_share: float = between(0.0, 0, 1)
    """The share in which komi makes up for the lead at the start, as the network sees it."""
    audit_share: float = between(0.1, 0, 1)
    """The share in which nobody may resign."""

    def __post_init__(self) -> None:
        check_ranges(self)
