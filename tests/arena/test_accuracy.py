"""Measuring a model on game records."""

import json

import pytest

from kosumi import Game, KosumiError
from kosumi.players.registry import make_player
from kosumi.players.spec import parse_player
from kosumi.records.sgf import write_sgf


def test_evaluate_tells_its_own_moves_from_random_ones(tmp_path, command):
    def evaluate(player):
        game, mover = Game(9), make_player(parse_player(player))
        for _ in range(30):
            game.play(mover.choose(game))
        (tmp_path / "a.sgf").write_text(write_sgf(game, RE="B+R") + "(;B[", encoding="utf-8")
        return json.loads(command("evaluate", tmp_path, "--json").out)

    own, other = evaluate("policy:symmetry=none"), evaluate("random:seed=1")
    assert own["move_accuracy"] > 0.95 > 0.2 > other["move_accuracy"]
    assert (own["games"], own["positions"]) == (1, 30)
    assert "a.sgf, game 2: the record is cut short" in own["unusable"][0]
    with pytest.raises(KosumiError, match="no such file"):
        command("evaluate", tmp_path / "none")
