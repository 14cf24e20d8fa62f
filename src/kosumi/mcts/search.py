"""A whole search: its tree, its threads and its limits.

This is AlphaGo's asynchronous policy and value MCTS, or APV-MCTS (Silver et al. 2016, Methods,
"Search algorithm"). Each thread runs the loop in `loop.py` on the one shared tree.
"""

import copy
import dataclasses
import math
import secrets
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, Self

from kosumi.game.game import MOST_MOVES, Game, Position, position_of
from kosumi.jit.kernels import Struct
from kosumi.jit.rng import new_rng
from kosumi.mcts.avoided_moves import AvoidedMoves, mark_avoided
from kosumi.mcts.garbage_collection import make_room, prune
from kosumi.mcts.loop import SimulationLoop
from kosumi.mcts.network_defaults import for_network
from kosumi.mcts.parameters import new_parameters
from kosumi.mcts.result import SearchResult, TopMoves, read_result, read_top_moves
from kosumi.mcts.settings import SearchSettings, Stop, never
from kosumi.mcts.simulation import LeafBatch, new_batch
from kosumi.mcts.tree import NO_NODE, clear_tree, is_full, new_tree, set_root
from kosumi.mcts.tree_reuse import reusable_node
from kosumi.nn.model import Model

MOST_VISITS = 2**30  # The counts have 32 bits.


class SearchCallback(NamedTuple):
    """A function that is shown the result so far, at intervals, while a search runs."""

    every: float  # The seconds between two calls of `show`.
    show: Callable[[SearchResult], None]


class Search:
    """Searches with one tree, which it keeps from move to move.

    With `trees` above 1 it takes only that share of the memory, and `sibling` makes the others.
    """

    def __init__(self, model: Model, settings: SearchSettings, trees: int = 1) -> None:
        settings = for_network(settings, model.capabilities)
        self.model, self.settings = model, settings
        memory = settings.memory_mb << 20
        cache_bytes = memory // 6 if settings.cache and settings.uses_network else 0
        self._tree_bytes = (memory - cache_bytes) // trees
        self._parameters = new_parameters(settings, model, cache_bytes)
        self._seed = secrets.randbits(63) if settings.seed is None else settings.seed
        self._loop = SimulationLoop(model.evaluator, settings, self._parameters)
        self._is_warm = False
        self._begin_tree()

    def _begin_tree(self) -> None:
        self.tree = new_tree(self._tree_bytes, roots=1, most_positions=MOST_MOVES + 1)
        self._batches: dict[int, list[LeafBatch]] = {}  # By board size, one for each thread.
        self._root_position: Position | None = None
        self._avoided: tuple[AvoidedMoves, ...] = ()

    def sibling(self) -> Self:
        """Return a search with a tree of its own, which shares the cache of this one."""
        other = copy.copy(self)
        other._begin_tree()
        return other

    def forget(self) -> None:
        """Start the next search with a new tree."""
        self._root_position = None

    def clear_cache(self) -> None:
        self._parameters.cache["checksum"] = 0

    @property
    def kernel_settings(self) -> Struct:
        """The settings as kernels read them."""
        return self._parameters.settings

    def visits_kept(self, game: Game) -> int:
        """Return how many visits the tree already has for the position of this game."""
        return int(self.tree.nodes[self._reusable_node(game, position_of(game))].visits)

    def top_moves(self) -> TopMoves:
        """Compare the two best moves so far. This may be called while the search runs."""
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
            self._run_thread(batches[0], math.inf, never)
            wanted = min(MOST_VISITS if visits is None else visits, MOST_VISITS)
            root.visits_left = wanted - self.tree.nodes[root.node].visits
            show_at = time.monotonic() + callback.every if callback else math.inf
            while True:
                self._run_threads(batches, min(deadline, show_at), stop)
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
            self.forget()  # The tree has unfinished simulations, so it cannot be reused.
            self._batches.clear()
            raise
        return read_result(self.tree, 0, self._parameters.settings)

    def warm_up(self) -> None:
        """Load or compile the kernels now, so that it takes nothing from the first search."""
        if not self._is_warm:
            game = Game(min(self.model.capabilities.sizes, key=lambda size: abs(size - 5)))
            settings = dataclasses.replace(self.settings, memory_mb=1, threads=1, symmetry="none")
            trial = Search(self.model, settings)
            game.play(trial.run(game, visits=4).best_move)
            trial.run(game, visits=4)
            trial.top_moves()
            self._is_warm = True

    def _reusable_node(self, game: Game, position: Position) -> int:
        if not self.settings.reuse_tree or self._root_position is None:
            return NO_NODE
        return reusable_node(self.tree, self._root_position, game, position)

    def _set_root(self, game: Game, avoided: tuple[AvoidedMoves, ...]) -> None:
        position, root = position_of(game), self.tree.roots[0]
        node = self._reusable_node(game, position)
        # Avoided moves count their plies from the root, so their tree serves only the same search.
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
        self._root_position, self._avoided = position, avoided

    def _batches_for(self, size: int) -> list[LeafBatch]:
        if size not in self._batches:
            evaluator, settings = self.model.evaluator, self.settings
            leaves = settings.batch or (evaluator.batch_size(size) if settings.uses_network else 1)
            rngs = [new_rng(self._seed, thread) for thread in range(settings.threads)]
            self._batches = {
                size: [
                    new_batch(leaves, self._parameters, evaluator.encoder, size, r) for r in rngs
                ]
            }
        return self._batches[size]

    def _run_threads(self, batches: list[LeafBatch], deadline: float, stop: Stop) -> None:
        """Run a thread for each batch, of which this thread is the first."""
        failed = threading.Event()
        with ThreadPoolExecutor(len(batches)) as pool:
            try:
                others = [
                    pool.submit(
                        self._run_thread, batch, deadline, lambda: failed.is_set() or stop()
                    )
                    for batch in batches[1:]
                ]
                self._run_thread(batches[0], deadline, stop)
            except BaseException:
                failed.set()
                raise
        for other in others:
            other.result()

    def _run_thread(self, batch: LeafBatch, deadline: float, stop: Stop) -> None:
        """Run one thread's simulations, until the search must stop or the tree is full."""
        while time.monotonic() < deadline and not stop():
            if not self._loop.run(self.tree, batch):
                if self.tree.roots[0].visits_left <= 0 or is_full(self.tree):
                    break
                time.sleep(0)  # Another thread is at work on the only leaf worth a visit.
