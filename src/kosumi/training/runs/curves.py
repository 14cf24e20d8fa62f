"""The curves in a run's log, and one picture that compares those of several runs.

Only the log is read, so it is safe to look at anyone's run, and PyTorch is not needed.
"""

import collections
import io
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, TypeAlias

from kosumi.arena.ratings import MatchScore, rate_players
from kosumi.base.errors import KosumiError
from kosumi.base.files import write_atomically
from kosumi.training.runs.metrics import read_entries

Entry: TypeAlias = dict[str, Any]
Axis: TypeAlias = Literal["minutes", "games", "positions"]

TITLES = {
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
# Each axis has its key in the log, its unit, and its label.
_AXES = {
    "minutes": ("cpu_seconds", 60, "CPU minutes"),
    "games": ("games", 1, "Games of self-play"),
    "positions": ("positions", 1000, "Thousands of positions learned"),
}
_FORMATS = (".png", ".svg", ".pdf")
_COLUMNS = 3


def metric_of(key: str) -> tuple[str, str] | None:
    """Return the title of a key in the log and what it was measured on, if it has a curve."""
    name, size = re.fullmatch(r"(.*?)(?:_(\d+))?", key, re.DOTALL).groups()  # type: ignore[union-attr]
    if name not in TITLES:
        return None
    return TITLES[name], f"held out, {size}x{size}" if size else "training"


def match_scores(entries: Sequence[Entry]) -> dict[tuple[str, str], MatchScore]:
    """Return the results of a stage's matches. The opponent in the first is the anchor."""
    return {
        (entry["match"][0], entry["match"][1]): MatchScore(
            entry["wins"], entry["losses"], entry["draws"]
        )
        for entry in entries
        if "match" in entry
    }


def compare_runs(folders: Sequence[Path], out: Path, by: Axis | None = None) -> None:
    """Draw each metric in a panel, with a line for each run. The ending of `out` is its format.

    By default the runs are compared by CPU time, or by positions if one has not logged its time.
    """
    from matplotlib.figure import Figure  # It is slow to import.

    if out.suffix.lower() not in _FORMATS:
        raise KosumiError(f"{out}: the picture's name must end in one of {', '.join(_FORMATS)}")
    logs = {folder: read_entries(folder) for folder in folders}

    def lacking(axis: str) -> list[Path]:
        return [f for f, entries in logs.items() if not any(_AXES[axis][0] in e for e in entries)]

    if empty := lacking("positions"):
        raise KosumiError(f"{empty[0]}: not the folder of a run that has learned anything yet")
    by = by or ("positions" if lacking("minutes") else "minutes")
    if lacking(by):
        raise KosumiError(f"{lacking(by)[0]}: this run has not logged its {by}")
    panels: dict[str, list[tuple[int, dict[float, Any]]]] = collections.defaultdict(list)
    for number, (folder, entries) in enumerate(logs.items()):
        try:
            for title, points in _lines(entries, by):
                panels[title].append((number, points))
        except (TypeError, ValueError, LookupError, ArithmeticError):
            raise KosumiError(f"{folder}: its log of metrics is damaged") from None

    columns, rows = min(_COLUMNS, len(panels)) or 1, math.ceil(len(panels) / _COLUMNS)
    figure, handles = Figure((4.2 * columns, 3 * rows + 0.5), layout="constrained"), {}
    for place, title in enumerate(sorted(panels, key=lambda title: not title.startswith("Elo")), 1):
        axes = figure.add_subplot(rows, columns, place)
        axes.set_title(title, fontsize=11, parse_math=False)
        axes.set_xlabel(_AXES[by][2])
        axes.grid(alpha=0.3)
        for number, points in panels[title]:
            places = sorted(points)
            estimates, *interval = zip(*(points[place] for place in places), strict=True)
            (handles[number],) = axes.plot(places, estimates, ".-", color=f"C{number}")
            if interval:
                lows, highs = interval
                axes.fill_between(places, lows, highs, color=f"C{number}", alpha=0.15, linewidth=0)
    names = [folder.resolve().name for folder in logs]
    names = names if len({*names}) == len(names) else [str(folder) for folder in logs]
    labels = [names[number].replace("$", r"\$") for number in handles]
    figure.legend(handles.values(), labels, loc="outside upper center", ncols=2 * columns)
    figure.savefig(file := io.BytesIO(), format=out.suffix[1:].lower())
    write_atomically(out, file.getvalue())


def _lines(entries: list[Entry], by: Axis) -> Iterator[tuple[str, dict[float, Any]]]:
    """Yield each stage's curves by title. A point is a value, followed by any 95% interval."""
    (key, unit, _), offset = _AXES[by], 0.0  # Each stage begins where the one before it ended.
    for stage in dict.fromkeys(entry["stage"] for entry in entries):
        own, place = [entry for entry in entries if entry["stage"] == stage], offset
        lines: dict[str, dict[float, Any]] = collections.defaultdict(dict)
        rated_at = {}
        for entry in own:
            place = offset + entry[key] / unit if key in entry else place
            if "match" in entry:
                rated_at[entry["match"][0]] = place
            for name, value in entry.items() if "positions" in entry else ():
                if metric := metric_of(name):
                    lines[", ".join(metric).removesuffix(", training")][place] = (float(value),)
        if scores := match_scores(own):
            anchor = next(iter(scores))[1]
            for name, elo in rate_players(scores, anchor).items():
                if name.isdecimal() and name in rated_at:
                    lines[f"Elo against {anchor}"][rated_at[name]] = tuple(elo)
        yield from lines.items()
        offset = place
