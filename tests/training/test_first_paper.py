"""The settings with which `alphago-paper` follows Silver et al. 2016 to the letter."""

import copy
import dataclasses
import types

import numpy as np
import pytest
import torch
from helpers import finished, points

from kosumi import Game
from kosumi.features.encoder import encode, new_inputs
from kosumi.game.game import position_of
from kosumi.selfplay.packing import longest_game
from kosumi.selfplay.sampled import AT_RANDOM, SampledGames, play_sampled_games
from kosumi.selfplay.value_targets import blend_results
from kosumi.training.alphago.reinforce import reinforce_loss
from kosumi.training.alphago.sl_policy import imitation_loss
from kosumi.training.networks.policy import (
    ENCODER,
    AlphaGoShape,
    PolicyNetwork,
    sensible_moves,
)
from kosumi.training.runs.recipe import read_recipe
from kosumi.training.trainer.devices import CPU
from kosumi.training.trainer.learner import Learner
from kosumi.training.trainer.tensors import tensors_of

PAPER = {stage.name: stage for stage in read_recipe("alphago-paper").stages}


def planes_of(game):
    inputs, position = new_inputs(ENCODER, 1, game.size), position_of(game)
    encode(position.board, position.rules, 0, inputs, 0)
    return torch.from_numpy(inputs.planes)


@pytest.mark.parametrize("recipe", ["alphago", "alphago-paper"])
def test_only_the_papers_network_learns_to_fill_an_eye(recipe):
    shape = dataclasses.replace(read_recipe(recipe).stages[2].network, filters=8, layers=2, size=9)
    game, eye = finished(add=[("black", "A8"), ("black", "A6")]), points(9).index("A7")
    batch = types.SimpleNamespace(planes=planes_of(game), policy=torch.eye(82)[None, eye])
    network = PolicyNetwork(shape)
    imitation_loss(network, batch)["loss"].backward()
    assert not sensible_moves(batch.planes)[0, eye]
    assert (network.point_bias.grad[eye] < -0.5) == (recipe == "alphago-paper")


def test_a_network_that_can_fill_eyes_passes_when_nothing_else_is_left():
    network = PolicyNetwork(AlphaGoShape(size=3, filters=8, layers=2, learns_eye_moves=True))
    cross = Game(3, black=["B1", "A2", "B2", "C2", "B3"])
    assert [network(planes_of(game))[0].argmax() == 9 for game in (cross, Game(3))] == [True, False]


def test_reinforce_takes_the_papers_one_step():
    """It is rate / games times the sum over all the learner's moves of z ∇ log p, unclipped."""
    stage = dataclasses.replace(PAPER["reinforce"], games=3, batch=16)
    kept = np.tile(np.arange(longest_game(5)) % 2 == 0, (3, 1))
    movers = np.full(kept.shape, AT_RANDOM, np.int8)
    job = SampledGames(number=0, models=(), movers=movers, kept=kept, size=5, komi=0.5, seed=(1,))
    games = blend_results(play_sampled_games(job).corpus, 0)
    batches = [tensors_of(batch, CPU) for batch in stage._batches(games, None, (1, 0))]
    assert sum(len(batch.win) for batch in batches) == games.training_positions > 2 * 16

    torch.manual_seed(0)
    before = PolicyNetwork(AlphaGoShape(size=5, filters=8, layers=2, learns_eye_moves=True))
    learner = Learner(copy.deepcopy(before), stage.schedule)
    learner.learn_from_sum(reinforce_loss, batches)
    total = 0
    for batch in batches:
        for logits, sensible, move, z in zip(
            before(batch.planes)[:, :-1],
            sensible_moves(batch.planes),
            batch.policy[:, :-1].bool(),
            batch.win.sign(),
            strict=True,
        ):
            if (move & sensible).any():
                total += z * (logits[move].sum() - logits[sensible].logsumexp(0))
    total.backward()
    assert torch.nn.utils.get_total_norm([each.grad / 3 for each in before.parameters()]) > 5
    assert learner.steps == 1
    for old, new in zip(before.parameters(), learner.network.parameters(), strict=True):
        torch.testing.assert_close(new, old + 0.003 / 3 * old.grad)


def test_the_variants_can_make_equal_simulations():
    stage = dataclasses.replace(PAPER["tournament"], visits=77)
    run = types.SimpleNamespace(resources=types.SimpleNamespace(playing_device="cpu"))
    searches = [
        stage._player(run, name, "a.zip").settings for name in stage.variants if name != "p"
    ]
    assert {(each.visits, each.seconds, each.reuse_tree) for each in searches} == {
        (77, None, False)
    }
