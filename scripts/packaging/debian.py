"""The .deb: the program in /opt/gdviz, with a command, a menu entry and a file type."""

import os
import shutil
import subprocess
from pathlib import Path

from scripts.packaging import licences
from scripts.packaging.freezing import freeze
from scripts.packaging.project import (
    AUTHORS,
    DIST,
    DOCUMENT,
    ICON,
    MIME_TYPE,
    SUMMARY,
    VERSION,
    empty_work_folder,
)

# What is needed besides the libraries that are linked.
DATA_PACKAGES = [
    "fontconfig-config",
    "xkb-data",
    "fonts-dejavu-core",
    "fonts-wqy-microhei | fonts-noto-cjk",
]

DESKTOP_ENTRY = f"""\
[Desktop Entry]
Type=Application
Name=gdviz
Comment={SUMMARY}
Comment[zh_CN]=让梯度下降看得见
Exec=gdviz --no-console %f
Icon=gdviz
Terminal=false
Categories=Education;Math;
MimeType={MIME_TYPE};
StartupWMClass=gdviz
"""

FILE_TYPE = f"""\
<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="{MIME_TYPE}">
    <comment>{DOCUMENT}</comment>
    <sub-class-of type="application/json"/>
    <icon name="gdviz"/>
    <glob pattern="*.gdviz"/>
  </mime-type>
</mime-info>
"""


def control(architecture: str, libraries: str, kilobytes: int) -> str:
    return f"""\
Package: gdviz
Version: {VERSION}
Architecture: {architecture}
Maintainer: {AUTHORS}
Installed-Size: {kilobytes}
Depends: {", ".join([libraries, *DATA_PACKAGES])}
Section: education
Priority: optional
Description: {SUMMARY}
 Drag the learning rate and the whole run redraws. Step through it with
 every number worked out, and put the picture on a slide.
"""


def lay_out(program: Path, tree: Path) -> None:
    """Moves the program into the package's tree. dpkg's triggers refresh the desktop's caches."""
    texts = {
        "usr/share/applications/gdviz.desktop": DESKTOP_ENTRY,
        "usr/share/mime/packages/gdviz.xml": FILE_TYPE,
        "usr/share/icons/hicolor/scalable/apps/gdviz.svg": ICON.read_text(encoding="utf-8"),
        "usr/share/doc/gdviz/copyright": "The licences are in /opt/gdviz/licences.\n\n"
        + (program / "licences" / "README.txt").read_text(encoding="utf-8"),
    }
    for name, text in texts.items():
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / name).write_text(text, encoding="utf-8")
    for folder in ("opt", "usr/bin", "DEBIAN"):
        (tree / folder).mkdir()
    shutil.move(program, tree / "opt" / "gdviz")
    (tree / "usr/bin/gdviz").symlink_to("/opt/gdviz/gdviz")


def linked_packages(tree: Path) -> str:
    """The Depends for the system's libraries. It fails if this machine lacks one of them."""
    binaries = [path for path in tree.rglob("*.so*") if not path.is_symlink()]
    private = [f"-l{folder}" for folder in sorted({path.parent for path in binaries})]
    work = tree.parent
    (work / "debian").mkdir()
    (work / "debian/control").touch()  # dpkg-shlibdeps insists on one
    options = ["-O", "--ignore-missing-info", "--warnings=0", *private]
    found = _output("dpkg-shlibdeps", *options, tree / "opt/gdviz/gdviz", *binaries, cwd=work)
    return found.removeprefix("shlibs:Depends=")


def _output(*command: str | Path, cwd: Path | None = None) -> str:
    done = subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True)
    return done.stdout.strip()


def main() -> None:
    os.umask(0o022)  # every user must be able to read what is installed
    architecture = _output("dpkg", "--print-architecture")
    work = empty_work_folder("debian")
    program, tree = work / "gdviz", work / "tree"
    licences.gather(freeze(work), program / "licences")
    lay_out(program, tree)
    kilobytes = sum(path.lstat().st_size for path in tree.rglob("*")) // 1024
    fields = control(architecture, linked_packages(tree), kilobytes)
    (tree / "DEBIAN/control").write_text(fields, encoding="utf-8")
    installer = DIST / f"gdviz_{VERSION}_{architecture}.deb"
    _output("dpkg-deb", "--root-owner-group", "-Zxz", "--build", tree, installer)
    print(installer)


if __name__ == "__main__":
    main()
