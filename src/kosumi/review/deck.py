"""The practice deck: a player's own mistakes, which come back by spaced repetition.

Each card is a file of its own, so damage to one costs no other. Any number of threads and
processes may use a deck at once. docs/formats.md describes the files.
"""

import contextlib
import hashlib
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated

import filelock
import msgspec
import numpy as np
import platformdirs

from kosumi.base.errors import KosumiError
from kosumi.base.files import write_atomically
from kosumi.game.game import Game, after_move
from kosumi.game.notation import Colour
from kosumi.records.sgf import write_sgf
from kosumi.records.tree import MoveTree
from kosumi.review.findings import findings_of
from kosumi.review.mistakes import MoveEvaluation
from kosumi.review.review import Review

FORMAT = 1
FOLDER_NAME = "deck"  # Within the folder of saved games.
MOST_CARDS_PER_GAME = 8

_HOUR, _DAY = 3600, 86_400
# The seconds until a card is due again, by its box in Leitner's system. A miss sends it to the
# first. The days are cut short, so that "tomorrow" does not depend on the time of day.
_INTERVALS = (600, *(days * _DAY - 6 * _HOUR for days in (1, 3, 7, 21, 60, 180)))
_BOX_OF_NEW_CARD = 1
_LOCK_SECONDS = 30

_Time = Annotated[float, msgspec.Meta(ge=0, le=10**11)]  # Seconds since 1970.


def default_games_folder() -> Path:
    """Return where the board saves its games unless it is told otherwise."""
    return platformdirs.user_data_path("kosumi", appauthor=False) / "games"


class _Version(msgspec.Struct):
    format: int


class Card(_Version, kw_only=True):
    """One position, with the mistake that was made there, and the answers given since."""

    position: str  # The game up to the mistake, as SGF.
    mistake: MoveEvaluation
    player: str  # The name in the record, or "" if it has none.
    source: str  # The game's title and date.
    judge: str
    is_judge_strong: bool
    added: _Time
    answers: list[tuple[_Time, bool]] = []  # When each was given, and whether it was right.
    is_removed: bool = False  # The file stays, or the next review would add the card again.

    @property
    def due(self) -> float:
        """When the card should next be asked. A right answer before then does not put it off."""
        box, due = _BOX_OF_NEW_CARD, 0.0
        for answered, is_solved in self.answers:
            if not is_solved or answered >= due:
                box = min(box + 1, len(_INTERVALS) - 1) if is_solved else 0
                due = answered + _INTERVALS[box]
        return due

    def game(self) -> Game:
        """Return the position. Raises `KosumiError` if it, or the mistake's fit, is damaged."""
        game = Game.from_sgf(self.position).copy(self.mistake.colour)
        for line in (self.mistake.played, self.mistake.better):
            after_move(game, line[0] if line else "")
        return game


class Deck:
    """The cards in a folder, by key. With no folder, it is the deck that `kosumi play` uses.

    A method that writes raises `KosumiError` if it cannot.
    """

    def __init__(self, folder: Path | None = None, now: Callable[[], float] = time.time) -> None:
        self.folder, self.now = folder or default_games_folder() / FOLDER_NAME, now

    def read(self) -> tuple[dict[str, Card], list[str]]:
        """Return the cards that are not removed, and the keys of the files that cannot be read."""
        found = {path.stem: self.card(path.stem) for path in sorted(self.folder.glob("*.json"))}
        cards = {key: card for key, card in found.items() if card and not card.is_removed}
        return cards, [key for key, card in found.items() if not card]

    def card(self, key: str) -> Card | None:
        """Return a card, or None if its file is missing, damaged or from a newer kosumi."""
        with contextlib.suppress(OSError, ValueError, RecursionError):
            card = msgspec.json.decode(self._path(key).read_bytes(), type=Card)
            return card if card.format <= FORMAT else None
        return None

    def add_review(
        self, tree: MoveTree, review: Review, colour: Colour, given_moves: int = 0
    ) -> int:
        """Add the mistakes of one player that mattered most, and return how many cards are new.

        A position that the deck already has keeps its answers. A strong judge overrules what a weak
        one said of the same game. The first `given_moves` moves were not the player's own.
        """
        mistakes, added = mistakes_to_practise(review, colour, given_moves), 0
        source = ", ".join(filter(None, [tree.title, tree.fact("DT")]))
        with self._locked():
            for key, mistake in mistakes.items():
                card = Card(
                    format=FORMAT,
                    position=write_sgf(review.games[mistake.number - 1]),
                    mistake=mistake,
                    player=player_name(tree, colour),
                    source=source,
                    judge=review.judge,
                    is_judge_strong=review.is_judge_strong,
                    added=self.now(),
                )
                added += self._add(key, card)
            if review.is_judge_strong:
                self._remove_unconfirmed(review, colour)
        return added

    def answer(self, key: str, is_solved: bool) -> None:
        """Record an answer, which decides when the card comes back."""
        with self._locked():
            if card := self.card(key):
                card.answers.append((self.now(), is_solved))
                self._write(key, card)

    def set_removed(self, key: str, is_removed: bool) -> None:
        """Take a card out of the deck, or put it back."""
        with self._locked():
            if card := self.card(key):
                self._write(key, msgspec.structs.replace(card, is_removed=is_removed))

    def _add(self, key: str, card: Card) -> bool:
        path = self._path(key)
        if old := self.card(key):
            if card.is_judge_strong and not old.is_judge_strong:
                card.added, card.answers, card.is_removed = old.added, old.answers, old.is_removed
                self._write(key, card)
            return False
        if path.exists():
            with contextlib.suppress(ValueError, RecursionError):
                if msgspec.json.decode(path.read_bytes(), type=_Version).format > FORMAT:
                    return False
            path.rename(path.with_suffix(f".{self.now():.0f}.damaged"))
        self._write(key, card)
        return True

    def _remove_unconfirmed(self, review: Review, colour: Colour) -> None:
        listed = {mistake.number for mistake in review.mistakes}
        for number, (mover, move) in enumerate(review.moves, 1):
            if mover == colour and number not in listed:
                card = self.card(key := key_of(review.games[number - 1]))
                if card and not card.is_judge_strong and card.mistake.played[:1] == (move,):
                    self._write(key, msgspec.structs.replace(card, is_removed=True))

    def _write(self, key: str, card: Card) -> None:
        write_atomically(self._path(key), msgspec.json.encode(card) + b"\n")

    def _path(self, key: str) -> Path:
        return self.folder / f"{key}.json"

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with filelock.FileLock(self.folder / ".lock", _LOCK_SECONDS):
                yield
        except OSError as error:
            cause = error.strerror or "another program has locked it"
            raise KosumiError(f"cannot write the practice deck in {self.folder}: {cause}") from None


def mistakes_to_practise(
    review: Review, colour: Colour, given_moves: int = 0
) -> dict[str, MoveEvaluation]:
    """Return a player's most important findings by their keys. A run of moves counts once."""
    if review.stored_format == 1:  # Those reviews often blamed good moves.
        return {}
    mistakes = [f.mistake for f in findings_of(review, colour) if f.mistake.number > given_moves]
    return {key_of(review.games[m.number - 1]): m for m in mistakes[:MOST_CARDS_PER_GAME]}


def player_name(tree: MoveTree, colour: Colour) -> str:
    """Return a player's name without the rank, or "" if the record gives none."""
    name = tree.fact(f"P{colour[0].upper()}")
    return "" if name.lower() in ("black", "white") else name


def key_of(game: Game) -> str:
    """Return the name of a position's card, which depends on the stones and the player to move."""
    stones = np.asarray(game, np.int8).tobytes()
    return hashlib.sha256(stones + game.to_play.encode()).hexdigest()[:16]
