"""Manners: passing, resigning, counting and the clock."""

import dataclasses

import pytest
from helpers import finished, played

from kosumi import Game, KosumiError, MoveResult, SearchResult
from kosumi.game.clock import Clock
from kosumi.players.counting import count
from kosumi.players.named import make_player
from kosumi.players.passing import move_or_pass
from kosumi.players.spec import parse_player


def choice(game, player="kosumi:visits=200,resign_below=0"):
    return make_player(parse_player(player, {"seed": 1})).choose(game)


@pytest.mark.parametrize("player", ["kosumi:visits=200", "policy", "rollouts:visits=2000"])
@pytest.mark.parametrize("rules", ["chinese", "japanese"])
@pytest.mark.parametrize("dead", [[], [("white", "C2")]])
def test_it_passes_back_when_the_game_is_over(player, rules, dead):
    game = finished(add=dead, rules=rules, to_play="white")
    game.play("pass")
    assert choice(game, player) == "pass"


def test_it_passes_first_when_nothing_is_left():
    assert choice(finished()) == choice(finished(to_play="white")) == "pass"


@pytest.mark.parametrize("komi", [0.5, 30.5])
def test_it_takes_the_last_point_however_the_game_stands(komi):
    assert choice(finished(remove=["E1"], komi=komi)) == "E1"


@pytest.mark.parametrize("moves", ["pass", "E5 pass", "E5 C3 G3 pass", "E5 pass pass"])
def test_an_early_pass_does_not_end_the_game(moves):
    assert choice(played(moves)) != "pass"


def test_it_does_not_run_a_lost_ladder():
    black, white = ["J10", "K11", "L9", "L10"], ["K10", "Q16", "Q4", "D16"]
    assert choice(Game(19, black=black, white=white, to_play="white")) != "K9"


@pytest.mark.parametrize("size", [2, 5, 9])
def test_a_game_against_itself_ends_with_the_groups_alive(model, size):
    game, player = Game(size), make_player(parse_player("kosumi:visits=30,resign_below=0,seed=1"))
    while not game.is_over:
        game.play(player.choose(game))
        assert len(game.moves) < 80 + size * size  # Captures on 2x2 go round and round.
    assert size == 2 or count(game, model).alive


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
    game.play(player._search.run(game, 1).best_move)
    assert player._search.run(game, 1).visits > 10


def test_dead_stones_are_found(model):
    counted = count(finished(add=[("white", "C2"), ("black", "G8")]), model)
    assert (sorted(counted.dead), counted.margin, counted.seki) == ([["C2"], ["G8"]], 1.5, [])


def test_seki_is_found(model):
    game = Game.from_diagram(
        """
        7 . X . X O . O
        6 X X X X O O O
        5 X X X X O . O
        4 X X X X O O O
        3 O O O O X X O
        2 O O O . X X O
        1 O O O . X X O
          A B C D E F G
        """
    )
    counted = count(game, model)
    assert (sorted(map(len, counted.seki)), counted.dead, counted.neutral) == ([6, 10], [], [])


def test_a_seki_with_an_eye_each_is_found(model):
    game = Game.from_diagram(
        """
        7 . X . O . O X
        6 X X X O O O X
        5 O O O X X X X
        4 . . O X . . .
        3 . . O X . . .
        2 . . O X . . .
        1 . . O X . . .
          A B C D E F G
        """
    )
    counted = count(game, model)
    assert (sorted(map(len, counted.seki)), counted.dead) == ([4, 5], [])


def test_it_does_not_pass_into_a_loss_when_the_search_sees_a_win(model):
    game = finished(komi=9.5, to_play="white")
    game.play("pass")
    tesuji = MoveResult(move="G2", visits=99, prior=0.5, win_rate=0.9, lead=2, variation=("G2",))
    result = SearchResult(best_move="G2", win_rate=0.9, lead=2, visits=100, moves=(tesuji,))
    assert move_or_pass(game, result, model) == "G2"
    assert move_or_pass(game, dataclasses.replace(result, win_rate=0.1), model) == "pass"


def test_the_clock_never_runs_out():
    for main, period, stones in [(60, 0, 0), (0, 10, 1), (30, 20, 5), (1, 2, 1)]:
        clock, main_left, period_left, stones_left = (
            Clock(main, period, stones),
            main,
            period,
            stones,
        )
        for move in range(150):
            taken = clock.allowance(361 - 2 * move) + 0.02
            clock.spend(taken)
            overtime, main_left = taken - main_left, max(0, main_left - taken)
            if overtime > 0:
                period_left, stones_left = period_left - overtime, stones_left - 1
                assert period_left > 0
                if stones_left == 0:
                    period_left, stones_left = period, stones
        assert main_left < main / 4 + 0.01


def test_the_clock_takes_the_referees_word():
    clock = Clock(600, 30, 5)
    clock.report(0, 0)
    assert 5 < clock.allowance(300) < 6
    clock.report(2, 1)
    assert 1.5 < clock.allowance(300) < 2


def test_a_players_own_settings_go_before_the_flags():
    spec = parse_player("kosumi:lambda=0.5,visits=9,cache=off", {"seconds": 2, "threads": 3}, True)
    settings = spec.settings
    assert (settings.rollout_weight, settings.visits, settings.cache) == (0.5, 9, False)
    assert (settings.seconds, settings.threads) == (None, 3)
    assert parse_player("kosumi:visits=9", {"seconds": 2}).settings.seconds == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("leela", "unknown player"),
        ("kosumi:visit=1", "did you mean visits"),
        ("kosumi:visits=many", "visits must be a whole number"),
        ("kosumi:seconds=nan", "seconds must be at least 0"),
        ("kosumi:visits", "key=value"),
        ("gtp:", "missing"),
        ("gtp:no-such-engine --mode gtp", "no such program"),
    ],
)
def test_a_bad_player_is_refused(text, cause):
    with pytest.raises(KosumiError, match=cause):
        parse_player(text)
