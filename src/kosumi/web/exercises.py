"""Exercises in a study: trying a mistake again, and playing a problem with its answer hidden.

An exercise has a game of its own, so its moves reach the record only if the user keeps them.
"""

import abc
import re

from kosumi.base.errors import KosumiError
from kosumi.game.game import Game, after_move
from kosumi.game.problem import Problem
from kosumi.mcts.settings import Stop
from kosumi.records.solution import Solution
from kosumi.records.tree import MoveTree, SgfNode
from kosumi.review.attempts import Attempt, judge_attempt
from kosumi.review.mistakes import MoveEvaluation
from kosumi.solver.estimate import ProblemSearch
from kosumi.web.messages import Message
from kosumi.web.session import TabContext

_REPLY_VISITS, _REPLY_SECONDS = 4000, 2.0  # The engine answers a move in a problem within both.
# The rest of a problem's first comment may give the answer away, so only its task is shown.
_TASK = re.compile(
    r"(?i)\b(?:black|white) to (?:(?:play|move),? (?:and )?)?"
    r"(?:live|kill|capture|connect|cut|escape|win)\b"
)
_EXPECTATIONS = {"alive": "{} to live", "dead": "{} to die", "ko": "a ko for {}'s life"}


class Exercise(abc.ABC):
    """`game` is the position on the board: `start`, and then the moves of the exercise."""

    def __init__(self, context: TabContext, start: Game) -> None:
        self._context, self.start = context, start
        self.restart()

    @property
    def moves(self) -> list[str]:
        """The moves that have been played in the exercise."""
        return [move for _, move in self.game.moves[len(self.start.moves) :]]

    def restart(self) -> None:
        self.game = self.start

    @abc.abstractmethod
    def play(self, move: str) -> None:
        """Take the user's move. Raises `KosumiError` if it cannot be played."""

    @abc.abstractmethod
    def think(self, stop: Stop) -> bool:
        """Judge or answer the user's move, if that is still to do. Return whether it was."""

    @abc.abstractmethod
    def view(self) -> Message:
        """Return what the page shows. "colour" is the user's, or None while they must wait."""


class Retry(Exercise):
    """The position before a listed mistake, in which the user looks for a better move."""

    def __init__(self, context: TabContext, start: Game, mistake: MoveEvaluation) -> None:
        self.mistake = mistake
        super().__init__(context, start)

    def restart(self) -> None:
        super().restart()
        self._attempt: Attempt | None = None

    def play(self, move: str) -> None:
        """Try this move, in place of any earlier try."""
        self.game, self._attempt = after_move(self.start, move), None

    def think(self, stop: Stop) -> bool:
        if self._attempt or not self.moves:
            return False
        judge = self._context.review_judge
        self._attempt = judge_attempt(judge, self.start, self.mistake, self.moves[0], stop)
        return True

    def view(self) -> Message:
        mistake, attempt = self.mistake, self._attempt
        played, colour = mistake.played[0], mistake.colour
        did = "passed" if played == "pass" else f"played {played} (\N{MULTIPLICATION SIGN})"
        mark = {"name": played, "kind": "missed", "words": ["\N{MULTIPLICATION SIGN}"]}
        return {
            "kind": "retry",
            "number": mistake.number,
            "colour": colour,
            "prompt": f"Move {mistake.number}: {colour.title()} {did}. Find a better move.",
            "verdict": attempt.text if attempt else "Checking…" * len(self.moves),
            "outcome": ("right" if attempt.is_solved else "wrong") if attempt else "",
            "marks": [] if played in self.moves else [mark],
            "has_moves": bool(self.moves),
            "has_answer": True,
        }


class ProblemPlay(Exercise):
    """A problem played against the file's solution, and against the engine where that ends.

    The engine keeps to the region of `problem`. Without one it does not play.
    """

    def __init__(
        self,
        context: TabContext,
        start: Game,
        problem: Problem | None,
        tree: MoveTree | None = None,
    ) -> None:
        """`tree` is that of the problem's file, if the file has a solution."""
        self._problem, self._tree = problem, tree
        self._solution = Solution(tree) if tree else None
        super().__init__(context, start)

    def restart(self) -> None:
        super().restart()
        # The user's place in the solution, until it has given its verdict.
        self._node: SgfNode | None = self._solution.start if self._solution else None
        self._outcome = self._verdict = self._reply = ""
        self._search: ProblemSearch | None = None  # Set while the engine owes an answer.

    def play(self, move: str) -> None:
        if not self._is_users_turn:
            raise KosumiError("it is not your turn")
        self.game, self._reply = after_move(self.game, move), ""
        was_in_solution = bool(self._node)
        if self._node:
            self._follow_solution(self._node)
        is_solved_now = was_in_solution and self._outcome == "right"
        if self._problem and not (self._is_users_turn or is_solved_now or self.game.is_over):
            self._search = ProblemSearch(self._context.judge, self.game, self._problem)

    def _follow_solution(self, node: SgfNode) -> None:
        assert self._solution and self._tree
        attempt = self._solution.attempt(node, self.moves[-1])
        reply = attempt.reply and self._tree.move_at(attempt.reply)
        if reply and self.game.is_legal(reply[1]):
            self._answer(reply[1])
        if attempt.verdict == "continue":
            self._node = attempt.reply or attempt.node
            self.game = self.game if self._is_users_turn else after_move(self.game, "pass")
            return
        words = {"right": "Correct.", "wrong": "That fails."}[attempt.verdict]
        words = words if attempt.node else "That is not the file's solution."
        self._node, self._outcome = None, attempt.verdict
        self._verdict = f"{words} {attempt.comment}".strip()

    def think(self, stop: Stop) -> bool:
        if not (self._search and self._problem):
            return False
        self._search.run(_REPLY_VISITS, _REPLY_SECONDS, stop)
        if not stop():
            estimate, self._search = self._search.estimate(), None
            self._answer(estimate.move)
            expectation = _EXPECTATIONS[estimate.status].format(self._problem.defender.title())
            self._reply += f" kosumi expects {expectation}."
        return True

    def _answer(self, move: str) -> None:
        did = "passes" if move == "pass" else f"answers at {move}"
        self._reply, self.game = f"{self.game.to_play.title()} {did}.", after_move(self.game, move)

    def view(self) -> Message:
        colour = self.start.to_play
        task = _TASK.search(self._solution.prompt) if self._solution else None
        reply = "kosumi is thinking…" if self._search else self._reply
        return {
            "kind": "problem",
            "colour": colour if self._is_users_turn else None,
            "prompt": f"{task[0].capitalize() if task else f'{colour.title()} to play'}.",
            "verdict": f"{self._verdict} {reply}".strip(),
            "outcome": self._outcome,
            "marks": [],
            "has_moves": bool(self.moves),
            "has_answer": bool(self._solution),
        }

    @property
    def _is_users_turn(self) -> bool:
        return self.game.to_play == self.start.to_play
