"""The canvas while a point is labelled: the imagery alone, and the point's pixel outlined."""

from __future__ import annotations

from contextlib import suppress

from qgis.core import QgsCsException, QgsReferencedPointXY, QgsReferencedRectangle
from qgis.utils import iface

from ....uq_core.analysis.class_profiles import images_of
from ....uq_core.errors import PixelUQError
from .. import hiding
from ..current import CurrentRun
from ..dates import Dates
from ..places import Marks, in_crs
from ..runs import Run
from .maps import LabelledMap

# In points of the screen.
_LEAST_PIXEL_SIZE = 12
_RING_SIZE = 64
_COLOUR = "#ffe600"


class View:
    def __init__(self, current: CurrentRun, marks: Marks, dates: Dates) -> None:
        self._current, self._marks, self._dates = current, marks, dates
        self._shown: QgsReferencedPointXY | None = None
        self._overview = QgsReferencedRectangle()

    def show(self, point: QgsReferencedPointXY, points_id: str, mapped: LabelledMap) -> None:
        """It zooms in on the first point. After that the zoom is the user's."""
        self._marks.clear()
        canvas, places, is_first = iface.mapCanvas(), mapped.places, self._shown is None
        crs = canvas.mapSettings().destinationCrs()
        is_new, self._shown = is_first or point != self._shown, point
        hiding.hide({*self._current.result_ids(), points_id, mapped.layer_id})
        if is_first:
            self._overview = QgsReferencedRectangle(canvas.extent(), crs)
        if is_first and places and not mapped.is_foreign:
            self._require_imagery(self._current.run)
        if places and places.contains(place := places.under(point)):
            if is_new:
                places.look_at(place, _LEAST_PIXEL_SIZE if is_first else 0)
            self._marks.add(places.corners(place), _COLOUR, _RING_SIZE)
            self._dates.show_place(places, place)
            return
        self._dates.hide()
        if (spot := in_crs(point, crs)) is not None:
            if is_new:
                canvas.setCenter(spot)
                canvas.refresh()
            self._marks.add([spot] * 4, _COLOUR)

    def step_back(self) -> None:
        """To the view that the user had before the first point."""
        if self._shown is not None:
            with suppress(QgsCsException):
                iface.mapCanvas().setReferencedExtent(self._overview)
            iface.mapCanvas().refresh()
        self.clear()

    def clear(self) -> None:
        self._marks.clear()
        self._dates.hide()
        self._shown = None
        hiding.restore()

    def _require_imagery(self, run: Run) -> None:
        """Show the run's image, if nothing else is left to look at."""
        current = self._current
        if run.imported_files or set(current.imagery()) & set(current.root.checkedLayers()):
            return
        with suppress(PixelUQError):
            for tile, _ in run.result.tiles:
                image = images_of(tile, current.whereabouts())[0]
                hiding.reveal(current.add_imagery(image).id())
