"""Kernels are compiled or loaded before a time limit starts, and never under it."""

import subprocess
import sys

import pytest

# This prints each kernel that is first called below one of the functions named in TIMED. It needs
# a fresh process, and works whether or not the kernel is in the cache.
WATCH = """
import traceback
from numba.core.dispatcher import Dispatcher
from kosumi import Game
from kosumi.players.registry import make_player, model_for
from kosumi.players.spec import parse_player

def watched(kernel, signature, compile=Dispatcher.compile):
    known = len(kernel.overloads)
    compiled = compile(kernel, signature)
    callers = {frame.name for frame in traceback.extract_stack()}
    if len(kernel.overloads) > known and callers & TIMED:
        print(kernel.__name__)
    return compiled

Dispatcher.compile, TIMED = watched, set()
"""
SOLVE = """
from kosumi.solver.solving import SolverLimits, solve
TIMED = {"_prove", "best_line"}
assert solve(Game(3), model_for(parse_player("kosumi").settings), SolverLimits(99, 1 << 20)).line
"""
PLAY = """
from kosumi.game.clock import Clock, TimeControl
from kosumi.players.player import MoveLimits
game = Game(5)
game.play("C3")
player = make_player(parse_player("{}", dict(visits=20, resign_below=0, seed=1)))
TIMED = {{"choose"}}
while not game.is_over and len(game.moves) < 60:
    game.play(player.choose(game, MoveLimits(Clock(TimeControl(main=600)))))
"""


def kernels_loaded_on_the_clock(script):
    command = [sys.executable, "-c", WATCH + script]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.decode().split()


def test_the_watch_notices_a_kernel_that_is_loaded_late():
    assert kernels_loaded_on_the_clock('TIMED = {"<module>"}\nGame(5).play("C3")')


def test_the_solver_loads_no_kernel_under_its_time_limit():
    assert kernels_loaded_on_the_clock(SOLVE) == []


@pytest.mark.parametrize("player", ["random", "alphabeta:depth=2", "kosumi", "rave"])
def test_a_player_loads_no_kernel_on_its_clock(player):
    assert kernels_loaded_on_the_clock(PLAY.format(player)) == []
