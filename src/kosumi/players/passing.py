"""When to pass.

Records seldom show a pass, and a needless move costs nothing by area, so a search alone neither
passes in time nor can be trusted when it does. The count decides: the game is over when counting
the board as it stands gives what the search expects.
"""

import dataclasses

import numpy as np

from kosumi.board.geometry import BLACK, COLUMN, ROW, SIGNS, opponent, sign
from kosumi.board.tactics import is_eye
from kosumi.game.game import Game, after, chains_at, position_of
from kosumi.game.notation import parse_move
from kosumi.game.score import beside
from kosumi.jit.kernels import Array
from kosumi.mcts.result import SearchResult
from kosumi.mcts.search import Search
from kosumi.scoring.dame import is_safe
from kosumi.scoring.dead_stones import IN_PLAY, ScoredPosition, ScoringEffort, score_position

_FIRM = 0.75  # Ownership at which a point is taken as settled.
_LIKELY = 0.4  # The same, once the opponent has passed.
_SAFE = 0.9  # Ownership at which a move there can only cost a point.
_CAREFUL = 4  # Times the visits, before leaving out a move that the search wants.
_POINTS_OF_DOUBT = 0.3  # Times the board's width: the error of the search's lead at the end.
_MOST_DAME = 0.15  # Of the board. With more, it is not yet divided.
_MOST_UNSETTLED = 0.4  # Of the board, at a glance. With more, no count is needed to see that.
_MOST_RISK = 0.05  # Of the win rate, for a neutral point in place of the search's move.
_MOST_TRIALS = 8  # Of moves that take dead stones off.


def move_or_pass(
    game: Game, result: SearchResult, search: Search, effort: ScoringEffort = IN_PLAY
) -> str:
    """The search's move while it has a purpose; then a neutral point; then a pass."""
    position, best, model = position_of(game), result.best_move, search.model
    if best != "pass" and not position.board.passes:  # With no ownership, it never passes first.
        unsettled = abs(model.ownership(position, False)) < _FIRM
        point = parse_move(best, game.size)
        if unsettled[ROW[point], COLUMN[point]] or unsettled.mean() > _MOST_UNSETTLED:
            return best
    friendly = game.copy(rules=dataclasses.replace(game.rules, dead_stones="agreed"))
    ending = _Ending(
        game, result, score_position(friendly, model, effort), model.capabilities.has_lead
    )
    move = ending.move()
    if game.rules.scoring == "territory" and ending.fills_territory(move):
        move = ending.instead_of(move, search, effort)
    if move == "pass" and game.rules.dead_stones == "captured":
        move = ending.clean_up(search, effort)
    return move if any(move == allowed.move for allowed in result.moves) else best


class _Ending:
    """A position that may be the last, with its search and its count."""

    def __init__(
        self, game: Game, result: SearchResult, now: ScoredPosition, has_lead: bool
    ) -> None:
        self._game, self._result, self._now, self._has_lead = game, result, now, has_lead
        self._board = position_of(game).board
        self._mover = int(self._board.to_play)
        self._margin = sign(self._mover) * now.margin
        self._doubt = _POINTS_OF_DOUBT * game.size
        self._is_divided = len(now.dame) <= _MOST_DAME * game.size**2
        self._owners = SIGNS[now.score.owners]

    def move(self) -> str:
        result, dame, best = self._result, self._now.dame, self._result.best_move
        if best in dame:
            return best
        # A neutral point is harmless unless the search has tried it and found otherwise.
        least_lead = result.lead - self._doubt
        harmless = [m.move for m in result.moves if m.move in dame and m.lead >= least_lead]
        if self._is_finished() and not self._is_urgent(best):
            return harmless[0] if harmless else best if dame else "pass"
        if best != "pass":
            return best
        # The search would pass, but the count is not what it expects. Play on if that is harmless.
        for move in result.moves:
            point = self._point(move.move)
            unsettled = move.move != "pass" and abs(self._ownership(self._mover)[point]) < _FIRM
            if move.move in harmless or (unsettled and move.visits and not self._is_eye(point)):
                return move.move
        return "pass"

    def fills_territory(self, move: str) -> bool:
        """Is it inside land that the mover would keep even if the opponent moved first?"""
        point, side = self._point(move), sign(self._mover)
        holds = side * self._ownership(opponent(self._mover))[point]
        return bool(self._is_divided and self._owners[point] == side and holds >= _SAFE)

    def instead_of(self, fill: str, search: Search, effort: ScoringEffort) -> str:
        """The search cannot see the one point that a fill costs. It does see a real threat."""
        ranked = (move.move for move in self._result.moves)
        other = next((move for move in ranked if move in self._now.dame), "pass")
        lead = -search.run(after(self._game, other), _CAREFUL * effort.visits).lead
        return other if lead >= self._result.lead - self._doubt / 2 else fill

    def clean_up(self, search: Search, effort: ScoringEffort) -> str:
        """A move towards capturing the opponent's dead stones, or a pass if there are none."""
        board, game = self._board, self._game
        dead = chains_at(game, [chain[0] for chain in self._now.dead])
        liberties = beside(dead & (board.colour != self._mover))
        # If none of those can be filled yet, a chain beside one must first be connected.
        helpers = np.isin(
            board.chain, board.chain[beside(liberties) & (board.colour == self._mover)]
        )
        supports = beside(helpers) & (self._owners == sign(self._mover))
        ranks = {}
        for move in self._result.moves:
            point = self._point(move.move)
            if liberties[point] or (supports[point] and not self._is_eye(point)):
                ranks[move.move] = not (liberties[point] and is_safe(board, point, self._mover))
        leads = {}
        for name in sorted(ranks, key=ranks.__getitem__)[:_MOST_TRIALS]:
            leads[name] = -search.run(after(game, name), effort.visits).lead
            if leads[name] >= self._margin - self._doubt:
                return name
        # Each move looks costly. Stones that are left may cost more.
        leads["pass"] = sign(self._mover) * game.score()
        return max(leads, key=leads.__getitem__)

    def _is_urgent(self, best: str) -> bool:
        """Has the search found that its move wins more often than the best neutral point?"""
        rates = {move.move: move.win_rate for move in self._result.moves}
        other = next((move for move in rates if move in self._now.dame), best)
        return best != "pass" and rates[other] < rates[best] - _MOST_RISK

    def _is_finished(self) -> bool:
        """Is there nothing left to play for but neutral points?"""
        result, dame, passes = self._result, len(self._now.dame), self._board.passes
        # Without a network that counts, the lead comes from a few rollouts, or from none.
        doubt = self._doubt + dame / 2 if self._has_lead else np.inf
        if not self._is_divided or self._margin < result.lead - doubt:
            return False
        if self._margin < 0 and result.win_rate > 0.5 and result.best_move != "pass":
            return False  # The search sees a way to win that the count does not.
        holds = self._owners * self._ownership(self._mover)
        if dame or not passes:  # Otherwise a pass ends the game, and no weakness can be used.
            holds = np.minimum(holds, self._owners * self._ownership(opponent(self._mover)))
        return bool(holds[self._owners != 0].min(initial=1) >= (_LIKELY if passes else _FIRM))

    def _ownership(self, to_play: int) -> Array:
        return self._now.ownership[to_play - BLACK]

    def _point(self, move: str) -> int:
        return parse_move(move, self._game.size)

    def _is_eye(self, point: int) -> bool:
        return is_eye(self._board, point, self._mover)
