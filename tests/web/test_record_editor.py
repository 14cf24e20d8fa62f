"""Editing a record, with undo and redo, and the picture of its variations."""

import itertools
import random

import pytest
from helpers import points, tree_of
from sgfmill import sgf

from kosumi import KosumiError
from kosumi.web import record_editor, variation_tree
from kosumi.web.record_editor import RecordEditor
from kosumi.web.variation_tree import layout_of, tree_view

FORKED = "(;SZ[5]XY[kept];B[cc](;W[bb];B[dd])(;W[db]C[side]))"


def state_of(editor):
    return editor.tree.as_sgf(), editor.node.route(), str(editor.game)


def edit_at_random(editor, rng):
    point = rng.choice(points(5))
    rng.choice(
        [
            lambda: editor.play(point),
            lambda: editor.play(point, rng.choice(points(5))),
            lambda: editor.place(point, rng.choice(["black", "white"])),
            lambda: editor.mark(point, rng.choice(["square", "letter"])),
            lambda: editor.set_rules(rng.randrange(9), "aga"),
            editor.swap_turn,
            editor.remove,
        ]
    )()


@pytest.mark.parametrize("record", [FORKED, "(;SZ[5])"])
def test_undo_and_redo_pass_through_every_version_and_a_refused_edit_is_none(record):
    editor, rng, before_edits = RecordEditor(tree_of(record)), random.Random(1), []
    for _ in range(40):
        editor.step(rng.choice([-2, 0, 0, 0, 1]))
        before = state_of(editor)
        try:
            edit_at_random(editor, rng)
        except KosumiError:
            assert state_of(editor) == before
        assert editor.layout == layout_of(editor.tree.root)
        before_edits += [before] * (editor.tree.as_sgf() != before[0])
    last = state_of(editor)
    for before in before_edits[::-1]:
        editor.undo()
        assert state_of(editor) == before
    assert (editor.can_undo, len(before_edits) > 20) == (False, True)
    while editor.can_redo:
        editor.redo()
    assert state_of(editor) == last


def test_a_new_edit_ends_redo_but_following_a_move_does_not():
    editor = RecordEditor(tree_of(FORKED))
    editor.play("A1")
    editor.undo()
    editor.play("C3")
    assert editor.can_redo
    editor.play("A1")
    assert not editor.can_redo


def test_a_comment_typed_in_one_go_is_one_edit_and_keeps_sgfs_special_characters():
    editor, text = RecordEditor(tree_of(FORKED)), "a [ko] \\ 本手\nsecond line"
    for length in (1, 7, len(text)):
        editor.set_comment(editor.node, text[:length])
    assert sgf.Sgf_game.from_bytes(editor.tree.as_sgf()).get_root().get("C") == text
    editor.undo()
    assert (editor.node.comment, editor.can_undo) == ("", False)
    editor.set_comment(side := editor.tree.node_at([0, 1]), " ")
    assert "C" not in side.properties


def test_the_history_forgets_its_oldest_edits_to_stay_small(monkeypatch):
    monkeypatch.setattr(record_editor, "_HISTORY_BYTES", 100)
    editor = RecordEditor(tree_of("(;SZ[5])"))
    for move in points(5)[:5]:
        editor.play(move)
    while editor.can_undo:
        editor.undo()
    assert len(editor.game.moves) == 3


def test_a_study_opens_on_its_set_up_position_unless_the_root_has_something_to_show():
    assert RecordEditor(tree_of("(;SZ[5];AB[aa];W[bb])")).game.stone_at("A5") == "black"
    assert RecordEditor(tree_of("(;SZ[5]C[Read me];AB[aa];W[bb])")).node.comment == "Read me"


def test_moves_tried_in_a_problem_can_be_stepped_through_but_are_not_its_main_line():
    editor = RecordEditor(tree_of("(;SZ[5]AB[aa]AW[ee])"))
    editor.play("B2", "C3")
    editor.step(-9)
    editor.step(9)
    assert (len(editor.game.moves), editor.tree.record.moves) == (2, [])


def test_no_nodes_of_a_tree_overlap_and_the_main_line_is_the_top_row():
    tree, rng = tree_of("(;SZ[19])"), random.Random(2)
    for point in points(19)[:150]:
        tree.add_move(rng.choice(list(tree.nodes.values())[-12:]), "black", point)
    view = {each["node"]: each for each in tree_view(layout_of(tree.root), tree.root)}
    places = {each["at"] for each in view.values()}
    assert len(places) == len(tree.nodes)
    assert [view[node.number]["at"] for node in tree.root.onward()] == list(
        zip(range(len(list(tree.root.onward()))), itertools.repeat(0))
    )
    for each in list(view.values())[1:]:
        (column, row), (parent_column, parent_row) = each["at"], each["from"]
        assert (column, row >= parent_row) == (parent_column + 1, True)
        if parent_row:  # Only a stroke from the main line may pass other lines.
            assert not places & {(parent_column, between) for between in range(parent_row + 1, row)}


def test_many_short_variations_share_the_rows_near_the_main_line():
    tree = tree_of("(;SZ[19]" + ";B[];W[]" * 30 + ")")
    for node in list(tree.root.onward())[:-1:2]:
        for point in ("A1", "A2", "A3", "A4"):
            node = tree.add_move(node, "black", point)
    places = layout_of(tree.root).values()
    assert (len(set(places)), max(row for _, row in places)) == (len(tree.nodes), 3)


def test_of_a_huge_tree_only_the_nodes_near_the_present_one_are_sent(monkeypatch):
    monkeypatch.setattr(variation_tree, "MOST_NODES", 5)
    tree = tree_of("(;SZ[5]" + ";B[];W[]" * 20 + ")")
    assert sorted(each["at"][0] for each in tree_view(layout_of(tree.root), tree.nodes[30])) == [
        *range(28, 33)
    ]
