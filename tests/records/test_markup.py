"""The marks, annotations and clocks of SGF's nodes."""

import pytest
from helpers import tree_of
from sgfmill import sgf

from kosumi import KosumiError
from kosumi.records.markup import annotations_at, clocks_at, markup_at, move_number, toggle_mark


def line_of(nodes):
    return list(tree_of(f"(;SZ[9]{nodes})").root.onward())


def test_every_mark_is_read_and_those_off_the_board_are_left_out():
    (root,) = line_of(
        r"TR[aa:ba][zz]SQ[ca]CR[da]MA[ea]SL[ab]TB[ac]TW[bc]LB[ad:Long\: label][zz:x]"
        r"AR[aa:ii][aa:zz][bb]LN[ai:ia]DD[hh:ii]VW[aa:ab]"
    )
    assert vars(markup_at(root, 9)) == {
        "symbols": {
            "A9": "triangle",
            "B9": "triangle",
            "C9": "square",
            "D9": "circle",
            "E9": "cross",
        },
        "labels": {"A6": "Long: label"},
        "selected": ["A8"],
        "territory": {"A7": "black", "B7": "white"},
        "arrows": [("A9", "J1")],
        "lines": [("A1", "J9")],
        "dimmed": ["H2", "J2", "H1", "J1"],
        "visible": ["A9", "A8"],
    }


def test_only_dimming_and_the_visible_part_last_until_they_are_cleared():
    marks = [markup_at(node, 9) for node in line_of("DD[aa]VW[bb]TR[cc];B[ee];W[ff]DD[]VW[]")]
    assert [(m.dimmed, m.visible, len(m.symbols)) for m in marks] == [
        (["A9"], ["B8"], 1),
        (["A9"], ["B8"], 0),
        ([], [], 0),
    ]


def test_annotations_move_numbers_and_clocks():
    _, first, second, third = line_of(
        ";B[aa]TE[2]GW[1]V[-3.5]BL[65.4]OB[3];W[bb]MN[40]V[nan];B[cc]"
    )
    assert annotations_at(first) == ["Very good move", "Good for White", "Estimate: W+3.5"]
    assert (annotations_at(second), move_number(first), move_number(third)) == ([], 1, 41)
    assert clocks_at(third) == {"black": "1:05 (3)"}


def test_a_mark_replaces_another_and_goes_when_it_is_set_again():
    tree = tree_of("(;SZ[9]TR[aa:ca]LB[ee:A][zz:kept])")
    for point, mark in [("B9", "square"), ("A1", "letter"), ("E5", "letter"), ("C9", "triangle")]:
        toggle_mark(tree.root, point, mark, 9)
    root = sgf.Sgf_game.from_bytes(tree.as_sgf()).get_root()
    assert (root.get("TR"), root.get("SQ")) == ({(8, 0)}, {(8, 1)})
    assert root.get_raw_list("LB") == [b"zz:kept", b"ai:B"]
    with pytest.raises(KosumiError, match="needs a point"):
        toggle_mark(tree.root, "pass", "cross", 9)
