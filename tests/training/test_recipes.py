"""Each built-in recipe at toy size."""

import dataclasses
import functools
import http.server
import subprocess
import sys
import threading

import numpy as np
import pytest
import safetensors.torch
import torch
from helpers import random_game

from kosumi import Game, KosumiError
from kosumi.base.progress import Progress
from kosumi.base.settings import change
from kosumi.dataset.augmentation import Augmentation
from kosumi.dataset.corpus import SEARCH_TARGET, Corpus
from kosumi.dataset.endings import ENDING
from kosumi.dataset.store import pack
from kosumi.nn.model_file import ModelFile
from kosumi.players.registry import make_player
from kosumi.players.spec import parse_player
from kosumi.records.download import fetch
from kosumi.records.sgf import write_sgf
from kosumi.records.sources import read_record
from kosumi.training.alphago.reinforce import reinforce_loss
from kosumi.training.alphago.value_network import ValueStage
from kosumi.training.networks.policy import ENCODER, AlphaGoShape, PolicyNetwork
from kosumi.training.networks.value import ValueNetwork
from kosumi.training.runs.metrics import read_entries
from kosumi.training.runs.recipe import read_recipe, train
from kosumi.training.trainer.data_loader import samplers
from kosumi.training.trainer.devices import CPU
from kosumi.training.trainer.learner import Learner
from kosumi.training.trainer.schedule import Schedule
from kosumi.training.trainer.tensors import tensors_of

FEW_TESTS = {"positions": 64, "test_positions": 50}
FEW_GAMES = {"games": 2, "anchor": "montecarlo"}
TOY = {
    "ExpertGames": {"size": 5, "games": 32, "play": {"visits": 4}},
    "RolloutPolicy": {"rollout_positions": 500, "tree_positions": 500},
    "Supervised": {"network": {"blocks": 1, "channels": 8}, "batch": 32, **FEW_TESTS},
    "Distillation": {"network": {"blocks": 1, "channels": 4}, "batch": 16, **FEW_TESTS},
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
    "SlPolicy": {"network": {"size": 5, "filters": 8, "layers": 3}, **FEW_TESTS},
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
STOPPER = """
import os, signal, sys
from kosumi.cli.main import main

name, how = sys.argv.pop(1), sys.argv.pop(1)
def stop(event, arguments):
    if event == "os.rename" and os.path.basename(arguments[1]) == name:
        os._exit(9) if how == "kill" else signal.raise_signal(signal.SIGINT)
sys.addaudithook(stop)
main()
"""


def toy(name, **changes):
    recipe = read_recipe(name)
    kinds = [type(stage).__name__.removesuffix("Stage") for stage in recipe.stages]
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


def stop_at(name, how, *arguments):
    """Run `kosumi train`, and kill or interrupt it just as it is to store the file of that name."""
    command = [sys.executable, "-c", STOPPER, name, how, "train", *arguments]
    command += ["--threads", "1", "--device", "cpu"]
    return subprocess.run(command, capture_output=True, text=True, timeout=600)


def weights(folder):
    return safetensors.torch.load(ModelFile.read(folder / "model.zip").members["joint.safetensors"])


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    path = tmp_path_factory.mktemp("records") / "random games.sgf"
    games = (list(random_game(5, 20, seed))[-1] for seed in range(30))
    path.write_text("".join(write_sgf(game, RE="B+R") for game in games), encoding="utf-8")
    return path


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
    assert "cannot be used" not in said
    assert "Played 72 games in 2 generations. Took" in said
    assert plays_a_game(tmp_path)
    assert read_record(tmp_path / "samples" / "self-play-00002.sgf").size in (4, 5)
    assert list((tmp_path / "tensorboard").iterdir())
    assert (tmp_path / "recipe.toml").read_text(encoding="utf-8") == read_recipe(name).text
    report = (tmp_path / "report.html").read_text(encoding="utf-8")
    for title in ("Loss", "Top move", "Elo against Monte Carlo 100"):
        assert f'aria-label="{title}"' in report
    assert any("gate" in entry for entry in read_entries(tmp_path)) == ("gate_games" in changes)


@pytest.mark.parametrize(("name", "hours"), [("self-play", 16.1), ("bootstrapped", 27.7)])
def test_the_forecast_is_near_the_hours_in_the_model_card(name, hours):
    stages = {stage.name: stage for stage in read_recipe("default").stages}
    assert hours / 2.5 < stages[name].estimate_cost(stages).cpu_seconds / 3600 < hours * 2.5


def test_alphago_with_no_records_runs_every_stage(tmp_path, real_plots):
    train(toy("alphago"), tmp_path, threads=2)
    assert set(ModelFile.read(tmp_path / "model.zip").networks) == {"policy", "value"}
    assert plays_a_game(tmp_path)
    report = (tmp_path / "report.html").read_text(encoding="utf-8")
    for words in ("The shipped engine played", "100 uniform rollouts", "<td>rvp</td>", "</svg>"):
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
    store, shape = pack([records], tmp_path), AlphaGoShape(size=5, filters=8, layers=3)
    corpus = Corpus(
        store.games, store.moves, np.zeros(len(store.games), ENDING), np.empty(0, SEARCH_TARGET)
    )
    batch = tensors_of(samplers(corpus, ENCODER)[5].batch(8, Augmentation(), 1), CPU)

    def after_a_step(network, loss, win):
        torch.manual_seed(0)
        learner = Learner(network(shape), Schedule(optimiser="sgd", rate=0.01))
        learner.learn(loss, batch._replace(win=torch.full((8,), win)))
        return learner.network(batch.planes)

    won, lost = (after_a_step(PolicyNetwork, reinforce_loss, win) for win in (1.0, -1.0))
    assert ((won.log_softmax(1) - lost.log_softmax(1)) * batch.policy).sum() > 0
    won, lost = (after_a_step(ValueNetwork, ValueStage().loss, win) for win in (1.0, 0.0))
    assert won.mean() > lost.mean()


def test_the_report_shows_a_recipes_text_as_text(tmp_path):
    (tmp_path / "a.toml").write_text('[[stages]] # <script>\nkind = "xor"', encoding="utf-8")
    train(read_recipe(str(tmp_path / "a.toml")), tmp_path / "run")
    report = (tmp_path / "run" / "report.html").read_text(encoding="utf-8")
    assert ("<script>" in report, "&lt;script&gt;" in report) == (False, True)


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


def test_progress_goes_on_while_a_generation_is_learned(tmp_path, monkeypatch):
    def update(self, note=""):
        if "learning" in note:
            shares.append(self._share_done())

    shares = []
    monkeypatch.setattr(Progress, "update", update)
    train(toy("quick", SelfPlay={"reuse": 1, "rating": {"games": 0}}), tmp_path)
    assert len(shares) > 4
    assert shares == sorted(set(shares))
    assert 0.25 < shares[0] < 0.5 and shares[-1] == 1  # There are two generations.
