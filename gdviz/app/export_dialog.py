"""The export dialog, with its widgets for picking plots and sliders, and a live preview."""

from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QCheckBox, QDialog, QFormLayout, QGridLayout, QLineEdit, QWidget

from gdviz.app.controller import Controller
from gdviz.app.exporting import Exporting
from gdviz.app.widgets import STRETCH, Choice, button, column, label, row, set_help
from gdviz.engine.experiment.settings import SPECS, Settings
from gdviz.errors import InputError
from gdviz.exporters.figures import make_figure, playheads_for
from gdviz.exporters.options import ANIMATIONS, PAGE, PICTURES, SIZES, ExportOptions, split_options
from gdviz.exporters.sliders import MOST_SLIDERS, suggested_values
from gdviz.i18n import N_, _
from gdviz.render.qt import FigurePainter
from gdviz.session.scene import Scene, is_split
from gdviz.session.view import LONGEST_TITLE, PLOTS, SLOTS

PREVIEW_SIZE = (640, 420)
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
# The formats that have a size in pixels.
SIZED_FORMATS = (*PICTURES, *ANIMATIONS)
# The formats that show plots.
DRAWN_FORMATS = (*SIZED_FORMATS, PAGE)


class PageSliders(QWidget):
    """Picks the settings that get a slider in an exported HTML page, and each slider's values."""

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
            set_help(values, _("Values"), _("The slider's values, separated by commas."))
            values.textChanged.connect(self.changed)
            setting = Choice(_("Slider"), partial(self._suggest_values, values))
            setting.offer({None: _("None")} | offered, None)
            self.rows.append((setting, values))
        self.setLayout(column(*(widget for row in self.rows for widget in row)))

    def _suggest_values(self, values: QLineEdit, name: str | None) -> None:
        """Fill a slider's field with suggested values for the setting that was picked."""
        values.setVisible(name is not None)
        values.setText(", ".join(map(str, suggested_values(self._settings, name))) if name else "")
        values.setCursorPosition(0)
        self.changed.emit()

    @property
    def value(self) -> list[str]:
        """The sliders as the `slider` export option takes them: "setting=values" for each."""
        return [
            f"{setting.value}={values.text()}" for setting, values in self.rows if setting.value
        ]


class PlotChoice(QWidget):
    """A check box for each plot that the scene offers."""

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
        """The ticked plots as the `view` export option takes them: names joined by commas."""
        return ",".join(name for name, box in self.boxes.items() if box.isChecked())


class ExportDialog(QDialog):
    """Asks for an export's format and options, and then saves it or copies it.

    Each row of the form is shown only for the formats that it applies to.
    """

    pixels: QLineEdit

    def __init__(self, parent: QWidget, controller: Controller, exporting: Exporting) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(_("Export"))
        self._controller, self._exporting = controller, exporting
        last = exporting.last_choice
        # A short delay, so that a burst of changes draws the preview only once.
        self._refresh_timer = QTimer(self, singleShot=True, interval=60)
        self._refresh_timer.timeout.connect(self.refresh)
        self._form = QFormLayout()
        self._formats: dict[QWidget, tuple[str, ...]] = {}
        scene = controller.scene
        presets = {f"{w}x{h}": _(text) for (w, h), text in SIZES.items()}
        self._presets = presets | {None: _("Custom")}
        self.format = self._add_choice(
            _("Format"), {k: _(v) for k, v in FORMATS.items()}, last.get("format"), tuple(FORMATS)
        )
        self.plots = PlotChoice(scene, exporting.plots_shown)
        self.plots.changed.connect(self._refresh_timer.start)
        self.format.activated.connect(self._adjust_plots_for_page)
        self._adjust_plots_for_page()
        self._form.addRow(self.plots)
        self._formats[self.plots] = DRAWN_FORMATS
        self.split = self._add_check_box(
            _("A panel for each run"), is_split(scene), DRAWN_FORMATS if scene.comparing else ()
        )
        self.title = self._add_field(_("Title"), scene.view.title, "", DRAWN_FORMATS)
        self.title.setMaxLength(LONGEST_TITLE)
        self.preset = self._add_choice(_("Preset"), self._presets, None, SIZED_FORMATS)
        self.preset.activated.connect(
            lambda: self.pixels.setText(self.preset.value or self.pixels.text())
        )
        self.pixels = self._add_field(
            _("Size in pixels"), last.get("size", "1920x1080"), "", SIZED_FORMATS
        )
        self.theme = self._add_choice(
            _("Theme"), {"light": _("Light"), "dark": _("Dark")}, last.get("theme"), DRAWN_FORMATS
        )
        self.steps = self._add_field(
            _("Steps"),
            str(scene.tick),
            _("One step, a list such as 0,1,5 or a range such as 0:10."),
            PICTURES,
        )
        self.frames = self._add_field(
            _("Frames"),
            last.get("frames"),
            _("Leave it empty for the length of playback."),
            ANIMATIONS,
        )
        self.fps = self._add_field(
            _("Frames a second"),
            last.get("fps"),
            _("Leave it empty for 20 in a GIF and 30 in an MP4."),
            ANIMATIONS,
        )
        for field in (self.frames, self.fps):
            field.setPlaceholderText(_("Automatic"))
        self.code = self._add_choice(
            _("Library"), {"numpy": "NumPy", "torch": "PyTorch"}, last.get("code"), (".py",)
        )
        self.sliders = PageSliders(scene.experiment.settings)
        self.sliders.changed.connect(self._refresh_timer.start)
        self._add_row(_("Sliders"), self.sliders, (PAGE,))
        self.transparent = self._add_check_box(
            _("Transparent background"), last.get("transparent"), PICTURES
        )
        self.caption = self._add_check_box(
            _("Caption with the settings"), last.get("caption"), SIZED_FORMATS
        )
        self.preview = label(wrap=True)
        self.preview.setFixedSize(*PREVIEW_SIZE)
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

    def _adjust_plots_for_page(self) -> None:
        """For an HTML page, which has no tabs, tick the worked step in place of the parameters."""
        parameters, step = self.plots.boxes["parameters"], self.plots.boxes["step"]
        if self.format.value == PAGE and parameters.isChecked() and not step.isChecked():
            parameters.setChecked(False)
            step.setChecked(True)

    def _add_row(self, text: str, widget: QWidget, formats: tuple[str, ...]) -> None:
        """Add a labelled row to the form, to be shown only for these formats."""
        self._form.addRow(text, widget)
        self._formats[widget] = formats

    def _add_choice(
        self, text: str, labels: dict[Any, str], value: Any, formats: tuple[str, ...]
    ) -> Choice:
        choice = Choice(text, lambda _value: self._refresh_timer.start())
        choice.offer(labels, value)
        self._add_row(text, choice, formats)
        return choice

    def _add_field(
        self, text: str, value: str | None, help_text: str, formats: tuple[str, ...]
    ) -> QLineEdit:
        field = QLineEdit(value or "")
        set_help(field, text, help_text)
        field.textChanged.connect(lambda: self._refresh_timer.start())
        self._add_row(text, field, formats)
        return field

    def _add_check_box(self, text: str, value: bool | None, formats: tuple[str, ...]) -> QCheckBox:
        box = QCheckBox(text)
        box.setChecked(bool(value))
        box.setAccessibleName(text)
        box.toggled.connect(lambda: self._refresh_timer.start())
        self._form.addRow(box)
        self._formats[box] = formats
        return box

    def _form_values(self) -> dict[str, Any]:
        """The values in the form by option name, leaving out any that the format does not take."""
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
        if self.format.value in DRAWN_FORMATS and not self.plots.value:
            raise InputError(_("Tick at least one plot."))
        return split_options(path or Path(f"figure{self.format.value}"), self._form_values())[0]

    def refresh(self) -> None:
        """Show the rows for the format, and then the preview or what is wrong with the options."""
        for widget, formats in self._formats.items():
            self._form.setRowVisible(widget, self.format.value in formats)
        self.preset.offer(
            self._presets, self.pixels.text() if self.pixels.text() in self._presets else None
        )
        problem = ""
        try:
            self._draw_preview(self._options())
        except InputError as error:
            problem = str(error)
        self.problem.setText(problem)
        self.save.setEnabled(not problem)
        self.command.setEnabled(not problem)
        self.copy.setEnabled(not problem and self.format.value in PICTURES)

    def _draw_preview(self, options: ExportOptions) -> None:
        if options.format not in DRAWN_FORMATS:
            is_csv = options.format == ".csv"
            self.preview.setText(
                _(
                    "One row for each step, with the parameters in the data's own units and the loss."
                )
                if is_csv
                else _("A short script, with the data in it, that reaches the same parameters.")
            )
            return
        scene, ratio = self._exporting.quick_scene(options), self.devicePixelRatioF()
        shrink = max(
            side / room / ratio for side, room in zip(options.size, PREVIEW_SIZE, strict=True)
        )
        figure = make_figure(options, scene, shrink)
        pixmap = QPixmap.fromImage(
            FigurePainter(figure).image(scene.at(playheads_for(options, scene)[0]))
        )
        pixmap.setDevicePixelRatio(ratio)
        self.preview.setPixmap(pixmap)

    def _remember(self) -> None:
        """Keep the form's values for the next export.

        The title is kept in the experiment's view instead. The plots and the split are not kept,
        because they follow the window.
        """
        entered = self._form_values()
        if "title" in entered:
            self._controller.look(title=entered["title"])
        lasting = {name: entered[name] for name in entered.keys() - {"view", "title", "split"}}
        self._exporting.remember(
            self._exporting.last_choice | lasting | {"format": self.format.value}
        )

    @property
    def _file_name(self) -> str:
        is_one_plot = self.format.value in DRAWN_FORMATS and "," not in self.plots.value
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
