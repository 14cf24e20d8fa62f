"""Writers of one file do not damage or overwrite each other's work."""

import pytest

from kosumi.base.errors import KosumiError
from kosumi.base.files import creating, locked, replacing


def test_two_writers_in_one_process_do_not_share_a_partial_file(tmp_path):
    with replacing(tmp_path / "a") as first:
        first.write(b"first")
        with replacing(tmp_path / "a") as second:
            second.write(b"the second")
        assert (tmp_path / "a").read_bytes() == b"the second"
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"first"]


def test_a_new_file_is_refused_while_it_is_written_and_afterwards(tmp_path):
    with creating(tmp_path / "a") as file:
        file.write(b"first")
        with pytest.raises(KosumiError, match="another kosumi command"), creating(tmp_path / "a"):
            pass
    with pytest.raises(KosumiError, match="already exists"), creating(tmp_path / "a"):
        pass
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"first"]


def test_a_folder_is_free_again_after_a_failure(tmp_path):
    with pytest.raises(KosumiError, match="another kosumi"), locked(tmp_path), locked(tmp_path):
        pass
    with locked(tmp_path):
        pass
    assert not list(tmp_path.iterdir())
