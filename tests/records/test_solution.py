"""Problem files, and following a user's moves through their solutions."""

import pytest
from helpers import BLUNDER, tree_of

from kosumi.records.solution import Solution, is_problem_file

STONES = "SZ[19]AB[aq][bq][cq][dq][eq][er][es]AW[ar][br][cr][dr][ds]"
A1, B1, C1 = "[as]", "[bs]", "[cs]"


def problem(lines, root=""):
    return tree_of(f"(;{STONES}{root}{lines})")


def verdicts(tree, moves):
    solution, found = Solution(tree), []
    node = solution.start
    for move in moves.split():
        attempt = solution.attempt(node, move)
        found.append(attempt.verdict)
        node = attempt.reply or attempt.node
    return " ".join(found)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"(;{STONES};B{B1})", True),
        (f"(;{STONES}PB[Black]PW[White];B{B1};W{A1})", True),
        (f"(;SZ[19];{STONES[6:]};B{B1})", True),
        (f"(;{STONES}AB[pd]AW[dd];B{B1}C[Correct!])", True),
        (f"(;{STONES})", False),
        (f"(;{STONES}AB[pd]AW[dd];B{B1})", False),
        (f"(;{STONES};B{B1};W[pd];B[dd])", False),
        (f"(;{STONES}RE[B+R];B{B1})", False),
        ("(;SZ[19]HA[2]AB[pd][dp];W[dd]C[Correct.])", False),
        ("(;SZ[19]AB[pd][dp]AW[dd][pp];W[qf]C[Correct.])", False),
        (BLUNDER, False),
    ],
)
def test_a_problem_file_is_told_from_a_game(text, expected):
    assert is_problem_file(tree_of(text)) == expected


def test_stones_that_the_user_placed_are_no_problem_file():
    tree = tree_of("(;SZ[19])")
    node = tree.root
    for colour, point in problem("").game_at(problem("").root).setup:
        node = tree.place(node, point, colour)
    tree.add_move(node, "black", "B1")
    assert not is_problem_file(tree.copy())


@pytest.mark.parametrize(
    "lines",
    [
        f"(;B{A1};W{B1})(;B{B1};W{A1};B{C1}C[Well done.RIGHT])",
        f"(;B{A1};W{B1}C[Not correct: on the right, White lives.])(;B{B1};W{A1};B{C1}C[Correct])",
        f"(;B{A1};W{B1})(;B{B1}N[正解图];W{A1};B{C1})",
        f"(;B{A1};W{B1})(;C[Solution 1];B{B1};W{A1};B{C1})",
        f"(;B{A1};W{B1})(;B{B1}TE[1];W{A1};B{C1})",
        f"(;B{A1}BM[1];W{B1}TE[1])(;B{B1};W{A1};B{C1})",
        f"(;B{A1};W{B1}C[Failure.])(;B{B1};W{A1};B{C1})",
        f"(;B{B1};W{A1};B{C1})(;B{A1};W{B1})",
    ],
)
def test_the_conventions_for_marking_a_solution(lines):
    tree = problem(lines)
    assert verdicts(tree, "B1 C1") == "continue right"
    assert verdicts(tree, "B1 F1") == "continue wrong"
    assert verdicts(tree, "A1") == verdicts(tree, "C1") == "wrong"
    answer = [tree.move_at(node)[1] for node in Solution(tree).answer() if node.is_move]
    assert answer == ["B1", "A1", "C1"]


def test_an_attempt_gives_the_files_reply_and_comment():
    lines = f"(;W{B1}C[Two eyes. RIGHT])(;W{A1};B{B1}C[One eye.])(;W{C1}C[Also correct])"
    solution = Solution(tree := problem(lines, "C[White to live]"))
    assert (solution.colour, solution.prompt) == ("white", "White to live")
    right, wrong = (solution.attempt(solution.start, move) for move in ("B1", "A1"))
    assert (right.verdict, right.reply, right.comment) == ("right", None, "Two eyes.")
    assert (tree.move_at(wrong.reply), wrong.comment) == (("black", "B1"), "One eye.")
    assert solution.attempt(solution.start, "C1").verdict == "right"
    tree.add_move(solution.start, "white", "F1")
    assert solution.attempt(solution.start, "F1").node is None
