"""The result of a search under KataGo's field names, for `kata-analyze` and the JSON protocol."""

import dataclasses
from typing import Any

from kosumi.analysis.position import PositionAnalysis
from kosumi.game.game import Game
from kosumi.game.notation import Colour
from kosumi.jit.kernels import Array
from kosumi.mcts.result import MoveResult, SearchResult
from kosumi.nn.model import Model

# The ownership after a move costs an evaluation, so lower-ranked moves get that of the position.
_MOVES_WITH_OWNERSHIP = 40


@dataclasses.dataclass(frozen=True, kw_only=True)
class OutputOptions:
    """How many moves a client wants listed, and which optional fields it has asked for."""

    least_moves: int = 1
    most_moves: int | None = None
    longest_variation: int | None = None
    ownership: bool = False
    moves_ownership: bool = False
    variation_visits: bool = False


class AnalysisOutput:
    """Formats the search results of one position, with all figures for the colour `perspective`."""

    def __init__(
        self, game: Game, model: Model, options: OutputOptions, perspective: Colour
    ) -> None:
        self._position, self._options = PositionAnalysis(game, model), options
        self._black_sign = 1 if perspective == "black" else -1
        self._is_for_mover = perspective == game.to_play

    def moves(self, result: SearchResult) -> list[dict[str, Any]]:
        """Return KataGo's `moveInfos`: the best move, and then the others that have visits."""
        options = self._options
        ranked = sorted(result.moves, key=lambda move: move.move != result.best_move)
        shown = [m for order, m in enumerate(ranked) if m.visits or order < options.least_moves]
        return [self._move(move, order) for order, move in enumerate(shown[: options.most_moves])]

    def root(self, result: SearchResult) -> dict[str, Any]:
        """Return KataGo's `rootInfo`."""
        return {"visits": result.visits, **self._evaluation(result)}

    def ownership(self) -> dict[str, list[float]]:
        """Return the `ownership` field, or nothing if the client has not asked for it."""
        return (
            {"ownership": self._flattened(self._position.ownership)}
            if self._options.ownership
            else {}
        )

    def _move(self, move: MoveResult, order: int) -> dict[str, Any]:
        options = self._options
        fields = {
            "move": move.move,
            "visits": move.visits,
            **self._evaluation(move),
            "prior": round(move.prior, 7),
            "lcb": self._win_rate(move.least_win_rate),
            "order": order,
            "pv": list(move.variation[: options.longest_variation]),
        }
        if options.variation_visits:
            fields["pvVisits"] = list(move.variation_visits[: options.longest_variation])
        if options.moves_ownership:
            position, is_top = self._position, order < _MOVES_WITH_OWNERSHIP
            owners = position.ownership_after(move) if is_top else position.ownership
            fields["ownership"] = self._flattened(owners)
        return fields

    def _evaluation(self, result: MoveResult | SearchResult) -> dict[str, float]:
        lead = round(result.lead if self._is_for_mover else -result.lead, 3)
        fields = {"winrate": self._win_rate(result.win_rate), "scoreMean": lead}
        if (deviation := self._position.lead_deviation) is not None:
            fields["scoreStdev"] = round(deviation, 3)
        return fields | {"scoreLead": lead}

    def _win_rate(self, win_rate: float) -> float:
        return round(min(max(win_rate if self._is_for_mover else 1 - win_rate, 0.0), 1.0), 6)

    def _flattened(self, ownership: Array) -> list[float]:
        return (self._black_sign * ownership.astype(float)).clip(-1, 1).round(4).ravel().tolist()
