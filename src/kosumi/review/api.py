"""`review_game`, the public way to review a game from Python."""

import dataclasses
import html
import os
from typing import Any

from kosumi.base.errors import KosumiError, RecordError
from kosumi.game.game import Game
from kosumi.game.notation import Colour
from kosumi.game.validation import whole_number
from kosumi.mcts.search import MOST_VISITS
from kosumi.mcts.settings import SearchSettings
from kosumi.nn.catalogue import default_judge
from kosumi.nn.model import open_model
from kosumi.nn.model_file import ModelFile
from kosumi.records.formats import entries_in
from kosumi.records.tree import MoveTree
from kosumi.review.annotation import annotated
from kosumi.review.findings import Finding, figures_of, findings_of
from kosumi.review.judge import Judge
from kosumi.review.mistakes import MoveEvaluation
from kosumi.review.report import report_of
from kosumi.review.review import PositionEvaluation, Review
from kosumi.review.summary import PlayerSummary, summaries_of
from kosumi.workers.cores import threads_for_one_user


@dataclasses.dataclass(frozen=True, kw_only=True)
class GameReview:
    """What `review_game` finds. In a notebook it shows itself as the report."""

    judge: str
    """The model that made the review."""
    note: str
    """What the reader should know about the list of mistakes."""
    summaries: dict[Colour, PlayerSummary] | None
    """Each player's mean loss, classes and phases. None unless the judge is strong."""
    findings: list[Finding] = dataclasses.field(repr=False)
    """The mistakes, with runs merged. The finding with the most at stake comes first."""
    mistakes: list[MoveEvaluation] = dataclasses.field(repr=False)
    """Every listed move by itself, ranked in the same way."""
    evaluations: list[PositionEvaluation] = dataclasses.field(repr=False)
    """Black's win rate and lead before the first move, and after each."""
    _tree: MoveTree = dataclasses.field(repr=False)
    _review: Review = dataclasses.field(repr=False)

    def as_html(self) -> str:
        """Return the report, as `kosumi review` writes it."""
        return report_of(self._tree, self._review)

    def as_sgf(self) -> str:
        """Return the record with the review in its comments and variations."""
        return annotated(self._tree, self._review).decode()

    def as_dict(self) -> dict[str, Any]:
        """Return the figures that `kosumi review --json` prints for a game."""
        return figures_of(self._review)

    def _repr_html_(self) -> str:
        """Show the report in a frame, so that its styles do not change the notebook's."""
        page = html.escape(self.as_html())
        return f'<iframe srcdoc="{page}" style="width: 100%; height: 40rem; border: 0"></iframe>'


def review_game(
    game: Game,
    *,
    model: str | os.PathLike[str] | None = None,
    visits: int | None = None,
    threads: int | None = None,
    seed: int | None = None,
) -> GameReview:
    """Review a game as `kosumi review` does, and with the same defaults.

    The judge is `model`, or else b10c128 if it has been downloaded, or else the shipped model.
    """
    if not isinstance(game, Game):
        raise KosumiError(f"game must be a Game, not {game!r}")
    if not isinstance(model, str | os.PathLike | None):
        raise KosumiError(f"model must be the name or path of a model, not {model!r}")
    if visits is not None:
        visits = whole_number("visits", visits, 1, MOST_VISITS)
    threads = threads_for_one_user() if threads is None else threads
    settings = SearchSettings(threads=threads, seed=seed)
    opened = open_model(ModelFile.read(model or default_judge()), settings.int8, settings.device)
    opened.check_size(game.size)
    (entry,) = entries_in(game.to_sgf().encode(), "the game")
    if isinstance(entry, RecordError):
        raise entry
    tree = MoveTree(entry)
    review = Review(tree, visits)
    review.finish(Judge(opened, settings), "Reviewing")
    return GameReview(
        judge=review.judge,
        note=review.note,
        summaries=summaries_of(review),
        findings=findings_of(review),
        mistakes=review.mistakes,
        evaluations=review.evaluations,
        _tree=tree,
        _review=review,
    )
