"""A game as arrays, as a key and as SGF, and reading games from files."""

import zipfile

import numpy as np
import pytest
from helpers import played, points, random_game
from sgfmill import sgf

from kosumi import Game, KosumiError, Rules, read_games

KO = "B3 C3 C4 D4 C2 D2 A1 E3 D3"


def test_the_board_as_an_array_has_the_top_row_first():
    game = played("A3 C2", size=3)
    assert np.asarray(game).tolist() == [[1, 0, 0], [0, 0, -1], [0, 0, 0]]
    assert np.array([game, game], np.float32).shape == (2, 3, 3)
    np.asarray(game)[:] = 0
    assert game.stone_at("A3") == "black"


def test_indices_and_the_mask_agree_with_the_names_of_moves():
    names = [*points(3), "pass"]
    for game in random_game(3, 60, seed=1):
        assert game.legal_mask().tolist() == [game.is_legal(name) for name in names]
    assert [game.move_at(index) for index in np.arange(10)] == names
    assert [game.move_index(name.lower()) for name in names] == [*range(10)]
    for index in (-1, 10, 1.5, "A1"):
        with pytest.raises(KosumiError, match="from 0 to 9"):
            game.move_at(index)


def test_the_key_tells_positions_apart_but_not_the_ways_to_them():
    assert played("A1 B2 C3").key == played("C3 B2 A1").key
    ko = played(KO, size=5)
    without_ko = Game.from_diagram(str(ko), to_play=ko.to_play)
    games = [ko, without_ko, without_ko.copy("black"), Game(9), Game(19)]
    assert len({game.key for game in games}) == len(games)
    assert Game(9).key == 1059359281810590107  # Programs may store it.


def test_replay_gives_each_position_with_its_mover():
    game = played("w:E5 w:D4 pass A1", handicap=2)
    steps = list(game.replay())
    assert [(position.to_play, move) for position, move in steps] == game.moves
    assert [np.count_nonzero(position) for position, _ in steps] == [2, 3, 4, 4]


@pytest.mark.parametrize(
    "game",
    [
        lambda: played(KO, size=5, komi=-3),
        lambda: played("E5 pass", handicap=3, rules="japanese", komi=0),
        lambda: played("E5", black=["A1"], white=["B2"], rules=Rules(suicide=True, ko="simple")),
        lambda: Game(9, to_play="white"),
        lambda: played("E5").copy("black"),
    ],
)
def test_a_game_survives_its_sgf(game):
    game = game()
    game.result, game.info["PW"] = "W+R", "李 [9p] \\"
    again = Game.from_sgf(game.to_sgf())
    for name in ("key", "moves", "komi", "rules", "handicap", "result", "info"):
        assert getattr(again, name) == getattr(game, name)
    assert sgf.Sgf_game.from_string(game.to_sgf()).get_player_name("w") == game.info["PW"]


def test_a_result_does_not_outlive_the_position():
    game = Game.from_sgf("(;SZ[9]RE[Black wins by resignation]PB[Ann];B[ee])")
    shorter, longer = game.copy(), game.copy()
    shorter.undo()
    longer.play("A1")
    longer.info.clear()
    assert (game.result, shorter.result, longer.result) == ("B+R", None, None)
    assert game.info == {"PB": "Ann"}


def test_read_games_reads_folders_and_archives_and_warns_of_what_it_leaves_out(tmp_path):
    (tmp_path / "a.sgf").write_text("(;SZ[9];B[ee];W[ee])", encoding="utf-8")
    with zipfile.ZipFile(tmp_path / "b.zip", "w") as archive:
        archive.writestr("c.sgf", "(;SZ[5]KM[0];B[cc])(;SZ[7]RU[Chinese];B[aa];W[bb])")
    with pytest.warns(UserWarning, match=r"Left out .*a\.sgf: move 2"):
        games = list(read_games(str(tmp_path)))
    assert [(game.size, game.komi, len(game.moves)) for game in games] == [(5, 0, 1), (7, 7.5, 2)]
    with pytest.raises(KosumiError, match="move 2"):
        list(read_games(tmp_path / "a.sgf"))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda folder: read_games(folder / "none"), "no such file"),
        (lambda folder: list(read_games(folder)), "holds no game"),
        (lambda _: read_games("(;B[aa])"), "use Game.from_sgf"),
        (lambda _: read_games(None), "must name a file"),
        (lambda folder: Game.from_sgf(folder), "read_games reads a file"),
        (lambda _: Game.from_sgf("game.sgf"), "SGF starts with"),
        (lambda _: Game.from_sgf("(;SZ[9];B[aa])(;SZ[9];B[bb])"), "several games"),
    ],
)
def test_what_is_no_record_gets_a_clear_error(tmp_path, call, cause):
    with pytest.raises(KosumiError, match=cause):
        call(tmp_path)
