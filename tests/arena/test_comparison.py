"""Comparing a model with a reference."""

import json

import pytest
from helpers import played

from kosumi.arena.comparison import compare_models
from kosumi.nn.backends.stub import StubEvaluator
from kosumi.nn.outputs import LEAD
from kosumi.records.sgf import write_sgf


class Contrary(StubEvaluator):
    """Has the stub's policy and ownership, and the opposite of its lead."""

    def evaluate(self, *arguments):
        outputs = super().evaluate(*arguments)
        outputs.value[:, LEAD] *= -1
        return outputs


@pytest.fixture
def record(tmp_path):
    game = played("E5 C3 G4 C6 E7 F2 G3 D8 E8 D2")
    (path := tmp_path / "a.sgf").write_text(write_sgf(game), encoding="utf-8")
    return path


def test_an_opposite_lead_has_a_correlation_of_minus_one(record, stub_model):
    models = stub_model, stub_model.with_evaluator(Contrary())
    result = compare_models([record], models, False, 100, 1)
    assert (result["positions"], result["lead_correlation"]) == (10, -1)
    assert result["lead_error"] == pytest.approx(2 * result["even_lead_error"], abs=1e-3)
    assert (result["policy_agreement"], result["ownership_error"]) == (1, 0)


def test_different_networks_disagree(record, model, stub_model):
    result = compare_models([record], (stub_model, model), False, 100, 1)
    assert result["policy_agreement"] < 0.5
    assert result["ownership_error"] > 0.01


def test_a_model_agrees_with_itself(record, command):
    result = json.loads(command("evaluate", record, "--reference", "shipped", "--json").out)
    assert (result["policy_agreement"], result["lead_correlation"]) == (1, 1)
