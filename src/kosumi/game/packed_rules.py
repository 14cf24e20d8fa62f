"""Rules and komi in the form that kernels read, and the legality of a move under them."""

from typing import TypeAlias

import numpy as np

from kosumi.board.geometry import BLACK, EMPTY, PASS, WHITE, opponent
from kosumi.board.stones import ZOBRIST, Board, is_suicide
from kosumi.board.tactics import hash_after, stones_after
from kosumi.game.rules import Rules
from kosumi.jit.kernels import Array, Struct, inline, kernel, struct

PackedRules: TypeAlias = Struct

SIMPLE_KO, POSITIONAL, SITUATIONAL = range(3)
# Which stones are removed as dead after two passes: those that the players would agree on, only
# those inside a pass-alive area (Benson's algorithm), or none.
AGREED, PASS_ALIVE, ALL_ALIVE = range(3)
LEGAL, OCCUPIED, KO, SUICIDE, SUPERKO = range(5)
WHY_ILLEGAL = {
    OCCUPIED: "the point is occupied",
    KO: "the ko cannot be retaken at once",
    SUICIDE: "it is suicide",
    SUPERKO: "it repeats an earlier position (superko)",
}

PACKED_RULES = np.dtype(
    [
        ("komi", np.float64),  # It includes White's bonus for handicap stones.
        ("ko_rule", np.uint8),
        ("suicide", np.bool_),
        ("territory", np.bool_),  # Whether scoring is by territory rather than by area.
        ("seki_eyes", np.bool_),
        ("ending", np.uint8),  # AGREED, PASS_ALIVE or ALL_ALIVE.
    ],
    align=True,
)
_WHITE_TO_PLAY = int(ZOBRIST[EMPTY, 0])


def pack_rules(rules: Rules, komi: float) -> PackedRules:
    """Return the rules and komi as a PACKED_RULES record."""
    packed = struct(PACKED_RULES)
    packed.komi = komi
    packed.ko_rule = ("simple", "positional", "situational").index(rules.ko)
    packed.suicide, packed.seki_eyes = rules.suicide, rules.seki_eyes
    packed.territory = rules.scoring == "territory"
    packed.ending = AGREED if rules.dead_stones == "agreed" else ALL_ALIVE
    return packed


@inline
def area_komi(board: Board, rules: PackedRules) -> float:
    """Return what to subtract from Black's lead in area to get the lead under these rules.

    A stone on the board is a point in area scoring but not in territory scoring, and a captured
    stone costs a point only in territory scoring. So the two differ by a point per stone played.
    """
    if rules.territory:
        return rules.komi + board.placed[BLACK] - board.placed[WHITE]
    return rules.komi


@inline
def situation_hash(stones_hash: int, to_play: int) -> int:
    """Return a hash of the stones and the player to move, which superko rules compare."""
    return stones_hash ^ _WHITE_TO_PLAY if to_play == WHITE else stones_hash


@kernel
def check_move(board: Board, rules: PackedRules, history: Array, move: int, colour: int) -> int:
    """Return LEGAL, or else the reason why `colour` cannot play the move.

    `history` is int64[positions], with the `situation_hash` of every position so far.
    """
    if move == PASS:
        return LEGAL
    if board.colour[move] != EMPTY:
        return OCCUPIED
    if move == board.ko and colour == board.to_play:
        return KO
    if is_suicide(board, move, colour) and not (
        rules.suicide and stones_after(board, move, colour) > 1
    ):
        return SUICIDE
    if rules.ko_rule != SIMPLE_KO:
        after = situation_hash(hash_after(board, move, colour), opponent(colour))
        other_turn = after ^ _WHITE_TO_PLAY if rules.ko_rule == POSITIONAL else after
        repeats = False
        for index in range(len(history)):
            repeats |= (history[index] == after) | (history[index] == other_turn)
        if repeats:
            return SUPERKO
    return LEGAL
