"""The settings file and the log of an engine that runs unattended.

Like `server`, this module imports nothing slow.
"""

import dataclasses
import logging.handlers
import tempfile
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from kosumi.base.errors import KosumiError
from kosumi.base.log import log
from kosumi.base.settings import between, change, check_fields
from kosumi.game.rules import Rules
from kosumi.players.spec import (
    STRONGEST,
    PlayerSpec,
    parse_own_player,
    parse_player,
    setting_name,
    settings_in,
)

_PATHS = ("model", "book", "filters", "log", "save_games")
_OLD_LOGS = 4
_LARGEST_FILE = 2**20


@dataclasses.dataclass(frozen=True, kw_only=True)
class BotSettings:
    """The settings of `kosumi gtp` that do not belong to its player. docs/bots.md explains them."""

    player: str = STRONGEST
    name: str = "kosumi"
    """The reply to GTP's `name`, by which some clients choose their features."""
    rules: str = "chinese"
    capture_dead: bool = False
    ponder: bool = False
    log: str | None = None
    log_mb: float = between(10.0, 0.001)
    """The limit for the log and its older parts together."""
    save_games: str | None = None

    def __post_init__(self) -> None:
        check_fields(self)
        Rules.named(self.rules)
        if not self.name.strip() or not self.name.isprintable():
            raise KosumiError("name must be one line of text")


def configure(path: Path | None, flags: Mapping[str, Any]) -> tuple[BotSettings, PlayerSpec]:
    """Return the engine's settings and its player, from a TOML file and the command line's flags.

    A flag overrides the file, unless the flag is None. Either may hold settings of the player.
    """
    in_file: dict[str, Any] = {}
    if path is not None:
        named = parse_player(flags["player"]) if flags.get("player") else None
        try:
            in_file = _read_toml(path)
            _split_settings(in_file | ({"player": named.label} if named else {}))
        except (ValueError, KosumiError) as error:
            raise KosumiError(f"{path}: {error}") from None
    given = {key: flag for key, flag in flags.items() if flag is not None}
    bot, player_values = _split_settings(in_file | given)
    spec = parse_own_player(bot.player, player_values)
    if "player" not in given:  # Flags also override settings after the player's name in the file.
        twice = given.keys() & settings_in(bot.player)
        overruled = change(spec.settings, {key: given[key] for key in twice})
        spec = dataclasses.replace(spec, settings=overruled)
    return bot, spec


def _read_toml(path: Path) -> dict[str, Any]:
    """Read a settings file, with its paths made absolute."""
    with path.open("rb") as file:
        if len(data := file.read(_LARGEST_FILE + 1)) > _LARGEST_FILE:
            raise KosumiError("larger than the limit of 1 MB for settings")
    is_wide = data.startswith((b"\xff\xfe", b"\xfe\xff"))  # Windows PowerShell writes UTF-16.
    table = tomllib.loads(data.decode("utf-16" if is_wide else "utf-8-sig"))
    values = {setting_name(key.replace("-", "_")): value for key, value in table.items()}
    # Paths start from the file's folder, since a client may start the engine in any folder.
    places = {key: Path(str(values[key])).expanduser() for key in _PATHS if key in values}
    return values | {key: path.parent.resolve() / place for key, place in places.items()}


def _split_settings(values: Mapping[str, Any]) -> tuple[BotSettings, dict[str, Any]]:
    """Check the values, and separate the engine's own settings from those of its player."""
    own = {field.name for field in dataclasses.fields(BotSettings)}
    player_values = {key: values[key] for key in values if key not in own}
    bot = change(BotSettings(), {key: values[key] for key in own & values.keys()})
    change(parse_player(bot.player).settings, player_values, others=own)
    parse_player(bot.player, player_values)  # This refuses a setting that the player does not use.
    return bot, player_values


def open_outputs(settings: BotSettings) -> None:
    """Open the log, and find out now whether the games can be saved."""
    if settings.save_games:
        Path(settings.save_games).mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=settings.save_games).close()
    if settings.log:
        Path(settings.log).parent.mkdir(parents=True, exist_ok=True)
        part = int(settings.log_mb * 2**20 / (_OLD_LOGS + 1))
        handler = logging.handlers.RotatingFileHandler(
            settings.log, "a", part, _OLD_LOGS, "utf-8", errors="replace"
        )
        handler.setFormatter(logging.Formatter("%(asctime)s %(process)d %(message)s"))
        log.addHandler(handler)
        log.setLevel(logging.INFO)
        logging.raiseExceptions = False  # A full disk must not stop the game.
