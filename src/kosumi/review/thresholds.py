"""How deeply a judge searches, and which losses it may call mistakes.

docs/reviewing.md explains these figures, and docs/measurements.md says how well they hold.
"""

import dataclasses
import math
from collections.abc import Collection

_DECIDED_WIN_RATE = 0.98
_MOVES_TO_JUDGE_PLAYERS = 40  # A game with fewer says too little about how strong its players are.


@dataclasses.dataclass(frozen=True, kw_only=True)
class Thresholds:
    """How far a model is trusted as a judge. All losses are in points."""

    visits: int
    """The visits of the short search that every position gets."""
    deep_search_factor: int
    """A deep search has this many times as many."""
    suspects_per_colour: int
    """At most this many moves of each player are searched deeply."""
    suspect_share: float
    """A move is searched deeply if it seems to lose this share of what would get it listed."""
    listed_loss: float
    """A listed move loses at least this much."""
    decided_loss: float
    """The same, once one player is almost sure to win."""
    small_loss: float
    """Two moves that differ by less than this are as good as each other."""
    network_loss: float = 2.0
    """A weak judge also needs this loss from the network alone, in every symmetry."""
    gain_share: float = math.inf
    """Players are too strong for the model if their moves gain this share of what they lose."""
    too_strong_loss: float = 25.0
    """Even they are told of a move that loses this much, such as a self-atari."""

    def least_listed_loss(self, win_rate: float) -> float:
        """Return what a move must lose to be listed, given either player's win rate before it."""
        is_decided = max(win_rate, 1 - win_rate) > _DECIDED_WIN_RATE
        return self.decided_loss if is_decided else self.listed_loss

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
    suspects_per_colour=8,
    suspect_share=0.5,
    listed_loss=8.0,
    decided_loss=8.0,
    small_loss=2.0,
    gain_share=0.4,
)
"""For a model no stronger than the players, which can take its own errors for theirs."""

STRONG = Thresholds(
    visits=12,
    deep_search_factor=3,
    suspects_per_colour=60,
    suspect_share=2 / 3,
    listed_loss=3.0,
    decided_loss=5.0,
    small_loss=1.5,
)
"""For a model that `Capabilities.is_strong_judge` vouches for. They were fitted to b10c128."""

INACCURACY_LOSS, MISTAKE_LOSS, BLUNDER_LOSS = STRONG.small_loss, STRONG.listed_loss, 8.0
