"""Finding records, and storing them as training data."""

import gzip
import io
import tarfile
import zipfile

import numpy as np
import pytest
from helpers import played, random_game

from kosumi import KosumiError
from kosumi.base.errors import RecordError
from kosumi.dataset.corpus import ADVICE, Corpus
from kosumi.dataset.endings import label_endings, load_endings
from kosumi.dataset.samples import Augmentation, Sampler
from kosumi.dataset.store import Store, pack
from kosumi.features import default
from kosumi.records.sgf import write_sgf
from kosumi.records.sources import read_records

CLEAN = b"(;GM[1]SZ[9]KM[6.5]RE[W+R];B[cc];W[gg])"


def record_of(seed, size=9, moves=30, **properties):
    *_, game = random_game(size, moves, seed)
    return write_sgf(game, **properties).encode()


def test_folders_archives_and_collections(tmp_path):
    (tmp_path / "deep").mkdir()
    (tmp_path / "deep" / "TWO.SGF").write_bytes(record_of(1) + b"(;SZ[99])" + record_of(2))
    (tmp_path / "one.sgf.gz").write_bytes(gzip.compress(record_of(3)))
    (tmp_path / "notes.txt").write_text("not a record", encoding="utf-8")
    (tmp_path / "cut.zip").write_bytes(b"PK\x03\x04")
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("x.sgf", record_of(4))
        archive.writestr("__MACOSX/._x.sgf", b"\0\5")
    with tarfile.open(tmp_path / "a.tar.xz", "w:xz") as archive:
        member = tarfile.TarInfo("y.sgf")
        member.size = len(record_of(5))
        archive.addfile(member, io.BytesIO(record_of(5)))
    results = list(read_records([tmp_path]))
    errors = [str(result) for result in results if isinstance(result, RecordError)]
    assert (len(results), len(errors)) == (7, 2)
    assert "cut.zip" in errors[0]
    assert "TWO.SGF, game 2" in errors[1]


def test_a_damaged_member_of_a_zip_spoils_no_other(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        archive.writestr("x.sgf", b"(;C[whole])")
        archive.writestr("y.sgf", record_of(4))
    path.write_bytes(path.read_bytes().replace(b"whole", b"wrong"))
    error, record = read_records([path])
    assert ("x.sgf: cannot be read" in str(error), record.name) == (True, f"{path}/y.sgf")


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


def samples(tmp_path, model, data, augmentation):
    (tmp_path / "a.sgf").write_bytes(data)
    store = pack([tmp_path / "a.sgf"], tmp_path / "store")
    label_endings(store, model.patterns, 4, np.inf, 0, tmp_path / "endings")
    endings, held_out = load_endings(store, tmp_path / "endings"), store.games["held_out"][0]
    corpus = Corpus(store.games, store.moves, endings, np.empty(0, ADVICE))
    return Sampler(corpus, model.patterns, "kosumi-1", 9, held_out).batch(200, augmentation, 0)


def test_the_target_turns_with_the_board(tmp_path, model):
    batch = samples(tmp_path, model, b"(;SZ[9]AB[bg];W[cg])", Augmentation())
    stones = batch.inputs.planes[..., default.ENEMY_STONE].reshape(200, -1).argmax(1)
    pairs = set(zip(stones.tolist(), batch.targets.policy.argmax(1).tolist(), strict=True))
    assert len(pairs) == 8
    for stone, move in (np.array(np.divmod(pair, 9)).T for pair in pairs):
        assert abs(stone - move).sum() == 1
        assert abs(move - 4).tolist() == [2, 2]


def test_every_sample_says_that_white_won(tmp_path, model):
    batch = samples(tmp_path, model, record_of(1, RE="W+2.5"), Augmentation())
    white_to_play = batch.inputs.scalars[:, default.KOMI] > 0
    assert 0 < white_to_play.mean() < 1
    np.testing.assert_array_equal(batch.targets.win, white_to_play)
    np.testing.assert_array_equal(batch.targets.lead, np.where(white_to_play, 2.5, -2.5))


def test_a_redrawn_komi_moves_the_lead_and_the_winner(tmp_path, model):
    batch = samples(tmp_path, model, record_of(1, RE="W+2.5"), Augmentation(redrawn_komi=1.0))
    on_board = batch.targets.lead - default.KOMI_UNIT * batch.inputs.scalars[:, default.KOMI]
    assert set(on_board.tolist()) == {5, -5}
    assert len(set(batch.targets.lead.tolist())) > 10
    np.testing.assert_array_equal(2 * batch.targets.win - 1, np.sign(batch.targets.lead))
