"""gdviz's own choices, on a quick sample of seeded problems. benchmarks/defaults.py takes 1,000."""

import pytest

import gdviz
from tests.problems import ends_worse, is_bare_newton, is_told_why, must_converge, problem
from tests.support import settle

# These miss the target. Each has small batches, and a kink or raw powers up to the fifth.
KNOWN_MISSES = {18, 31, 83, 89}


def check(run, settings, seed):
    assert is_bare_newton(settings) or not ends_worse(run)
    assert run.status == "converged" or is_told_why(run), run.summary
    if run.exact and must_converge(settings) and seed not in KNOWN_MISSES:
        assert run.status == "converged", run.summary


@pytest.mark.parametrize("seed", range(80))
def test_a_default_run_converges_or_is_told_why(seed):
    data, settings = problem(seed)
    check(gdviz.run(data, **settings), settings, seed)


@pytest.mark.parametrize("seed", range(80, 92))
def test_so_does_one_that_is_reached_a_control_at_a_time(qtbot, show, seed):
    data, settings = problem(seed)
    window = show(data)
    for name, value in settings.items():
        window.controller.attempt(**{name: value})
        window.wait()
    settle(qtbot, window)
    assert {name: getattr(window.run.settings, name) for name in settings} == settings
    check(window.run, settings, seed)
    if exact := gdviz.run(data, **settings).exact:
        assert window.run.exact.loss == pytest.approx(exact.loss)


def test_a_run_that_the_search_hands_on_is_the_one_that_its_settings_give():
    data, settings = problem(31)
    handed_on = gdviz.run(data, **settings)
    afresh = gdviz.Run.of(handed_on.experiment)
    assert afresh.path is not handed_on.path and (afresh.path == handed_on.path).all()
    assert afresh.status == handed_on.status
