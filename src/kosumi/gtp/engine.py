"""The GTP commands that need a board. A command that fails changes nothing."""

import dataclasses
import inspect
import json
import math
import time
from collections.abc import Callable
from pathlib import Path

from kosumi.base.errors import IllegalMoveError, KosumiError
from kosumi.base.log import log, report_failure
from kosumi.base.progress import say
from kosumi.game.game import Game, after_move, with_implied_handicap
from kosumi.game.handicap import fixed_handicap, free_handicap
from kosumi.game.katago_rules import to_description
from kosumi.game.komi import parse_komi, usual_komi
from kosumi.game.notation import Colour, parse_move
from kosumi.game.rules import Rules, change_rules
from kosumi.gtp.arguments import as_colour, as_whole, failing_with
from kosumi.gtp.bot import BotSettings
from kosumi.gtp.clocks import TimeCommands
from kosumi.gtp.gogui import GoGuiCommands
from kosumi.gtp.live_analysis import AnalysisRequest, Dialect
from kosumi.gtp.problems import ProblemSetting
from kosumi.gtp.saved_games import GameSaver
from kosumi.gtp.server import Client
from kosumi.mcts.result import SearchResult
from kosumi.mcts.search import SearchCallback
from kosumi.mcts.settings import DEFAULT_SECONDS, Stop
from kosumi.players.player import RESIGN, MoveLimits
from kosumi.players.registry import analysis_search, make_player, model_for
from kosumi.players.simple import PatternPlayer
from kosumi.players.spec import STRONGEST, PlayerSpec
from kosumi.records.sgf import write_sgf
from kosumi.records.sources import read_record
from kosumi.scoring.dead_stones import score_position
from kosumi.scoring.report import score_game
from kosumi.solver.estimate import ProblemSearch

_USUAL_INTERVAL = 1.0  # These are the seconds between reports if the client gives no interval.


class GtpEngine:
    """A game and a player, driven by GTP commands.

    Each command is the method of the same name, with underscores for hyphens. It takes the
    command's arguments as strings and returns the reply. `loadsgf` looks for files in `folder`.
    """

    def __init__(
        self, spec: PlayerSpec, settings: BotSettings = BotSettings(), folder: Path = Path()
    ) -> None:
        self._spec, self._settings, self._folder = spec, settings, folder
        self._model = model_for(spec.settings)
        if settings.log:
            log.info("The engine uses %s.", self._model.file.title)
        self._player, self._fallback = make_player(spec), PatternPlayer(self._model)
        self._search = analysis_search(self._player, spec)
        self._game = Game(
            max(self._model.capabilities.sizes), usual_komi(settings.rules), settings.rules
        )
        self._time, self._saver = TimeCommands(), GameSaver(settings.save_games)
        self._gogui = GoGuiCommands(self._model, self._with_handicap, self._search_briefly)
        self._problems = ProblemSetting(self._model)
        self._client, self._saved = Client(), self._game
        # Every change of the stones makes a new `Game`, so the engine ponders only while this is
        # still the present game: from its own move until the opponent's.
        self._pondered: Game | None = None

    def execute(self, name: str, arguments: list[str], client: Client) -> str:
        """Carry out a command and return its reply, or raise `KosumiError`."""
        method = name.replace("-", "_")
        command = next(
            getattr(p, method) for p in (self, self._time, self._gogui) if hasattr(p, method)
        )
        try:
            inspect.signature(command).bind(*arguments)
        except TypeError:
            words = (word.upper() for word in inspect.signature(command).parameters)
            raise KosumiError(f"syntax error: use {' '.join([name, *words])}") from None
        self._client = client
        return command(*arguments) or ""

    def idle(self, stop: Stop) -> None:
        """Save the game, and then ponder (think on the opponent's time) if that is turned on."""
        try:
            self.save_game()
            if self._settings.ponder and self._pondered is self._game:
                self._player.ponder(self._for_player(), stop)
        except Exception as error:
            self._pondered = None
            report_failure("pondering", error)

    def save_game(self) -> None:
        """Save the game if its stones have changed.

        A new komi or rule set alone is not saved, since clients send those for the next game.
        """
        if self._game is not self._saved:
            game = self._with_handicap()
            if self._saver.needs_result(game):
                self.final_score()
            self._saver.save(game)
            self._saved = self._game

    # The board and the rules.

    def boardsize(self, size: str, *height: str) -> None:
        """Start a new game on an empty board. Lizzie sends both the width and the height."""
        sides = {as_whole(side) for side in (size, *height)}
        if len(sides) > 1 or (number := sides.pop()) not in self._model.capabilities.sizes:
            raise KosumiError("unacceptable size")
        self._new_game(Game(number, self._game.komi, self._game.rules))

    def clear_board(self) -> None:
        self.boardsize(str(self._game.size))

    def komi(self, points: str) -> None:
        with failing_with("syntax error"):
            komi = parse_komi(points)
        self.save_game()
        self._game.komi = komi

    def get_komi(self) -> str:
        return str(self._game.komi)

    def fixed_handicap(self, stones: str) -> str:
        """Place handicap stones in GTP's fixed layout, and return their points."""
        return self._place_handicap(fixed_handicap(self._empty_board().size, as_whole(stones)))

    def place_free_handicap(self, stones: str) -> str:
        """Place handicap stones where the engine likes, and return their points."""
        return self._place_handicap(free_handicap(self._empty_board().size, as_whole(stones)))

    def set_free_handicap(self, *vertices: str) -> None:
        """Place handicap stones where the client says."""
        if not 2 <= len(vertices) < self._empty_board().size ** 2:
            raise KosumiError("bad vertex list: it takes two points or more, but not all")
        with failing_with("bad vertex list"):
            self._place_handicap(list(vertices))

    def gogui_setup(self, *colours_and_vertices: str) -> None:
        """Set up a position on the empty board. Its stones are never a handicap."""
        game, words = self._empty_board(), colours_and_vertices
        if len(words) % 2:
            raise KosumiError("syntax error: each stone takes a colour and a vertex")
        stones: dict[Colour, list[str]] = {"black": [], "white": []}
        for colour, vertex in zip(words[::2], words[1::2], strict=True):
            stones[as_colour(colour)].append(vertex)
        black, white = stones.values()
        self._game = Game(game.size, game.komi, game.rules, black=black, white=white)

    def gogui_setup_player(self, colour: str) -> None:
        """Say whose turn it is in a position that was set up."""
        self._game = self._game.copy(as_colour(colour))

    def play(self, colour: str, vertex: str) -> None:
        """Play a move that is legal under any usual rule set, since servers do not say theirs."""
        mover = as_colour(colour)
        with failing_with("invalid coordinate"):
            parse_move(vertex, self._game.size)
        try:
            self._game = after_move(self._game, vertex, mover)
        except IllegalMoveError as error:
            say(str(error))  # Some referees accept only the standard words in the reply.
            raise KosumiError("illegal move") from None

    def undo(self) -> None:
        if not self._game.moves:
            raise KosumiError("cannot undo")
        self._game = self._game.copy()
        self._game.undo()
        self._player.prepare(self._game)

    def loadsgf(self, file: str, *move_number: str) -> str:
        """Load the position before a move of a record, or its end, and return who is to play.

        Clients do not quote a file name, so one with spaces arrives as several arguments.
        """
        words, moves = [file, *move_number], None
        if move_number and words[-1].isdecimal():
            moves = max(0, as_whole(words.pop()) - 1)
        with failing_with("cannot load file"):
            record = read_record(self._folder / " ".join(words))
            self._model.check_size(record.size)
            self._new_game(record.replay(self._game.rules, self._game.komi, moves))
        return self._game.to_play

    def printsgf(self) -> str:
        return write_sgf(self._with_handicap())

    def showboard(self) -> str:
        return f"\n{self._game}"

    def kgs_rules(self, name: str) -> None:
        self._set_rules(Rules.named(name))

    def kata_get_rules(self) -> str:
        return json.dumps(
            to_description(dataclasses.asdict(self._game.rules)), separators=(",", ":")
        )

    def kata_set_rules(self, name_or_json: str, *more: str) -> None:
        self._set_rules(Rules.named(" ".join([name_or_json, *more])))

    def kata_set_rule(self, key: str, value: str) -> None:
        """Change one rule, given in KataGo's words."""
        rules, unsupported = change_rules(self._game.rules, {key: value})
        if unsupported:
            raise KosumiError(unsupported)
        self._set_rules(rules)

    # Searching.

    def genmove(self, colour: str) -> str:
        """Choose a move for `colour`, play it, and return it or "resign"."""
        return self._generate_move(self._for_player(as_colour(colour)), MoveLimits())

    def kgs_genmove_cleanup(self, colour: str) -> str:
        """Like `genmove`, but capture all the opponent's dead stones before passing."""
        return self._generate_move(
            self._for_player(as_colour(colour), captures_dead=True), MoveLimits()
        )

    def reg_genmove(self, colour: str) -> str:
        """Choose a move without playing it. A fresh, seeded player makes the choice repeatable."""
        game, settings = self._for_player(as_colour(colour)), self._spec.settings
        if problem := self._problem_search(game):
            return self._search_problem(problem, settings.visits).best_move
        settings = dataclasses.replace(settings, seed=settings.seed or 0, threads=1, temperature=0)
        with make_player(dataclasses.replace(self._spec, settings=settings)) as player:
            return player.choose(game, MoveLimits(stop=self._client.has_interrupted))

    def lz_analyze(self, *options: str) -> None:
        self._analyze("lz", options)

    def kata_analyze(self, *options: str) -> None:
        self._analyze("kata", options)

    def lz_genmove_analyze(self, *options: str) -> str:
        return self._genmove_analyze("lz", options)

    def kata_genmove_analyze(self, *options: str) -> str:
        return self._genmove_analyze("kata", options)

    def kosumi_problem(self, *choice: str) -> str:
        """Choose what is taken as a problem: auto, off or a rectangle. Return its likely answer."""
        if len(choice) > 1:
            raise KosumiError("syntax error: use kosumi-problem with auto, off or a rectangle")
        if choice:
            self._problems.choose(choice[0], self._game)
        if not (problem := self._problem_search(self._for_player())):
            return "The whole board is searched."
        self._search_problem(problem, self._spec.settings.visits)
        return problem.describe()

    def stop(self) -> None:
        """Stop pondering."""
        self._pondered = None

    kgs_game_over = stop

    def gogui_interrupt(self) -> None:
        """Do nothing. GoGui sends the comment `# interrupt` to engines that list this command."""

    def clear_cache(self) -> None:
        self._search.forget()
        self._search.clear_cache()

    # Scoring.

    def final_score(self) -> str:
        """Count the game, and return a result such as "B+3.5"."""
        game = self._with_handicap()
        result = score_game(game, self._model)["result"]
        if game.is_over:
            self._saver.note_result(game, result)
        return result

    def final_status_list(self, status: str) -> str:
        """List the stones that are alive, dead or in seki, with one chain on each line."""
        if status.lower() not in ("alive", "dead", "seki"):
            raise KosumiError("syntax error: the status must be alive, dead or seki")
        chains = getattr(score_position(self._with_handicap(), self._model), status.lower())
        return "\n".join(" ".join(chain) for chain in chains)

    def _with_handicap(self) -> Game:
        """Return the game with the handicap that its opening commands imply."""
        return with_implied_handicap(self._game)

    def _for_player(self, colour: Colour | None = None, captures_dead: bool = False) -> Game:
        """Return the game to search, with `colour` to move and the right rule for dead stones."""
        rules = self._game.rules
        if captures_dead or self._settings.capture_dead:
            rules = dataclasses.replace(rules, dead_stones="captured")
        return self._with_handicap().copy(colour, rules=rules)

    def _generate_move(self, game: Game, limits: MoveLimits) -> str:
        """Choose a move and play it. If the search fails, a simple player supplies a legal move."""
        mover, started, next_game = game.to_play, time.monotonic(), self._game.copy()
        clock, visits = self._time.clocks.get(mover), self._spec.settings.visits
        problem = None if limits.avoided else self._problem_search(game)
        callback = limits.callback or SearchCallback(math.inf, _log_search)
        try:
            limits = limits._replace(
                clock=clock, stop=self._client.has_interrupted, callback=callback
            )
            if problem:
                callback.show(result := self._search_problem(problem, visits, callback))
                move = result.best_move
            else:
                move = self._player.choose(game, limits)
            if move != RESIGN:
                next_game.play(move, mover)
        except BrokenPipeError:
            raise
        except Exception as error:
            report_failure("the search", error)
            next_game.play(move := self._fallback.choose(game), mover)
        self._game = self._pondered = next_game
        self._saver.note_move(mover)
        if problem or move == RESIGN:
            self._pondered = None
        if move == RESIGN:
            self._saver.note_result(self._with_handicap(), "W+R" if mover == "black" else "B+R")
        if clock:
            clock.spend(time.monotonic() - started + self._spec.settings.lag)
        return move

    def _start_analysis(
        self, dialect: Dialect, options: tuple[str, ...]
    ) -> tuple[AnalysisRequest, Game, Callable[[SearchResult], None]]:
        """Open the reply. Return the request, the game, and a function that sends one report."""
        request = AnalysisRequest(dialect, options, self._game)
        game = self._for_player(request.colour)
        output = request.output(game, self._model)
        self._client.send("")
        return request, game, lambda result: self._client.send(request.line(output, result))

    def _analyze(self, dialect: Dialect, options: tuple[str, ...]) -> None:
        """Search and report until the client sends another line, whatever the limits for a move."""
        request, game, show = self._start_analysis(dialect, options)
        callback = SearchCallback(request.interval or _USUAL_INTERVAL, show)
        stop, self._pondered = self._client.has_sent_more, None
        if problem := None if request.avoided else self._problem_search(game):
            result = problem.run(stop=stop, callback=callback)
        else:
            result = self._search.run(game, stop=stop, avoided=request.avoided, callback=callback)
        if not stop():  # The search has solved the problem, or has the most visits that it can.
            show(result)
        while not stop():
            time.sleep(0.01)

    def _genmove_analyze(self, dialect: Dialect, options: tuple[str, ...]) -> str:
        request, game, show = self._start_analysis(dialect, options)
        callback = SearchCallback(request.interval or math.inf, show)
        limits = MoveLimits(avoided=request.avoided, callback=callback)
        return f"play {self._generate_move(game, limits)}"

    def _search_briefly(self, visits: int | None) -> SearchResult:
        seconds = self._spec.settings.seconds or DEFAULT_SECONDS
        if problem := self._problem_search(game := self._for_player()):
            return self._search_problem(problem, visits)
        return self._search.run(game, visits, seconds, self._client.has_interrupted)

    def _problem_search(self, game: Game) -> ProblemSearch | None:
        """Return a search of the problem on the board, if there is one.

        None is recognised in a game with a clock, nor if the user chose a particular player.
        """
        is_free = self._spec.kind == STRONGEST and not self._time.clocks
        return self._problems.search_of(game, may_recognise=is_free)

    def _search_problem(
        self, problem: ProblemSearch, visits: int | None, callback: SearchCallback | None = None
    ) -> SearchResult:
        seconds = self._spec.settings.seconds
        if seconds is None and visits is None:
            seconds = DEFAULT_SECONDS
        return problem.run(visits, seconds, self._client.has_interrupted, callback)

    def _new_game(self, game: Game) -> None:
        self.save_game()
        self._game, self._saver = game, GameSaver(self._settings.save_games)
        self._player.prepare(game)
        self._time.reset()
        self._problems.forget_region()

    def _set_rules(self, rules: Rules) -> None:
        self.save_game()
        self._game = self._saved = self._game.copy(rules=rules)

    def _empty_board(self) -> Game:
        """Return the game, or raise an error if it has stones."""
        if self._game.setup or any(move != "pass" for _, move in self._game.moves):
            raise KosumiError("board not empty")
        return self._game

    def _place_handicap(self, points: list[str]) -> str:
        self._game = Game(self._game.size, self._game.komi, self._game.rules, handicap=points)
        return " ".join(points)


def _log_search(result: SearchResult) -> None:
    line = " ".join(result.moves[0].variation)
    log.info(
        "%d visits: %.1f%%, %+.1f, %s", result.visits, 100 * result.win_rate, result.lead, line
    )
