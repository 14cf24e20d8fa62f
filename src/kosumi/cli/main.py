"""The `kosumi` command: its list of subcommands, and how errors reach the user."""

import atexit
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
from kosumi.base.terminal import escape_standard_streams
from kosumi.cli import (
    cluster,
    measuring,
    models,
    playing,
    records,
    review,
    solving,
    training,
    tuning,
)
from kosumi.cli.help import add_command
from kosumi.workers.cluster import leave

_USAGE, _INTERRUPTED = 2, 130  # Exit statuses.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000  # Python's default of 700 slows the loading of Numba.
_REVIEW_HINT = "To analyse a game record, use `kosumi review FILE`."

app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _command in (
    playing.play,
    playing.gtp,
    playing.analysis,
    playing.terminal,
    review.review,
    records.score,
    records.diagram,
    records.convert,
    records.book,
    solving.solve,
    measuring.match,
    tuning.tune,
    measuring.evaluate,
    measuring.bench,
    models.models,
    training.train,
    training.curves,
    training.average,
    training.prepare,
    cluster.cluster,
    playing.warmup,
):
    add_command(app, _command)


@app.callback(invoke_without_command=True)
def _overview(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """AlphaGo for an ordinary computer.

    Start with `kosumi play`. `kosumi COMMAND -h` explains a command.
    """
    if version or context.invoked_subcommand is None:
        print(f"kosumi {kosumi.__version__}" if version else context.get_help())
        raise typer.Exit


def main() -> None:
    """Run the command line. Bad input ends it with one line on standard error."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # A last collection of Numba's objects would take half a second.
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # The console's encoding may lack a character.
    escape_standard_streams()
    os.environ["PYTHON_COLORS"] = "0"  # The colours of a traceback would be escaped too.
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
        # Typer does not export the base class of its usage errors.
        if not hasattr(error, "format_message"):
            raise
        _fail(_with_hint(error.format_message()), _USAGE)


def _with_hint(message: str) -> str:
    """Point to `review` if the user has asked for the analysis of a file."""
    command = sys.argv[1]
    if command in ("analyze", "analyse"):
        return f"No such command {command!r}. {_REVIEW_HINT}"
    if command == "analysis" and "extra argument" in message:
        return f"`analysis` takes no file, as it is a protocol for other programs. {_REVIEW_HINT}"
    return message


def _fail(message: str, status: int = 1) -> NoReturn:
    with contextlib.suppress(OSError):
        print(f"kosumi: {' '.join(message.splitlines())}", file=sys.stderr, flush=True)
        sys.stdout.flush()
    leave()
    os._exit(status)  # A normal exit would wait for threads that are reading or compiling.
