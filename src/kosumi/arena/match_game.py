"""One game between two players, from its opening to its result."""

import contextlib
import dataclasses
import time
from typing import Literal, TypeAlias

from kosumi.base.errors import KosumiError
from kosumi.game.clock import Clock, TimeControl
from kosumi.game.game import Game
from kosumi.game.notation import result_name
from kosumi.players.gtp_process import GtpProcess, ProgramError
from kosumi.players.player import RESIGN, MoveLimits, Player
from kosumi.players.registry import make_player, model_for
from kosumi.players.spec import PlayerSettings, PlayerSpec
from kosumi.records.sgf import write_sgf
from kosumi.scoring.dead_stones import score_position

Ending: TypeAlias = Literal["passes", "resignation", "time", "forfeit", "move limit"]

_LONGEST = 4  # Moves, times the board's area. A longer game is counted as it stands.


@dataclasses.dataclass(frozen=True, kw_only=True)
class Bout:
    number: int
    seats: tuple[int, int]  # Black's and White's places among the players of the match.
    players: tuple[PlayerSpec, PlayerSpec]
    size: int
    komi: float
    rules: str
    handicap: int
    opening: list[str]
    clock: float | None  # Each player's seconds for the whole game.
    referee: tuple[str, ...]  # A GTP program that counts. With none, the shipped model does.


@dataclasses.dataclass(frozen=True, kw_only=True)
class Outcome:
    bout: Bout
    result: str  # As in SGF.
    ending: Ending
    cause: str  # Of a forfeit, or of a count that is not the referee's.
    moves: tuple[str, ...]
    cpu_seconds: tuple[float, float]  # Black's and White's, on their own moves.
    sgf: str

    @property
    def winner(self) -> int | None:
        """A seat, or None for a draw."""
        return dict(zip("BW", self.bout.seats, strict=True)).get(self.result[0])


def play_bout(bout: Bout) -> Outcome:
    game = Game(bout.size, bout.komi, bout.rules, handicap=bout.handicap)
    for move in bout.opening:
        game.play(move)
    cpu_seconds = [0.0, 0.0]
    clocks = [Clock(TimeControl(main=bout.clock)) if bout.clock else None for _ in bout.players]
    with contextlib.ExitStack() as stack:
        players = [stack.enter_context(_seat(spec, game)) for spec in bout.players]
        ending: Ending = "move limit"
        result = cause = ""
        for _ in range(_LONGEST * bout.size**2):
            side = int(game.to_play == "white")
            before, started, clock = players[side].cpu_seconds(), time.monotonic(), clocks[side]
            try:
                move = players[side].choose(game, MoveLimits(clock))
                if clock:
                    clock.spend(time.monotonic() - started)
                if clock and clock.has_run_out:
                    ending, result = "time", f"{'WB'[side]}+T"
                    break
                if move == RESIGN:
                    ending, result = "resignation", f"{'WB'[side]}+R"
                    break
                game.play(move)
            except KosumiError as error:
                ending, result, cause = "forfeit", f"{'WB'[side]}+F", str(error)
                break
            finally:
                cpu_seconds[side] += players[side].cpu_seconds() - before
            if game.is_over:
                ending = "passes"
                break
    if not result:
        margin, cause = _margin(game, bout.referee)
        result = result_name(margin)
    black, white = (spec.label for spec in bout.players)
    light = [dataclasses.replace(spec, file=None) for spec in bout.players]
    notes = {"C": cause} if cause else {}
    return Outcome(
        bout=dataclasses.replace(bout, players=(light[0], light[1])),
        result=result,
        ending=ending,
        cause=cause,
        moves=tuple(move for _, move in game.moves),
        cpu_seconds=(cpu_seconds[0], cpu_seconds[1]),
        sgf=write_sgf(game, PB=black, PW=white, RE=result, **notes),
    )


def _seat(spec: PlayerSpec, game: Game) -> Player:
    """A player that cannot begin is a fault in the match's set-up, and no forfeit."""
    with contextlib.ExitStack() as stack:
        player = stack.enter_context(make_player(spec))
        player.prepare(game)
        stack.pop_all()
    return player


def _margin(game: Game, referee: tuple[str, ...]) -> tuple[float, str]:
    """Black's margin, and why the referee did not count it."""
    note = ""
    if referee:
        with GtpProcess(referee) as program:
            try:
                return program.score(game), note
            except ProgramError as error:
                note = f"kosumi counted it, because {error}"
    return score_position(game, model_for(PlayerSettings(device="cpu"))).margin, note
