"""The `train` command."""

import importlib.util
import inspect
import math
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kosumi.base.errors import KosumiError
from kosumi.cli import options
from kosumi.nn.model_file import KATAGO, ModelFile
from kosumi.training.recipes import list_recipes

_TRAIN_EXTRA = ("torch", "onnx", "safetensors", "tensorboard", "matplotlib")


def train(
    recipe: Annotated[
        str | None, Argument(metavar="RECIPE", help="A built-in recipe's name, or a TOML file.")
    ] = None,
    run: Annotated[
        Path | None, Option(metavar="DIR", help="The folder for the run's models and report.")
    ] = None,
    games: Annotated[
        list[str] | None,
        Option(metavar="PATH", help="Learn from the records in this file, folder, archive or URL."),
    ] = None,
    minutes: Annotated[
        float | None,
        Option(
            min=0, metavar="N", help="The time for the whole run. Raise it to train for longer."
        ),
    ] = None,
    start: Annotated[
        str | None,
        Option("--from", "--model", metavar="FILE", help="Begin from this model, or 'shipped'."),
    ] = None,
    threads: Annotated[
        int | None, Option(min=1, metavar="N", help="How many cores to use. By default, all.")
    ] = None,
    device: Annotated[
        str | None,
        Option(metavar="NAME", help="Learn on cpu, cuda, cuda:N or mps. By default, the fastest."),
    ] = None,
    ray: options.Ray = None,
) -> None:
    """Train a network by a recipe, or resume a run.

    The same command resumes a run that was stopped. The built-in recipes are:

    \b
    {recipes}

    Example: kosumi train quick --run runs/quick
    """
    if recipe is None and run is None:
        print(f"{list_recipes()}\n\nTo begin one: kosumi train quick --run runs/quick")
        return
    if recipe is None or run is None:
        raise KosumiError("give both a recipe and a folder, as in: train quick --run runs/quick")
    if not all(map(importlib.util.find_spec, _TRAIN_EXTRA)):
        raise KosumiError("training needs PyTorch: install kosumi with its [train] extra")
    if minutes is not None and not math.isfinite(minutes):
        raise KosumiError(f"--minutes must be a number, not {minutes}")
    model = None if start is None else ModelFile.read(start)
    if model and KATAGO in model.networks:
        raise KosumiError(f"{start}: kosumi can run KataGo's networks, but cannot train them")
    from kosumi.training.runs import recipe as recipes
    from kosumi.workers.cores import usable_cores

    recipes.train(
        recipes.read_recipe(recipe),
        run,
        games=games or [],
        minutes=minutes,
        start=model,
        threads=threads or usable_cores(),
        device=device,
        ray=ray,
    )


train.__doc__ = inspect.cleandoc(train.__doc__ or "").format(recipes=list_recipes())
