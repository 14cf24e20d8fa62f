"""Records in every charset that Go players use, whatever they are labelled as."""

import pytest

from kosumi.records.formats import entries_in
from kosumi.records.sgf import main_line, text_of


def texts(data, key):
    """Return a property of the root of each game, all of which must have two moves."""
    lines = [main_line(entry.tree) for entry in entries_in(data, "game.sgf")]
    assert {len(line) for line in lines} == {3}
    return [text_of(line[0][key][0]) for line in lines]


@pytest.mark.parametrize(
    "named", ["", "CA[UTF-8]", "CA[ISO-8859-1]", "CA[nonsense]", "CA[utf-7]", None]
)
@pytest.mark.parametrize(
    ("text", "charset"),
    [
        ("この表", "shift_jis"),
        ("江戸の十番碁", "shift_jis"),
        ("柯洁 九段 对 连笑 八段", "gb2312"),
        ("黑棋中盘胜", "gbk"),
        ("이세돌 9단", "euc_kr"),
        ("박정환 신진서", "euc_kr"),
        ("本因坊秀策 黑勝", "big5"),
        ("Jürgen Müller", "latin-1"),
        ("Илья Шикшин", "cp1251"),
    ],
)
def test_text_is_read_whatever_its_charset_is_said_to_be(text, charset, named):
    named = f"CA[{charset}]" if named is None else named
    assert texts(f"(;{named}SZ[9]C[{text}];B[cc];W[gg])".encode(charset), "C") == [text]


@pytest.mark.parametrize(
    ("value", "charset", "text"),
    [
        (b"\xa6\\]", "Big5", "因"),  # The writer has escaped the second byte.
        (b"\x8a]", "GB2312", "奭"),
        (b"\xbf\xc2\xbd", "GBK", "柯\ufffd"),  # The name is cut in the middle of a character.
        ("柯洁洁".encode()[:-2], "UTF-8", "柯洁"),
        ("髙橋".encode("cp932"), "Shift_JIS", "髙橋"),  # Only Windows has the first character.
        ("柯洁".encode(), "GBK", "柯洁"),  # A converted file has kept its old label.
    ],
)
def test_a_second_byte_is_not_taken_for_a_bracket(value, charset, text):
    data = b"(;CA[%b]PB[%b]PW[a];B[cc];W[gg])" % (charset.encode(), value)
    assert (texts(data, "PB"), texts(data, "PW")) == ([text], ["a"])


def test_each_game_of_a_collection_has_its_own_charset():
    names = {"utf-8": "井山裕太", "shift_jis": "江戸の十", "gbk": "古力", "euc-kr": "이창호"}
    games = [f"(;CA[{c}]PB[{name}];B[cc];W[gg])".encode(c) for c, name in names.items()]
    assert texts(b"".join(games), "PB") == list(names.values())
