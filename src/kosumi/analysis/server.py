"""KataGo's JSON analysis protocol: queries that overlap, with priorities and partial reports.

One thread reads. The other searches, a short slice at a time, and so takes turns among the first
few positions in the queue. Each of those has a tree of its own.
"""

import bisect
import dataclasses
import itertools
import json
import queue
import re
import threading
import time
from collections.abc import Callable
from typing import Any, BinaryIO

import kosumi
from kosumi.analysis.output import AnalysisOutput
from kosumi.analysis.queries import FieldError, Query, field, numbers, read_query
from kosumi.base.errors import KosumiError
from kosumi.base.log import report_failure
from kosumi.base.progress import say
from kosumi.base.streams import read_lines
from kosumi.game.notation import point_names
from kosumi.mcts.result import SearchResult
from kosumi.mcts.search import MOST_VISITS, Search
from kosumi.nn.model import Model
from kosumi.players.passing import move_or_pass
from kosumi.players.spec import PlayerSettings
from kosumi.scoring.dead_stones import compile_scoring

LONGEST_LINE = 2**20  # Bytes. A game of 10,000 moves takes a fifth of it.
MOST_WAITING = 20_000  # Positions.
USUAL_VISITS = 500

_TREES = 3
_SLICE = 0.1  # Seconds.
_PATIENCE = 2.0  # Seconds of search, after which a position gives every other slice to the next.

_Message = dict[str, Any]


@dataclasses.dataclass(eq=False)
class _Job:
    """One position of a query."""

    query: Query
    turn: int
    rank: tuple[float, int]  # The lowest goes first.
    study: "_Study | None" = None


class _Study:
    """The search of one position, which can be left and taken up again."""

    def __init__(self, query: Query, turn: int, search: Search) -> None:
        self._query, self._game, self.search = query, query.game_at(turn), search
        view = query.view or self._game.to_play
        self._findings = AnalysisOutput(self._game, search.model, query.wishes, view)
        self._report_at = time.monotonic() + query.first_report
        self.seconds = self.last_turn = 0.0
        search.forget()
        self._result = self._first_look = search.run(self._game, visits=1)

    def go_on(self, stop: Callable[[], bool]) -> bool:
        """Search for one slice. Returns whether a limit has been reached."""
        query, started = self._query, time.monotonic()
        seconds = min(_SLICE, query.seconds - self.seconds)
        self._result = self.search.run(
            self._game, query.visits, seconds, stop, avoided=query.avoided
        )
        self.last_turn = time.monotonic()
        self.seconds += self.last_turn - started
        return (
            self._result.visits >= min(query.visits, MOST_VISITS) or self.seconds >= query.seconds
        )

    def is_report_due(self) -> bool:
        if is_due := (now := time.monotonic()) >= self._report_at:
            self._report_at = now + self._query.report_every
        return is_due

    def report(self, is_final: bool) -> _Message:
        """KaTrain plays the first move of the final report, so there it knows when to pass."""
        result, game = self._result, self._game
        if is_final:
            result = dataclasses.replace(result, best_move=move_or_pass(game, result, self.search))
        root = self._findings.root(result) | {"currentPlayer": game.to_play[0].upper()}
        report = {"moveInfos": self._findings.moves(result), "rootInfo": root}
        return report | self._findings.ownership() | self._policy(self._first_look)

    def _policy(self, result: SearchResult) -> _Message:
        if not self._query.wants_policy:
            return {}
        size, priors = self._game.size, {move.move: round(move.prior, 8) for move in result.moves}
        return {"policy": [priors.get(move, -1.0) for move in [*point_names(size), "pass"]]}


class Analysis:
    """`take` a line whenever one comes, and `work` while `is_busy`. Replies go to `send`."""

    def __init__(
        self, model: Model, settings: PlayerSettings, send: Callable[[_Message], None]
    ) -> None:
        self._model, self._settings, self._send = model, settings, send
        first = Search(model, settings, trees=_TREES)
        first.warm_up()
        compile_scoring(model)
        self._searches = [first, *(first.sibling() for _ in range(_TREES - 1))]
        self._jobs: list[_Job] = []  # By rank.
        self._studied: list[_Job] = []
        self._arrivals, self._slices = itertools.count(), itertools.count()

    @property
    def is_busy(self) -> bool:
        return bool(self._jobs)

    def take(self, line: bytes, is_whole: bool = True) -> None:
        said: Any = None
        try:
            if not is_whole:
                raise KosumiError(f"the line is longer than {LONGEST_LINE:,} bytes")
            said = _parse(line)
            field(said, "id", str)
            self._act(said) if "action" in said else self._enqueue(said)
        except Exception as error:
            is_ours = not isinstance(error, KosumiError)
            name = said.get("id") if said else _id_in(line)
            reply = {"id": name} if isinstance(name, str | int) else {}
            reply |= {"field": error.field} if isinstance(error, FieldError) else {}
            self._send(
                reply | {"error": report_failure("a query", error) if is_ours else str(error)}
            )

    def work(self, stop: Callable[[], bool]) -> None:
        """One slice, which `stop` can cut short."""
        job = self._next_job()
        try:
            study = job.study or self._begin(job)
            if study.go_on(stop):
                self._finish(job)
            elif study.is_report_due():
                self._send(_heading(job, True) | study.report(is_final=False))
        except BrokenPipeError:
            raise
        except Exception as error:
            self._drop(job)
            self._send(_heading(job, False) | {"error": report_failure("the search", error)})

    def _next_job(self) -> _Job:
        first, *others = self._jobs[:_TREES]
        if others and first.study and first.study.seconds > _PATIENCE and next(self._slices) % 2:
            return min(others, key=lambda job: job.study.last_turn if job.study else 0.0)
        return first

    def _begin(self, job: _Job) -> _Study:
        """A position that has been pushed down the queue loses its tree, and starts again later."""
        if len(self._studied) == _TREES:
            self._release(max(self._studied, key=lambda each: each.rank))
        taken = [each.study.search for each in self._studied if each.study]
        search = next(search for search in self._searches if search not in taken)
        job.study = _Study(job.query, job.turn, search)
        self._studied.append(job)
        return job.study

    def _release(self, job: _Job) -> None:
        if job.study:
            job.study = None
            self._studied.remove(job)

    def _drop(self, job: _Job) -> None:
        self._release(job)
        at = bisect.bisect_left(self._jobs, job.rank, key=lambda each: each.rank)
        if self._jobs[at : at + 1] == [job]:
            del self._jobs[at]

    def _finish(self, job: _Job) -> None:
        report = job.study.report(is_final=True) if job.study else {"noResults": True}
        self._drop(job)
        self._send(_heading(job, False) | report)

    def _enqueue(self, said: _Message) -> None:
        settings = self._settings
        seconds = float("inf") if settings.seconds is None else settings.seconds
        query = read_query(said, self._model, settings.visits or USUAL_VISITS, seconds)
        if len(self._jobs) + len(query.priorities) > MOST_WAITING:
            raise KosumiError(f"at most {MOST_WAITING:,} positions can wait: send it again later")
        for name, warning in query.warnings.items():
            self._send({"id": query.id, "field": name, "warning": warning})
        for turn, priority in query.priorities.items():
            job = _Job(query, turn, (-priority, next(self._arrivals)))
            bisect.insort(self._jobs, job, key=lambda each: each.rank)

    def _act(self, said: _Message) -> None:
        action, ended = field(said, "action", str), []
        if action in ("terminate", "terminate_all"):
            name = field(said, "terminateId", str) if action == "terminate" else None
            turns = numbers(said, "turnNumbers", int, None)
            ended = [job for job in self._jobs if name in (None, job.query.id)]
            ended = [job for job in ended if turns is None or job.turn in turns]
        elif action == "query_version":
            said = said | {"name": "kosumi", "version": kosumi.__version__, "git_hash": "<omitted>"}
        elif action == "clear_cache":
            self._searches[0].clear_cache()
        else:
            known = "terminate, terminate_all, query_version or clear_cache"
            raise FieldError("action", f"the action must be {known}")
        self._send(said)
        for job in ended:
            self._finish(job)


def _heading(job: _Job, is_partial: bool) -> _Message:
    return {"id": job.query.id, "turnNumber": job.turn, "isDuringSearch": is_partial}


def _parse(line: bytes) -> _Message:
    def refuse(word: str) -> None:
        raise ValueError(f"{word} is not a number")

    try:
        said = json.loads(line.decode("utf-8-sig", errors="replace"), parse_constant=refuse)
    except (ValueError, RecursionError) as error:
        raise KosumiError(f"not valid JSON: {error}") from None
    if not isinstance(said, dict):
        raise KosumiError("a query must be a JSON object")
    return said


def _id_in(line: bytes) -> str | None:
    """Even from a line that cannot be read. Without its id, a client would wait for ever."""
    found = re.search(rb'"id"\s*:\s*"([^"\\]{1,200})"', line)
    return found[1].decode(errors="replace") if found else None


def serve(source: BinaryIO, sink: BinaryIO, model: Model, settings: PlayerSettings) -> None:
    """Answer until the input has ended and the queue is empty."""
    lines: queue.Queue[tuple[bytes, bool] | None] = queue.Queue(maxsize=100)

    def read() -> None:
        try:
            for line, is_whole in read_lines(source, LONGEST_LINE):
                if line.strip():
                    lines.put((line, is_whole))
        finally:
            lines.put(None)

    def send(message: _Message) -> None:
        sink.write(json.dumps(message, separators=(",", ":")).encode() + b"\n")
        sink.flush()

    threading.Thread(target=read, daemon=True).start()
    analysis, is_open = Analysis(model, settings, send), True
    say("kosumi is ready.")  # KaTrain looks for that word.
    while is_open or analysis.is_busy:
        if analysis.is_busy and lines.empty():
            analysis.work(stop=lambda: not lines.empty())
        elif line := lines.get():
            analysis.take(*line)
        else:
            is_open = False
