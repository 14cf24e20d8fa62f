"""A record as a tree of moves."""

import pytest
from helpers import tree_of

from kosumi import KosumiError
from kosumi.records.sgf import write_sgf

FORKED = "(;SZ[9]XY[kept]C[root];B[ee](;W[cc];B[gg])(;W[gc]C[side];AB[aa];B[bb]))"


@pytest.mark.parametrize(
    ("header", "komi"), [("KM[7.5]", 0.5), ("AP[foxwq]KM[375]RU[Chinese]", 0), ("", 7.5)]
)
def test_a_komi_overrules_the_record_and_a_guess_at_its_rules_stands(header, komi):
    tree = tree_of(f"(;SZ[19]{header};B[pd];W[dd])")
    tree.set_komi_and_rules(komi, None)
    for each in (tree, tree_of(tree.as_sgf())):
        assert (each.record.komi, each.rules.scoring) == (komi, "area")


def test_a_fox_game_without_komi_has_none_at_any_move():
    tree = tree_of("(;AP[foxwq]SZ[9]KM[0]HA[1]RU[Japanese];B[ee];W[cc];B[gg])")
    assert {game.komi for _, game in tree.positions()} == {0.5}


def test_ing_rules_survive_saving():
    tree = tree_of("(;SZ[9]RU[GOE]KM[8];B[ee])")
    assert tree_of(write_sgf(tree.game_at(tree.root))).rules == tree.rules


def test_a_tree_is_written_as_it_was_read():
    tree = tree_of(FORKED)
    assert tree.as_sgf() == tree.copy().as_sgf()
    assert b"XY[kept]" in tree.as_sgf()
    side = tree.root.children[0].children[1]
    *_, end = side.onward()
    assert (side.comment, tree.game_at(end).stone_at("A9")) == ("side", "black")


@pytest.mark.parametrize(
    "record",
    [
        FORKED,
        "(;SZ[9]B[ee];B[cc];W[];C[no move];W[gg];AE[ee];B[aa])",
        "(;SZ[9]HA[2];B[cc];B[gg];W[ee];B[ec];W[eg];B[aa];W[ab];B[ii];W[ba])",
        "(;SZ[9]HA[2];W[ee];B[ec])",
    ],
)
def test_walking_a_line_gives_the_positions_of_a_fresh_replay(record):
    tree = tree_of(record)
    positions = list(tree.positions())
    assert len(positions) == 1 + sum(node.is_move for node in tree.root.onward())
    for node, game in positions:
        fresh = tree.game_at(node)
        assert (str(game), game.to_play, game.handicap) == (
            str(fresh),
            fresh.to_play,
            fresh.handicap,
        )
    assert str(game) == str(tree.record.replay(tree.rules, 0))


def test_a_record_nested_as_deep_as_ogs_nests_it_needs_no_recursion():
    tree = tree_of("(;SZ[9]" + "(;B[](;W[]" * 2000 + ")" * 4001)
    assert len(tree.copy().nodes) == 4001


def test_placed_stones_share_one_node_and_cannot_smother_a_chain():
    tree = tree_of(FORKED)
    node = tree.place(tree.place(tree.root, "A2", "white"), "B1", "white")
    before = tree.as_sgf()
    with pytest.raises(KosumiError, match="no liberties"):
        tree.place(node, "A1", "black")
    assert (tree.as_sgf(), node.parent) == (before, tree.root)
    game = tree.game_at(tree.swap_turn(tree.place(node, "B1", None)))
    assert (game.setup, game.to_play) == ([("white", "A2")], "white")


def test_nodes_without_a_move_do_not_replay_the_game(monkeypatch):
    tree = tree_of("(;SZ[9];B[ee]" + ";C[x];PL[B];AW[aa];AE[aa];W[]" * 200 + ";B[cc])")
    replay, replays = tree.game_at, []
    monkeypatch.setattr(tree, "game_at", lambda node: replays.append(node) or replay(node))
    assert len(list(tree.positions())) == 203
    assert len(replays) == 2  # They are the first position and the last.


@pytest.mark.parametrize(
    "nodes",
    [
        ";B[ba];W[aa];B[ab];C[x];AW[ee][ed];AE[ed];W[cc];AB[gg]B[gh];B[hh];AE[ba]PL[B]",
        "HA[2];C[x];B[gc];W[];B[cg];W[ee];C[x];B[aa];W[bb];B[cc]",
        "AP[foxwq]HA[0];AB[gc];AB[cg];W[ee];B[aa];W[bb];B[cc];W[dd];B[ff]",
    ],
)
def test_each_position_is_that_of_a_replay_from_the_root(nodes):
    def facts(game):
        return str(game), game.to_play, game.handicap, game.prisoners("black"), game.score()

    tree = tree_of(f"(;SZ[9]RU[Chinese]{nodes})")
    for node, game in tree.positions():
        assert facts(game) == facts(tree.game_at(node))


def test_the_record_follows_every_edit_of_the_main_line():
    tree = tree_of(FORKED)
    first = tree.root.children[0]
    tree.remove(first.children[0])
    assert (len(tree.record.moves), list(tree.record.edits)) == (3, [2])
    tree.mark_end(first)
    tree.root.write(KM="3.5")
    assert (len(tree.record.moves), tree.record.komi) == (1, 3.5)
    tree.add_move(first.children[0], "white", "A1")
    assert tree.record == tree_of(tree.as_sgf()).record


def test_a_route_finds_its_node_again_in_the_saved_tree():
    tree = tree_of(FORKED)
    route = tree.add_move(tree.root.children[0].children[1], "black", "J1").route()
    again = tree_of(tree.as_sgf())
    assert again.move_at(again.node_at(route)) == ("black", "J1")
    assert again.node_at([0, 1, 7, 0]).comment == "side"


def test_the_node_after_so_many_moves_is_that_of_the_position():
    tree = tree_of("(;SZ[9];AB[aa];B[ee];C[x];W[cc];B[gg];AE[aa])")
    nodes = [node for node, _ in tree.positions()]
    assert [tree.node_after(n) for n in range(-1, 5)] == [nodes[0], *nodes, nodes[-1]]


def test_each_game_of_a_merged_tree_has_its_own_players():
    tree = tree_of("(;SZ[9];B[ee](;PW[Ann]WR[3k]W[cc])(;W[gc];B[aa]PW[Bo]))")
    side = tree.root.children[0].children[1]
    assert (tree.players["white"], tree.players_at(side)["white"]) == ("Ann 3k", "Bo")
