"""A count laid out for people and for programs: the dead stones, the sum and the result."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kosumi.board.geometry import BLACK, EMPTY, WHITE, grid
from kosumi.game.game import Game, position_of
from kosumi.game.notation import COLUMN_LETTERS, move_name, result_name
from kosumi.game.packed_rules import area_komi
from kosumi.game.rules import Rules, rules_title
from kosumi.game.score import Points
from kosumi.nn.model import Model
from kosumi.records.record import Record
from kosumi.scoring.dead_stones import ScoredPosition, score_position
from kosumi.scoring.endgame import finish, is_decided

_DOUBTFUL = 0.3  # Ownership nearer to 0 than this.
_SIGNS = {  # By the stone on a point and the point's owner.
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
    """`rules` and `komi` overrule the record."""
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
    """After two passes, or with any overruling, the board is counted as it stands.

    Otherwise a game that is decided is first finished, and one that is not gets an estimate.
    """
    counted, length = score_position(game, model, dead=dead, alive=alive), len(game.moves)
    stands = game.is_over or bool(dead or alive)
    if not (stands or is_decided(game, counted)):
        margin = _estimate(game, counted, model)
        return _lay_out(game, counted, margin) | {"finished": False, "added_moves": []}
    if not stands:
        game, counted = finish(game, counted, model)
    added = game.moves[length:]
    return _lay_out(game, counted, counted.margin) | {"finished": True, "added_moves": added}


def _estimate(game: Game, counted: ScoredPosition, model: Model) -> float:
    """A margin that the komi allows."""
    position = position_of(game)
    lead = counted.ownership.mean(0).sum() - area_komi(position.board, position.rules)
    lead = model.value(position)[1] if model.capabilities.has_lead else lead
    return round(lead + game.komi) - game.komi


def _lay_out(game: Game, counted: ScoredPosition, margin: float) -> dict[str, Any]:
    board, points = position_of(game).board, grid(game.size)
    colours, owners = board.colour[points], counted.score.owners[points]
    dead = [stone for chain in counted.dead for stone in chain]
    seki = [stone for chain in counted.seki for stone in chain]
    is_unsure = (colours != EMPTY) & (abs(counted.ownership.mean(0)[points]) < _DOUBTFUL)
    unsure = (move_name(point, game.size) for point in points[is_unsure].tolist())
    rows = [
        [
            " xo"[colour] if move_name(point, game.size) in dead else _SIGNS[colour, owner]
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
        "doubtful": [stone for stone in unsure if stone not in seki],
        "board": ["".join(row) for row in rows],
    }


def _sum(points: Points) -> dict[str, float]:
    return points._asdict() | {"total": sum(points)}


def describe(sheet: dict[str, Any]) -> str:
    size = len(sheet["board"])
    lines = [f"{size - number:2} {' '.join(row)}" for number, row in enumerate(sheet["board"])]
    lines += ["   " + " ".join(COLUMN_LETTERS[:size]), _KEY, "", f"Rules: {sheet['rules']}"]
    if added := sheet["added_moves"]:
        moves = ", ".join(f"{colour[0].upper()} {move}" for colour, move in added)
        lines.append(f"Added to close the borders: {moves}")
    lines.append(f"Dead stones: {' '.join(sheet['dead']) or 'none'}")
    for title, name in (("In seki", "seki"), ("In doubt", "doubtful")):
        lines += [f"{title}: {' '.join(sheet[name])}"] if sheet[name] else []
    always = ("territory", "stones" if sheet["scoring"] == "area" else "prisoners")
    for colour in ("black", "white"):
        *parts, (_, total) = sheet[colour].items()
        shown = [f"{n:g} {name.replace('_', ' ')}" for name, n in parts if n or name in always]
        lines.append(f"{colour.title()}: {' + '.join(shown)} = {total:g}")
    if sheet["finished"]:
        lines.append(f"Result: {sheet['result']}")
    else:
        lines.append(f"The game is not finished, so that is no result. Estimate: {sheet['result']}")
    if sheet.get("recorded_result"):
        lines.append(f"The record says {sheet['recorded_result']!r}.")
    return "\n".join([*lines, *sheet.get("notes", [])])
