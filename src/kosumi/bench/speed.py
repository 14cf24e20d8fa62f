"""The benchmark of speeds. Whatever is compared takes turns on the same positions, in one run."""

import contextlib
import dataclasses
import os
import platform
import re
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from kosumi.base.progress import say
from kosumi.bench.signatures import sample_game, signatures
from kosumi.features.encoder import encode, new_inputs
from kosumi.game.game import Game, after_move, position_of
from kosumi.mcts.engine import Engine
from kosumi.mcts.search import Search
from kosumi.players.gtp_process import GtpProcess, ProgramError
from kosumi.players.registry import model_for
from kosumi.players.spec import PlayerSettings, parse_player
from kosumi.workers.pool import LocalWorkers

_OPENING_LENGTHS = (2, 7, 12)
_PACHI_SIMULATIONS = 5000
_KATAGO_VISITS = 200
_BATCH = 32
_SECONDS_TO_GATHER = 0.3  # For processes to start a measurement together.


_Meter: TypeAlias = Callable[[Game], dict[str, float]]


def run_bench(
    model: str | None, seconds: float, threads: int, katago: Sequence[str], pachi: Sequence[str]
) -> dict[str, Any]:
    """Run the whole benchmark. `katago` and `pachi` are commands, or empty to leave them out."""
    network = PlayerSettings(model=model, seed=0, rollout_weight=0, cache=False, reuse_tree=False)
    learned = parse_player("rollouts", {"model": model, "seed": 0, "reuse_tree": False}).settings
    uniform = dataclasses.replace(learned, priors="uniform", rollouts="uniform")
    loaded = model_for(network)
    found = signatures(loaded)
    result: dict[str, Any] = {
        "platform": f"{platform.system()} {platform.machine()}",
        "int8": loaded.evaluator.is_int8,
        "signature": found["puct"],
        "signatures": found,
    }
    turn = seconds / len(_OPENING_LENGTHS)
    for size in sorted({9, 19} & set(loaded.capabilities.sizes)):
        say(f"Measuring on {size}x{size}.")
        with contextlib.ExitStack() as stack:
            meters: list[_Meter] = [
                lambda game: _network(network, game, turn),
                lambda game: {"batch": _batch(network, game, turn)},
                _katago(stack, katago),
                lambda game: {"uniform_rollouts": _visits_a_second(uniform, game, turn)},
                _pachi(pachi, "light", "playout=light"),
                lambda game: {"learned_rollouts": _visits_a_second(learned, game, turn)},
                _pachi(pachi, "default"),
            ]
            rounds = [
                {
                    name: rate
                    for meter in meters
                    for name, rate in meter(sample_game(size, moves)).items()
                }
                for moves in _OPENING_LENGTHS
            ]
        speeds = {name: sum(each[name] for each in rounds) / len(rounds) for name in rounds[0]}
        for ours, theirs in _COMPARED.items():
            if theirs in speeds:
                speeds[f"{ours}_over_{theirs}"] = speeds[ours] / speeds[theirs]
        speeds["batch_over_evaluations"] = speeds["batch"] / speeds["evaluations"]
        if threads > 1:
            speeds["threads_over_processes"] = _threads(network, size, turn, threads)
        result[f"{size}x{size}"] = {name: round(speed, 3) for name, speed in speeds.items()}
    say("Measuring the start.")
    return result | {"threads": threads, "start": _start(model)}


_COMPARED = {
    "evaluations": "katago",
    "uniform_rollouts": "pachi_light",
    "learned_rollouts": "pachi_default",
}
_TITLES = {
    "evaluations": "Fresh network evaluations a CPU second, in search",
    "network_share": "Share of that time inside the network",
    "batch": "Evaluations a CPU second in Engine.evaluate",
    "batch_over_evaluations": "  over those in search",
    "katago": "KataGo's visits a CPU second",
    "evaluations_over_katago": "  ours over KataGo's",
    "uniform_rollouts": "Simulations a CPU second, uniform rollouts",
    "pachi_light": "Pachi's, light playouts",
    "uniform_rollouts_over_pachi_light": "  ours over Pachi's",
    "learned_rollouts": "Simulations a CPU second, learned rollouts",
    "pachi_default": "Pachi's, default playouts",
    "learned_rollouts_over_pachi_default": "  ours over Pachi's",
    "threads_over_processes": "Visits of {threads} threads over those of {threads} processes",
}


def describe(result: dict[str, Any]) -> str:
    """Return the benchmark's result as a table for people."""
    boards = [name for name in ("9x9", "19x19") if name in result]
    lines = [f"{'':52}" + "".join(f"{board:>9}" for board in boards)]
    for name, title in _TITLES.items():
        if speeds := [result[board][name] for board in boards if name in result[board]]:
            figures = (f"{speed:9,.{0 if speed >= 100 else 2}f}" for speed in speeds)
            lines.append(f"{title.format(**result):52}{''.join(figures)}")
    start = result["start"]
    return "\n".join(
        [
            *lines,
            f"`name` on a first run: {start['name_seconds']:.2f} s. "
            f"First move on a later one: {start['first_move_seconds']:.2f} s. "
            f"Memory then: {start['memory_mb']} MB.",
            f"{result['platform']}, {'int8' if result['int8'] else 'float'} network.",
            "Signatures: " + ", ".join(map(" ".join, result["signatures"].items())),
        ]
    )


def _visits_a_second(
    settings: PlayerSettings,
    game: Game,
    seconds: float,
    clock: Callable[[], float] = time.process_time,
    start_at: float = 0,
) -> float:
    search = Search(model_for(settings), settings)
    search.warm_up()
    time.sleep(max(0.0, start_at - time.time()))
    started = clock()
    return search.run(game, seconds=seconds).visits / max(clock() - started, 1e-3)


def _network(settings: PlayerSettings, game: Game, seconds: float) -> dict[str, float]:
    """Compare the search with its network alone. With no cache, each visit is one evaluation."""
    in_search = _visits_a_second(settings, game, seconds)
    evaluator, position = model_for(settings).evaluator, position_of(game)
    rows = evaluator.batch_size(game.size)
    inputs = new_inputs(evaluator.encoder, rows, game.size)
    for row in range(rows):
        encode(position.board, position.rules, 0, inputs, row)
    evaluations, started = 0, time.process_time()
    while (taken := time.process_time() - started) < seconds / 3:
        evaluations += len(evaluator.evaluate(inputs, rows).value)
    return {"evaluations": in_search, "network_share": min(in_search * taken / evaluations, 1)}


def _batch(settings: PlayerSettings, game: Game, seconds: float) -> float:
    """Measure `Engine.evaluate` on some of the positions that follow the game's."""
    engine = Engine(settings.model)
    games = [after_move(game, move) for move in game.legal_moves()[:_BATCH]]
    engine.evaluate(games[:1])
    evaluations, started = 0, time.process_time()
    while (taken := time.process_time() - started) < seconds / 3:
        evaluations += len(engine.evaluate(games).value)
    return evaluations / taken


def _visits_by_the_clock(job: tuple[PlayerSettings, Game, float, float]) -> float:
    settings, game, seconds, start_at = job
    return _visits_a_second(settings, game, seconds, time.perf_counter, start_at)


def _threads(settings: PlayerSettings, size: int, seconds: float, count: int) -> float:
    """Return the speed of so many threads in one search, relative to as many separate processes."""
    together = apart = 0.0
    with LocalWorkers(count) as workers:
        list(workers.run(_visits_by_the_clock, [(settings, Game(size), 0.5, 0.0)] * count))
        for moves in _OPENING_LENGTHS:
            game = sample_game(size, moves)
            job = settings, game, seconds, time.time() + _SECONDS_TO_GATHER
            apart += sum(workers.run(_visits_by_the_clock, [job] * count))
            threaded = dataclasses.replace(settings, threads=count)
            together += _visits_a_second(threaded, game, seconds, time.perf_counter)
    return together / apart


def _katago(stack: contextlib.ExitStack, command: Sequence[str]) -> _Meter:
    """Measure KataGo by its visits, which are at least as many as its evaluations."""
    if not command:
        return lambda _: {}
    program = stack.enter_context(GtpProcess(command))

    def measure(game: Game) -> dict[str, float]:
        program.prepare(game)
        program.send(f"kata-set-param maxVisits {_KATAGO_VISITS}")
        program.send("clear_cache")
        before = program.cpu_seconds()
        report = program.send(f"kata-search_analyze {game.to_play} 100000 rootInfo true")
        visits = _last_number(r"rootInfo visits (\d+)", report, "KataGo")
        return {"katago": visits / (program.cpu_seconds() - before)}

    return measure


def _pachi(command: Sequence[str], name: str, *options: str) -> _Meter:
    """Measure Pachi by its own report, which leaves out its preparation for the search."""
    if not command:
        return lambda _: {}

    def measure(game: Game) -> dict[str, float]:
        with GtpProcess(
            [*command, "-t", f"={_PACHI_SIMULATIONS}", "threads=1", *options]
        ) as program:
            program.choose(game)
        return {f"pachi_{name}": _last_number(r"\((\d+) games/s", program.last_words(), "Pachi")}

    return measure


def _last_number(pattern: str, text: str, program: str) -> float:
    if not (found := re.findall(pattern, text)):
        raise ProgramError(f"{program} did not report its speed: is that the right program?")
    return float(found[-1])


def _start(model: str | None) -> dict[str, float]:
    """Time the answer to `name` with an empty cache, and the first move with a full one."""
    command = [sys.executable, "-m", "kosumi", "gtp", *(["--model", model] if model else [])]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as empty:
        started = time.perf_counter()
        with GtpProcess(command, os.environ | {"KOSUMI_CACHE_DIR": empty}) as engine:
            engine.send("name")
            name_seconds = time.perf_counter() - started
    for _ in range(2):  # The first may still compile.
        started = time.perf_counter()
        with GtpProcess(command) as engine:
            engine.send("genmove black")
            move_seconds = time.perf_counter() - started
            memory = engine.process.memory_info().rss
    return {
        "name_seconds": round(name_seconds, 3),
        "first_move_seconds": round(move_seconds, 3),
        "memory_mb": memory >> 20,
    }
