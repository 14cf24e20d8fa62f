"""How a command's help is laid out."""

import inspect
import re
from collections.abc import Callable
from typing import Any

import typer
from typer.core import TyperCommand

# Typer adds a Python type to the name of an argument, and a range such as "x>=1" to a help text.
_TYPE = re.compile(r" <.*>$")
_RANGE = re.compile(r"\s+\[[-\d.<=]*x[<>]=?[-\d.]+\]|; [-\d.<=]*x[<>]=?[-\d.]+")


class _PlainCommand(TyperCommand):
    """A command whose help needs no knowledge of Python."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [re.sub("[{}]", "", piece) for piece in super().collect_usage_pieces(ctx)]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        for kind in ("argument", "option"):
            of_kind = (one for one in self.get_params(ctx) if one.param_type_name == kind)
            if rows := [row for one in of_kind if (row := one.get_help_record(ctx))]:
                with formatter.section(f"{kind.title()}s"):
                    formatter.write_dl(
                        [(_TYPE.sub("", name), _RANGE.sub("", text)) for name, text in rows]
                    )


def add_command(app: typer.Typer, function: Callable[..., None]) -> None:
    """Add a command, with the first line of its docstring as its summary.

    A paragraph that begins with "Example" is printed as it is written, so that it can be pasted.
    """
    text = inspect.getdoc(function) or ""
    unwrapped = text.replace("\n\nExample", "\n\n\b\nExample")
    app.command(cls=_PlainCommand, help=unwrapped, short_help=text.partition("\n")[0])(function)
