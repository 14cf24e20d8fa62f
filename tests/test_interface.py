"""What programs written against kosumi rely on."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import kosumi

ROOT = Path(__file__).parents[1]


def test_every_public_name_loads_and_is_documented():
    reference = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    for name in kosumi.__all__:
        assert getattr(kosumi, name).__doc__
        assert f"`{name}" in reference


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_examples_run_without_torch(page):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.S)
    code = "\n".join(["import sys; sys.modules['torch'] = None", *examples])
    assert subprocess.check_output([sys.executable, "-c", code]).strip()
