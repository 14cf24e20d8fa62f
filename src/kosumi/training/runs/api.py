"""Training from Python. PyTorch is imported late, so that its absence gets a clear error."""

import importlib.util
import math
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from kosumi.base.errors import KosumiError
from kosumi.nn.model_file import KATAGO, ModelFile

_Path: TypeAlias = str | os.PathLike[str]

_PACKAGES = ("torch", "onnx", "safetensors", "matplotlib")


def require_training_packages(*names: str) -> None:
    """Raise `KosumiError` unless these packages are installed, by default all for training."""
    if missing := [name for name in names or _PACKAGES if not importlib.util.find_spec(name)]:
        lacking = ", ".join(missing).replace("torch", "PyTorch")
        raise KosumiError(f"this needs {lacking}: install kosumi with its [train] extra")


def train(
    recipe: _Path,
    run: _Path,
    *,
    settings: Mapping[str, Any] | None = None,
    seed: int | None = None,
    games: _Path | Iterable[_Path] = (),
    minutes: float | None = None,
    start: _Path | None = None,
    threads: int = 1,
    device: str | None = None,
    ray: str | None = None,
) -> dict[str, Path]:
    """Run a recipe in the folder `run`, or resume it, as `kosumi train` does.

    `recipe` is a built-in recipe's name or a TOML file. `settings` change it, as in
    `{"play.visits": 64}`, and `start` is the model to begin from. With more than one thread the
    games are played in new processes, so a script then needs `if __name__ == "__main__":`.

    Returns the path of each stage's model by the stage's name, and of the latest as "model".
    """
    require_training_packages()
    if minutes is not None and not 0 <= minutes < math.inf:
        raise KosumiError(f"the minutes must be a number, at least 0, not {minutes}")
    if not isinstance(threads, int) or threads < 1:
        raise KosumiError(f"threads must be a whole number, at least 1, not {threads!r}")
    model = None if start is None else ModelFile.read(start)
    if model and KATAGO in model.networks:
        raise KosumiError(f"{start}: kosumi can run KataGo's networks, but cannot train them")
    from kosumi.training.runs import recipe as recipes

    changes = {**(settings or {}), **({} if seed is None else {"seed": seed})}
    checked = recipes.read_recipe(os.fspath(recipe), changes)
    sources = [games] if isinstance(games, str | os.PathLike) else games
    recipes.train(
        checked,
        Path(run),
        games=[os.fspath(source) for source in sources],
        minutes=minutes,
        start=model,
        threads=threads,
        device=device,
        ray=ray,
    )
    names = [*(stage.name for stage in checked.stages), "model"]
    return {name: path for name in names if (path := Path(run, f"{name}.zip")).exists()}
