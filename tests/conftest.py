import shutil
import sys

import pytest
from helpers import require

from kosumi.nn.backends.stub import StubEvaluator
from kosumi.players.registry import model_for
from kosumi.players.spec import PlayerSettings

SLOW_FILES = [
    "recipes",
    "browser",
    "gtp",
    "training",
    "cluster",
    "katago",
    "resuming",
    "budget",
    "export",
    "match",
    "time_limits",
    "search",
    "rules",
    "learners",
    "solver",
    "ddp",
]


def pytest_collection_modifyitems(items):
    """The slow files go first, so that parallel workers finish together."""
    ranks = {f"test_{name}": rank for rank, name in enumerate(SLOW_FILES)}
    items.sort(key=lambda item: ranks.get(item.path.stem, len(ranks)))


@pytest.fixture(autouse=True)
def subnormal_numbers():
    """A learner turns them off in its thread, and Hypothesis needs them."""
    if torch := sys.modules.get("torch"):
        torch.set_flush_denormal(False)


@pytest.fixture(scope="session")
def model():
    """The shipped model."""
    return model_for(PlayerSettings())


@pytest.fixture(scope="session")
def stub_model(model):
    """A model whose network gives fixed, meaningless outputs, for tests of logic."""
    return model.with_evaluator(StubEvaluator())


@pytest.fixture(scope="session")
def gnugo():
    """The command that starts GNU Go."""
    program = shutil.which("gnugo") or shutil.which("gnugo", path="/usr/games")
    require(program, "GNU Go is not installed")
    return f'"{program}" --mode gtp --chinese-rules'
