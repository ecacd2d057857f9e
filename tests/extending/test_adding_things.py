"""Each kind of part of the engine is added by one definition, in a copy of gdviz."""

import shutil
import subprocess
import sys

from tests.extending.definitions import BY_FILE
from tests.support import ROOT

CHECKS = (
    "tests/extending/added.py",
    "tests/engine/test_declarations.py::test_a_row_loss_is_what_it_declares",
    "tests/engine/test_declarations.py::test_the_draws_reach_every_setting_choice_transform_and_path",
)


def test_one_definition_each_brings_everything_else(tmp_path, torch):
    for folder in ("gdviz", "resources", "tests"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    for name in ("main.py", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    for name, definitions in BY_FILE.items():
        with (tmp_path / "gdviz" / "engine" / f"{name}.py").open("a", encoding="utf-8") as file:
            file.write(definitions)
    line = [sys.executable, "-m", "pytest", "-q", "--no-skips", "--tb=short", *CHECKS]
    done = subprocess.run(
        line, cwd=tmp_path, capture_output=True, encoding="utf-8", errors="replace", check=False
    )
    assert done.returncode == 0, done.stdout[-9000:]
