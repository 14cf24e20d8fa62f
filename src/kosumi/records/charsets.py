"""Turning bytes into text when the charset is not stated, or is stated wrongly."""

import codecs
import contextlib

import chardetng_py  # type: ignore[import-untyped]

# Programs that name one of these charsets also use the characters of its Windows extension.
_EXTENSIONS = {
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
    "big5": "cp950",
}
_SGF_SYNTAX = "(;C[\\]+~"


def charset_of(data: bytes, stated: str = "") -> str:
    """Return UTF-8 or the stated charset if `data` is valid in it, and else chardetng's guess.

    Latin-1 is SGF's default, and any bytes are valid in it, so stating it counts for nothing.
    """
    for name in ("utf-8", stated):
        with contextlib.suppress(LookupError, ValueError):
            charset = _extended(name)
            if charset != "iso8859-1" and _SGF_SYNTAX.encode().decode(charset) == _SGF_SYNTAX:
                data.decode(charset)
                return charset
    return _extended(chardetng_py.detect(data))


def decode(data: bytes, stated: str = "") -> str:
    """Return the text of a file, or of a part of one."""
    data = without_byte_order_mark(data)
    return data.decode(charset_of(data, stated), errors="replace")


def without_byte_order_mark(data: bytes) -> bytes:
    """Return a file that starts with a byte-order mark as plain UTF-8, and any other as it is."""
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return data.decode("utf-32", errors="replace").encode()
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", errors="replace").encode()
    return data.removeprefix(codecs.BOM_UTF8)


def _extended(name: str) -> str:
    charset = codecs.lookup(name).name
    return _EXTENSIONS.get(charset, charset)
