"""Build the wheel, install it alone in a new environment, and have it play a move elsewhere.

It has nowhere to keep its kernels, as in a read-only container.
"""

import os
import re
import subprocess
import tempfile
import venv
from pathlib import Path

with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    venv.create(folder / "venv", with_pip=True)
    programs = folder / "venv" / ("Scripts" if os.name == "nt" else "bin")
    pip = [programs / "python", "-m", "pip", "--quiet"]
    subprocess.run(
        [*pip, "wheel", "--no-deps", "-w", folder, Path(__file__).parents[1]], check=True
    )
    subprocess.run([*pip, "install", "--only-binary", ":all:", *folder.glob("*.whl")], check=True)
    if list((folder / "venv").rglob("site-packages/torch")):
        raise SystemExit("a plain install brought torch")
    nowhere = str(next(folder.glob("*.whl")) / "home")
    replies = subprocess.check_output(
        [programs / "kosumi", "gtp", "--visits", "50"],
        input="boardsize 9\ngenmove b\nquit\n",
        cwd=folder,
        env=os.environ | dict.fromkeys(["HOME", "XDG_CACHE_HOME", "KOSUMI_CACHE_DIR"], nowhere),
        encoding="utf-8",
    )
    if not (move := re.search(r"^= ([A-HJ][1-9])$", replies, re.MULTILINE)):
        raise SystemExit(f"the installed engine played no move: {replies!r}")
    print(f"The installed engine played {move[1]}.")
