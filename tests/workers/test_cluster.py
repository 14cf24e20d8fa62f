"""Real Ray, on the loopback address, with a recorder in place of its requests."""

import contextlib
import json
import os
import re
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from helpers import ask, played, refusal, run, start
from mcts.test_search import check_tree
from training.test_overlap import ThreadWorkers
from training.test_recipes import ZERO

from kosumi import SearchSettings
from kosumi.arena.match import Match, MatchSettings
from kosumi.base.settings import change
from kosumi.dataset.corpus import Corpus
from kosumi.jit.cache import cache_root
from kosumi.mcts.distributed.master import DistributedSearch, actors_for
from kosumi.mcts.search import Search
from kosumi.players.spec import parse_player
from kosumi.training.runs.metrics import read_entries
from kosumi.training.runs.recipe import read_recipe, train
from kosumi.workers.pool import LocalWorkers
from kosumi.workers.ray_node import import_ray
from kosumi.workers.ray_pool import RayWorkers


class Recorder:
    """Applies to the processes that start from now on, which also get an empty home folder."""

    def __init__(self, folder, patch):
        self.log, self.home = folder / "requests.jsonl", folder / "home"
        self.home.mkdir()
        patch.setenv("PYTHONPATH", str(Path(__file__).with_name("recorder")), prepend=os.pathsep)
        patch.setenv("REQUEST_LOG", str(self.log))
        patch.setenv("KOSUMI_CACHE_DIR", str(cache_root()))
        for name in ("HOME", "USERPROFILE"):
            patch.setenv(name, str(self.home))

    def recorded(self, kind):
        entries = map(json.loads, self.log.read_text(encoding="utf-8").splitlines())
        return [what for its_kind, what in entries if its_kind == kind]

    def check_that_ray_was_quiet(self):
        processes = "\n".join(self.recorded("process"))
        for script in ("-m kosumi", "agent.py", "--runtime-env-dir", "default_worker.py"):
            assert script in processes
        assert "dashboard.py" not in processes
        assert self.recorded("request") == []
        assert not list(self.home.glob("*ray*"))


@pytest.fixture
def recorder(tmp_path, monkeypatch):
    monkeypatch.delenv("RAY_AUTH_TOKEN", raising=False)
    return Recorder(tmp_path, monkeypatch)


class Cluster:
    """Two machines of one core each, started as docs/cluster.md says."""

    def __init__(self, folder, patch, stack):
        patch.delenv("RAY_AUTH_TOKEN", raising=False)
        self.recorder, self._stack, said = Recorder(folder, patch), stack, ""
        for line in self._start("--port", 0).stdout:
            said += line
            if line.startswith("Use it with"):
                break
        self.address = re.search(r"--ray (127\.0\.0\.1:\d+)", said)[1]
        self.token = re.search(r"export RAY_AUTH_TOKEN=(\w+)", said)[1]
        patch.setenv("RAY_AUTH_TOKEN", self.token)
        self.add_member()

    def add_member(self):
        self.member = self._start("--join", self.address)
        assert "is part of the cluster" in self.member.stdout.readline()

    def _start(self, *flags):
        process = self._stack.enter_context(start("cluster", "--cores", 1, *flags))
        self._stack.callback(process.terminate)
        return process


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch, contextlib.ExitStack() as stack:
        yield Cluster(tmp_path_factory.mktemp("cluster"), patch, stack)
        import_ray().shutdown()


def wrap_jobs(monkeypatch, wrapper):
    """Have the workers run `wrapper(function, job)` in place of `function(job)`."""
    original = RayWorkers.run
    monkeypatch.setattr(
        RayWorkers,
        "run",
        lambda self, function, jobs: original(self, lambda job: wrapper(function, job), jobs),
    )


def test_the_recorder_catches_each_request_that_ray_would_make(recorder):
    script = """if True:
        import requests, sitecustomize
        from ray._common.usage import usage_lib
        from ray._private import services
        from ray._private.resource_and_label_spec import ResourceAndLabelSpec
        assert requests.Session.request is sitecustomize.recorded_request
        assert services.node_ip_address_from_perspective is sitecustomize.recorded_address_search
        usage_lib.get_cluster_config_to_report("missing.yaml")
        services.ray_constants.ENABLE_RAY_CLUSTER = True
        ResourceAndLabelSpec(num_gpus=0).resolve(is_head=True)
    """
    subprocess.run([sys.executable, "-c", script], check=True)
    requests = "\n".join(recorder.recorded("request"))
    for expected in ("latest/meta-data", "instance/attributes", "this machine's address"):
        assert expected in requests


def test_a_local_cluster_stays_on_this_machine(recorder):
    with start("gtp", "--ray", "local", "--visits", 50) as engine:
        ask(engine, "boardsize 7")
        assert played(ask(engine, "genmove black").removeprefix("= "), size=7).moves
        family = [psutil.Process(engine.pid)]
        family += family[0].children(recursive=True)
        hosts = set()
        for process in family:
            with contextlib.suppress(psutil.NoSuchProcess):
                for connection in process.net_connections():
                    hosts |= {end.ip for end in (connection.laddr, connection.raddr) if end}
        assert hosts
        assert hosts <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
        ask(engine, "quit")
    assert not psutil.wait_procs(family[1:], timeout=60)[1]
    recorder.check_that_ray_was_quiet()


def test_the_cluster_command_is_as_quiet(cluster):
    flags = ("--size", 5, "--games", 2, "--json", "--ray", cluster.address)
    with start("match", "random", "random", *flags) as match:
        assert json.load(match.stdout)
    assert match.returncode == 0
    cluster.recorder.check_that_ray_was_quiet()


def test_a_cluster_lets_nobody_in_without_its_secret(cluster, monkeypatch):
    expected = "kosumi: set RAY_AUTH_TOKEN to the cluster's secret"
    monkeypatch.setenv("RAY_AUTH_TOKEN", "a guess")
    assert run("cluster", "--join", cluster.address).stderr.splitlines()[-1] == expected
    monkeypatch.delenv("RAY_AUTH_TOKEN")
    refused = run("match", "random", "random", "--ray", cluster.address)
    assert refused.stderr.splitlines()[-1] == expected


def test_self_play_loses_no_game_and_counts_none_twice(cluster, tmp_path, monkeypatch):
    def die_after_the_first_job(function, job):
        result = function(job)
        with contextlib.suppress(FileExistsError):
            (tmp_path / "died").mkdir()
            os._exit(1)
        return result

    wrap_jobs(monkeypatch, die_after_the_first_job)
    (tmp_path / "zero.toml").write_text(ZERO, encoding="utf-8")
    recipe = read_recipe(str(tmp_path / "zero.toml"))
    recipe.stages[0] = change(
        recipe.stages[0], {"generations": 2, "games": 8, "staleness": 1, "is_teacher": True}
    )
    train(recipe, tmp_path / "far", ray=cluster.address)
    ThreadWorkers(monkeypatch)
    train(recipe, tmp_path / "near")
    far, near = (
        [Corpus.read(path).moves.tolist() for path in sorted(tmp_path.glob(f"{run}/*/*.npz"))]
        for run in ("far", "near")
    )
    assert (tmp_path / "died").exists()
    assert (len(far), far) == (4, near)
    assert read_entries(tmp_path / "far")[-1]["games"] == 2 * 8


def test_a_match_outlives_a_node_and_needs_no_shared_disk(cluster, model, tmp_path, monkeypatch):
    model_path, member = tmp_path / "model.zip", cluster.member.pid
    model.file.write(model_path)
    players = [parse_player("kosumi:visits=8", {"model": model_path}), parse_player("random")]
    far, near = (Match(players, MatchSettings(size=5, games=8)) for _ in range(2))
    near.play(LocalWorkers(1))

    def lose_the_member_and_the_model(function, job):
        ancestors = psutil.Process().parents()
        if member in [process.pid for process in ancestors]:
            model_path.unlink(missing_ok=True)
            next(p for p in ancestors if p.name().startswith("raylet")).terminate()
            os._exit(1)
        while model_path.exists():
            time.sleep(0.05)
        return function(job)

    wrap_jobs(monkeypatch, lose_the_member_and_the_model)
    far.play(workers := RayWorkers(cluster.address))
    assert len(far.outcomes) == 8
    assert sorted(game.sgf for game in far.outcomes) == sorted(game.sgf for game in near.outcomes)
    assert cluster.member.wait() == 1
    while workers.count != 1:
        time.sleep(0.05)
    cluster.add_member()
    assert workers.count == 2


@pytest.fixture
def actors(cluster, model):
    """The pool, with both of its actors ready and idle."""
    pool = actors_for(cluster.address, model.file, None, None)
    settle(pool)
    return pool


def settle(pool):
    while pool.ready < 2 or pool._pending:
        pool.collect(0.1)


def test_workers_evaluate_as_the_master_does(actors, model, monkeypatch):
    monkeypatch.setattr("kosumi.mcts.distributed.master._LEAST_PATIENCE", 3600)
    game = played("D4 C3 C4", size=7)
    settings = SearchSettings(symmetry="none", batch=1, cache=False)
    search, alone = DistributedSearch(model, settings, actors, 1), Search(model, settings)
    search.warm_up()
    search.run(game, 1)
    nodes = search.tree.nodes
    with monkeypatch.context() as patch:
        patch.setattr(model.evaluator, "evaluate", lambda *_: pytest.fail("the master evaluated"))
        result = search.run(game, 200)
    for move in (move for move in result.moves if move.visits):
        after = game.copy()
        after.play(move.move)
        alone.forget()
        assert any(abs(nodes.own_lead[nodes.parent == 1] - alone.run(after, 1).lead) < 0.01)


def test_a_distributed_search_adds_up_whatever_befalls_its_workers(actors, model, monkeypatch):
    game = played("D4 C3", size=7)
    search = DistributedSearch(model, SearchSettings(rollout_weight=0.5, seed=1), actors)
    search.warm_up()

    def grow_to(visits):
        """Returns how many leaves were lost on the way."""
        search.lost_leaves = 0
        assert search.run(game, visits).visits == visits
        check_tree(search.tree)
        assert search.tree.nodes[search.tree.roots[0].node].rollouts == visits
        return search.lost_leaves

    def idle_processes():
        """The first of them gets the next task."""
        settle(actors)
        futures = [actor.__ray_call__.remote(lambda _: os.getpid()) for actor in actors._loads]
        return [psutil.Process(pid) for pid in import_ray().get(futures)]

    def send_and_kill(actor, task, send=actors.send):
        future = send(actor, task)
        with contextlib.suppress(psutil.NoSuchProcess):
            first.kill()
        return future

    grow_to(300)

    first, _ = idle_processes()
    first.suspend()  # Its answers are late.
    assert grow_to(600) > 0
    first.resume()
    grow_to(900)

    first, _ = idle_processes()
    first.suspend()  # It dies with a task unanswered.
    with monkeypatch.context() as patch:
        patch.setattr(actors, "send", send_and_kill)
        assert grow_to(1200) > 0

    frozen = idle_processes()  # The dead one has been replaced.
    assert first not in frozen
    for process in frozen:
        process.suspend()
    assert grow_to(1500) > 0  # The master has finished alone.
    for process in frozen:
        process.kill()


@pytest.mark.parametrize("listens", [False, True])
@pytest.mark.parametrize("command", ["match random random --ray", "cluster --join"])
def test_a_closed_or_silent_port_is_refused_in_one_line(command, listens, recorder):
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if listens:
            server.listen()
        address = f"127.0.0.1:{server.getsockname()[1]}"
        line = refusal(*command.split(), address)
    assert line.startswith(f"kosumi: no Ray cluster at {address}")


def test_a_port_that_is_taken_is_refused_in_one_line(recorder):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        line = refusal("cluster", "--port", port)
    assert line.startswith(f"kosumi: cannot start a cluster at 127.0.0.1:{port}")
