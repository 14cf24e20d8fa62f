"""The study of a record: moving through its variations, live analysis, editing, and its review."""

import contextlib
import dataclasses
import time
from typing import Annotated

import msgspec

from kosumi.analysis.position import PositionAnalysis
from kosumi.base.errors import KosumiError
from kosumi.game.game import Game, position_of
from kosumi.game.notation import Colour
from kosumi.mcts.settings import Stop
from kosumi.records.tree import SgfNode
from kosumi.review import annotation, insight, storage
from kosumi.review.graph import graph_of
from kosumi.review.mistakes import evaluate_move
from kosumi.review.review import (
    LONGEST_GAME,
    PositionEvaluation,
    Review,
)
from kosumi.web.collection import Collection
from kosumi.web.game_state import STATE_PROPERTY
from kosumi.web.messages import Message
from kosumi.web.session import Session, TabContext, board_view

# The game name (GN) of a study that began with no record. Its main line may grow.
EMPTY_BOARD = "A study from the empty board"

_VISITS_BEFORE_REVIEW = 150  # The position on the board gets these before the review continues.
_MOST_VISITS = 20_000  # Live analysis stops here, so that an idle tab uses no processor time.
_UPDATE_SECONDS = 0.25
_MOVES_SHOWN = 6
_LEAST_VISIT_SHARE = 0.02  # A move is shown if it has this share of the best move's visits.


@dataclasses.dataclass
class _NodeAnalysis:
    """What the engine has found so far about the position on the board."""

    visits: int = 0
    analysis: Message | None = None
    insight: dict[str, Message] = dataclasses.field(default_factory=dict)
    attempt: Message | None = None  # The evaluation of the user's move after "Try again".


class StudySession(Session):
    """One game of a collection, with the node of its tree that is on the board."""

    def __init__(self, context: TabContext, collection: Collection) -> None:
        self._context, self._collection = context, collection
        self._is_analysis_on, self._is_insight_on = True, False
        self._skipped: list[str] = []  # Why games were skipped on the way to this one.
        self._load_first_of(range(len(collection.games)))

    @property
    def game(self) -> Game:
        """The game up to the position on the board."""
        return self._game

    @property
    def is_reviewing(self) -> bool:
        """Whether the review of the main line is still unfinished."""
        return not self._review.is_finished

    def view(self) -> Message:
        tree, node, line = self._tree, self._node, self._node.path()
        main_line, book, games = set(tree.root.onward()), self._context.book, self._collection.games
        return board_view(self._game) | {
            "session": "study",
            "players": tree.players,
            "facts": [fact for key in ("EV", "DT", "RE") if (fact := tree.fact(key))],
            "guesses": tree.guesses,
            "warnings": [*self._collection.warnings, *self._skipped, *games[self._index].warnings],
            "collection": {"number": self._index + 1, "count": len(games)},
            "markup": tree.markup_at(node),
            "number": sum(each.is_move for each in line),
            "main_line_number": sum(each.is_move for each in line if each in main_line),
            "is_main_line": node in main_line,
            "is_root": node is tree.root,
            "is_last": not node.children or node.children[0].is_end_mark,
            "comment": node.comment,
            "branches": [[c.number, self._move_of(c)] for c in node.children if not c.is_end_mark],
            "is_analysis_on": self._is_analysis_on,
            "is_insight_on": self._is_insight_on and not self._puzzle,
            "is_puzzle": node is self._puzzle,
            "is_attempt": self._is_attempt,
            "attempt": self._found.attempt,
            "analysis": self._found.analysis if self._shows_analysis else None,
            "insight": self._found.insight,
            "book": book.page(position_of(self._game).board) if book and not self._puzzle else None,
        }

    def saved(self) -> bytes:
        storage.store(self._tree, self._review)
        self._collection.games[self._index].saved = self._tree.as_sgf()
        return b"".join(game.saved for game in self._collection.games)

    def exported(self) -> bytes:
        """Return the whole collection. Only a finished review is written into a game."""
        tree, review = self._tree, self._review
        text = tree.as_sgf() if self.is_reviewing else annotation.annotated(tree, review)
        self._collection.games[self._index].exported = text
        return b"".join(game.exported for game in self._collection.games)

    # Moving through the record.

    def do_choose_game(self, number: int) -> None:
        """Go to a game of the collection, counting from 1, or to the next usable one past it."""
        count = len(self._collection.games)
        if not 1 <= number <= count:
            raise KosumiError(f"the collection has no game {number}")
        self.saved()  # These two calls put the present game back into the collection.
        self.exported()
        is_forward = number > self._index
        self._load_first_of(range(number - 1, count) if is_forward else range(number - 1, -1, -1))

    def do_go(self, node: int) -> None:
        """Go to the node that has this number."""
        if node not in self._tree.nodes:
            raise KosumiError("the record has no such position")
        self._go(self._tree.nodes[node])

    def do_step(self, by: int) -> None:
        """Go forwards, or backwards if `by` is negative, along the present variation."""
        line = self._node.path()
        place = len(line) - 1
        line[place:] = self._node.onward()
        self._go(line[max(0, min(place + by, len(line) - 1))])

    def do_switch_variation(self, by: int) -> None:
        """Go to the next alternative to the last move, or to the previous if `by` is negative."""
        if parent := self._node.parent:
            siblings = [node for node in parent.children if not node.is_end_mark]
            if by < 0:
                siblings.reverse()
            place = siblings.index(self._node)
            for node in siblings[place + 1 :] + siblings[:place]:
                with contextlib.suppress(KosumiError):  # Skip a variation with an illegal move.
                    return self._go(node)

    def do_seek(self, number: int) -> None:
        """Go to the position after `number` moves of the main line."""
        self._go(self._review.nodes[max(0, min(number, len(self._review.moves)))])

    def do_retry(self, number: int) -> None:
        """Go to the position before that move of the main line, and hide the engine's advice."""
        self.do_seek(number - 1)
        self._puzzle: SgfNode | None = self._node

    # Editing the record.

    def do_play(self, move: str) -> None:
        """Follow that move if the record has it, and otherwise add it as a variation."""
        self._game.copy().play(move)  # Raises if the move is illegal.
        if len(self._game.moves) >= LONGEST_GAME:
            raise KosumiError(f"a variation can have at most {LONGEST_GAME:,} moves")
        known = len(self._tree.nodes)
        node = self._tree.add_move(self._node, self._game.to_play, move)
        if len(self._tree.nodes) > known:
            self._go_to_edited(node)
        else:
            self._go(node)

    def do_place(self, point: str, colour: Colour) -> None:
        """Set up a stone, or remove the stone if one of that colour is already there."""
        stone = None if self._game.stone_at(point) == colour else colour
        self._go_to_edited(self._tree.place(self._node, point, stone))

    def do_swap_turn(self) -> None:
        """Give the move to the other player."""
        self._go_to_edited(self._tree.swap_turn(self._node))

    def do_set_rules(
        self, komi: Annotated[float, msgspec.Meta(ge=-100, le=100)], rules: str
    ) -> None:
        """Replace the record's komi and rules."""
        self._tree.set_komi_and_rules(komi, rules)
        self._go(self._node)
        self._note_change(is_main_line=True)

    def do_remove(self) -> None:
        """Delete the last move with all that follows it. No variation takes its place."""
        if parent := (node := self._node).parent:
            was_main_line = node in self._tree.root.onward()
            self._tree.remove(node)
            if was_main_line and parent.children:
                self._tree.mark_end(parent)
            self._go(parent)
            self._note_change(was_main_line)

    # Choosing what is shown.

    def do_show_analysis(self, on: bool) -> None:
        """Turn live analysis on or off. Either ends "Try again"."""
        self._is_analysis_on, self._puzzle = on, None

    def do_show_insight(self, on: bool) -> None:
        """Turn the four boards of "How it thinks" on or off."""
        self._is_insight_on = on

    def do_review_again(self) -> None:
        """Discard the review and start a new one."""
        self._review, self._review_sent_at = Review(self._tree), 0.0

    # The engine's work.

    def think(self, stop: Stop) -> bool:
        review, found = self._review, self._found
        wants_visits = self._shows_analysis and found.visits < _MOST_VISITS
        parts = [part for part in insight.PARTS if part not in found.insight]
        if not self._review_sent_at:
            self._send_review()
        elif self._is_attempt and not found.attempt:
            self._evaluate_attempt(stop)
        elif not review.has_graph:
            self._continue_review(stop)
        elif self._is_insight_on and parts:
            self._compute_insight(parts[0], stop)
        elif wants_visits and (review.is_finished or found.visits < _VISITS_BEFORE_REVIEW):
            self._analyse(stop)
        elif not review.is_finished:
            self._continue_review(stop)
        else:
            return False
        return True

    def _analyse(self, stop: Stop) -> None:
        game, found = self._game, self._found
        seconds = _UPDATE_SECONDS if found.visits else _UPDATE_SECONDS / 3
        result = self._context.search.run(game, _MOST_VISITS, seconds, stop)
        if stop():
            return
        least = _LEAST_VISIT_SHARE * result.moves[0].visits
        fields = ("move", "visits", "win_rate", "lead", "variation")
        moves = [move for move in result.moves[:_MOVES_SHOWN] if move.visits >= least]
        if not found.analysis:
            ownership = PositionAnalysis(game, self._context.model).ownership
            found.analysis = {"ownership": ownership.astype(float).round(2).ravel().tolist()}
        found.visits = result.visits
        found.analysis = found.analysis | PositionEvaluation.of(game, result)._asdict()
        found.analysis["moves"] = [{name: getattr(m, name) for name in fields} for m in moves]
        self._context.send({"analysis": found.analysis})

    def _compute_insight(self, part: str, stop: Stop) -> None:
        figures = insight.PARTS[part](self._context.search, self._game, stop)
        if not stop():
            self._found.insight = self._found.insight | {part: figures._asdict()}
            self._context.send({"insight": self._found.insight})

    def _evaluate_attempt(self, stop: Stop) -> None:
        assert self._puzzle
        game, move = self._tree.game_at(self._puzzle), self._move_of(self._node)
        evaluation = evaluate_move(self._context.review_judge, game, move, stop)
        if not stop():
            self._found.attempt = vars(evaluation)
            self._context.send({"view": self.view()})

    def _continue_review(self, stop: Stop) -> None:
        review, had_graph = self._review, self._review.has_graph
        review.go_on(self._context.review_judge, stop)
        self.has_new_review |= review.is_finished
        is_milestone = review.is_finished or review.has_graph != had_graph
        if is_milestone or time.monotonic() > self._review_sent_at + _UPDATE_SECONDS:
            self._send_review()

    def _send_review(self) -> None:
        review, self._review_sent_at = self._review, time.monotonic()
        message = {
            "graph": graph_of(review),
            "has_graph": review.has_graph,
            "length": len(review.moves),
            "share_done": review.share_done,
            "mistakes": msgspec.to_builtins(review.mistakes),
            "note": review.note,
        }
        self._context.send({"review": message})

    # The state of the study.

    def _load_first_of(self, indices: range) -> None:
        """Show the first of these games that is usable. If none is, raise the first's error."""
        errors: list[KosumiError] = []
        for index in indices:
            try:
                tree = self._collection.games[index].tree()
                self._context.model.check_size(tree.record.size)
                review = Review(tree)
                break
            except KosumiError as error:
                errors.append(error)
        else:
            raise errors[0]
        tree.root.properties.pop(STATE_PROPERTY, None)  # Or the study would reopen as a game.
        storage.restore(tree, review)
        self._index, self._tree, self._review, self._puzzle = index, tree, review, None
        self._skipped = [f"Skipped: {error}" for error in errors[:3]]
        self._review_sent_at = 0.0  # This is 0 whenever the page must be sent the review at once.
        self._can_grow = not tree.record.moves or tree.root.text("GN") == EMPTY_BOARD
        self._go(tree.root)

    def _go_to_edited(self, node: SgfNode) -> None:
        """Go to a node that has just been changed, or added after the present one.

        A node added after the last move of a real game is a variation, so the game stays as it
        was played. In a study that began with no moves, it extends the main line.
        """
        parent = self._node
        if node is not parent and parent in self._tree.root.onward():
            first = parent.children[0]
            if first is node and not self._can_grow:
                self._tree.mark_end(parent)
            elif first.is_end_mark and self._can_grow:
                self._tree.remove(first)
                parent.children.insert(0, parent.children.pop())
        self._go(node)
        self._note_change(node in self._tree.root.onward())

    def _go(self, node: SgfNode) -> None:
        node = node.parent if node.is_end_mark and node.parent else node
        self._game, self._node, self._found = self._tree.game_at(node), node, _NodeAnalysis()
        if self._puzzle not in (node, node.parent):
            self._puzzle = None

    def _note_change(self, is_main_line: bool) -> None:
        self.has_changed = True
        if is_main_line:
            self.do_review_again()

    def _move_of(self, node: SgfNode) -> str:
        """Return the node's move, or "" if it has none that can be read."""
        with contextlib.suppress(KosumiError):
            return played[1] if (played := self._tree.move_at(node)) else ""
        return ""

    @property
    def _is_attempt(self) -> bool:
        """Whether the board shows the move that the user played after "Try again"."""
        return bool(self._puzzle and self._node.parent is self._puzzle and self._node.is_move)

    @property
    def _shows_analysis(self) -> bool:
        return self._is_analysis_on and not self._puzzle
