"""The commands behind GoGui's analysis window. Each reply has the type that the menu gives it."""

from collections.abc import Callable

from kosumi.analysis.position import PositionAnalysis
from kosumi.game.game import Game
from kosumi.game.notation import result_name
from kosumi.mcts.result import SearchResult
from kosumi.nn.model import Model
from kosumi.scoring import report

_MOVES_SHOWN = 8
_LEAST_PRIOR = 0.005
_MENU = """\
gfx/Best moves/kosumi-best_moves
var/Main variation/kosumi-variation
gfx/Policy/kosumi-policy
dboard/Ownership/kosumi-ownership
string/Count/kosumi-count
string/Life and death/kosumi-problem
plist/Dead stones/final_status_list dead
plist/Stones in seki/final_status_list seki"""


class GoGuiCommands:
    """The analysis commands, as methods named after them.

    `game` returns the present game. `search` searches it for a number of visits, or for the usual
    time if that is None.
    """

    def __init__(
        self, model: Model, game: Callable[[], Game], search: Callable[[int | None], SearchResult]
    ) -> None:
        self._model, self._game, self._search = model, game, search

    def gogui_analyze_commands(self) -> str:
        """List the menu's entries as type/label/command."""
        return _MENU

    def kosumi_best_moves(self) -> str:
        """Label the best moves with their win rates in percent."""
        result, game = self._search(None), self._game()
        moves = [m for m in result.moves[:_MOVES_SHOWN] if m.visits and m.move != "pass"]
        lead = result_name(round(result.lead if game.to_play == "black" else -result.lead, 1))
        text = f"TEXT {game.to_play.title()} wins {result.win_rate:.0%}, {lead}, {result.best_move}"
        return "\n".join(
            [*(f"LABEL {move.move} {100 * move.win_rate:.0f}" for move in moves), text]
        )

    def kosumi_variation(self) -> str:
        """Give the principal variation, the line of play that the search expects."""
        return " ".join(self._search(None).moves[0].variation)

    def kosumi_policy(self) -> str:
        """Label the likely moves with their prior probabilities in percent."""
        moves = [m for m in self._search(1).moves if m.prior >= _LEAST_PRIOR and m.move != "pass"]
        return "\n".join(f"LABEL {move.move} {100 * move.prior:.0f}" for move in moves)

    def kosumi_ownership(self) -> str:
        """Give each point's expected owner, from 1 for Black to -1 for White."""
        rows = PositionAnalysis(self._game(), self._model).ownership
        return "\n".join(" ".join(f"{point:.2f}" for point in row) for row in rows)

    def kosumi_count(self) -> str:
        """Show the count, as `kosumi score` does."""
        return "\n" + report.describe(report.score_game(self._game(), self._model))
