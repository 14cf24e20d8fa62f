"""The file that `kosumi play FILE` names."""

import gzip
import zipfile

import pytest

from kosumi import KosumiError
from kosumi.web.collection import read_named_file

GAME = b"(;SZ[9];B[ee])"


def test_a_record_a_packed_record_and_a_reviews_report_all_give_the_record(tmp_path):
    (tmp_path / "a-review.sgf").write_bytes(GAME)
    (tmp_path / "a-review.html").write_bytes(b"<html>")
    (tmp_path / "b.sgf.gz").write_bytes(gzip.compress(b"(;SZ[99])" + GAME))
    for name in ("a-review.sgf", "a-review.html"):
        assert read_named_file(tmp_path / name) == ("a-review.sgf", GAME)
    assert read_named_file(tmp_path / "b.sgf.gz")[1].endswith(GAME)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("missing.sgf", "No such file"),
        ("", "is a folder"),
        ("alone.html", "alone.sgf, is not beside it"),
        ("notes.txt", "no SGF, GIB, NGF or UGF game found"),
        ("illegal.sgf", "move 2"),
        ("two.zip", "a single record file"),
    ],
)
def test_a_file_that_the_board_cannot_show_is_refused_with_the_cause(tmp_path, name, cause):
    (tmp_path / "alone.html").write_bytes(b"<html>")
    (tmp_path / "notes.txt").write_bytes(b"Buy stones.")
    (tmp_path / "illegal.sgf").write_bytes(b"(;SZ[9];B[ee];W[ee])")
    with zipfile.ZipFile(tmp_path / "two.zip", "w") as archive:
        archive.writestr("a.sgf", GAME)
        archive.writestr("b.sgf", GAME)
    with pytest.raises(KosumiError, match=cause):
        read_named_file(tmp_path / name)
