import os
import sys

import pytest

os.environ |= {"QT_QPA_PLATFORM": "offscreen", "LANGUAGE": "en", "LC_ALL": "C.UTF-8"}
if sys.platform == "win32":  # where the offscreen platform knows no fonts
    os.environ.setdefault("QT_QPA_FONTDIR", os.environ["WINDIR"] + "/Fonts")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped")
    parser.addoption("--monkey", type=int, default=250, help="actions in each monkey test")


def pytest_configure(config):
    config.addinivalue_line("markers", "only_on(*systems): the others lack the thing tested")


def _is_for_another_system(item):
    return any(sys.platform not in mark.args for mark in item.iter_markers("only_on"))


def pytest_runtest_setup(item):
    if _is_for_another_system(item):
        pytest.skip(f"{sys.platform} lacks what it tests")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips") and not _is_for_another_system(item):
        report.outcome, report.longrepr = "failed", f"skipped: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def _fresh_user(tmp_path_factory, monkeypatch):
    """English, and no remembered layout or recent files."""
    from PySide6.QtCore import QSettings

    from gdviz import i18n

    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))
    QSettings.setPath(QSettings.IniFormat, QSettings.UserScope, os.environ["XDG_CONFIG_HOME"])
    yield
    i18n.set_language("en")


@pytest.fixture(scope="session")
def qapp():
    from gdviz.qt import application

    return application(needs_display=True)


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def show(qtbot):
    """Opens real windows, paused. A test fails if one leaves a thread running or reports a fault."""
    from PySide6.QtCore import QThread
    from PySide6.QtWidgets import QMessageBox

    import gdviz

    windows = []

    def opened(data=None, **settings):
        windows.append(window := gdviz.show(data, block=False, **settings))
        window.resize(1366, 730)
        window.playback.pause()
        window.activateWindow()
        window.wait()
        return window

    yield opened
    for window in windows:
        fault = window.findChild(QMessageBox, "fault")
        details = fault and fault.detailedText()
        window.shut_down()
        threads = window.findChildren(QThread)
        assert threads and not any(thread.isRunning() for thread in threads)
        window.deleteLater()
        assert not details
