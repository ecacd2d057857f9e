import configparser
import email
import plistlib
import re
import sys
from importlib import metadata
from pathlib import Path
from xml.etree import ElementTree

import pytest
from PIL import Image

import gdviz
from gdviz.cli import commands
from scripts.packaging import debian, icons, licences, macos, smoke, user_path, windows
from scripts.packaging.smoke_tables import LINE, TABLES

FOLDER = r"C:\Users\李 雷\gdviz"


def files_of(*packages):
    return [Path(file.locate()) for name in packages for file in metadata.files(name)]


@pytest.mark.parametrize("path", ["", r"C:\Windows", r"%USERPROFILE%\bin;", "C:\\x;" * 500])
def test_the_path_is_as_it_was_after_an_upgrade_and_an_uninstall(path):
    installed = user_path.with_folder(path, FOLDER)
    assert installed.startswith(path) and installed.split(";")[-1] == FOLDER
    assert user_path.with_folder(installed, FOLDER.upper() + "\\") == installed
    assert user_path.without_folder(installed, FOLDER) == path


def test_a_folder_with_a_longer_name_stays_on_the_path():
    assert user_path.without_folder(f"{FOLDER}2;{FOLDER}", FOLDER) == f"{FOLDER}2"


@pytest.mark.parametrize(("name", "side"), [("gdviz.ico", 256), ("gdviz.icns", 1024)])
def test_the_icon_is_drawn(tmp_path, name, side):
    icons.write_icon(tmp_path / name)
    with Image.open(tmp_path / name) as icon:
        picture = icon.convert("RGBA")
    assert picture.size == (side, side)
    assert picture.getpixel((0, 0))[3] == 0
    assert picture.getpixel((side * 38 // 64, side * 39 // 64)) == (0xFF, 0x8A, 0x3D, 255)


def test_the_plist_claims_saved_experiments():
    plist = plistlib.loads(plistlib.dumps(macos.plist("14.7.1")))
    (document,), (declared,) = plist["CFBundleDocumentTypes"], plist["UTExportedTypeDeclarations"]
    assert document["LSItemContentTypes"] == [declared["UTTypeIdentifier"]]
    assert declared["UTTypeTagSpecification"]["public.filename-extension"] == ["gdviz"]
    assert plist["CFBundleShortVersionString"] == metadata.version("gdviz")
    assert plist["LSMinimumSystemVersion"] == "14.0"


def test_the_control_file_asks_for_libraries_and_fonts_but_not_python():
    control = email.message_from_string(debian.control("arm64", "libc6 (>= 2.36), libgl1", 1000))
    assert (control["Version"], control["Architecture"]) == (metadata.version("gdviz"), "arm64")
    assert {"libc6 (>= 2.36)", "libgl1", "fonts-dejavu-core"} <= set(control["Depends"].split(", "))
    assert "python" not in control["Depends"]
    assert not control.get_payload()  # a blank line would end the fields early


def test_the_menu_entry_opens_the_declared_file_type():
    entry = configparser.ConfigParser(interpolation=None)
    entry.read_string(debian.DESKTOP_ENTRY)
    (file_type,) = ElementTree.fromstring(debian.FILE_TYPE)
    assert entry["Desktop Entry"]["MimeType"] == file_type.get("type") + ";"
    assert entry["Desktop Entry"]["Exec"] == "gdviz --no-console %f"
    assert file_type.find("{*}glob").get("pattern") == "*.gdviz"


def test_the_windows_installer_needs_no_administrator_and_undoes_its_keys(tmp_path):
    script = windows.write_script(tmp_path, tmp_path / "setup.exe").read_text(encoding="utf-8-sig")
    assert "RequestExecutionLevel user" in script
    written = re.findall(r'WriteReg\w+ (\w+) "([^"]+)"', script)
    deleted = tuple(re.findall(r'DeleteRegKey HKCU "([^"]+)"', script))
    assert written and all(hive == "HKCU" and key.startswith(deleted) for hive, key in written)
    assert re.findall(r'RMDir /r "(.+)"', script) == [r"$INSTDIR\_internal", r"$INSTDIR\licences"]
    assert f'!define VERSION "{metadata.version("gdviz")}"' in script
    assert '!define INSTALLER "setup.exe"' in script


def test_the_bundle_carries_the_gpl_for_pyavs_codecs(tmp_path):
    sources = files_of("av", "PySide6_Essentials", "numpy")
    licences.gather(sources, tmp_path)
    index = (tmp_path / "README.txt").read_text(encoding="utf-8")
    for name in ("x264", "x265", "FFmpeg", "Qt and PySide6", "Python", "numpy"):
        assert f"\n  {name} " in index
    assert "pytest" not in index
    for name in re.findall(r"[\w.+-]+\.txt", index):
        assert (tmp_path / "libraries" / name).stat().st_size > 500
    assert "GNU GENERAL PUBLIC LICENSE" in (tmp_path / "libraries/GPL-3.txt").read_text()
    assert list((tmp_path / "packages/numpy").rglob("LICENSE.txt"))


def test_the_bundle_carries_the_licences_of_the_typesetter_and_its_font(tmp_path):
    packages = ("ziamath", "ziafont", "latex2mathml")
    licences.gather(files_of(*packages), tmp_path)
    assert all(list((tmp_path / "packages" / name).rglob("LICENSE*")) for name in packages)
    assert "SIL OPEN FONT LICENSE" in (tmp_path / "libraries/STIX-Two-Math.txt").read_text()


def test_a_library_with_no_licence_stops_the_build(tmp_path):
    with pytest.raises(SystemExit, match=r"libfdk-aac\.so\.2"):
        licences.gather([tmp_path / "libfdk-aac.so.2"], tmp_path)


@pytest.mark.parametrize(
    "name", ["libx264-3d1f6fe9.so.165", "libx264-165-fa4704cd.dll", "libx264.165.dylib"]
)
def test_a_library_is_known_on_every_system(name):
    assert licences.libraries_among([name, "x265.py"]) == ["x264"]


def test_every_licence_text_is_used_and_present():
    named = {text for library in licences.LIBRARIES.values() for text in library["texts"]}
    assert named == {path.stem for path in licences.TEXTS.iterdir()}


@pytest.mark.parametrize("name", TABLES)
def test_the_smoke_tests_tables_hold_their_line(tmp_path, name):
    TABLES[name](tmp_path / name)
    assert list(gdviz.run(tmp_path / name).exact.params) == pytest.approx(LINE)


def test_the_smoke_test_writes_every_export_format():
    (output,) = (option for option in commands.commands["export"].params if option.name == "output")
    assert set(re.findall(r"\.(\w+)", output.help)) == set(smoke.EXPORTS)


def test_the_smoke_test_finds_typeset_maths(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(gdviz.__file__).parents[1]))
    smoke.typesets_maths(smoke.Program([sys.executable, "-m", "gdviz"], tmp_path))


def test_the_smoke_test_reports_a_missing_module(tmp_path, capsys):
    broken = smoke.Program([sys.executable, "-c", "import left_out"], tmp_path)
    assert smoke.count_failures({"writes": lambda: smoke.writes(broken, "mp4")}) == 1
    assert "No module named 'left_out'" in capsys.readouterr().out
