"""A tolerant parser of SGF, which repairs the flaws of real files in the one pass that reads them.

Valid SGF is read as the FF[4] standard says. A repair that could change the game comes with a
warning, and text that looks like moves is never dropped without a warning or an error.
docs/records.md lists the repairs. The parser never recurses, and its time is linear in its input.
"""

import contextlib
import itertools
import re
import string
from collections.abc import Iterator

from kosumi.base.errors import KosumiError, RecordError
from kosumi.game.game import MOST_MOVES
from kosumi.records.sgf import Node, ParsedGame, Tree, line_tree, main_line, point_value
from kosumi.records.sgf_collection import (
    HEADER_KEYS,
    OPENING,
    SPACE,
    open_brackets,
    split_collection,
)

MOST_DEPTH = 2 * MOST_MOVES  # OGS nests each move in the one before.
MOST_TOKENS = 2_000_000  # Nodes, values and brackets in one game.

_GAME_OR_FRAGMENT = re.compile(
    OPENING + rb"|(?P<fragment>[;\]]%b(?:[A-Z]{1,2}|Black|White)\s*+\[)" % SPACE
)
# What may follow a value in valid SGF.
_SYNTAX = rb"%b(?:[;()\[]|[A-Za-z]++\s*+\[|\Z)" % SPACE
_TOKEN = re.compile(
    # Most of a file is nodes that hold one move and nothing else. A run of them is one token.
    SPACE
    + rb"(?:(?P<moves>(?:;[BW]\[[a-z]{2}\]\s*+(?=;)){1,99}+)"
    + rb"|(?P<node>;%b)?(?P<name>[A-Za-z]*+)\s*+\[" % SPACE
    + rb"(?:(?P<plain_value>[^\\\[\]]*+)\](?=%b))?" % _SYNTAX
    + rb"|(?P<sign>[;()]|[A-Za-z]++|[^A-Za-z;()\[\\]++|\\))"
)
_UP_TO_BRACKET = re.compile(rb"(?:[^\\\]]++|\\.)*+\]", re.DOTALL)
# After a ']' that may close a '[' in the text, as in "ann [3k]: hi", the test is stricter.
_SURE_SYNTAX = re.compile(
    rb"(?:[\s;()]++|\\[rnt])*+(?:(?:[A-Z]*+\s*+|[A-Z][A-Za-z]++)\[(?![\w?* ]{1,9}\]:)|\Z)"
)
_LIKELY_SYNTAX = re.compile(_SYNTAX)
_PROPERTY = re.compile(rb"(?<![A-Za-z])[A-Z]{1,2}\[")
_NODE = re.compile(rb";%b[A-Z]{1,2}\s*+\[" % SPACE)
# The end of a value that has lost its ']', and so has run on into a move or a fact of the game.
_RUN_ON = re.compile(rb"(?<![A-Z])(?:A?[BW]\[(?:[a-z]{2})?|(?:SZ|KM|HA)\[[\d.]+)\Z")
_NEXT_MOVE = re.compile(rb"(?:[\s()]|\\[rnt]){0,99};%b([BW])\[" % SPACE)
_LOOSE_MOVE = re.compile(rb"[BW]\[[a-z]{2}\]")
_CLOSING = re.compile(rb"%b\)" % SPACE)

_MOVE_KEYS = frozenset(["B", "W"])
_POINT_KEYS = _MOVE_KEYS | {"AB", "AW", "AE"}
_KEYS_WITHOUT_TEXT = _POINT_KEYS | {"GM", "FF", "SZ", "HA", "KM", "PL", "BL", "WL"}
_LOWER_CASE = string.ascii_lowercase.encode()
_STANDARD_POINTS = {b"", *map(bytes, itertools.product(_LOWER_CASE, repeat=2))}


def has_sgf(data: bytes) -> bool:
    """Return whether an SGF game seems to start anywhere in `data`."""
    return bool(re.search(OPENING, data))


def read_sgf(data: bytes) -> Iterator[ParsedGame | RecordError]:
    """Yield each game of a file, or the reason why it cannot be read. Games are parsed lazily."""
    for text in split_collection(data):
        yield from _Parser(text).games()


class _Parser:
    """Reads one piece of a collection: usually one game, with any text that follows it."""

    def __init__(self, text: bytes) -> None:
        self._text, self._at = text, 0
        self._spare_closings = -open_brackets(text)
        # The rest describes the game that is being read.
        self._branches: list[Tree] = []  # The variations that are open, the innermost last.
        self._node: Node | None = None  # It is None just after a round bracket.
        self._key = ""  # The property that the next value would belong to.
        self._odd_points: list[tuple[Node, str]] = []  # Properties for `_repair_points` to check.
        self._warnings: dict[str, str] = {}  # Each kind of flaw is reported once.

    def games(self) -> Iterator[ParsedGame | RecordError]:
        """Yield each game. SGF that lies outside any game is parsed too, and counts as an error."""
        found = _GAME_OR_FRAGMENT.search(self._text)
        while start := found:
            self._at = start.start() + 1
            try:
                tree = self._parse_game()
            except RecordError as error:
                yield error
                return
            found = _GAME_OR_FRAGMENT.search(self._text, self._at)
            end = found.start() if found else len(self._text)
            if (found and found["fragment"]) or _LOOSE_MOVE.search(self._text, self._at, end):
                self._warn("what follows its closing ')' was not read as part of it", self._at - 1)
            if start["fragment"]:
                yield RecordError(
                    f"the SGF at {self._quote(start.start())} belongs to no game: before it, "
                    "a '(' is missing or a ')' is one too many"
                )
            else:
                yield ParsedGame(tree, list(self._warnings.values()))

    def _parse_game(self) -> Tree:
        """Read from just after a game's opening bracket to just after its closing one."""
        root = line_tree([])
        self._branches, self._node, self._key = [root], None, ""
        self._warnings, self._odd_points, tokens = {}, [], 0
        while self._branches and (token := _TOKEN.match(self._text, self._at)):
            self._at = token.end()
            if (tokens := tokens + 1) > MOST_TOKENS:
                raise RecordError(f"it has over {MOST_TOKENS:,} nodes and values, the limit")
            if token["moves"]:
                nodes = [{chr(move[0]): [move[2:4]]} for move in token["moves"].split(b";")[1:]]
                self._line_at(token).extend(nodes)
                tokens += len(nodes)
            elif token["name"] is not None:
                self._read_property(token)
            else:
                self._read_sign(token)
        if self._branches:
            self._warn("its closing ')' is missing, so it may be cut short")
        elif _CLOSING.match(self._text, self._at):
            self._warn("it has a ')' too many, so its variations may be misread")
        while self._branches:
            self._close_variation()
        if self._warnings and not any(main_line(root)):
            raise RecordError("not valid SGF: " + next(iter(self._warnings.values())))
        if self._odd_points:
            self._repair_points(root)
        return root

    def _read_property(self, token: re.Match[bytes]) -> None:
        """Read one value. A value without a name before it belongs to the last property."""
        name, node = token["name"], self._node
        if name or token["node"]:  # Old files spell names out, as in "SiZe". The capitals count.
            self._key = (name.translate(None, _LOWER_CASE) or name.upper()).decode()[:64]
        key = self._key
        if token["node"] or node is None:
            node = self._add_node(token)
        elif name and key in _MOVE_KEYS and len(node.get("B") or node.get("W", [])) == 1:
            self._warn("a ';' is missing between two moves", token.start())
            node = self._add_node(token)
        if (value := token["plain_value"]) is None:
            value = self._read_value(key)
        if not key:
            self._warn("a value without a property was skipped", token.start())
            return
        node.setdefault(key, []).append(value)
        if key in _POINT_KEYS and (value not in _STANDARD_POINTS or len(node[key]) == 2):
            self._odd_points.append((node, key))

    def _read_sign(self, token: re.Match[bytes]) -> None:
        """Act on a semicolon, a round bracket, or text that has no place in SGF."""
        sign, self._key = token["sign"], ""
        if sign == b";":
            self._add_node(token)
        elif sign == b"(":
            if len(self._branches) >= MOST_DEPTH:
                raise RecordError(f"it has too many variations: over {MOST_DEPTH:,} deep")
            self._branches.append(_add_variation(self._branches[-1]))
            self._node = None
        elif sign != b")":
            if re.search(rb"[\w\]\x80-\xff]", sign):  # Mere punctuation is not worth a warning.
                self._warn("text that is not SGF was skipped", token.start("sign"))
        elif len(self._branches) == 1 and self._game_goes_on():
            self._spare_closings -= 1
            self._warn("a ')' in the middle of the game was skipped", token.start("sign"))
        else:
            self._close_variation()

    def _add_node(self, token: re.Match[bytes]) -> Node:
        self._node = {}
        self._line_at(token).append(self._node)
        return self._node

    def _line_at(self, token: re.Match[bytes]) -> list[Node]:
        """Return the sequence of nodes to which the node that starts at `token` belongs."""
        if self._branches[-1].children:
            # This line becomes one more variation, which the bracket of its parent will close.
            self._warn("moves follow a variation, and were read as another one", token.start())
            self._branches[-1] = _add_variation(self._branches[-1])
        return self._branches[-1].sequence

    def _close_variation(self) -> None:
        """End the innermost variation. An empty one is dropped, unless it is the whole game."""
        closed, self._node = self._branches.pop(), None
        if not closed.sequence and self._branches:
            self._branches[-1].children.pop()
        elif not closed.sequence:
            closed.sequence.append({})

    def _game_goes_on(self) -> bool:
        """Return whether the ')' just read, which would end the game, is a stray one.

        It is if the text has a ')' to spare, the game has a header, and what follows is the other
        player's move. A next game would begin with a header too.
        """
        more = self._spare_closings > 0 and _NEXT_MOVE.match(self._text, self._at)
        nodes = self._branches[0].sequence
        if not more or not nodes or nodes[0].keys().isdisjoint(HEADER_KEYS):
            return False
        return more[1].decode() not in (self._node or {})

    def _read_value(self, key: str) -> bytes:
        """Read a value that has brackets or escapes in it, or that is not followed by SGF.

        Many programs fail to escape ']' in comments and names. So a text goes on past each ']'
        that SGF does not follow, but it never takes in another node.
        """
        text, start = self._text, self._at
        if not (part := _UP_TO_BRACKET.match(text, start)):
            raise RecordError(f"the record is cut short in the value at {self._quote(start - 1)}")
        parts, has_brackets = [part[0][:-1]], False
        while key not in _KEYS_WITHOUT_TEXT:
            is_open = parts[-1].rfind(b"[") > parts[-1].rfind(b"]")
            has_brackets |= is_open
            if (_SURE_SYNTAX if is_open else _LIKELY_SYNTAX).match(text, part.end()):
                break
            more = _UP_TO_BRACKET.match(text, part.end())
            if not more or (_NODE if has_brackets else _PROPERTY).search(more[0]):
                break
            part = more
            parts.append(part[0][:-1])
        self._at = part.end()
        if run_on := _RUN_ON.search(parts[-1]):
            kept = parts[-1][: run_on.start()].rstrip(b"();" + string.whitespace.encode())
            if (len(kept) - len(kept.rstrip(b"\\"))) % 2:
                kept = kept[:-1]
            self._at -= len(parts[-1]) - len(kept) + 1
            parts[-1] = kept
            self._warn("a ']' is missing", self._at)
        return b"\\]".join(parts)

    def _repair_points(self, root: Tree) -> None:
        """Rewrite the moves and set-up stones in `_odd_points` as standard points."""
        line = main_line(root)
        size = next((node["SZ"][0] for node in line if "SZ" in node), b"19").partition(b":")[0]
        size_number = int(size) if len(size) < 9 and size.strip().isdigit() else 19
        for node, key in {(id(node), key): (node, key) for node, key in self._odd_points}.values():
            node[key] = [self._standard_point(value, size_number) for value in node[key]]
        first = next((node for node in line if not _MOVE_KEYS.isdisjoint(node)), {})
        if any(len(first.get(key, [])) > 1 for key in _MOVE_KEYS):  # A game forked on OGS.
            self._warn("the first move has several points, which were read as set-up stones")
            for key in _MOVE_KEYS.intersection(first):
                first.setdefault(f"A{key}", []).extend(first.pop(key))

    def _standard_point(self, value: bytes, size: int) -> bytes:
        """Return the point in SGF's letters, or as it is if it is not understood."""
        word = b"".join(value.split())
        if size > len(_LOWER_CASE):  # On such boards, capitals are further lines.
            return word
        if re.fullmatch(rb"[A-Za-z]\d\d?|(?i:pass)", word):
            with contextlib.suppress(KosumiError):
                point = point_value(word.decode(), min(size, 19)).encode()
                if point:
                    self._warn("points such as Q16 were read with no column I, as in GTP")
                return point
        return word.lower() if re.fullmatch(rb"[A-Za-z:]*", word) else value

    def _warn(self, flaw: str, at: int | None = None) -> None:
        if flaw not in self._warnings:
            self._warnings[flaw] = flaw if at is None else f"{flaw}, at {self._quote(at)}"

    def _quote(self, at: int) -> str:
        return repr(self._text[at : at + 20].decode(errors="ignore").strip())


def _add_variation(parent: Tree) -> Tree:
    """Give `parent` a new last variation, with no nodes yet, and return it."""
    if not parent.sequence:
        parent.sequence.append({})
    parent.children.append(line_tree([]))
    return parent.children[-1]
