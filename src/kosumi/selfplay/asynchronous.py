"""Asynchronous self-play: threads keep playing, and a new game takes the slot of each that ends.

A GPU needs hundreds of positions in each call. With jobs of a fixed number of games, it would be
nearly idle while the last games of each job were played out.
"""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Self

from kosumi.dataset.corpus import Corpus
from kosumi.selfplay.batched_games import GameBatch
from kosumi.selfplay.resignation import NEVER
from kosumi.selfplay.starts import Start

_SECONDS_BETWEEN_POLLS = 0.05


class AsynchronousGames:
    """Plays each batch in a thread of its own, from its starts, while a `with` block lasts.

    The threads pause whenever twice `games` finished games are waiting to be taken.

    `ended` holds those games, and `unfinished` holds games to go on with before any new one begins.
    After the block they hold all that was not taken, so that a later block can be given them.
    """

    def __init__(
        self,
        batches: Sequence[tuple[GameBatch, Iterator[Start]]],
        games: int,
        ended: Sequence[Corpus] = (),
        unfinished: Sequence[Corpus] = (),
    ) -> None:
        self.resign_below = NEVER
        self._batches, self._games = [batch for batch, _ in batches], games
        self.ended, self.unfinished = list(ended), list(unfinished)
        self._failure: BaseException | None = None
        self._is_over, self._changed = False, threading.Condition()
        self._threads = [threading.Thread(target=self._play, args=each) for each in batches]

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._is_over = True
            self._changed.notify_all()
        for thread in self._threads:
            thread.join()
        if not self._failure:
            self.unfinished += [game for batch in self._batches for game in batch.unfinished()]

    @property
    def evaluations(self) -> int:
        """How many positions the network has evaluated so far."""
        return sum(batch.evaluations for batch in self._batches)

    def wait(self, while_waiting: Callable[[], None]) -> None:
        """Wait until at least `games` have ended. A thread's error is raised."""
        while len(self.ended) < self._games and not self._failure:
            time.sleep(_SECONDS_BETWEEN_POLLS)
            while_waiting()
        if self._failure:
            raise self._failure

    def take(self) -> Corpus:
        """Return the games that have ended, after `wait` has seen to it that there are some."""
        with self._changed:
            ended, self.ended = self.ended, []
            self._changed.notify_all()
        return Corpus.join(ended)

    def _take_unfinished(self, size: int) -> Corpus | None:
        with self._changed:
            for place, game in enumerate(self.unfinished):
                if game.games["width"][0] == size:
                    return self.unfinished.pop(place)
        return None

    def _play(self, batch: GameBatch, starts: Iterator[Start]) -> None:
        try:
            free = list(range(batch.slots))
            while not self._is_over:
                for slot in free:
                    if game := self._take_unfinished(batch.size):
                        batch.resume(slot, game, self.resign_below)
                    else:
                        batch.begin(slot, next(starts), self.resign_below)
                ended = batch.move()
                free = list(ended)
                with self._changed:
                    self.ended += ended.values()
                    while len(self.ended) >= 2 * self._games and not self._is_over:
                        self._changed.wait()
        except BaseException as error:
            self._failure = error
