"""The AlphaGo paper's ablation: its search with and without rollouts, value and policy networks."""

import collections
import dataclasses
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
from kosumi.training.alphago.sl_policy import POLICY_STAGES, Policy, Reinforce, shape_of
from kosumi.training.alphago.value_network import Value
from kosumi.training.runs.run import Budget, Run
from kosumi.training.runs.stage import Needs, Stage, Stages
from kosumi.training.zero.rating import Anchor, anchor_player, model_player

VARIANTS = ("rvp", "rp", "vp", "rv", "v", "p", "r")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Tournament(Stage):
    """r stands for rollouts, v for the value network and p for the policy network."""

    model: str = "value"
    """The stage whose model plays."""
    variants: tuple[str, ...] = VARIANTS
    size: int | None = between(None, 2, 19)
    """By default the largest that the model plays on."""
    rounds: int = between(5, 1)
    """In a round, each pair plays an opening with both colours. `--minutes` may allow fewer."""
    seconds: float = between(0.1, 0)
    expansion_threshold: int = between(0, 0)
    """The paper's 40 suits a network that is far slower than a rollout."""
    anchor: Anchor = "auto"
    anchor_level: int = between(10, 0, 10)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.variants or len({*self.variants} & {*VARIANTS}) < len(self.variants):
            raise KosumiError(f"variants must be some of {', '.join(VARIANTS)}, each once")

    def sources(self) -> dict[str, tuple[str, ...]]:
        return {"model": (*POLICY_STAGES, "supervised", "self-play", "distil")}

    def needs(self, stages: Stages) -> Needs:
        games = self.rounds * len(self.variants) * (len(self.variants) + 1)
        has_one_size = isinstance(stages[self.model], (Policy, Reinforce, Value))
        size = self.size or (shape_of(stages, self.model).size if has_one_size else MAX_SIZE)
        return Needs(games * size**2 * self.seconds, games * 1000)

    def run(self, run: Run, budget: Budget) -> None:
        path = run.model_path(self.model)
        size = self.size or max(ModelFile.read(path).sizes)
        players = [anchor_player(self.anchor, self.anchor_level)]
        players += [
            self._player(variant, path, run.means.playing_device) for variant in self.variants
        ]
        state_path = run.folder / f"{self.name}.json"
        state: dict[str, Any] = {"rounds": [], **budget.spent}
        if state_path.exists():
            state = json.loads(state_path.read_bytes())
            budget.resume(state)
        rounds = state["rounds"]

        def share_done() -> float:
            return max(len(rounds) / self.rounds, budget.share_used if rounds else 0)

        with Progress("Tournament", share_done) as progress:
            while share_done() < 1:
                seed = run.seed * 1000 + len(rounds)
                match = Match(players, MatchSettings(size=size, games=2, seed=seed))
                progress.update(f"round {len(rounds) + 1}")
                match.play(
                    run.means.workers,
                    show_progress=not progress.is_live,
                    is_time_up=lambda: budget.share_used >= 1,
                )
                games = "".join(outcome.sgf for outcome in match.outcomes)
                (run.folder / "samples").mkdir(exist_ok=True)
                name = f"{self.name}-{len(rounds) + 1:05}.sgf"
                write_atomically(run.folder / "samples" / name, games.encode())
                scores = ((b, a, match.score(b, a)) for a, b in match.pairs)
                rounds.append([(b, a, vars(score)) for b, a, score in scores if score.games])
                write_atomically(state_path, json.dumps(state | budget.spent).encode())
        totals: dict[tuple[int, int], collections.Counter[str]] = {}
        for first, second, score in (pair for pairs in rounds for pair in pairs):
            totals.setdefault((first, second), collections.Counter()).update(score)
        for (first, second), total in totals.items():
            run.log_match(
                self.name, players[first].label, players[second].label, MatchScore(**total)
            )

    def _player(self, variant: str, path: Path, device: str | None) -> PlayerSpec:
        if variant == "p":
            return model_player(variant, path, POLICY, device=device)
        return model_player(
            variant,
            path,
            "alphago",
            device=device,
            seconds=self.seconds,
            rollout_weight=("r" in variant) / (("r" in variant) + ("v" in variant)),
            priors="network" if "p" in variant else "tree",
            expansion_threshold=self.expansion_threshold,
        )
