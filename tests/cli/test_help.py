"""Every command's help, as a user sees it."""

import re
import shlex

import pytest
import typer.main
from typer.testing import CliRunner

from kosumi.cli.main import app

COMMANDS = typer.main.get_command(app).commands


def help_of(*command):
    result = CliRunner().invoke(app, [*command, "-h"], prog_name="kosumi", terminal_width=78)
    assert result.exit_code == 0
    return result.output


def test_each_summary_is_a_whole_sentence_on_one_line():
    lines = help_of().partition("Commands:\n")[2].splitlines()
    assert [line.split()[0] for line in lines] == list(COMMANDS)
    assert [line for line in lines if not re.search(r"[^.]\.$", line)] == []


@pytest.mark.parametrize("name", COMMANDS)
def test_the_help_explains_everything_and_shows_no_python(name):
    text = help_of(name)
    assert not re.findall(r"\w\[(?:Path|str|int|float)\]|<\w.*>|x[<>]=|[{}\b\\]", text)
    for parameter in COMMANDS[name].params:
        assert parameter.hidden or parameter.help.split()[0] in text


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_an_example_that_it_accepts(name):
    examples = re.findall(rf"^ +(?:Examples?: +)?kosumi {name}\b(.*)", help_of(name), re.MULTILINE)
    assert examples
    for example in examples:
        COMMANDS[name].make_context(name, shlex.split(re.split(r" [<>|]", example)[0]))


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_reads_sizes_and_komi_alike(name):
    flags = {flag for parameter in COMMANDS[name].params for flag in parameter.opts}
    for flag, text, value in [("size", "5x5", 5), ("komi", "6,5", 6.5)]:
        if f"--{flag}" in flags:
            context = COMMANDS[name].make_context(name, [f"--{flag}", text], resilient_parsing=True)
            assert context.params[flag] == value
