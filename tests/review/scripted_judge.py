"""A stand-in for the search and the network, whose judgement of each move a test chooses."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
from helpers import points, tree_of

from kosumi.mcts.settings import never
from kosumi.records.sgf import point_value
from kosumi.review.judge import Judge
from kosumi.review.review import Review
from kosumi.review.thresholds import STRONG, WEAK

BEST = "K10"  # The judge's choice in every position. No game below plays it.


def move(number):
    """The point of that move in `quiet_game`. Black fills the top, and White the bottom."""
    return points(19)[number // 2 if number % 2 else -number // 2]


def quiet_game(length, header="", properties=None):
    """A game with no captures. `properties` adds SGF text to the moves with those numbers."""
    nodes = (
        f";{'WB'[n % 2]}[{point_value(move(n), 19)}]{(properties or {}).get(n, '')}"
        for n in range(1, length + 1)
    )
    return tree_of(f"(;SZ[19]KM[0]{header}{''.join(nodes)})")


class ScriptedJudge(Judge):
    """`losses` gives the points that the moves with those numbers lose. Others lose `usual`.

    `deep` overrules it in deep searches, and `network` for the network in its last symmetry.
    `best` gives the judge's choice in place of a move, and `points` what a point loses at any time.
    """

    def __init__(self, losses, usual=0.0, *, is_strong=False, threads=1, **overruled):
        self.losses, self.usual, self.deep_searches = losses, usual, 0
        self.deep, self.network, self.best, self.points = (
            overruled.get(name, {}) for name in ("deep", "network", "best", "points")
        )
        self.title, self.is_strong, self.has_lead = "a script", is_strong, True
        self.thresholds = STRONG if is_strong else WEAK
        self._threads, self._pool = threads, ThreadPoolExecutor(threads)

    def lead(self, moves, overruled):
        losses = self.losses | overruled
        return sum(
            (-1) ** number * self.points.get(point, losses.get(number, self.usual))
            for number, (_, point) in enumerate(moves, 1)
            if point != self.best.get(number, BEST)
        )

    def value(self, game, symmetry=0):
        return 0.0, self.lead(
            game.moves, self.network if symmetry == self.thresholds.symmetries[-1] else {}
        )

    def ownership(self, game):
        """Only the better move makes a difference: its player then owns the middle of the board."""
        owners = np.zeros((game.size, game.size))
        owners[7:12, 7:12] = ("black", BEST) in game.moves
        owners[7:12, 7:12] -= ("white", BEST) in game.moves
        return owners

    def search(self, game, visits, stop):
        is_deep = visits > self.thresholds.visits
        self.deep_searches += is_deep
        lead = self.lead(game.moves, self.deep if is_deep else {})
        return SimpleNamespace(
            best_move=self.best.get(len(game.moves) + 1, BEST),
            win_rate=0.5,
            lead=999 if stop() else lead * (1 if game.to_play == "black" else -1),
            visits=visits,
            moves=[SimpleNamespace(variation=("pass",), variation_visits=(visits,))],
        )


def reviewed(tree, judge, stop=never):
    review = Review(tree)
    while not review.is_finished:
        review.go_on(judge, stop)
    return review


def listed(review):
    return [(mistake.number, mistake.points_lost) for mistake in review.mistakes]
