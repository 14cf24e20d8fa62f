"""The course: each notebook runs at toy size, and each exercise's check tells right from wrong."""

import importlib
import re
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[1]
COURSE = ROOT / "course"
# For each notebook: its exercise, and its parameters at toy size.
NOTEBOOKS = {
    "1_board_and_features": ("liberties", {}),
    "2_monte_carlo_and_uct": ("amaf", {"ROLLOUTS": 3, "SIMULATIONS": 60}),
    "3_learning_from_experts": ("ensemble", {"GAMES": 40, "STEPS": 60}),
    "4_reinforce_and_value": (
        "gradient",
        {"ITERATIONS": 3, "GAMES": 2, "TEST_GAMES": 2, "VALUE_GAMES": 6, "VALUE_STEPS": 8},
    ),
    "5_the_whole_search": ("select", {"GAMES": 1, "VISITS": 2}),
    "6_learning_from_nothing": (
        "false_resignations",
        {"GENERATIONS": 1, "GAMES": 1, "VISITS": 5, "STEPS": 2, "TEST_GAMES": 2},
    ),
}


@pytest.fixture
def course(monkeypatch):
    monkeypatch.syspath_prepend(COURSE)
    return importlib.import_module


def test_the_notebooks_run_in_order_with_their_exercises_solved(course, tmp_path, monkeypatch):
    assert list(NOTEBOOKS) == sorted(path.stem for path in COURSE.glob("[0-9]*.py"))
    monkeypatch.chdir(tmp_path)
    with pytest.raises(FileNotFoundError, match="Run notebook 3 first"):
        course("run").run_notebook(COURSE / "4_reinforce_and_value.py", {})
    found = {}
    for name, (exercise, parameters) in NOTEBOOKS.items():
        text = (COURSE / f"{name}.py").read_text(encoding="utf-8")
        stub = rf"def {exercise}\(.*\):\n    raise NotImplementedError"
        (solved := tmp_path / f"{name}.py").write_text(
            re.sub(stub, f"from solutions import {exercise}", text), encoding="utf-8"
        )
        found[int(name[0])] = course("run").run_notebook(solved, parameters)
        assert found[int(name[0])]["solved"] is True

    assert (found[1]["planes"] != 0)[found[1]["ladder"]][6, 3]  # D3 starts a ladder.
    assert max(found[2]["mistake"].children, key=lambda child: child.N).move == "B5"
    accuracies = found[3]["curves"]["Held-out positions"]
    assert accuracies[0] < 0.15 < accuracies[-1]
    assert not any(result.forfeits for result in found[5]["results"].values())


def test_records_can_take_the_place_of_the_expert(course, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    record = "(;SZ[9];B[ee];W[cc];B[gc];W[cg];B[];W[gg])(;SZ[19];B[dd])"
    Path("games.sgf").write_text(record * 10, encoding="utf-8")
    parameters = {"RECORDS": "games.sgf", "SIZE": 9, "GAMES": 12, "STEPS": 10}
    found = course("run").run_notebook(COURSE / "3_learning_from_experts.py", parameters)
    assert (len(found["moves"]), len(found["test_moves"])) == (45, 5)


def own_liberties(board):
    """Counts the liberties of each stone alone, not those of its chain."""
    empty = np.pad(board == 0, 1).astype(int)
    return abs(board) * (empty[:-2, 1:-1] + empty[2:, 1:-1] + empty[1:-1, :-2] + empty[1:-1, 2:])


def never_turned_back(network, planes):
    turn = importlib.import_module("toolbox.learning").turn
    return sum(network(turn(planes, symmetry)).softmax(1) for symmetry in range(8)) / 8


@pytest.mark.parametrize(
    ("exercise", "mistake"),
    [
        ("liberties", own_liberties),
        ("amaf", lambda rollouts: {moves[0]: z for moves, z in rollouts}),
        ("ensemble", never_turned_back),
        ("ensemble", lambda network, planes: network(planes).softmax(1)),
        ("gradient", lambda logits, move, z, baseline: (z - baseline) * np.eye(len(logits))[move]),
        ("select", lambda n, p, q, c_puct: np.argmax(q + c_puct * p / (1 + n))),
        ("false_resignations", lambda games, threshold: 0),
    ],
)
def test_a_check_fails_a_typical_mistake_and_an_empty_answer(course, capsys, exercise, mistake):
    def unwritten(*_):
        raise NotImplementedError

    check = getattr(course("toolbox.checks"), f"check_{exercise}")
    assert [check(answer) for answer in (mistake, unwritten, lambda *_: None)] == [False] * 3
    assert capsys.readouterr().out.count("Not yet") == 3


def test_the_manual_shows_every_picture_and_the_files_that_notebooks_name_exist():
    text = "".join(path.read_text(encoding="utf-8") for path in COURSE.glob("[0-9]*.py"))
    manual = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
    assert set(re.findall(r'picture="(.*)"', text)) == set(re.findall(r"\(course/(.*)\.", manual))
    for path in re.findall(r"`(\w+/[\w/]+\.py)`", text):
        assert (ROOT / "src" / "kosumi" / path).exists(), path
