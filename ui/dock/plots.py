"""The dock's plots, in the colours and font size of the application, and at any width."""

from __future__ import annotations

import html
from typing import Any

import numpy as np
from qgis.PyQt.QtCore import QPointF, QRectF, Qt
from qgis.PyQt.QtGui import QColor, QImage, QPainter, QPalette, QPen, QPolygonF
from qgis.PyQt.QtWidgets import QWidget

from ...uq_core.analysis.class_profiles import ClassProfiles
from ...uq_core.analysis.series import Line, bridged_values, is_series, lines_of
from ...uq_core.arrays import Array
from ...uq_core.errors import require_package
from ...uq_core.mapping.pixel import ClassPixel, Pixel
from ...uq_core.report.figures.canvas import Theme, rendered
from ...uq_core.wording import DATE, short_number

_DPI = 96
_MARGIN = 4
# In lines of text.
_AXES_LINES, _QUANTITY_LINES, _USUAL_LINES, _SERIES_LINES = 6, 7, 19, 8
_MOST_LISTED_BANDS = 24
# With more bands than this, the other categories' lines would be a thicket.
_MOST_BANDS_AMONG_OTHERS = 24
_KEY = (
    "<b>Median of each band</b><br>The shade holds the middle half of its pixels.<br>"
    "Grey is the other categories."
)


class Plot(QWidget):
    """A pixel's draws. It paints matplotlib's picture, whose Qt backends differ by version."""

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
        """Plots a pixel. Above a series, the plot takes no more room than it needs."""
        from ...uq_core.report.figures.pixel import MOST_ROWS

        self._pixel, self._pinned, self._rows = pixel, pinned, min(len(pixel.draws), MOST_ROWS)
        lines = self._rows * (1.2 if pixel.without is None else 2)
        lines = _AXES_LINES + (_QUANTITY_LINES if pixel.model.subject.continuous else lines)
        lines = lines if is_series(pixel.model) else max(lines, _USUAL_LINES)
        self.setMinimumHeight(int(lines * self.fontMetrics().height()))
        self.update()

    def exported(self, kind: str) -> bytes:
        """The figure as a file for paper: dark on white, whatever the theme."""
        from matplotlib.figure import Figure

        figure = Figure((5.5, max(3.2, 1 + 0.55 * self._rows)))
        self._plot(figure, Theme(points=10))
        return rendered(figure, kind, 200)

    def _plot(self, figure: Any, theme: Theme) -> None:
        from ...uq_core.report.figures.pixel import plot_pixel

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


class _BandPlot(QWidget):
    """Lines side by side, each over its bands and on a scale of its own."""

    has_axis = False

    def __init__(self) -> None:
        super().__init__()
        self.colour, self._lines = QColor(), list[Line]()
        #: (..., bands) all that is drawn.
        self._values: Array = np.empty(0)

    def _draw_line(self, painter: QPainter, xs: Array, ys: Array, ink: QColor) -> None:
        raise NotImplementedError

    def paintEvent(self, _event: Any) -> None:
        font, ink = self.font(), self.palette().color(QPalette.ColorRole.WindowText)
        font.setPixelSize(round(0.75 * self.fontInfo().pixelSize()))
        # A lone band beside many still gets room to be seen.
        sizes = np.array([len(line.bands) for line in self._lines], float)
        sizes = np.maximum(sizes, sizes.sum() / 20)
        edges = _MARGIN + np.r_[0, np.cumsum(sizes / sizes.sum())] * (self.width() - 2 * _MARGIN)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setFont(font)
            text = painter.fontMetrics().height()
            floor, pad = self.height() - text, _MARGIN + (text if self.has_axis else 0)
            for line, left, right in zip(self._lines, edges, edges[1:]):
                # A single band is a short level line.
                values = self._values[..., line.bands if len(line.bands) > 1 else line.bands * 2]
                low, high = np.fmin.reduce(values, None), np.fmax.reduce(values, None)
                ys = floor - pad - (values - low) / (high - low or 1) * (floor - 2 * pad)
                inset = max((right - left) / ys.shape[-1] / 2, _MARGIN / 2)
                painter.setPen(_faint(ink, 0.75))
                _name_bands(painter, line, QRectF(left, floor, right - left, text))
                if self.has_axis and np.isfinite(low):
                    _draw_axis(painter, QRectF(left, 0, right - left, floor), low, high, ink)
                xs = np.linspace(left + inset, right - inset, ys.shape[-1])
                self._draw_line(painter, xs, ys, ink)


class Profile(_BandPlot):
    """A category's band values against the others'."""

    _category = 0

    def show_profile(self, lines: list[Line], quartiles: Array, category: int) -> None:
        """`quartiles` is (categories, 3, bands)."""
        self._lines, self._values, self._category = lines, quartiles, category
        rows = [
            f"{html.escape(f'{line.name} {tick}'.strip())}: {short_number(median)}"
            for line in lines
            for tick, median in zip(line.ticks, quartiles[category, 1, line.bands])
            if np.isfinite(median)
        ]
        self.setToolTip("<br>".join([_KEY, *rows[:_MOST_LISTED_BANDS]]) if lines else "")
        self.update()

    @property
    def is_crowded(self) -> bool:
        return self._values.shape[-1] > _MOST_BANDS_AMONG_OTHERS

    def _draw_line(self, painter: QPainter, xs: Array, ys: Array, ink: QColor) -> None:
        if self.is_crowded:
            lowest, highest = np.fmin.reduce(ys[:, 1]), np.fmax.reduce(ys[:, 1])
            _shade(painter, xs, lowest, highest, _faint(ink, 0.13))
        else:
            for other in ys:
                _stroke(painter, xs, other[1], _faint(ink, 0.22), 1)
        low, median, high = ys[self._category]
        _shade(painter, xs, low, high, _faint(self.colour, 0.35))
        # The casing shows yellow on white, and navy on a dark theme.
        for colour, width in ((_faint(ink, 0.8), 3.4), (self.colour, 2.2)):
            _stroke(painter, xs, median, colour, width * (0.6 if self.is_crowded else 1))


class Series(_BandPlot):
    """A pixel's values as dots, hollow where they were bridged."""

    has_axis = True

    def show_pixel(self, pixel: Pixel, profiles: ClassProfiles | None) -> str:
        """Plots a pixel over its category's usual range, if known, and gives the plot's key."""
        seen, bridged = np.array(pixel.values), bridged_values(pixel.model, pixel.values)
        usual = np.full((3, len(seen)), np.nan)
        key = f"{np.isfinite(seen).sum()} of {len(seen)} bands seen."
        key += " Hollow dots are bridged." if np.isfinite(bridged).any() else ""
        if profiles and isinstance(pixel, ClassPixel):
            index = int(pixel.measures["category"])
            usual = profiles.by_code[pixel.legend.codes[index]].quartiles
            self.colour = QColor(pixel.legend.colours[index])
            key += f" The shade is the usual range of “{pixel.name()}”."
        self._lines, self._values = lines_of(pixel.model.sources), np.vstack([seen, bridged, usual])
        self.setFixedHeight(_SERIES_LINES * self.fontMetrics().height())
        self.update()
        return key

    def _draw_line(self, painter: QPainter, xs: Array, ys: Array, ink: QColor) -> None:
        seen, bridged, low, _, high = ys
        _shade(painter, xs, low, high, _faint(self.colour, 0.5))
        _stroke(painter, xs, np.fmin(seen, bridged), _faint(ink, 0.45), 1)
        radius = float(np.clip((xs[1] - xs[0]) / 2, 1.5, 3))
        painter.setPen(ink)
        for values, fill in ((bridged, self.palette().color(QPalette.ColorRole.Base)), (seen, ink)):
            painter.setBrush(fill)
            for point in _points(xs, values):
                painter.drawEllipse(point, radius, radius)


def _draw_axis(painter: QPainter, box: QRectF, low: float, high: float, ink: QColor) -> None:
    """A rule at the lowest value and one at the highest, each with its figure outside."""
    pad, flags = _MARGIN + painter.fontMetrics().height(), Qt.AlignmentFlag
    for value, side in ((high, flags.AlignTop), (low, flags.AlignBottom)):
        if painter.fontMetrics().horizontalAdvance(short_number(value)) < box.width():
            painter.drawText(box, flags.AlignLeft | side, short_number(value))
    rules = box.adjusted(0, pad, -_MARGIN / 2, -pad)
    painter.setPen(_faint(ink, 0.25))
    painter.drawPolyline(rules.topRight(), rules.topLeft(), rules.bottomLeft(), rules.bottomRight())


def _name_bands(painter: QPainter, line: Line, box: QRectF) -> None:
    """Each by name or, if undated, by number where that fits; else the line's name or ends."""
    metrics, flags = painter.fontMetrics(), Qt.AlignmentFlag
    width, step = metrics.horizontalAdvance, box.width() / len(line.bands)
    numbers = [str(band + 1) for band in line.bands]
    choices = [line.ticks] if DATE.match(line.ticks[0]) else [line.ticks, numbers]
    fitting = [one for one in choices if max(map(width, one)) + 2 <= step]
    if line.name:
        name = metrics.elidedText(line.name, Qt.TextElideMode.ElideLeft, int(box.width()))
        painter.drawText(box, flags.AlignCenter, name)
    elif fitting:
        for at, text in enumerate(fitting[0]):
            own = QRectF(box.left() + at * step, box.top(), step, box.height())
            painter.drawText(own, flags.AlignCenter, text)
    else:
        ends = line.ticks if width(f"{line.ticks[0]}  {line.ticks[-1]}") < box.width() else numbers
        painter.drawText(box, flags.AlignLeft, ends[0])
        painter.drawText(box, flags.AlignRight, ends[-1] if len(ends) > 1 else "")


def _shade(painter: QPainter, xs: Array, low: Array, high: Array, colour: QColor) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(colour)
    painter.drawPolygon(QPolygonF(_points(xs, low) + _points(xs, high)[::-1]))


def _stroke(painter: QPainter, xs: Array, ys: Array, colour: QColor, width: float) -> None:
    ends = Qt.PenCapStyle.RoundCap, Qt.PenJoinStyle.RoundJoin
    painter.setPen(QPen(colour, width, Qt.PenStyle.SolidLine, *ends))
    painter.drawPolyline(QPolygonF(_points(xs, ys)))


def _points(xs: Array, ys: Array) -> list[QPointF]:
    return [QPointF(x, y) for x, y in zip(xs, ys) if np.isfinite(y)]


def _faint(colour: QColor, opacity: float) -> QColor:
    return QColor(*colour.getRgb()[:3], round(255 * opacity))
