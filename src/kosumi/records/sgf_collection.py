"""Cutting an SGF file into its games, and turning each into UTF-8.

A file with several games is called a collection. Brackets alone cannot show where its games end,
since one missing bracket would join all that follow. So the file is cut wherever a header begins,
and a flaw or an odd charset in one game cannot reach the next.
"""

import contextlib
import itertools
import re
from collections.abc import Iterator

from sgfmill.sgf_grammar import escape_text

from kosumi.records.charsets import charset_of

# Between properties there may be white space, which some Fox files spell out as "\r\n".
SPACE = rb"(?:\s++|\\[rnt])*+"
# The start of a game or a variation. Sina leaves out the semicolon, and "(;-)" is a smiley.
OPENING = rb"\(%b(?:;(?!-)|(?=[A-Z]{2}\[))" % SPACE
HEADER_KEYS = ("GM", "FF", "SZ", "CA", "KM", "PB", "PW", "EV", "TE", "DT")

# A value in a header has no escaped bracket, so a game that is quoted in a comment is no header.
# It has no opening either, which keeps the search linear in the size of the file.
_SIMPLE_VALUE = rb"\[(?:[^\\\](]++|\\[^\](]|(?!%b)\()*+\]%b" % (OPENING, SPACE)
_HEADER_KEY = rb"(?:%b)(?=\s*+%b)" % ("|".join(HEADER_KEYS).encode(), _SIMPLE_VALUE)
_PROPERTY = rb"[A-Za-z]++\s*+(?:%b)++" % _SIMPLE_VALUE
_HEADER = re.compile(
    OPENING + SPACE + rb"(?:%b)*?(?=%b)(?:%b)++" % (_PROPERTY, _HEADER_KEY, _PROPERTY)
)
_ONCE_IN_A_GAME = re.compile(rb"(?<![A-Z])(GM|FF|SZ|PB)\[")
_MOVE = re.compile(rb";\s*+[BW]\[")

_VALUE = re.compile(rb"\[((?:[^\\\]]++|\\.)*+)\]?", re.DOTALL)
_CHARSET = re.compile(rb"CA\s*+\[\s*+([\w-]{1,20})\s*+\]")
_ESCAPE = re.compile(rb"\\([\\\]])")
# Servers shorten names to a number of bytes, which can cut the last character of UTF-8 in half.
_HALF_CHARACTER = re.compile(rb"[\xe0-\xef](?<=[\x80-\xbf].)[\x80-\xbf]?(?=\])")


def split_collection(data: bytes) -> Iterator[bytes]:
    """Yield the text from each game's header up to the next one, in UTF-8.

    A game with no header stays with the text before it, and the parser tells them apart.
    """
    for start, end in itertools.pairwise(itertools.chain(_game_starts(data), [len(data)])):
        yield _as_utf8(data[start:end])


def open_brackets(text: bytes) -> int:
    """Return how many more '(' than ')' there are outside the values of properties."""
    syntax = _VALUE.sub(b"", text)
    return syntax.count(b"(") - syntax.count(b")")


def _game_starts(data: bytes) -> Iterator[int]:
    """Yield 0, and the offset of each later header that does not belong to a variation.

    A header inside an open bracket is a variation if that bracket is closed later. But if it
    repeats the header of a game that already has moves, that game has lost its last bracket.
    """
    undecided: list[int] = []  # The offsets of headers that may yet prove to be variations.
    unclosed: list[tuple[int, int]] = []  # For each open header: len(undecided), and its depth.
    depth, keys_of_game = 0, set[bytes]()
    headers = ((header.start(), header[0]) for header in _HEADER.finditer(data))
    bounds = itertools.chain([(0, b"")], headers, [(len(data), b"")])
    for (start, header), (end, _) in itertools.pairwise(bounds):
        keys, text = set(_ONCE_IN_A_GAME.findall(header)), data[start:end]
        if not unclosed or keys & keys_of_game:
            yield from (*undecided, start)
            undecided, unclosed, depth = [], [], 0
            keys_of_game = keys if _MOVE.search(text) else set()
        else:
            undecided.append(start)
        unclosed.append((len(undecided), depth))
        depth += open_brackets(text)
        while unclosed and depth <= unclosed[-1][1]:
            del undecided[unclosed.pop()[0] :]
    yield from undecided


def _as_utf8(text: bytes) -> bytes:
    """Return a piece of a file in UTF-8. What follows a complete game cannot change its charset."""
    try:
        return text.decode().encode()
    except UnicodeDecodeError as error:
        end = text.rfind(b")", 0, error.start) + 1
    end = end if open_brackets(text[:end]) <= 0 else 0
    stated = _CHARSET.search(text)
    return text[:end] + _decode_game(text[end:], stated[1].decode() if stated else "")


def _decode_game(text: bytes, stated_charset: str) -> bytes:
    """Decode a game that is not valid UTF-8.

    In East Asian charsets the second byte of a character can equal ']' or a backslash. Most
    programs expect the text to be decoded before it is parsed, but some escape those bytes. Both
    readings are tried, and the one that is better SGF wins.
    """
    with contextlib.suppress(UnicodeError):
        return _HALF_CHARACTER.sub(b"", text).decode().encode()
    charset = charset_of(text, stated_charset)

    def decode_value(value: re.Match[bytes]) -> bytes:
        decoded = _ESCAPE.sub(rb"\1", value[1]).decode(charset, errors="replace")
        return value[0] if value[0].isascii() else b"[%b]" % escape_text(decoded.encode())

    decoded_first = text.decode(charset, errors="replace").encode()
    parsed_first = _VALUE.sub(decode_value, text).decode(errors="replace").encode()
    return max(decoded_first, parsed_first, key=_soundness)


def _soundness(text: bytes) -> int:
    """Return the number of values, less the closing brackets that belong to none."""
    syntax, values = _VALUE.subn(b"", text)
    return values - syntax.count(b"]")
