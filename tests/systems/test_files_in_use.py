"""Windows lets a program keep a file from being written or replaced."""

import pytest

import gdviz
from gdviz.files.atomic import atomic_write


@pytest.fixture
def held_as_by_excel(tmp_path):
    import ctypes
    from ctypes.wintypes import HANDLE

    (path := tmp_path / "成绩 表.csv").write_bytes(b"x,y\r\n1,5\r\n2,7\r\n3,9\r\n")
    kernel, read_and_write, share_reading, existing = ctypes.WinDLL("kernel32"), 0xC0000000, 1, 3
    kernel.CreateFileW.restype = HANDLE
    handle = kernel.CreateFileW(str(path), read_and_write, share_reading, None, existing, 0, None)
    yield path
    kernel.CloseHandle(HANDLE(handle))


@pytest.mark.only_on("win32")
def test_a_table_that_excel_holds_is_read_but_refused_as_a_target_at_once(held_as_by_excel):
    assert gdviz.run(held_as_by_excel).exact.params == pytest.approx([2, 3])
    with pytest.raises(gdviz.InputError, match="close it there"), atomic_write(held_as_by_excel):
        pytest.fail("the work was begun")


@pytest.mark.only_on("win32")
def test_a_file_that_a_viewer_holds_is_kept_whole(tmp_path):
    (path := tmp_path / "a.csv").write_bytes(b"old")
    with path.open("rb"), pytest.raises(gdviz.InputError, match="close it there"):
        gdviz.export(path)
    assert [(each, each.read_bytes()) for each in tmp_path.iterdir()] == [(path, b"old")]


@pytest.mark.parametrize("suffix", [".png", ".svg", ".pdf", ".gif", ".mp4", ".csv", ".py"])
def test_every_format_goes_to_a_path_with_spaces_and_chinese(qapp, tmp_path, suffix):
    (folder := tmp_path / "我的 文档").mkdir()
    small = {} if suffix in (".csv", ".py") else {"size": "64x48", "view": "loss"}
    if suffix in (".gif", ".mp4"):
        small["frames"] = 2
    (path,) = gdviz.export(folder / f"图 1{suffix}", epochs=1, **small)
    assert list(folder.iterdir()) == [path] and path.stat().st_size > 100
    assert suffix not in (".csv", ".py") or b"\r\r\n" not in path.read_bytes()
