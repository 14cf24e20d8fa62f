"""Exact search: small boards against known values and plain minimax, and life and death."""

import json

import pytest
from helpers import corner, points, random_game, run

from kosumi import Game, KosumiError, Rules
from kosumi.base.progress import Progress
from kosumi.cli import solving
from kosumi.game.game import position_of
from kosumi.game.problem import rectangle
from kosumi.records.sgf import write_sgf
from kosumi.solver import estimate
from kosumi.solver.problem import whole_board
from kosumi.solver.proof import begin_search, continue_search, make_move
from kosumi.solver.solver import OutOfTime, Solver
from kosumi.solver.solving import SolverLimits, solve

ENOUGH = SolverLimits(300, 64 << 20)


class TooLong(Exception):
    pass


class Minimax:
    """Alpha-beta on strings, with no table and nothing of kosumi's. Every stone is alive."""

    def __init__(self, size, most_positions=30_000):
        self.left = most_positions
        self.beside = [
            [
                q
                for q in range(size**2)
                if abs(p // size - q // size) + abs(p % size - q % size) == 1
            ]
            for p in range(size**2)
        ]

    def region(self, board, start):
        region = [start]
        for point in region:
            region += [
                q for q in self.beside[point] if board[q] == board[start] and q not in region
            ]
        return region, {board[q] for point in region for q in self.beside[point]} - {board[start]}

    def after_move(self, board, point, mover):
        board = [*board[:point], mover, *board[point + 1 :]]
        for other in self.beside[point]:
            stones, borders = self.region(board, other)
            if board[other] not in (".", mover) and "." not in borders:
                board = ["." if at in stones else sign for at, sign in enumerate(board)]
        return "".join(board) if "." in self.region(board, point)[1] else None

    def margin(self, board):
        owners = [{s} if s != "." else self.region(board, p)[1] for p, s in enumerate(board)]
        return owners.count({"X"}) - owners.count({"O"})

    def black_gets(self, margin, board, mover, history, passes=0):
        self.left -= 1
        if self.left < 0 or len(history) > 200:
            raise TooLong
        if passes == 2:
            return self.margin(board) >= margin
        other, choose = ("O", any) if mover == "X" else ("X", all)
        boards = [self.after_move(board, p, mover) for p, sign in enumerate(board) if sign == "."]
        steps = [(board, passes + 1)] + [(b, 0) for b in boards if b and b not in history]
        return choose(self.black_gets(margin, b, other, history | {b}, n) for b, n in steps)


def signs(game):
    return "".join(
        {"black": "X", "white": "O", None: "."}[game.stone_at(p)] for p in points(game.size)
    )


def without_history(game):
    black, white = (
        [p for p in points(game.size) if game.stone_at(p) == c] for c in ("black", "white")
    )
    return Game(game.size, 0, black=black, white=white, to_play=game.to_play)


@pytest.mark.parametrize(("size", "margin"), [(2, 1), (3, 9), (4, 2)])
def test_the_known_values(model, size, margin):
    answer, game = solve(Game(size), model, ENOUGH), Game(size, 0)
    assert (answer.proved, answer.margin, answer.least, answer.most) == (True, *[margin] * 3)
    for move in answer.line:
        game.play(move)
    assert game.score() == margin if game.is_over else answer.line[0] == "B2"


def test_suicide_changes_nothing_on_2x2(model):
    answer = solve(Game(2, rules=Rules(suicide=True)), model, ENOUGH)
    assert (answer.margin, "suicide allowed" in answer.rules) == (1, True)


def test_it_equals_plain_minimax_on_tiny_positions(model):
    checked = {2: 0, 3: 0}
    for size, seed in [(2, seed) for seed in range(12)] + [(3, seed) for seed in range(40)]:
        *_, game = random_game(size, 1 + seed % 6 if size == 2 else 5 + seed % 9, seed)
        margin = solve(game := without_history(game), model, SolverLimits(60, 1 << 20)).margin
        oracle, board = Minimax(size, 4000), signs(game)
        for asked in (margin, margin + 1):
            try:
                gets = oracle.black_gets(asked, board, "XO"[game.to_play == "white"], {board})
            except TooLong:
                continue
            assert gets == (asked == margin), (game.to_play, str(game))
            checked[size] += 1
    assert min(checked.values()) >= 15


def test_a_stored_result_is_not_trusted_after_another_history(model):
    """On 2x2 nearly everything rests on superko. One table serves all the histories."""
    board = position_of(Game(2)).board
    solver = Solver(whole_board(2, False), board, model, 1 << 20, Progress("", shown=False))
    search, answers = solver._search, {}
    for seed in range(60):
        history, game = {"...."}, Game(2)
        for ply, game in enumerate(random_game(2, 2 + seed % 11, seed)):
            point = int(position_of(game).board.last_move)
            make_move(search, ply, point)
            history.add(signs(game))
            if game.moves[-1][1] == "pass":
                break
        query, mover = search.query, "XO"[game.to_play == "white"]
        query.root, query.prover, query.work_for_network = len(game.moves), 1, 2**60
        for margin in (-1, 0, 1, 4):
            query.target = margin
            begin_search(search, 300)
            while not continue_search(search, 10_000):
                pass
            passes = game.moves[-1][1] == "pass"
            expected = Minimax(2, 10**6).black_gets(margin, signs(game), mover, history, passes)
            assert (search.frames[query.root].margin >= margin) == expected, game.moves
            answers.setdefault((signs(game), mover, passes, margin), set()).add(expected)
    assert {True, False} in answers.values()


def test_when_time_runs_out_nothing_is_proved_and_the_move_is_an_estimate(model):
    answer = solve(Game(6), model, SolverLimits(0.05, 1 << 20))
    assert (answer.proved, answer.margin, answer.line) == (False, None, [])
    assert answer.estimated
    assert answer.move in ("C3", "C4", "D3", "D4")
    assert answer.least <= 4 <= answer.most
    assert "Not solved" in str(answer)
    assert "Proved" not in str(answer)


THREE = """
    X X X X X
    O O O O X
    . . . O X
"""
SIX_IN_A_ROW = """
    . . . . . . . . . .
    X X X X X X X X X X
    X X O O O O O O X X
    . . . . . . . . . .
"""
SQUARE_FOUR = """
    X X X X
    O O O X
    . . O X
    . . O X
"""
STRAIGHT_FOUR = """
    X X X X X X
    O O O O O X
    . . . . O X
"""
BENT_FOUR = """
    X X X . .
    O O X X X
    . O O O X
    . . . O X
"""
SEKI = """
    X X X X X X X
    O O O O O O X
    . X X X . O X
"""
# Whichever ko Black takes, White takes the other.
DOUBLE_KO = """
    X X X . . . . .
    O O X X . . . .
    . O O X X . . .
    O X O O X X X X
    X X X O O O O X
    . X . X O . O X
"""
# White's only other eye is false, however often White retakes.
FALSE_EYE = """
    X X X X X .
    O O O X X X
    . O . O . X
"""


@pytest.mark.parametrize(
    ("diagram", "size", "to_play", "status", "move"),
    [
        (THREE, 9, "black", "dead", "B1"),
        (THREE, 19, "white", "alive", "B1"),
        (SQUARE_FOUR, 9, "white", "dead", None),
        (SQUARE_FOUR, 9, "black", "dead", "pass"),
        (STRAIGHT_FOUR, 9, "black", "alive", None),
        (STRAIGHT_FOUR, 9, "white", "alive", "pass"),
        (BENT_FOUR, 9, "black", "ko", "B1"),
        (BENT_FOUR, 9, "white", "alive", "B1"),
        (SEKI, 9, "black", "alive", None),
        (FALSE_EYE, 9, "white", "dead", None),
        (SIX_IN_A_ROW, 13, "white", "dead", None),
    ],
)
def test_life_and_death(model, diagram, size, to_play, status, move):
    answer = solve(game := corner(diagram, to_play, size), model, ENOUGH)
    assert (answer.colour, answer.proved, answer.status) == ("white", True, status)
    assert (answer.move, answer.estimated) == (move, False)
    for each in answer.line:
        game.play(each)


def test_a_double_ko_lives(model):
    answer = solve(corner(DOUBLE_KO, size=13), model, SolverLimits(60, 64 << 20), "D2")
    assert (answer.status, answer.move) == ("alive", None)


def test_the_group_in_question(model):
    two = corner("XXXXXXXXXXX ......XXXXX OOOO.XOOOX. .O.OX.O.OX.", size=19)
    assert solve(two, model, ENOUGH, "G1").status == "dead"
    halves = corner("....XO " * 6 + "XXXXXO OOOOXO ...OXO")
    assert solve(halves, model, ENOUGH).move == "B1"
    weak = solve(corner("OOOOO XXXXO OOOXO .OOX"), model, ENOUGH, "A2")
    assert "the wall is short of liberties" in str(weak)


def test_a_push_through_a_gap_must_be_answered(model):
    answer = solve(corner("X.XXXX OOOOOX O.OOOX", "white"), model, ENOUGH)
    assert (answer.status, answer.line[:2]) == ("dead", ["B3", "B4"])


@pytest.fixture
def few_visits(monkeypatch):
    """An estimate ends by its visits, long before any time limit."""
    monkeypatch.setattr(estimate, "MOST_VISITS", 150)


@pytest.mark.usefixtures("few_visits")
def test_a_group_that_is_not_walled_in_gets_an_estimate(model):
    answer = solve(corner("X..XX OOOOX ...OX", size=13), model, ENOUGH)
    assert (answer.colour, answer.stones) == ("white", ["A2", "B2", "C2", "D2", "D1"])
    assert (answer.proved, answer.estimated) == (False, True)
    assert (answer.status, answer.move) == ("dead", "B1")
    assert "Estimated, not proved: dead, starting at B1" in str(answer)
    wall = solve(corner(THREE), model, ENOUGH, "E3")
    assert (wall.colour, wall.proved) == ("black", False)


@pytest.mark.usefixtures("few_visits")
def test_a_stone_in_an_eye_is_not_taken_for_the_problem(model):
    answer = solve(corner("XX...XX ....... OOOOO.. .X..O..", size=13), model, ENOUGH)
    assert answer.colour == "white"


@pytest.mark.usefixtures("few_visits")
@pytest.mark.parametrize("ending", [OutOfTime, KeyboardInterrupt])
def test_a_proof_that_is_cut_short_leaves_an_estimate(model, monkeypatch, ending):
    def stopped(*_):
        raise ending

    monkeypatch.setattr(Solver, "solve", stopped)
    answer = solve(game := corner(THREE), model, ENOUGH)
    assert (answer.proved, answer.estimated, game.is_legal(answer.move)) == (False, True, True)
    if ending is OutOfTime:
        assert (answer.status, answer.move) == ("dead", "B1")


def test_a_board_with_two_problems_needs_a_region(model):
    game = Game(19, black=["A3", "C3", "T17", "R17"], white=["A2", "B2", "T18", "S18"])
    with pytest.raises(KosumiError, match="found no problem on this board"):
        solve(game, model, ENOUGH)
    with pytest.raises(KosumiError, match="needs stones of both colours"):
        solve(game, model, ENOUGH, region=rectangle("A3", "K10", 19))
    answer = solve(game, model, SolverLimits(0, 1 << 20), region=rectangle("P15", "T19", 19))
    assert (answer.stones, answer.estimated) == (["S18", "T18"], True)


def test_the_command(tmp_path, capsys):
    def printed(*arguments, **options):
        solving.solve(*arguments, memory_mb=16, **options)
        return capsys.readouterr().out

    found = json.loads(printed(size=3, as_json=True))
    assert (found["margin"], found["proved"], found["line"][0]) == (9, True, "B2")
    assert (found["move"], found["estimated"]) == ("B2", False)
    (problem := corner(THREE)).play("A1")  # A solution that follows the problem is left out.
    (path := tmp_path / "problem.sgf").write_text(write_sgf(problem), encoding="utf-8")
    assert "Black to play. Dead, starting at B1." in run("solve", path, "--region", "A1:F4").stdout
    assert "White to play. Alive, starting at B1." in printed(path, at=1)
    with pytest.raises(KosumiError, match="either a record or --size"):
        printed()
    with pytest.raises(KosumiError, match="two opposite corners"):
        printed(path, region="A1")
