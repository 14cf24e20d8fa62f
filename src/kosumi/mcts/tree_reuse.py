"""Tree reuse: the subtree of the move that was played becomes the tree of the next search.

It keeps its statistics, and the rest of the tree is discarded (Silver et al. 2016, Methods, "Search
algorithm"). That is also what makes it worthwhile to ponder on the opponent's time.
"""

import numpy as np

from kosumi.game.game import Game, Position
from kosumi.game.notation import parse_move
from kosumi.mcts.tree import NO_NODE, Tree, edge_of


def reusable_node(tree: Tree, before: Position, game: Game, now: Position) -> int:
    """Return the expanded node for `now`, the position of `game`, in the tree grown for `before`.

    Return NO_NODE unless the game has simply gone on since then, with the players taking turns.
    """
    is_same_game = (before.rules.item(), before.board.width) == (now.rules.item(), game.size)
    if not (is_same_game and np.array_equal(before.history, now.history[: len(before.history)])):
        return NO_NODE
    moves = game.moves[len(before.history) - 1 :]
    turns = [colour == "black" for colour, _ in moves] + [game.to_play == "black"]
    if turns != [(before.board.to_play + ply) % 2 == 1 for ply in range(len(turns))]:
        return NO_NODE
    nodes, number = tree.nodes, int(tree.roots[0].node)
    for _, name in moves:
        parent, move = nodes[number], parse_move(name, game.size)
        number = int(parent.first_child)
        while number != NO_NODE and edge_of(tree, parent, nodes[number]).move != move:
            number = int(nodes[number].sibling)
    return number if nodes[number].edge_count else NO_NODE
