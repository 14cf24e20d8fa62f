"""Each built-in recipe at toy size, and what a run survives."""

import dataclasses
import errno
import functools
import http.server
import os
import shutil
import subprocess
import threading
import time

import numpy as np
import pytest
import safetensors.torch
import torch
from helpers import KOSUMI, random_game

from kosumi import Game, KosumiError
from kosumi.base.settings import change
from kosumi.dataset.corpus import ADVICE, Corpus
from kosumi.dataset.endings import ENDING
from kosumi.dataset.samples import Augmentation
from kosumi.dataset.store import pack
from kosumi.nn.model_file import ModelFile
from kosumi.players.registry import make_player
from kosumi.players.spec import parse_player
from kosumi.records.download import fetch
from kosumi.records.sgf import write_sgf
from kosumi.records.sources import read_record
from kosumi.training.alphago.sl_policy import _reinforcement
from kosumi.training.alphago.value_network import Value
from kosumi.training.networks.policy import ENCODER, PaperShape, PolicyNetwork, ValueNetwork
from kosumi.training.runs.metrics import read_entries
from kosumi.training.runs.recipe import read_recipe, train
from kosumi.training.runs.stage import Needs, Stage
from kosumi.training.trainer.data_loader import samplers
from kosumi.training.trainer.devices import CPU
from kosumi.training.trainer.learner import Learner, Schedule
from kosumi.training.trainer.tensors import tensors_of

FEW_TESTS = {"positions": 64, "test_positions": 50}
FEW_GAMES = {"games": 2, "anchor": "montecarlo"}
TOY = {
    "Experts": {"size": 5, "games": 32, "play": {"visits": 4}},
    "Patterns": {"rollout_positions": 500, "tree_positions": 500},
    "Supervised": {"network": {"blocks": 1, "channels": 8}, "batch": 32, **FEW_TESTS},
    "Distil": {"network": {"blocks": 1, "channels": 4}, "batch": 16, **FEW_TESTS},
    "SelfPlay": {
        "network": {"blocks": 1, "channels": 8},
        "batch": 32,
        "sizes": [5, 4],
        "visits": [4, 6],
        "generations": 2,
        "games": 36,
        "reuse": 0.2,
        "play": {"fast_visits": 2},
        "rating": FEW_GAMES | {"visits": 2},
    },
    "Policy": {"network": {"size": 5, "filters": 8, "layers": 3}, **FEW_TESTS},
    "Reinforce": {"iterations": 3, "games": 8, "pool_every": 2, "rating": FEW_GAMES},
    "ValueData": {"games": 128},
    "Value": FEW_TESTS,
    "Tournament": {"rounds": 1, "seconds": 0.002, "anchor": "montecarlo"},
}
ZERO = """
[[stages]]
kind = "self-play"
network = { blocks = 1, channels = 16, encoder = "kosumi-1" }
sizes = [4]
generations = 5
games = 64
play = { visits = 8, komi = 0.5, komi_spread = 0 }
rating = { games = 0 }
"""


def toy(name, **changes):
    recipe = read_recipe(name)
    kinds = [type(stage).__name__ for stage in recipe.stages]
    stages = [
        change(change(stage, TOY[kind]), changes.get(kind, {}))
        for stage, kind in zip(recipe.stages, kinds, strict=True)
    ]
    return dataclasses.replace(recipe, stages=stages)


def plays_a_game(folder):
    spec = parse_player("kosumi:visits=10,resign_below=0", {"model": folder / "model.zip"})
    game, player = Game(5), make_player(spec)
    while not game.is_over and len(game.moves) < 300:
        game.play(player.choose(game))
    return game.is_over


def weights(folder):
    return safetensors.torch.load(ModelFile.read(folder / "model.zip").members["joint.safetensors"])


def same_weights(first, second):
    return all(
        torch.equal(tensor, weights(second)[name]) for name, tensor in weights(first).items()
    )


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    path = tmp_path_factory.mktemp("records") / "random games.sgf"
    games = (list(random_game(5, 20, seed))[-1] for seed in range(30))
    path.write_text("".join(write_sgf(game, RE="B+R") for game in games), encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def zero_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("zero")
    (folder / "zero.toml").write_text(ZERO, encoding="utf-8")
    train(read_recipe(str(folder / "zero.toml")), folder / "run")
    return folder / "run"


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("quick", {}),
        ("zero", {"play": {"root": "puct"}, "gate_games": 2, "resign": True}),
        ("default", {}),
        ("gpu", {}),
    ],
)
def test_a_self_play_recipe_explains_itself(name, changes, records, tmp_path, capsys):
    train(toy(name, SelfPlay=changes), tmp_path, games=[records] * (name in ("default", "gpu")))
    said = capsys.readouterr().err
    assert said.startswith("Expect roughly")
    assert "kosumi terminal --size 5 --model" in said
    assert "fails on this processor" not in said  # The kernels do not serve so few channels.
    assert plays_a_game(tmp_path)
    assert read_record(tmp_path / "samples" / "self-play-00002.sgf").size in (4, 5)
    assert list((tmp_path / "tensorboard").iterdir())
    assert (tmp_path / "recipe.toml").read_text(encoding="utf-8") == read_recipe(name).text
    report = (tmp_path / "report.html").read_text(encoding="utf-8")
    for title in ("Loss", "Top move", "Elo against Monte Carlo 100"):
        assert f'aria-label="{title}"' in report
    assert any("gate" in entry for entry in read_entries(tmp_path)) == ("gate_games" in changes)


def test_alphago_with_no_records_runs_every_stage(tmp_path):
    train(toy("alphago"), tmp_path, threads=2)
    assert set(ModelFile.read(tmp_path / "model.zip").networks) == {"policy", "value"}
    assert plays_a_game(tmp_path)
    report = (tmp_path / "report.html").read_text(encoding="utf-8")
    for words in ("The shipped engine played", "100 uniform rollouts", "<td>rvp</td>"):
        assert words in report
    matches = [e for e in read_entries(tmp_path) if e["stage"] == "tournament"]
    assert [e["wins"] + e["losses"] + e["draws"] for e in matches] == [2] * 28


def test_the_papers_recipe_runs_on_records(records, tmp_path):
    recipe = toy("alphago-paper", Tournament={"variants": ["rvp"]}, Value={"source": "records"})
    again = change(recipe.stages[3], {"name": "second-pass", "value": "value"})
    train(dataclasses.replace(recipe, stages=[*recipe.stages, again]), tmp_path, games=[records])
    assert not (tmp_path / "experts").exists()
    assert (tmp_path / "second-pass.zip").exists()
    assert plays_a_game(tmp_path)

    policy = dataclasses.replace(recipe, stages=recipe.stages[2:3])
    train(policy, tmp_path / "on", games=[records], start=ModelFile.read(tmp_path / "policy.zip"))
    assert ModelFile.read(tmp_path / "on/model.zip").training["positions"] == 2 * 64


def test_a_step_goes_towards_a_won_game_and_away_from_a_lost_one(records, tmp_path):
    store, shape = pack([records], tmp_path), PaperShape(size=5, filters=8, layers=3)
    corpus = Corpus(
        store.games, store.moves, np.zeros(len(store.games), ENDING), np.empty(0, ADVICE)
    )
    batch = tensors_of(samplers(corpus, ENCODER)[5].batch(8, Augmentation(), 1), CPU)

    def after_a_step(network, measure, win):
        torch.manual_seed(0)
        learner = Learner(network(shape), Schedule(optimiser="sgd", rate=0.01))
        learner.learn(measure, batch._replace(win=torch.full((8,), win)))
        return learner.network(batch.planes)

    won, lost = (after_a_step(PolicyNetwork, _reinforcement, win) for win in (1.0, -1.0))
    assert ((won.log_softmax(1) - lost.log_softmax(1)) * batch.policy).sum() > 0
    won, lost = (after_a_step(ValueNetwork, Value()._measure, win) for win in (1.0, 0.0))
    assert won.mean() > lost.mean()


def test_zero_learns_to_open_in_the_centre(zero_run):
    player = make_player(parse_player("policy:symmetry=all", {"model": zero_run / "model.zip"}))
    result = player.search.run(Game(4, 0.5), 1)
    centre = sum(move.prior for move in result.moves if move.move in ("B2", "B3", "C2", "C3"))
    assert centre > 0.4  # It begins at 4 in 17.


def test_a_model_that_goes_on_keeps_count_of_its_games(zero_run, tmp_path):
    start = ModelFile.read(zero_run / "model.zip")
    start = dataclasses.replace(start, training=start.training | {"games": 30})
    recipe = read_recipe(str(zero_run.parent / "zero.toml"))
    recipe = dataclasses.replace(recipe, stages=[change(recipe.stages[0], {"generations": 1})])
    train(recipe, tmp_path, start=start)
    facts = ModelFile.read(tmp_path / "model.zip").training
    assert (facts["games"], facts["self_play_games"]) == (30, (5 + 1) * 64)


def test_a_model_that_goes_on_is_not_given_the_same_batches_again(zero_run, tmp_path, monkeypatch):
    recipe, seeds = read_recipe(str(zero_run.parent / "zero.toml")), []
    start = ModelFile.read(zero_run / "model.zip")
    monkeypatch.setattr(type(recipe.stages[0]), "run", lambda _, run, __: seeds.append(run.seed))
    for folder, model in (("new", None), ("on", start), ("on", None)):
        train(recipe, tmp_path / folder, start=model)
    assert recipe.seed == seeds[0] != seeds[1] == seeds[2]


def test_a_killed_run_resumes_to_the_same_weights(zero_run, tmp_path):
    recipe = zero_run.parent / "zero.toml"
    with subprocess.Popen(
        [*KOSUMI, "train", recipe, "--run", tmp_path, "--threads", "1", "--device", "cpu"]
    ) as process:
        while not (tmp_path / "self-play" / "0000004.npz").exists():
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
    assert not same_weights(tmp_path, zero_run)
    train(read_recipe(str(recipe)), tmp_path)
    assert same_weights(tmp_path, zero_run)


def test_a_run_resumes_after_a_full_disk(zero_run, tmp_path, monkeypatch):
    recipe, writes = read_recipe(str(zero_run.parent / "zero.toml")), iter(range(100))

    def fill_up(_):
        if next(writes) > 12:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fill_up)
        with pytest.raises(OSError, match="No space"):
            train(recipe, tmp_path)
    with (tmp_path / "metrics.jsonl").open("ab") as file:
        file.write(b'{"stage": "self-pl')
    train(recipe, tmp_path)
    assert same_weights(tmp_path, zero_run)
    assert read_entries(tmp_path)[-1]["games"] == 5 * 64


def test_damaged_games_are_named_and_skipped_and_old_ones_pruned(zero_run, tmp_path, capsys):
    folder = shutil.copytree(zero_run, tmp_path / "run")
    (folder / "self-play" / "0000009.npz").write_bytes(b"")
    recipe = read_recipe(str(zero_run.parent / "zero.toml"))
    longer = change(recipe.stages[0], {"generations": 6, "keep_mb": 0})
    train(dataclasses.replace(recipe, stages=[longer]), folder)
    assert capsys.readouterr().err.count("0000009.npz: damaged") == 1
    assert not same_weights(folder, zero_run)
    kept = [(folder / "self-play" / f"{number:07}.npz").exists() for number in (0, 11)]
    assert kept == [False, True]


def test_a_missing_checkpoint_costs_no_model(zero_run, tmp_path):
    folder = shutil.copytree(zero_run, tmp_path / "run")
    (folder / "self-play.safetensors").unlink()
    with pytest.raises(KosumiError, match=r"self-play\.safetensors: missing"):
        train(read_recipe(str(zero_run.parent / "zero.toml")), folder)
    assert same_weights(folder, zero_run)


def test_a_loss_that_is_no_number_keeps_the_checkpoint_for_a_lower_rate(zero_run, tmp_path):
    folder, path = shutil.copytree(zero_run, tmp_path / "run"), tmp_path / "zero.toml"
    checkpoint = (folder / "self-play.safetensors").read_bytes()

    def go_on(rate):
        path.write_text(f"{ZERO}schedule = {{ rate = {rate} }}", encoding="utf-8")
        recipe = read_recipe(str(path))
        longer = change(recipe.stages[0], {"generations": 6})
        train(dataclasses.replace(recipe, stages=[longer]), folder)

    with pytest.raises(KosumiError, match="not a number"):
        go_on(1e30)
    assert (folder / "self-play.safetensors").read_bytes() == checkpoint
    go_on(0.001)
    assert not same_weights(folder, zero_run)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Idle(Stage):
    """It notes its budget, and claims to have used this share of it."""

    used: float
    budgets: list

    def needs(self, stages):
        return Needs()

    def run(self, run, budget):
        self.budgets.append(budget.seconds / 60)
        budget.resume({"seconds": self.used * budget.seconds, "cpu_seconds": 0})


def test_the_minutes_are_for_the_whole_run(tmp_path):
    budgets, recipe = [], read_recipe("alphago")
    stages = [
        Idle(name=name, share=share, used=used, budgets=budgets)
        for name, share, used in [("first", 2, 0.5), ("second", 1, 1), ("third", 1, 1)]
    ]
    for minutes in (400, 1000):
        train(dataclasses.replace(recipe, stages=stages), tmp_path, minutes=minutes)
    assert budgets == pytest.approx([200, 150, 150, 750], abs=2)


def test_each_worker_gets_a_job(tmp_path):
    recipe = toy("zero", SelfPlay={"games": 8, "generations": 1, "rating": {"games": 0}})
    train(recipe, tmp_path, threads=2)
    assert len(list((tmp_path / "self-play").glob("*.npz"))) == 2


def test_records_come_from_a_url(records, tmp_path):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=records.parent)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        site = f"http://127.0.0.1:{server.server_port}"
        try:
            path = fetch(f"{site}/random%20games.sgf?x=1", tmp_path)
            with pytest.raises(KosumiError, match=r"none\.zip: cannot be downloaded: .*404"):
                fetch(f"{site}/none.zip", tmp_path)
        finally:
            server.shutdown()
    assert (list(tmp_path.iterdir()), path.suffix) == ([path], ".sgf")
    assert path.read_bytes() == records.read_bytes()
