"""Playing one game of a match, from its opening to its result."""

import contextlib
import dataclasses
import time
from collections.abc import Sequence
from typing import Literal, TypeAlias

from kosumi.base.errors import KosumiError, ModelError
from kosumi.game.clock import Clock, TimeControl
from kosumi.game.game import Game
from kosumi.game.notation import result_name
from kosumi.players.gtp_process import GtpProcess, ProgramError
from kosumi.players.player import RESIGN, MoveLimits, Player
from kosumi.players.registry import make_player, model_for
from kosumi.players.spec import GTP_PROCESS, PlayerSettings, PlayerSpec
from kosumi.records.sgf import write_sgf
from kosumi.scoring.dead_stones import score_position

Ending: TypeAlias = Literal["passes", "resignation", "time", "forfeit", "move limit"]

_MOST_MOVES_A_POINT = 4  # A longer game is counted as it stands.
_SGF_LETTERS = {"resignation": "R", "time": "T", "forfeit": "F"}


@dataclasses.dataclass(frozen=True, kw_only=True)
class MatchGame:
    """A game that is yet to be played. It is plain data, so it can be sent to a worker."""

    number: int  # Games are numbered from 1.
    pairing: tuple[int, int]  # Black's and White's indices among the players of the match.
    players: tuple[PlayerSpec, PlayerSpec]
    size: int
    komi: float
    rules: str
    handicap: int
    opening: list[str]
    clock: float | None  # Each player's seconds for the whole game.
    timeout: float | None  # The most seconds that a GTP program may take for one reply.
    referee: tuple[str, ...]  # A GTP program that counts. With none, the shipped model does.


@dataclasses.dataclass(frozen=True, kw_only=True)
class GameOutcome:
    """A finished game. A match's journal stores these fields by name, apart from `sgf`."""

    number: int
    pairing: tuple[int, int]
    opening: list[str]
    result: str  # It is written as in SGF, such as "B+2.5" or "W+R".
    ending: Ending
    cause: str  # Why a player forfeited, or why the referee did not count the game.
    moves: tuple[str, ...]
    cpu_seconds: tuple[float, float]  # What Black and White spent on their own moves.
    sgf: str = ""

    @property
    def winner(self) -> int | None:
        """The winner's index among the players of the match, or None for a draw."""
        return dict(zip("BW", self.pairing, strict=True)).get(self.result[0])


def play_match_game(job: MatchGame) -> GameOutcome:
    """Play the game. A GTP program that fails at any point, even at its start, forfeits it."""
    game = Game(job.size, job.komi, job.rules, handicap=job.handicap)
    for move in job.opening:
        game.play(move)
    players: list[Player] = []
    cpu_seconds = [0.0, 0.0]
    ending: Ending
    with contextlib.ExitStack() as stack:
        for side, spec in enumerate(job.players):
            try:
                players.append(stack.enter_context(_start_player(spec, job.timeout)))
                players[side].prepare(game)
            except ProgramError as error:
                ending, cause, loser = "forfeit", str(error), side
                break
        else:
            ending, cause = _play_moves(game, players, job.clock, cpu_seconds)
            loser = game.to_play == "white"
    if ending in _SGF_LETTERS:
        result = f"{'WB'[loser]}+{_SGF_LETTERS[ending]}"
    else:
        margin, cause = _count(game, job)
        result = result_name(margin)
    black, white = (spec.label for spec in job.players)
    comment = {"C": cause} if cause else {}
    return GameOutcome(
        number=job.number,
        pairing=job.pairing,
        opening=job.opening,
        result=result,
        ending=ending,
        cause=cause,
        moves=tuple(move for _, move in game.moves),
        cpu_seconds=(cpu_seconds[0], cpu_seconds[1]),
        sgf=write_sgf(game, PB=black, PW=white, RE=result, **comment),
    )


def _start_player(spec: PlayerSpec, timeout: float | None) -> Player:
    is_program = spec.kind == GTP_PROCESS
    return GtpProcess(spec.command, timeout=timeout) if is_program else make_player(spec)


def _play_moves(
    game: Game, players: Sequence[Player], seconds: float | None, cpu_seconds: list[float]
) -> tuple[Ending, str]:
    """Play on, adding to `cpu_seconds`. Return how the game ended, and the cause of a forfeit.

    After a resignation, a forfeit or a loss on time, the loser is the player to move.
    """
    clocks = [Clock(TimeControl(main=seconds)) if seconds else None for _ in players]
    for _ in range(_MOST_MOVES_A_POINT * game.size**2):
        side = int(game.to_play == "white")
        player, clock = players[side], clocks[side]
        cpu_before, started = player.cpu_seconds(), time.monotonic()
        try:
            try:
                move = player.choose(game, MoveLimits(clock))
            finally:
                if clock:
                    clock.spend(time.monotonic() - started)
                cpu_seconds[side] += player.cpu_seconds() - cpu_before
            if clock and clock.has_run_out:
                return "time", ""
            if move == RESIGN:
                return "resignation", ""
            game.play(move)
        except ModelError:  # A user's evaluator is wrong, so no game would mean anything.
            raise
        except KosumiError as error:
            return "time" if clock and clock.has_run_out else "forfeit", str(error)
        if game.is_over:
            return "passes", ""
    return "move limit", ""


def _count(game: Game, job: MatchGame) -> tuple[float, str]:
    """Return Black's margin, and a note if the referee failed and the shipped model counted."""
    note = ""
    if job.referee:
        try:
            with GtpProcess(job.referee, timeout=job.timeout) as referee:
                return referee.score(game), note
        except ProgramError as error:
            note = f"kosumi counted it, because {error}"
    return score_position(game, model_for(PlayerSettings(device="cpu"))).margin, note
