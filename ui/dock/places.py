"""Between points on the canvas and pixels of a result."""

from __future__ import annotations

import math

import numpy as np
from qgis.core import (
    QgsCoordinateTransform,
    QgsCsException,
    QgsPointXY,
    QgsProject,
    QgsRasterLayer,
    QgsReferencedPointXY,
)
from qgis.gui import QgsMapCanvas

from ...uq_core.raster.grid import Grid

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
