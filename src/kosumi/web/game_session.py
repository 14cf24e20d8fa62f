"""A game between the user and the engine, from the first move to the final score."""

import dataclasses
import datetime
import json
import time
from typing import Any, Literal, Self

import msgspec
import numpy as np

from kosumi.base.errors import KosumiError
from kosumi.board.geometry import EMPTY
from kosumi.game.clock import TimeControl
from kosumi.game.game import Game, chains_at, position_of, with_prisoners
from kosumi.game.handicap import free_handicap
from kosumi.game.notation import Colour, move_name, other
from kosumi.game.score import neighbours_of
from kosumi.mcts.search import SearchCallback
from kosumi.mcts.settings import Stop
from kosumi.players.levels import FULL, nearest_level
from kosumi.players.passing import move_or_pass
from kosumi.players.player import RESIGN, MoveLimits
from kosumi.players.registry import make_player
from kosumi.players.simple import PatternPlayer
from kosumi.players.spec import CLASSIC, parse_player
from kosumi.records.formats import Entry
from kosumi.records.sgf import write_sgf
from kosumi.records.tree import MoveTree
from kosumi.review.attempts import find_blunder
from kosumi.review.mistakes import MoveEvaluation
from kosumi.scoring.dead_stones import open_points
from kosumi.scoring.report import score_game
from kosumi.web.clocks import ClockState, GameClocks
from kosumi.web.game_state import FORMAT, STATE_PROPERTY, GameSettings, GameState, read_state
from kosumi.web.messages import Message
from kosumi.web.next_game import next_game
from kosumi.web.session import Session, TabContext, board_view

USER_NAME = "You"

_QUICKEST_REPLY_SECONDS = 0.3  # The user needs a moment to see their own stone land.
_HINT_SECONDS = 1.0
_CLOCK_UPDATE_SECONDS = 0.2


class GameSession(Session):
    """A game against the engine. Given `start`, it takes that game's moves, komi and rules."""

    _score: dict[str, Any] | None
    _is_dead: dict[str, bool]  # The user's corrections to the status of stones.
    _recorded_result: str  # The result of a saved game stands, even if a new count differs.
    _hint: str | None
    _open_points: list[str] | None  # These are set when the engine plays on after a pass.
    _moved_at: float
    _needs_check: bool  # Whether a teaching game has yet to judge the user's last move.
    _blunder: MoveEvaluation | None  # The engine's reply waits until the user has decided.

    def __init__(
        self, context: TabContext, settings: GameSettings, start: Game | None = None
    ) -> None:
        self._context, self._settings = context, settings
        self._level = settings.level if settings.level in CLASSIC else nearest_level(settings.level)
        stones = free_handicap(settings.size, settings.handicap) if settings.handicap > 1 else []
        start = start or Game(settings.size, settings.komi, settings.rules, handicap=stones)
        self._game, self._given_moves = start.copy(), len(start.moves)
        given = context.settings
        flags: dict[str, Any] = {"model": given.model, "seed": given.seed, "device": given.device}
        if self._level in (FULL, *CLASSIC):
            flags |= {"threads": given.threads, "seconds": given.seconds, "book": given.book}
        if self._level in CLASSIC:  # These players are compiled on first use.
            context.send({"notice": "Preparing the player. The first time can take a minute."})
        self._engine = make_player(parse_player(self._level, flags))
        self._engine.prepare(self._game)
        self._is_paused = False  # Whether the clocks wait for the next move.
        self._is_covered = False  # Whether a dialog hides the board.
        self._clocks = self._new_clocks()
        self._shown_times: dict[Colour, str] = {}
        self._date = f"{datetime.date.today()}"
        self._ending = ""  # The result, if the game ended by resignation or on time.
        self._note_change()

    @classmethod
    def from_saved(cls, context: TabContext, entry: Entry, runs_clock: bool = True) -> Self:
        """Open a saved game. Without `runs_clock`, the clocks wait until a move is made."""
        # Komi and handicap mean what they say, even in a file that does not name kosumi.
        entry.tree.sequence[0]["AP"] = [b"kosumi"]
        tree = MoveTree(entry)
        try:
            state = read_state(tree.root.text(STATE_PROPERTY))
            *_, last = tree.root.onward()
            game = with_prisoners(tree.game_at(last).copy(state.to_play), *state.prisoners)
            chains_at(game, state.is_dead)  # Raises unless each of these points has a stone.
        except KosumiError as error:
            raise KosumiError(f"{tree.name}: {error}") from None
        except OverflowError:
            raise KosumiError(f"{tree.name}: its {STATE_PROPERTY} property is damaged") from None
        session = cls(context, state.choices, game)
        session._given_moves, session._ending = state.given_moves, state.ending
        session._note_change()
        session._clocks = session._new_clocks(state.timer) if state.timer else None
        session._date, session._recorded_result = tree.fact("DT"), tree.fact("RE")
        session._is_dead, session.has_changed = state.is_dead, False
        session._is_paused = not runs_clock
        session._set_clocks()
        return session

    @property
    def is_over(self) -> bool:
        """Whether the game has ended by two passes, by resignation or on time."""
        return bool(self._ending) or self._game.is_over

    @property
    def is_clock_running(self) -> bool:
        """Whether time is being used, which must be saved when the session closes."""
        return bool(self._clocks) and not (self._is_paused or self.is_over)

    def view(self) -> Message:
        return board_view(self._game) | {
            "session": "game",
            "level": self._level,
            "you": self._settings.colour,
            "players": self._players,
            "number": len(self._game.moves),
            "is_over": self.is_over,
            "can_undo": bool(self._ending or self._user_moves),
            "result": self._result,
            "score": self._score,
            "hint": self._hint,
            "wants_hint": self._wants_hint,
            "open_points": self._open_points,
            "clocks": self._clocks and self._clocks.times_left(),
            "is_paused": self._is_paused and bool(self._clocks),
            "is_checking": self._needs_check,
            "blunder": msgspec.to_builtins(self._blunder),
            "next_game": self._next_game,
        }

    def saved(self) -> bytes:
        state = GameState(
            format=FORMAT,
            choices=self._settings,
            ending=self._ending,
            is_dead=self._is_dead,
            timer=self._clocks.state() if self._clocks else None,
            to_play=self._game.to_play,
            given_moves=self._given_moves,
            prisoners=(self._game.prisoners("black"), self._game.prisoners("white")),
        )
        return self._sgf(**{STATE_PROPERTY: json.dumps(msgspec.to_builtins(state))})

    def exported(self) -> bytes:
        return self._sgf()

    # The user's requests.

    def do_play(self, move: str) -> None:
        """Play the user's move, unless their time has run out."""
        if self.is_over or self._game.to_play != self._settings.colour:
            raise KosumiError("it is not your turn")
        if not self._end_if_out_of_time():
            self._play(move)

    def do_undo(self) -> None:
        """Take back the user's resignation or loss on time, or else their move and its reply."""
        if self._ending.endswith("T"):
            self._clocks = None  # No time is left, so the game goes on without clocks.
        if not self._ending or self._ending.startswith(self._settings.colour[0].upper()):
            if not (self._user_moves or self._ending):
                raise KosumiError("there is no move to take back")
            length = self._user_moves[-1] if self._user_moves else len(self._game.moves)
            while len(self._game.moves) > length:
                if self._clocks:
                    self._clocks.undo_move(self._game.moves[-1][0])
                self._game.undo()
        self._ending = ""
        self._engine.prepare(self._game)
        if self._clocks:
            self._clocks.run_for(None)
        self._note_change()

    def do_keep_move(self) -> None:
        """Let the move stand that a teaching game has warned of."""
        self._blunder = None

    def do_resign(self) -> None:
        """End the game with the user's resignation."""
        if not self.is_over:
            self._end(self._settings.colour, "R")

    def do_hint(self) -> None:
        """Ask for the move that the engine would play at full strength."""
        self._wants_hint = not self.is_over and self._game.to_play == self._settings.colour

    def do_cover(self, on: bool) -> None:
        """Stop the clocks while a dialog hides the board, or let them run again."""
        self._is_covered = on
        self._set_clocks()

    def do_toggle_dead(self, point: str, one_chain: bool = False) -> None:
        """Mark the group at `point` as dead if it counts as alive, or the other way round.

        A group is the chains of one colour and status that are linked by shared liberties.
        """
        if self._score is None:
            raise KosumiError("dead stones can be marked only after two passes")
        game, board = self._game, position_of(self._game).board
        group, was_dead = chains_at(game, [point]), chains_at(game, self._score["dead"])
        alike = (board.colour == board.colour[group][0]) & (was_dead == was_dead[group][0])
        is_empty = board.colour == EMPTY
        while (
            not one_chain
            and (more := neighbours_of(neighbours_of(group) & is_empty) & alike & ~group).any()
        ):
            group |= np.isin(board.chain, board.chain[more])
        stones = (move_name(stone, game.size) for stone in np.flatnonzero(group).tolist())
        self._is_dead |= dict.fromkeys(stones, not was_dead[group][0])
        self._recorded_result = ""
        self._count()

    # The engine's work.

    def think(self, stop: Stop) -> bool:
        if self._clocks:
            is_held = self.is_over or self._needs_check or self._blunder
            self._clocks.run_for(None if is_held else self._game.to_play)
        if self._blunder or (self.is_over and (self._ending or self._score)):
            return False
        if self.is_over:
            self._count()
        elif self._needs_check:
            self._check_move(stop)
        elif self._end_if_out_of_time():
            pass
        elif self._game.to_play != self._settings.colour:
            self._reply(stop)
        elif self._wants_hint:
            self._find_hint(stop)
        else:
            return False
        if not stop():
            self._context.send({"view": self.view()})
        return True

    def _check_move(self, stop: Stop) -> None:
        before, (_, move) = self._game.copy(), self._game.moves[-1]
        before.undo()
        blunder = find_blunder(self._context.review_judge, before, move, stop)
        if not stop():
            self._blunder, self._needs_check = blunder, False

    def _reply(self, stop: Stop) -> None:
        game, model = self._game.copy(), self._context.model
        clock = self._clocks.clocks[game.to_play] if self._clocks else None
        try:
            move = self._engine.choose(game, MoveLimits(clock, stop, callback=self._clock_updates))
        except Exception as error:
            self._context.send({"error": f"The search failed, so this move is a guess: {error}"})
            move = PatternPlayer(model).choose(game)
        while not (clock or stop()) and time.monotonic() < self._moved_at + _QUICKEST_REPLY_SECONDS:
            time.sleep(0.005)
        if stop():
            return
        if move == RESIGN:
            return self._end(game.to_play, "R")
        self._play(move)
        if move != "pass" and game.moves[-1:] == [(self._settings.colour, "pass")]:
            points = open_points(game, model)
            self._open_points = [point for point in points if point != move]

    def _find_hint(self, stop: Stop) -> None:
        search = self._context.search
        result = search.run(self._game, None, _HINT_SECONDS, stop, callback=self._clock_updates)
        if not stop():
            self._hint, self._wants_hint = move_or_pass(self._game, result, search), False

    def _count(self) -> None:
        """Score the game. That changes the record only if it has no result yet."""
        dead = [stone for stone, is_dead in self._is_dead.items() if is_dead]
        alive = [stone for stone, is_dead in self._is_dead.items() if not is_dead]
        self._score = score_game(self._game, self._context.model, dead, alive)
        self.has_changed |= not self._recorded_result

    # The clocks.

    def _new_clocks(self, state: ClockState | None = None) -> GameClocks | None:
        times = {key: getattr(self._settings, key) for key in ("main", "increment", "period")}
        if not (times["main"] or times["period"]):
            return None
        control = TimeControl(**times, periods=self._settings.periods)
        return GameClocks(control, self._context.connection.connected_time, state)

    def _set_clocks(self) -> None:
        if self._clocks:
            self._clocks.set_stopped(self._is_paused or self._is_covered)

    @property
    def _clock_updates(self) -> SearchCallback | None:
        """A callback that keeps the page's clocks moving during a search."""
        if not self._clocks:
            return None
        return SearchCallback(_CLOCK_UPDATE_SECONDS, lambda _: self._show_clocks())

    def _show_clocks(self) -> None:
        if self._clocks and (times := self._clocks.times_left()) != self._shown_times:
            self._shown_times = times
            self._context.send({"clocks": times})

    def _end_if_out_of_time(self) -> bool:
        """End the game if the player to move has no time left, and return whether it ended."""
        self._show_clocks()
        if not (self._clocks and self._clocks.has_run_out(self._game.to_play)):
            return False
        self._clocks.set_to_zero(self._game.to_play)
        self._end(self._game.to_play, "T")
        return True

    # The state of the game.

    def _play(self, move: str) -> None:
        mover = self._game.to_play
        self._game.play(move)
        if self._clocks:
            self._clocks.charge_move(mover)
        self._note_change()

    def _end(self, loser: Colour, reason: Literal["R", "T"]) -> None:
        self._ending = f"{other(loser)[0].upper()}+{reason}"
        if self._clocks:
            self._clocks.run_for(None)
        self._note_change()

    def _note_change(self) -> None:
        """Forget all that was known about the previous position."""
        self._score, self._is_dead, self._recorded_result = None, {}, ""
        self._hint = self._open_points = self._blunder = None
        has_just_moved = self._user_moves[-1:] == [len(self._game.moves) - 1]
        self._needs_check = self._settings.is_teaching and has_just_moved and not self.is_over
        self._wants_hint = self._is_paused = False
        self._moved_at, self.has_changed = time.monotonic(), True
        self._set_clocks()

    @property
    def _user_moves(self) -> list[int]:
        """The indices of the moves that the user has played, and so may take back."""
        moves = list(enumerate(self._game.moves))[self._given_moves :]
        return [number for number, (colour, _) in moves if colour == self._settings.colour]

    @property
    def _result(self) -> str:
        return self._ending or self._recorded_result or (self._score or {}).get("result", "")

    @property
    def _next_game(self) -> Message | None:
        """The settings to suggest after a game that was played from its start to a decision."""
        game, colour = self._game, self._settings.colour
        is_whole = len(game.setup) == game.handicap and not self._given_moves
        if not (is_whole and self._user_moves and self._result[:1] in ("B", "W")):
            return None
        has_won = self._result[0] == colour[0].upper()
        return next_game(dataclasses.replace(self._settings, level=self._level), has_won)

    @property
    def _players(self) -> dict[Colour, str]:
        engine = "kosumi" if self._level == FULL else f"kosumi {self._level}"
        return {self._settings.colour: USER_NAME, other(self._settings.colour): engine}

    def _sgf(self, **properties: str) -> bytes:
        header = {"PB": self._players["black"], "PW": self._players["white"], "DT": self._date}
        header |= {"RE": self._result} if self._result else {}
        header |= self._settings.time_properties()
        return write_sgf(self._game, **header, **properties).encode()
