"""Which stones are dead or in seki, and what the count is then.

The network and the rollouts each judge every point, once with each player to move. Benson's
algorithm overrules them both. Rollouts break seki by sacrifices, so a chain that looks dead is
tried again, with its own side moving first and making none. They also overlook a connection
that is one move away, so that is tried too.
"""

import dataclasses
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from kosumi.board.areas import count_area, mark_pass_alive
from kosumi.board.geometry import EMPTY, NO_POINT, POINTS, SIGNS, grid, sign
from kosumi.board.stones import BOARD, Board, chains_around
from kosumi.game.game import Game, after, chains_at, position_of, score_of
from kosumi.game.notation import COLOUR_NAMES, move_name
from kosumi.game.score import Marks, Score, beside, surroundings
from kosumi.jit.kernels import Array, kernel, scratch, struct
from kosumi.jit.rng import new_rng
from kosumi.nn.model import Model
from kosumi.rollout.playout import PLAYOUT, Playout
from kosumi.rollout.policy import Tables
from kosumi.rollout.replies import new_replies
from kosumi.rollout.rollouts import roll_out
from kosumi.scoring.dame import is_safe, mark_teire

_NETWORK_SHARE = 0.25  # It reads capturing races better than rollouts do, but miscounts eyes.
_SEKI_ABOVE = 0.5  # The share of the rollouts that leave it with a liberty that nobody owns.
_SAFE = 0.9  # Ownership.


class ScoringEffort(NamedTuple):
    rollouts: int  # For each player to move.
    all_symmetries: bool
    visits: int  # To try a move out.
    retries: bool = False  # Does a chain that looks dead get its second trial?


THOROUGH, IN_PLAY, HURRIED = (
    ScoringEffort(128, True, 12, True),
    ScoringEffort(24, True, 12),
    ScoringEffort(4, False, 1),
)


class OwnershipEstimate(NamedTuple):
    """float32[POINTS] each."""

    ownership: Array  # 1 where Black will own the point, -1 where White will.
    seki: Array  # The chance of ending as a stone in seki.


@dataclasses.dataclass(frozen=True)
class ScoredPosition:
    """The board as it would be counted now. Chains are lists of their stones."""

    score: Score
    dead: list[list[str]]
    seki: list[list[str]]
    alive: list[list[str]]
    dame: list[str]  # The empty points of nobody's that the player to move can safely fill.
    ownership: Array  # float32[players to move, POINTS], with Black to move first.

    @property
    def margin(self) -> float:
        """Black's, after komi."""
        return self.score.margin


def score_position(
    game: Game,
    model: Model,
    effort: ScoringEffort = THOROUGH,
    *,
    dead: Iterable[str] = (),
    alive: Iterable[str] = (),
) -> ScoredPosition:
    """The same position always gets the same count. `dead` and `alive` overrule the judgement."""
    board, size = position_of(game).board, game.size
    said_dead, said_alive = chains_at(game, dead), chains_at(game, alive)
    outlooks = [estimate_ownership(game.copy(c), model, effort) for c in COLOUR_NAMES.values()]
    ownership, seki = np.mean(outlooks, 0)

    points, sides = grid(size).ravel(), SIGNS[board.colour]
    by_status: dict[str, list[list[str]]] = {"dead": [], "seki": [], "alive": []}
    marks = {status: np.zeros(POINTS, bool) for status in by_status}
    can_die = game.rules.dead_stones == "agreed"
    looks_dead = can_die & (_by_chain(board, ownership * sides) < 0)
    if effort.retries:
        _retry(game, model, effort, looks_dead, seki)
    for head in dict.fromkeys(board.chain[points][sides[points] != 0].tolist()):
        chain = np.flatnonzero(board.chain == head)
        status = "seki" if seki[chain].mean() > _SEKI_ABOVE else "alive"
        if said_dead[head] or (looks_dead[head] and not said_alive[head]):
            status = "dead"
        by_status[status].append([move_name(point, size) for point in chain.tolist()])
        marks[status][chain] = True

    owners, teire = surroundings(board, marks["dead"]), np.zeros(POINTS, bool)
    if game.rules.scoring == "territory":
        mark_teire(board, marks["dead"], owners, struct(BOARD), teire)
    score = score_of(game, Marks(marks["dead"], marks["seki"], teire))
    dame = [
        move_name(point, size)
        for point in points[owners[points] == EMPTY].tolist()
        if is_safe(board, point, int(board.to_play))
    ]
    by_mover = np.array([each.ownership for each in outlooks])
    return ScoredPosition(score, dame=dame, ownership=by_mover, **by_status)


def _by_chain(board: Board, figures: Array) -> Array:
    """float[POINTS]: on each stone, the mean of its chain's figures; elsewhere 0."""
    sums, stones = np.bincount(board.chain, figures), np.bincount(board.chain)
    return np.where(board.chain == NO_POINT, 0, sums[board.chain] / stones[board.chain])


def _retry(game: Game, model: Model, effort: ScoringEffort, dead: Array, seki: Array) -> None:
    """Take the chains that may live after all out of `dead`, and add their seki to `seki`."""
    board = position_of(game).board
    is_empty = board.colour == EMPTY
    for colour, name in COLOUR_NAMES.items():
        if (accused := dead & (board.colour == colour)).any():
            calm = estimate_ownership(game.copy(name), model, effort, cautious=colour)
            spared = accused & (_by_chain(board, calm.ownership * SIGNS[colour]) > 0)
            dead &= ~spared
            sharing = np.isin(board.chain, board.chain[beside(beside(spared) & is_empty)])
            seki[sharing] = np.maximum(seki, calm.seki)[sharing]
            _connect(game.copy(name), model, effort, dead)


def _connect(game: Game, model: Model, effort: ScoringEffort, dead: Array) -> None:
    """Take out of `dead` the mover's chains that one move joins to a living one, at no risk."""
    board = position_of(game).board
    own = board.colour == board.to_play
    for point in np.flatnonzero(beside(dead & own) & beside(own & ~dead) & (board.colour == EMPTY)):
        if game.is_legal(move := move_name(int(point), game.size)):
            joined = after(game, move)
            if (
                estimate_ownership(joined, model, effort).ownership[point] * sign(board.to_play)
                > _SAFE
            ):
                dead &= ~(own & chains_at(joined, [move]))


def compile_scoring(model: Model) -> None:
    """Load or compile the kernels now, so that it takes nothing from a clock."""
    score_position(
        Game(min(model.file.sizes), rules="japanese", black=["A1"], white=["B2"]), model, HURRIED
    )


def estimate_ownership(
    game: Game, model: Model, effort: ScoringEffort, cautious: int = EMPTY
) -> OwnershipEstimate:
    """In the rollouts, the colour `cautious` sacrifices no chain."""
    position = position_of(game)
    board, points = position.board, grid(int(position.board.width))
    (ownership, seki), playout = np.zeros((2, POINTS), np.float32), struct(PLAYOUT)
    playout.cautious = cautious
    tools = playout, model.patterns.tables, new_replies(), new_rng(0)
    _add_rollouts(board, effort.rollouts, *tools, ownership, seki)
    if model.capabilities.has_ownership:
        board.passes = 0  # It has seen few passes, and they do not change who lives.
        by_network = model.ownership(position, effort.all_symmetries)
        ownership[points] += _NETWORK_SHARE * (by_network - ownership[points])
    certain = np.empty(POINTS, np.uint8)
    mark_pass_alive(board, bool(position.rules.suicide), certain)
    is_open = certain == EMPTY
    return OwnershipEstimate(np.where(is_open, ownership, SIGNS[certain]), seki * is_open)


@kernel
def _add_rollouts(
    board: Board,
    rollouts: int,
    playout: Playout,
    tables: Tables,
    no_replies: Array,
    rng: Array,
    ownership: Array,
    seki: Array,
) -> None:
    owners = scratch(POINTS, np.uint8)
    in_seki = scratch(POINTS, np.bool_)  # By head stone.
    end = playout.board
    for _ in range(rollouts):
        roll_out(playout, board, tables, no_replies, 0.0, rng)
        count_area(end.colour, owners)
        for point in range(POINTS):
            in_seki[point] = False
        for point in end.empties[: end.empty_count]:
            if owners[point] == EMPTY:
                for head in chains_around(end, point):
                    in_seki[head] = head != NO_POINT
        for point in range(POINTS):
            ownership[point] += sign(owners[point]) / rollouts
            seki[point] += (
                in_seki[end.chain[point]] and end.colour[point] == board.colour[point]
            ) / rollouts
