"""The review of a game's main line, done one small step at a time.

It makes three passes. The network alone evaluates each position, which gives a first graph. A short
search of each position then refines the graph, and shows which moves seem to lose most. Finally
those moves are searched deeply, and the ones that meet the `Thresholds` are listed as mistakes.
"""

import dataclasses
import functools
from collections.abc import Callable, Iterator
from typing import NamedTuple

from kosumi.base.errors import RecordError
from kosumi.game.game import Game, position_of
from kosumi.mcts.result import SearchResult
from kosumi.mcts.search import Search
from kosumi.mcts.settings import SearchSettings, Stop, never
from kosumi.nn.model import Model
from kosumi.records.tree import MoveTree
from kosumi.review.mistakes import MoveEvaluation, Thresholds, evaluate_move, network_loss

DEFAULT_VISITS = 64
DEEP_SEARCH_FACTOR = 6  # A deep search has this many times the visits of a short one.
LONGEST_GAME = 1000  # In moves. The longest professional game known has 411.

_SUSPECTS_PER_COLOUR = 8  # At most this many moves of each player are searched deeply.
_SUSPECT_SHARE = 0.5  # A move is searched deeply if it seems to lose this share of a threshold.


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


def new_search(model: Model, settings: SearchSettings, trees: int = 1) -> Search:
    """Return a search that estimates the lead: by rollouts, if the network predicts none."""
    if not model.capabilities.has_lead:
        settings = dataclasses.replace(settings, rollout_weight=max(0.5, settings.rollout_weight))
    return Search(model, settings, trees)


class Review:
    """The findings about one game. Call `go_on` until `is_finished`.

    Index `n` of `nodes`, `games` and `evaluations` is the position after `n` moves.
    """

    def __init__(
        self, tree: MoveTree, visits: int = DEFAULT_VISITS, thresholds: Thresholds = Thresholds()
    ) -> None:
        self.moves = [move for node in tree.root.onward() if (move := tree.move_at(node))]
        if len(self.moves) > LONGEST_GAME:
            raise RecordError(f"{tree.name}: a review takes at most {LONGEST_GAME:,} moves")
        # Some records give the handicap stones as moves. Those are not judged.
        self._first_move = len(self.moves) - len(tree.record.moves)
        self.nodes, self.games = zip(*tree.positions(), strict=True)
        self.evaluations: list[PositionEvaluation] = []
        self.mistakes: list[MoveEvaluation] = []  # The worst comes first.
        self.are_players_too_strong = False
        self.judge = ""  # The title of the model that made the review, if that is known.
        self.stored_format: int | None = None  # Set if the findings were read from the record.
        self.share_done, self.thresholds, self._visits = 0.0, thresholds, visits
        self._steps = self._plan()
        self._step = next(self._steps, None)

    @property
    def is_finished(self) -> bool:
        return self._step is None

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
        elif self.mistakes:
            note = "Only large mistakes are listed, because small ones cannot be judged reliably. "
            note += "The points are estimates, and are often too high."
        else:
            note = "No large mistake was found. Small ones cannot be judged reliably."
        return f"{note} The judge was {' '.join(self.judge.split())}." if self.judge else note

    def go_on(self, search: Search, stop: Stop = never) -> None:
        """Do the next step. A step that `stop` cuts short is done again by the next call."""
        if self._step and self._step(search, stop):
            self.judge = search.model.file.title
            self._step = next(self._steps, None)

    def finish_from_storage(self, stored_format: int) -> None:
        """Skip all the steps, because the findings have been read from the record."""
        self.stored_format, self._step, self.share_done = stored_format, None, 1.0

    def losses(self) -> dict[int, float]:
        """Return the points that each move seems to lose, by the position before the move."""
        leads = [evaluation.lead for evaluation in self.evaluations]
        return {
            n: (leads[n] - leads[n + 1]) * (1 if self.moves[n][0] == "black" else -1)
            for n in range(self._first_move, len(self.moves))
        }

    def _plan(self) -> Iterator[Callable[[Search, Stop], bool]]:
        """Yield the steps. Each returns whether it ran to its end."""
        positions = range(len(self.games))
        for position in positions:
            yield functools.partial(self._evaluate_position, position, 1)
        for position in positions:
            self.share_done = position / len(positions) / 2  # The last pass takes about as long.
            yield functools.partial(self._evaluate_position, position, self._visits)
        losses, min_loss = self.losses(), self.thresholds.search_loss
        if self.thresholds.are_players_too_strong(losses.values()):
            self.are_players_too_strong, min_loss = True, self.thresholds.blunder_loss
        suspects = []
        for colour in ("black", "white"):
            own = [n for n in losses if self.moves[n][0] == colour]
            worst = sorted(own, key=losses.__getitem__, reverse=True)[:_SUSPECTS_PER_COLOUR]
            suspects += [n for n in worst if losses[n] >= _SUSPECT_SHARE * min_loss]
        for done, position in enumerate(suspects):
            self.share_done = (1 + done / len(suspects)) / 2
            yield functools.partial(self._check_move, position, min_loss)
        self.share_done = 1.0

    def _evaluate_position(self, position: int, visits: int, search: Search, stop: Stop) -> bool:
        game = self.games[position]
        if visits == 1 and search.model.capabilities.has_lead:
            value, lead = search.model.value(position_of(game))  # Quicker than starting a search.
            evaluation = PositionEvaluation((1 + value) / 2, lead, 1)
        else:
            evaluation = PositionEvaluation.of(game, search.run(game, visits, stop=stop))
            if stop():
                return False
        self.evaluations[position : position + 1] = [evaluation]
        return True

    def _check_move(self, position: int, min_loss: float, search: Search, stop: Stop) -> bool:
        """Search the move in `position` deeply, and list it if it meets the thresholds."""
        game, visits = self.games[position], DEEP_SEARCH_FACTOR * self._visits
        move = evaluate_move(search, game, self.moves[position][1], position + 1, visits, stop)
        if stop():
            return False
        if move.points_lost >= min_loss and (
            not search.model.capabilities.has_lead
            or network_loss(search.model, game, move) >= self.thresholds.network_loss
        ):
            self.mistakes.append(move)
            self.mistakes.sort(key=lambda mistake: -mistake.points_lost)
        return True
