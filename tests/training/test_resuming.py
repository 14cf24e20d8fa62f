"""What a self-play run learns, and what it survives."""

import dataclasses
import errno
import os
import shutil
import types

import pytest
import torch
from training.test_recipes import ZERO, records, stop_at, weights  # noqa: F401
from training.test_rented_machine import terminate_at

from kosumi import Game, KosumiError
from kosumi.base import progress
from kosumi.base.settings import change
from kosumi.nn.model_file import ModelFile
from kosumi.players.registry import make_player
from kosumi.players.spec import parse_player
from kosumi.training.runs.metrics import read_entries
from kosumi.training.runs.rating import Rater, RatingSettings
from kosumi.training.runs.recipe import read_recipe, train
from kosumi.training.runs.run import Run


def same_weights(first, second):
    return all(
        torch.equal(tensor, weights(second)[name]) for name, tensor in weights(first).items()
    )


@pytest.fixture(scope="module")
def zero_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("zero")
    (folder / "zero.toml").write_text(ZERO, encoding="utf-8")
    train(read_recipe(str(folder / "zero.toml")), folder / "run")
    return folder / "run"


@pytest.fixture(scope="module")
def short_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("short")
    short = ZERO.replace("generations = 5", "generations = 2").replace("= 64", "= 34")
    (folder / "zero.toml").write_text(
        short.replace("visits = 8", "visits = 2") + "reuse = 0.5", encoding="utf-8"
    )
    train(read_recipe(str(folder / "zero.toml")), folder / "run")
    return folder / "run"


def test_zero_learns_to_open_in_the_centre(zero_run):
    player = make_player(parse_player("policy:symmetry=all", {"model": zero_run / "model.zip"}))
    result = player.search.run(Game(4, 0.5), 1)
    centre = sum(move.prior for move in result.moves if move.move in ("B2", "B3", "C2", "C3"))
    assert centre > 0.4  # It begins at 4 in 17.


def test_a_model_that_goes_on_keeps_count_of_its_games(zero_run, tmp_path):
    start = ModelFile.read(zero_run / "model.zip")
    start = dataclasses.replace(start, training=start.training | {"games": 30})
    recipe = read_recipe(str(zero_run.parent / "zero.toml"))
    recipe = dataclasses.replace(
        recipe, stages=[change(recipe.stages[0], {"generations": 1, "games": 4})]
    )
    train(recipe, tmp_path, start=start)
    facts = ModelFile.read(tmp_path / "model.zip").training
    assert (facts["games"], facts["self_play_games"]) == (30, 5 * 64 + 4)


def test_a_model_that_goes_on_is_not_given_the_same_batches_again(zero_run, tmp_path, monkeypatch):
    recipe, seeds = read_recipe(str(zero_run.parent / "zero.toml")), []
    start = ModelFile.read(zero_run / "model.zip")

    def note_seed(stage, run, budget):
        seeds.append(run.seed)
        return "Noted."

    monkeypatch.setattr(type(recipe.stages[0]), "run", note_seed)
    for folder, model in (("new", None), ("on", start), ("on", None)):
        train(recipe, tmp_path / folder, start=model)
    assert recipe.seed == seeds[0] != seeds[1] == seeds[2]


def test_a_killed_run_resumes_to_the_same_weights(short_run, tmp_path, monkeypatch):
    recipe = short_run.parent / "zero.toml"
    assert stop_at("0000003.npz", "kill", recipe, "--run", tmp_path).returncode == 9
    assert not same_weights(tmp_path, short_run)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        steps = ModelFile.read(tmp_path / "model.zip").training["steps"]
        terminate_at(patch, steps + 5)  # This is in the middle of a generation's learning.
        train(read_recipe(str(recipe)), tmp_path)
    train(read_recipe(str(recipe)), tmp_path)
    assert same_weights(tmp_path, short_run)


def test_no_time_left_is_guessed_from_the_end_of_a_stopped_generation(
    short_run, tmp_path, monkeypatch, capsys
):
    recipe = read_recipe(str(short_run.parent / "zero.toml"))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        terminate_at(patch, 2)
        train(recipe, tmp_path)
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0)
    capsys.readouterr()
    train(recipe, tmp_path)
    lines = [line for line in capsys.readouterr().err.splitlines() if ", learning" in line]
    assert {("generation 2" in line, " left" in line) for line in lines} == {
        (False, False),
        (True, True),
    }


def test_bootstrapped_targets_are_the_same_after_a_stop(records, tmp_path, monkeypatch):  # noqa: F811
    """SIGTERM writes a newer model, but the rest of the generation must not learn from that one."""
    settings = {"generations": 2, "games": 8, "records_share": 0.5, "bootstrap": {"horizon": 1}}
    (tmp_path / "zero.toml").write_text(ZERO, encoding="utf-8")
    recipe = read_recipe(str(tmp_path / "zero.toml"))
    recipe = dataclasses.replace(recipe, stages=[change(recipe.stages[0], settings)])
    train(recipe, tmp_path / "whole", games=[records])
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        terminate_at(patch, ModelFile.read(tmp_path / "whole" / "model.zip").training["steps"] - 3)
        train(recipe, tmp_path / "stopped", games=[records])
    assert not same_weights(tmp_path / "stopped", tmp_path / "whole")
    train(recipe, tmp_path / "stopped", games=[records])
    assert same_weights(tmp_path / "stopped", tmp_path / "whole")
    with pytest.raises(KosumiError, match="needs kosumi's own network"):
        change(recipe.stages[0], {"network": {"module": "alphago-zero"}})


def test_a_run_resumes_after_a_full_disk(short_run, tmp_path, monkeypatch):
    recipe, writes = read_recipe(str(short_run.parent / "zero.toml")), iter(range(100))

    def fill_up(_):
        if next(writes) > 8:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fill_up)
        with pytest.raises(OSError, match="No space"):
            train(recipe, tmp_path)
    with (tmp_path / "metrics.jsonl").open("ab") as file:
        file.write(b'{"stage": "self-pl')
    train(recipe, tmp_path)
    assert same_weights(tmp_path, short_run)
    assert read_entries(tmp_path)[-1]["games"] == 2 * 34


def test_damaged_games_are_named_and_skipped_and_old_ones_pruned(zero_run, tmp_path, capsys):
    folder = shutil.copytree(zero_run, tmp_path / "run")
    (folder / "self-play" / "0000009.npz").write_bytes(b"")
    recipe = read_recipe(str(zero_run.parent / "zero.toml"))
    longer = change(recipe.stages[0], {"generations": 6, "keep_mb": 0})
    train(dataclasses.replace(recipe, stages=[longer]), folder)
    during, at_the_end = capsys.readouterr().err.split("in 6 generations")
    assert during.count("0000009.npz: damaged") == at_the_end.count("0000009.npz: damaged") == 1
    assert not same_weights(folder, zero_run)
    kept = [(folder / "self-play" / f"{number:07}.npz").exists() for number in (0, 11)]
    assert kept == [False, True]


def test_a_missing_checkpoint_costs_no_model(zero_run, tmp_path):
    folder, recipe = shutil.copytree(zero_run, tmp_path / "run"), zero_run.parent / "zero.toml"
    (folder / "self-play.safetensors").unlink()
    train(read_recipe(str(recipe)), folder)
    assert same_weights(folder, zero_run)
    (folder / "self-play.zip").unlink()
    with pytest.raises(KosumiError, match=r"self-play\.safetensors: missing"):
        train(read_recipe(str(recipe)), folder)
    assert same_weights(folder, zero_run)


def test_an_older_checkpoint_costs_no_model(zero_run, short_run, tmp_path):
    """A run went on elsewhere, and its models are brought back to the folder where it began."""
    folder = shutil.copytree(short_run, tmp_path / "run")
    for path in (zero_run / "run.json", *zero_run.glob("*.zip")):
        shutil.copy(path, folder)
    train(read_recipe(str(zero_run.parent / "zero.toml")), folder, minutes=0)
    assert same_weights(folder, zero_run)


def test_a_run_that_is_moved_in_its_first_network_stage_keeps_its_patterns(model, tmp_path):
    model.file.write(tmp_path / "supervised.zip")
    state = types.SimpleNamespace(closed_stages=["patterns"])
    kept = Run(tmp_path, 0, None, state, "supervised").patterns()
    assert kept.rollout_weights.any()


def test_rated_models_are_kept_as_far_as_they_fit(tmp_path):
    run = types.SimpleNamespace(folder=tmp_path, stage="self-play")
    rater = Rater(run, None, RatingSettings(), 5)
    for generation in (0, 4, 8, 16):
        (tmp_path / "self-play" / f"rated-{generation}.zip").write_bytes(bytes(10))
    for most_bytes, left, kept in ((45, 5, {0, 4, 8, 16}), (25, 5, {8, 16}), (0, -10, {16})):
        assert rater.prune(most_bytes) == left
        assert {path.name for path in tmp_path.glob("*/*")} == {f"rated-{n}.zip" for n in kept}


def test_a_loss_that_is_no_number_keeps_the_checkpoint_for_a_lower_rate(zero_run, tmp_path):
    folder, path = shutil.copytree(zero_run, tmp_path / "run"), tmp_path / "zero.toml"
    checkpoint = (folder / "self-play.safetensors").read_bytes()

    def go_on(rate):
        path.write_text(f"{ZERO}schedule = {{ rate = {rate} }}", encoding="utf-8")
        recipe = read_recipe(str(path))
        longer = change(recipe.stages[0], {"generations": 6})
        train(dataclasses.replace(recipe, stages=[longer]), folder)

    with pytest.raises(KosumiError, match="not a number"):
        go_on(1e9)
    assert (folder / "self-play.safetensors").read_bytes() == checkpoint
    go_on(0.001)
    assert not same_weights(folder, zero_run)


def test_a_damaged_state_is_named(zero_run, tmp_path):
    state = (zero_run / "run.json").read_text(encoding="utf-8")
    (tmp_path / "run.json").write_text(state.replace('"games": []', '"games": 3'), encoding="utf-8")
    with pytest.raises(KosumiError, match=r"run\.json: damaged .*games"):
        train(read_recipe(str(zero_run.parent / "zero.toml")), tmp_path)
