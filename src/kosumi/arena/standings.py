"""What the games of a match add up to, as JSON and as text."""

import math
from collections.abc import Mapping
from typing import Any

from kosumi.arena.match import Match
from kosumi.arena.ratings import Interval, MatchScore, rate_players
from kosumi.players.spec import PlayerSettings

_CONDITIONS = ("size", "komi", "rules", "handicap", "seed", "clock", "referee")


def summarise(match: Match) -> dict[str, Any]:
    """Players are given by their places in the list. Null stands for an infinite Elo."""
    outcomes, settings = sorted(match.outcomes, key=lambda each: each.bout.number), match.settings
    cpu_seconds = [0.0] * len(match.players)
    for outcome in outcomes:
        for seat, seconds in zip(outcome.bout.seats, outcome.cpu_seconds, strict=True):
            cpu_seconds[seat] += seconds
    summary: dict[str, Any] = {
        "players": [player.label for player in match.players],
        "limits": [_limits(player.settings) for player in match.players],
        **{name: getattr(settings, name) for name in _CONDITIONS},
        "games": len(outcomes),
    }
    if len(match.players) == 2:
        score = match.score()
        summary |= vars(score) | _spread("win_rate", score.share(), 4) | _spread("elo", score.elo())
        if bounds := settings.sprt:
            ratio = round(score.log_likelihood_ratio(*bounds), 3)
            summary["sprt"] = {"bounds": bounds, "llr": ratio, "accepted": score.sprt(*bounds)}
    else:
        summary["pairs"] = [{"players": pair, **vars(match.score(*pair))} for pair in match.pairs]
        summary["ratings"] = [_spread("elo", rating) for rating in _ratings(match)]
    return summary | {
        "forfeits": sum(outcome.ending == "forfeit" for outcome in outcomes),
        "losses_on_time": sum(outcome.ending == "time" for outcome in outcomes),
        "repeated_games": len(outcomes) - len({(o.bout.seats, o.moves) for o in outcomes}),
        "cpu_seconds": [round(seconds, 1) for seconds in cpu_seconds],
        "results": [
            {
                "game": outcome.bout.number,
                "black": outcome.bout.seats[0],
                "white": outcome.bout.seats[1],
                "result": outcome.result,
                "ending": outcome.ending,
                "moves": len(outcome.moves),
                "opening": " ".join(outcome.bout.opening),
            }
            for outcome in outcomes
        ],
    }


def _limits(settings: PlayerSettings) -> dict[str, Any]:
    """What the flags may have given a player, beside what its label says."""
    limits = {name: getattr(settings, name) for name in ("visits", "seconds", "threads")}
    return limits | {"model": settings.model and str(settings.model)}


def describe(match: Match) -> str:
    facts = summarise(match)
    if len(match.players) == 2:
        score = match.score()
        share, elo = score.share(), score.elo()
        given = f", with a handicap of {facts['handicap']}" if facts["handicap"] else ""
        lines = [
            " against ".join(facts["players"]) + f", {facts['size']}x{facts['size']}{given}",
            f"Won {score.wins}, lost {score.losses}, drew {score.draws}: "
            f"{share.estimate:.1%} (95%: {share.low:.1%} to {share.high:.1%})",
            f"Elo {elo.estimate:+.0f} (95%: {elo.low:+.0f} to {elo.high:+.0f})",
        ]
    else:
        lines = _cross_table(match)
    cpu_seconds = ", ".join(f"{seconds:.0f}" for seconds in facts["cpu_seconds"])
    lines.append(
        f"Forfeits: {facts['forfeits']}. Repeated games: {facts['repeated_games']}. "
        f"CPU seconds: {cpu_seconds}."
    )
    if match.settings.clock:
        lines[-1] += f" Losses on time: {facts['losses_on_time']}."
    if test := facts.get("sprt"):
        low, high = test["bounds"]
        verdict = {"H0": f"accept {low:g}", "H1": f"accept {high:g}", None: "undecided"}
        lines.append(f"SPRT [{low:g}, {high:g}]: LLR {test['llr']}, {verdict[test['accepted']]}")
    return "\n".join(lines)


def _cross_table(match: Match) -> list[str]:
    """Each row's wins and losses against each column, and its Elo against the last player."""
    seats = range(len(match.players))
    lines = ["  " + "".join(f"{seat + 1:>8}" for seat in seats) + f"{'Elo':>8}{'95%':>16}"]
    for seat, (player, elo) in enumerate(zip(match.players, _ratings(match), strict=True)):
        scores = (match.score(seat, other) for other in seats)
        cells = "".join(f"{f'{s.wins}-{s.losses}' if s.games else '.':>8}" for s in scores)
        interval = f"{elo.low:+.0f} to {elo.high:+.0f}" if seat != seats[-1] else "anchor"
        lines.append(f"{seat + 1:2}{cells}{elo.estimate:+8.0f}{interval:>16}  {player.label}")
    return lines


def _ratings(match: Match) -> list[Interval]:
    scores: Mapping[tuple[str, str], MatchScore] = {
        (str(first), str(second)): match.score(first, second) for first, second in match.pairs
    }
    rated = rate_players(scores, anchor=str(len(match.players) - 1))
    return [rated[str(seat)] for seat in range(len(match.players))]


def _spread(name: str, interval: Interval, digits: int = 1) -> dict[str, Any]:
    estimate, *bounds = (round(x, digits) if math.isfinite(x) else None for x in interval)
    return {name: estimate, f"{name}_95": bounds}
