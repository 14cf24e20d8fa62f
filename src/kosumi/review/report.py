"""A review as one HTML file, with no script and nothing to load."""

from html import escape
from importlib.resources import files

from kosumi.diagram.figure import moves_figure
from kosumi.diagram.formats import as_svg
from kosumi.game.notation import turns_from
from kosumi.game.rules import rules_title
from kosumi.records.tree import MoveTree
from kosumi.review.graph import graph_of
from kosumi.review.review import LEAST_LOSS, MoveEvaluation, Review


def report_of(tree: MoveTree, review: Review) -> str:
    game = review.games[-1]
    facts = [tree.fact("EV"), tree.fact("DT"), f"{game.size}x{game.size}", f"komi {game.komi:g}"]
    facts += [f"{game.handicap} stones" * bool(game.handicap), f"{len(review.moves)} moves"]
    facts += [f"{rules_title(game.rules)} rules", tree.fact("RE"), *tree.guesses]
    choices = [("both", "Both players"), ("black", "Black"), ("white", "White")]
    buttons = "".join(
        f'<input type="radio" name="who" id="{key}"{" checked" * (key == "both")}>'
        f'<label for="{key}">{escape(words)}</label>'
        for key, words in choices
    )
    cards = "\n".join(_card(review, mistake) for mistake in review.mistakes)
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{escape(tree.title)}</title>
<style>{(files("kosumi.review") / "report.css").read_text(encoding="utf-8")}</style>
<h1>{escape(tree.title)}</h1>
<p class="quiet">{escape(" · ".join(filter(None, facts)))}</p>
{graph_of(review)}
<p class="quiet">Up is good for Black. The line is the lead in points, and the shaded area is
the win rate, from 0 to 100%. A dot is a move listed below.</p>
<h2>Worst moves</h2>
{buttons if cards else f"<p>No move was found to lose {LEAST_LOSS:g} points or more.</p>"}
{cards}
<p class="quiet">Points lost compares the best move that kosumi found with the one played, after
a deep search of each. The engine makes mistakes too: take a small loss as a question.</p>
</html>
"""


def _card(review: Review, mistake: MoveEvaluation) -> str:
    game, figures = review.games[mistake.number - 1], []
    for words, line in (("Played", mistake.played), ("Better", mistake.better)):
        picture = as_svg(moves_figure(game, turns_from(mistake.colour, line)))
        figures.append(f"<figure><figcaption>{words}: {line[0]}</figcaption>{picture}</figure>")
    return (
        f'<section class="{mistake.colour}"><h3>Move {mistake.number}, {mistake.colour.title()}: '
        f"<b>{mistake.points_lost:.1f} points lost</b>, "
        f"{-mistake.win_rate_lost:+.0%} in win rate</h3>{''.join(figures)}</section>"
    )
