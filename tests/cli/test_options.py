import pytest
import typer
from helpers import refusal

from kosumi.cli import options


def parsed(*arguments):
    app = typer.Typer()

    @app.command()
    def command(size: options.Size = 19, komi: options.OptionalKomi = None):
        return size, komi

    return app(arguments, standalone_mode=False)


def test_sizes_and_komi_are_read_as_players_write_them():
    assert parsed("--size", "13") == (13, None)
    assert parsed("--size", "9x9", "--komi", "6,5") == (9, 6.5)
    assert parsed("--komi", "-3") == (19, -3.0)


@pytest.mark.parametrize("flag", ["--size=9x13", "--size=21", "--size=x", "--komi=nan", "--komi=a"])
def test_a_bad_size_or_komi_is_refused(flag):
    with pytest.raises(typer.BadParameter, match=flag.partition("=")[2]):
        parsed(flag)


@pytest.mark.parametrize("command", ["analyze", "analyse", "analysis"])
def test_asking_to_analyze_a_file_points_to_review(command):
    assert "`kosumi review FILE`" in refusal(command, "game.sgf")
