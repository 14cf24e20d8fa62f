"""AlphaGo Zero's network, and the user's own network and loss."""

import dataclasses
import re
import shutil
from pathlib import Path

import pytest
import torch
from training.test_recipes import plays_a_game, toy, weights

from kosumi import KosumiError
from kosumi.cli import training as commands
from kosumi.nn.model import Model
from kosumi.nn.model_file import JOINT, ModelFile
from kosumi.rollout.policy import PatternPolicies
from kosumi.training.export.model_files import (
    export_policy_value,
    initial_network,
    load_policy_value,
)
from kosumi.training.networks.alphago_zero import AlphaGoZeroNetwork
from kosumi.training.networks.architecture import Architecture
from kosumi.training.networks.losses import LossWeights
from kosumi.training.networks.modules import new_network
from kosumi.training.runs import api
from kosumi.training.runs.metrics import read_entries
from kosumi.training.runs.recipe import read_recipe, train
from kosumi.training.trainer.tensors import Tensors

MANUAL = (Path(__file__).parents[2] / "docs" / "training.md").read_text(encoding="utf-8")
SECTION = MANUAL.partition("## Your own network and loss")[2]
CODE, RECIPE = (
    re.search(rf"```{kind}\n(.*?)```", SECTION, re.DOTALL)[1] for kind in ("python", "toml")
)
SMALL = {"sizes": [4], "games": 8, "play.visits": 4, "rating.games": 0, "generations": 2}
FAULTY = """
import torch
class Net(torch.nn.Module):
    def __init__(self, planes, size):
        super().__init__()
        self.layer = torch.nn.Linear(planes * size * size, size * size + 1)
    def forward(self, planes, scalars):
        policy = self.layer(planes.flatten(1))
        value = policy[:, 0].tanh()
        return {result}
"""


def blank_batch(size, planes):
    policy, ones = torch.eye(size**2 + 1)[:2], torch.ones(2)
    boards = torch.randint(2, (2, size, size, planes), dtype=torch.uint8)
    win, ownership = torch.tensor([0.0, 1]), torch.zeros(2, size**2)
    return Tensors(boards, torch.zeros(2, 8), policy, ones.long(), win, ones, ownership, ones)


def test_alphago_zeros_network_and_loss_are_the_papers():
    with torch.device("meta"):
        paper = AlphaGoZeroNetwork(17, 19)
    tower = 17 * 9 * 256 + 38 * 256 * 9 * 256 + 39 * 2 * 256
    heads = (256 * 2 + 4 + 723 * 362) + (256 + 2 + 362 * 256 + 257)
    assert sum(each.numel() for each in paper.parameters()) == tower + heads

    (stage,) = read_recipe("alphago-zero").stages
    network, batch = new_network(stage.architecture), blank_batch(7, 17)
    outputs = network(batch.planes, batch.scalars)
    z, log_p = torch.tensor([-1, 1]), outputs["policy"].log_softmax(1)
    expected = ((z - outputs["value"]) ** 2 - (batch.policy * log_p).sum(1)).mean()
    assert outputs.keys() == {"policy", "value"}
    torch.testing.assert_close(stage.losses.loss(network, batch)["loss"], expected)


def test_alphago_zero_gates_and_resumes_exactly_and_its_models_can_be_averaged(tmp_path):
    changes = {"sizes": [5], "visits": [4], "games": 8, "gate_games": 2, "gate_visits": 2}
    changes |= {"rating": {"first": 1}, "reuse": 1}
    whole, half = (toy("alphago-zero", SelfPlay=changes | {"generations": n}) for n in (2, 1))
    for recipe, name in ((whole, "whole"), (half, "halves"), (whole, "halves")):
        train(recipe, tmp_path / name)
    torch.testing.assert_close(
        *map(weights, (tmp_path / "whole", tmp_path / "halves")), rtol=0, atol=0
    )
    assert any("gate" in entry for entry in read_entries(tmp_path / "whole"))
    model = Model(ModelFile.read(tmp_path / "whole" / "model.zip"))
    assert (model.file.encoder, *model.capabilities[:4]) == (
        "alphago-zero",
        (5,),
        True,
        False,
        False,
    )
    assert plays_a_game(tmp_path / "whole")

    rated = [tmp_path / "whole" / "self-play" / f"rated-{number}.zip" for number in range(3)]
    commands.average([str(path) for path in rated], tmp_path / "model.zip")
    variances = [
        load_policy_value(ModelFile.read(path)).module.tower[0][1].running_var
        for path in (*rated, tmp_path / "model.zip")
    ]
    assert not torch.equal(variances[0], variances[2])
    torch.testing.assert_close(variances[3], sum(variances[:3]) / 3)


@pytest.fixture(scope="module")
def own_run(tmp_path_factory):
    """The manual's example, with dropout added. Its recipe does not lie in the current folder."""
    folder = tmp_path_factory.mktemp("own")
    code = CODE.replace("nn.ReLU(),", "nn.ReLU(), nn.Dropout(0.1),", 1)
    assert code != CODE
    (folder / "mine.py").write_text(code, encoding="utf-8")
    (folder / "mine.toml").write_text(RECIPE, encoding="utf-8")
    models = api.train(folder / "mine.toml", folder / "run", settings=SMALL | {"sizes": [5]})
    assert models == {name: folder / "run" / f"{name}.zip" for name in ("self-play", "model")}
    return folder / "run"


def test_the_manuals_network_learns_by_its_loss_and_resumes_exactly(own_run, tmp_path):
    assert {"loss_5", "error_5", "accuracy_5"} <= read_entries(own_run)[-1].keys()
    recipe = read_recipe(str(own_run.parent / "mine.toml"), SMALL | {"sizes": [5]})
    for generations in (1, 2):
        stages = [dataclasses.replace(recipe.stages[0], generations=generations)]
        train(dataclasses.replace(recipe, stages=stages), tmp_path)
    torch.testing.assert_close(weights(tmp_path), weights(own_run), rtol=0, atol=0)
    stage, model = recipe.stages[0], ModelFile.read(own_run / "model.zip")
    torch.testing.assert_close(
        initial_network(model, stage.architecture).state_dict(), weights(own_run)
    )
    with pytest.raises(KosumiError, match="a module with the same layers"):
        initial_network(model, dataclasses.replace(stage.architecture, size=6))


def test_neither_a_model_nor_a_run_folder_runs_code(own_run, tmp_path, monkeypatch, capsys):
    folder = shutil.copytree(own_run, tmp_path / "run")
    monkeypatch.chdir(folder)
    (folder / "mine.py").write_text("open('ran', 'w')\nNet = loss = print", encoding="utf-8")
    honest = ModelFile.read("model.zip")
    assert "mine" not in str(honest.networks)
    assert not any(b"mine.py" in member for member in honest.members.values())
    networks = {JOINT: honest.networks[JOINT] | {"module": f"{folder / 'mine.py'}:Net"}}
    dataclasses.replace(honest, networks=networks).write(folder / "model.zip")

    assert plays_a_game(folder)
    commands.curves([folder], tmp_path / "curves.svg")
    commands.train("recipe.toml", settings=["batch=8"], show=True)
    assert "mine.py:Net" in capsys.readouterr().out
    with pytest.raises(KosumiError, match="someone's own module"):
        commands.average(["model.zip", "model.zip"], tmp_path / "mean.zip")
    with pytest.raises(KosumiError, match="must name a module"):
        api.train("quick", tmp_path / "on", start="model.zip")
    with pytest.raises(KosumiError, match="give the recipe that it was begun with"):
        api.train("quick", folder)
    assert not (folder / "ran").exists()


@pytest.mark.parametrize(
    ("result", "cause"),
    [
        ("policy, value", 'a dict with "policy" and "value"'),
        ("dict(policy=policy[:, 1:], value=value)", r"policy must have the shape \[2, 17\]"),
        ("dict(policy=policy, value=valeu)", "net.py:Net, line 10: NameError"),
        ("dict(policy=policy if planes.any() else -policy, value=value)", "cannot be exported"),
    ],
)
def test_a_faulty_network_is_refused_before_it_trains(tmp_path, result, cause):
    (tmp_path / "net.py").write_text(FAULTY.format(result=result), encoding="utf-8")
    with pytest.raises(KosumiError, match=cause):
        initial_network(None, Architecture(module=f"{tmp_path / 'net.py'}:Net", size=4))


def test_a_network_with_attention_can_be_exported(tmp_path):
    code = FAULTY.format(result="dict(policy=policy, value=value)").replace(
        "self.layer(planes.flatten(1))",
        "self.layer(self.mix(planes.flatten(2).transpose(1, 2)).flatten(1))",
    )
    layer = "self.mix = torch.nn.TransformerEncoderLayer(planes, 2, 8, batch_first=True)"
    code = code.replace("__init__()", f"__init__(); {layer}")
    (tmp_path / "net.py").write_text(code, encoding="utf-8")
    network = initial_network(None, Architecture(module=f"{tmp_path / 'net.py'}:Net", size=4))
    file = export_policy_value(network.requires_grad_(False), PatternPolicies.untrained(), [], {})
    assert Model(file).capabilities.sizes == (4,)


@pytest.mark.parametrize(
    ("result", "cause"),
    [
        ("outputs['value']", "must return one number"),
        ("targets['value'].mean()", "does not depend on"),
        ("outputs['wins']", "line 1: KeyError: 'wins'"),
    ],
)
def test_a_faulty_loss_is_named(tmp_path, result, cause):
    (tmp_path / "loss.py").write_text(
        f"def loss(outputs, targets): return {result}", encoding="utf-8"
    )
    network = new_network(Architecture(blocks=1, channels=4, encoder="kosumi-1"))
    with pytest.raises(KosumiError, match=cause):
        LossWeights(function=f"{tmp_path / 'loss.py'}:loss").loss(network, blank_batch(4, 32))
