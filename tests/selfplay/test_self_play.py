"""Games that are made to learn from."""

import dataclasses
import itertools

import numpy as np
import pytest
from helpers import finished, records_in

from kosumi import KosumiError, Rules
from kosumi.board.geometry import BLACK, WHITE
from kosumi.dataset.augmentation import Augmentation
from kosumi.dataset.corpus import SEARCH_TARGET, WHOLE_SHARE, Corpus
from kosumi.dataset.endings import ENDING
from kosumi.dataset.store import GAME, colour_of, point_of, stored_moves
from kosumi.features import default
from kosumi.features.encoder import new_inputs
from kosumi.game.game import position_of
from kosumi.game.notation import parse_move
from kosumi.mcts.gumbel import visits_due
from kosumi.mcts.tree import add_edges, clear_tree, new_tree, set_root
from kosumi.nn import loading
from kosumi.nn.backends.stub import StubEvaluator
from kosumi.nn.model import Model
from kosumi.selfplay import sampled
from kosumi.selfplay.asynchronous import AsynchronousGames
from kosumi.selfplay.batched_games import GameBatch
from kosumi.selfplay.cleanup import encode_roots_that_may_pass, postpone_passes
from kosumi.selfplay.packing import longest_game
from kosumi.selfplay.playout_cap import draw_full_searches
from kosumi.selfplay.resignation import NEVER, audit
from kosumi.selfplay.searched import SearchedGames, play_searched_games
from kosumi.selfplay.settings import PlaySettings
from kosumi.selfplay.starts import starts
from kosumi.selfplay.temperature import draw_move, temperature_noise
from kosumi.selfplay.value_targets import blend_results
from kosumi.training.trainer.data_loader import samplers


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


def test_self_play_runs_the_quickest_form_of_the_network(model, monkeypatch):
    """Without VNNI that is in float, by the kernels."""
    monkeypatch.setattr(loading, "_FORMS", ["npz", "int8.onnx", "onnx"])
    monkeypatch.setattr(
        loading.OnnxEvaluator, "evaluate", lambda *_: pytest.fail("ONNX Runtime ran")
    )
    unopened = Model(dataclasses.replace(model.file, name="not yet opened"))
    assert len(play(unopened, games=1, visits=2).games) == 1


def test_a_game_that_began_with_a_records_suicide_can_be_written(model):
    points = [parse_move(name, 5) for name in ("A1", "A2", "E4", "B2", "E3", "C1", "B1")]
    moves = stored_moves(np.resize([BLACK, WHITE], len(points)), np.array(points))
    corpus = play(model, games=1, visits=2)._replace(moves=moves)
    corpus.games["length"] = len(moves)
    assert "B[be]" in corpus.as_sgf(0, Rules())


def test_sequential_halving():
    schedule = [visits_due(visit, 24, 4) for visit in range(24)]
    assert schedule == [0] * 4 + [1] * 4 + [2] * 4 + [3, 3, 4, 4, 5, 5, 6, 6, 7, 7, 8, 8]
    assert [visits_due(visit, 3, 1) for visit in range(3)] == [0, 1, 2]


def test_moves_are_drawn_by_their_visits_in_the_opening_and_then_the_best_is_played():
    visits, move_numbers = np.array([10.0, 60, 30]), np.repeat([0, 20], 4000)
    noise = temperature_noise(PlaySettings(root="puct"), 9, move_numbers, np.random.default_rng(0))
    opening, later = np.reshape([draw_move(np.log(visits), row) for row in noise], (2, -1))
    assert np.bincount(opening) / 4000 == pytest.approx(visits / 100, abs=0.03)
    assert set(later) == {1}


def test_a_decided_game_gets_fewer_full_searches():
    settings, certainty = (
        PlaySettings(full_share=0.8, decided_above=0.9),
        np.repeat([0.7, 0.9], 4000),
    )
    full = draw_full_searches(settings, certainty, np.random.default_rng(0))
    assert full.reshape(2, -1).mean(1) == pytest.approx([0.8, 0.2], abs=0.03)


@pytest.mark.parametrize("root", ["gumbel", "puct"])
def test_games_are_legal_finished_varied_and_repeatable(model, root):
    corpus = play(model, root=root)
    assert corpus.moves.tolist() == play(model, root=root).moves.tolist()
    games = [replayed(corpus, number, Rules()) for number in range(6)]
    assert all(game.is_over for game in games)
    assert len({tuple(game.moves) for game in games}) > 3
    area = corpus.endings["ownership"].sum(1) / 127
    np.testing.assert_array_equal(area - corpus.games["komi"], corpus.games["margin"])
    assert (corpus.search_targets["shares"][:, 0] == WHOLE_SHARE).all()
    best = corpus.search_targets["moves"][:, 0]
    assert np.mean([point_of(move) for move in corpus.moves.tolist()] == best) > 0.5


def test_fast_searches_are_not_learned_from(model):
    corpus = play(model, full_share=0.25, fast_visits=4)
    assert 0.1 < corpus.training_positions / len(corpus.moves) < 0.4
    batch = samplers(corpus, "kosumi-1")[5].batch(100, Augmentation(), 0)
    np.testing.assert_allclose(batch.targets.policy.sum(1), 1, atol=1e-5)
    taken = batch.inputs.planes[..., [default.OWN_STONE, default.ENEMY_STONE]].any(3)
    assert not batch.targets.policy[:, :-1][taken.reshape(100, -1)].any()


@pytest.mark.parametrize("search_share", [0, 0.5])
def test_every_sample_says_that_white_won(model, search_share):
    corpus = play(model, komi=40)
    sides = np.array([1 if colour_of(move) == WHITE else -1 for move in corpus.moves.tolist()])
    corpus.search_targets["win"], corpus.search_targets["lead"] = (
        0.6 * sides,
        3 * sides,
    )  # White has 80%.
    batch = samplers(blend_results(corpus, search_share), "kosumi-1")[5].batch(
        100, Augmentation(), 0
    )
    white_to_play = batch.inputs.scalars[:, default.KOMI] > 0
    doubt = abs(batch.targets.win - white_to_play).max()
    assert doubt == pytest.approx(0.2 * search_share, abs=0.005)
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
    corpus.games["held_out"], corpus.games["winner"], corpus.search_targets["win"] = True, WHITE, 0
    corpus.search_targets["win"][corpus.games["start"]] = [-0.99] * 90 + [-0.85] * 10
    assert audit(corpus, -0.8) == (
        pytest.approx(-0.7),
        pytest.approx({"false_resignations": 0, "resign_below": -0.7}),
    )
    corpus.games["winner"][90:] = BLACK
    threshold, metrics = audit(corpus, -0.8)
    assert (threshold, metrics["false_resignations"]) == (pytest.approx(-0.86), 0.1)


def test_games_go_on_from_training_records_with_komi_evened(model):
    stones = [(BLACK, "C3"), (BLACK, "E5"), (BLACK, "C5"), (WHITE, "A1"), (BLACK, "E3")]
    moves = stored_moves(*np.array([(colour, parse_move(at, 7)) for colour, at in stones]).T)
    games = np.zeros(2, GAME)
    games["width"], games["komi"], games["held_out"] = 7, 0.5, [False, True]
    games["start"], games["setup"], games["length"] = [0, 3], [3, 0], 2
    records = Corpus(games, moves, np.zeros(2, ENDING), np.empty(0, SEARCH_TARGET))
    options = {"size": 7, "records": records, "recorded_share": 1, "komi_spread": 0, "visits": 4}
    plain, evened = play(model, **options), play(model, evened_share=1, **options)
    for number, start in enumerate(plain.games["start"]):
        assert replayed(plain, number, Rules()).moves[:3] == [("black", at) for _, at in stones[:3]]
        assert not plain.search_targets["shares"][start : start + 3].any()
    assert set(plain.games["komi"]) == {0.5}
    assert (evened.games["komi"] > 10).all()


def test_nobody_passes_before_dead_stones_are_captured(model):
    game = finished(add=[("white", "C8")], remove=["B8", "B7", "B3", "B2"])
    tree, asked = new_tree(1 << 20, 1, 10), np.zeros(1, np.int64)
    for ownership, passing in ((0.3, 0.5), (0.9, 0)):
        clear_tree(tree)
        set_root(tree, 0, position_of(game))
        node = tree.nodes[tree.roots[0].node]
        moves = np.array([parse_move(at, 9) for at in ("pass", "C7", "A1", "D8")], np.uint16)
        add_edges(tree, node, moves)
        priors = tree.edges.prior[1:5]
        priors[:] = 0.5, 0.1, 0.3, 0.1
        assert encode_roots_that_may_pass(tree, new_inputs("kosumi-1", 1, 9), asked) == 1
        black = np.where(np.arange(81) % 9 < 5, ownership, -1).astype(np.float32)
        postpone_passes(tree, asked, black[None])
        liberty = 0.1 + (0.5 - passing) / 2
        assert priors.tolist() == pytest.approx([passing, liberty, 0.3, liberty])


def test_asynchronous_games_are_whole_although_slots_are_used_again(stub_model):
    settings = PlaySettings(visits=4, random_share=0.5)
    batches = [
        (GameBatch(stub_model, settings, n, 3, (n,)), starts(settings, n, (n,))) for n in (4, 5)
    ]
    with AsynchronousGames(batches, 20) as games:
        corpus = Corpus.join([games.wait(lambda: None) or games.take() for _ in range(2)])
    assert (len(corpus.games) >= 40, set(corpus.games["width"])) == (True, {4, 5})
    for number, facts in enumerate(corpus.games):
        game = replayed(corpus, number, Rules())
        assert game.is_over or facts["length"] == longest_game(game.size)


def test_unfinished_games_go_on_where_they_stopped(stub_model):
    settings = PlaySettings(visits=4, audit_share=0.5)
    first, second = (GameBatch(stub_model, settings, 5, 3, (seed,)) for seed in (1, 2))
    for slot, start in zip(range(3), starts(settings, 5, (1,)), strict=False):
        first.begin(slot, start._replace(random_moves=slot), NEVER)
    assert not any(first.move() for _ in range(6))
    stopped = Corpus.join(first.unfinished()).split()
    batches = [(second, starts(settings, 5, (2,)))]
    with AsynchronousGames(batches, 12, unfinished=stopped) as games:
        games.wait(lambda: None)
    assert [len(game.moves) for game in stopped] == [6, 7, 8]
    for game in stopped:
        known = len(game.moves)
        (whole,) = (each for each in games.ended if np.array_equal(each.moves[:known], game.moves))
        assert replayed(whole, 0, Rules()).is_over
        assert whole.search_targets[:known].tobytes() == game.search_targets.tobytes()
        assert whole.games[["komi", "held_out"]] == game.games[["komi", "held_out"]]


def test_alphago_zeros_games_are_counted_as_they_lie(stub_model):
    settings = PlaySettings(root="puct", visits=6, ending="tromp-taylor", reuses_tree=True)
    batch = GameBatch(stub_model, settings, 4, 16, (1,))
    corpus = Corpus.join(batch.play_out([*itertools.islice(starts(settings, 4, (1,)), 16)]))
    assert corpus.games["length"].max() == 2 * 4 * 4
    for number, facts in enumerate(corpus.games):
        board = np.asarray(replayed(corpus, number, Rules()))
        reach = {}
        for colour in (1, -1):  # Tromp and Taylor: a point counts if it reaches only one colour.
            reach[colour] = board == colour
            for _ in range(board.size):
                near = np.pad(reach[colour], 1)
                beside = near[:-2, 1:-1] | near[2:, 1:-1] | near[1:-1, :-2] | near[1:-1, 2:]
                reach[colour] |= beside & (board == 0)
        assert facts["margin"] == int(reach[1].sum()) - int(reach[-1].sum()) - facts["komi"]


@pytest.mark.parametrize("reuses_tree", [False, True])
def test_a_reused_tree_keeps_the_visits_of_the_move_that_was_played(stub_model, reuses_tree):
    settings = PlaySettings(root="puct", visits=50, reuses_tree=reuses_tree, sampled_share=0)
    batch = GameBatch(stub_model, settings, 5, 1, (1,))
    batch.begin(0, next(starts(settings, 5, (1,))), NEVER)
    batch.move()
    kept = int(batch._tree.nodes[batch._tree.roots[0].node].visits)
    batch.move()
    assert kept > 1
    assert batch._tree.nodes[1].visits == 50 + (kept if reuses_tree else 1)


def test_an_error_in_a_thread_reaches_the_caller(model):
    class Failing(StubEvaluator):
        def evaluate(self, *_):
            raise KosumiError("the device is gone")

    model = model.with_evaluator(Failing())
    batches = [(GameBatch(model, PlaySettings(), 5, 1, (1,)), starts(PlaySettings(), 5, (1,)))]
    with AsynchronousGames(batches, 1) as games, pytest.raises(KosumiError, match="gone"):
        games.wait(lambda: None)


@pytest.mark.parametrize("symmetry", ["none", "random"])
def test_a_networks_favourite_point_moves_about_only_with_random_symmetries(model, symmetry):
    class Biased(StubEvaluator):
        def evaluate(self, inputs, rows, policy=True, value=True):
            outputs = super().evaluate(inputs, rows)
            outputs.policy[:, 1] = 100  # No symmetry leaves this point where it is.
            return outputs

    settings = PlaySettings(visits=2, symmetry=symmetry)
    batch = GameBatch(model.with_evaluator(Biased()), settings, 5, 16, (1,))
    for slot, start in zip(range(16), starts(settings, 5, (1,)), strict=False):
        batch.begin(slot, start, NEVER)
    batch.move()
    first_moves = {point_of(game.moves[0]) for game in batch.unfinished()}
    assert (first_moves == {parse_move("B5", 5)}) == (symmetry == "none")


def test_a_sampled_move_is_learned_as_the_network_saw_it(model, monkeypatch):
    seen, evaluate = set(), type(model.evaluator).evaluate

    def watching(self, inputs, rows, **wanted):
        seen.update(planes.tobytes() for planes in inputs.planes[:rows])
        return evaluate(self, inputs, rows, **wanted)

    monkeypatch.setattr(type(model.evaluator), "evaluate", watching)
    movers = np.zeros((2, longest_game(7)), np.int8)
    job = sampled.SampledGames(
        number=0, models=(model.file,), movers=movers, kept=movers == 0, size=7, komi=7.5, seed=(1,)
    )
    (sampler,) = samplers(sampled.play_sampled_games(job).corpus, model.file.encoder).values()
    for as_played in (True, False):
        batch = sampler.batch(100, Augmentation(as_played=as_played), 1)
        assert all(planes.tobytes() in seen for planes in batch.inputs.planes) == as_played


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
        assert (
            len(replayed(corpus, number, sampled.SIMPLE_RULES).moves)
            == corpus.games["length"][number]
        )
    only_one = dataclasses.replace(job, kept=ours & (np.arange(ours.shape[1]) == 10))
    cut = sampled.play_sampled_games(only_one).corpus.up_to_last_target()
    assert cut.games["length"].tolist() == [11] * 10


@pytest.mark.parametrize("damage", ["cut", "empty", "nan"])
def test_a_damaged_file_of_games_is_named(model, tmp_path, damage):
    corpus, path = play(model, games=1), tmp_path / "7.npz"
    corpus.write(path)
    assert {*np.load(path)} == {"format", "games", "moves", "endings", "advice"}
    assert Corpus.read(path).moves.tolist() == corpus.moves.tolist()
    if damage == "nan":
        corpus.search_targets["win"][3] = np.nan
        corpus.write(path)
    else:
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 * (damage == "cut")])
    with pytest.raises(KosumiError, match=r"7\.npz: damaged"):
        Corpus.read(path)
