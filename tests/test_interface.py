"""What programs written against kosumi rely on."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import kosumi
from kosumi.nn.model_file import SHIPPED

ROOT = Path(__file__).parents[1]


def examples_in(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.S)


def test_every_public_name_loads_and_is_documented():
    reference = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    for name in kosumi.__all__:
        assert getattr(kosumi, name).__doc__
        assert f"`{name}" in reference


def test_the_examples_run_without_torch(tmp_path):
    examples = [*examples_in("README.md"), *examples_in("docs/python.md")]
    code = [
        "import sys, kosumi; assert 'numpy' not in sys.modules; sys.modules['torch'] = None",
        "from kosumi import *",
        *(example for example in examples if "kosumi.train(" not in example),
        "assert played.wins >= 5",  # Of six games, by the evaluator of the example.
    ]
    subprocess.run([sys.executable, "-W", "error", "-c", "\n".join(code)], cwd=tmp_path, check=True)


def test_the_example_of_training_runs_but_for_the_learning(tmp_path, monkeypatch, capsys):
    def learn(recipe, run, **_):  # The tests of training cover this part.
        assert (recipe.seed, recipe.stages[0].generations) == (2, 8)
        run.mkdir(parents=True)
        shutil.copy(SHIPPED, run / "model.zip")

    (example,) = [each for each in examples_in("docs/python.md") if "kosumi.train(" in each]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("kosumi.training.runs.recipe.train", learn)
    exec(example, {"kosumi": kosumi})
    assert kosumi.Game(7).is_legal(capsys.readouterr().out.split()[-1])
