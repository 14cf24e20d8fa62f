"""Which life-and-death problem, if any, a study's analysis keeps to."""

import contextlib

from kosumi.base.errors import KosumiError
from kosumi.game.game import Game
from kosumi.game.problem import Problem, is_local, problem_in, recognise_problem, rectangle
from kosumi.records.solution import Solution, is_problem_file
from kosumi.records.tree import MoveTree


class ProblemChoice:
    """A region that the user has marked comes first, and then a problem that is recognised."""

    def __init__(self, tree: MoveTree, is_game: bool) -> None:
        self.is_game = (
            is_game  # Whether the user has said so, however much it looks like a problem.
        )
        self.corners: tuple[str, str] | None = None  # Those of the marked region.
        self.is_whole_board = False  # Whether the user has asked to ignore the problem.
        # A problem that was chosen, with the position in which it was. It holds from there on.
        self._chosen: tuple[Game, Problem] | None = None
        self.read(tree)

    def read(self, tree: MoveTree) -> None:
        """Note whether the record, which is new or has changed, is a problem with its solution."""
        self.has_solution = not self.is_game and is_problem_file(tree)
        self._of_file: tuple[Game, Problem] | None = None
        if self.has_solution and is_local(start := tree.game_at(Solution(tree).start)):
            self._of_file = (start, recognise_problem(start) or problem_in(start))

    def mark(self, game: Game, corners: tuple[str, str]) -> None:
        """Keep to the rectangle with these corners. Raises `KosumiError` if it holds no group."""
        self._chosen = (game, problem_in(game, rectangle(*corners, game.size)))
        self.corners, self.is_whole_board = corners, False

    def problem_at(self, game: Game) -> Problem | None:
        """Return the problem in this position, even if the user has asked to ignore it."""
        if chosen := self._chosen or self._of_file:
            start, problem = chosen
            if game.setup == start.setup and game.moves[: len(start.moves)] == start.moves:
                return problem
        if self.corners:  # The user has stepped back, perhaps to where the group could be saved.
            with contextlib.suppress(KosumiError):
                self._chosen = (game, problem_in(game, rectangle(*self.corners, game.size)))
                return self._chosen[1]
        return None if self.is_game else recognise_problem(game)
