"""What many reviews say about one player."""

import pytest
from helpers import tree_of
from scripted_judge import ScriptedJudge, quiet_game, reviewed

from kosumi.review.player_index import PlayerIndex, colour_of


def index_of(*games, is_strong=True):
    """Each game is a header, its losses and its length."""
    index = PlayerIndex("Ann")
    for number, (header, losses, length) in enumerate(games):
        tree = quiet_game(length, header)
        review = reviewed(tree, ScriptedJudge(losses, is_strong=is_strong))
        index.add(tree, review, colour_of("Ann", tree), f"game #{number}.html")
    return index


def test_a_name_matches_whole_in_any_case_and_without_its_rank():
    tree = tree_of("(;SZ[9]PB[Anna]PW[ANN (3k)])")
    assert [colour_of(name, tree) for name in ("ann", "Anna", "An")] == ["white", "black", None]


def test_the_index_counts_only_the_players_own_moves():
    index = index_of(
        ("PB[Ann]PW[<i>Bo]DT[2025-02-01]RE[W+T]", {3: 4, 4: 30, 55: 12}, 60),
        ("PB[Cy]PW[Ann]DT[2025-01-01]RE[W+3.5]", {6: 8, 11: 30}, 20),
    )
    figures = index.figures()
    games = [(each["opponent"], each["result"], each["mistakes"]) for each in figures["games"]]
    assert games == [("Cy", "won", 1), ("<i>Bo", "lost", 2)]
    assert figures["overall"] == {"moves": 40, "points_lost": 24, "mean_loss": 0.6}
    assert {name: x["moves"] for name, x in figures["phases"].items()} == {
        "opening": 35,
        "middle game": 5,
    }
    assert [each["number"] for each in figures["worst_moves"]] == [6, 55, 3]
    assert "playing in a smaller area: 12 points a game" in figures["conclusions"][-1]
    page = index.as_html()
    assert ('href="game%20%231.html#move-6"' in page, "<i>" in page) == (True, False)


@pytest.mark.parametrize(
    ("losses", "trend"),
    [
        ((9, 8, 9, 3, 4, 3), "has improved: 8.7 in the earlier games, and 3.3"),
        ((3, 4, 3, 9, 8, 9), "has become worse"),
        ((9, 3, 9, 3, 9, 3), "no clear trend"),
        ((9, 3), "needs at least 6 games"),
    ],
)
def test_a_trend_is_claimed_only_beyond_chance(losses, trend):
    games = [(f"PB[Ann]DT[2025-01-0{day}]", {1: loss}, 2) for day, loss in enumerate(losses, 1)]
    assert trend in index_of(*reversed(games)).conclusions()[1]


def test_with_a_weak_judge_the_index_has_only_large_mistakes():
    index = index_of(("PB[Ann]", {3: 12, 9: 4}, 10), is_strong=False)
    figures = index.figures()
    assert (figures["overall"], figures["phases"], figures["kinds"]) == (None, None, None)
    assert figures["conclusions"] == ["Large mistakes found in this game: 1."]
    assert "kosumi models get" in index.as_html()
