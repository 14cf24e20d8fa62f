"""A run's report: one HTML page, with its curves inside it."""

import collections
import html
import io
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from kosumi.arena.ratings import MatchScore, rate_players
from kosumi.base.files import write_atomically
from kosumi.training.runs.metrics import read_entries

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
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 66em; margin: 2em auto; padding: 0 1em;
       color: #222; background: #fff }
svg { width: 21em; max-width: 100%; height: auto }
table { border-collapse: collapse; margin: 1em 0 }
td, th { padding: .2em .8em; border-bottom: 1px solid #ddd; text-align: right }
td:first-child, th:first-child { text-align: left }
pre { background: #f4f4f4; padding: 1em; overflow: auto }
"""


def write_report(folder: Path) -> None:
    stages: dict[str, list[_Entry]] = collections.defaultdict(list)
    for entry in read_entries(folder):
        stages[entry["stage"]].append(entry)
    title = html.escape(f"Training run {folder.resolve().name}")
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width">',
        f"<title>{title}</title><style>{_STYLE}</style><h1>{title}</h1>",
    ]
    for stage, entries in stages.items():
        parts.append(f"<h2>{html.escape(stage)}</h2>")
        notes = dict.fromkeys(entry["note"] for entry in entries if "note" in entry)
        parts += [f"<p>{html.escape(note)}</p>" for note in notes]
        parts += [*_curves(entries), *_errors_by_move(entries), *_ratings(entries)]
    recipe = (folder / "recipe.toml").read_text(encoding="utf-8")
    parts.append(f"<h2>Recipe</h2><pre>{html.escape(recipe)}</pre></html>")
    write_atomically(folder / REPORT, "\n".join(parts).encode())


def _curves(entries: list[_Entry]) -> Iterator[str]:
    """Work that was done again after an interruption replaces the first try."""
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
            yield _svg(axes, legend=list(lines) != ["training"])


def _errors_by_move(entries: list[_Entry]) -> Iterator[str]:
    for entry in [entry for entry in entries if "errors_by_move" in entry][-1:]:
        axes = _axes("Mean square error on held-out games", "Move number")
        for label, errors in entry["errors_by_move"].items():
            axes.plot(entry["moves"], errors, ".-", label=label)
        yield _svg(axes, legend=True)
        means = ([label, f"{error:.3f}"] for label, error in entry["errors"].items())
        yield _table(["Judge", "Mean square error"], means)


def _ratings(entries: list[_Entry]) -> Iterator[str]:
    """A stage's first match names its anchor."""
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
        axes.fill_between(list(generations), lows, highs, alpha=0.2, label="95%")
        yield _svg(axes, legend=True)
    ranking = sorted(rated.items(), key=lambda item: -item[1].estimate)
    rows = [
        [name, f"{elo.estimate:+.0f}", f"{elo.low:+.0f} to {elo.high:+.0f}" * (name != anchor)]
        for name, elo in ranking
    ]
    yield _table(["Generation" if generations else "Player", "Elo", "95%"], rows)
    results = ([*pair, *map(str, vars(score).values())] for pair, score in scores.items())
    table = _table(["Player", "Opponent", "Won", "Lost", "Drawn"], results)
    yield f"<details><summary>The matches</summary>{table}</details>"


def _axes(title: str, across: str) -> Any:
    from matplotlib.figure import Figure  # Slow to import.

    axes = Figure((4.2, 3), layout="constrained").subplots()
    axes.set_title(title, fontsize=11)
    axes.set_xlabel(across)
    axes.grid(alpha=0.3)
    return axes


def _svg(axes: Any, legend: bool) -> str:
    if legend:
        axes.legend(fontsize=9)
    file = io.StringIO()
    axes.figure.savefig(file, format="svg", metadata={"Date": None})
    label = html.escape(axes.get_title())
    return f'<svg role="img" aria-label="{label}"' + file.getvalue().partition("<svg")[2]


def _table(heads: list[str], rows: Iterable[list[str]]) -> str:
    def row(cells: list[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    return "<table>" + row(heads, "th") + "".join(row(cells, "td") for cells in rows) + "</table>"
