"""Between points on the canvas and pixels of a map, and marks and pictures of places."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from qgis.core import (
    QgsCoordinateTransform,
    QgsCsException,
    QgsGeometry,
    QgsMapRendererSequentialJob,
    QgsMapSettings,
    QgsPointXY,
    QgsProject,
    QgsRasterLayer,
    QgsRectangle,
    QgsReferencedPointXY,
)
from qgis.gui import QgsRubberBand
from qgis.PyQt.QtCore import QRectF, Qt
from qgis.PyQt.QtGui import QColor, QImage, QPainter
from qgis.PyQt.QtWidgets import QAbstractButton
from qgis.utils import iface

from ...uq_core.raster.grid import Grid

#: Column and row.
Place = tuple[int, int]

_CORNERS = ((0, 0), (1, 0), (1, 1), (0, 1))
_NEIGHBOURS = ((1, 0), (-1, 0), (0, 1), (0, -1))
_TICK = 0.08


def in_crs(point: QgsReferencedPointXY, crs: Any) -> QgsPointXY | None:
    """The point in another CRS, or None if it has no place there."""
    try:
        point = QgsCoordinateTransform(point.crs(), crs, QgsProject.instance()).transform(point)
    except QgsCsException:
        return None
    return point if math.isfinite(point.x() + point.y()) else None


@dataclass(frozen=True)
class Places:
    """The pixels of a layer on the canvas."""

    layer: QgsRasterLayer
    grid: Grid

    def contains(self, place: Place) -> bool:
        return 0 <= place[0] < self.grid.width and 0 <= place[1] < self.grid.height

    def under(self, point: QgsReferencedPointXY) -> Place:
        if (spot := in_crs(point, self.layer.crs())) is None:
            return -1, -1
        [pixel] = np.nan_to_num(self.grid.to_pixel(np.array([[spot.x(), spot.y()]])), nan=-1)
        return math.floor(pixel[0]), math.floor(pixel[1])

    def in_layer(self, place: Place, within: tuple[float, float] = (0.5, 0.5)) -> QgsPointXY:
        return QgsPointXY(*self.grid.to_map(np.add([place], within, dtype=float))[0].tolist())

    def on_canvas(self, place: Place, within: tuple[float, float] = (0.5, 0.5)) -> QgsPointXY:
        settings = iface.mapCanvas().mapSettings()
        return settings.layerToMapCoordinates(self.layer, self.in_layer(place, within))

    def corners(self, place: Place) -> list[QgsPointXY]:
        return [self.on_canvas(place, corner) for corner in _CORNERS]

    def beside(self, place: Place, right: int, down: int) -> Place:
        """The neighbour that lies that way on the screen, however the raster is turned."""

        def reach(neighbour: Place) -> float:
            spot = iface.mapCanvas().getCoordinateTransform().transform(self.on_canvas(neighbour))
            return float(spot.x() * right + spot.y() * down)

        return max(((place[0] + x, place[1] + y) for x, y in _NEIGHBOURS), key=reach)

    def look_at(self, place: Place, least: float) -> None:
        """Centre on a pixel, and zoom in if it takes fewer than `least` points of the screen."""
        canvas, corners = iface.mapCanvas(), self.corners(place)
        size = corners[0].distance(corners[1]) / canvas.mapUnitsPerPixel()
        canvas.setCenter(self.on_canvas(place))
        if 0 < size < least:
            canvas.zoomByFactor(size / least)
        canvas.refresh()

    def picture(self, image: QgsRasterLayer, place: Place, pixels: int) -> QgsMapSettings:
        """What to render for a square around a place, with sides of so many pixels."""
        centre, settings = self.in_layer(place), QgsMapSettings()
        side = pixels * centre.distance(self.in_layer(place, (1.5, 0.5)))
        settings.setLayers([image])
        settings.setDestinationCrs(self.layer.crs())
        settings.setTransformContext(QgsProject.instance().transformContext())
        settings.setBackgroundColor(QColor("transparent"))
        settings.setExtent(QgsRectangle.fromCenterAndSize(centre, side, side))
        return settings


class Marks:
    """Outlines of pixels, each in a ring that shows when zoomed out; light on dark, for any map."""

    def __init__(self) -> None:
        self.items: list[QgsRubberBand] = []

    def add(self, corners: list[QgsPointXY], colour: str, ring_size: int = 22) -> None:
        centre = QgsGeometry.fromPointXY(corners[0] + (corners[2] - corners[0]) / 2)
        for shape, width in ((QgsGeometry.fromPolygonXY([corners]), 1), (centre, 2)):
            self.items.append(mark := QgsRubberBand(iface.mapCanvas()))
            mark.setStrokeColor(QColor(colour))
            mark.setSecondaryStrokeColor(QColor("black"))
            mark.setFillColor(QColor("transparent"))
            mark.setIconSize(ring_size)
            mark.setWidth(width)
            mark.setToGeometry(shape, None)

    def clear(self) -> None:
        while self.items:
            iface.mapCanvas().scene().removeItem(self.items.pop())


class Chip(QAbstractButton):
    """A picture of a place, with ticks that point at its middle pixel."""

    def __init__(self, lines: float, tip: str, command: Callable[[], None]) -> None:
        """`lines` is its side, in lines of text."""
        super().__init__(toolTip=tip, focusPolicy=Qt.FocusPolicy.NoFocus, clicked=lambda: command())
        self.setFixedSize(*[round(lines * self.fontMetrics().height())] * 2)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.show_picture(None)

    def show_picture(self, settings: QgsMapSettings | None) -> None:
        """Has a picture rendered in the background, once it is in view. None clears it."""
        self._wanted = settings
        self._job: Any = None
        if settings is None:
            self.image = QImage()
        self.update()

    def paintEvent(self, _event: Any) -> None:
        if self._wanted is not None:
            self._wanted.setOutputSize(self.size() * self.devicePixelRatioF())
            self._job, self._wanted = QgsMapRendererSequentialJob(self._wanted), None
            self._job.finished.connect(self.update)
            self._job.start()
        if self._job is not None and not self._job.isActive():
            self.image, self._job = self._job.renderedImage(), None
        tick = QRectF(_TICK * self.width(), -0.5, _TICK * self.width(), 1)
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(128, 128, 128, 60))
            painter.drawImage(QRectF(self.rect()), self.image)
            painter.translate(QRectF(self.rect()).center())
            for _ in range(0 if self.image.isNull() else 4):
                painter.fillRect(tick.adjusted(-1, -1, 1, 1), QColor(0, 0, 0, 110))
                painter.fillRect(tick, QColor("white"))
                painter.rotate(90)
