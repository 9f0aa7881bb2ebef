"""Both dates of a map of change side by side, and the key that flips the canvas between them."""

from __future__ import annotations

from contextlib import suppress
from functools import partial

from qgis.core import QgsRasterLayer
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QGridLayout, QLabel, QWidget

from ...uq_core import PixelUQError, Raster
from ...uq_core.analysis.class_profiles import images_of
from ..toolbox.layer_tree import hide, restore_hidden, reveal
from ..toolbox.recipes import Recipe
from .places import Chip, Place, Places
from .runs import CurrentRun
from .widgets import button, row

_TITLES = "Before", "After"
_CHIP_LINES = 8
_CHIP_PIXELS = 31


class Dates(QWidget):
    """A place's picture on each date. For any other map it is hidden, and its key is free."""

    def __init__(self, current: CurrentRun, offers_map: bool) -> None:
        super().__init__(visible=False)
        self._current, self._map_id, self._images = current, "", list[Raster]()
        tip = "Click to show this date on the canvas."
        self.chips = [Chip(_CHIP_LINES, tip, partial(self._show_date, date)) for date in (0, 1)]
        self.captions = [QLabel(), QLabel()]
        tip = "Show the other date on the canvas. The key is /."
        self.flip = button("Flip Dates   /", tip, lambda: self._show_date(int(self._date() == 0)))
        self.flip.setShortcut("/")
        self.back = button("Show the Map", "", lambda: self._show_date(None))
        grid = QGridLayout(self, spacing=3)
        grid.setContentsMargins(0, 0, 0, 0)
        for date, (chip, caption) in enumerate(zip(self.chips, self.captions)):
            grid.addWidget(caption, 0, date, Qt.AlignmentFlag.AlignHCenter)
            grid.addWidget(chip, 1, date, Qt.AlignmentFlag.AlignHCenter)
        grid.addWidget(row(self.flip, self.back), 2, 0, 1, 2)
        self.back.setVisible(offers_map)

    def show_place(self, places: Places, place: Place) -> None:
        """A pixel of a map, if that is one of two dates."""
        if places.layer.id() != self._map_id or not self._images:
            self._map_id, self._images = places.layer.id(), _dates_of(self._current, places.layer)
        self.setVisible(bool(self._images))
        for chip, layer in zip(self.chips, map(self._current.layer_of, self._images)):
            chip.show_picture(places.picture(layer, place, _CHIP_PIXELS))
        self._mark_shown()

    def _date(self) -> int | None:
        """Which date, 0 or 1, is the topmost raster in view; None if neither is."""
        checked = self._current.root.checkedLayers()
        top = next((one for one in self._current.rasters() if one in checked), None)
        dates = [self._current.layer_of(image) for image in self._images]
        return dates.index(top) if top in dates else None

    def _show_date(self, date: int | None) -> None:
        """Shows a date's image on the canvas. None brings back the map."""
        if date is None:
            restore_hidden()
        else:
            shown = self._current.add_imagery(self._images[date])
            rasters = self._current.rasters()
            hide([one.id() for one in rasters[: rasters.index(shown)]])
            reveal(shown.id())
        self._mark_shown()

    def _mark_shown(self) -> None:
        shown = self._date()
        self.back.setEnabled(shown is not None)
        for date, (caption, title) in enumerate(zip(self.captions, _TITLES)):
            caption.setText(f"<b>{title}, on the canvas</b>" if date == shown else title)


def _dates_of(current: CurrentRun, layer: QgsRasterLayer) -> list[Raster]:
    """The two images behind a map of change, or behind the maps that transitions were made from."""

    def images(*maps: QgsRasterLayer, of_change: bool) -> list[Raster]:
        return [
            image
            for run in map(current.run_of, maps)
            if run and run.result.model.compares_dates == of_change
            for image in images_of(run.result, current.whereabouts(run))[: 2 if of_change else 1]
        ]

    recipe, found = Recipe.of_layer(layer), []
    with suppress(PixelUQError):
        found = images(layer, *recipe.layers("CHANGE"), of_change=True)
        if not found and recipe.algorithm == "transitions":
            found = images(*recipe.layers("BEFORE", "AFTER"), of_change=False)
    return found if len(found) == len(_TITLES) else []
