"""A review as one HTML file, which has no script and loads nothing else."""

import functools
from collections.abc import Sequence

from kosumi.base.templates import render
from kosumi.game.rules import rules_title
from kosumi.nn.catalogue import JUDGE
from kosumi.records.tree import MoveTree
from kosumi.review.diagrams import game_diagram, line_diagram
from kosumi.review.findings import finding_figures, findings_of
from kosumi.review.graph import graph_of
from kosumi.review.review import Review
from kosumi.review.summary import CLASSES, summaries_of

STRONGER_JUDGE = (
    "A stronger judge also finds small mistakes, says why they are mistakes, and sums up each "
    f"player. To get one, run “kosumi models get {JUDGE}”."
)


def report_of(tree: MoveTree, review: Review, warnings: Sequence[str] = ()) -> str:
    """Return the page for a finished review. `warnings` name the flaws of the record."""
    game = review.games[-1]
    facts = [tree.fact("EV"), tree.fact("DT"), f"{game.size}x{game.size}", f"komi {game.komi:g}"]
    facts += [f"{game.handicap} stones" if game.handicap else "", f"{len(review.moves)} moves"]
    facts += [f"{rules_title(game.rules)} rules", tree.fact("RE"), *tree.guesses]
    return render(
        "kosumi.review",
        "report.html",
        title=tree.title,
        players=tree.players,
        facts=facts,
        warnings=warnings,
        summaries=summaries_of(review),
        classes=CLASSES,
        graph=graph_of(review, has_links=True),
        note=review.note,
        advice="" if review.is_judge_strong else STRONGER_JUDGE,
        cards=[finding_figures(review, each) | {"finding": each} for each in findings_of(review)],
        game_diagram=functools.partial(game_diagram, review),
        line_diagram=functools.partial(line_diagram, review),
    )
