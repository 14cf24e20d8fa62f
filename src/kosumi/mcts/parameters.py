"""A search's settings, rollout policy and cache, in the form that kernels read."""

from typing import NamedTuple

import numpy as np

from kosumi.jit.kernels import Array, Struct, struct
from kosumi.mcts.settings import SearchSettings
from kosumi.nn.cache import new_cache
from kosumi.nn.model import Model
from kosumi.rollout.policy import Tables
from kosumi.rollout.replies import new_replies

_NUMBERS = (
    "rollout_weight",
    "c_puct",
    "fpu_reduction",
    "score_weight",
    "caution",
    "prior_temperature",
    "expansion_threshold",
    "last_good_reply",
    "virtual_loss",
)
_SWITCHES = (
    "untried_is_draw",
    "plays_most_visited",
    "network_priors",
    "uniform_priors",
    "placeholder_priors",
    "uniform_rollouts",
    "random_symmetry",
    "all_symmetries",
)
_SETTINGS = np.dtype(
    [(name, np.float64) for name in (*_NUMBERS, "lead_weight")]
    + [(name, np.bool_) for name in _SWITCHES],
    align=True,
)


class SearchParameters(NamedTuple):
    """What all threads of a search share, besides the tree."""

    settings: Struct
    tables: Tables
    replies: Array
    cache: Array


def new_parameters(settings: SearchSettings, model: Model, cache_bytes: int) -> SearchParameters:
    """Pack settings that have been through `for_network`, so that none is "auto" any more."""
    flat = struct(_SETTINGS)
    for name in _NUMBERS:
        flat[name] = getattr(settings, name) or 0
    # If the network predicts no lead, the lead comes from the rollouts alone.
    flat.lead_weight = settings.rollout_weight if model.capabilities.has_lead else 1.0
    flat.untried_is_draw = settings.fpu_reduction is None
    flat.plays_most_visited = settings.caution is None
    flat.network_priors = settings.priors == "network"
    flat.uniform_priors = settings.priors == "uniform"
    flat.placeholder_priors = settings.placeholder_priors
    flat.uniform_rollouts = settings.rollouts == "uniform"
    flat.random_symmetry = settings.symmetry == "random"
    flat.all_symmetries = settings.symmetry == "all"
    if settings.rollout_weight == 0 or flat.uniform_rollouts:
        flat.last_good_reply = 0
    return SearchParameters(flat, model.patterns.tables, new_replies(), new_cache(cache_bytes))
