"""The search from outside: give it a game, get a result."""

import copy
import dataclasses
import functools
import math
import os
import secrets
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, Self

import numpy as np

from kosumi.base.errors import KosumiError
from kosumi.game.game import MOST_MOVES, Game, Position, position_of
from kosumi.game.notation import parse_move
from kosumi.jit.kernels import with_cached_dispatch
from kosumi.jit.rng import new_rng
from kosumi.mcts.avoided_moves import AvoidedMoves, mark_avoided
from kosumi.mcts.garbage_collection import make_room, prune
from kosumi.mcts.parameters import new_parameters
from kosumi.mcts.puct import select_leaves, visit
from kosumi.mcts.result import SearchResult, TopMoves, read_result, read_top_moves
from kosumi.mcts.settings import DEFAULT_SECONDS, SearchSettings, Stop, never
from kosumi.mcts.simulation import LeafBatch, finish_simulations, new_batch, roll_out_leaves
from kosumi.mcts.tree import NO_NODE, clear_tree, edge_of, is_full, new_tree, set_root
from kosumi.nn.model import Model, open_model
from kosumi.nn.model_file import ModelFile
from kosumi.nn.outputs import NetworkOutputs, new_outputs

MOST_VISITS = 2**30  # The counts have 32 bits.

NO_OUTPUTS = NetworkOutputs(*np.zeros((3, 0, 0), np.float32))
_POINTS_A_BATCH = 400  # ONNX Runtime needs several small boards to keep the processor busy.
_GPU_LEAVES = 32
_POINTS_BETWEEN_CHECKS = 6000  # With no network: visits times the board's area.
_PRODUCTS_BETWEEN_CHECKS = 5 * 10**8  # With one: five evaluations of the shipped one on 19x19.


@dataclasses.dataclass
class SearchStatistics:
    """What the searches so far have taken, for the benchmark."""

    visits: int = 0
    evaluations: int = 0
    network_seconds: float = 0.0


class SearchCallback(NamedTuple):
    """Someone to show a search's findings to while it runs."""

    every: float  # Seconds.
    show: Callable[[SearchResult], None]


class Search:
    """APV-MCTS on one tree, which it keeps from move to move."""

    def __init__(self, model: Model, settings: SearchSettings, trees: int = 1) -> None:
        if not model.capabilities.has_value and settings.rollout_weight < 1:
            settings = dataclasses.replace(settings, rollout_weight=1)
        self.model, self.settings, self.statistics = model, settings, SearchStatistics()
        memory = settings.memory_mb << 20
        cache_bytes = memory // 6 if settings.cache and settings.uses_network else 0
        self._tree_bytes = (memory - cache_bytes) // trees
        self._parameters = new_parameters(settings, model, cache_bytes)
        self._seed = secrets.randbits(63) if settings.seed is None else settings.seed
        self._visit, self._select_leaves, self._finish_simulations = (
            with_cached_dispatch(visit),
            with_cached_dispatch(select_leaves),
            with_cached_dispatch(finish_simulations),
        )
        self._is_warm = False
        self._begin_tree()

    def _begin_tree(self) -> None:
        self.tree = new_tree(self._tree_bytes, roots=1, most_positions=MOST_MOVES + 1)
        self._batches: dict[int, list[LeafBatch]] = {}  # By board size, one for each thread.
        self._planted: Position | None = None
        self._avoided: tuple[AvoidedMoves, ...] = ()

    def sibling(self) -> Self:
        """Another of the `trees` that the memory was divided for. They share the cache."""
        twin = copy.copy(self)
        twin._begin_tree()
        return twin

    def forget(self) -> None:
        """Start the next search with a new tree."""
        self._planted = None

    def clear_cache(self) -> None:
        self._parameters.cache["seal"] = 0

    def top_moves(self) -> TopMoves:
        """It may be called while the search runs."""
        return TopMoves(*read_top_moves(self.tree, self._parameters.settings))

    def run(
        self,
        game: Game,
        visits: int | None = None,
        seconds: float | None = None,
        stop: Stop = never,
        *,
        avoided: tuple[AvoidedMoves, ...] = (),
        callback: SearchCallback | None = None,
    ) -> SearchResult:
        """Search until the root has `visits`, `seconds` have passed, or `stop` says so."""
        deadline = time.monotonic() + (math.inf if seconds is None else seconds)
        self.model.check_size(game.size)
        self._set_root(game, avoided)
        root, batches = self.tree.roots[0], self._batches_for(game.size)
        try:
            # The first visit finds the moves, so it is made whatever the limits.
            root.visits_left = not self.tree.nodes[root.node].edge_count
            self._work(batches[0], math.inf, never)
            wanted = min(MOST_VISITS if visits is None else visits, MOST_VISITS)
            root.visits_left = wanted - self.tree.nodes[root.node].visits
            show_at = time.monotonic() + callback.every if callback else math.inf
            while True:
                self._work_together(batches, min(deadline, show_at), stop)
                if root.visits_left <= 0 or (now := time.monotonic()) >= deadline:
                    break
                if is_full(self.tree):
                    make_room(self.tree)
                elif callback and now >= show_at:
                    callback.show(read_result(self.tree, 0, self._parameters.settings))
                    show_at = time.monotonic() + callback.every
                else:
                    break
        except BaseException:
            self._planted = None  # Visits were left unfinished.
            self._batches.clear()
            raise
        return read_result(self.tree, 0, self._parameters.settings)

    def warm_up(self) -> None:
        """Load or compile the kernels now, so that it takes nothing from the first search."""
        if not self._is_warm:
            game = Game(min(self.model.file.sizes, key=lambda size: abs(size - 5)))
            settings = dataclasses.replace(self.settings, memory_mb=1, threads=1, symmetry="none")
            trial = Search(self.model, settings)
            game.play(trial.run(game, visits=4).best_move)
            trial.run(game, visits=4)
            trial.top_moves()
            self._is_warm = True

    def _set_root(self, game: Game, avoided: tuple[AvoidedMoves, ...]) -> None:
        position, root = position_of(game), self.tree.roots[0]
        node = self._grown_node(game, position) if self.settings.reuse_tree else NO_NODE
        # Bans count their plies from the root, so a tree with any serves only the same search.
        if node == NO_NODE or avoided != self._avoided or (avoided and node != root.node):
            clear_tree(self.tree)
            node = NO_NODE
        has_moved = node != root.node
        set_root(self.tree, 0, position, node)
        if has_moved:
            prune(self.tree)
        if is_full(self.tree):
            make_room(self.tree)
        mark_avoided(root.avoided_for, avoided)
        self._planted, self._avoided = position, avoided

    def _grown_node(self, game: Game, position: Position) -> int:
        """The node for the game's position, if the game has only gone on since the last search."""
        before = self._planted
        if (
            before is None
            or (before.rules.item(), before.board.width) != (position.rules.item(), game.size)
            or not np.array_equal(before.history, position.history[: len(before.history)])
        ):
            return NO_NODE
        moves = game.moves[len(before.history) - 1 :]
        turns = [colour == "black" for colour, _ in moves] + [game.to_play == "black"]
        if turns != [(before.board.to_play + ply) % 2 == 1 for ply in range(len(turns))]:
            return NO_NODE
        nodes, number = self.tree.nodes, int(self.tree.roots[0].node)
        for _, name in moves:
            parent, move = nodes[number], parse_move(name, game.size)
            number = int(parent.first_child)
            while number != NO_NODE and edge_of(self.tree, parent, nodes[number]).move != move:
                number = int(nodes[number].sibling)
        return number if nodes[number].edge_count else NO_NODE

    def _batches_for(self, size: int) -> list[LeafBatch]:
        if size not in self._batches:
            networks, fitting = self.model.networks, min(max(1, _POINTS_A_BATCH // size**2), 8)
            fitting = _GPU_LEAVES if networks.is_on_gpu else fitting
            fitting = fitting if self.settings.uses_network and not networks.is_compiled else 1
            leaves, encoder = self.settings.batch or fitting, self.model.file.encoder
            self._batches = {
                size: [
                    new_batch(leaves, self._parameters, encoder, size, new_rng(self._seed, thread))
                    for thread in range(self.settings.threads)
                ]
            }
        return self._batches[size]

    def _work_together(self, batches: list[LeafBatch], deadline: float, stop: Stop) -> None:
        finished = threading.Event()
        with ThreadPoolExecutor(len(batches)) as pool:
            try:
                helpers = [
                    pool.submit(self._work, batch, deadline, lambda: finished.is_set() or stop())
                    for batch in batches[1:]
                ]
                statisticss = [self._work(batches[0], deadline, stop)]
            except BaseException:
                finished.set()
                raise
        for statistics in statisticss + [helper.result() for helper in helpers]:
            for name, amount in vars(statistics).items():
                setattr(self.statistics, name, getattr(self.statistics, name) + amount)

    def _visits_between_checks(self) -> int:
        return max(1, _POINTS_BETWEEN_CHECKS // int(self.tree.roots[0].board.width) ** 2)

    def _work(self, batch: LeafBatch, deadline: float, stop: Stop) -> SearchStatistics:
        """One thread's loop. Every call in it that takes time releases the GIL."""
        statistics, root = SearchStatistics(), self.tree.roots[0]
        visit_some = self._visitor(batch)
        while time.monotonic() < deadline and not stop():
            started = time.perf_counter()
            visits, evaluations, network_share = visit_some()
            statistics.visits += visits
            statistics.evaluations += evaluations
            statistics.network_seconds += network_share * (time.perf_counter() - started)
            if not visits:
                if root.visits_left <= 0 or is_full(self.tree):
                    break
                time.sleep(0)  # Another thread is at work on the only leaf worth a visit.
        return statistics

    def _visitor(self, batch: LeafBatch) -> Callable[[], tuple[int, int, float]]:
        """What does a few milliseconds of this thread's work, and reports as `visit` does."""
        network, outputs, times = None, NO_OUTPUTS, self._visits_between_checks()
        if self.settings.uses_network:
            if (network := self.model.networks.evaluator(batch.inputs)) is None:
                return functools.partial(self._visit_by_steps, batch)
            outputs = new_outputs(*batch.inputs.planes.shape[:2])
            times = max(1, _PRODUCTS_BETWEEN_CHECKS // (network.products * len(outputs.value)))
        arguments = self.tree, self._parameters, batch, network, outputs, times
        return functools.partial(self._visit, *arguments)

    def _visit_by_steps(self, batch: LeafBatch) -> tuple[int, int, float]:
        """One batch, for a network that only Python can call."""
        started = time.perf_counter()
        visits = self._select_leaves(self.tree, self._parameters, batch)
        if self.settings.rollout_weight > 0:
            roll_out_leaves(self.tree, self._parameters, batch)
        outputs, asked_at = NO_OUTPUTS, time.perf_counter()
        if rows := int(batch.counts["rows"]):
            outputs = self.model.networks.evaluate(batch.inputs, rows, *self.settings.wanted)
        waited = time.perf_counter() - asked_at
        self._finish_simulations(self.tree, self._parameters, batch, outputs)
        return visits, rows, waited / max(time.perf_counter() - started, 1e-9)


class Engine:
    """Searches positions with a model: the shipped one, or the file at `model`.

    It keeps its tree, so a search is quicker when the game has only gone on since the last.
    Use each engine from one thread at a time.
    """

    def __init__(
        self, model: str | os.PathLike[str] | None = None, settings: SearchSettings | None = None
    ) -> None:
        settings = settings or SearchSettings()
        opened = open_model(ModelFile.read(model), settings.int8, settings.device)
        self._search = Search(opened, settings)

    def search(
        self, game: Game, *, visits: int | None = None, seconds: float | None = None
    ) -> SearchResult:
        """Search to whichever limit comes first; with neither, for a second."""
        if (visits is not None and not visits >= 1) or (seconds is not None and not seconds >= 0):
            raise KosumiError("visits must be at least 1, and seconds at least 0")
        if visits is None and seconds is None:
            seconds = DEFAULT_SECONDS
        self._search.warm_up()
        return self._search.run(game, visits, seconds)
