"""Build the wheel, check that it is complete, install it alone, and have it play a move.

It gets the pinned versions of its dependencies, so the tests can use the kernels that it compiles.
"""

import os
import re
import subprocess
import tempfile
import venv
import zipfile
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "src"

with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    venv.create(folder / "venv", with_pip=True)
    programs = folder / "venv" / ("Scripts" if os.name == "nt" else "bin")
    pip = [programs / "python", "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "-w", folder, SOURCE.parent], check=True)
    (wheel,) = folder.glob("*.whl")
    files = (path for path in (SOURCE / "kosumi").rglob("[!.]*.*") if path.suffix != ".pyc")
    expected = {path.relative_to(SOURCE).as_posix() for path in files}
    with zipfile.ZipFile(wheel) as archive:
        if missing := expected - set(archive.namelist()):
            raise SystemExit(f"the wheel lacks {', '.join(sorted(missing))}")
    pinned = ["--constraint", SOURCE.parent / "requirements-dev.txt"]
    subprocess.run([*pip, "install", "--only-binary", ":all:", *pinned, wheel], check=True)
    if list((folder / "venv").rglob("site-packages/torch")):
        raise SystemExit("a plain install brought torch")
    subprocess.run([programs / "kosumi", "warmup"], cwd=folder, check=True)
    replies = subprocess.check_output(
        [programs / "kosumi", "gtp", "--visits", "50"],
        input="boardsize 9\ngenmove b\nquit\n",
        cwd=folder,
        encoding="utf-8",
    )
    if not (move := re.search(r"^= ([A-HJ][1-9])$", replies, re.MULTILINE)):
        raise SystemExit(f"the installed engine played no move: {replies!r}")
    print(f"The installed engine played {move[1]}.")
