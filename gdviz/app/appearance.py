"""The window's palette, style sheet and icons, all made from the plots' theme, and its language."""

from typing import Any

import numpy as np
from PySide6.QtCore import QLibraryInfo, Qt, QTranslator
from PySide6.QtGui import QGuiApplication, QIcon, QPainter, QPalette, QPixmap
from PySide6.QtWidgets import QApplication, QWidget

from gdviz.i18n import set_language
from gdviz.plots.theme import THEMES, Theme, colour_at
from gdviz.render.qt import colour, polygon
from gdviz.resources import ROOT

# The playback icons are lists of polygons on a 16 × 16 grid.
_TRIANGLE, _BAR = [(5, 3), (13, 8), (5, 13)], [(11, 3), (13, 3), (13, 13), (11, 13)]
_SMALL_TRIANGLE = [(3, 3), (10.5, 8), (3, 13)]
_TWO_TRIANGLES = [[(1, 3.5), (7.5, 8), (1, 12.5)], [(7.5, 3.5), (14, 8), (7.5, 12.5)]]
ICONS: dict[str, list[Any]] = {
    "play": [_TRIANGLE],
    "pause": [[(x, 3), (x + 3, 3), (x + 3, 13), (x, 13)] for x in (4, 9)],
    "forward": [[(6, 3), (11.5, 8), (6, 13), (4.6, 11.5), (8.5, 8), (4.6, 4.5)]],
    "next_epoch": _TWO_TRIANGLES,
    "end": [_SMALL_TRIANGLE, _BAR],
}
# Each of these icons is the mirror image of another.
MIRRORED = {"back": "forward", "last_epoch": "next_epoch", "start": "end"}


def theme_for(choice: str) -> Theme:
    """The theme with this name, or for "system" the one that matches the system's scheme."""
    is_dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
    return THEMES.get(choice, THEMES["dark" if is_dark else "light"])


def apply_scheme(choice: str) -> None:
    """Tell the system the colour scheme, so that it draws title bars and its dialogs to match.

    This does nothing inside another program's Qt application.
    """
    schemes = {"light": Qt.ColorScheme.Light, "dark": Qt.ColorScheme.Dark}
    if QApplication.applicationName() == "gdviz":
        QGuiApplication.styleHints().setColorScheme(schemes.get(choice, Qt.ColorScheme.Unknown))


def icon(name: str, shade: str) -> QIcon:
    """Draw the named playback icon in the colour `shade`."""
    pixmap = QPixmap(64, 64)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(colour(shade))
        for shape in ICONS[MIRRORED.get(name, name)]:
            points = np.array(shape) * 4
            painter.drawPolygon(polygon(points * (-1, 1) + (64, 0) if name in MIRRORED else points))
    return QIcon(pixmap)


def apply_palette(window: QWidget, theme: Theme) -> None:
    """Give the window the theme's colours, and the whole application too if it is gdviz's own.

    Another program's application keeps its own look outside this window.
    """
    if QApplication.applicationName() == "gdviz":
        if QApplication.style().name() != "fusion":
            QApplication.setStyle("Fusion")
        QApplication.setPalette(_palette(theme))
    window.setPalette(_palette(theme))


def _palette(theme: Theme) -> QPalette:
    role = QPalette.ColorRole
    result = QPalette(colour(theme.paper), colour(theme.desk))
    for shade, roles in {
        theme.ink: (role.WindowText, role.Text, role.ButtonText, role.ToolTipText),
        theme.paper: (role.Base, role.Button, role.HighlightedText, role.ToolTipBase),
        theme.desk: (role.Window, role.AlternateBase),
        theme.accent: (role.Highlight, role.Link, role.Accent),
        theme.muted: (role.PlaceholderText,),
    }.items():
        for each in roles:
            result.setColor(each, colour(shade))
    for each in (role.WindowText, role.Text, role.ButtonText):
        result.setColor(
            QPalette.ColorGroup.Disabled, each, colour(colour_at((theme.muted, theme.desk), 0.45))
        )
    return result


def style_sheet(theme: Theme, text_size: int) -> str:
    """The window's Qt style sheet. A selector such as #note matches the widgets with that role."""
    t, tint = theme, colour_at((theme.paper, theme.accent), 0.13)
    tick = (ROOT / f"tick-{'dark' if theme == THEMES['dark'] else 'light'}.svg").as_posix()
    return f"""
    * {{ font-size: {text_size}px; }}
    QMainWindow, QDialog, QMenuBar {{ background: {t.desk}; }}
    QMenuBar, QMenu {{ color: {t.ink}; }}
    QCheckBox::indicator, QRadioButton::indicator, QListView::indicator {{
        width: {text_size - 2}px; height: {text_size - 2}px;
        border: 2px solid {t.muted}; border-radius: 3px; background: {t.paper};
    }}
    QRadioButton::indicator {{ border-radius: {(text_size + 2) // 2}px; }}
    QCheckBox::indicator:checked, QRadioButton::indicator:checked, QListView::indicator:checked {{
        background: {t.accent}; border-color: {t.accent};
    }}
    QCheckBox::indicator:checked, QListView::indicator:checked {{
        image: url("{tick}");
    }}
    QCheckBox, QRadioButton {{ border: 2px solid transparent; border-radius: 5px; padding: 1px; }}
    QRadioButton {{ spacing: 0; }}
    QCheckBox:focus, QRadioButton:focus {{ border-color: {t.accent}; background: {tint}; }}
    QMenu {{ background: {t.paper}; border: 1px solid {t.rule}; padding: 3px; }}
    QMenu::item:selected {{ background: {tint}; color: {t.ink}; }}
    QMenu::separator {{ height: 1px; background: {t.rule}; margin: 3px 6px; }}
    QToolTip {{ background: {t.paper}; color: {t.ink}; border: 1px solid {t.rule}; padding: 4px; }}
    #card {{ background: {t.paper}; border: 1px solid {colour_at((t.desk, t.rule), 0.5)}; border-radius: 7px; }}
    #heading {{ color: {t.muted}; font-weight: bold; font-size: {text_size - 2}px; }}
    #title {{ font-weight: bold; }}
    #large {{ font-weight: bold; font-size: {text_size + 5}px; }}
    #prose {{ font-size: {text_size + 1}px; }}
    #formula {{ font-size: {text_size + 2}px; background: {tint}; border-radius: 5px; padding: 8px; }}
    #note {{ color: {t.muted}; font-size: {text_size - 1}px; }}
    #term {{ border: 1px solid transparent; border-width: 0 0 1px; border-bottom: 1px dotted {t.muted}; }}
    #error {{ color: {t.bad}; }}
    #success {{ color: {t.good}; }}
    QLineEdit {{ background: {t.paper}; border: 1px solid {t.rule}; border-radius: 4px; padding: 1px 3px; }}
    QPushButton {{ background: {t.paper}; border: 1px solid {t.rule}; border-radius: 5px; padding: 4px 9px; }}
    QToolButton {{ border: 1px solid transparent; border-radius: 5px; padding: 2px 3px; color: {t.muted}; }}
    QToolButton::menu-indicator, QPushButton::menu-indicator {{ image: none; width: 0; }}
    QToolButton:hover, QPushButton:hover {{ background: {tint}; }}
    QToolButton:checked, QPushButton:checked {{ background: {tint}; color: {t.accent}; }}
    #fold {{ background: none; color: {t.accent}; }}
    #primary {{ background: {t.accent}; color: {t.paper}; border-color: {t.accent}; }}
    #primary:disabled {{ background: {t.rule}; border-color: {t.rule}; }}
    QLineEdit:focus, QPushButton:focus, QToolButton:focus {{ border-color: {t.accent}; }}
    #primary:focus {{ border: 2px solid {t.ink}; padding: 3px 8px; }}
    QScrollArea {{ border: none; }}
    QProgressBar {{ border: none; background: {t.rule}; border-radius: 2px; max-height: 5px; }}
    QProgressBar::chunk {{ background: {t.accent}; border-radius: 2px; }}
    """


def switch_language(code: str) -> None:
    """Switch gdviz's language, and that of Qt's own buttons and dialogs."""
    set_language(code)
    app = QGuiApplication.instance()
    assert app
    translator = app.findChild(QTranslator, "qtbase") or QTranslator(app)
    translator.setObjectName("qtbase")
    app.removeTranslator(translator)
    folder = QLibraryInfo.path(QLibraryInfo.LibraryPath.TranslationsPath)
    if code != "en" and translator.load(f"qtbase_{code}", folder):
        app.installTranslator(translator)
