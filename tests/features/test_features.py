"""The input planes."""

import numpy as np
import pytest
from helpers import played, points, random_game

from kosumi import Game
from kosumi.board.geometry import SYMMETRIES, grid, turned_indices
from kosumi.features import alphago, default, groups
from kosumi.features.encoder import ENCODERS, encode, new_inputs
from kosumi.game.game import position_of


def encoded(game, encoder, symmetry=0):
    """Planes as [point, plane], and scalars."""
    inputs, position = new_inputs(encoder, 1, game.size), position_of(game)
    encode(position.board, position.rules, symmetry, inputs, 0)
    return inputs.planes[0].reshape(game.size**2, -1), inputs.scalars[0]


def test_the_eight_symmetries_are_the_turns_and_mirrors():
    board = np.arange(25).reshape(5, 5)
    expected = {
        tuple(np.rot90(side, turn).ravel()) for side in (board, board.T) for turn in range(4)
    }
    assert set(map(tuple, turned_indices(5))) == expected


@pytest.mark.parametrize("encoder", ENCODERS)
@pytest.mark.parametrize(("size", "moves"), [(5, 20), (9, 50), (19, 200)])
def test_encoding_under_a_symmetry_is_encoding_the_turned_game(encoder, size, moves):
    *_, game = random_game(size, moves, seed=size)
    names = points(size)
    for symmetry in range(SYMMETRIES):
        turned = dict(zip(names, np.take(names, turned_indices(size)[symmetry]), strict=True))
        twin = played(" ".join(turned.get(move, move) for _, move in game.moves), size)
        for ours, theirs in zip(
            encoded(game, encoder, symmetry), encoded(twin, encoder), strict=True
        ):
            np.testing.assert_array_equal(ours, theirs)


def numbers(game, kind):
    return encoded(game, "kosumi-2")[0][:, default.PLANES + kind]


def test_a_group_has_its_eyes_and_the_stones_that_are_as_good_as_joined():
    game = Game.from_diagram("""
        . X . X O . .
        X X X . O . .
        O O O X . . .
        . . . O X . .
        . . . . . . .
        . . . . . . .
        O . . O . . .
    """)
    # The black stone on D5 is joined by its diagonal to neither side: White has touched both.
    expected = """
        1 1 1 1 2 2 .
        1 1 1 . 2 2 .
        3 3 3 . . . .
        3 3 3 3 4 4 .
        . . . 3 4 . .
        3 . . 3 . . .
        3 3 3 3 3 . .
    """.replace(".", "0").split()
    assert numbers(game, groups.GROUP).tolist() == list(map(int, expected))


def test_a_diagonal_joins_though_the_enemy_is_beside_both_its_gaps():
    game = Game.from_diagram("""
        . . O .
        . X . .
        O . X .
        . . . .
    """)
    first, second = numbers(game, groups.GROUP).reshape(4, 4).diagonal()[1:3]
    assert first == second != 0


@pytest.mark.parametrize(("size", "moves"), [(2, 5), (9, 70), (19, 300)])
def test_stones_share_a_number_if_they_share_a_chain(size, moves):
    *_, game = random_game(size, moves, seed=size)
    heads = position_of(game).board.chain[grid(size).ravel()]
    heads = heads * (np.bincount(heads)[heads] > 1)
    pairs = set(zip(heads.tolist(), numbers(game, groups.CHAIN).tolist(), strict=True)) | {(0, 0)}
    assert len(pairs) == len(dict(pairs)) == len(set(dict(pairs).values()))


def test_chains_past_the_limit_get_no_number():
    pairs = [name for at, name in enumerate(points(19)) if at // 19 % 2 == 0 and at % 19 % 3]
    counts = np.bincount(numbers(Game(19, black=pairs), groups.CHAIN))
    assert len(pairs) > 2 * groups.MOST_GROUPS
    assert counts[1:].tolist() == [2] * groups.MOST_GROUPS


@pytest.mark.parametrize("seed", range(2))
def test_planes_about_a_move_agree_with_playing_it(seed):
    for game in random_game(6, 70, seed, rules="japanese"):
        paper, ours = encoded(game, "alphago")[0], encoded(game, "kosumi-1")[0]
        for index, (name, point) in enumerate(zip(points(6), grid(6).ravel(), strict=True)):
            expected = np.zeros(alphago.PLANES, np.uint8)
            if legal := game.is_legal(name):
                after = game.copy()
                after.play(name)
                board = position_of(after).board
                stones, liberties = (
                    int(a[board.chain[point]]) for a in (board.stones, board.liberties)
                )
                captured = after.prisoners(game.to_play) - game.prisoners(game.to_play)
                expected[alphago.CAPTURE_SIZE + min(captured, 7)] = 1
                expected[alphago.LIBERTIES_AFTER + min(liberties, 8) - 1] = 1
                expected[alphago.SELF_ATARI_SIZE + min(stones, 8) - 1] = liberties == 1
                assert ours[index, default.CAPTURE] == (captured > 0)
                assert ours[index, default.OWN_LIBERTIES_AFTER + 1] == (liberties == 2)
            about_moves = slice(alphago.CAPTURE_SIZE, alphago.LADDER_CAPTURE)
            np.testing.assert_array_equal(paper[index, about_moves], expected[about_moves])
            assert ours[index, default.ILLEGAL] == (not legal and not game.stone_at(name))


def test_the_papers_planes_about_stones():
    planes = encoded(played("A1 B1 E5 pass", size=5), "alphago")[0]
    on = {name: set(np.flatnonzero(row)) for name, row in zip(points(5), planes, strict=True)}
    always = {alphago.ONES, alphago.BLACK_TO_PLAY}
    assert planes.shape[1] == 48 + 1
    assert on["A1"] == always | {alphago.OWN_STONE, alphago.TURNS_SINCE + 3, alphago.LIBERTIES}
    assert on["B1"] == always | {
        alphago.ENEMY_STONE,
        alphago.TURNS_SINCE + 2,
        alphago.LIBERTIES + 1,
    }


@pytest.mark.parametrize(
    ("size", "options"), [(3, {"rules": "new-zealand"}), (4, {}), (5, {"black": ["C3", "B2"]})]
)
def test_alphago_zeros_planes_are_the_last_eight_positions(size, options):
    """Such small boards are full of captures, kos, suicides and points that are filled again."""
    start = Game(size, **options)
    boards = [[start.stone_at(name) for name in points(size)]]
    for game in random_game(size, 150, seed=size, **options):
        boards.append([game.stone_at(name) for name in points(size)])
        colours = ("black", "white") if game.to_play == "black" else ("white", "black")
        expected = np.zeros((17, size * size), np.uint8)
        for age, board in enumerate(boards[:-9:-1]):
            expected[2 * age : 2 * age + 2] = [[at == colour for at in board] for colour in colours]
        expected[16] = game.to_play == "black"
        np.testing.assert_array_equal(encoded(game, "alphago-zero")[0].T, expected)


def test_scalars_carry_komi_rules_and_passes():
    def scalars(game):
        return encoded(game, "kosumi-1")[1]

    assert scalars(Game(9, 8))[default.KOMI] == -0.5
    assert scalars(played("pass", komi=8))[[default.KOMI, default.ONE_PASS]].tolist() == [0.5, 1]
    assert scalars(Game(9, rules="japanese"))[default.TERRITORY_SCORING] == 1
    parities = [scalars(Game(9, komi))[default.KOMI_PARITY] for komi in (5.5, 6.5, 7, 7.5)]
    assert parities == [-1, 1, 0, -1]
