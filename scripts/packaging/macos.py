"""The .dmg: gdviz.app beside a link to Applications."""

import json
import platform
import subprocess
from pathlib import Path
from typing import Any

from scripts.packaging import licences
from scripts.packaging.freezing import freeze
from scripts.packaging.icons import write_icon
from scripts.packaging.project import (
    AUTHORS,
    DIST,
    DOCUMENT,
    MIME_TYPE,
    VERSION,
    empty_work_folder,
)

DOCUMENT_TYPE = "org.gdviz.experiment"
ICON_MARGIN = 100  # of 1,024 pixels, as the Dock's other icons have


def plist(system_version: str) -> dict[str, Any]:
    """pip picks the newest wheels that the building system runs, so none older is promised."""
    return {
        "CFBundleIdentifier": "org.gdviz.gdviz",
        "CFBundleShortVersionString": VERSION,
        "CFBundleVersion": VERSION,
        "CFBundleLocalizations": ["en", "zh_CN"],
        "LSApplicationCategoryType": "public.app-category.education",
        "LSMinimumSystemVersion": f"{system_version.split('.')[0]}.0",
        "NSHighResolutionCapable": True,
        "NSHumanReadableCopyright": AUTHORS,
        "CFBundleDocumentTypes": [
            {
                "CFBundleTypeName": DOCUMENT,
                "CFBundleTypeRole": "Editor",
                "CFBundleTypeIconFile": "gdviz.icns",
                "LSHandlerRank": "Owner",
                "LSItemContentTypes": [DOCUMENT_TYPE],
            }
        ],
        "UTExportedTypeDeclarations": [
            {
                "UTTypeIdentifier": DOCUMENT_TYPE,
                "UTTypeDescription": DOCUMENT,
                "UTTypeConformsTo": ["public.json"],
                "UTTypeTagSpecification": {
                    "public.filename-extension": ["gdviz"],
                    "public.mime-type": [MIME_TYPE],
                },
            }
        ],
    }


def _run(*command: str | Path) -> None:
    subprocess.run(command, check=True)


def main() -> None:
    work = empty_work_folder("macos")
    write_icon(work / "gdviz.icns", ICON_MARGIN)
    (work / "plist.json").write_text(json.dumps(plist(platform.mac_ver()[0])), encoding="utf-8")
    licences.gather(freeze(work), work / "gdviz.app/Contents/Resources/licences")
    # The licences broke PyInstaller's signature, and Apple silicon runs nothing without one.
    _run("codesign", "--force", "--sign", "-", work / "gdviz.app")
    disk = work / "disk"
    disk.mkdir()
    (work / "gdviz.app").rename(disk / "gdviz.app")
    (disk / "Applications").symlink_to("/Applications")
    installer = DIST / f"gdviz-{VERSION}-macos-{platform.machine()}.dmg"
    lzma = ["-format", "ULMO"]
    _run("hdiutil", "create", "-ov", "-volname", "gdviz", *lzma, "-srcfolder", disk, installer)
    print(installer)


if __name__ == "__main__":
    main()
