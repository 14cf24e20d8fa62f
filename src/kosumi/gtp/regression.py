"""Running regression files (.tst), the format of GNU Go's and GoGui's test suites.

Such a file is a GTP script. A command becomes a test when a line such as `#? [C3|D2]` follows it,
with a regular expression for the right reply. A leading `!` negates the expression.
"""

import collections
import contextlib
import dataclasses
import random
import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from kosumi.base.errors import KosumiError
from kosumi.base.progress import Progress
from kosumi.gtp.engine import GtpEngine
from kosumi.gtp.life_and_death import LIFE_AND_DEATH, Ask, ask_first_move, first_moves
from kosumi.gtp.server import GAME_COMMANDS, Client
from kosumi.players.gtp_process import GtpProcess
from kosumi.players.spec import GTP_PROCESS, POLICY, PlayerSpec, parse_player
from kosumi.records.charsets import decode

_EXPECTATION = re.compile(r"#\?\s*\[(!?)(.*)\]\s*([*&]?)\s*(?:#.*)?")
_NEW_BOARD = ("loadsgf", "clear_board", "boardsize")
_CHANGE_THE_BOARD = ("trymove", "tryko", "black", "white")  # Only GNU Go knows these.
_CHANGE_NOTHING = ("reg_genmove", "final_score", "final_status_list", LIFE_AND_DEATH)
_KNOWN = (*GAME_COMMANDS, LIFE_AND_DEATH)
_LARGEST_FILE = 16 * 2**20
_MOST_FAILURES_SHOWN = 20


@dataclasses.dataclass(eq=False)
class _ScriptCommand:
    """One command of a script."""

    place: str  # This is the file and the line number.
    name: str
    arguments: list[str]
    pattern: re.Pattern[str] | None = None  # Only a test has a pattern.
    is_negated: bool = False

    def send(self, ask: Ask) -> str:
        if self.name == LIFE_AND_DEATH:
            return ask_first_move(ask, *self.arguments)
        return ask(self.name, *self.arguments)

    def accepts(self, reply: str) -> bool:
        """Return whether a reply is right. The files expect "PASS", as GNU Go writes it."""
        assert self.pattern is not None
        forms = (reply, reply.replace("pass", "PASS"))
        return (
            any(self.pattern.fullmatch(" ".join(form.split())) for form in forms) != self.is_negated
        )


def find_scripts(paths: Sequence[Path]) -> list[Path]:
    """Return the .tst files among `paths` and in their folders. A mix with records is refused."""
    found = [sorted(path.rglob("*.tst")) if path.is_dir() else [path] for path in paths]
    found = [[file for file in files if file.suffix.lower() == ".tst"] for files in found]
    if any(found) and not all(found):
        raise KosumiError("give either .tst files or game records, not both")
    return [file for files in found for file in files]


def run_scripts(
    scripts: Sequence[Path], spec: PlayerSpec, only: str | None, most_tests: int
) -> dict[str, Any]:
    """Run the tests with a player, and return the counts and each test's result.

    `only` keeps just the tests of one command. If there are more than `most_tests`, a sample is
    drawn, which is the same each time.
    """
    steps = {script: list(_with_problems(list(_read(script)))) for script in scripts}
    tests = [step for each in steps.values() for step in each if step.pattern]
    tests = [test for test in tests if only in (None, test.name)]
    unknown = collections.Counter(test.name for test in tests if test.name not in _KNOWN)
    known = [test for test in tests if test.name in _KNOWN]
    drawn = set(random.Random(0).sample(known, min(most_tests, len(known))))
    if not drawn:
        raise KosumiError("found no test with a command that kosumi knows")
    results: list[dict[str, Any]] = []
    with Progress("Testing", lambda: len(results) / len(drawn)) as progress:
        for script, its_steps in steps.items():
            if not drawn.intersection(its_steps):
                continue
            with _engine(spec, script.parent) as ask:
                for result in _run(ask, its_steps, drawn):
                    results.append(result)
                    progress.update()
    verdicts = collections.Counter(result["verdict"] for result in results)
    run = verdicts["passed"] + verdicts["failed"]
    return {
        "tests": run,
        **{verdict: verdicts[verdict] for verdict in ("passed", "failed", "not_run")},
        "pass_rate": round(verdicts["passed"] / run, 4) if run else None,
        "unknown_commands": dict(unknown),
        "results": results,
    }


def describe(result: dict[str, Any]) -> str:
    """Return the result of `run_scripts` as text: the first failures, and then the totals."""
    others = [each for each in result["results"] if each["verdict"] != "passed"]
    lines = [
        f"{each['test']}: {each['verdict'].replace('_', ' ')}: {each['reply']!r}, "
        f"expected [{each['expected']}]"
        for each in others[:_MOST_FAILURES_SHOWN]
    ]
    if len(others) > _MOST_FAILURES_SHOWN:
        lines.append(f"And {len(others) - _MOST_FAILURES_SHOWN:,} more, which --json lists.")
    return "\n".join(
        [
            *lines,
            f"Passed {result['passed']:,} of {result['tests']:,}: "
            f"{result['pass_rate'] or 0:.1%}."
            f" Not run, as the position could not be set up: {result['not_run']:,}."
            f" Skipped for an unknown command: {sum(result['unknown_commands'].values()):,}.",
        ]
    )


def _read(script: Path) -> Iterator[_ScriptCommand]:
    if script.stat().st_size > _LARGEST_FILE:
        raise KosumiError(f"{script}: larger than the limit of {_LARGEST_FILE >> 20} MB")
    last = None
    for number, line in enumerate(decode(script.read_bytes()).splitlines(), 1):
        place, words = f"{script}:{number}", line.partition("#")[0].split()
        if words := words[words[0].isdecimal() :] if words else []:
            if words[0] == LIFE_AND_DEATH:
                raise KosumiError(f"{place}: write a problem with owl_attack or owl_defend")
            last = _ScriptCommand(place, words[0], words[1:])
            yield last
        elif line.lstrip().startswith("#?") and last:
            try:
                _expect(last, line.strip())
            except KosumiError as error:
                if last.name in GAME_COMMANDS:  # Other commands are not run anyway.
                    raise KosumiError(f"{place}: {error}") from None
            last = None


def _expect(step: _ScriptCommand, line: str) -> None:
    """Make a command a test. A trailing `&` tells GNU Go to ignore the result, and so do we."""
    if not (found := _EXPECTATION.match(line)):
        raise KosumiError("write the expected reply as in #? [C3|D2]")
    try:
        step.pattern = None if found[3] == "&" else re.compile(found[2])
    except re.error as error:
        raise KosumiError(f"not a regular expression: {error}") from None
    step.is_negated = bool(found[1])


def _with_problems(steps: list[_ScriptCommand]) -> Iterator[_ScriptCommand]:
    """Turn each of GNU Go's life-and-death tests into a problem to attack, to defend, or both."""
    for step in steps:
        is_plain = len(step.arguments) == 1 and not step.is_negated
        aims = first_moves(step.name, step.pattern.pattern) if step.pattern and is_plain else {}
        for aim, moves in aims.items():
            problem = _ScriptCommand(
                f"{step.place}, to {aim}", LIFE_AND_DEATH, [aim, *step.arguments]
            )
            _expect(problem, f"#? [{moves}]")
            yield problem
        if not aims:
            yield step


@contextlib.contextmanager
def _engine(spec: PlayerSpec, folder: Path) -> Iterator[Ask]:
    """Start a fresh engine, whose `loadsgf` looks for files in `folder`."""
    is_ours = spec.kind != GTP_PROCESS
    engine = GtpEngine(spec if is_ours else parse_player(POLICY), folder=folder)

    def ask_ours(name: str, *words: str) -> str:
        return engine.execute(name, list(words), Client())

    if is_ours:
        yield ask_ours
        return
    with GtpProcess(spec.command) as program, tempfile.TemporaryDirectory() as scratch:

        def ask(name: str, *words: str) -> str:
            if name != "loadsgf":
                return program.send(" ".join([name, *words]))
            # Programs differ in the records that they can read, so this one gets a plain copy.
            ask_ours(name, *words)
            (copy := Path(scratch, "plain.sgf")).write_text(ask_ours("printsgf"), encoding="utf-8")
            return program.send(f"loadsgf {copy}")

        yield ask


def _run(
    ask: Ask, steps: list[_ScriptCommand], drawn: set[_ScriptCommand]
) -> Iterator[dict[str, Any]]:
    """Yield the result of each drawn test. A test is not run if its position failed to load."""
    fault = ""
    for step in steps:
        if step.name not in _KNOWN:
            fault = f"unknown command {step.name}" if step.name in _CHANGE_THE_BOARD else fault
            continue
        if step not in drawn and step.name in _CHANGE_NOTHING:
            continue
        fault = "" if step.name in _NEW_BOARD else fault
        verdict, reply = "not_run", fault
        if not fault:
            try:
                reply = step.send(ask)
                verdict = "passed" if step.pattern and step.accepts(reply) else "failed"
            except KosumiError as error:
                verdict, reply = "failed", f"? {error}"
                fault = "" if step.pattern else str(error)
        if step in drawn and step.pattern:
            expected = "!" * step.is_negated + step.pattern.pattern
            yield {"test": step.place, "verdict": verdict, "reply": reply, "expected": expected}
