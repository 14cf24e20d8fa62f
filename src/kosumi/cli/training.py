"""The command that trains."""

import importlib.util
import math
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kosumi.base.errors import KosumiError
from kosumi.cli import options
from kosumi.nn.model_file import ModelFile

_EXTRA = ("torch", "onnx", "safetensors", "tensorboard", "matplotlib")


def train(
    recipe: Annotated[str, Argument(metavar="RECIPE", help="A built-in name or a TOML file.")],
    run: Annotated[Path, Option(metavar="DIR", help="The run's folder.")],
    games: Annotated[
        list[str] | None, Option(metavar="PATH", help="Records: a file, folder, archive or URL.")
    ] = None,
    minutes: Annotated[
        float | None, Option(min=0, metavar="N", help="For the whole run. Raise it to train on.")
    ] = None,
    start: Annotated[
        str | None,
        Option(
            "--from", "--model", metavar="FILE", help="Go on from this model, or from 'shipped'."
        ),
    ] = None,
    threads: Annotated[
        int | None, Option(min=1, metavar="N", help="Cores to use. By default, all.")
    ] = None,
    device: Annotated[
        str | None, Option(metavar="NAME", help="cpu, cuda, cuda:N or mps. By default, the best.")
    ] = None,
    ray: options.Ray = None,
) -> None:
    """Run a training recipe, or resume it."""
    if not all(map(importlib.util.find_spec, _EXTRA)):
        raise KosumiError("training needs PyTorch: install kosumi with its [train] extra")
    if minutes is not None and not math.isfinite(minutes):
        raise KosumiError(f"--minutes must be a number, not {minutes}")
    model = None if start is None else ModelFile.read(None if start == "shipped" else start)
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
