"""Gating: the rule, with made-up results, and the match that is played for it."""

import types

import pytest

from kosumi.arena.ratings import MatchScore
from kosumi.nn.backends.stub import StubEvaluator
from kosumi.nn.model_file import PATTERNS, PROBE, ModelFile
from kosumi.selfplay import searched
from kosumi.selfplay.settings import PlaySettings
from kosumi.training.zero.gating import gate, play_gate_match
from kosumi.workers.pool import LocalWorkers


def model_of(steps):
    members = {PATTERNS: b"", PROBE: bytes([steps])}
    facts = {"steps": steps}
    return ModelFile(encoder="kosumi-1", sizes=[9], networks={}, training=facts, members=members)


@pytest.mark.parametrize(
    ("score", "share", "best_steps"),
    [(MatchScore(11, 9, 0), 0.55, 1), (MatchScore(11, 8, 1), 0.575, 2)],
)
def test_a_candidate_must_win_over_55_percent(tmp_path, score, share, best_steps):
    best = tmp_path / "best.zip"
    for _ in range(2):  # The first needs no match, and nor does the same again after a resume.
        assert gate(model_of(1), best, lambda *_: score) == (model_of(1), None)
    player, its_share = gate(model_of(2), best, lambda *_: score)
    assert (player.training["steps"], its_share) == (best_steps, share)
    assert ModelFile.read(best).training["steps"] == best_steps


def test_the_better_network_wins_the_match_with_either_colour(model, monkeypatch):
    strong, weak = model_of(1), model_of(2)
    opened = {strong: model, weak: model.with_evaluator(StubEvaluator())}
    monkeypatch.setattr(searched, "open_model", lambda file, device: opened[file])
    resources = types.SimpleNamespace(workers=LocalWorkers(1), playing_device="cpu")
    run = types.SimpleNamespace(seed=1, resources=resources)
    settings = PlaySettings(root="puct", visits=8, komi=7.5, clears_dead_stones=True)
    assert play_gate_match(run, settings, 7, 5, strong, weak) == MatchScore(5, 0, 0)
    assert play_gate_match(run, settings, 7, 2, weak, strong) == MatchScore(0, 2, 0)
