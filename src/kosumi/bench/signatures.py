"""Signatures: short hashes of what fixed searches, self-play games and training steps do.

A change that only tidies or speeds up the code leaves them alone, as with Stockfish's `bench`.
A stub takes the place of the network, so they do not depend on a model's weights.
"""

import dataclasses
import hashlib
import importlib.util
import itertools
from typing import Literal

from kosumi.classic.root_parallel import UctSearch
from kosumi.dataset.corpus import Corpus
from kosumi.game.game import Game
from kosumi.mcts.search import Search
from kosumi.mcts.settings import SearchSettings, UctSettings
from kosumi.nn.backends.stub import StubEvaluator
from kosumi.nn.model import Model
from kosumi.rollout.policy import PatternPolicies
from kosumi.selfplay.batched_games import GameBatch
from kosumi.selfplay.settings import PlaySettings
from kosumi.selfplay.starts import starts

_OPENINGS = {
    9: "E5 E3 C4 G4 G6 C3 B3 D4 C5 B2 F4 F3 H5",
    19: "Q16 D4 Q3 D16 R5 C10 F17 C14 K16 O17 R14 L17 K17 L16 L15 M15 L14 M14",
}


def sample_game(size: int, moves: int | None = None) -> Game:
    """Return the benchmark's opening on 9x9 or 19x19, or its first few moves."""
    game = Game(size)
    for move in _OPENINGS[size].split()[:moves]:
        game.play(move)
    return game


def signatures(model: Model) -> dict[str, str]:
    """Return every signature by name. The one for training needs PyTorch."""
    found = {
        "puct": puct_signature(model),
        "uct": uct_signature(model),
        "self_play": self_play_signature(model),
    }
    if all(map(importlib.util.find_spec, ("torch", "safetensors"))):
        found["training"] = training_signature(model)
    return found


def puct_signature(model: Model) -> str:
    """Hash the root's visit counts in two searches that mix the value with rollouts."""
    stub, settings = _with_stub_network(model), SearchSettings(seed=0, rollout_weight=0.5)
    return _hash(*(_visit_counts(Search(stub, settings), size) for size in _OPENINGS))


def uct_signature(model: Model) -> str:
    """Hash the root's visit counts under plain UCT and under RAVE, with both kinds of rollout."""
    stub = _with_stub_network(model)
    uniform = SearchSettings(
        seed=0, rollout_weight=1, priors="uniform", rollouts="uniform", expansion_threshold=1
    )
    learned = dataclasses.replace(uniform, priors="tree", rollouts="learned", last_good_reply=0)
    rave = UctSettings(sharing="rave", exploration=0.01, first_moves=30)
    searches = [(uniform, UctSettings()), (uniform, rave), (learned, rave)]
    return _hash(*(_visit_counts(UctSearch(stub, *search), 9) for search in searches))


def self_play_signature(model: Model) -> str:
    """Hash the moves of a few games with Gumbel search, and a few with PUCT and Dirichlet noise."""
    games = [_self_play_games(model, root) for root in ("gumbel", "puct")]
    return _hash(*(corpus.moves.tolist() for corpus in games))


def training_signature(model: Model) -> str:
    """Hash the losses of a few steps of SGD on those games, rounded so that processors agree."""
    from kosumi.training.signature import losses_of_first_steps

    losses = losses_of_first_steps(_self_play_games(model, "gumbel"))
    return _hash([f"{loss:.2f}" for loss in losses])


def _with_stub_network(model: Model) -> Model:
    """Return a model with a stub network and blank patterns."""
    stub = model.with_evaluator(StubEvaluator("kosumi-2"))
    stub.patterns = PatternPolicies.untrained()
    return stub


def _visit_counts(search: Search, size: int) -> list[tuple[str, int]]:
    result = search.run(sample_game(size), visits=500)
    return [(move.move, move.visits) for move in result.moves if move.visits]


def _self_play_games(model: Model, root: Literal["gumbel", "puct"]) -> Corpus:
    settings = PlaySettings(
        root=root, visits=12, fast_visits=4, full_share=0.5, temperature=0.5, random_share=0.5
    )
    size, count, seed = 7, 4, (0,)
    batch = GameBatch(_with_stub_network(model), settings, size, count, seed)
    return Corpus.join(batch.play_out([*itertools.islice(starts(settings, size, seed), count)]))


def _hash(*parts: object) -> str:
    return hashlib.sha256("".join(map(str, parts)).encode()).hexdigest()[:12]
