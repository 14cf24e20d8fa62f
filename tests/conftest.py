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
    ranks = {name: rank for rank, name in enumerate(SLOW_FILES)}

    def rank(item):
        name = item.path.stem.removeprefix("test_")
        return ranks.get("browser" if name.startswith("browser") else name, len(ranks))

    items.sort(key=rank)


@pytest.fixture(scope="session", autouse=True)
def own_data_folder(tmp_path_factory):
    """Keep the tests away from the models, saved games and practice deck of whoever runs them."""
    folder = tmp_path_factory.mktemp("data")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(folder))
        patch.setenv("KOSUMI_MODELS_DIR", str(folder / "models"))
        yield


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
