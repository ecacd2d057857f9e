"""The normal equation and its solution, worked out in the data's own numbers."""

import numpy as np

from gdviz.engine.caching import Cache, session_cached
from gdviz.engine.data.dataset import Dataset
from gdviz.engine.data.products import factors, products
from gdviz.engine.experiment.run import Run
from gdviz.engine.numerics import Array
from gdviz.explain import notation
from gdviz.explain.wording import number, symbols
from gdviz.explain.worked_tables import WorkedTable, remark
from gdviz.i18n import _

ROUNDING = 2e-14  # a result below this share of the numbers that went into it is shown as 0


def exact_params(run: Run) -> Array:
    """Returns the exact fit's parameters, with 0 for a term that adds nothing but rounding."""
    if run.experiment.formula:
        return run.goal
    s = run.settings
    *largest_x, largest_y = np.abs(run.model.fit.data.extent).max(axis=0)
    largest = np.append(products(np.array([largest_x]), s.degree), [1] * s.bias)
    largest = run.experiment.layout.per_parameter(largest)
    return np.where(np.abs(run.goal) * largest < ROUNDING * largest_y, 0.0, run.goal)


@session_cached(2)
def _normal_equation_sums(
    _cache: Cache, data: Dataset, degree: int, kept: tuple[int, ...]
) -> Array:
    """Returns XᵀX for the `kept` columns of X, with Xᵀy as one more column."""
    terms = [*factors(data.x.shape[1], degree), ()]
    columns = [data.x[:, list(terms[i])].prod(axis=1) for i in kept]
    table = np.array([*columns, data.y])
    with np.errstate(all="ignore"):
        sums = table @ table.T
        norms = np.sqrt(np.diag(sums))
        sums[np.abs(sums) < ROUNDING * np.outer(norms, norms)] = 0
    return sums[:-1]


def work_normal_equation(run: Run, step: int) -> list[WorkedTable]:
    """Returns tables that solve XᵀX·θ = Xᵀy, and set the solution beside descent at this step.

    They use the data's own numbers, in its own units.
    """
    objective = run.model
    size, exact, names = objective.size, objective.reference, symbols(run.experiment)
    keep = list(range(size)) if size <= 4 else [0, 1, -1, size - 1]  # −1 stands for the rest
    sums = _normal_equation_sums(
        run.cache, objective.fit.data, run.settings.degree, tuple(max(i, 0) for i in keep)
    )
    penalty = objective.fit.penalty if objective.fit.layout.weights else None
    if penalty:  # it is on the weights as the optimiser sees them
        forward = objective.fit.from_data_units(np.eye(size))[[max(i, 0) for i in keep]]
        ridge = (forward * penalty.l2) @ forward.T / objective.fit.weight(objective.fit.data.rows)
        sums = sums + np.column_stack([ridge, np.zeros(len(keep))])
    middle = (len(keep) - 1) // 2
    system = []
    for line, i in enumerate(keep):
        equals = "=" if line == middle else ""
        if i < 0:
            system.append([*["⋮"] * len(keep), "⋮", equals, "⋮"])
        else:
            cells = ["⋯" if j < 0 else number(sums[line, at], 7) for at, j in enumerate(keep)]
            system.append([*cells, names[i], equals, number(sums[line, -1], 7)])
    n = len(keep)
    goal, reached = exact_params(run), objective.to_data_units(run.path[step])
    solution = [["", _("exact"), _("descent at step {step:,}").format(step=step)]]
    solution += [
        ["⋮"] * 3 if i < 0 else [names[i], number(goal[i], 7), number(reached[i], 7)] for i in keep
    ]
    solution.append([_("loss"), number(exact.loss, 7), number(run.loss_at(step), 7)])
    note = _("At the optimum the gradient is zero, so XᵀX·θ = Xᵀy:")
    verdict = _("Solving it gives θ = (XᵀX)⁻¹·Xᵀy in one go:")
    if penalty:
        note = _("The penalty adds a matrix P, so at the optimum (XᵀX + P)·θ = Xᵀy:")
        verdict = _("Solving it gives θ = (XᵀX + P)⁻¹·Xᵀy in one go:")
    elif not exact.unique:
        verdict = _("XᵀX has no inverse, so many θ solve it. Here is one:")
    tables = [
        remark(notation.respell(note)),
        WorkedTable(system, "r" * n + "ccr", brackets=[(0, n - 1), (n, n), (n + 2, n + 2)]),
        remark(notation.respell(verdict)),
        WorkedTable(solution, "lRr", ruled=True),
    ]
    if not objective.coefficients_are_accurate:
        tables.append(remark(_("In these units, rounding spoils the fit.")))
    return tables
