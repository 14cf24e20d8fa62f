"""A run's report: one HTML page with each stage's summary, curves and ratings."""

import collections
import io
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from kosumi.arena.ratings import MatchScore, rate_players
from kosumi.base.files import write_atomically
from kosumi.base.templates import render
from kosumi.training.runs.metrics import read_entries
from kosumi.training.runs.run import RECIPE, Run

REPORT = "report.html"

_Entry = dict[str, Any]
_TITLES = {
    "loss": "Loss",
    "accuracy": "Top move",
    "policy": "Policy loss",
    "win": "Win loss",
    "lead": "Lead loss",
    "ownership": "Ownership loss",
    "won": "Share won against the pool",
    "gate": "Share won at the gate",
    "game_length": "Moves in a game",
    "network_share": "Share of self-play time in the network",
    "false_resignations": "Resignations that would have been wins",
}


class _Plot(NamedTuple):
    title: str
    svg: str  # All that follows "<svg" in the picture's source.


class _Table(NamedTuple):
    headings: list[str]
    rows: list[list[Any]]
    folded_under: str = ""  # With this title, the table is hidden until the reader opens it.


def write_report(run: Run) -> None:
    """Write the report from all that the run has logged so far."""
    by_stage: dict[str, list[_Entry]] = {stage: [] for stage in run.state.summaries}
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


def _curves(entries: list[_Entry]) -> Iterator[_Plot]:
    """Plot each metric. Where work was done again after an interruption, the later point counts."""
    for name, title in _TITLES.items():
        lines: dict[str, dict[float, float]] = collections.defaultdict(dict)
        for entry in (entry for entry in entries if "positions" in entry):
            for key, value in entry.items():
                if found := re.fullmatch(rf"{name}(?:_(\d+))?", key):
                    label = f"held out, {found[1]}x{found[1]}" if found[1] else "training"
                    lines[label][entry["positions"] / 1000] = value
        if lines:
            axes = _axes(title, "Thousands of positions learned")
            for label, points in lines.items():
                axes.plot(*zip(*sorted(points.items()), strict=True), ".-", label=label)
            yield _plot(axes, legend=list(lines) != ["training"])


def _errors_by_move(entries: list[_Entry]) -> Iterator[_Plot | _Table]:
    """Compare the value network with rollouts, as in Figure 2b of the AlphaGo paper."""
    for entry in [entry for entry in entries if "errors_by_move" in entry][-1:]:
        axes = _axes("Mean square error on held-out games", "Move number")
        for label, errors in entry["errors_by_move"].items():
            axes.plot(entry["moves"], errors, ".-", label=label)
        yield _plot(axes, legend=True)
        means = [[label, f"{error:.3f}"] for label, error in entry["errors"].items()]
        yield _Table(["Evaluator", "Mean square error"], means)


def _ratings(entries: list[_Entry]) -> Iterator[_Plot | _Table]:
    """Rate the players of a stage's matches. The opponent in its first match has 0 Elo."""
    scores = {
        tuple(entry["match"]): MatchScore(entry["wins"], entry["losses"], entry["draws"])
        for entry in entries
        if "match" in entry
    }
    if not scores:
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

    axes = Figure((4.2, 3), layout="constrained").subplots()
    axes.set_title(title, fontsize=11)
    axes.set_xlabel(x_label)
    axes.grid(alpha=0.3)
    return axes


def _plot(axes: Any, legend: bool) -> _Plot:
    if legend:
        axes.legend(fontsize=9)
    file = io.StringIO()
    axes.figure.savefig(file, format="svg", metadata={"Date": None})
    return _Plot(axes.get_title(), file.getvalue().partition("<svg")[2])
