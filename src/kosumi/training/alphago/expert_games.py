"""Stand-ins for expert games, which the shipped engine plays if a run is given no records.

AlphaGo's pipeline began from 160,000 games of strong amateurs (Silver et al. 2016, Methods, "Policy
network: classification"). This stage lets the rest of the pipeline run without any download.
"""

import dataclasses
import itertools

from kosumi.base.files import replacing
from kosumi.base.settings import between
from kosumi.nn.model_file import ModelFile
from kosumi.selfplay.batched_games import RULES
from kosumi.selfplay.searched import SearchedGames, games_a_job, play_searched_games
from kosumi.selfplay.settings import PlaySettings
from kosumi.selfplay.starts import starts
from kosumi.training.networks.architecture import Architecture
from kosumi.training.runs.budget import Budget
from kosumi.training.runs.cost_estimate import CostEstimate, network_cost
from kosumi.training.runs.run import EXPERT_GAMES, Run
from kosumi.training.runs.stage import Stage, Stages, counted
from kosumi.training.zero.replay_buffer import ReplayBuffer


@dataclasses.dataclass(frozen=True, kw_only=True)
class ExpertGamesStage(Stage):
    """The `experts` stage. It writes an SGF file, which later stages read as the run's records."""

    size: int = between(9, 2, 19)
    games: int = between(5000, 1)
    """How many games to play, unless `--minutes` is given."""
    play: PlaySettings = PlaySettings(visits=16, komi=7.5, komi_spread=0, clears_dead_stones=True)

    def reason_to_skip(self, run: Run) -> str | None:
        return "the records in --games are the expert games" if run.has_records else None

    def estimate_cost(self, stages: Stages) -> CostEstimate:
        moves = self.games * self.size**2
        evaluated = moves * self.play.visits
        return network_cost(Architecture().weights, self.size, 0, evaluated, 60 * moves)

    def run(self, run: Run, budget: Budget) -> str:
        buffer, model = ReplayBuffer(run, self.name), ModelFile.read()
        each = min(self.games, games_a_job(self.size))

        def make_job(number: int) -> SearchedGames:
            seed = (run.seed, number)
            return SearchedGames(
                number=number,
                model=model,
                settings=self.play,
                size=self.size,
                starts=(*itertools.islice(starts(self.play, self.size, seed), each),),
                seed=seed,
                device=run.resources.playing_device,
            )

        played = buffer.fill(play_searched_games, make_job, self.games, each, budget)
        with replacing(run.folder / EXPERT_GAMES) as file:
            for corpus in buffer.read_all():
                for number in range(len(corpus.games)):
                    file.write(corpus.as_sgf(number, RULES).encode())
        return (
            f"The shipped engine played {counted(played, 'game', self.games)}, at "
            f"{self.play.visits} visits a move. No records were given, so no human game is used."
        )
