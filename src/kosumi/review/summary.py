"""How well each player played: the mean loss, the moves by class, and the phases of the game."""

import dataclasses
from collections.abc import Sequence
from typing import Literal, TypeAlias

from kosumi.game.notation import Colour
from kosumi.review.review import Review
from kosumi.review.thresholds import BLUNDER_LOSS, INACCURACY_LOSS, MISTAKE_LOSS

MoveClass: TypeAlias = Literal["good", "inaccuracy", "mistake", "blunder"]
Phase: TypeAlias = Literal["opening", "middle game", "endgame"]

# Each class begins at this loss in points, and each phase after this move on 19x19.
CLASSES: dict[MoveClass, float] = {
    "good": 0.0,
    "inaccuracy": INACCURACY_LOSS,
    "mistake": MISTAKE_LOSS,
    "blunder": BLUNDER_LOSS,
}
PHASES: dict[Phase, int] = {"opening": 0, "middle game": 50, "endgame": 180}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Losses:
    """What some moves lose, in points."""

    moves: int
    points_lost: float
    mean_loss: float


@dataclasses.dataclass(frozen=True, kw_only=True)
class PlayerSummary(Losses):
    """One player's moves in a game."""

    classes: dict[MoveClass, int]
    """The number of moves in each class."""
    phases: dict[Phase, Losses]


def class_of(points_lost: float) -> MoveClass:
    """Return the class of a move that loses so many points."""
    return next((name for name in reversed(CLASSES) if points_lost >= CLASSES[name]), "good")


def phase_of(review: Review, number: int) -> Phase:
    """Return the phase of a move. The phases shrink with the board, and set-up stones count."""
    start = review.games[0]
    on_full_board = (number + len(start.setup)) * (19 / start.size) ** 2
    return next(name for name in reversed(PHASES) if on_full_board > PHASES[name])


def losses_of(points_lost: float, moves: int) -> Losses:
    """Return the losses of so many moves, which lose `points_lost` together."""
    mean = points_lost / max(1, moves)
    return Losses(moves=moves, points_lost=round(points_lost, 1), mean_loss=round(mean, 2))


def summaries_of(review: Review) -> dict[Colour, PlayerSummary] | None:
    """Return each player's summary, or None unless a strong judge has judged every move."""
    if not review.points_lost:
        return None
    moves: dict[Colour, list[tuple[Phase, float]]] = {"black": [], "white": []}
    for number, loss in zip(review.judged_moves, review.points_lost, strict=True):
        moves[review.moves[number - 1][0]].append((phase_of(review, number), loss))
    return {colour: _summary(own) for colour, own in moves.items()}


def _summary(moves: Sequence[tuple[Phase, float]]) -> PlayerSummary:
    losses = [loss for _, loss in moves]
    by_phase = {name: [loss for phase, loss in moves if phase == name] for name in PHASES}
    return PlayerSummary(
        **vars(losses_of(sum(losses), len(losses))),
        classes={name: sum(class_of(loss) == name for loss in losses) for name in CLASSES},
        phases={name: losses_of(sum(each), len(each)) for name, each in by_phase.items()},
    )
