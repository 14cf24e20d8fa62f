"""Self-play without end, in threads: a game that ends gives its seat to a new one.

A GPU needs hundreds of positions to a call. Jobs would leave it idle while their last games end.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Self

from kosumi.dataset.corpus import Corpus
from kosumi.selfplay.batched_games import GameBatch
from kosumi.selfplay.resignation import NEVER
from kosumi.selfplay.starts import Start

_SECONDS_BETWEEN_LOOKS = 0.2


class EndlessGames:
    """Each table has a thread. They rest while twice `games` wait to be taken."""

    def __init__(self, tables: Sequence[tuple[GameBatch, Iterator[Start]]], games: int) -> None:
        self.resign_below = NEVER
        self._tables, self._games = [table for table, _ in tables], games
        self._ended: list[Corpus] = []
        self._failure: BaseException | None = None
        self._is_over, self._changed = False, threading.Condition()
        self._threads = [threading.Thread(target=self._play, args=each) for each in tables]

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
        return sum(table.evaluations for table in self._tables)

    def take(self, while_waiting: Callable[[], None]) -> Corpus:
        """The games that have ended, once there are at least `games`."""
        with self._changed:
            while len(self._ended) < self._games and not self._failure:
                self._changed.wait(_SECONDS_BETWEEN_LOOKS)
                while_waiting()
            ended, self._ended = self._ended, []
            self._changed.notify_all()
        if self._failure:
            raise self._failure
        return Corpus.join(ended)

    def _play(self, table: GameBatch, starts: Iterator[Start]) -> None:
        try:
            free = list(range(table.slots))
            while not self._is_over:
                for slot in free:
                    table.begin(slot, next(starts), self.resign_below)
                ended = table.move()
                free = list(ended)
                with self._changed:
                    self._ended += ended.values()
                    while len(self._ended) >= 2 * self._games and not self._is_over:
                        self._changed.wait()
        except BaseException as error:
            self._failure = error
