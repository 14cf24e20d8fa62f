"""The results of a match or a round robin, as JSON and as text."""

import math
from collections.abc import Mapping
from typing import Any

from kosumi.arena.match import Match
from kosumi.arena.ratings import Interval, MatchScore, rate_players
from kosumi.arena.sprt import accepted_hypothesis, log_likelihood_ratio
from kosumi.players.spec import PlayerSettings

_CONDITIONS = ("size", "komi", "rules", "handicap", "seed", "clock", "referee")


def summarise(match: Match) -> dict[str, Any]:
    """Return the results, ready for JSON. Players go by index, and an infinite Elo is None."""
    outcomes, settings = sorted(match.outcomes, key=lambda each: each.number), match.settings
    cpu_seconds = [0.0] * len(match.players)
    for outcome in outcomes:
        for index, seconds in zip(outcome.pairing, outcome.cpu_seconds, strict=True):
            cpu_seconds[index] += seconds
    summary: dict[str, Any] = {
        "players": [player.label for player in match.players],
        "limits": [_limits(player.settings) for player in match.players],
        **{name: getattr(settings, name) for name in _CONDITIONS},
        "games": len(outcomes),
    }
    if len(match.players) == 2:
        score = match.score()
        summary |= (
            vars(score)
            | _interval_fields("win_rate", score.share(), 4)
            | _interval_fields("elo", score.elo())
        )
        if bounds := settings.sprt:
            ratio = round(log_likelihood_ratio(score, *bounds), 3)
            accepted = accepted_hypothesis(score, *bounds)
            summary["sprt"] = {"bounds": bounds, "llr": ratio, "accepted": accepted}
    else:
        summary["pairs"] = [{"players": pair, **vars(match.score(*pair))} for pair in match.pairs]
        summary["ratings"] = [_interval_fields("elo", rating) for rating in _ratings(match)]
    return summary | {
        "forfeits": sum(outcome.ending == "forfeit" for outcome in outcomes),
        "losses_on_time": sum(outcome.ending == "time" for outcome in outcomes),
        "repeated_games": len(outcomes) - len({(o.pairing, o.moves) for o in outcomes}),
        "cpu_seconds": [round(seconds, 1) for seconds in cpu_seconds],
        "results": [
            {
                "game": outcome.number,
                "black": outcome.pairing[0],
                "white": outcome.pairing[1],
                "result": outcome.result,
                "ending": outcome.ending,
                "moves": len(outcome.moves),
                "opening": " ".join(outcome.opening),
            }
            for outcome in outcomes
        ],
    }


def _limits(settings: PlayerSettings) -> dict[str, Any]:
    """Return the settings that may have come from flags, and so be missing from the label."""
    limits = {name: getattr(settings, name) for name in ("visits", "seconds", "threads")}
    return limits | {"model": settings.model and str(settings.model)}


def describe(match: Match) -> str:
    """Return the results as text: the score of two players, or a cross table for more."""
    summary = summarise(match)
    if len(match.players) == 2:
        score = match.score()
        share, elo = score.share(), score.elo()
        given = f", with a handicap of {summary['handicap']}" if summary["handicap"] else ""
        lines = [
            " against ".join(summary["players"]) + f", {summary['size']}x{summary['size']}{given}",
            f"Won {score.wins}, lost {score.losses}, drew {score.draws}: "
            f"{share.estimate:.1%} (95%: {share.low:.1%} to {share.high:.1%})",
            f"Elo {elo.estimate:+.0f} (95%: {elo.low:+.0f} to {elo.high:+.0f})",
        ]
    else:
        lines = _cross_table(match)
    cpu_seconds = ", ".join(f"{seconds:.0f}" for seconds in summary["cpu_seconds"])
    lines.append(
        f"Forfeits: {summary['forfeits']}. Repeated games: {summary['repeated_games']}. "
        f"CPU seconds: {cpu_seconds}."
    )
    if match.settings.clock:
        lines[-1] += f" Losses on time: {summary['losses_on_time']}."
    if test := summary.get("sprt"):
        low, high = test["bounds"]
        verdict = {"H0": f"accept {low:g}", "H1": f"accept {high:g}", None: "undecided"}
        lines.append(f"SPRT [{low:g}, {high:g}]: LLR {test['llr']}, {verdict[test['accepted']]}")
    return "\n".join(lines)


def _cross_table(match: Match) -> list[str]:
    """Return a row for each player: its score against each other, and its Elo above the last."""
    indices = range(len(match.players))
    lines = ["  " + "".join(f"{index + 1:>8}" for index in indices) + f"{'Elo':>8}{'95%':>16}"]
    for index, (player, elo) in enumerate(zip(match.players, _ratings(match), strict=True)):
        scores = (match.score(index, other) for other in indices)
        cells = "".join(f"{f'{s.wins}-{s.losses}' if s.games else '.':>8}" for s in scores)
        interval = f"{elo.low:+.0f} to {elo.high:+.0f}" if index != indices[-1] else "anchor"
        lines.append(f"{index + 1:2}{cells}{elo.estimate:+8.0f}{interval:>16}  {player.label}")
    return lines


def _ratings(match: Match) -> list[Interval]:
    scores: Mapping[tuple[str, str], MatchScore] = {
        (str(first), str(second)): match.score(first, second) for first, second in match.pairs
    }
    rated = rate_players(scores, anchor=str(len(match.players) - 1))
    return [rated[str(index)] for index in range(len(match.players))]


def _interval_fields(name: str, interval: Interval, digits: int = 1) -> dict[str, Any]:
    estimate, *bounds = (round(x, digits) if math.isfinite(x) else None for x in interval)
    return {name: estimate, f"{name}_95": bounds}
