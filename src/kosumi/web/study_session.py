"""A record being studied: a place in its tree, live analysis there, and the main line's review."""

import contextlib
import dataclasses
import time
from collections.abc import Callable

from kosumi.analysis.position import PositionAnalysis
from kosumi.base.errors import KosumiError
from kosumi.game.game import Game, position_of
from kosumi.game.notation import COLOUR_NAMES, parse_colour
from kosumi.mcts.settings import Stop
from kosumi.records.tree import MoveTree, SgfNode
from kosumi.review import annotation, insight
from kosumi.review.graph import graph_of
from kosumi.review.review import DEEPER, LONGEST_GAME, USUAL_VISITS, Review, standing, weigh
from kosumi.web.messages import Message
from kosumi.web.room import Desk, Room, board_view

EMPTY_BOARD = "A study from the empty board"  # The name of one whose main line may grow.

_FIRST_LOOK = 150  # Visits that the position on the board gets before the review goes on.
_ENOUGH = 20_000  # Visits, after which the fan may rest.
_SLICE = 0.25  # Seconds between reports.
_MOVES_SHOWN = 6
_LEAST_SHARE = 0.02  # Of the best move's visits, for another to be shown.


@dataclasses.dataclass
class _Work:
    """What has been found at one step."""

    visits: int = 0
    analysis: Message | None = None
    opinions: dict[str, Message] = dataclasses.field(default_factory=dict)
    verdict: Message | None = None


class Study(Room):
    def __init__(self, desk: Desk, tree: MoveTree) -> None:
        desk.model.check_size(tree.record.size)
        self._desk, self._tree = desk, tree
        self._review = Review(tree)
        annotation.restore(tree, self._review)
        self._review_shown_at = 0.0  # 0 if the page lacks the latest.
        self._analyses, self._looks_inside = True, False
        self._puzzle: SgfNode | None = None  # Where the user is trying a position again.
        self._can_grow = not tree.record.moves or tree.root.text("GN") == EMPTY_BOARD
        self._go(tree.root)

    @property
    def game(self) -> Game:
        """As it stands on the board."""
        return self._game

    def view(self) -> Message:
        tree, node, line = self._tree, self._node, self._node.path()
        main_line, book = set(tree.root.onward()), self._desk.book
        return board_view(self._game) | {
            "room": "study",
            "players": tree.players,
            "facts": [fact for key in ("EV", "DT", "RE") if (fact := tree.fact(key))],
            "guesses": tree.guesses,
            "markup": tree.markup_at(node),
            "number": sum(each.is_move for each in line),
            "fork": sum(each.is_move for each in line if each in main_line),
            "is_main_line": node in main_line,
            "is_root": node is tree.root,
            "is_last": not node.children or node.children[0].is_end_mark,
            "comment": node.comment,
            "branches": [[s.number, self._name(s)] for s in node.children if not s.is_end_mark],
            "analyses": self._analyses,
            "looks_inside": self._looks_inside and not self._puzzle,
            "is_puzzle": node is self._puzzle,
            "is_attempt": self._is_attempt,
            "verdict": self._work.verdict,
            "analysis": self._work.analysis if self._shows_analysis else None,
            "opinions": self._work.opinions,
            "book": book.page(position_of(self._game).board) if book and not self._puzzle else None,
        }

    def saved(self) -> bytes:
        annotation.store(self._tree, self._review)
        return self._tree.as_sgf()

    def exported(self) -> bytes:
        return annotation.annotated(self._tree, self._review)

    # Moving about.

    def do_go(self, node: int) -> None:
        if node not in self._tree.nodes:
            raise KosumiError("the record has no such position")
        self._go(self._tree.nodes[node])

    def do_walk(self, by: int) -> None:
        line = self._node.path()
        place = len(line) - 1
        line[place:] = self._node.onward()
        self._go(line[max(0, min(place + by, len(line) - 1))])

    def do_sidestep(self, by: int) -> None:
        """To another variation of the last move."""
        if parent := self._node.parent:
            others = [node for node in parent.children if not node.is_end_mark]
            if by < 0:
                others.reverse()
            place = others.index(self._node)
            for node in others[place + 1 :] + others[:place]:
                with contextlib.suppress(KosumiError):  # Its move is illegal.
                    return self._go(node)

    def do_seek(self, number: int) -> None:
        """To the main line, after so many moves."""
        self._go(self._review.nodes[max(0, min(number, len(self._review.moves)))])

    def do_retry(self, number: int) -> None:
        """To the position before that move, with the answer hidden."""
        self.do_seek(number - 1)
        self._puzzle = self._node

    # Changing the record.

    def do_play(self, move: str) -> None:
        self._game.copy().play(move)
        if len(self._game.moves) >= LONGEST_GAME:
            raise KosumiError(f"a study takes at most {LONGEST_GAME:,} moves in a line")
        known = len(self._tree.nodes)
        self._add(lambda: self._tree.add_move(self._node, self._game.to_play, move))
        if len(self._tree.nodes) > known:
            self._note_change(self._node)

    def do_place(self, point: str, colour: str) -> None:
        """A stone of that colour is taken off again."""
        stone = COLOUR_NAMES[parse_colour(colour)]
        is_there = self._game.stone_at(point) == stone
        self._add(lambda: self._tree.place(self._node, point, None if is_there else stone))
        self._note_change(self._node)

    def do_swap_turn(self) -> None:
        self._add(lambda: self._tree.swap_turn(self._node))
        self._note_change(self._node)

    def do_set_terms(self, komi: float | int, rules: str) -> None:
        self._tree.set_terms(komi, rules)
        self._go(self._node)
        self._note_change(self._tree.root)

    def do_remove(self) -> None:
        """The last move, with all that follows it."""
        doomed = self._node
        if doomed.parent:
            was_main = doomed in self._tree.root.onward()
            self._tree.remove(doomed)
            self._go(doomed.parent)
            self._note_change(doomed.parent if was_main else doomed)

    # What is shown.

    def do_analyse(self, on: bool) -> None:
        self._analyses, self._puzzle = on, None

    def do_look_inside(self, on: bool) -> None:
        self._looks_inside = on

    def do_review_again(self) -> None:
        self._review, self._review_shown_at = Review(self._tree), 0.0

    def think(self, stop: Stop) -> bool:
        review, work = self._review, self._work
        is_live = self._shows_analysis and work.visits < _ENOUGH
        if not self._review_shown_at:
            self._show_review()
        elif self._is_attempt and not work.verdict:
            self._judge_attempt(stop)
        elif not review.has_graph:
            self._review_on(stop)
        elif self._looks_inside and (parts := [p for p in insight.PARTS if p not in work.opinions]):
            self._ask(parts[0], stop)
        elif is_live and (review.is_finished or work.visits < _FIRST_LOOK):
            self._analyse(stop)
        elif not review.is_finished:
            self._review_on(stop)
        else:
            return False
        return True

    def _analyse(self, stop: Stop) -> None:
        game, work = self._game, self._work
        result = self._desk.search.run(game, _ENOUGH, _SLICE if work.visits else _SLICE / 3, stop)
        if stop():
            return
        least = _LEAST_SHARE * result.moves[0].visits
        fields = ("move", "visits", "win_rate", "lead", "variation")
        moves = [move for move in result.moves[:_MOVES_SHOWN] if move.visits >= least]
        if not work.analysis:
            ownership = PositionAnalysis(game, self._desk.model).ownership
            work.analysis = {"ownership": ownership.astype(float).round(2).ravel().tolist()}
        work.visits = result.visits
        work.analysis = work.analysis | standing(game, result)._asdict()
        work.analysis["moves"] = [{name: getattr(m, name) for name in fields} for m in moves]
        self._desk.send({"analysis": work.analysis})

    def _ask(self, part: str, stop: Stop) -> None:
        opinion = insight.PARTS[part](self._desk.search, self._game, stop)
        if not stop():
            self._work.opinions = self._work.opinions | {part: opinion._asdict()}
            self._desk.send({"opinions": self._work.opinions})

    def _judge_attempt(self, stop: Stop) -> None:
        assert self._puzzle
        game, visits = self._tree.game_at(self._puzzle), DEEPER * USUAL_VISITS
        verdict = weigh(self._desk.second_search, game, self._name(self._node), 0, visits, stop)
        if not stop():
            self._work.verdict = vars(verdict)
            self._desk.send({"view": self.view()})

    def _review_on(self, stop: Stop) -> None:
        review, had_graph = self._review, self._review.has_graph
        review.go_on(self._desk.second_search, stop)
        self.has_changed |= review.is_finished
        is_news = review.is_finished or review.has_graph != had_graph
        if is_news or time.monotonic() > self._review_shown_at + _SLICE:
            self._show_review()

    def _show_review(self) -> None:
        review, self._review_shown_at = self._review, time.monotonic()
        shown = {"graph": graph_of(review), "length": len(review.moves)}
        shown |= {"share_done": review.share_done, "has_graph": review.has_graph}
        self._desk.send({"review": shown | {"mistakes": [*map(vars, review.mistakes)]}})

    def _add(self, make: Callable[[], SgfNode]) -> None:
        """A record's own main line does not grow: what follows its end is a variation."""
        end = self._node
        is_at_end = not (self._can_grow or end.children) and end in self._tree.root.onward()
        node = make()
        if is_at_end and node is not end:
            self._tree.mark_end(end)
        self._go(node)

    def _go(self, node: SgfNode) -> None:
        node = node.parent if node.is_end_mark and node.parent else node
        self._game, self._node, self._work = self._tree.game_at(node), node, _Work()
        if self._puzzle not in (node, node.parent):
            self._puzzle = None

    def _note_change(self, node: SgfNode) -> None:
        """A new main line needs a new review."""
        self.has_changed = True
        if node in self._tree.root.onward():
            self.do_review_again()

    def _name(self, node: SgfNode) -> str:
        """Its move, or "" if it has none that can be read."""
        with contextlib.suppress(KosumiError):
            return played[1] if (played := self._tree.move_at(node)) else ""
        return ""

    @property
    def _is_attempt(self) -> bool:
        return bool(self._puzzle and self._node.parent is self._puzzle and self._node.is_move)

    @property
    def _shows_analysis(self) -> bool:
        return self._analyses and not self._puzzle
