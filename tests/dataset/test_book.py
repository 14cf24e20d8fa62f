"""Openings and joseki that are learned by watching games."""

import numpy as np
import pytest
from helpers import played, refusal, run, talk

from kosumi import Game, KosumiError
from kosumi.dataset.book import Book, build_book
from kosumi.dataset.store import pack
from kosumi.game.game import position_of
from kosumi.players.registry import make_player
from kosumi.players.spec import parse_player
from kosumi.records.sgf import write_sgf

# The second game is the first in a mirror. The third has their joseki with the colours swapped.
GAMES = {
    "Q16 D4 F3 C6 K10": "B+R",
    "D16 Q4 O3 R6 K11": "W+R",
    "R16 C4 Q16 R4 D16 F17 C14": "B+3.5",
    "Q16 D16 K10": "Void",
}


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    path = tmp_path_factory.mktemp("book") / "games.sgf"
    games = (write_sgf(played(moves, 19), RE=result) for moves, result in GAMES.items())
    path.write_text("".join(games), encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def path(records):
    build_book(pack([records], records.parent / "store"), 30, 1000).write(records.with_name("book"))
    return records.with_name("book")


def page(path, moves, size=19):
    return Book.read(path).page(position_of(played(moves, size)).board)


def test_equal_moves_count_as_one(path):
    first, second = page(path, "")["opening"]
    assert (first["line"][0], first["played"], first["wins"], first["losses"]) == ("Q16", 3, 1, 1)
    assert (second["line"][0] in ("R16", "Q17"), second["played"], second["wins"]) == (True, 1, 1)
    replies = {move["line"][0]: move["played"] for move in page(path, "D4")["opening"]}
    assert (replies["Q16"], len(replies)) == (2, 2)
    assert page(path, "", 13) == {"opening": [], "corner": []}


def test_a_corner_is_known_in_any_game_and_for_either_colour(path):
    found = page(path, "K10 A19 Q4 R6")
    assert found["opening"] == []
    assert found["corner"] == [{"line": ["O3"], "played": 3, "wins": 2, "losses": 1}]


def test_the_rarest_moves_are_left_out(records, tmp_path):
    assert build_book(pack([records], tmp_path), 30, 3).entries["played"].min() >= 3


def test_a_player_follows_the_book_and_then_thinks(path):
    player = make_player(parse_player("random", {"book": path}))
    assert {player.choose(Game(19)) for _ in range(60)} == {"D4", "D16", "Q4", "Q16"}
    assert player.choose(played("K10 A19 Q4 R6", 19)) == "O3"
    assert len({player.choose(played("K10", 19)) for _ in range(20)}) > 8
    replies = talk("boardsize 19;play w Q4;play b O3;genmove w", "--book", path)
    assert replies[3] == "= R6"


def test_a_corner_that_is_mostly_left_alone_is_mostly_left_to_the_search(tmp_path):
    lines = [f"Q16 {column}{row}" for column in "CDEFG" for row in range(3, 9)]
    lines += [f"Q16 R17 K{row}" for row in (8, 9, 10)]
    games = [write_sgf(played(moves, 19), RE="W+R") for moves in lines]
    games += [write_sgf(played(f"Q16 T19 K{row}", 19)) for row in range(1, 19)]  # With no result.
    (tmp_path / "games.sgf").write_text("".join(games), encoding="utf-8")
    build_book(pack([tmp_path / "games.sgf"], tmp_path / "store"), 30, 999).write(tmp_path / "book")
    found = page(tmp_path / "book", "K10 Q16")["corner"]
    assert [move["line"] for move in found] == [[], ["T19"], ["R17"]]
    player = make_player(parse_player("random", {"book": tmp_path / "book", "seed": 1}))
    replies = [player.choose(played("K10 Q16", 19)) for _ in range(40)]
    assert replies.count("R17") + replies.count("T19") < 4


def test_the_command_replaces_nothing_but_a_book(records, path, tmp_path):
    assert "from 4 games" in run("book", records, "--out", tmp_path / "book").stdout
    assert np.array_equal(Book.read(tmp_path / "book").entries, Book.read(path).entries)
    before = records.read_bytes()
    assert "not a kosumi book" in refusal("book", records, "--out", records)
    assert records.read_bytes() == before


@pytest.mark.parametrize("length", [0, 10, 300])
def test_a_damaged_book_is_named(path, tmp_path, length):
    (tmp_path / "cut").write_bytes(path.read_bytes()[:length])
    with pytest.raises(KosumiError, match="cut: damaged"):
        Book.read(tmp_path / "cut")
