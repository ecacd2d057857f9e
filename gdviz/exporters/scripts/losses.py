"""The part of an exported script that defines the class Loss, which each step descends."""

import ast
from textwrap import indent

from gdviz.engine.experiment.run import Run
from gdviz.engine.formulas.parser import KNOWN
from gdviz.engine.objectives.fit import Fit
from gdviz.engine.objectives.landscape import Landscape
from gdviz.exporters.scripts.quoting import source_of

DIFFERENCE = """\
def gradient(self, theta):
    # A forward difference: nudge each parameter by dx in turn.
    nudges = {dx!r} * {lib}.eye(len(theta), dtype=theta.dtype)
    return ({lib}.stack([self.value(theta + nudge) for nudge in nudges]) - self.value(theta)) / {dx!r}
"""
AUTOGRAD = {
    "gradient": "def gradient(self, theta):\n    return torch.func.grad(self.value)(theta)\n",
    "hessian": "def hessian(self, theta):\n    return torch.func.hessian(self.value)(theta)\n",
}


def loss_code(run: Run, lib: str, needs: set[str]) -> str:
    """`needs` names the methods that will be called, beside `value`. `lib` is np or torch."""
    fit, s = run.objective.fit, run.settings
    before, methods = _of_fit(fit, lib, needs) if fit else _of_function(run.landscape, lib)
    if lib == "torch":
        methods |= AUTOGRAD
    if s.gradient == "finite-difference":
        methods["gradient"] = DIFFERENCE.format(dx=s.dx, lib=lib)
    kept = [code for name, code in methods.items() if name in {"__init__", "value", *needs}]
    return f"{before}\n\n{_class('Loss', kept)}".lstrip("\n")


def _class(name: str, members: list[str]) -> str:
    return f"class {name}:\n" + indent("\n".join(members), "    ")


def _of_fit(fit: Fit, lib: str, needs: set[str]) -> tuple[str, dict[str, str]]:
    kind = type(fit.row_loss)
    used = ["value"]
    if lib == "np":
        used += ["prediction"] if "prediction" in vars(kind) else []
        used += ["slope", "curvature"] if "hessian" in needs else ["slope"]
    members = [f"{name} = {value!r}\n" for name, value in vars(fit.row_loss).items()]
    members += [source_of(getattr(kind, name)) for name in used]
    rows = "X[rows], y[rows]" if lib == "np" else "torch.tensor(X[rows]), torch.tensor(y[rows])"
    weight = f"{fit.choice.factor:g}" + ("" if fit.choice.is_summed else " / len(rows)")
    results = {
        "value": f"self.weight * row_loss.value(self.X @ theta, self.y, {lib}).sum()",
        "gradient": "self.weight * row_loss.slope(self.X @ theta, self.y) @ self.X",
        "hessian": "self.weight * (self.X.T * row_loss.curvature(self.X @ theta, self.y)) @ self.X",
    }
    before = f"{_class(kind.__name__, members)}\n\nrow_loss = {kind.__name__}()\n"
    if fit.penalty:
        before += _penalise(fit, lib, results)
    methods = {name: _method(name, result) for name, result in results.items()}
    start = f"def __init__(self, rows):\n    self.X, self.y = {rows}\n    self.weight = {weight}\n"
    return before, {"__init__": start, **methods}


def _penalise(fit: Fit, lib: str, results: dict[str, str]) -> str:
    """Adds the penalty's terms to the results, and returns the lines that define its strengths."""
    is_weight = f"np.arange({fit.size}) < {fit.size - fit.features.bias}"
    lines = f"is_weight = {is_weight}  # a bias has no penalty\n"
    terms = {
        "l2": {"value": "l2 @ theta**2 / 2", "gradient": "l2 * theta", "hessian": "np.diag(l2)"},
        "l1": {"value": "l1 @ abs(theta)", "gradient": "l1 * np.sign(theta)"},
    }
    for name, strength in (("l2", fit.design.l2), ("l1", fit.design.l1)):
        if strength:
            values = f"{strength!r} * is_weight"
            lines += f"{name} = {values if lib == 'np' else f'torch.tensor({values})'}\n"
            for method, term in terms[name].items():
                results[method] += f" + {term}"
    return lines


def _method(name: str, result: str, first_line: str = "") -> str:
    lines = [first_line, f"return {result}"] if first_line else [f"return {result}"]
    return f"def {name}(self, theta):\n" + "".join(f"    {line}\n" for line in lines)


def _of_function(function: Landscape, lib: str) -> tuple[str, dict[str, str]]:
    """Written from the checked tree, never from the user's text."""
    formula, slopes = function.formula, function.derivatives.code
    value, gradient = ast.unparse(formula.tree), f"np.array([{', '.join(slopes)}], dtype=float)"
    known = _known_names(f"{value}, {gradient}", lib)
    if function.sign < 0:
        value, gradient = f"-({value})  # to climb is to descend the negative", f"-{gradient}"
    unpack = f"{', '.join(formula.variables)} = {'theta[0]' if function.size == 1 else 'theta'}"
    return known, {
        "value": _method("value", value, unpack),
        "gradient": _method("gradient", gradient, unpack),
    }


def _known_names(code: str, lib: str) -> str:
    """The definitions of the functions and constants that the code uses."""
    words = {node.id for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name)}
    known = "".join(f"{name} = np.{name}\n" for name in ("pi", "e", "nan") if name in words)
    for name in (name for name in KNOWN if name in words):
        body = "(x >= 0) + 0 * x" if name == "step" else None
        if lib == "torch":  # its functions take no plain numbers
            body = body or f"torch.{name}(torch.as_tensor(x, dtype=torch.float64))"
        known += f"{name} = lambda x: {body}\n" if body else f"{name} = np.{name}\n"
    return known
