"""Keeping each game that the engine plays, as SGF."""

import datetime
import secrets
from pathlib import Path

import kosumi
from kosumi.base.files import write_atomically
from kosumi.base.log import report_failure
from kosumi.game.game import Game
from kosumi.game.notation import Colour
from kosumi.records.sgf import write_sgf


class Archive:
    """For one game. Its file is written anew as it goes on, so a crash loses a move at most."""

    def __init__(self, folder: str | None) -> None:
        self._folder = folder
        self._path: Path | None = None
        self._properties: dict[str, str] = {}
        self._result = self._ended = ""  # And the game as it stood then, in SGF.

    def note_move(self, colour: Colour) -> None:
        """The engine has moved, so the game is one to keep."""
        self._properties[f"P{colour[0].upper()}"] = f"kosumi {kosumi.__version__}"
        if self._folder and not self._path:
            now = datetime.datetime.now(datetime.UTC)
            self._path = Path(self._folder, f"{now:%Y-%m-%d-%H%M%S}-{secrets.token_hex(3)}.sgf")
            self._properties["DT"] = f"{now:%Y-%m-%d}"

    def note_result(self, game: Game, result: str) -> None:
        self._result, self._ended = result, write_sgf(game)

    def lacks_a_count(self, game: Game) -> bool:
        return bool(self._path) and game.is_over and self._ended != write_sgf(game)

    def save(self, game: Game) -> None:
        if not self._path:
            return
        ending = {"RE": self._result} if self._result and self._ended == write_sgf(game) else {}
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self._path, write_sgf(game, **self._properties, **ending).encode())
        except OSError as error:
            report_failure("saving the game", error)
