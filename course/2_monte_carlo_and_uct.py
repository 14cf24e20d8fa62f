# %% [markdown]
# # 2. Monte Carlo and UCT
#
# A chess program judges a position by counting material. In Go nobody found such a formula, because
# a stone's worth depends on whether it will live. In this notebook you judge positions with almost
# no knowledge of Go, by playing them out at random. Then you grow a search tree from those games,
# one simulation at a time. This was the strongest method known before AlphaGo.

# %% tags=["parameters"]
ROLLOUTS = 100  # For each move.
SIMULATIONS = 400

# %%
import math

import numpy as np
from toolbox.checks import check_amaf
from toolbox.drawing import draw_curves
from toolbox.games import outcome, sensible

import kosumi

rng = np.random.default_rng(0)
start = kosumi.Game.from_diagram(
    """
    5 . . . O X
    4 O O O O X
    3 X X X X X
    2 . X . . X
    1 X . X . .
      A B C D E
    """,
    komi=12.5,
    rules="tromp-taylor",
)
start

# %% [markdown]
# Black is to play, and with this komi wins only by killing White's chain. If White gets to play B5,
# that makes two eyes. So B5 wins for Black, and every other move loses. Can random play find that?
#
# ## Rollouts
#
# A **rollout** plays random moves until the game ends. Its result $z$ is 1 for a win and -1 for a
# loss. It needs one piece of knowledge: never fill your own eye, or every chain would die in the
# end. The **Monte Carlo** estimate of a move $a$ in a position $s$ is the mean of $n$ rollouts:
#
# $$Q(s, a) = \frac{1}{n} \sum_{i=1}^{n} z_i$$


# %%
def sensible_moves(game):
    return [game.move_at(index) for index in np.flatnonzero(sensible([game]))] or ["pass"]


def after(game, move):
    game = game.copy()
    game.play(move)
    return game


def rollout(game):
    """Return the result of one random game from here, for the player who has just moved."""
    mover, game = game.to_play, game.copy()
    while not game.is_over:
        moves = sensible_moves(game)
        game.play(moves[rng.integers(len(moves))])
    return -outcome(game, mover)


# %% picture="monte-carlo"
count, means = np.arange(1, ROLLOUTS + 1), {}
for move in ["B5", "A5", "C5", "D2"]:
    means[move] = np.cumsum([rollout(after(start, move)) for _ in count]) / count
draw_curves(count, means, "Rollouts", "Q for Black", ylim=(-1.05, 1.05))

# %% [markdown]
# B5 comes out on top, but there are two faults.
#
# 1. **The values are wrong.** A5 loses for certain, so its true value is -1. More rollouts will
#    not show that. They only measure, ever more exactly, how A5 fares against a random opponent.
# 2. **Most of the work is wasted** on moves that were soon seen to be worse.
#
# ## UCT
#
# The cure for the second fault is to give each rollout to the move that *might* be the best. Add to
# each mean a bonus $u$ for how uncertain it still is, and choose the highest sum:
#
# $$a = \arg\max_a \; Q(s, a) + u(s, a), \qquad u(s, a) = c \sqrt{\frac{\ln N(s)}{N(s, a)}}$$
#
# $N(s)$ counts the visits to the position, and $N(s, a)$ those that went on to the move. A move's
# bonus shrinks when it is tried, and slowly grows while it is not, so none is given up for ever.
#
# The cure for the first fault is to choose the *replies* in the same way, and the replies to those.
# That is **UCT** (Kocsis and Szepesvári 2006). Each **simulation** has four phases, which AlphaGo
# kept. A `kosumi.Node` is only a place to hold the numbers, and can draw the tree below it.


# %%
def simulate(root, c=1.0):
    # Selection: go down the tree by the highest Q + u.
    path = [root]
    while path[-1].children:
        path.append(max(path[-1].children, key=lambda child: child.Q + child.u))
    leaf = path[-1]

    # Expansion: add the leaf's moves to the tree.
    if not leaf.game.is_over:
        moves = sensible_moves(leaf.game)
        leaf.children = [kosumi.Node(after(leaf.game, move), move) for move in moves]

    # Evaluation: play one rollout.
    z = rollout(leaf.game)

    # Backup: a node's Q is for the player who moved there, so the sign changes at each step.
    for node in reversed(path):
        node.N += 1
        node.Q += (z - node.Q) / node.N
        for child in node.children:
            child.u = c * math.sqrt(math.log(node.N) / child.N) if child.N else math.inf
        z = -z


root = kosumi.Node(start)

# %% [markdown]
# **Run the next cell again and again** (Ctrl+Enter). Each run is one simulation, and the red line
# shows where the next one will go. An untried move has an infinite bonus, so each of the seven
# moves gets a visit before any gets a second. Try to predict the red line from the numbers.

# %%
simulate(root)
root

# %% [markdown]
# After more simulations the tree is lopsided. It is deep where play is good, and shallow elsewhere.
# The move to play is the most visited one, since a count is steadier than a mean.

# %% picture="uct-tree"
for _ in range(SIMULATIONS // 4):
    simulate(root)
print({child.move: child.N for child in root.children})
root

# %% [markdown]
# ## The tree corrects the rollouts
#
# Go back to Black's mistake at A5. Plain Monte Carlo thought it a fair try. UCT finds White's
# answer and plays it in more and more of the simulations, so that the mean falls towards the true
# value of -1. With endless simulations, UCT gives the value of perfect play in any position.

# %% picture="uct-converges"
mistake, by_uct = kosumi.Node(after(start, "A5"), "A5"), []
for _ in range(SIMULATIONS):
    simulate(mistake)
    by_uct.append(mistake.Q)
count = np.arange(1, SIMULATIONS + 1)
plain = np.cumsum([rollout(mistake.game) for _ in count]) / count

print("White's most visited answer:", max(mistake.children, key=lambda child: child.N).move)
curves = {"Plain Monte Carlo": plain, "UCT": by_uct}
draw_curves(count, curves, "Rollouts", "Q of Black's mistake at A5", ylim=(-1.05, 1.05))

# %% [markdown]
# On 19x19 a position has about 250 moves, and a game about 150 more to go. UCT must try each move
# once before it can prefer any, and so much random play says little. AlphaGo has a network for each
# trouble. The policy network cuts the breadth of the search, and the value network its depth.
#
# ## Exercise: all moves as first
#
# In Go, a move that is good now is often good a little later too. So one rollout can count for
# *every* move that the player made in it, as if that move had come first. This is **AMAF**.
#
# Each rollout is given as `(moves, z)`. The players take turns, and `z` is for the one who moves
# first. Return a dictionary with the mean `z` for each point on which that player was the first to
# play. A point counts once in a rollout, even if captures let it be played again. Leave out passes.


# %%
def amaf(rollouts):
    raise NotImplementedError


solved = check_amaf(amaf)

# %% [markdown]
# ## In kosumi
#
# `classic/uct.py` is this search, compiled. `classic/rave.py` blends Q with the AMAF value, which
# is called RAVE. This command shows what that is worth:
#
# ```sh
# kosumi match rave uct montecarlo --size 9 --visits 1000
# ```
