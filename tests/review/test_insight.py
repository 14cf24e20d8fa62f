"""The four views of a position."""

import pytest
from helpers import BLUNDER, tree_of

from kosumi import Game, SearchSettings
from kosumi.mcts.settings import never
from kosumi.review import insight
from kosumi.review.judge import new_search


def test_each_part_of_the_engine_sees_a_large_capture(model):
    search = new_search(model, SearchSettings(seed=1))
    game = list(tree_of(BLUNDER).positions())[5][1]
    opinions = {name: part(search, game, never) for name, part in insight.PARTS.items()}
    for opinion in (opinions["policy"], opinions["value"]):
        assert "F4" in sorted(opinion.by_move, key=opinion.by_move.get)[-3:]
    assert min(opinions["rollouts"].by_move["F4"], opinions["search"].win_rate) > 0.6
    assert sum(opinions["policy"].by_move.values()) == pytest.approx(1, abs=0.01)
    assert set(opinions["value"].by_move) == set(game.legal_moves()) - {"pass"}
    assert len(opinions["rollouts"].by_move) == 12
    assert insight.of_policy(search, Game(2), never).by_move
