import subprocess
from xml.etree import ElementTree

import av
import numpy as np
import pytest
from PIL import Image

import gdviz
from gdviz.engine.data.dataset import Dataset
from gdviz.session.view import PLOTS
from tests.support import pixels, program

pytestmark = pytest.mark.usefixtures("qapp")
SIZE = (1280, 720)
RUN_COLOUR, RULE_COLOUR = (0xD5, 0x5E, 0), (0xC3, 0xCA, 0xD4)


def drawn_by_another_program(path):
    if path.suffix == ".svg":
        subprocess.run(
            [program("rsvg-convert"), "-w", "1280", "-o", f"{path}.png", path], check=True
        )
    elif path.suffix == ".pdf":
        subprocess.run(
            [program("pdftoppm"), "-r", "144", "-png", "-singlefile", path, path], check=True
        )
    return pixels(path if path.suffix == ".png" else f"{path}.png")


def blurred(image):
    return image.reshape(90, 8, 160, 8, 3).mean(axis=(1, 3))


@pytest.mark.parametrize("view", ["all", "surface3d", "step", "slice", "sweep"])
@pytest.mark.parametrize("suffix", [".svg", ".pdf"])
def test_vector_files_look_like_the_png(tmp_path, view, suffix):
    png, vector = (
        gdviz.export(tmp_path / f"a{s}", view=view, size=SIZE, step=30)[0] for s in (".png", suffix)
    )
    difference = np.abs(blurred(pixels(png)) - blurred(drawn_by_another_program(vector)))
    assert difference.mean() < 2  # each program snaps text to its own pixels
    assert (difference > 40).mean() < 0.0002
    assert b"<image" not in vector.read_bytes() and b"/Image" not in vector.read_bytes().replace(
        b"/ImageB /ImageC", b""
    )


@pytest.mark.parametrize("suffix", [".png", ".svg", ".pdf"])
def test_a_known_point_lands_on_its_ticks(tmp_path, suffix):
    """The domain is −2 to 2 both ways, so the ball at (0, 0) belongs at the middle tick of each axis."""
    settings = {
        "function": "(x-1)^2 + (y-1)^2",
        "domain": [-2, 2],
        "init": [0, 0],
        "lr": 1e-9,
        "epochs": 1,
    }
    (path,) = gdviz.export(
        tmp_path / f"a{suffix}", view="surface", size=SIZE, look={"gradients": False}, **settings
    )
    image = drawn_by_another_program(path)
    image[:100] = 255  # the legend has the ball's colour too
    ball = np.argwhere(np.abs(image - RUN_COLOUR).sum(axis=2) < 30).mean(axis=0).round().astype(int)
    is_white = image.min(axis=2) > 250
    bottom = ball[0] + np.argmax(is_white[ball[0] + 30 :, ball[1] + 20]) + 30
    left = ball[1] - np.argmax(is_white[ball[0] + 20, ball[1] - 30 :: -1]) - 30
    under, beside = (
        image[bottom + 6, ball[1] - 12 : ball[1] + 13],
        image[ball[0] - 12 : ball[0] + 13, left - 6],
    )
    for strip in (under, beside):
        assert abs(strip.sum(axis=1).argmin() - 12) <= 2
        assert strip.min() < 230


SUBJECTS = [
    {},
    {"lr": 5},
    {"function": "cliff"},
    {"function": "log(x*y)", "init": [1, 2]},
    {"dataset": "plane", "compare": "scaling=none,minmax"},
]
SUBJECTS += [
    {"samples": 1},
    {"x_spread": 0},
    {"bias": False},
    {"x_spread": 1e150, "noise": 1e150},
    {"noise": 0, "init": [4, -1]},
    {"samples": 20_000},
]


@pytest.mark.parametrize("settings", SUBJECTS, ids=str)
def test_every_view_draws_every_subject(tmp_path, qtbot, settings):
    for view in PLOTS:
        # No subject has a line search or a penalty.
        # Only the subject that compares runs has two features.
        if view in ("ray", "coefficients") or (
            view in ("table", "data3d") and "compare" not in settings
        ):
            with pytest.raises(gdviz.InputError, match=f"{view} view"):
                gdviz.export(tmp_path / "a.png", view=view, **settings)
            continue
        if "function" in settings and view in ("data", "normal"):
            with pytest.raises(gdviz.InputError, match=f"no {view} view"):
                gdviz.export(tmp_path / "a.png", view=view, **settings)
            continue
        look = {"squares": True, "batch_contours": True, "balls": True}
        (path,) = gdviz.export(
            tmp_path / "a.png", view=view, size="641x361", step=1, look=look, **settings
        )
        image = pixels(path)
        assert image.shape == (361, 641, 3)
        assert (image[60:] < 200).mean() > 0.003


def test_themes_and_transparency(tmp_path):
    corners = [
        Image.open(gdviz.export(tmp_path / "a.png", size="320x180", **options)[0])
        .convert("RGBA")
        .getpixel((0, 0))
        for options in ({}, {"theme": "dark"}, {"transparent": True})
    ]
    assert corners == [(255, 255, 255, 255), (0x16, 0x1B, 0x23, 255), (0, 0, 0, 0)]


def test_a_sequence_has_the_same_axes(tmp_path):
    paths = gdviz.export(tmp_path / "s.png", steps="0,3,300", view="surface", size=SIZE)
    assert [path.name for path in paths] == ["s-001.png", "s-002.png", "s-003.png"]
    first, second, last = map(pixels, paths)
    assert (first != second).any()
    assert (first[:, :110] == last[:, :110]).all() and (first[640:] == last[640:]).all()
    (pdf,) = gdviz.export(tmp_path / "s.pdf", steps="2:5")
    text = subprocess.check_output([program("pdftotext"), pdf, "-"], text=True)
    assert [
        f"at step {step}" in page
        for step, page in zip(range(2, 6), text.split("\f")[:-1], strict=True)
    ] == [True] * 4


@pytest.mark.parametrize("name", ["<b>x</b> & y", "=1+1", 'say "hi"\nagain', "null\x00byte"])
def test_a_columns_name_stays_text(tmp_path, name):
    data = Dataset(np.array([[1.0], [2], [4]]), np.array([1.0, 3, 4]), (name,), "y", name)
    shown = name.replace("\n", " ").replace("\x00", " ")
    (svg,) = gdviz.export(tmp_path / "a.svg", data, caption=True)
    assert shown in [element.text for element in ElementTree.parse(svg).findall(".//{*}text")]
    (pdf,) = gdviz.export(tmp_path / "a.pdf", data, view="data")
    assert shown in subprocess.check_output([program("pdftotext"), pdf, "-"], text=True)


@pytest.mark.parametrize("suffix, size", [(".gif", (641, 361)), (".mp4", (642, 362))])
def test_animations_decode_and_rest_on_the_last_picture(tmp_path, suffix, size):
    shares = []
    (path,) = gdviz.export(
        tmp_path / f"a{suffix}", size="641x361", frames=21, fps=10, progress=shares.append
    )
    with av.open(str(path)) as container:
        stream = container.streams.video[0]
        frames = [
            frame.to_ndarray(format="rgb24").astype(int) for frame in container.decode(stream)
        ]
        assert (len(frames), stream.codec_context.width, stream.codec_context.height) == (21, *size)
        assert container.duration / 1e6 == pytest.approx(2.1, abs=0.11)
        if suffix == ".mp4":
            assert (stream.codec_context.name, stream.codec_context.pix_fmt) == ("h264", "yuv420p")
    still = pixels(gdviz.export(tmp_path / "a.png", size="641x361")[0])
    errors = [np.abs(frame[:361, :641] - still).mean() for frame in frames]
    assert max(errors[-3:]) < 2.5
    assert errors[0] > errors[-1] + 0.5
    assert shares == sorted(shares) and shares[-1] == 1


def test_an_svg_keeps_a_title_that_no_font_has_all_of(tmp_path):
    (path,) = gdviz.export(tmp_path / "a.svg", view="loss", size=SIZE, title="A title \U0001fae8")
    assert (drawn_by_another_program(path)[:70].max(axis=2) < 100).sum() > 500
