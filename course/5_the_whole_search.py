# %% [markdown]
# # 5. The whole search
#
# You now have every part of AlphaGo: a tree search, a policy network and a value network. In this
# notebook you put your two networks into kosumi's search, watch it think, and measure what each
# part adds. Run notebooks 3 and 4 first.

# %% tags=["parameters"]
GAMES = 20  # In each match.
VISITS = 40

# %%
import torch
from toolbox.checks import check_select
from toolbox.drawing import draw_boards, draw_win_rates
from toolbox.games import new_game, sensible
from toolbox.learning import load

import kosumi

policy_network, SIZE = load("sl_policy", notebook=3)
value_network, _ = load("value", notebook=4)

# %% [markdown]
# ## Two changes to UCT
#
# **The policy guides the selection.** UCT had to try every move once. Now each move has a **prior**
# $P(s, a)$, its probability under the SL policy, and its bonus is in proportion to that:
#
# $$a = \arg\max_a \; Q(s, a) + u(s, a), \qquad
# u(s, a) = c_\text{puct} \, P(s, a) \, \frac{\sqrt{N(s)}}{1 + N(s, a)}$$
#
# This rule is called **PUCT**. At first the priors decide, and an unlikely move may never be tried.
# As a move's visits grow, its bonus fades, and what the search has found takes over. For $N(s)$
# the paper has the sum of the moves' visits, $\sum_b N(s, b)$. kosumi takes one more, for the visit
# that expanded the position, so that the priors count from the very first choice.
#
# **The value network helps with the evaluation.** A leaf is judged twice, by the network and by a
# rollout. Each move keeps the two sums $W$ and counts $N$ apart, and $\lambda$ mixes their means:
#
# $$Q(s, a) = (1 - \lambda) \frac{W_v(s, a)}{N_v(s, a)} + \lambda \frac{W_r(s, a)}{N_r(s, a)}$$
#
# An `Engine` takes any function that turns a batch of planes into move weights and values. Its
# rollouts follow a small pattern policy that comes with kosumi. The settings below switch off what
# kosumi has added since the paper, so that the numbers are just those of these formulas.


# %%
@torch.no_grad()
def networks(planes):
    planes = torch.from_numpy(planes)
    priors = policy_network(planes).softmax(1)
    passing = torch.full((len(planes), 1), 1e-3)  # Our policy knows only points.
    return torch.cat([priors, passing], 1), value_network(planes)


def alphago(mixing=0.5, evaluator=networks):
    settings = kosumi.SearchSettings(
        rollout_weight=mixing,
        c_puct=2,  # The paper has 5, for searches a thousand times as long.
        fpu_reduction=None,  # An untried move has Q = 0.
        score_weight=0,  # Only winning counts, and not by how much.
        caution=None,  # The most visited move is played.
        batch=4,  # The networks judge four leaves at once, which is quicker.
        seed=0,
    )
    return kosumi.Engine(settings=settings, evaluator=evaluator, encoder="alphago")


engine, game = alphago(), new_game(SIZE)
for move in ["D4", "D5", "E5", "C4", "D3", "E6"]:
    game.play(move)

# %% [markdown]
# ## One simulation at a time
#
# **Run the next cell again and again** (Ctrl+Enter). The first simulation only asks the networks
# about the root. Watch how a visit cuts a move's $u$, and how a poor $Q$ sends the search
# elsewhere. Unlike UCT, it goes deep before it has tried most of the moves.

# %%
engine.step(game).tree

# %% picture="puct-tree"
root = engine.search(game, visits=10 * VISITS).tree
root

# %% [markdown]
# Here are the two opinions behind each $Q$. The boards then compare the priors with the share of
# the visits that each move got, which is the policy as the search has corrected it.

# %% picture="priors-and-visits"
print("move      N     P  value  rollouts      Q     u")
for child in root.children[:6]:
    if child.N:
        means = f"{child.value_mean:+6.2f} {child.rollout_mean:+9.2f}"
        print(f"{child.move:5} {child.N:5} {child.P:5.2f} {means} {child.Q:+6.2f} {child.u:5.2f}")

priors, visits = torch.zeros(2, SIZE * SIZE + 1)
for child in root.children:
    priors[game.move_index(child.move)] = child.P
    visits[game.move_index(child.move)] = child.N / (root.N - 1)
draw_boards({"Priors P": (game, priors), "Share of the visits N": (game, visits)})

# %% [markdown]
# ## What does each part add?
#
# The paper answers by taking parts away, and so can we. Each variant plays against the policy
# network alone, which plays the sensible move with the highest prior, and passes when its opponent
# does.


# %% picture="variants"
def policy_alone(game):
    priors = engine.evaluate([game]).policy[0, :-1] * sensible([game])[0]
    has_passed = game.moves and game.moves[-1][1] == "pass"
    return game.move_at(priors.argmax()) if priors.any() and not has_passed else "pass"


def without_policy(planes):
    return torch.ones(len(planes), SIZE * SIZE + 1), torch.zeros(len(planes))


variants = {
    "Rollouts, no policy": alphago(1, without_policy),
    "Policy and value (λ = 0)": alphago(0),
    "Policy and rollouts (λ = 1)": alphago(1),
    "All three (λ = 0.5)": alphago(0.5),
}
results = {}
for name, player in variants.items():
    results[name] = kosumi.match(
        player, policy_alone, size=SIZE, games=GAMES, visits=VISITS, seed=0
    )
    print(f"{name}: won {results[name].wins} of {GAMES}")
draw_win_rates(results, f"Share won against the policy alone, with {VISITS} visits a move")

# %% [markdown]
# The black lines are 95% intervals. Twenty games can show a large gap, but cannot rank two variants
# whose bars are close. To halve an interval you need four times the games.
#
# In the paper, the mixture won at least 95% against every other variant. Its two judges make
# different mistakes: the value network estimates the result of strong but slow play, and a rollout
# gives the exact result of weak but quick play. Here, expect each search with the policy to
# beat the policy alone, and the search without it to lose: its few visits are spread over some
# forty moves.
#
# ## Exercise: be the search
#
# Write the selection rule. `n`, `p` and `q` are arrays with $N$, $P$ and $Q$ for each move of a
# position. Return the index of the move to simulate next, with $N(s) = 1 + \sum_b N(s, b)$. The
# check steps a real search, and asks your function to predict each simulation.


# %%
def select(n, p, q, c_puct):
    raise NotImplementedError


solved = check_select(select)

# %% [markdown]
# ## Going further: write a value function, and beat ours
#
# Copy `networks`, and replace its value with anything that you can compute from the planes. You
# could count stones and liberties, or train the network of notebook 4 on more games. Then play:
#
# ```python
# kosumi.match(alphago(0, yours), alphago(0), size=SIZE, games=100, visits=VISITS)
# ```
#
# ## In kosumi
#
# The four phases are in `mcts/puct.py`, `mcts/expansion.py`, `mcts/leaf_evaluation.py` and
# `mcts/backup.py`. AlphaGo ran many simulations at once, and `mcts/virtual_loss.py` shows how it
# kept them on different paths. Its networks were slow beside its rollouts, so it expanded a leaf
# only after 40 visits. That is the setting `expansion_threshold`.
