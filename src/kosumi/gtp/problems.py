"""Keeping `genmove` and live analysis on a life-and-death problem that a client has set up."""

from kosumi.base.progress import say
from kosumi.game.game import Game
from kosumi.game.problem import Problem, parse_region, problem_in, recognise_problem
from kosumi.nn.model import Model
from kosumi.solver.estimate import ProblemSearch


class ProblemSetting:
    """Whether the engine takes a position as a problem: by itself, never, or in a marked region."""

    def __init__(self, model: Model) -> None:
        self._model, self._is_automatic = model, True
        self._marked: Problem | None = None
        self._announced: Problem | None = None

    def choose(self, word: str, game: Game) -> None:
        """Follow the argument of `kosumi-problem`, which is auto, off or a rectangle."""
        if word.lower() in ("auto", "off"):
            self._is_automatic, self._marked = word.lower() == "auto", None
        else:
            self._marked = problem_in(game, parse_region(word, game.size))

    def forget_region(self) -> None:
        """Drop the marked region, as a new game begins."""
        self._marked = None

    def search_of(self, game: Game, may_recognise: bool) -> ProblemSearch | None:
        """Return a search of the game's problem, or None if the whole board is to be searched."""
        problem = self._marked
        if not problem and self._is_automatic and may_recognise:
            problem = recognise_problem(game)
            if problem and problem != self._announced:
                self._announced = problem
                say(
                    "This is a life-and-death problem, so the search stays on it. "
                    "`kosumi-problem off` searches the whole board."
                )
        return ProblemSearch(self._model, game, problem) if problem else None
