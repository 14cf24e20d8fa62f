"""The CUDA paths, against the CPU's. They run only where PyTorch finds a GPU."""

import copy
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from selfplay.test_self_play import play
from training.test_ddp import train_in_processes
from training.test_recipes import plays_a_game, records, toy, weights  # noqa: F401

from kosumi.dataset.augmentation import Augmentation
from kosumi.nn.loading import load_evaluator
from kosumi.nn.model_file import ModelFile
from kosumi.selfplay.value_targets import blend_results
from kosumi.training.export.model_files import load_policy_value
from kosumi.training.networks import cudnn
from kosumi.training.networks.losses import LossWeights
from kosumi.training.runs.metrics import read_entries
from kosumi.training.runs.recipe import train
from kosumi.training.trainer.data_loader import samplers
from kosumi.training.trainer.devices import CPU
from kosumi.training.trainer.learner import Learner
from kosumi.training.trainer.schedule import Schedule
from kosumi.training.trainer.tensors import tensors_of
from kosumi.training.zero.gpu_evaluator import GpuEvaluator

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
CUDA = torch.device("cuda")


@pytest.fixture(scope="module")
def sampler(model):
    return samplers(blend_results(play(model, size=9, visits=4), 0), model.file.encoder)[9]


@pytest.mark.parametrize("optimiser", ["sgd", "soap"])
def test_recorded_steps_learn_as_the_cpu_does(model, sampler, optimiser):
    network, loss, losses = load_policy_value(model.file), LossWeights().loss, {}
    averages = {}
    for device in (CPU, CUDA):
        schedule = Schedule(optimiser=optimiser, rate=0.02 if optimiser == "sgd" else 0.004)
        learner = Learner(copy.deepcopy(network), schedule, device=device)
        batches = (
            tensors_of(sampler.batch(64, Augmentation(), step), device) for step in range(40)
        )
        losses[device] = [learner.learn(loss, batch) for batch in batches]
        test = tensors_of(sampler.batch(256, Augmentation(), 99), CPU)
        averages[device] = loss(learner.averaged.cpu(), test)["loss"].item()
    assert len(learner._graphs._graphs) == 1  # So the other 39 steps were replays.
    np.testing.assert_allclose(losses[CUDA], losses[CPU], rtol=0.05)
    assert averages[CUDA] == pytest.approx(averages[CPU], rel=0.05)
    assert np.mean(losses[CUDA][-10:]) < 0.95 * np.mean(losses[CUDA][:10])


@pytest.mark.parametrize("added", [None, (6, 16, 1, 1), (6, 16, 9, 9)])
def test_a_fused_convolution_has_the_result_and_gradients_of_its_parts(added):
    torch.manual_seed(0)
    shapes = [(6, 8, 9, 9), (16, 8, 3, 3), (16,), added or (1,)]
    boards, weight, bias, term = leaves = [
        torch.randn(shape, device=CUDA).half().float().requires_grad_() for shape in shapes
    ]
    fused = cudnn.convolve(boards.half(), weight, bias, added and term).float()
    sums = torch.nn.functional.conv2d(boards, weight, bias, padding=1) + (term if added else 0)
    plain = sums.relu()
    torch.testing.assert_close(fused, plain, atol=0.05, rtol=0.01)
    # Where a sum is almost zero, rounding may decide whether the ReLU passes a gradient.
    slopes = torch.randn_like(plain) * (sums.abs() > 0.1)
    ours, theirs = (
        torch.autograd.grad(each, leaves, slopes, materialize_grads=True) for each in (fused, plain)
    )
    torch.testing.assert_close(ours, theirs, atol=0.1, rtol=0.01)


def test_threads_get_the_answers_of_the_exported_network(model, sampler):
    evaluator = GpuEvaluator(load_policy_value(model.file).to(CUDA), {9})
    exact = load_evaluator(model.file, int8=False)
    asked = [(sampler.batch(rows, Augmentation(), rows).inputs, rows) for rows in range(1, 900, 53)]
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda each: evaluator.evaluate(*each), asked))
    for ours, question in zip(answers, asked, strict=True):
        theirs = exact.evaluate(*question)
        np.testing.assert_allclose(ours.policy, theirs.policy, atol=0.1)
        np.testing.assert_allclose(ours.value, theirs.value, atol=0.3)
        np.testing.assert_allclose(ours.ownership, theirs.ownership, atol=0.05)


@pytest.mark.parametrize("name", ["gpu", "alphago"])
def test_a_recipe_runs_on_the_gpu(name, records, tmp_path):  # noqa: F811
    train(toy(name, Tournament={"variants": ["vp"]}), tmp_path, games=[records], device="cuda")
    assert plays_a_game(tmp_path)
    assert ModelFile.read(tmp_path / "model.zip").training["gpu_seconds"] > 0
    speeds = [entry for entry in read_entries(tmp_path) if "evaluations_a_second" in entry]
    assert len(speeds) == 4 * (name == "gpu")


def test_torchrun_learns_through_nccl(records, tmp_path):  # noqa: F811
    recipe = train_in_processes(torch.cuda.device_count(), "cuda", tmp_path, records)
    train(recipe, tmp_path / "alone", games=[records])
    ours, theirs = weights(tmp_path / "run"), weights(tmp_path / "alone")
    torch.testing.assert_close(ours, theirs, atol=0.02, rtol=0)
