"""What an SGF node shows besides its stones: marks on the board, annotations and the clocks.

These are the markup, annotation and timing properties of FF[4]. A value that cannot be read, such
as a point off the board, is left out of the display but stays in the record.
"""

import contextlib
import dataclasses
import math
import re
import string
from typing import Literal

from kosumi.base.errors import KosumiError
from kosumi.game.notation import Colour, move_name
from kosumi.records.interpret import points_of
from kosumi.records.sgf import point_value, text_of
from kosumi.records.tree import SgfNode

Mark = Literal["triangle", "square", "circle", "cross", "letter"]

_SYMBOLS = {"TR": "triangle", "SQ": "square", "CR": "circle", "MA": "cross"}
_TERRITORIES: dict[str, Colour] = {"TB": "black", "TW": "white"}
_CLOCKS: dict[Colour, tuple[str, str]] = {"black": ("BL", "OB"), "white": ("WL", "OW")}
# The words for each annotation, and for its emphasised form, which has the value 2.
_ANNOTATIONS = {
    "TE": ("Good move", "Very good move"),
    "BM": ("Bad move", "Very bad move"),
    "DO": ("Doubtful move",) * 2,
    "IT": ("Interesting move",) * 2,
    "GB": ("Good for Black", "Very good for Black"),
    "GW": ("Good for White", "Very good for White"),
    "DM": ("Even position", "Very even position"),
    "UC": ("Unclear position", "Very unclear position"),
    "HO": ("Key position", "Decisive position"),
}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Markup:
    """The marks on the board at one node. Points are named as moves are, such as "Q16"."""

    symbols: dict[str, str]
    labels: dict[str, str]
    selected: list[str]
    territory: dict[str, Colour]
    arrows: list[tuple[str, str]]
    lines: list[tuple[str, str]]
    dimmed: list[str]
    visible: list[str]
    """The only part of the board that is to be shown. If it is empty, all is shown."""


def markup_at(node: SgfNode, size: int) -> Markup:
    """Return the marks at a node. Dimming and the visible part last until a node changes them."""

    def points(key: str) -> list[str]:
        return _points(node.properties.get(key, []), size)

    def pairs(key: str) -> list[tuple[str, str]]:
        values = dict.fromkeys(node.properties.get(key, []))
        ends = (_points(value.split(b":", 1), size) for value in values)
        return [(pair[0], pair[1]) for pair in ends if len(pair) == 2]

    return Markup(
        symbols={point: symbol for key, symbol in _SYMBOLS.items() for point in points(key)},
        labels=_labels(node, size),
        selected=points("SL"),
        territory={point: colour for key, colour in _TERRITORIES.items() for point in points(key)},
        arrows=pairs("AR"),
        lines=pairs("LN"),
        dimmed=_points(_inherited(node, "DD"), size),
        visible=_points(_inherited(node, "VW"), size),
    )


def toggle_mark(node: SgfNode, point: str, mark: Mark, size: int) -> None:
    """Put a mark on a point in place of any other, or remove it if it is already there.

    A letter is the first one that the node does not use yet.
    """
    if not (place := point_value(point, size)):
        raise KosumiError("a mark needs a point")
    point, before = _points([place.encode()], size)[0], markup_at(node, size)
    for key in (*_SYMBOLS, "LB"):
        values = []
        for value in node.properties.pop(key, []):
            covered = _points([value.partition(b":")[0] if key == "LB" else value], size)
            if point in covered:  # A rectangle is broken up into the points that remain.
                values += [point_value(each, size).encode() for each in covered if each != point]
            else:
                values.append(value)
        if values:
            node.properties[key] = values
    if mark == "letter" and point not in before.labels:
        unused = (
            each for each in string.ascii_letters.swapcase() if each not in before.labels.values()
        )
        node.properties["LB"] = [
            *node.properties.get("LB", []),
            f"{place}:{next(unused, '?')}".encode(),
        ]
    elif mark != "letter" and before.symbols.get(point) != mark:
        key = next(key for key, symbol in _SYMBOLS.items() if symbol == mark)
        node.properties[key] = [*node.properties.get(key, []), place.encode()]


def annotations_at(node: SgfNode) -> list[str]:
    """Return the node's verdicts on its move and its position, in words."""
    words = [
        forms[node.text(key) == "2"]
        for key, forms in _ANNOTATIONS.items()
        if key in node.properties
    ]
    if (value := _real(node.text("V"))) is not None:
        words.append(
            f"Estimate: {'B' if value > 0 else 'W'}+{abs(value):g}" if value else "Estimate: 0"
        )
    return words


def move_number(node: SgfNode) -> int:
    """Return the number of the last move. `MN` may set it, and the count goes on from there."""
    number = 0
    for each in node.path():
        if each.is_move:
            is_set = "MN" in each.properties and re.fullmatch("[0-9]{1,6}", each.text("MN"))
            number = int(each.text("MN")) if is_set else number + 1
    return number


def clocks_at(node: SgfNode) -> dict[Colour, str]:
    """Return the time that each player had left, with the stones or periods of overtime."""
    clocks = {}
    for colour, keys in _CLOCKS.items():
        seconds, overtime = (_real(text_of((_inherited(node, key) or [b""])[0])) for key in keys)
        if seconds is not None:
            clocks[colour] = "{}:{:02}".format(*divmod(max(0, round(seconds)), 60))
            clocks[colour] += f" ({overtime:g})" if overtime else ""
    return clocks


def _inherited(node: SgfNode, key: str) -> list[bytes]:
    return next((each.properties[key] for each in node.path()[::-1] if key in each.properties), [])


def _labels(node: SgfNode, size: int) -> dict[str, str]:
    parts = (value.partition(b":") for value in node.properties.get("LB", []))
    return {point: text_of(text) for place, _, text in parts for point in _points([place], size)}


def _points(values: list[bytes], size: int) -> list[str]:
    points: dict[int, None] = {}
    for value in dict.fromkeys(values):
        with contextlib.suppress(KosumiError):
            points |= dict.fromkeys(points_of([value], size))
    return [move_name(point, size) for point in points]


def _real(text: str) -> float | None:
    with contextlib.suppress(ValueError):
        return number if math.isfinite(number := float(text)) else None
    return None
