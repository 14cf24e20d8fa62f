"""Why a move is worse than another, read from the network's ownership after each.

The two maps differ where the points are lost. If stones change their owner there, a group dies or
a kill was missed. Otherwise the loss is in territory: elsewhere on the board, or where the move is.
"""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Literal, TypeAlias

import numpy as np

from kosumi.board.geometry import grid
from kosumi.game.game import Game, after_move, chains_at
from kosumi.game.notation import other, point_names
from kosumi.jit.kernels import Array
from kosumi.review.judge import Judge

ReasonKind: TypeAlias = Literal["group_dies", "missed_kill", "larger_area", "local_loss"]

KIND_TITLES: dict[ReasonKind, str] = {
    "group_dies": "leaving stones in danger",
    "missed_kill": "missing a kill",
    "larger_area": "playing in a smaller area",
    "local_loss": "a weak move in the right area",
}

# Ownership runs from -1 to 1. These figures are on that scale.
_STONES_CHANGE = 0.45  # How far the ownership of stones must move for their life to be the reason.
_CERTAIN = 0.5  # Stones count as dead, or as alive, beyond this.
_AREA_CHANGE = 0.15  # The least change at a point of an area.
_FEWEST_STONES = 3  # Fewer are hardly a group.
_LEAST_SHARE = 0.5  # A reason accounts for at least this share of the points that are lost.
_PLIES = 4  # Ownership is averaged over so many positions of a line.
_NEAR_MOVE, _NEAR_AREA = 4, 2  # The most lines from a move to another, or to an area, nearby.


@dataclasses.dataclass(frozen=True, kw_only=True)
class Reason:
    """Why a move loses points."""

    kind: ReasonKind
    points: tuple[str, ...]
    """The stones that die or should have died, or else the points of the area."""
    text: str

    @property
    def is_about_stones(self) -> bool:
        """Whether `points` are stones, and not an area."""
        return self.kind in ("group_dies", "missed_kill")


def find_reason(
    judge: Judge, game: Game, played: Sequence[str], better: Sequence[str], points_lost: float
) -> Reason | None:
    """Explain why the line `played` loses to `better`, or return None if no one place shows it."""
    side = 1 if game.to_play == "black" else -1
    after_played, after_better = (side * _ownership(judge, game, line) for line in (played, better))
    return reason_from(game, played[0], better[0], after_played, after_better, points_lost)


def reason_from(
    game: Game,
    move: str,
    better: str,
    after_played: Array,
    after_better: Array,
    points_lost: float,
) -> Reason | None:
    """Do the same from the two ownership maps, in which 1 is the player to move."""
    names = np.array(point_names(game.size)).reshape(game.size, game.size)
    change, mover = after_better - after_played, game.to_play
    # The opponent gains each point that the mover loses, so a change of 1 is worth one point.
    areas = [
        area
        for area in _connected_areas(change >= _AREA_CHANGE)
        if change[area].sum() >= _LEAST_SHARE * points_lost
    ]
    if not areas:
        return None
    area = max(areas, key=lambda each: change[each].sum())
    stones = np.array([game.stone_at(name) or "" for name in names.flat]).reshape(names.shape)
    at_stake = names[area & (stones != "") & (change >= _STONES_CHANGE)].tolist()
    chains = chains_at(game, at_stake)[grid(game.size)]
    own, theirs = chains & (stones == mover), chains & (stones == other(mover))

    kind: ReasonKind
    if own.sum() >= max(_FEWEST_STONES, theirs.sum()):
        kind, marked = "group_dies", own
        fate = _by_certainty(-after_played[own], "die", "will probably die", "are left in danger")
        cure = _by_certainty(after_better[own], "saves them", "probably saves them", "helps them")
        text = f"{own.sum()} {mover} stones {_place(own)} {fate}. {better.capitalize()} {cure}."
    elif theirs.sum() >= _FEWEST_STONES:
        kind, marked = "missed_kill", theirs
        verb = _by_certainty(after_better[theirs], "kills", "probably kills", "may kill")
        text = (
            f"{better.capitalize()} {verb} {theirs.sum()} {other(mover)} stones {_place(theirs)}."
        )
    elif (marked := area & (stones == "")).any():
        is_near = _distance(names == move, names == better) <= _NEAR_MOVE
        if is_near and _distance(names == better, area) <= _NEAR_AREA:
            kind, text = "local_loss", f"The area is right, but {better} does more {_place(area)}."
        else:
            kind, text = "larger_area", f"More was at stake {_place(area)}."
    else:
        return None
    return Reason(kind=kind, points=tuple(names[marked].tolist()), text=text)


def _by_certainty(ownership: Array, certain: str, likely: str, possible: str) -> str:
    """Choose the words that say how sure the network is that these points are owned."""
    return certain if ownership.mean() > _CERTAIN else likely if ownership.mean() > 0 else possible


def _ownership(judge: Judge, game: Game, line: Sequence[str]) -> Array:
    """Return the mean ownership over the first positions of a line, with 1 for Black."""
    maps = []
    for move in line[:_PLIES]:
        game = after_move(game, move)
        maps.append(judge.ownership(game))
    return np.mean(maps, axis=0)


def _connected_areas(points: Array) -> Iterator[Array]:
    """Split a mask of the board into masks of the points that touch, if only at their corners."""
    left = points.copy()
    while left.any():
        area = np.zeros_like(left)
        area.flat[left.argmax()] = True
        while (grown := _with_neighbours(area) & left).sum() > area.sum():
            area = grown
        left &= ~area
        yield area


def _with_neighbours(points: Array) -> Array:
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(points, 1), (3, 3))
    return np.asarray(windows.any(axis=(2, 3)))


def _distance(points: Array, others: Array) -> float:
    """Return the fewest lines that lie between two masks. It is infinite if one is empty."""
    offsets = np.argwhere(points)[:, None] - np.argwhere(others)[None]
    return float(abs(offsets).max(axis=2).min()) if offsets.size else np.inf


def _place(points: Array) -> str:
    """Say in which ninth of the board the middle of these points lies."""
    row, column = (3 * (np.argwhere(points).mean(axis=0) + 0.5) / len(points)).astype(int)
    return (
        ("in the upper left", "at the top", "in the upper right"),
        ("on the left", "in the centre", "on the right"),
        ("in the lower left", "at the bottom", "in the lower right"),
    )[row][column]
