import re

import numpy as np
from PIL import Image

from scripts.pictures import FOLDER, GALLERY, gallery_commands, make_gallery


def test_each_picture_stands_above_the_command_that_makes_it():
    page = GALLERY.read_text("utf-8")
    shown = re.findall(r"\(pictures/gallery/(\S+)\)\n\n```sh\ngdviz export .* -o \1\n```", page)
    assert len(shown) == page.count("![") >= 20
    assert shown == list(gallery_commands())
    assert sorted(shown) == sorted(path.name for path in (FOLDER / "gallery").iterdir())


def test_every_command_draws_a_run(qapp, tmp_path):
    make_gallery(tmp_path, "640x360")
    for name in gallery_commands():
        with Image.open(tmp_path / name) as picture:
            red, _green, blue = np.array(picture.convert("RGB"), dtype=int).T
        assert (red - blue > 120).sum() > 100, f"{name} has no orange line"
