"""Training: that it learns, resumes exactly, and exports what it learned."""

import dataclasses
import json
import signal
import subprocess
import sys
import time
from typing import NamedTuple

import filelock
import numpy as np
import pytest
import safetensors.torch
import torch
from helpers import KOSUMI, played, random_game

from kosumi import Engine, Game, KosumiError
from kosumi.arena.accuracy import measure_accuracy
from kosumi.features.encoder import ENCODERS, encode, new_inputs
from kosumi.game.game import position_of
from kosumi.nn import loading
from kosumi.nn.backends.numba.int8 import Int8Layers, convolve_in_int8
from kosumi.nn.backends.numba.resnet import CompiledNetwork
from kosumi.nn.backends.numba.winograd import Epilogue
from kosumi.nn.loading import load_evaluator
from kosumi.nn.model import Model
from kosumi.nn.model_file import ModelFile
from kosumi.players.registry import make_player
from kosumi.players.spec import parse_player
from kosumi.records.sgf import write_sgf
from kosumi.training.export.onnx import ForPlay, export_joint, joint_network
from kosumi.training.networks.pooling import GroupPooling, Groups
from kosumi.training.networks.resnet import Architecture, JointNetwork
from kosumi.training.networks.winograd import convolve
from kosumi.training.runs.recipe import read_recipe, train
from kosumi.training.trainer.learner import Learner, Schedule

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
def games(tmp_path_factory):
    """Games of the shipped policy on 7x7: some to learn from, and others to test on."""
    folder = tmp_path_factory.mktemp("games")
    player = make_player(parse_player("policy:temperature=0.7,seed=1"))
    for name, count in (("learn.sgf", 120), ("test.sgf", 20)):
        with (folder / name).open("w", encoding="utf-8") as file:
            for _ in range(count):
                game = Game(7)
                for _ in range(26):
                    game.play(player.choose(game))
                file.write(write_sgf(game))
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


@pytest.mark.parametrize("by_ctrl_c", [False, True][: 1 if sys.platform == "win32" else 2])
def test_a_stopped_run_resumes_to_the_same_weights(toy_run, games, tmp_path, by_ctrl_c):
    recipe, folder = recipe_in(tmp_path), tmp_path / "run"
    flags = ["--run", folder, "--games", games / "learn.sgf", "--threads", "1"]
    flags += ["--device", "cpu"]
    command = [*KOSUMI, "train", tmp_path / "toy.toml", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while not (folder / "supervised.safetensors").exists():
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(signal.SIGINT) if by_ctrl_c else process.kill()
        said = process.communicate()[1]
    assert ("The same command resumes" in said) == by_ctrl_c
    assert "Traceback" not in said
    assert not (folder / "model.zip").exists()
    train(recipe, folder)
    for ours, theirs in zip(
        *(
            safetensors.torch.load_file(run / "supervised.safetensors").items()
            for run in (folder, toy_run)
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


def test_a_pupil_learns_its_teachers_judgement(model, games, tmp_path):
    recipe = TOY[TOY.rindex("[[") :].replace("supervised", "distil") + "moves_share = 0"
    train(recipe_in(tmp_path, recipe), tmp_path / "run", games=[games], start=model.file)
    pupil = Model(ModelFile.read(tmp_path / "run" / "model.zip"))
    assert pupil.file.training["teacher"] == model.file.training
    assert not {"games", "self_play_games"} & pupil.file.training.keys()  # It has no such count.
    positions = [position_of(list(random_game(7, 12, seed))[-1]) for seed in range(30)]
    owners = [np.ravel([each.ownership(at) for at in positions]) for each in (model, pupil)]
    assert np.corrcoef(owners)[0, 1] > 0.7


def test_a_new_teacher_teaches_the_model_that_the_run_goes_on_from(model, games, tmp_path):
    teacher = TOY[TOY.rindex("[[") :] + "is_teacher = true\n"
    recipe = recipe_in(tmp_path, teacher + '[[stages]]\nkind = "distil"\ntest_positions = 50')
    train(recipe, tmp_path / "run", games=[games], minutes=0, start=model.file)
    assert "joint.int8.npz" not in ModelFile.read(tmp_path / "run" / "supervised.zip").members
    pupil = ModelFile.read(tmp_path / "run" / "model.zip")
    assert pupil.members["joint.safetensors"] == model.file.members["joint.safetensors"]
    assert pupil.training["self_play_games"] == model.file.training["self_play_games"]
    assert "self_play_games" not in pupil.training["teacher"]


def test_training_goes_on_from_the_shipped_model(model, games, tmp_path):
    recipe = read_recipe("default")
    recipe = dataclasses.replace(recipe, stages=recipe.stages[:2])
    train(recipe, tmp_path, games=[games], minutes=0, start=model.file)
    continued = ModelFile.read(tmp_path / "model.zip")
    assert continued.training["steps"] == model.file.training["steps"]
    for name in ("joint.safetensors", "patterns.npz"):
        assert continued.members[name] == model.file.members[name]


@pytest.mark.parametrize("size", [5, 19])
def test_onnx_agrees_with_pytorch_even_with_added_blocks(model, size):
    *_, game = random_game(size, size * size // 2, seed=1)
    inputs, position = new_inputs(model.file.encoder, 2, size), position_of(game)
    for row in range(2):
        encode(position.board, position.terms, row, inputs, row)
    stored = Architecture(**model.file.networks["joint"])
    network = joint_network(model.file, dataclasses.replace(stored, blocks=stored.blocks + 2))
    with torch.no_grad():
        said = network(torch.from_numpy(inputs.planes), torch.from_numpy(inputs.scalars))
    answers = load_evaluator(model.file, int8=False).evaluate(inputs, 2)
    np.testing.assert_allclose(answers.policy, said.policy, atol=0.01)
    np.testing.assert_allclose(answers.value[:, 0], 2 * said.win.sigmoid() - 1, atol=0.01)
    np.testing.assert_allclose(answers.ownership, said.ownership.tanh(), atol=0.01)


@pytest.mark.parametrize(
    ("size", "channels", "skips"),
    [
        (19, [48, 48, 48], True),
        (9, [32, 64], False),
        (13, [16, 80, 32, 16], True),
        (7, [16, 16], True),
    ],
)
def test_winograds_convolution_is_the_ordinary_one(size, channels, skips):
    torch.manual_seed(size)
    shapes = list(zip(channels[1:], channels, strict=False))
    weights = [(torch.randn(*shape, 3, 3) / 20).requires_grad_() for shape in shapes]
    # Far from 0, so that rounding seldom decides which side of a ReLU a sum is on.
    biases = [(9 * torch.randn(7, each).sign()).requires_grad_() for each in channels[1:]]
    boards = torch.randn(7, channels[0], size, size, requires_grad=True)
    ordinary, by_result = boards, torch.randn(7, channels[-1], size, size)
    for weight, bias in zip(weights, biases, strict=True):
        sums = torch.nn.functional.conv2d(ordinary, weight, padding=1) + bias[:, :, None, None]
        sums = sums + boards if skips and weight is weights[-1] else sums
        ordinary = sums.relu()
    by_result *= sums.abs() > 0.01
    ours, theirs = (
        (output, *torch.autograd.grad(output, [boards, *weights, *biases], by_result))
        for output in (convolve(boards, weights, biases, skips), ordinary)
    )
    for our, their in zip(ours, theirs, strict=True):
        assert (our - their).norm() < 1e-4 * their.norm()


def test_pooling_by_kernels_has_the_answers_and_gradients_of_plain_matrices():
    torch.manual_seed(0)
    layer, numbers = GroupPooling(32), torch.randint(12, (5, 7, 7), dtype=torch.uint8)
    torch.nn.init.ones_(layer.second.gain)
    numbers[1], boards, by_result = 0, torch.rand(5, 32, 7, 7), torch.randn(5, 32, 7, 7)
    results = []
    for kind in (torch.float32, torch.float64):  # The kernels take only the first.
        trunk = boards.to(kind, copy=True).requires_grad_()
        output = layer.to(kind)(trunk, Groups(numbers, kind))
        gradients = torch.autograd.grad(output, [trunk, *layer.parameters()], by_result.to(kind))
        results.append((output, *gradients))
    for ours, theirs in zip(*results, strict=True):
        assert (ours - theirs).norm() < 1e-4 * theirs.norm()
    changed = (results[0][0] != boards).any(1)
    assert torch.equal(changed, numbers > 0)


def test_a_network_that_gains_pooling_over_groups_answers_as_before(model):
    plain = JointNetwork(Architecture(blocks=2, channels=16, encoder="kosumi-1"))
    wanted = dataclasses.replace(plain.architecture, encoder="kosumi-2")
    grown = joint_network(export_joint(plain, model.patterns, [], {}), wanted)
    planes, scalars = torch.randint(2, (3, 7, 7, 34), dtype=torch.uint8), torch.rand(3, 8)
    assert torch.equal(grown(planes, scalars).policy, plain(planes[..., :32], scalars).policy)
    with pytest.raises(KosumiError, match="must otherwise agree"):
        joint_network(export_joint(grown, model.patterns, [], {}), plain.architecture)


@pytest.mark.parametrize(
    ("shape", "size", "rows"),
    [
        ({"blocks": 3, "channels": 48, "encoder": "kosumi-2"}, 19, 5),
        ({"blocks": 1, "channels": 64, "encoder": "kosumi-1"}, 13, 9),
        ({"encoder": "kosumi-2"}, 2, 70),
    ],
)
def test_the_exported_networks_are_the_one_that_learned(model, shape, size, rows):
    torch.manual_seed(size)
    network = joint_network(None, Architecture(**shape))
    with torch.no_grad():
        for parameter in network.parameters():
            parameter += 0.1 * torch.randn_like(parameter)
        planes, scalars = (torch.rand(rows, size, size, 32) < 0.2).byte(), torch.rand(rows, 8)
        numbers = torch.randint(2 * size, (rows, size, size, ENCODERS[shape["encoder"]].numberings))
        planes = torch.cat([planes, numbers.byte()], 3)
        expected = ForPlay(network)(planes, scalars)
    exported = export_joint(network, model.patterns, [], {})
    compiled = CompiledNetwork(exported.member("joint.npz"))
    for form in (compiled, loading.Network("joint", exported.member("joint.onnx"))):
        said = form.run({"planes": planes.numpy(), "scalars": scalars.numpy()})
        for ours, theirs in zip(said.values(), expected, strict=True):
            np.testing.assert_allclose(ours, theirs, atol=2e-3, rtol=1e-3)
    with pytest.raises(ValueError, match="do not suit"):
        compiled.run({"planes": planes.numpy()[..., :16], "scalars": scalars.numpy()})


@pytest.mark.parametrize(("size", "inputs", "outputs"), [(19, 32, 48), (2, 16, 80), (6, 48, 64)])
def test_the_convolution_in_int8_is_exact_on_whole_numbers(size, inputs, outputs):
    torch.manual_seed(size)
    weights = torch.randint(-64, 65, (outputs, inputs, 3, 3)).double()
    boards = torch.randint(0, 256, (2, size, size, inputs)).double()
    weights[:, 0, 0, 0], boards[:, 0, 0, 0] = -64, 255
    weights *= torch.rand(outputs, 1, 1, 1)
    boards[1] /= 1000  # Each board has a scale of its own.
    biases, added = torch.randn(2, outputs), torch.randn(2, size, size, outputs)
    sums = torch.nn.functional.conv2d(boards.permute(0, 3, 1, 2), weights, padding=1)
    expected = (sums.permute(0, 2, 3, 1) + biases[:, None, None] + added).relu()

    filters = weights.float().permute(2, 3, 1, 0).reshape(1, 9, inputs, outputs).numpy()
    layers = Int8Layers.with_workspace(size, *Int8Layers.arranged(filters))
    result = np.full((3, size, size, outputs), np.nan, np.float32)
    epilogue = Epilogue(biases.numpy(), added.numpy(), result)
    convolve_in_int8(layers, 0, boards.float().numpy(), epilogue, result[:2])
    np.testing.assert_allclose(result[:2], expected, rtol=1e-5, atol=1e-4)
    assert np.isnan(result[2]).all()


@pytest.mark.parametrize(
    ("has_vnni", "int8", "backend", "is_int8"),
    [
        (True, None, "KernelEvaluator", True),
        (True, False, "KernelEvaluator", False),
        (False, None, "KernelEvaluator", False),
        (False, True, "OnnxEvaluator", True),
    ],
)
def test_the_quickest_form_of_the_network_runs(
    model, monkeypatch, has_vnni, int8, backend, is_int8
):
    forms = ["int8.npz", "npz", "int8.onnx", "onnx"]
    monkeypatch.setattr(loading, "_FORMS", forms if has_vnni else forms[1:])
    evaluator = load_evaluator(model.file, int8)
    assert (type(evaluator).__name__, evaluator.is_int8) == (backend, is_int8)


@pytest.mark.parametrize(("encoder", "channels"), [("alphago", 16), ("kosumi-2", 13)])
def test_the_kernels_take_any_number_of_planes_and_channels(model, monkeypatch, encoder, channels):
    torch.manual_seed(0)
    network = joint_network(None, Architecture(blocks=3, channels=channels, encoder=encoder))
    for parameter in network.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    file, inputs = export_joint(network, model.patterns, [], {}), new_inputs(encoder, 1, 9)
    position = position_of(played("E5 E4 D5 D4 C3 F5"))
    encode(position.board, position.rules, 0, inputs, 0)
    outputs = []
    for form in ("npz", "onnx"):
        monkeypatch.setattr(loading, "_FORMS", [form])
        outputs.append(load_evaluator(file).evaluate(inputs, 1))
    for ours, exact in zip(*outputs, strict=True):
        np.testing.assert_allclose(ours, exact, atol=2e-3)


class Rows(NamedTuple):
    numbers: torch.Tensor


def mean_square(network, batch):
    return {"loss": network(batch.numbers).square().mean()}


def test_threads_share_a_batch_without_changing_its_gradient():
    def gradient(threads):
        torch.manual_seed(0)
        learner, rows = Learner(torch.nn.Linear(3, 1), Schedule(), threads), torch.randn(27, 3)
        learner.learn(mean_square, Rows(rows))
        return learner.network.weight.grad

    torch.testing.assert_close(gradient(1), gradient(3))


def test_a_loss_that_is_no_number_is_an_error():
    learner = Learner(torch.nn.Linear(1, 1), Schedule())
    with pytest.raises(KosumiError, match="not a number"):
        learner.learn(mean_square, Rows(torch.tensor([[torch.nan]])))


def test_a_damaged_checkpoint_is_an_error(tmp_path):
    learner, path = Learner(torch.nn.Linear(1, 1), Schedule()), tmp_path / "a.safetensors"
    learner.save(path, {})
    path.write_bytes(path.read_bytes()[:-3])
    with pytest.raises(KosumiError, match="damaged"):
        learner.load(path)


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
