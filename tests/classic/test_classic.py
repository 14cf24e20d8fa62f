"""The searches from before deep networks, and tuning by play."""

import math

import numpy as np
import pytest
from helpers import LocalClient, played, random_game, refusal
from mcts.test_search import RACE, check_tree

from kosumi import Game, Rules
from kosumi.arena.match import Match, MatchSettings
from kosumi.board.geometry import PASS
from kosumi.classic.alphabeta import AlphaBeta
from kosumi.game.game import position_of
from kosumi.mcts.settings import never
from kosumi.mcts.tree import edges_of
from kosumi.players.registry import make_player
from kosumi.players.simple import sensible_moves
from kosumi.players.spec import CLASSIC, parse_player
from kosumi.workers.pool import LocalWorkers


def analysis_search(name):
    return make_player(parse_player(name, {"seed": 1})).search


def minimax(game, depth):
    if not depth or game.is_over:
        return game.score() * (1 if game.to_play == "black" else -1)
    margins = []
    for move in [*sensible_moves(game), "pass"]:
        (after := game.copy()).play(move)
        margins.append(-minimax(after, depth - 1))
    return max(margins)


@pytest.mark.parametrize("seed", range(8))
def test_alpha_beta_agrees_with_minimax(seed):
    *_, game = random_game(3, 3 + seed, seed, komi=0, rules=Rules(ko="simple"))
    moves = [*sensible_moves(game).values(), PASS]
    for table_bytes in (1, 1 << 16):
        reading = AlphaBeta(table_bytes).read(position_of(game).board, moves, 5, math.inf, never)
        assert (reading.margin, reading.depth) == (minimax(game, 5), 5)


@pytest.mark.parametrize("name", CLASSIC)
def test_each_method_plays_through_gtp(name, capsys):
    limit = {"random": "", "alphabeta": "depth=2,"}.get(name, "visits=50,")
    client = LocalClient(f"{name}:{limit}seed=1")
    assert played(f"C3 {client('boardsize 5;play b C3;genmove w')}", size=5).moves
    assert "Failed" not in capsys.readouterr().err  # The table would move in its place.


@pytest.mark.parametrize(
    "name", ["uct", "amaf", "smaf", "rave", "rave:schedule=simple", "root-parallel"]
)
def test_each_tree_search_wins_the_race(name):
    search = analysis_search(name)
    result = search.run(Game.from_diagram(RACE), 6000)
    assert (result.best_move, result.visits) == ("D3", 6000)
    check_tree(search.tree, exact=False)


def test_uct_tries_every_move_before_any_twice():
    assert {move.visits for move in analysis_search("uct").run(Game(5), 1 + 26).moves} == {1}


@pytest.mark.parametrize(
    ("name", "least", "most"), [("rave:", 5, 13), ("rave:first_moves=2", 1, 3)]
)
def test_a_result_is_shared_among_the_movers_moves(name, least, most):
    search = analysis_search(f"{name},prior_visits=0")
    search.run(Game(5, komi=-30), 300)
    shared = search._uct.amaf[edges_of.py_func(search.tree.nodes[1])]
    assert least < shared["count"].sum() / 300 < most
    np.testing.assert_array_equal(shared["wins"], shared["count"])  # Black cannot lose.


def test_a_full_tree_goes_on():
    search = analysis_search("rave:memory_mb=1")
    assert search.run(Game(9), 5000).visits == 5000


def test_rave_beats_uct_at_equal_simulations():
    players = [parse_player(name, {"visits": 300}) for name in ("rave", "uct")]
    match = Match(players, MatchSettings(size=7, games=12))
    match.play(LocalWorkers(1))
    assert match.score().wins >= 9


def test_uct_refuses_a_network():
    assert "no network" in refusal("gtp", "--player", "uct:priors=network")
