"""The user's PATH on Windows. NSIS cannot edit it safely: its strings end at 1,024 characters."""

import ntpath
from collections.abc import Callable


def without_folder(path: str, folder: str) -> str:
    return ";".join(entry for entry in path.split(";") if not _same(entry, folder))


def with_folder(path: str, folder: str) -> str:
    if any(_same(entry, folder) for entry in path.split(";")):
        return path
    return f"{path};{folder}" if path else folder


def _same(entry: str, folder: str) -> bool:
    return ntpath.normcase(ntpath.normpath(entry)) == ntpath.normcase(ntpath.normpath(folder))


def change(edit: Callable[[str, str], str], folder: str) -> None:
    import winreg

    with winreg.CreateKey(winreg.HKEY_CURRENT_USER, "Environment") as key:
        try:
            path, kind = winreg.QueryValueEx(key, "Path")
        except FileNotFoundError:
            path, kind = "", winreg.REG_EXPAND_SZ
        winreg.SetValueEx(key, "Path", 0, kind, edit(path, folder))
