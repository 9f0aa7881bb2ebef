"""Joins the dock, the map tool and the project."""

from __future__ import annotations

import html
from collections import defaultdict
from dataclasses import replace
from typing import Any

from qgis.core import QgsMapLayer, QgsPointXY, QgsProject, QgsReferencedPointXY
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QObject, Qt, QTimer
from qgis.PyQt.QtWidgets import QAction, QFileDialog

from ....uq_core.errors import PixelUQError
from ....uq_core.jobs.inspect import inspect
from ....uq_core.mapping.pixel import Pixel
from ....uq_core.raster.given import Raster
from ....uq_core.results.finding import Whereabouts
from ....uq_core.results.sources import SourceLost
from ...layers import rasters_at_hand, remember_sources
from ..dock import Dock
from ..places import Places
from ..runs import Run, Runs
from ..tool import ArrowKeys, Mark, PixelTool
from . import exports
from .facts import facts

_NO_RESULT = "There is no PixelUQ result in this project yet. Make one, then click the map."
_REMOVED = "The layer that you were inspecting has been removed."
_HINT = "Click a pixel on the map. Arrow keys then step to its neighbours."


class Inspector(QObject):
    def __init__(self, iface: Any, action: QAction, classify: QAction) -> None:
        super().__init__()
        self._iface, self._canvas, self._action = iface, iface.mapCanvas(), action
        self._project = QgsProject.instance()
        self._runs = Runs(self._project)
        #: The run that the user picked in the selector, and the one on show.
        self._chosen = self._shown = ""
        self._shown_ids: set[str] = set()
        self._point: QgsReferencedPointXY | None = None
        self.pixel: Pixel | None = None
        self._pinned: Pixel | None = None
        self._marks: list[Mark] = []
        self._located: dict[str, list[Raster]] = defaultdict(list)
        self._lost = ""
        self._fading: exports.Fading | None = None

        self.dock = Dock(iface.mainWindow())
        self._keys = ArrowKeys(self)
        self.dock.plot.installEventFilter(self._keys)
        self.tool = PixelTool(self._canvas, self._keys)
        self.tool.setAction(action)
        # Layers come and go in bursts, and enter the layer tree after their signal.
        self._soon = QTimer(self)
        self._soon.setSingleShot(True)
        self._connect(classify)
        iface.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, self.dock)
        iface.mainWindow().resizeDocks(
            [self.dock],
            [58 * self.dock.fontMetrics().averageCharWidth()],
            Qt.Orientation.Horizontal,
        )

    def activate(self) -> None:
        self.dock.setUserVisible(True)
        self._canvas.setMapTool(self.tool)
        self._action.setChecked(True)
        self.refresh()

    def dispose(self) -> None:
        if self._fading is not None:
            self._fading.stop()
        for signal in self._outside_signals():
            signal.disconnect(self._refresh_soon)
        self._iface.currentLayerChanged.disconnect(self._follow_layer)
        self._disarm()
        self._iface.removeDockWidget(self.dock)
        for owned in (self.tool, self.dock, self):
            sip.delete(owned)

    def refresh(self) -> None:
        """Show the marked place in the current result, or say why not."""
        self._unmark()
        self.pixel = None
        runs = self._runs.scan()
        run = self._current(runs)
        removed = self._shown_ids and not any(one.layer_ids & self._shown_ids for one in runs)
        if removed:
            self._point = None
        if run is None or run.key != self._shown:
            self._pinned = None
            self.dock.pin.setChecked(False)
        self._shown, self._shown_ids = (run.key, run.layer_ids) if run else ("", set())
        self.dock.list_results([one.layer.name() for one in runs], runs.index(run) if run else -1)
        loaded = run.layers.keys() if run else set()
        self.dock.fade_entropy.setEnabled(loaded >= {"CATEGORY", "ENTROPY"})
        self.dock.fade_std.setEnabled(loaded >= {"CATEGORY", "STD"})
        preamble = f"{_REMOVED} " if removed else ""
        if run is None:
            self.dock.show_message(preamble + _NO_RESULT, self.dock.classify)
        elif self._point is None:
            self.dock.show_message(run.problem or preamble + _HINT)
        else:
            try:
                self._inspect(run)
            except SourceLost as error:
                self._lost = error.name
                self.dock.show_message(str(error), self.dock.locate)
            except PixelUQError as error:
                self.dock.show_message(str(error))

    def click(self, point: QgsPointXY) -> None:
        self._point = QgsReferencedPointXY(point, self._canvas.mapSettings().destinationCrs())
        self.refresh()

    def _current(self, runs: list[Run]) -> Run | None:
        active = self._iface.activeLayer()
        active_id = active.id() if active is not None else ""
        return min(
            runs,
            key=lambda run: (run.key != self._chosen, active_id not in run.layer_ids),
            default=None,
        )

    def _inspect(self, run: Run) -> None:
        places = Places(self._canvas, run.layer, run.result.grid)
        place = places.under(self._point)
        if self._pinned:
            self._marks.append(
                Mark(
                    self._canvas, places.corners((self._pinned.column, self._pinned.row)), "#ff3030"
                )
            )
        if places.contains(place):
            self._marks.append(Mark(self._canvas, places.corners(place), "white"))
        whereabouts = Whereabouts(
            self._located[run.key], rasters_at_hand(self._project.mapLayers().values())
        )
        pixel = inspect(run.result, *place, whereabouts)
        self.pixel = replace(pixel, restyled=run.legend())
        centre = places.in_layer(place[0] + 0.5, place[1] + 0.5)
        self.dock.show_pixel(
            self.pixel, self._pinned, facts(self.pixel, self._pinned, centre, run.layer.crs())
        )

    def _step(self, right: int, down: int) -> None:
        run = self._current(self._runs.scan())
        if run is not None and not run.problem and self._point is not None:
            places = Places(self._canvas, run.layer, run.result.grid)
            column, row = place = places.beside(places.under(self._point), right, down)
            if places.contains(place):
                self.click(places.on_canvas(column + 0.5, row + 0.5))

    def _pin(self, pinning: bool) -> None:
        self._pinned = self.pixel if pinning else None
        self.refresh()

    def _choose(self, index: int) -> None:
        self._chosen = "".join(run.key for run in self._runs.scan()[index : index + 1])
        self.refresh()

    def _follow_layer(self, layer: QgsMapLayer | None) -> None:
        if layer is not None and self.dock.isVisible():
            if any(layer.id() in run.layer_ids for run in self._runs.scan()):
                self._chosen = ""
            self._refresh_soon()

    def _locate(self) -> None:
        path, _ = QFileDialog.getOpenFileName(
            self.dock, f"Locate {self._lost}".strip(), self._project.homePath()
        )
        if path:
            self._located[self._shown].insert(0, Raster(path))
            remember_sources([Raster(path)])
            self.refresh()

    def _fade(self, output: str) -> None:
        run = self._current(self._runs.scan())
        if run is not None and not (self._fading is not None and self._fading.running):
            self._chosen = run.key
            self._fading = exports.Fading(run.layers["CATEGORY"], run.layers[output], self._warn)

    def _save(self, filters: str) -> None:
        if (pixel := self.pixel) is None:
            return

        def content(kind: str) -> bytes:
            return (
                pixel.table().to_csv().encode() if kind == "csv" else self.dock.plot.exported(kind)
            )

        try:
            exports.save(self.dock, f"pixel_{pixel.column}_{pixel.row}", filters, content)
        except PixelUQError as error:
            self._warn(str(error))

    def _warn(self, text: str) -> None:
        self._iface.messageBar().pushWarning("PixelUQ", html.escape(text))

    def _refresh_soon(self, *_arguments: Any) -> None:
        if self.dock.isVisible():
            self._soon.start(0)

    def _unmark(self) -> None:
        while self._marks:
            self._marks.pop().remove()

    def _disarm(self) -> None:
        self._soon.stop()
        self._unmark()
        self._canvas.unsetMapTool(self.tool)

    def _outside_signals(self) -> list[Any]:
        order = self._project.layerTreeRoot().layerOrderChanged
        return [order, self._project.layersRemoved, self._canvas.destinationCrsChanged]

    def _connect(self, classify: QAction) -> None:
        dock = self.dock
        for signal in self._outside_signals():
            signal.connect(self._refresh_soon)
        self._iface.currentLayerChanged.connect(self._follow_layer)
        self._soon.timeout.connect(self.refresh)
        self._keys.pressed.connect(self._step)
        self.tool.clicked.connect(self.click)
        dock.opened.connect(self._refresh_soon)
        dock.closed.connect(self._disarm)
        dock.selector.activated.connect(self._choose)
        dock.pin.triggered.connect(self._pin)
        dock.classify.clicked.connect(classify.trigger)
        dock.locate.clicked.connect(self._locate)
        dock.fade_entropy.triggered.connect(lambda: self._fade("ENTROPY"))
        dock.fade_std.triggered.connect(lambda: self._fade("STD"))
        dock.save_figure.triggered.connect(lambda: self._save(exports.FIGURE_FIRST))
        dock.save_draws.triggered.connect(lambda: self._save(exports.TABLE_FIRST))
