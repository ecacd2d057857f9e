"""What a rule, a line search, a schedule, a row loss or a transform says about itself.

Its flags, its controls, its lines in the worked step and its exported code follow from this.
"""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from types import SimpleNamespace
from typing import Any, ClassVar, Literal, TypeVar

import numpy as np

from gdviz.engine.caching import cached
from gdviz.engine.descent import State
from gdviz.engine.limits import MAGNITUDE
from gdviz.engine.numerics import Array
from gdviz.i18n import N_

# The two ends of a slider, and its scale.
SliderRange = tuple[float, float, Literal["linear", "log"]]
Code = TypeVar("Code", bound=Callable[..., Any])


@dataclass(frozen=True, eq=False)
class Range:
    """The values that a constant may take, both in words and as bounds."""

    words: str
    bounds: Mapping[str, Any]  # in pydantic's terms: gt, ge, lt and le
    kind: type = float


POSITIVE = Range(N_("a number above 0"), {"gt": 0, "le": MAGNITUDE})
NOT_NEGATIVE = Range(N_("a number from 0 up"), {"ge": 0, "le": MAGNITUDE})
BETWEEN = Range(N_("a number between 0 and 1"), {"gt": 0, "lt": 1})
COUNT = Range(N_("a whole number from 1 up"), {"ge": 1, "le": 10**9}, int)
BELOW_ONE = Range(N_("a number from 0 to below 1"), {"ge": 0, "lt": 1})


@dataclass(frozen=True, eq=False)
class Constant:
    """A number that users may set, such as the momentum. It becomes a setting of this name."""

    name: str
    symbol: str  # in formulas
    label: str
    help: str
    allowed: Range
    slider: SliderRange | None = None
    # Where its default depends on the data: a function of the fit's errors, as for Huber's δ.
    default_from_errors: Callable[[Array], float] | None = None
    is_kept: bool = False  # it keeps its value while no part uses it, and is not reset


# Each constant with its default, in the order in which the code takes them as arguments.
Constants = Mapping[Constant, Any]


class Family(Enum):
    """Rules of one family mean the same by a rate, and are listed together."""

    PLAIN = N_("Gradient steps")  # the rate multiplies the gradient
    ADAPTIVE = N_("Adaptive rates")  # the rate is about the length of a step
    CURVATURE = N_("Curvature and line search")  # the rate is the share of a whole step to try


class RuleValues(SimpleNamespace):
    """The numbers of one update, as attributes.

    They are theta (before the update), lr, t, and each constant under the name of its setting. Each
    symbol of the memory, such as s, has its new value, and old_s has the one before. The worked
    step adds g, l1 and, for a rule that uses the Hessian, its diagonal H.
    """


@dataclass(frozen=True, eq=False)
class Optimizer:
    """An update rule. Its formula is only shown, and is never evaluated."""

    step: Callable[..., State]
    label: str
    family: Family
    formula: str  # lines separated by semicolons, in θ, g, η, t, the memory and the constants
    memory: tuple[str, ...] = ()  # the symbols of what it remembers
    constants: Constants = field(default_factory=dict)
    torch: str = ""  # the same rule in torch.optim, if it is there
    is_classic: bool = False  # one of those that "All optimisers" compares
    usual_rate: float | None = None  # where that does not depend on the problem
    search: str = ""  # its default line search, if it takes one as its last argument
    first_memory: Callable[[Array], State] | None = None  # from theta, where that is not zeros
    uses_hessian: bool = False
    # For the worked step: the value of each symbol that the formula sets on its way to the state.
    terms: Callable[[RuleValues], Mapping[str, Any]] = lambda _values: {}
    # For an adaptive rule: what multiplies each parameter's (mean) gradient.
    effective_rate: Callable[[RuleValues], Array] | None = None
    settles_l1: bool = False  # it lands on the lasso's exact zeros, even at a constant rate
    moves_one: bool = False  # each step moves only the next parameter in turn

    @property
    def is_adaptive(self) -> bool:
        return self.family is Family.ADAPTIVE

    @property
    def lines(self) -> list[tuple[str, str]]:
        """The formula's lines, each as the symbol that it sets and the text of its right side."""
        sides = (line.strip().partition(" ← ") for line in self.formula.split(";"))
        return [(target, right) for target, _arrow, right in sides]

    def start(self, theta: Array) -> State:
        """The state before the first step: theta, and then the memory, which is usually zeros."""
        if self.first_memory:
            return (theta, *self.first_memory(theta))
        return (theta, *(np.zeros_like(theta) for _symbol in self.memory))


@dataclass(frozen=True)
class Rule:
    """An optimiser with a value for each of its constants."""

    optimizer: Optimizer
    values: tuple[Any, ...]

    def __call__(self, state: State, loss: Any, lr: Any, t: Any) -> State:
        return self.optimizer.step(state, loss, lr, t, *self.values)


@dataclass(frozen=True, eq=False)
class Schedule:
    """A way to change the learning rate over the steps of a run."""

    rate: Callable[..., Array]
    label: str
    formula: str = ""  # in η, t and the constants
    constants: Constants = field(default_factory=dict)
    periods: int = 0  # for a schedule with a period: how many make a run, unless the user says


class Trial(SimpleNamespace):
    """The numbers at a length t along a ray, as attributes. t may be an array.

    They are t, value, slope, start_value, start_slope, and each constant under the name of its
    setting.
    """


@dataclass(frozen=True, eq=False)
class Condition:
    """An inequality, left ≤ right, by which the worked step and the plot judge a search's trials."""

    left: str  # in J, θ, g, d, t and the constants
    right: str
    sides: Callable[[Trial], tuple[Any, Any]]
    failure: str  # what is said of a trial that does not meet it
    compares_values: bool = True  # its sides are values of the loss, and change sign in ascent


@dataclass(frozen=True, eq=False)
class LineSearch:
    """A way to choose the length of a step along its direction."""

    find: Callable[..., tuple[float, Array]]
    label: str
    constants: Constants = field(default_factory=dict)
    conditions: tuple[Condition, ...] = ()  # that the length must meet; none for an exact search
    usual_trials: int = 0  # in a step, from which the cost of a run is estimated
    uses_slopes: bool = False  # each trial takes a gradient as well as a value
    needs_rate: bool = True  # it starts from the rate


@dataclass(frozen=True)
class Search:
    """A line search with a value for each of its constants. It gives a length and a direction."""

    kind: LineSearch
    values: tuple[float, ...]

    def __call__(
        self, loss: Any, theta: Array, g: Array, d: Array, lr: float
    ) -> tuple[float, Array]:
        return self.kind.find(loss, theta, g, d, lr, *self.values)


# What the engine can tell a transform about the step, by the name of the argument that takes it.
STEP_INPUTS = (
    "normal",  # a seeded standard normal number for each parameter, new at every step
    "share",  # the size of the batch's loss beside that of all the rows: 1, unless it is a sum
    "snapshot",  # the parameters at SVRG's latest snapshot
    "full_gradient",  # the gradient on all the rows at that snapshot
    "full_hessian",  # a function of theta: the Hessian on all the rows, at their average curvature
    "free_shifts",  # as rows: the shifts of all a row's scores that change nothing
)


@dataclass(frozen=True, eq=False)
class Transform:
    """A change to the loss that a rule is handed, and the setting that switches it on."""

    wrapper: type
    # The name of a setting, or a constant that becomes one. It is off at 0, its default.
    switch: str | Constant
    formula: str = ""  # the new g, for the worked step: in g, the constant and the wrapper's terms
    choice: str = ""  # the value that switches it on, where the setting is a choice
    scope: Literal["all", "data", "function"] = "all"  # where a constant applies
    is_first_order: bool = False  # it is only for rules that use no curvature
    hindrance: str = ""  # the cause, if a run does better without it; it may quote {its setting}
    measures_gradient: bool = False  # it finds the gradient itself, in place of the formula
    is_linear: bool = False  # it leaves the steps on a quadratic affine, so rate limits still hold
    is_ascent: bool = False  # it comes last, and is shown as a change of sign in the rule

    @property
    def setting(self) -> str:
        return self.switch if isinstance(self.switch, str) else self.switch.name

    @cached
    def arguments(self) -> tuple[str, ...]:
        """The names of the wrapper's arguments after the loss."""
        return tuple(inspect.signature(self.wrapper).parameters)[1:]

    @cached
    def inputs(self) -> list[str]:
        """Those of its arguments that the engine supplies at each step."""
        return [name for name in self.arguments if name in STEP_INPUTS]


@dataclass(frozen=True)
class BoundTransform:
    """A transform with a value for each setting that it takes."""

    kind: Transform
    settings: tuple[tuple[str, Any], ...]

    def __call__(self, loss: Any, *inputs: Any) -> Any:
        """Wraps the loss. The inputs are in the order of `kind.inputs`."""
        named = zip(self.kind.inputs, inputs, strict=True)
        return self.kind.wrapper(loss, **dict(self.settings), **dict(named))


class Solver(Enum):
    """How the optimum of a linear model with a row loss is found."""

    LEAST_SQUARES = auto()  # for half the squared error
    LINEAR_PROGRAM = auto()  # for a PiecewiseLinearLoss
    NEWTON = auto()  # for any other convex loss, whose slope has no jumps
    NONE = auto()  # for a loss that may have several valleys, so that no optimum is known


class RowLoss(ABC):
    """What one row costs, given the model's score z and the target y.

    The cost must be 0 for a perfect prediction and positive otherwise, as a deviance is. A subclass
    takes its constants as arguments.

    A loss for more than two classes takes a score for each, of which only the differences count. z,
    the slope and the prediction then have one more axis, last, and the curvature has two.
    """

    outputs: int = 1  # the scores that it takes for a row
    solver: ClassVar[Solver]
    slope_formula: ClassVar[str]  # as the worked step writes it, where e is ŷ − y
    slope_is_the_error: ClassVar[bool] = False  # so the worked step needs no column for it
    prediction_formula: ClassVar[str] = ""  # where there is a link, with {} for the score
    lowest_target: ClassVar[float] = -np.inf
    is_for_classes: ClassVar[bool] = False
    has_bounded_slope: ClassVar[bool] = False  # so that no rate makes it blow up
    has_straight_parts: ClassVar[bool] = False  # where its curvature is 0

    @abstractmethod
    def value(self, z: Array, y: Array, xp: Any) -> Array:
        """Computed with `xp`, which is NumPy or, for autograd, PyTorch."""

    @abstractmethod
    def slope(self, z: Array, y: Array) -> Array:
        """The derivative of the value along z."""

    @abstractmethod
    def curvature(self, z: Array, y: Array) -> Array:
        """The second derivative along z."""

    @abstractmethod
    def best_constant(self, y: Array) -> Array | float:
        """The constant z that costs least for all these targets."""

    def prediction(self, z: Array) -> Array:
        """ŷ from the score: the inverse of the link. Without a link they are the same."""
        return z

    def target(self, y: Array) -> Array:
        """What a perfect prediction is. With one score for a row, it is y itself."""
        return y

    def for_classes(self, count: int) -> "RowLoss":
        """The loss to use for this number of classes. Override it to take more than two."""
        return self

    def is_right(self, z: Array, y: Array) -> Array:
        """For classes: which rows' scores pick their own class."""
        raise NotImplementedError

    @classmethod
    def has_link(cls) -> bool:
        """Whether a score must be turned into a prediction, as log-odds are into a probability."""
        return cls.prediction is not RowLoss.prediction

    @classmethod
    def is_quadratic(cls) -> bool:
        """Whether it is half the squared error, for which there are many shortcuts."""
        return cls.solver is Solver.LEAST_SQUARES

    @classmethod
    def has_kink(cls) -> bool:
        """Whether its slope jumps at a perfect prediction."""
        return cls.solver is Solver.LINEAR_PROGRAM


class PiecewiseLinearLoss(RowLoss):
    """A row loss with one slope for predictions that are too low, and another for those too high."""

    solver = Solver.LINEAR_PROGRAM
    has_bounded_slope = has_straight_parts = True

    def curvature(self, z: Array, y: Array) -> Array:
        return np.zeros_like(z)


@dataclass(frozen=True, eq=False)
class LossChoice:
    """One choice of the loss setting: a row loss, and how its rows are added up."""

    row_loss: type[RowLoss]
    label: str
    constants: Constants = field(default_factory=dict)
    factor: float = 1.0  # times each row's loss
    is_summed: bool = False  # over the batch, instead of averaged

    def __post_init__(self) -> None:
        """Refuses a loss that is not 0 at a perfect fit. Every verdict would be wrong for it."""
        loss, scores = self.row_loss(*self.constants.values()), np.array([-1.0, 0.5, 2.0])
        if loss.is_for_classes:  # only an infinite score is perfect
            return
        if not np.allclose(loss.value(scores, loss.prediction(scores), np), 0):
            raise ValueError(f"{self.label}: subtract its value at a perfect prediction")


def registering(table: dict[str, Any], entry: type) -> Callable[..., Callable[[Code], Code]]:
    """Makes a decorator that declares a function or a class, and enters it in a table.

    The decorator's arguments are the fields of `entry`, after its first, which is the code itself.
    The key is the code's own name, unless `name` gives another.
    """

    def declare(*about: Any, name: str = "", **more: Any) -> Callable[[Code], Code]:
        def add(code: Code) -> Code:
            key = name or code.__name__.replace("_", "-")
            if key in table:
                raise ValueError(f"two definitions are called {key}")
            table[key] = entry(code, *about, **more)
            return code

        return add

    return declare
