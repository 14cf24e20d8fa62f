"""The positions that AlphaGo's value network learns from: one from each self-play game.

Silver et al. 2016, Methods, "Value network: regression". The positions of one game are nearly alike
and share one result, so a network that sees them all learns the games by rote. The paper therefore
plays a whole game for every single position:

1. A move number U is drawn at random, and the supervised policy plays the moves before it.
2. Move U is played at random, which makes the positions more varied.
3. The reinforced policy plays both sides to the end.

Only the position just after move U is kept, with the result of the game.
"""

import dataclasses

import numpy as np

from kosumi.base.settings import between
from kosumi.dataset.corpus import Corpus
from kosumi.nn.model_file import ModelFile
from kosumi.selfplay.packing import longest_game
from kosumi.selfplay.sampled import AT_RANDOM, MOVES_A_POINT, SampledGames, play_sampled_games
from kosumi.training.alphago.sl_policy import POLICY_STAGES, shape_of
from kosumi.training.runs.budget import Budget
from kosumi.training.runs.cost_estimate import CostEstimate, network_cost
from kosumi.training.runs.run import Run
from kosumi.training.runs.stage import Stage, Stages, counted
from kosumi.training.zero.replay_buffer import ReplayBuffer

_GAMES_A_JOB = 128
_LARGEST_U = 450 / 361  # The paper draws U from 1 to 450. We scale that by the board's area.
_HELD_OUT_ONE_IN = 20
_BYTES_A_MOVE = 6
_SUPERVISED, _REINFORCED = range(2)


@dataclasses.dataclass(frozen=True, kw_only=True)
class ValueDataStage(Stage):
    """The `value-data` stage."""

    policy: str = "policy"
    """The stage whose network plays before the random move."""
    reinforced: str = "reinforce"
    """The stage whose network plays after it."""
    games: int = between(100_000, 1)
    """How many games to play, unless `--minutes` is given."""
    komi: float = between(7.5, -400, 400)

    def sources(self) -> dict[str, tuple[str, ...]]:
        return {"policy": POLICY_STAGES, "reinforced": POLICY_STAGES}

    def estimate_cost(self, stages: Stages) -> CostEstimate:
        shape = shape_of(stages, self.policy)
        moves = self.games * MOVES_A_POINT * shape.size**2
        return network_cost(shape.weights, shape.size, 0, moves, _BYTES_A_MOVE * moves)

    def run(self, run: Run, budget: Budget) -> str:
        models = tuple(ModelFile.read(run.model_path(n)) for n in (self.policy, self.reinforced))
        size, each = models[0].sizes[0], min(self.games, _GAMES_A_JOB)
        move_numbers = np.arange(longest_game(size))

        def make_job(number: int) -> SampledGames:
            rng = np.random.default_rng([run.seed, number])
            random_move = rng.integers(round(_LARGEST_U * size**2), size=(each, 1))
            movers = np.where(move_numbers < random_move, _SUPERVISED, _REINFORCED).astype(np.int8)
            movers[move_numbers == random_move] = AT_RANDOM
            return SampledGames(
                number=number,
                models=models,
                movers=movers,
                kept=move_numbers == random_move + 1,
                size=size,
                komi=self.komi,
                seed=(run.seed, number),
                device=run.resources.playing_device,
            )

        buffer = ReplayBuffer(run, self.name)
        played = buffer.fill(play_sampled_games, make_job, self.games, each, budget)
        kept = sum(corpus.training_positions for corpus in buffer.read_all())
        return (
            f"Played {counted(played, 'game', self.games)}, and kept a position from {kept:,} of "
            "them. A game gives none if it ends before its random move."
        )


def load_value_data(run: Run, stage: str) -> Corpus:
    """Return the games of a `value-data` stage, each cut off at its one position to save memory."""
    jobs = ReplayBuffer(run, stage).read_all()
    corpus = Corpus.join([games.up_to_last_target() for games in jobs])
    corpus.games["held_out"] = np.arange(len(corpus.games)) % _HELD_OUT_ONE_IN == 1
    return corpus
