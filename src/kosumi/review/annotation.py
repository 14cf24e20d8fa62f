"""A review inside its SGF: as comments and variations for people, and as data to open again."""

import contextlib
import dataclasses
import json
import math
import zlib
from typing import Any

from kosumi.base.errors import KosumiError
from kosumi.game.notation import move_name, parse_move, result_name, turns_from
from kosumi.records.tree import MoveTree, SgfNode
from kosumi.review.review import MoveEvaluation, PositionEvaluation, Review

_KEY, _FORMAT = "KSR", 1
_MARK = "kosumi: "  # Begins each line that a review adds to a comment.
_DAMAGE = (
    *(
        KosumiError,
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        OverflowError,
        RecursionError,
    ),
)


def annotated(tree: MoveTree, review: Review) -> bytes:
    """All that the record had stays, except for the comments of an earlier review."""
    tree = tree.copy()
    store(tree, review)
    nodes = [tree.root, *(node for node in tree.root.onward() if node.is_move)]
    mistakes = {mistake.number: mistake for mistake in review.mistakes}
    for number, (node, now) in enumerate(zip(nodes, review.standings, strict=False)):
        if now.visits == 1 and not review.is_finished:
            break  # The rest is still a first glance.
        if f"{_MARK}Loses" in node.comment and node.text("BM") == "1":
            del node.properties["BM"]
        lines = [f"Black wins {now.win_rate:.0%}, {result_name(round(now.lead, 1))}."]
        node.write(SBKV=f"{100 * now.win_rate:.1f}")  # Sabaki draws its graph from this.
        if (mistake := mistakes.get(number)) and (branch := node.parent):
            lines.append(f"Loses {mistake.points_lost:.1f} points. Better: {mistake.better[0]}.")
            if not node.properties.keys() & {"BM", "TE", "DO", "IT"}:  # A move may have only one.
                node.write(BM="1")
            for colour, move in turns_from(mistake.colour, mistake.better):
                branch = tree.add_move(branch, colour, move)
        _comment(node, lines)
    return tree.as_sgf()


def _comment(node: SgfNode, lines: list[str]) -> None:
    kept = [line for line in node.comment.split("\n") if not line.startswith(_MARK)]
    node.write(C="\n".join([*kept, *(_MARK + line for line in lines)]).strip())


def store(tree: MoveTree, review: Review) -> None:
    """Put a finished review into the root."""
    if review.is_finished:
        mistakes = [dataclasses.asdict(mistake) for mistake in review.mistakes]
        data = {"format": _FORMAT, "game": _fingerprint(review), "standings": review.standings}
        tree.root.write(**{_KEY: json.dumps(data | {"mistakes": mistakes}, separators=(",", ":"))})


def restore(tree: MoveTree, review: Review) -> None:
    """Take up the stored review, if there is a sound one of this very game."""
    with contextlib.suppress(*_DAMAGE):
        data = json.loads(tree.root.text(_KEY))
        standings = [
            PositionEvaluation(_real(w), _real(lead), int(n)) for w, lead, n in data["standings"]
        ]
        expected = _FORMAT, _fingerprint(review), len(review.games)
        if (data["format"], data["game"], len(standings)) == expected:
            review.finish_with(standings, [_verdict(each, review) for each in data["mistakes"]])


def _verdict(data: dict[str, Any], review: Review) -> MoveEvaluation:
    size, number = review.games[0].size, range(1, len(review.games)).index(data["number"]) + 1

    def line(first: str, *rest: str) -> tuple[str, ...]:
        return tuple(move_name(parse_move(move, size), size) for move in (first, *rest))

    return MoveEvaluation(
        number=number,
        colour=review.moves[number - 1][0],
        points_lost=_real(data["points_lost"]),
        win_rate_lost=_real(data["win_rate_lost"]),
        played=line(*data["played"]),
        better=line(*data["better"]),
    )


def _real(value: Any) -> float:
    if not math.isfinite(value):
        raise ValueError(value)
    return float(value)


def _fingerprint(review: Review) -> int:
    start = review.games[0]
    facts = [start.size, start.komi, start.rules.scoring, start.setup, review.moves]
    return zlib.crc32(json.dumps(facts).encode())
