"""Runs notebooks without Jupyter, and saves the pictures that the manual shows.

    python course/run.py docs/course course/[1-6]_*.py

A cell that begins with `# %% picture="NAME"` is saved under that name. The tests use
`run_notebook` with smaller numbers in place of those in a notebook's cell of parameters.
"""

import ast
import io
import re
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
from PIL import Image

_COLOURS = 48  # Few colours keep the files small.


def run_notebook(
    path: Path, parameters: Mapping[str, Any], folder: Path | None = None
) -> dict[str, Any]:
    """Run every cell, and return the notebook's variables. Save its pictures in `folder`."""
    plt.switch_backend("agg")
    variables: dict[str, Any] = {"__name__": "__main__"}
    line = 0
    for cell in re.split(r"^(?=# %%)", path.read_text(encoding="utf-8"), flags=re.MULTILINE):
        shown = _run_cell(ast.parse("\n" * line + cell), str(path), variables)
        line += cell.count("\n")
        if cell.startswith('# %% tags=["parameters"]'):
            if unknown := parameters.keys() - variables.keys():
                raise KeyError(f"{path.name} has no parameter {min(unknown)}")
            variables |= parameters
        svg = shown._repr_svg_() if hasattr(shown, "_repr_svg_") else None
        if shown is not None:
            print(shown)
        if folder and (picture := re.match(r'# %% picture="([\w-]+)"', cell)):
            _save_picture(folder / picture[1], svg)
        plt.close("all")
    return variables


def _run_cell(code: ast.Module, name: str, variables: dict[str, Any]) -> Any:
    """Return the value of the cell's last expression, which is what a notebook shows."""
    last = code.body.pop() if code.body and isinstance(code.body[-1], ast.Expr) else None
    exec(compile(code, name, "exec"), variables)
    return eval(compile(ast.Expression(last.value), name, "eval"), variables) if last else None


def _save_picture(path: Path, svg: str | None) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if svg:
        path.with_suffix(".svg").write_text(svg, encoding="utf-8")
        return
    plt.savefig(png := io.BytesIO(), dpi=90, bbox_inches="tight")
    image = Image.open(png).convert("RGB").quantize(_COLOURS, Image.Quantize.MAXCOVERAGE)
    image.save(path.with_suffix(".png"), optimize=True)


if __name__ == "__main__":
    if len(sys.argv) < 3 or sys.argv[1].endswith(".py"):
        sys.exit("usage: python course/run.py FOLDER_FOR_PICTURES NOTEBOOK...")
    for notebook in map(Path, sys.argv[2:]):
        started = time.process_time()
        run_notebook(notebook, {}, Path(sys.argv[1]))
        print(f"{notebook.name} took {time.process_time() - started:.0f} CPU seconds.")
