"""The players that search: resigning, pondering, handicap play and the levels."""

import pytest
from helpers import played, refusal, talk

from kosumi import Game, KosumiError, SearchSettings
from kosumi.mcts.search import Search
from kosumi.players.levels import LEVELS
from kosumi.players.registry import make_player
from kosumi.players.spec import parse_player


def choice(game, player="kosumi:visits=200,resign_below=0"):
    return make_player(parse_player(player, {"seed": 1})).choose(game)


def test_it_does_not_run_a_lost_ladder():
    black, white = ["J10", "K11", "L9", "L10"], ["K10", "Q16", "Q4", "D16"]
    assert choice(Game(19, black=black, white=white, to_play="white")) != "K9"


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
