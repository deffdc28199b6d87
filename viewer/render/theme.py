"""Colours and fonts, for the window and for saved plots."""

from functools import cache
from typing import NamedTuple

from PySide6.QtGui import QColor, QFont, QGuiApplication

BACKGROUND = "#14171b"
PANEL = "#1b1f24"
RAISED = "#272c33"
BORDER = "#333a43"
TEXT = "#dde2e8"
MUTED = "#939daa"
ACCENT = "#4fc3d9"
WARNING = "#f2c25b"
DANGER = "#f08a7a"
GOOD = "#7fcf9b"
SELECTED_ROI = "#6fe3a0"
OTHER_ROI = "#e6cf6a"
GROUND_GLASS, CONSOLIDATION = "#ffd23f", "#ff5a4f"
OUTLINE = "#ff7ad9"
# After Okabe and Ito, so that colour-blind readers can tell them apart.
_SERIES = ("#e69f00", "#56b4e9", "#2fbf8f", "#cc79a7", "#e8703a", "#9b8cf2")
_MORE_SERIES = ("#c9bd2a", "#4f7fe0", "#8fae6b", "#e05c7a", "#a0785a", "#8a949e")


class Surface(NamedTuple):
    background: str
    text: str
    faint: str


DARK = Surface(PANEL, MUTED, BORDER)
PAPER = Surface("#ffffff", "#30363d", "#c4cad1")


def series_colour(index: int) -> str:
    colours = _SERIES + _MORE_SERIES
    return colours[index % len(colours)]


@cache
def colour(name: str, alpha: int = 255) -> QColor:
    shade = QColor(name)
    shade.setAlpha(alpha)
    return shade


def font(pixels: int, bold: bool = False) -> QFont:
    chosen = QFont(QGuiApplication.font())
    chosen.setPixelSize(pixels)
    chosen.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    # Digits of one width keep changing numbers from jittering.
    chosen.setFeature(QFont.Tag("tnum"), 1)
    return chosen
