"""A review written into its record as comments and variations, which any SGF editor shows."""

import re

from kosumi.game.notation import result_name, turns_from
from kosumi.records.tree import MoveTree, SgfNode
from kosumi.review.mistakes import MoveEvaluation
from kosumi.review.review import Review
from kosumi.review.storage import store

# "Kosumi" is also the diagonal move, so a person's line may begin with it. A line is taken for an
# earlier review's only if all of it has one of these forms.
_OWN_LINE = re.compile(
    r"kosumi: Black wins \d+%, ([BW]\+[\d.]+|0)\."
    r"|kosumi: ((?P<marked>Loses)|In this review it loses) [\d.]+ points\. Better: \w+\."
    r"|kosumi, on its review: .*"
)
_MOVE_ANNOTATIONS = {"BM", "TE", "DO", "IT"}  # SGF allows a move only one of these.


def annotated(tree: MoveTree, review: Review, job: str = "") -> bytes:
    """Return the record as SGF, with the review in it. `job` is passed on to `store`.

    All that the record had stays, except for the comments and marks of an earlier review.
    """
    tree = tree.copy()
    store(tree, review, job)
    nodes = [tree.root, *(node for node in tree.root.onward() if node.is_move)]
    mistakes = {mistake.number: mistake for mistake in review.mistakes}
    for number, (node, now) in enumerate(zip(nodes, review.evaluations, strict=False)):
        if now.visits == 1 and not review.is_finished:
            break  # The search has not come this far yet.
        lines = _remove_earlier_review(node)
        lines.append(f"kosumi: Black wins {now.win_rate:.0%}, {result_name(round(now.lead, 1))}.")
        if number in mistakes:
            lines.append(_mark_mistake(tree, node, mistakes[number]))
        if node is tree.root and review.note:
            lines.append(f"kosumi, on its review: {review.note}")
        # Sabaki draws its graph from SBKV.
        node.write(C="\n".join(lines).strip(), SBKV=f"{100 * now.win_rate:.1f}")
    return tree.as_sgf()


def _remove_earlier_review(node: SgfNode) -> list[str]:
    """Remove a bad-move mark that a review set. Return the comment's lines that no review wrote."""
    kept = []
    for line in node.comment.split("\n"):
        if not (own := _OWN_LINE.fullmatch(line)):
            kept.append(line)
        elif own["marked"] and node.text("BM") == "1":
            del node.properties["BM"]
    return kept


def _mark_mistake(tree: MoveTree, node: SgfNode, mistake: MoveEvaluation) -> str:
    """Add the better line as a variation, and mark the move as bad. Return the comment's line."""
    assert node.parent
    branch = node.parent
    for colour, move in turns_from(mistake.colour, mistake.better):
        branch = tree.add_move(branch, colour, move)
    loss = f"{mistake.points_lost:.1f} points. Better: {mistake.better[0]}."
    if node.properties.keys() & _MOVE_ANNOTATIONS:
        # The other wording tells a later review that the mark is a person's, and must stay.
        return f"kosumi: In this review it loses {loss}"
    node.write(BM="1")
    return f"kosumi: Loses {loss}"
