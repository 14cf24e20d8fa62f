"""The whole sequence of a short run on a rented GPU, rehearsed on the CPU at toy size."""

import importlib.util
import shutil
import signal
import types

import numpy as np
import pytest
import torch
from selfplay.test_self_play import play
from training.test_recipes import plays_a_game, records, toy  # noqa: F401

from kosumi import KosumiError
from kosumi.cli import training as commands
from kosumi.dataset.augmentation import Augmentation
from kosumi.dataset.corpus import Corpus
from kosumi.nn.loading import load_evaluator
from kosumi.nn.model_file import ModelFile
from kosumi.selfplay.value_targets import blend_results
from kosumi.training.export.model_files import load_policy_value
from kosumi.training.networks import cudnn, winograd
from kosumi.training.networks.losses import LossWeights
from kosumi.training.runs import warm_up
from kosumi.training.runs.interrupts import Terminated
from kosumi.training.runs.metrics import read_entries
from kosumi.training.runs.recipe import train
from kosumi.training.trainer import data_loader
from kosumi.training.trainer.data_loader import samplers
from kosumi.training.trainer.devices import CPU
from kosumi.training.trainer.learner import Learner
from kosumi.training.trainer.tensors import tensors_of
from kosumi.training.zero import bootstrapped_batches as batches
from kosumi.training.zero import game_sources, gpu_evaluator, loop


@pytest.fixture
def without_cuda(monkeypatch):
    """`GpuEvaluator` runs on the CPU: it records no graphs and pins no memory."""
    graphs = types.SimpleNamespace(run=lambda key, work: work())
    monkeypatch.setattr(gpu_evaluator, "CudaGraphs", lambda device: graphs)
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda tensor: tensor)
    monkeypatch.setattr(gpu_evaluator, "slots_for", lambda size: 8)
    monkeypatch.setattr(gpu_evaluator, "_STREAMS", 2)
    monkeypatch.setattr(game_sources, "slots_for", lambda size: 8)


def terminate_at(monkeypatch, step):
    """SIGTERM comes just after the running stage's step of that number."""

    def learn(self, *arguments, learn=Learner.learn):
        loss = learn(self, *arguments)
        if self.steps == step:
            signal.raise_signal(signal.SIGTERM)
        return loss

    monkeypatch.setattr(Learner, "learn", learn)


@pytest.mark.usefixtures("without_cuda")
def test_any_number_of_rows_gets_the_answers_of_the_exported_network(model):
    games = blend_results(play(model, size=5, visits=2), 0)
    inputs = samplers(games, model.file.encoder)[5].batch(21, Augmentation(), 1).inputs
    evaluator = gpu_evaluator.GpuEvaluator(load_policy_value(model.file), {5})
    exact = load_evaluator(model.file, int8=False).evaluate(inputs, 21)
    for rows in (0, 3, 8, 21):
        outputs = evaluator.evaluate(inputs, rows)
        for output, expected, tolerance in zip(outputs, exact, (0.1, 0.3, 0.05), strict=True):
            np.testing.assert_allclose(output, expected[:rows], atol=tolerance)


def test_fused_convolutions_give_a_network_its_usual_gradients(model, monkeypatch):
    def add_relu(boards, weight, added, scale, bias, *layout):
        fused.append(weight)
        return (torch.conv2d(boards, weight, bias, *layout) + scale * added).relu()

    def gradients():
        return torch.autograd.grad(LossWeights().loss(network, batch)["loss"], parameters)

    games, fused = blend_results(play(model, size=5, visits=2), 0), []
    batch = tensors_of(samplers(games, model.file.encoder)[5].batch(8, Augmentation(), 1), CPU)
    network = load_policy_value(model.file)
    parameters = list(network.parameters())
    usual = gradients()
    monkeypatch.setattr(torch, "cudnn_convolution_add_relu", add_relu)
    monkeypatch.setattr(
        torch, "cudnn_convolution_relu", lambda x, w, *rest: add_relu(x, w, 0, 0, *rest)
    )
    monkeypatch.setattr(winograd, "is_quicker", lambda *_: False)
    monkeypatch.setattr(cudnn, "is_quicker", lambda *_: True)
    torch.testing.assert_close(gradients(), usual, atol=1e-4, rtol=1e-2)
    assert len(fused) == 1 + 2 * network.architecture.blocks


@pytest.mark.usefixtures("without_cuda")
def test_the_gpu_gives_the_bootstrapped_targets(records, tmp_path, monkeypatch):  # noqa: F811
    def bootstrap(games, size, positions, horizon, evaluator, rng, real=batches.bootstrap):
        asked.add((size, type(evaluator)))
        return real(games, size, positions, horizon, evaluator, rng)

    asked = set()
    monkeypatch.setattr(batches, "bootstrap", bootstrap)
    monkeypatch.setattr(loop, "plays_on_gpu", lambda *_: True)
    only_4x4 = {"sizes": [4], "visits": [4], "games": 8, "reuse": 3, "rating": {"games": 0}}
    train(toy("gpu", SelfPlay=only_4x4), tmp_path, games=[records])  # The records are on 5x5.
    assert asked == {(4, gpu_evaluator.GpuEvaluator), (5, gpu_evaluator.GpuEvaluator)}


@pytest.mark.usefixtures("without_cuda")
def test_a_run_is_prepared_terminated_and_taken_elsewhere(records, tmp_path, monkeypatch, capsys):  # noqa: F811
    def find_spec(name, *rest, find=importlib.util.find_spec):
        return None if name == "tensorboard" else find(name, *rest)

    games, rented, home = tmp_path / "games.npz", tmp_path / "rented", tmp_path / "home"
    commands.prepare([records], games, threads=1)
    monkeypatch.setattr(importlib.util, "find_spec", find_spec)
    monkeypatch.setattr(data_loader, "label_endings", lambda *_: pytest.fail("labelled again"))
    monkeypatch.setattr(loop, "plays_on_gpu", lambda *_: True)
    recipe = toy("gpu", SelfPlay={"games": 8, "reuse": 2, "rating": {"games": 0}})
    del recipe.stages[2]  # One stage of self-play shows as much as two.
    with pytest.raises(KosumiError, match="prepared games alone"):
        train(recipe, tmp_path / "mixed", games=[games, records])

    for stage, step in (("supervised", 1), ("self-play", 3)):
        with monkeypatch.context() as patch, pytest.raises(Terminated):
            terminate_at(patch, step)
            train(recipe, rented, games=[games])
        steps = ModelFile.read(rented / f"{stage}.zip").training["steps"]
        assert steps == step + 2 * (stage == "self-play")
    assert not (rented / "tensorboard").exists()
    home.mkdir()
    for path in (rented / "run.json", *rented.glob("*.zip")):
        shutil.copy(path, home)

    # On the same machine, every game that had begun is there to go on with.
    begun = [
        game.moves.tobytes()
        for name in ("ended", "unfinished")
        if (path := rented / "self-play" / f"{name}.npz").exists()
        for game in Corpus.read(path).split()
    ]
    train(recipe, rented)
    files = sorted((rented / "self-play").glob("*.npz"))[1:]
    later = [game.moves.tobytes() for path in files for game in Corpus.read(path).split()]
    assert begun
    assert all(any(game.startswith(start) for game in later) for start in begun)
    assert len([entry for entry in read_entries(rented) if "evaluations_a_second" in entry]) == 2

    # Elsewhere the models suffice, with no checkpoint, no games of self-play and no GPU.
    monkeypatch.setattr(loop, "plays_on_gpu", lambda *_: False)
    teacher, first_weights = ModelFile.read(home / "self-play.zip"), []

    def learn(self, *arguments, learn=Learner.learn):
        first_weights.append(self.network.stem.weight.detach().clone())
        return learn(self, *arguments)

    monkeypatch.setattr(Learner, "learn", learn)
    train(recipe, home, games=[games])
    assert "goes on from its model at position 96" in capsys.readouterr().err
    assert torch.equal(first_weights[0], load_policy_value(teacher).stem.weight)
    facts = ModelFile.read(home / "model.zip").training["teacher"]
    assert facts["self_play_games"] == teacher.training["self_play_games"] + 8
    assert plays_a_game(home)


def test_the_teacher_grows_out_of_the_start_model(records, tmp_path, capsys):  # noqa: F811
    network = {"channels": 4, "encoder": "kosumi-2", "pool_every": 3}
    small = {"network": network, "rating": {"games": 0}, "generations": 1, "games": 8}
    train(toy("zero", SelfPlay=small), tmp_path / "small")
    start = ModelFile.read(tmp_path / "small" / "model.zip")
    recipe = toy("gpu", SelfPlay=small | {"network": {"channels": 8}})
    train(recipe, tmp_path / "run", games=[records], start=start)
    assert "The student began from the model in --from" in capsys.readouterr().err
    assert not (tmp_path / "run" / "supervised.zip").exists()
    teacher = ModelFile.read(tmp_path / "run" / "model.zip").training["teacher"]
    assert teacher["self_play_games"] == 3 * 8  # Those of the start model, and of two stages.


def test_idle_workers_compile_the_kernels_of_later_stages(monkeypatch):
    done = []
    workers = types.SimpleNamespace(
        count=4, run=lambda call, jobs: done.extend(map(call, jobs)) or ()
    )
    inline = types.SimpleNamespace(
        Thread=lambda target, daemon: types.SimpleNamespace(start=target)
    )
    monkeypatch.setattr(warm_up, "threading", inline)
    warm_up.compile_meanwhile(workers)
    assert len(done) == 3  # No job has failed.
