"""The labels that a network gives to the endings of game records."""

import numpy as np
import pytest

from kosumi.dataset.endings import FULL_OWNERSHIP
from kosumi.dataset.store import pack
from kosumi.scoring.record_endings import judge_endings

# Black has 36 points and White 45, with the dead stone on H7. The x and o are the last two moves.
CLOSED = """
    . . . X O . . . .
    . X . X O . . O .
    . . . X O . . X .
    . X . X O . . O .
    . . . X O . . . .
    . . . X O . . . .
    . X . X O . . O .
    . . . X O . . . .
    . . . x o . . . .
"""
# The same, but the border is still to be drawn at the bottom.
OPEN = """
    . . . X O . . . .
    . X . X O . . O .
    . . . X O . . . .
    . X . X O . . O .
    . . . x o . . . .
    . . . . . . . . .
    . . X . . . O . .
    . . . . . . . . .
    . . . . . . . . .
"""


def record(diagram, result, komi):
    rows = np.array([line.split() for line in diagram.strip().splitlines()])
    at = {
        symbol: "".join(f"[{chr(97 + x)}{chr(97 + y)}]" for y, x in np.argwhere(rows == symbol))
        for symbol in "XOxo"
    }
    return f"(;SZ[9]RU[Chinese]KM[{komi}]RE[{result}]AB{at['X']}AW{at['O']};B{at['x']};W{at['o']})"


@pytest.fixture
def label(tmp_path, model):
    def label(diagram, result, komi=0.5):
        (tmp_path / "a.sgf").write_text(record(diagram, result, komi), encoding="utf-8")
        store = pack([tmp_path / "a.sgf"], tmp_path / "store")
        [ending] = judge_endings(store, model.evaluator)
        return ending["margin"], ending["ownership"][:81].reshape(9, 9) / FULL_OWNERSHIP

    return label


def test_a_counted_game_keeps_its_margin_and_loses_its_dead_stone(label):
    margin, ownership = label(CLOSED, "W+9.5")
    assert margin == -9.5
    assert (ownership[:, :4] > 0.8).all()
    assert (ownership[:, 4:] < -0.8).all()


def test_a_resignation_gives_the_open_points_to_the_winner(label):
    (black, its_map), (unknown, _), (white, other_map) = (
        label(OPEN, result, komi=-4.5) for result in ("B+R", "B+T", "W+R")
    )
    assert white < min(0, unknown) <= max(0, unknown) < black
    shift = its_map - other_map
    assert shift.sum() == pytest.approx(black - white, abs=0.5)
    assert shift[6:, 3:6].mean() > 3 * shift[:3].mean() >= 0


def test_each_game_is_judged_alike_under_any_symmetry_and_with_any_threads(tmp_path, model):
    games = [
        record(CLOSED, "W+R", 0.5).replace(";B[di]", f";B[di];W[i{y}];B[a{y}]") for y in "abcde"
    ]
    (tmp_path / "a.sgf").write_text("".join(games) + "(;SZ[13]RE[B+R];B[dd])", encoding="utf-8")
    store = pack([tmp_path / "a.sgf"], tmp_path / "store")
    alone, shared = (judge_endings(store, model.evaluator, threads) for threads in (1, 2))
    assert alone.tobytes() == shared.tobytes()
    owners = np.sign(alone["ownership"][:5, :81].reshape(5, 9, 9))
    assert (owners == [1] * 4 + [-1] * 5).all()
    assert alone["margin"][5] > 0
