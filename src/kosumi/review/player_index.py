"""Many games, one conclusion: what the reviews of one player's games have in common."""

import collections
import contextlib
import dataclasses
import math
import re
import statistics
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple
from urllib.parse import quote

import msgspec

from kosumi.base.errors import RecordError
from kosumi.base.templates import render
from kosumi.diagram.figure import Figure, with_marks
from kosumi.diagram.formats import as_svg
from kosumi.game.notation import Colour, other
from kosumi.game.result import standard_result
from kosumi.records.formats import Entry
from kosumi.records.tree import MoveTree
from kosumi.review.diagrams import game_figure
from kosumi.review.findings import finding_figures, findings_of
from kosumi.review.reasons import KIND_TITLES, ReasonKind
from kosumi.review.report import STRONGER_JUDGE
from kosumi.review.review import Review
from kosumi.review.summary import PHASES, Losses, Phase, PlayerSummary, losses_of, summaries_of

_WORST_MOVES = 6
_NAMES_SUGGESTED = 5
_GAMES_FOR_A_TREND = 6
_STANDARD_ERRORS = 2.5  # Two halves of the games differ only if their means are this far apart.
_RANK_AFTER_NAME = re.compile(r"\s*[(\[][^()\[\]]*[)\]]$")


@dataclasses.dataclass(frozen=True, kw_only=True)
class PlayedGame:
    """One game from the player's side."""

    report: str  # The name of the file, in the index's folder.
    date: str
    size: int
    colour: Colour
    opponent: str
    result: str  # "won", "lost", or "" if the record names no winner.
    summary: PlayerSummary | None
    mistakes: int  # A run counts once.


class _WorstMove(NamedTuple):
    stake: float
    game: PlayedGame
    finding: dict[str, Any]
    figure: Figure


def names_of(tree: MoveTree) -> dict[Colour, str]:
    """Return the players' names, without the rank that some servers put after them."""
    black, white = (_RANK_AFTER_NAME.sub("", tree.fact(key)) for key in ("PB", "PW"))
    return {"black": black, "white": white}


def colour_of(player: str, tree: MoveTree) -> Colour | None:
    """Return the colour that a player had in a game, if any. Capitals do not matter."""
    wanted = _RANK_AFTER_NAME.sub("", player.strip()).casefold()
    return next(
        (c for c, name in names_of(tree).items() if name and name.casefold() == wanted), None
    )


def check_player(player: str, entries: Iterable[Entry | RecordError]) -> None:
    """Raise `RecordError`, with the commonest names, unless the player is in one of the games."""
    names: collections.Counter[str] = collections.Counter()
    for entry in entries:
        with contextlib.suppress(RecordError):  # The review itself reports such a game.
            if isinstance(entry, Entry):
                if colour_of(player, tree := MoveTree(entry)):
                    return
                names.update(filter(None, names_of(tree).values()))
    known = ", ".join(name for name, _ in names.most_common(_NAMES_SUGGESTED))
    hint = f"the commonest names are {known}" if known else "the records name no players"
    raise RecordError(f"no game has a player called {player!r}: {hint}")


class PlayerIndex:
    """Gathers one player's side of each review. All the reviews must be by the same judge."""

    def __init__(self, player: str) -> None:
        self.player, self._judge = player, ""
        self._games: list[PlayedGame] = []
        self._worst: list[_WorstMove] = []
        self._losses_by_kind: dict[ReasonKind, list[float]] = collections.defaultdict(list)

    def add(self, tree: MoveTree, review: Review, colour: Colour, report: str) -> None:
        """Add a game in which the player had `colour`. `report` is the name of its report."""
        findings, summaries = findings_of(review, colour), summaries_of(review)
        winner, plus, _ = (standard_result(tree.record.result) or "").partition("+")
        game = PlayedGame(
            report=report,
            date=tree.fact("DT"),
            size=tree.record.size,
            colour=colour,
            opponent=tree.players[other(colour)],
            result="" if not plus else "won" if winner == colour[0].upper() else "lost",
            summary=summaries[colour] if summaries else None,
            mistakes=len(findings),
        )
        self._judge = review.judge
        self._games.append(game)
        self._games.sort(key=lambda each: each.date)  # SGF writes the year first.
        for finding in findings:
            if reason := finding.mistake.reason:
                self._losses_by_kind[reason.kind].append(finding.mistake.points_lost)
        for finding in findings[:_WORST_MOVES]:
            mistake = finding.mistake
            better = {mistake.better[0]: "A"} if mistake.better[0] != "pass" else {}
            figure = with_marks(game_figure(review, mistake), better)
            figures = finding_figures(review, finding)
            self._worst.append(_WorstMove(review.stake(mistake), game, figures, figure))
        self._worst = sorted(self._worst, key=lambda each: -each.stake)[:_WORST_MOVES]

    @property
    def is_empty(self) -> bool:
        return not self._games

    def figures(self) -> dict[str, Any]:
        """Return the index as plain data, for JSON. What a weak judge cannot know is None."""
        figures = {
            "name": self.player,
            "judge": self._judge,
            "conclusions": self.conclusions(),
            "overall": _total(self._summaries) if self._summaries else None,
            "phases": self._phases() or None,
            "kinds": self._kinds() if self._summaries else None,
            "games": self._games,
            "worst_moves": [{"report": each.game.report, **each.finding} for each in self._worst],
        }
        return msgspec.to_builtins(figures)

    def conclusions(self) -> list[str]:
        """Return a sentence each on the level, the trend, and the costliest phase and kind."""
        count = len(self._summaries or self._games)
        games = f"{count} games" if count > 1 else "this game"
        if not self._summaries:
            mistakes = sum(game.mistakes for game in self._games)
            return [f"Large mistakes found in {games}: {mistakes}."]
        mean = _total(self._summaries).mean_loss
        phase, losses = max(self._phases().items(), key=lambda each: each[1].points_lost)
        sentences = [
            f"In {games}, a move lost {mean:.1f} points on average.",
            _trend([summary.mean_loss for summary in self._summaries]),
            f"The {phase} cost most: {losses.points_lost / len(self._summaries):.0f} points a "
            f"game, or {losses.mean_loss:.1f} a move.",
        ]
        if kinds := self._kinds():
            kind, losses = next(iter(kinds.items()))
            sentences.append(
                f"The kind of mistake that cost most was {KIND_TITLES[kind]}: "
                f"{losses.points_lost / len(self._summaries):.0f} points a game."
            )
        return sentences

    def as_html(self) -> str:
        """Return the index as a page that links to the reports beside it."""
        return render(
            "kosumi.review",
            "index.html",
            title=f"The games of {self.player}",
            index=self.figures(),
            judged_games=len(self._summaries),
            kind_titles=KIND_TITLES,
            advice="" if self._summaries else STRONGER_JUDGE,
            worst=[(each.game, each.finding, as_svg(each.figure)) for each in self._worst],
            link=quote,
        )

    @property
    def _summaries(self) -> list[PlayerSummary]:
        return [game.summary for game in self._games if game.summary and game.summary.moves]

    def _phases(self) -> dict[Phase, Losses]:
        totals = {name: _total([each.phases[name] for each in self._summaries]) for name in PHASES}
        return {name: total for name, total in totals.items() if total.moves}

    def _kinds(self) -> dict[ReasonKind, Losses]:
        """Return the losses of each kind of mistake, the largest first. A run counts once."""
        ranked = sorted(self._losses_by_kind.items(), key=lambda each: -sum(each[1]))
        return {kind: losses_of(sum(losses), len(losses)) for kind, losses in ranked}


def _total(parts: Sequence[Losses]) -> Losses:
    return losses_of(sum(each.points_lost for each in parts), sum(each.moves for each in parts))


def _trend(mean_losses: Sequence[float]) -> str:
    """Compare the earlier half of the games with the later one. Games vary much by chance."""
    if len(mean_losses) < _GAMES_FOR_A_TREND:
        return f"A trend needs at least {_GAMES_FOR_A_TREND} games."
    halves = mean_losses[: len(mean_losses) // 2], mean_losses[len(mean_losses) // 2 :]
    earlier, later = map(statistics.fmean, halves)
    error = math.sqrt(sum(statistics.variance(half) / len(half) for half in halves))
    if abs(later - earlier) <= max(0.1, _STANDARD_ERRORS * error):
        verdict = "There is no clear trend"
    else:
        verdict = "The play has improved" if later < earlier else "The play has become worse"
    return f"{verdict}: {earlier:.1f} in the earlier games, and {later:.1f} in the later ones."
