"""Reading SGF as servers write it, and writing it."""

import pytest
from helpers import random_game, records_in
from hypothesis import given, settings
from hypothesis import strategies as st
from sgfmill import common, sgf, sgf_grammar

from kosumi import Rules
from kosumi.base.errors import RecordError
from kosumi.board.geometry import BLACK, EMPTY, WHITE
from kosumi.records.formats import entries_in
from kosumi.records.sgf import write_sgf, write_tree
from kosumi.records.sgf_parser import MOST_DEPTH

CLEAN = b"(;GM[1]SZ[9]KM[6.5]RE[W+R];B[cc];W[gg])"
MOVES = [("black", "C7"), ("white", "G3")]
seeded = settings(max_examples=200, derandomize=True, deadline=None, database=None)


def read(data, name="game.sgf"):
    (record,) = records_in(data, name)
    return record.replay(Rules(), 7.5)


def shape(tree):
    """Return every node and branch, without recursion."""
    parts, waiting = [], [tree]
    while waiting:
        branch = waiting.pop()
        parts.append((branch.sequence, len(branch.children)))
        waiting += branch.children
    return parts


@pytest.mark.parametrize(
    "data",
    [
        CLEAN,
        b"\xef\xbb\xbf" + CLEAN,
        CLEAN.decode().encode("utf-16"),
        b"Dear Sensei (my teacher),\r\n" + CLEAN.replace(b";", b"\r\n;") + b"\r\nThanks",
        b"(;SZ[9]KM[650]C[a \\] and a (;];B[cc](;W[gg])(;W[aa];B[bb]))",
        b"(TE[Sina]SZ[9]KO[6.5]RD[2007-01-01];B[cc];W[gg])",
        b"(;SiZe[9]KoMi[6.5];;Black[cc]()(White[GG]))",
        b"(;AP[GNU Go]AP[foxwq]SZ[9]KM[325]HA[0];B[cc];W[gg])",
        b"(;AP[foxwq]SZ[9]KM[0]RU[Japanese];B[cc];W[gg])",
        b"(;SZ[9]KM[3.25]PB[a [9d] ]HA[2];B[cc];W[gg])",
        b"(;SZ[9]KM[6,5]C[\x82\xb1\x82\xcc\x95\x5c];B[cc];W[gg])",
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(data):
    game = read(data)
    assert (game.size, game.komi, game.moves) == (9, 6.5, MOVES)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "no SGF, GIB, NGF or UGF game"),
        (b";B[cc];W[gg]", "belongs to no game"),
        (b"(;SZ[9];B[cc];W[g", "cut short"),
        (b"(;SZ[25];B[cc])", "square of 2 to 19"),
        (b"(;SZ[9];B[cc];W[kk])", "move 2: 'kk' is not on the 9x9 board"),
        (b"(;SZ[9]SZ[13];B[cc])", "SZ is both '9' and '13'"),
        (b"(;KM[450];B[cc])", "komi of 450"),
        (b"(;;B[cc];W[dd][ee])", "move 2: one node holds several moves"),
        (b"(;" * (MOST_DEPTH + 1), "too many variations"),
        (b"(;GM[3];B[cc])", "not a game of Go"),
        (b"(;SZ[9]AB[ba][ab]AW[ca][bb];W[aa];B[ba])", "move 2: .* ko"),
    ],
    ids=lambda case: case[:30],
)
def test_an_unusable_game_is_named_with_its_cause(data, cause):
    with pytest.raises(RecordError, match=f"game.sgf: .*{cause}"):
        read(data)


@pytest.mark.parametrize(
    "rest",
    [
        b"AB[gc][cg];W[ee]",
        b";AB[gc][cg];W[ee]",
        b";B[gc];B[cg];W[ee]",
        b";B[gc];W[];B[cg];W[ee]",
        b";W[ee]",
    ],
)
def test_handicap_stones_are_found_wherever_they_are(rest):
    game = read(b"(;AP[foxwq]SZ[9]KM[0]HA[2]%b)" % rest)
    assert (game.handicap, game.komi, game.moves) == (2, 0.5, [("white", "E5")])
    assert {point for _, point in game.setup} == {"G7", "C3"}


@pytest.mark.parametrize(("year", "side"), [(2017, "K16"), (2019, "D10")])
def test_fox_once_put_six_stones_differently(year, side):
    assert read(b"(;AP[foxwq]DT[%d-05-05]HA[6];W[qc])" % year).stone_at(side) == "black"


def test_stones_may_be_set_up_in_the_middle():
    game = read(b"(;SZ[5]AB[aa:bb];W[cc];AE[aa]AW[ee]PL[W])")
    assert (str(game).count("X"), str(game).count("O"), game.to_play) == (3, 2, "white")


@pytest.mark.parametrize(
    ("result", "outcome"),
    [
        ("B+2.5", (BLACK, 2.5)),
        ("White+Resign", (WHITE, None)),
        ("B+Time", (EMPTY, None)),
        ("W+3半", (WHITE, -3.5)),
        ("B+1.75", (BLACK, 3.5)),
        ("黑中盘胜", (BLACK, None)),
        ("Jigo", (EMPTY, 0)),
        ("Unfinished", (EMPTY, None)),
    ],
)
def test_results(result, outcome):
    (record,) = records_in(f"(;RE[{result}])".encode())
    assert (record.outcome, record.result) == (outcome, result)


def _branch(sequence, children):
    tree = sgf_grammar.Coarse_game_tree()
    tree.sequence, tree.children = sequence, children
    return tree


_VALUES = st.text(st.sampled_from("a:]\\[(;) \n碁"), max_size=6).map(
    lambda text: sgf_grammar.escape_text(text.encode())
)
_NODES = st.dictionaries(
    st.sampled_from(["TR", "C", "LB", "XY", "MULTIGOGM"]),
    st.lists(_VALUES, min_size=1, max_size=2),
    max_size=3,
)
_LINES = st.lists(_NODES, min_size=1, max_size=3)
_TREES = st.recursive(
    st.builds(_branch, _LINES, st.just([])),
    lambda trees: st.builds(_branch, _LINES, st.lists(trees, max_size=3)),
    max_leaves=6,
)


@seeded
@given(_TREES)
def test_any_tree_survives_a_round_trip(tree):
    (entry,) = entries_in(write_tree(tree), "game.sgf")
    assert entry.tree.sequence[0].pop("CA") == [b"UTF-8"]
    assert shape(entry.tree) == shape(tree)


def test_moves_nested_as_on_ogs_need_no_recursion():
    data = b"(;CA[UTF-8]" + b"(;B[](;W[]" * 4000 + b")" * 8001
    (entry,) = entries_in(data, "game.sgf")
    assert write_tree(entry.tree).replace(b"\n", b"") == data
    assert len(entry.record().moves) == 8000


def test_what_we_write_reads_the_same_in_sgfmill_and_here():
    *_, game = random_game(13, 60, seed=1, handicap=3, komi=0.5)
    game.play("pass")
    data = write_sgf(game, PB="a]b\\ 黒").encode()
    theirs = sgf.Sgf_game.from_bytes(data)
    moves = [node.get_move() for node in theirs.get_main_sequence()[1:]]
    assert [common.format_vertex(move) for _, move in moves] == [move for _, move in game.moves]
    assert (theirs.get_player_name("b"), theirs.get_handicap()) == ("a]b\\ 黒", 3)
    assert (str(read(data)), read(data).score()) == (str(game), game.score())
