"""A review written into its record as comments and variations, which any SGF editor shows."""

import re

from kosumi.game.notation import result_name, turns_from
from kosumi.records.sgf import new_node, point_value
from kosumi.records.tree import MoveTree, SgfNode
from kosumi.review.findings import Finding, findings_of
from kosumi.review.mistakes import MoveEvaluation
from kosumi.review.review import Review
from kosumi.review.storage import store
from kosumi.review.summary import summaries_of

# "Kosumi" is also the diagonal move, so a person's line may begin with it. A line is taken for an
# earlier review's only if all of it has one of these forms.
_OWN_LINE = re.compile(
    r"kosumi: Black wins \d+%, ([BW]\+[\d.]+|0)\."
    r"|kosumi: ((?P<marked>Loses)|In this review it loses) [\d.]+ points\. Better: \w+\."
    r"|kosumi, on (its review|this move): .*"
)
_MOVE_ANNOTATIONS = {"BM", "TE", "DO", "IT"}  # SGF allows a move only one of these.


def annotated(tree: MoveTree, review: Review, job: str = "") -> bytes:
    """Return the record as SGF, with the review in it. `job` is passed on to `store`.

    All that the record had stays, except for the comments and marks of an earlier review.
    """
    tree = tree.copy()
    store(tree, review, job)
    nodes = [tree.root, *(node for node in tree.root.onward() if node.is_move)]
    findings = findings_of(review)
    mistakes = {each.number: (each, finding) for finding in findings for each in finding.run}
    for number, (node, now) in enumerate(zip(nodes, review.evaluations, strict=False)):
        if now.visits == 1 and not review.is_finished:
            break  # The search has not come this far yet.
        lines = _remove_earlier_review(node)
        lines.append(f"kosumi: Black wins {now.win_rate:.0%}, {result_name(round(now.lead, 1))}.")
        if number in mistakes:
            mistake, finding = mistakes[number]
            _add_better_line(tree, node, mistake)
            lines.append(_mark_mistake(node, mistake))
            remarks = (mistake.reason.text if mistake.reason else "", finding.run_text)
            lines += [f"kosumi, on this move: {remark}" for remark in remarks if remark]
        if node is tree.root and review.is_finished:
            lines += [f"kosumi, on its review: {line}" for line in _overview(review, findings)]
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


def _overview(review: Review, findings: list[Finding]) -> list[str]:
    """Return the root's lines: each player's summary, the deciding moves, and the review's note."""
    lines = []
    for colour, summary in (summaries_of(review) or {}).items():
        if summary.moves:
            phases = (f"{name} {x.mean_loss:.1f}" for name, x in summary.phases.items() if x.moves)
            classes = (f"{name} {count}" for name, count in summary.classes.items())
            lines.append(
                f"{colour.title()} loses {summary.mean_loss:.1f} points a move "
                f"({', '.join(phases)}). Moves by class: {', '.join(classes)}."
            )
    if deciding := [str(each.mistake.number) for each in findings if each.is_deciding]:
        lines.append(f"The moves that mattered most: {', '.join(deciding)}.")
    return [*lines, review.note]


def _add_better_line(tree: MoveTree, node: SgfNode, mistake: MoveEvaluation) -> None:
    """Add the better line as a variation. If it is new, its first move says whose it is and why."""
    assert node.parent
    branch, variations = node.parent, len(node.parent.children)
    for colour, move in turns_from(mistake.colour, mistake.better):
        branch = tree.add_move(branch, colour, move)
    if len(node.parent.children) > variations:
        first, reason = node.parent.children[-1], mistake.reason
        comment = f"This is kosumi's line in place of {mistake.played[0]}. Nobody played it."
        first.write(C=f"{comment} {reason.text}" if reason else comment)
        if reason and reason.points:
            points = [point_value(point, tree.record.size) for point in reason.points]
            first.properties |= new_node({"TR" if reason.is_about_stones else "SQ": points})


def _mark_mistake(node: SgfNode, mistake: MoveEvaluation) -> str:
    """Mark the move as bad, and return the comment's line."""
    loss = f"{mistake.points_lost:.1f} points. Better: {mistake.better[0]}."
    if node.properties.keys() & _MOVE_ANNOTATIONS:
        # The other wording tells a later review that the mark is a person's, and must stay.
        return f"kosumi: In this review it loses {loss}"
    node.write(BM="1")
    return f"kosumi: Loses {loss}"
