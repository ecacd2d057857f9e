import re

import gdviz
from gdviz.app.panels.sliders import RateControl
from tests.teaching.claims import NUMBER, values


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
    assert [run.status for run in runs] == ["noise-floor", "diverged"]
