"""The line under the plots: what happened and why, with a button that fixes it."""

from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame, QProgressBar, QSizePolicy

from gdviz.app.controller import Controller
from gdviz.app.faults import reporting
from gdviz.app.panels.terms import TermsButton
from gdviz.app.playback import Playback
from gdviz.app.widgets import as_tip, button, explain, label, row
from gdviz.errors import InputError
from gdviz.explain.glossary import meanings
from gdviz.explain.verdict import describe_fix
from gdviz.explain.wording import number
from gdviz.i18n import _
from gdviz.plots.theme import Theme
from gdviz.render.qt import colour
from gdviz.session.changes import with_fix
from gdviz.session.computing import Findings, steps_done
from gdviz.session.data_view import can_try_by_hand

if TYPE_CHECKING:
    from gdviz.explain.check import Check


class Verdict(QFrame):
    def __init__(
        self,
        controller: Controller,
        playback: Playback,
        theme: Theme,
        scale: float,
        offers_fix: bool,
    ) -> None:
        super().__init__()
        self._controller, self._playback = controller, playback
        self._theme, self._offers_fix = theme, offers_fix
        self._complaint, self._only_complains = "", False
        self._study, self._shade, self._is_about_line = controller.study, "", False
        self.setObjectName("card")
        self.sign, self.text = label(), label(wrap=True)
        self.sign.setFixedWidth(round(16 * scale))
        self.text.setAccessibleName(_("Diagnosis"))
        self.text.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.fix = button(_("Apply the fix"), self.apply_fix, role="primary")
        self.stop = button(_("Stop looking for a fix"), lambda: controller.set_searching(False))
        self.search = button(_("Look for a fix"), lambda: controller.set_searching(True))
        self.progress = QProgressBar(textVisible=False)
        self.progress.setFixedWidth(120)
        self.progress.setAccessibleName(_("Progress"))
        self.terms = TermsButton(self.text.text)
        layout = row(
            self.sign, self.text, self.terms, self.progress, self.stop, self.search, self.fix
        )
        layout.setContentsMargins(10, 1, 8, 1)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self._usual_height = round(52 if scale == 1 else 42 * scale)
        self._shrink()
        controller.opened.connect(self._shrink)
        controller.wanted.connect(self._study_changed)
        controller.arrived.connect(self.refresh)
        controller.moved.connect(self._follow_playhead)
        controller.failed.connect(self._complain)
        playback.toggled.connect(self._follow_playhead)
        self.refresh()

    def _shrink(self) -> None:
        self.setFixedHeight(self._usual_height)

    def _make_room(self) -> None:
        """It grows for a long text and then stays, so that the plots do not jump during a drag."""
        layout = self.layout()
        if layout and self.isVisible():
            layout.activate()
            needed = self.text.heightForWidth(max(self.text.width(), 200)) + 6
            if needed > self.height():
                self.setFixedHeight(needed)

    @reporting
    def resizeEvent(self, event: QResizeEvent) -> None:
        if event.size().width() != event.oldSize().width():
            self._shrink()
            self._make_room()

    def only_complain(self) -> None:
        """Stay hidden unless some input is refused."""
        self._only_complains = True
        self.refresh()

    def apply_fix(self) -> None:
        findings = self._findings_to_act_on()
        if findings and findings.fix:
            study = self._controller.study
            self._controller.set_study(study.with_current(with_fix(study.current, findings.fix)))
            self._playback.begin()

    def _findings_to_act_on(self) -> Findings | None:
        controller = self._controller
        check = self._check_of_own_loop()
        if check is not None and not check.matches:  # no setting would mend the loop
            return None
        return controller.findings if self._offers_fix and controller.is_current else None

    def _check_of_own_loop(self) -> "Check | None":
        """It speaks of the run that it was held against, and of no other."""
        loop, scene = self._controller.own_loop, self._controller.scene
        return (
            loop.check
            if loop and scene.external_tracks and scene.experiment == loop.right
            else None
        )

    def _shows_line_by_hand(self) -> bool:
        """The verdict is on the end of the run, and would then be read as one on this line."""
        scene = self._controller.scene
        fit = scene.objective.fit
        if not (fit and can_try_by_hand(fit)) or scene.step == scene.run.steps:
            return False
        return scene.view.squares or (self._controller.revision.is_by_hand and scene.step == 0)

    def _follow_playhead(self) -> None:
        if self._is_about_line or self._shows_line_by_hand():
            self.refresh()

    def _study_changed(self) -> None:
        if self._controller.study != self._study:
            self._study, self._complaint = self._controller.study, ""
            self._offer(None)

    def _complain(self, error: Exception) -> None:
        if isinstance(error, InputError):
            self._complaint = str(error).splitlines()[0]
            self.refresh()

    def refresh(self) -> None:
        scene, findings, theme = self._controller.scene, self._controller.findings, self._theme
        done, total = steps_done(scene.runs)
        self._is_about_line = self._shows_line_by_hand()
        if self._only_complains:
            self.setVisible(bool(self._complaint))
        if self._complaint:
            self._say("✕", theme.bad, self._complaint)
        elif done < total:
            text = _("Computing: {done:,} of {total:,} steps").format(done=done, total=total)
            self._say("…", theme.muted, text)
        elif self._is_about_line:
            text = _("This line has a loss of {loss}.")
            if not self._playback.playing:
                text = _("This line has a loss of {loss}. Press play to descend from it.")
            self._say("●", theme.muted, text.format(loss=number(scene.run.loss_at(scene.step), 3)))
        elif (check := self._check_of_own_loop()) is not None:
            sign, shade = ("✓", theme.good) if check.matches else ("✕", theme.bad)
            self._say(sign, shade, check.message)
        elif findings:
            which = f"[{scene.labels[scene.study.focus]}] " if scene.comparing else ""
            sign, shade = _sign_for(findings.statuses[scene.study.focus], theme)
            self._say(sign, shade, which + findings.diagnosis)
        is_about_run = not (self._complaint or self._is_about_line)
        self._offer(self._findings_to_act_on() if is_about_run else None)
        if done < total:
            self._show_progress(done / total)
        self._make_room()

    def _say(self, sign: str, shade: str, text: str) -> None:
        if shade != self._shade:
            self._shade, palette = shade, self.sign.palette()
            palette.setColor(self.sign.foregroundRole(), colour(shade))
            self.sign.setPalette(palette)
        self.sign.setText(sign)
        if text != self.text.text():
            found = meanings(text)
            self.text.setToolTip("".join(map(as_tip, found)))
            self.terms.setVisible(bool(found))
        self.text.setText(text)
        self.text.setAccessibleDescription(text)

    def _offer(self, findings: Findings | None) -> None:
        """The fix, or the search for one."""
        fix = findings.fix if findings else None
        searched = findings.searched if findings else None
        if fix:
            text = describe_fix(self._controller.scene.experiment, fix)
            self.fix.setText(_in_two_lines(text))
            explain(self.fix, text, _("Tried already: with this change the run converges."))
        self.fix.setVisible(bool(fix))
        self.stop.setVisible(searched is not None)
        self.search.setVisible(findings is not None and findings.search == "stopped")
        self._show_progress(searched)

    def _show_progress(self, share: float | None) -> None:
        self.progress.setVisible(share is not None)
        self.progress.setValue(int(100 * (share or 0)))


def _sign_for(status: str, theme: Theme) -> tuple[str, str]:
    if status == "converged":
        return "✓", theme.good
    if status in ("diverged", "undefined"):
        return "▲", theme.bad
    return "●", theme.warning


def _in_two_lines(text: str) -> str:
    commas = [i + 1 for i in range(len(text)) if text.startswith((", ", "，"), i)]
    if len(text) < 30 or not commas:
        return text
    cut = min(commas, key=lambda i: abs(i - len(text) / 2))
    return f"{text[:cut]}\n{text[cut:].strip()}"
