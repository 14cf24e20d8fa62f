"""Saving the games that the engine plays as SGF files."""

import datetime
import secrets
from pathlib import Path

import kosumi
from kosumi.base.files import write_atomically
from kosumi.base.log import report_failure
from kosumi.game.game import Game
from kosumi.game.notation import Colour
from kosumi.records.sgf import write_sgf


class GameSaver:
    """Saves one game. Its file is rewritten after each move, so a crash loses at most one."""

    def __init__(self, folder: str | None) -> None:
        self._folder = folder
        self._path: Path | None = None
        self._properties: dict[str, str] = {}
        self._result = ""
        self._sgf_at_result = ""  # The result holds only while the game is still this one.

    def note_move(self, colour: Colour) -> None:
        """Note that the engine has moved. Only games in which it has played are saved."""
        self._properties[f"P{colour[0].upper()}"] = f"kosumi {kosumi.__version__}"
        if self._folder and not self._path:
            now = datetime.datetime.now(datetime.UTC)
            self._path = Path(self._folder, f"{now:%Y-%m-%d-%H%M%S}-{secrets.token_hex(3)}.sgf")
            self._properties["DT"] = f"{now:%Y-%m-%d}"

    def note_result(self, game: Game, result: str) -> None:
        """Note the result of the game as it stands."""
        self._result, self._sgf_at_result = result, write_sgf(game)

    def needs_result(self, game: Game) -> bool:
        """Return whether the game is to be saved and is over, but has not been counted."""
        return bool(self._path) and game.is_over and self._sgf_at_result != write_sgf(game)

    def save(self, game: Game) -> None:
        """Write the file. A failure is reported, and does not stop the game."""
        if not self._path:
            return
        ending = {"RE": self._result} if self._sgf_at_result == write_sgf(game) else {}
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self._path, write_sgf(game, **self._properties, **ending).encode())
        except OSError as error:
            report_failure("saving the game", error)
