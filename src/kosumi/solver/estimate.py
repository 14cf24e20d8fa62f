"""Estimating a problem's answer by search, in the terms of the real board."""

import functools
import math
import time
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from kosumi.board.geometry import EMPTY, NO_POINT
from kosumi.game.game import Game
from kosumi.game.problem import Problem
from kosumi.jit.kernels import Array
from kosumi.mcts.result import MoveResult, SearchResult
from kosumi.mcts.search import SearchCallback
from kosumi.mcts.settings import Stop, never
from kosumi.nn.model import Model, open_model
from kosumi.nn.model_file import ModelFile
from kosumi.solver.frame import frame_problem
from kosumi.solver.graph_search import GraphSearch, Node

Status = Literal["alive", "dead", "ko"]

MOST_VISITS = 50_000  # They take about 100 MB.
_LONGEST_LINE = 20
_CLEAR_VALUE = 0.5  # A value further from 0 than this is no ko, whatever its line holds.
_OUTCOMES = {"alive": "{} lives", "dead": "{} dies", "ko": "{}'s life depends on a ko"}


class Estimate(NamedTuple):
    """The likely answer to a problem. If the player to move fails, `move` is its best try."""

    status: Status
    move: str
    line: list[str]


class ProblemSearch:
    """The search of one position of a problem. Each call of `run` goes on from the last.

    A model that predicts no ownership cannot judge a group, so the shipped one takes its place.
    """

    def __init__(self, model: Model, game: Game, problem: Problem) -> None:
        model.check_size(game.size)
        if not model.capabilities.has_ownership:
            model = open_model(ModelFile.read(None))
        self._model, self._game, self._problem = model, game.copy(), problem
        self._frame = frame_problem(game, problem, model.capabilities.sizes)

    @functools.cached_property
    def _graph(self) -> GraphSearch:
        frame = self._frame
        moves = frame.points_of(frame.region).tolist()
        illegal = [move for move in moves if not self._game.is_legal(frame.name_of(move))]
        return GraphSearch(self._model, frame, illegal)

    @property
    def is_finished(self) -> bool:
        """Whether the value is exact, or the search has used up its memory."""
        return self._graph.root.is_exact or self._graph.simulations >= MOST_VISITS

    def run(
        self,
        visits: int | None = None,
        seconds: float | None = None,
        stop: Stop = never,
        callback: SearchCallback | None = None,
    ) -> SearchResult:
        """Search until there are `visits` in all, `seconds` have passed, or `stop` says so.

        The win rate is the mover's chance of success, where a ko counts as half. The lead is the
        same figure on the scale of the points that are at stake.
        """
        graph = self._graph
        # Whatever the limits, the pass and one move are tried. This also loads the kernels.
        while len(graph.root.children) < 2 and not self.is_finished:
            graph.simulate()
        deadline = time.monotonic() + (math.inf if seconds is None else seconds)
        show_at = time.monotonic() + callback.every if callback else math.inf
        while not self.is_finished and graph.simulations < (visits or MOST_VISITS):
            if (now := time.monotonic()) >= deadline or stop():
                break
            if callback and now >= show_at:
                callback.show(self._result())
                show_at = time.monotonic() + callback.every
            graph.simulate()
        return self._result()

    def estimate(self) -> Estimate:
        """Return the answer as far as the search has come."""
        best, root = self.run(visits=1).moves[0], self._graph.root
        value = (2 * best.win_rate - 1) * (1 if root.mover == self._frame.defender else -1)
        nodes = [node.children[index] for node, index in _best_line(root, root.ranking()[0])]
        has_ko = any(node.ko != NO_POINT or node.state.komaster != EMPTY for node in nodes)
        status: Status = "alive" if value > 0 else "dead"
        if has_ko and abs(value) < _CLEAR_VALUE:
            status = "ko"
        return Estimate(status, best.move, list(best.variation))

    def describe(self) -> str:
        """Return the estimate as a sentence: who is to play, the outcome, and the first move."""
        (status, move, _), defender = self.estimate(), self._problem.defender
        mover, outcome = self._game.to_play, _OUTCOMES[status].format(defender.title())
        role = role_of_move(status, move, mover == defender)
        return f"{mover.title()} to play: {outcome}, {role}."

    @functools.cached_property
    def ownership(self) -> Array:
        """The network's owner of each point of the region: float32[size, size], 1 for Black."""
        owners, frame = np.zeros((self._game.size,) * 2, np.float32), self._frame
        owners[frame.window] = frame.region * self._model.ownership(frame.position)
        return owners

    def _result(self) -> SearchResult:
        root = self._graph.root
        order = [*root.ranking(), *range(len(root.children), len(root.moves))]
        moves = tuple(self._move_result(root, index) for index in order)
        return SearchResult(
            best_move=moves[0].move,
            win_rate=(1 + root.value) / 2,
            lead=root.value * self._frame.points_at_stake,
            visits=self._graph.simulations,
            moves=moves,
        )

    def _move_result(self, root: Node, index: int) -> MoveResult:
        variation, counts = [self._frame.name_of(root.moves[index])], [0]
        value, bound = root.value, -1.0
        if index < len(root.children):
            child, variation, counts, game = root.children[index], [], [], self._game.copy()
            value, bound = -child.value, root.lower_bound(index)
            for node, chosen in _best_line(root, index):
                if not game.is_legal(move := self._frame.name_of(node.moves[chosen])):
                    break  # A ko threat would be played first.
                game.play(move)
                variation.append(move)
                counts.append(node.visits[chosen])
        return MoveResult(
            move=variation[0],
            visits=counts[0],
            prior=root.priors[index],
            win_rate=(1 + value) / 2,
            least_win_rate=max(0.0, (1 + bound) / 2),
            lead=value * self._frame.points_at_stake,
            variation=tuple(variation),
            variation_visits=tuple(counts),
        )


def role_of_move(status: Status, move: str, is_defender: bool) -> str:
    """Say what part the first move plays in a status."""
    if status == ("dead" if is_defender else "alive"):
        return "whatever is played" if move == "pass" else f"even after {move}, the best try"
    return "with no move needed" if move == "pass" else f"starting at {move}"


def _best_line(node: Node, index: int) -> Iterator[tuple[Node, int]]:
    """Yield each position of the best line that starts with a move, and the index of its move."""
    for _ in range(_LONGEST_LINE):
        yield node, index
        if not (node := node.children[index]).children:
            return
        index = node.ranking()[0]
