"""Regression files, and the problems of life and death in them."""

import json
import shlex

import pytest
from helpers import KOSUMI, finished, refusal, run

from kosumi import Game, KosumiError
from kosumi.gtp.life_and_death import points_around
from kosumi.gtp.regression import describe, run_scripts
from kosumi.players.spec import parse_player
from kosumi.records.sgf import write_sgf

# Whoever plays B1 decides that corner, and G9 decides a larger one.
STRAIGHT_THREES = """
    9 . O . O X . . . X
    8 O O O O X X X X X
    7 . O . O O O O O O
    6 O O O O O O O O O
    5 X X X X X X X X X
    4 . X . X . X . X .
    3 X X X X X X X X X
    2 O O O O X . X . X
    1 . . . O X X X X X
      A B C D E F G H J
"""


def test_regression_files(tmp_path):
    (tmp_path / "games").mkdir()
    for name, game in {"last": finished(remove=["E1"]), "over": finished()}.items():
        (tmp_path / "games" / f"{name}.sgf").write_text(write_sgf(game), encoding="utf-8")
    script = """
        loadsgf games/last.sgf
        10 reg_genmove black
        #? [A1|E1]
        20 reg_genmove black
        # A comment may come between.
        #? [!E1]*
        30 reg_genmove black
        #? [E]
        40 owl_attack E5
        #? [0]
        50 reg_genmove black
        #? [A1]&
        loadsgf games/over.sgf
        60 reg_genmove white
        #? [PASS]
        70 final_score
        #? [B\\+1.5]
        75 unconditional_status A1
        #? [undecided
        loadsgf games/missing.sgf
        80 reg_genmove white
        #? [PASS]
    """
    (tmp_path / "a.tst").write_text(script, encoding="utf-8", newline="\r\n")
    summary = json.loads(run("evaluate", tmp_path, "--json", "--visits", 100).stdout)
    verdicts = " ".join(result["verdict"] for result in summary["results"])
    assert verdicts == "passed failed failed passed passed not_run"
    assert (summary["pass_rate"], summary["unknown_commands"]) == (0.6, {"owl_attack": 1})
    player = parse_player("kosumi:visits=1")
    assert "Passed 1 of 1" in describe(run_scripts([tmp_path / "a.tst"], player, "final_score", 9))
    (tmp_path / "a.tst").write_text("1 final_score\n#? [(]", encoding="utf-8")
    with pytest.raises(KosumiError, match=r"a\.tst:2: not a regular expression"):
        run_scripts([tmp_path / "a.tst"], player, None, 9)


def test_a_problem_is_confined_to_two_lines_around_its_group():
    points = points_around(Game.from_diagram(STRAIGHT_THREES), "D1")
    assert set(points) == {f"{column}{row}" for column in "ABCDEF" for row in range(1, 5)}


@pytest.mark.parametrize(
    "player",
    ["kosumi:visits=200,seed=1", f"gtp:{shlex.join(KOSUMI)} gtp --visits 200 --seed 1"],
    ids=["own", "gtp"],
)
def test_life_and_death_is_asked_as_a_first_move(tmp_path, player):
    game = Game.from_diagram(STRAIGHT_THREES)
    (tmp_path / "a.sgf").write_text(write_sgf(game), encoding="utf-8")
    script = """
        loadsgf a.sgf
        1 dragon_status A2
        #? [critical B1 (B1|J9)]
        2 owl_defend D1
        #? [1 A1]*
        3 owl_attack A8
        #? [0]
        4 owl_defend A8
        #? [1 (A9|PASS)]
        5 owl_attack A4
        #? [1 A3]
    """
    (tmp_path / "a.tst").write_text(script, encoding="utf-8")
    summary = run_scripts([tmp_path / "a.tst"], parse_player(player), None, 9)
    assert [(result["verdict"], result["reply"]) for result in summary["results"]] == [
        *[("passed", "B1")] * 2,
        ("failed", "B1"),
        ("failed", "? there is no stone on A4"),
    ]
    assert summary["unknown_commands"] == {"owl_attack": 1, "owl_defend": 1}


def test_another_program_is_not_measured_on_records(tmp_path):
    assert ".tst files only" in refusal("evaluate", tmp_path, "--player", f"gtp:{KOSUMI[0]}")
