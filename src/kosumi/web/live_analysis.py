"""What the engine finds about the position on a study's board, for as long as it stays there."""

from kosumi.analysis.position import PositionAnalysis
from kosumi.game.game import Game
from kosumi.game.problem import Problem
from kosumi.jit.kernels import Array
from kosumi.mcts.result import SearchResult
from kosumi.mcts.settings import Stop
from kosumi.review import insight
from kosumi.review.review import PositionEvaluation
from kosumi.solver.estimate import ProblemSearch
from kosumi.web.messages import Message
from kosumi.web.session import TabContext

UPDATE_SECONDS = 0.25

_MOST_VISITS = 20_000  # The search stops here, so that an idle tab uses no processor time.
_MOVES_SHOWN = 6
_LEAST_VISIT_SHARE = 0.02  # A move is shown if it has this share of the best move's visits.


class LiveAnalysis:
    """The analysis of one position. With a `problem`, it looks at that part of the board alone."""

    def __init__(self, context: TabContext, game: Game, problem: Problem | None) -> None:
        self._context, self.game, self.problem = context, game, problem
        self.visits, self.is_finished = 0, False
        self.analysis: Message | None = None
        self.insight: dict[str, Message] = {}
        self._problem_search: ProblemSearch | None = None

    def search_on(self, stop: Stop) -> None:
        """Search for a moment, and send the page what has been found so far."""
        seconds, model = UPDATE_SECONDS if self.visits else UPDATE_SECONDS / 3, self._context.judge
        if self.problem:
            search = self._problem_search or ProblemSearch(model, self.game, self.problem)
            self._problem_search, result = search, search.run(_MOST_VISITS, seconds, stop)
            self.is_finished = search.is_finished
            analysis = {"estimate": search.describe(), "ownership": _listed(search.ownership)}
        else:
            result = self._context.search.run(self.game, _MOST_VISITS, seconds, stop)
            if stop():
                return
            first = self.analysis or {
                "ownership": _listed(PositionAnalysis(self.game, model).ownership)
            }
            analysis = first | PositionEvaluation.of(self.game, result)._asdict()
        self.visits, self.analysis = result.visits, analysis | {"moves": _best_moves(result)}
        self.is_finished |= self.visits >= _MOST_VISITS
        self._context.send({"analysis": self.analysis})

    def compute_insight(self, part: str, stop: Stop) -> None:
        """Work out one view of "How it thinks", and send it to the page."""
        figures = insight.PARTS[part](self._context.search, self.game, stop)
        if not stop():
            self.insight = self.insight | {part: figures._asdict()}
            self._context.send({"insight": self.insight})


def _best_moves(result: SearchResult) -> list[Message]:
    least = _LEAST_VISIT_SHARE * result.moves[0].visits
    fields = ("move", "visits", "win_rate", "lead", "variation")
    moves = [move for move in result.moves[:_MOVES_SHOWN] if move.visits >= least]
    return [{name: getattr(move, name) for name in fields} for move in moves]


def _listed(ownership: Array) -> list[float]:
    return ownership.astype(float).round(2).ravel().tolist()
