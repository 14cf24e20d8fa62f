"""The review of a game's main line, done a little at a time.

It makes three passes. The network alone evaluates each position, which gives a first graph. A short
search of each position then refines the graph, and shows which moves seem to lose most. Finally
those moves are searched deeply, and the ones that meet the judge's thresholds are listed.
"""

import collections
import dataclasses
import functools
import math
from collections.abc import Iterator
from typing import NamedTuple

from kosumi.base.errors import RecordError
from kosumi.base.progress import Progress
from kosumi.game.game import Game
from kosumi.mcts.result import SearchResult
from kosumi.mcts.settings import Stop, never
from kosumi.records.tree import MoveTree
from kosumi.review.judge import Judge, Step
from kosumi.review.mistakes import MoveEvaluation, as_mistake, compare_move
from kosumi.review.thresholds import LARGE_LEAD, MISTAKE_LOSS, STRONG, LeastLosses

LONGEST_GAME = 1000  # In moves. The longest professional game known has 411.

_SECONDS_AT_A_TIME = 1.0


class PositionEvaluation(NamedTuple):
    """Black's win rate and lead in one position, with the visits that they rest on."""

    win_rate: float
    lead: float
    visits: int

    @staticmethod
    def of(game: Game, result: SearchResult) -> "PositionEvaluation":
        """Turn a search's result, which is for the player to move, into one for Black."""
        win_rate, lead = result.win_rate, result.lead
        if game.to_play == "white":
            win_rate, lead = 1 - win_rate, -lead
        return PositionEvaluation(round(win_rate, 4), round(lead, 2), result.visits)


class _Pass(NamedTuple):
    """Steps that may be done in any order, with the share of the review done before and after."""

    steps: list[Step]
    start: float
    end: float


class Review:
    """What a judge finds in one game. Call `go_on` until `is_finished`.

    Index `n` of `nodes`, `games` and `evaluations` is the position after `n` moves. `visits` are
    those of each position's short search, by default what suits the judge.
    """

    def __init__(self, tree: MoveTree, visits: int | None = None) -> None:
        self.moves = [move for node in tree.root.onward() if (move := tree.move_at(node))]
        if len(self.moves) > LONGEST_GAME:
            raise RecordError(f"{tree.name}: a review takes at most {LONGEST_GAME:,} moves")
        # Some records give the handicap stones as moves. Those are not judged.
        self.judged_moves = range(len(self.moves) - len(tree.record.moves) + 1, len(self.moves) + 1)
        self.nodes, self.games = zip(*tree.positions(), strict=True)
        self.stored_format: int | None = None  # Set if the findings were read from the record.
        self._visits = visits
        self._begin(None)

    def _begin(self, judge: Judge | None) -> None:
        self.evaluations: list[PositionEvaluation] = []
        self.mistakes: list[MoveEvaluation] = []  # The one with the most at stake comes first.
        self.points_lost: list[float] = []  # By each judged move, once a strong judge has finished.
        self.judge = judge.title if judge else ""  # The model's title, if that is known.
        self.is_judge_strong = bool(judge and judge.is_strong)
        self.are_players_too_strong = self.is_finished = False
        self.share_done = 0.0
        # Steps run on several threads. Each writes only its own entry of these three.
        self._evaluated: dict[int, PositionEvaluation] = {}
        self._checked: dict[int, float] = {}
        self._listed: dict[int, MoveEvaluation] = {}
        self._judge, self._passes = judge, self._plan(judge) if judge else iter(())
        self._pass, self._steps = _Pass([], 0, 0), collections.deque[Step]()

    @property
    def has_graph(self) -> bool:
        return len(self.evaluations) == len(self.games)

    @property
    def note(self) -> str:
        """What the reader should know about the list of mistakes. It is "" until the end."""
        if not self.is_finished:
            return ""
        if self.stored_format == 1:
            note = "An older kosumi made this review, and it often blamed good moves. "
            note += "Review the game again for a list that you can trust."
        elif self.are_players_too_strong:
            listed = "only blunders" if self.mistakes else "no mistakes"
            note = "This game is beyond this model: the players' moves too often turned out better "
            note += f"than it expected. So {listed} are listed, and the graph is a rough guide."
        elif self.is_judge_strong:
            note = f"Moves are listed from a loss of {STRONG.in_a_close_game.overall:g} points. "
            note += "When a player is far ahead, only clearer mistakes are. "
            note += "The points are estimates." if self.mistakes else "None was found."
        elif self.mistakes:
            note = "Only large mistakes are listed, because small ones cannot be judged reliably. "
            note += "The points are estimates, and are often too high."
        else:
            note = "No large mistake was found. Small ones cannot be judged reliably."
        return f"{note} The judge was {' '.join(self.judge.split())}." if self.judge else note

    def go_on(self, judge: Judge, stop: Stop = never) -> None:
        """Work for about a second at most. What `stop` cuts short is done again by the next call.

        An unfinished review begins anew if the judge changes, so that none is the work of two.
        """
        if self.is_finished:
            return
        if judge is not self._judge:
            self._begin(judge)
            self._begin_next_pass()
        judge.work_on(self._steps, _SECONDS_AT_A_TIME, stop)
        known = next(n for n in range(len(self.games) + 1) if n not in self._evaluated)
        self.evaluations = [self._evaluated[n] for n in range(known)]
        self.mistakes = sorted(self._listed.values(), key=lambda m: (-self.stake(m), m.number))
        steps, start, end = self._pass
        self.share_done = end - (end - start) * len(self._steps) / len(steps)
        if not self._steps:
            self._begin_next_pass()

    def finish(self, judge: Judge, title: str) -> None:
        """Do all the work, and show its progress under `title`."""
        judge.warm_up()  # Otherwise the estimate of the time left would count the compiling.
        with Progress(title, lambda: self.share_done) as progress:
            while not self.is_finished:
                self.go_on(judge)
                progress.update()

    def finish_from_storage(self, stored_format: int) -> None:
        """Skip all the steps, because the findings have been read from the record."""
        self.stored_format, self.is_finished, self.share_done = stored_format, True, 1.0

    def stake(self, mistake: MoveEvaluation) -> float:
        """Return how much a mistake mattered to the result, from 0 to about 2.

        That is the engine's loss in win rate, plus the same for people. The engine takes a lead of
        ten points for a sure win, and they do not, so their chance rises slowly with the lead.
        """
        side = 1 if mistake.colour == "black" else -1
        lead, width = side * self.evaluations[mistake.number].lead, self.games[0].size
        before, after = (math.tanh(each / width) for each in (lead + mistake.points_lost, lead))
        return max(0.0, mistake.win_rate_lost) + (before - after) / 2

    def _begin_next_pass(self) -> None:
        if found := next((each for each in self._passes if each.steps), None):
            self._pass, self._steps = found, collections.deque(found.steps)
        else:
            self.is_finished, self.share_done, self._judge = True, 1.0, None

    def _plan(self, judge: Judge) -> Iterator[_Pass]:
        """Yield the passes. Each is planned from the results of those before it."""
        thresholds, positions = judge.thresholds, range(len(self.games))

        def evaluations(visits: int) -> list[Step]:
            return [functools.partial(self._evaluate_position, judge, n, visits) for n in positions]

        yield _Pass(evaluations(1), 0, 0.02)
        at_a_glance = self._seeming_losses()
        yield _Pass(evaluations(self._visits or thresholds.visits), 0.02, 0.4)
        losses = self._seeming_losses()
        self.are_players_too_strong = thresholds.are_players_too_strong(losses.values())
        suspects = self._suspects(judge, losses, at_a_glance)
        yield _Pass([functools.partial(self._check_move, judge, n) for n in suspects], 0.4, 1)
        if judge.is_strong:
            # A loss that was not confirmed counts as an inaccuracy at most.
            losses = {n: min(x, MISTAKE_LOSS - 0.1) for n, x in (losses | self._checked).items()}
            losses |= {n: mistake.points_lost for n, mistake in self._listed.items()}
            self.points_lost = [round(max(0.0, losses[n]), 1) for n in self.judged_moves]

    def _seeming_losses(self) -> dict[int, float]:
        """Return the points that each move loses according to the graph, by the move's number."""
        leads = [evaluation.lead for evaluation in self.evaluations]
        return {
            n: (leads[n - 1] - leads[n]) * (1 if self.moves[n - 1][0] == "black" else -1)
            for n in self.judged_moves
        }

    def _least_losses(self, judge: Judge, number: int) -> LeastLosses:
        least = judge.thresholds.least_losses(self.evaluations[number - 1].lead)
        if self.are_players_too_strong:
            return least._replace(overall=judge.thresholds.too_strong_loss)
        return least

    def _suspects(
        self, judge: Judge, searched: dict[int, float], at_a_glance: dict[int, float]
    ) -> list[int]:
        """Return the moves that deserve a deep search, given their losses in the two graphs."""
        shares = {}
        for number, loss in searched.items():
            if judge.is_strong:  # In a close game either graph will do, and otherwise both must.
                choose = min if abs(self.evaluations[number - 1].lead) >= LARGE_LEAD else max
                loss = choose(loss, at_a_glance[number])
            share = loss / self._least_losses(judge, number).overall
            if share >= judge.thresholds.suspect_share:
                shares[number] = share
        ranked, suspects = sorted(shares, key=shares.__getitem__, reverse=True), []
        for colour in ("black", "white"):
            own = [n for n in ranked if self.moves[n - 1][0] == colour]
            suspects += own[: judge.thresholds.suspects_per_colour]
        return [n for n in ranked if n in suspects]

    def _evaluate_position(self, judge: Judge, position: int, visits: int, stop: Stop) -> bool:
        game = self.games[position]
        if visits == 1 and judge.has_lead:
            value, lead = judge.value(game)  # This is quicker than starting a search.
            evaluation = PositionEvaluation(round((1 + value) / 2, 4), round(lead, 2), 1)
        else:
            evaluation = PositionEvaluation.of(game, judge.search(game, visits, stop))
            if stop():
                return False
        self._evaluated[position] = evaluation
        return True

    def _check_move(self, judge: Judge, number: int, stop: Stop) -> bool:
        """Search a move deeply, and list it if it meets the thresholds."""
        game, (_, move) = self.games[number - 1], self.moves[number - 1]
        comparison = compare_move(judge, game, move, stop, visits=self._visits)
        if stop():
            return False
        self._checked[number] = comparison.move.points_lost
        if mistake := as_mistake(judge, game, comparison, self._least_losses(judge, number)):
            # The game's own count of moves begins anew wherever stones were set up.
            self._listed[number] = dataclasses.replace(mistake, number=number)
        return True
