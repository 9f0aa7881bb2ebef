"""Between points on the canvas and pixels of a result, and marks and pictures of places."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterable

import numpy as np
from qgis.core import (
    QgsCoordinateReferenceSystem,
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
    QgsWkbTypes,
)
from qgis.gui import QgsMapCanvas, QgsRubberBand, QgsVertexMarker
from qgis.PyQt.QtCore import QObject, QSize, Qt, QTimer
from qgis.PyQt.QtGui import QColor

from ...uq_core.raster.grid import Grid
from .widgets import Chip

#: Column and row.
Place = tuple[int, int]

_CORNERS = ((0, 0), (1, 0), (1, 1), (0, 1))
_NEIGHBOURS = ((1, 0), (-1, 0), (0, 1), (0, -1))


class Places:
    """The pixels of a layer on the canvas."""

    def __init__(self, canvas: QgsMapCanvas, layer: QgsRasterLayer, grid: Grid) -> None:
        self._canvas, self._settings = canvas, canvas.mapSettings()
        self.layer, self._grid = layer, grid

    def contains(self, place: Place) -> bool:
        return 0 <= place[0] < self._grid.width and 0 <= place[1] < self._grid.height

    def under(self, point: QgsReferencedPointXY) -> Place:
        """(-1, -1) for a point that has no place in the layer's CRS."""
        transform = QgsCoordinateTransform(point.crs(), self.layer.crs(), QgsProject.instance())
        try:
            point = transform.transform(QgsPointXY(point))
        except QgsCsException:
            return -1, -1
        [pixel] = np.nan_to_num(
            self._grid.to_pixel(np.array([[point.x(), point.y()]])), nan=-1, posinf=-1, neginf=-1
        )
        return math.floor(pixel[0]), math.floor(pixel[1])

    def in_layer(self, column: float, row: float) -> QgsPointXY:
        return QgsPointXY(*self._grid.to_map(np.array([[column, row]], float))[0].tolist())

    def on_canvas(self, column: float, row: float) -> QgsPointXY:
        return self._settings.layerToMapCoordinates(self.layer, self.in_layer(column, row))

    def centre(self, place: Place) -> QgsPointXY:
        return self.on_canvas(place[0] + 0.5, place[1] + 0.5)

    def corners(self, place: Place) -> list[QgsPointXY]:
        return [self.on_canvas(place[0] + right, place[1] + down) for right, down in _CORNERS]

    def around(self, place: Place, pixels: int) -> QgsRectangle:
        """A square in the layer's CRS, with sides of so many pixels."""
        centre = self.in_layer(place[0] + 0.5, place[1] + 0.5)
        side = pixels * centre.distance(self.in_layer(place[0] + 1.5, place[1] + 0.5))
        return QgsRectangle.fromCenterAndSize(centre, side, side)

    def beside(self, place: Place, right: int, down: int) -> Place:
        """The neighbour that lies that way on the screen, however the raster is turned."""

        def reach(neighbour: Place) -> float:
            spot = self._settings.mapToPixel().transform(self.on_canvas(*neighbour))
            return float(spot.x() * right + spot.y() * down)

        return max(((place[0] + x, place[1] + y) for x, y in _NEIGHBOURS), key=reach)

    def look_at(self, place: Place, least: float) -> None:
        """Centre on a pixel, and zoom in if it takes fewer than `least` points of the screen."""
        corners = self.corners(place)
        size = corners[0].distance(corners[1]) / self._settings.mapUnitsPerPixel()
        self._canvas.setCenter(self.centre(place))
        if 0 < size < least:
            self._canvas.zoomByFactor(size / least)
        self._canvas.refresh()


class Marks:
    """Outlines of pixels, each in a ring that shows when zoomed out; light on dark, for any map."""

    def __init__(self, canvas: QgsMapCanvas) -> None:
        self._canvas = canvas
        self._items: list[QgsRubberBand | QgsVertexMarker] = []

    def add(self, corners: list[QgsPointXY], colour: str, ring_size: int = 22) -> None:
        outline = QgsRubberBand(self._canvas, QgsWkbTypes.GeometryType.PolygonGeometry)
        outline.setToGeometry(QgsGeometry.fromPolygonXY([corners]), None)
        outline.setStrokeColor(QColor(colour))
        outline.setSecondaryStrokeColor(QColor("black"))
        outline.setFillColor(QColor(0, 0, 0, 0))
        self._items.append(outline)
        for ink, width in (("black", 5), (colour, 2)):
            ring = QgsVertexMarker(self._canvas)
            ring.setCenter(corners[0] + (corners[2] - corners[0]) / 2)
            ring.setIconType(QgsVertexMarker.IconType.ICON_CIRCLE)
            ring.setIconSize(ring_size)
            ring.setPenWidth(width)
            ring.setColor(QColor(ink))
            self._items.append(ring)

    def clear(self) -> None:
        while self._items:
            self._canvas.scene().removeItem(self._items.pop())


class ChipPainter(QObject):
    """Renders chips one at a time, so that a slow layer never holds up the dock."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._waiting: deque[tuple[Chip, QgsRectangle]] = deque()
        self._settings = QgsMapSettings()
        self._job: QgsMapRendererSequentialJob | None = None
        self._done = QTimer(self)
        self._done.setSingleShot(True)
        self._done.timeout.connect(self._take)

    def paint(
        self,
        layer: QgsRasterLayer,
        crs: QgsCoordinateReferenceSystem,
        chips: Iterable[tuple[Chip, QgsRectangle]],
    ) -> None:
        self.stop()
        self._settings.setLayers([layer])
        self._settings.setDestinationCrs(crs)
        self._settings.setTransformContext(QgsProject.instance().transformContext())
        self._settings.setBackgroundColor(QColor(Qt.GlobalColor.transparent))
        self._waiting.extend(chips)
        self._start()

    def stop(self) -> None:
        self._waiting.clear()
        if self._job is not None:
            self._job.cancel()
        self._job = None
        self._done.stop()

    def _start(self) -> None:
        self._job = None
        if self._waiting:
            chip, extent = self._waiting[0]
            side = round(chip.width() * chip.devicePixelRatioF())
            self._settings.setOutputSize(QSize(side, side))
            self._settings.setExtent(extent)
            self._job = QgsMapRendererSequentialJob(self._settings)
            # Not at once: a job must not be dropped inside its own signal.
            self._job.finished.connect(self._done.start)
            self._job.start()

    def _take(self) -> None:
        if self._job is not None:
            self._waiting.popleft()[0].set_image(self._job.renderedImage())
            self._start()
