"""Reviewing a main line, a small piece at a time.

It goes over the game three times: a glance at each position for a first graph; a short search of
each; and a deep search of the moves that seem to lose most. Only the last can list a mistake.
"""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

from kosumi.base.errors import RecordError
from kosumi.game.game import Game, after, position_of
from kosumi.game.notation import Colour
from kosumi.mcts.result import SearchResult
from kosumi.mcts.search import Search
from kosumi.mcts.settings import SearchSettings, Stop, never
from kosumi.nn.model import Model
from kosumi.records.tree import MoveTree

USUAL_VISITS = 64
LONGEST_GAME = 1000  # Moves. The longest known has 411.
LEAST_LOSS = 2.0  # Points. The search cannot tell smaller losses from its own errors.
DEEPER = 6  # Times the visits, to confirm a loss.

_SUSPECTS = 10  # Of each colour.
_LEAST_SUSPICION = 1.5  # Points.
_LONGEST_LINE = 10


class PositionEvaluation(NamedTuple):
    """Black's."""

    win_rate: float
    lead: float
    visits: int


@dataclasses.dataclass(frozen=True, kw_only=True)
class MoveEvaluation:
    """A move beside the best that the search finds. Losses are its player's."""

    number: int
    colour: Colour
    points_lost: float
    win_rate_lost: float
    played: tuple[str, ...]  # The move, and how play should go on from it.
    better: tuple[str, ...]  # The same for the best move.


def new_search(model: Model, settings: SearchSettings, trees: int = 1) -> Search:
    """A search that can say who leads by how much, which AlphaGo's own networks cannot."""
    if not model.capabilities.has_lead:
        settings = dataclasses.replace(settings, rollout_weight=max(0.5, settings.rollout_weight))
    return Search(model, settings, trees)


def standing(game: Game, result: SearchResult) -> PositionEvaluation:
    if game.to_play == "black":
        return PositionEvaluation(round(result.win_rate, 4), round(result.lead, 2), result.visits)
    return PositionEvaluation(round(1 - result.win_rate, 4), round(-result.lead, 2), result.visits)


def weigh(
    search: Search, game: Game, move: str, number: int, visits: int, stop: Stop
) -> MoveEvaluation:
    """Both moves get a search of their own, so that the errors of having the turn cancel."""
    best = search.run(game, visits, stop=stop).best_move
    replies = {
        each: search.run(after(game, each), visits, stop=stop)
        for each in dict.fromkeys([best, move])
    }
    lines = {
        each: (each, *reply.moves[0].variation)[:_LONGEST_LINE] for each, reply in replies.items()
    }
    return MoveEvaluation(
        number=number,
        colour=game.to_play,
        points_lost=round(replies[move].lead - replies[best].lead, 1),
        win_rate_lost=round(replies[move].win_rate - replies[best].win_rate, 3),
        played=lines[move],
        better=lines[best],
    )


class Review:
    """Position `n` is the one after `n` moves."""

    def __init__(self, tree: MoveTree, visits: int = USUAL_VISITS) -> None:
        self.moves = [move for node in tree.root.onward() if (move := tree.move_at(node))]
        if len(self.moves) > LONGEST_GAME:
            raise RecordError(f"{tree.name}: a review takes at most {LONGEST_GAME:,} moves")
        self._first = len(self.moves) - len(tree.record.moves)  # Any before it place the handicap.
        self.nodes, self.games = zip(*tree.positions(), strict=True)
        self.standings: list[PositionEvaluation] = []
        self.mistakes: list[MoveEvaluation] = []  # The worst first.
        self.share_done, self._visits = 0.0, visits
        self._tasks = self._plan()
        self._task: tuple[int, int] | None = next(self._tasks)

    @property
    def is_finished(self) -> bool:
        return self._task is None

    @property
    def has_graph(self) -> bool:
        return len(self.standings) == len(self.games)

    @property
    def note(self) -> str:
        """What the reader should know about the list of mistakes, once the review is finished."""
        return "No mistake was found." if self.is_finished and not self.mistakes else ""

    def go_on(self, search: Search, stop: Stop = never) -> None:
        """Do the next piece. One that `stop` cuts short is done again next time."""
        if self._task is None:
            return
        position, visits = self._task
        game = self.games[position]
        if visits == 1 and search.model.capabilities.has_lead:
            win, lead = search.model.value(position_of(game))  # Several times as quick as a search.
            self.standings[position : position + 1] = [PositionEvaluation((1 + win) / 2, lead, 1)]
        elif visits <= self._visits:
            found = standing(game, search.run(game, visits, stop=stop))
            if stop():
                return
            self.standings[position : position + 1] = [found]
        else:
            verdict = weigh(search, game, self.moves[position][1], position + 1, visits, stop)
            if stop():
                return
            if verdict.points_lost >= LEAST_LOSS:
                self.mistakes.append(verdict)
                self.mistakes.sort(key=lambda mistake: -mistake.points_lost)
        self._task = next(self._tasks, None)

    def finish_with(
        self, standings: list[PositionEvaluation], mistakes: list[MoveEvaluation]
    ) -> None:
        """Take the results of an earlier review."""
        self.standings, self.mistakes, self._task, self.share_done = standings, mistakes, None, 1.0

    def _plan(self) -> Iterator[tuple[int, int]]:
        """Positions to search, with their visits. The two searches take about as long."""
        positions = range(len(self.games))
        yield from ((position, 1) for position in positions)
        for position in positions:
            self.share_done = position / len(positions) / 2
            yield position, self._visits
        suspects = self._suspects()
        for done, position in enumerate(suspects):
            self.share_done = (1 + done / len(suspects)) / 2
            yield position, DEEPER * self._visits
        self.share_done = 1.0

    def _suspects(self) -> list[int]:
        """The positions before the moves that seem worst."""
        leads, losses = [each.lead for each in self.standings], []
        for colour, side in (("black", 1), ("white", -1)):
            own = [n for n in range(self._first, len(self.moves)) if self.moves[n][0] == colour]
            losses += sorted((side * (leads[n] - leads[n + 1]), n) for n in own)[-_SUSPECTS:]
        return [number for loss, number in sorted(losses, reverse=True) if loss >= _LEAST_SUSPICION]
