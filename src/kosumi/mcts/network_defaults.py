"""The settings that each kind of network brings, for those that a search leaves at "auto".

They were fitted by games, which docs/measurements.md and docs/katago.md describe.
"""

import dataclasses
from typing import Any, TypeVar

from kosumi.mcts.settings import SearchSettings
from kosumi.nn.evaluator import Capabilities, NetworkKind

_Settings = TypeVar("_Settings", bound=SearchSettings)

DEFAULTS: dict[NetworkKind, dict[str, Any]] = {
    "own": {"c_puct": 0.85, "fpu_reduction": 0.2, "prior_temperature": 1.3, "early_stop": False},
    "katago": {"c_puct": 1.1, "fpu_reduction": 0.4, "prior_temperature": 1.15, "early_stop": True},
}


def for_network(settings: _Settings, capabilities: Capabilities) -> _Settings:
    """Return the settings with which to search on a network that has these capabilities."""
    defaults = DEFAULTS[capabilities.kind]
    changes = {name: defaults[name] for name in defaults if getattr(settings, name) == "auto"}
    if not capabilities.has_value:
        changes["rollout_weight"] = 1
    return dataclasses.replace(settings, **changes)
