"""In the export dialog: which settings a page has sliders for, and over which values."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from gdviz.app.panels.widgets import Choice, column, explain
from gdviz.engine.experiment.settings import SPECS, Settings
from gdviz.exporters.sliders import MOST_SLIDERS, suggested
from gdviz.i18n import _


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
