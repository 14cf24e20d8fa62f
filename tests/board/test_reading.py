"""Ladders and unconditional life."""

import numpy as np
import pytest
from helpers import finished, points, random_game

from kosumi import Game, Rules
from kosumi.board.areas import mark_pass_alive
from kosumi.board.geometry import BLACK, POINTS, grid
from kosumi.board.ladders import CAPTURES, CATCHABLE, ESCAPES, mark_ladders, new_reading_boards
from kosumi.game.game import position_of


def marked(game, flags):
    on_board = flags[grid(game.size)].ravel()
    return {point for point, flag in zip(points(game.size), on_board, strict=True) if flag}


def ladders(game, mark):
    marks = np.empty(POINTS, np.uint8)
    mark_ladders(position_of(game).board, new_reading_boards(), marks)
    return marked(game, marks & mark)


def surely_black(game):
    owners = np.empty(POINTS, np.uint8)
    mark_pass_alive(position_of(game).board, game.rules.suicide, owners)
    return marked(game, owners == BLACK)


LADDER = """
    9 . . . . . . . . .
    8 . . . . . . . . .
    7 . . . . . X . . .
    6 . . . . {} O X . .
    5 . . . . . . X . .
    4 . . . . . . . . .
    3 . . . . . . . . .
    2 . {} . . . . . . .
    1 . . . . . . . . .
      A B C D E F G H J
"""


def test_only_the_right_atari_starts_a_ladder():
    game = Game.from_diagram(LADDER.format(".", "."))
    assert ladders(game, CAPTURES) == {"E6"}
    assert ladders(game, CATCHABLE) == {"F6"}


def test_a_breaker_spoils_the_ladder():
    assert ladders(Game.from_diagram(LADDER.format(".", "O")), CAPTURES) == set()
    assert ladders(Game.from_diagram(LADDER.format("X", "O"), to_play="white"), ESCAPES) == {"F5"}
    assert ladders(Game.from_diagram(LADDER.format("X", "."), to_play="white"), ESCAPES) == set()


def test_capturing_a_chaser_escapes():
    game = Game.from_diagram(
        """
        5 . . . . .
        4 . O X . .
        3 O X O X .
        2 . . . X .
        1 . . . . .
          A B C D E
        """,
        to_play="white",
    )
    assert "B2" in ladders(game, ESCAPES)


def test_two_eyes_are_pass_alive_and_a_false_eye_is_not():
    diagram = """
        5 . . . . .
        4 . . . . .
        3 O O O O O
        2 X X X {} O
        1 . X . X O
          A B C D E
    """
    alive = {"A1", "B1", "C1", "D1", "A2", "B2", "C2", "D2"}
    assert surely_black(Game.from_diagram(diagram.format("X"))) == alive
    assert surely_black(Game.from_diagram(diagram.format("O"))) == set()


def test_a_stone_in_pass_alive_land_is_owned_by_the_other():
    assert "C2" in surely_black(finished(add=[("white", "C2")]))


@pytest.mark.parametrize("suicide", [False, True])
def test_pass_alive_stones_survive_any_number_of_passes(suicide):
    found = 0
    for seed in range(60):
        *_, game = random_game(5, 45, seed, rules=Rules(ko="simple", suicide=suicide))
        stones = [point for point in surely_black(game) if game.stone_at(point) == "black"]
        found += bool(stones)
        rng = np.random.default_rng(seed)
        for point in rng.choice(points(5), 400 if stones else 0):
            if game.is_legal(point, "white"):
                game.play(point, "white")
                assert all(game.stone_at(stone) == "black" for stone in stones)
    assert found >= 3
