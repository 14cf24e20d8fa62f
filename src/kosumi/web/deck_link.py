"""What joins a tab to the practice deck: its reviews fill the deck, and it shows what is due."""

import math

from kosumi.game.notation import COLOUR_NAMES, Colour
from kosumi.records.tree import MoveTree
from kosumi.review.deck import Deck, mistakes_to_practise, player_name
from kosumi.review.review import Review
from kosumi.web.game_session import USER_NAME
from kosumi.web.library import Library
from kosumi.web.messages import Message
from kosumi.web.practice_session import PracticeSession
from kosumi.web.saved_games import REVIEW_SUFFIX
from kosumi.web.session import Session, TabContext
from kosumi.web.study_session import StudySession

_RECOUNT_SECONDS = 60.0  # How often the cards that are due are counted, if nothing happens.


class DeckLink:
    """Follows one tab's session, and keeps the page up to date about the deck."""

    def __init__(self, context: TabContext, deck: Deck, library: Library) -> None:
        self._context, self._deck, self._library = context, deck, library
        self._offer: _Offer | None = None
        self._counted_at = -math.inf

    def do_choose_user(self, colour: Colour, is_user: bool) -> None:
        """Put one player's mistakes in the reviewed game into the deck, or take them out."""
        if self._offer:
            self._offer.choose(colour, is_user)
            self._show()

    def follow(self, session: Session | None, name: str, has_acted: bool) -> None:
        """Take up a review as soon as it is finished. `name` is that of the session's file."""
        study = session if isinstance(session, StudySession) else None
        review = study.review if study and study.review and study.review.is_finished else None
        if review is not (self._offer and self._offer.review):
            self._offer, self._counted_at = None, -math.inf
            if study and review:
                game = self._library.summary(name.removesuffix(REVIEW_SUFFIX)).state
                given_moves = game.given_moves if game else 0
                self._offer = _Offer(self._deck, study.tree, review, given_moves)
                self._offer.recognise_user()
        is_old = self._deck.now() > self._counted_at + _RECOUNT_SECONDS
        if is_old or (has_acted and isinstance(session, PracticeSession)):
            self._show()

    def _show(self) -> None:
        self._counted_at = now = self._deck.now()
        self._context.show("due", sum(card.due <= now for card in self._deck.read()[0].values()))
        self._context.show("deck_offer", self._offer.view() if self._offer else [])


class _Offer:
    """One finished review, of which the deck may take one player's mistakes.

    The first `given_moves` moves are those of a record from which the user played on.
    """

    def __init__(self, deck: Deck, tree: MoveTree, review: Review, given_moves: int) -> None:
        self.review, self._deck, self._tree, self._given_moves = review, deck, tree, given_moves
        self._keys = {
            colour: list(mistakes_to_practise(review, colour, given_moves))
            for colour in COLOUR_NAMES.values()
        }
        self._user: Colour | None = None

    def recognise_user(self) -> None:
        """Add a player's mistakes unasked, if the deck knows that player's name and no other."""
        known = {USER_NAME, *(card.player for card in self._deck.read()[0].values())} - {""}
        users = [colour for colour in self._keys if player_name(self._tree, colour) in known]
        if len(users) == 1:
            self._user = users[0]
            self._deck.add_review(self._tree, self.review, self._user, self._given_moves)

    def choose(self, colour: Colour, is_user: bool) -> None:
        """Add that player's mistakes to the deck, or take them out again."""
        if is_user:
            self._deck.add_review(self._tree, self.review, colour, self._given_moves)
        for key in self._keys[colour]:
            self._deck.set_removed(key, not is_user)
        self._user = colour if is_user else None

    def view(self) -> list[Message]:
        """Describe each player who may be the user, and has a mistake to practise."""
        return [
            {
                "colour": colour,
                "name": player_name(self._tree, colour) or colour.title(),
                "in_deck": sum(bool(c and not c.is_removed) for c in map(self._deck.card, keys)),
            }
            for colour, keys in self._keys.items()
            if keys and self._user in (None, colour)
        ]
