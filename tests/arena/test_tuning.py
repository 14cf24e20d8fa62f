"""Fitting settings by SPSA."""

import json
import random

import numpy as np
import pytest

from kosumi import KosumiError
from kosumi.arena.spsa import Spsa
from kosumi.arena.tuning import parse_ranges
from kosumi.players.spec import parse_player


def test_spsa_finds_the_best_settings_through_the_noise():
    best, rng, spsa = np.array([0.7, 0.2]), random.Random(1), Spsa([0.2, 0.8], 2000, 1)
    for step in range(1, 2001):
        delta = spsa.perturbation(step)
        ours, theirs = (-600 * ((spsa.theta + way * delta - best) ** 2).sum() for way in (1, -1))
        wins = sum(rng.random() < 1 / (1 + 10 ** ((theirs - ours) / 400)) for _ in "ab")
        spsa.update(step, delta, wins - 1)
    np.testing.assert_allclose(spsa.theta, best, atol=0.12)


def test_tuning_finds_that_more_visits_win(command):
    flags = ["--size", 5, "--games", 12, "--seed", 1, "--parallel", 1, "--json"]
    found = json.loads(command("tune", "rave:visits=8", "visits=2:400", *flags).out)
    assert (found["games"], parse_player(found["player"]).settings.visits > 20) == (12, True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("exploration", "NAME=LOW:HIGH"),
        ("exploraton=0:1", "did you mean"),
        ("resign_below=0:2", "from 0 to 1"),
        ("exploration=1:0", "a lower and a higher"),
        ("reuse_tree=off:on", "a lower and a higher"),
        ("c_puct=1:2", "rave has no setting 'c_puct'. It takes .*exploration"),
        ("alpha=0:1", "alpha has no effect on rave unless sharing=amaf"),
    ],
)
def test_a_bad_range_is_named(text, cause):
    with pytest.raises(KosumiError, match=cause):
        parse_ranges([text], parse_player("rave"))


def test_one_tuned_setting_may_switch_on_another():
    player = parse_player("kosumi")
    with pytest.raises(KosumiError, match="unless lambda is above 0"):
        parse_ranges(["last_good_reply=0:1"], player)
    ranges = parse_ranges(["last-good-reply=0:1", "lambda=0:0.5"], player)
    assert [each.name for each in ranges] == ["last_good_reply", "rollout_weight"]
