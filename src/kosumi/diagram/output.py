"""Saving a diagram without destroying a file of the user's.

A file is replaced only if it looks like one of our diagrams from start to end. A mark in its first
line would not be enough, since a user may have grown a whole document from our LaTeX.
"""

import io
import re
import textwrap
from collections.abc import Callable
from pathlib import Path

from PIL import Image, ImageColor

from kosumi.base.errors import KosumiError
from kosumi.base.files import write_atomically
from kosumi.board.geometry import MAX_SIZE
from kosumi.diagram.figure import Figure, Intersection
from kosumi.diagram.formats import PNG_PIXELS, TEXT_WIDTH, as_latex, as_png, as_svg, as_text
from kosumi.diagram.shapes import MOST_CAPTION_LINES, WOOD, picture_of

_LARGEST_DIAGRAM = 2**24  # Bytes.
_SVG = re.compile(
    r'<svg [^<>]* text-rendering="geometricPrecision">\n'
    rf'<rect [^<>]* fill="{WOOD}"/>\n'
    r"(?:<(?:path|circle) [^<>]*/>\n|<text transform=[^<>]*>[^<>]*</text>\n)++</svg>\n"
)
_LATEX = re.compile(
    r"(?:% !TeX program = xelatex\n)?\\documentclass\{article\}\n"
    r"(?:\\usepackage(?:\[T1\])?\{(?:fontenc|lmodern|fontspec|tikz)\}\n|\\IfFontExistsTF.*\n)++"
    r"\\pagestyle\{empty\}\n\\begin\{document\}\n\\begin\{center\}\n"
    r"\\begin\{tikzpicture\}\[x=16pt, y=-16pt, line cap=rect\]\n"
    r"(?:\\(?:draw\[line width|node\[text)=.*;\n)++"
    r"\\end\{tikzpicture\}\n\\end\{center\}\n\\end\{document\}\n"
)
_NOTE = r"\d+ (?:passes|at \w+)"
_TEXT = re.compile(
    r"(?:[ 1]\d(?:[ <]+[XO.+][\w^#*]{0,3})+<?\n)++   [A-T](?: +[B-T])*\n"
    rf"(?P<caption>(?:.+\n){{0,{MOST_CAPTION_LINES}}}?)(?:{_NOTE}(?:, |,\n|\n))*+"
)


def write_figure(figure: Figure, path: Path) -> None:
    """Save a figure in the format that the ending of `path` names.

    Raises KosumiError if a file is there that is neither empty nor an earlier diagram.
    """
    if path.suffix.lower() not in _FORMATS:
        raise KosumiError(f"{path}: the name must end in one of {', '.join(_FORMATS)}")
    draw, is_diagram = _FORMATS[path.suffix.lower()]
    size = path.stat().st_size if path.exists() else 0
    if size > _LARGEST_DIAGRAM or (size and not is_diagram(path.read_bytes())):
        raise KosumiError(
            f"{path}: already exists, and is not a diagram as kosumi left it: choose a new name"
        )
    drawn = draw(figure)
    write_atomically(path, drawn.encode() if isinstance(drawn, str) else drawn)


def _text_of(data: bytes) -> str:
    return data.decode(errors="replace").replace("\r\n", "\n")  # Git may have changed the lines.


def _is_text_diagram(data: bytes) -> bool:
    """The lines below the board must be one caption, broken where we would have broken it."""
    if not (found := _TEXT.fullmatch(_text_of(data))):
        return False
    lines = found["caption"].splitlines()
    widths = [TEXT_WIDTH] if found["caption"].isascii() else range(TEXT_WIDTH // 2, TEXT_WIDTH + 1)
    return any(textwrap.wrap(glue.join(lines), n) == lines for n in widths for glue in (" ", ""))


def _is_png_diagram(data: bytes) -> bool:
    """Ours have the width of some board, a border of wood, and none of an editor's metadata."""
    boards = (Figure([[Intersection()] * size] * size) for size in range(1, MAX_SIZE + 1))
    widths = [picture_of(board).width * PNG_PIXELS for board in boards]
    try:
        image = Image.open(io.BytesIO(data), formats=["PNG"])
        return (
            any(abs(image.width - width) < 1 for width in widths)
            and image.crop((0, 0, image.width, 1)).getcolors()
            == [(image.width, ImageColor.getrgb(WOOD))]
            and not image.info
        )
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return False


# For each ending: the function that draws the format, and the one that recognises our files.
_FORMATS: dict[str, tuple[Callable[[Figure], str | bytes], Callable[[bytes], object]]] = {
    ".svg": (as_svg, lambda data: _SVG.fullmatch(_text_of(data))),
    ".png": (as_png, _is_png_diagram),
    ".tex": (as_latex, lambda data: _LATEX.fullmatch(_text_of(data))),
    ".txt": (as_text, _is_text_diagram),
}
