"""KataGo's JSON analysis protocol: queries that overlap, with priorities and partial reports.

One thread reads the input. The other searches in short time slices, so that it can take turns among
the first few positions in the queue. Each of those positions has a search tree of its own.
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

import msgspec

import kosumi
from kosumi.analysis.output import AnalysisOutput
from kosumi.analysis.queries import Action, Query, read_query
from kosumi.base.errors import KosumiError
from kosumi.base.log import report_failure
from kosumi.base.progress import say
from kosumi.base.streams import read_lines
from kosumi.base.validation import InvalidValueError, validate
from kosumi.game.notation import point_names
from kosumi.mcts.result import SearchResult
from kosumi.mcts.search import MOST_VISITS, Search
from kosumi.nn.model import Model
from kosumi.players.passing import move_or_pass
from kosumi.players.spec import PlayerSettings
from kosumi.scoring.dead_stones import compile_scoring
from kosumi.solver.estimate import ProblemSearch

LONGEST_LINE = 2**20  # Bytes. A game of 10,000 moves takes a fifth of it.
MOST_WAITING = 20_000  # Positions.
USUAL_VISITS = 500

_TREES = 3
_SLICE_SECONDS = 0.1
_SECONDS_BEFORE_SHARING = 2.0  # After these, the first position gets only every other slice.
_MOST_WARNINGS_PRINTED = 20

_Message = dict[str, Any]


@dataclasses.dataclass(eq=False)
class _Job:
    """One position of a query, which is waiting or being searched."""

    query: Query
    turn: int
    rank: tuple[float, int]  # This is minus the priority, then the order of arrival.
    progress: "_PositionSearch | None" = None


class _PositionSearch:
    """The search of one position, which can be paused and resumed."""

    def __init__(self, query: Query, turn: int, search: Search) -> None:
        self._query, self._game, self.search = query, query.game_at(turn), search
        perspective = query.perspective or self._game.to_play
        self._output = AnalysisOutput(self._game, search.model, query.output, perspective)
        self._report_at = time.monotonic() + query.first_report
        self.seconds = self.last_searched = 0.0
        search.forget()
        self._result = self._network_only = search.run(self._game, visits=1)
        self._problem: ProblemSearch | None = None
        if problem := query.problem_of(self._game):
            self._problem = ProblemSearch(search.model, self._game, problem)
            self._result = self._network_only = self._problem.run(visits=1)

    def search_slice(self, stop: Callable[[], bool]) -> bool:
        """Search for one time slice, and return whether the query's limit has been reached."""
        query, started = self._query, time.monotonic()
        seconds = min(_SLICE_SECONDS, query.seconds - self.seconds)
        if self._problem:
            self._result = self._problem.run(query.visits, seconds, stop)
        else:
            self._result = self.search.run(
                self._game, query.visits, seconds, stop, avoided=query.avoided
            )
        self.last_searched = time.monotonic()
        self.seconds += self.last_searched - started
        if self._problem and self._problem.is_finished:
            return True
        return (
            self._result.visits >= min(query.visits, MOST_VISITS) or self.seconds >= query.seconds
        )

    def is_report_due(self) -> bool:
        """Return whether it is time for a partial report, and if so schedule the next one."""
        if is_due := (now := time.monotonic()) >= self._report_at:
            self._report_at = now + self._query.report_every
        return is_due

    def report(self, is_final: bool) -> _Message:
        """Return the fields of a reply.

        KaTrain plays the first move of a final report, so that is a pass if a player should pass.
        """
        result, game = self._result, self._game
        if is_final and not self._problem:
            result = dataclasses.replace(result, best_move=move_or_pass(game, result, self.search))
        root = self._output.root(result) | {"currentPlayer": game.to_play[0].upper()}
        report = {"moveInfos": self._output.moves(result), "rootInfo": root}
        return report | self._output.ownership() | self._policy(self._network_only)

    def _policy(self, result: SearchResult) -> _Message:
        if not self._query.includes_policy:
            return {}
        size, priors = self._game.size, {move.move: round(move.prior, 8) for move in result.moves}
        return {"policy": [priors.get(move, -1.0) for move in [*point_names(size), "pass"]]}


class AnalysisEngine:
    """The queue of positions and the searches that work on it.

    Call `receive` with each line of input, and `work` while `is_busy`. Replies are given to `send`.
    """

    def __init__(
        self, model: Model, settings: PlayerSettings, send: Callable[[_Message], None]
    ) -> None:
        self._model, self._settings, self._send = model, settings, send
        first = Search(model, settings, trees=_TREES)
        first.warm_up()
        compile_scoring(model)
        self._searches = [first, *(first.sibling() for _ in range(_TREES - 1))]
        self._jobs: list[_Job] = []  # They are sorted by rank.
        self._active: list[_Job] = []
        self._arrivals, self._slices = itertools.count(), itertools.count()
        self._printed_warnings: set[str] = set()

    @property
    def is_busy(self) -> bool:
        """Whether any position is waiting or being searched."""
        return bool(self._jobs)

    def receive(self, line: bytes, is_whole: bool = True) -> None:
        """Queue a query or carry out an action. A bad line gets an error as its reply."""
        message: Any = None
        try:
            if not is_whole:
                raise KosumiError(f"the line is longer than {LONGEST_LINE:,} bytes")
            message = _parse(line)
            self._act(message) if "action" in message else self._enqueue(message)
        except Exception as error:
            is_bad_input = isinstance(error, KosumiError)
            cause = str(error) if is_bad_input else report_failure("a query", error)
            query_id = message.get("id") if message else _id_in(line)
            reply = {"id": query_id} if isinstance(query_id, str | int) else {}
            reply |= {"field": error.field} if isinstance(error, InvalidValueError) else {}
            self._send(reply | {"error": cause})

    def work(self, stop: Callable[[], bool]) -> None:
        """Search one position for one time slice, which `stop` can cut short."""
        job = self._next_job()
        try:
            progress = job.progress or self._begin(job)
            if progress.search_slice(stop):
                self._finish(job)
            elif progress.is_report_due():
                self._send(_heading(job, True) | progress.report(is_final=False))
        except BrokenPipeError:
            raise
        except Exception as error:
            self._drop(job)
            self._send(_heading(job, False) | {"error": report_failure("the search", error)})

    def _next_job(self) -> _Job:
        """Choose the first job, unless it has had its time and must share with the next ones."""
        first, *others = self._jobs[:_TREES]
        is_sharing = first.progress and first.progress.seconds > _SECONDS_BEFORE_SHARING
        if others and is_sharing and next(self._slices) % 2:
            return min(others, key=lambda job: job.progress.last_searched if job.progress else 0.0)
        return first

    def _begin(self, job: _Job) -> _PositionSearch:
        """Give a job a tree. If none is free, the lowest job loses its own and must start anew."""
        if len(self._active) == _TREES:
            self._release(max(self._active, key=lambda each: each.rank))
        taken = [each.progress.search for each in self._active if each.progress]
        search = next(search for search in self._searches if search not in taken)
        job.progress = _PositionSearch(job.query, job.turn, search)
        self._active.append(job)
        return job.progress

    def _release(self, job: _Job) -> None:
        if job.progress:
            job.progress = None
            self._active.remove(job)

    def _drop(self, job: _Job) -> None:
        self._release(job)
        at = bisect.bisect_left(self._jobs, job.rank, key=lambda each: each.rank)
        if self._jobs[at : at + 1] == [job]:
            del self._jobs[at]

    def _finish(self, job: _Job) -> None:
        report = job.progress.report(is_final=True) if job.progress else {"noResults": True}
        self._drop(job)
        self._send(_heading(job, False) | report)

    def _enqueue(self, message: _Message) -> None:
        settings = self._settings
        seconds = float("inf") if settings.seconds is None else settings.seconds
        query = read_query(message, self._model, settings.visits or USUAL_VISITS, seconds)
        if len(self._jobs) + len(query.priorities) > MOST_WAITING:
            raise KosumiError(f"at most {MOST_WAITING:,} positions can wait: send it again later")
        for name, warning in query.warnings.items():
            self._warn(query, name, warning)
        for turn, priority in query.priorities.items():
            job = _Job(query, turn, (-priority, next(self._arrivals)))
            bisect.insort(self._jobs, job, key=lambda each: each.rank)

    def _warn(self, query: Query, field: str, warning: str) -> None:
        """Send a warning. KaTrain hides those, so each is also printed once on standard error."""
        self._send({"id": query.id, "field": field, "warning": warning})
        printed = self._printed_warnings
        if warning not in printed and len(printed) < _MOST_WARNINGS_PRINTED:
            printed.add(warning)
            say(f"{warning}.")

    def _act(self, message: _Message) -> None:
        """Carry out an action. Its reply repeats the message, and comes before any last results."""
        request, ended = validate(message, Action), []
        if request.action == "query_version":
            message |= {"name": "kosumi", "version": kosumi.__version__, "git_hash": "<omitted>"}
        elif request.action == "clear_cache":
            self._searches[0].clear_cache()
        else:
            turns = request.turn_numbers
            ended = [job for job in self._jobs if turns is None or job.turn in turns]
            if request.action == "terminate":
                if request.terminate_id is None:
                    raise InvalidValueError("terminateId is missing", "terminateId")
                ended = [job for job in ended if job.query.id == request.terminate_id]
        self._send(message)
        for job in ended:
            self._finish(job)


def _heading(job: _Job, is_partial: bool) -> _Message:
    return {"id": job.query.id, "turnNumber": job.turn, "isDuringSearch": is_partial}


def _parse(line: bytes) -> _Message:
    def number(text: str) -> float:  # Some clients write whole numbers as 500.0 or 1e6.
        return int(value) if (value := float(text)).is_integer() else value

    try:
        text = line.decode("utf-8-sig", errors="replace")
        message = msgspec.json.Decoder(float_hook=number).decode(text)
    except (msgspec.DecodeError, RecursionError) as error:
        raise KosumiError(f"not valid JSON: {error}") from None
    if not isinstance(message, dict):
        raise KosumiError("a query must be a JSON object")
    return message


def _id_in(line: bytes) -> str | None:
    """Find the id in a line that cannot be parsed. Without it, the client would wait for ever."""
    found = re.search(rb'"id"\s*:\s*"([^"\\]{1,200})"', line)
    return found[1].decode(errors="replace") if found else None


def serve(source: BinaryIO, sink: BinaryIO, model: Model, settings: PlayerSettings) -> None:
    """Answer queries until the input has ended and the queue is empty."""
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
    engine, is_open = AnalysisEngine(model, settings, send), True
    say("kosumi is ready.")  # KaTrain looks for the word "ready".
    while is_open or engine.is_busy:
        if engine.is_busy and lines.empty():
            engine.work(stop=lambda: not lines.empty())
        elif line := lines.get():
            engine.receive(*line)
        else:
            is_open = False
