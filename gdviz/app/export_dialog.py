"""The export dialog, with a live preview."""

from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QCheckBox, QDialog, QFormLayout, QGridLayout, QLineEdit, QWidget

from gdviz.app.controller import Controller
from gdviz.app.exporting import Exporting
from gdviz.app.widgets import STRETCH, Choice, button, column, explain, label, row
from gdviz.engine.experiment.settings import SPECS, Settings
from gdviz.errors import InputError
from gdviz.exporters.figures import make_figure, playheads_for
from gdviz.exporters.options import ANIMATIONS, PAGE, PICTURES, SIZES, ExportOptions, split_options
from gdviz.exporters.sliders import MOST_SLIDERS, suggested
from gdviz.i18n import N_, _
from gdviz.render.qt import FigurePainter
from gdviz.session.scene import Scene, is_split
from gdviz.session.view import LONGEST_TITLE, PLOTS, SLOTS


class PageSliders(QWidget):
    changed = Signal()

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._settings = settings
        offered = {
            name: _(spec.label)
            for name, spec in SPECS.items()
            if settings.matters(name) and (spec.slider or name in ("optimizer", "scaling"))
        }
        self.rows: list[tuple[Choice, QLineEdit]] = []
        for _number in range(MOST_SLIDERS):
            values = QLineEdit()
            values.hide()
            explain(values, _("Values"), _("The slider's values, separated by commas."))
            values.textChanged.connect(self.changed)
            setting = Choice(_("Slider"), partial(self._chosen, values))
            setting.offer({None: _("None")} | offered, None)
            self.rows.append((setting, values))
        self.setLayout(column(*(widget for row in self.rows for widget in row)))

    def _chosen(self, values: QLineEdit, name: str | None) -> None:
        values.setVisible(name is not None)
        values.setText(", ".join(map(str, suggested(self._settings, name))) if name else "")
        values.setCursorPosition(0)
        self.changed.emit()

    @property
    def value(self) -> list[str]:
        """As the slider option takes them."""
        return [
            f"{setting.value}={values.text()}" for setting, values in self.rows if setting.value
        ]


class PlotChoice(QWidget):
    changed = Signal()

    def __init__(self, scene: Scene, ticked: Collection[str]) -> None:
        super().__init__()
        self.setAccessibleName(_("Plots"))
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setVerticalSpacing(2)
        self.boxes: dict[str, QCheckBox] = {}
        offered = [name for names in SLOTS.values() for name in names if scene.offers(name)]
        for index, name in enumerate(offered):
            box = self.boxes[name] = QCheckBox(_(PLOTS[name]))
            box.setAccessibleName(_(PLOTS[name]))
            box.setChecked(name in ticked)
            box.toggled.connect(self.changed)
            grid.addWidget(box, *divmod(index, 2))

    @property
    def value(self) -> str:
        return ",".join(name for name, box in self.boxes.items() if box.isChecked())


PREVIEW = (640, 420)
FORMATS = {
    ".png": N_("Picture (PNG)"),
    ".svg": N_("Vector picture (SVG)"),
    ".pdf": N_("Vector pages (PDF)"),
    ".gif": N_("Animation (GIF)"),
    ".mp4": N_("Video (MP4)"),
    PAGE: N_("Page that plays (HTML)"),
    ".csv": N_("Every step (CSV)"),
    ".py": N_("Python script"),
}
SIZED = (*PICTURES, *ANIMATIONS)
DRAWN = (*SIZED, PAGE)


class ExportDialog(QDialog):
    pixels: QLineEdit

    def __init__(self, parent: QWidget, controller: Controller, exporting: Exporting) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(_("Export"))
        self._controller, self._exporting, last = controller, exporting, exporting.last_choice
        self._soon = QTimer(self, singleShot=True, interval=60)
        self._soon.timeout.connect(self.refresh)
        self._form = QFormLayout()
        self._formats: dict[QWidget, tuple[str, ...]] = {}
        scene = controller.scene
        presets = {f"{w}x{h}": _(text) for (w, h), text in SIZES.items()}
        self._presets = presets | {None: _("Custom")}
        self.format = self._choice(
            _("Format"), {k: _(v) for k, v in FORMATS.items()}, last.get("format"), tuple(FORMATS)
        )
        self.plots = PlotChoice(scene, exporting.plots_shown)
        self.plots.changed.connect(self._soon.start)
        self.format.activated.connect(self._suit_plots)
        self._suit_plots()
        self._form.addRow(self.plots)
        self._formats[self.plots] = DRAWN
        self.split = self._switch(
            _("A panel for each run"), is_split(scene), DRAWN if scene.comparing else ()
        )
        self.title = self._field(_("Title"), scene.view.title, "", DRAWN)
        self.title.setMaxLength(LONGEST_TITLE)
        self.preset = self._choice(_("Preset"), self._presets, None, SIZED)
        self.preset.activated.connect(
            lambda: self.pixels.setText(self.preset.value or self.pixels.text())
        )
        self.pixels = self._field(_("Size in pixels"), last.get("size", "1920x1080"), "", SIZED)
        self.theme = self._choice(
            _("Theme"), {"light": _("Light"), "dark": _("Dark")}, last.get("theme"), DRAWN
        )
        self.steps = self._field(
            _("Steps"),
            str(scene.tick),
            _("One step, a list such as 0,1,5 or a range such as 0:10."),
            PICTURES,
        )
        self.frames = self._field(
            _("Frames"),
            last.get("frames"),
            _("Leave it empty for the length of playback."),
            ANIMATIONS,
        )
        self.fps = self._field(
            _("Frames a second"),
            last.get("fps"),
            _("Leave it empty for 20 in a GIF and 30 in an MP4."),
            ANIMATIONS,
        )
        for field in (self.frames, self.fps):
            field.setPlaceholderText(_("Automatic"))
        self.code = self._choice(
            _("Library"), {"numpy": "NumPy", "torch": "PyTorch"}, last.get("code"), (".py",)
        )
        self.sliders = PageSliders(scene.experiment.settings)
        self.sliders.changed.connect(self._soon.start)
        self._add(_("Sliders"), self.sliders, (PAGE,))
        self.transparent = self._switch(
            _("Transparent background"), last.get("transparent"), PICTURES
        )
        self.caption = self._switch(_("Caption with the settings"), last.get("caption"), SIZED)
        self.preview = label(wrap=True)
        self.preview.setFixedSize(*PREVIEW)
        self.preview.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.preview.setAccessibleName(_("Preview"))
        self.problem = label(role="error", wrap=True)
        self.copy = button(_("Copy"), self._copy)
        command_help = _("Copy the command line that makes this same file.")
        self.command = button(_("Copy command"), self._copy_command, command_help)
        self.save = button(_("Save…"), self._save, role="primary")
        self.save.setDefault(True)
        settings = QWidget()
        settings.setLayout(column(self._form, self.problem, STRETCH))
        settings.setFixedWidth(330)
        buttons = row(self.command, STRETCH, button(_("Cancel"), self.reject), self.copy, self.save)
        self.setLayout(column(row(settings, self.preview, spacing=14), buttons, margin=14))
        self.refresh()

    def _suit_plots(self) -> None:
        """A page has no tabs, so it shows the worked step in place of the parameters."""
        parameters, step = self.plots.boxes["parameters"], self.plots.boxes["step"]
        if self.format.value == PAGE and parameters.isChecked() and not step.isChecked():
            parameters.setChecked(False)
            step.setChecked(True)

    def _add(self, text: str, widget: QWidget, formats: tuple[str, ...]) -> None:
        self._form.addRow(text, widget)
        self._formats[widget] = formats

    def _choice(
        self, text: str, labels: dict[Any, str], value: Any, formats: tuple[str, ...]
    ) -> Choice:
        choice = Choice(text, lambda _value: self._soon.start())
        choice.offer(labels, value)
        self._add(text, choice, formats)
        return choice

    def _field(
        self, text: str, value: str | None, help_text: str, formats: tuple[str, ...]
    ) -> QLineEdit:
        field = QLineEdit(value or "")
        explain(field, text, help_text)
        field.textChanged.connect(lambda: self._soon.start())
        self._add(text, field, formats)
        return field

    def _switch(self, text: str, value: bool | None, formats: tuple[str, ...]) -> QCheckBox:
        box = QCheckBox(text)
        box.setChecked(bool(value))
        box.setAccessibleName(text)
        box.toggled.connect(lambda: self._soon.start())
        self._form.addRow(box)
        self._formats[box] = formats
        return box

    def _chosen(self) -> dict[str, Any]:
        """Only what applies to the format."""
        steps = self.steps.text().strip()
        values: dict[str, tuple[QWidget, Any]] = {
            "step" if steps.isdigit() else "steps": (self.steps, steps or None),
            "size": (self.pixels, self.pixels.text()),
            "title": (self.title, self.title.text()),
            "split": (self.split, self.split.isChecked()),
            "slider": (self.sliders, self.sliders.value),
        }
        values |= {
            name: (w, w.value)
            for name, w in (("view", self.plots), ("theme", self.theme), ("code", self.code))
        }
        values |= {
            name: (w, w.text().strip() or None)
            for name, w in (("frames", self.frames), ("fps", self.fps))
        }
        values |= {
            name: (w, w.isChecked())
            for name, w in (("transparent", self.transparent), ("caption", self.caption))
        }
        return {
            name: value
            for name, (w, value) in values.items()
            if self.format.value in self._formats[w]
        }

    def _options(self, path: Path | None = None) -> ExportOptions:
        if self.format.value in DRAWN and not self.plots.value:
            raise InputError(_("Tick at least one plot."))
        return split_options(path or Path(f"figure{self.format.value}"), self._chosen())[0]

    def refresh(self) -> None:
        for widget, formats in self._formats.items():
            self._form.setRowVisible(widget, self.format.value in formats)
        self.preset.offer(
            self._presets, self.pixels.text() if self.pixels.text() in self._presets else None
        )
        problem = ""
        try:
            self._draw(self._options())
        except InputError as error:
            problem = str(error)
        self.problem.setText(problem)
        self.save.setEnabled(not problem)
        self.command.setEnabled(not problem)
        self.copy.setEnabled(not problem and self.format.value in PICTURES)

    def _draw(self, options: ExportOptions) -> None:
        if options.format not in DRAWN:
            is_csv = options.format == ".csv"
            self.preview.setText(
                _(
                    "One row for each step, with the parameters in the data's own units and the loss."
                )
                if is_csv
                else _("A short script, with the data in it, that reaches the same parameters.")
            )
            return
        scene, ratio = self._exporting.scene_at_once(options), self.devicePixelRatioF()
        shrink = max(side / room / ratio for side, room in zip(options.size, PREVIEW, strict=True))
        figure = make_figure(options, scene, shrink)
        pixmap = QPixmap.fromImage(
            FigurePainter(figure).image(scene.at(playheads_for(options, scene)[0]))
        )
        pixmap.setDevicePixelRatio(ratio)
        self.preview.setPixmap(pixmap)

    def _remember(self) -> None:
        """The title belongs to the experiment. The plots and the split follow the window."""
        chosen = self._chosen()
        if "title" in chosen:
            self._controller.look(title=chosen["title"])
        lasting = {name: chosen[name] for name in chosen.keys() - {"view", "title", "split"}}
        self._exporting.remember(
            self._exporting.last_choice | lasting | {"format": self.format.value}
        )

    @property
    def _file_name(self) -> str:
        is_one_plot = self.format.value in DRAWN and "," not in self.plots.value
        return f"{self.plots.value if is_one_plot else 'figure'}{self.format.value}"

    def _copy_command(self) -> None:
        try:
            if self._exporting.copy_command(self._options(Path(self._file_name))):
                self._remember()
        except InputError as error:
            self.problem.setText(str(error))

    def _copy(self) -> None:
        self.refresh()
        if self.copy.isEnabled():
            self._remember()
            self._exporting.copy_as(self._options())
            self.accept()

    def _save(self) -> None:
        self.refresh()
        if self.save.isEnabled() and (path := self._exporting.ask(self._file_name)):
            try:
                if not self._exporting.start(self._options(path)):
                    return
            except InputError as error:
                self.problem.setText(str(error))
                return
            self._remember()
            self.accept()
