"""Targets that come from the network's judgement of later positions."""

import numpy as np
import pytest
from selfplay.test_self_play import play

from kosumi.dataset.augmentation import Augmentation
from kosumi.dataset.corpus import SEARCH_TARGET, Corpus
from kosumi.dataset.endings import ENDING, FULL_OWNERSHIP
from kosumi.dataset.samples import Sampler
from kosumi.dataset.store import pack
from kosumi.features import default
from kosumi.jit.rng import new_rng
from kosumi.nn.backends.stub import StubEvaluator
from kosumi.nn.outputs import NetworkOutputs
from kosumi.rollout.policy import PatternPolicies
from kosumi.selfplay.bootstrapping import bootstrap, lambda_returns

# Black has two set-up stones. Nothing is captured, and no symmetry leaves the board as it is.
RECORD = "(;SZ[7]AB[bb][fc]RE[W+R];W[cf];B[ee];W[be];B[dc];W[ag];B[gd];W[df])"


def stones_in(planes):
    own, enemy = (planes[..., plane] for plane in (default.OWN_STONE, default.ENEMY_STONE))
    return (own.astype(np.float32) - enemy).reshape(len(planes), -1)


class StoneCounter(StubEvaluator):
    """Each side owns just the points of its stones, and leads by their number."""

    def evaluate(self, inputs, rows, policy=True, value=True):
        stones = stones_in(inputs.planes[:rows])
        return NetworkOutputs(None, np.stack([0 * stones.sum(1), stones.sum(1)], 1), stones)


@pytest.fixture
def record(tmp_path):
    """A record at whose end White owns the whole board."""
    (tmp_path / "a.sgf").write_text(RECORD, encoding="utf-8")
    store, endings = pack([tmp_path / "a.sgf"], tmp_path / "store"), np.zeros(1, ENDING)
    endings["margin"], endings["ownership"] = -49, -FULL_OWNERSHIP
    games = store.games.copy()
    games["held_out"] = False
    return Corpus(games, store.moves, endings, np.empty(0, SEARCH_TARGET))


def every_sample(games, size, positions, horizon):
    rng = np.random.default_rng(0)
    places, returns = bootstrap(games, size, positions, horizon, StoneCounter(), rng)
    sampler = Sampler(games, PatternPolicies.untrained(), "kosumi-2", size, None)
    return sampler.batch_at(places, Augmentation(), new_rng(1), returns)


def test_the_shortest_horizon_teaches_the_next_position_under_every_symmetry(record):
    inputs, targets = every_sample(record, 7, 70, horizon=0.1)
    stones = stones_in(inputs.planes)
    is_last = abs(stones).sum(1) == 8
    assert (len(stones), is_last.sum()) == (70, 10)  # The set-up stones are not moves to learn.
    after_the_move = (stones + targets.policy[:, :-1])[~is_last]
    np.testing.assert_array_equal(targets.ownership[~is_last], after_the_move)
    np.testing.assert_array_equal(targets.lead[~is_last], after_the_move.sum(1))
    # White makes the last move, and only the ending follows it.
    assert (targets.ownership[is_last] == 1).all()
    assert {*targets.lead[is_last]} == {49} and {*targets.win[is_last]} == {1}


def test_an_endless_horizon_teaches_the_ending_to_both_sides(record):
    inputs, targets = every_sample(record, 7, 20, horizon=300)
    is_white = stones_in(inputs.planes).sum(1) < 0  # Black always has more stones.
    assert 0 < is_white.mean() < 1
    np.testing.assert_allclose(targets.ownership.mean(1), np.where(is_white, 1, -1), atol=0.01)


def test_a_return_weighs_each_later_position_by_the_moves_since_the_one_before():
    outputs, finals = np.array([[100.0], [8.0], [4.0], [50.0], [2.0]]), np.array([[16.0], [-6.0]])
    move_numbers, is_last = np.array([0, 1, 3, 0, 1]), np.array([0, 0, 1, 0, 1], bool)
    returns = lambda_returns(outputs, move_numbers, is_last, finals, decay=0.5).ravel().tolist()
    # From move 0, half goes to move 1. Of the rest, 3/4 goes to move 3, and 1/4 to the end.
    assert returns[:3] == [8 / 2 + 4 * 3 / 8 + 16 / 8, 4 * 3 / 4 + 16 / 4, 16]
    assert returns[3:] == [2 / 2 - 6 / 2, -6]  # The second game owes nothing to the first.


def test_held_out_records_are_never_drawn(record):
    both = Corpus.join([record, record])
    both.games["start"], both.games["held_out"] = 0, [True, False]
    places, _ = bootstrap(both, 7, 100, 1, StoneCounter(), np.random.default_rng(0))
    assert {*places[:, 0]} == {1}


def test_self_play_keeps_the_targets_of_its_searches(model):
    game = play(model, games=1, full_share=0.5, fast_visits=2)
    before = game.search_targets.copy()
    places, returns = bootstrap(game, 5, 1, 2, StoneCounter(), np.random.default_rng(0))
    assert len({*places[:, 1] % 3}) == 1  # It looks 10 moves ahead, in steps of 3.
    sampler = Sampler(game, PatternPolicies.untrained(), "kosumi-2", 5, None)
    targets = sampler.batch_at(places, Augmentation(), new_rng(1), returns).targets
    np.testing.assert_allclose(targets.policy.sum(1), 1, atol=1e-5)  # Each had a full search.
    searched = before[places[:, 1]]
    np.testing.assert_array_equal(targets.lead, searched["lead"])
    np.testing.assert_allclose(2 * targets.win - 1, searched["win"], atol=1e-6)
    np.testing.assert_array_equal(game.search_targets, before)
