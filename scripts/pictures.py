"""Remake the pictures in docs/pictures with gdviz itself."""

import os
import tempfile
from pathlib import Path

import gdviz
from gdviz.qt import never_show_windows

FOLDER = Path(__file__).parent.parent / "docs" / "pictures"


def main():
    never_show_windows()
    FOLDER.mkdir(exist_ok=True)
    look = {"detail_tab": "step"}
    gdviz.export(FOLDER / "descent.gif", size="896x504", frames=90, fps=10, look=look)
    gdviz.export(FOLDER / "surface3d.png", function="rosenbrock", view="surface3d", size="1120x630")
    window = gdviz.show(block=False, lang="en", lr=0.85, batch_size="full", epochs=40)
    window.resize(1366, 740)
    window.controller.look(**look)
    window.seek(6)
    while not window.controller.has_fix:
        window.wait()
    window.wait()
    window.grab().save(str(FOLDER / "window.png"))
    window.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["XDG_CONFIG_HOME"]:  # not the user's layout
        main()
