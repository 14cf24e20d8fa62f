"""Which settings each kind of player takes.

A setting that is accepted and then ignored spoils an experiment: two players that seem to differ
are the same. So a setting is refused if the player's method has no use for it, or if the player's
other settings switch off the part that would use it.
"""

import difflib
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from kosumi.base.errors import KosumiError

if TYPE_CHECKING:
    from kosumi.players.spec import PlayerSettings

_ANY = "seed book book_games book_corners"
_MODEL = "model int8 device priors resign_below resign_after"
_TREE = "visits seconds lag selection rollouts expansion_threshold reuse_tree memory_mb"
_NAMES = {
    "puct": f"{_TREE} rollout_weight c_puct fpu_reduction score_weight caution prior_temperature "
    "placeholder_priors last_good_reply symmetry virtual_loss batch threads cache ray workers "
    f"early_stop {_MODEL} {_ANY}",
    "uct": f"{_TREE} exploration sharing alpha schedule equivalence first_moves prior_visits trees "
    f"guides filters {_MODEL} {_ANY}",
    "policy": f"temperature choices symmetry {_MODEL} {_ANY}",
    "alphabeta": f"depth seconds lag memory_mb {_ANY}",
    "random": _ANY,
    "python": "visits seconds lag resign_below resign_after",
    "gnugo": "level",
}
SETTINGS_BY_METHOD = {method: names.split() for method, names in _NAMES.items()}

# The commands' flags, with the settings that go with them. One flag serves several players, or the
# engine around a player too, so a player that has no use for one does not refuse it.
SHARED_FLAGS = {"model", "visits", "seconds", "threads", "seed", "memory_mb", "device", "lag"} | {
    *("resign_below", "resign_after", "book", "book_games", "book_corners", "ray", "workers")
}

# Some settings, the condition under which they have an effect, and that condition in words.
_CONDITIONS: list[tuple[str, Callable[["PlayerSettings"], object], str]] = [
    ("rollouts", lambda s: s.rollout_weight, "lambda is above 0"),
    (
        "last_good_reply",
        lambda s: s.rollout_weight and s.rollouts == "learned",
        "lambda is above 0 and rollouts=learned",
    ),
    ("prior_temperature placeholder_priors", lambda s: s.priors == "network", "priors=network"),
    ("symmetry cache", lambda s: s.uses_network, "priors=network or lambda is below 1"),
    ("choices", lambda s: s.temperature, "temperature is above 0"),
    ("alpha", lambda s: s.sharing == "amaf", "sharing=amaf"),
    ("schedule equivalence", lambda s: s.sharing == "rave", "sharing=rave"),
    ("first_moves", lambda s: s.sharing != "none", "sharing is amaf or rave"),
    ("filters", lambda s: s.guides, "it has guides"),
    ("book_games book_corners", lambda s: s.book, "it has a book"),
    ("workers", lambda s: s.ray, "ray names a cluster"),
]


def check_names(player: str, method: str, names: Iterable[str]) -> None:
    """Refuse a setting that the method does not take, and list those that it does."""
    taken = SETTINGS_BY_METHOD[method]
    for name in names:
        if name not in taken:
            close = difflib.get_close_matches(name, taken, 1, cutoff=0.8)
            hint = f" (did you mean {close[0]}?)" if close else ""
            raise KosumiError(
                f"{player} has no setting {name!r}{hint}. It takes {', '.join(sorted(taken))}"
            )


def check_conditions(player: str, settings: "PlayerSettings", names: Iterable[str]) -> None:
    """Refuse a setting that has no effect because of the player's other settings."""
    for name in names:
        for dependent, has_effect, condition in _CONDITIONS:
            if name in dependent.split() and not has_effect(settings):
                raise KosumiError(f"{name} has no effect on {player} unless {condition}")
