"""The part of an exported script that defines the class Loss, which each step descends."""

import ast
import builtins
import re
from collections.abc import Sequence
from textwrap import indent

import numpy as np

from gdviz.engine.experiment.run import Run
from gdviz.engine.formulas.derivatives import differentiate
from gdviz.engine.formulas.tree import KNOWN, Formula
from gdviz.engine.objectives.fit import Fit
from gdviz.engine.objectives.function import FunctionObjective
from gdviz.exporters.scripts.quoting import class_source, source_of

BUILT_IN = [name for name in KNOWN if hasattr(builtins, name)]
AUTOGRAD = {
    "gradient": "def gradient(self, theta):\n    return torch.func.grad(self.value)(theta)\n",
    "hessian": "def hessian(self, theta):\n    return torch.func.hessian(self.value)(theta)\n",
}


def loss_code(run: Run, lib: str, needs: set[str]) -> str:
    """`needs` names the methods that will be called, beside `value`. `lib` is np or torch."""
    fit, s = run.objective.fit, run.settings
    if fit:
        before, methods = _of_fit(
            fit, lib, needs, lib == "np" or run.experiment.takes_input("full_hessian")
        )
    else:
        before, methods = _of_function(run.function, lib, needs)
    if lib == "torch":
        methods |= AUTOGRAD
    if not s.l1:
        methods = {"l1": "l1 = 0\n"} | methods
    kept = [code for name, code in methods.items() if name in {"__init__", "value", *needs}]
    return f"{before}\n\n{_class('Loss', kept)}".lstrip("\n")


def _class(name: str, members: list[str]) -> str:
    return f"class {name}:\n" + indent("\n".join(members), "    ")


def _of_fit(fit: Fit, lib: str, needs: set[str], needs_slopes: bool) -> tuple[str, dict[str, str]]:
    kind = type(fit.row_loss)
    used = ["value"]
    if needs_slopes:
        used += ["prediction"] if kind.has_link() else []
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
    if fit.formula:
        before += _typed_model(fit.formula, fit.parameter_scale is not None, lib, needs, results)
    start = f"def __init__(self, rows):\n    self.X, self.y = {rows}\n    self.weight = {weight}\n"
    if fit.penalty:
        is_weight = f"np.arange({fit.size}) < {fit.size - fit.features.bias}"
        before += f"is_weight = {is_weight}  # a bias has no penalty\n"
        start += indent(_penalise(fit, lib, results), "    ")
    methods = {name: _method(name, result) for name, result in results.items()}
    return before, {"__init__": start, **methods}


def _penalise(fit: Fit, lib: str, results: dict[str, str]) -> str:
    """Adds the penalty's terms to the results, and returns the lines that set a batch's strengths."""
    lines, share = "", " * len(rows) / len(y)" if fit.choice.is_summed else ""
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


def _method(name: str, result: str, first_line: str = "") -> str:
    lines = [first_line, f"return {result}"] if first_line else [f"return {result}"]
    return f"def {name}(self, theta):\n" + "".join(f"    {line}\n" for line in lines)


def _of_function(
    function: FunctionObjective, lib: str, needs: set[str]
) -> tuple[str, dict[str, str]]:
    """Written from the checked tree, never from the user's text."""
    results = _formula_code(function.formula, lib, needs)
    known = _known_names(results, lib)
    unpack = _unpacking(
        function.formula.identifiers, "theta.T" if lib == "np" else "theta.unbind(-1)"
    )
    return known, {name: _method(name, code, unpack) for name, code in results.items()}


def _formula_code(formula: Formula, lib: str, needs: set[str]) -> dict[str, str]:
    results, size = {"value": ast.unparse(formula.tree)}, len(formula.variables)
    if lib == "torch":
        return _clear_of_builtins(results)
    listed = "np.array([{}], dtype=float)"
    if formula.inputs:  # an entry may be one number for all the rows
        listed = "np.nan_to_num(np.broadcast_arrays(" + formula.inputs[0].identifier + ", {})[1:])"
    results["gradient"] = listed.format(", ".join(differentiate(formula).code))
    if "hessian" in needs:
        entries = listed.format(", ".join(differentiate(formula).second.code))
        results["hessian"] = f"{entries}.reshape({size}, {size}{', -1' if formula.inputs else ''})"
    return _clear_of_builtins(results)


def _clear_of_builtins(code: dict[str, str]) -> dict[str, str]:
    """Renames abs to abs_, and so on, since the rest of the script needs Python's own."""
    calls = re.compile(rf"\b({'|'.join(BUILT_IN)})\(")
    return {name: calls.sub(r"\1_(", text) for name, text in code.items()}


def _unpacking(names: Sequence[str], values: str) -> str:
    return f"{', '.join(names)}{',' if len(names) == 1 else ''} = {values}"


def _typed_model(
    formula: Formula, is_scaled: bool, lib: str, needs: set[str], results: dict[str, str]
) -> str:
    """Puts the model's predictions in the results, and returns the functions that make them."""
    code = _formula_code(formula, lib, needs)
    own = "theta"
    if is_scaled:
        own = "(theta / scale)" if lib == "np" else "(theta / torch.tensor(scale))"
        chain_rule = {
            "gradient": " / scale[:, None]",
            "hessian": " / scale[:, None] / scale[:, None, None]",
        }
        code = {name: text + chain_rule.get(name, "") for name, text in code.items()}
    columns = _unpacking([column.identifier for column in formula.inputs], "X.T")
    names = {"value": "predict", "gradient": "slopes", "hessian": "curvatures"}
    z, slopes = "predict(theta, self.X)", "slopes(theta, self.X)"
    results["value"] = f"self.weight * row_loss.value({z}, self.y, {lib}).sum(-1)"
    results["gradient"] = f"self.weight * {slopes} @ row_loss.slope({z}, self.y)"
    results["hessian"] = (
        f"self.weight * ({slopes} * row_loss.curvature({z}, self.y) @ {slopes}.T"
        f" + curvatures(theta, self.X) @ row_loss.slope({z}, self.y))"
    )
    own += (
        ".T[..., None]" if lib == "np" else "[..., None].unbind(-2)"
    )  # theta may hold many points
    unpack = f"{columns}\n    {_unpacking(formula.identifiers, own)}"
    return _known_names(code, lib) + "".join(
        f"\n\ndef {names[name]}(theta, X):\n    {unpack}\n    return {text}\n"
        for name, text in code.items()
    )


def _known_names(code: dict[str, str], lib: str) -> str:
    """The definitions of the functions and constants that the code uses."""
    nodes = (node for text in code.values() for node in ast.walk(ast.parse(text)))
    words = {node.id for node in nodes if isinstance(node, ast.Name)}
    lines = [f"{name} = np.{name}\n" for name in ("pi", "e") if name in words]
    for known, (compute, _slopes) in KNOWN.items():
        name = f"{known}_" if known in BUILT_IN else known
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
