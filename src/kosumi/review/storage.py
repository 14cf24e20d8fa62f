"""A finished review as JSON in its record's `KSR` property, so that it opens without a search.

docs/formats.md describes the format.
"""

import contextlib
import dataclasses
import json
import zlib
from typing import Annotated, Literal

import msgspec

from kosumi.base.errors import KosumiError
from kosumi.game.notation import move_name, parse_move
from kosumi.records.tree import MoveTree
from kosumi.review.mistakes import MoveEvaluation
from kosumi.review.review import PositionEvaluation, Review

_PROPERTY = "KSR"

_WinRate = Annotated[float, msgspec.Meta(ge=0, le=1)]
_Lead = Annotated[float, msgspec.Meta(ge=-(10**4), le=10**4)]
_Loss = Annotated[float, msgspec.Meta(ge=0, le=10**4)]


class _StoredReview(msgspec.Struct, rename={"evaluations": "standings"}):
    format: Literal[1, 2, 3]
    game: int  # The checksum of the game that was reviewed.
    evaluations: list[tuple[_WinRate, _Lead, int]]
    mistakes: list[MoveEvaluation]
    too_strong: bool = False  # This field and the next two are new in format 2.
    judge: str = ""
    job: str = ""
    strong_judge: bool = False  # These two, and the mistakes' reasons, are new in format 3.
    points_lost: list[_Loss] = []


def store(tree: MoveTree, review: Review, job: str = "") -> None:
    """Put a finished review into the root. One that was restored from there stays as it is.

    `job` is the checksum by which a batch recognises the reviews that it has already written.
    """
    if review.is_finished and not review.stored_format:
        stored = _StoredReview(
            format=3,
            game=_checksum(review),
            evaluations=list(review.evaluations),
            mistakes=review.mistakes,
            too_strong=review.are_players_too_strong,
            judge=review.judge,
            job=job,
            strong_judge=review.is_judge_strong,
            points_lost=review.points_lost,
        )
        tree.root.write(**{_PROPERTY: msgspec.json.encode(stored).decode()})


def restore(tree: MoveTree, review: Review) -> None:
    """Finish `review` with the stored findings, if they are undamaged and of this very game."""
    with contextlib.suppress(msgspec.DecodeError, RecursionError, KosumiError):
        stored = msgspec.json.decode(tree.root.text(_PROPERTY), type=_StoredReview)
        if (stored.game, len(stored.evaluations)) != (_checksum(review), len(review.games)):
            return
        if len(stored.points_lost) not in (0, len(review.judged_moves)):
            return
        review.mistakes = [_checked(mistake, review) for mistake in stored.mistakes]
        review.evaluations = [PositionEvaluation(*each) for each in stored.evaluations]
        review.are_players_too_strong, review.judge = stored.too_strong, stored.judge
        review.is_judge_strong, review.points_lost = stored.strong_judge, stored.points_lost
        review.finish_from_storage(stored.format)


def _checked(mistake: MoveEvaluation, review: Review) -> MoveEvaluation:
    """Return the mistake with its moves spelled our way. Raise if it does not fit the game."""
    size = review.games[0].size

    def spelled(moves: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(move_name(parse_move(move, size), size) for move in moves)

    played, better, reason = spelled(mistake.played), spelled(mistake.better), mistake.reason
    is_in_range = abs(mistake.points_lost) <= 10**4 and abs(mistake.win_rate_lost) <= 1
    if not (played and better and is_in_range and 1 <= mistake.number <= len(review.moves)):
        raise KosumiError("a stored mistake does not fit its game")
    if reason:
        points = tuple(point for point in spelled(reason.points) if point != "pass")
        reason = dataclasses.replace(reason, points=points, text=" ".join(reason.text.split()))
    colour = review.moves[mistake.number - 1][0]
    return dataclasses.replace(mistake, colour=colour, played=played, better=better, reason=reason)


def _checksum(review: Review) -> int:
    start = review.games[0]
    facts = [start.size, start.komi, start.rules.scoring, start.setup, review.moves]
    return zlib.crc32(json.dumps(facts).encode())
