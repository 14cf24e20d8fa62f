"""The output folder of a match, from which an interrupted match can go on.

The folder has one SGF file for each game, the summary `match.json`, and the journal `match.jsonl`.
The journal's first line says which match this is, and each later line is the outcome of a game.
A game's line is written before its file, and the game counts as played only if both are there.
So wherever the program is killed, a game is either kept whole or played again.
"""

import dataclasses
import hashlib
import json
import os
from pathlib import Path
from typing import Any

import msgspec

from kosumi.arena.match import Match
from kosumi.arena.match_game import GameOutcome
from kosumi.base.errors import KosumiError
from kosumi.base.files import write_atomically
from kosumi.base.progress import say
from kosumi.nn.model_file import model_path

FORMAT = 1


class _Header(msgspec.Struct):
    format: int
    conditions: dict[str, Any]


class MatchFolder:
    """Reads and writes a match's folder. The caller holds the folder's lock meanwhile."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._journal, self._summary = path / "match.jsonl", path / "match.json"
        self._conditions: dict[str, Any] = {}
        self._outcomes: dict[int, GameOutcome] = {}
        if self._journal.exists():
            self._read_journal()
        elif self._summary.exists() or any(path.glob("game-*.sgf")):
            raise KosumiError(f"{path}: holds another match's games: choose a new folder")

    def _read_journal(self) -> None:
        # The last piece is empty, or is a line that a crash cut short.
        first, *lines = self._journal.read_bytes().split(b"\n")
        try:
            header = msgspec.json.decode(first, type=_Header)
            if header.format > FORMAT:
                raise KosumiError(f"{self._journal}: written by a newer kosumi: upgrade to use it")
            outcomes = [msgspec.json.decode(line, type=GameOutcome) for line in lines[:-1]]
        except (msgspec.DecodeError, UnicodeError) as error:
            raise KosumiError(f"{self._journal}: damaged, or not a match: {error}") from None
        self._conditions = header.conditions
        self._outcomes = {each.number: each for each in outcomes if self._record(each).exists()}

    @property
    def seed(self) -> int | None:
        """The seed of the match that was begun here, if there is one."""
        return self._conditions.get("seed")

    def resume(self, match: Match) -> None:
        """Give the match the games that are here, or refuse if they are another match's."""
        conditions = _conditions_of(match)
        changed = [
            name for name, value in self._conditions.items() if conditions.get(name) != value
        ]
        if changed and any(self._path.glob("game-*.sgf")):
            raise KosumiError(
                f"{self._path}: holds another match, which differs in {', '.join(changed)}: "
                "repeat its command to go on with it, or choose a new folder"
            )
        match.outcomes = list(self._outcomes.values())
        lines = [_Header(FORMAT, conditions), *match.outcomes]
        write_atomically(self._journal, msgspec.json.Encoder().encode_lines(lines))
        if match.outcomes:
            state = "is already finished" if match.is_finished else "goes on"
            say(f"The match in {self._path} {state}, after {len(match.outcomes):,} games.")

    def save_game(self, outcome: GameOutcome) -> None:
        """Add a finished game to the journal, and write its record."""
        with self._journal.open("ab") as file:
            file.write(msgspec.json.encode(dataclasses.replace(outcome, sgf="")) + b"\n")
            file.flush()
            os.fsync(file.fileno())
        write_atomically(self._record(outcome), outcome.sgf.encode())

    def save_summary(self, text: str) -> None:
        """Write `match.json`."""
        write_atomically(self._summary, text.encode())

    def _record(self, outcome: GameOutcome) -> Path:
        return self._path / f"game-{outcome.number:04}.sgf"


def _conditions_of(match: Match) -> dict[str, Any]:
    """Return what decides the games, as JSON would give it back. Where they run is left out."""
    conditions = dataclasses.asdict(match.settings)
    del conditions["timeout"]
    conditions["players"] = [player.label for player in match.players]
    for name in ("visits", "seconds", "threads"):
        conditions[name] = [getattr(player.settings, name) for player in match.players]
    models = (model_path(player.settings.model) for player in match.players)
    conditions["models"] = [hashlib.sha256(model.read_bytes()).hexdigest() for model in models]
    files = [player.source[0] for player in match.players if isinstance(player.source, tuple)]
    if files:
        conditions["code"] = [hashlib.sha256(file.read_bytes()).hexdigest() for file in files]
    return json.loads(json.dumps(conditions))
