"""Nothing that a user does to an array from a Run can alter a later answer."""

from contextlib import suppress

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gdviz


def handed_out(run):
    arrays = [run.params, run.path, run.loss, run.final, run.epoch_loss, run.goal, run.batch(1)]
    arrays += [run.experiment.start, *run.state(1)]
    arrays += [run.table().iloc[:, -1].to_numpy(), run.table().iloc[:, -2].to_numpy()]
    if run.exact:
        data = run.experiment.data
        arrays += [run.exact.params, run.exact.predict(data.x), data.x, data.y]
    return arrays


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"dataset": "penguins", "holdout": 0.2, "l2": 0.1},
        {"dataset": "wave"},
        {"function": "bowl", "optimizer": "adam"},
    ],
    ids=str,
)
def test_writing_to_them_changes_neither_this_run_nor_the_next(settings):
    run = gdviz.run(**settings)
    before = [np.array(array) for array in handed_out(run)]
    for array in handed_out(run):
        with suppress(ValueError):  # it is read-only
            array += 1
    for each in (run, gdviz.run(**settings)):
        for array, original in zip(handed_out(each), before, strict=True):
            assert_array_equal(array, original)


def test_the_exact_parameters_can_be_worked_on_in_place():
    run = gdviz.run(seed=5)
    errors = run.exact.params
    errors -= run.final
    assert_array_equal(errors, gdviz.run(seed=5).exact.params - run.final)
