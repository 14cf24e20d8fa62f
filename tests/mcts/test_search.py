"""The search: its bookkeeping, its switches and its moves."""

import dataclasses
import itertools

import numpy as np
import pytest
from helpers import played, random_game

from kosumi import Engine, Game, KosumiError, Rules, SearchSettings
from kosumi.bench.signatures import sample_game
from kosumi.mcts.dirichlet_noise import add_dirichlet_noise
from kosumi.mcts.search import Search
from kosumi.mcts.settings import PAPER
from kosumi.mcts.tree import UNDER_WAY
from kosumi.nn.backends.stub import StubEvaluator
from kosumi.nn.evaluator import Evaluator

NO_NETWORK = SearchSettings(rollout_weight=1, priors="tree")

# Whoever plays first captures the other's cutting stones.
RACE = """
    9 . . . . . . . . .
    8 . . . X O . . . .
    7 . . X O X O . . .
    6 . . X O X O . . .
    5 . . X O X O . . .
    4 . . X O X O . . .
    3 . . X . . O . . .
    2 . . X X O O . . .
    1 . . . . . . . . .
      A B C D E F G H J
"""


class Counting(Evaluator):
    """Counts the positions that another evaluator sees. Only Python can call it."""

    def __init__(self, inner):
        self.inner, self.rows = inner, 0
        self.encoder, self.capabilities = inner.encoder, inner.capabilities

    def evaluate(self, inputs, rows, policy=True, value=True):
        self.rows += rows
        return self.inner.evaluate(inputs, rows, policy, value)


def search(model, settings=None, **changes):
    return Search(model, dataclasses.replace(settings or SearchSettings(), **{"seed": 1} | changes))


def check_tree(tree, exact=True):
    """With `exact`, every visit to a node but the first went on to one of its children."""
    nodes = tree.nodes[: tree.used.nodes]
    assert not nodes.virtual_losses.any()
    assert UNDER_WAY not in {*nodes.expansion, *nodes.evaluation}
    below = np.bincount(nodes.parent, nodes.visits, len(nodes))[1:]
    nodes, expanded = nodes[1:], nodes.edge_count[1:] > 0
    assert (below[expanded] < nodes.visits[expanded]).all()
    assert not exact or (below[expanded] == nodes.visits[expanded] - 1).all()
    children = nodes[nodes.parent > 0]
    slots = tree.nodes.first_edge[children.parent] + children.edge_index
    assert sorted(slots) == np.flatnonzero(tree.edges.tried[: tree.used.edges]).tolist()


@pytest.mark.parametrize(
    ("settings", "visits"),
    [
        (SearchSettings(rollout_weight=0), 1000),
        (SearchSettings(rollout_weight=0.5, placeholder_priors=True, batch=8), 1000),
        (SearchSettings(rollout_weight=0.5, virtual_loss=0), 500),
        (NO_NETWORK, 10_000),
    ],
)
def test_visits_add_up_after_many_threads(stub_model, settings, visits):
    threaded = search(stub_model, settings, threads=8)
    result = threaded.run(played("D4 C3", size=7), visits)
    assert result.visits == visits == 1 + sum(move.visits for move in result.moves)
    check_tree(threaded.tree)
    nodes = threaded.tree.nodes[1 : threaded.tree.used.nodes]
    assert (nodes.rollouts == nodes.visits * (settings.rollout_weight > 0)).all()
    assert nodes[0].values == pytest.approx(visits * (settings.rollout_weight < 1), rel=0.01)


@pytest.mark.parametrize(
    "settings",
    [
        SearchSettings(),
        PAPER,
        NO_NETWORK,
        SearchSettings(priors="tree"),
        SearchSettings(rollout_weight=1),
        SearchSettings(rollout_weight=0, expansion_threshold=3, symmetry="all", int8=False),
        SearchSettings(rollout_weight=1, priors="uniform", rollouts="uniform"),
    ],
)
@pytest.mark.parametrize(("colour", "move"), [("black", "D3"), ("white", "E3")])
def test_every_variant_wins_a_capturing_race(settings, colour, move):
    game = Game.from_diagram(RACE, to_play=colour, komi=0.5)
    visits = 100 if settings.symmetry == "all" else 400 if settings.priors == "network" else 1500
    engine = Engine(settings=dataclasses.replace(settings, seed=1))
    result = engine.search(game, visits=visits * (1 if settings.uses_network else 5))
    assert result.best_move == move
    assert result.win_rate > 0.55


@pytest.mark.parametrize(
    "change",
    [
        {"rollout_weight": 0.1},
        {"c_puct": 3},
        {"fpu_reduction": None},
        {"score_weight": 0},
        {"priors": "tree"},
        {"prior_temperature": 0.67},
        {"expansion_threshold": 5},
        {"rollouts": "uniform"},
        {"last_good_reply": 0},
        {"symmetry": "none"},
        {"virtual_loss": 3},
        {"batch": 2},
        {"seed": 2},
    ],
)
def test_each_setting_changes_the_search(stub_model, change):
    def visits(**changes):
        usual = {"rollout_weight": 0.5, "batch": 4}
        result = search(stub_model, **usual | changes).run(sample_game(9, 4), 150)
        return [(move.move, move.visits, move.win_rate) for move in result.moves]

    assert visits() == visits() != visits(**change)


def test_caution_plays_the_well_visited_move_with_the_best_lower_bound(stub_model):
    surprises = 0
    for moves, seed in itertools.product(range(12), range(5)):
        cautious = search(stub_model, caution=1.96, score_weight=0, c_puct=3, seed=seed)
        result = cautious.run(sample_game(9, moves), 60)
        most = max(result.moves, key=lambda move: move.visits)
        trusted = [move for move in result.moves if move.visits >= 0.15 * most.visits]
        safest = max(trusted, key=lambda move: move.least_win_rate)
        assert result.best_move == result.moves[0].move == safest.move
        surprises += safest.visits < most.visits
    assert surprises


def test_the_clock_watches_the_move_that_would_be_played(stub_model):
    surprises = 0
    for moves, seed in itertools.product(range(12), range(3)):
        engine = search(stub_model, c_puct=3, seed=seed)
        best, rival = engine.run(sample_game(9, moves), 60).moves[:2]
        assert engine.top_moves()[:3] == (60, best.visits, rival.visits)
        surprises += best.visits < rival.visits
    assert surprises


def test_a_result_shows_the_networks_own_priors_at_any_temperature(stub_model):
    def priors(temperature):
        result = search(stub_model, prior_temperature=temperature).run(sample_game(9, 8), 1)
        return {move.move: move.prior for move in result.moves}

    assert priors(0.67) == pytest.approx(priors(1), abs=1e-5)
    assert priors(2) == pytest.approx(priors(1), abs=1e-5)


@pytest.mark.parametrize("changes", [{}, {"rollout_weight": 0.5, "symmetry": "all"}])
def test_the_loop_in_kernels_and_the_loop_in_python_search_alike(model, changes):
    by_steps = model.with_evaluator(Counting(model.evaluator))
    both = [search(each, batch=3, **changes) for each in (model, by_steps)]
    first, second = (each.run(sample_game(9), 200) for each in both)
    assert first.moves == second.moves
    assert by_steps.evaluator.rows > 100


def test_placeholder_priors_are_replaced_by_the_networks(stub_model):
    def priors(**changes):
        result = search(stub_model, symmetry="none", **changes).run(sample_game(9), 50)
        return {move.move: pytest.approx(move.prior, abs=1e-4) for move in result.moves}

    assert priors(placeholder_priors=True, batch=8) == priors() != priors(priors="tree")


def test_the_average_of_all_symmetries_is_symmetric(model):
    result = search(model, symmetry="all").run(Game(9), 1)
    priors = [move.prior for move in result.moves if move.move in ("C4", "D3", "G6", "F7", "C6")]
    assert priors == pytest.approx([priors[0]] * 5, rel=0.01)
    assert sum(move.prior for move in result.moves) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("rules", ["chinese", "aga", "japanese", "tromp-taylor"])
def test_the_search_offers_exactly_the_legal_moves(stub_model, rules):
    searcher = search(stub_model, NO_NETWORK, memory_mb=4)
    for size in (2, 3, 4):
        for game in random_game(size, 60, seed=size, rules=rules):
            result = searcher.run(game, 40)
            assert sorted(move.move for move in result.moves) == sorted(game.legal_moves())
            line = game.copy()
            for move in result.moves[0].variation:
                line.play(move)


def test_it_finds_the_value_of_3x3_when_every_stone_counts(model):
    game = Game(3, komi=8.5, rules=Rules(dead_stones="captured"))
    result = search(model, NO_NETWORK).run(game, 20_000)
    assert (result.best_move, result.win_rate > 0.9) == ("B2", True)


def test_the_tree_is_kept_only_while_the_game_goes_on(stub_model):
    searcher, game = search(stub_model), sample_game(9)
    best = searcher.run(game, 300).moves[0]
    game.play(best.move)
    assert searcher.run(game, 1).visits == best.visits > 1
    check_tree(searcher.tree)
    for change in (lambda: setattr(game, "komi", 0.5), game.undo, lambda: game.play("A9", "black")):
        searcher.run(game, 300)
        change()
        assert searcher.run(game, 1).visits == 1
    assert searcher.run(game.copy(to_play="black"), 1).visits == 1
    forgetful = search(stub_model, reuse_tree=False)
    assert [forgetful.run(game, visits).visits for visits in (50, 1)] == [50, 1]


@pytest.mark.parametrize("cache", [True, False])
def test_the_cache_spares_the_network(model, cache):
    counting = Counting(StubEvaluator())
    searcher = search(
        model.with_evaluator(counting), cache=cache, reuse_tree=False, symmetry="none"
    )
    for _ in range(2):
        searcher.run(sample_game(9), 100)
    assert (counting.rows < 120) == cache


@pytest.mark.parametrize("threads", [1, 4])
def test_a_full_tree_makes_room_and_goes_on(model, threads):
    # With the usual c_puct, a few unlucky rollouts can hide the best move for thousands of visits.
    searcher = search(model, NO_NETWORK, memory_mb=1, threads=threads, c_puct=3)
    result = searcher.run(Game.from_diagram(RACE, komi=0.5), 15_000)
    assert (result.visits, result.best_move) == (15_000, "D3")
    assert searcher.tree.nodes.nbytes + searcher.tree.edges.nbytes <= 2**20
    check_tree(searcher.tree, exact=False)


def test_an_interrupted_search_leaves_a_usable_engine(stub_model):
    searcher, calls = search(stub_model, threads=2), iter(range(20))
    with pytest.raises(StopIteration):
        searcher.run(Game(9), stop=lambda: next(calls) < 0)
    assert searcher.run(Game(9), 50).visits == 50
    check_tree(searcher.tree)


def test_with_no_time_there_is_still_a_move():
    assert Engine().search(Game(9), seconds=0).visits == 1


def test_bad_settings_name_the_cause():
    with pytest.raises(KosumiError, match="rollout_weight must be from 0 to 1"):
        SearchSettings(rollout_weight=2)
    with pytest.raises(KosumiError, match="priors must be one of"):
        SearchSettings(priors="best")
    with pytest.raises(KosumiError, match="visits must be at least 1"):
        Engine().search(Game(9), visits=0)


@pytest.mark.parametrize(
    "call",
    [
        lambda: Engine(settings={}),
        lambda: Engine(model=7),
        lambda: Engine().search("E5"),
        lambda: Engine().search(Game(9), visits="many"),
        lambda: Engine().search(Game(9), seconds=float("nan")),
    ],
)
def test_a_bad_argument_of_the_engine_is_a_kosumi_error(call):
    with pytest.raises(KosumiError):
        call()


def test_a_huge_limit_leaves_the_search_to_the_other():
    assert Engine().search(Game(9), visits=3, seconds=10**400).visits == 3
    assert Engine().search(Game(9), visits=10**400, seconds=0).visits == 1


def test_dirichlet_noise_takes_a_quarter_of_the_priors_and_falls_on_few_moves(stub_model):
    searcher, shares = search(stub_model, reuse_tree=False), []
    for seed in range(20):
        searcher.run(Game(19), 1)
        priors = searcher.tree.edges.prior[1:363]
        before = priors.copy()
        add_dirichlet_noise(searcher.tree, np.random.default_rng(seed), np.array([False]))
        assert (priors == before).all()
        add_dirichlet_noise(searcher.tree, np.random.default_rng(seed), np.array([True]))
        noise = (priors - 0.75 * before) / 0.25
        assert (noise.sum(), noise.min() > -1e-6) == (pytest.approx(1, abs=1e-4), True)
        shares.append((noise**2).sum())
    assert np.mean(shares) == pytest.approx(1.03 / 11.83, rel=0.25)  # From the Dirichlet's moments.
