# %% [markdown]
# # 6. Learning from nothing
#
# AlphaGo Zero (Silver et al. 2017) has no experts, no rollouts and no hand-made features, and it
# beat the AlphaGo that had beaten Lee Sedol by 100 games to 0. It rests on one observation from
# notebook 5: **a network with search plays better than the network alone.** So the search can be
# the expert. The network learns to imitate it, which makes the search better, which gives the
# network a better teacher, and so on.
#
# Here you run that loop on 5x5, from random weights. It needs nothing from the earlier notebooks.

# %% tags=["parameters"]
SIZE = 5
GENERATIONS = 9
GAMES = 24  # In each generation.
VISITS = 40
STEPS = 60  # In each generation.
TEST_GAMES = 100

# %%
import collections

import numpy as np
import torch
from toolbox.checks import check_false_resignations
from toolbox.drawing import draw_boards, draw_curves
from toolbox.games import new_game, outcome, uniform, win_rate
from toolbox.learning import planes_of, turn
from torch import nn

import kosumi

torch.manual_seed(0)
rng = np.random.default_rng(0)
MOVES = SIZE * SIZE + 1  # The pass is now a move like any other.

# %% [markdown]
# ## One network with two heads
#
# A single network $(p, v) = f_\theta(s)$ gives both the policy and the value, from 17 planes of
# bare stones. Sharing the layers saves time, and makes it harder for the value to learn games by
# heart. It is a **residual** network: each block adds a correction to its input, which lets a deep
# network learn. The paper's had 19 or 39 blocks of 256 filters, with batch normalisation and fully
# connected heads. Ours has 2 blocks of 24, and simpler heads, which need fewer games.


# %%
class Network(nn.Module):
    def __init__(self, blocks=2, filters=24):
        super().__init__()
        self.stem = nn.Conv2d(17, filters, 3, padding=1)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(filters, filters, 3, padding=1),
                nn.ReLU(),
                nn.Conv2d(filters, filters, 3, padding=1),
            )
            for _ in range(blocks)
        )
        self.point = nn.Linear(filters, 1)  # The logit of each point.
        self.passing, self.value = nn.Linear(filters, 1), nn.Linear(filters, 1)

    def forward(self, planes):
        x = self.stem(planes).relu()
        for block in self.blocks:
            x = (x + block(x)).relu()
        points = x.flatten(2).transpose(1, 2)  # [games, points, filters]
        board = points.mean(1)
        logits = torch.cat([self.point(points)[:, :, 0], self.passing(board)], 1)
        return logits, self.value(board)[:, 0].tanh()


network = Network()

# %% [markdown]
# ## Self-play
#
# Each move is chosen by the search of notebook 5, with $\lambda = 0$. But here, unlike in the
# paper, an untried move has a $Q$ a little below that of its position, and not 0.
# The search's visits define a policy
#
# $$\pi(a \mid s) \propto N(s, a)^{1/\tau}$$
#
# A player that always did what it thinks best would never find out that it is wrong, so two things
# make it explore:
#
# - The first moves of a game are drawn at random from $\pi$, with the **temperature** $\tau = 1$.
#   Later the most visited move is played, which is $\tau \to 0$.
# - At the root, **Dirichlet noise** is mixed into the priors: $P = 0.75 \, p + 0.25 \, \eta$, with
#   $\eta \sim \text{Dir}(\alpha)$. A small $\alpha$ puts most of the noise on a few moves, so that
#   these get a real look. The paper has 0.03 for 362 moves, and we keep that proportion.


# %%
class SelfPlay:
    def __init__(self):
        settings = kosumi.SearchSettings(
            c_puct=1,
            score_weight=0,
            caution=None,
            batch=8,  # As in the paper, the network judges eight leaves at once.
            virtual_loss=0.25,  # This keeps those eight simulations on different paths.
            reuse_tree=False,
            seed=0,
        )
        self.engine = kosumi.Engine(None, settings, evaluator=self.evaluate, encoder="alphago-zero")

    @torch.inference_mode()
    def evaluate(self, planes):
        logits, values = network(torch.from_numpy(planes))
        priors = logits.softmax(1).numpy()
        if self.is_at_root:  # With a new tree, the first position of a search is its root.
            priors = 0.75 * priors + 0.25 * rng.dirichlet([0.03 * 362 / MOVES] * MOVES)
            self.is_at_root = False
        return priors, values

    def play(self):
        """Return a game, cut short if it drags on, with each move's π and value."""
        game, policies, values = new_game(SIZE), [], []
        while not game.is_over and len(policies) < 1.5 * SIZE * SIZE:
            self.is_at_root = True
            result, pi = self.engine.search(game, visits=VISITS), np.zeros(MOVES)
            for move in result.moves:
                pi[game.move_index(move.move)] = move.visits / (result.visits - 1)
            is_opening = len(policies) < SIZE
            game.play(game.move_at(rng.choice(MOVES, p=pi)) if is_opening else result.best_move)
            policies.append(pi)
            values.append(2 * result.win_rate - 1)
        return game, policies, values


# %% [markdown]
# ## Learning
#
# Each position becomes an example $(s, \pi, z)$. The value learns the game's result $z$, and the
# policy learns the search's visits $\pi$. The last term keeps the weights small.
#
# $$l = (z - v)^2 - \pi^\top \log p + c \, \lVert \theta \rVert^2$$
#
# Compare that with REINFORCE, which learned from one win or loss for a whole game. Here every
# position comes with a better answer for every move. The examples wait in a **replay buffer**, from
# which the oldest drop out, because they were played by a weaker network.

# %%
buffer = collections.deque(maxlen=150 * GAMES)
optimiser = torch.optim.Adam(network.parameters(), lr=3e-3, weight_decay=1e-4)


def remember(game, policies):
    positions = [s for s, _ in game.replay()]
    results = torch.tensor([outcome(game, s.to_play) for s in positions])
    targets = torch.tensor(np.array(policies), dtype=torch.float32)
    buffer.extend(zip(planes_of(positions, "alphago-zero"), targets, results, strict=True))


def learn():
    planes, pi, z = map(torch.stack, zip(*buffer, strict=True))
    for step in range(STEPS):
        batch, symmetry = torch.randint(len(z), (64,)), step % 8
        points = turn(pi[batch, :-1].reshape(-1, SIZE, SIZE), symmetry).flatten(1)
        target = torch.cat([points, pi[batch, -1:]], 1)
        logits, v = network(turn(planes[batch], symmetry))
        loss = ((z[batch] - v) ** 2).mean() - (target * logits.log_softmax(1)).sum(1).mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()


# %% [markdown]
# ## The loop
#
# To follow its progress, the bare network plays its favourite moves, with no search, against random
# ones. In this test, though not in self-play, both sides are kept from filling their own eyes.


# %% picture="zero-curve"
@torch.no_grad()
def probabilities(games, temperature=1):
    logits, _ = network(planes_of(games, "alphago-zero"))
    return (logits.double() / temperature).softmax(1)[:, :-1].numpy()


def strength():
    return win_rate(lambda games: probabilities(games, 0.2), uniform, SIZE, TEST_GAMES)


self_play, history = SelfPlay(), []
rates, openings = [strength()], [probabilities([new_game(SIZE)])]
for generation in range(1, GENERATIONS + 1):
    for _ in range(GAMES):
        game, policies, values = self_play.play()
        remember(game, policies)
        history.append((values, "black" if outcome(game, "black") > 0 else "white"))
    learn()
    rates.append(strength())
    openings.append(probabilities([new_game(SIZE)]))
    print(f"Generation {generation}: it wins {rates[-1]:.0%} against random moves.")

played = GAMES * np.arange(GENERATIONS + 1)
draw_curves(played, {"Against random moves": rates}, "Games of self-play", "Share won")

# %% [markdown]
# It was told only the rules. On 5x5 the game has been solved: Black should open in the centre, and
# then wins the whole board. Here is the network's first move as it learns. Runs this short vary, so
# if yours has settled elsewhere, try another seed or more generations.

# %% picture="zero-opening"
chosen = sorted({GENERATIONS * third // 3 for third in range(4)})
draw_boards({f"After {played[n]} games": (new_game(SIZE), openings[n]) for n in chosen})

# %% [markdown]
# The paper played 4.9 million games with 1,600 visits a move, and had two parts that we left out.
# **Gating** let a new network take over self-play only if it won 55% of 400 games against the best
# so far. AlphaZero later did without it, as we do. The other part is your exercise.
#
# ## Exercise: when is it safe to resign?
#
# Playing lost games to the end wastes time, so AlphaGo Zero resigned when its value fell below a
# threshold. But a wrong resignation teaches the network that a won position is lost, and it would
# never find out. So a tenth of its games were played on regardless, as an audit, and the threshold
# was set to keep false resignations under 5%.
#
# None of our games was resigned, so all can serve. Each is given as `(values, winner)`. The values
# are for the player to move, starting with Black, and the winner is `"black"` or `"white"`. Of the
# games in which somebody would have resigned, return the share that this player went on to win.
# Return 0 if nobody would have resigned.


# %%
def false_resignations(games, threshold):
    raise NotImplementedError


solved = check_false_resignations(false_resignations)
if solved:
    thresholds = np.linspace(-0.99, -0.3, 24)
    shares = [false_resignations(history[len(history) // 2 :], each) for each in thresholds]
    curves = {"The later half of your games": shares, "The paper's limit": [0.05] * 24}
    draw_curves(thresholds, curves, "Threshold", "Share of false resignations")

# %% [markdown]
# ## In kosumi
#
# The loop is `training/zero/loop.py`, with `training/zero/replay_buffer.py`,
# `training/zero/gating.py`, `mcts/dirichlet_noise.py` and `selfplay/resignation.py`. It plays many
# games at once in compiled code. The first command below is the method as published. The second
# has later improvements, and learns 7x7 in about five minutes.
#
# ```sh
# kosumi train alphago-zero --run runs/alphago-zero
# kosumi train quick --run runs/quick
# ```
