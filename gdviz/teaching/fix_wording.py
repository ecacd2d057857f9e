"""A fix in words."""

from gdviz.advice.fix import Fix
from gdviz.engine.experiment import named_start
from gdviz.engine.experiment.configure import without_none
from gdviz.engine.experiment.experiment import Experiment
from gdviz.i18n import N_, _
from gdviz.teaching.wording import listed, setting_text

SCALINGS = {
    "center": N_("centred features"),
    "standardize": N_("standardised features"),
    "whiten": N_("whitened features"),
}


def describe_fix(experiment: Experiment, fix: Fix) -> str:
    old = experiment.settings.as_used()
    mended = experiment.settings.changed(**without_none(fix))
    changes = {
        name: value for name, value in fix.items() if value != old[name] and mended.matters(name)
    }
    if changes.get("init") == named_start.written(experiment):
        del changes["init"]
    parts = []
    if experiment.settings.model:
        if changes.pop("scaling", None):
            parts.append(_("standardised parameters"))
        if start := changes.pop("init", None):
            parts.append(_("the start {start}").format(start=start.replace(",", ", ")))
    if "scaling" in changes:
        parts.append(_(SCALINGS[changes.pop("scaling")]))
        changes.pop("init", None)  # it draws the same line as before
    parts += [setting_text(name, value) for name, value in changes.items()]
    return _("Use {changes}").format(changes=listed(parts))
