"""How closely a model's judgement follows that of a stronger one, on positions from records.

A game's result says little about any one of its positions, and a stronger network says much. So
these figures settle with a few hundred positions. Judge the lead by its correlation: records have
many close positions, so a model that always says "even" also has a small error.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kosumi.arena.accuracy import top_move
from kosumi.arena.sampling import SampledPosition, measure_sample, temporary_store
from kosumi.base.errors import KosumiError
from kosumi.board.geometry import sign
from kosumi.nn.batch import evaluate_positions
from kosumi.nn.model import Model
from kosumi.nn.outputs import LEAD

_TITLES = {
    "policy_agreement": "Same top move: {:.1%}",
    "lead_correlation": "Correlation of Black's lead: {:.3f}",
    "lead_error": "Mean error of the lead: {:.2f} points",
    "even_lead_error": '  That of always saying "even": {:.2f} points',
    "ownership_error": "Ownership error (mean square, from -1 to 1): {:.4f}",
}


def compare_models(
    paths: Sequence[Path], models: tuple[Model, Model], held_out: bool, positions: int, threads: int
) -> dict[str, Any]:
    """Compare the first model with the second. A figure is None where it does not apply."""
    model, reference = models
    if not (sizes := {*model.capabilities.sizes} & {*reference.capabilities.sizes}):
        raise KosumiError("the model and the reference have no board size in common")

    def measure(sample: SampledPosition) -> tuple[float, ...]:
        board = sample.position.board
        ours, theirs = (evaluate_positions(each.evaluator, [sample.position]) for each in models)
        return (
            top_move(board, ours.policy[0]) == top_move(board, theirs.policy[0]),
            *(sign(int(board.to_play)) * each.value[0, LEAD] for each in (ours, theirs)),
            np.mean((ours.ownership - theirs.ownership) ** 2),
        )

    with temporary_store(paths) as store:
        by_game = measure_sample(store, sizes, held_out, positions, threads, measure)
        unusable = store.unusable_games()
    agrees, lead, true_lead, ownership_error = np.concatenate(by_game).T
    figures = {"policy_agreement": agrees.mean()}
    if all(each.capabilities.has_lead for each in models):
        figures["lead_error"] = abs(lead - true_lead).mean()
        figures["even_lead_error"] = abs(true_lead).mean()
        if np.ptp(lead) and np.ptp(true_lead):
            figures["lead_correlation"] = np.corrcoef(lead, true_lead)[0, 1]
    if all(each.capabilities.has_ownership for each in models):
        figures["ownership_error"] = ownership_error.mean()
    return {
        "model": model.file.title,
        "reference": reference.file.title,
        "games": len(by_game),
        "positions": len(agrees),
        **{name: round(figures[name], 4) if name in figures else None for name in _TITLES},
        "unusable": unusable,
    }


def describe(result: dict[str, Any]) -> str:
    """Return the result of `compare_models` as text."""
    lines = [
        f"Comparing {result['model']} with {result['reference']}, "
        f"on {result['positions']:,} positions from {result['games']:,} games."
    ]
    lines += [
        title.format(result[key]) for key, title in _TITLES.items() if result[key] is not None
    ]
    return "\n".join(lines)
