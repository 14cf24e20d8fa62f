"""KataGo's networks: their files, their inputs and their kernels."""

import gzip
import json
import random
import shutil

import numpy as np
import pytest
from helpers import played, random_game, refusal, require, run
from nn.katago_networks import Writer, write_network

from kosumi import Engine, Game, KosumiError, ModelError, SearchSettings
from kosumi.board.history import earlier_board
from kosumi.board.stones import new_board
from kosumi.game.game import position_of
from kosumi.game.handicap import fixed_handicap
from kosumi.jit.amx import enable_amx
from kosumi.mcts.search import Search
from kosumi.nn import model_file
from kosumi.nn.backends.numba import attention, pointwise, quantised
from kosumi.nn.katago import loading
from kosumi.nn.model import Model
from kosumi.nn.model_file import ModelFile
from kosumi.players.gtp_process import GtpProcess
from kosumi.players.spec import parse_player


def positions():
    """Random games on small boards are full of kos, ladders, captures and passes."""
    rng = random.Random(1)
    for size, rules, handicap, length in [
        (5, "tromp-taylor", 0, 90),
        (5, "aga", 0, 90),
        (7, "chinese", 2, 80),
        (9, "japanese", 3, 130),
        (19, "chinese", 0, 330),
    ]:
        stones = fixed_handicap(size, handicap) if handicap else []
        for game in random_game(size, length, size, rules=rules, handicap=stones, komi=size / 2):
            if game.is_over:
                break
            if rng.random() < 5 / size**1.6:
                yield rules, game
            elif rng.random() < 0.03 and game.moves[-1][1] != "pass":
                (passed := game.copy()).play("pass")
                yield rules, passed


@pytest.mark.parametrize(("version", "binary"), [(8, False), (15, True)])
def test_the_outputs_are_those_of_the_katago_program(tmp_path, version, binary):
    require(program := shutil.which("katago"), "KataGo is not installed")
    path, config = write_network(tmp_path, version, binary), tmp_path / "katago.cfg"
    config.write_text(
        "logAllGTPCommunication=false\nlogSearchInfo=false\nlogToStderr=false\nrules=chinese\n"
        "numSearchThreads=1\nnumEigenThreadsPerModel=1\nponderingEnabled=false\n"
        "policyOptimism=0\nrootPolicyOptimism=0\n",  # kosumi reads the plain policy.
        encoding="utf-8",
    )
    model, compared, rules_told = Model(ModelFile.read(path), int8=False), 0, None
    with GtpProcess([program, "gtp", "-model", str(path), "-config", str(config)]) as katago:
        for rules, game in positions():
            if rules != rules_told:  # Its "chinese" has only simple ko.
                katago.send("clear_board")
                katago.send(f"kata-set-rules {rules.replace('chinese', 'chinese-ogs')}")
                katago.prepare(Game(2))
                rules_told = rules
            katago.prepare(game)
            words = katago.send("kata-raw-nn 0").split()

            def numbers(name, count=1, words=words):
                return np.array(words[words.index(name) + 1 :][:count], float)

            area, position = game.size**2, position_of(game)
            legal = ~np.isnan(policy := numbers("policy", area))
            ours, ownership = model.policy_and_ownership(position)
            share = (1 - numbers("policyPass")) / (ours.ravel()[legal].sum() or 1)
            assert share * ours.ravel()[legal] == pytest.approx(policy[legal], rel=1e-3, abs=2e-6)
            assert -ownership.ravel() == pytest.approx(numbers("whiteOwnership", area), abs=1e-4)
            win, lead = model.value(position)
            assert -win == pytest.approx(numbers("whiteWin") - numbers("whiteLoss"), abs=1e-4)
            assert -lead == pytest.approx(numbers("whiteLead"), abs=2e-3)
            compared += 1
    assert compared > 100


@pytest.mark.parametrize("rules", ["japanese", "tromp-taylor"])
def test_a_board_can_take_back_two_moves(rules):
    boards, earlier = [], new_board(4)
    for game in random_game(4, 600, seed=2, rules=rules):
        boards.append(position_of(game).board)
        for moves in (1, 2) if len(boards) > 2 else ():
            earlier_board(boards[-1], moves, earlier)
            assert (earlier.hash, earlier.ko) == (boards[-1 - moves].hash, boards[-1 - moves].ko)


@pytest.mark.parametrize("width", [1, 3])
@pytest.mark.parametrize("size", [2, 9])
def test_the_int8_convolutions_are_close_to_exact_ones(width, size):
    rng, reach = np.random.default_rng(0), width // 2
    spread = rng.uniform(0.1, 10, 96).astype(np.float32)
    board = (spread * rng.normal(0.5, 1, (size, size, 96))).astype(np.float32)
    weights = (rng.normal(0, 1, (width, width, 96, 64)) / spread[:, None]).astype(np.float32)
    framed = np.pad(board, ((reach, reach), (reach, reach), (0, 0)))
    exact = 1 + sum(
        framed[y : y + size, x : x + size].reshape(-1, 96) @ weights[y, x]
        for y, x in np.ndindex(width, width)
    )
    layer = quantised.quantise_layer(weights, abs(board).max((0, 1)))
    for convolve in [quantised.convolve_by_vnni, *[quantised.convolve_by_amx] * enable_amx()]:
        workspace = quantised.new_workspace(size, width, 96, 64)
        result = np.ones((size * size + 1, 64), np.float32)
        convolve(board.reshape(-1, 96), layer, workspace, True, result[:-1])
        assert np.std(result[:-1] - exact) < 0.02 * np.std(exact)
        assert (result[-1] == 1).all()


def test_attention_agrees_with_numpy():
    rng, points, (heads, key_heads, length, value_length) = (
        np.random.default_rng(0),
        25,
        (4, 2, 6, 5),
    )
    queries, keys = (rng.normal(size=(points, count, length)) for count in (heads, key_heads))
    values = rng.normal(size=(points, key_heads, value_length))
    turns = np.exp(1j * rng.uniform(0, 6, (key_heads, points, length // 2)))
    expected = []
    for head in range(heads):
        query, key = (
            x.view(complex) * turns[head // 2] for x in (queries[:, head], keys[:, head // 2])
        )
        odds = np.exp(query.view(float) @ key.view(float).T)
        expected.append(odds / odds.sum(1, keepdims=True) @ values[:, head // 2])
    projected = np.hstack([each.reshape(points, -1) for each in (queries, keys, values)])
    result = np.zeros((points, heads * value_length), np.float32)
    workspace, rotations = (
        attention.new_workspace(points, length, value_length),
        np.float32(turns.view(float)),
    )
    attention.attend(
        np.float32(projected), (heads, key_heads, value_length), rotations, workspace, result
    )
    np.testing.assert_allclose(result, np.hstack(expected), atol=1e-4)


@pytest.mark.parametrize("axis", [1, None])
def test_rms_norm_with_silu_agrees_with_numpy(axis):
    board = np.random.default_rng(0).normal(0, 30, (9, 32)).astype(np.float32)
    scale, result = np.linspace(-40, 40, 32, dtype=np.float32), np.empty_like(board)
    rms = pointwise.RMS_OF_POINT if axis else pointwise.RMS_OF_BOARD, 0.5, 32
    pointwise.normalise(board, 0 * board[:1], scale, scale / 9, rms, pointwise.SILU, result)
    x = np.float64(
        board / np.sqrt(np.mean(board**2, axis, keepdims=True) + 0.5) * scale + scale / 9
    )
    np.testing.assert_allclose(result, x / (1 + np.exp(-x)), rtol=1e-4, atol=1e-5)


def test_int8_is_used_only_while_it_is_accurate_and_is_prepared_once(tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "HAS_VNNI", True)  # Without it the kernel is slow, but correct.
    monkeypatch.setattr("kosumi.jit.cache.cache_root", lambda: None)
    file, position = ModelFile.read(write_network(tmp_path)), position_of(played("E5 C3 G4"))
    exact, quick = Model(file, int8=False), Model(file)
    assert (exact.evaluator.is_int8, quick.evaluator.is_int8) == (False, True)
    assert quick.ownership(position) == pytest.approx(exact.ownership(position), abs=0.03)

    monkeypatch.setattr("kosumi.jit.cache.cache_root", lambda: tmp_path)
    monkeypatch.setattr(loading, "_TOLERANCES", (0, 0, 0))
    assert not Model(file).evaluator.is_int8
    next(tmp_path.glob("*.prepared")).write_bytes(b"damaged")
    monkeypatch.setattr(loading, "_TOLERANCES", (1, 99, 1))
    assert Model(file).evaluator.is_int8
    monkeypatch.setattr(loading, "parse_network", lambda _: pytest.fail("it was read again"))
    assert Model(file).value(position) == quick.value(position)


def test_the_search_sees_a_position_as_the_model_does(tmp_path):
    path, game = write_network(tmp_path), played("D4 D3 E3 E2 D2 F3 C3 E4 A1 D3", size=7)
    engine = Engine(path, SearchSettings(symmetry="none", int8=False))
    assert engine.search(game, visits=1).lead == pytest.approx(
        Model(ModelFile.read(path), int8=False).value(position_of(game))[1], abs=1e-4
    )
    assert game.is_legal(engine.search(game, visits=30).best_move)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (Writer(5).network(), "version 5, and kosumi runs versions 8 to 17"),
        (Writer(18).network(), "version 18"),
        (Writer(15).network(is_human_style=True), "human-style"),
        (Writer(15).network()[:-3000], "damaged.*cut short"),
        (Writer(8, binary=False).network()[:-3000], "damaged.*cut short"),
        (
            Writer(8).network().replace(b"\n36\n10\n1\n1\n", b"\n35\n10\n1\n1\n"),
            "do not fit together",
        ),
        (Writer(8).network().replace(b"gpool_block", b"novel_block"), "unknown kind"),
        (b"(;SZ[9];B[ee])", "not a KataGo network"),
        (Writer(8).network() + bytes(2**21), "larger than the limit"),
    ],
    ids=range(9),
)
def test_a_file_that_cannot_be_run_gets_one_line(tmp_path, monkeypatch, content, cause):
    monkeypatch.setattr(model_file, "MOST_BYTES", 2**20)
    (path := tmp_path / "bad.bin.gz").write_bytes(gzip.compress(content))
    with pytest.raises(ModelError, match=f"bad.bin.gz: .*{cause}"):
        Engine(path)


def test_the_network_brings_its_own_settings_and_the_users_overrule_them(tmp_path, stub_model):
    model = Model(ModelFile.read(write_network(tmp_path)), int8=False)
    assert not model.capabilities.is_strong_judge
    theirs, ours = (Search(each, SearchSettings()).settings for each in (model, stub_model))
    assert theirs.c_puct > ours.c_puct
    given = SearchSettings(c_puct=0, fpu_reduction=None, prior_temperature=2, early_stop=False)
    assert Search(model, given).settings == given


def test_a_cut_download_and_a_gpu_are_refused(tmp_path):
    path = write_network(tmp_path)
    with pytest.raises(KosumiError, match="only on the processor"):
        Engine(path, SearchSettings(device="cuda"))
    path.write_bytes(path.read_bytes()[:-5000])
    with pytest.raises(ModelError, match="damaged"):
        Engine(path)


def test_commands_take_a_katago_network_but_levels_and_training_do_not(tmp_path):
    path = write_network(tmp_path)
    match = run("match", path, "random", "--size", 5, "--games", 2, "--visits", 2, "--json")
    assert json.loads(match.stdout)["games"] == 2
    assert parse_player("kosumi", {"model": str(path)}).settings.model == str(path)
    assert parse_player("10k", {"model": str(path)}).settings.model is None
    assert "cannot train" in refusal("train", "quick", "--run", tmp_path / "run", "--from", path)
