"""The board and the rules, against published counts and against sgfmill's board."""

import itertools
import random

import numpy as np
import pytest
from helpers import finished, played, points, random_game
from sgfmill import boards, common

from kosumi import Game, IllegalMoveError, KosumiError, Rules
from kosumi.board.geometry import SIDES, grid
from kosumi.board.stones import ZOBRIST
from kosumi.game.game import position_of
from kosumi.game.handicap import fixed_handicap, free_handicap

ANYTHING_GOES = Rules(ko="simple", suicide=True)


@pytest.mark.parametrize(("size", "expected"), [(2, 57), (3, 12_675)])
def test_count_of_legal_positions(size, expected):
    legal, names = 0, points(size)
    for marks in itertools.product(".XO", repeat=size * size):
        stones = {m: [p for p, at in zip(names, marks, strict=True) if at == m] for m in "XO"}
        try:
            Game(size, black=stones["X"], white=stones["O"])
            legal += 1
        except KosumiError:
            pass
    assert legal == expected


@pytest.mark.parametrize("size", [2, 3, 5, 9, 13, 19])
def test_random_games_agree_with_sgfmill_move_by_move(size):
    oracle = boards.Board(size)
    for game in random_game(size, 200 + size * size, seed=size, komi=0, rules=ANYTHING_GOES):
        colour, move = game.moves[-1]
        ko = (
            None if move == "pass" else oracle.play(*common.move_from_vertex(move, size), colour[0])
        )
        theirs = [[{"b": 1, "w": -1, None: 0}[at] for at in row] for row in oracle.board[::-1]]
        assert np.asarray(game).tolist() == theirs
        assert game.score() == oracle.area_score()
        if ko:
            assert not game.is_legal(common.format_vertex(ko))
    theirs = [oracle.get(*common.move_from_vertex(point, size)) for point in points(size)]
    assert [(game.stone_at(point) or [None])[0] for point in points(size)] == theirs


@pytest.mark.parametrize("seed", range(3))
def test_chains_liberties_and_hash_agree_with_a_recount(seed):
    for game in random_game(7, 250, seed, rules="tromp-taylor"):
        board = position_of(game).board
        colours, heads = board.colour.tolist(), board.chain.tolist()  # Lists are far quicker.
        sizes, counts = board.stones.tolist(), board.liberties.tolist()
        stones = [point for point in grid(7).ravel().tolist() if colours[point]]
        assert board.hash == np.bitwise_xor.reduce(ZOBRIST[board.colour[stones], stones])
        assert sorted([*board.empties[: board.empty_count], *stones]) == grid(7).ravel().tolist()
        while stones:
            chain = [stones[0]]
            for member in chain:
                beside = {member + side for side in SIDES} - set(chain)
                chain += [point for point in beside if colours[point] == colours[member]]
            liberties = {p + side for p in chain for side in SIDES if not colours[p + side]}
            stored = {(sizes[heads[stone]], counts[heads[stone]]) for stone in chain}
            assert stored == {(len(chain), len(liberties))}
            stones = [stone for stone in stones if stone not in chain]


@pytest.mark.parametrize("ko", ["positional", "situational"])
@pytest.mark.parametrize("size", [2, 3])
def test_superko_agrees_with_a_list_of_earlier_boards(size, ko):
    rng, refused = random.Random(size), 0
    for _ in range(10):
        game, free = Game(size, rules=Rules(ko=ko)), Game(size, rules=Rules(ko="simple"))
        seen = set()
        for _ in range(60):
            seen.add((str(game), game.to_play if ko == "situational" else None))
            for move in free.legal_moves()[:-1]:
                after = free.copy()
                after.play(move)
                repeats = (str(after), after.to_play if ko == "situational" else None) in seen
                assert game.is_legal(move) != repeats
                refused += repeats
            move = rng.choice(game.legal_moves())
            game.play(move)
            free.play(move)
    assert refused > 0


def test_ko_cannot_be_retaken_at_once():
    game = Game.from_diagram(
        """
        5 . . . . .
        4 . X O . .
        3 X O . O .
        2 . X O . .
        1 . . . . .
          A B C D E
        """,
        rules="japanese",
    )
    game.play("C3")
    with pytest.raises(IllegalMoveError, match="ko"):
        game.play("B3")
    for move in ("E5", "E1", "B3"):
        game.play(move)
    assert (game.prisoners("black"), game.prisoners("white")) == (1, 1)


def test_sending_two_returning_one_is_superko():
    moves = "B1 A2 C2 B2 D1 J9 A1 C1"
    assert not played(moves).is_legal("B1")
    assert played(moves, rules="japanese").is_legal("B1")


def test_suicide_follows_the_rules():
    moves = "b:A1 w:A2 w:B2 w:C1"
    game = played(moves)
    with pytest.raises(IllegalMoveError, match="suicide"):
        game.play("B1", "black")
    assert game.stone_at("A1") == "black"
    assert played(moves + " b:B1", rules="tromp-taylor").stone_at("A1") is None


def test_counting():
    assert finished(komi=7.5).score() == 1.5
    assert finished(komi=7.5, rules="japanese").score() == 0.5
    invaded = {"add": [("white", "C2")], "komi": 7.5}
    assert finished(**invaded).score(dead=["C2"]) == 1.5
    assert finished(**invaded, rules="japanese").score(dead=["C2"]) == 1.5


@pytest.mark.parametrize(
    ("rules", "margin"), [("chinese", 6.5), ("aga", 7.5), ("new-zealand", 8.5)]
)
def test_white_gets_the_handicap_bonus(rules, margin):
    game = finished(remove=["B5", "E5"], handicap=["B5", "E5"], komi=0.5, rules=rules)
    assert (game.score(), game.to_play) == (margin, "white")


def test_fixed_handicap_agrees_with_gnu_go(gnugo):
    from kosumi.players.gtp_process import GtpProcess
    from kosumi.players.spec import parse_command

    with GtpProcess(parse_command(gnugo)) as oracle:
        for size, most in [(7, 4), (8, 4), (9, 9), (13, 9), (14, 4), (19, 9)]:
            for stones in range(2, most + 1):
                oracle.send(f"boardsize {size}")
                theirs = oracle.send(f"fixed_handicap {stones}").split()
                assert sorted(fixed_handicap(size, stones)) == sorted(theirs)


def test_free_handicap_takes_any_number_and_shuns_the_edge():
    assert len(set(free_handicap(5, 24))) == 24
    assert not any(p[0] in "AT" or p[1:] in ("1", "19") for p in free_handicap(19, 25))


def test_undo_restores_captures_and_ko():
    earlier = []
    for game in random_game(4, 60, seed=1):
        earlier.append((str(game), game.legal_moves(), game.prisoners("black")))
    for state in reversed(earlier):
        assert (str(game), game.legal_moves(), game.prisoners("black")) == state
        game.undo()
