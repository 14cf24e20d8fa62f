"""The `kosumi` command."""

import contextlib
import gc
import io
import logging
import os
import sys
from typing import Annotated, NoReturn

import typer

import kosumi
from kosumi.base.errors import KosumiError
from kosumi.cli import cluster, measuring, playing, records, solving, training, tuning
from kosumi.workers.cluster import leave

_USAGE, _INTERRUPTED = 2, 130
_OBJECTS_BETWEEN_COLLECTIONS = 50_000  # Python's 700 makes loading Numba a good deal slower.

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
for _command in (
    playing.play,
    playing.gtp,
    playing.analysis,
    playing.terminal,
    records.review,
    records.score,
    records.diagram,
    records.convert,
    records.book,
    solving.solve,
    measuring.match,
    tuning.tune,
    measuring.evaluate,
    measuring.bench,
    training.train,
    cluster.cluster,
    playing.warmup,
):
    app.command()(_command)


@app.callback(invoke_without_command=True)
def _overview(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """AlphaGo for an ordinary computer."""
    if version or context.invoked_subcommand is None:
        print(f"kosumi {kosumi.__version__}" if version else context.get_help())
        raise typer.Exit


def main() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # Whatever the console's encoding.
    log = logging.getLogger("kosumi")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        sys.exit(app(prog_name="kosumi", standalone_mode=False))
    except (KeyboardInterrupt, typer.Abort):
        _fail("interrupted", _INTERRUPTED)
    except KosumiError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except Exception as error:
        # The class of usage errors is Click's or Typer's own, by Typer's version.
        if not hasattr(error, "format_message"):
            raise
        _fail(error.format_message(), _USAGE)


def _fail(message: str, status: int = 1) -> NoReturn:
    with contextlib.suppress(OSError):
        print(f"kosumi: {' '.join(message.splitlines())}", file=sys.stderr, flush=True)
        sys.stdout.flush()
    leave()
    os._exit(status)  # Without waiting for threads that read or compile.
