"""What every installer says about gdviz, and where it is built."""

import shutil
import tomllib
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
DIST = ROOT / "dist"
ICON = ROOT / "resources" / "icon.svg"

_PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
VERSION: str = _PROJECT["version"]
SUMMARY: str = _PROJECT["description"]
AUTHORS = "The gdviz developers"
DOCUMENT = "gdviz experiment"
MIME_TYPE = "application/x-gdviz"


def empty_work_folder(name: str) -> Path:
    work = ROOT / "build" / "package" / name
    if work.exists():
        shutil.rmtree(work)
    work.mkdir(parents=True)
    DIST.mkdir(exist_ok=True)
    return work
