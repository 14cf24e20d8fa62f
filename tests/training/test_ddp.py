"""Learning in several processes under torchrun, and the choice of a device."""

import subprocess
import sys

import pytest
import torch
from training.test_recipes import records, weights  # noqa: F401

from kosumi import KosumiError
from kosumi.base.settings import change
from kosumi.nn.model_file import ModelFile
from kosumi.training.runs.recipe import read_recipe, train
from kosumi.training.trainer.devices import choose_device

RECIPE = """
[[stages]]
kind = "supervised"
network = { blocks = 1, channels = 8 }
schedule = { optimiser = "sgd", rate = 0.02, averaged_share = 0 }
batch = 33
positions = 660
test_positions = 50
is_teacher = true
"""


def train_in_processes(count, device, folder, games):
    (folder / "toy.toml").write_text(RECIPE, encoding="utf-8")
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone"]
    command = ["train", folder / "toy.toml", "--run", folder / "run", "--games", games]
    command += ["--threads", "1", "--device", device]
    places = ["--local-addr", "127.0.0.1", "--nproc-per-node", str(count)]
    subprocess.run([*torchrun, *places, "-m", "--", "kosumi", *command], check=True, timeout=300)
    return read_recipe(str(folder / "toy.toml"))


def test_two_processes_learn_as_one_and_one_takes_over(records, tmp_path):  # noqa: F811
    recipe = train_in_processes(2, "cpu", tmp_path, records)
    train(recipe, tmp_path / "alone", games=[records])
    halfway = weights(tmp_path / "run")
    torch.testing.assert_close(halfway, weights(tmp_path / "alone"), atol=1e-4, rtol=0)

    recipe.stages[0] = change(recipe.stages[0], {"positions": 1320})
    for name in ("run", "alone"):
        train(recipe, tmp_path / name)
    assert ModelFile.read(tmp_path / "run" / "model.zip").training["steps"] == 40
    last = weights(tmp_path / "run")
    torch.testing.assert_close(last, weights(tmp_path / "alone"), atol=1e-4, rtol=0)
    assert max((last[name] - halfway[name]).abs().max() for name in last) > 0.01


@pytest.mark.parametrize(("name", "cause"), [("cuda:99", "no device cuda:99"), ("tpu", "must be")])
def test_a_missing_device_is_named(name, cause):
    with pytest.raises(KosumiError, match=cause):
        choose_device(name)
