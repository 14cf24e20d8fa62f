"""Training samples from game records: their targets, and data augmentation."""

import numpy as np
from helpers import random_game

from kosumi.dataset.augmentation import Augmentation
from kosumi.dataset.corpus import SEARCH_TARGET, Corpus
from kosumi.dataset.endings import label_endings, load_endings
from kosumi.dataset.samples import Sampler
from kosumi.dataset.store import pack
from kosumi.features import default
from kosumi.records.sgf import write_sgf
from kosumi.rollout.policy import PatternPolicies

UNTRAINED = PatternPolicies.untrained()


def record_of(seed, **properties):
    *_, game = random_game(9, 30, seed)
    return write_sgf(game, **properties).encode()


def samples(tmp_path, data, augmentation):
    (tmp_path / "a.sgf").write_bytes(data)
    store = pack([tmp_path / "a.sgf"], tmp_path / "store")
    label_endings(store, UNTRAINED, 4, lambda: 0, 0, tmp_path / "endings")
    endings, held_out = load_endings(store, tmp_path / "endings"), store.games["held_out"][0]
    corpus = Corpus(store.games, store.moves, endings, np.empty(0, SEARCH_TARGET))
    return Sampler(corpus, UNTRAINED, "kosumi-1", 9, held_out).batch(200, augmentation, 0)


def test_the_target_turns_with_the_board(tmp_path):
    batch = samples(tmp_path, b"(;SZ[9]AB[bg];W[cg])", Augmentation())
    stones = batch.inputs.planes[..., default.ENEMY_STONE].reshape(200, -1).argmax(1)
    pairs = set(zip(stones.tolist(), batch.targets.policy.argmax(1).tolist(), strict=True))
    assert len(pairs) == 8
    for stone, move in (np.array(np.divmod(pair, 9)).T for pair in pairs):
        assert abs(stone - move).sum() == 1
        assert abs(move - 4).tolist() == [2, 2]


def test_every_sample_says_that_white_won(tmp_path):
    batch = samples(tmp_path, record_of(1, RE="W+2.5"), Augmentation())
    white_to_play = batch.inputs.scalars[:, default.KOMI] > 0
    assert 0 < white_to_play.mean() < 1
    np.testing.assert_array_equal(batch.targets.win, white_to_play)
    np.testing.assert_array_equal(batch.targets.lead, np.where(white_to_play, 2.5, -2.5))


def test_a_redrawn_komi_moves_the_lead_and_the_winner(tmp_path):
    batch = samples(tmp_path, record_of(1, RE="W+2.5"), Augmentation(redrawn_komi=1.0))
    on_board = batch.targets.lead - default.KOMI_UNIT * batch.inputs.scalars[:, default.KOMI]
    assert set(on_board.tolist()) == {5, -5}
    assert len(set(batch.targets.lead.tolist())) > 10
    np.testing.assert_array_equal(2 * batch.targets.win - 1, np.sign(batch.targets.lead))


def test_endings_are_hurried_only_while_the_time_is_ahead_of_the_work(tmp_path):
    (tmp_path / "a.sgf").write_bytes(b"".join(map(record_of, range(4))))
    store = pack([tmp_path / "a.sgf"], tmp_path / "store")
    assert label_endings(store, UNTRAINED, 2, lambda: 0.6, 0, tmp_path / "endings") == 2
