"""The controls with a slider, including the learning rate's, which marks the stability limit.

A screen reader is told the setting's value instead of the slider's position.
"""

from functools import cache
from math import exp, log
from typing import get_args

import numpy as np
from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtGui import QAccessible, QAccessibleInterface, QAccessibleValueChangeEvent
from PySide6.QtWidgets import QAccessibleWidget, QSlider

from gdviz.app.panels.control import TextControl, highest_degree
from gdviz.app.panels.terms import TermLabel
from gdviz.app.widgets import STRETCH, Slider, as_tooltip, column, label, row, set_help
from gdviz.engine import limits
from gdviz.engine.declarations import NOT_NEGATIVE
from gdviz.engine.experiment import stability
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.experiment.settings import Settings
from gdviz.engine.numerics import significant
from gdviz.engine.objectives.model import Model
from gdviz.explain.glossary import meanings
from gdviz.explain.wording import digits_to_distinguish, number
from gdviz.i18n import _

SPOKEN_VALUE = "spoken value"  # the Qt property that holds the text for a screen reader
NOTCHES = 240  # a slider's positions run from 0 to this
SETTLE_TIME = 200  # milliseconds without a change, after which a drag counts as over
# The rate's slider ends at the first power of ten that is at least this many times the limit.
RATE_HEADROOM = 2.5
RATE_SPAN = 1e5  # the highest rate on that slider, divided by the lowest


class _SpokenSlider(QAccessibleWidget):
    """A slider as screen readers see it, with the setting's text as its value."""

    def text(self, kind: QAccessible.Text) -> str:
        if kind == QAccessible.Text.Value:
            return str(self.object().property(SPOKEN_VALUE))
        return super().text(kind)


def _accessible_interface(_class_name: str, source: QObject) -> QAccessibleInterface | None:
    """Give Qt the accessible interface for a slider that has a spoken value, or else None."""
    if isinstance(source, QSlider) and source.property(SPOKEN_VALUE) is not None:
        return _SpokenSlider(source, QAccessible.Role.Slider)
    return None


@cache
def _install_interface() -> None:
    """Register `_accessible_interface` with Qt, once."""
    QAccessible.installFactory(_accessible_interface)


def set_spoken_value(slider: QSlider, text: str) -> None:
    """Set the text that a screen reader speaks as the slider's value.

    The first call must come before the slider gets its accessible name, because that is when Qt
    decides which interface it has.
    """
    _install_interface()
    if text != slider.property(SPOKEN_VALUE):
        slider.setProperty(SPOKEN_VALUE, text)
        if slider.hasFocus():
            QAccessible.updateAccessibility(QAccessibleValueChangeEvent(slider, text))


def _takes_fractions(annotation: object) -> bool:
    """Whether a type annotation is float, or has float somewhere inside it."""
    return annotation is float or any(map(_takes_fractions, get_args(annotation)))


class SliderControl(TextControl):
    """The control of a numeric setting: a linear or logarithmic slider, and a field to type in."""

    def build(self, scale: float) -> None:
        assert self.spec.slider
        self._low, self._high = self.spec.slider[:2]
        self._is_log = self.spec.slider[2] == "log"
        declared = Settings.model_fields[self.name]
        self._is_whole = not _takes_fractions(declared.annotation)
        can_be_off = self.spec.allowed == NOT_NEGATIVE.words and self.spec.scope != "generated"
        self._starts_at_zero = self._is_log and (can_be_off or declared.default == 0)
        self.slider = Slider(self.theme, NOTCHES, scale)
        set_spoken_value(self.slider, "")
        set_help(self.slider, self.title, self.help)
        self.slider.sliderPressed.connect(lambda: self.controller.begin_drag())
        self.slider.sliderReleased.connect(self._released)
        self.slider.valueChanged.connect(self._slider_moved)
        self.label = TermLabel(self.title, self.help)
        heading = row(self.label, STRETCH, self.make_field(84 * scale))
        self.lines = column(heading, self.slider, spacing=1)
        self.setLayout(self.lines)

    def ends(self) -> tuple[float, float]:
        """The slider's lowest and highest values, which stop where gdviz's limits would refuse."""
        experiment = self.controller.study.current
        assert self.spec.slider
        low, high = self.spec.slider[:2]
        steps, epochs = limits.most_steps(experiment.size), experiment.settings.epochs
        batches = experiment.batches
        if self.name == "batch_size":
            return -(-batches.rows // (steps // epochs)), batches.rows
        if self.name == "epochs":
            return low, max(min(high, steps // batches.per_epoch), 1)
        if self.name == "degree":
            return experiment.lowest_degree, highest_degree(experiment, int(high))
        return low, high

    def share(self, value: float) -> float:
        """How far along the slider a value lies, from 0 to 1."""
        to_axis = log if self._is_log else float
        span = to_axis(self._high) - to_axis(self._low)
        if not span:
            return 1.0
        clipped = min(max(value, self._low), self._high)
        return (to_axis(clipped) - to_axis(self._low)) / span

    def _value_at(self, notch: int) -> float | str:
        """The setting's value at a slider position, rounded. The largest batch size is "full"."""
        if notch == 0 and self._starts_at_zero:  # a logarithmic scale never reaches zero
            return 0
        share = notch / NOTCHES
        value = self._low + share * (self._high - self._low)
        if self._is_log:
            value = exp(log(self._low) + share * (log(self._high) - log(self._low)))
        value = significant(value, 2) if self._is_log else round(value, 2)
        value = min(max(value, self._low), self._high)
        if self.name == "batch_size" and (notch == NOTCHES or round(value) >= self._high):
            return "full"
        return round(value) if self._is_whole else value

    def _slider_moved(self, notch: int) -> None:
        current = getattr(self.controller.study.current.settings, self.name)
        if not self.slider.isSliderDown():  # a key press moves on to the next different value
            direction = 1 if notch > self._notch else -1
            while self._value_at(notch) == current and 0 < notch < NOTCHES:
                notch += direction
        if self._value_at(notch) != current:
            self.set(self._value_at(notch))

    def _released(self) -> None:
        self.controller.end_drag()
        self.refresh()

    def display(self, value: object) -> None:
        super().display(value)
        set_spoken_value(self.slider, self.field.text())
        if self.name == "epochs":
            self.label.rename(self.title if self.controller.study.current.has_rows else _("Steps"))
        if not self.slider.isSliderDown():
            self._low, self._high = self.ends()
            self._notch = round(
                NOTCHES * (self.share(value) if isinstance(value, int | float) else 1)
            )
            self.slider.blockSignals(True)
            self.slider.setValue(self._notch)
            self.slider.blockSignals(False)


class RateControl(SliderControl):
    """The control of the learning rate, with marks at the stability limit and the fastest rate.

    The slider spans the rates that matter for this data. The marks are those that hold for the
    present batches.
    """

    def build(self, scale: float) -> None:
        super().build(scale)
        # The stability limit for full batches sets the slider's range, whatever the batch size.
        self._full_limit: float | None = None
        self._limit = 0.0  # the limit for the batches in use, or 0 if there is none
        self._limit_key: object = None
        self.note = label(role="note")
        self.note.setTextFormat(Qt.TextFormat.RichText)
        self.note.setMinimumWidth(40)
        self.note.setWordWrap(scale > 1)
        self.note.setToolTip("".join(map(as_tooltip, meanings(_("stability limit, limit")))))
        self.lines.addWidget(self.note)
        self.controller.arrived.connect(self.refresh)
        self._settle_timer = QTimer(self, singleShot=True, interval=SETTLE_TIME)
        self._settle_timer.timeout.connect(self.refresh)
        self._awaited_key: object = None

    def ends(self) -> tuple[float, float]:
        if self._full_limit is None:
            return super().ends()
        top = 10.0 ** np.ceil(np.log10(self._full_limit * RATE_HEADROOM))
        return top / RATE_SPAN, top

    def _marks(self, experiment: Experiment, objective: Model) -> list[tuple[float, str, str]]:
        """The marks for the slider, each as (rate, colour, text).

        With mini-batches there is no mark for the fastest rate, because their noise means that no
        rate is the fastest. A limit that is slow to compute is left out until changes have stopped.
        """
        s, batches = experiment.settings, experiment.batches
        steepest = experiment.batch_share * objective.steepest
        self._full_limit = stability.limit_at(experiment, steepest)
        is_exact = objective.quadratic is not None
        # For a squared error the limit does not depend on y, so moving a point up or down keeps it.
        depends_on = objective.lr_limit, batches, experiment.rule
        if depends_on != self._limit_key:
            # For other losses every moved point changes it, and with mini-batches it is slow.
            is_costly = not (is_exact or batches.is_full)
            if is_costly and depends_on != self._awaited_key:
                self._awaited_key = depends_on
                self._settle_timer.start()
            if is_costly and self._settle_timer.isActive():
                return []
            self._limit_key = depends_on
            self._limit = stability.rate_limit(experiment, objective) or 0.0
        if not self._limit:
            return []
        if not is_exact:
            text = (
                _("limit {value} at the optimum")
                if batches.is_full
                else _("limit about {value} at the optimum")
            )
            return [(self._limit, self.theme.bad, text)]
        if not batches.is_full:
            return [(self._limit, self.theme.bad, _("limit about {value}"))]
        limit = (self._limit, self.theme.bad, _("limit {value}"))
        if s.optimizer != "sgd":
            return [limit]
        return [(objective.curvature.fastest_lr, self.theme.good, _("fastest {value}")), limit]

    def display(self, value: object) -> None:
        run = self.controller.scene.run
        experiment, marks = run.experiment, []
        self._full_limit = None
        limit = run.model.lr_limit if experiment.has_rows else None
        if limit and 1e-290 < limit < 1e290 and stability.has_limit(experiment):
            marks = self._marks(experiment, run.model)
        super().display(value)
        self.slider.set_marks(
            [(self.share(rate), shade, shade == self.theme.bad) for rate, shade, _text in marks]
        )
        digits = min(digits_to_distinguish(marks[0][0], marks[-1][0]), 5) if marks else 3
        parts = (
            f'<font color="{shade}">{text.format(value=number(rate, digits))}</font>'
            for rate, shade, text in marks
        )
        self.note.setText(" · ".join(parts) or " ")
