"""Which stones are dead or in seki, and what the count is then.

Rollouts and the network estimate the ownership of every point, once with each player to move. A
chain is dead if it mostly ends up as the opponent's. Three things correct that first judgement:

1. Rollouts spoil a seki by sacrifices, and overlook a connection that is one move away. So a
   chain that looks dead is tried again, with its own side moving first and sacrificing nothing.
2. Small regions that are still in doubt are searched in full (`hypothetical_play`).
3. Benson's algorithm proves some chains alive, and the stones inside their eyes dead.
"""

import dataclasses
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from kosumi.board.areas import mark_pass_alive
from kosumi.board.geometry import BLACK, EMPTY, NO_POINT, POINTS, SIGNS, WHITE, grid, sign
from kosumi.board.stones import BOARD, Board
from kosumi.game.game import Game, after_move, chains_at, position_of, score_of
from kosumi.game.notation import COLOUR_NAMES, move_name
from kosumi.game.score import Marks, Score, flood_fill, neighbours_of, surrounding_owners
from kosumi.jit.kernels import Array, struct
from kosumi.nn.model import Model
from kosumi.scoring.dame import is_safe, mark_teire
from kosumi.scoring.hypothetical_play import read_life_and_death
from kosumi.scoring.orientation import canonical_orientations
from kosumi.scoring.ownership import RolloutStatistics, estimate_ownership, rollout_statistics

SETTLED = 0.5  # A point is settled if its ownership is at least this far from 0.
MOST_OPEN = 0.25  # A game is still being played while a larger share of the board is open.
_FIRM = 0.75  # Ownership at which a point may serve as the wall of a region to search.
_CERTAIN = 0.9  # Ownership that needs no second look.
_NETWORK_WEIGHT = 0.25  # It reads capturing races better than rollouts do, but miscounts eyes.


class ScoringEffort(NamedTuple):
    """How much work a count may take."""

    rollouts: int  # With each player to move.
    nodes: int  # The most positions to search in one region.
    all_symmetries: bool = False  # Whether the network looks at the board in all eight ways.
    retries: bool = False  # Whether a chain that looks dead is tried again.


THOROUGH = ScoringEffort(128, 3000, all_symmetries=True, retries=True)
QUICK = ScoringEffort(24, 300)
HURRIED = ScoringEffort(4, 0)


@dataclasses.dataclass(frozen=True)
class ScoredPosition:
    """A board as it would be counted now. Each chain is a list of its stones."""

    score: Score
    dead: list[list[str]]
    seki: list[list[str]]
    alive: list[list[str]]
    doubtful: list[str]  # The stones whose status may be wrong.
    open: list[str]  # The points whose owner depends on further play, other than the dame.
    dame: list[str]  # The neutral points that the player to move can safely fill.
    ownership: Array  # float32[POINTS], the mean over both players moving first.
    is_decided: bool  # Whether so little is open that a count means something.
    is_finished: bool  # Whether, besides, all borders are closed and no move wins a fight.

    @property
    def margin(self) -> float:
        """The points by which Black wins, after komi. It is negative if White wins."""
        return self.score.margin


def score_position(
    game: Game,
    model: Model,
    effort: ScoringEffort = THOROUGH,
    *,
    dead: Iterable[str] = (),
    alive: Iterable[str] = (),
) -> ScoredPosition:
    """Judge every chain and count the board as it stands.

    The judgement depends only on the stones, not on the moves that led to them, the orientation
    or the colours. `dead` and `alive` overrule it for the chains on the points that they name.
    """
    board, orientations = position_of(game).board, canonical_orientations(game)
    said_dead, said_alive = chains_at(game, dead), chains_at(game, alive)
    canonical = orientations[0].set_up(game)
    judgement = _judge(canonical, model, effort)
    *flags, first, second = np.mean(
        [
            each.turn_back(np.vstack([judgement[:3], (1 - 2 * each.swaps_colours) * judgement[3:]]))
            for each in orientations
        ],
        0,
    )
    looks_dead, in_seki, in_doubt = (_chain_means(board, flag) > 0.5 for flag in flags)
    can_die = game.rules.dead_stones == "agreed"
    is_dead = said_dead | (can_die & looks_dead & ~said_alive)
    in_seki &= ~is_dead

    owners, teire = surrounding_owners(board, is_dead), np.zeros(POINTS, bool)
    if game.rules.scoring == "territory":
        turned, turned_dead = position_of(canonical).board, orientations[0].turn(is_dead)
        mark_teire(
            turned, turned_dead, surrounding_owners(turned, turned_dead), struct(BOARD), teire
        )
    score = score_of(game, Marks(is_dead, in_seki, orientations[0].turn_back(teire)))

    def names(marks: Array) -> list[str]:
        return [move_name(point, game.size) for point in np.flatnonzero(marks).tolist()]

    def chains(marks: Array) -> list[list[str]]:
        return [names(board.chain == head) for head in dict.fromkeys(board.chain[marks].tolist())]

    is_stone, is_neutral = board.chain != NO_POINT, (board.colour == EMPTY) & (owners == EMPTY)
    ownership = (first + second) / 2
    at_worst = np.where(owners == EMPTY, 1, np.minimum(*SIGNS[owners] * [first, second]))
    # A neutral point is more than a dame if it lies in the open, or behind a gap in a border.
    is_unclosed = is_neutral & (~neighbours_of(is_stone) | (abs(ownership) > _CERTAIN))
    is_open, changes_hands = is_unclosed | (at_worst < SETTLED), at_worst < -SETTLED
    is_dame, mover = is_neutral.copy(), int(board.to_play)
    is_dame[is_neutral] = [is_safe(board, at, mover) for at in np.flatnonzero(is_neutral).tolist()]
    is_decided = bool((is_open | is_dame).sum() <= MOST_OPEN * game.size**2)
    return ScoredPosition(
        score,
        dead=chains(is_dead),
        seki=chains(in_seki),
        alive=chains(is_stone & ~is_dead & ~in_seki),
        doubtful=names(can_die & in_doubt & ~said_dead & ~said_alive),
        open=names(is_open),
        dame=names(is_dame),
        ownership=ownership,
        is_decided=is_decided,
        is_finished=is_decided and not (is_unclosed | changes_hands).any(),
    )


def open_points(game: Game, model: Model) -> list[str]:
    """Return the points that are still to be played for: the unsettled ones, or else the dame."""
    counted = score_position(with_agreed_dead_stones(game), model)
    return counted.open or counted.dame


def with_agreed_dead_stones(game: Game) -> Game:
    """Return a copy of the game in which dead stones are taken off without being captured."""
    return game.copy(rules=dataclasses.replace(game.rules, dead_stones="agreed"))


def compile_scoring(model: Model) -> None:
    """Load or compile the kernels now, so that this takes no time from a clock."""
    game = Game(min(model.capabilities.sizes), rules="japanese", black=["A1"], white=["B2"])
    score_position(game, model, HURRIED)


def _judge(game: Game, model: Model, effort: ScoringEffort) -> Array:
    """Return five rows of [POINTS]: dead, in seki, in doubt, and ownership with each to move."""
    board = position_of(game).board
    sides, is_empty = SIGNS[board.colour], board.colour == EMPTY
    estimates = [_estimate(game.copy(name), model, effort) for name in COLOUR_NAMES.values()]
    by_mover = np.array([estimate.ownership for estimate in estimates])
    ownership, seki = np.mean(estimates, 0)
    life = _chain_means(board, ownership * sides)
    dead, in_doubt = life < 0, abs(life) < SETTLED
    is_firm = abs(ownership) - seki > _FIRM

    for colour, name in COLOUR_NAMES.items():
        if effort.retries and (accused := dead & (board.colour == colour)).any():
            retry = _estimate(game.copy(name), model, effort, cautious=colour)
            spared = accused & (_chain_means(board, retry.ownership * sides) > 0)
            sharing = np.isin(
                board.chain, board.chain[neighbours_of(neighbours_of(spared) & is_empty)]
            )
            seki[sharing] = np.maximum(seki, retry.seki)[sharing]
            is_firm &= retry.ownership * ownership > SETTLED
            dead &= ~spared
            dead &= ~_connectable(game.copy(name), model, effort, dead)
    in_doubt = (sides != 0) & (in_doubt | ((life < 0) & ~dead))

    firm_owners = np.where(is_firm, np.where(ownership > 0, BLACK, WHITE), EMPTY)
    proven = read_life_and_death(board.colour, firm_owners, effort.nodes)
    dead = (dead | proven.dead) & ~proven.alive
    in_doubt |= proven.searched & (_chain_means(board, ~is_firm) > 0.5) & (effort.nodes > 0)
    in_doubt &= ~proven.settled
    # Two small groups that both have their eyes are no seki, and the rollouts never doubt them.
    in_seki = flood_fill(proven.seki & (~is_firm | (life < 0)), proven.seki)
    has_killed = _chain_means(board, neighbours_of(proven.dead)) > 0
    in_seki |= (_chain_means(board, seki) > 0.5) & ~has_killed
    # Where every chain simply lives, there may still be points to play for.
    is_settled = flood_fill((dead | in_seki) & proven.settled, proven.settled) | (
        in_seki & ~in_doubt
    )
    by_mover[:, is_settled] = SIGNS[surrounding_owners(board, dead)[is_settled]]
    return np.vstack([dead, in_seki, in_doubt, by_mover])


def _estimate(
    game: Game, model: Model, effort: ScoringEffort, cautious: int = EMPTY
) -> RolloutStatistics:
    """Mix the rollouts with the network, and let Benson's algorithm overrule both."""
    ownership, seki = rollout_statistics(game, model, effort.rollouts, cautious)
    points, by_network = grid(game.size), estimate_ownership(game, model, not effort.all_symmetries)
    ownership[points] += _NETWORK_WEIGHT * (by_network - ownership[points])
    proven = np.empty(POINTS, np.uint8)
    mark_pass_alive(position_of(game).board, game.rules.suicide, proven)
    is_open = proven == EMPTY
    return RolloutStatistics(np.where(is_open, ownership, SIGNS[proven]), seki * is_open)


def _connectable(game: Game, model: Model, effort: ScoringEffort, dead: Array) -> Array:
    """Mark the mover's `dead` chains that one move joins to a living chain for certain."""
    board, saved = position_of(game).board, np.zeros(POINTS, bool)
    own, side = board.colour == board.to_play, sign(board.to_play)
    for point in np.flatnonzero(
        neighbours_of(dead & own) & neighbours_of(own & ~dead) & (board.colour == EMPTY)
    ):
        if game.is_legal(move := move_name(int(point), game.size)):
            joined = after_move(game, move)
            if side * _estimate(joined, model, effort).ownership[point] > _CERTAIN:
                saved |= own & chains_at(joined, [move])
    return saved


def _chain_means(board: Board, values: Array) -> Array:
    """Give each stone the mean of the values on its chain, and every other point 0."""
    sums, stones = np.bincount(board.chain, values), np.bincount(board.chain)
    return np.where(board.chain == NO_POINT, 0, sums[board.chain] / stones[board.chain])
