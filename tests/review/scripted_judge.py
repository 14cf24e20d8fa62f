"""A stand-in for the search and the network, whose judgement of each move a test chooses."""

from types import SimpleNamespace

import pytest
from helpers import points, tree_of

from kosumi.mcts.settings import never
from kosumi.records.sgf import point_value
from kosumi.review.review import Review

BEST = "K10"  # The judge's choice in every position. No game below plays it.


@pytest.fixture(autouse=True)
def games_as_positions(monkeypatch):
    """The judge reads the moves of a game, where a network would read a position."""
    for module in ("review", "mistakes"):
        monkeypatch.setattr(f"kosumi.review.{module}.position_of", lambda game: game)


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


class ScriptedJudge:
    """`losses` gives the points that the moves with those numbers lose. Others lose `usual`.

    `deep` overrules it in deep searches, and `network` for the network in its last symmetry.
    """

    def __init__(self, losses, usual=0.0, deep=None, network=None):
        self.losses, self.usual, self.deep, self.network = losses, usual, deep or {}, network or {}
        self.model, self.capabilities = self, SimpleNamespace(has_lead=True)
        self.file, self.deep_searches = SimpleNamespace(title="a script"), 0

    def lead(self, moves, overruled):
        losses = self.losses | overruled
        return sum(
            (-1) ** number * losses.get(number, self.usual)
            for number, (_, point) in enumerate(moves, 1)
            if point != BEST
        )

    def value(self, game, symmetry=0):
        return 0.0, self.lead(game.moves, self.network if symmetry == 7 else {})

    def run(self, game, visits, stop):
        self.deep_searches += visits > 64
        lead = self.lead(game.moves, self.deep if visits > 64 else {})
        return SimpleNamespace(
            best_move=BEST,
            win_rate=0.5,
            lead=999 if stop() else lead * (1 if game.to_play == "black" else -1),
            visits=visits,
            moves=[SimpleNamespace(variation=("pass",))],
        )


def reviewed(tree, search, stop=never, **options):
    review = Review(tree, **options)
    while not review.is_finished:
        review.go_on(search, stop)
    return review


def listed(review):
    return [(mistake.number, mistake.points_lost) for mistake in review.mistakes]
