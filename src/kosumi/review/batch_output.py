"""What the `review` command makes of its reviews: paths or JSON, a player's index, and practice."""

import json
from typing import Any

from kosumi.base.errors import KosumiError
from kosumi.base.progress import say
from kosumi.review.batch import ReviewedGame, ReviewFolder
from kosumi.review.deck import Deck
from kosumi.review.findings import figures_of
from kosumi.review.player_index import PlayerIndex, colour_of

JSON_FORMAT = 1


class BatchOutput:
    """Takes each game as it is reviewed. The mistakes of `player`, if any, go into `deck`."""

    def __init__(
        self, folder: ReviewFolder, player: str | None, deck: Deck | None, as_json: bool
    ) -> None:
        self._folder, self._deck, self._as_json = folder, deck, as_json
        self._index = PlayerIndex(player) if player else None
        self._figures: list[dict[str, Any]] = []
        self.games = self._new_cards = 0

    def add(self, game: ReviewedGame) -> None:
        """Print the path of the game's report, or keep its figures for the JSON."""
        tree, review, report = game
        self.games += 1
        if self._as_json:
            files = {"report": str(report), "record": str(report.with_suffix(".sgf"))}
            facts = {"name": tree.name, "players": tree.players, **files}
            self._figures.append(facts | figures_of(review))
        else:
            print(report, flush=True)
        if self._index and (colour := colour_of(self._index.player, tree)):
            self._index.add(tree, review, colour, report.name)
            try:
                self._new_cards += self._deck.add_review(tree, review, colour) if self._deck else 0
            except KosumiError as error:  # The reviews are still worth having.
                say(f"Warning: nothing more goes into the practice deck: {error}")
                self._deck = None

    def finish(self) -> None:
        """Write the player's index, and print what is left to print."""
        player = None
        if self._index and not self._index.is_empty:
            path = self._folder.add_index(self._index.player, self._index.as_html().encode())
            player = self._index.figures() | {"index": str(path)}
            say("\n".join(self._index.conclusions()))
            if not self._as_json:
                print(path)
        if self._new_cards:
            say(f"New in the practice deck: {self._new_cards}. Run `kosumi play`, then Practice.")
        if self._as_json:
            print(json.dumps({"format": JSON_FORMAT, "games": self._figures, "player": player}))
