"""Boards and curves, drawn with Matplotlib."""

from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

import kosumi

WOOD, RED = "#e8c37e", "#d0281c"


def draw_boards(
    panels: Mapping[str, tuple[kosumi.Game, ArrayLike | None]], columns: int = 4
) -> None:
    """Draw a board for each title. A number from 0 to 1 on a point is shown as a red square.

    If the numbers are not all 0 or 1, the square is in proportion to the largest of them.
    """
    columns = min(columns, len(panels))
    rows = -(-len(panels) // columns)
    _, grid = plt.subplots(
        rows, columns, figsize=(2.3 * columns, 2.5 * rows), layout="constrained", squeeze=False
    )
    for axes, (title, (game, numbers)) in zip(grid.flat, panels.items(), strict=False):
        _draw_board(axes, game, numbers)
        axes.set_title(title, fontsize=10)
    for axes in grid.flat[len(panels) :]:
        axes.remove()


def _draw_board(axes: Axes, game: kosumi.Game, numbers: ArrayLike | None) -> None:
    size, board, lines = game.size, np.asarray(game), range(game.size)
    axes.set(facecolor=WOOD, aspect=1, xlim=(-0.7, size - 0.3), ylim=(size - 0.3, -0.7))
    axes.set_xticks(lines, [game.move_at(column)[0] for column in lines])
    axes.set_yticks(lines, [str(size - row) for row in lines])
    axes.tick_params(length=0, labelsize=7)
    axes.hlines(lines, 0, size - 1, "black", linewidth=0.5, zorder=1)
    axes.vlines(lines, 0, size - 1, "black", linewidth=0.5, zorder=1)
    stone = (130 / (size + 0.4)) ** 2  # Its area, in square points.
    rows, columns = np.nonzero(board)
    colours = ["black" if colour > 0 else "white" for colour in board[rows, columns]]
    axes.scatter(columns, rows, stone, colours, edgecolors="black", linewidths=0.5)
    if numbers is None:
        return
    shown = np.asarray(numbers, float).ravel()[: size * size].reshape(size, size)
    rows, columns = np.nonzero(shown > 0)
    areas = 0.35 * stone * shown[rows, columns] / (shown.max() or 1)
    axes.scatter(columns, rows, areas, RED, marker="s", linewidths=0)
    if not np.isin(shown, (0, 1)).all():
        best = game.move_at(int(shown.argmax()))
        axes.set_xlabel(f"largest: {shown.max():.0%} at {best}", fontsize=8)


def draw_curves(
    x: Sequence[float], curves: Mapping[str, ArrayLike], xlabel: str, ylabel: str, **more: Any
) -> None:
    """Draw a line for each name. Further arguments, such as `ylim`, go to Matplotlib's axes."""
    _, axes = plt.subplots(figsize=(6.4, 3.2), layout="constrained")
    for name, y in curves.items():
        axes.plot(x, y, label=name, marker="o" if len(x) < 20 else None, markersize=4)
    axes.set(xlabel=xlabel, ylabel=ylabel, **more)
    axes.grid(alpha=0.3)
    axes.legend(fontsize=9)


def draw_win_rates(results: Mapping[str, kosumi.MatchResult], xlabel: str) -> None:
    """Draw a bar for each match, with its 95% interval."""
    _, axes = plt.subplots(figsize=(6.4, 0.8 + 0.5 * len(results)), layout="constrained")
    rates = np.array([result.win_rate for result in results.values()])
    ends = np.array([result.win_rate_95 for result in results.values()]).T
    axes.barh(list(results), rates, 0.6, xerr=abs(ends - rates), color=WOOD, capsize=4)
    axes.axvline(0.5, color="grey", linestyle="--")
    axes.set(xlabel=xlabel, xlim=(0, 1.02))
    axes.invert_yaxis()
