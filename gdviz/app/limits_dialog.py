"""The dialog in which a plot's axis limits are typed."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFormLayout, QLineEdit, QWidget

from gdviz.app.controller import Controller
from gdviz.app.widgets import label, row, set_help
from gdviz.errors import InputError
from gdviz.explain.wording import as_typed
from gdviz.i18n import N_, _

AXES = (N_("Across"), N_("Up"))
AXES_IN_3D = (N_("First axis"), N_("Second axis"), N_("Height"))


class LimitsDialog(QDialog):
    """Asks for the lowest and the highest value of each axis, and puts them in this view option."""

    def __init__(self, parent: QWidget, controller: Controller, option: str) -> None:
        super().__init__(parent)
        self._controller, self._option = controller, option
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(_("Axis limits"))
        axes = AXES_IN_3D if "3d" in option else AXES[: 1 if option == "parameters_limits" else 2]
        sides, form = iter(getattr(controller.view, option)), QFormLayout(self)
        self.fields: list[QLineEdit] = []
        for axis in axes:
            for name in (_("{axis}, from"), _("{axis}, to")):
                field = QLineEdit(as_typed(next(sides, None)), placeholderText=_("automatic"))
                set_help(field, name.format(axis=_(axis)))
                self.fields.append(field)
            form.addRow(_(axis), row(self.fields[-2], label("–"), self.fields[-1]))
        self.problem = label(role="error", wrap=True)
        kinds = QDialogButtonBox.StandardButton
        buttons = QDialogButtonBox(kinds.Ok | kinds.Cancel)
        buttons.accepted.connect(self._apply)
        buttons.rejected.connect(self.reject)
        form.addRow(self.problem)
        form.addRow(buttons)

    def _apply(self) -> None:
        typed = [field.text().strip().replace("−", "-") or None for field in self.fields]
        try:
            self._controller.look(**{self._option: typed})
        except InputError:
            self.problem.setText(_("Each axis needs a lower number and a higher one, or a blank."))
        else:
            self.accept()
