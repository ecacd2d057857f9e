"""An author's notes and reference curves."""

import numpy as np
import pytest

import gdviz
from gdviz.plots.figure import Figure
from gdviz.plots.shapes import Text
from gdviz.plots.text import shrinkage
from gdviz.plots.theme import LIGHT
from gdviz.session.annotations import Note, ReferenceCurve
from tests.drawing import along, distance, draw, record, scene_of
from tests.plots.checks import gap_to, text_box
from tests.support import command

BOWL = {"function": "x^2 + 10y^2", "init": "-4,2", "lr": 0.04, "epochs": 20}


def bowl_at(step):
    return np.array([-4 * 0.92**step, 2 * 0.2**step])


@pytest.mark.parametrize(
    "typed", ["1,2:a", "loss:@12:b: c", "surface:run2:-1e-7,2.5~30,-12:$x$", "parameters:3,1,2:d"]
)
def test_a_note_is_written_as_it_was_typed(typed):
    assert str(Note.parse(typed)) == typed


@pytest.mark.parametrize(
    ("view", "place", "settings"),
    [
        ("data", (1.5, -3), {}),
        ("surface", (2, 1), BOWL),
        ("slice", (1, 7), {"function": "x^2"}),
        ("loss", (100, 2), {}),
        ("loss", (30, 2), {"epochs": 200}),  # logarithmic time
        ("sweep", (0.01, 3), {}),
        ("rate", (5, 0.02), BOWL),
    ],
)
def test_a_note_points_at_its_place_in_the_plots_own_units(view, place, settings):
    picture = draw(view, look={"notes": f"{view}:{place[0]},{place[1]}:here"}, **settings)
    (dot,) = picture.mark_pixels("note")
    assert dot == pytest.approx(picture.to_pixels(*place), abs=0.05)
    assert picture.line_pixels("note")[0, 0] == pytest.approx(dot)
    assert picture.texts("note") == ["here"]


@pytest.mark.parametrize("view", ["surface", "loss"])
def test_a_note_at_a_step_points_at_that_step(view):
    picture = draw(view, look={"notes": f"{view}:@2:here"}, **BOWL)
    x, y = bowl_at(2)
    step = picture.to_pixels(*((x, y) if view == "surface" else (2, x**2 + 10 * y**2)))
    ((start, end),) = picture.line_pixels("note")
    assert np.hypot(*(start - step)) == pytest.approx(5, abs=0.05)  # clear of the step's marker
    assert distance(start[None], np.array([[step, end]])) < 0.01


@pytest.mark.parametrize("seed", range(5))
def test_notes_keep_clear_of_the_path_and_of_each_other(seed):
    steps = np.random.default_rng(seed).choice(21, 5, replace=False)
    picture = draw("surface", look={"notes": [f"surface:@{n}:step {n}" for n in steps]}, **BOWL)
    notes = [entry.shape for entry in picture.find("note", Text)]
    others = [e.shape for role in ("label", "contour label") for e in picture.find(role, Text)]
    for index, note in enumerate(notes):
        low, high = text_box(note)
        assert picture.holds(text_box(note)).all() and gap_to(picture, note, ["path"]) > 0
        for other_low, other_high in map(text_box, notes[:index] + others):
            assert (high < other_low).any() or (other_high < low).any()


@pytest.mark.parametrize("view", ["surface", "loss"])
def test_a_leader_does_not_read_as_a_minus_sign(view):
    notes = [f"{view}:@{step}:$x_{step}$" for step in range(5)]
    leaders = draw(view, look={"notes": notes}, **BOWL).line_pixels("note")
    across, up = (leaders[:, 1] - leaders[:, 0]).T
    assert len(leaders) == 5 and not ((across > 0) & (np.abs(up) < 1)).any()


def test_a_note_holds_still_in_every_frame():
    look = {"notes": ["surface:@9:later", "surface:1,1~20,10:moved"]}
    first, last = (draw("surface", step=step, look=look, **BOWL) for step in (0, 20))
    assert [e.shape for e in first.find("note", Text)] == [e.shape for e in last.find("note", Text)]
    moved = next(e.shape for e in last.find("note", Text) if e.shape.text == "moved")
    assert (moved.x, moved.y) == pytest.approx(last.to_pixels(1, 1) + np.array([20, -10]), abs=0.05)


def test_a_note_off_the_plot_says_so():
    picture = draw("surface", look={"notes": "surface:100,0:far"}, **BOWL)
    assert picture.texts("note") == ["far (off the plot)"] and not len(picture.mark_pixels("note"))


def test_in_a_split_a_note_goes_in_every_panel_or_in_its_runs():
    look = {"split": True, "notes": ["loss:@1:all", "loss:run2:@1:second"]}
    scene = scene_of(compare="lr=0.01,0.1", look=look)

    *panels, _footer = Figure(scene, ["loss"], (1280, 720), LIGHT, "vector").record(scene)
    texts = [
        [e.shape.text for e in panel.shapes if e.role.name == "note" and isinstance(e.shape, Text)]
        for panel in panels
    ]
    assert texts == [["all"], ["all", "second"]]


def test_a_note_on_a_lane_and_on_a_3d_surface():
    lanes = draw("parameters", look={"notes": "parameters:4,1.5,2:y"}, **BOWL)
    assert lanes.lanes()[1].to_data(lanes.mark_pixels("note"))[0] == pytest.approx(
        (4, 1.5), abs=0.01
    )
    solid = draw("surface3d", look={"notes": "surface3d:-4,2:start"}, **BOWL)
    assert solid.mark_pixels("note") == pytest.approx(solid.mark_pixels("start"), abs=0.05)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"note": "here"}, "write X,Y:TEXT"),
        ({"note": "1,nan:here"}, "write X,Y:TEXT"),
        ({"note": "1,2:"}, "write X,Y:TEXT"),
        ({"note": "1,2:a"}, "put the view first"),
        ({"note": "table:1,2:a"}, "cannot go on table"),
        ({"note": "data:@1:a"}, "does not show steps"),
        ({"note": "loss:@1:a", "view": "data"}, "needs one of these views"),
        ({"note": "loss:@401:a"}, "last step, 400"),
        ({"note": "loss:run2:@1:a"}, "not there"),
        ({"curve": "a*x"}, "one variable"),
        ({"curve": "2*"}, "mistake"),
        ({"curve": "true", "dataset": "penguins"}, "Only generated data"),
    ],
)
def test_what_could_not_be_drawn_is_refused(tmp_path, options, words):
    with pytest.raises(gdviz.InputError, match=words):
        gdviz.export(tmp_path / "a.svg", **options)
    assert not list(tmp_path.iterdir())


def test_the_flags_repeat_and_a_notes_text_stays_text(tmp_path):
    notes = ["--note", "@1:<b>&", "--note", "0,0:two", "--curve", "x", "--curve", "2:level"]
    done = command(
        "export", "--function", "x^2", "--view", "slice", *notes, "-o", tmp_path / "a.svg"
    )
    assert done.returncode == 0, done.stderr
    text = (tmp_path / "a.svg").read_text("utf-8")
    assert all(part in text for part in (">&lt;b&gt;&amp;<", ">two<", ">level<"))


@pytest.mark.parametrize(
    ("view", "typed", "settings", "expected"),
    [
        ("slice", "2x", {"function": "x^2"}, lambda x: 2 * x),
        ("slice", "3", {"function": "x^2"}, lambda x: 3 + 0 * x),
        ("slice", "1/(x - 1)", {"function": "x"}, lambda x: 1 / (x - 1)),
        ("loss", "20/t", {}, lambda t: 20 / t),
        ("data", "true", {"true_params": (2, 1)}, lambda x: 2 * x + 1),
        ("data", "true", {"dataset": "curve"}, lambda x: -x + 1.5 * x**2 + 2),
    ],
)
def test_a_reference_curve_follows_its_formula(view, typed, settings, expected):
    picture = draw(view, look={"curves": f"{view}:{typed}"}, **settings)
    xs = np.linspace(*picture.to_data(picture.box)[:, 0], 100_001)
    truth = picture.to_pixels(xs, expected(xs))
    truth = truth[picture.holds(truth, margin=3)]
    drawn = picture.line_pixels("reference")
    assert distance(truth[picture.holds(truth)][::200], drawn).max() < 3
    assert np.abs(along(drawn, 50)[:, None] - truth).sum(axis=2).min(axis=1).max() < 3


@pytest.mark.parametrize(
    "settings",
    [
        *({"dataset": name} for name in ("line", "messy", "curve", "wave")),
        {"dataset": "blobs", "true_params": (2, -1), "noise": 1.5, "x_mean": 3, "x_spread": 2},
        {"dataset": "circles", "noise": 1.5},
    ],
)
def test_the_true_curve_is_the_mean_of_many_rows(settings):
    scene = scene_of(samples=200_000, epochs=1, lr=1e-6, batch_size="full", **settings)
    data = scene.experiment.data
    truth = scene.problem.truth(data.x)
    for rows in np.array_split(np.argsort(truth), 8):
        assert (data.y[rows] - truth[rows]).mean() == pytest.approx(0, abs=0.02 * data.y.std())


def test_the_true_boundary_of_two_classes_is_where_the_log_odds_are_zero():
    picture = draw("data", dataset="blobs", look={"curves": "data:true"})
    points = picture.lines("reference").reshape(-1, 2)
    assert len(points) and np.abs(points @ (2, 1.5) - 1).max() < 0.02


def test_a_curve_is_named_even_with_no_legend_and_says_if_it_is_off_the_plot():
    look = {"curves": ["slice:2x:slope", "slice:1000"], "hide": "legend"}
    picture = record(scene_of(function="x^2", look=look), "slice")[0]
    assert picture.named == ["slope"]
    assert picture.texts("reference") == ["a reference curve is off the plot"]


@pytest.mark.parametrize(
    ("view", "limits", "settings"),
    [
        ("ray", (0, 0.2, 0, 90), {**BOWL, "line_search": "backtracking", "step": 0}),
        ("sweep", (0.001, 0.5, 0.3, 30), {}),
        ("coefficients", (0.1, 10, -1, 2), {"dataset": "plane", "l2": 1}),
    ],
)
def test_every_chart_takes_limits(view, limits, settings):
    picture = draw(view, look={f"{view}_limits": limits}, **settings)
    (left, top), (right, bottom) = picture.to_data(picture.box)
    assert (left, right, bottom, top) == pytest.approx(limits, rel=1e-3, abs=1e-3)


@pytest.mark.parametrize(("typed", "value"), [("sqrt(2)", 2**0.5), ("y = exp(1)", np.e)])
def test_a_constant_curve_may_call_a_function(typed, value):
    assert ReferenceCurve.parse(typed).at(np.array([0.0, 5.0])) == pytest.approx(value)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"view": "data", "note": "1,2,3:x"}, "needs one of these views in the figure: parameters"),
        ({"view": "parameters", "note": "1,2,9:x"}, "a parameter that is not there"),
        ({"view": "data", "curve": ["x"] * 9}, "may have up to 8"),
        ({"look": "surface3d_limits=1,2,3"}, "up to three axes"),
    ],
)
def test_a_refusal_says_what_would_do(tmp_path, options, message):
    with pytest.raises(gdviz.InputError, match=message):
        gdviz.export(tmp_path / "a.svg", **options)


def test_a_curve_has_no_line_where_a_log_axis_has_no_place_for_it():
    picture = draw("convergence", dataset="penguins", look={"curves": "convergence:1/x"})
    ends = picture.line_pixels("reference")
    assert (ends[:, 1, 1] >= ends[:, 0, 1]).all()  # it only falls


def test_an_authors_label_is_kept_where_it_is_crowded_and_there_is_no_legend():
    picture = draw("data", look={"curves": "data:4x - 1:mine", "hide": "legend"})
    assert picture.texts("label") == ["mine"]


def test_a_long_note_is_whole_in_a_narrow_panel():
    text = "a constant cannot follow any of the curvature that is plainly there in the data " * 2
    scene = scene_of(compare="lr=0.01,0.1,0.2", look={"split": True, "notes": f"data:0,0:{text}"})
    assert " ".join(record(scene, "data")[0].texts("note")) == text.strip()


def test_a_note_that_is_one_tall_formula_keeps_the_size_of_its_letters():
    notes = [r"data:0,8:$\left(\frac{\partial J}{\partial w_j}\right)^2$", "data:2,0:$w$"]
    tall, plain = draw("data", look={"notes": notes}).plot.placed_notes
    assert tall.size * shrinkage(tall.lines[0]) == pytest.approx(plain.size, rel=0.15)
