"""Problem files: records that set up a problem, and hold its solution as their moves.

SGF has no one way to say which lines are right, so these are tried in order.

1. A comment or a node's name says so, as "RIGHT" does on goproblems.com and "Correct" elsewhere.
2. One of the solver's moves is marked as good, with TE.
3. Some lines are marked as wrong, by such a word or by BM, and the others are right.
4. The main line is right, and so is any line in which only the opponent leaves it.
"""

import contextlib
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from kosumi.base.errors import KosumiError
from kosumi.game.notation import Colour, move_name
from kosumi.game.problem import grown, is_local, mask_of, names_of, problem_in, recognise_problem
from kosumi.records.tree import MoveTree, SgfNode

_LONGEST_SOLUTION = 60  # A longer main line is a game that began from a set-up position.
_LONGEST_UNMARKED = 40
_FEWEST_STONES = 5  # An ancient Chinese game begins with four.
_NO_NAMES = ("", "black", "white", "黑", "白", "黒", "흑", "백")
# A sentence must begin with the word, since comments also say "not correct" or "on the right".
_RIGHT = re.compile(
    r"(?<![A-Z])RIGHT(?! [A-Z])"
    r"|(?i:(?:^|[.!:]\s)\W*(?:(?:also |(?:that|this) is |that's )?correct\b|right\s*(?:[.!]|$)"
    r"|right answer|success\b|solved\b|(?:the )?solution\s*(?:[.!:\d]|$)|正解|正确|정해|정답))",
    re.MULTILINE,
)
_WRONG = re.compile(
    r"WRONG|(?i:(?:^|[.!:]\s)\W*(?:(?:(?:that|this) is |that's )?(?:wrong|incorrect|not correct)\b"
    r"|fail(?:s|ed|ure)?\b|失败|失敗|错误|실패|오답))",
    re.MULTILINE,
)
_KEYWORDS = re.compile(r"(?<![A-Z])RIGHT(?! [A-Z])|CHOICE|FORCE|NOTTHIS")  # Of goproblems.com.


class Attempt(NamedTuple):
    """What a problem file says of a move."""

    verdict: Literal["right", "wrong", "continue"]
    node: SgfNode | None  # The move's node, or None if the file does not have the move.
    reply: SgfNode | None  # The opponent's answer, if the file gives one.
    comment: str


def is_problem_file(tree: MoveTree) -> bool:
    """Return whether a record is a problem with its own solution, and not a game.

    It must set up stones of both colours, and have a few moves and no result. Unless it says
    which line is right, the stones and the moves must keep to one part of the board, and if it
    names two players, a group must be walled in.
    """
    record, start = tree.record, start_of(tree)
    if len({colour for colour, _ in record.setup}) < 2 or len(record.setup) < _FEWEST_STONES:
        return False
    if not 0 < len(record.moves) <= _LONGEST_SOLUTION or record.outcome.winner:
        return False
    if any(node.is_placed_by_user for node in start.path()):
        return False  # The user placed these stones on our board, and has only tried some moves.
    if any(_says(_RIGHT, node) for node in _below(start)):
        return True
    game = tree.game_at(start)
    if len(record.moves) > _LONGEST_UNMARKED or not is_local(game):
        return False
    has_players = all(tree.fact(key).lower() not in _NO_NAMES for key in ("PB", "PW"))
    if has_players and not recognise_problem(game):
        return False
    near = names_of(grown(mask_of(problem_in(game).region, game.size), 2)) | {"pass"}
    return all(move_name(point, game.size) in near for _, point in record.moves)


class Solution:
    """The right and wrong lines of a problem file. It never changes the tree.

    Nodes that are added to the tree later are no part of it.
    """

    def __init__(self, tree: MoveTree) -> None:
        self._tree, self.start = tree, start_of(tree)
        self.colour: Colour = tree.game_at(self.start).to_play
        self.prompt = _comments(*self.start.path())
        self._nodes = set(nodes := list(_below(self.start)))
        self._key = self.colour[0].upper()

        wrong = set[SgfNode]()
        for node in nodes:  # A parent comes before its children.
            is_bad = "BM" in node.properties and self._key in node.properties
            if is_bad or _says(_WRONG, node) or node.parent in wrong:
                wrong.add(node)
        sound = [node for node in nodes if node not in wrong]
        # These are the nodes at which the problem is solved.
        self._goals = {node for node in sound if _says(_RIGHT, node)}
        self._goals = self._ends_after(self._goals, sound)
        if not self._goals:
            good = {n for n in sound if "TE" in n.properties and self._key in n.properties}
            self._goals = self._ends_after(good, sound)
        if not self._goals and wrong:
            self._goals = {node for node in sound if not self._children(node)}
        self._goals = self._goals or self._ends_after({self.start}, nodes)
        self._right = {each for goal in self._goals for each in goal.path()}

    def attempt(self, node: SgfNode, move: str) -> Attempt:
        """Judge the solver's move in the position at `node`."""
        found = [each for each in self._moves_after(node) if self._is_move(each, move)]
        if not found:
            return Attempt("wrong", None, None, "")
        played = next((each for each in found if each in self._right), found[0])
        replies = [each for each in self._moves_after(played) if self._key not in each.properties]
        reply = next((each for each in replies if each in self._right), next(iter(replies), None))
        if played not in self._right:
            *_, end = played.onward()
            return Attempt("wrong", played, reply, _comments(played, reply) or _comments(end))
        goes_on = any(each in self._right for each in self._moves_after(reply or played))
        return Attempt("continue" if goes_on else "right", played, reply, _comments(played, reply))

    def answer(self) -> list[SgfNode]:
        """Return the nodes of the first right line, after the start."""
        line = [self.start]
        while right := [child for child in line[-1].children if child in self._right]:
            line.append(right[0])
        return line[1:]

    def _ends_after(self, marked: set[SgfNode], sound: list[SgfNode]) -> set[SgfNode]:
        """Return the ends of the lines that go on rightly from the marked nodes.

        A mark that has another below it is only on the way. After the last, the solver follows the
        main line, whatever the opponent does.
        """
        on_the_way = {each for node in marked for each in node.path()[:-1]}
        waiting, ends, allowed = list(marked - on_the_way), set(), set(sound)
        while waiting:
            node = waiting.pop()
            children = [each for each in self._children(node) if each in allowed]
            if children and self._key in children[0].properties:
                del children[1:]
            waiting += children
            if not children:
                ends.add(node)
        return ends

    def _children(self, node: SgfNode) -> list[SgfNode]:
        return [child for child in node.children if child in self._nodes]

    def _moves_after(self, node: SgfNode) -> list[SgfNode]:
        """Return the next moves, also those behind nodes that only hold a comment or a name."""
        moves, waiting = [], self._children(node)[::-1]
        while waiting:
            if (child := waiting.pop()).is_move:
                moves.append(child)
            elif not _sets_up(child):
                waiting += self._children(child)[::-1]
        return moves

    def _is_move(self, node: SgfNode, move: str) -> bool:
        with contextlib.suppress(KosumiError):
            return self._tree.move_at(node) == (self.colour, move)
        return False


def start_of(tree: MoveTree) -> SgfNode:
    """Return the last node before the first move that sets stones up, or else the root."""
    start = tree.root
    for node in tree.root.onward():
        if node.is_move:
            break
        start = node if _sets_up(node) else start
    return start


def _sets_up(node: SgfNode) -> bool:
    return bool(node.properties.keys() & {"AB", "AW", "AE"})


def _below(node: SgfNode) -> Iterator[SgfNode]:
    """Yield all that follows a node, each parent before its children."""
    waiting = node.children[::-1]
    while waiting:
        yield (node := waiting.pop())
        waiting += node.children[::-1]


def _says(words: re.Pattern[str], node: SgfNode) -> bool:
    return bool(words.search(node.comment) or words.search(node.text("N")))


def _comments(*nodes: SgfNode | None) -> str:
    """Return the nodes' comments, without the keywords that are meant for programs."""
    texts = (_KEYWORDS.sub("", node.comment).strip() for node in nodes if node)
    return "\n".join(filter(None, texts))
