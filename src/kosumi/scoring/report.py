"""The report of a count, as JSON and as text: the dead stones, each player's sum, the result."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kosumi.board.geometry import BLACK, EMPTY, WHITE, grid
from kosumi.game.game import Game, position_of
from kosumi.game.notation import COLUMN_LETTERS, move_name, other, result_name
from kosumi.game.packed_rules import area_komi
from kosumi.game.rules import Rules, rules_title
from kosumi.game.score import Points
from kosumi.nn.model import Model
from kosumi.records.record import Record
from kosumi.scoring.dead_stones import ScoredPosition, score_position
from kosumi.scoring.endgame import finish, is_nearly_finished
from kosumi.scoring.orientation import canonical_orientations
from kosumi.scoring.ownership import estimate_lead

_SYMBOLS = {  # The key is the colour of the stone on a point, and the colour that owns the point.
    (BLACK, BLACK): "X",
    (WHITE, WHITE): "O",
    (EMPTY, BLACK): "b",
    (EMPTY, WHITE): "w",
    (EMPTY, EMPTY): ".",
}
_KEY = "X and O are living stones, x and o dead ones, and b and w territory."


def score_record(
    record: Record,
    model: Model,
    rules: Rules | None = None,
    komi: float | None = None,
    dead: Sequence[str] = (),
    alive: Sequence[str] = (),
) -> dict[str, Any]:
    """Return the report for the end of a record. `rules` and `komi` overrule the record's own."""
    record, notes = record.overruled(komi, rules), []
    if record.komi is None:
        notes.append("The record gives no komi, so there is none. Set it with --komi.")
    if record.rules is None:
        notes.append("The record names no rules that kosumi knows. Set them with --rules.")
    model.check_size(record.size)
    game = record.replay(record.likely_rules, 0)
    return score_game(game, model, dead, alive) | {"recorded_result": record.result, "notes": notes}


def score_game(
    game: Game, model: Model, dead: Sequence[str] = (), alive: Sequence[str] = ()
) -> dict[str, Any]:
    """Count a game, and return the report that `kosumi score --json` prints.

    After two passes, or if `dead` or `alive` name any stones, the board is counted as it stands.
    Otherwise a nearly finished game is first played to its end, and any other gets an estimate.
    """
    counted, length = score_position(game, model, dead=dead, alive=alive), len(game.moves)
    stands = game.is_over or bool(dead or alive)
    if not (stands or is_nearly_finished(game, counted)):
        margin = _estimated_margin(game, model)
        return _report(game, counted, margin) | {"finished": False, "added_moves": []}
    if not stands:
        game, counted = finish(game, counted, model)
    added = game.moves[length:]
    return _report(game, counted, counted.margin) | {"finished": True, "added_moves": added}


def _estimated_margin(game: Game, model: Model) -> float:
    """Return Black's expected lead, rounded to a margin that the komi allows."""
    position, orientation = position_of(game), canonical_orientations(game)[0]
    turned = orientation.set_up(game, area_komi(position.board, position.rules))
    mover = other(game.to_play) if orientation.swaps_colours else game.to_play
    lead = estimate_lead(turned.copy(mover), model)
    return round((-lead if orientation.swaps_colours else lead) + game.komi) - game.komi


def _report(game: Game, counted: ScoredPosition, margin: float) -> dict[str, Any]:
    board, points = position_of(game).board, grid(game.size)
    colours, owners = board.colour[points], counted.score.owners[points]
    dead = [stone for chain in counted.dead for stone in chain]
    seki = [stone for chain in counted.seki for stone in chain]
    rows = [
        [
            " xo"[colour] if move_name(point, game.size) in dead else _SYMBOLS[colour, owner]
            for point, colour, owner in zip(*row, strict=True)
        ]
        for row in np.stack([points, colours, owners], 1).tolist()
    ]
    return {
        "result": result_name(margin),
        "margin": margin,
        "rules": rules_title(game.rules),
        "scoring": game.rules.scoring,
        "komi": game.komi,
        "handicap": game.handicap,
        "black": _sum(counted.score.black),
        "white": _sum(counted.score.white),
        "dead": dead,
        "seki": seki,
        "doubtful": counted.doubtful,
        "board": ["".join(row) for row in rows],
    }


def _sum(points: Points) -> dict[str, float]:
    return points._asdict() | {"total": sum(points)}


def describe(report: dict[str, Any]) -> str:
    """Return a report from `score_game` or `score_record` as text for a terminal."""
    size = len(report["board"])
    lines = [f"{size - number:2} {' '.join(row)}" for number, row in enumerate(report["board"])]
    lines += ["   " + " ".join(COLUMN_LETTERS[:size]), _KEY, "", f"Rules: {report['rules']}"]
    if added := report["added_moves"]:
        moves = ", ".join(f"{colour[0].upper()} {move}" for colour, move in added)
        lines.append(f"Added to close the borders: {moves}")
    lines.append(f"Dead stones: {' '.join(report['dead']) or 'none'}")
    for title, name in (("In seki", "seki"), ("In doubt", "doubtful")):
        lines += [f"{title}: {' '.join(report[name])}"] if report[name] else []
    always = ("territory", "stones" if report["scoring"] == "area" else "prisoners")
    for colour in ("black", "white"):
        *parts, (_, total) = report[colour].items()
        shown = [f"{n:g} {name.replace('_', ' ')}" for name, n in parts if n or name in always]
        lines.append(f"{colour.title()}: {' + '.join(shown)} = {total:g}")
    if report["finished"]:
        lines.append(f"Result: {report['result']}")
    else:
        lines.append("The game is not finished, so these sums are not its result.")
        lines.append(f"Estimate: {report['result']}")
    if report.get("recorded_result"):
        lines.append(f"The record says {report['recorded_result']!r}.")
    return "\n".join([*lines, *report.get("notes", [])])
