"""Turns the gdviz that is installed in this Python into a folder that needs no Python."""

import json
import subprocess
import sys
from pathlib import Path

from scripts.packaging.project import HERE


def freeze(work: Path) -> list[Path]:
    """Makes work/gdviz, and on macOS work/gdviz.app. Returns the files that went into it."""
    command = [sys.executable, "-m", "PyInstaller", "--noconfirm", "--log-level=WARN"]
    folders = ["--distpath", ".", "--workpath", "pyinstaller"]
    subprocess.run([*command, *folders, HERE / "gdviz.spec"], cwd=work, check=True)
    return [Path(name) for name in json.loads((work / "sources.json").read_text(encoding="utf-8"))]
