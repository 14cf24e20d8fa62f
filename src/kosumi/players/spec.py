"""Players as users name them: NAME, NAME:key=value,... or gtp:COMMAND. Needs no Numba."""

import dataclasses
import os
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from kosumi.base.errors import KosumiError
from kosumi.base.settings import between, change, check_ranges
from kosumi.mcts.settings import GUIDES, MOST_DEPTH, PAPER, SearchSettings, UctSettings
from kosumi.nn.model_file import ModelFile
from kosumi.players.levels import LEVELS, is_level, nearest_level

STRONGEST, POLICY, RANDOM, GTP_PROCESS = "kosumi", "policy", "random", "gtp"
ALPHABETA = "alphabeta"
# The methods from before deep networks, with their titles.
CLASSIC = {
    RANDOM: "Random moves",
    ALPHABETA: "Alpha-beta",
    "montecarlo": "Plain Monte Carlo",
    "uct": "UCT",
    "amaf": "UCT with AMAF",
    "smaf": "UCT with SMAF",
    "rave": "UCT with RAVE",
    "root-parallel": "RAVE, root parallel",
    "root-parallel-net": "RAVE, root parallel, with filters",
}
_FOR_PUCT = ("c_puct", "fpu_reduction", "score_weight", "caution")
_FOR_UCT = tuple(field.name for field in dataclasses.fields(UctSettings))


@dataclasses.dataclass(frozen=True, kw_only=True)
class PlayerSettings(SearchSettings, UctSettings):
    selection: Literal["puct", "uct"] = "puct"
    depth: int | None = between(None, 1, MOST_DEPTH)
    """For `alphabeta`: the most moves to read ahead."""
    model: str | None = None
    visits: int | None = between(None, 1)
    seconds: float | None = between(None, 0)
    resign_below: float = between(0.03, 0, 1)
    """A win rate. With 0 the player never resigns."""
    resign_after: int = between(3, 1)
    """So many hopeless moves in a row."""
    lag: float = between(0.1, 0, 60)
    """Seconds of each move on the clock that pass outside the engine."""
    temperature: float = between(0.0, 0, 100)
    """For the policy player. 0 plays its top move, and 1 draws moves by their priors."""
    choices: int | None = between(None, 1)
    """It draws only among so many of the likeliest."""
    book: str | None = None
    """A file from `kosumi book`."""
    book_games: int = between(3, 1)
    """A move must have been played so often to be taken from the book."""
    book_corners: bool = True
    ray: str | None = None
    """The address of a Ray cluster, whose workers then evaluate and roll out the leaves."""
    workers: int | None = between(None, 1)
    """It uses only so many of them."""

    def __post_init__(self) -> None:
        check_ranges(self)
        if self.selection == "uct" and (self.uses_network or self.ray):
            raise KosumiError("UCT takes no network and no cluster: its priors are tree or uniform")
        other, names = ("PUCT", _FOR_PUCT) if self.selection == "uct" else ("UCT", _FOR_UCT)
        for name in names:
            if getattr(self, name) != getattr(PlayerSettings, name):
                raise KosumiError(f"{name} is for the players that select by {other}")
        if not self.guiding and self.filters:
            raise KosumiError("filters have no effect without guides")

    @property
    def cores(self) -> int:
        return self.trees if self.selection == "uct" else self.threads


_UCT = PlayerSettings(
    selection="uct",
    rollout_weight=1,
    priors="uniform",
    rollouts="uniform",
    last_good_reply=0,
    expansion_threshold=1,
    reuse_tree=False,
)
_RAVE = dataclasses.replace(
    _UCT, sharing="rave", exploration=0.01, equivalence=3000, prior_visits=10
)

_NO_NETWORK = PlayerSettings(rollout_weight=1, caution=None, priors="tree", c_puct=1.1)

_NAMED = {
    STRONGEST: PlayerSettings(),
    POLICY: PlayerSettings(visits=1, resign_below=0, cache=False, reuse_tree=False, memory_mb=1),
    "alphago": PlayerSettings(**dataclasses.asdict(PAPER), resign_below=0.1),
    "rollouts": dataclasses.replace(_NO_NETWORK, expansion_threshold=2),
    "montecarlo": dataclasses.replace(
        _NO_NETWORK, priors="uniform", rollouts="uniform", expansion_threshold=10**6, c_puct=8
    ),
    RANDOM: PlayerSettings(),
    ALPHABETA: PlayerSettings(),
    "uct": _UCT,
    "amaf": dataclasses.replace(_UCT, sharing="amaf", exploration=0.1),
    "smaf": dataclasses.replace(_RAVE, first_moves=30),
    "rave": _RAVE,
    "root-parallel": dataclasses.replace(_RAVE, trees=2),
    "root-parallel-net": dataclasses.replace(
        _RAVE, trees=2, guides="+".join(GUIDES), expansion_threshold=8, prior_visits=20
    ),
}


@dataclasses.dataclass(frozen=True)
class PlayerSpec:
    label: str
    kind: str
    settings: PlayerSettings
    command: tuple[str, ...] = ()
    file: ModelFile | None = None  # The model in the settings, for a machine without that path.


def parse_player(
    text: str, flags: Mapping[str, Any] | None = None, own_limit_alone: bool = False
) -> PlayerSpec:
    """The player's own settings go before `flags`, of which those that are None are not given."""
    kind, _, rest = text.partition(":")
    if kind == GTP_PROCESS:
        return PlayerSpec(text, kind, PlayerSettings(), parse_command(rest))
    level = LEVELS[nearest_level(kind)] if is_level(kind) else None
    if level is not None:
        kind = POLICY if "temperature" in level else STRONGEST
    if kind not in _NAMED:
        names = ", ".join(_NAMED)
        raise KosumiError(f"unknown player {kind!r}: choose from {names}, a rank or gtp:COMMAND")
    values = {key: value for key, value in (flags or {}).items() if value is not None}
    own = settings_in(text)
    if own_limit_alone and own.keys() & {"visits", "seconds"}:
        values = {key: values[key] for key in values.keys() - {"visits", "seconds"}}
    if level and "visits" in level.keys() & values.keys():  # The tighter limit holds.
        given = change(PlayerSettings(), {"visits": values["visits"]}).visits
        level = level | {"visits": min(level["visits"], given or level["visits"])}
    settings = change(_NAMED[kind], values | (level or {}) | own)
    return PlayerSpec(text, kind, settings)


def settings_in(text: str) -> dict[str, str]:
    """Those that follow a player's name."""
    return dict(split_setting(pair) for pair in text.partition(":")[2].split(",") if pair.strip())


def one_player(player: str | None, level: str | None) -> str | None:
    """The name from `--player` or from `--level`."""
    if player and level:
        raise KosumiError("give either --player or --level, not both")
    return nearest_level(level) if level else player


def parse_own_player(text: str, flags: Mapping[str, Any]) -> PlayerSpec:
    """Refuses a bad player or model at once, before the engine starts."""
    spec = parse_player(text, flags)
    if spec.kind == GTP_PROCESS:
        raise KosumiError("--player takes one of kosumi's own players, not another program")
    ModelFile.read(spec.settings.model)
    for path in filter(None, (spec.settings.book, spec.settings.filters)):
        if not Path(path).is_file():
            raise KosumiError(f"{path}: no such file")
    return spec


def split_setting(pair: str) -> tuple[str, str]:
    key, equals, value = (part.strip() for part in pair.partition("="))
    if not equals:
        raise KosumiError(f"{pair!r} should be key=value")
    return setting_name(key), value


def setting_name(key: str) -> str:
    return "rollout_weight" if key == "lambda" else key


def parse_command(text: str) -> tuple[str, ...]:
    """Split a command line as a shell would. No shell runs it."""
    try:
        words = shlex.split(text.replace("\\", "\\\\") if os.name == "nt" else text)
    except ValueError as error:
        raise KosumiError(f"cannot read the command {text!r}: {error}") from None
    if not words:
        raise KosumiError("the command of a GTP program is missing")
    # Debian puts GNU Go in /usr/games, which many PATHs lack.
    program = shutil.which(os.path.expanduser(words[0]))  # noqa: PTH111
    program = program or shutil.which(words[0], path="/usr/games")
    if program is None:
        raise KosumiError(f"cannot run {words[0]!r}: no such program")
    return (program, *words[1:])
