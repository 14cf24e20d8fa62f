"""A review's mistakes as its reader meets them: merged into runs, and ranked by their stake."""

import dataclasses
from typing import Any

import msgspec

from kosumi.board.geometry import COLUMN, ROW
from kosumi.game.notation import Colour, parse_move
from kosumi.review.mistakes import MoveEvaluation
from kosumi.review.review import Review
from kosumi.review.summary import class_of, phase_of, summaries_of

LONGEST_RUN = 5
MOST_DECIDING = 5
_WIDEST_GAP = 4  # Between two moves of a run. It leaves room for one forcing exchange.
_DECIDING_STAKE = 0.05
_GAME_MOVES_SHOWN = 5


@dataclasses.dataclass(frozen=True, kw_only=True)
class Finding:
    """One thing that was missed, by one move or by a run of moves of either player."""

    mistake: MoveEvaluation
    """The move of the run that had the most at stake."""
    run: tuple[MoveEvaluation, ...]
    """All its moves, in the order of play."""
    is_deciding: bool
    """Whether this is one of the few findings that mattered most to the result."""

    @property
    def run_text(self) -> str:
        """A sentence that names the moves of the run, or "" for a single move."""
        if len(self.run) == 1:
            return ""
        *first, last = (str(each.number) for each in self.run)
        colours = {each.colour for each in self.run}
        who = "Both players miss" if len(colours) > 1 else f"{self.mistake.colour.title()} misses"
        return f"{who} the same thing at moves {', '.join(first)} and {last}."


def findings_of(review: Review, colour: Colour | None = None) -> list[Finding]:
    """Return the findings, or only those of one player. The one with the most at stake is first."""
    size = review.games[0].size
    runs: list[list[MoveEvaluation]] = []
    for mistake in sorted(review.mistakes, key=lambda each: each.number):
        if colour in (None, mistake.colour):
            if run := next((run for run in runs if _continues(run, mistake, size)), None):
                run.append(mistake)
            else:
                runs.append([mistake])
    ranked = [(max(run, key=review.stake), tuple(run)) for run in runs]
    ranked.sort(key=lambda each: review.stake(each[0]), reverse=True)
    return [
        Finding(
            mistake=mistake,
            run=run,
            is_deciding=rank == 0
            or (rank < MOST_DECIDING and review.stake(mistake) >= _DECIDING_STAKE),
        )
        for rank, (mistake, run) in enumerate(ranked)
    ]


def loss_text(mistake: MoveEvaluation) -> str:
    """Return a move's loss in words. The win rate is left out unless it falls."""
    points = f"{mistake.points_lost:.1f} points"
    if mistake.win_rate_lost < 0.01:
        return points
    return f"{points}, and {mistake.win_rate_lost:.0%} in win rate"


def opponents_last_move(review: Review, mistake: MoveEvaluation) -> str | None:
    """Return the move before a mistake, or None if there is none or it was the same player's."""
    before = review.moves[: mistake.number - 1]
    return before[-1][1] if before and before[-1][0] != mistake.colour else None


def finding_figures(review: Review, finding: Finding) -> dict[str, Any]:
    """Return a finding as plain data, with all that is needed to show it."""
    mistake, number = finding.mistake, finding.mistake.number
    return msgspec.to_builtins(mistake) | {
        "move_class": class_of(mistake.points_lost) if review.is_judge_strong else None,
        "phase": phase_of(review, number),
        "loss_text": loss_text(mistake),
        "last_move": opponents_last_move(review, mistake),
        "game_moves": review.moves[number - 1 :][:_GAME_MOVES_SHOWN],
        "run": [each.number for each in finding.run],
        "run_text": finding.run_text,
        "is_deciding": finding.is_deciding,
    }


def figures_of(review: Review, colour: Colour | None = None) -> dict[str, Any]:
    """Return the review as plain data, for JSON. With `colour`, it has that player's findings."""
    return {
        "judge": review.judge,
        "is_judge_strong": review.is_judge_strong,
        "note": review.note,
        "summaries": msgspec.to_builtins(summaries_of(review)),
        "findings": [finding_figures(review, each) for each in findings_of(review, colour)],
    }


def _continues(run: list[MoveEvaluation], mistake: MoveEvaluation, size: int) -> bool:
    """Say whether `mistake` soon misses the same point as the run, or the same stones."""
    if len(run) == LONGEST_RUN or mistake.number - run[-1].number > _WIDEST_GAP:
        return False
    stones = _stones_at_stake(mistake)
    return any(
        _are_adjacent(mistake.better[0], each.better[0], size) or stones & _stones_at_stake(each)
        for each in run
    )


def _stones_at_stake(mistake: MoveEvaluation) -> set[str]:
    reason = mistake.reason
    return set(reason.points) if reason and reason.is_about_stones else set()


def _are_adjacent(first: str, second: str, size: int) -> bool:
    """Say whether two moves are the same, or touch if only at their corners."""
    if "pass" in (first, second):
        return first == second
    a, b = parse_move(first, size), parse_move(second, size)
    return all(abs(int(lines[a]) - int(lines[b])) <= 1 for lines in (ROW, COLUMN))
