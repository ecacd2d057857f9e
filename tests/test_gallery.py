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
    for name, arguments in gallery_commands().items():
        with Image.open(tmp_path / name) as picture:
            pixels = np.array(picture.convert("RGB"), dtype=int)
        hidden = arguments[arguments.index("--hide") + 1] if "--hide" in arguments else ""
        if {"path", "trials"} & set(hidden.split(",")):  # no run is left to be orange
            assert (pixels.min(axis=2) < 240).mean() > 0.03, f"{name} is nearly blank"
        else:
            assert (pixels[..., 0] - pixels[..., 2] > 120).sum() > 100, f"{name} has no orange line"
