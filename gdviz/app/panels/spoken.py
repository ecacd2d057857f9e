"""A screen reader gets a slider's value as it is shown, and not the notch that stands for it."""

from functools import cache

from PySide6.QtCore import QObject
from PySide6.QtGui import QAccessible, QAccessibleInterface, QAccessibleValueChangeEvent
from PySide6.QtWidgets import QAccessibleWidget, QSlider

VALUE = "spoken value"


class _SpokenSlider(QAccessibleWidget):
    def text(self, kind: QAccessible.Text) -> str:
        if kind == QAccessible.Text.Value:
            return str(self.object().property(VALUE))
        return super().text(kind)


def _interface(_class_name: str, source: QObject) -> QAccessibleInterface | None:
    if isinstance(source, QSlider) and source.property(VALUE) is not None:
        return _SpokenSlider(source, QAccessible.Role.Slider)
    return None


@cache
def _install() -> None:
    QAccessible.installFactory(_interface)


def speak_as(slider: QSlider, text: str) -> None:
    """Call it first before the slider has a name, at which Qt settles how to present it."""
    _install()
    if text != slider.property(VALUE):
        slider.setProperty(VALUE, text)
        if slider.hasFocus():
            QAccessible.updateAccessibility(QAccessibleValueChangeEvent(slider, text))
