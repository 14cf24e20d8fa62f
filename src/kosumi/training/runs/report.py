"""A run's report: one HTML page with each stage's summary, curves and ratings."""

import collections
import io
from collections.abc import Iterator
from typing import Any, NamedTuple

from kosumi.arena.ratings import rate_players
from kosumi.base.files import write_atomically
from kosumi.base.templates import render
from kosumi.training.runs.curves import TITLES, Entry, match_scores, metric_of
from kosumi.training.runs.metrics import read_entries
from kosumi.training.runs.run import RECIPE, Run

REPORT = "report.html"


class _Plot(NamedTuple):
    title: str
    svg: str  # All that follows "<svg" in the picture's source.


class _Table(NamedTuple):
    headings: list[str]
    rows: list[list[Any]]
    folded_under: str = ""  # With this title, the table is hidden until the reader opens it.


def write_report(run: Run) -> None:
    """Write the report from all that the run has logged so far."""
    by_stage: dict[str, list[Entry]] = {stage: [] for stage in run.state.summaries}
    for entry in read_entries(run.folder):
        by_stage.setdefault(entry["stage"], []).append(entry)
    stages = [
        {
            "name": name,
            "summary": run.state.summaries.get(name),
            "notes": dict.fromkeys(entry["note"] for entry in entries if "note" in entry),
            "figures": [*_curves(entries), *_errors_by_move(entries), *_ratings(entries)],
        }
        for name, entries in by_stage.items()
    ]
    name, recipe = run.folder.resolve().name, (run.folder / RECIPE).read_text(encoding="utf-8")
    page = render("kosumi.training.runs", REPORT, name=name, stages=stages, recipe=recipe)
    write_atomically(run.folder / REPORT, page.encode())


def _curves(entries: list[Entry]) -> Iterator[_Plot]:
    """Plot each metric. Where work was done again after an interruption, the later point counts."""
    for title in TITLES.values():
        lines: dict[str, dict[float, float]] = collections.defaultdict(dict)
        for entry in (entry for entry in entries if "positions" in entry):
            for key, value in entry.items():
                if (metric := metric_of(key)) and metric[0] == title:
                    lines[metric[1]][entry["positions"] / 1000] = value
        if lines:
            axes = _axes(title, "Thousands of positions learned")
            for label, points in lines.items():
                axes.plot(*zip(*sorted(points.items()), strict=True), ".-", label=label)
            yield _plot(axes, legend=list(lines) != ["training"])


def _errors_by_move(entries: list[Entry]) -> Iterator[_Plot | _Table]:
    """Compare the value network with rollouts, as in Figure 2b of the AlphaGo paper."""
    for entry in [entry for entry in entries if "errors_by_move" in entry][-1:]:
        axes = _axes("Mean square error on held-out games", "Move number")
        for label, errors in entry["errors_by_move"].items():
            axes.plot(entry["moves"], errors, ".-", label=label)
        yield _plot(axes, legend=True)
        means = [[label, f"{error:.3f}"] for label, error in entry["errors"].items()]
        yield _Table(["Evaluator", "Mean square error"], means)


def _ratings(entries: list[Entry]) -> Iterator[_Plot | _Table]:
    """Rate the players of a stage's matches. The opponent in its first match has 0 Elo."""
    if not (scores := match_scores(entries)):
        return
    anchor = next(iter(scores))[1]
    rated = rate_players(scores, anchor)
    generations = {int(name): elo for name, elo in rated.items() if name.isdecimal()}
    if generations:
        axes = _axes(f"Elo against {anchor}", "Generation")
        estimates, lows, highs = zip(*generations.values(), strict=True)
        axes.plot(list(generations), estimates, ".-")
        axes.fill_between(list(generations), lows, highs, alpha=0.2, label="95% interval")
        yield _plot(axes, legend=True)
    ranking = sorted(rated.items(), key=lambda item: -item[1].estimate)
    rows = [
        [name, f"{elo.estimate:+.0f}", f"{elo.low:+.0f} to {elo.high:+.0f}" * (name != anchor)]
        for name, elo in ranking
    ]
    yield _Table(["Generation" if generations else "Player", "Elo", "95% interval"], rows)
    results = [[*pair, score.wins, score.losses, score.draws] for pair, score in scores.items()]
    yield _Table(["Player", "Opponent", "Won", "Lost", "Drawn"], results, "The matches")


def _axes(title: str, x_label: str) -> Any:
    from matplotlib.figure import Figure  # It is slow to import.

    # With fixed margins and a title at a fixed height, the plot need be laid out only once.
    axes = Figure((4.2, 3)).add_axes((0.15, 0.16, 0.81, 0.74))
    axes.set_title(title, fontsize=11, y=1)
    axes.set_xlabel(x_label)
    axes.grid(alpha=0.3)
    return axes


def _plot(axes: Any, legend: bool) -> _Plot:
    if legend:
        axes.legend(fontsize=9)
    file = io.StringIO()
    axes.figure.savefig(file, format="svg", metadata={"Date": None})
    return _Plot(axes.get_title(), file.getvalue().partition("<svg")[2])
