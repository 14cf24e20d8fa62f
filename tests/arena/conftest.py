import pytest

from kosumi.cli.main import app


@pytest.fixture
def command(capsys):
    """Runs a command in this process, to save the seconds of a start, and returns its output."""

    def run(*arguments):
        capsys.readouterr()
        app([str(argument) for argument in arguments], standalone_mode=False)
        return capsys.readouterr()

    return run
