"""Diagrams in each format, and the files that they may replace."""

import dataclasses
import io
from xml.etree import ElementTree

import pytest
from helpers import played, run, tree_of
from PIL import Image, PngImagePlugin

from kosumi import KosumiError
from kosumi.cli.records import diagram
from kosumi.diagram.formats import as_latex, as_png, as_svg, as_text
from kosumi.diagram.output import write_figure
from kosumi.diagram.records import cropped_to, problem_figure, record_figure
from kosumi.diagram.shapes import HIGHLIGHT

KO = "(;SZ[5]AB[ba][ab]AW[ca][bb];B[dd];W[aa];B[ee];W[];B[ba];W[db];B[aa])"
PROBLEM = "(;SZ[19]AB[ob][oc][pc][qc][rc][sc]AW[pa][pb][qb][rb][sb]TR[rb][ra]LB[ra:1];W[ra])"
HOSTILE = "\\input{x} 50% $a_b$ <b>&amp; \x07 李昌镐"


def texts(svg):
    return [each.text for each in ElementTree.fromstring(svg).findall("{*}text")]


def test_moves_on_occupied_points_get_notes():
    assert as_text(record_figure(tree_of(KO), "2-", None, "")).splitlines() == [
        " 5 O2 X  O  .  .",
        " 4 X  O  .  O6 .",
        " 3 .  .  +  .  .",
        " 2 .  .  .  X  .",
        " 1 .  .  .  .  X3",
        "   A  B  C  D  E",
        "4 passes, 5 at B5, 7 at 2",
    ]


def test_a_position_marks_its_last_move():
    lines = as_text(record_figure(tree_of(KO), None, 2, None)).splitlines()
    assert (lines[0], lines[-1]) == (" 5 O<. O . .", "Black (B) against White (W), move 2")


@pytest.mark.parametrize(("moves", "at"), [("8-9", None), ("3-2", None), ("x", None), (None, 8)])
def test_moves_that_the_game_lacks_are_refused(moves, at):
    with pytest.raises(KosumiError):
        record_figure(tree_of(KO), moves, at, None)


def test_a_caption_stays_text():
    figure = record_figure(tree_of("(;SZ[19])"), None, None, HOSTILE)
    assert HOSTILE.replace("\x07", " ") in texts(as_svg(figure))
    caption = as_latex(figure).splitlines()[-4].partition(") {")[2]
    assert not set("%$_&<") & set(caption)
    assert ("\\input" in caption, "李昌镐" in caption) == (False, True)


def test_a_png_has_the_stones_where_they_are():
    picture = Image.open(io.BytesIO(as_png(record_figure(tree_of(KO), None, 0, ""))))
    unit = picture.width / 6.6

    def grey(column, row):
        return picture.convert("L").getpixel((unit * (1.5 + column), unit * (1.5 + row)))

    assert grey(1, 0) < 50 < grey(3, 3) < 230 < grey(2, 0)


def test_a_game_draws_itself_in_a_notebook():
    discs = ElementTree.fromstring(played("E5 C3")._repr_svg_()).findall("{*}circle")
    assert [disc.get("cx") for disc in discs if float(disc.get("r")) > 0.4] == ["5.3", "3.3"]


def test_a_problem_is_cropped_and_shown_without_its_answer(tmp_path, capsys):
    (path := tmp_path / "problem.sgf").write_text(PROBLEM, encoding="utf-8")
    diagram(path, problem=True)
    assert capsys.readouterr().out.splitlines() == [
        "19 .  .  .  O  .  .  .",
        "18 .  .  X  O  O  O^ O",
        "17 .  .  X  X  X  X  X",
        "16 .  .  .  +  .  .  .",
        "15 .  .  .  .  .  .  .",
        "   N  O  P  Q  R  S  T",
        "White to play",
    ]
    diagram(path, moves="all", crop="t19:r18", caption="")
    assert capsys.readouterr().out == "19 .  O1 .\n18 O  O  O\n   R  S  T\n"
    with pytest.raises(KosumiError, match="neither --moves nor --at"):
        diagram(path, problem=True, at=1)
    with pytest.raises(KosumiError, match="not a problem"):
        problem_figure(tree_of("(;SZ[9];B[aa])"), None)


def test_every_format_draws_the_same_crop_and_signs():
    figure = cropped_to(problem_figure(tree_of(PROBLEM), ""), "P17:T19")
    assert set(texts(as_svg(figure))) == {*"PQRST", "17", "18", "19"}
    # There are 3 rows, 5 columns and the 3 sides of a triangle.
    assert as_svg(figure).count("<path") == as_latex(figure).count(" -- ") == 11
    assert Image.open(io.BytesIO(as_png(figure))).size == (317, 221)
    ringed = dataclasses.replace(figure, highlighted="R18")
    assert (HIGHLIGHT in as_svg(ringed), "draw=gray" in as_latex(ringed)) == (True, True)
    assert HIGHLIGHT not in as_svg(dataclasses.replace(figure, highlighted="A1"))


def test_the_command_goes_by_the_ending(tmp_path):
    record = tmp_path / "game.txt"
    record.write_text(KO, encoding="utf-8")
    assert run("diagram", record, "--out", tmp_path / "a.PNG", "--moves", "all").returncode == 0
    assert (tmp_path / "a.PNG").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(KosumiError, match="is not a diagram"):
        diagram(record, out=record)
    with pytest.raises(KosumiError, match="must end in"):
        write_figure(record_figure(tree_of(KO), None, None, None), tmp_path / "a.gif")


@pytest.mark.parametrize(
    ("name", "start"),
    [("a.svg", b"<svg"), ("a.png", b"\x89PNG"), ("a.tex", b"\\document"), ("a.txt", b" 5 ")],
)
def test_a_diagram_replaces_an_earlier_one(tmp_path, name, start):
    path, ko = tmp_path / name, tree_of(KO)
    path.touch()
    for crop in ("auto", "S18:S18"):
        write_figure(cropped_to(problem_figure(tree_of(PROBLEM), None), crop), path)
    write_figure(record_figure(tree_of("(;SZ[11];B[aa])"), None, None, HOSTILE * 5), path)
    write_figure(record_figure(ko, "all", None, "A long caption. " * 30), path)
    write_figure(record_figure(ko, "all", None, ""), path)
    write_figure(record_figure(ko, None, 2, None), path)
    assert path.read_bytes().startswith(start)


def edited_png(data):
    (info := PngImagePlugin.PngInfo()).add_text("Software", "An editor")
    Image.open(io.BytesIO(data)).save(file := io.BytesIO(), "PNG", pnginfo=info)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        *((name, lambda _: b"My thesis") for name in ("a.svg", "a.png", "a.tex", "a.txt")),
        ("a.svg", lambda data: data.replace(b"</svg>", b"<text>Look!</text>\n</svg>")),
        ("a.png", edited_png),
        ("a.tex", lambda data: data.replace(b"\\end{center}", b"\\end{center}\nChapter 1")),
        ("a.txt", lambda data: data + b"Here I should have connected.\n"),
    ],
)
def test_a_diagram_replaces_nothing_that_the_user_wrote(tmp_path, name, edit):
    path, figure = tmp_path / name, record_figure(tree_of(KO), None, 2, None)
    write_figure(figure, path)
    path.write_bytes(work := edit(path.read_bytes()))
    with pytest.raises(KosumiError, match="is not a diagram"):
        write_figure(figure, path)
    assert path.read_bytes() == work
