"""The end of the game: dead stones, seki, the sum, and `kosumi score`."""

import json

import pytest
from helpers import finished, played, refusal, run

from kosumi import Game
from kosumi.records.sgf import write_sgf
from kosumi.scoring.dead_stones import score_position
from kosumi.scoring.report import score_game


def test_dead_stones_are_found(model):
    counted = score_position(finished(add=[("white", "C2"), ("black", "G8")]), model)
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
    counted = score_position(game, model)
    assert (sorted(map(len, counted.seki)), counted.dead, counted.dame) == ([6, 10], [], [])


def test_a_seki_between_small_chains_is_found(model):
    game = Game.from_diagram(
        """
        7 . X X X . O X
        6 O O O O O O X
        5 X X X X X X X
        4 . . . . . . .
        3 . . . . . . .
        2 . . . . . . .
        1 . . . . . . .
          A B C D E F G
        """
    )
    counted = score_position(game, model)
    assert (sorted(map(len, counted.seki)), counted.dead) == ([3, 7], [])


def test_a_stone_in_atari_that_can_be_connected_is_not_dead(model):
    game = Game.from_diagram(
        """
        9 . X . X X O . O .
        8 X X X X X O O O O
        7 . X . X X X O . O
        6 X X X X O O O O O
        5 . X . . X O . O .
        4 X X X X O O O O O
        3 . X . X X X O . O
        2 X X X X X O O O O
        1 . X . X X O . O .
          A B C D E F G H J
        """
    )
    assert score_position(game, model).dead == []


@pytest.mark.parametrize("rules", ["chinese", "japanese"])
def test_eyes_in_seki_count_only_by_area(model, rules):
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
        """,
        rules=rules,
    )
    counted, eye = score_position(game, model), rules == "chinese"
    score = counted.score
    assert (sorted(map(len, counted.seki)), counted.dead) == ([4, 5], [])
    assert (score.black.territory, score.white.territory) == (12 + eye, 8 + eye)
    assert game.score(seki=["B7", "D7"]) == score.margin


def test_a_false_eye_is_no_territory(model):
    game = Game.from_diagram(
        """
        7 . . X O . . .
        6 . . X O . . .
        5 . . X O . . .
        4 . . X O . . .
        3 . . X O . . .
        2 . . X O O . .
        1 . X . X O . .
          A B C D E F G
        """,
        rules="japanese",
    )
    assert score_position(game, model).score.black.territory == 13


def test_tromp_taylor_takes_no_stones_off(model):
    counted = score_position(finished(add=[("white", "C2")], rules="tromp-taylor"), model)
    assert (counted.dead, counted.margin) == ([], 45 - 8 - 37 - 7.5)


def test_the_last_neutral_point_is_played_unless_both_have_passed(model):
    game = finished(remove=["E1"], komi=0.5)
    game = Game.from_diagram(str(game).replace(" 1 . X . . .", " 1 . X . X ."), komi=0.5)
    sheet = score_game(game, model)
    assert (sheet["added_moves"][0], sheet["result"]) == (("black", "E1"), "B+8.5")
    game.play("pass")
    game.play("pass")
    assert score_game(game, model)["result"] == "B+7.5"


def test_a_game_that_has_hardly_begun_gets_an_estimate(model):
    sheet = score_game(played("E5"), model)
    assert (sheet["finished"], abs(sheet["margin"]) < 15, sheet["margin"] % 1) == (False, True, 0.5)


def test_the_score_command_shows_the_sum(tmp_path):
    path = tmp_path / "game.sgf"
    game = finished(add=[("white", "C2")], rules="japanese", komi=6.5)
    path.write_text(write_sgf(game, RE="B+3.5"), encoding="utf-8")
    text = run("score", path).stdout
    assert " 2 b X o b X O w O w" in text
    assert "Black: 24 territory + 1 prisoners = 25" in text
    assert "White: 16 territory + 0 prisoners + 6.5 komi = 22.5" in text
    sheet = json.loads(run("score", path, "--json", "--rules", "chinese", "--alive", "c2").stdout)
    assert (sheet["dead"], sheet["result"], sheet["white"]["stones"]) == ([], "W+6.5", 21)
    assert "no stone on A1" in refusal("score", path, "--dead", "A1")
    assert "no game number 2" in refusal("score", path, "--game", 2)
