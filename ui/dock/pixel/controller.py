"""Shows the marked pixel of the current run."""

from __future__ import annotations

from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from qgis.core import QgsPointXY, QgsReferencedPointXY
from qgis.gui import QgsMapCanvas

from ....uq_core.analysis.class_profiles import ClassProfiles, class_profiles_of
from ....uq_core.analysis.series import is_series
from ....uq_core.errors import PixelUQError, require_package
from ....uq_core.jobs.inspect import inspect
from ....uq_core.mapping.pixel import ClassPixel, Pixel
from ....uq_core.results.finding import SourceLost
from ....uq_core.results.result import Result
from ....uq_core.runtime.staging import Staging
from ...toolbox.recipes import faded_maps
from ..current import CurrentRun
from ..keeping import ask_for_file
from ..places import Marks, Places
from ..runs import Run
from ..tasks import Tasks, new_layer
from .tab import PixelTab

_NO_RESULT = "There is no PixelUQ result in this project yet. Make one, then click the map."
_REMOVED = "The layer that you were inspecting has been removed."
_HINT = "Click a pixel on the map. Arrow keys then step to its neighbours."
_FIGURES = "PNG image (*.png);;SVG drawing (*.svg);;PDF document (*.pdf)"
_TABLES = "CSV of the draws (*.csv)"


class PixelController:
    def __init__(
        self, tab: PixelTab, canvas: QgsMapCanvas, current: CurrentRun, tasks: Tasks
    ) -> None:
        self._tab, self._canvas, self._current, self._tasks = tab, canvas, current, tasks
        self._run_key, self._layer_ids = "", set[str]()
        self._point: QgsReferencedPointXY | None = None
        self.shown: Pixel | None = None
        self._pinned: Pixel | None = None
        self._marks = Marks(canvas)
        self._lost = ""
        self._profiled: Result | None = None
        self._class_profiles: ClassProfiles | None = None
        tab.pin.triggered.connect(self._pin)
        tab.locate.clicked.connect(lambda: current.locate(self._lost))
        tab.fade_entropy.triggered.connect(lambda: self._fade("ENTROPY"))
        tab.fade_std.triggered.connect(lambda: self._fade("STD"))
        tab.save_figure.triggered.connect(lambda: self._save(_FIGURES, _TABLES))
        tab.save_draws.triggered.connect(lambda: self._save(_TABLES, _FIGURES))

    def refresh(self) -> None:
        """Show the marked place in the current run, or say why not."""
        self.leave()
        self.shown = None
        tab, run = self._tab, self._current.run
        removed = self._layer_ids and not self._layer_ids & self._current.result_ids()
        if removed:
            self._point = None
        if run is None or run.key != self._run_key:
            self._pinned = None
            tab.pin.setChecked(False)
        self._run_key, self._layer_ids = (run.key, run.layer_ids) if run else ("", set())
        loaded = run.layers.keys() if run else set()
        tab.fade_entropy.setEnabled(loaded >= {"CATEGORY", "ENTROPY"})
        tab.fade_std.setEnabled(loaded >= {"CATEGORY", "STD"})
        preamble = f"{_REMOVED} " if removed else ""
        try:
            require_package("scipy", "PixelUQ")
            tab.plot.prepare()
            if run is None:
                tab.show_message(preamble + _NO_RESULT, tab.classify)
            elif self._point is None:
                tab.show_message(run.problem or preamble + _HINT)
            else:
                self._inspect(run)
        except SourceLost as error:
            self._lost = error.name
            tab.show_message(str(error), tab.locate)
        except PixelUQError as error:
            tab.show_message(str(error))

    def leave(self) -> None:
        self._marks.clear()

    def mark(self, point: QgsPointXY) -> None:
        self._point = QgsReferencedPointXY(point, self._canvas.mapSettings().destinationCrs())
        self._layer_ids = set()

    def step(self, right: int, down: int) -> None:
        run = self._current.update()
        if run is not None and not run.problem and self._point is not None:
            places = Places(self._canvas, run.layer, run.result.grid)
            place = places.beside(places.under(self._point), right, down)
            if places.contains(place):
                self.mark(places.centre(place))
                self.refresh()

    def _inspect(self, run: Run) -> None:
        places = Places(self._canvas, run.layer, run.result.grid)
        place = places.under(self._point)
        if self._pinned:
            self._marks.add(places.corners((self._pinned.column, self._pinned.row)), "#ff3030")
        if places.contains(place):
            self._marks.add(places.corners(place), "white")
        pixel = inspect(run.result, *place, self._current.whereabouts(run))
        self.shown = replace(pixel, restyled=run.legend())
        centre, crs = places.in_layer(place[0] + 0.5, place[1] + 0.5), run.layer.crs()
        digits = 6 if crs.isGeographic() else 2
        where = f"{centre.x():.{digits}f}, {centre.y():.{digits}f} {crs.authid()}"
        self._tab.show_pixel(self.shown, self._pinned, where)
        if is_series(pixel.model):
            self._show_series(run, self.shown)
        self._tab.dates.show_place(places, place)

    def _show_series(self, run: Run, pixel: Pixel) -> None:
        """The pixel's values show at once, and its category's range once that has been read."""
        if run.result is not self._profiled:
            self._profiled, self._class_profiles = run.result, None
            if isinstance(pixel, ClassPixel) and "CATEGORY" in run.layers:
                work = partial(class_profiles_of, run.result, self._current.whereabouts(run))
                self._tasks.call(work, partial(self._keep_class_profiles, run.result))
        usual = None
        if self._class_profiles:
            code = pixel.model.legend.codes[int(pixel.measures["category"])]
            usual = self._class_profiles.by_code[code].quartiles
        self._tab.show_series(pixel, usual)

    def _keep_class_profiles(self, result: Result, reading: Future[ClassProfiles]) -> None:
        if result is self._profiled:
            with suppress(PixelUQError):  # the series stands without them
                self._class_profiles = reading.result()
                self._current.touch()

    def _pin(self, pinning: bool) -> None:
        self._pinned = self.shown if pinning else None
        self._current.changed.emit()

    def _fade(self, output: str) -> None:
        """Add the faded map, and remove an earlier one of the same map and measure."""
        if (run := self._current.update()) is None:
            return
        project, category = self._current.project, run.layers["CATEGORY"].id()

        def drop_earlier(_results: Any) -> None:
            faded = faded_maps(project, project.mapLayer(category))
            names = {one.name() for one in faded if one.id() not in before}
            namesakes = {one.id() for one in faded if one.name() in names}
            project.removeMapLayers(list(namesakes & before))

        before = set(project.mapLayers())
        inputs = {"CATEGORY": category, "UNCERTAINTY": run.layers[output].id()}
        self._tasks.run("Fading", "overlay", {**inputs, "OUTPUT": new_layer()}, drop_earlier)

    def _save(self, *filters: str) -> None:
        if (pixel := self.shown) is None:
            return
        start = Path(self._current.project.homePath(), f"pixel_{pixel.column}_{pixel.row}")
        with self._tasks.warning():
            if (file := ask_for_file(self._tab, "Save", start, ";;".join(filters))) is None:
                return
            kind, plot = file.suffix[1:].lower(), self._tab.plot
            content = pixel.table().to_csv().encode() if kind == "csv" else plot.exported(kind)
            with Staging({"file": file}, (), ["file"]) as staging:
                staging.write_bytes(staging.targets["file"], content)
                staging.commit()
