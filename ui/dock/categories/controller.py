"""Shows the current run's categories. Their names and colours live in the map layer's style."""

from __future__ import annotations

from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from qgis.core import QgsPointXY, QgsRasterLayer
from qgis.gui import QgsMapCanvas

from ....uq_core.analysis.class_profiles import SURROUNDINGS, ClassProfiles, class_profiles_of
from ....uq_core.analysis.series import lines_of
from ....uq_core.errors import PixelUQError
from ....uq_core.model.subject import Legend
from ....uq_core.raster.spec import Raster
from ....uq_core.results.finding import SourceLost
from ....uq_core.results.result import Result
from .. import hiding
from ..current import CurrentRun, Watch
from ..places import ChipPainter, Marks, Places
from ..profile import Profiles
from ..runs import Run
from ..tasks import Tasks, like_run
from .tab import CategoriesTab

_NO_RESULT = "There is no PixelUQ result in this project yet."
_NO_MAP = "This run has no map of categories in the project."
_PIXEL_POINTS = 4


class CategoriesController:
    def __init__(
        self, tab: CategoriesTab, canvas: QgsMapCanvas, current: CurrentRun, tasks: Tasks
    ) -> None:
        self._tab, self._canvas, self._current, self._tasks = tab, canvas, current, tasks
        self._painter = ChipPainter(tab)
        self._map_style = Watch(current.touch, "rendererChanged")
        self._image_style = Watch(self._restyle_chips, "rendererChanged", "styleChanged")
        #: The result whose class profiles are shown, or are being read.
        self._described: Result | None = None
        self.class_profiles: ClassProfiles | None = None
        self._lost: SourceLost | None = None
        self._pictured_id = self._chosen_id = ""
        self._unlisted: dict[str, QgsRasterLayer] = {}
        #: The layer on which one category shows alone, and that category's index.
        self._alone_on, self._alone = "", -1
        self._marks = Marks(canvas)
        tab.edited.connect(self._edit)
        tab.isolated.connect(self._isolate)
        tab.place_clicked.connect(self._go_to)
        tab.applied.connect(self._apply)
        tab.imagery.activated.connect(self._choose_imagery)
        tab.locate.clicked.connect(lambda: current.locate(self._lost.name if self._lost else ""))

    def refresh(self) -> None:
        run = self._current.run
        if run is None or run.layer.id() != self._alone_on:
            self._show_all()
        try:
            legend = run.legend() if run else None
        except PixelUQError as error:
            self._show_nothing(str(error))
            return
        if run is None or legend is None or "CATEGORY" not in run.layers:
            self._show_nothing(_NO_MAP if run else _NO_RESULT)
            return
        self._map_style.follow(run.layer)
        self._tab.show_legend(legend, run.result.model.legend, self._alone)
        if run.result is not self._described or self._lost:
            self._describe(run)
        elif self.class_profiles:
            self._draw_chips(run, self.class_profiles)

    def leave(self) -> None:
        self._show_all()
        self._marks.clear()
        self._map_style.follow(None)
        self._forget()

    def select_at(self, point: QgsPointXY) -> None:
        """Go to the name of the category that lies there."""
        if (run := self._run()) is not None:
            spot = self._canvas.mapSettings().mapToLayerCoordinates(run.layer, point)
            code, _ = run.layer.dataProvider().sample(spot, 1)
            with suppress(ValueError):
                self._tab.select(run.result.model.legend.codes.index(code))

    def _run(self) -> Run | None:
        """The run on show, if it is still there."""
        run = self._current.update()
        return run if run and not run.problem and run.result is self._described else None

    def _show_nothing(self, reason: str) -> None:
        self._forget()
        self._tab.show_message(reason)

    def _forget(self) -> None:
        self._painter.stop()
        self._image_style.follow(None)
        self._described = self.class_profiles = self._lost = None
        self._pictured_id, self._unlisted = "", {}

    def _describe(self, run: Run) -> None:
        self._forget()
        self._marks.clear()
        self._described = run.result
        self._tab.show_problem("")
        self._tab.show_class_profiles((), (), None)
        work = partial(class_profiles_of, run.result, self._current.whereabouts(run))
        self._tasks.call(work, partial(self._show_class_profiles, run.result))

    def _show_class_profiles(self, result: Result, reading: Future[ClassProfiles]) -> None:
        if result is not self._described or (run := self._run()) is None:
            return
        try:
            self.class_profiles = class_profiles = reading.result()
        except PixelUQError as error:
            self._lost = error if isinstance(error, SourceLost) else None
            self._tab.show_problem(str(error), can_locate=self._lost is not None)
            return
        each = class_profiles.by_code.values()
        profiles = Profiles(
            lines_of(result.model.sources), np.array([one.quartiles for one in each])
        )
        self._tab.show_class_profiles(
            [one.share for one in each], [len(one.places) for one in each], profiles
        )
        self._draw_chips(run, class_profiles)

    def _imagery(self, run: Run, image: Raster) -> list[QgsRasterLayer]:
        """The run's own image first, even if it is not in the project."""
        if run.imported_files and (others := self._current.imagery()):
            return others
        own = self._current.drawable(image, self._unlisted)
        return [own, *(layer for layer in self._current.imagery() if layer is not own)]

    def _draw_chips(self, run: Run, class_profiles: ClassProfiles) -> None:
        layers = self._imagery(run, class_profiles.image)
        layer = min(layers, key=lambda one: one.id() != self._chosen_id)
        self._tab.imagery.offer([one.name() for one in layers], layers.index(layer))
        if layer.id() == self._pictured_id:
            return
        self._pictured_id = layer.id()
        self._image_style.follow(layer)
        places = Places(self._canvas, run.layer, run.result.grid)
        chips = [
            (chip, places.around(place, SURROUNDINGS))
            for card, profile in zip(self._tab.cards, class_profiles.by_code.values())
            for chip, place in zip(card.chips, profile.places)
        ]
        self._painter.paint(layer, run.layer.crs(), chips)

    def _restyle_chips(self) -> None:
        self._pictured_id = ""
        self._current.touch()

    def _choose_imagery(self, index: int) -> None:
        if (run := self._run()) is not None and self.class_profiles:
            chosen = self._imagery(run, self.class_profiles.image)[index : index + 1]
            self._chosen_id = "".join(layer.id() for layer in chosen)
            self.refresh()

    def _edit(self, legend: Legend) -> None:
        if (run := self._run()) is not None:
            hiding.restyle(run.layer, legend, self._alone)
            self.refresh()

    def _isolate(self, index: int) -> None:
        self._show_all()
        if (run := self._run()) is not None and (legend := run.legend()) and index >= 0:
            self._alone_on, self._alone = run.layer.id(), index
            hiding.restyle(run.layer, legend, index)
            hiding.hide(self._current.result_ids() - {run.layer.id()})
            hiding.reveal(run.layer.id())
        self.refresh()

    def _show_all(self) -> None:
        if self._alone_on:
            self._alone_on, self._alone = "", -1
            hiding.restore()

    def _go_to(self, category: int, number: int) -> None:
        if (run := self._run()) is not None and self.class_profiles:
            place = list(self.class_profiles.by_code.values())[category].places[number]
            places = Places(self._canvas, run.layer, run.result.grid)
            places.look_at(place, _PIXEL_POINTS)
            self._marks.clear()
            self._marks.add(places.corners(place), "white")

    def _apply(self) -> None:
        if (run := self._run()) is None or (legend := run.legend()) is None:
            return
        if legend == run.result.model.legend:
            self._tasks.warn("Type a name for at least one category, then press Apply.")
            return
        self._show_all()
        escaped = (name.replace('"', '""') for name in legend.names)
        names = [f'{code}="{name}"' for code, name in zip(legend.codes, escaped)]
        parameters: dict[str, Any] = {"RESULT": run.layer.id(), "NAMES": names, **like_run(run)}
        self._tasks.run("Naming", "nameclasses", parameters, self._current.succeeding(run))
