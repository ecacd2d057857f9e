"""Where the playhead is, in words."""

from gdviz.i18n import _
from gdviz.session.scene import Scene


def counter_text(scene: Scene, tick: int) -> str:
    timeline, batches = scene.timeline, scene.experiment.batches
    if scene.comparing and timeline.by_rows:
        # Runs play in step by their batches, and SVRG's snapshots process more rows than those.
        if any(experiment.svrg_interval for experiment in scene.study.experiments):
            return _("epoch {epoch:,}").format(epoch=timeline.clock.epochs_for(tick))
        return _("{rows:,} rows processed").format(rows=int(timeline.clock.rows_seen(tick)))
    if timeline.by_gradients:
        return _("{count:,} gradients evaluated").format(count=tick)
    text = _("step {step:,} of {steps:,}").format(step=tick, steps=timeline.length)
    if batches.is_full or scene.comparing:
        return text
    return f"{text} · {_('epoch {epoch:,}').format(epoch=batches.epochs_for(tick))}"
