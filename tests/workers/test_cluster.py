"""Real Ray, with two nodes on this machine. Each test kills a worker."""

import contextlib
import os
import socket
import threading
import time

import psutil
import pytest
from helpers import ask, played, refusal, start
from mcts.test_search import check_tree
from training.test_recipes import ZERO

from kosumi import SearchSettings
from kosumi.arena.match import Match, MatchSettings
from kosumi.base.settings import change
from kosumi.dataset.corpus import Corpus
from kosumi.mcts.distributed.master import DistributedSearch, actors_for
from kosumi.mcts.search import Search
from kosumi.players.spec import parse_player
from kosumi.training.runs.metrics import read_entries
from kosumi.training.runs.recipe import read_recipe, train
from kosumi.workers.pool import LocalWorkers
from kosumi.workers.ray_pool import RayWorkers

NODE = {"num_cpus": 1, "object_store_memory": 100 << 20, "node_ip_address": "127.0.0.1"}


@pytest.fixture(scope="module")
def cluster():
    os.environ.update(RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", RAY_USAGE_STATS_ENABLED="0")
    import ray.cluster_utils

    nodes = ray.cluster_utils.Cluster(True, head_node_args=NODE | {"include_dashboard": False})
    try:
        nodes.add_node(**NODE)
        yield nodes
    finally:
        ray.shutdown()
        nodes.shutdown()


def workers_named(title):
    """Ray names its workers after what they are doing."""
    found = []
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            found += [process] * " ".join(process.cmdline()).startswith(f"ray::{title}")
    return found


@contextlib.contextmanager
def killing_a_worker(title, kill=psutil.Process.kill):
    killed, over = [], threading.Event()

    def lie_in_wait():
        while not (killed or over.wait(0.01)):
            killed.extend(workers_named(title)[:1])
        for process in killed:
            kill(process)

    (killer := threading.Thread(target=lie_in_wait)).start()
    try:
        yield
    finally:
        over.set()
        killer.join()
    assert killed


def test_self_play_loses_no_game_and_counts_none_twice(cluster, tmp_path):
    (tmp_path / "zero.toml").write_text(ZERO, encoding="utf-8")
    recipe = read_recipe(str(tmp_path / "zero.toml"))
    recipe.stages[0] = change(recipe.stages[0], {"generations": 2})
    with killing_a_worker("_work"):
        train(recipe, tmp_path / "far", ray=cluster.address)
    train(recipe, tmp_path / "near")
    far, near = (
        [Corpus.read(path).moves.tolist() for path in sorted(tmp_path.glob(f"{run}/*/*.npz"))]
        for run in ("far", "near")
    )
    assert (len(far), far) == (4, near)
    assert read_entries(tmp_path / "far")[-1]["games"] == 2 * 64


def test_a_match_outlives_a_node_and_needs_no_shared_disk(cluster, model, tmp_path):
    model.file.write(tmp_path / "model.zip")
    players = [parse_player("kosumi:visits=8", {"model": tmp_path / "model.zip"})]
    players.append(parse_player("random"))
    far, near = (Match(players, MatchSettings(size=5, games=8)) for _ in range(2))
    near.play(LocalWorkers(1))

    def lose_a_node(process):
        process.kill()
        (tmp_path / "model.zip").unlink()
        cluster.remove_node(next(iter(cluster.worker_nodes)))

    with killing_a_worker("_work", lose_a_node):
        far.play(RayWorkers(cluster.address))
    cluster.add_node(**NODE)
    assert RayWorkers(cluster.address).count == 2
    assert len(far.outcomes) == 8
    assert {o.bout.number: o.sgf for o in far.outcomes} == {
        o.bout.number: o.sgf for o in near.outcomes
    }


def test_workers_judge_as_the_master_does(cluster, model, monkeypatch):
    monkeypatch.setattr("kosumi.mcts.distributed.master._LEAST_PATIENCE", 30)  # It waits for them.
    actors, game = actors_for(cluster.address, model.file, None, None), played("D4 C3 C4", size=7)
    settings = SearchSettings(symmetry="none", batch=1, cache=False)
    search, alone = DistributedSearch(model, settings, actors, 1), Search(model, settings)
    search.warm_up()
    search.run(game, 1)
    search.statistics.network_seconds, nodes = 0, search.tree.nodes
    for move in (move for move in search.run(game, 200).moves if move.visits):
        after = game.copy()
        after.play(move.move)
        alone.forget()
        assert any(abs(nodes.own_lead[nodes.parent == 1] - alone.run(after, 1).lead) < 0.01)
    assert search.statistics.network_seconds == 0  # The master has evaluated nothing more.


def test_a_distributed_search_adds_up_whatever_befalls_its_workers(cluster, model):
    actors, game = actors_for(cluster.address, model.file, None, None), played("D4 C3", size=7)
    search = DistributedSearch(model, SearchSettings(rollout_weight=0.5, seed=1), actors)
    search.warm_up()
    assert actors.ready == 2
    first, second = workers_named("_Hand")

    def grow_to(visits):
        assert search.run(game, visits).visits == visits
        check_tree(search.tree)
        root = search.tree.nodes[search.tree.roots[0].node]
        assert root.rollouts == visits

    grow_to(300)

    search.lost_leaves = 0
    first.suspend()  # Its answers will be late.
    grow_to(1000)
    assert search.lost_leaves > 0
    first.resume()
    grow_to(1300)

    search.lost_leaves = 0
    first.suspend()  # So that it has errands when it dies.
    threading.Timer(0.03, first.kill).start()
    grow_to(2000)
    assert search.lost_leaves > 0

    frozen = [process for process in workers_named("_Hand") if process != first]
    assert second in frozen
    for process in frozen:
        process.suspend()
    started = time.monotonic()
    assert game.is_legal(search.run(game, seconds=1).best_move)
    assert time.monotonic() - started < 10  # It would wait for ever.
    assert search.tree.nodes[search.tree.roots[0].node].visits > 2000
    check_tree(search.tree)
    for process in frozen:
        process.kill()


def test_gtp_starts_a_cluster_that_only_this_machine_can_reach():
    with start("gtp", "--ray", "local", "--visits", 50) as engine:
        ask(engine, "boardsize 7")
        assert played(ask(engine, "genmove black").removeprefix("= "), size=7).moves
        family = [psutil.Process(engine.pid)]
        family += family[0].children(recursive=True)
        places = set()
        for process in family:
            with contextlib.suppress(psutil.NoSuchProcess):
                places |= {c.laddr.ip for c in process.net_connections() if c.status == "LISTEN"}
        assert places
        assert places <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
        ask(engine, "quit")
    assert not psutil.wait_procs(family[1:], timeout=30)[1]


@pytest.mark.parametrize("listens", [False, True])
def test_a_closed_or_silent_port_is_one_line(listens, monkeypatch):
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # Ray keeps to the loopback.
    with socket.socket() as door:
        door.bind(("127.0.0.1", 0))
        if listens:
            door.listen()
        address = f"127.0.0.1:{door.getsockname()[1]}"
        line = refusal("match", "random", "random", "--ray", address)
    assert line.startswith(f"kosumi: no Ray cluster at {address}")
