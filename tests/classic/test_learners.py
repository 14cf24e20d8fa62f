"""ScratchGo's perceptrons: their gradient, the toy problems, the filters and their guidance."""

import dataclasses
import random
import re

import numpy as np
import pytest
import torch
from helpers import played, points
from training.test_recipes import records  # noqa: F401

from kosumi import Game, KosumiError
from kosumi.base.settings import change
from kosumi.board.geometry import PASS
from kosumi.board.stones import new_board
from kosumi.classic.filters import SHIPPED, read_filters
from kosumi.classic.heuristic_priors import apply_filters
from kosumi.classic.perceptron import add_gradient, new_perceptron, output
from kosumi.classic.td_lambda import td_step
from kosumi.game.game import position_of
from kosumi.game.notation import parse_move
from kosumi.players.registry import make_player
from kosumi.players.spec import parse_player
from kosumi.records.sgf import write_sgf
from kosumi.training.runs.metrics import read_entries
from kosumi.training.runs.recipe import read_recipe, train
from kosumi.training.stages.scratchgo.filters import rate_shapes
from kosumi.training.stages.scratchgo.toys import lines_lost


def gradient(network, inputs):
    first, second = (torch.tensor(layer, requires_grad=True) for layer in network)
    hidden = torch.sigmoid(torch.from_numpy(inputs) @ first[:-1] + first[-1])
    said = torch.tanh(hidden @ second[:-1] + second[-1])
    return said.item(), [each.numpy() for each in torch.autograd.grad(said, (first, second))]


def test_the_gradient_is_pytorchs():
    network, total = new_perceptron(3, 5, 1), new_perceptron(3, 5)
    said, expected = gradient(network, inputs := np.float32([0.5, 0, -1]))
    add_gradient(total, network, inputs, 1.0)
    assert output(network, inputs) == pytest.approx(said, abs=1e-6)
    for ours, theirs in zip(total, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-6)


def test_a_surprise_reaches_earlier_positions_through_the_trace():
    network, trace = new_perceptron(2, 4, 2), new_perceptron(2, 4)
    earlier, later = np.eye(2, dtype=np.float32)
    (said, first), (last, second), before = (
        *(gradient(network, x) for x in (earlier, later)),
        network.first.copy(),
    )
    td_step(network, trace, earlier, said, 0.1, 0.0)
    td_step(network, trace, later, 1.0, 0.1, 0.6)
    expected = 0.1 * (1 - last) * (0.6 * first[0] + second[0])
    np.testing.assert_allclose(network.first - before, expected, atol=1e-6)


def notes(folder):
    return {entry["stage"]: entry["note"] for entry in read_entries(folder) if "note" in entry}


def test_the_recipe_learns_xor_and_tic_tac_toe_and_its_filters_play(records, tmp_path):  # noqa: F811
    recipe, in_full = read_recipe("scratchgo"), ("xor", "tic-tac-toe", "pass-filter")
    stages = [s if s.name in in_full else change(s, {"games": 1500}) for s in recipe.stages]
    train(dataclasses.replace(recipe, stages=stages), tmp_path, games=[records])
    found = notes(tmp_path)
    outputs = [float(number) for number in re.findall(r"-?\d\.\d+", found["xor"])]
    assert outputs == pytest.approx([0, 1, 1, 0], abs=0.05)
    assert re.search(r"loses 0 of \d+ as X and 0 of \d+ as O", found["tic-tac-toe"])
    pass_ahead, play_ahead, pass_behind, play_behind = map(
        float, re.findall(r"[+-]\d\.\d+", found["pass-filter"])
    )
    assert pass_ahead > play_ahead > play_behind > pass_behind
    assert "tic-tac-toe" in (tmp_path / "report.html").read_text(encoding="utf-8")

    flags = {"filters": tmp_path / "filters.npz", "visits": 100}
    assert Game(9).is_legal(make_player(parse_player("root-parallel-net", flags)).choose(Game(9)))
    raw, rich = (read_filters(tmp_path / f"{n}joseki-filter.npz").joseki for n in ("raw-", ""))
    assert len(raw.first) < len(rich.first)
    for name in ("opening", "joseki"):
        _, in_corner, in_open = guesses(name, Game(9), "A1", "D4", path=tmp_path / "filters.npz")
        assert in_open > in_corner
    with pytest.raises(KosumiError, match="has no shape filter"):
        read_filters(tmp_path / "pass-filter.npz", ["shape"])

    (tmp_path / "filters.npz").rename(tmp_path / "first.npz")
    train(dataclasses.replace(recipe, stages=stages), tmp_path)  # From its checkpoint.
    again, first = (read_filters(tmp_path / f"{name}.npz").shape for name in ("filters", "first"))
    assert np.array_equal(again.first, first.first)


def test_the_shape_filter_learns_the_experts_taste(tmp_path):
    """These experts only ever play on the edge."""
    edge, rng = [p for p in points(9) if set(p) & set("AJ19")], random.Random(1)
    games = (write_sgf(played(" ".join(rng.sample(edge, 4)))) for _ in range(60))
    (tmp_path / "games.sgf").write_text("".join(games), encoding="utf-8")
    recipe = read_recipe("scratchgo")
    recipe = dataclasses.replace(recipe, stages=[change(recipe.stages[-1], {"games": 2000})])
    train(recipe, tmp_path / "run", games=[tmp_path / "games.sgf"])
    _, on_edge, in_open = guesses("shape", Game(9), "A5", "E5", path=tmp_path / "run/filters.npz")
    assert on_edge > in_open


def test_an_untrained_player_loses_at_tic_tac_toe():
    games, lost = lines_lost(new_perceptron(18, 8, 1), 1)
    assert 0 < lost < games


def test_good_shapes_are_rated_above_bad_ones():
    ratings = rate_shapes(read_filters(SHIPPED).shape)
    good, bad = ("bamboo joint", "one-point jump"), ("empty triangle", "dumpling")
    assert min(ratings[name] for name in good) > max(ratings[name] for name in bad)


def guesses(name, game, *names, path=SHIPPED):
    moves = np.array([PASS, *(parse_move(name, game.size) for name in names)], np.uint16)
    found, board = np.full(len(moves), 0.5, np.float32), position_of(game).board
    apply_filters(read_filters(path, [name]), board, game.komi, moves, found, new_board(game.size))
    return found


@pytest.mark.parametrize("name", ["opening", "joseki", "shape"])
@pytest.mark.parametrize("moves", ["", "F6"])
def test_each_filter_prefers_the_open_board_to_the_very_corner(name, moves):
    _, in_corner, in_open = guesses(name, played(moves), "A1", "D4")
    assert in_open > 0.5 > in_corner


def test_the_pass_filter_knows_who_wins_by_a_second_pass():
    assert guesses("passing", played("E5 pass"), "A1")[0] > 0.9
    assert guesses("passing", played("pass E5 pass", komi=-100), "A1")[0] < 0.1


def test_guidance_steers_the_first_visits():
    def edge_visits(name):
        search = make_player(parse_player(name, {"seed": 1})).search
        moves = search.run(Game(9), 60).moves
        return sum(move.visits for move in moves if set(move.move) & set("AJ19"))

    assert edge_visits("uct:guides=opening+joseki") < edge_visits("uct") / 3


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("rave:guides=ladder", "guides must be"),
        (f"rave:guides=shape,filters={__file__}", "damaged, or not kosumi's filters"),
    ],
)
def test_bad_guides_are_refused(name, words):
    with pytest.raises(KosumiError, match=words):
        make_player(parse_player(name))
