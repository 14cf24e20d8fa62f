"""The comparison of the value network with rollouts."""

import numpy as np
import pytest
from helpers import random_game

from kosumi.arena.evaluator_errors import errors_by_move
from kosumi.dataset.corpus import SEARCH_TARGET, Corpus
from kosumi.dataset.endings import ENDING
from kosumi.dataset.store import pack
from kosumi.nn.batch import evaluate_games


@pytest.mark.parametrize("moves", [30, 31])
@pytest.mark.parametrize(("result", "outcome"), [("B+R", 1), ("W+R", -1)])
def test_the_value_is_compared_with_the_outcome_before_the_last_move(
    moves, result, outcome, model, tmp_path
):
    *_, game = random_game(9, moves, seed=1)
    path = tmp_path / "game.sgf"
    path.write_text(game.to_sgf().replace("GM[1]", f"GM[1]RE[{result}]"), encoding="utf-8")
    store = pack([path], tmp_path)
    games = store.games.copy()
    games["held_out"] = True
    corpus = Corpus(games, store.moves, np.zeros(1, ENDING), np.empty(0, SEARCH_TARGET))
    errors = errors_by_move(corpus, model, 10)["errors"]

    game.undo()
    side = 1 if game.to_play == "black" else -1
    for name, symmetries in (("value network", 1), ("value network, mean of 8 symmetries", 8)):
        value = side * evaluate_games(model.evaluator, [game], symmetries).value[0]
        assert errors[name] == pytest.approx((value - outcome) ** 2, abs=1e-3)
