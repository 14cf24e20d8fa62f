"""Recognising a problem, framing it, and estimating its answer."""

import numpy as np
import pytest
from helpers import corner, played, points, random_game

from kosumi import Game, KosumiError
from kosumi.board.areas import mark_pass_alive
from kosumi.board.geometry import BLACK, POINTS, WHITE, grid
from kosumi.game.problem import (
    colours_of,
    names_of,
    parse_region,
    problem_in,
    recognise_problem,
    rectangle,
)
from kosumi.solver.estimate import ProblemSearch
from kosumi.solver.frame import frame_problem

THREE = "XXXXX OOOOX ...OX"
OPEN_SIDE = "..X.X.X.X.X.. ............. ..XOOOOOOOX.. ............."


def turned(game, turns, swap):
    colours = np.rot90(colours_of(game), turns)
    black, white = (names_of(colours == each) for each in ((WHITE, BLACK) if swap else (1, 2)))
    return Game(game.size, black=black, white=white, to_play="white" if swap else "black")


@pytest.mark.parametrize("diagram", [THREE, OPEN_SIDE, "X.X.X.. OOOO.X. ...O.X. .OOO..."])
@pytest.mark.parametrize("turns", range(4))
def test_a_problem_is_recognised_in_every_corner_and_colour(diagram, turns):
    game = turned(corner(diagram, size=19), turns, swap=turns % 2)
    problem = recognise_problem(game)
    assert problem.defender == ("black" if turns % 2 else "white")
    assert problem.stones == {point for colour, point in game.setup if colour == problem.defender}
    assert {point for _, point in game.setup} < problem.region
    assert "K10" not in problem.region


def test_a_problem_lasts_until_a_move_leaves_it():
    game = corner(THREE, size=19)
    problem = recognise_problem(game)
    for move in ("B1", "pass", "A1"):
        game.play(move)
        assert recognise_problem(game) == problem
    game.play("Q16")
    assert recognise_problem(game) is None


@pytest.mark.parametrize(
    "game",
    [
        Game(19, handicap=9),
        played("A3 A2 B3 B2 C3 C2 D3 D2 E3 D1 E2 pass E1", 19),  # Its stones are those of THREE.
        played("b:A3 b:B3 b:C3 b:D3 b:E2 w:A2 b:E3 w:B2 b:E1 w:C2", 19),  # A free handicap.
        Game(19, black=["D4", "Q16"], white=["D16", "Q4"]),
        Game(19, black=["D4", "D5", "E3", "F3", "C6"], white=["C3", "C4", "D3", "E2", "F2", "G2"]),
        Game(9, black=["E5", "G4", "F7", "E3", "F6"], white=["C5", "C3", "D7", "D6"]),
        Game(19, black=["A3", "B3", "C3", "D3", "D2", "D1", "Q16"], white=["A2", "B2", "C2"]),
    ],
)
def test_games_openings_and_joseki_are_not_problems(game):
    assert recognise_problem(game) is None


def test_a_region_is_two_corners_in_any_order():
    assert parse_region("b2:a1", 9) == parse_region("A2-B1", 9) == {"A1", "A2", "B1", "B2"}
    for text in ("A1", "A1:pass", "A1:T19", "A1:B2:C3"):
        with pytest.raises(KosumiError):
            parse_region(text, 9)


def test_the_frame_lives_unconditionally_on_a_smaller_board():
    frame = frame_problem(game := corner(OPEN_SIDE, size=19), problem_in(game), range(2, 20))
    board, owners = frame.position.board, np.zeros(POINTS, np.uint8)
    mark_pass_alive(board, False, owners)
    assert board.width < 19
    assert (owners[grid(board.width)][~frame.region] == BLACK).all()
    assert {frame.name_of(point) for point in frame.points_of(frame.stones)} == {
        f"{column}2" for column in "DEFGHJK"
    }


def test_any_region_of_any_game_gives_legal_moves_inside_it(stub_model):
    searched = 0
    for seed in range(12):
        *_, game = random_game(
            size := (5, 9, 13)[seed % 3], size * size * (1 + seed % 4) // 5, seed
        )
        rng = np.random.default_rng(seed)
        region = rectangle(rng.choice(points(size)[:size]), rng.choice(points(size)), size)
        if {game.stone_at(point) for point in region} >= {"black", "white"}:
            problem = problem_in(game, region)
            board = frame_problem(game, problem, range(2, 20)).position.board
            is_stone = np.isin(board.colour, (BLACK, WHITE))
            assert board.liberties[board.chain[is_stone]].all()
            result = ProblemSearch(stub_model, game, problem).run(visits=30)
            legal = set(game.legal_moves()) & {*problem.region, "pass"}
            assert {move.move for move in result.moves} <= legal
            for move in result.moves[0].variation:
                game.play(move)
            searched += 1
    assert searched >= 8


@pytest.mark.parametrize(
    ("diagram", "to_play", "status", "moves"),
    [
        (THREE, "black", "dead", ["B1"]),
        (THREE, "white", "alive", ["B1"]),
        ("XXXXX OOOOX .O.OX", "white", "alive", ["pass"]),
        ("XXX.. OOXXX .OOOX ...OX", "black", "ko", ["B1"]),  # This is bent four.
        ("XXXXXXX OOOOOOX .XXX.OX", "white", "alive", ["pass"]),  # This is seki.
    ],
)
def test_the_estimate(model, diagram, to_play, status, moves):
    game = corner(diagram, to_play, size=19)
    search = ProblemSearch(model, game, problem_in(game))
    search.run(visits=300)
    assert search.estimate().status == status
    assert search.estimate().move in moves


def test_ownership_is_given_for_the_region_only(model):
    game = corner("XXXXX OOOOX .O.OX", size=19)
    owners = ProblemSearch(model, game, problem_in(game)).ownership
    assert (owners[17, 0] < -0.5, owners[16, 0] > 0.5, owners[9, 9]) == (True, True, 0)


def test_a_ko_may_not_be_retaken_at_once(stub_model):
    game = corner("XXXXXX OOOOXX .OO.OX", "black", size=13)
    problem = problem_in(game)
    game.play("D1")
    assert "E1" not in [move.move for move in ProblemSearch(stub_model, game, problem).run(9).moves]
