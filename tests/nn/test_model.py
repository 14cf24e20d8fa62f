"""The model file and its networks."""

import contextlib
import dataclasses
import io
import json
import sys
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime
import pytest
from helpers import finished, refusal

from kosumi import Engine, Game, KosumiError, ModelError
from kosumi.features.encoder import encode, new_inputs
from kosumi.game.game import position_of
from kosumi.jit.kernels import struct
from kosumi.nn import loading
from kosumi.nn.backends import onnx
from kosumi.nn.backends.numba import resnet
from kosumi.nn.cache import look_up, new_cache, store
from kosumi.nn.evaluation import EVALUATION
from kosumi.nn.loading import load_evaluator
from kosumi.nn.model_file import SHIPPED, ModelFile
from kosumi.nn.outputs import LEAD, WIN
from kosumi.players.registry import make_player
from kosumi.players.spec import parse_player


def with_member(path, name, data):
    with zipfile.ZipFile(SHIPPED) as source, zipfile.ZipFile(path, "w") as copy:
        for member in source.namelist():
            if member != name or data is not None:
                copy.writestr(member, data if member == name else source.read(member))
    return path


@pytest.mark.parametrize("size", [9, 19])
def test_int8_agrees_with_float(model, size):
    rows, game = 2 * size * size // 3, Game(size)
    inputs, player = (
        new_inputs(model.file.encoder, rows, size),
        make_player(parse_player("policy:seed=1")),
    )
    for row in range(rows):
        position = position_of(game)
        encode(position.board, position.rules, row % 8, inputs, row)
        game.play(player.choose(game))
    both = [load_evaluator(model.file, int8) for int8 in (True, False)]
    assert [each.is_int8 for each in both] == [True, False]
    fast, exact = (each.evaluate(inputs, rows) for each in both)
    assert (fast.policy.argmax(1) == exact.policy.argmax(1)).mean() > 0.85
    assert abs(fast.value - exact.value)[:, WIN].mean() < 0.05
    assert abs(fast.value - exact.value)[:, LEAD].mean() < 1.5
    assert abs(fast.ownership - exact.ownership).mean() < 0.03


@pytest.mark.parametrize(
    ("device", "cause"), [("directml", "needs the package"), ("tpu", "must be")]
)
def test_a_missing_device_is_refused_in_one_line(device, cause):
    assert cause in refusal("match", "policy", "random", "--device", device, "--parallel", 1)


def test_every_command_that_thinks_takes_a_device(tmp_path):
    (game := tmp_path / "game.sgf").write_text("(;SZ[9];B[ee])", encoding="utf-8")
    for command in (["terminal"], ["score", game], ["evaluate", game]):
        assert "the device must be" in refusal(*command, "--device", "tpu")


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_a_gpu_that_does_not_start_leaves_the_processor(model, monkeypatch, capsys):
    present = ["CUDAExecutionProvider", *onnxruntime.get_available_providers()]
    if present.count(present[0]) > 1:
        pytest.skip("this ONNX Runtime has CUDA")
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: present)
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: print("preloaded", file=sys.stderr))
    assert load_evaluator(model.file).batch_size(19) == 1
    assert "preloaded\nUsing the processor" in capsys.readouterr().err
    with pytest.raises(KosumiError, match="cuda cannot be used"):
        load_evaluator(model.file, device="cuda")


@pytest.mark.parametrize(("noise", "is_int8"), [(0, True), (3, False)])
def test_the_probe_heeds_only_moves_with_a_chance(model, noise, is_int8):
    probe = dict(np.load(io.BytesIO(model.file.member("probe.npz"))))
    logits = probe["policy"]
    logits[logits < logits.max(1, keepdims=True) - 9] -= 20
    logits += np.random.default_rng(0).normal(0, noise, logits.shape)
    np.savez(file := io.BytesIO(), **probe)
    changed = dataclasses.replace(
        model.file, members={**model.file.members, "probe.npz": file.getvalue()}
    )
    with contextlib.nullcontext() if is_int8 else pytest.raises(ModelError, match="own probe"):
        assert load_evaluator(changed, int8=True).is_int8


@pytest.mark.parametrize("device", [None, "cpu"])
def test_the_probe_notices_a_wrong_win_rate(model, monkeypatch, device):
    if device:
        monkeypatch.setattr(loading, "CPU", None)  # The processor now passes for a GPU.
        assert not load_evaluator(model.file, device=device).is_int8
    probe = dict(np.load(io.BytesIO(model.file.member("probe.npz"))))
    probe["value"][:, WIN] += 0.5
    np.savez(file := io.BytesIO(), **probe)
    members = {**model.file.members, "probe.npz": file.getvalue()}
    error, cause = (KosumiError, "cannot be used") if device else (ModelError, "own probe")
    with pytest.raises(error, match=cause):
        load_evaluator(dataclasses.replace(model.file, members=members), device=device)


def test_a_bad_int8_network_falls_back_to_float_and_says_so(model, capsys):
    members = {**model.file.members, "joint.int8.onnx": b"nonsense", "joint.int8.npz": b"bad"}
    assert not load_evaluator(dataclasses.replace(model.file, members=members), int8=True).is_int8
    assert "int8.onnx network cannot be used" in capsys.readouterr().err


def test_a_fault_in_a_kernel_is_not_blamed_on_the_processor(model, monkeypatch):
    monkeypatch.setattr(loading, "_FORMS", ["npz", "onnx"])
    monkeypatch.setattr(resnet, "with_cached_dispatch", lambda _: lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        load_evaluator(model.file)


@pytest.mark.parametrize(("provider", "overlaps"), [("CPU", True), ("Dml", False)])
def test_only_directml_is_called_by_one_thread_at_a_time(monkeypatch, provider, overlaps):
    both_inside = threading.Barrier(2, timeout=60 if overlaps else 0.2)

    class Session:
        get_inputs = list

        def run(self, *_):
            with contextlib.suppress(threading.BrokenBarrierError):
                both_inside.wait()
            return [np.zeros((1, 82), np.float32)]

    monkeypatch.setattr(onnx, "_open_session", lambda *_: Session())
    provider = (f"{provider}ExecutionProvider", {})
    evaluator = onnx.OnnxEvaluator({"policy": b""}, "alphago", None, provider)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(evaluator.evaluate, [new_inputs("alphago", 1, 9)] * 2, [1, 1]))
    assert both_inside.broken != overlaps


def test_ownership_and_win_rate_follow_the_board_and_komi(model):
    for to_play in ("black", "white"):
        ownership = model.ownership(position_of(finished(to_play=to_play)))
        assert ownership[:, :5].min() > 0.3 > -0.3 > ownership[:, 5:].max()
    rates = [Engine().search(Game(9, komi), visits=1).win_rate for komi in (-20, 7, 30)]
    assert rates[0] > 0.75 > rates[1] > 0.25 > rates[2]


@pytest.mark.parametrize("size", [2, 3, 5])
def test_a_komi_beyond_the_whole_board_decides_the_game(size):
    lost, won = (Engine().search(Game(size, komi), visits=1).win_rate for komi in (99, -99))
    assert lost < 0.02 < 0.98 < won


@pytest.mark.parametrize("size", range(4, 10))
def test_the_network_does_not_favour_passing_on_a_small_empty_board(size):
    policies = Engine().evaluate([Game(size, komi) for komi in (0.5, 7.5)]).policy
    assert policies[:, -1].max() < 0.15


def test_the_cache_refuses_a_half_written_entry():
    cache, evaluation, found = new_cache(10_000), struct(EVALUATION), struct(EVALUATION)
    evaluation.win, evaluation.logits[:] = 0.5, np.arange(362)
    store(cache, 77, evaluation)
    assert look_up(cache, 77, found)
    assert found.win == 0.5
    assert not look_up(cache, 77 + len(cache), found)
    cache[77 % len(cache)].logits[300:] = 0
    assert not look_up(cache, 77, found)


def test_a_model_survives_writing_and_reading(model, tmp_path):
    model.file.write(tmp_path / "copy.zip")
    copy = ModelFile.read(tmp_path / "copy.zip")
    assert (copy.members, copy.training) == (model.file.members, model.file.training)


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("manifest.json", json.dumps({"format": 99}), "newer kosumi"),
        ("manifest.json", "[", "damaged"),
        ("manifest.json", None, "not a kosumi model"),
        ("joint.onnx", None, "joint.onnx is missing"),
        ("patterns.npz", "x", "rollout weights"),
        ("probe.npz", "x", "damaged"),
    ],
)
def test_a_bad_model_is_refused_with_its_cause(tmp_path, name, data, cause):
    with pytest.raises(ModelError, match=f"bad.zip: .*{cause}"):
        Engine(with_member(tmp_path / "bad.zip", name, data))


def test_the_command_refuses_a_missing_or_cut_model_in_one_line(tmp_path):
    assert "none.zip: no such model" in refusal("gtp", "--model", tmp_path / "none.zip")
    (tmp_path / "cut.zip").write_bytes(SHIPPED.read_bytes()[:100_000])
    assert "cut.zip: damaged" in refusal("gtp", "--model", tmp_path / "cut.zip")
