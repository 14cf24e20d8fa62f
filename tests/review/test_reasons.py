"""Why a move is a mistake, given the ownership after it and after the better move."""

import numpy as np
import pytest
from helpers import BLUNDER, tree_of

from kosumi import Game, SearchSettings
from kosumi.game.notation import point_names
from kosumi.review.judge import Judge
from kosumi.review.reasons import find_reason, reason_from

BOARD = """
    . X . . . . . . .
    X X X O . . . . .
    O O O O . . . . .
    . . . . . . . . .
    . . . . . . . . .
    . . . . . . . . .
    . . . . . . . . .
    . . . . . . . . .
    . . . . . . . . .
"""
CORNER = ["A9", "B9", "C9", "A8", "B8"]  # It lacks C8, which is still marked with its chain.
LOWER_RIGHT = ["H2", "J2", "H1", "J1"]


def reason(points, played=-1.0, better=1.0, to_play="black", moves=("E5", "D9"), loss=8):
    mask = np.isin(point_names(9), points).reshape(9, 9)
    game = Game.from_diagram(BOARD, to_play=to_play)
    return reason_from(game, *moves, played * mask, better * mask, loss)


@pytest.mark.parametrize(
    ("to_play", "played", "better", "text"),
    [
        ("black", -1, 1, "4 black stones in the upper left die. D9 saves them."),
        ("black", 0.1, 1, "4 black stones in the upper left are left in danger. D9 saves them."),
        ("white", -1, 1, "D9 kills 4 black stones in the upper left."),
        ("white", -1, 0.2, "D9 probably kills 4 black stones in the upper left."),
    ],
)
def test_stones_that_change_their_owner_are_the_reason(to_play, played, better, text):
    found = reason(CORNER, played, better, to_play)
    assert found.kind == ("group_dies" if to_play == "black" else "missed_kill")
    assert (found.text, set(found.points)) == (text, {"B9", "A8", "B8", "C8"})


@pytest.mark.parametrize(
    ("move", "kind"), [("E8", "larger_area"), ("pass", "larger_area"), ("F3", "local_loss")]
)
def test_otherwise_it_is_the_area_that_changes_most(move, kind):
    found = reason([*LOWER_RIGHT, "A1", "B1"], moves=(move, "H2"))
    assert (found.kind, list(found.points)) == (kind, LOWER_RIGHT)
    assert found.text.endswith("in the lower right.")


def test_no_reason_is_given_if_no_one_place_explains_the_loss():
    assert reason(LOWER_RIGHT, loss=20) is None
    assert reason([]) is None


def test_a_real_network_shows_the_stones_that_a_blunder_leaves_to_be_captured(model):
    game = list(tree_of(BLUNDER).positions())[4][1]
    judge = Judge(model, SearchSettings(memory_mb=1))
    found = find_reason(judge, game, ("H9", "F4"), ("F4", "H9"), 10)
    assert (found.kind, set(found.points)) == ("group_dies", {"D5", "E5", "D4", "E4"})
