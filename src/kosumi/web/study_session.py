"""The study of a record. It joins the editor, the review, live analysis and the exercises."""

import contextlib
import time
from typing import Annotated

import msgspec

from kosumi.base.errors import KosumiError
from kosumi.game.game import Game, position_of
from kosumi.game.notation import Colour
from kosumi.game.problem import Problem, recognise_problem
from kosumi.mcts.settings import Stop
from kosumi.records.markup import Mark
from kosumi.records.solution import Solution
from kosumi.records.tree import MoveTree
from kosumi.review import annotation, insight, storage
from kosumi.review.review import Review
from kosumi.web.collection import Collection
from kosumi.web.exercises import Exercise, ProblemPlay, Retry
from kosumi.web.game_state import STATE_PROPERTY
from kosumi.web.live_analysis import UPDATE_SECONDS, LiveAnalysis
from kosumi.web.messages import Message
from kosumi.web.problem_choice import ProblemChoice
from kosumi.web.record_editor import RecordEditor
from kosumi.web.session import Session, TabContext, board_view
from kosumi.web.study_views import problem_view, record_view, review_view

_VISITS_BEFORE_REVIEW = 150  # The position on the board gets these before the review continues.
_LONGEST_COMMENT = 100_000


class Place(msgspec.Struct):
    """Where the user is in a study. The page keeps it, to come back there after a reload."""

    game: int  # This counts from 1.
    route: list[int]
    corners: tuple[str, str] | None = None
    is_whole_board: bool = False
    retry: int | None = None  # The number of the move that is being tried again.
    is_playing_problem: bool = False


class StudySession(Session):
    """One game of a collection. `review` is that of its main line, or None if it is no game."""

    def __init__(self, context: TabContext, collection: Collection) -> None:
        self._context, self._collection = context, collection
        self._is_analysis_on = True
        self._insight_parts: list[str] = []  # The views of "How it thinks", if it is on.
        self._exercise: Exercise | None
        self._live: LiveAnalysis
        self._load_first_of(range(len(collection.games)))

    @property
    def tree(self) -> MoveTree:
        return self._editor.tree

    @property
    def game(self) -> Game:
        """The game up to the position on the board."""
        return (self._exercise or self._editor).game

    @property
    def is_reviewing(self) -> bool:
        """Whether the review of the main line is still unfinished."""
        return bool(self.review and not self.review.is_finished)

    def view(self) -> Message:
        editor, exercise, live = self._editor, self._exercise, self._live
        games, is_analysis_on = self._collection.games, self._is_analysis_on and not exercise
        warnings = [*self._collection.warnings, *self._skipped, *games[self._index].warnings]
        book = None if exercise or live.problem else self._context.book
        place = Place(
            game=self._index + 1,
            route=editor.node.route(),
            corners=self._problems.corners,
            is_whole_board=self._problems.is_whole_board,
            retry=exercise.mistake.number if isinstance(exercise, Retry) else None,
            is_playing_problem=isinstance(exercise, ProblemPlay),
        )
        return (
            board_view(self.game)
            | record_view(editor, exercise)
            | problem_view(editor, exercise, self._problems, live.problem)
            | {
                "session": "study",
                "place": msgspec.to_builtins(place),
                "warnings": warnings,
                "collection": {"number": self._index + 1, "count": len(games)},
                "has_review": bool(self.review),
                "has_moves": bool(self.tree.record.moves),
                "model": self._judge_title,
                "exercise": exercise and exercise.view(),
                "is_analysis_on": is_analysis_on,
                "is_insight_on": self._shows_insight,
                "analysis": live.analysis if is_analysis_on else None,
                "insight": live.insight if self._shows_insight else {},
                "book": book.page(position_of(self.game).board) if book else None,
            }
        )

    def saved(self) -> bytes:
        if self.review:
            storage.store(self.tree, self.review)
        self._collection.games[self._index].saved = self.tree.as_sgf()
        return b"".join(game.saved for game in self._collection.games)

    def exported(self) -> bytes:
        """Return the whole collection. Only a finished review is written into a game."""
        review = None if self.is_reviewing else self.review
        text = annotation.annotated(self.tree, review) if review else self.tree.as_sgf()
        self._collection.games[self._index].exported = text
        return b"".join(game.exported for game in self._collection.games)

    def take_reviews_from(self, earlier: Collection) -> None:
        """Take over an earlier study of the same games, which differs only in its reviews.

        The open game is reviewed again if that study had another judge and the file has no review.
        """
        has_own_review = bool(self.review and self.review.is_finished)
        for game, reviewed in zip(self._collection.games, earlier.games, strict=True):
            game.saved = reviewed.saved
        self._load_first_of(range(len(earlier.games)))
        if not has_own_review and self.review and self.review.judge != self._judge_title:
            self._begin_review()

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

    def do_return_to(self, place: Place) -> None:
        """Go back to a place that a view gave, as far as the record still allows."""
        with contextlib.suppress(KosumiError):
            if place.game != self._index + 1:
                self.do_choose_game(place.game)
            self.do_go(self.tree.node_at(place.route).number)
            if place.corners:
                self.do_mark_region(place.corners)
            if place.is_whole_board:
                self.do_show_whole_board(True)
            if place.is_playing_problem:
                self.do_play_problem()
            elif place.retry:
                self.do_retry(place.retry)

    def do_go(self, node: int) -> None:
        """Go to the node that has this number."""
        self._editor.go(self._editor.numbered(node))
        self._follow_editor()

    def do_step(self, by: int) -> None:
        """Go along the present variation. In an exercise, a step back starts it again."""
        if not self._exercise:
            self._editor.step(by)
            self._follow_editor()
        elif by < 0:
            self._exercise.restart()

    def do_switch_variation(self, by: int) -> None:
        """Go to the next alternative to the last move, or to the previous if `by` is negative."""
        if not self._exercise:
            self._editor.switch_variation(by)
            self._follow_editor()

    def do_seek(self, number: int) -> None:
        """Go to the position after `number` moves of the main line."""
        self.do_go(self.tree.node_after(number).number)

    # Editing the record.

    def do_play(self, move: str) -> None:
        """Play in the exercise, or else follow the move in the record, adding it if need be."""
        if self._exercise:
            self._exercise.play(move)
        else:
            self._editor.play(move)
            self._follow_editor()

    def do_place(self, point: str, colour: Colour) -> None:
        self._editor.place(point, colour)
        self._follow_editor()

    def do_swap_turn(self) -> None:
        self._editor.swap_turn()
        self._follow_editor()

    def do_set_rules(
        self, komi: Annotated[float, msgspec.Meta(ge=-100, le=100)], rules: str
    ) -> None:
        self._editor.set_rules(komi, rules)
        self._follow_editor()

    def do_remove(self) -> None:
        self._editor.remove()
        self._follow_editor()

    def do_mark(self, point: str, mark: Mark) -> None:
        self._editor.mark(point, mark)
        self._follow_editor()

    def do_set_comment(self, route: list[int], text: str) -> None:
        """Replace the comment of a node, which need not be the one on the board."""
        if (node := self.tree.node_at(route)).route() != route:
            raise KosumiError("the record no longer has the position of this comment")
        if len(text) > max(_LONGEST_COMMENT, len(node.comment)):
            raise KosumiError(f"a comment can have at most {_LONGEST_COMMENT:,} characters")
        self._editor.set_comment(node, text)
        self._note_edits()

    def do_undo_edit(self) -> None:
        self._editor.undo()
        self._follow_editor(restores_review=True)

    def do_redo_edit(self) -> None:
        self._editor.redo()
        self._follow_editor(restores_review=True)

    # Exercises.

    def do_retry(self, number: int) -> None:
        """Let the user look for a better move than the listed mistake with this number."""
        mistakes = self.review.mistakes if self.review else []
        if not (mistake := next((each for each in mistakes if each.number == number), None)):
            raise KosumiError(f"the review does not list move {number}")
        self.do_seek(number - 1)
        self._exercise = Retry(self._context, self.game, mistake)

    def do_play_problem(self) -> None:
        """Play the file's problem from its start, or else the problem on the board from here."""
        if self._problems.has_solution and not self._problems.corners:
            self.do_go(Solution(self.tree).start.number)
            problem = recognise_problem(self.game)  # The engine knows only life and death.
            self._exercise = ProblemPlay(self._context, self.game, problem, self.tree)
        elif self._live.problem:
            self._exercise = ProblemPlay(self._context, self._editor.game, self._live.problem)

    def do_restart_exercise(self) -> None:
        if self._exercise:
            self._exercise.restart()

    def do_end_exercise(self, keeps_moves: bool = False) -> None:
        """Go back to the record. The moves of the exercise are dropped, unless they are kept."""
        if self._exercise and keeps_moves:
            self._editor.play(*self._exercise.moves)
        self._follow_editor()

    # Choosing what is shown.

    def do_show_analysis(self, on: bool) -> None:
        self._is_analysis_on = on

    def do_show_insight(self, on: bool, first: str = "") -> None:
        """Turn "How it thinks" on or off. The view `first` is worked out before the others."""
        self._insight_parts = sorted(insight.PARTS, key=lambda part: part != first) if on else []

    def do_mark_region(self, corners: tuple[str, str]) -> None:
        """Keep the analysis to the life and death of the group in this rectangle."""
        self._problems.mark(self._editor.game, corners)
        self._is_analysis_on = True
        self._follow_editor()

    def do_show_whole_board(self, on: bool) -> None:
        """Analyse the whole board in spite of a problem, or go back to the problem."""
        self._problems.is_whole_board = on
        self._follow_editor()

    def do_review_as_game(self) -> None:
        """Review a record that was taken for a problem."""
        self._problems = ProblemChoice(self.tree, is_game=True)
        self._begin_review()
        if self.review:
            storage.restore(self.tree, self.review)
        self._follow_editor()

    def do_review_again(self) -> None:
        """Discard the review and the analysis, as is due when the judge has changed."""
        self._begin_review()
        self._live = LiveAnalysis(self._context, self._editor.game, self._live.problem)
        if isinstance(self._exercise, Retry):
            self._exercise = None

    # The engine's work.

    def think(self, stop: Stop) -> bool:
        review, live, exercise = self.review, self._live, self._exercise
        wants_visits = self._is_analysis_on and not (exercise or live.is_finished)
        parts = [part for part in self._insight_parts if part not in live.insight]
        if not self._review_sent_at:
            self._send_review()
        elif exercise and exercise.think(stop):
            if not stop():
                self._context.send({"view": self.view()})
        elif review and not review.has_graph:
            self._continue_review(review, stop)
        elif self._shows_insight and parts:
            live.compute_insight(parts[0], stop)
        elif wants_visits and not (self.is_reviewing and live.visits >= _VISITS_BEFORE_REVIEW):
            live.search_on(stop)
        elif review and not review.is_finished:
            self._continue_review(review, stop)
        else:
            return False
        return True

    def _continue_review(self, review: Review, stop: Stop) -> None:
        had_graph = review.has_graph
        review.go_on(self._context.review_judge, stop)
        self.has_new_review |= review.is_finished
        is_milestone = review.is_finished or review.has_graph != had_graph
        if is_milestone or time.monotonic() > self._review_sent_at + UPDATE_SECONDS:
            self._send_review()

    def _send_review(self) -> None:
        self._review_sent_at = time.monotonic()
        self._context.send({"review": self.review and review_view(self.review)})

    # The state of the study.

    def _load_first_of(self, indices: range) -> None:
        """Show the first of these games that is usable. If none is, raise the first's error."""
        errors: list[KosumiError] = []
        for index in indices:
            try:
                tree = self._collection.games[index].tree()
                self._context.judge.check_size(tree.size)
                editor, review = RecordEditor(tree), Review(tree)
                break
            except KosumiError as error:
                errors.append(error)
        else:
            raise errors[0]
        tree.root.properties.pop(STATE_PROPERTY, None)  # Or the study would reopen as a game.
        storage.restore(tree, review)
        # Before format 3 every record was reviewed, so only a later review shows it to be a game.
        problems = ProblemChoice(tree, is_game=(review.stored_format or 0) >= 3)
        self._index, self._editor, self._problems = index, editor, problems
        self.review = review if self._is_of_game(review) else None
        self._skipped = [f"Skipped: {error}" for error in errors[:3]]
        self._edits, self._record = editor.edits, tree.record  # As they were last seen.
        self._review_sent_at = 0.0  # This is 0 whenever the page must be sent the review at once.
        self._live = LiveAnalysis(self._context, editor.game, self._problem_at(editor.game))
        self._exercise = None
        if problems.has_solution:
            self.do_play_problem()

    def _follow_editor(self, restores_review: bool = False) -> None:
        """Bring the rest of the study into line with the editor, and end any exercise."""
        self._exercise = None
        self._note_edits()
        if self.tree.record != self._record:
            self._record = self.tree.record
            self._problems.read(self.tree)
            self._begin_review()
            if restores_review and self.review:
                storage.restore(self.tree, self.review)
        game = self._editor.game
        problem = self._problem_at(game)
        if game is not self._live.game or problem != self._live.problem:
            self._live = LiveAnalysis(self._context, game, problem)

    def _note_edits(self) -> None:
        self.has_changed |= self._editor.edits != self._edits
        self._edits = self._editor.edits

    def _begin_review(self) -> None:
        review, self._review_sent_at = Review(self.tree), 0.0
        self.review = review if self._is_of_game(review) else None

    def _is_of_game(self, review: Review) -> bool:
        """Return whether there is a game to review. The right line of a problem is none."""
        if self._problems.has_solution or not review.judged_moves:
            return False
        return self._problems.is_game or not recognise_problem(review.games[-1])

    def _problem_at(self, game: Game) -> Problem | None:
        return None if self._problems.is_whole_board else self._problems.problem_at(game)

    @property
    def _judge_title(self) -> str:
        return self._context.judge.file.title

    @property
    def _shows_insight(self) -> bool:
        """Whether "How it thinks" is shown. It sees the whole board, so never for a problem."""
        return bool(self._insight_parts) and not (self._exercise or self._live.problem)
