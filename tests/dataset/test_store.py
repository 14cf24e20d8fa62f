"""Storing game records as training data."""

import numpy as np
import pytest
from helpers import played, random_game

from kosumi import KosumiError
from kosumi.dataset import store as stores
from kosumi.dataset.endings import ENDING, label_endings
from kosumi.dataset.prepared import prepare_games, unpack_prepared
from kosumi.dataset.store import Store, pack
from kosumi.records.sgf import write_sgf
from kosumi.rollout.policy import PatternPolicies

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


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    folder = tmp_path_factory.mktemp("collection")
    for seed in range(9):
        text = write_sgf(list(random_game(5, 12, seed))[-1]) + "(;SZ[5];B[aa];W[aa])" * (seed > 6)
        (folder / f"{seed}.sgf").write_text(text, encoding="utf-8")
    return folder


def test_workers_and_threads_change_neither_the_store_nor_its_endings(
    collection, tmp_path, monkeypatch
):
    def backwards(function, jobs):
        shared.extend(jobs)
        return map(function, reversed(shared))

    shared, policies, alone = [], PatternPolicies.untrained(), pack([collection], tmp_path / "1")
    monkeypatch.setattr(stores, "_BYTES_A_JOB", 200)
    for threads, store in ((1, alone), (3, pack([collection], tmp_path / "3", backwards))):
        label_endings(store, policies, 4, lambda: 0, 0, store.folder / "endings", threads)
    assert len(shared) > 2
    for path in (tmp_path / "1").iterdir():
        assert path.read_bytes() == (tmp_path / "3" / path.name).read_bytes()


@pytest.mark.parametrize(
    ("array", "field", "value", "cause"),
    [
        ("prepared_format", ..., 2, "newer kosumi"),
        ("games", "width", 20, "damaged"),
        ("games", "start", 2**63 - 1, "damaged"),
        ("games", "setup", 12, "damaged"),
        ("moves", ..., 512 + 500, "damaged"),
        ("endings", "margin", np.nan, "damaged"),
    ],
)
def test_prepared_games_are_whole_or_refused(collection, tmp_path, array, field, value, cause):
    path, places = tmp_path / "games.npz", (tmp_path / "store", tmp_path / "endings")
    count, duplicates, causes = prepare_games(
        [collection], path, lambda store: np.zeros(len(store.games), ENDING), map
    )
    assert (count, duplicates, len(causes)) == (9, 0, 2)
    ours, theirs = unpack_prepared(path, *places), pack([collection], tmp_path / "packed")
    assert ours.games.tobytes() + ours.moves.tobytes() == (
        theirs.games.tobytes() + theirs.moves.tobytes()
    )
    arrays = dict(np.load(path))
    arrays[array][field] = value
    np.savez(path, **arrays)
    with pytest.raises(KosumiError, match=cause):
        unpack_prepared(path, tmp_path / "other", tmp_path / "other.bin")
