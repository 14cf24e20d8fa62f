"""Self-play that goes on while the network learns."""

import concurrent.futures
import contextlib
import threading

import pytest
from training.test_recipes import toy

from kosumi import KosumiError
from kosumi.training.runs import recipe as recipes
from kosumi.training.runs.metrics import read_entries
from kosumi.training.zero import loop
from kosumi.workers.pool import LocalWorkers

CHANGES = {"sizes": [4], "visits": [2], "games": 4, "generations": 4, "is_teacher": True}
CHANGES |= {"rating": {"games": 0}, "reuse": 1}


class ThreadWorkers(LocalWorkers):
    """Two workers that are threads. They note each job, which can be made to fail."""

    def __init__(self, monkeypatch):
        self.count, self.in_this_process, self.failing = 2, False, None
        self._pool, self.jobs, self.changed = self, [], threading.Condition()
        self._threads = concurrent.futures.ThreadPoolExecutor(2)
        monkeypatch.setattr(recipes, "open_workers", lambda *_: contextlib.nullcontext(self))

    def submit(self, function, job):
        return self._threads.submit(self._play, function, job)

    def _play(self, function, job):
        if job.number == self.failing:
            raise KosumiError("a worker process died")
        result = function(job)
        with self.changed:
            self.jobs.append(job)
            self.changed.notify_all()
        return result


@pytest.mark.parametrize("staleness", [1, 2])
def test_the_players_run_ahead_of_a_slow_learner_but_only_so_far(tmp_path, monkeypatch, staleness):
    def learn_slowly(self, *arguments, learn=loop._Loop._learn):
        """This would wait for ever if the players did not play meanwhile."""
        allowed = 2 * min(self._state["generation"] + staleness, 4)
        with workers.changed:
            assert workers.changed.wait_for(lambda: len(workers.jobs) >= allowed, 300)
        learn(self, *arguments)
        assert len(workers.jobs) == allowed

    workers = ThreadWorkers(monkeypatch)
    monkeypatch.setattr(loop._Loop, "_learn", learn_slowly)
    recipes.train(toy("quick", SelfPlay=CHANGES | {"staleness": staleness}), tmp_path)
    learned = {job.number: job.model.training["self_play_games"] // 4 for job in workers.jobs}
    assert learned == {number: max(0, number // 2 - staleness) for number in range(8)}


def test_a_run_that_a_worker_ends_resumes_with_no_game_lost_or_doubled(tmp_path, monkeypatch):
    workers, recipe = ThreadWorkers(monkeypatch), toy("quick", SelfPlay=CHANGES | {"staleness": 1})
    workers.failing = 3
    with pytest.raises(KosumiError, match="died"):
        recipes.train(recipe, tmp_path)
    stored = {path: path.read_bytes() for path in tmp_path.glob("self-play/*.npz")}
    ThreadWorkers(monkeypatch)
    recipes.train(recipe, tmp_path)
    assert len(stored) >= 2
    assert all(path.read_bytes() == content for path, content in stored.items())
    assert len({path.read_bytes() for path in tmp_path.glob("self-play/*.npz")}) == 8
    assert [entry["games"] for entry in read_entries(tmp_path)] == [4, 8, 12, 16]
