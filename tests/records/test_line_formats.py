"""GIB, NGF and UGF, the formats of the Tygem, WBaduk and Pandanet servers."""

import pytest
from helpers import records_in
from hypothesis import given, settings
from hypothesis import strategies as st

from kosumi import Rules
from kosumi.base.errors import RecordError
from kosumi.records.formats import entries_in
from kosumi.records.sgf import main_line, text_of

GIB = """\\HS
\\[GAMEBLACKNAME=이세돌 (9단)\\]
\\[GAMEWHITENAME=abc(3D)\\]
\\[GAMEINFOMAIN=GBKIND:3,GRLT:1,ZIPSU:35,GONGJE:65\\]
\\[GAMETAG=S0,R0,G65,W1,Z35,C2021:03:09:10:11\\]
\\HE
\\GS
2 1 0
INI 0 1 0 &4
STO 0 2 1 15 3
SKI 0 3
STO 0 4 1 3 15
\\GE
"""
NGF = """Rated game
19
abc         3D*
이세돌       9DP
http://example.org/
0
0
6
20210309 [10:11]
5
White wins by 3.5 points!
3
PMABBQEEQ
PMACWAAAA
PMADBEQQE
"""
UGF = """[Header]
Lang=EUC-KR
Date=2021/03/09,10:11:00
Rule=JPN
Size=19
Hdcp=0,6.50
Winner=W,3.50
CoordinateType=IGS
PlayerB=이세돌,9p,,
PlayerW=abc,3d,,
[Data]
PP,B1,1,0
YA,W1,2,0
DD,B1,3,0
[ReviewComment]
.Comment,2
abc [3d]: hello
"""
MOVES = [("black", "Q16"), ("white", "pass"), ("black", "D4")]


def read(data, name="game.sgf"):
    (record,) = records_in(data, name)
    return record.replay(Rules(), 7.5)


def root_of(data, name="game.sgf"):
    (entry,) = entries_in(data, name)
    return {key: text_of(values[0]) for key, values in entry.tree.sequence[0].items()}


@pytest.mark.parametrize("charset", ["utf-8", "utf-8-sig", "utf-16", "cp949"])
@pytest.mark.parametrize(
    ("text", "name"),
    [(GIB, "a.gib"), (NGF, "a.NGF"), (UGF, "a.ugi"), (GIB, "a.sgf"), (UGF, "a.txt")],
    ids=["gib", "ngf", "ugf", "renamed gib", "renamed ugf"],
)
def test_each_format_gives_the_same_game(text, name, charset):
    data = text.replace("\n", "\r\n").encode(charset)
    assert read(data, name).moves == MOVES
    facts = {"PB": "이세돌", "PW": "abc", "KM": "6.5", "RE": "W+3.5", "DT": "2021-03-09"}
    assert facts.items() <= root_of(data, name).items()
    assert not next(entries_in(data, name)).warnings


def test_the_third_handicap_stone_in_gib():
    game = read(b"\\HS\n\\HE\n\\GS\nINI 0 1 3 &4\nSTO 0 2 2 16 15\n\\GE\n", "a.gib")
    assert {point for _, point in game.setup} == {"D4", "D16", "Q16"}
    assert (game.size, game.moves) == (19, [("white", "R4")])


def test_the_older_ngf_header():
    header = ["A cup", "Ann", "Bo", "", "", "2007-1-12", "13", "2", "0", "0", "1"]
    data = "".join(f"GI{line}\n" for line in header).encode() + b"PMABWEEEE\nGI1\n"
    game = read(data, "a.ngf")
    assert (game.size, game.handicap, game.moves) == (13, 2, [("white", "D10")])
    assert root_of(data, "a.ngf")["DT"] == "2007-01-12"


@pytest.mark.parametrize(("kind", "move"), [("IGS", "E3"), ("JPN", "E7")])
def test_ugf_sets_up_stones_and_counts_rows_as_its_header_says(kind, move):
    header = f"[Header]\nSize=9\nHdcp=2,0.00\nWinner=B,C\nCoordinateType={kind}\n"
    data = f"{header}[Data]\nCE,B1,0,0\nGE,B1,0,0\nEC,W1,1,0\n".encode()
    game = read(data, "a.ugf")
    assert (game.handicap, game.komi, game.moves) == (2, 0, [("white", move)])
    assert (game.stone_at("C5"), root_of(data, "a.ugf")["RE"]) == ("black", "B+R")


def test_ugf_keeps_its_comments():
    (entry,) = entries_in(f"{UGF}[Figure]\n.Text,3\nGood.\n.EndText\n".encode(), "a.ugi")
    comments = [text_of(node.get("C", [b""])[0]) for node in main_line(entry.tree)]
    assert comments == ["", "abc [3d]: hello", "", "Good."]


@pytest.mark.parametrize(
    ("text", "name", "warning"),
    [
        (GIB * 2, "a.gib", "was not read as a move"),
        (GIB.replace("SKI 0 3", ""), "a.gib", "one may be missing"),
        (NGF.replace("PMAD", "MAD"), "a.ngf", "was not read as a move"),
        (UGF * 2, "a.ugf", "was not read as a move"),
        (UGF + "[ReviewNode]\n  VARIATION,\n", "a.ugi", "variations were left out"),
    ],
    ids=["two gibs", "lost line", "damaged line", "two ugfs", "variations"],
)
def test_moves_are_not_dropped_in_silence(text, name, warning):
    (entry,) = entries_in(text.encode(), name)
    assert warning in entry.warnings[0]


@pytest.mark.parametrize(
    ("text", "name", "cause"),
    [
        (GIB.replace("\\GE", ""), "a.gib", "cut short"),
        (GIB.replace("3 15", "3 19"), "a.gib", "line 12"),
        (NGF.replace("\n3\nPM", "\n30\nPM"), "a.ngf", "3 of its 30 moves"),
        ("hello", "a.ngf", "not an NGF game"),
        (UGF.replace("DD,B1", "D,B1"), "a.ugf", "line 14"),
        (UGF.replace("Rule=JPN", "Crypt=1,X"), "a.ugf", "encrypted"),
    ],
    ids=["end", "move", "length", "other", "ugf", "encrypted"],
)
def test_a_bad_file_is_named_with_its_cause(text, name, cause):
    with pytest.raises(RecordError, match=f"{name}: .*{cause}"):
        read(text.encode(), name)


@pytest.mark.parametrize("text", [GIB, NGF, UGF], ids=["gib", "ngf", "ugf"])
@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.floats(0, 1), st.integers(0, 6), st.binary(max_size=6))
def test_damage_raises_only_record_errors(text, place, cut, noise):
    clean = text.encode("cp949")
    at = int(place * len(clean))
    try:
        assert read(clean[:at] + noise + clean[at + cut :], "game").size
    except RecordError as error:
        assert str(error).startswith("game")
