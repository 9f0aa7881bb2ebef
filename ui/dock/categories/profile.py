"""A category's band values, drawn over those of the others."""

from __future__ import annotations

import html
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from qgis.PyQt.QtCore import QPointF, QRectF, Qt
from qgis.PyQt.QtGui import QColor, QPainter, QPalette, QPen, QPolygonF
from qgis.PyQt.QtWidgets import QSizePolicy, QWidget

from ....uq_core.arrays import Array
from ....uq_core.wording import short_number

_MARGIN = 4
_MOST_LISTED_BANDS = 24


@dataclass(frozen=True, eq=False)
class Profiles:
    """Attributes:
    sources: the names of each source's bands. Each source has a scale of its own.
    quartiles: (categories, 3, bands).
    """

    sources: Sequence[Sequence[str]]
    quartiles: Array

    @property
    def bands(self) -> list[str]:
        return [band for source in self.sources for band in source]

    def stretches(self) -> list[Array]:
        """The numbers of each source's bands."""
        ends = np.cumsum([len(source) for source in self.sources])
        return np.split(np.arange(ends[-1]), ends[:-1])

    def heights(self) -> Array:
        """The quartiles from 0 to 1."""
        heights = np.full(self.quartiles.shape, np.nan)
        for bands in self.stretches():
            values = self.quartiles[..., bands]
            if len(seen := values[np.isfinite(values)]):
                heights[..., bands] = (values - seen.min()) / (np.ptp(seen) or 1)
        return heights

    def describe(self, category: int) -> str:
        medians = self.quartiles[category, 1]
        lines = [
            f"{html.escape(band)}: {short_number(median)}"
            for band, median in zip(self.bands[:_MOST_LISTED_BANDS], medians)
            if np.isfinite(median)
        ]
        heading = "<b>Median of each band</b><br>The shade holds half of its pixels."
        return "<br>".join([heading, "Grey lines are the other categories.", *lines])


class Profile(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._profiles: Profiles | None = None
        self._category, self._colour = 0, QColor()
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)

    def show_profile(self, profiles: Profiles | None, category: int) -> None:
        self._profiles, self._category = profiles, category
        self.setToolTip(profiles.describe(category) if profiles else "")
        self.update()

    def set_colour(self, colour: str) -> None:
        self._colour = QColor(colour)
        self.update()

    def paintEvent(self, _event: Any) -> None:
        if self._profiles is None:
            return
        painter = QPainter(self)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        font = painter.font()
        font.setPixelSize(round(0.7 * self.fontInfo().pixelSize()))
        painter.setFont(font)
        ink = self.palette().color(QPalette.ColorRole.WindowText)
        bands = self._profiles.bands
        step = (self.width() - 2 * _MARGIN) / len(bands)
        xs = _MARGIN + step * (np.arange(len(bands)) + 0.5)
        floor = self.height() - painter.fontMetrics().height()
        ys = floor - 2 - self._profiles.heights() * (floor - 2 - _MARGIN)
        for stretch in self._profiles.stretches():
            # A single band is a short level line.
            ends = stretch if len(stretch) > 1 else stretch[[0, 0]]
            spots = xs[ends] + (0 if len(stretch) > 1 else np.array([-0.25, 0.25]) * step)
            self._draw_source(painter, spots, ys[..., ends], ink)
        painter.setPen(_faint(ink, 0.75))
        self._name_bands(painter, bands, floor)
        painter.end()

    def _draw_source(self, painter: QPainter, xs: Array, ys: Array, ink: QColor) -> None:
        painter.setPen(QPen(_faint(ink, 0.22), 1))
        for other in ys:
            painter.drawPolyline(_line(xs, other[1]))
        low, median, high = ys[self._category]
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(_faint(self._colour, 0.35))
        painter.drawPolygon(_line(np.r_[xs, xs[::-1]], np.r_[low, high[::-1]]))
        # The casing shows yellow on white, and navy on a dark theme.
        for colour, width in ((_faint(ink, 0.8), 3.4), (self._colour, 2.2)):
            pen = QPen(colour, width)
            pen.setCapStyle(Qt.PenCapStyle.RoundCap)
            pen.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
            painter.setPen(pen)
            painter.drawPolyline(_line(xs, median))

    def _name_bands(self, painter: QPainter, bands: list[str], top: float) -> None:
        """By name where that fits, else by number, else only some by number."""
        metrics, step = painter.fontMetrics(), (self.width() - 2 * _MARGIN) / len(bands)
        every = int(np.ceil(metrics.horizontalAdvance(f" {len(bands)}") / max(step, 0.01)))
        fits = max(map(metrics.horizontalAdvance, bands)) <= step
        for at in range(every // 2, len(bands), every):
            box = QRectF(_MARGIN + (at + 0.5) * step - 50, top, 100, metrics.height())
            painter.drawText(box, Qt.AlignmentFlag.AlignCenter, bands[at] if fits else str(at + 1))


def _line(xs: Array, ys: Array) -> QPolygonF:
    known = np.isfinite(ys)
    return QPolygonF([QPointF(x, y) for x, y in zip(xs[known].tolist(), ys[known].tolist())])


def _faint(colour: QColor, opacity: float) -> QColor:
    faint = QColor(colour)
    faint.setAlphaF(opacity)
    return faint
