"""Writes the part of an exported script that defines the class Loss, which each step descends.

Throughout, `lib` is "np" or "torch", and `needs` names the methods of Loss that the script will
call beside `value`. `results` maps a method's name to the expression that it returns.
"""

import ast
import builtins
import re
from collections.abc import Sequence
from textwrap import indent

import numpy as np

from gdviz.engine.experiment.run import Run
from gdviz.engine.formulas.derivatives import differentiate
from gdviz.engine.formulas.tree import KNOWN, Formula
from gdviz.engine.layout import Layout
from gdviz.engine.objectives.fit import Fit
from gdviz.engine.objectives.function import FunctionObjective
from gdviz.exporters.scripts.quoting import class_source, source_of

# The functions of formulas whose names Python uses too, such as abs.
SHADOWS_BUILTIN = [name for name in KNOWN if hasattr(builtins, name)]
# In a PyTorch script, these methods take the place of the derivatives that are written out.
AUTOGRAD = {
    "gradient": "def gradient(self, theta):\n    return torch.func.grad(self.value)(theta)\n",
    "hessian": "def hessian(self, theta):\n    return torch.func.hessian(self.value)(theta)\n",
}


def loss_code(run: Run, lib: str, needs: set[str]) -> str:
    """The source of the class Loss for this run, after the definitions that it uses."""
    fit, s = run.objective.fit, run.settings
    if fit:
        needs_slopes = lib == "np" or run.experiment.takes_input("full_hessian")
        before, methods = _fit_code(fit, lib, needs, needs_slopes)
    else:
        before, methods = _function_code(run.function, lib, needs)
    if lib == "torch":
        methods |= AUTOGRAD
    if not s.l1:
        methods = {"l1": "l1 = 0\n"} | methods
    kept = [code for name, code in methods.items() if name in {"__init__", "value", *needs}]
    return f"{before}\n\n{_class_code('Loss', kept)}".lstrip("\n")


def _class_code(name: str, members: list[str]) -> str:
    return f"class {name}:\n" + indent("\n".join(members), "    ")


def _fit_code(
    fit: Fit, lib: str, needs: set[str], needs_slopes: bool
) -> tuple[str, dict[str, str]]:
    """The code for a model fitted to rows: the definitions before Loss, and its methods by name.

    `needs_slopes` says whether the script calls the row loss's own derivatives.
    """
    kind = type(fit.row_loss)
    used = ["value"]
    if needs_slopes:
        used += ["slope", "curvature"] if "hessian" in needs else ["slope"]
    members = [f"{name} = {value!r}\n" for name, value in vars(fit.row_loss).items()]
    rows = "X[rows], y[rows]" if lib == "np" else "torch.tensor(X[rows]), torch.tensor(y[rows])"
    weight = f"{fit.choice.factor:g}" + ("" if fit.choice.is_summed else " / len(rows)")
    results = {
        "value": f"self.weight * row_loss.value(theta @ self.X.T, self.y, {lib}).sum(-1)",
        "gradient": "self.weight * row_loss.slope(self.X @ theta, self.y) @ self.X",
        "hessian": "self.weight * (self.X.T * row_loss.curvature(self.X @ theta, self.y)) @ self.X",
    }
    before = f"{class_source(kind, used, members)}\n\nrow_loss = {kind.__name__}()\n"
    if fit.layout.outputs > 1:
        before += _several_outputs_code(fit.layout, lib, results)
    if fit.formula:
        before += _typed_model_code(
            fit.formula, fit.parameter_scale is not None, lib, needs, results
        )
    constructor = (
        f"def __init__(self, rows):\n    self.X, self.y = {rows}\n    self.weight = {weight}\n"
    )
    if fit.penalty:
        is_weight = f"np.arange({fit.size}) < {fit.layout.weights}"
        before += f"is_weight = {is_weight}  # a bias has no penalty\n"
        constructor += indent(_add_penalty(fit, lib, results), "    ")
    methods = {name: _method_code(name, result) for name, result in results.items()}
    return before, {"__init__": constructor, **methods}


def _several_outputs_code(layout: Layout, lib: str, results: dict[str, str]) -> str:
    """Rewrite `results` for a model with a score for each class, and return what they then use."""
    scores = "self.X @ theta[..., places].swapaxes(-1, -2)"
    curvatures = f"row_loss.curvature({scores}, self.y)"
    results["value"] = f"self.weight * row_loss.value({scores}, self.y, {lib}).sum(-1)"
    results["gradient"] = (
        f"self.weight * (row_loss.slope({scores}, self.y).T @ self.X).ravel()[order]"
    )
    results["hessian"] = (
        f'self.weight * np.einsum("rkl,ri,rj->kilj", {curvatures}, self.X, self.X)'
        ".reshape(len(theta), -1)[np.ix_(order, order)]"
    )
    return (
        f"places = np.array({layout.places.tolist()})  # theta[places] has a row for each class\n"
        "order = np.argsort(places, axis=None)  # and this is the way back\n"
    )


def _add_penalty(fit: Fit, lib: str, results: dict[str, str]) -> str:
    """Add the penalty's terms to `results`, and return the lines that set a batch's strengths."""
    lines = ""
    share = " * len(rows) / len(y)" if fit.choice.is_summed else ""
    terms = {
        "l2": {
            "value": "theta**2 @ self.l2 / 2",
            "gradient": "self.l2 * theta",
            "hessian": "np.diag(self.l2)",
        },
        "l1": {"value": "abs(theta) @ self.l1", "gradient": "self.l1 * np.sign(theta)"},
    }
    for name, strength in (("l2", fit.design.l2), ("l1", fit.design.l1)):
        if strength:
            values = f"{strength!r} * is_weight{share}"
            if fit.parameter_scale is not None:  # the penalty is on the formula's own parameters
                values += " / scale / scale" if name == "l2" else " / scale"
            lines += f"self.{name} = {values if lib == 'np' else f'torch.tensor({values})'}\n"
            for method, term in terms[name].items():
                results[method] += f" + {term}"
    return lines


def _method_code(name: str, result: str, first_line: str = "") -> str:
    """The source of a method of theta that returns the expression `result`."""
    lines = [first_line, f"return {result}"] if first_line else [f"return {result}"]
    return f"def {name}(self, theta):\n" + "".join(f"    {line}\n" for line in lines)


def _function_code(
    function: FunctionObjective, lib: str, needs: set[str]
) -> tuple[str, dict[str, str]]:
    """The code for a typed function: the definitions before Loss, and its methods by name.

    It is written from the checked syntax tree, never from the user's text.
    """
    results = _formula_code(function.formula, lib, needs)
    known = _definitions_for(results, lib)
    unpack = _unpacking(
        function.formula.identifiers, "theta.T" if lib == "np" else "theta.unbind(-1)"
    )
    return known, {name: _method_code(name, code, unpack) for name, code in results.items()}


def _formula_code(formula: Formula, lib: str, needs: set[str]) -> dict[str, str]:
    """The expressions for a formula's value and, for NumPy, its gradient and any needed Hessian."""
    results, size = {"value": ast.unparse(formula.tree)}, len(formula.variables)
    if lib == "torch":
        return _rename_builtins(results)
    as_array = "np.array([{}], dtype=float)"
    if formula.inputs:  # an entry may be one number for all the rows
        as_array = (
            "np.nan_to_num(np.broadcast_arrays(" + formula.inputs[0].identifier + ", {})[1:])"
        )
    results["gradient"] = as_array.format(", ".join(differentiate(formula).code))
    if "hessian" in needs:
        entries = as_array.format(", ".join(differentiate(formula).second.code))
        results["hessian"] = f"{entries}.reshape({size}, {size}{', -1' if formula.inputs else ''})"
    return _rename_builtins(results)


def _rename_builtins(code: dict[str, str]) -> dict[str, str]:
    """Rename calls of abs to abs_, and so on, since the rest of the script needs Python's own."""
    calls = re.compile(rf"\b({'|'.join(SHADOWS_BUILTIN)})\(")
    return {name: calls.sub(r"\1_(", text) for name, text in code.items()}


def _unpacking(names: Sequence[str], values: str) -> str:
    """An assignment that unpacks `values` into these names, such as "a, b = theta.T"."""
    return f"{', '.join(names)}{',' if len(names) == 1 else ''} = {values}"


def _typed_model_code(
    formula: Formula, is_scaled: bool, lib: str, needs: set[str], results: dict[str, str]
) -> str:
    """Rewrite `results` for a typed model, and return the functions that they then call.

    Those give the model's predictions and, for NumPy, their derivatives.
    """
    code = _formula_code(formula, lib, needs)
    parameters = "theta"
    if is_scaled:
        parameters = "(theta / scale)" if lib == "np" else "(theta / torch.tensor(scale))"
        chain_rule = {
            "gradient": " / scale[:, None]",
            "hessian": " / scale[:, None] / scale[:, None, None]",
        }
        code = {name: text + chain_rule.get(name, "") for name, text in code.items()}
    columns = _unpacking([column.identifier for column in formula.inputs], "X.T")
    names = {"value": "predict", "gradient": "slopes", "hessian": "curvatures"}
    scores, slopes = "predict(theta, self.X)", "slopes(theta, self.X)"
    results["value"] = f"self.weight * row_loss.value({scores}, self.y, {lib}).sum(-1)"
    results["gradient"] = f"self.weight * {slopes} @ row_loss.slope({scores}, self.y)"
    results["hessian"] = (
        f"self.weight * ({slopes} * row_loss.curvature({scores}, self.y) @ {slopes}.T"
        f" + curvatures(theta, self.X) @ row_loss.slope({scores}, self.y))"
    )
    # theta may hold many points.
    parameters += ".T[..., None]" if lib == "np" else "[..., None].unbind(-2)"
    unpack = f"{columns}\n    {_unpacking(formula.identifiers, parameters)}"
    return _definitions_for(code, lib) + "".join(
        f"\n\ndef {names[name]}(theta, X):\n    {unpack}\n    return {text}\n"
        for name, text in code.items()
    )


def _definitions_for(code: dict[str, str], lib: str) -> str:
    """The definitions of the functions and constants that the code uses."""
    nodes = (node for text in code.values() for node in ast.walk(ast.parse(text)))
    words = {node.id for node in nodes if isinstance(node, ast.Name)}
    lines = [f"{name} = np.{name}\n" for name in ("pi", "e") if name in words]
    for known, (compute, _slopes) in KNOWN.items():
        name = f"{known}_" if known in SHADOWS_BUILTIN else known
        if name not in words:
            continue
        if name == "step":
            lines.append("step = lambda x: (x >= 0) + 0 * x\n")
        elif lib == "torch":  # its functions take no plain numbers
            tensors = "*(torch.as_tensor(x, dtype=torch.float64) for x in values)"
            lines.append(f"{name} = lambda *values: torch.{compute.__name__}({tensors})\n")
        else:
            is_numpys = isinstance(compute, np.ufunc)
            lines.append(f"{name} = np.{compute.__name__}\n" if is_numpys else source_of(compute))
    return "".join(lines)
