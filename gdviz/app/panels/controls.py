"""A control for each setting, derived from its declaration."""

from math import exp, log

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from gdviz.analysis import stability
from gdviz.app.controller import Controller
from gdviz.app.panels.widgets import STRETCH, Choice, Slider, column, explain, label, row
from gdviz.engine import limits
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.experiment.settings import SPECS, Settings
from gdviz.engine.objectives.model import Model
from gdviz.i18n import _
from gdviz.plots.theme import Theme
from gdviz.teaching.wording import number, told_apart, typed

MAIN = ("lr", "batch_size", "epochs", "noise")
NOTCHES = 240


class Control(QWidget):
    """It shows the wanted value of one setting, and hides while the setting has no effect."""

    def __init__(self, name: str, controller: Controller, theme: Theme, scale: float) -> None:
        super().__init__()
        self.name, self.spec, self.controller, self.theme = name, SPECS[name], controller, theme
        self.title, self.help = _(self.spec.label), _(self.spec.help)
        self.setToolTip(f"<p>{self.help}</p>")
        self.build(scale)
        controller.wanted.connect(self.refresh)

    def build(self, scale: float) -> None:
        raise NotImplementedError

    def display(self, value: object) -> None:
        raise NotImplementedError

    def set(self, value: object) -> None:
        self.controller.attempt(**{self.name: value})

    def refresh(self) -> None:
        experiment = self.controller.study.current
        relevant = experiment.settings.matters(self.name) and {
            "degree": experiment.shape[1] == 1,
            "shuffle": not experiment.batches.is_full,
        }.get(self.name, True)
        if relevant == self.isHidden():
            self.setVisible(relevant)
        if relevant:
            self.display(getattr(experiment.settings, self.name))


class Switch(Control):
    def build(self, scale: float) -> None:
        self.box = QCheckBox(self.title)
        explain(self.box, self.title, self.help)
        self.box.clicked.connect(self.set)
        self.setLayout(row(self.box))

    def display(self, value: object) -> None:
        self.box.setChecked(bool(value))


class Chooser(Control):
    def build(self, scale: float) -> None:
        self.choice = Choice(self.title, self.set, self.help)
        self.choice.setFixedWidth(round(146 * scale))
        self.setLayout(row(label(self.title), STRETCH, self.choice))

    def display(self, value: object) -> None:
        self.choice.offer({key: _(text) for key, text in self.spec.choices.items()}, value)


class Typed(Control):
    def build(self, scale: float) -> None:
        self.setLayout(row(label(self.title), STRETCH, self.make_field(146 * scale)))

    def make_field(self, width: float) -> QLineEdit:
        self.field = QLineEdit(alignment=Qt.AlignmentFlag.AlignRight)
        self.field.setFixedWidth(round(width))
        explain(self.field, self.title, self.help)
        self.field.editingFinished.connect(self._typed)
        return self.field

    def _typed(self) -> None:
        if self.field.isModified():
            self.field.setModified(False)
            text = self.field.text().strip()
            self.set("full" if text == _("full") else text)
            self.refresh()

    def display(self, value: object) -> None:
        if isinstance(value, tuple):
            value = tuple(float(f"{part:.6g}") for part in value)
        text = _("full") if value == "full" else typed(value)
        if text != self.field.text() and not (self.field.hasFocus() and self.field.isModified()):
            self.field.setText(text)
            self.field.setCursorPosition(0)


class Slid(Typed):
    def build(self, scale: float) -> None:
        assert self.spec.slider
        self._low, self._high, self._is_log = *self.spec.slider[:2], self.spec.slider[2] == "log"
        self._is_whole = Settings.model_fields[self.name].annotation is not float
        self.slider = Slider(self.theme, NOTCHES, scale)
        explain(self.slider, self.title, self.help)
        self.slider.sliderPressed.connect(lambda: self.controller.begin_drag())
        self.slider.sliderReleased.connect(self._released)
        self.slider.valueChanged.connect(self._slid)
        self.label = label(self.title)
        heading = row(self.label, STRETCH, self.make_field(84 * scale))
        self.lines = column(heading, self.slider, spacing=1)
        self.setLayout(self.lines)

    def ends(self) -> tuple[float, float]:
        """The slider stops where the limits would refuse."""
        experiment = self.controller.study.current
        assert self.spec.slider
        low, high = self.spec.slider[:2]
        steps, epochs = limits.most_steps(experiment.size), experiment.settings.epochs
        batches = experiment.batches
        if self.name == "batch_size":
            return -(-batches.rows // (steps // epochs)), batches.rows
        if self.name == "epochs":
            return low, max(min(high, steps // batches.per_epoch), 1)
        return low, high

    def share(self, value: float) -> float:
        warp = log if self._is_log else float
        span = warp(self._high) - warp(self._low)
        return (
            (warp(min(max(value, self._low), self._high)) - warp(self._low)) / span if span else 1.0
        )

    def _value_at(self, notch: int) -> float | str:
        share = notch / NOTCHES
        value = self._low + share * (self._high - self._low)
        if self._is_log:
            value = exp(log(self._low) + share * (log(self._high) - log(self._low)))
        value = float(f"{value:.2g}") if self._is_log else round(value, 2)
        value = min(max(value, self._low), self._high)
        if self.name == "batch_size" and (notch == NOTCHES or round(value) >= self._high):
            return "full"
        return round(value) if self._is_whole else value

    def _slid(self, notch: int) -> None:
        current = getattr(self.controller.study.current.settings, self.name)
        if not self.slider.isSliderDown():  # a key press moves on to the next different value
            way = 1 if notch > self._notch else -1
            while self._value_at(notch) == current and 0 < notch < NOTCHES:
                notch += way
        if self._value_at(notch) != current:
            self.set(self._value_at(notch))

    def _released(self) -> None:
        self.controller.end_drag()
        self.refresh()

    def display(self, value: object) -> None:
        super().display(value)
        if self.name == "epochs":
            self.label.setText(_("Steps") if self.controller.study.current.formula else self.title)
        if not self.slider.isSliderDown():
            self._low, self._high = self.ends()
            self._notch = round(
                NOTCHES * (self.share(value) if isinstance(value, int | float) else 1)
            )
            self.slider.blockSignals(True)
            self.slider.setValue(self._notch)
            self.slider.blockSignals(False)


class RateControl(Slid):
    """It spans the rates that matter for this data, and marks those that hold for its batches."""

    def build(self, scale: float) -> None:
        super().build(scale)
        self._full_limit: float | None = None  # frames the slider, whatever the batch size
        self._limit = 0.0
        self._marked: object = None
        self.note = label(role="note")
        self.note.setTextFormat(Qt.TextFormat.RichText)
        self.note.setMinimumWidth(40)
        self.note.setWordWrap(scale > 1)
        self.lines.addWidget(self.note)
        self.controller.arrived.connect(self.refresh)

    def ends(self) -> tuple[float, float]:
        if self._full_limit is None:
            return super().ends()
        top = 10.0 ** np.ceil(np.log10(self._full_limit * 2.5))
        return top / 1e5, top

    def _marks(self, experiment: Experiment, objective: Model) -> list[tuple[float, str, str]]:
        """Each mark's rate, colour and text. With batch noise no rate is the fastest."""
        s, batches = experiment.settings, experiment.batches
        depends_on = objective.curvature.lr_limit, batches, experiment.rule  # and not on y
        if depends_on != self._marked:
            self._marked = depends_on
            self._limit = stability.rate_limit(experiment, objective) or 0.0
        self._full_limit = stability.limit_at(experiment, objective.curvature.steepest)
        if not batches.is_full:
            return [(self._limit, self.theme.bad, _("limit about {value}"))]
        limit = (self._limit, self.theme.bad, _("limit {value}"))
        if s.optimizer != "sgd":
            return [limit]
        return [(objective.curvature.fastest_lr, self.theme.good, _("fastest {value}")), limit]

    def display(self, value: object) -> None:
        run = self.controller.scene.run
        experiment, objective, marks = run.experiment, run.objective, []
        self._full_limit = None
        if (
            isinstance(objective, Model)
            and stability.has_limit(experiment)
            and 1e-290 < objective.curvature.lr_limit < 1e290
        ):
            marks = self._marks(experiment, objective)
        super().display(value)
        self.slider.set_marks(
            [(self.share(rate), shade, shade == self.theme.bad) for rate, shade, _text in marks]
        )
        digits = min(told_apart(marks[0][0], marks[-1][0]), 5) if marks else 3
        parts = (
            f'<font color="{shade}">{text.format(value=number(rate, digits))}</font>'
            for rate, shade, text in marks
        )
        self.note.setText(" · ".join(parts) or " ")


def _kind(name: str) -> type[Control]:
    if name == "lr":
        return RateControl
    if Settings.model_fields[name].annotation is bool:
        return Switch
    return Chooser if SPECS[name].choices else Slid if SPECS[name].slider else Typed


class Controls(QWidget):
    def __init__(
        self,
        names: list[str],
        controller: Controller,
        theme: Theme,
        scale: float = 1.0,
    ) -> None:
        super().__init__()
        controls = [_kind(name)(name, controller, theme, scale) for name in names]
        self.setLayout(column(*controls, spacing=round(5 * scale**3)))
        for control in controls:
            control.refresh()
