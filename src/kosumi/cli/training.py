"""The commands that train networks, prepare their games, and look at the results."""

import inspect
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from kosumi.base.errors import KosumiError
from kosumi.base.files import locked
from kosumi.base.progress import say
from kosumi.cli import options
from kosumi.nn.model_file import ModelFile
from kosumi.training.recipes import list_recipes, recipe_path
from kosumi.training.runs import api
from kosumi.training.runs.overrides import parse_setting
from kosumi.workers.cores import usable_cores

_Cores = Annotated[
    int | None, Option(min=1, metavar="N", help="How many cores to use. By default, all.")
]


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
    settings: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="KEY=VALUE",
            help="Change a setting of the recipe, such as play.visits=64, in every stage that has "
            "it. Begin the key with a stage's name and a dot to change that stage alone.",
        ),
    ] = None,
    seed: Annotated[
        int | None, Option(min=0, metavar="N", help="Use this seed in place of the recipe's.")
    ] = None,
    show: Annotated[
        bool, Option("--print", help="Print the recipe, to read or to copy, and do not train.")
    ] = False,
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
    threads: _Cores = None,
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
    changes = dict(map(parse_setting, settings or [])) | ({} if seed is None else {"seed": seed})
    if recipe is not None and show:
        print(_recipe_text(recipe, changes), end="")
        return
    if recipe is None or run is None:
        raise KosumiError("give both a recipe and a folder, as in: train quick --run runs/quick")
    api.train(
        recipe,
        run,
        settings=changes,
        games=games or [],
        minutes=minutes,
        start=start,
        threads=threads or usable_cores(),
        device=device,
        ray=ray,
    )


train.__doc__ = inspect.cleandoc(train.__doc__ or "").format(recipes=list_recipes())


def _recipe_text(name: str, changes: dict[str, object]) -> str:
    if not changes:
        return recipe_path(name).read_text(encoding="utf-8-sig", errors="replace")
    api.require_training_packages()
    from kosumi.training.runs.recipe import read_recipe

    return read_recipe(name, changes).text


def curves(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="The folders of training runs.")],
    out: Annotated[
        Path, Option(metavar="FILE", help="The picture to write: .png, .svg or .pdf.")
    ] = Path("curves.png"),
    by: Annotated[
        Literal["minutes", "games", "positions"] | None,
        Option(
            metavar="WHAT",
            help="Compare at equal minutes of CPU time, games or positions. By default, minutes.",
        ),
    ] = None,
) -> None:
    """Compare the curves of training runs in one picture.

    Each panel shows one measurement, such as Elo or the loss, with a line for each run.

    Example: kosumi curves runs/zero runs/alphago-zero --out curves.png
    """
    api.require_training_packages("matplotlib")
    from kosumi.training.runs.curves import compare_runs

    compare_runs(runs, out, by)
    print(f"Wrote {out}")


def average(
    models: Annotated[
        list[str],
        Argument(metavar="MODEL...", help="Two or more models from one line of training."),
    ],
    out: Annotated[Path, Option(metavar="FILE", help="The new model file to write.")],
) -> None:
    """Make a model with the mean of several models' weights.

    The mean of a run's last few models is often a little stronger than the last alone.

    Example: kosumi average early.zip middle.zip late.zip --out mean.zip
    """
    api.require_training_packages()
    if len(models) < 2:
        raise KosumiError("give at least two models to average")
    files = [ModelFile.read(model) for model in models]
    with locked(out):
        _refuse_existing(out)
        from kosumi.training.export.averaging import average_models

        average_models(files).write(out)
    print(f"Wrote {out}")


def prepare(
    games: Annotated[
        list[Path], Argument(metavar="PATH...", help="Game records: files, folders or archives.")
    ],
    out: Annotated[Path, Option(metavar="FILE", help="The new file to write. It ends in .npz.")],
    threads: _Cores = None,
) -> None:
    """Prepare game records for training, in one compact file.

    It reads the records, and the shipped model judges how each game ended. With the file in
    --games, `kosumi train` has better labels and begins to learn at once.

    Example: kosumi prepare pro.tar.xz kgs.tar.xz --out games.npz
    """
    from kosumi.dataset.prepared import SUFFIX, prepare_games
    from kosumi.nn.loading import load_evaluator
    from kosumi.scoring.record_endings import judge_endings
    from kosumi.workers.pool import LocalWorkers

    if out.suffix != SUFFIX:
        raise KosumiError(f"{out}: the name of a file of prepared games must end in {SUFFIX}")
    judge, cores = load_evaluator(ModelFile.read()), threads or usable_cores()
    with locked(out), LocalWorkers(cores) as workers:
        _refuse_existing(out)
        count, duplicates, causes = prepare_games(
            games, out, lambda store: judge_endings(store, judge, cores), workers.run
        )
    for cause in causes:
        say(f"Left out {cause}")
    print(
        f"Wrote {count:,} games to {out} ({out.stat().st_size / 1e6:.1f} MB). "
        f"Left out: {duplicates:,} duplicate and {len(causes):,} unusable."
    )


def _refuse_existing(path: Path) -> None:
    if path.exists():
        raise KosumiError(f"{path}: already exists: choose a new name")
