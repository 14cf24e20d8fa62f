"""Monte Carlo graph search for the life of one group.

It is the PUCT of `mcts/puct.py`, changed in four ways that a problem calls for.

- A position's value is not who wins the game, but who will own the points of the group: +1 if the
  player to move gets its way, and -1 if not. The network's ownership estimates that.
- The same position is reached by many orders of moves, so each has one node.
- A value is exact once Benson's algorithm settles the group, and exact values are backed up by
  minimax, which is known as MCTS-Solver.
- A player may retake a ko at once, as if after a ko threat. The first to do so is the komaster, who
  alone has threats from then on, and for whom success is then worth only 0. So a ko comes out as 0,
  between a clean success and a failure.
"""

import dataclasses
import math
import random
from typing import NamedTuple

import numpy as np

from kosumi.board.geometry import EMPTY, NO_POINT, PASS, SYMMETRIES, opponent
from kosumi.features.encoder import new_inputs
from kosumi.nn.evaluation import encode_symmetries
from kosumi.nn.model import Model
from kosumi.solver.frame import Frame
from kosumi.solver.graph_leaves import certain_value, list_moves, network_value, replay
from kosumi.solver.solver import KO_THREATS

_C_PUCT = 2.0
_FPU_REDUCTION = 0.1
_DOUBT = 2.0  # How far too high a value may be after one visit.
_LEAST_VISIT_SHARE = 0.05  # A move can be the best only with this share of the most visits.
_BACKUP_POWER = 1.5  # A move's weight in its position's value is its visits to this power.


class State(NamedTuple):
    """What decides how play may go on, besides the board."""

    komaster: int = EMPTY
    threats: int = KO_THREATS
    has_defender_passed: bool = False
    is_over: bool = False  # The attacker has answered the defender's pass with its own.


@dataclasses.dataclass(slots=True, eq=False)
class Node:
    """A position. Its moves are tried in order, so the first few have children."""

    mover: int
    ko: int
    state: State
    first_value: float  # For the player to move, like `value`, but from before any search.
    value: float
    is_exact: bool = False
    moves: list[int] = dataclasses.field(default_factory=list)
    priors: list[float] = dataclasses.field(default_factory=list)
    children: list["Node"] = dataclasses.field(default_factory=list)
    visits: list[int] = dataclasses.field(default_factory=list)  # Of each move with a child.

    def lower_bound(self, index: int) -> float:
        """Return a tried move's value, less a margin of doubt that shrinks with its visits."""
        child = self.children[index]
        return -child.value - (0 if child.is_exact else _DOUBT / math.sqrt(self.visits[index]))

    def ranking(self) -> list[int]:
        """Return the indices of the tried moves: the best first, and the others by visits.

        Late in a search, the most visited move is often one that has just been refuted. So the best
        is the one with the highest lower bound, among those that are exact or well visited.
        """
        order = sorted(range(len(self.children)), key=self.visits.__getitem__, reverse=True)
        enough = _LEAST_VISIT_SHARE * self.visits[order[0]]

        def is_trusted(index: int) -> bool:
            child = self.children[index]
            return self.visits[index] >= enough or (child.is_exact and -child.value >= self.value)

        best = max(filter(is_trusted, order), key=self.lower_bound)
        return [best, *(index for index in order if index != best)]


class GraphSearch:
    """The search of one framed position, whose first move may not be among `illegal_moves`."""

    def __init__(self, model: Model, frame: Frame, illegal_moves: list[int]) -> None:
        self._evaluator, self._frame, self._rng = model.evaluator, frame, random.Random(0)
        self._inputs = new_inputs(model.evaluator.encoder, 1, len(frame.region))
        self._points, self._group = frame.points_of(frame.region), frame.points_of(frame.stones)
        self._is_near = frame.near[frame.region]
        self._board = frame.position.board.copy()  # The position at the end of a simulation.
        self._moves = np.zeros(len(self._points) + 1, np.int64)
        self._priors = np.zeros(len(self._points) + 1)
        self._nodes: dict[tuple[object, ...], Node] = {}

        self.root = self._evaluate(int(self._board.to_play), int(self._board.ko), State())
        priors = dict(zip(self.root.moves, self.root.priors, strict=True))
        # The pass is tried first, so that a group that is already settled gets no needless move.
        self.root.moves = [PASS, *(m for m in priors if m != PASS and m not in illegal_moves)]
        self.root.priors = [priors[move] for move in self.root.moves]
        self.simulations = 1

    def simulate(self) -> None:
        """Select moves down to a new or an exact position, and update the values on the way."""
        node, path, moves = self.root, [], []
        while not node.is_exact:
            index = _select(node)
            path.append((node, index))
            moves.append(node.moves[index])
            if index == len(node.children):
                node.children.append(self._child(node, moves))
                node.visits.append(0)
                break
            node = node.children[index]
        for node, index in reversed(path):
            node.visits[index] += 1
            _back_up(node)
        self.simulations += 1

    def _child(self, parent: Node, moves: list[int]) -> Node:
        """Return the node that the moves reach from the root, and make it if it is new."""
        state, mover = self._state_after(parent, moves[-1]), opponent(parent.mover)
        stones, ko, captures = replay(self._board, self._frame.position.board, np.array(moves))
        key = stones, ko, captures, mover, state  # With the captures, the graph has no cycles.
        if key not in self._nodes:
            value = certain_value(self._board, self._group, state.is_over)
            if math.isnan(value):
                self._nodes[key] = self._evaluate(mover, ko, state)
            else:
                value = _with_ko(value, mover, state)
                self._nodes[key] = Node(mover, ko, state, value, value, is_exact=True)
        return self._nodes[key]

    def _state_after(self, node: Node, move: int) -> State:
        komaster, threats, has_defender_passed, _ = node.state
        if move == node.ko:
            return State(node.mover, threats - 1)
        if move != PASS or node.ko != NO_POINT:  # A pass that waits out a ko concedes nothing.
            return State(komaster, threats)
        if node.mover == self._frame.defender:
            return State(komaster, threats, has_defender_passed=True)
        return State(komaster, threats, is_over=has_defender_passed)

    def _evaluate(self, mover: int, ko: int, state: State) -> Node:
        """Return a node for the position on the board, with the network's value and priors."""
        board, symmetry = self._board, self._rng.randrange(SYMMETRIES)
        encode_symmetries(board, self._frame.position.rules, symmetry, self._inputs, 0)
        policy, _, ownership = self._evaluator.evaluate(self._inputs, 1)
        value = _with_ko(network_value(board, self._group, ownership[0], symmetry), mover, state)
        may_retake = state.threats > 0 and state.komaster in (EMPTY, mover)
        where = self._points, self._is_near, self._frame.defender
        moves, priors = self._moves, self._priors
        count = list_moves(board, *where, may_retake, policy[0], symmetry, moves, priors)
        node = Node(mover, ko, state, value, value)
        node.moves, node.priors = moves[:count].tolist(), priors[:count].tolist()
        return node


def _back_up(node: Node) -> None:
    """Set a node's value from those of its children."""
    total, weights, best_exact, is_open = node.first_value, 1.0, -math.inf, False
    for child, visits in zip(node.children, node.visits, strict=True):
        if child.is_exact:
            best_exact = max(best_exact, -child.value)
        else:
            weight = visits**_BACKUP_POWER
            total, weights, is_open = total - weight * child.value, weights + weight, True
    is_exhausted = not is_open and len(node.children) == len(node.moves)
    node.is_exact = is_exhausted or best_exact >= _with_ko(1, node.mover, node.state)
    node.value = best_exact if node.is_exact else max(best_exact, total / weights)


def _with_ko(value: float, mover: int, state: State) -> float:
    """Return the mover's value, given that the komaster's success is worth only 0."""
    if state.komaster == EMPTY:
        return value
    return (value - 1) / 2 if state.komaster == mover else (value + 1) / 2


def _select(node: Node) -> int:
    """Return the index of the move with the highest Q + u. An exact move needs no more visits."""
    exploration = _C_PUCT * math.sqrt(sum(node.visits) + 1)
    best, best_score, tried = 0, -math.inf, len(node.children)
    if tried < len(node.moves):
        best, best_score = tried, node.value - _FPU_REDUCTION + exploration * node.priors[tried]
    for index, child in enumerate(node.children):
        if not child.is_exact:
            score = exploration * node.priors[index] / (1 + node.visits[index]) - child.value
            if score > best_score:
                best, best_score = index, score
    return best
