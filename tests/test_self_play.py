"""Games that are made to learn from."""

import dataclasses
import itertools

import numpy as np
import pytest
from helpers import records_in

from kosumi import KosumiError, Rules
from kosumi.board.geometry import BLACK, WHITE
from kosumi.dataset.corpus import WHOLE_SHARE, Corpus
from kosumi.dataset.samples import Variety
from kosumi.dataset.store import point_of
from kosumi.features import default
from kosumi.search.gumbel import visits_due
from kosumi.selfplay import sampled
from kosumi.selfplay.packing import longest_game
from kosumi.selfplay.resignation import NEVER, audit
from kosumi.selfplay.searched import SearchedGames, play_searched_games
from kosumi.selfplay.settings import PlaySettings
from kosumi.selfplay.starts import starts
from kosumi.selfplay.targets import blend_results
from kosumi.training.lessons import samplers


def play(model, games=6, size=5, resign_below=NEVER, records=None, **changes):
    settings = PlaySettings(**{"visits": 16} | changes)
    job = SearchedGames(
        number=0,
        model=model.file,
        settings=settings,
        size=size,
        starts=tuple(itertools.islice(starts(settings, size, (1,), records), games)),
        resign_below=resign_below,
        seed=(1,),
    )
    return play_searched_games(job).corpus


def replayed(corpus, number, rules):
    (record,) = records_in(corpus.as_sgf(number, rules).encode())
    return record.replay(rules, 0)


def test_sequential_halving():
    schedule = [visits_due(visit, 24, 4) for visit in range(24)]
    assert schedule == [0] * 4 + [1] * 4 + [2] * 4 + [3, 3, 4, 4, 5, 5, 6, 6, 7, 7, 8, 8]
    assert [visits_due(visit, 3, 1) for visit in range(3)] == [0, 1, 2]


@pytest.mark.parametrize("root", ["gumbel", "puct"])
def test_games_are_legal_finished_varied_and_repeatable(model, root):
    corpus = play(model, root=root)
    assert corpus.moves.tolist() == play(model, root=root).moves.tolist()
    games = [replayed(corpus, number, Rules()) for number in range(6)]
    assert all(game.is_over for game in games)
    assert len({tuple(game.moves) for game in games}) > 3
    area = corpus.endings["ownership"].sum(1) / 127
    np.testing.assert_array_equal(area - corpus.games["komi"], corpus.games["margin"])
    assert (corpus.advice["shares"][:, 0] == WHOLE_SHARE).all()
    best = corpus.advice["moves"][:, 0]
    assert np.mean([point_of(move) for move in corpus.moves.tolist()] == best) > 0.5


def test_fast_searches_are_not_learned_from(model):
    corpus = play(model, full_share=0.25, fast_visits=4)
    assert 0.1 < corpus.lessons / len(corpus.moves) < 0.4
    batch = samplers(corpus, "kosumi-1")[5].batch(100, Variety(), 0)
    np.testing.assert_allclose(batch.targets.policy.sum(1), 1, atol=1e-5)
    taken = batch.inputs.planes[..., [default.OWN_STONE, default.ENEMY_STONE]].any(3)
    assert not batch.targets.policy[:, :-1][taken.reshape(100, -1)].any()


@pytest.mark.parametrize("search_share", [0, 0.5])
def test_every_sample_says_that_white_won(model, search_share):
    corpus = blend_results(play(model, komi=40), search_share)
    batch = samplers(corpus, "kosumi-1")[5].batch(100, Variety(), 0)
    white_to_play = batch.inputs.scalars[:, default.KOMI] > 0
    np.testing.assert_allclose(batch.targets.win, white_to_play, atol=0.6 * search_share)
    np.testing.assert_array_equal(batch.targets.lead > 0, white_to_play)


def test_the_loser_resigns_except_in_audited_games(model):
    corpus = play(model, games=12, komi=40, resign_below=-0.8, audit_share=0.5)
    audited = corpus.games["held_out"]
    assert (0 < audited.sum() < 12, set(corpus.games["winner"])) == (True, {WHITE})
    resigned = np.isnan(corpus.games["margin"])
    assert (resigned[audited].any(), resigned[~audited].any()) == (False, True)
    assert "RE[W+R]" in corpus.as_sgf(int(resigned.argmax()), Rules())


def test_the_audit_backs_off_from_false_resignations(model):
    corpus = Corpus.join([play(model, games=1)] * 100)
    corpus.games["held_out"], corpus.games["winner"], corpus.advice["win"] = True, WHITE, 0
    corpus.advice["win"][corpus.games["start"]] = [-0.99] * 90 + [-0.85] * 10
    assert audit(corpus, -0.8) == (
        pytest.approx(-0.7),
        pytest.approx({"false_resignations": 0, "resign_below": -0.7}),
    )
    corpus.games["winner"][90:] = BLACK
    threshold, metrics = audit(corpus, -0.8)
    assert (threshold, metrics["false_resignations"]) == (pytest.approx(-0.86), 0.1)


def test_a_policy_beats_random_moves_with_either_colour(model):
    ours = (np.arange(20)[:, None] + np.arange(longest_game(7))) % 2 == 0
    job = sampled.SampledGames(
        number=0,
        models=(model.file,),
        movers=np.where(ours, 0, sampled.AT_RANDOM),
        kept=ours,
        size=7,
        komi=7.5,
        seed=(1,),
    )
    corpus = sampled.play_sampled_games(job).corpus
    assert np.mean(corpus.games["winner"] == [BLACK, WHITE] * 10) > 0.85
    for number in range(20):
        assert len(replayed(corpus, number, sampled.RULES).moves) == corpus.games["length"][number]
    only_one = dataclasses.replace(job, kept=ours & (np.arange(ours.shape[1]) == 10))
    cut = sampled.play_sampled_games(only_one).corpus.up_to_last_lessons()
    assert (cut.games["length"].tolist(), cut.lessons) == ([11] * 10, 10)


@pytest.mark.parametrize("damage", ["cut", "empty", "nan"])
def test_a_damaged_file_of_games_is_named(model, tmp_path, damage):
    corpus, path = play(model, games=1), tmp_path / "7.npz"
    corpus.write(path)
    assert Corpus.read(path).moves.tolist() == corpus.moves.tolist()
    if damage == "nan":
        corpus.advice["win"][3] = np.nan
        corpus.write(path)
    else:
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 * (damage == "cut")])
    with pytest.raises(KosumiError, match=r"7\.npz: damaged"):
        Corpus.read(path)
