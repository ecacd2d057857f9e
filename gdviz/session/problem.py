"""A problem: an objective, with the words that name it on a plot."""

from collections.abc import Callable, Hashable

import numpy as np

from gdviz.engine.caching import cached
from gdviz.engine.data.built_in import GENERATED
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.formulas.tree import SUBSCRIPTS
from gdviz.engine.numerics import Array
from gdviz.engine.objectives.model import Model
from gdviz.engine.objectives.protocol import Objective
from gdviz.explain import notation, wording
from gdviz.explain.maths import latex
from gdviz.i18n import _


class Problem:
    """An objective with its title, axis labels and other names.

    The words are looked up each time, so they follow the current language. Their symbols and
    formulas are marked as maths.
    """

    def __init__(self, experiment: Experiment, objective: Objective) -> None:
        self._experiment = experiment
        self.objective = objective
        settings = experiment.settings
        self.scaling = settings.scaling
        self.is_scaled = settings.scaling != "none"
        # Each key is equal for problems that have that thing in common.
        self.data_key: Hashable = experiment.data_key
        self.surface_key: Hashable = experiment.surface_key
        self.coordinates_key: Hashable = settings.scaling, settings.domain
        self.domain_key: Hashable = settings.domain

    @property
    def model(self) -> Model | None:
        """The objective if it is a model on rows, or None if it is a function."""
        return self.objective if isinstance(self.objective, Model) else None

    @property
    def has_no_optimum(self) -> bool:
        """Whether the loss is known to fall for ever."""
        return self.model is not None and self.model.has_no_optimum

    @property
    def is_separable(self) -> bool:
        """Whether there is no optimum because some classes are separable, and none lacks rows."""
        return self.model is not None and self.has_no_optimum and not self.model.fit.lacks_a_class

    @property
    def has_unknown_optimum(self) -> bool:
        return self.model is not None and self.model.has_unknown_optimum

    @property
    def no_best_text(self) -> str:
        """The words that explain why no best value is shown."""
        return _("no optimum is known") if self.has_unknown_optimum else _("there is no best value")

    @property
    def title(self) -> str:
        return wording.title(self._experiment)

    @cached
    def names(self) -> list[str]:
        """The names of the parameters."""
        return self._experiment.names

    def weight_names(self, short: bool = False) -> list[str]:
        """Name each weight after its feature or, if `short`, after x₁, x₂ and so on.

        Whitening mixes the features and a typed model has its own parameters, so those get symbols.
        """
        if self.scaling == "whiten" or self._experiment.formula:
            return self.symbols(scaled=not self._experiment.formula)
        features, degree = self.columns[0], self._experiment.settings.degree
        if not short and not (self._has_generated_data and self._experiment.layout.outputs == 1):
            return wording.parameter_names(self._experiment)
        if self._experiment.layout.outputs > 1:
            return self.symbols(scaled=True)
        letters = [f"x{wording.subscript(i + 1)}" for i in range(len(features))]
        names = wording.product_names(letters if len(letters) > 1 else ["x"], degree, "")
        return [latex.symbols(name) for name in names]

    def symbols(self, scaled: bool = False) -> list[str]:
        """Return each parameter's symbol, in the data's units or, if `scaled`, after scaling."""
        return list(map(latex.symbols, wording.symbols(self._experiment, scaled)))

    @property
    def _has_generated_data(self) -> bool:
        """Whether the columns are gdviz's own x and y, and so are symbols and not a table's text."""
        return self._experiment.settings.dataset in GENERATED

    @property
    def truth(self) -> Callable[[Array], Array] | None:
        """The function of x that generated data came from, or None for any other data."""
        s = self._experiment.settings
        if s.dataset not in GENERATED:
            return None
        truth, true = GENERATED[s.dataset].truth, np.array(s.true_params)
        return lambda x: truth(x, true, s.x_mean, s.x_spread, s.noise)

    @property
    def columns(self) -> tuple[list[str], str]:
        """The names of the features and of the target."""
        features, target = wording.columns(self._experiment)
        if not self._has_generated_data:
            return features, target
        return [latex.symbols(x.translate(SUBSCRIPTS)) for x in features], latex.symbols(target)

    @property
    def class_names(self) -> tuple[str, ...]:
        """The name of each class, by its number."""
        return wording.class_names(self._experiment)

    @property
    def value_label(self) -> str:
        """The label for an axis that shows the loss or the function's value."""
        return wording.value_label(self._experiment, latex.symbols)

    @property
    def short_value_label(self) -> str:
        if self.objective.fit and notation.current().loss == "words":
            return _("loss")
        return latex.symbols(wording.value_symbol(self._experiment))

    @property
    def equation(self) -> str:
        """The function's formula as an equation. It is empty for a fit to data."""
        formula = self._experiment.formula
        if formula is None or self.objective.fit:
            return ""
        return latex.equation(formula)

    def axis_label(self, index: int) -> str:
        """Return the label for the axis of this parameter, in the coordinates that are descended.

        A whitened weight belongs to a mixture of the columns, so it is not named after any of them.
        """
        fit = self.objective.fit
        if fit and fit.parameter_scale is not None:
            scaled = wording.scaled_parameter(self._experiment, index, fit.parameter_scale)
            return _("scaled {label}").format(label=latex.symbols(scaled))
        is_mixed = fit and self._experiment.settings.scaling == "whiten"
        if fit and is_mixed and fit.layout.features > 1 and index < fit.layout.weights:
            return _("whitened weight {symbol}").format(symbol=self.symbols(scaled=True)[index])
        symbol = self.symbols(scaled=True)[index]
        if not fit or fit.formula:
            return symbol
        if fit.layout.outputs > 1:  # with the class as well, a sentence would not fit an axis
            label = f"{symbol} ({self.weight_names()[index]})"
        elif index >= fit.layout.weights:
            label = _("bias {symbol}").format(symbol=symbol)
        elif self._has_generated_data and self._experiment.settings.degree == 1:
            label = _("weight {symbol}").format(symbol=symbol)  # its subscript names the feature
        else:
            name = self.weight_names()[index]
            label = _("weight {symbol} of {name}").format(symbol=symbol, name=name)
        return _("scaled {label}").format(label=label) if self.is_scaled else label
