# The PyInstaller recipe for every system. scripts/package runs it in a folder that holds the icons.

import json
import re
import sys
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata

WORK = Path.cwd()

UNUSED_MODULES = [
    # Optional imports of pandas, SciPy and pyqtgraph, which may happen to be installed.
    *("torch", "matplotlib", "IPython", "PIL", "openpyxl", "xlwt", "pyarrow", "jinja2", "babel"),
    *("pytest", "mypy", "setuptools", "tkinter", "readline", "sqlite3"),
    *("PySide6.QtNetwork", "PySide6.QtDBus"),
]
UNUSED_FILES = re.compile(
    r"""
    plugins/(egldeviceintegrations|generic|networkinformation|tls|xcbglintegrations)/
    | plugins/wayland-graphics-integration
    | plugins/platforms/(lib)?q(eglfs|linuxfb|minimal|vkkhrdisplay|vnc|direct2d)
    | plugins/imageformats/(lib)?q(?!svg)
    | plugins/.*(gtk3|virtualkeyboard)
    | Qt6?(EglFS|EglFs|Network)
    | opengl32sw
    | translations/(?!qtbase_zh_CN)
    | pyqtgraph/(examples|colors/maps)/
    | direct_url\.json  # names the folder that gdviz was built in
    """,
    re.VERBOSE,
)

WITH_DATA = ("gdviz", "chardet", "ziamath", "ziafont", "latex2mathml")
WITH_METADATA = ("gdviz", "latex2mathml")  # they read their own version from it
data_files = [entry for name in WITH_DATA for entry in collect_data_files(name)]
data_files += [entry for name in WITH_METADATA for entry in copy_metadata(name)]

analysis = Analysis(
    [str(Path(SPECPATH) / "launcher.py")],
    datas=data_files,
    # Some are imported only by name, or only by compiled code.
    hiddenimports=[
        *collect_submodules("gdviz"),
        *collect_submodules("chardet"),
        *("ziamath.fonts", "ziafont.fonts"),
    ],
    excludes=UNUSED_MODULES,
    module_collection_mode={"gdviz": "pyz+py"},  # the .py export reads gdviz's own source
)
if sys.platform == "linux":
    # The .deb depends on these instead, so that they match the user's drivers, fonts and updates.
    analysis.exclude_system_libraries()


def is_used(name, source, kind):
    paths = [name, source] if kind == "SYMLINK" else [name]
    return not any(UNUSED_FILES.search(Path(path).as_posix()) for path in paths)


files = [entry for entry in analysis.binaries + analysis.datas if is_used(*entry)]
archive = PYZ(analysis.pure)


def program(name, console, icon=None):
    return EXE(
        archive, analysis.scripts, exclude_binaries=True, name=name, console=console, icon=icon
    )


if sys.platform == "win32":
    icon = str(WORK / "gdviz.ico")
    programs = [program("gdviz", True, icon), program("gdvizw", False, icon)]
else:
    programs = [program("gdviz", console=sys.platform != "darwin")]
folder = COLLECT(*programs, files, name="gdviz")

if sys.platform == "darwin":
    plist = json.loads((WORK / "plist.json").read_text(encoding="utf-8"))
    BUNDLE(
        folder,
        name="gdviz.app",
        icon=str(WORK / "gdviz.icns"),
        bundle_identifier=plist["CFBundleIdentifier"],
        info_plist=plist,
    )

# Where everything came from, for gathering licences.
sources = [source for _name, source, kind in files + analysis.pure if kind != "SYMLINK"]
(WORK / "sources.json").write_text(json.dumps(sources), encoding="utf-8")
