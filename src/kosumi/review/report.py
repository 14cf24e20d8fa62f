"""A review as one HTML file, which has no script and loads nothing else."""

from collections.abc import Sequence

from kosumi.base.templates import render
from kosumi.diagram.figure import moves_figure
from kosumi.diagram.formats import as_svg
from kosumi.game.notation import turns_from
from kosumi.game.rules import rules_title
from kosumi.records.tree import MoveTree
from kosumi.review.graph import graph_of
from kosumi.review.mistakes import MoveEvaluation
from kosumi.review.review import Review


def report_of(tree: MoveTree, review: Review, warnings: Sequence[str] = ()) -> str:
    """Return the page for a finished review. `warnings` name the flaws of the record."""

    def diagram(mistake: MoveEvaluation, line: tuple[str, ...]) -> str:
        before = review.games[mistake.number - 1]
        return as_svg(moves_figure(before, turns_from(mistake.colour, line)))

    game = review.games[-1]
    facts = [tree.fact("EV"), tree.fact("DT"), f"{game.size}x{game.size}", f"komi {game.komi:g}"]
    facts += [f"{game.handicap} stones" if game.handicap else "", f"{len(review.moves)} moves"]
    facts += [f"{rules_title(game.rules)} rules", tree.fact("RE"), *tree.guesses]
    return render(
        "kosumi.review",
        "report.html",
        title=tree.title,
        facts=facts,
        warnings=warnings,
        review=review,
        graph=graph_of(review),
        diagram=diagram,
    )
