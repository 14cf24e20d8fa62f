"""The engine reads ladders."""

import pytest

from kosumi import Game, SearchSettings
from kosumi.mcts.search import Search


@pytest.mark.parametrize(("corner", "escapes"), [("D4", True), ("D16", False)])
def test_it_runs_from_atari_only_if_the_ladder_is_broken(model, corner, escapes):
    """The ladder of K10 runs to the lower left corner, where only a stone on D4 breaks it."""
    black, white = ["J10", "K11", "L9", "L10"], ["K10", "Q16", "Q4", corner]
    game = Game(19, black=black, white=white, to_play="white")
    for move in ("K9", "K8", "J9", "H9", "J8", "J7"):
        game.play(move)
    result = Search(model, SearchSettings(seed=1)).run(game, 200)
    share = next(move.visits for move in result.moves if move.move == "H8") / result.visits
    assert share > 0.5 if escapes else share < 0.2
