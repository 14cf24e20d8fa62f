"""Judging one move while the user waits: a new try at a listed mistake, or a move in a game."""

import dataclasses
from typing import Literal, TypeAlias

from kosumi.game.game import Game, after_move
from kosumi.mcts.settings import Stop, never
from kosumi.review.judge import Judge
from kosumi.review.mistakes import MoveEvaluation, as_mistake, compare_move
from kosumi.review.thresholds import BLUNDER_LOSS

Verdict: TypeAlias = Literal["best", "good", "better", "same", "worse", "played"]

_SUSPECT_SHARE = 0.5  # A move is searched deeply if it seems to lose this share of a blunder.


@dataclasses.dataclass(frozen=True, kw_only=True)
class Attempt:
    """A try at a listed mistake, compared with the listed better move and with the game's move."""

    verdict: Verdict
    """It is the "best" move or as "good". Or it is "better" than, about the "same" as or "worse"
    than the game's move. Or it is the very move that was "played"."""
    is_solved: bool
    points_lost: float
    """Against the listed better move. It is never below 0."""
    text: str
    """The verdict in whole sentences, which do not give the better move away."""
    line: tuple[str, ...]
    """The move, followed by the engine's line after it."""


def judge_attempt(
    judge: Judge, game: Game, mistake: MoveEvaluation, move: str, stop: Stop = never
) -> Attempt | None:
    """Judge `move` in `game`, the position before `mistake`. Return None if `stop` cuts it short.

    The two moves that the list names are not searched again, so the verdict agrees with the list.
    """
    played, listed = mistake.played[0], mistake.points_lost
    in_the_game = f"The game's move, {played}, lost {listed:.1f} points."
    if move == mistake.better[0]:
        return _attempt("best", 0.0, f"That is kosumi's choice. {in_the_game}", mistake.better)
    if move == played:
        text = f"That is the move of the game. It loses {listed:.1f} points."
        return _attempt("played", listed, text, mistake.played)
    tried = compare_move(judge, game, move, stop, better=mistake.better[0]).move
    if stop():
        return None
    loss, margin = max(0.0, tried.points_lost), min(judge.thresholds.small_loss, listed / 2)
    if loss < margin:
        text = f"{move.capitalize()} is as good as kosumi's choice. {in_the_game}"
        return _attempt("good", loss, text, tried.played)
    verdict: Verdict = "same" if abs(loss - listed) < margin else "better"
    verdict = "worse" if loss >= listed + margin else verdict
    words = {"better": "better than", "same": "about as bad as", "worse": "worse than"}[verdict]
    text = f"{move.capitalize()} loses {loss:.1f} points. That is {words} the game's move, "
    return _attempt(verdict, loss, f"{text}{played}, which lost {listed:.1f}.", tried.played)


def find_blunder(judge: Judge, game: Game, move: str, stop: Stop = never) -> MoveEvaluation | None:
    """Return the evaluation of `move` in `game` if it is a blunder that the judge is sure of.

    Two short searches clear most moves. The result is also None if `stop` cuts the check short.
    """
    visits = judge.thresholds.visits
    before = judge.search(game, visits, stop)
    if move == before.best_move:
        return None
    reply = judge.search(after_move(game, move), visits, stop)  # Its lead is the opponent's.
    if before.lead + reply.lead < _SUSPECT_SHARE * BLUNDER_LOSS:
        return None
    comparison = compare_move(judge, game, move, stop)
    least = judge.thresholds.least_losses(before.lead)._replace(overall=BLUNDER_LOSS)
    return None if stop() else as_mistake(judge, game, comparison, least)


def _attempt(verdict: Verdict, loss: float, text: str, line: tuple[str, ...]) -> Attempt:
    is_solved = verdict in ("best", "good")
    return Attempt(verdict=verdict, is_solved=is_solved, points_lost=loss, text=text, line=line)
