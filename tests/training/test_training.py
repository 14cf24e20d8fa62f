"""Learning from records: that it learns, resumes exactly, and goes on from a model."""

import dataclasses
import json

import filelock
import numpy as np
import pytest
import safetensors.torch
import torch
from helpers import random_game
from training.test_recipes import stop_at

from kosumi import Engine, Game, KosumiError
from kosumi.arena.accuracy import measure_accuracy
from kosumi.game.game import position_of
from kosumi.nn.model import Model
from kosumi.nn.model_file import ModelFile
from kosumi.selfplay.batched_games import RULES, GameBatch
from kosumi.selfplay.resignation import NEVER
from kosumi.selfplay.settings import PlaySettings
from kosumi.selfplay.starts import starts
from kosumi.training.runs.recipe import read_recipe, train

TOY = """
[[stages]]
kind = "patterns"
rollout_positions = 20_000
tree_positions = 10_000

[[stages]]
kind = "supervised"
network = { blocks = 1, channels = 16 }
schedule = { rate = 0.02 }
positions = 8000
test_every = 25
test_positions = 50
"""


@pytest.fixture(scope="module")
def games(model, tmp_path_factory):
    """Openings of the shipped model on 7x7: some to learn from, and others to test on."""
    folder = tmp_path_factory.mktemp("games")
    settings = PlaySettings(visits=2, temperature=0.5, komi=7.5, komi_spread=0)
    batch = GameBatch(model, settings, 7, 140, (1,))
    for slot, start in zip(range(140), starts(settings, 7, (1,)), strict=False):
        batch.begin(slot, start, NEVER)
    for _ in range(26):
        batch.move()
    texts = [game.as_sgf(0, RULES) for game in batch.unfinished()]
    for name, its_texts in (("learn.sgf", texts[20:]), ("test.sgf", texts[:20])):
        (folder / name).write_text("".join(its_texts), encoding="utf-8")
    return folder


def recipe_in(folder, text=TOY):
    (folder / "toy.toml").write_text(text, encoding="utf-8")
    return read_recipe(str(folder / "toy.toml"))


@pytest.fixture(scope="module")
def toy_run(games, tmp_path_factory):
    folder = tmp_path_factory.mktemp("toy")
    train(recipe_in(folder), folder / "run", games=[games / "learn.sgf"])
    return folder / "run"


def test_every_policy_learns_and_the_model_plays(toy_run, games):
    file = ModelFile.read(toy_run / "model.zip")
    result = measure_accuracy([games / "test.sgf"], Model(file), False, 1000, 1)
    for name in ("move_accuracy", "tree_policy_accuracy", "rollout_policy_accuracy"):
        assert result[name] > 0.18  # Chance is 0.03.
    assert file.training["positions"] == 8000
    assert Engine(toy_run / "model.zip").search(Game(13), visits=20).visits == 20


def test_ctrl_c_saves_the_step_and_the_run_resumes_to_the_same_weights(games, tmp_path):
    short = TOY.replace("8000", "1280").replace("0_000", "000") + "is_teacher = true"
    recipe, folder, whole = recipe_in(tmp_path, short), tmp_path / "run", tmp_path / "whole"
    train(recipe, whole, games=[games / "learn.sgf"])
    flags = ["--run", folder, "--games", games / "learn.sgf"]
    said = stop_at("supervised.safetensors", "interrupt", tmp_path / "toy.toml", *flags).stderr
    assert "The same command resumes" in said
    assert "Traceback" not in said
    assert safetensors.torch.load_file(folder / "supervised.safetensors")["optimiser.steps"] <= 25
    assert not (folder / "model.zip").exists()
    train(recipe, folder)
    for ours, theirs in zip(
        *(
            safetensors.torch.load_file(run / "supervised.safetensors").items()
            for run in (folder, whole)
        ),
        strict=True,
    ):
        assert torch.equal(ours[1], theirs[1]), ours[0]


def test_a_run_folder_guards_itself(toy_run, games, tmp_path):
    with pytest.raises(KosumiError, match="other settings"):
        train(recipe_in(tmp_path, TOY.replace("8000", "9000")), toy_run)
    with pytest.raises(KosumiError, match="other games"):
        train(recipe_in(tmp_path), toy_run, games=[games / "test.sgf"])
    with filelock.FileLock(toy_run / "lock"), pytest.raises(KosumiError, match="another process"):
        train(recipe_in(tmp_path), toy_run)
    with pytest.raises(KosumiError, match="holds other files"):
        train(recipe_in(tmp_path), games)
    assert json.loads((toy_run / "run.json").read_bytes())["format"] == 1


def test_a_run_that_is_refused_at_once_leaves_its_folder_free(model, games, tmp_path):
    folder, narrow = tmp_path / "run", TOY[TOY.rindex("[[") :]
    with pytest.raises(KosumiError, match="must otherwise agree"):
        train(recipe_in(tmp_path, narrow), folder, games=[games], start=model.file)
    train(recipe_in(tmp_path, '[[stages]]\nkind = "xor"'), folder)
    assert not (folder / "start.zip").exists()


def test_the_running_stage_may_change_its_rate(tmp_path, capsys):
    for rate in (0.1, 0.05):
        train(recipe_in(tmp_path, f'[[stages]]\nkind = "xor"\nrate = {rate}'), tmp_path / "run")
    assert "The recipe has changed" in capsys.readouterr().err


def test_a_student_learns_its_teachers_judgement(model, games, tmp_path):
    recipe = TOY[TOY.rindex("[[") :].replace("supervised", "distil") + "moves_share = 0"
    recipe = recipe.replace("8000", "3200")
    train(recipe_in(tmp_path, recipe), tmp_path / "run", games=[games], start=model.file)
    student = Model(ModelFile.read(tmp_path / "run" / "model.zip"))
    assert student.file.training["teacher"] == model.file.training
    assert not {"games", "self_play_games"} & student.file.training.keys()  # It has no such count.
    positions = [position_of(list(random_game(7, 12, seed))[-1]) for seed in range(30)]
    owners = [np.ravel([each.ownership(at) for at in positions]) for each in (model, student)]
    assert np.corrcoef(owners)[0, 1] > 0.7


def test_a_new_teacher_teaches_the_model_that_the_run_goes_on_from(model, games, tmp_path):
    teacher = TOY[TOY.rindex("[[") :] + "is_teacher = true\n"
    recipe = recipe_in(tmp_path, teacher + '[[stages]]\nkind = "distil"\ntest_positions = 50')
    train(recipe, tmp_path / "run", games=[games], minutes=0, start=model.file)
    assert "joint.int8.npz" not in ModelFile.read(tmp_path / "run" / "supervised.zip").members
    student = ModelFile.read(tmp_path / "run" / "model.zip")
    assert student.members["joint.safetensors"] == model.file.members["joint.safetensors"]
    assert student.training["self_play_games"] == model.file.training["self_play_games"]
    assert "self_play_games" not in student.training["teacher"]


def test_training_goes_on_from_the_shipped_model(model, games, tmp_path):
    recipe = read_recipe("default", {"test_positions": 50, "is_teacher": True})
    recipe = dataclasses.replace(recipe, stages=recipe.stages[:2])
    train(recipe, tmp_path, games=[games], minutes=0, start=model.file)
    continued = ModelFile.read(tmp_path / "model.zip")
    assert continued.training["steps"] == model.file.training["steps"]
    for name in ("joint.safetensors", "patterns.npz"):
        assert continued.members[name] == model.file.members[name]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[[stages", "toy.toml"),
        ("seed = 1", "at least one"),
        ('[[stages]]\nkind = "reinforce"', "policy must name an earlier stage"),
        ('[[stages]]\nkind = "magic"', "stage 1: kind must be one of"),
        (TOY.replace("blocks", "bloks"), "stage 2: .* did you mean blocks"),
        (TOY.replace("= 8000", "= -1"), "positions must be at least 1"),
    ],
)
def test_a_bad_recipe_names_the_cause(tmp_path, text, cause):
    with pytest.raises(KosumiError, match=cause):
        recipe_in(tmp_path, text)
