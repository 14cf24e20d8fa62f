"""The speed of self-play on a Ray cluster, compared with the same jobs on local workers."""

import itertools
import time

from kosumi.base.progress import say
from kosumi.nn.model_file import ModelFile
from kosumi.selfplay.searched import SearchedGames, games_a_job, play_searched_games
from kosumi.selfplay.settings import PlaySettings
from kosumi.selfplay.starts import starts
from kosumi.workers.cores import usable_cores
from kosumi.workers.pool import LocalWorkers, Workers
from kosumi.workers.ray_pool import RayWorkers

SIZE, SETTINGS = 9, PlaySettings(visits=8)
_TURNS, _JOBS_A_WORKER = 2, 2


def measure_self_play(model: ModelFile, address: str) -> dict[str, float]:
    """Return the games played in an hour on this machine and on the cluster, and their ratio."""

    def games_an_hour(workers: Workers, jobs: int, games: int) -> float:
        due = [
            SearchedGames(
                number=number,
                model=model,
                settings=SETTINGS,
                size=SIZE,
                starts=(*itertools.islice(starts(SETTINGS, SIZE, (number,)), games),),
                seed=(number,),
            )
            for number in range(jobs * workers.count)
        ]
        started = time.perf_counter()
        played = sum(len(each.corpus.games) for each in workers.run(play_searched_games, due))
        return 3600 * played / (time.perf_counter() - started)

    with LocalWorkers(usable_cores()) as local:
        kinds: dict[str, Workers] = {"local": local, "ray": RayWorkers(address)}
        speeds = dict.fromkeys(kinds, 0.0)
        for workers in kinds.values():
            games_an_hour(workers, 2, 1)  # This starts the workers, and is not measured.
        for _, (name, workers) in itertools.product(range(_TURNS), kinds.items()):
            say(f"Measuring self-play with {name} workers.")
            speeds[name] += games_an_hour(workers, _JOBS_A_WORKER, games_a_job(SIZE)) / _TURNS
    return speeds | {"ray_over_local": speeds["ray"] / speeds["local"]}


def describe_self_play(speeds: dict[str, float]) -> str:
    """Return the result of `measure_self_play` as a sentence."""
    return (
        f"Games an hour, on {SIZE}x{SIZE} at {SETTINGS.visits} visits: {speeds['local']:,.0f} "
        f"here, and {speeds['ray']:,.0f} on Ray, or {speeds['ray_over_local']:.0%}."
    )
