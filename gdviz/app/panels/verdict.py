"""The line under the plots: what happened and why, with a button that fixes it."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QProgressBar, QSizePolicy

from gdviz.app.controller import Controller
from gdviz.app.panels.widgets import button, explain, label, row
from gdviz.app.playback import Playback
from gdviz.errors import InputError
from gdviz.i18n import _
from gdviz.plots.theme import Theme, colour
from gdviz.teaching.fix import describe_fix


class Verdict(QFrame):
    def __init__(
        self, controller: Controller, playback: Playback, theme: Theme, scale: float, helpful: bool
    ) -> None:
        """Unless it is `helpful`, it offers no fix, which would give a lesson's task away."""
        super().__init__()
        self._controller, self._playback, self._theme, self._helpful = (
            controller,
            playback,
            theme,
            helpful,
        )
        self._complaint, self._quiet = "", False
        self.setObjectName("card")
        self.sign, self.text = label(), label(wrap=True)
        self.sign.setFixedWidth(round(16 * scale))
        self.text.setAccessibleName(_("Diagnosis"))
        self.text.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.fix = button(_("Apply the fix"), self.apply_fix, role="primary")
        self.progress = QProgressBar(textVisible=False)
        self.progress.setFixedWidth(160)
        self.progress.setAccessibleName(_("Progress"))
        layout = row(self.sign, self.text, self.progress, self.fix)
        layout.setContentsMargins(10, 1, 8, 1)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.setFixedHeight(round(52 if scale == 1 else 42 * scale))
        self._shade = ""
        self.fix.hide()
        self.progress.hide()
        controller.wanted.connect(self._changed)
        controller.arrived.connect(self.refresh)
        controller.failed.connect(self._complain)
        self._study = controller.study
        self.refresh()

    def only_complain(self) -> None:
        """Stay hidden unless some input is refused."""
        self._quiet = True
        self.refresh()

    def apply_fix(self) -> None:
        controller = self._controller
        if (
            self._helpful
            and controller.is_current
            and controller.has_fix
            and controller.scene.run.fix
        ):
            controller.attempt(**controller.scene.run.fix)
            self._playback.begin()

    def _changed(self) -> None:
        if self._controller.study != self._study:
            self._study, self._complaint = self._controller.study, ""
            self.fix.hide()

    def _complain(self, error: Exception) -> None:
        if isinstance(error, InputError):
            self._complaint = str(error).splitlines()[0]
            self.refresh()

    def _say(self, sign: str, shade: str, text: str) -> None:
        if shade != self._shade:
            self._shade, palette = shade, self.sign.palette()
            palette.setColor(self.sign.foregroundRole(), colour(shade))
            self.sign.setPalette(palette)
        self.sign.setText(sign)
        self.text.setText(text)
        self.text.setAccessibleDescription(text)

    def refresh(self) -> None:
        controller, theme = self._controller, self._theme
        runs, run = controller.scene.runs, controller.scene.run
        done = sum(r.steps if r.ending == "running" else r.experiment.steps for r in runs)
        total = sum(r.experiment.steps for r in runs)
        self.progress.setVisible(done < total)
        if self._quiet:
            self.setVisible(bool(self._complaint))
        fix = run.fix if controller.has_fix and controller.is_current and self._helpful else None
        if self._complaint:
            self._say("✕", theme.bad, self._complaint)
        elif done < total:
            self.progress.setValue(100 * done // total)
            self._say(
                "…",
                theme.muted,
                _("Computing: {done:,} of {total:,} steps").format(done=done, total=total),
            )
        elif controller.has_status:
            is_bad = run.status in ("diverged", "undefined")
            sign, shade = (
                ("✓", theme.good)
                if run.status == "converged"
                else ("▲", theme.bad)
                if is_bad
                else ("●", theme.warning)
            )
            text = run.diagnosis if controller.has_fix else run.summary
            which = (
                f"[{controller.scene.labels[controller.scene.study.focus]}] "
                * controller.scene.comparing
            )
            self._say(sign, shade, which + text)
        if fix:
            text = describe_fix(run.experiment, fix)
            self.fix.setText(_in_two_lines(text))
            explain(self.fix, text, _("Tried already: with this change the run converges."))
        self.fix.setVisible(bool(fix) and not self._complaint)


def _in_two_lines(text: str) -> str:
    commas = [
        i + 1 for i, _character in enumerate(text) if text[i : i + 2] == ", " or text[i] == "，"
    ]
    if len(text) < 30 or not commas:
        return text
    cut = min(commas, key=lambda i: abs(i - len(text) / 2))
    return f"{text[:cut]}\n{text[cut:].strip()}"
