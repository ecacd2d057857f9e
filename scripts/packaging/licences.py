"""Gathers the licences of what went into a bundle, and refuses to go on where one is missing."""

import re
import shutil
import sys
import sysconfig
import tomllib
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

from scripts.packaging.project import HERE, VERSION

LIBRARIES = tomllib.loads((HERE / "libraries.toml").read_text(encoding="utf-8"))
TEXTS = HERE / "licences"
PACKAGE_TEXTS = HERE / "package-licences"  # of those that have theirs only in their source
# The fonts of gdviz and ziafont, and of ziamath. The second text is the notice inside that font, and
# then Debian 12's copy of the licence.
FONT_LICENCES = {
    "DejaVu Sans": HERE.parents[1] / "resources" / "fonts" / "LICENSE",
    "STIX Two Math": PACKAGE_TEXTS / "STIX-Two-Math.txt",
}

LICENCE_FILE = re.compile(r"licen[cs]e|copying|notice|authors|sboms/", re.IGNORECASE)
SHARED_LIBRARY = re.compile(r".*\.(dll|dylib)|lib.*\.so(\.[\d.]+)?", re.IGNORECASE)
PYTHON_LIBRARY = re.compile(r"(lib)?python3")
WITHOUT_TEXTS = {"PySide6_Essentials", "shiboken6"}  # libraries.toml has theirs

INTRODUCTION = f"""\
gdviz {VERSION} and what comes with it

gdviz's own code is under the MIT licence. This program also holds x264 and x265, which
are under the GNU General Public License, so the program as a whole is passed on under
version 3 of that licence (libraries/GPL-3.txt). It comes with no warranty.

The source of gdviz is in this program, as its .py files. That of the rest is at:
  Python packages          https://pypi.org/project/NAME/VERSION
  FFmpeg and its codecs    https://github.com/PyAV-Org/pyav-ffmpeg
  Qt and PySide6           https://download.qt.io/official_releases/
  Python                   https://www.python.org/downloads/source/
Qt and FFmpeg are separate library files, which you may replace with your own builds.
latex2mathml's table of symbols is under the LaTeX Project Public License, as its
first lines say.
"""


def gather(sources: list[Path], folder: Path) -> None:
    """`sources` are the bundle's files, where they lay before it was built."""
    owners = _owners()
    sources = [source.resolve() for source in sources]
    used = {owners[source] for source in sources if source in owners}
    packages = {package.name: package for package in used}
    unexplained = [source.name for source in sources if _lacks_terms(source, owners.get(source))]
    if unexplained:
        sys.exit(f"Add these to libraries.toml, with their licences: {', '.join(unexplained)}")

    lines = [INTRODUCTION, "Python packages, with their licences in packages/"]
    for name in sorted(packages, key=str.lower):
        _copy_package_licences(packages[name], folder / "packages" / name)
        lines.append(f"  {name} {packages[name].version}")

    lines += ["", "Libraries, with their licences in libraries/"]
    (folder / "libraries").mkdir(parents=True)
    shutil.copyfile(_python_licence(), folder / "libraries" / "Python.txt")
    lines.append(f"  Python {sys.version.split()[0]}: Python.txt")
    for name, source in FONT_LICENCES.items():
        text = f"{name.replace(' ', '-')}.txt"
        shutil.copyfile(source, folder / "libraries" / text)
        lines.append(f"  {name} (a font): {text}")
    for name in libraries_among(source.name for source in sources):
        texts = [f"{text}.txt" for text in LIBRARIES[name]["texts"]]
        for text in texts:
            shutil.copyfile(TEXTS / text, folder / "libraries" / text)
        lines.append(f"  {name} ({LIBRARIES[name]['terms']}): {', '.join(texts)}")
    (folder / "README.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")


def libraries_among(file_names: Iterable[str]) -> list[str]:
    stems = [name.lower().removeprefix("lib") for name in file_names if _is_library(name)]
    return [
        name
        for name, library in LIBRARIES.items()
        if any(re.match(library["files"], stem) for stem in stems)
    ]


def _is_library(file_name: str) -> bool:
    return bool(SHARED_LIBRARY.fullmatch(file_name)) and not PYTHON_LIBRARY.match(file_name)


def _lacks_terms(source: Path, owner: metadata.Distribution | None) -> bool:
    """A wheel's licences cover the libraries in it, but PyAV's do not."""
    if not _is_library(source.name) or libraries_among([source.name]):
        return False
    return owner is None or owner.name == "av"


def _owners() -> dict[Path, metadata.Distribution]:
    owners = {}
    for package in metadata.distributions():
        home = Path(package.locate_file("")).resolve()
        owners |= {home / file: package for file in package.files or []}
    return owners


def _copy_package_licences(package: metadata.Distribution, folder: Path) -> None:
    """With its bills of materials, which name the licences of the Rust or C code compiled in."""
    files = [
        file
        for file in package.files
        if file.parts[0].endswith(".dist-info")
        and LICENCE_FILE.search(file.as_posix())
        and file.suffix != ".pyc"
    ]
    if (kept_here := PACKAGE_TEXTS / f"{package.name}.txt").exists():
        folder.mkdir(parents=True)
        shutil.copyfile(kept_here, folder / "LICENSE")
    elif not files and package.name not in WITHOUT_TEXTS:
        sys.exit(f"{package.name} comes with no licence file.")
    for file in files:
        target = folder.joinpath(*file.parts[1:])
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file.locate(), target)


def _python_licence() -> Path:
    """On Windows it is beside python.exe, and elsewhere in the standard library."""
    folders = Path(sysconfig.get_path("stdlib")), Path(sys.base_prefix)
    return next(path for folder in folders for path in folder.glob("LICENSE*.txt"))
