"""Dead stones, seki, the shapes that the rules name, and what is still open."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import finished, played, points

from kosumi import Game
from kosumi.scoring.dead_stones import open_points, score_position
from kosumi.scoring.ownership import estimate_lead, estimate_ownership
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


def corner(diagram, **options):
    """A 9x9 board with these four rows at the top, above a black wall and White's territory."""
    rest = "\nXXXXXXXXX\nOOOOOOOOO\n.........\n..O...O..\n........."
    return Game.from_diagram(diagram + rest, **{"rules": "japanese", "komi": 0} | options)


def all_forms(game):
    """Yield the game in each of its 16 forms, with a map of its points and Black's sign."""
    names = np.array(points(game.size)).reshape(game.size, -1)
    for turns, mirrors, swaps in itertools.product(range(4), (False, True), (False, True)):
        turned = np.rot90(names.T if mirrors else names, turns)
        to = dict(zip(names.ravel().tolist(), turned.ravel().tolist(), strict=True))
        black, white = ("white", "black") if swaps else ("black", "white")
        stones = {black: [], white: []}
        colour_of = {"black": black, "white": white}
        for colour, point in game.setup:
            stones[colour_of[colour]].append(to[point])
        side = -1 if swaps else 1
        form = Game(game.size, side * game.komi, game.rules, to_play=black, **stones)
        for colour, move in game.moves:
            form.play(to.get(move, move), colour_of[colour])
        yield form, to, side


BENT_FOUR = """
    X X . O X . . . .
    X O O O X . . . .
    . O X X X . . . .
    O O X . . . . . ."""
BENT_FOUR_FROM_A_ROW = """
    X X X . O X . . .
    . O O O O X . . .
    O O X X X X . . .
    X X X . . . . . ."""
BENT_FOUR_WITH_OUTSIDE_LIBERTIES = """
    X X . O . X . . .
    X O O O . X . . .
    . O X X X X . . .
    O O X . . . . . ."""
MOONSHINE_LIFE = """
    . O . O X . . . .
    O X O O X . . . .
    X X X X X . . . .
    . . . . . . . . ."""
THOUSAND_YEAR_KO = """
    X . X . O X . . .
    O X X O O X . . .
    O O . O X X . . .
    X O O O X . . . ."""
THREE_POINTS_WITHOUT_CAPTURING = """
    . O X X X . . . .
    X X O O X . . . .
    X X O O X . . X .
    O O O O X . . . .
    . . . O X X X X X
    . . . O O O O O O
    . . . . . . . . .
    . . O . . . O . .
    . . . . . . . . ."""


@pytest.mark.parametrize(
    "shape", [BENT_FOUR, BENT_FOUR_FROM_A_ROW, BENT_FOUR_WITH_OUTSIDE_LIBERTIES, MOONSHINE_LIFE]
)
def test_a_group_that_needs_a_ko_threat_to_live_is_dead(model, shape):
    game = corner(shape)
    counted = score_position(game, model)
    white_group = {point for colour, point in game.setup if colour == "white" and point[1] > "5"}
    assert set(itertools.chain(*counted.dead)) == white_group
    assert (counted.seki, counted.doubtful, counted.is_finished) == ([], [], True)


@pytest.mark.parametrize(
    ("game", "stones"),
    [
        (corner(THOUSAND_YEAR_KO), {"C8", "D8"}),
        (Game.from_diagram(THREE_POINTS_WITHOUT_CAPTURING, rules="japanese"), {"A8", "B9"}),
    ],
)
def test_the_seki_that_the_rules_name(model, game, stones):
    counted = score_position(game, model)
    assert (stones <= set(itertools.chain(*counted.seki)), counted.dead) == (True, [])


def test_a_double_ko_is_a_seki(model):
    game = Game.from_diagram(
        """
        O . O X . X O X .
        O O X X X O O X .
        O X . X O . O X .
        O X X X O O O X .
        O O O O O O X X .
        X X X X X X X . .
        . . . . . . . . .
        . . X . . . X . .
        . . . . . . . . .
        """,
        rules="japanese",
    )
    counted = score_position(game, model)
    assert {"A9", "D9"} <= set(itertools.chain(*counted.seki))
    assert (counted.dead, counted.score.white.territory) == ([], 0)


def test_a_seki_of_three_groups_with_a_false_eye_is_right_or_in_doubt(model):
    game = Game.from_diagram(
        """
        . X O O . O . X .
        . X X O O O X X O
        . . . X O X O O .
        . . X . X X O . O
        . X X . X . X O O
        . X . X . . X X X
        . . . X . . . . .
        . . X . . . X . .
        . . . . . . . . .
        """
    )
    counted = score_position(game, model)
    assert set(itertools.chain(*counted.dead)) <= set(counted.doubtful)


def test_two_small_living_groups_are_no_seki(model):
    game = Game.from_diagram(
        """
        . X . X O . O . O
        X X X X O O O O O
        O O O O X X X X X
        . . . O X . . . .
        . . . O X . . . .
        . O . O X . X . .
        . . . O X . . . .
        . . . O X . . . .
        . . . O X . . . .
        """,
        rules="japanese",
    )
    counted = score_position(game, model)
    assert (counted.seki, counted.dead, counted.doubtful) == ([], [], [])


@pytest.mark.parametrize(
    "game",
    [
        corner(BENT_FOUR, komi=6.5),
        finished(add=[("white", "C2"), ("black", "D1")], remove=["E1", "F9"], rules="japanese"),
        played("E5 C3 G4 C6 D7 pass pass", komi=0.5),
        played("E5 C3 G4", rules="japanese"),
    ],
    ids=["bent four", "nearly finished", "full of doubt", "an estimate"],
)
def test_a_count_is_the_same_however_the_board_is_turned_or_coloured(model, game):
    expected = score_game(game, model)
    for form, to, side in all_forms(game):
        report = score_game(form, model)
        assert side * report["margin"] == expected["margin"]
        for status in ("dead", "seki", "doubtful"):
            assert set(report[status]) == {to[point] for point in expected[status]}


def test_the_open_points_are_those_behind_a_gap_or_else_the_dame(model):
    assert open_points(finished(), model) == []
    assert open_points(finished(add=[("black", "D1")], remove=["E1"]), model) == ["E1"]
    behind_a_gap = open_points(finished(remove=["E1"]), model)
    assert behind_a_gap
    assert set(behind_a_gap) <= {c + r for c in "CDE" for r in "1234"}


def test_rollouts_stand_in_for_a_network_with_no_ownership_or_lead(model):
    stub = SimpleNamespace(
        patterns=model.patterns,
        capabilities=model.capabilities._replace(has_lead=False, has_ownership=False),
    )
    game = finished(add=[("white", "C2")])
    assert np.array_equal(estimate_ownership(game, stub).round(), [[1] * 5 + [-1] * 4] * 9)
    assert estimate_lead(game, stub) == pytest.approx(45 - 36 - 7.5, abs=1)
    assert score_position(game, stub).dead == [["C2"]]
