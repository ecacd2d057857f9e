"""Hidden layers: each takes away its own shapes and its key, and nothing else."""

from functools import cache

import pytest

import gdviz
from gdviz.plots.figure import Figure
from gdviz.plots.plot import FAINT
from gdviz.plots.theme import LIGHT
from gdviz.session import layers
from tests.drawing import draw, record, scene_of

FULL = {"batch_size": "full", "epochs": 8}
BOWL = {"function": "bowl", "epochs": 12}
HELD_OUT = {"dataset": "curve", "holdout": 0.3, "samples": 30, "epochs": 30}
LASSO = {"dataset": "plane", "l1": 3, "samples": 40, **FULL}
SEARCH = {**BOWL, "line_search": "backtracking", "lr": 0.3, "step": 0}
SCENES = [
    ("data", {"step": 3, "samples": 30, "look": {"residuals": True, "squares": True}}),
    ("data", {"dataset": "blobs", "holdout": 0.2, "look": {"curves": "data:true"}}),
    ("data", LASSO),
    ("data3d", {"dataset": "plane", "samples": 30, "noise": 3}),
    ("surface", {"step": 1, "clip": 1, "look": {"batch_contours": True}}),
    ("surface", {**BOWL, "optimizer": "nesterov", "lr": 0.03, "step": 2}),
    ("surface", {**BOWL, "optimizer": "bfgs", "step": 1}),
    ("surface", {**BOWL, "compare": "lr=0.02,0.09", "look": {"step_gradients": True}}),
    ("surface", {"function": "saddle", "look": {"balls": True}}),
    ("surface", {"function": "log(x) + y", "init": "2,1", "epochs": 2, "lr": 0.1}),
    ("surface", {"function": "x^2 - y^2", "epochs": 2}),
    ("surface", {"loss": "mae", "samples": 8, **FULL}),
    ("surface", {"data": ([1, 1, 1], [1, 2, 3]), "scaling": "none", **FULL}),
    ("surface", LASSO),
    ("surface3d", BOWL),
    ("slice", {"function": "x^2", "step": 0}),
    ("slice", {"step": 1, "gradient": "finite-difference"}),
    ("slice", {"look": {"slices_at": "0,1"}}),
    ("loss", HELD_OUT),
    ("convergence", {**BOWL, "optimizer": "newton"}),
    ("rate", {**BOWL, "optimizer": "adam", "rate_from": "5:0.01"}),
    ("rate", SEARCH),
    ("ray", SEARCH),
    ("sweep", FULL),
    ("sweep", {**HELD_OUT, "look": {"sweep_over": "degree"}}),
    ("coefficients", LASSO),
]


def picture_of(number, hide=()):
    view, settings = SCENES[number]
    return draw(view, **settings | {"look": settings.get("look", {}) | {"hide": hide}})


whole_picture = cache(picture_of)


@pytest.mark.parametrize("layer", [name for name in layers.LAYERS if name != "later-steps"])
def test_each_layer_hides_its_own_shapes_and_no_others(layer):
    def hidden_roles(picture):
        return picture.roles & layers.hidden_in(picture.view, (layer,)).roles

    number = next(
        n for n in range(len(SCENES)) if hidden_roles(whole_picture(n)) or _has_remark(layer, n)
    )
    before, after = whole_picture(number), picture_of(number, layer)
    assert not hidden_roles(after)
    keys = {"legend", "label", "contour label", "run name"}  # they come and go with the room
    assert after.roles - keys == before.roles - hidden_roles(before) - keys
    named = [key for key in before.plot.all_keys() if key.is_hidden_by(after.plot.hidden)]
    assert not {key.text for key in named} & {
        e.shape.marked
        for e in after.find("legend") + after.find("label")
        if hasattr(e.shape, "marked")
    }


@pytest.mark.parametrize("view", ["surface", "surface3d", "loss"])
def test_the_steps_beyond_the_playhead_can_be_hidden(view):
    def opacities(hide):
        picture = draw(view, **BOWL, step=3, look={"hide": hide})
        return {entry.opacity for entry in picture.recorded if entry.role.name == "path"}

    assert opacities(()) == {FAINT, 1}
    assert opacities("later-steps") == {1}


def _has_remark(layer, number):
    return layer == "remarks" and any(
        not key.sample for key in whole_picture(number).plot.all_keys()
    )


@pytest.mark.parametrize("number", range(len(SCENES)))
def test_a_click_on_any_key_hides_what_it_names_and_a_second_shows_it(number):
    picture = whole_picture(number)
    for key in (key for key in picture.plot.all_keys() if key.sample):
        hide = layers.toggled((), picture.view, key.role, key.value)
        assert key.is_hidden_by(layers.hidden_in(picture.view, layers.check_layers(hide)))
        assert layers.toggled(hide, picture.view, key.role, key.value) == ()


def test_a_layer_can_be_hidden_in_one_plot():
    surface, loss, _footer = record(scene_of(look={"hide": "surface:path"}), "surface", "loss")
    assert not {"path", "ball", "start", "steps", "arrowhead"} & surface.roles
    assert {"path", "ball"} <= loss.roles


def test_one_run_and_one_class_can_be_hidden():
    loss, footer = record(scene_of(compare="lr=0.01,0.1", look={"hide": "run2"}), "loss")
    assert {entry.role.run for entry in loss.find("path")} == {0}
    assert "rate 0.1" not in footer.legend + loss.texts("run name")
    data = draw("data", dataset="blobs", look={"hide": "class1"})
    assert {entry.role.value for entry in data.find("data")} == {1}
    assert "y = 0" not in data.legend and "y = 1" in data.legend


def test_what_is_hidden_gives_its_room_to_the_plot():
    sizes = []
    for hide in ((), layers.BARE, (*layers.BARE, "axes")):
        scene = scene_of(look={"hide": hide})
        figure = Figure(scene, ["data"], (1280, 720), LIGHT, "vector")
        figure.display(scene)
        sizes.append(figure.plots[0].box.width * figure.plots[0].box.height)
    assert sizes[0] < sizes[1] < sizes[2] > 0.85 * figure.page.width * figure.page.height


def test_bare_keeps_the_title_and_the_names_of_panels(tmp_path):
    options = {"bare": True, "title": "Mine", "view": "loss", "compare": "lr=0.01,0.1"}
    for split in (False, True):
        (path,) = gdviz.export(tmp_path / "a.svg", split=split or None, **options)
        text = path.read_text("utf-8").partition("</desc>")[2]
        assert ">Mine<" in text and ">rate 0.1<" in text
        assert ">Loss<" not in text and "at step" not in text and "best possible" not in text


def test_a_wrong_name_gets_the_list(tmp_path):
    with pytest.raises(gdviz.InputError, match="no layer called 'pth'") as refusal:
        gdviz.export(tmp_path / "a.png", hide="grid,pth")
    assert all(layer in str(refusal.value) for layer in layers.LAYERS)


def test_a_hidden_run_leaves_its_panel_the_table_the_readout_and_its_notes():
    look = {"hide": "run1", "notes": "loss:run1:@3:mine"}
    scene = scene_of(compare="lr=0.01,0.1", look=look)
    loss, table, _footer = record(scene, "loss", "table")
    assert not {"readout", "note"} & loss.roles
    assert "rate 0.1" in table.texts("sheet") and "rate 0.01" not in table.texts("sheet")
    first, second, _footer = record(
        scene_of(compare="lr=0.01,0.1", look=look | {"split": True}), "loss"
    )
    assert "path" not in first.roles and "path" in second.roles


def test_a_layer_means_the_same_in_each_plot():
    loss = draw("loss", **HELD_OUT, look={"hide": "training"})
    assert "path" not in loss.roles and "held out" in loss.roles
    assert not {"loss", "gradient"} & draw("convergence", **BOWL, look={"hide": "path"}).roles
    assert "mesh lines" not in draw("data3d", dataset="plane", look={"hide": "mesh"}).roles
    whole, less = (draw("data3d", dataset="plane", look={"hide": each}) for each in ("", "class2"))
    assert len(whole.mark_pixels("data")) == len(less.mark_pixels("data"))


def test_a_layer_for_a_missing_run_is_refused(tmp_path):
    with pytest.raises(gdviz.InputError, match="run7 is for a run that is not there"):
        gdviz.export(tmp_path / "a.svg", compare="lr=0.01,0.1", hide="run7")
