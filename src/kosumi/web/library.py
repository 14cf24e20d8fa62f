"""The library: finding saved games and studies, deleting them, and bringing them back."""

import contextlib
import itertools
import re
import zlib
from collections.abc import Iterator

from kosumi.base.errors import KosumiError
from kosumi.web.messages import Message
from kosumi.web.saved_games import COPY_SUFFIX, REVIEW_SUFFIX, SavedGames, is_own_name, time_in
from kosumi.web.summary import Summary

_DELETED = "deleted"  # The subfolder for deleted files, and the filter that lists them.
_MOST_SEARCHED_TO_RESUME = 200
# A stored review, or a line break. Adding a review moves the breaks after it.
_REVIEW_OR_BREAK = re.compile(rb"KSR\[[^\\\]]*(?:\\.[^\\\]]*)*\]|\n", re.DOTALL)


class Library:
    """The saved games as the user sees them. A game and its review count as one entry."""

    def __init__(self, saved_games: SavedGames) -> None:
        self.saved_games, self._deleted = saved_games, SavedGames(saved_games.folder / _DELETED)
        self._summaries: dict[tuple[SavedGames, str], tuple[int, Summary]] = {}

    def summary(self, name: str, folder: SavedGames | None = None) -> Summary:
        """Return the summary of a file. It is parsed again only when it has changed."""
        folder = folder or self.saved_games
        try:
            data = folder.read(name)
        except KosumiError:
            data = b""
        checksum, known = zlib.crc32(data), self._summaries.get((folder, name))
        if not known or known[0] != checksum:
            known = self._summaries[folder, name] = checksum, Summary(name, data)
        return known[1]

    def search(self, words: str, level: str, result: str, count: int) -> Message:
        """Return the `count` newest entries that have all the words, and fit both filters.

        `result` is one of `Summary.result`, or "deleted". An empty filter lets all through.
        """
        found = list(itertools.islice(self._matches(words, level, result), count + 1))
        return {
            "entries": found[:count],
            "has_more": len(found) > count,
            "are_deleted": result == _DELETED,
            "folder": str((self._deleted if result == _DELETED else self.saved_games).folder),
        }

    def _matches(self, words: str, level: str, result: str) -> Iterator[Message]:
        folder, result = (self._deleted, "") if result == _DELETED else (self.saved_games, result)
        times = {name: time_in(name) or changed for name, changed in folder.change_times().items()}
        reviews = {name + REVIEW_SUFFIX for name in filter(is_own_name, times)} & times.keys()
        for name in sorted(times, key=times.__getitem__, reverse=True):
            if name in reviews:
                continue
            summary, time = self.summary(name, folder), times[name].isoformat(timespec="seconds")
            if summary.is_empty and is_own_name(name):  # Earlier releases kept these.
                continue
            text = " ".join([summary.title, summary.result, *summary.facts, time]).casefold()
            has_words = all(word in text for word in words.casefold().split())
            if has_words and level in ("", summary.level) and result in ("", summary.result):
                review = name + REVIEW_SUFFIX
                yield {
                    key: getattr(summary, key)
                    for key in ("name", "title", "result", "facts", "points")
                } | {"time": time, "review": review if review in reviews else None}

    def unfinished_game(self) -> str:
        """Return the name of the game that was played last if it is unfinished, or else ""."""
        names = filter(is_own_name, self.saved_games.change_times())
        for summary in map(self.summary, itertools.islice(names, _MOST_SEARCHED_TO_RESUME)):
            if summary.state and not summary.is_empty:
                if summary.result == "unfinished":
                    return summary.name
                if not summary.name.endswith(COPY_SUFFIX):  # Recounting a game is not playing.
                    break
        return ""

    def study_of(self, record: bytes) -> str:
        """Return the name of a study that is `record` with at most a review added, or else ""."""
        unbroken = record.replace(b"\n", b"")
        for name in filter(is_own_name, self.saved_games.change_times()):
            with contextlib.suppress(KosumiError):
                saved = self.saved_games.read(name)
                is_same = saved == record or _REVIEW_OR_BREAK.sub(b"", saved) == unbroken
                if is_same and not name.endswith(REVIEW_SUFFIX):
                    return name
        return ""

    def delete(self, name: str) -> str:
        """Move an entry among the deleted ones, and return the name that it has there."""
        names = itertools.chain([name], (f"{name} ({number})" for number in itertools.count(2)))
        free = next(each for each in names if not self._deleted.has(each))
        _move(self.saved_games, name, self._deleted, free)
        return free

    def restore(self, name: str) -> None:
        """Bring back a deleted entry."""
        _move(self._deleted, name, self.saved_games, name)


def files_of(name: str) -> list[str]:
    """Return the names that belong to an entry: its own, and that of its review."""
    return [name, name + REVIEW_SUFFIX] if is_own_name(name) else [name]


def _move(source: SavedGames, name: str, target: SavedGames, its_name: str) -> None:
    source.move(name, target, its_name)
    if is_own_name(name) and source.has(name + REVIEW_SUFFIX):
        source.move(name + REVIEW_SUFFIX, target, its_name + REVIEW_SUFFIX)
