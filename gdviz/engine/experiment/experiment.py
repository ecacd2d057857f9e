"""An experiment: the data and every setting. A run follows from it alone."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from typing import Any

import numpy as np

from gdviz.engine import limits
from gdviz.engine.arrays import Array
from gdviz.engine.caching import cached
from gdviz.engine.data.batches import Batches
from gdviz.engine.data.built_in import GENERATED, SAMPLES, generate, load_sample
from gdviz.engine.data.dataset import Dataset
from gdviz.engine.declaring import Optimizer, Rule
from gdviz.engine.experiment.settings import Settings
from gdviz.engine.losses import LOSSES
from gdviz.engine.objectives.formula import Formula, parse
from gdviz.engine.objectives.functions import FUNCTIONS
from gdviz.engine.objectives.landscape import Landscape, landscape
from gdviz.engine.objectives.model import Model, linear_model
from gdviz.engine.objectives.protocol import Objective
from gdviz.engine.rules import MOMENTUM, OPTIMIZERS
from gdviz.engine.schedules import SCHEDULES
from gdviz.errors import InputError
from gdviz.i18n import _

DRAWN_FROM = ("dataset", "samples", "true_params", "x_mean", "x_spread", "noise", "seed")


@dataclass(frozen=True)
class Experiment:
    """Make and change experiments with configure.py. Only `data` and `objective` cost any time."""

    settings: Settings
    table: Dataset | None = None  # the user's own or saved rows; otherwise the settings say
    chosen: frozenset[str] = field(default=frozenset(), compare=False)  # left out by the user

    @cached
    def formula(self) -> Formula | None:
        name = self.settings.function
        if name is None:
            return None
        return parse(FUNCTIONS[name].formula if name in FUNCTIONS else name)

    @property
    def has_rows(self) -> bool:
        return self.settings.function is None

    @property
    def is_quadratic(self) -> bool:
        """Whether its objective will have a quadratic form."""
        return self.has_rows and LOSSES[self.settings.loss].row_loss.is_quadratic

    @property
    def data(self) -> Dataset:
        if self.table is not None:
            return self.table
        if self.settings.dataset in SAMPLES:
            return load_sample(self.settings.dataset)
        return generate(*(getattr(self.settings, name) for name in DRAWN_FROM))

    @cached
    def shape(self) -> tuple[int, int]:
        """The data's rows and features, without generating it."""
        s = self.settings
        if self.formula:
            return 1, len(self.formula.variables)
        if self.table is None and s.dataset in GENERATED:
            return s.samples, 1 if s.dataset == "curve" else len(s.true_params) - 1
        return self.data.rows, self.data.x.shape[1]

    @property
    def size(self) -> int:
        """The number of parameters."""
        s = self.settings
        return self.shape[1] * s.degree + s.bias if self.has_rows else self.shape[1]

    @property
    def objective(self) -> Objective:
        return self.model if self.has_rows else self.landscape

    @property
    def model(self) -> Model:
        """The objective of an experiment that has rows."""
        return linear_model(self.data, *self._model_settings)

    @property
    def landscape(self) -> Landscape:
        """The objective of one that has none."""
        return landscape(self.formula, self.settings.domain, self.settings.maximize)

    @property
    def _model_settings(self) -> tuple[Any, ...]:
        s = self.settings
        return s.degree, s.bias, s.scaling, s.loss, tuple(s.constants("loss").values())

    @cached
    def data_key(self) -> Hashable:
        """Equal for experiments on the same rows, or the same function."""
        s = self.settings
        if s.dataset in GENERATED:
            return tuple(getattr(s, name) for name in DRAWN_FROM)
        return s.function or s.dataset or self.table

    @cached
    def surface_key(self) -> Hashable:
        """Equal for experiments that move on the same surface."""
        return self.data_key, *self._model_settings

    @cached
    def batches(self) -> Batches:
        s, rows = self.settings, max(self.shape[0], 1)
        size = rows if s.batch_size == "full" else min(s.batch_size, rows)
        return Batches(rows, size, s.shuffle, s.seed)

    @property
    def steps(self) -> int:
        return self.settings.epochs * self.batches.per_epoch

    @cached
    def start(self) -> Array:
        if self.settings.init == "random":
            return np.random.RandomState([self.settings.seed, 1]).normal(0, 0.01, self.size)
        return np.array(self.settings.init, dtype=float)

    @property
    def optimizer(self) -> Optimizer:
        return OPTIMIZERS[self.settings.optimizer]

    def trial(self, **changes: Any) -> "Experiment":
        """The experiment with values that are known to be valid."""
        return replace(self, settings=self.settings.model_copy(update=changes))

    @cached
    def rule(self) -> Rule:
        return Rule(self.optimizer, tuple(self.settings.constants("optimizer").values()))

    @property
    def momentum(self) -> float:
        """0 for a rule that has none."""
        return self.settings.constants("optimizer").get(MOMENTUM, 0.0)

    @property
    def has_constant_rate(self) -> bool:
        return self.settings.schedule == "constant"

    def rates(self, updates: Any, lr: float | None = None) -> Array:
        s = self.settings
        constants = s.constants("schedule").values()
        return SCHEDULES[s.schedule].rate(s.lr if lr is None else lr, updates, *constants)

    def check(self) -> None:
        """Refuse settings that are each valid alone but do not go together."""
        s = self.settings
        if s.dataset in GENERATED and (wanted := GENERATED[s.dataset].true_size):
            _check_count("true_params", s.true_params, wanted)
        if s.degree > 1 and self.shape[1] > 1:
            message = _("A degree above 1 needs a single feature; this data has {count}.")
            raise InputError(message.format(count=self.shape[1]))
        if self.size > limits.PARAMETERS:
            message = _("The model has {count} parameters; the limit is {limit}.")
            raise InputError(message.format(count=self.size, limit=limits.PARAMETERS))
        if s.init != "random":
            _check_count("init", s.init, self.size)
        if s.applies("domain"):
            _check_count("domain", s.domain, 2 * self.size)
            low, high = np.reshape(s.domain, (-1, 2)).T
            if not all(high - low > 1e-9 * np.abs(high) + 1e-100):
                raise InputError(_("The domain must go from low to high, as in -5,5."))
        if self.steps > (most := limits.most_steps(self.size)):
            message = _(
                "That is {steps:,} steps; the limit for this model is {limit:,}. "
                "Use fewer epochs or larger batches."
            )
            raise InputError(message.format(steps=self.steps, limit=most))
        if s.gradient == "torch" and find_spec("torch") is None:
            raise InputError(_("PyTorch is not installed. Install it with: pip install torch"))


def _check_count(name: str, values: tuple[float, ...], wanted: int) -> None:
    if len(values) != wanted:
        message = _("{name} needs {wanted} numbers here; got {count}.")
        raise InputError(message.format(name=name, wanted=wanted, count=len(values)))


def finite_start(objective: Objective, start: Array) -> float:
    """The value at the start; nothing can follow from one that has none."""
    with np.errstate(all="ignore"):
        value = float(objective.value(start))
    if not np.isfinite(value):
        message = _("There is no finite value at the start ({start}). Choose another init.")
        raise InputError(message.format(start=", ".join(f"{part:g}" for part in start)))
    return value
