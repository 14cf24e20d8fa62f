"""`encode`: the planes of each encoder, and whether their names tell the truth."""

import numpy as np
import pytest
from helpers import played

from kosumi import Game, KosumiError, encode
from kosumi.features.encoder import ENCODERS, KATAGO, new_inputs


def marked(game, encoder, name):
    planes, names = encode(game, encoder)
    return {game.move_at(index) for index in np.flatnonzero(planes[names.index(name)])}


@pytest.mark.parametrize("encoder", [*ENCODERS, KATAGO])
def test_every_input_has_a_name_of_its_own(encoder):
    game, inputs = played("A1 B2 C4", size=5), new_inputs(encoder, 1, 5)
    planes, names = encode(game, encoder)
    numbers = 0 if encoder.startswith("alphago") else inputs.scalars.shape[1]
    assert len(set(names)) == len(planes) == inputs.planes.shape[-1] + numbers
    assert marked(game, encoder, "own stone") == {"B2"}
    assert marked(game, encoder, "opponent stone") == {"A1", "C4"}
    np.testing.assert_array_equal(encode([Game(5), game], encoder).planes[1], planes)


@pytest.mark.parametrize(
    ("encoder", "name", "wanted"),
    [
        ("alphago", "liberties 1", "A1"),
        ("alphago", "turns since 2", "A2"),
        ("alphago", "capture size 1", "B1"),
        ("alphago", "self-atari size 1", "E5"),
        ("alphago", "black to play", ""),
        ("alphago-zero", "opponent stone t-1", "A1"),
        ("alphago-zero", "own stone t-2", ""),
        ("kosumi-2", "opponent liberties 1", "A1"),
        ("kosumi-2", "capture", "B1"),
        ("kosumi-2", "own liberties after move 1", "E5"),
        ("kosumi-2", "line 3", "C3"),
        ("katago-7", "liberties 1", "A1"),
        ("katago-7", "turns since 3", "A1"),
    ],
)
def test_a_plane_shows_what_its_name_says(encoder, name, wanted):
    assert marked(played("A1 A2 E4", size=5), encoder, name) == set(wanted.split())


@pytest.mark.parametrize("encoder", ["kosumi-1", "kosumi-2", KATAGO])
def test_a_number_fills_its_plane(encoder):
    planes, names = encode(Game(5, komi=6.5, rules="japanese"), encoder)
    assert (planes[names.index("territory scoring")] == 1).all()
    assert (planes[names.index("komi")] < 0).all()


@pytest.mark.parametrize(
    ("games", "encoder", "cause"),
    [
        (lambda: Game(5), "alphazero", "choose from alphago, alphago-zero"),
        (lambda: "E5", "alphago", "list of games"),
        (lambda: [], "alphago", "at least one"),
        (lambda: [Game(5), None], "alphago", "only games"),
        (lambda: [Game(5), Game(9)], "alphago", "not 5 and 9"),
    ],
)
def test_bad_arguments_are_named(games, encoder, cause):
    with pytest.raises(KosumiError, match=cause):
        encode(games(), encoder)
