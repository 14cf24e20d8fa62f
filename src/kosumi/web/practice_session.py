"""Practice: the cards of the deck are asked one at a time."""

import contextlib

import msgspec

from kosumi.base.errors import KosumiError
from kosumi.game.game import Game, after_move
from kosumi.mcts.settings import Stop
from kosumi.records.sgf import write_sgf
from kosumi.review.attempts import Attempt, judge_attempt
from kosumi.review.deck import Card, Deck
from kosumi.review.findings import loss_text
from kosumi.web.messages import Message
from kosumi.web.session import Session, TabContext, board_view


class PracticeSession(Session):
    """One card on the board, or none if nothing is due. Only the first answer to a card counts."""

    _card: Card | None
    _is_answered: bool  # Whether the deck has recorded an answer to the card.
    _move: str | None  # The user's try.
    _attempt: Attempt | None  # The verdict on it.

    def __init__(self, context: TabContext, deck: Deck) -> None:
        self._context, self._deck = context, deck
        self._seen: dict[str, None] = {}  # The keys of the cards shown so far, the latest last.
        self._is_ahead = False  # Whether cards are asked before they are due.
        self._unusable: set[str] = set()
        self._removed = ""  # The key of the card that has just been removed.
        self._choose_card()

    def view(self) -> Message:
        card, shows_try = self._card, self._move and not self._is_revealed
        game = after_move(self._game, self._move) if self._move and shows_try else self._game
        cards, unreadable = self._deck.read()
        now, dues = self._deck.now(), [each.due for each in cards.values()]
        this = cards.get(self._key)
        return board_view(game) | {
            "session": "practice",
            "players": {"black": "Black", "white": "White"},
            "card": card and self._question(card),
            "move": self._move,
            "attempt": msgspec.to_builtins(self._attempt),
            "answer": self._answer(card) if card and self._is_revealed else None,
            "returns_in": this.due - now if this and self._is_answered else None,
            "count": len(cards),
            "due": sum(due <= now for due in dues),
            "next_in": min((due - now for due in dues if due > now), default=None),
            "can_put_back": bool(self._removed),
            "unreadable": len({*unreadable, *self._unusable}),
            "folder": str(self._deck.folder),
        }

    def saved(self) -> bytes:
        return write_sgf(self._game).encode()

    def exported(self) -> bytes:
        return self.saved()

    def do_play(self, move: str) -> None:
        """Try a move in the card's position."""
        if not self._card or self._move or self._is_revealed:
            raise KosumiError("no position is waiting for a move")
        self._move = after_move(self._game, move).moves[-1][1]

    def do_try_again(self) -> None:
        """Take the try back, and hide the answer."""
        self._move, self._attempt, self._is_revealed = None, None, False

    def do_reveal(self) -> None:
        """Show the answer. Before any try, that counts as a miss."""
        if self._card:
            self._is_revealed = True
            self._record(is_solved=False)

    def do_next_card(self, is_ahead: bool = False) -> None:
        """Go on to another card. With `is_ahead`, go once through those that are not yet due."""
        if is_ahead:
            self._is_ahead, self._seen = True, {}
        self._removed = ""
        self._choose_card()

    def do_remove_card(self) -> None:
        """Take this card out of the deck, and go on to another."""
        if self._card:
            self._deck.set_removed(self._key, True)
            self._removed = self._key
            self._choose_card()

    def do_put_back(self) -> None:
        """Undo the removal of the last card."""
        if self._removed:
            self._deck.set_removed(self._removed, False)
            self._removed = ""
            if not self._card:
                self._choose_card()

    def think(self, stop: Stop) -> bool:
        if not (self._card and self._move) or self._attempt or self._is_revealed:
            return False
        judge, mistake = self._context.review_judge, self._card.mistake
        if attempt := judge_attempt(judge, self._game, mistake, self._move, stop):
            self._attempt, self._is_revealed = attempt, attempt.is_solved
            try:
                self._record(attempt.is_solved)
            finally:
                self._context.send({"view": self.view()})
        return True

    def _record(self, is_solved: bool) -> None:
        if not self._is_answered:
            self._deck.answer(self._key, is_solved)
            self._is_answered = True

    def _choose_card(self) -> None:
        """Show the next card: repetitions before new cards, and skipped ones last of all."""
        cards, now = self._deck.read()[0], self._deck.now()
        seen = {key: place for place, key in enumerate(self._seen)}

        def order(key: str) -> tuple[float, ...]:
            card = cards[key]
            newness = (not card.answers, card.due, -int(card.added), -card.mistake.points_lost)
            return card.due > now, seen.get(key, -1), *newness

        self._key, self._card, self._game, self._is_answered = "", None, Game(9), False
        self.do_try_again()
        for key in sorted(cards, key=order):
            if cards[key].due <= now or (self._is_ahead and key not in seen):
                with contextlib.suppress(KosumiError):
                    self._game, self._card, self._key = cards[key].game(), cards[key], key
                    self._seen.pop(key, None)
                    self._seen[key] = None
                    return
                self._unusable.add(key)
        self._is_ahead = False

    def _question(self, card: Card) -> Message:
        return {
            "colour": card.mistake.colour,
            "source": f"Move {card.mistake.number} of {card.source}",
            "was_missed": bool(card.answers) and not card.answers[-1][1],
        }

    def _answer(self, card: Card) -> Message:
        words = {"loss_text": loss_text(card.mistake), "judge": card.judge}
        return msgspec.to_builtins(card.mistake) | words
