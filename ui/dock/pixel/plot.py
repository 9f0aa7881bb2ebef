"""The plot widget: in the colours and font size of the application, at any width."""

from __future__ import annotations

from typing import Any

import qgis.PyQt.QtCore  # noqa: F401 - first, so that matplotlib takes QGIS's Qt
from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
from matplotlib.figure import Figure
from qgis.PyQt.QtCore import QEvent, QSize, Qt
from qgis.PyQt.QtGui import QPainter, QPalette, QPen
from qgis.PyQt.QtWidgets import QSizePolicy, QWidget

from ....uq_core.mapping.pixel import Pixel, QuantityPixel
from ....uq_core.report.figures.canvas import Theme, rendered
from ....uq_core.report.figures.pixel import plot_pixel
from ....uq_core.report.figures.violins import MOST_ROWS

_DPI = 96


class Plot(FigureCanvasQTAgg):
    def __init__(self, styled_like: QWidget) -> None:
        """`styled_like` lends its font and ink: style sheets do not reach matplotlib."""
        self._shown: tuple[Pixel, Pixel | None] | None = None
        super().__init__(Figure(dpi=_DPI))
        self._styled_like = styled_like
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Expanding)
        # Fonts load on their first use, which should not be the first click.
        for weight in ("normal", "bold"):
            self.figure.text(0, 0, "0", **Theme().text(weight=weight))
        self.figure.add_subplot()
        self.draw()

    def sizeHint(self) -> QSize:
        return QSize(320, 320)

    def show_pixel(self, pixel: Pixel, pinned: Pixel | None) -> None:
        self._shown = pixel, pinned
        rows = (
            7
            if isinstance(pixel, QuantityPixel)
            else min(len(pixel.draws), MOST_ROWS) * (1.2 if pixel.without is None else 2)
        )
        self.setMinimumHeight(int((rows + 6) * self.fontMetrics().height()))
        self._replot()

    def exported(self, kind: str) -> bytes:
        """For paper: dark on white, whatever the theme."""
        figure = Figure()
        if self._shown:
            pixel, pinned = self._shown
            figure.set_size_inches(5.5, max(3.2, 1 + 0.55 * min(len(pixel.draws), MOST_ROWS)))
            plot_pixel(figure, pixel, pinned, Theme(points=10))
        return rendered(figure, kind, 200)

    def resizeEvent(self, event: Any) -> None:
        super().resizeEvent(event)
        self._replot()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() in (QEvent.Type.PaletteChange, QEvent.Type.StyleChange):
            self._replot()

    def paintEvent(self, event: Any) -> None:
        super().paintEvent(event)
        # At a fractional screen scale, matplotlib leaves a white line along two sides.
        painter = QPainter(self)
        painter.setPen(QPen(self.window().palette().color(QPalette.ColorRole.Window), 3))
        painter.drawRect(self.rect())
        painter.end()

    def wheelEvent(self, event: Any) -> None:
        event.ignore()  # so that the dock scrolls

    def _replot(self) -> None:
        if self._shown and self.width() > 1 and self.height() > 1:
            paper = self.window().palette().color(QPalette.ColorRole.Window).name()
            ink = self._styled_like.palette().color(QPalette.ColorRole.WindowText).name()
            points = 0.92 * self._styled_like.fontInfo().pixelSize() * 72 / _DPI
            plot_pixel(self.figure, *self._shown, Theme(paper, ink, points))
            self.draw_idle()
