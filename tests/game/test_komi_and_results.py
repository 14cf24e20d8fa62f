"""Komi, rules and results, in the words of people, servers and KataGo."""

import dataclasses
import itertools
import typing

import pytest

from kosumi import KosumiError, Rules
from kosumi.board.geometry import BLACK, EMPTY, WHITE
from kosumi.game.komi import parse_komi, usual_komi
from kosumi.game.result import outcome_of, standard_result
from kosumi.game.rules import RULE_SETS, parse_rules, rules_for_sgf


@pytest.mark.parametrize(
    ("komi", "spellings"),
    [
        (5.5, ["5.5", "5,5", " 5.50 ", "５．５", "5½", "5 1/2", "5.5 points", "komi: 5.5"]),  # noqa: RUF001
        (5.5, ["5目半", "黒5目半", "コミ五目半", "덤 5집반", "黑贴2又3/4子", "2¾子"]),
        (0.5, [".5", "半目", "반집"]),
        (-12.5, ["-12,5", "逆コミ十二目半", "白贴12.5目"]),
        (0, ["0", "none", "no komi", "コミなし", "不贴目"]),
    ],
)
def test_komi_is_read_however_it_is_written(komi, spellings):
    assert [parse_komi(text) for text in spellings] == [komi] * len(spellings)


@pytest.mark.parametrize("text", ["", "x", "nan", "inf", "1e308", "1001", "6-5", "6:5", "--6,5"])
def test_other_text_is_no_komi(text):
    with pytest.raises(KosumiError, match="komi must be a number"):
        parse_komi(text)


def test_the_usual_komi():
    assert [usual_komi(name) for name in RULE_SETS] == [7.5, 6.5, 6.5, 7.5, 7, 7.5, 7.5]
    assert {usual_komi(name, stones) for name in RULE_SETS for stones in (1, 2, 9)} == {0.5}


@pytest.mark.parametrize(
    ("name", "spellings"),
    [
        ("japanese", ["JAPANESE", "Japanese 1989", "JPN", "日本ルール", "日韩规则"]),
        ("japanese", ["koSIMPLEscoreTERRITORYtaxSEKIsui0", "한국룰", "Korean rule"]),
        ("japanese", ['{"ko": "simple", "scoring": "territory", "suicide": false}']),
        ("chinese", ["Chinese rules", "chinese_ogs", "中國規則", "cn"]),
        ("aga", ["AGA (Area)", "koSITUATIONALscoreAREAtaxNONEsui0whbN-1fpok1komi7.5"]),
        ("new-zealand", ["NZ", "New Zealand", "new_zealand"]),
        ("ing", ["Ing Goe", "GOE", "应氏规则"]),
        ("tromp-taylor", ["Tromp/Taylor", "TT--", "koPOSITIONALscoreAREAtaxNONEsui1fpok0"]),
    ],
)
def test_rules_are_read_however_they_are_written(name, spellings):
    assert [Rules.named(text) for text in spellings] == [RULE_SETS[name]] * len(spellings)


@pytest.mark.parametrize("text", ["", "Pair go", "simple ko", "klingon", "koFUNNY", "{", "{}x"])
def test_other_text_names_no_rules(text):
    with pytest.raises(KosumiError):
        Rules.named(text)


def test_rules_that_kosumi_lacks_are_named():
    rules, unsupported = parse_rules("koSIMPLEscoreAREAtaxALLsui0button1")
    assert (rules.scoring, rules.ko) == ("area", "simple")
    assert unsupported == "kosumi does not know the tax on every group or the button"


def test_every_mixture_of_rules_can_be_written_and_read_again():
    fields = {f.name: typing.get_args(f.type) or (True, False) for f in dataclasses.fields(Rules)}
    for values in itertools.product(*fields.values()):
        rules = Rules(**dict(zip(fields, values, strict=True)))
        if (rules.scoring, rules.dead_stones) != ("territory", "captured"):
            assert Rules.named(rules_for_sgf(rules)) == rules


@pytest.mark.parametrize(
    ("result", "spellings"),
    [
        ("B+R", ["B+Resign", "Black+R", "White resigns.", "Black wins by resign!", "黑中盘胜"]),
        ("W+R", ["212수 백불계승", "共180手 白中盘胜", "150手完 白中押し勝ち", "黑方认输,白胜"]),
        ("B+3.5", ["b + 3,5", "B+3半", "B+1.75", "B+3.5 ? W+timeout", "Black won by 3.5 points"]),
        ("B+3.5", ["黑胜1又3/4子", "287手完 黒3目半勝ち", "301수 흑3집반승", "白负3.5目"]),
        ("W+0.5", ["W+.5", "白半目勝ち", "백 반집승", "白胜1/4子"]),
        ("W+0", ["W+0", "W+0.0"]),  # Under some old rules, White wins a tie.
        ("W+T", ["W+Time", "Black loses on time", "黑超时白胜", "백 시간승"]),
        ("B+F", ["B+Forfeit", "B+Illegal", "B+bye", "黒反則勝ち"]),
        ("B+", ["B+", "B+, White fell ill at move 9", "B+1000000", "黑胜"]),
        ("0", ["0", "Draw", "Jigo", "和棋", "무승부"]),
        ("Void", ["Void", "無勝負"]),
        (None, ["", "?", "Unfinished", "X+", "Both lost", "0.5"]),
    ],
)
def test_results_are_read_however_they_are_written(result, spellings):
    assert [standard_result(text) for text in spellings] == [result] * len(spellings)


def test_a_win_on_time_says_nothing_about_the_board():
    outcomes = [outcome_of(text) for text in ("W+2.5", "B+R", "B+T", "Jigo", "Void")]
    assert outcomes == [(WHITE, -2.5), (BLACK, None), (EMPTY, None), (EMPTY, 0), (EMPTY, None)]
