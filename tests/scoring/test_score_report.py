"""Finishing a game that stops early, and the report of `kosumi score`."""

import json

from helpers import finished, played, refusal, run

from kosumi import Game
from kosumi.records.sgf import write_sgf
from kosumi.scoring.report import score_game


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
