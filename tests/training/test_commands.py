"""Changing and printing recipes, comparing runs, and averaging models."""

import json
import tomllib

import pytest
import torch

from kosumi import KosumiError
from kosumi.cli import training as commands
from kosumi.nn.model import Model
from kosumi.nn.model_file import ModelFile
from kosumi.rollout.policy import PatternPolicies
from kosumi.training.export import averaging
from kosumi.training.export.model_files import export_policy_value, load_policy_value
from kosumi.training.networks.architecture import Architecture
from kosumi.training.networks.resnet import PolicyValueNetwork
from kosumi.training.recipes import BUILT_IN
from kosumi.training.runs import curves
from kosumi.training.runs.overrides import as_toml, parse_setting
from kosumi.training.runs.recipe import read_recipe


def changed(name, *pairs):
    recipe = read_recipe(name, dict(map(parse_setting, pairs)))
    return {stage.name: stage for stage in recipe.stages}


def test_a_setting_changes_every_stage_that_has_it_or_only_the_one_named():
    stages = changed(
        "gpu",
        "network.blocks=2",
        "distil.batch=7",
        "play={ root='puct' }",
        "sizes=[9]",
        "visits=[]",
    )
    assert [stages[name].network.blocks for name in ("supervised", "self-play", "distil")] == [
        2
    ] * 3
    assert (stages["supervised"].batch, stages["distil"].batch) == (1024, 7)
    assert (stages["distil"].network.channels, stages["self-play"].sizes) == (48, (9,))
    assert (stages["self-play"].play.root, stages["self-play"].play.fast_visits) == ("puct", 2)
    stages = changed("alphago", "value.positions=5", "anchor=montecarlo", "expansion-threshold=3")
    assert (stages["value"].positions, stages["whole-games"].positions) == (5, 140_000)
    assert (stages["tournament"].anchor, stages["tournament"].expansion_threshold) == (
        "montecarlo",
        3,
    )


def test_a_number_of_games_passes_over_the_stage_whose_games_are_another_stages():
    stages = changed("gpu", "games=7")
    assert (stages["self-play"].games, stages["distil"].games) == (7, "self-play")
    stages = changed("gpu", "games=mostly-records")
    assert (stages["self-play"].games, stages["distil"].games) == (676, "mostly-records")
    with pytest.raises(KosumiError, match="games must name an earlier stage"):
        changed("gpu", "distil.games=7")


@pytest.mark.parametrize(
    ("pair", "cause"),
    [
        ("games", "takes KEY=VALUE"),
        ("play.vists=3", "did you mean visits"),
        ("games=many", "games must be a whole number"),
        ("games.x=3", "games must be"),
        ("seed=-1", "seed must be"),
        ("kind=magic", "kind must be one of"),
        ("network.size=5", "need a network.module"),
        ("schedule.momentum=0.9", "need optimiser"),
    ],
)
def test_a_bad_setting_names_the_cause(pair, cause):
    with pytest.raises(KosumiError, match=cause):
        changed("quick", pair, "batch=8")


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_printed_recipe_is_the_same_recipe(name, capsys):
    commands.train(name, show=True)
    assert capsys.readouterr().out == BUILT_IN[name].read_text(encoding="utf-8")
    commands.train(name, seed=7, show=True)
    assert tomllib.loads(capsys.readouterr().out) == read_recipe(name).table | {"seed": 7}


def test_odd_text_survives_in_a_recipe():
    table = {"seed": 1, "stages": [{"a b": {"c": 'C:\\é "x"\n😀'}, "d": [1e-9, True], "e": {}}]}
    assert tomllib.loads(as_toml(table)) == table


def logged(folder, *entries):
    folder.mkdir()
    lines = (json.dumps({"stage": "self-play"} | entry) for entry in entries)
    (folder / "metrics.jsonl").write_text("\n".join(lines), encoding="utf-8")
    return folder


def test_runs_are_compared_by_their_time_or_else_by_their_positions(tmp_path, monkeypatch):
    def match(generation, wins):
        return {"match": [generation, "Anchor"], "wins": wins, "losses": 10 - wins, "draws": 0}

    def drawn(*folders):
        curves.compare_runs(folders, tmp_path / "curves.svg")
        figure = figures.pop()
        assert [text.get_text() for text in figure.legends[0].texts] == [f.name for f in folders]
        return {
            axes.get_title(): [line.get_xydata().round().tolist() for line in axes.lines]
            for axes in figure.axes
        }

    figures = []
    monkeypatch.setattr(
        "matplotlib.figure.Figure.savefig", lambda self, *_, **__: figures.append(self)
    )
    point = {"positions": 3000, "loss": 4}
    first = logged(tmp_path / "a", match("0", 5), point | {"cpu_seconds": 120}, match("1", 5))
    later = point | {"stage": "later", "cpu_seconds": 60}
    second = logged(tmp_path / "b", point | {"cpu_seconds": 300}, later)
    assert drawn(first, second) == {
        "Elo against Anchor": [[[0, 0], [2, 0]]],
        "Loss": [[[2, 4]], [[5, 4]], [[6, 4]]],
    }
    assert drawn(first, logged(tmp_path / "old", point))["Loss"] == [[[3, 4]], [[3, 4]]]
    for folder, cause in [
        (tmp_path, "not the folder of a run"),
        (logged(tmp_path / "bad", point | {"loss": "low"}), "damaged"),
    ]:
        with pytest.raises(KosumiError, match=cause):
            drawn(first, folder)


def test_an_average_has_the_mean_weights_and_an_int8_form(model, tmp_path, monkeypatch):
    monkeypatch.setattr(averaging, "_CALIBRATION_SIZES", (5,))
    torch.manual_seed(0)
    networks = [PolicyValueNetwork(Architecture(blocks=1, channels=16)) for _ in range(2)]
    calibration = averaging._sample_positions(model.file, model.patterns)[:1]
    for positions, network in zip((20, 10), networks, strict=True):
        facts = {"positions": positions, "held_out": {}}
        file = export_policy_value(network, PatternPolicies.untrained(), calibration, facts)
        file.write(tmp_path / f"{positions}.zip")
    paths, out = (
        [str(tmp_path / f"{positions}.zip") for positions in (10, 20)],
        tmp_path / "mean.zip",
    )
    commands.average(paths, out)
    mean = ModelFile.read(out)
    assert mean.training == {"positions": 20, "averaged": [10, 20]}
    assert Model(mean, int8=True).evaluator.is_int8
    expected = (networks[0].stem.weight + networks[1].stem.weight) / 2
    torch.testing.assert_close(load_policy_value(mean).stem.weight, expected)
    # Standardising would make the mean of two unrelated vectors 1.4 times too long.
    expected = (networks[0].stem.standard_weight() + networks[1].stem.standard_weight()) / 2
    lengths = load_policy_value(mean).stem.standard_weight().flatten(1).norm(dim=1)
    torch.testing.assert_close(lengths, expected.flatten(1).norm(dim=1), atol=0, rtol=0.02)
    with pytest.raises(KosumiError, match="already exists"):
        commands.average(paths, out)
    with pytest.raises(KosumiError, match="differs from"):
        commands.average([paths[0], "shipped"], tmp_path / "other.zip")
