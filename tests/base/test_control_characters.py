import io
import json
import logging
import os
import subprocess
import sys

import pytest
from helpers import refusal

from kosumi.base.log import log, report_failure
from kosumi.base.terminal import escape_controls

HOSTILE = "a\x1b]0;title\x07\x1b[2J\x9b\r\u202eb"
SHOWN = r"a\u001b]0;title\u0007\u001b[2J\u009b\u000d\u202eb"


def test_controls_become_text_and_all_else_stays():
    assert escape_controls(HOSTILE) == SHOWN
    assert escape_controls("李世乭\t9단\r\nÜ\n") == "李世乭\t9단\r\nÜ\n"


def test_json_keeps_its_meaning():
    text = "".join(map(chr, range(0x2100)))
    assert json.loads(escape_controls(json.dumps([text], ensure_ascii=False, indent=1))) == [text]


def test_an_error_shows_a_file_name_as_text():
    assert r"a\u001b[2Jb.sgf" in refusal("diagram", "a\x1b[2Jb.sgf")


def test_the_log_shows_messages_and_tracebacks_as_text(capsys):
    log.addHandler(handler := logging.StreamHandler(file := io.StringIO()))
    try:
        log.error("name %s", HOSTILE)
        report_failure("loadsgf", ValueError(HOSTILE))
    finally:
        log.removeHandler(handler)
    assert f"name {SHOWN}" in file.getvalue()
    assert f"\nValueError: {SHOWN}" in file.getvalue()
    assert "\x1b" not in file.getvalue() + capsys.readouterr().err


@pytest.mark.parametrize("stdout_is_terminal", [True, False])
def test_a_progress_bar_is_drawn_while_printed_text_is_escaped(stdout_is_terminal):
    pty = pytest.importorskip("pty", reason="Windows has no pseudo-terminals")
    script = f"""if True:
        import sys
        from kosumi.base.progress import Progress
        from kosumi.base.terminal import escape_standard_streams
        escape_standard_streams()
        with Progress("title " + {HOSTILE!a}) as progress:
            progress.update("note " + {HOSTILE!a})
            print("out", {HOSTILE!a})
            print("err", {HOSTILE!a}, file=sys.stderr)
        print("after", {HOSTILE!a}, "end", file=sys.stderr)
    """
    screen, terminal = pty.openpty()
    done = subprocess.run(
        [sys.executable, "-c", script],
        stdout=terminal if stdout_is_terminal else subprocess.PIPE,
        stderr=terminal,
        env=os.environ | {"TERM": "xterm", "COLUMNS": "200"},
        check=True,
    )
    shown = ""
    while " end" not in shown:
        shown += os.read(screen, 1 << 16).decode(errors="replace")
    os.close(screen), os.close(terminal)
    assert "\x1b[?25l" in shown  # The bar hides the cursor.
    assert all(f"{place} {SHOWN}" in shown for place in ("title", "note", "err", "after"))
    assert f"out {SHOWN}" in (shown if stdout_is_terminal else done.stdout.decode())
    assert "\x1b]0" not in shown
