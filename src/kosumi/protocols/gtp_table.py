"""The GTP commands that need a board. One that fails changes nothing."""

import dataclasses
import inspect
import math
import time
from pathlib import Path

from kosumi.base.errors import IllegalMoveError, KosumiError
from kosumi.base.progress import say
from kosumi.game.clock import Clock
from kosumi.game.game import Game
from kosumi.game.handicap import fixed_handicap, free_handicap
from kosumi.game.notation import COLOUR_NAMES, Colour, parse_colour, parse_move, result_name
from kosumi.game.rules import Rules
from kosumi.players.counting import count
from kosumi.players.named import make_player, model_for
from kosumi.players.player import RESIGN
from kosumi.players.spec import PlayerSpec
from kosumi.records.sgf import write_sgf
from kosumi.records.sources import read_record
from kosumi.search.settings import Stop, never


class GtpTable:
    """Each command is the method of its name, and takes its words as they came."""

    def __init__(self, spec: PlayerSpec, rules: Rules, ponder: bool) -> None:
        self._spec, self._ponders = spec, ponder
        self._model = model_for(spec.settings)
        self._player = make_player(spec)
        self._game = Game(max(self._model.file.sizes), rules=rules)
        self._time: tuple[float, float, int] | None = None
        self._clocks: dict[Colour, Clock] = {}
        self._stop: Stop = never
        self._opponents_turn = False

    def execute(self, name: str, arguments: list[str], stop: Stop) -> str:
        command = getattr(self, name)
        try:
            inspect.signature(command).bind(*arguments)
        except TypeError:
            words = (word.upper() for word in inspect.signature(command).parameters)
            raise KosumiError(f"syntax error: use {' '.join([name, *words])}") from None
        before, moves = self._game, len(self._game.moves)
        self._stop = stop
        reply = command(*arguments) or ""
        if self._game is not before or len(before.moves) != moves:
            self._opponents_turn = name == "genmove"
        return reply

    def idle(self, stop: Stop) -> None:
        if self._ponders and self._opponents_turn:
            self._player.ponder(self._game, stop)

    def boardsize(self, size: str) -> None:
        if (number := _whole(size)) not in self._model.file.sizes:
            raise KosumiError("unacceptable size")
        self._begin(Game(number, self._game.komi, self._game.rules))

    def clear_board(self) -> None:
        self.boardsize(str(self._game.size))

    def komi(self, points: str) -> None:
        self._game.komi = _number(points)

    def fixed_handicap(self, stones: str) -> str:
        return self._place(fixed_handicap(self._empty_board().size, _whole(stones)))

    def place_free_handicap(self, stones: str) -> str:
        return self._place(free_handicap(self._empty_board().size, _whole(stones)))

    def set_free_handicap(self, *vertices: str) -> None:
        if not 2 <= len(vertices) < self._empty_board().size ** 2:
            raise KosumiError("bad vertex list: it takes two points or more, but not all")
        try:
            self._place(list(vertices))
        except KosumiError as error:
            raise KosumiError(f"bad vertex list: {error}") from None

    def play(self, colour: str, vertex: str) -> None:
        mover = _colour(colour)
        try:
            parse_move(vertex, self._game.size)
        except KosumiError as error:
            raise KosumiError(f"invalid coordinate: {error}") from None
        try:
            self._game.play(vertex, mover)
        except IllegalMoveError as error:
            say(str(error))  # Some referees accept only the standard words in the reply.
            raise KosumiError("illegal move") from None

    def genmove(self, colour: str) -> str:
        mover, started = _colour(colour), time.monotonic()
        game, clock = self._game.copy(to_play=mover), self._clocks.get(mover)
        allowance = clock.allowance(str(game).count(".")) if clock else None
        move = self._player.choose(game, allowance, self._stop)
        if move != RESIGN:
            self._game.play(move, mover)
        if clock:
            clock.spend(time.monotonic() - started)
        return move

    def reg_genmove(self, colour: str) -> str:
        """A fresh player with a fixed seed, so that nothing earlier has a say."""
        game, settings = self._game.copy(to_play=_colour(colour)), self._spec.settings
        settings = dataclasses.replace(settings, seed=settings.seed or 0, threads=1, temperature=0)
        with make_player(dataclasses.replace(self._spec, settings=settings)) as player:
            return player.choose(game, None, self._stop)

    def undo(self) -> None:
        if not self._game.moves:
            raise KosumiError("cannot undo")
        self._game.undo()
        self._player.prepare(self._game)

    def time_settings(self, main_time: str, period: str, stones: str) -> None:
        main, overtime, moves = _number(main_time), _number(period), _whole(stones)
        if min(main, overtime, moves) < 0:
            raise KosumiError("syntax error: times and stones cannot be negative")
        is_limited = moves > 0 if overtime else main > 0
        self._time = (main, overtime, moves if overtime else 0) if is_limited else None
        self._reset_clocks()

    def time_left(self, colour: str, seconds: str, stones: str) -> None:
        name, left, moves = _colour(colour), _number(seconds), _whole(stones)
        if self._time:
            self._clocks[name].report(left, max(moves, 0))
        elif left > 0:  # With no settings, the report is all that is known, and only for this game.
            self._clocks[name] = Clock(0, left, moves) if moves > 0 else Clock(left)

    def final_score(self) -> str:
        return result_name(count(self._game, self._model).margin)

    def final_status_list(self, status: str) -> str:
        if status.lower() not in ("alive", "dead", "seki"):
            raise KosumiError("syntax error: the status must be alive, dead or seki")
        chains = getattr(count(self._game, self._model), status.lower())
        return "\n".join(" ".join(chain) for chain in chains)

    def loadsgf(self, file: str, *move_number: str) -> str:
        """Clients do not quote, so a name with spaces comes as several words."""
        words, moves = [file, *move_number], None
        if move_number and words[-1].isdecimal():
            moves = max(0, _whole(words.pop()) - 1)
        try:
            record = read_record(Path(" ".join(words)))
            self._model.check_size(record.size)
            self._begin(record.replay(self._game.rules, self._game.komi, moves))
        except (KosumiError, OSError) as error:
            raise KosumiError(f"cannot load file: {error}") from None
        return self._game.to_play

    def printsgf(self) -> str:
        return write_sgf(self._game)

    def showboard(self) -> str:
        return f"\n{self._game}"

    def _begin(self, game: Game) -> None:
        self._game = game
        self._player.prepare(game)
        self._reset_clocks()

    def _reset_clocks(self) -> None:
        names = COLOUR_NAMES.values()
        self._clocks = {name: Clock(*self._time) for name in names} if self._time else {}

    def _empty_board(self) -> Game:
        if self._game.setup or any(move != "pass" for _, move in self._game.moves):
            raise KosumiError("board not empty")
        return self._game

    def _place(self, points: list[str]) -> str:
        self._game = Game(self._game.size, self._game.komi, self._game.rules, handicap=points)
        return " ".join(points)


def _colour(text: str) -> Colour:
    try:
        return COLOUR_NAMES[parse_colour(text)]
    except KosumiError as error:
        raise KosumiError(f"syntax error: {error}") from None


def _number(text: str) -> float:
    try:
        if math.isfinite(number := float(text)):
            return number
    except ValueError:
        pass
    raise KosumiError(f"syntax error: {text[:40]!r} is not a number")


def _whole(text: str) -> int:
    if not (number := _number(text)).is_integer():
        raise KosumiError(f"syntax error: {text[:40]!r} is not a whole number")
    return int(number)
