import io
from itertools import pairwise

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy.ndimage import uniform_filter

import gdviz
from gdviz.app.export_dialog import ExportDialog
from gdviz.exporters.figures import plot_names
from gdviz.files.opening import open_document
from gdviz.plots.figure import Figure
from gdviz.plots.theme import LIGHT
from gdviz.session.scene import Scene
from tests.pages.reading import counter, fits_width, loaded, named_runs, plot_words
from tests.support import TWO, choose_file, command, pixels

SHORT = {"batch_size": "full", "lr": 0.1, "epochs": 8}
# JavaScript that leaves only the plots on the page, placed where the PNG has them.
PLOTS_ALONE = """([x, y, width, height]) => {
    const plots = document.getElementById("plots");
    document.body.replaceChildren(plots);
    document.body.style.background = "white";
    Object.assign(plots.style, { position: "fixed", left: 0, top: 0 });
    Object.assign(plots.style, { width: `${width}px`, height: `${height}px`, translate: `${x}px ${y}px` });
}"""


@pytest.fixture(scope="module")
def short_page(tmp_path_factory):
    return gdviz.export(tmp_path_factory.mktemp("page") / "short.html", TWO, **SHORT)[0]


def test_buttons_keys_and_the_timeline_move_through_the_steps(visit, short_page):
    page = visit(short_page)
    assert counter(page) == "step 8 of 8"
    assert page.inner_text("#verdicts") == gdviz.run(TWO, **SHORT).summary
    for name, step in [("Step back", 7), ("Go to the start", 0), ("Step forward", 1)]:
        page.get_by_role("button", name=name).click()
        assert counter(page) == f"step {step} of 8"
    assert "ŷ = 65·x + 40" in plot_words(page)  # 0.1 × (650, 400), by hand
    assert any(text.startswith("Step 1 → 2") for text in plot_words(page))
    for key, step in [("ArrowRight", 2), ("End", 8), ("ArrowLeft", 7), ("Home", 0)]:
        page.keyboard.press(key)
        assert counter(page) == f"step {step} of 8"
    page.get_by_label("Timeline").click()
    page.keyboard.press("ArrowRight")
    assert counter(page) == "step 5 of 8"
    page.keyboard.press("Space")
    expect(page.locator("#counter")).to_have_text("step 8 of 8")
    expect(page.get_by_role("button", name="Play")).to_be_visible()


def test_a_phone_stacks_the_plots_and_keeps_the_controls_in_reach(visit, short_page):
    page = loaded(visit(short_page, phone=True))
    boxes = [plot.bounding_box() for plot in page.locator("#plots > svg").all()]
    assert len(boxes) == 4 and fits_width(page)
    assert all(box["width"] > 370 for box in boxes)
    assert all(upper["y"] + upper["height"] <= lower["y"] for upper, lower in pairwise(boxes))
    start = page.locator("#start").bounding_box()
    assert min(start["width"], start["height"]) >= 44
    page.touchscreen.tap(start["x"] + 22, start["y"] + 22)
    expect(page.locator("#counter")).to_have_text("step 0 of 8")


def test_two_sliders_show_the_run_of_each_position(visit, tmp_path):
    path = tmp_path / "sliders.html"
    sliders = "--slider", "lr=0.01,0.1,5", "--slider", "batch-size=10,full"
    done = command("export", "-o", path, "--lr", 0.1, "--epochs", 6, "--frames", 4, *sliders)
    assert done.returncode == 0 and "%" in done.stderr
    page = loaded(visit(path))
    assert page.locator("output").all_inner_texts() == ["0.1", "10"]
    for label, key, lr, batch_size in [
        ("Learning rate", "ArrowLeft", 0.01, 10),
        ("Batch size", "ArrowRight", 0.01, "full"),
        ("Learning rate", "End", 5, "full"),
    ]:
        page.get_by_role("slider", name=label).press(key)
        run = gdviz.run(lr=lr, batch_size=batch_size, epochs=6)
        assert counter(page).startswith(f"step {run.steps} of {run.steps}")
        assert page.inner_text("#verdicts") == run.summary


@pytest.mark.parametrize(
    ("settings", "look"),
    [
        ({}, {}),
        (
            {"function": "rosenbrock", "compare": "lr=0.0005,0.001", "epochs": 20},
            {"surface_tab": "surface3d"},
        ),
        ({"dataset": "circles", "degree": 2, "samples": 20_000, "epochs": 8, "lr": 0.5}, {}),
    ],
)
def test_a_frame_looks_like_the_png_of_the_same_step(visit, tmp_path, settings, look):
    options = settings | {"step": 7, "size": "1600x900", "look": look | {"detail_tab": "step"}}
    picture = pixels(gdviz.export(tmp_path / "frame.png", **options)[0])
    page = loaded(visit(gdviz.export(tmp_path / "frame.html", frames=2, **options)[0]))
    document = open_document(None, settings)
    scene = Scene.of(document.study, document.view.change(**options["look"]))
    figure = Figure(scene, plot_names("all", scene), (1600, 900), LIGHT, "picture")
    figure.display(scene)
    places = np.array([(*p.area[:2], p.area.right, p.area.bottom) for p in figure.plots])
    places = places * 1600 / figure.page.width
    top_left, bottom_right = places[:, :2].min(axis=0), places[:, 2:].max(axis=0)
    page.set_viewport_size({"width": 1600, "height": 900})
    page.evaluate(PLOTS_ALONE, [*top_left.tolist(), *(bottom_right - top_left).tolist()])
    (left, top), (right, bottom) = top_left.astype(int), bottom_right.astype(int)
    difference = (pixels(io.BytesIO(page.screenshot())) - picture)[top:bottom, left:right]
    # Blurring forgives the two renderers' antialiasing. The limits are in levels out of 255.
    blurred = np.abs(uniform_filter(difference.astype(float), (9, 9, 1)))
    assert blurred.mean() < 1.2 and blurred.max() < 50


def test_users_text_stays_text(visit, tmp_path):
    name = "</script><b>$x &amp; 'y'</b>"
    table = tmp_path / "a&b $title.csv"
    table.write_text(f"{name},<!--y\n1,2\n2,5\n3,7\n")
    page = visit(gdviz.export(tmp_path / "text.html", table, epochs=2, caption=True)[0])
    assert {name, "<!--y"} <= set(plot_words(page))
    assert page.title() == page.inner_text("h1") and "a&b $title" in page.title()
    assert page.locator("b").count() == 0
    assert "default-src 'none'" in page.get_attribute("meta[http-equiv]", "content")


def test_a_comparison_in_chinese_names_each_run(visit, tmp_path):
    path = gdviz.export(tmp_path / "zh.html", TWO, compare="lr=0.1,3", epochs=4, lang="zh_CN")[0]
    page = loaded(visit(path, phone=True))
    names = ["学习率 0.1", "学习率 3"]
    assert page.get_attribute("html", "lang") == "zh-CN" and fits_width(page)
    assert named_runs(page, names) == names
    assert page.locator("#verdicts b").all_inner_texts() == names


def test_busy_plots_get_fewer_frames_and_stay_small(visit, tmp_path):
    settings = {"dataset": "circles", "degree": 2, "samples": 200, "batch_size": 10, "epochs": 8}
    path = gdviz.export(tmp_path / "busy.html", view="data", step=77, **settings)[0]
    assert path.stat().st_size < 400_000
    page = visit(path)
    assert counter(page).startswith("step 77 of 160")
    assert int(page.get_attribute("#timeline", "max")) < 160
    page.keyboard.press("End")
    assert counter(page).startswith("step 160 of 160")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"slider": {"lr": [1, 2], "seed": [1, 2], "noise": [1, 2]}}, "up to two"),
        ({"slider": ["lr=1,2", "lr=3,4"]}, "a different setting"),
        ({"slider": {"lr": range(1, 12), "seed": range(10)}}, "up to 100 .* got 110"),
        ({"slider": "lr=0.1,0.2", "epochs": 200_000}, "5,000,000 steps in all"),
        ({"slider": "lr=0.1"}, "two or more values"),
        ({"slider": "speed=1,2"}, "a setting and"),
        ({"slider": "lr=0.1,-1"}, "above 0"),
        ({"slider": "lr=1,2", "lesson": "slope"}, "has its own"),
    ],
)
def test_bad_sliders_are_refused_before_any_work(tmp_path, options, message):
    with pytest.raises(gdviz.InputError, match=message):
        gdviz.export(tmp_path / "no.html", progress=pytest.fail, **options)
    assert not list(tmp_path.iterdir())


def pick(choice, text):
    """Pick an item of a combo box as a user does, so that it emits `activated`."""
    choice.setCurrentText(text)
    choice.activated.emit(choice.currentIndex())


def test_the_dialog_writes_a_page_with_a_slider(visit, show, qtbot, tmp_path):
    window = show(TWO, **SHORT | {"epochs": 2})
    dialog = ExportDialog(window, window.controller, window.parts.exporting)
    dialog.show()
    assert not dialog.sliders.isVisible()
    pick(dialog.format, "Page that plays (HTML)")
    qtbot.waitUntil(dialog.sliders.isVisible)
    assert dialog.plots.value == "data,surface,loss,step"
    setting, values = dialog.sliders.rows[0]
    pick(setting, "Learning rate")
    assert values.text() == "0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0"
    values.setText("0.1, 0.2")
    choose_file(path := tmp_path / "dialog.html")
    dialog.save.click()
    qtbot.waitUntil(lambda: not window.parts.exporting.busy, timeout=60_000)
    page = loaded(visit(path))
    page.get_by_role("slider", name="Learning rate").press("End")
    assert loaded(page).inner_text("#verdicts") == gdviz.run(TWO, lr=0.2, epochs=2).summary
