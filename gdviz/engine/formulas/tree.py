"""A parsed formula, the functions that it may use, and two ways to evaluate its tree.

A tree is made of Python's ast nodes, but is never compiled or executed. `evaluator` handles one
tree with any library's functions. `joint_evaluator` handles several trees in NumPy, and shares the
work between them.
"""

import ast
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from gdviz.engine.caching import cached
from gdviz.engine.numerics import Array
from gdviz.errors import InputError
from gdviz.i18n import _


def step(x: Array) -> Array:
    return np.heaviside(x, 1.0)


def relu(x: Array) -> Array:
    return np.maximum(x, 0.0)


def sigmoid(x: Array) -> Array:
    return np.exp(-np.logaddexp(0.0, -x))


class KnownFunction(NamedTuple):
    """A function that formulas may use, with the formulas of its derivatives."""

    compute: Callable[..., Any]
    slopes: tuple[str, ...]  # along its first argument x, and along its second y


# At a kink, each slope is the one that PyTorch's autograd gives.
KNOWN = {
    "sin": KnownFunction(np.sin, ("cos(x)",)),
    "cos": KnownFunction(np.cos, ("-sin(x)",)),
    "tan": KnownFunction(np.tan, ("1/cos(x)^2",)),
    "asin": KnownFunction(np.arcsin, ("1/sqrt(1 - x^2)",)),
    "acos": KnownFunction(np.arccos, ("-1/sqrt(1 - x^2)",)),
    "atan": KnownFunction(np.arctan, ("1/(1 + x^2)",)),
    "sinh": KnownFunction(np.sinh, ("cosh(x)",)),
    "cosh": KnownFunction(np.cosh, ("sinh(x)",)),
    "tanh": KnownFunction(np.tanh, ("1 - tanh(x)^2",)),
    "exp": KnownFunction(np.exp, ("exp(x)",)),
    "log": KnownFunction(np.log, ("1/x",)),
    "log2": KnownFunction(np.log2, ("1/(x*log(2))",)),
    "log10": KnownFunction(np.log10, ("1/(x*log(10))",)),
    "sqrt": KnownFunction(np.sqrt, ("1/(2sqrt(x))",)),
    "abs": KnownFunction(np.abs, ("sign(x)",)),
    "sign": KnownFunction(np.sign, ("0",)),
    "step": KnownFunction(step, ("0",)),
    "relu": KnownFunction(relu, ("1 - step(-x)",)),
    "sigmoid": KnownFunction(sigmoid, ("sigmoid(x)*sigmoid(-x)",)),
    "max": KnownFunction(np.maximum, ("(1 + sign(x - y))/2", "(1 + sign(y - x))/2")),
    "min": KnownFunction(np.minimum, ("(1 + sign(y - x))/2", "(1 + sign(x - y))/2")),
}
NUMPY = {name: known.compute for name, known in KNOWN.items()}
ALIASES = {
    "ln": "log",
    "arcsin": "asin",
    "arccos": "acos",
    "arctan": "atan",
    "maximum": "max",
    "minimum": "min",
    "fabs": "abs",
    "sgn": "sign",
}
CONSTANTS = {"pi": np.pi, "e": np.e}


OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
}
Evaluator = Callable[[Mapping[str, Any]], Any]  # takes the variables' values by identifier
SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


class FormulaError(InputError):
    """A mistake in a formula. The message shows the text with ^ under the characters at fault."""

    def __init__(self, problem: str, text: str, start: int, end: int) -> None:
        self.problem, self.start, self.end = problem, start, end
        pointer = " " * start + "^" * max(1, end - start)
        super().__init__(_("The formula has a mistake: {problem}").format(problem=problem))
        self.args = (f"{self.args[0]}\n  {text}\n  {pointer}",)


class Variable(NamedTuple):
    """A variable of a formula, such as x, θ₀ or V_max."""

    stem: str  # a Latin or a Greek letter; in a model it may be a word
    subscript: str
    name: str  # as the user wrote it

    @property
    def identifier(self) -> str:
        """The name used in the tree and in code. It is the same for theta0, θ_0 and θ₀."""
        is_plain_letter = not self.subscript and len(self.stem) == 1 and self.stem != "e"
        if is_plain_letter or self.subscript.isdigit():
            return self.stem + self.subscript
        # The _ keeps a word from being one of Python's own, and e from being Euler's.
        word = f"{self.stem}_{self.subscript}"
        # A column's name may hold a character, such as ₂, that Python's names may not.
        return "".join(c if f"_{c}".isidentifier() else f"u{ord(c):x}" for c in word)

    @property
    def symbol(self) -> str:
        """The name as it is displayed, such as θ₀."""
        if not self.subscript:
            return self.stem
        if "[" in self.name:
            return f"{self.stem}[{self.subscript}]"
        if self.subscript.isdigit():
            return self.stem + self.subscript.translate(SUBSCRIPTS)
        return f"{self.stem}_{self.subscript}"


@dataclass(frozen=True, eq=False)
class Formula:
    """A parsed and checked formula: a function to descend on, or a model of data."""

    text: str
    tree: ast.expr
    variables: tuple[Variable, ...]  # what descent moves; a model's inputs are not among them
    head: str = "f"  # the function's own name
    inputs: tuple[Variable, ...] = ()  # of a model: one for each column of x
    is_order_plain: bool = True  # whether the variables are in the order in which they are written

    @property
    def identifiers(self) -> tuple[str, ...]:
        return tuple(variable.identifier for variable in self.variables)

    @cached
    def used_inputs(self) -> list[int]:
        """The indices of the columns of x that a model's formula uses."""
        names = names_in(self.tree)
        return [i for i, column in enumerate(self.inputs) if column.identifier in names]

    @cached
    def _in_numpy(self) -> Evaluator:
        return evaluator(self.tree, NUMPY)

    def at(self, *values: Any) -> Any:
        """Evaluate the formula in NumPy, given the values of its variables and then its inputs."""
        return self._in_numpy(dict(zip(self.arguments, values, strict=True)))

    def in_torch(self, torch: Any, *values: Any) -> Any:
        """Evaluate the formula as `at` does, but on PyTorch tensors, for autograd."""
        functions = {
            name: getattr(torch, known.compute.__name__, None) for name, known in KNOWN.items()
        }
        functions["step"] = lambda x: (x >= 0) + 0 * x
        evaluate = evaluator(self.tree, functions, partial(torch.tensor, dtype=torch.float64))
        return evaluate(dict(zip(self.arguments, values, strict=True)))

    @cached
    def arguments(self) -> tuple[str, ...]:
        """The identifiers of the variables and then of the inputs, in the order that `at` takes."""
        return *self.identifiers, *(column.identifier for column in self.inputs)


def evaluator(
    node: ast.expr,
    functions: Mapping[str, Any],
    number: Callable[[float], Any] = np.float64,
) -> Evaluator:
    """Build a function that evaluates the tree from a mapping of its variables' values.

    `functions` implements the known functions, in NumPy or PyTorch, and `number` converts each
    constant to the type to compute in.
    """

    def build(node: ast.expr) -> Evaluator:
        match node:
            case ast.Constant(value=float(value)):
                return _constant(number(value))
            case ast.Name(id=name) if name in CONSTANTS:
                return _constant(number(CONSTANTS[name]))
            case ast.Name(id=name):
                return operator.itemgetter(name)
            case ast.UnaryOp(op=op, operand=operand):
                return _applied(OPERATORS[type(op)], build(operand))
            case ast.BinOp(left=left, op=op, right=right):
                return _applied(OPERATORS[type(op)], build(left), build(right))
            case ast.Call(func=ast.Name(id=name), args=arguments):
                return _applied(functions[name], *map(build, arguments))
        raise AssertionError(node)

    return build(node)


def _constant(value: Any) -> Evaluator:
    return lambda _values: value


def _applied(
    function: Callable[..., Any], first: Evaluator, second: Evaluator | None = None
) -> Evaluator:
    """An evaluator that applies the function to the results of one or two others."""
    if second is None:
        return lambda values: function(first(values))
    return lambda values: function(first(values), second(values))


def names_in(tree: ast.expr) -> set[str]:
    """The names of the tree's variables, constants and functions."""
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def joint_evaluator(
    trees: Sequence[ast.expr], arguments: Sequence[str]
) -> Callable[..., list[Any]]:
    """Build a function that evaluates several trees in NumPy, and their shared parts only once.

    It takes the values of `arguments` in order, and returns a list with a value for each tree.
    """
    # Each argument, number and result has a slot. A step is an operation and its operands' slots.
    slots: dict[Any, int] = {name: slot for slot, name in enumerate(arguments)}

    @cache
    def slot_of(node: ast.expr) -> int:
        key: Any
        match node:
            case ast.Constant(value=value):
                key = value
            case ast.Name(id=name):
                key = CONSTANTS.get(name, name)
            case ast.UnaryOp(op=op, operand=operand):
                key = OPERATORS[type(op)], slot_of(operand), None
            case ast.BinOp(left=left, op=op, right=right):
                key = OPERATORS[type(op)], slot_of(left), slot_of(right)
            case ast.Call(func=ast.Name(id=name), args=[first, *rest]):
                key = NUMPY[name], slot_of(first), slot_of(rest[0]) if rest else None
        return slots.setdefault(key, len(slots))

    results = list(map(slot_of, trees))
    numbers = [np.float64(key) if isinstance(key, float) else None for key in slots]
    steps: list[Any] = [(slot, *key) for key, slot in slots.items() if isinstance(key, tuple)]
    # A value is dropped after its last use, since it may be as long as a million rows.
    last_use = {operand: slot for slot, _operation, *operands in steps for operand in operands}
    dropped = [
        [each for each in operands if last_use[each] == slot and each not in (None, *results)]
        for slot, _operation, *operands in steps
    ]

    def evaluate(*given: Any) -> list[Any]:
        values = [*given, *numbers[len(given) :]]
        for (slot, operation, u, v), spent in zip(steps, dropped, strict=True):
            values[slot] = operation(values[u]) if v is None else operation(values[u], values[v])
            for each in spent:
                values[each] = None
        return [values[slot] for slot in results]

    return evaluate
