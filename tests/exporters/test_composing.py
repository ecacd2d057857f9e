"""Figures of chosen plots, split runs, titles, names and axis limits."""

import csv
import json
import xml.etree.ElementTree as ET
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import av
import numpy as np
import pytest

import gdviz
from gdviz.exporters.figures import apply_options, make_figure, plot_names
from gdviz.exporters.options import split_options
from gdviz.files import saved
from gdviz.plots import legend
from gdviz.plots.shapes import Text
from gdviz.plots.text import width_of
from gdviz.session.study import Document
from gdviz.session.view import join_names
from tests.drawing import pictures_of, scene_of

pytestmark = pytest.mark.usefixtures("qapp")
RATES = {"compare": "lr=0.01,0.1,0.5", "batch_size": "full", "epochs": 12}
STARTS = {"compare": "init=-9,4;12,30", "batch_size": "full", "epochs": 12}
HOSTILE = ["=1+1 <b>&amp;", "a;b $x$ \\", "学习率 {0} %s"]


def figure_of(step=None, **options):
    """The plots, and then a picture of each of them and of what surrounds them."""
    wanted, settings = split_options(Path("figure.svg"), options)
    scene = apply_options(wanted, scene_of(step=step, **settings))
    *_earlier, scene = scene.completed(plot_names(wanted.view, scene))
    figure = make_figure(wanted, scene)
    pictures = pictures_of(figure, scene)
    places = [plot.area for plot in figure.plots]
    assert all(figure.page.united(place) == figure.page for place in places)
    overlaps = (a.intersected(b) for a, b in combinations(places, 2))
    assert all(min(overlap.width, overlap.height) <= 1 for overlap in overlaps)
    return places, pictures


def texts(picture, role):
    return [s.text for s, r, *_rest in picture.recorded if isinstance(s, Text) and r.name == role]


@pytest.mark.parametrize(
    ("options", "rows", "columns"),
    [
        ({"view": "data,surface"}, 1, 2),
        ({"view": "data,surface", "size": "960x1080"}, 2, 1),
        ({"view": "loss,parameters", "size": "1440x1080"}, 2, 1),
        ({"view": "data,surface,slice", "size": "2400x700"}, 1, 3),
        ({"view": ["data", "surface", "surface3d", "slice", "loss", "parameters"]}, 2, 3),
        ({"view": "surface", "split": True, **RATES}, 1, 3),
        ({"view": "loss", "split": True, "size": "960x1400", **RATES}, 3, 1),
        ({"view": "data,loss", "split": True, **RATES}, 2, 3),
    ],
)
def test_the_layout_suits_the_size(options, rows, columns):
    places, _pictures = figure_of(**{"epochs": 3} | options)
    assert len(places) == rows * columns
    assert (len({p.top for p in places}), len({p.left for p in places})) == (rows, columns)


@pytest.mark.parametrize("view", ["surface", "loss", "data", "slice"])
def test_split_panels_of_one_surface_share_their_axes(view):
    _places, (first, second, _around) = figure_of(view=view, split=True, **STARTS)
    assert (first.plot.frame, first.plot.box[1:]) == (second.plot.frame, second.plot.box[1:])
    assert first.to_data(first.box) == pytest.approx(second.to_data(second.box))
    if view == "surface":
        assert first.plot.frame.holds(np.array([[-9, 4], [12, 30]]))


def test_each_panel_shows_its_own_run_at_the_same_moment_under_its_name():
    _places, (*panels, around) = figure_of(5, view="surface", split=True, names="a;;c", **RATES)
    assert [texts(panel, "panel name") for panel in panels] == [["a"], ["rate 0.1"], ["c"]]
    for panel, run in zip(panels, gdviz.run(**RATES), strict=True):
        (ball,) = [shape for shape, role, *_rest in panel.recorded if role.name == "ball"]
        assert ball.points[0] == pytest.approx(panel.plot.place(run.path[5]), abs=0.01)
        assert ball.points[0] == pytest.approx(panel.to_pixels(*run.path[5]), abs=0.01)
        assert "start" not in panel.named
    assert around.legend.count("start") == 1


def test_the_valley_and_the_bowl_keep_their_own_axes_and_limits():
    options = {"dataset": "penguins", "compare": "scaling=none,standardize", "epochs": 5}
    look = "surface_limits=0,100,-9000,0"
    _places, (valley, bowl, _around) = figure_of(view="surface", split=True, look=look, **options)
    assert valley.plot.frame == (0, 100, -9000, 0)
    assert bowl.plot.frame.holds(bowl.plot.shown.track.path[[0, -1]])


@pytest.mark.parametrize(
    ("view", "look", "frame"),
    [
        ("data", "data_limits=-1,2,0,50", (-1, 2, 0, 50)),
        ("surface", "surface_limits=0,4,1,5", (0, 4, 1, 5)),
        ("slice", "slice_limits=0,4,1,5", (0, 4, 1, 5)),
        ("loss", "loss_limits=4,10,0.1,1000", (4, 10, -1, 3)),
        ("convergence", "convergence_limits=0,50,1e-6,10", (0, 50, -6, 1)),
        ("rate", "rate_limits=20,80,0,1", (20, 80, 0, 1)),
        ("loss", "loss_limits=9,99,0,30;log_loss=false;time_scale=log", (1, 2, 0, 30)),
    ],
)
def test_limits_are_in_the_numbers_along_the_axes(view, look, frame):
    _places, (picture, _around) = figure_of(view=view, look=look, batch_size="full", epochs=120)
    assert picture.plot.frame == pytest.approx(frame)
    box = picture.plot.box.adjusted(-1, -1, 1, 1)
    for shape, role, *_rest in picture.recorded:
        if isinstance(shape, Text) and role.name == "x tick":
            assert box.left <= shape.x <= box.right
        if isinstance(shape, Text) and role.name == "y tick":
            assert box.top <= shape.y <= box.bottom
    assert texts(picture, "x tick") and len(texts(picture, "y tick")) > 1


def test_a_map_keeps_equal_scales_within_limits_or_says_that_it_does_not():
    for limits, is_stretched in (("0,4,1,5", False), ("0,1,0,100", True)):
        picture = figure_of(view="surface", look=f"surface_limits={limits}", epochs=2)[1][0]
        across, up = np.array(picture.plot.box[2:]) / picture.plot.frame.size
        assert (across != pytest.approx(up, rel=0.01)) == is_stretched
        assert ("stretched: scales differ" in texts(picture, "legend")) == is_stretched


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"view": "data,map"}, "no view called 'map'.*surface"),
        ({"view": "loss,loss"}, "twice"),
        ({"view": "loss,data", "function": "x^2"}, "no data view"),
        ({"view": "data,loss,surface", "size": "320x200"}, "3 panels are too many.*320x200"),
        ({"view": "data,surface,loss,step", "split": True, **RATES}, "12 panels are too many"),
        ({"view": "coefficients", "split": True, "compare": "l2=1,0"}, "needs a penalty"),
        ({"split": True}, "needs compared runs"),
        ({"names": "a;b", **RATES}, "Runs: 3; names: 2"),
        ({"focus": 4, **RATES}, "from 1 to 3"),
        ({"title": "x" * 201}, "200 characters"),
        ({"look": "data_limits=2,1"}, "data_limits.*lower number"),
        ({"look": "data_limits=1,2,3"}, "left,right"),
        ({"look": "loss_limits=auto,auto,0,10"}, "log_loss=false"),
    ],
)
def test_what_cannot_be_made_is_refused(tmp_path, options, message):
    with pytest.raises(gdviz.InputError, match=message):
        gdviz.export(tmp_path / "figure.png", **{"epochs": 2} | options)
    assert not list(tmp_path.iterdir())


def test_a_poster_holds_more_panels_than_a_slide():
    places, _pictures = figure_of(
        view="data,surface,loss,step", split=True, size="3000x3000", **RATES
    )
    assert len(places) == 12


@pytest.mark.parametrize("split", [False, True])
def test_titles_and_names_stay_text(tmp_path, split):
    typed = [name.replace("$", r"\$") for name in HOSTILE]  # or $x$ would be maths
    words = {"title": "<i>J</i> & ]]>\x00\nend", "names": join_names(typed), "split": split}
    for name in ("figure.svg", "steps.csv", "script.py"):
        gdviz.export(tmp_path / name, view="loss", **words, **RATES)
    svg = ET.parse(tmp_path / "figure.svg")
    found = [node.text for node in svg.iterfind(".//{*}text")]
    assert {"<i>J</i> & ]]> end", *HOSTILE} <= set(found)
    with (tmp_path / "steps.csv").open(encoding="utf-8-sig", newline="") as file:
        assert {row["run"] for row in csv.DictReader(file)} == {f"'{HOSTILE[0]}", *HOSTILE[1:]}
    compile((tmp_path / "script.py").read_text(encoding="utf-8"), "script.py", "exec")


def test_a_split_figure_moves_in_an_animation_and_over_steps(tmp_path):
    options = {"view": "surface", "split": True, "title": "Rates", "size": "800x400", **RATES}
    first, last = gdviz.export(tmp_path / "step.png", steps="0,12", **options)
    (alone,) = gdviz.export(tmp_path / "last.png", step=12, **options)
    assert first.read_bytes() != last.read_bytes() == alone.read_bytes()
    with av.open(str(*gdviz.export(tmp_path / "animation.gif", frames=3, **options))) as animation:
        start, *_between, end = (frame.to_ndarray(format="rgb24") for frame in animation.decode())
    assert all(third.any() for third in np.array_split(start != end, 3, axis=1))


def test_a_saved_file_keeps_the_figure_and_one_without_it_still_opens(tmp_path):
    look = {"data_limits": "0,auto", "panels": "data,loss"}
    words = {"title": "Rates", "names": HOSTILE, "split": True, "look": look}
    scene = apply_options(split_options(Path("a.png"), words)[0], scene_of(**RATES))
    saved.save(path := tmp_path / "a.gdviz", Document(scene.study, scene.view))
    (direct,) = gdviz.export(tmp_path / "a.png", size="900x600", **words, **RATES)
    (reopened,) = gdviz.export(tmp_path / "b.png", path, size="900x600")
    assert direct.read_bytes() == reopened.read_bytes()
    content = json.loads(path.read_bytes())
    for name in ("title", "split", "panels", "data_limits"):
        del content["view"][name]
    for run in content["runs"]:
        del run["name"]
    path.write_text(json.dumps(content))
    old = saved.load(path)
    assert (old.view, old.study.labels()[0]) == (type(old.view)(), "rate 0.01")


@pytest.mark.parametrize(
    "name",
    [
        "Plain descent with a rate of 0.05 and batches of ten",
        "学习率太大的普通梯度下降，每批十个样本",
    ],
)
def test_a_long_name_takes_more_lines_and_loses_nothing(name):
    placed, height = legend.lay_out([legend.LegendEntry(name, "#000000", "line")], 160)
    lines = [key.text for _x, _line, key in placed]
    assert "".join(lines).replace(" ", "") == name.replace(" ", "")
    assert max(map(width_of, lines)) <= 160 - legend.SAMPLE_WIDTH
    assert height == len(lines) * legend.LINE_HEIGHT


def test_split_views_in_3d_stand_on_the_same_ground():
    _places, (first, second, _around) = figure_of(view="surface3d", split=True, **STARTS)
    assert first.plot.mesh.frame == second.plot.mesh.frame
    assert first.plot.mesh.frame.holds(np.array([[-9, 4], [12, 30]]))


def test_a_loss_from_after_the_limit_of_time_is_not_written_at_it():
    picture = figure_of(view="loss", look="loss_limits=0,5", **RATES)[1][0]
    assert picture.find("path") and not picture.find("off scale")


def test_an_optimiser_stands_for_its_usual_constants():
    study = scene_of(compare="optimizer=sgd,rmsprop,adam,bfgs", lr=0.1, batch_size="full").study
    assert study.labels() == ["Plain descent", "RMSProp", "Adam", "BFGS"]
    unusual = replace(study, focus=2).change(beta2=0.9)
    assert unusual.labels()[2] == "Adam, β₂ 0.9"
