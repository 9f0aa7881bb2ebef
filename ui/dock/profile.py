"""Plots of band values: a category's against the others', or a pixel's against its category's."""

from __future__ import annotations

import html
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from qgis.PyQt.QtCore import QPointF, QRectF, Qt
from qgis.PyQt.QtGui import QColor, QPainter, QPalette, QPen, QPolygonF
from qgis.PyQt.QtWidgets import QSizePolicy, QWidget

from ...uq_core.analysis.series import Line
from ...uq_core.arrays import Array
from ...uq_core.wording import DATE, short_number

_MARGIN = 4
_MOST_LISTED_BANDS = 24
# With more bands than this, the other categories' lines would be a thicket.
_MOST_BANDS_AMONG_OTHERS = 24


@dataclass(frozen=True, eq=False)
class Profiles:
    """The band values of all the categories.

    Attributes:
        lines: how the bands are laid out.
        quartiles: (categories, 3, bands).
    """

    lines: Sequence[Line]
    quartiles: Array

    def describe(self, category: int) -> str:
        medians = self.quartiles[category, 1]
        rows = [
            f"{html.escape(f'{line.name} {tick}'.strip())}: {short_number(medians[band])}"
            for line in self.lines
            for band, tick in zip(line.bands, line.ticks)
            if np.isfinite(medians[band])
        ]
        heading = "<b>Median of each band</b><br>The shade holds the middle half of its pixels."
        return "<br>".join([heading, "Grey is the other categories.", *rows[:_MOST_LISTED_BANDS]])


class _BandPlot(QWidget):
    """Lines side by side, each over its bands."""

    def __init__(self) -> None:
        super().__init__()
        self._lines: Sequence[Line] = ()
        self._colour = QColor()
        #: (..., bands) all that is drawn.
        self._values: Array = np.empty(0)

    def _draw_line(self, painter: QPainter, xs: Array, ys: Array, ink: QColor) -> None:
        raise NotImplementedError

    def paintEvent(self, _event: Any) -> None:
        if not self._lines:
            return
        painter = QPainter(self)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        font = painter.font()
        font.setPixelSize(round(0.75 * self.fontInfo().pixelSize()))
        painter.setFont(font)
        ink = self.palette().color(QPalette.ColorRole.WindowText)
        floor = self.height() - painter.fontMetrics().height()
        # A lone band beside many still gets room to be seen.
        sizes = np.array([len(line.bands) for line in self._lines], float)
        sizes = np.maximum(sizes, sizes.sum() / 20)
        edges = _MARGIN + np.cumsum([0, *sizes]) / sizes.sum() * (self.width() - 2 * _MARGIN)
        for line, left, right in zip(self._lines, edges, edges[1:]):
            # A single band is a short level line.
            bands = line.bands if len(line.bands) > 1 else line.bands * 2
            ys = floor - _MARGIN - _from_0_to_1(self._values[..., bands]) * (floor - 2 * _MARGIN)
            inset = max((right - left) / len(bands) / 2, _MARGIN / 2)
            self._draw_line(painter, np.linspace(left + inset, right - inset, len(bands)), ys, ink)
            painter.setPen(_faint(ink, 0.75))
            _name_bands(painter, line, QRectF(left, floor, right - left, self.height() - floor))
        painter.end()


class Profile(_BandPlot):
    def __init__(self) -> None:
        super().__init__()
        self._category = 0
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)

    def show_profile(self, profiles: Profiles | None, category: int) -> None:
        self._lines, self._category = profiles.lines if profiles else (), category
        self._values = profiles.quartiles if profiles else np.empty(0)
        self.setToolTip(profiles.describe(category) if profiles else "")
        self.update()

    @property
    def is_crowded(self) -> bool:
        return self._values.shape[-1] > _MOST_BANDS_AMONG_OTHERS

    def set_colour(self, colour: str) -> None:
        self._colour = QColor(colour)
        self.update()

    def _draw_line(self, painter: QPainter, xs: Array, ys: Array, ink: QColor) -> None:
        if self.is_crowded:
            _shade(
                painter, xs, np.fmin.reduce(ys[:, 1]), np.fmax.reduce(ys[:, 1]), _faint(ink, 0.13)
            )
        else:
            painter.setPen(QPen(_faint(ink, 0.22), 1))
            for other in ys:
                painter.drawPolyline(_line(xs, other[1]))
        low, median, high = ys[self._category]
        _shade(painter, xs, low, high, _faint(self._colour, 0.35))
        # The casing shows yellow on white, and navy on a dark theme.
        for colour, width in ((_faint(ink, 0.8), 3.4), (self._colour, 2.2)):
            pen = QPen(colour, width * (0.6 if self.is_crowded else 1))
            pen.setCapStyle(Qt.PenCapStyle.RoundCap)
            pen.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
            painter.setPen(pen)
            painter.drawPolyline(_line(xs, median))


class Series(_BandPlot):
    """A pixel's values as dots, hollow where they were bridged."""

    def __init__(self) -> None:
        super().__init__()
        self.setFixedHeight(7 * self.fontMetrics().height())

    def show_series(
        self, lines: Sequence[Line], seen: Array, bridged: Array, usual: Array, colour: str
    ) -> None:
        """Both are (bands,), NaN where the other is not. `usual` is (3, bands) quartiles."""
        self._lines, self._colour = lines, QColor(colour)
        self._values = np.vstack([seen, bridged, usual])
        self.update()

    def _draw_line(self, painter: QPainter, xs: Array, ys: Array, ink: QColor) -> None:
        seen, bridged, low, _, high = ys
        _shade(painter, xs, low, high, _faint(self._colour, 0.5))
        painter.setPen(QPen(_faint(ink, 0.45), 1))
        painter.drawPolyline(_line(xs, np.fmin(seen, bridged)))
        radius = float(np.clip((xs[1] - xs[0]) / 2, 1.5, 3))
        painter.setPen(QPen(ink, 1))
        for values, fill in ((bridged, self.palette().color(QPalette.ColorRole.Base)), (seen, ink)):
            painter.setBrush(fill)
            for x, y in zip(xs.tolist(), values.tolist()):
                if np.isfinite(y):
                    painter.drawEllipse(QPointF(x, y), radius, radius)


def _from_0_to_1(values: Array) -> Array:
    seen = values[np.isfinite(values)]
    return (values - seen.min()) / (np.ptp(seen) or 1) if len(seen) else values


def _name_bands(painter: QPainter, line: Line, box: QRectF) -> None:
    """Each by name or, if undated, by number where that fits; else the line's name or ends."""
    width, flags = painter.fontMetrics().horizontalAdvance, Qt.AlignmentFlag
    step = box.width() / len(line.bands)
    numbers = [str(band + 1) for band in line.bands]
    choices = [line.ticks] if DATE.match(line.ticks[0]) else [line.ticks, numbers]
    fitting = [one for one in choices if max(map(width, one)) + 2 <= step]
    if line.name:
        name = painter.fontMetrics().elidedText(
            line.name, Qt.TextElideMode.ElideLeft, int(box.width())
        )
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
    painter.drawPolygon(_line(np.r_[xs, xs[::-1]], np.r_[low, high[::-1]]))


def _line(xs: Array, ys: Array) -> QPolygonF:
    known = np.isfinite(ys)
    return QPolygonF([QPointF(x, y) for x, y in zip(xs[known].tolist(), ys[known].tolist())])


def _faint(colour: QColor, opacity: float) -> QColor:
    faint = QColor(colour)
    faint.setAlphaF(opacity)
    return faint
