"""Where the playhead is, in words."""

from gdviz.i18n import _
from gdviz.session.scene import Scene


def counter_text(scene: Scene, tick: int) -> str:
    timeline, batches = scene.timeline, scene.experiment.batches
    if scene.comparing and timeline.by_rows:
        return _("{rows:,} rows processed").format(rows=int(timeline.clock.rows_seen(tick)))
    if timeline.by_gradients:
        return _("{count:,} gradients evaluated").format(count=tick)
    text = _("step {step:,} of {steps:,}").format(step=tick, steps=timeline.length)
    if batches.is_full or scene.comparing:
        return text
    return f"{text} · {_('epoch {epoch:,}').format(epoch=batches.epochs_for(tick))}"
