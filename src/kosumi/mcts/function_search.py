"""The search, with the user's own function in place of a network."""

import dataclasses
from typing import cast

from kosumi.base.errors import KosumiError
from kosumi.game.game import Game, after_legal_moves
from kosumi.mcts.avoided_moves import AvoidedMoves
from kosumi.mcts.backup import roll_out_leaves
from kosumi.mcts.loop import SimulationLoop
from kosumi.mcts.search import Search
from kosumi.mcts.settings import SearchSettings
from kosumi.mcts.simulation import NO_ROW, Leaf, LeafBatch
from kosumi.mcts.tree import Tree
from kosumi.nn.backends.function import FunctionEvaluator
from kosumi.nn.backends.stub import StubEvaluator
from kosumi.nn.model import Model
from kosumi.nn.outputs import new_outputs


class FunctionSearch(Search):
    """It has no cache, because the function may be learning from one search to the next."""

    def __init__(
        self, model: Model, evaluator: FunctionEvaluator, settings: SearchSettings
    ) -> None:
        if evaluator.takes_games and settings.symmetry == "all":
            raise KosumiError(
                'symmetry="all" needs an evaluator that takes planes: name an encoder'
            )
        temperature = settings.prior_temperature
        settings = dataclasses.replace(
            settings,
            cache=False,
            prior_temperature=1.0 if temperature == "auto" else temperature,
            symmetry="none" if evaluator.takes_games else settings.symmetry,
        )
        self._evaluator = evaluator
        super().__init__(model.with_evaluator(evaluator), settings)

    def warm_up(self) -> None:
        """Load the kernels without calling the function, which may know only one board size."""
        if not self._is_warm:
            stand_in = self.model.with_evaluator(StubEvaluator(self._evaluator.encoder))
            Search(stand_in, dataclasses.replace(self.settings, memory_mb=1)).warm_up()
            self._is_warm = True

    def _begin_tree(self) -> None:
        super()._begin_tree()
        if self._evaluator.takes_games and self.settings.uses_network:
            self._loop = _GameLoop(self._evaluator, self.settings, self._parameters)

    def _set_root(self, game: Game, avoided: tuple[AvoidedMoves, ...]) -> None:
        super()._set_root(game, avoided)
        if isinstance(self._loop, _GameLoop):
            self._loop.game = game


class _GameLoop(SimulationLoop):
    """Gives the function each leaf as a game: that of the root, with the moves of the path."""

    game: Game

    def run(self, tree: Tree, batch: LeafBatch) -> int:
        batch.counts.is_remote = True  # So the leaves are not encoded.
        simulations = self.select_leaves(tree, self._parameters, batch)
        leaves = batch.leaves[: batch.counts.leaves]
        games = [self._game_at(tree, leaf) for leaf in leaves if leaf.row != NO_ROW]
        if self._settings.rollout_weight > 0:
            roll_out_leaves(tree, self._parameters, batch)
        evaluator = cast(FunctionEvaluator, self._evaluator)
        outputs = evaluator.evaluate_games(games) if games else new_outputs(0, self.game.size)
        self.finish_simulations(tree, self._parameters, batch, outputs)
        return simulations

    def _game_at(self, tree: Tree, leaf: Leaf) -> Game:
        path = leaf.path[: leaf.length]
        edges = tree.nodes["first_edge"][path[:-1]] + tree.nodes["edge_index"][path[1:]]
        return after_legal_moves(self.game, tree.edges["move"][edges].tolist())
