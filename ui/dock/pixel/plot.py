"""The plot widget: in the colours and font size of the application, at any width.

It paints matplotlib's own picture, and so needs none of its Qt backends, which differ by version.
"""

from __future__ import annotations

from typing import Any

from qgis.PyQt.QtCore import QEvent, QSize, Qt
from qgis.PyQt.QtGui import QImage, QPainter, QPalette
from qgis.PyQt.QtWidgets import QSizePolicy, QWidget

from ....uq_core.errors import require_package
from ....uq_core.mapping.pixel import Pixel, QuantityPixel

_DPI = 96


class Plot(QWidget):
    def __init__(self, styled_like: QWidget) -> None:
        """`styled_like` lends its font and ink: style sheets do not reach matplotlib."""
        self._shown: tuple[Pixel, Pixel | None] | None = None
        self._image = QImage()
        super().__init__()
        self._styled_like = styled_like
        self.figure: Any = None
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Expanding)

    def prepare(self) -> None:
        """matplotlib and its fonts load on their first use, which should not be the first click."""
        if self.figure is None:
            require_package("matplotlib", "The plot of a pixel")
            from matplotlib.backends.backend_agg import FigureCanvasAgg
            from matplotlib.figure import Figure

            from ....uq_core.report.figures.canvas import Theme

            self.figure = FigureCanvasAgg(Figure((1, 1))).figure
            for weight in ("normal", "bold"):
                self.figure.text(0, 0, "0", **Theme().text(weight=weight))
            self.figure.add_subplot()
            self.figure.canvas.draw()

    def sizeHint(self) -> QSize:
        return QSize(320, 320)

    def show_pixel(self, pixel: Pixel, pinned: Pixel | None) -> None:
        self.prepare()
        self._shown, self._image = (pixel, pinned), QImage()
        lines = _rows(pixel) * (1.2 if pixel.without is None else 2)
        lines = 7 if isinstance(pixel, QuantityPixel) else lines
        self.setMinimumHeight(int((lines + 6) * self.fontMetrics().height()))
        self.update()

    def exported(self, kind: str) -> bytes:
        """For paper: dark on white, whatever the theme."""
        from matplotlib.figure import Figure

        from ....uq_core.report.figures.canvas import Theme, rendered
        from ....uq_core.report.figures.pixel import plot_pixel

        figure = Figure()
        if self._shown:
            pixel, pinned = self._shown
            figure.set_size_inches(5.5, max(3.2, 1 + 0.55 * _rows(pixel)))
            plot_pixel(figure, pixel, pinned, Theme(points=10))
        return rendered(figure, kind, 200)

    def resizeEvent(self, _event: Any) -> None:
        self._image = QImage()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() in (QEvent.Type.PaletteChange, QEvent.Type.StyleChange):
            self._image = QImage()

    def paintEvent(self, _event: Any) -> None:
        ratio = self.devicePixelRatioF()
        if self._shown and (self._image.isNull() or self._image.devicePixelRatio() != ratio):
            self._image = self._drawn(*self._shown, ratio)
        painter = QPainter(self)
        painter.drawImage(0, 0, self._image)
        painter.end()

    def _drawn(self, pixel: Pixel, pinned: Pixel | None, ratio: float) -> QImage:
        from ....uq_core.report.figures.canvas import Theme
        from ....uq_core.report.figures.pixel import plot_pixel

        paper = self.window().palette().color(QPalette.ColorRole.Window).name()
        ink = self._styled_like.palette().color(QPalette.ColorRole.WindowText).name()
        points = 0.92 * self._styled_like.fontInfo().pixelSize() * 72 / _DPI
        self.figure.set_dpi(_DPI * ratio)
        self.figure.set_size_inches(self.width() / _DPI, self.height() / _DPI)
        plot_pixel(self.figure, pixel, pinned, Theme(paper, ink, points))
        # The tab's own background shows through, whatever the style paints there.
        self.figure.patch.set_visible(False)
        picture, (width, height) = self.figure.canvas.print_to_buffer()
        image = QImage(picture, width, height, QImage.Format.Format_RGBA8888).copy()
        image.setDevicePixelRatio(ratio)
        return image


def _rows(pixel: Pixel) -> int:
    from ....uq_core.report.figures.pixel import MOST_ROWS

    return min(len(pixel.draws), MOST_ROWS)
