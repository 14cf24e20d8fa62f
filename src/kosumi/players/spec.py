"""Players as users name them, such as `rave`, `kosumi:visits=800`, `model.zip` or `gtp:COMMAND`.

This module turns such text into a `PlayerSpec`, from which `registry.py` builds the player. It
does not load Numba, so a mistake is reported before anything slow starts.
"""

import dataclasses
import os
import re
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from kosumi.base.errors import KosumiError
from kosumi.base.settings import between, change, check_fields
from kosumi.game.rules import Rules
from kosumi.mcts.settings import GUIDES, MOST_DEPTH, PAPER, SearchSettings, UctSettings
from kosumi.nn.catalogue import OFFERS, installed_models
from kosumi.nn.model_file import ModelFile, is_katago_file, model_path
from kosumi.players.applicable_settings import (
    SETTINGS_BY_METHOD,
    SHARED_FLAGS,
    check_conditions,
    check_names,
)
from kosumi.players.levels import LEVELS, is_level, nearest_level

STRONGEST, POLICY, RANDOM, ALPHABETA = "kosumi", "policy", "random", "alphabeta"
GTP_PROCESS, GNU_GO, PYTHON = "gtp", "gnugo", "python"
_PYTHON_PLAYER = re.compile(r"(?P<player>(?P<path>.+\.py)(?::(?P<name>\w*))?)(?::(?P<rest>.*))?")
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


@dataclasses.dataclass(frozen=True, kw_only=True)
class PlayerSettings(SearchSettings, UctSettings):
    """The settings of any player. `applicable_settings.py` says which of them each player takes."""

    selection: Literal["puct", "uct"] = "puct"
    """The rule by which a tree search chooses the move to simulate."""
    depth: int | None = between(None, 1, MOST_DEPTH)
    """The most moves that `alphabeta` reads ahead."""
    model: str | None = None
    """The path of a model file. The default is the shipped model."""
    visits: int | None = between(None, 1)
    """The most simulations for one move."""
    seconds: float | None = between(None, 0)
    """The most seconds for one move."""
    resign_below: float = between(0.03, 0, 1)
    """The win rate below which the player considers resigning. With 0 it never resigns."""
    resign_after: int = between(3, 1)
    """For how many of its moves in a row the win rate must be that low."""
    lag: float = between(0.1, 0, 60)
    """The seconds that the clock is charged for each move beyond the engine's thinking time."""
    temperature: float = between(0.0, 0, 100)
    """With 0, `policy` plays its top move. With 1, it samples moves by their priors."""
    choices: int | None = between(None, 1)
    """How many of the likeliest moves `policy` samples from. The default is all of them."""
    book: str | None = None
    """The path of an opening book, made by `kosumi book`."""
    book_games: int = between(3, 1)
    """How often a move must have been played for the player to take it from the book."""
    book_corners: bool = True
    """Whether to use the book's corner sequences as well as its whole-board openings."""
    ray: str | None = None
    """The address of a Ray cluster, whose workers then evaluate and roll out the leaves."""
    workers: int | None = between(None, 1)
    """The most workers of that cluster to use."""

    def __post_init__(self) -> None:
        check_fields(self)
        if self.selection == "uct" and (self.uses_network or self.ray):
            raise KosumiError("UCT takes no network and no cluster: its priors are tree or uniform")
        _ = self.guiding  # This refuses the name of an unknown guide.

    @property
    def cores(self) -> int:
        """The number of processor cores that the player's search keeps busy."""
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

_PRESETS = {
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
    """All that is needed to build a player. It is plain data, so it can go to another process."""

    label: str  # The player's name in results and records.
    kind: str  # The name of a built-in player, GTP_PROCESS or PYTHON.
    settings: PlayerSettings
    command: tuple[str, ...] = ()  # The command line of a GTP program.
    file: ModelFile | None = None  # The model's contents, for a machine that lacks its path.
    # For PYTHON: a file and a name in it. Within one process, the function or Engine itself.
    source: object = None


def parse_player(
    text: str,
    flags: Mapping[str, Any] | None = None,
    in_match: bool = False,
    rules: Rules = Rules(),
) -> PlayerSpec:
    """Return the player that `text` names, or raise `KosumiError` if it or a setting is wrong.

    `flags` are settings from the command line or a file, with None for those that were not given.
    The settings in `text` override them. In a match, a player gets only the flags that it can use,
    and one that has its own `visits` or `seconds` gets neither flag. `rules` are for `gnugo`.
    """
    name, rest = _split_player(text)
    if name == GTP_PROCESS:
        return PlayerSpec(text, name, PlayerSettings(), parse_command(rest))
    own = settings_in(text)
    if name == GNU_GO:
        check_names(name, GNU_GO, own)
        command = _gnu_go_command(own.get("level", "10"), rules)
        return PlayerSpec(text, GTP_PROCESS, PlayerSettings(), command)
    source = _python_source(name)
    kind, implied = (PYTHON, {}) if source else _resolve_name(name)
    preset = _PRESETS.get(kind, PlayerSettings())
    given = {key: value for key, value in (flags or {}).items() if value is not None}
    uses_uct = (given | own).get("selection", preset.selection) == "uct"
    method = kind if kind in (POLICY, ALPHABETA, RANDOM, PYTHON) else "uct" if uses_uct else "puct"
    must_apply = [*own, *(key for key in given if key not in SHARED_FLAGS)]
    check_names(name, method, must_apply)
    if in_match:
        limits = {"visits", "seconds"}
        usable = {*SETTINGS_BY_METHOD[method]} - (limits if limits & own.keys() else set())
        given = {key: value for key, value in given.items() if key in usable}
    if (
        "visits" in implied.keys() & given.keys()
    ):  # A flag may lower a level's visits, not raise them.
        visits = change(PlayerSettings(), {"visits": given["visits"]}).visits
        implied = implied | {"visits": min(implied["visits"], visits or implied["visits"])}
    settings = change(preset, given | implied | own)
    if is_level(name) and "model" not in own and is_katago_file(model_path(settings.model)):
        settings = dataclasses.replace(settings, model=None)  # Its rank would not hold otherwise.
    check_conditions(name, settings, must_apply)
    return PlayerSpec(text, kind, settings, source=source)


def _python_source(player: str) -> tuple[Path, str] | None:
    """Return the file and the name in `FILE.py:NAME`, or None for another kind of player."""
    if not (found := _PYTHON_PLAYER.fullmatch(player)):
        return None
    path = found["path"]
    if not _is_file(path):
        raise KosumiError(f"{path}: no such file")
    if not found["name"]:
        raise KosumiError(f"{path}: name its function or Engine too, as in {path}:NAME")
    return Path(path).expanduser().absolute(), found["name"]


def _resolve_name(name: str) -> tuple[str, dict[str, Any]]:
    """Return the built-in player behind a name, a rank or a path, and the settings it implies."""
    if name in _PRESETS:
        return name, {}
    if is_level(name):
        level = LEVELS[nearest_level(name)]
        return POLICY if "temperature" in level else STRONGEST, level
    is_path = _is_file(name) or Path(name).suffix or Path(name).name != name
    if is_path or name in OFFERS or name in installed_models():
        return STRONGEST, {"model": os.path.expanduser(name)}  # noqa: PTH111
    raise KosumiError(
        f"unknown player {name!r}: choose from {', '.join(_PRESETS)}, {GNU_GO}, a rank, "
        "a model, FILE.py:NAME, or gtp:COMMAND"
    )


def _split_player(text: str) -> tuple[str, str]:
    """Split the name from what follows its colon. A model's path may have colons of its own."""
    name, _, rest = text.partition(":")
    if name not in (*_PRESETS, GTP_PROCESS, GNU_GO):
        if python := _PYTHON_PLAYER.fullmatch(text):
            return python["player"], python["rest"] or ""
        for end in (at for at, letter in enumerate(f"{text}:") if letter == ":"):
            if _is_file(text[:end]):
                return text[:end], text[end + 1 :]
    return name, rest


def _is_file(text: str) -> bool:
    # Unlike pathlib's, these functions accept any text, however long or odd.
    return os.path.isfile(os.path.expanduser(text))  # noqa: PTH111, PTH113


def _gnu_go_command(level: str, rules: Rules) -> tuple[str, ...]:
    """Return the command line on which GNU Go plays at `level` and follows `rules`."""
    if level not in map(str, range(11)):
        raise KosumiError(f"level must be a whole number from 0 to 10, not {level!r}")
    return (
        *parse_command(f"gnugo --mode gtp --level {level}"),
        "--chinese-rules" if rules.scoring == "area" else "--japanese-rules",
        "--simple-ko" if rules.ko == "simple" else f"--{rules.ko}-superko",
        "--allow-suicide" if rules.suicide else "--forbid-suicide",
        *(["--capture-all-dead"] if rules.dead_stones == "captured" else []),
    )


def settings_in(text: str) -> dict[str, str]:
    """Return the settings that follow a player's name, with their values still as text."""
    return dict(split_setting(pair) for pair in _split_player(text)[1].split(",") if pair.strip())


def with_settings(text: str, values: Mapping[str, object]) -> str:
    """Return the text that names the same player with `values` added to its settings."""
    pairs = (f"{name}={value}" for name, value in {**settings_in(text), **values}.items())
    return f"{_split_player(text)[0]}:{','.join(pairs)}"


def player_or_level(player: str | None, level: str | None) -> str | None:
    """Return the player that `--player` or `--level` names, and refuse both together."""
    if player and level:
        raise KosumiError("give either --player or --level, not both")
    return nearest_level(level) if level else player


def parse_own_player(text: str, flags: Mapping[str, Any]) -> PlayerSpec:
    """Parse one of kosumi's own players, and check its files now, before the engine starts."""
    spec = parse_player(text, flags)
    if spec.kind == GTP_PROCESS:
        raise KosumiError("this command takes one of kosumi's own players, not another program")
    check_files(spec.settings)
    return spec


def check_files(settings: PlayerSettings) -> None:
    """Refuse a missing or damaged model, a missing book, or missing filters."""
    ModelFile.read(settings.model)
    for path in filter(None, (settings.book, settings.filters)):
        if not Path(path).is_file():
            raise KosumiError(f"{path}: no such file")


def split_setting(pair: str) -> tuple[str, str]:
    """Split `key=value` into the name of the setting and its value."""
    key, equals, value = (part.strip() for part in pair.partition("="))
    if not equals:
        raise KosumiError(f"{pair!r} should be key=value")
    return setting_name(key), value


def setting_name(key: str) -> str:
    """Return the field that a user's spelling means. `lambda` is a keyword in Python."""
    return "rollout_weight" if key == "lambda" else key.replace("-", "_")


def parse_command(text: str) -> tuple[str, ...]:
    """Split a command line as a shell would, and find its program. No shell runs it."""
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
