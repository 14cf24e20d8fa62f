"""Records for the tests of the study."""

import functools

from helpers import BLUNDER, tree_of

from kosumi.review import storage
from kosumi.review.mistakes import MoveEvaluation
from kosumi.review.reasons import Reason
from kosumi.review.review import PositionEvaluation, Review

# Black kills the straight three at B1.
#   3 X X X X X
#   2 O O O O X
#   1 . . . O X
#     A B C D E
PROBLEM = "(;SZ[19]AB[aq:eq][er][es]AW[ar:dr][ds]PL[B])"
SOLVED_PROBLEM = PROBLEM.replace(
    ")",
    "C[Black to kill. The answer is A.]LB[bs:A]"
    "(;B[bs]C[The vital point. RIGHT])(;B[as];W[bs]C[Two eyes.]))",
)


def _mistake(number, played, better, points_lost, reason=None):
    return MoveEvaluation(
        number=number,
        colour="black" if number % 2 else "white",
        points_lost=points_lost,
        win_rate_lost=0.8 if reason else -0.001,
        played=tuple(played.split()),
        better=tuple(better.split()),
        reason=reason,
    )


@functools.cache
def reviewed_blunder():
    """Return BLUNDER with a review that is made up, so that no test waits for a search.

    Moves 5 and 7 miss the same thing, and move 2 is a small mistake of White's.
    """
    review = Review(tree := tree_of(BLUNDER))
    reason = Reason(kind="group_dies", points=("D5", "E5", "D4", "E4"), text="Four stones die.")
    review.mistakes = [
        _mistake(5, "H9 F4 G4", "F4 G4 F3", 30.0, reason),
        _mistake(7, "G4 A1", "F3 G4", 4.0),
        _mistake(2, "E8 F7", "G8 H7", 3.0),
    ]
    leads = [2, 2, 5, 5, 5, -25, -25, -29]
    review.evaluations = [PositionEvaluation(0.5 + lead / 60, lead, 64) for lead in leads]
    review.points_lost = [0, 3, 0, 0, 30, 0, 4]
    review.judge, review.is_judge_strong, review.is_finished = "a test's judge", True, True
    storage.store(tree, review)
    return tree.as_sgf()
