"""Ranks as the names of players."""

import pytest
from helpers import played, refusal, talk

from kosumi.players.levels import LEVELS
from kosumi.players.registry import make_player
from kosumi.players.spec import parse_player


@pytest.mark.parametrize(
    ("said", "level"),
    [
        *(("beginner", "30k"), ("35 kyu", "30k"), ("16K", "17k")),
        *(("1k", "2k"), ("5 dan", "kosumi:visits=200"), ("7d", "full")),
    ],
)
def test_any_rank_names_the_nearest_level(said, level):
    assert parse_player(said).settings == parse_player(level).settings


@pytest.mark.parametrize("level", [name for name in LEVELS if "temperature" in LEVELS[name]])
def test_a_weak_level_varies_its_opening_but_stays_off_the_edge(level):
    player = make_player(parse_player(f"{level}:seed=1"))
    moves = {player.choose(played("Q16 D4", 19)) for _ in range(30)}
    assert len(moves) > 1
    assert not [move for move in moves if move[0] in "AT" or int(move[1:]) in (1, 19)]


@pytest.mark.parametrize(("flag", "visits"), [(10, 10), (1000, 48), (None, 48)])
def test_the_tighter_of_a_levels_visits_and_the_flags_holds(flag, visits):
    assert parse_player("4d", {"visits": flag}).settings.visits == visits


def test_a_level_is_a_flag_too():
    assert len(talk("boardsize 9;genmove b", "--level", "20k")[1]) == len("= E5")
    assert "unknown level 'strong'" in refusal("gtp", "--level", "strong")
    assert "not both" in refusal("gtp", "--level", "5k", "--player", "policy")
