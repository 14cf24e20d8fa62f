"""Flawed SGF is repaired, a flaw spoils at most its own game, and no move is lost in silence."""

import random

import pytest
from sgfmill import sgf_grammar

from kosumi.records import sgf_parser
from kosumi.records.formats import Entry, entries_in
from kosumi.records.sgf import main_line
from kosumi.records.sources import read_entry


def entries(text):
    return list(entries_in(text.encode(), "game.sgf"))


def standard(tree):
    return sgf_grammar.serialise_game_tree(tree, wrap=None).decode().strip()


def moves(entry):
    nodes = main_line(entry.tree)
    return " ".join(node[key][0].decode() for node in nodes for key in "BW" if key in node)


@pytest.mark.parametrize(
    "comment",
    [
        "a good move (as in [2]) I think",
        "cy [1d]: hello\ndee [2k?]: hi\n",
        "cy [1d]: sorry :(",
        "cy [1d]: thanks :)",
        "cy [1d]\nDee [2k]\nAI[9d]: well played",
        "cy [1d];) yes",
        "compare A[1] with B[dd]",
        "so happy :] today",
        "[[nested]]",
    ],
)
def test_a_comment_with_bare_brackets_is_kept_whole(comment):
    first, second = entries(f"(;SZ[9];B[aa]C[{comment}];W[bb])\n(;SZ[9];B[cc]C[{comment}])")
    assert (moves(first), moves(second), first.warnings + second.warnings) == ("aa bb", "cc", ())
    for entry in (first, second):
        assert sgf_grammar.text_value(entry.tree.sequence[1]["C"][0]).decode() == comment


@pytest.mark.parametrize(
    ("flawed", "repaired", "warning"),
    [
        (r"(;SZ[9]\r\n;B[aa]\n(;W[bb]\r\n)\r\n)", "(;SZ[9];B[aa](;W[bb]))", None),
        ("(;PB[a], PW[b];B[aa]\n***\n;w[BB]\0)", "(;PB[a]PW[b];B[aa];W[bb])", None),
        ("(;B[aa];W[PASS];B[ b b ])", "(;B[aa];W[];B[bb])", None),
        ("(;SZ[9];B[J1](;W[a9])(;W[E5]))", "(;SZ[9];B[ii](;W[aa])(;W[ee]))", "as in GTP"),
        ("(;SZ[9];B[aa];W[bb]\n", "(;SZ[9];B[aa];W[bb])", "')' is missing"),
        ("(;SZ[9];B[aa])\n;W[bb])", "(;SZ[9];B[aa];W[bb])", "')' in the middle"),
        ("(;SZ[9](;B[aa]))(;B[bb]))", "(;SZ[9](;B[aa])(;B[bb]))", "')' in the middle"),
        ("(;SZ[9];B[aa]) W[bb]", "(;SZ[9];B[aa])", "what follows its closing"),
        ("(;SZ[9];B[aa]))", "(;SZ[9];B[aa])", "')' too many"),
        ("(;B[aa](;W[bb]);W[cc](;B[dd]))", "(;B[aa](;W[bb])(;W[cc](;B[dd])))", "another one"),
        ("(;;B[aa]W[bb])", "(;;B[aa];W[bb])", "';' is missing"),
        ("(;PB[annSZ[9];B[aa;W[bb])", "(;PB[ann]SZ[9];B[aa];W[bb])", "']' is missing"),
        (r"(;C[hm :\];B[aa])", r"(;C[hm :\]];B[aa])", "']' is missing"),
        ("(;B[aa];Wbb];B[cc])", "(;B[aa];;B[cc])", "not SGF was skipped, at 'Wbb]"),
        ("(;B[aa];[bb];B[cc])", "(;B[aa];;B[cc])", "without a property"),
        ("(;;B[aa][bb]AW[cc];W[dd])", "(;;AB[aa][bb]AW[cc];W[dd])", "set-up stones"),
    ],
)
def test_a_repair_has_a_warning_if_it_could_change_the_game(flawed, repaired, warning):
    (entry,) = entries(flawed)
    assert standard(entry.tree) == repaired
    assert [warning in text for text in entry.warnings] == ([True] if warning else [])


@pytest.mark.parametrize(
    "valid",
    [
        "(;GM[1]SZ[9];B[aa](;W[bb]PB[a]PW[b])(;W[cc]PB[c]PW[d]))",
        "(;GM[1]C[Problems](;GM[1]AB[aa];W[bb])(;GM[1]AB[cc];W[dd]))",
        "(;(;PB[a];B[aa])(;PB[b];B[bb]))",
        r"(;SZ[9];B[aa]C[try (;GM[1\]SZ[9\];B[cc\])]PB[a];W[bb])",
        "(;SZ[9]C[an open [ and a (;];B[aa])",
        "(;SZ[30];B[Aa];W[zB])",
    ],
)
def test_valid_sgf_is_read_as_sgfmill_reads_it(valid):
    expected = standard(sgf_grammar.parse_sgf_game(valid.encode()))
    assert [(standard(e.tree), e.warnings) for e in entries(valid * 2)] == [(expected, ())] * 2


def test_moves_outside_any_game_are_counted_as_a_lost_game():
    first, lost, last = entries("(;SZ[9];B[aa])\n;SZ[9](;B[bb])(;B[cc]))\n(;SZ[9];B[dd])")
    assert (moves(first), moves(last), "belongs to no game" in str(lost)) == ("aa", "dd", True)


def test_two_opposite_flaws_do_not_join_the_games_between_them():
    games = entries("(;SZ[9];B[aa]\n(;SZ[9];B[bb])\n(;SZ[9];B[cc]))")
    assert [moves(game) for game in games] == ["aa", "bb", "cc"]


def test_reading_one_game_prints_its_warnings(tmp_path, capsys):
    (tmp_path / "a.sgf").write_bytes(b"(;SZ[9];B[aa]")
    assert moves(read_entry(tmp_path / "a.sgf")) == "aa"
    assert "a.sgf: its closing ')' is missing" in capsys.readouterr().err


def test_games_are_parsed_only_when_they_are_asked_for(monkeypatch):
    parsed, parse = [], sgf_parser._Parser._parse_game
    monkeypatch.setattr(sgf_parser._Parser, "_parse_game", lambda p: parsed.append(1) or parse(p))
    assert next(entries_in(b"(;)" * 1000, "a")).name == "a, game 1"
    assert len(parsed) == 2


def test_a_game_past_the_limit_spoils_no_other(monkeypatch):
    monkeypatch.setattr(sgf_parser, "MOST_TOKENS", 50)
    large, small = entries("(;SZ[9]" + ";" * 50 + ")(;SZ[9];B[aa])")
    assert ("over 50 nodes" in str(large), moves(small)) == (True, "aa")


HEADERS = ["GM[1]FF[4]SZ[9]PB[{}]", "\nEV[A cup]PB[{}]PW[李]KM[6.5]", "CA[UTF-8]SZ[9]PB[{}]C[Hi]"]
BODIES = [
    ";B[aa];W[bb]C[a \\] (and) more];B[cc]",
    "\n;B[aa]\n(;W[bb]\n(;B[cc]\n))",
    ";B[aa](;W[bb];B[cc])(;W[dd]C[黑])",
    "AB[aa][bb]AW[cc]",
]
NOISE = [b"", b"", b"(", b")", b"[", b"]", b";", b"\\", b"(;", b"C[", b"))", b"\xff", b"\0", b"B["]


def damaged(game, rng):
    """Cut the game short, or replace a few of its bytes by noise."""
    at = rng.randrange(len(game))
    end = rng.choice([at, at + 1, at + rng.randrange(8), len(game)])
    return game[:at] + rng.choice(NOISE) + game[end:]


@pytest.mark.parametrize("seed", range(4))
def test_damage_one_game_and_all_the_others_still_arrive(seed):
    rng = random.Random(seed)
    for _ in range(500):
        games = [
            f"(;{rng.choice(HEADERS).format(n)}{rng.choice(BODIES)})".encode() for n in range(5)
        ]
        victim = rng.randrange(len(games))
        others = [standard(sgf_grammar.parse_sgf_game(g)) for g in games if g is not games[victim]]
        games[victim] = damaged(games[victim], rng)
        data = rng.choice([b"", b"\n", b"\r\n\r\n"]).join(games)
        read = list(entries_in(data, "game.sgf"))
        arrived = (standard(entry.tree) for entry in read if isinstance(entry, Entry))
        assert all(game in arrived for game in others), data  # They are in order, too.
