"""Both dates of a map of change side by side, and the key that flips the canvas between them."""

from __future__ import annotations

from contextlib import suppress

from qgis.core import QgsRasterLayer
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QKeySequence
from qgis.PyQt.QtWidgets import QGridLayout, QLabel, QWidget

from ...uq_core.analysis.class_profiles import images_of
from ...uq_core.errors import PixelUQError
from ...uq_core.raster.spec import Raster
from ..toolbox.recipes import Recipe
from . import hiding
from .current import CurrentRun
from .places import ChipPainter, Place, Places
from .widgets import Chip, push_button

_TITLES = "Before", "After"
_CHIP_LINES = 8
_CHIP_PIXELS = 31


class Dates(QWidget):
    """It is hidden, and its key is free, unless a place on a map of two dates is on show."""

    def __init__(self, current: CurrentRun, offers_map: bool) -> None:
        super().__init__()
        self._current = current
        self.chips = [Chip(_CHIP_LINES * self.fontMetrics().height()) for _ in _TITLES]
        self.captions = [QLabel(title) for title in _TITLES]
        self._painters = [ChipPainter(self) for _ in _TITLES]
        self.flip = push_button(
            "Flip Dates   /", "Show the other date on the canvas. The key is /."
        )
        self.back = push_button("Show the Map")
        self.flip.setShortcut(QKeySequence("/"))
        self.flip.clicked.connect(lambda: self._put_on_canvas(1 if self._on_canvas() == 0 else 0))
        self.back.clicked.connect(lambda: self._put_on_canvas(None))
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(3)
        for date, (chip, caption) in enumerate(zip(self.chips, self.captions)):
            chip.setToolTip("Click to show this date on the canvas.")
            chip.clicked.connect(lambda _checked, at=date: self._put_on_canvas(at))
            grid.addWidget(caption, 0, date, Qt.AlignmentFlag.AlignHCenter)
            grid.addWidget(chip, 1, date, Qt.AlignmentFlag.AlignHCenter)
        grid.addWidget(self.flip, 2, 0, 1, 1 if offers_map else 2)
        grid.addWidget(self.back, 2, 1)
        self.back.setVisible(offers_map)
        self._map_id, self._images = "", list[Raster]()
        self._unlisted: dict[str, QgsRasterLayer] = {}
        self.hide()

    def show_place(self, places: Places, place: Place) -> None:
        """A pixel of a map, if that is one of two dates."""
        current, layer = self._current, places.layer
        if layer.id() != self._map_id or not self._images:
            self.clear()
            self._map_id, self._images, self._unlisted = layer.id(), _dates_of(current, layer), {}
        self.setVisible(bool(self._images))
        extent = places.around(place, _CHIP_PIXELS)
        for image, chip, painter in zip(self._images, self.chips, self._painters):
            painter.paint(current.drawable(image, self._unlisted), layer.crs(), [(chip, extent)])
        self._mark_shown()

    def clear(self) -> None:
        for painter in self._painters:
            painter.stop()
        self.hide()

    def _rasters(self) -> list[QgsRasterLayer]:
        """All of the project's, from the top down."""
        order = self._current.project.layerTreeRoot().layerOrder()
        return [one for one in order if isinstance(one, QgsRasterLayer)]

    def _on_canvas(self) -> int | None:
        """The date that is the topmost raster in view, if either is."""
        checked = self._current.project.layerTreeRoot().checkedLayers()
        top = [one for one in self._rasters() if one in checked][:1]
        dates = [self._current.layer_of(image) for image in self._images]
        return dates.index(top[0]) if top and top[0] in dates else None

    def _put_on_canvas(self, date: int | None) -> None:
        """None brings back the map."""
        if date is None:
            hiding.restore()
        else:
            self._current.update()
            shown = self._current.add_imagery(self._images[date])
            rasters = self._rasters()
            hiding.hide([one.id() for one in rasters[: rasters.index(shown)]])
            hiding.reveal(shown.id())
        self._mark_shown()

    def _mark_shown(self) -> None:
        shown = self._on_canvas()
        self.back.setEnabled(shown is not None)
        for date, (caption, title) in enumerate(zip(self.captions, _TITLES)):
            caption.setText(f"<b>{title}, on the canvas</b>" if date == shown else title)


def _dates_of(current: CurrentRun, layer: QgsRasterLayer) -> list[Raster]:
    """The two images behind a map of change, or behind the maps that transitions were made from."""

    def images(*maps: QgsRasterLayer, of_change: bool) -> list[Raster]:
        runs = [run for one in maps for run in current.runs if one.id() in run.layer_ids]
        return [
            image
            for run in runs
            if run.result.model.compares_dates == of_change
            for image in images_of(run.result, current.whereabouts(run))[: 2 if of_change else 1]
        ]

    recipe = Recipe.of_layer(layer)
    with suppress(PixelUQError):
        found = images(layer, *recipe.layers("CHANGE"), of_change=True)
        if not found and recipe.algorithm == "transitions":
            found = images(*recipe.layers("BEFORE", "AFTER"), of_change=False)
        return found if len(found) == len(_TITLES) else []
    return []
