import io
from xml.etree import ElementTree

import pytest
from helpers import played, refusal, run, tree_of
from PIL import Image

from kosumi import KosumiError
from kosumi.diagram.formats import as_latex, as_png, as_svg, as_text
from kosumi.diagram.records import record_figure

KO = "(;SZ[5]AB[ba][ab]AW[ca][bb];B[dd];W[aa];B[ee];W[];B[ba];W[db];B[aa])"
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


def test_the_command_goes_by_the_ending(tmp_path):
    record = tmp_path / "game.txt"
    record.write_text(KO, encoding="utf-8")
    for name, start in {"a.svg": b"<svg", "a.PNG": b"\x89PNG", "a.tex": b"\\document"}.items():
        assert run("diagram", record, "--out", tmp_path / name, "--moves", "all").returncode == 0
        assert (tmp_path / name).read_bytes().startswith(start)
    assert "must end in" in refusal("diagram", record, "--out", tmp_path / "a.gif")
    assert "the record itself" in refusal("diagram", record, "--out", record)
