"""Compiling the kernels of later stages in idle workers, while the first stages learn from records.

On a new machine each group of kernels takes a minute or two to compile. The workers leave them in
the cache on disk, where the stage that needs them finds them.
"""

import contextlib
import operator
import threading

import numpy as np

from kosumi.board.geometry import BLACK, PASS
from kosumi.dataset.augmentation import Augmentation
from kosumi.dataset.corpus import SEARCH_TARGET, Corpus
from kosumi.dataset.endings import ENDING
from kosumi.dataset.samples import Sampler
from kosumi.dataset.store import GAME, stored_moves
from kosumi.nn.backends.stub import StubEvaluator
from kosumi.nn.model import Model
from kosumi.nn.model_file import ModelFile
from kosumi.rollout.policy import PatternPolicies
from kosumi.selfplay.batched_games import GameBatch
from kosumi.selfplay.bootstrapping import bootstrap
from kosumi.selfplay.settings import PlaySettings
from kosumi.selfplay.starts import starts
from kosumi.selfplay.value_targets import blend_results
from kosumi.workers.pool import Workers

_FEWEST_WORKERS = 4  # With fewer cores, none is idle.


def compile_meanwhile(workers: Workers) -> None:
    """Have the workers compile, without waiting for them."""

    def compile_all() -> None:
        # Whatever goes wrong here will go wrong again in the stage, which reports it.
        with contextlib.suppress(Exception):
            list(workers.run(operator.call, [compile_sampler, compile_targets, compile_self_play]))

    if workers.count >= _FEWEST_WORKERS:
        threading.Thread(target=compile_all, daemon=True).start()


def compile_sampler() -> None:
    """Draw a training sample."""
    sampler = Sampler(_one_move(), PatternPolicies.untrained(), "kosumi-2", 5, None)
    sampler.batch(1, Augmentation(), 0)


def compile_targets() -> None:
    """Give one position a bootstrapped target."""
    bootstrap(_one_move(), 5, 1, 1.0, StubEvaluator(), np.random.default_rng(0))


def _one_move() -> Corpus:
    games = np.zeros(1, GAME)
    games["width"], games["length"] = 5, 1
    moves = stored_moves(np.array([BLACK]), np.array([PASS]))
    return Corpus(games, moves, np.zeros(1, ENDING), np.empty(0, SEARCH_TARGET))


def compile_self_play() -> None:
    """Play one small game."""
    model = Model(ModelFile.read(), evaluator=StubEvaluator())
    settings = PlaySettings(visits=2, clears_dead_stones=True)
    games = GameBatch(model, settings, 3, 1, (0,)).play_out([next(starts(settings, 3, (0,)))])
    blend_results(Corpus.join(games), 0.5)
