"""Drawing a figure as SVG, PNG, LaTeX or plain text.

A caption comes from the user or from a record, so each format escapes it. `output.py` recognises
the files that these functions make, and must be changed along with them.
"""

import contextlib
import html
import io

from PIL import Image, ImageDraw, ImageFont

from kosumi.diagram.figure import CROSS, LAST_MOVE, SQUARE, TRIANGLE, Figure, star_points
from kosumi.diagram.shapes import HIGHLIGHT, INK, PAPER, WOOD, Circle, Line, footer, picture_of
from kosumi.game.notation import COLUMN_LETTERS

_SVG_PIXELS, PNG_PIXELS = 28, 48  # The distance between two lines of the board.
TEXT_WIDTH = 80
_OVERSAMPLING = 3  # Pillow does not smooth edges, so we draw larger and then shrink.
_TEX_POINTS = 16
_TEXT_SIGNS = {LAST_MOVE: "<", TRIANGLE: "^", SQUARE: "#", CROSS: "*"}
# Fonts with Chinese, Japanese or Korean characters, as files for Pillow and as names for LaTeX.
_CJK_FONT_FILES = (
    *("NotoSansCJK-Regular.ttc", "Arial Unicode.ttf", "msyh.ttc", "malgun.ttf", "DejaVuSans.ttf"),
)
_CJK_FONTS = ("Noto Sans CJK JP", "Arial Unicode MS", "Microsoft YaHei")
_TEX_ESCAPES = str.maketrans({sign: rf"\symbol{{{ord(sign)}}}" for sign in '\\{}$&#^_%~<>|"[]'})


def as_svg(figure: Figure) -> str:
    """Return an `svg` element, which can be saved as a file or put into a web page."""
    width, height, shapes = picture_of(figure)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width:g} {height:g}"'
        f' width="{width * _SVG_PIXELS:.0f}" height="{height * _SVG_PIXELS:.0f}" role="img"'
        ' font-family="sans-serif" text-anchor="middle" text-rendering="geometricPrecision">',
        f'<rect width="{width:g}" height="{height:g}" fill="{WOOD}"/>',
    ]
    for s in shapes:
        if isinstance(s, Line):
            parts.append(
                f'<path d="M{s.x1:g} {s.y1:g}L{s.x2:g} {s.y2:g}" stroke="{s.colour}"'
                f' stroke-width="{s.width}" stroke-linecap="round"/>'
            )
        elif isinstance(s, Circle):
            parts.append(
                f'<circle cx="{s.x:g}" cy="{s.y:g}" r="{s.radius}" fill="{s.fill}"'
                f' stroke="{s.edge}" stroke-width="{s.width}"/>'
            )
        else:  # The text is scaled, because some viewers round a font's size to whole units.
            parts.append(
                f'<text transform="translate({s.x:g} {s.y:g})scale({s.height / 20:g})" y="7"'
                f' font-size="20" fill="{s.colour}">{html.escape(s.text)}</text>'
            )
    return "\n".join([*parts, "</svg>\n"])


def as_png(figure: Figure) -> bytes:
    """Return the bytes of a PNG file."""
    width, height, shapes = picture_of(figure)
    unit = PNG_PIXELS * _OVERSAMPLING
    image = Image.new("RGB", (round(width * unit), round(height * unit)), WOOD)
    pen = ImageDraw.Draw(image)
    for s in shapes:
        if isinstance(s, Line):
            pen.line([unit * at for at in s[:4]], s.colour, round(unit * s.width))
        elif isinstance(s, Circle):
            radius = unit * (s.radius + s.width / 2)
            pen.circle((unit * s.x, unit * s.y), radius, s.fill, s.edge, round(unit * s.width))
        else:
            font = _font(unit * s.height, s.text.isascii())
            pen.text((unit * s.x, unit * s.y), s.text, s.colour, font, anchor="mm")
    image.reduce(_OVERSAMPLING).save(data := io.BytesIO(), "PNG")
    return data.getvalue()


def _font(pixels: float, is_ascii: bool) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """Return Pillow's own font for ASCII, and for other text a system font if there is one."""
    for name in () if is_ascii else _CJK_FONT_FILES:
        with contextlib.suppress(OSError):
            return ImageFont.truetype(name, pixels)
    return ImageFont.load_default(pixels)


def as_latex(figure: Figure) -> str:
    """Return a whole document in black and white. Its `tikzpicture` can be copied into another."""
    fonts = "".join(rf"\IfFontExistsTF{{{f}}}{{\setsansfont{{{f}}}}}{{}}" for f in _CJK_FONTS)
    if figure.caption.isascii():
        parts = [r"\documentclass{article}", r"\usepackage[T1]{fontenc}", r"\usepackage{lmodern}"]
    else:
        parts = ["% !TeX program = xelatex", r"\documentclass{article}", r"\usepackage{fontspec}"]
        parts.append(fonts)
    parts += [r"\usepackage{tikz}", r"\pagestyle{empty}", r"\begin{document}", r"\begin{center}"]
    parts.append(rf"\begin{{tikzpicture}}[x={_TEX_POINTS}pt, y=-{_TEX_POINTS}pt, line cap=rect]")
    colours = {INK: "black", PAPER: "white", WOOD: "white", HIGHLIGHT: "gray"}
    for s in picture_of(figure).shapes:
        if isinstance(s, Line):
            style = f", draw={colours[s.colour]}"
            path = f"({s.x1:g},{s.y1:g}) -- ({s.x2:g},{s.y2:g})"
        elif isinstance(s, Circle):
            style = f", draw={colours[s.edge]}, fill={colours[s.fill]}"
            path = f"({s.x:g},{s.y:g}) circle ({s.radius * _TEX_POINTS:g}pt)"
        else:
            font = rf"\sffamily\fontsize{{{s.height * _TEX_POINTS:g}}}{{0}}\selectfont"
            parts.append(
                rf"\node[text={colours[s.colour]}, font={font}] at ({s.x:g},{s.y:g})"
                f" {{{s.text.translate(_TEX_ESCAPES)}}};"
            )
            continue
        parts.append(rf"\draw[line width={s.width * _TEX_POINTS:g}pt{style}] {path};")
    return "\n".join([*parts, r"\end{tikzpicture}", r"\end{center}", r"\end{document}", ""])


def as_text(figure: Figure) -> str:
    """Return plain text with X for Black and O for White, each followed by its label.

    The last move is followed by <, and a triangle, a square and a cross are ^, # and *.
    """
    signs, stars = {"black": "X", "white": "O", None: "."}, star_points(figure.size)
    rows, columns = figure.shown

    def cell(row: int, column: int) -> str:
        stone, label = figure.rows[row][column]
        sign = "+" if (row, column) in stars and not stone else signs[stone]
        return sign + _TEXT_SIGNS.get(label, label)

    cells = [[cell(row, column) for column in columns] for row in rows]
    width = max(len(each.rstrip("<")) for row in cells for each in row) + 1
    margins = [*(str(figure.size - row) for row in rows), ""]
    letters = [COLUMN_LETTERS[column] for column in columns]
    lines = [
        f"{margin:>2} " + "".join(each.ljust(width) for each in row).rstrip()
        for margin, row in zip(margins, [*cells, letters], strict=True)
    ]
    return "\n".join([*lines, *footer(figure, TEXT_WIDTH), ""])
