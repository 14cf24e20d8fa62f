# %% [markdown]
# # 1. The board and its features
#
# AlphaGo (Silver et al. 2016) is a tree search that is guided by two neural networks. The **policy
# network** suggests moves, and the **value network** says who is winning. In this course you build
# each part on a small board. At the end you build AlphaGo Zero (2017), which learns from nothing.
#
# This notebook asks the first question: what should a network be shown? You need NumPy, but no Go.
#
# ## The rules
#
# Black and White take turns to put a stone on an empty point, or to pass. Stones of one colour that
# touch along the lines form a **chain**, and the empty points beside a chain are its **liberties**.
# A chain with one liberty is in **atari**, and a chain that loses its last one is captured.

# %%
import numpy as np
from toolbox.checks import check_liberties
from toolbox.drawing import draw_boards

import kosumi

game = kosumi.Game.from_diagram(
    """
    5 . . . . .
    4 . X O . .
    3 X O . O .
    2 . X O . .
    1 . . . . .
      A B C D E
    """
)
game

# %% [markdown]
# White's stone on B3 is in atari, and Black can capture it at C3. Black's new stone is then in
# atari itself. If White could capture it at once, the game would go round for ever. So the **ko**
# rule forbids a move that repeats an earlier position.

# %%
game.play("C3")
print("May White play B3?", game.is_legal("B3"))
game

# %% [markdown]
# Two passes end the game. Each player gets a point for each stone, and for each empty point that
# only their stones surround. White also gets the **komi**, here 7.5 points, for moving second.
#
# One consequence of the rules matters throughout the course. An empty point that is surrounded by
# one player's stones is an **eye**. A chain with two eyes can never be captured, because the
# opponent cannot fill both at once. So a player should hardly ever fill an eye of their own.
#
# ## From a board to planes
#
# To NumPy, a game is a picture in which Black is 1 and White is -1.

# %%
np.asarray(game)

# %% [markdown]
# A network could learn from this picture alone, but it would spend much of its training on finding
# out what a liberty is. AlphaGo's networks were given such facts. Each fact $f$ about a point $x$
# in a position $s$ is spread over several planes of zeros and ones, which is called **one-hot**:
#
# $$\text{plane}_k(s, x) = 1 \text{ if } f(s, x) = k, \text{ and otherwise } 0$$
#
# With one plane for each number of liberties, "one liberty" can mean something quite different from
# "two", and not merely half as much. The policy network had 48 planes, and the value network one
# more, for the colour to play. The first two planes are "own" and "opponent", not Black and White,
# so that whatever is learned for one colour also serves the other.

# %%
game = kosumi.Game.from_diagram(
    """
    9 . X . X O . . . .
    8 X X X X O . . . .
    7 O O O O . . . . .
    6 . . . . . . . . .
    5 . . . X . . . . .
    4 . . X O . . . X .
    3 . . . . X . X O .
    2 . O . . . . . X O
    1 . . . . . . . O .
      A B C D E F G H J
    """
)
planes, names = kosumi.encode(game, "alphago")
print(planes.shape)
print(", ".join(names))

# %% [markdown]
# Black is to play. A red square marks each 1 in a plane. The first planes describe stones. The
# later ones describe what a move on an empty point would do, so they already look one move ahead.
# "Sensibleness" marks the legal moves that fill no eye of one's own: see the top left corner.

# %% picture="planes"
shown = [
    *("own stone", "opponent stone", "liberties 1", "liberties 2"),
    *("capture size 1", "liberties after move 2", "ladder capture", "sensibleness"),
]
draw_boards({name: (game, planes[names.index(name)]) for name in shown})

# %% [markdown]
# ## Why ladders have planes of their own
#
# A 3x3 convolution carries information one point further with each layer, but some facts depend on
# the far side of the board. In a **ladder**, Black puts a chain in atari again and again, and
# drives it in a zigzag to the edge, where it dies. One white stone in its path, however far away,
# saves it. The encoder reads each ladder out to its end, and hands the answer to the network.

# %% picture="ladder"
chased, broken = game.copy(), game.copy()
for move in ["D3", "E4", "F4", "E5", "E6", "F5", "G5", "F6", "F7", "G6", "H6"]:
    chased.play(move)
broken.play("H8", "white")

ladder = names.index("ladder capture")
draw_boards(
    {
        "D3 starts a ladder": (game, planes[ladder]),
        "Eleven moves later": (chased, None),
        "A stone on H8 breaks it": (broken, kosumi.encode(broken, "alphago").planes[ladder]),
    }
)

# %% [markdown]
# AlphaGo Zero gave up all these features. It has 17 planes: each player's stones in the last eight
# positions, and the colour to play. Its network had to discover liberties by itself, and ladders
# were among the last things that it understood.

# %%
kosumi.encode(game, "alphago-zero").names

# %% [markdown]
# ## Exercise: count liberties
#
# Compute the fact behind eight of the planes yourself. `board` is an array of 1, -1 and 0. Return
# an array of the same shape, which has on each stone the number of liberties of its whole chain,
# and 0 on each empty point. A liberty counts once, even if several stones of the chain touch it.
#
# The check compares your answer with the encoder's on random positions. The answers to all the
# exercises are in `solutions.py`.


# %%
def liberties(board):
    raise NotImplementedError


solved = check_liberties(liberties)

# %% [markdown]
# ## In kosumi
#
# Paths are under `src/kosumi/`. The planes are written by `features/alphago.py`, ladders are read
# by `board/ladders.py`, and `board/stones.py` keeps the liberties up to date from move to move.
