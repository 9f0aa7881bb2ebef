"""The canvas while a point is labelled: the imagery alone, and the point's pixel outlined."""

from __future__ import annotations

from contextlib import suppress

from qgis.core import (
    QgsCoordinateTransform,
    QgsCsException,
    QgsReferencedPointXY,
    QgsReferencedRectangle,
)
from qgis.gui import QgsMapCanvas

from ....uq_core.analysis.class_profiles import images_of
from ....uq_core.errors import PixelUQError
from .. import hiding
from ..current import CurrentRun
from ..dates import Dates
from ..places import Marks, Places
from ..runs import Run
from .maps import LabelledMap

# In points of the screen.
_LEAST_PIXEL_SIZE = 12
_RING_SIZE = 64
_COLOUR = "#ffe600"


class View:
    def __init__(self, canvas: QgsMapCanvas, current: CurrentRun, dates: Dates) -> None:
        self._canvas, self._current, self._dates = canvas, current, dates
        self._marks = Marks(canvas)
        self._shown: QgsReferencedPointXY | None = None
        self._overview = QgsReferencedRectangle()

    def show(self, point: QgsReferencedPointXY, points_id: str, mapped: LabelledMap | None) -> None:
        """It zooms in on the first point. After that the zoom is the user's."""
        self._marks.clear()
        canvas, is_first = self._canvas, self._shown is None
        is_new, self._shown = is_first or point != self._shown, point
        hiding.hide({*self._current.result_ids(), points_id, mapped.layer.id() if mapped else ""})
        if is_first:
            self._overview = QgsReferencedRectangle(
                canvas.extent(), canvas.mapSettings().destinationCrs()
            )
        if is_first and mapped and mapped.run and not mapped.run.imported_files:
            self._require_imagery(mapped.run)
        places = Places(canvas, mapped.layer, mapped.grid) if mapped else None
        if places and places.contains(place := places.under(point)):
            if is_new:
                places.look_at(place, _LEAST_PIXEL_SIZE if is_first else 0)
            self._marks.add(places.corners(place), _COLOUR, _RING_SIZE)
            self._dates.show_place(places, place)
            return
        self._dates.clear()
        with suppress(QgsCsException):
            crs = canvas.mapSettings().destinationCrs()
            spot = QgsCoordinateTransform(point.crs(), crs, self._current.project).transform(point)
            if is_new:
                canvas.setCenter(spot)
                canvas.refresh()
            self._marks.add([spot] * 4, _COLOUR)

    def step_back(self) -> None:
        """To the view that the user had before the first point."""
        if self._shown is not None:
            with suppress(QgsCsException):
                self._canvas.setReferencedExtent(self._overview)
            self._canvas.refresh()
        self.clear()

    def clear(self) -> None:
        self._marks.clear()
        self._dates.clear()
        self._shown = None
        hiding.restore()

    def _require_imagery(self, run: Run) -> None:
        """Show the run's image, if nothing else is left to look at."""
        current = self._current
        root = current.project.layerTreeRoot()
        if any(root.findLayer(layer.id()).isVisible() for layer in current.imagery()):
            return
        with suppress(PixelUQError):
            for tile, _ in run.result.tiles:
                image = images_of(tile, current.whereabouts(run))[0]
                hiding.reveal(current.add_imagery(image).id())
