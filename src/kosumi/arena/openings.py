"""Varied, fair openings for matches.

Without them, two deterministic players would repeat one game. Each opening is sampled from the
shipped network's likely moves, and is kept only if the network finds that it favours neither side.
"""

import random
from collections.abc import Iterator

from kosumi.game.game import Game
from kosumi.mcts.search import Search
from kosumi.players.registry import model_for
from kosumi.players.spec import PlayerSettings

_LEAST_PRIOR = 0.015  # A move with a smaller prior is not sampled.
_MOST_BIAS = 0.12  # How far an opening may move the win rate from that of the empty board.
_TRIES = 30  # After so many unfair or repeated openings, the last one is used anyway.


def usual_length(size: int) -> int:
    """Return the default number of opening moves: 4 on 9x9, and 8 on 19x19."""
    return 2 * (size // 6) + 2 * (size > 6)


def openings(start: Game, length: int, seed: int) -> Iterator[list[str]]:
    """Yield openings without end. They repeat only when a small board has few to offer."""
    settings = PlayerSettings(seed=seed, reuse_tree=False, memory_mb=8, device="cpu")
    search, rng = Search(model_for(settings), settings), random.Random(seed)
    fair = search.run(start, visits=1).win_rate
    seen: set[str] = set()
    while True:
        for _ in range(_TRIES):
            game = start.copy()
            for _ in range(length):
                moves = [move for move in search.run(game, visits=1).moves if move.move != "pass"]
                likely = [move for move in moves if move.prior >= _LEAST_PRIOR] or moves[:1]
                if likely:
                    game.play(rng.choices(likely, [move.prior + 1e-9 for move in likely])[0].move)
            bias = abs(search.run(game, visits=1).win_rate - (1 - fair if length % 2 else fair))
            if str(game) not in seen and bias <= _MOST_BIAS:
                break
        seen.add(str(game))
        yield [move for _, move in game.moves]
