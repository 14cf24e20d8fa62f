"""The GTP commands that need a board. One that fails changes nothing."""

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
from kosumi.game.game import Game, with_implied_handicap
from kosumi.game.handicap import fixed_handicap, free_handicap
from kosumi.game.katago_rules import to_description
from kosumi.game.komi import parse_komi
from kosumi.game.notation import Colour, parse_move
from kosumi.game.rules import Rules, change_rules
from kosumi.gtp.arguments import as_colour, as_whole
from kosumi.gtp.bot import BotSettings
from kosumi.gtp.clocks import Timekeeper
from kosumi.gtp.gogui import GoGuiCommands
from kosumi.gtp.live_analysis import Dialect, Stream
from kosumi.gtp.saved_games import Archive
from kosumi.gtp.server import Client
from kosumi.mcts.result import SearchResult
from kosumi.mcts.search import SearchCallback
from kosumi.mcts.settings import DEFAULT_SECONDS, Stop
from kosumi.players.player import RESIGN, MoveLimits
from kosumi.players.registry import make_player, model_for, search_of
from kosumi.players.simple import PatternPlayer
from kosumi.players.spec import PlayerSpec
from kosumi.records.sgf import write_sgf
from kosumi.records.sources import read_record
from kosumi.scoring.dead_stones import score_position
from kosumi.scoring.report import score_game

_USUAL_INTERVAL = 1.0  # Seconds between the reports of an analysis that names none.


class GtpEngine:
    """Each command is the method of its name, and takes its words as they came.

    `loadsgf` looks for files from `folder`.
    """

    def __init__(
        self, spec: PlayerSpec, settings: BotSettings = BotSettings(), folder: Path = Path()
    ) -> None:
        self._spec, self._settings, self._folder = spec, settings, folder
        self._model = model_for(spec.settings)
        self._player, self._reserve = make_player(spec), PatternPlayer(self._model)
        self._search = search_of(self._player, spec)
        self._game = Game(max(self._model.file.sizes), rules=settings.rules)
        self._time, self._archive = Timekeeper(), Archive(settings.save_games)
        self._gogui = GoGuiCommands(self._model, self._counted, self._think)
        self._client, self._saved = Client(), self._game
        self._pondered: Game | None = None  # The position after our move, until the game changes.

    def execute(self, name: str, arguments: list[str], client: Client) -> str:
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
        try:
            self.close()
            if self._settings.ponder and self._pondered is self._game:
                self._player.ponder(self._searched(), stop)
        except Exception as error:
            self._pondered = None
            report_failure("pondering", error)

    def close(self) -> None:
        """Save the game, unless it has changed only in its terms: those may be the next game's."""
        if self._game is not self._saved:
            game = self._counted()
            if self._archive.lacks_a_count(game):
                self.final_score()
            self._archive.save(game)
            self._saved = self._game

    # The board and the rules. A change of stones makes a new game object, which ends pondering.

    def boardsize(self, size: str, *height: str) -> None:
        """Lizzie sends both sides."""
        sides = {as_whole(side) for side in (size, *height)}
        if len(sides) > 1 or (number := sides.pop()) not in self._model.file.sizes:
            raise KosumiError("unacceptable size")
        self._begin(Game(number, self._game.komi, self._game.rules))

    def clear_board(self) -> None:
        self.boardsize(str(self._game.size))

    def komi(self, points: str) -> None:
        self.close()
        self._game.komi = parse_komi(points)

    def get_komi(self) -> str:
        return str(self._game.komi)

    def fixed_handicap(self, stones: str) -> str:
        return self._place(fixed_handicap(self._empty_board().size, as_whole(stones)))

    def place_free_handicap(self, stones: str) -> str:
        return self._place(free_handicap(self._empty_board().size, as_whole(stones)))

    def set_free_handicap(self, *vertices: str) -> None:
        if not 2 <= len(vertices) < self._empty_board().size ** 2:
            raise KosumiError("bad vertex list: it takes two points or more, but not all")
        try:
            self._place(list(vertices))
        except KosumiError as error:
            raise KosumiError(f"bad vertex list: {error}") from None

    def gogui_setup(self, *colours_and_vertices: str) -> None:
        game, words = self._empty_board(), colours_and_vertices
        if len(words) % 2:
            raise KosumiError("syntax error: each stone takes a colour and a vertex")
        stones: dict[Colour, list[str]] = {"black": [], "white": []}
        for colour, vertex in zip(words[::2], words[1::2], strict=True):
            stones[as_colour(colour)].append(vertex)
        black, white = stones.values()
        self._game = Game(game.size, game.komi, game.rules, black=black, white=white)

    def gogui_setup_player(self, colour: str) -> None:
        self._game = self._game.copy(as_colour(colour))

    def play(self, colour: str, vertex: str) -> None:
        mover, game = as_colour(colour), self._game.copy()
        try:
            parse_move(vertex, game.size)
        except KosumiError as error:
            raise KosumiError(f"invalid coordinate: {error}") from None
        try:
            game.play(vertex, mover)
        except IllegalMoveError as error:
            say(str(error))  # Some referees accept only the standard words in the reply.
            raise KosumiError("illegal move") from None
        self._game = game

    def undo(self) -> None:
        if not self._game.moves:
            raise KosumiError("cannot undo")
        self._game = self._game.copy()
        self._game.undo()
        self._player.prepare(self._game)

    def loadsgf(self, file: str, *move_number: str) -> str:
        """Clients do not quote, so a name with spaces comes as several words."""
        words, moves = [file, *move_number], None
        if move_number and words[-1].isdecimal():
            moves = max(0, as_whole(words.pop()) - 1)
        try:
            record = read_record(self._folder / " ".join(words))
            self._model.check_size(record.size)
            self._begin(record.replay(self._game.rules, self._game.komi, moves))
        except (KosumiError, OSError) as error:
            raise KosumiError(f"cannot load file: {error}") from None
        return self._game.to_play

    def printsgf(self) -> str:
        return write_sgf(self._counted())

    def showboard(self) -> str:
        return f"\n{self._game}"

    def kgs_rules(self, name: str) -> None:
        self._use(Rules.named(name))

    def kata_get_rules(self) -> str:
        return json.dumps(
            to_description(dataclasses.asdict(self._game.rules)), separators=(",", ":")
        )

    def kata_set_rules(self, name_or_json: str, *more: str) -> None:
        self._use(Rules.named(" ".join([name_or_json, *more])))

    def kata_set_rule(self, key: str, value: str) -> None:
        rules, unsupported = change_rules(self._game.rules, {key: value})
        if unsupported:
            raise KosumiError(unsupported)
        self._use(rules)

    # Thinking.

    def genmove(self, colour: str) -> str:
        return self._move(self._searched(as_colour(colour)), MoveLimits())

    def kgs_genmove_cleanup(self, colour: str) -> str:
        return self._move(self._searched(as_colour(colour), captures_dead=True), MoveLimits())

    def reg_genmove(self, colour: str) -> str:
        """A fresh player with a fixed seed, so that nothing earlier has a say."""
        game, settings = self._searched(as_colour(colour)), self._spec.settings
        settings = dataclasses.replace(settings, seed=settings.seed or 0, threads=1, temperature=0)
        with make_player(dataclasses.replace(self._spec, settings=settings)) as player:
            return player.choose(game, MoveLimits(stop=self._client.wants_a_move))

    def lz_analyze(self, *options: str) -> None:
        self._analyse("lz", options)

    def kata_analyze(self, *options: str) -> None:
        self._analyse("kata", options)

    def lz_genmove_analyze(self, *options: str) -> str:
        return self._move_aloud("lz", options)

    def kata_genmove_analyze(self, *options: str) -> str:
        return self._move_aloud("kata", options)

    def stop(self) -> None:
        self._pondered = None

    kgs_game_over = stop

    def gogui_interrupt(self) -> None:
        """That it is listed tells GoGui to send the comment `# interrupt`."""

    def clear_cache(self) -> None:
        self._search.forget()
        self._search.clear_cache()

    # The count.

    def final_score(self) -> str:
        game = self._counted()
        result = score_game(game, self._model)["result"]
        if game.is_over:
            self._archive.note_result(game, result)
        return result

    def final_status_list(self, status: str) -> str:
        if status.lower() not in ("alive", "dead", "seki"):
            raise KosumiError("syntax error: the status must be alive, dead or seki")
        chains = getattr(score_position(self._counted(), self._model), status.lower())
        return "\n".join(" ".join(chain) for chain in chains)

    def _counted(self) -> Game:
        return with_implied_handicap(self._game)

    def _searched(self, colour: Colour | None = None, captures_dead: bool = False) -> Game:
        """The game as the player is to see it."""
        rules = self._game.rules
        if captures_dead or self._settings.capture_dead:
            rules = dataclasses.replace(rules, dead_stones="captured")
        return self._counted().copy(colour, rules=rules)

    def _move(self, game: Game, limits: MoveLimits) -> str:
        """Whatever goes wrong in the search, a legal move is played."""
        mover, started, after = game.to_play, time.monotonic(), self._game.copy()
        clock = self._time.clocks.get(mover)
        callback = limits.callback or SearchCallback(math.inf, _log_search)
        try:
            limits = limits._replace(clock=clock, stop=self._client.wants_a_move, callback=callback)
            if (move := self._player.choose(game, limits)) != RESIGN:
                after.play(move, mover)
        except BrokenPipeError:
            raise
        except Exception as error:
            report_failure("the search", error)
            after.play(move := self._reserve.choose(game), mover)
        self._game = self._pondered = after
        self._archive.note_move(mover)
        if move == RESIGN:
            self._pondered = None
            self._archive.note_result(self._counted(), "W+R" if mover == "black" else "B+R")
        if clock:
            clock.spend(time.monotonic() - started + self._spec.settings.lag)
        return move

    def _open_stream(
        self, dialect: Dialect, options: tuple[str, ...]
    ) -> tuple[Stream, Game, Callable[[SearchResult], None]]:
        stream = Stream(dialect, options, self._game)
        game = self._searched(stream.colour)
        findings = stream.findings(game, self._model)
        self._client.send("")
        return stream, game, lambda result: self._client.send(stream.line(findings, result))

    def _analyse(self, dialect: Dialect, options: tuple[str, ...]) -> None:
        """It has no limit: the flags that limit a move do not apply."""
        stream, game, show = self._open_stream(dialect, options)
        callback, stop = (
            SearchCallback(stream.interval or _USUAL_INTERVAL, show),
            self._client.has_spoken,
        )
        self._pondered = None
        result = self._search.run(game, stop=stop, avoided=stream.avoided, callback=callback)
        if not stop():  # The counts are full.
            show(result)
        while not stop():
            time.sleep(0.01)

    def _move_aloud(self, dialect: Dialect, options: tuple[str, ...]) -> str:
        stream, game, show = self._open_stream(dialect, options)
        limits = MoveLimits(
            avoided=stream.avoided, callback=SearchCallback(stream.interval or math.inf, show)
        )
        return f"play {self._move(game, limits)}"

    def _think(self, visits: int | None) -> SearchResult:
        seconds = self._spec.settings.seconds or DEFAULT_SECONDS
        return self._search.run(self._searched(), visits, seconds, self._client.wants_a_move)

    def _begin(self, game: Game) -> None:
        self.close()
        self._game, self._archive = game, Archive(self._settings.save_games)
        self._player.prepare(game)
        self._time.reset()

    def _use(self, rules: Rules) -> None:
        self.close()
        self._game = self._saved = self._game.copy(rules=rules)

    def _empty_board(self) -> Game:
        if self._game.setup or any(move != "pass" for _, move in self._game.moves):
            raise KosumiError("board not empty")
        return self._game

    def _place(self, points: list[str]) -> str:
        self._game = Game(self._game.size, self._game.komi, self._game.rules, handicap=points)
        return " ".join(points)


def _log_search(result: SearchResult) -> None:
    line = " ".join(result.moves[0].variation)
    log.info(
        "%d visits: %.1f%%, %+.1f, %s", result.visits, 100 * result.win_rate, result.lead, line
    )
