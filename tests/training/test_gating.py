"""Gating, with made-up results in place of matches."""

import dataclasses
import types

import pytest

from kosumi.arena.ratings import MatchScore
from kosumi.nn.model_file import ModelFile
from kosumi.training.zero.gating import gate


@pytest.mark.parametrize(
    ("score", "share", "best_steps"),
    [(MatchScore(11, 9, 0), 0.55, 1), (MatchScore(11, 8, 1), 0.575, 2)],
)
def test_a_candidate_must_win_over_55_percent(model, tmp_path, score, share, best_steps):
    first, second = (dataclasses.replace(model.file, training={"steps": n}) for n in (1, 2))
    matches = types.SimpleNamespace(player=lambda *_: None, play=lambda *_, seed: score)
    assert gate(first, tmp_path / "best.zip", matches, 20) == (first, None)
    player, its_share = gate(second, tmp_path / "best.zip", matches, 20)
    assert (player.training["steps"], its_share) == (best_steps, share)
    assert ModelFile.read(tmp_path / "best.zip").training["steps"] == best_steps
