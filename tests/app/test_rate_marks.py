import re

import gdviz
from gdviz.app.panels.sliders import RateControl
from tests.explain.claims import NUMBER, values


def marks(window):
    (control,) = window.findChildren(RateControl)
    text = re.sub("<[^>]*>", "", control.note.text())
    return {name: values(value)[0] for name, value in re.findall(rf"([a-z ]+) ({NUMBER})", text)}


def test_the_marks_hold_for_full_batches(show):
    fastest, limit = marks(show(batch_size="full")).values()
    runs = (gdviz.run(batch_size="full", lr=lr, epochs=50) for lr in (fastest, 1.01 * limit))
    assert [run.status for run in runs] == ["converged", "diverged"]


def test_small_batches_have_their_own_limit_and_no_fastest_rate(show):
    ((name, limit),) = marks(show(batch_size=1)).items()
    assert name == "limit about"
    runs = (gdviz.run(batch_size=1, lr=share * limit, epochs=20) for share in (0.85, 1.15))
    assert [run.status for run in runs] == ["unfinished", "diverged"]  # far above its first loss


def test_the_limit_of_another_loss_holds_near_the_optimum(show):
    ((name, limit),) = marks(window := show(dataset="blobs", scaling="none")).items()
    near = {
        "dataset": "blobs",
        "scaling": "none",
        "init": 1.001 * window.run.objective.exact.params,
    }
    runs = (gdviz.run(lr=share * limit, epochs=500, **near) for share in (0.95, 1.1))
    assert name == "limit" and [run.status == "converged" for run in runs] == [True, False]


def test_its_limit_for_small_batches_follows_once_all_is_still(qtbot, show):
    window = show(dataset="blobs", batch_size=5)
    qtbot.waitUntil(lambda: list(marks(window)) == ["limit about"])
