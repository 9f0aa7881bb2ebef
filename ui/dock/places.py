"""Between points on the canvas and pixels of a result, and pictures of places."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterable

import numpy as np
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsCsException,
    QgsMapRendererSequentialJob,
    QgsMapSettings,
    QgsPointXY,
    QgsProject,
    QgsRasterLayer,
    QgsRectangle,
    QgsReferencedPointXY,
)
from qgis.gui import QgsMapCanvas
from qgis.PyQt.QtCore import QObject, QSize, Qt, QTimer
from qgis.PyQt.QtGui import QColor

from ...uq_core.raster.grid import Grid
from .widgets import Chip

#: Column and row.
Place = tuple[int, int]

_CORNERS = ((0, 0), (1, 0), (1, 1), (0, 1))
_NEIGHBOURS = ((1, 0), (-1, 0), (0, 1), (0, -1))


class Places:
    def __init__(self, canvas: QgsMapCanvas, layer: QgsRasterLayer, grid: Grid) -> None:
        self._settings, self._layer, self._grid = canvas.mapSettings(), layer, grid

    def contains(self, place: Place) -> bool:
        return 0 <= place[0] < self._grid.width and 0 <= place[1] < self._grid.height

    def under(self, point: QgsReferencedPointXY) -> Place:
        """(-1, -1) for a point that has no place in the layer's CRS."""
        try:
            transform = QgsCoordinateTransform(
                point.crs(), self._layer.crs(), QgsProject.instance()
            )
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
        return self._settings.layerToMapCoordinates(self._layer, self.in_layer(column, row))

    def centre(self, place: Place) -> QgsPointXY:
        return self.on_canvas(place[0] + 0.5, place[1] + 0.5)

    def corners(self, place: Place) -> list[QgsPointXY]:
        return [self.on_canvas(place[0] + right, place[1] + down) for right, down in _CORNERS]

    def screen_size(self, place: Place) -> float:
        """The length of a pixel's side on the screen."""
        corners = self.corners(place)
        return float(corners[0].distance(corners[1]) / self._settings.mapUnitsPerPixel())

    def beside(self, place: Place, right: int, down: int) -> Place:
        """The neighbour that lies that way on the screen, however the raster is turned."""

        def reach(neighbour: Place) -> float:
            spot = self._settings.mapToPixel().transform(self.on_canvas(*neighbour))
            return float(spot.x() * right + spot.y() * down)

        return max(((place[0] + x, place[1] + y) for x, y in _NEIGHBOURS), key=reach)


def look_at(canvas: QgsMapCanvas, places: Places, place: Place, least: float) -> None:
    """Centre on a pixel, and zoom in if it takes fewer than `least` points of the screen."""
    size = places.screen_size(place)
    canvas.setCenter(places.centre(place))
    if 0 < size < least:
        canvas.zoomByFactor(size / least)
    canvas.refresh()


class ChipPainter(QObject):
    """One at a time, so that a slow layer never holds up the dock."""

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
