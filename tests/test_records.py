"""Reading records, and storing them as training data."""

import gzip
import io
import tarfile
import zipfile

import numpy as np
import pytest
from helpers import played, random_game
from hypothesis import given, settings
from hypothesis import strategies as st
from sgfmill import common, sgf

from kosumi import KosumiError, Rules
from kosumi.base.errors import RecordError
from kosumi.dataset.corpus import ADVICE, Corpus
from kosumi.dataset.endings import label_endings, load_endings
from kosumi.dataset.samples import Sampler, Variety
from kosumi.dataset.store import Store, pack
from kosumi.features import default
from kosumi.records.sgf import read_sgf, write_sgf
from kosumi.records.sources import read_records

CLEAN = b"(;GM[1]SZ[9]KM[6.5]RE[W+R];B[cc];W[gg])"
MOVES = [("black", "C7"), ("white", "G3")]


def read(data):
    (record,) = read_sgf(data, "game.sgf")
    if isinstance(record, RecordError):
        raise record
    return record.replay(Rules(), 7.5)


def record_of(seed, size=9, moves=30, **properties):
    *_, game = random_game(size, moves, seed)
    return write_sgf(game, **properties).encode()


@pytest.mark.parametrize(
    "data",
    [
        CLEAN,
        b"\xef\xbb\xbf" + CLEAN,
        CLEAN.decode().encode("utf-16"),
        b"Dear Sensei (my teacher),\r\n" + CLEAN.replace(b";", b"\r\n;") + b"\r\nThanks",
        b"(;SZ[9]KM[650]C[a \\] and a (;];B[cc](;W[gg])(;W[aa];B[bb]))",
        b"(;SZ[9]KM[6,5]C[\x82\xb1\x82\xcc\x95\x5c];B[cc];W[gg])",
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(data):
    game = read(data)
    assert (game.size, game.komi, game.moves) == (9, 6.5, MOVES)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "no SGF game"),
        (b";B[cc];W[gg]", "no SGF game"),
        (b"(;SZ[9];B[cc];W[g", "cut short"),
        (b"(;SZ[25];B[cc])", "square of 2 to 19"),
        (b"(;SZ[9];B[cc];W[kk])", "move 2: 'kk' is not on the 9x9 board"),
        (b"(;GM[3];B[cc])", "not a game of Go"),
        (b"(;SZ[9]AB[ba][ab]AW[ca][bb];W[aa];B[ba])", "move 2: .* ko"),
    ],
)
def test_an_unusable_game_is_named_with_its_cause(data, cause):
    with pytest.raises(RecordError, match=f"game.sgf: .*{cause}"):
        read(data)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.integers(0, len(CLEAN)), st.integers(0, 6), st.binary(max_size=6))
def test_damage_never_raises_anything_else(at, cut, noise):
    try:
        read_any = list(read_sgf(CLEAN[:at] + noise + CLEAN[at + cut :], "game.sgf"))
        assert read_any
        for record in read_any:
            assert isinstance(record, RecordError) or record.replay(Rules(), 0).size == record.size
    except RecordError as error:
        assert str(error).startswith("game.sgf")


def test_what_we_write_reads_the_same_in_sgfmill_and_here():
    *_, game = random_game(13, 60, seed=1, handicap=3, komi=0.5)
    game.play("pass")
    data = write_sgf(game, PB="a]b\\ 黒").encode()
    theirs = sgf.Sgf_game.from_bytes(data)
    moves = [node.get_move() for node in theirs.get_main_sequence()[1:]]
    assert [common.format_vertex(move) for _, move in moves] == [move for _, move in game.moves]
    assert (theirs.get_player_name("b"), theirs.get_handicap()) == ("a]b\\ 黒", 3)
    assert (str(read(data)), read(data).score()) == (str(game), game.score())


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


def samples(tmp_path, model, data, variety):
    (tmp_path / "a.sgf").write_bytes(data)
    store = pack([tmp_path / "a.sgf"], tmp_path / "store")
    label_endings(store, model.patterns, 4, np.inf, 0, tmp_path / "endings")
    endings, held_out = load_endings(store, tmp_path / "endings"), store.games["held_out"][0]
    corpus = Corpus(store.games, store.moves, endings, np.empty(0, ADVICE))
    return Sampler(corpus, model.patterns, "kosumi-1", 9, held_out).batch(200, variety, 0)


def test_the_target_turns_with_the_board(tmp_path, model):
    batch = samples(tmp_path, model, b"(;SZ[9]AB[bg];W[cg])", Variety())
    stones = batch.inputs.planes[..., default.ENEMY_STONE].reshape(200, -1).argmax(1)
    pairs = set(zip(stones.tolist(), batch.targets.policy.argmax(1).tolist(), strict=True))
    assert len(pairs) == 8
    for stone, move in (np.array(np.divmod(pair, 9)).T for pair in pairs):
        assert abs(stone - move).sum() == 1
        assert abs(move - 4).tolist() == [2, 2]


def test_every_sample_says_that_white_won(tmp_path, model):
    batch = samples(tmp_path, model, record_of(1, RE="W+2.5"), Variety())
    white_to_play = batch.inputs.scalars[:, default.KOMI] > 0
    assert 0 < white_to_play.mean() < 1
    np.testing.assert_array_equal(batch.targets.win, white_to_play)
    np.testing.assert_array_equal(batch.targets.lead, np.where(white_to_play, 2.5, -2.5))


def test_a_redrawn_komi_moves_the_lead_and_the_winner(tmp_path, model):
    batch = samples(tmp_path, model, record_of(1, RE="W+2.5"), Variety(redrawn_komi=1.0))
    on_board = batch.targets.lead - default.KOMI_UNIT * batch.inputs.scalars[:, default.KOMI]
    assert set(on_board.tolist()) == {5, -5}
    assert len(set(batch.targets.lead.tolist())) > 10
    np.testing.assert_array_equal(2 * batch.targets.win - 1, np.sign(batch.targets.lead))
