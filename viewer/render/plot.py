"""A pyqtgraph plot in the product's style, which can be shown or saved."""

import html
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QApplication, QFrame

from viewer.errors import InputError, blaming
from viewer.folders import replacing
from viewer.render import theme

SAVED_SIZE = QSize(760, 520)


class Plot(pg.PlotWidget):  # type: ignore[misc]
    def __init__(
        self, surface: theme.Surface = theme.DARK, text_pixels: int = 12, line_scale: int | None = None
    ) -> None:
        super().__init__(background=surface.background, enableMenu=False)
        self.surface = surface
        # Pen widths are in device pixels, so a picture or a screen at twice the resolution needs them doubled.
        self._line_scale = line_scale or self.devicePixelRatioF()
        self._font = theme.font(text_pixels)
        self._style = {"color": surface.text, "font-size": f"{text_pixels}px"}
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setAntialiasing(True)
        self.setMouseEnabled(False, False)
        self.hideButtons()
        self.plotItem.layout.setContentsMargins(2, 8, 12, 2)
        for side in ("left", "bottom"):
            axis = self.getAxis(side)
            axis.setPen(surface.faint)
            axis.setTextPen(surface.text)
            axis.setStyle(tickFont=self._font, tickLength=3, maxTickLevel=0, hideOverlappingLabels=False)
            axis.enableAutoSIPrefix(False)

    def blank(self) -> None:
        self.start("", "")

    def start(self, x_title: str, y_title: str) -> None:
        """Clear the plot for a new drawing."""
        self.clear()
        self.enableAutoRange()
        for side, title in (("bottom", x_title), ("left", y_title)):
            self.getAxis(side).setLabel(html.escape(title), **self._style)
            self.getAxis(side).setTicks(None)

    def unit_square(self) -> None:
        ticks = [[(k / 4, f"{k / 4:g}") for k in range(5)]]
        for side in ("left", "bottom"):
            self.getAxis(side).setTicks(ticks)
        self.setRange(xRange=(0, 1), yRange=(0, 1), padding=0.015)
        self.line([0, 1], [0, 1], self.surface.text, width=1, dashed=True)

    def legend_at(self, right: bool, bottom: bool, columns: int = 1) -> None:
        legend = self.addLegend(verticalSpacing=-4, labelTextSize=self._style["font-size"])
        legend.setLabelTextColor(self.surface.text)
        legend.setBrush(theme.colour(self.surface.background, 210))
        legend.setColumnCount(columns)
        legend.setOffset((-6 if right else 10, -6 if bottom else 4))

    def line(
        self,
        x: Any,
        y: Any,
        colour: str,
        name: str = "",
        width: float = 2,
        dashed: bool = False,
        dots: bool = False,
    ) -> Any:
        pen = pg.mkPen(
            colour,
            width=width * self._line_scale,
            style=Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine,
        )
        marks = {"symbol": "o", "symbolSize": 6, "symbolBrush": colour, "symbolPen": None} if dots else {}
        return self.plot(
            x, y, pen=pen if width else None, name=html.escape(name) or None, antialias=True, **marks
        )

    def band(self, x: Any, low: Any, high: Any, colour: str) -> None:
        edges = (pg.PlotCurveItem(x, y) for y in (low, high))
        self.addItem(pg.FillBetweenItem(*edges, brush=theme.colour(colour, 45)))

    def level(self, y: float, colour: str, caption: str = "", movable: bool = False) -> Any:
        line = pg.InfiniteLine(
            y,
            angle=0,
            movable=movable,
            pen=pg.mkPen(colour, width=(1 + movable) * self._line_scale, style=Qt.PenStyle.DashLine),
            hoverPen=pg.mkPen(colour, width=3 * self._line_scale),
            label=caption or None,
            labelOpts={
                "position": 0.98,
                "color": colour,
                "fill": theme.colour(self.surface.background, 220),
                "anchors": [(1, 1), (1, 1)],
            },
        )
        self.addItem(line, ignoreBounds=True)
        return line

    def name_ticks(self, names: Sequence[str]) -> None:
        self.getAxis("bottom").setTicks([list(enumerate(names))])
        self.setXRange(-0.3, len(names) - 0.7, padding=0)

    def lay_out(self, size: QSize) -> None:
        """Settle the layout of a plot that is never shown. Axes learn their width by painting."""
        self.resize(size)
        for _ in range(2):
            self.grab()
            self.plotItem.layout.activate()


def save_plot(draw: Callable[[Plot], object], path: Path) -> None:
    """As PNG or SVG, by the file's suffix, on white."""
    if path.suffix.lower() not in (".png", ".svg"):
        raise InputError(f"Cannot write {path}: a plot is saved as .png or .svg.")
    plot = Plot(theme.PAPER, 13, line_scale=2 if path.suffix.lower() == ".png" else 1)
    draw(plot)
    plot.lay_out(SAVED_SIZE)
    area = QRectF(plot.rect())
    with blaming(f"Cannot write {path}", OSError), replacing(path) as partial:
        partial.touch()
        canvas: QImage | QSvgGenerator
        if path.suffix.lower() == ".svg":
            canvas = QSvgGenerator()
            canvas.setFileName(str(partial))
            canvas.setSize(SAVED_SIZE)
            canvas.setViewBox(area)
            canvas.setResolution(96)
        else:
            canvas = QImage(SAVED_SIZE * 2, QImage.Format.Format_RGB32)
            canvas.setDevicePixelRatio(2)
        with QPainter(canvas) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.fillRect(area, theme.colour(theme.PAPER.background))
            plot.scene().render(painter, area, area)
        if isinstance(canvas, QImage) and not canvas.save(str(partial), "PNG"):  # type: ignore[call-overload]
            raise OSError("the picture could not be stored")
    plot.close()
    plot.deleteLater()


def ensure_application() -> None:
    """Qt without a display, for drawing from the command line."""
    if QApplication.instance() is None:
        os.environ["QT_QPA_PLATFORM"] = "windows" if os.name == "nt" else "offscreen"
        QApplication([])
