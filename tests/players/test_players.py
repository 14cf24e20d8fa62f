"""Manners: passing, resigning and handicap play."""

import dataclasses

import pytest
from helpers import finished, played, refusal, talk

from kosumi import Game, KosumiError, SearchSettings
from kosumi.mcts.search import Search
from kosumi.players.levels import LEVELS
from kosumi.players.passing import move_or_pass
from kosumi.players.registry import make_player
from kosumi.players.spec import parse_player
from kosumi.scoring.dead_stones import score_position


def choice(game, player="kosumi:visits=200,resign_below=0"):
    return make_player(parse_player(player, {"seed": 1})).choose(game)


@pytest.mark.parametrize("player", ["kosumi:visits=200", "policy", "rollouts:visits=2000"])
@pytest.mark.parametrize("rules", ["chinese", "japanese"])
@pytest.mark.parametrize("dead", [[], [("white", "C2")]])
def test_it_passes_back_when_the_game_is_over(player, rules, dead):
    game = finished(add=dead, rules=rules, to_play="white")
    game.play("pass")
    assert choice(game, player) == "pass"


def test_by_territory_it_fills_none_though_the_search_would(model):
    game = finished(rules="japanese", komi=8.5)  # Lost by half a point, which the search doubts.
    search = Search(model, SearchSettings(seed=1))
    hopeful = dataclasses.replace(search.run(game, 100), best_move="C2", win_rate=0.6)
    assert move_or_pass(game, hopeful, search) == "pass"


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
    assert size == 2 or score_position(game, model).alive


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


def test_it_does_not_pass_into_a_loss_when_the_search_sees_a_win(model):
    game = finished(komi=9.5, to_play="white")
    game.play("pass")
    search = Search(model, SearchSettings())
    result = dataclasses.replace(search.run(game, 1), best_move="G2", win_rate=0.9, lead=2)
    assert move_or_pass(game, result, search) == "G2"
    assert move_or_pass(game, dataclasses.replace(result, win_rate=0.1), search) == "pass"


@pytest.mark.parametrize(("its_win_rate", "played"), [(0.89, "E1"), (0.7, "C2")])
def test_a_neutral_point_does_not_replace_a_move_that_wins_more_often(model, its_win_rate, played):
    game = finished(add=[("black", "D1")], remove=["E1"])
    search = Search(model, SearchSettings(seed=1))
    result = search.run(game, 1)
    moves = {move.move: move for move in result.moves}
    fill = dataclasses.replace(moves["C2"], visits=90, win_rate=0.9)
    dame = dataclasses.replace(moves["E1"], visits=10, win_rate=its_win_rate)
    result = dataclasses.replace(result, best_move="C2", moves=(fill, dame))
    assert move_or_pass(game, result, search) == played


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


@pytest.mark.parametrize(
    ("said", "level"),
    [
        *(("beginner", "25k"), ("30 kyu", "25k"), ("16K", "17k")),
        *(("1k", "2k"), ("1 dan", "kosumi:visits=200"), ("2d", "full")),
    ],
)
def test_any_rank_names_the_nearest_level(said, level):
    assert parse_player(said).settings == parse_player(level).settings


@pytest.mark.parametrize("level", list(LEVELS)[:5])
def test_a_weak_level_varies_its_opening_but_stays_off_the_edge(level):
    player = make_player(parse_player(f"{level}:seed=1"))
    moves = {player.choose(played("Q16 D4", 19)) for _ in range(30)}
    assert len(moves) > 1
    assert not [move for move in moves if move[0] in "AT" or int(move[1:]) in (1, 19)]


@pytest.mark.parametrize(("flag", "visits"), [(10, 10), (1000, 48), (None, 48)])
def test_the_tighter_of_a_levels_visits_and_the_flags_holds(flag, visits):
    assert parse_player("2k", {"visits": flag}).settings.visits == visits


def test_a_level_is_a_flag_too():
    assert len(talk("boardsize 9;genmove b", "--level", "20k")[1]) == len("= E5")
    assert "unknown level 'strong'" in refusal("gtp", "--level", "strong")
    assert "not both" in refusal("gtp", "--level", "5k", "--player", "policy")
