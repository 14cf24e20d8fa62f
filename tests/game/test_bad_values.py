"""A bad value for `Game` or `Rules` raises KosumiError and changes nothing."""

import itertools

import numpy as np
import pytest
from helpers import played

from kosumi import Game, KosumiError, Rules


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda game: game.play("E5"), "occupied"),
        (lambda game: game.play("K1"), "not on a 9x9 board"),
        (lambda game: game.play("I1"), "not a move"),
        (lambda game: game.play((3, 3)), "not a move"),
        (lambda game: game.play("A1", "red"), "not a colour"),
        (lambda game: setattr(game, "komi", float("nan")), "komi"),
        (lambda game: game.score(dead=["A1"]), "no stone"),
        (lambda _: Game(20), "size"),
        (lambda _: Game(9, rules="klingon"), "unknown rules"),
        (lambda _: Game(9, handicap=10), "number of stones"),
        (lambda _: Game(9, 10**400), "komi"),
        (lambda _: Game(9, 1e308), "komi"),
        (lambda _: Game(9, handicap=float("nan")), "handicap"),
        (lambda _: Game(9, handicap=2.5), "handicap"),
        (lambda _: Game(9, rules=None), "unknown rules"),
        (lambda _: Game(9, rules={}), "unknown rules"),
        (lambda _: Game(9, black="D4"), "list of points"),
        (lambda _: Rules(suicide="no"), "suicide must be"),
    ],
)
def test_bad_input_names_the_cause_and_changes_nothing(mistake, cause):
    game = played("E5")
    with pytest.raises(KosumiError, match=cause):
        mistake(game)
    assert (game.moves, game.komi) == ([("black", "E5")], 7.5)


BAD_VALUES = [
    *(float("nan"), float("inf"), 10**5000, -1e308, 1j, "", "nonsense", b"D4", object(), Game),
    *([None], [["D4"]], {"D4": 1, 2: 3}, np.zeros(3), np.array(1.5)),
]
CALLS = {
    Game: ["size", "komi", "rules", "handicap", "black", "white", "to_play"],
    Game.from_diagram: ["diagram", "to_play", "komi", "rules"],
    Rules: ["ko", "suicide", "scoring", "handicap_bonus", "seki_eyes", "dead_stones"],
    Rules.named: ["name"],
    Game.play: ["move", "colour"],
    Game.is_legal: ["move", "colour"],
    Game.stone_at: ["point"],
    Game.prisoners: ["colour"],
    Game.score: ["dead", "seki"],
    Game.copy: ["to_play", "rules"],
}


@pytest.mark.parametrize("call", CALLS, ids=lambda call: call.__qualname__)
def test_every_argument_refuses_every_bad_value(call):
    good = {"diagram": "..\n..", "move": "A1"}
    for name, value in itertools.product(CALLS[call], BAD_VALUES):
        arguments = {key: good[key] for key in CALLS[call] if key in good} | {name: value}
        game = [Game(5)] if call in vars(Game).values() else []
        with pytest.raises(KosumiError):
            call(*game, **arguments)
