# %% [markdown]
# # 4. REINFORCE and the value network
#
# The policy of notebook 3 imitates. Now it plays against itself and learns to *win*, which is
# **reinforcement learning** (RL). Its games then teach a second network to say who is winning.
# Run notebook 3 first.

# %% tags=["parameters"]
ITERATIONS = 30
GAMES = 32  # In each iteration.
TEST_GAMES = 200
VALUE_GAMES = 1500
VALUE_STEPS = 400

# %%
import copy
import random

import numpy as np
import torch
from toolbox.checks import check_gradient
from toolbox.drawing import draw_curves
from toolbox.games import outcome, play_games, sensible, win_rate
from toolbox.learning import load, planes_of, policy_of, save, turn
from torch import nn

random.seed(0)
torch.manual_seed(0)
sl_network, SIZE = load("sl_policy", notebook=3)
rl_network = copy.deepcopy(sl_network)

# %% [markdown]
# ## REINFORCE
#
# Nobody tells the network which of its moves were good. It learns only the result $z$, which is 1
# or -1. So it makes *every* move of a won game more likely, and every move of a lost game less so:
#
# $$\Delta\rho \propto \sum_t \frac{\partial \log p_\rho(a_t \mid s_t)}{\partial \rho} \, (z - b)$$
#
# This is **REINFORCE** (Williams 1992). It is the update of notebook 3, with the network's own
# moves in place of the expert's, and weighted by the result. It rewards the blunders in a won game
# too. But a good move turns up more often in won games, so on average the step goes uphill.
#
# The **baseline** $b$ is the result that was to be expected anyway. It does not change the average
# step, but makes it less noisy. We take the mean result of the batch. The paper took 0 at first,
# and later the value network's opinion.
#
# The opponent is drawn from a pool of the network's earlier selves, so that it cannot get by on the
# weaknesses of just one.


# %%
def reinforce_loss(games, colour):
    """Return the loss whose gradient is the step, for games that the network played as `colour`."""
    baseline = np.mean([outcome(game, colour) for game in games])
    positions, moves, weights = [], [], []
    for game in games:
        advantage = outcome(game, colour) - baseline
        for s, a in game.replay():
            if s.to_play == colour and a != "pass":
                positions.append(s)
                moves.append(s.move_index(a))
                weights.append(advantage)
    # The moves were drawn from the sensible ones alone, so the softmax must be over those too.
    is_sensible = torch.from_numpy(sensible(positions))
    logits = rl_network(planes_of(positions)).masked_fill(~is_sensible, -1e9)
    log_p = logits.log_softmax(1)[range(len(moves)), moves]
    return -(log_p * torch.tensor(weights)).sum() / len(games)


# %% picture="reinforce"
sl, rl = policy_of(sl_network), policy_of(rl_network)
optimiser = torch.optim.Adam(rl_network.parameters(), lr=5e-4)
pool, played, rates = [sl], [0], [win_rate(rl, sl, SIZE, TEST_GAMES)]
for iteration in range(1, ITERATIONS + 1):
    opponent = random.choice(pool)
    for colour, players in [("black", (rl, opponent)), ("white", (opponent, rl))]:
        optimiser.zero_grad()
        reinforce_loss(play_games(*players, SIZE, GAMES // 2), colour).backward()
        optimiser.step()
    if iteration % (ITERATIONS // 3) == 0:
        pool.append(policy_of(copy.deepcopy(rl_network)))
        played.append(iteration * GAMES)
        rates.append(win_rate(rl, sl, SIZE, TEST_GAMES))
        print(f"After {played[-1]} games, it wins {rates[-1]:.0%} against the SL policy.")

draw_curves(played, {"RL against SL": rates}, "Games learned from", "Share won", ylim=(0.3, 1))

# %% [markdown]
# With 200 test games, each point is uncertain by about 7 percentage points either way. The paper's
# RL policy won over 80%, after 1.3 million games.
#
# Be suspicious of such a curve. A policy that draws its moves at random sometimes draws a bad one,
# so it can win more just by being surer of its favourite. Is that all that happened? As a control,
# sharpen the SL policy, with no learning at all, by dividing its logits by a low **temperature**.

# %%
sharpened = win_rate(policy_of(sl_network, temperature=0.2), sl, SIZE, TEST_GAMES)
print(f"Against the SL policy, RL wins {rates[-1]:.0%}, and sharpened SL wins {sharpened:.0%}.")

# %% [markdown]
# In so short a run, sharpening does about as well as learning, or better. The paper met a related
# effect: its search did better with the SL policy, which offers a variety of good moves, than with
# the RL policy, which backs a single one. The RL policy's job in AlphaGo was to play the games for
# the next network.
#
# ## The value network
#
# The value network $v_\theta(s)$ predicts $z$ for the player to move, if both sides follow the RL
# policy from there on. It is like the mean of endless rollouts by a good player, at the cost of one
# look. It learns by lowering the squared error $(z - v_\theta(s))^2$:
#
# $$\Delta\theta \propto \frac{\partial v_\theta(s)}{\partial \theta} \, (z - v_\theta(s))$$
#
# There is a trap. All the positions of a game look alike and share one result, so a network can
# learn to recognise the game and recall who won. The paper's first try had an error of 0.19 on its
# training games and 0.37 on others. Its cure was to take one position from each of 30 million
# games.
#
# We repeat that experiment with two sets of the *same size*: every position of a few games, and
# three positions from each of many.


# %%
def examples(games, each=None):
    """Return the planes and z for so many positions of each game, or for all of them."""
    positions, results = [], []
    for game in games:
        every = [s for s, _ in game.replay()]
        chosen = random.sample(every, each) if each else every
        positions += chosen
        results += [outcome(game, s.to_play) for s in chosen]
    return planes_of(positions), torch.tensor(results)


games = play_games(rl, rl, SIZE, VALUE_GAMES)
split = len(games) // 6
held_out, many = examples(games[:split], 3), examples(games[split:], 3)
enough = np.cumsum([len(game.moves) for game in games[split:]]).searchsorted(len(many[1])) + 1
few = examples(games[split:][:enough])
print(f"{len(few[1]):,} positions of {enough} games, or {len(many[1]):,} of {len(games) - split:,}")

# %% [markdown]
# The network starts from the policy's convolutions, which already know some Go. It then averages
# over the board, and a tanh squeezes its answer between -1 and 1. Always answering 0 would give an
# error of exactly 1.


# %% picture="value-overfitting"
@torch.no_grad()
def error(network, planes, z):
    return ((network(planes) - z) ** 2).mean().item()


def learn_values(planes, z):
    network = nn.Sequential(
        *copy.deepcopy(sl_network[:-2]),
        *(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(32, 32), nn.ReLU()),
        *(nn.Linear(32, 1), nn.Tanh(), nn.Flatten(0)),
    )
    optimiser = torch.optim.Adam(network.parameters(), lr=2e-3)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, VALUE_STEPS)
    errors = []
    for step in range(VALUE_STEPS + 1):
        if step in steps:
            errors.append((error(network, planes[::5], z[::5]), error(network, *held_out)))
        batch = torch.randint(len(z), (64,))
        loss = ((network(turn(planes[batch], step % 8)) - z[batch]) ** 2).mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return network, np.transpose(errors)


steps, curves = range(0, VALUE_STEPS + 1, VALUE_STEPS // 8), {}
for name, data in [("Few games", few), ("Many games", many)]:
    value_network, errors = learn_values(*data)
    curves[f"{name}: its own positions"], curves[f"{name}: held out"] = errors
    print(f"{name}: {errors[0, -1]:.2f} on its own positions, and {errors[1, -1]:.2f} on new ones")

save("value", value_network, SIZE)
draw_curves(steps, curves, "Steps of 64 positions", "Mean squared error")

# %% [markdown]
# Look at the gap between each network's two curves. The one that saw few games has the lower error
# on its own data, and yet judges new positions no better, and usually worse. What counts is the
# number of independent results, not the number of positions. The other network is saved for the
# next notebook.
#
# ## Exercise: REINFORCE by hand
#
# PyTorch found the gradient for us. Work it out yourself for one move, in NumPy. The policy is
# $p = \text{softmax}(\text{logits})$, and `move` is the index of the move that was played. Return
# the gradient of $(z - b) \log p(\text{move})$ with respect to the logits.
#
# Then ask your formula what is learned from a move that already had a probability near 1.


# %%
def gradient(logits, move, z, baseline):
    raise NotImplementedError


solved = check_gradient(gradient)

# %% [markdown]
# ## In kosumi
#
# The three stages are `training/alphago/reinforce.py`, `training/alphago/value_data.py` and
# `training/alphago/value_network.py`. As in the paper, and unlike here, each game for the value
# network opens with the SL policy and then has one random move, to make the positions more varied.
