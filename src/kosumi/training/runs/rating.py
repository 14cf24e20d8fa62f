"""Rating a stage's networks as they improve, for the Elo curve in the report.

Each rated network plays a match against a fixed opponent, the anchor, and one against the network
that was rated before it. The second still shows progress when the anchor loses every game.
"""

import dataclasses
from pathlib import Path

from kosumi.base.settings import between, check_fields
from kosumi.nn.model_file import ModelFile
from kosumi.training.runs.budget import Budget
from kosumi.training.runs.matches import Anchor, ModelMatches, anchor_player
from kosumi.training.runs.run import Run

_SHARE_FOR_A_MATCH = 0.03  # A match is cut short after this share of the stage's time.
_SPACING = 2  # Rated generations lie ever further apart: 4, 8, 16 and so on.


@dataclasses.dataclass(frozen=True, kw_only=True)
class RatingSettings:
    """The `rating` table of a stage."""

    games: int = between(10, 0)
    """How many games each match has. With 0, nothing is rated."""
    visits: int = between(16, 1)
    first: int = between(4, 1)
    """The first generation to be rated after generation 0."""
    anchor: Anchor = "auto"
    anchor_level: int = between(1, 0, 10)

    def __post_init__(self) -> None:
        check_fields(self)


class Rater:
    """Rates the networks of the running stage. It keeps each of them in the run's folder."""

    def __init__(self, run: Run, budget: Budget, settings: RatingSettings, size: int) -> None:
        self._run, self._budget, self._settings = run, budget, settings
        self._matches = ModelMatches(run, size, settings.visits)
        self._folder = run.folder / run.stage
        self._folder.mkdir(exist_ok=True)

    def is_due(self, generation: int) -> bool:
        """Return whether it is this generation's turn to be rated."""
        before = max(self._rated(), default=-1)
        has_waited = before < 0 or generation >= max(self._settings.first, _SPACING * before)
        return bool(self._settings.games) and has_waited

    def rate(self, model: ModelFile, generation: int, is_last: bool) -> None:
        """Play and log the model's matches, if its generation is due or is the stage's last."""
        rated, games = self._rated(), self._settings.games
        before = max(rated, default=-1)
        if not games or generation <= before or not (is_last or self.is_due(generation)):
            return
        opponents = [anchor_player(self._settings.anchor, self._settings.anchor_level)]
        opponents += [self._matches.player(str(before), rated[before])] if rated else []
        played = 0
        for opponent in opponents:
            budget = self._budget.part(_SHARE_FOR_A_MATCH)
            score = self._matches.play(model, opponent, games, generation, budget)
            self._run.log_match(str(generation), opponent.label, score)
            played += score.games
        if played < (planned := games * len(opponents)):
            self._run.note(
                f"Generation {generation} was rated on {played} of {planned} games, because a "
                f"match may take only {_SHARE_FOR_A_MATCH:.0%} of the stage's time."
            )
        model.write(self._folder / f"rated-{generation}.zip")

    def prune(self, most_bytes: int) -> int:
        """Delete the oldest rated models until the rest fit, and return the bytes that are left.

        The newest always stays, since the next one has to play it.
        """
        for age, (_, path) in enumerate(sorted(self._rated().items(), reverse=True)):
            if age and path.stat().st_size > most_bytes:
                path.unlink()
            else:
                most_bytes -= path.stat().st_size
        return most_bytes

    def _rated(self) -> dict[int, Path]:
        paths = {
            path.stem.removeprefix("rated-"): path for path in self._folder.glob("rated-*.zip")
        }
        return {int(name): path for name, path in paths.items() if name.isdecimal()}
