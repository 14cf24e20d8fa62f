"""Storing game records as training data."""

import pytest
from helpers import played

from kosumi import KosumiError
from kosumi.dataset.store import Store, pack
from kosumi.records.sgf import write_sgf

CLEAN = b"(;GM[1]SZ[9]KM[6.5]RE[W+R];B[cc];W[gg])"


def test_the_store_drops_turned_copies_and_names_bad_games(tmp_path):
    games = [write_sgf(played(moves)) for moves in ("C3 D5", "C7 E6", "C3 D6")]
    (tmp_path / "a.sgf").write_text("".join(games) + "(;SZ[9];B[aa];W[aa])", encoding="utf-8")
    store = pack([tmp_path / "a.sgf"], tmp_path / "store")
    assert (len(store.games), store.duplicates, store.unusable) == (2, 1, 1)
    assert "game 4: move 2: White cannot play A9" in store.unusable_games()[0]


def test_a_damaged_store_is_refused(tmp_path):
    (tmp_path / "a.sgf").write_bytes(CLEAN)
    pack([tmp_path / "a.sgf"], tmp_path / "store")
    (tmp_path / "store" / "moves.bin").write_bytes(b"\xff" * 4)
    with pytest.raises(KosumiError, match="damaged"):
        Store.open(tmp_path / "store")


def test_the_games_after_a_flaw_are_stored_and_repairs_are_reported(tmp_path, capsys):
    unclosed = "".join(f"(;SZ[19];B[{column}a];W[dp]\n" for column in "abcdefg")
    (tmp_path / "a.sgf").write_text("(;SZ[9];B[aa]C[cut\n" + unclosed, encoding="utf-8")
    store = pack([tmp_path / "a.sgf"], tmp_path / "store")
    assert (len(store.games), store.unusable) == (7, 1)
    warnings = capsys.readouterr().err
    assert (warnings.count("')' is missing"), "7 games were repaired" in warnings) == (5, True)


def test_a_record_without_rules_is_counted_as_every_command_counts_it(tmp_path):
    (tmp_path / "a.sgf").write_bytes(b"(;KM[7.5];B[aa])(;KM[6.5];B[bb])")
    store = pack([tmp_path / "a.sgf"], tmp_path / "store")
    assert store.games["territory"].tolist() == [False, True]
