"""Komi, handicap, rules and result in the headers of records."""

import pytest
from helpers import records_in, tree_of

from kosumi import Rules
from kosumi.records.formats import entries_in
from kosumi.records.interpret import standardise
from kosumi.records.sgf import write_tree

EVEN = ";B[cc];W[gg]"
THREE_STONES = ";AB[gc];AB[cg];AB[cc];W[gg];B[ee]"
HEADERS = [
    # The header and the moves, and then the komi, the handicap and the way of scoring.
    (f"AP[foxwq]KM[150]RU[Japanese]{EVEN}", 1.5, 0, "territory"),
    (f"AP[foxwq]KM[25]RU[Chinese]{EVEN}", 0.5, 0, "area"),
    (f"AP[foxwq]KM[-650]{EVEN}", -6.5, 0, "territory"),
    (f"AP[foxwq]KM[0]RU[Chinese]{EVEN}", 7.5, 0, "area"),
    (f"AP[foxwq]KM[0]HA[0]RU[Chinese]{THREE_STONES}", 0.5, 3, "area"),
    (f"KM[50]{EVEN}", 50, 0, "territory"),
    (f"KM[375]{EVEN}", 7.5, 0, "area"),
    (f"AP[kosumi]KM[3.75]{EVEN}", 3.75, 0, "territory"),
    (f"KO[黑贴3又3/4子]{EVEN}", 7.5, 0, "area"),
    (f"KO[who knows]{EVEN}", None, 0, "territory"),
    (f"KM[7.5]RU[Korean rules]{EVEN}", 7.5, 0, "territory"),
    (f"KM[5.5]RU[koSIMPLEscoreAREAtaxNONEsui0whbN]{EVEN}", 5.5, 0, "area"),
    (f"KM[5.5]RU[stone scoring]{EVEN}", 5.5, 0, "area"),
    (f"KM[0.5]{THREE_STONES}", 0.5, 3, "territory"),
    (f"KM[0.5]HA[0]{THREE_STONES}", 0.5, 0, "territory"),
    ("KM[0.5];B[gc];B[cg];W[gg]", 0.5, 2, "territory"),
    ("KM[0.5]HA[4];W[ee]", 0.5, 4, "territory"),
    ("AB[gc][cg];B[gg];W[ee]", None, 0, "territory"),
    ("AB[gc][cg]AW[cc];W[ee]", None, 0, "territory"),
]


def record_of(text):
    (record,) = records_in(f"(;SZ[9]{text})".encode())
    return record


def standardised(text):
    (entry,) = entries_in(f"(;SZ[9]{text})".encode(), "game.sgf")
    standardise(entry.tree)
    return write_tree(entry.tree)


@pytest.mark.parametrize(("text", "komi", "handicap", "scoring"), HEADERS)
def test_headers(text, komi, handicap, scoring):
    record = record_of(text)
    assert (record.komi, record.handicap, record.likely_rules.scoring) == (komi, handicap, scoring)


@pytest.mark.parametrize("text", [case[0] for case in HEADERS])
def test_a_standardised_header_means_the_same_even_when_taken_literally(text):
    standard = standardised(text).replace(b"AP[foxwq]", b"").replace(b"AP[kosumi]", b"")
    (record,) = records_in(standard.replace(b"SZ[9]", b"SZ[9]AP[kosumi]"))
    assert record == record_of(text)


def test_another_program_reads_a_standardised_header():
    from sgfmill import sgf

    text = "AP[foxwq]KO[3又3/4子]HA[2]RU[中国规则]RE[共3手 白中盘胜]GC[Final];W[ee]"
    root = sgf.Sgf_game.from_bytes(standardised(text)).get_root()
    assert [root.get(key) for key in ("KM", "HA", "RU", "RE")] == [7.5, 2, "Chinese", "W+R"]
    assert (root.get("AB"), root.has_property("KO")) == ({(2, 2), (6, 6)}, False)
    assert root.get("GC") == "Final\nOriginally RU: 中国规则; RE: 共3手 白中盘胜"


@pytest.mark.parametrize("header", ["", "KM[6.5]", "KM[7.5]", "AP[foxwq]KM[0]RU[Chinese]"])
@pytest.mark.parametrize("komi", [None, 0, 3.75, 7, 50, 375])
@pytest.mark.parametrize("rules", [None, "japanese"])
def test_a_count_and_a_review_overrule_a_record_alike(header, komi, rules):
    counted = record_of(header + EVEN).overruled(komi, rules and Rules.named(rules))
    tree = tree_of(f"(;SZ[9]{header}{EVEN})")
    tree.set_komi_and_rules(komi, rules)
    saved = tree_of(tree.as_sgf()).record
    assert (saved.komi, saved.likely_rules) == (counted.komi, counted.likely_rules)
    assert komi is None or counted.komi == komi
    if not header and not rules:
        assert counted.likely_rules.scoring == ("area" if komi == 7 else "territory")
