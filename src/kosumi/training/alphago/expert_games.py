"""Expert games for a run that was given none: the shipped engine plays them."""

import dataclasses
import itertools

from kosumi.base.files import replacing
from kosumi.base.settings import between
from kosumi.nn.model_file import ModelFile
from kosumi.selfplay.batched_games import RULES
from kosumi.selfplay.searched import SearchedGames, games_a_job, play_searched_games
from kosumi.selfplay.settings import PlaySettings
from kosumi.selfplay.starts import starts
from kosumi.training.networks.resnet import Architecture
from kosumi.training.runs.metrics import log_entry
from kosumi.training.runs.run import EXPERT_GAMES, Budget, Run
from kosumi.training.runs.stage import Needs, Stage, Stages
from kosumi.training.zero.replay_buffer import Replay


@dataclasses.dataclass(frozen=True, kw_only=True)
class Experts(Stage):
    size: int = between(9, 2, 19)
    games: int = between(5000, 1)
    """Unless `--minutes` says how long."""
    play: PlaySettings = PlaySettings(visits=16, komi=7.5, komi_spread=0, clears_dead_stones=True)

    def is_needed(self, run: Run) -> bool:
        return not run.has_records

    def needs(self, stages: Stages) -> Needs:
        moves = self.games * self.size**2
        evaluated = moves * self.play.visits
        return Needs.for_network(Architecture().weights, self.size, 0, evaluated, 60 * moves)

    def run(self, run: Run, budget: Budget) -> None:
        replay, model = Replay(run, self.name), ModelFile.read()
        games = min(self.games, games_a_job(self.size))

        def job(number: int) -> SearchedGames:
            seed = (run.seed, number)
            return SearchedGames(
                number=number,
                model=model,
                settings=self.play,
                size=self.size,
                starts=(*itertools.islice(starts(self.play, self.size, seed), games),),
                seed=seed,
                device=run.means.playing_device,
            )

        replay.fill(play_searched_games, job, self.games / games, budget)
        count = 0
        with replacing(run.folder / EXPERT_GAMES) as file:
            for corpus in replay.every_job():
                count += len(corpus.games)
                for number in range(len(corpus.games)):
                    file.write(corpus.as_sgf(number, RULES).encode())
        note = (
            f"No records were given, so no human game is in this run. The shipped engine played "
            f"the {count:,} expert games, at {self.play.visits} visits a move."
        )
        log_entry(run.folder, {"stage": self.name, "note": note})
