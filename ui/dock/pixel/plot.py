"""The plot widget: in the colours and font size of the application, at any width.

It paints matplotlib's own picture, and so needs none of its Qt backends, which differ by version.
"""

from __future__ import annotations

from typing import Any

from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QImage, QPainter, QPalette
from qgis.PyQt.QtWidgets import QWidget

from ....uq_core.analysis.series import is_series
from ....uq_core.errors import require_package
from ....uq_core.mapping.pixel import Pixel
from ....uq_core.report.figures.canvas import Theme, rendered

_DPI = 96
# In lines of text.
_AXES_LINES, _QUANTITY_LINES, _USUAL_LINES = 6, 7, 19


class Plot(QWidget):
    def __init__(self, styled_like: QWidget) -> None:
        """`styled_like` lends its font and ink: style sheets do not reach matplotlib."""
        super().__init__(focusPolicy=Qt.FocusPolicy.StrongFocus)
        self._styled_like, self._image, self._rows = styled_like, QImage(), 0
        self._pixel: Any = None
        self._pinned: Pixel | None = None
        self._drawn_for: tuple[Any, ...] = ()
        self.figure: Any = None

    def prepare(self) -> None:
        """matplotlib and its fonts load on their first use, which should not be the first click."""
        if self.figure is None:
            require_package("matplotlib", "The plot of a pixel")
            from matplotlib.backends.backend_agg import FigureCanvasAgg
            from matplotlib.figure import Figure

            self.figure = FigureCanvasAgg(Figure((1, 1))).figure
            for weight in ("normal", "bold"):
                self.figure.text(0, 0, "0", **Theme().text(weight=weight))
            self.figure.add_subplot()
            self.figure.canvas.draw()

    def show_pixel(self, pixel: Pixel, pinned: Pixel | None) -> None:
        """Above a series, it takes no more room than it needs."""
        from ....uq_core.report.figures.pixel import MOST_ROWS

        self._pixel, self._pinned, self._rows = pixel, pinned, min(len(pixel.draws), MOST_ROWS)
        lines = self._rows * (1.2 if pixel.without is None else 2)
        lines = _AXES_LINES + (_QUANTITY_LINES if pixel.model.subject.continuous else lines)
        lines = lines if is_series(pixel.model) else max(lines, _USUAL_LINES)
        self.setMinimumHeight(int(lines * self.fontMetrics().height()))
        self.update()

    def exported(self, kind: str) -> bytes:
        """For paper: dark on white, whatever the theme."""
        from matplotlib.figure import Figure

        figure = Figure((5.5, max(3.2, 1 + 0.55 * self._rows)))
        self._plot(figure, Theme(points=10))
        return rendered(figure, kind, 200)

    def _plot(self, figure: Any, theme: Theme) -> None:
        from ....uq_core.report.figures.pixel import plot_pixel

        plot_pixel(figure, self._pixel, self._pinned, theme)

    def paintEvent(self, _event: Any) -> None:
        ratio, like = self.devicePixelRatioF(), self._styled_like
        paper = self.window().palette().color(QPalette.ColorRole.Window).name()
        ink = like.palette().color(QPalette.ColorRole.WindowText).name()
        theme = Theme(paper, ink, 0.92 * like.fontInfo().pixelSize() * 72 / _DPI)
        wanted = self._pixel, self._pinned, self.size(), ratio, theme
        if self._pixel and wanted != self._drawn_for:
            self.figure.set_dpi(_DPI * ratio)
            self.figure.set_size_inches(self.width() / _DPI, self.height() / _DPI)
            self._plot(self.figure, theme)
            # The tab's own background shows through, whatever the style paints there.
            self.figure.patch.set_visible(False)
            picture, (width, height) = self.figure.canvas.print_to_buffer()
            self._image = QImage(picture, width, height, QImage.Format.Format_RGBA8888).copy()
            self._drawn_for = wanted
            self._image.setDevicePixelRatio(ratio)
        with QPainter(self) as painter:
            painter.drawImage(0, 0, self._image)
