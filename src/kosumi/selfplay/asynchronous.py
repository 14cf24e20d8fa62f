"""Asynchronous self-play: threads keep playing, and a new game takes the slot of each that ends.

A GPU needs hundreds of positions in each call. With jobs of a fixed number of games, it would be
nearly idle while the last games of each job were played out.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Self

from kosumi.dataset.corpus import Corpus
from kosumi.selfplay.batched_games import GameBatch
from kosumi.selfplay.resignation import NEVER
from kosumi.selfplay.starts import Start

_SECONDS_BETWEEN_POLLS = 0.2


class AsynchronousGames:
    """Plays each batch in a thread of its own, from its starts, while a `with` block lasts.

    The threads pause whenever twice `games` finished games are waiting to be taken.
    """

    def __init__(self, batches: Sequence[tuple[GameBatch, Iterator[Start]]], games: int) -> None:
        self.resign_below = NEVER
        self._batches, self._games = [batch for batch, _ in batches], games
        self._ended: list[Corpus] = []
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

    @property
    def evaluations(self) -> int:
        """How many positions the network has evaluated so far."""
        return sum(batch.evaluations for batch in self._batches)

    def take(self, while_waiting: Callable[[], None]) -> Corpus:
        """Wait until at least `games` have ended, and return them. A thread's error is raised."""
        with self._changed:
            while len(self._ended) < self._games and not self._failure:
                self._changed.wait(_SECONDS_BETWEEN_POLLS)
                while_waiting()
            ended, self._ended = self._ended, []
            self._changed.notify_all()
        if self._failure:
            raise self._failure
        return Corpus.join(ended)

    def _play(self, batch: GameBatch, starts: Iterator[Start]) -> None:
        try:
            free = list(range(batch.slots))
            while not self._is_over:
                for slot in free:
                    batch.begin(slot, next(starts), self.resign_below)
                ended = batch.move()
                free = list(ended)
                with self._changed:
                    self._ended += ended.values()
                    while len(self._ended) >= 2 * self._games and not self._is_over:
                        self._changed.wait()
        except BaseException as error:
            self._failure = error
