"""The parts of what the page is told about a study.

During an exercise, nothing that could give its answer away is sent with the position.
"""

from kosumi.game.problem import Problem
from kosumi.records import markup
from kosumi.records.solution import Solution
from kosumi.records.tree import SgfNode
from kosumi.review.findings import figures_of
from kosumi.review.graph import graph_of
from kosumi.review.reasons import KIND_TITLES
from kosumi.review.review import Review
from kosumi.web.exercises import Exercise, ProblemPlay
from kosumi.web.messages import Message
from kosumi.web.problem_choice import ProblemChoice
from kosumi.web.record_editor import RecordEditor
from kosumi.web.variation_tree import tree_view


def record_view(editor: RecordEditor, exercise: Exercise | None) -> Message:
    """Return what the record says at the editor's node, and where that node lies."""
    tree, node, main_line = editor.tree, editor.node, set(editor.tree.root.onward())
    told = SgfNode(-1, {}, None) if exercise else node  # The node whose notes and marks are shown.
    return {
        "players": tree.players_at(node),
        "facts": [fact for key in ("EV", "DT", "RE") if (fact := tree.fact(key, node))],
        "guesses": tree.guesses,
        "clocks": markup.clocks_at(node),
        "node": node.number,
        "number": markup.move_number(node) + len(exercise.moves if exercise else []),
        "main_line_number": sum(each.is_move for each in node.path() if each in main_line),
        "is_main_line": node in main_line,
        "is_root": node is tree.root,
        "is_last": len(editor.line_ahead()) == 1,
        "can_undo": editor.can_undo and not exercise,
        "can_redo": editor.can_redo and not exercise,
        "tree": [] if exercise else tree_view(editor.layout, node),
        "branches": [[c.number, editor.move_of(c)] for c in told.children if not c.is_end_mark],
        "markup": vars(markup.markup_at(told, tree.size)),
        "comment": told.comment,
        "node_name": told.text("N"),
        "annotations": markup.annotations_at(told),
    }


def problem_view(
    editor: RecordEditor, exercise: Exercise | None, choice: ProblemChoice, problem: Problem | None
) -> Message:
    """Return the problem that the analysis keeps to, and the part of the board that is shown."""
    tree, node = editor.tree, editor.node
    solution = Solution(tree) if choice.has_solution else None
    answer = solution.answer() if solution and node is solution.start and not exercise else []
    zoom = set() if choice.is_whole_board else set(markup.markup_at(node, tree.size).visible)
    # The board holds still under a user who is placing stones, or has marked a part of a game.
    is_still = choice.corners or any(each.is_placed_by_user for each in node.path())
    if problem and not zoom and (isinstance(exercise, ProblemPlay) or not is_still):
        game = (exercise or editor).game
        zoom = {*problem.region}
        if not choice.corners:
            zoom |= {point for _, point in [*game.setup, *game.moves]}
            zoom |= {editor.move_of(each) for each in tree.nodes.values() if solution}
    return {
        "problem": problem and {"region": sorted(problem.region), "stones": sorted(problem.stones)},
        "is_whole_board": choice.is_whole_board,
        "has_solution": bool(solution and not choice.corners),
        "answer": [editor.move_of(each) for each in answer if each.is_move],
        "zoom": sorted(zoom - {"", "pass"}),
    }


def review_view(review: Review) -> Message:
    """Return the review as far as it has come.

    "findings" has a list for both players and one for each, since a run may hold moves of both.
    """
    figures = figures_of(review)
    findings = {colour: figures_of(review, colour)["findings"] for colour in ("black", "white")}
    return figures | {
        "findings": {"both": figures["findings"], **findings},
        "reason_titles": KIND_TITLES,
        "graph": graph_of(review),
        "evaluations": [each._asdict() for each in review.evaluations],
        "has_graph": review.has_graph,
        "length": len(review.moves),
        "share_done": review.share_done,
        "is_finished": review.is_finished,
    }
