"""A tournament among the variants of AlphaGo, which shows what each of its parts is worth.

Silver et al. 2016, Figure 4b and Extended Data Table 7. A variant is named by the parts that it
uses: r for rollouts, v for the value network and p for the policy network. Without p, the tree
policy gives the priors. The variant p alone plays the network's top move, with no search.
"""

import collections
import dataclasses
import itertools
import json
from pathlib import Path
from typing import Any

from kosumi.arena.match import Match, MatchSettings
from kosumi.arena.ratings import MatchScore
from kosumi.base.errors import KosumiError
from kosumi.base.files import write_atomically
from kosumi.base.progress import Progress
from kosumi.base.settings import between
from kosumi.board.geometry import MAX_SIZE
from kosumi.nn.model_file import ModelFile
from kosumi.players.spec import POLICY, PlayerSpec
from kosumi.training.alphago.reinforce import ReinforceStage
from kosumi.training.alphago.sl_policy import POLICY_STAGES, SlPolicyStage, shape_of
from kosumi.training.alphago.value_network import ValueStage
from kosumi.training.runs.budget import Budget
from kosumi.training.runs.cost_estimate import CostEstimate
from kosumi.training.runs.matches import Anchor, anchor_player, model_player
from kosumi.training.runs.run import Run
from kosumi.training.runs.stage import Stage, Stages, counted

VARIANTS = ("rvp", "rp", "vp", "rv", "v", "p", "r")
_SECONDS_A_POINT = 5e-6  # Roughly, for one simulation with small networks.

_Round = list[tuple[int, int, dict[str, int]]]
"""For each pair that has played in a round: a player's number, its opponent's, and its score."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class TournamentStage(Stage):
    """The `tournament` stage. Each variant meets the anchor first, and then the other variants."""

    model: str = "value"
    """The stage whose model plays."""
    variants: tuple[str, ...] = VARIANTS
    size: int | None = between(None, 2, 19)
    """The board size. By default it is the largest that the model plays on."""
    rounds: int = between(5, 1)
    """In a round, each pair plays one opening with both colours. `--minutes` may allow fewer."""
    seconds: float = between(0.1, 0)
    """The time for each move."""
    visits: int | None = between(None, 2)
    """The simulations for each move, in place of that time. Every search then makes as many."""
    expansion_threshold: int = between(0, 0)
    """How many visits a leaf needs before it is expanded. The paper's 40 suits a slow network."""
    anchor: Anchor = "auto"
    anchor_level: int = between(10, 0, 10)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.variants or len({*self.variants} & {*VARIANTS}) < len(self.variants):
            raise KosumiError(f"variants must be some of {', '.join(VARIANTS)}, each once")

    def sources(self) -> dict[str, tuple[str, ...]]:
        return {"model": (*POLICY_STAGES, "supervised", "self-play", "distil")}

    @property
    def _games(self) -> int:
        return self.rounds * len(self.variants) * (len(self.variants) + 1)

    def estimate_cost(self, stages: Stages) -> CostEstimate:
        has_one_size = isinstance(stages[self.model], (SlPolicyStage, ReinforceStage, ValueStage))
        size = self.size or (shape_of(stages, self.model).size if has_one_size else MAX_SIZE)
        seconds = self.visits * size**2 * _SECONDS_A_POINT if self.visits else self.seconds
        return CostEstimate(self._games * size**2 * seconds, self._games * 1000)

    def run(self, run: Run, budget: Budget) -> str:
        path = run.model_path(self.model)
        players = [anchor_player(self.anchor, self.anchor_level)]
        players += [self._player(run, variant, path) for variant in self.variants]
        rounds = self._play(run, budget, players, self.size or max(ModelFile.read(path).sizes))
        totals: dict[tuple[str, str], collections.Counter[str]] = {}
        for first, second, score in itertools.chain(*rounds):
            pair = players[first].label, players[second].label
            totals.setdefault(pair, collections.Counter()).update(score)
        for pair, total in totals.items():
            run.log_match(*pair, MatchScore(**total))
        games = sum(total.total() for total in totals.values())
        summary = f"Played {counted(games, 'game', self._games)}."
        if absent := [name for name in self.variants if not any(name in pair for pair in totals)]:
            summary += f" These variants had no game, and are not rated: {', '.join(absent)}."
        return summary + " To play the rest, raise --minutes or leave it out." * (
            games < self._games
        )

    def _play(self, run: Run, budget: Budget, players: list[PlayerSpec], size: int) -> list[_Round]:
        """Play until the rounds or the time are used up. A round that was cut short is resumed."""
        state_path = run.folder / f"{self.name}.json"
        state: dict[str, Any] = {"rounds": []}
        if state_path.exists():
            budget.resume(state := json.loads(state_path.read_bytes()))
        rounds: list[_Round] = state["rounds"]
        pairs = list(itertools.combinations(range(len(players)), 2))
        (run.folder / "samples").mkdir(exist_ok=True)

        def share_done() -> float:
            return max(
                2 * sum(map(len, rounds)) / self._games, budget.share_used() if rounds else 0
            )

        with Progress("Tournament", share_done) as progress:
            while share_done() < 1:
                if not rounds or len(rounds[-1]) == len(pairs):
                    rounds.append([])
                settings = MatchSettings(size=size, games=2, seed=run.seed * 1000 + len(rounds) - 1)
                match = Match(players, settings, pairs=pairs[len(rounds[-1]) :])
                match.play(
                    run.resources.workers,
                    lambda game: progress.update(f"round {len(rounds)}, game {game.number}"),
                    show_progress=False,
                    is_time_up=budget.is_used_up,
                )
                path = run.folder / "samples" / f"{self.name}-{len(rounds):05}.sgf"
                earlier = path.read_bytes() if rounds[-1] and path.exists() else b""
                write_atomically(path, earlier + "".join(o.sgf for o in match.outcomes).encode())
                scores = ((b, a, match.score(b, a)) for a, b in match.pairs)
                rounds[-1] += [(b, a, vars(score)) for b, a, score in scores if score.games]
                write_atomically(state_path, json.dumps(state | budget.spent).encode())
        return rounds

    def _player(self, run: Run, variant: str, path: Path) -> PlayerSpec:
        if variant == "p":
            return model_player(run, variant, path, POLICY)
        # A reused tree's visits would count towards the limit, and some variants reuse more.
        by_visits = {"visits": self.visits, "reuse_tree": False}
        return model_player(
            run,
            variant,
            path,
            "alphago",
            **(by_visits if self.visits else {"seconds": self.seconds}),
            rollout_weight=("r" in variant) / (("r" in variant) + ("v" in variant)),
            priors="network" if "p" in variant else "tree",
            expansion_threshold=self.expansion_threshold,
        )
