"""`kosumi convert` writes standard SGF, as sgfmill's strict reader confirms."""

import pytest
from helpers import refusal
from sgfmill import sgf, sgf_grammar, sgf_moves

from kosumi.base.errors import KosumiError
from kosumi.base.files import locked
from kosumi.records.convert import convert_records


def converted(folder, data):
    """Return the result as sgfmill reads it, which must understand every property."""
    (folder / "in.sgf").write_bytes(data)
    convert_records([folder / "in.sgf"], folder / "out")
    game = sgf.Sgf_game.from_bytes((folder / "out").read_bytes())
    for node in game.get_main_sequence():
        for key in node.properties():
            node.get(key)
    return game


def test_a_servers_habits_come_out_standard(tmp_path):
    game = converted(
        tmp_path,
        "(;AP[GNU Go]AP[foxwq]SZ[9]KM[50]HA[2]TM[]RE[白中盘胜]PB[a [3k]]C[one]C[two]AW[]"
        ";W[E5];B[Pass];W[CC]".encode(),
    )
    board, moves = sgf_moves.get_setup_and_moves(game)
    assert sorted(board.list_occupied_points()) == [("b", (2, 2)), ("b", (6, 6))]
    assert moves == [("w", (4, 4)), ("b", None), ("w", (6, 2))]
    facts = [game.root.get(key) for key in ("FF", "KM", "HA", "RE", "PB", "C")]
    assert facts == [4, 0.5, 2, "W+R", "a [3k]", "one\ntwo"]


def test_a_game_that_kosumi_cannot_play_is_copied_with_a_warning(tmp_path, capsys):
    assert converted(tmp_path, b"(;SZ[21];B[uu])").get_size() == 21
    assert "copied as it is" in capsys.readouterr().err


def test_convert_writes_every_game_or_none(tmp_path):
    (tmp_path / "a.gib").write_bytes(b"\\[GAMEBLACKNAME=Ann\\]\n\\GS\nSTO 0 2 1 3 3\n\\GE")
    (tmp_path / "b.sgf").write_bytes("(;XY[この表](;B[aa])(;B[bb]))".encode("shift_jis"))
    assert convert_records([tmp_path], tmp_path / "all") == 2
    first, second = sgf_grammar.parse_sgf_collection((tmp_path / "all").read_bytes())
    assert (first.sequence[0]["PB"], len(second.children)) == ([b"Ann"], 2)
    assert second.sequence[0]["XY"] == ["この表".encode()]
    with pytest.raises(KosumiError, match="already exists"):
        convert_records([tmp_path], tmp_path / "all")
    (tmp_path / "c.sgf").write_bytes(b"(;B[")
    with pytest.raises(KosumiError, match=r"c\.sgf: the record is cut short"):
        convert_records([tmp_path], tmp_path / "new")
    assert not (tmp_path / "new").exists()


def test_a_second_command_on_the_same_output_is_refused(tmp_path):
    (tmp_path / "a.sgf").write_bytes(b"(;B[aa])")
    with locked(tmp_path / "all"):
        assert "another kosumi command" in refusal("convert", tmp_path, "--out", tmp_path / "all")
