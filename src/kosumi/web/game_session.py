"""A game between the user and the engine, from its first move to its count."""

import dataclasses
import datetime
import json
import time
from typing import Any, Literal, Self

import numpy as np

from kosumi.base.errors import KosumiError
from kosumi.base.settings import between, change, check_ranges
from kosumi.board.geometry import EMPTY
from kosumi.game.clock import TimeControl
from kosumi.game.game import Game, chains_at, position_of, with_prisoners
from kosumi.game.handicap import free_handicap
from kosumi.game.notation import Colour, move_name, other
from kosumi.game.score import beside
from kosumi.mcts.search import SearchCallback
from kosumi.mcts.settings import Stop
from kosumi.players.levels import FULL, nearest_level
from kosumi.players.passing import move_or_pass
from kosumi.players.player import RESIGN, MoveLimits
from kosumi.players.registry import make_player
from kosumi.players.simple import PatternPlayer
from kosumi.players.spec import CLASSIC, parse_player
from kosumi.records.sgf import write_sgf
from kosumi.records.tree import MoveTree
from kosumi.scoring.report import score_game
from kosumi.web.messages import Message
from kosumi.web.room import Desk, Room, board_view
from kosumi.web.timer import Timer

KEY, _FORMAT = "KSG", 1  # The root's property with what SGF has no word for.

_QUICKEST_REPLY = 0.3  # Seconds. The eye needs a moment to see its own stone land.
_HINT_SECONDS = 1.0
_TICK = 0.2  # Seconds between looks at the clock.


@dataclasses.dataclass(frozen=True, kw_only=True)
class Choices:
    """From the form for a new game. Times are in seconds, and with none there is no clock."""

    size: int = between(9, 2, 19)
    colour: Literal["black", "white"] = "black"
    level: str = FULL
    handicap: int = between(0, 0, 9)
    komi: float = between(7.5, -100, 100)
    rules: str = "chinese"
    main: float = between(0.0, 0, 36_000)
    increment: float = between(0.0, 0, 3600)
    period: float = between(0.0, 0, 3600)
    periods: int = between(3, 1, 100)

    def __post_init__(self) -> None:
        check_ranges(self)


class Contest(Room):
    """A game that goes on from `start` has its board, komi and rules."""

    def __init__(self, desk: Desk, choices: Choices, start: Game | None = None) -> None:
        self._desk, self._choices = desk, choices
        self._level = choices.level if choices.level in CLASSIC else nearest_level(choices.level)
        stones = free_handicap(choices.size, choices.handicap) if choices.handicap > 1 else []
        start = start or Game(choices.size, choices.komi, choices.rules, handicap=stones)
        self._game, self._given_moves = start.copy(), len(start.moves)
        given = desk.settings
        flags: dict[str, Any] = {"model": given.model, "seed": given.seed, "device": given.device}
        if self._level in (FULL, *CLASSIC):
            flags |= {"threads": given.threads, "seconds": given.seconds, "book": given.book}
        if self._level in CLASSIC:  # These are compiled when they are first asked for.
            desk.send({"notice": "Preparing the player. The first time, this can take a minute."})
        self._engine = make_player(parse_player(self._level, flags))
        self._engine.prepare(self._game)
        self._timer = self._new_timer()
        self._date = f"{datetime.date.today()}"
        self._ending = ""  # The result, if it came by resignation or on time.
        self._is_dead: dict[str, bool] = {}  # The user's corrections, by stone.
        self._count: dict[str, Any] | None = None
        self._hint: str | None = None
        self._wants_hint = False
        self._faces: dict[Colour, str] = {}  # As the page last heard them.
        self._moved_at, self.has_changed = time.monotonic(), True

    @classmethod
    def resumed(cls, desk: Desk, tree: MoveTree) -> Self:
        try:
            kept = json.loads(tree.root.text(KEY))
            if kept["format"] != _FORMAT:
                raise KosumiError(f"{tree.name}: it is from a newer kosumi: upgrade to go on")
            *_, last = tree.root.onward()
            game = tree.game_at(last).copy(kept.get("to_play"))
            if "prisoners" in kept:
                game = with_prisoners(game, *kept["prisoners"])
            contest = cls(desk, change(Choices(), kept["choices"]), game)
            contest._given_moves = int(kept.get("given_moves", 0))
            contest._timer = kept["timer"] and contest._new_timer(kept["timer"])
            contest._date = tree.fact("DT")
            contest._ending, contest._is_dead = str(kept["ending"]), dict(kept["is_dead"])
            chains_at(contest._game, contest._is_dead)
        except (ValueError, TypeError, LookupError, AttributeError, OverflowError):
            raise KosumiError(f"{tree.name}: its {KEY} property is damaged") from None
        contest.has_changed = False
        return contest

    @property
    def has_clock(self) -> bool:
        return self._timer is not None

    def view(self) -> Message:
        return board_view(self._game) | {
            "room": "game",
            "you": self._choices.colour,
            "players": self._players,
            "number": len(self._game.moves),
            "is_over": self._is_over,
            "can_undo": bool(self._ending or self._own_moves),
            "result": self._result,
            "count": self._count,
            "hint": self._hint,
            "wants_hint": self._wants_hint,
            "clocks": self._timer and self._timer.faces(),
        }

    def saved(self) -> bytes:
        kept = {"format": _FORMAT, "choices": vars(self._choices), "ending": self._ending}
        kept |= {"is_dead": self._is_dead, "timer": self._timer and self._timer.state()}
        kept |= {"to_play": self._game.to_play, "given_moves": self._given_moves}
        kept["prisoners"] = [self._game.prisoners("black"), self._game.prisoners("white")]
        return self._sgf(**{KEY: json.dumps(kept)})

    def exported(self) -> bytes:
        return self._sgf()

    # What the user does.

    def do_play(self, move: str) -> None:
        if self._is_over or self._game.to_play != self._choices.colour:
            raise KosumiError("it is not your turn")
        if not self._look_at_clock():
            self._play(move)

    def do_undo(self) -> None:
        """Take back the resignation, or else the user's last move with the reply to it."""
        if self._ending.endswith("T"):
            self._timer = None  # There is no time left to play on with.
        if not self._ending or self._ending.startswith(self._choices.colour[0].upper()):
            if not (self._own_moves or self._ending):
                raise KosumiError("there is no move to take back")
            length = self._own_moves[-1] if self._own_moves else len(self._game.moves)
            while len(self._game.moves) > length:
                if self._timer:
                    self._timer.take_back(self._game.moves[-1][0])
                self._game.undo()
        self._ending = ""
        self._engine.prepare(self._game)
        if self._timer:
            self._timer.run_for(None)
        self._note_change()

    def do_resign(self) -> None:
        if not self._is_over:
            self._end(self._choices.colour, "R")

    def do_hint(self) -> None:
        self._wants_hint = not self._is_over and self._game.to_play == self._choices.colour

    def do_correct(self, point: str, alone: bool = False) -> None:
        """Call a dead group alive, or a living one dead. A group is the chains that share
        liberties, or with `alone` the one chain.
        """
        if self._count is None:
            raise KosumiError("the game is not being counted")
        game, board = self._game, position_of(self._game).board
        group, was_dead = chains_at(game, [point]), chains_at(game, self._count["dead"])
        alike = (board.colour == board.colour[group][0]) & (was_dead == was_dead[group][0])
        is_empty = board.colour == EMPTY
        while not alone and (more := beside(beside(group) & is_empty) & alike & ~group).any():
            group |= np.isin(board.chain, board.chain[more])
        stones = (move_name(stone, game.size) for stone in np.flatnonzero(group).tolist())
        self._is_dead |= dict.fromkeys(stones, not was_dead[group][0])
        self._recount()

    # What the engine does.

    def think(self, stop: Stop) -> bool:
        if self._timer:
            self._timer.run_for(None if self._is_over else self._game.to_play)
        if self._is_over and (self._ending or self._count):
            return False
        if self._is_over:
            self._recount()
        elif self._look_at_clock():
            pass
        elif self._game.to_play != self._choices.colour:
            self._reply(stop)
        elif self._wants_hint:
            self._find_hint(stop)
        else:
            return False
        if not stop():
            self._desk.send({"view": self.view()})
        return True

    def _reply(self, stop: Stop) -> None:
        clock = self._timer.clocks[self._game.to_play] if self._timer else None
        try:
            move = self._engine.choose(self._game, MoveLimits(clock, stop, callback=self._ticking))
        except Exception as error:
            self._desk.send({"notice": f"The search failed, so this move is a guess: {error}"})
            move = PatternPlayer(self._desk.model).choose(self._game)
        while not (clock or stop()) and time.monotonic() < self._moved_at + _QUICKEST_REPLY:
            time.sleep(0.005)
        if not stop():
            self._end(self._game.to_play, "R") if move == RESIGN else self._play(move)

    def _find_hint(self, stop: Stop) -> None:
        search = self._desk.search
        result = search.run(self._game, None, _HINT_SECONDS, stop, callback=self._ticking)
        if not stop():
            self._hint, self._wants_hint = move_or_pass(self._game, result, search), False

    def _recount(self) -> None:
        marks = ([p for p in self._is_dead if self._is_dead[p] == dead] for dead in (True, False))
        self._count, self.has_changed = score_game(self._game, self._desk.model, *marks), True

    # The clock.

    def _new_timer(self, state: dict | None = None) -> Timer | None:
        times = {key: getattr(self._choices, key) for key in ("main", "increment", "period")}
        if not (times["main"] or times["period"]):
            return None
        return Timer(TimeControl(**times, periods=self._choices.periods), state)

    @property
    def _ticking(self) -> SearchCallback | None:
        return SearchCallback(_TICK, lambda _: self._show_clocks()) if self._timer else None

    def _show_clocks(self) -> None:
        if self._timer and (faces := self._timer.faces()) != self._faces:
            self._faces = faces
            self._desk.send({"clocks": faces})

    def _look_at_clock(self) -> bool:
        """Ends the game, and says so, if the player to move is out of time."""
        self._show_clocks()
        if not (self._timer and self._timer.has_run_out(self._game.to_play)):
            return False
        self._timer.empty(self._game.to_play)
        self._end(self._game.to_play, "T")
        return True

    # The state.

    def _play(self, move: str) -> None:
        mover = self._game.to_play
        self._game.play(move)
        if self._timer:
            self._timer.note_move(mover)
        self._note_change()

    def _end(self, loser: Colour, how: str) -> None:
        self._ending = f"{other(loser)[0].upper()}+{how}"
        self._note_change()

    def _note_change(self) -> None:
        self._count, self._is_dead, self._hint, self._wants_hint = None, {}, None, False
        self._moved_at, self.has_changed = time.monotonic(), True

    @property
    def _own_moves(self) -> list[int]:
        moves = list(enumerate(self._game.moves))[self._given_moves :]
        return [number for number, (colour, _) in moves if colour == self._choices.colour]

    @property
    def _is_over(self) -> bool:
        return bool(self._ending) or self._game.is_over

    @property
    def _result(self) -> str:
        return self._ending or (self._count["result"] if self._count else "")

    @property
    def _players(self) -> dict[Colour, str]:
        engine = "kosumi" if self._level == FULL else f"kosumi {self._level}"
        return {self._choices.colour: "You", other(self._choices.colour): engine}

    def _sgf(self, **more: str) -> bytes:
        facts = {"PB": self._players["black"], "PW": self._players["white"], "DT": self._date}
        facts |= {"RE": self._result} if self._result else {}
        return write_sgf(self._game, **facts, **more).encode()
