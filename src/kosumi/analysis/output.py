"""A search's result under KataGo's names, for GTP's streams and for JSON."""

import dataclasses
from typing import Any

from kosumi.analysis.position import PositionAnalysis
from kosumi.game.game import Game
from kosumi.game.notation import Colour
from kosumi.jit.kernels import Array
from kosumi.mcts.result import MoveResult, SearchResult
from kosumi.nn.model import Model

_MOST_OWNED_MOVES = 40  # Each map costs an evaluation. Later moves get the position's own.


@dataclasses.dataclass(frozen=True, kw_only=True)
class OutputOptions:
    """What a client has asked to be told."""

    least_moves: int = 1
    most_moves: int | None = None
    longest_variation: int | None = None
    ownership: bool = False
    moves_ownership: bool = False
    variation_visits: bool = False


class AnalysisOutput:
    """For one position. All figures are from the side of `view`."""

    def __init__(self, game: Game, model: Model, wishes: OutputOptions, view: Colour) -> None:
        self._analyst, self._wishes = PositionAnalysis(game, model), wishes
        self._black_sign = 1 if view == "black" else -1
        self._is_movers = view == game.to_play

    def moves(self, result: SearchResult) -> list[dict[str, Any]]:
        """The best move first, then the others that have visits."""
        wishes, ranked = (
            self._wishes,
            sorted(result.moves, key=lambda m: m.move != result.best_move),
        )
        shown = [m for order, m in enumerate(ranked) if m.visits or order < wishes.least_moves]
        return [self._move(move, order) for order, move in enumerate(shown[: wishes.most_moves])]

    def root(self, result: SearchResult) -> dict[str, Any]:
        return {"visits": result.visits, **self._worth(result)}

    def ownership(self) -> dict[str, list[float]]:
        return {"ownership": self._map(self._analyst.ownership)} if self._wishes.ownership else {}

    def _move(self, move: MoveResult, order: int) -> dict[str, Any]:
        wishes = self._wishes
        facts = {
            "move": move.move,
            "visits": move.visits,
            **self._worth(move),
            "prior": round(move.prior, 7),
            "lcb": self._rate(move.least_win_rate),
            "order": order,
            "pv": list(move.variation[: wishes.longest_variation]),
        }
        if wishes.variation_visits:
            facts["pvVisits"] = list(move.variation_visits[: wishes.longest_variation])
        if wishes.moves_ownership:
            analyst, is_early = self._analyst, order < _MOST_OWNED_MOVES
            owners = analyst.ownership_after(move) if is_early else analyst.ownership
            facts["ownership"] = self._map(owners)
        return facts

    def _worth(self, found: MoveResult | SearchResult) -> dict[str, float]:
        lead = round(found.lead if self._is_movers else -found.lead, 3)
        worth = {"winrate": self._rate(found.win_rate), "scoreMean": lead}
        if (deviation := self._analyst.lead_deviation) is not None:
            worth["scoreStdev"] = round(deviation, 3)
        return worth | {"scoreLead": lead}

    def _rate(self, win_rate: float) -> float:
        return round(min(max(win_rate if self._is_movers else 1 - win_rate, 0.0), 1.0), 6)

    def _map(self, ownership: Array) -> list[float]:
        return (self._black_sign * ownership.astype(float)).clip(-1, 1).round(4).ravel().tolist()
