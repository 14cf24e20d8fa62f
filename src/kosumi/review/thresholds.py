"""How deeply a judge searches, and which losses it may call mistakes.

docs/reviewing.md explains these figures, and docs/measurements.md says how well they hold.
"""

import dataclasses
import math
from collections.abc import Collection
from typing import NamedTuple

INACCURACY_LOSS, MISTAKE_LOSS, BLUNDER_LOSS = 1.5, 3.0, 8.0  # In points, as are all losses here.
LARGE_LEAD = 12.0  # A judge errs more once a player is this far ahead.

_MOVES_TO_JUDGE_PLAYERS = 40  # A game with fewer says too little about how strong its players are.


class LeastLosses(NamedTuple):
    """What a move must lose to be listed."""

    overall: float
    by_search: float  # According to the deep search alone.
    by_network: float  # According to the network alone, in every symmetry that is tried.


@dataclasses.dataclass(frozen=True, kw_only=True)
class Thresholds:
    """How far a model is trusted as a judge."""

    visits: int
    """The visits of the short search that every position gets."""
    deep_search_factor: int
    """A deep search has this many times as many."""
    symmetries: tuple[int, ...]
    """The symmetries in which the network alone compares two moves."""
    suspects_per_colour: int
    """At most this many moves of each player are searched deeply."""
    suspect_share: float
    """A move is searched deeply if it seems to lose this share of what would get it listed."""
    in_a_close_game: LeastLosses
    with_a_large_lead: LeastLosses
    small_loss: float
    """Two moves that differ by less than this are as good as each other."""
    gain_share: float = math.inf
    """Players are too strong for the model if their moves gain this share of what they lose."""
    too_strong_loss: float = 25.0
    """Even they are told of a move that loses this much, such as a self-atari."""

    def least_losses(self, lead: float) -> LeastLosses:
        """Return what a move must lose to be listed, given either player's lead before it."""
        return self.with_a_large_lead if abs(lead) >= LARGE_LEAD else self.in_a_close_game

    def are_players_too_strong(self, losses: Collection[float]) -> bool:
        """Judge the players by the points that each of their moves seems to lose.

        A perfect judge already expects the best move, so it never sees a move gain points. Each
        gain, or negative loss, is therefore an error of the search. When the gains come close to
        the losses, many of the losses must be errors too.
        """
        gained, lost = -sum(min(0, x) for x in losses), sum(max(0, x) for x in losses)
        return len(losses) >= _MOVES_TO_JUDGE_PLAYERS and gained >= self.gain_share * lost


WEAK = Thresholds(
    visits=64,
    deep_search_factor=6,
    symmetries=tuple(range(8)),
    suspects_per_colour=8,
    suspect_share=0.5,
    in_a_close_game=LeastLosses(8.0, 8.0, 2.0),
    with_a_large_lead=LeastLosses(8.0, 8.0, 2.0),
    small_loss=2.0,
    gain_share=0.4,
)
"""For a model no stronger than the players, which can take its own errors for theirs."""

STRONG = Thresholds(
    visits=12,
    deep_search_factor=3,
    symmetries=(0, 3, 5, 6),
    suspects_per_colour=60,
    suspect_share=1.0,
    in_a_close_game=LeastLosses(2.0, 1.5, -math.inf),
    with_a_large_lead=LeastLosses(MISTAKE_LOSS, MISTAKE_LOSS, MISTAKE_LOSS),
    small_loss=INACCURACY_LOSS,
)
"""For a model that `Capabilities.is_strong_judge` vouches for. They were fitted to b10c128."""
