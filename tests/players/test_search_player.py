"""The player that searches: resigning, pondering and handicap play."""

from types import SimpleNamespace

import pytest
from helpers import played

from kosumi import Game, SearchSettings
from kosumi.game.clock import Clock, TimeControl
from kosumi.mcts.search import Search
from kosumi.nn.backends.stub import StubEvaluator
from kosumi.players import time_management
from kosumi.players.player import MoveLimits
from kosumi.players.registry import make_player
from kosumi.players.search import SearchPlayer
from kosumi.players.spec import parse_player


def test_it_resigns_a_lost_game_but_not_at_the_first_doubt():
    game, player = Game(9, komi=150), make_player(parse_player("kosumi:visits=20,seed=1"))
    while (move := player.choose(game)) != "resign":
        game.play(move)
        assert not game.is_over
    assert (game.to_play, 24 < len(game.moves) < 36) == ("black", True)


def test_pondering_serves_the_next_move():
    player, game = make_player(parse_player("kosumi:seed=1")), played("E5")
    turns = iter(range(100, -1, -1))
    player.ponder(game, lambda: not next(turns))
    game.play(player.search.run(game, 1).best_move)
    assert player.search.run(game, 1).visits > 10


@pytest.mark.parametrize("early_stop", ["on", "off"])
def test_an_early_stop_ends_a_search_whose_move_is_decided(stub_model, monkeypatch, early_stop):
    """Here a visit takes a second, and with no exploration one move gets nearly all of them."""
    text = f"kosumi:seconds=400,visits=400,c_puct=0,fpu_reduction=9,early_stop={early_stop},seed=1"
    player = SearchPlayer(stub_model, parse_player(text).settings)
    clock = SimpleNamespace(monotonic=lambda: player.search.top_moves().visits)
    monkeypatch.setattr(time_management, "time", clock)
    player.choose(Game(9))
    assert clock.monotonic() in (range(200, 230) if early_stop == "on" else [400])


def test_on_a_clock_a_slow_network_is_left_time_to_decide_on_a_pass(stub_model, monkeypatch):
    slow = StubEvaluator()
    slow.capabilities = slow.capabilities._replace(is_strong_judge=True)
    player = SearchPlayer(stub_model.with_evaluator(slow), parse_player("kosumi:visits=4").settings)
    monkeypatch.setattr("timeit.repeat", lambda *_, **__: [0.1])  # The seconds of an evaluation.
    limits, run = [], player.search.run
    monkeypatch.setattr(player.search, "run", lambda *a, **k: limits.append(a) or run(*a, **k))
    player.choose(Game(9), MoveLimits(Clock(TimeControl(period=5))))
    assert 2.5 < limits[0][2] < 5 - 10 * 0.1


def test_win_rates_follow_komi(model):
    search = Search(model, SearchSettings(seed=1))
    rates = [search.run(played("E5 C3", komi=komi), 30).win_rate for komi in (-20, 0.5, 7.5, 30)]
    assert rates == sorted(rates, reverse=True)
    assert rates[0] > 0.8 > 0.2 > rates[-1]


def test_white_plays_on_against_nine_stones():
    game = Game(19, komi=0.5, handicap=9)
    player = make_player(parse_player("kosumi:visits=16,seed=1"))
    for _ in range(20):
        game.play(player.choose(game))
    on_the_edge = [m for _, m in game.moves if m[0] in "AT" or int(m[1:]) in (1, 19)]
    assert len(on_the_edge) <= 1  # A hane may be right.
