"""`Engine` from Python: batches, the user's evaluator, and the tree."""

import dataclasses
import json
import pickle
import xml.etree.ElementTree as ElementTree

import numpy as np
import pytest
from helpers import played, random_game

from kosumi import Engine, Game, KosumiError, ModelError, SearchSettings, encode
from kosumi.features.encoder import KATAGO
from kosumi.game.game import position_of
from kosumi.nn.backends.stub import StubEvaluator
from kosumi.nn.batch import evaluate_games

SUPERKO = "B1 A2 C2 B2 D1 J9 A1 C1"  # Black's B1 would repeat a position.


def even(games):
    return np.ones((len(games), games[0].size ** 2 + 1)), np.zeros(len(games))


def by_stones(own, opponent):
    """Likes the points to the right of the opponent's stones, and having more stones."""
    weights = 1 + 5 * np.roll(opponent, 1, 2).reshape(len(own), -1)
    return np.hstack([weights, np.ones((len(own), 1))]), (own - opponent).sum((1, 2)) / 32


def from_games(games):
    boards = np.array([np.asarray(g) * (1 if g.to_play == "black" else -1) for g in games])
    return by_stones(1.0 * (boards > 0), 1.0 * (boards < 0))


def engine_with(evaluator=None, encoder=None, **settings):
    settings = SearchSettings(**{"seed": 1, "memory_mb": 4} | settings)
    return Engine(settings=settings, evaluator=evaluator, encoder=encoder)


@pytest.mark.parametrize("symmetry", ["none", "all"])
def test_a_batch_agrees_with_a_search_of_one_visit(model, symmetry):
    games = [*[game.copy() for game in random_game(9, 20, seed=1)][-2:], played(SUPERKO)]
    engine = engine_with(symmetry=symmetry)
    outputs = engine.evaluate(games * 6)
    assert (outputs.policy.shape, outputs.ownership.shape) == ((18, 82), (18, 9, 9))
    for row, game in enumerate(games, 15):
        result, priors = engine.search(game, visits=1), np.zeros(82)
        for move in result.moves:
            priors[game.move_index(move.move)] = move.prior
        np.testing.assert_allclose(outputs.policy[row], priors, atol=2e-3)
        assert not outputs.policy[row, ~game.legal_mask()].any()
        assert outputs.value[row] == pytest.approx(2 * result.win_rate - 1, abs=1e-3)
        assert outputs.lead[row] == pytest.approx(result.lead, abs=1e-2)
        ownership = model.ownership(position_of(game), symmetry == "all")
        np.testing.assert_allclose(outputs.ownership[row], ownership, atol=1e-3)


def test_a_batch_shows_a_katago_network_what_superko_forbids():
    class Watching(StubEvaluator):
        def evaluate(self, inputs, rows):
            self.bans = inputs.planes[..., encode(game, KATAGO).names.index("ko ban")]
            return super().evaluate(inputs, rows)

    game, network = played(SUPERKO), Watching(KATAGO)
    evaluate_games(network, [game, game.copy(rules="japanese")])
    assert np.argwhere(network.bans).tolist() == [[0, 8, 1]]


@pytest.mark.parametrize("batch", [1, 4])
def test_games_and_planes_give_the_same_search(batch):
    def from_planes(planes):
        return by_stones(planes[:, 0], planes[:, 1])

    game = played("C3 B3 B2", size=5)
    engines = (
        engine_with(from_games, batch=batch),
        engine_with(from_planes, "alphago", batch=batch, symmetry="none"),
    )
    first, second = (engine.search(game, visits=80) for engine in engines)
    assert first == second
    assert pytest.approx(6 * first.tree.child("E5").P, rel=1e-2) == first.tree.child("C2").P
    for outputs in (engine.evaluate([game]) for engine in engines):
        assert outputs.policy[0, game.move_index("C2")] == pytest.approx(6 / 33)
        assert outputs.value[0] == -1 / 32
        assert np.isnan(outputs.lead).all() and np.isnan(outputs.ownership).all()


def test_the_evaluator_gets_whole_games_of_its_own_and_only_of_the_size_searched():
    seen = []

    def spoiling(games):
        seen.extend(tuple(game.moves) for game in games)
        assert {(game.size, game.komi) for game in games} == {(3, 0.5)}
        for game in games:
            game.undo()
        return even(games)

    game, engine = played("B2", size=3, komi=0.5), engine_with(spoiling, threads=2)
    engine.evaluate([game])
    assert engine.search(game, visits=60).visits == 60
    assert game.moves == [("black", "B2")] == [*{moves[0] for moves in seen}]
    assert len(set(seen)) > 40


def test_an_evaluator_that_learns_is_asked_again():
    value = [0.5]
    engine = engine_with(lambda games: (even(games)[0], value), reuse_tree=False)
    assert engine.search(Game(5), visits=1).win_rate == 0.75
    value[0] = -0.5
    assert engine.search(Game(5), visits=1).win_rate == 0.25


def test_with_no_knowledge_the_search_still_finds_the_pass_that_wins():
    game = played("B2 pass", size=3, rules="tromp-taylor")
    assert engine_with(even).search(game, visits=100).best_move == "pass"


@pytest.mark.parametrize(
    ("returned", "cause"),
    [
        (None, r"must return \(weights, values\), not None"),
        ((np.ones((1, 25)), [0]), r"shape \(1, 26\).*the pass, not \(1, 25\)"),
        ((np.ones((1, 26)), [[0]]), r"values must have the shape \(1,\)"),
        ((np.ones((1, 26)), [np.nan]), "values .* NaN"),
        ((np.full((1, 26), np.nan), [0]), "weights .* NaN"),
        ((np.full((1, 26), np.inf), [0]), "infinity"),
        ((-np.ones((1, 26)), [0]), "if they are logits"),
        ((np.ones((1, 26)), [-7]), "from -1 to 1, but one is -7"),
        (("C3", [0]), "not an array of numbers"),
    ],
)
def test_wrong_outputs_get_a_clear_error_and_the_engine_goes_on(returned, cause):
    answers = [returned, returned]
    engine = engine_with(lambda games: answers.pop() if answers else even(games))
    for call in (lambda: engine.search(Game(5), visits=5), lambda: engine.evaluate([Game(5)])):
        with pytest.raises(ModelError, match=cause):
            call()
    assert engine.search(Game(5), visits=5).visits == 5


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Engine(even), "give a function as evaluator="),
        (lambda: Engine("shipped", evaluator=even), "not both"),
        (lambda: Engine(evaluator="alphago"), "must be a function"),
        (lambda: Engine(encoder="alphago"), "goes with an evaluator"),
        (lambda: engine_with(even, "alpha"), "unknown encoder"),
        (lambda: engine_with(even, symmetry="all"), "takes planes"),
        (lambda: engine_with().evaluate(Game(5)), r"as in \[game\]"),
        (lambda: engine_with(reuse_tree=False).step(Game(5)), "reuse_tree"),
        (lambda: engine_with().step(Game(5)).tree.child("C3").child("A1"), "no child for A1"),
    ],
)
def test_bad_arguments_are_named(call, cause):
    with pytest.raises(KosumiError, match=cause):
        call()


@pytest.mark.parametrize(
    "settings", [{}, {"rollout_weight": 0.5, "fpu_reduction": None, "c_puct": 3}]
)
def test_each_step_goes_down_the_highest_q_plus_u(settings):
    game, engine = played("C3 B3", size=5), engine_with(**settings)
    before, deepest = engine.step(game).tree, 0
    for visits in range(2, 50):
        after = engine.step(game).tree
        assert visits == after.N
        old, new, depth = before, after, 0
        while old.children:
            old = max(old.children, key=lambda child: child.Q + child.u)
            new, depth = new.child(old.move), depth + 1
            assert new.N == old.N + 1
        assert (len(new.game.moves), new.game.moves[-1][1]) == (2 + depth, new.move)
        before, deepest = after, max(deepest, depth)
    assert deepest >= 3


def test_the_tree_keeps_the_two_means_apart():
    engine = engine_with(from_games, rollout_weight=0.25, score_weight=0)
    result = engine.search(played("C3", size=5), visits=60)
    root = result.tree
    assert sum(child.N for child in root.children) == root.N - 1 == 59
    assert sum(child.P for child in root.children) == pytest.approx(1)
    assert [child.N for child in root.children] == sorted(m.visits for m in result.moves)[::-1]
    for child in root.children:
        if child.N:
            assert pytest.approx(0.75 * child.value_mean + 0.25 * child.rollout_mean) == child.Q
            assert abs(child.value_mean) < 0.2
        if child.N == 1 and child.move != "pass":  # Each side then has one stone.
            assert (child.value_mean, abs(child.rollout_mean)) == (0, 1)
    assert (root.children[-1].value_mean, root.children[-1].children) == (None, [])


def test_a_tree_outlasts_later_searches_unless_too_many_lie_unread(monkeypatch):
    game, engine = Game(5), engine_with(from_games)
    results = []
    for _ in range(4):
        results.append(engine.search(game, visits=30))
        game.play(results[-1].best_move)
    assert (results[1].tree.N, len(results[1].tree.game.moves)) == (30, 1)
    monkeypatch.setattr("kosumi.mcts.tree_view.MOST_UNREAD_BYTES", 0)
    del engine
    for result in results[1::2]:
        assert max(move.visits for move in result.moves) == result.tree.children[0].N
    with pytest.raises(KosumiError, match="dropped to save memory"):
        _ = results[0].tree


def test_a_search_whose_result_is_let_go_copies_no_tree(monkeypatch):
    monkeypatch.setattr("kosumi.mcts.tree_view._copy", lambda _: pytest.fail("it was copied"))
    engine = engine_with(even)
    assert [engine.step(Game(5)).visits for _ in range(3)] == [1, 2, 3]


def test_a_result_is_still_plain_data():
    result = engine_with(even).search(Game(5), visits=5)
    assert json.loads(json.dumps(dataclasses.asdict(result)))["visits"] == 5
    stored = pickle.loads(pickle.dumps(result))
    assert stored == result
    with pytest.raises(KosumiError, match="has no tree"):
        _ = stored.tree


def test_the_tree_draws_its_best_moves_within_a_page():
    root = engine_with(from_games).search(played("E5"), visits=200).tree
    picture = ElementTree.fromstring(root._repr_svg_())
    texts = [element.text for element in picture.findall(".//{*}text")]
    assert {"root N=200", f"{root.children[0].move} N={root.children[0].N}"} <= {*texts}
    assert int(picture.get("width")) < 900
