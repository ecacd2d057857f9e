"""Writes the part of an exported script that scales the features, and unscales the result.

The functions return lines of code. Where there are two lists, the first prepares X before the
descent, and the second takes theta back to the data's own units after it.
"""

from gdviz.engine.data.features import orthonormal_columns, orthonormal_powers
from gdviz.engine.data.products import expansion, products
from gdviz.engine.experiment.run import Run
from gdviz.exporters.scripts.quoting import source_of, with_helpers

UNDO_COMMENT = "# Back to the data's own units."


def feature_lines(run: Run) -> tuple[list[str], list[str]]:
    """The lines that make the design matrix X, and those that undo its scaling."""
    lines, undo = _lines_for_one_output(run)
    if run.experiment.layout.outputs == 1 or not undo:
        return lines, undo
    body = [f"    {line}" for line in (*undo, "return theta")]
    each = "theta = np.concatenate([unscaled(row) for row in theta[places]])[order]"
    return lines, ["", "def unscaled(theta):", *body, "", "", each]


def _lines_for_one_output(run: Run) -> tuple[list[str], list[str]]:
    """As `feature_lines`, but the scaling is undone for the parameters of a single output."""
    s = run.settings
    rows, features = run.experiment.shape
    if (factors := run.model.fit.parameter_scale) is not None:
        line = f"scale = np.array({factors.tolist()})  # descent sees each parameter times this"
        return ["X = x", line], [UNDO_COMMENT, "theta = theta / scale"]
    if s.degree == 0:
        return ["X = np.ones((len(x), 1))  # the model is the bias alone"], []
    if s.scaling == "whiten" and s.degree > 1 and rows and features == 1:
        return _whitened_power_lines(s.degree, s.bias)
    has_products = s.degree > 1 and features > 1
    is_centred = has_products and s.scaling == "whiten" and s.bias
    lines = ["X = x" if s.degree == 1 else f"X = x ** np.arange(1, {s.degree + 1})"]
    if has_products:
        lines = _product_lines(s.degree, is_centred)
    undo: list[str] = []
    if s.scaling != "none":
        scale, undo = (
            _whitening_lines(s.bias) if s.scaling == "whiten" else _scaling_lines(s.scaling, s.bias)
        )
        lines += scale
        undo = (
            [UNDO_COMMENT, *undo, "theta[-1] -= theta[:-1] @ shift"]
            if s.bias
            else [UNDO_COMMENT, *undo]
        )
    if is_centred:
        undo.append(f"theta = theta @ expansion(middle, {s.degree})")
    if s.bias:
        lines.append("X = np.column_stack([X, np.ones(len(X))])  # the ones are for the bias")
    return lines, undo


def _product_lines(degree: int, is_centred: bool) -> list[str]:
    """The lines that make X from all the products of several features, up to this degree."""
    lines = ["from itertools import combinations_with_replacement"]
    if not is_centred:
        return [*lines, f"\n\n{with_helpers(products)}\n", f"X = products(x, {degree})"]
    lines += ["from math import comb", f"\n\n{with_helpers(products, expansion)}\n"]
    return [
        *lines,
        "middle = (x.min(axis=0) + x.max(axis=0)) / 2",
        f"X = products(x - middle, {degree})",
    ]


def _scaling_lines(scaling: str, bias: bool) -> tuple[list[str], list[str]]:
    """The lines that centre, standardise or min-max scale X, and those that undo the scale.

    The caller adds the line that undoes the shift.
    """
    if scaling == "center":
        shift = "shift = np.where(np.ptp(X, axis=0) > 0, X.mean(axis=0), 0)"
        return [shift, "X = X - shift"] if bias else [], []
    shift, scale = "X.min(axis=0)", "np.ptp(X, axis=0)"
    if scaling == "standardize":
        shift, scale = "X.mean(axis=0)", "X.std(axis=0)"
    lines = ["varies = np.ptp(X, axis=0) > 0", f"scale = np.where(varies, {scale}, 1)"]
    if not bias:
        return [*lines, "X = X / scale"], ["theta /= scale"]
    lines += [f"shift = np.where(varies, {shift}, 0)", "X = (X - shift) / scale"]
    return lines, ["theta[:-1] /= scale"]


def _whitening_lines(bias: bool) -> tuple[list[str], list[str]]:
    """The lines that make X's columns orthonormal, and those that undo all but the shift."""
    lines = [f"\n\n{source_of(orthonormal_columns)}\n", "sizes = np.sqrt((X**2).mean(axis=0))"]
    if bias:
        lines += ["shift = X.mean(axis=0)", "X = X - shift"]
    lines += [
        "mixture = orthonormal_columns(X / np.sqrt(len(X)), np.where(sizes > 0, sizes, 1))",
        "X = X @ mixture",
    ]
    return lines, ["theta[:-1] = mixture @ theta[:-1]" if bias else "theta = mixture @ theta"]


def _whitened_power_lines(degree: int, bias: bool) -> tuple[list[str], list[str]]:
    """The lines that make X from orthonormal polynomials of one feature, and those that undo it."""
    lines = [
        f"\n{source_of(orthonormal_powers)}\n",
        f"X, coefficients, recurrence = orthonormal_powers(x[:, 0], {degree}, bias={bias})",
        "coefficients[np.diag(recurrence) == 0] = 0",
    ]
    if bias:
        lines += [
            "# The constant goes last, for the bias.",
            "X, coefficients = np.roll(X, -1, axis=1), np.roll(coefficients, -1, axis=(0, 1))",
        ]
    return lines, [UNDO_COMMENT, "theta = theta @ coefficients"]
