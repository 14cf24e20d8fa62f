# %% [markdown]
# # 3. Learning from experts
#
# A strong player looks at only a few of the legal moves. AlphaGo's first network learned which ones
# by imitation: it was shown 28 million positions from people's games, and had to guess each next
# move. This is **supervised learning** (SL), and here you do it on 7x7.
#
# You need no game records, because kosumi's own network can play the expert. If you have some, set
# `RECORDS` to their file, folder or archive, and `SIZE` to their board size. The next two notebooks
# keep that size, and take about three times as long on 9x9.

# %% tags=["parameters"]
RECORDS = None
SIZE = 7
GAMES = 600
STEPS = 1000

# %%
import itertools

import torch
from toolbox.checks import check_ensemble
from toolbox.drawing import draw_boards, draw_curves
from toolbox.games import play_games, uniform, win_rate
from toolbox.learning import planes_of, policy_of, save, turn
from torch import nn

import kosumi

torch.manual_seed(0)
engine = kosumi.Engine()


def expert(games):
    return engine.evaluate(games).policy[:, :-1]  # The last column is the pass.


if RECORDS:
    suitable = (game for game in kosumi.read_games(RECORDS) if game.size == SIZE)
    games = list(itertools.islice(suitable, GAMES))
    assert len(games) >= 10, f"{RECORDS} has only {len(games)} games on {SIZE}x{SIZE}."
else:
    games = play_games(expert, expert, SIZE, GAMES, moves=SIZE * SIZE)
games[0]

# %% [markdown]
# ## The data
#
# Each example is a position $s$, as the planes of notebook 1, with the move $a$ that was played.
# A tenth of the data is held out, to test the network on positions that it has not learned. We hold
# out whole *games*. Two positions of one game are nearly the same, so a split by position would
# leak the test into the training.


# %%
def examples(games):
    pairs = [(s, a) for game in games for s, a in game.replay() if a != "pass"]
    planes = planes_of([s for s, _ in pairs])
    return planes, torch.tensor([s.move_index(a) for s, a in pairs])


split = len(games) // 10
test_planes, test_moves = examples(games[:split])
planes, moves = examples(games[split:])
print(f"{len(moves):,} positions to learn, and {len(test_moves):,} to test on")

# %% [markdown]
# ## The network
#
# The policy network $p_\sigma(a \mid s)$ has weights $\sigma$, and gives each move a probability.
# It is a stack of convolutions, so the same small patterns are looked for everywhere on the board.
# The last layer leaves one number, a **logit**, on each point, and a softmax turns those into
# probabilities. AlphaGo's had 13 layers of 192 filters. Ours has 4 layers of 32, and it reads all
# 49 planes, so that the value network can later start from it.

# %%
network = nn.Sequential(
    *(nn.Conv2d(49, 32, 3, padding=1), nn.ReLU()),
    *(nn.Conv2d(32, 32, 3, padding=1), nn.ReLU()),
    *(nn.Conv2d(32, 32, 3, padding=1), nn.ReLU()),
    *(nn.Conv2d(32, 1, 1), nn.Flatten()),
)

# %% [markdown]
# ## Learning
#
# Each step changes the weights so that the expert's move becomes more likely:
#
# $$\Delta\sigma \propto \frac{\partial \log p_\sigma(a \mid s)}{\partial \sigma}$$
#
# That is the same as lowering the **cross-entropy** loss, $-\log p_\sigma(a \mid s)$. The paper
# used plain stochastic gradient descent for three weeks. We use Adam, which is quicker off the
# mark.
#
# A rotated or mirrored position is as good an example as the original, if the move is turned with
# it. Drawing one of the eight **symmetries** for each batch multiplies our data by eight.


# %% picture="sl-accuracy"
@torch.no_grad()
def accuracy(planes, moves):
    return (network(planes).argmax(1) == moves).float().mean().item()


optimiser = torch.optim.Adam(network.parameters(), lr=3e-3)
schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, STEPS)
steps, curves = [], {"Positions that it learns": [], "Held-out positions": []}
for step in range(STEPS + 1):
    if step % (STEPS // 10) == 0:
        steps.append(step)
        curves["Positions that it learns"].append(accuracy(planes[::10], moves[::10]))
        curves["Held-out positions"].append(accuracy(test_planes, test_moves))
        print(f"Step {step}: {curves['Held-out positions'][-1]:.1%} of held-out moves")

    batch, symmetry = torch.randint(len(moves), (64,)), step % 8
    played = nn.functional.one_hot(moves[batch], SIZE * SIZE).reshape(-1, SIZE, SIZE)
    logits = network(turn(planes[batch], symmetry))
    loss = nn.functional.cross_entropy(logits, turn(played, symmetry).flatten(1).float())
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    schedule.step()

save("sl_policy", network, SIZE)
draw_curves(steps, curves, "Steps of 64 positions", "Top move is the expert's")

# %% [markdown]
# No network could reach 100%, because the expert does not always play the same move in the same
# position. AlphaGo reached 57% on 19x19. If the two curves part, the network has begun to learn its
# examples by heart. To see that, set `GAMES` to 30.
#
# Here is what it thinks of a held-out game, above the opinion of kosumi's own network.

# %% picture="sl-policy"
policy = policy_of(network)
positions = [s for s, _ in games[0].replay()][2:18:5]
draw_boards(
    {
        f"{name}: move {len(s.moves) + 1}, {s.to_play}": (s, judge([s]))
        for name, judge in [("Yours", policy), ("kosumi", expert)]
        for s in positions
    },
    columns=len(positions),
)

# %% [markdown]
# A policy is already a player. It can draw each move by its probability, with no search at all.

# %%
for name, opponent in [("random moves", uniform), ("kosumi's network", expert)]:
    print(f"Against {name}, it wins {win_rate(policy, opponent, SIZE, GAMES // 6):.0%}.")

# %% [markdown]
# It has learned what the expert *tends to play*, and nobody has told it what the game is for. The
# next notebook does.
#
# ## Exercise: ask eight times
#
# The network gives slightly different answers for a position and for its mirror image. The paper's
# figure of 57% is for the mean of all eight answers, which it calls an explicit symmetry ensemble.
#
# Write that. `network` turns planes `[n, 49, size, size]` into logits `[n, size * size]`. Return
# the mean of the eight *probabilities*, as `[n, size * size]`. You may use `turn(x, symmetry)`.
# Take care to turn each answer back: doing the same turn again does not always undo it.


# %%
def ensemble(network, planes):
    raise NotImplementedError


solved = check_ensemble(ensemble)
if solved:
    with torch.no_grad():
        together = (ensemble(network, test_planes).argmax(1) == test_moves).float().mean()
    print(f"One view: {accuracy(test_planes, test_moves):.1%}. Eight views: {together:.1%}.")

# %% [markdown]
# ## In kosumi
#
# `training/alphago/sl_policy.py` trains this network. AlphaGo also learned a far smaller policy
# from the same games, to make its rollouts less random. It is linear in local patterns, guesses 24%
# of the moves, and takes 2 microseconds for one where the network takes 3 milliseconds. See
# `rollout/move_features.py` and `training/alphago/rollout_policy.py`.
