"""The cache of compiled kernels."""

import ast
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from helpers import KOSUMI

import kosumi
from kosumi.jit.cache import imported_names

SCORE = [KOSUMI[0], "-c", "import kosumi; g = kosumi.Game(5); g.play('C3'); print(g.score())"]
HASTY = {"NUMBA_OPT": "0"}  # Compiles sooner.


def test_kernels_run_with_nowhere_to_write(tmp_path):
    (tmp_path / "file").touch()
    nowhere = str(tmp_path / "file" / "home")
    environment = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "KOSUMI_CACHE_DIR"], nowhere)
    assert subprocess.check_output(SCORE, env=os.environ | HASTY | environment).strip() == b"17.5"


def test_copies_that_start_at_once_share_a_cache_and_mend_its_damage(tmp_path):
    environment = os.environ | {"KOSUMI_CACHE_DIR": str(tmp_path)}

    def kernels_after_a_start():
        copies = [subprocess.Popen(SCORE, env=environment, stdout=subprocess.PIPE) for _ in "ab"]
        assert [copy.communicate()[0].strip() for copy in copies] == [b"17.5"] * 2
        return {path: path.read_bytes() for path in sorted(tmp_path.glob("*.kernel"))}

    (cut, cut_content), (zeroed, content), *others = kernels_after_a_start().items()
    cut.write_bytes(cut_content[:50])
    zeroed.write_bytes(damaged := content[:200] + bytes(4096) + content[4296:])
    times = {path: path.stat().st_mtime_ns for path, _ in others}

    mended = kernels_after_a_start()
    assert len(mended[cut]) > 50
    assert mended[zeroed] != damaged
    assert times == {path: path.stat().st_mtime_ns for path, _ in others} != {}


def test_a_kernel_is_compiled_again_when_a_module_that_it_imports_changes(tmp_path):
    package = tmp_path / "kosumi"
    shutil.copytree(Path(kosumi.__file__).parent, package, ignore=shutil.ignore_patterns("*.zip"))
    (package / "jit" / "example.py").write_text(
        "from .kernels import kernel\nfrom . import constant\n"
        "@kernel\ndef read():\n    return constant.VALUE\n",
        encoding="utf-8",
    )
    command = [KOSUMI[0], "-B", "-c", "from kosumi.jit.example import read; print(read())"]
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "KOSUMI_CACHE_DIR": str(tmp_path)}
    for value in (1, 2):
        (package / "jit" / "constant.py").write_text(f"VALUE = {value}", encoding="utf-8")
        assert int(subprocess.check_output(command, env=environment)) == value


@pytest.mark.parametrize(
    "source",
    [
        "from kosumi.board.stones import play",
        "from kosumi.board import (\n    areas,\n    stones as chains,\n)",
        "import os, kosumi.board.stones",
        "from ..board import stones",
        "try:\n    from kosumi.board.stones import play\nexcept ImportError:\n    pass",
    ],
)
def test_every_form_of_import_is_found(source):
    assert "kosumi.board.stones" in imported_names(ast.parse(source), "kosumi.game")
