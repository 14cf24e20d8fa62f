"""The benchmark, from the command line."""

import json

from helpers import run


def test_the_benchmark_runs():
    result = json.loads(run("bench", "--json", "--seconds", 0.15).stdout)
    assert len(result["signature"]) == 12
    assert 0 < result["19x19"]["network_share"] < 1
    assert min(result["9x9"].values()) > 0
