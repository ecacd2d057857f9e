"""The Windows installer, for one user, made with NSIS."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

from scripts.packaging import licences
from scripts.packaging.freezing import freeze
from scripts.packaging.icons import write_icon
from scripts.packaging.project import AUTHORS, DIST, DOCUMENT, HERE, VERSION, empty_work_folder


def write_script(work: Path, installer: Path) -> Path:
    """Its paths are relative, so that makensis on another system can compile it too."""
    values = {
        "VERSION": VERSION,
        "AUTHORS": AUTHORS,
        "DOCUMENT": DOCUMENT,
        "INSTALLER": os.path.relpath(installer, work),
    }
    defines = "".join(f'!define {name} "{value}"\n' for name, value in values.items())
    script = work / "installer.nsi"
    body = (HERE / "installer.nsi").read_text(encoding="utf-8")
    script.write_text(defines + body, encoding="utf-8-sig")  # NSIS needs the mark to see UTF-8
    return script


def find_makensis() -> str:
    """NSIS's own installer leaves it off the PATH."""
    usual = os.path.expandvars(r"%ProgramFiles(x86)%\NSIS\makensis.exe")
    found = shutil.which("makensis") or shutil.which(usual)
    if found is None:
        sys.exit("The installer needs NSIS. Get it with: winget install NSIS.NSIS")
    return found


def main() -> None:
    makensis = None if "--no-nsis" in sys.argv else find_makensis()
    work = empty_work_folder("windows")
    write_icon(work / "gdviz.ico")
    licences.gather(freeze(work), work / "gdviz" / "licences")
    installer = DIST / f"gdviz-{VERSION}-windows-{platform.machine().lower()}.exe"
    script = write_script(work, installer)
    if makensis:
        subprocess.run([makensis, "-V2", script], check=True)
    print(installer if makensis else script)


if __name__ == "__main__":
    main()
