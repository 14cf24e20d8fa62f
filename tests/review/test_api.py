"""Reviewing a game from Python."""

import pytest
from helpers import BLUNDER

from kosumi import Game, KosumiError
from kosumi.review.api import review_game


def test_a_game_is_reviewed_as_the_command_reviews_it():
    game = Game.from_sgf(BLUNDER)
    review = review_game(game, visits=24, threads=2)
    assert (review.findings[0].mistake.number, review.summaries) == (5, None)
    assert (len(review.evaluations), "shipped" in review.judge) == (8, True)
    assert review.as_dict()["findings"][0]["played"][0] == "H9"
    assert Game.from_sgf(review.as_sgf()).moves == game.moves
    assert "Ann (B)" in review.as_html()
    assert "<style>" not in review._repr_html_()


@pytest.mark.parametrize("bad", [{"game": "a.sgf"}, {"visits": 0}, {"threads": 0}, {"model": 3}])
def test_a_bad_argument_is_named(bad):
    with pytest.raises(KosumiError, match=next(iter(bad))):
        review_game(**{"game": Game(5)} | bad)
