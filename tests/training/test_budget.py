"""The minutes of a run: how they are shared, what does not count, and what the stages report."""

import dataclasses
import re
import time
import types

import pytest
from training.test_recipes import records, toy  # noqa: F401

from kosumi.jit.kernels import kernel, seconds_compiling
from kosumi.training.runs import budget as budgets
from kosumi.training.runs import run as runs
from kosumi.training.runs.budget import Budget, Clock, MeteredWorkers
from kosumi.training.runs.cost_estimate import CostEstimate
from kosumi.training.runs.recipe import read_recipe, train
from kosumi.training.runs.stage import Stage


@pytest.fixture
def passed(monkeypatch):
    """The clock's sources of time. They stand still unless the test moves them."""
    now = types.SimpleNamespace(seconds=0.0, compiling=0.0)
    fake = types.SimpleNamespace(monotonic=lambda: now.seconds, process_time=lambda: now.seconds)
    monkeypatch.setattr(budgets, "time", fake)
    monkeypatch.setattr(budgets, "seconds_compiling", lambda: now.compiling)
    return now


@dataclasses.dataclass(frozen=True, kw_only=True)
class Scripted(Stage):
    work: object

    def estimate_cost(self, stages):
        return CostEstimate()

    def run(self, run, budget):
        self.work(run, budget)
        return "Did it."


def run_stages(stages, folder, **options):
    train(dataclasses.replace(read_recipe("alphago"), stages=stages), folder, **options)


def test_the_minutes_are_for_the_whole_run(passed, tmp_path):
    minutes_given = []

    def using(share):
        def work(_, budget):
            minutes_given.append(budget.seconds / 60)
            passed.seconds += share * budget.seconds

        return work

    stages = [
        Scripted(name=name, share=share, work=using(used))
        for name, share, used in [("first", 2, 0.5), ("second", 1, 1), ("third", 1, 1)]
    ]
    for minutes in (400, 1000):
        run_stages(stages, tmp_path, minutes=minutes)
    assert minutes_given == pytest.approx([200, 150, 150, 750])


def test_a_real_compilation_stops_the_clock():
    @kernel
    def double(number):
        return 2 * number

    started, compiled_before, budget = time.monotonic(), seconds_compiling(), Budget(Clock())
    double(1)
    spent, compiled = budget.spent["seconds"], seconds_compiling() - compiled_before
    assert compiled > 0
    assert spent <= time.monotonic() - started - compiled


def test_reading_records_stops_the_clock(passed, records, tmp_path, monkeypatch):  # noqa: F811
    def slow_pack(*arguments, pack=runs.pack):
        passed.seconds += 1000
        passed.compiling += 30  # This must not be taken off twice.
        return pack(*arguments)

    def work(run, budget):
        passed.seconds += 5
        assert len(run.store.games) == 30
        spent.append(budget.spent["seconds"])

    spent = []
    monkeypatch.setattr(runs, "pack", slow_pack)
    run_stages([Scripted(name="reader", work=work)], tmp_path, games=[records], minutes=1)
    assert spent == [5]


def test_workers_that_compile_side_by_side_cost_no_time(passed, monkeypatch):
    class TwoWorkers:
        """Each compiles for 50 s in its first job. All the jobs end after 60 s."""

        in_this_process = False

        def run(self, function, jobs):
            results = []
            for number, job in enumerate(jobs):
                monkeypatch.setattr(budgets, "_THIS_PROCESS", number % 2)
                results.append(function(job))
            passed.seconds, passed.compiling = 60, 0
            return results

    def job(compiling):
        passed.compiling += compiling
        passed.seconds += 7
        return compiling

    budget = Budget(clock := Clock(), 20)
    assert list(MeteredWorkers(TwoWorkers(), clock).run(job, [50, 50, 0, 0])) == [50, 50, 0, 0]
    assert budget.spent == {"seconds": 10, "cpu_seconds": 60 + 4 * 7}


def test_a_stage_with_little_time_still_learns_and_says_what_it_left_out(tmp_path, capsys):
    train(toy("quick", SelfPlay={"games": 4, "rating": {"games": 4}}), tmp_path, minutes=1e-6)
    said = capsys.readouterr().err
    assert "Played 4 games in 1 generation (time ran out before the recipe's 2)." in said
    assert re.search(r"Took [1-9]\d* steps? to learn", said)
    assert "Generation 1 was rated on 4 of 8 games" in said
    assert "time ran out before" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_tournament_names_the_variants_left_out_and_later_plays_them(tmp_path, capsys):
    recipe = toy("quick", SelfPlay={"games": 4, "rating": {"games": 0}})
    tournament = dataclasses.replace(
        toy("alphago").stages[-1], model="self-play", size=5, variants=("p", "v", "r")
    )
    recipe.stages.append(tournament)
    train(recipe, tmp_path, minutes=0)
    said = capsys.readouterr().err
    assert "Played 2 games (time ran out before the recipe's 12)." in said
    assert "These variants had no game, and are not rated: v, r." in said

    train(recipe, tmp_path)
    said = capsys.readouterr().err
    assert "ended earlier, and do not run again: self-play" in said
    assert "Played 12 games. The stage took" in said
    (games,) = (tmp_path / "samples").glob("tournament-*.sgf")
    assert games.read_text(encoding="utf-8").count("RE[") == 12


def test_records_that_a_stage_cannot_use_are_counted(records, tmp_path, capsys):  # noqa: F811
    others = tmp_path / "others.sgf"
    others.write_text("(;SZ[7];B[aa];W[bb])(;SZ[7];B[aa];W[aa])", encoding="utf-8")
    recipe = toy("alphago")
    del recipe.stages[3:], recipe.stages[1]
    train(recipe, tmp_path / "run", games=[records, others])
    skipped, ending = capsys.readouterr().err.split("Stage 2 of 2")
    assert "Skipped, because the records in --games" in skipped
    ending = ending[ending.index("Took 2 steps to learn from 64 positions.") :]
    assert "0 duplicate and 1 unusable" in ending
    assert "Left out 1 record on 7x7, because the network is for 5x5." in ending
