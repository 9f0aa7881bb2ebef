"""Shows the marked pixel of the current run."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from qgis.core import QgsPointXY, QgsReferencedPointXY
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QAction, QMenu, QToolButton, QWidget
from qgis.utils import iface

from ....uq_core.analysis.series import is_series
from ....uq_core.errors import PixelUQError, require, require_package
from ....uq_core.jobs.inspect import inspect
from ....uq_core.mapping.pixel import ClassPixel, Pixel
from ....uq_core.runtime.staging import Staging
from ...toolbox.recipes import Recipe, faded_maps
from ..current import CurrentRun
from ..dates import Dates
from ..keeping import ask_for_file, is_scratch
from ..profile import Series
from ..tab import Tab
from ..tasks import Tasks, new_layers
from ..widgets import Keys, Text, button, column, row, tool_button
from .facts import facts
from .plot import Plot

_REMOVED = "The layer that you were inspecting has been removed. "
_NO_RESULT = "There is no PixelUQ result in this project yet. Make one, then click the map."
_HINT = "Click a pixel on the map. Arrow keys then step to its neighbours."
_FIGURES = "PNG image (*.png);;SVG drawing (*.svg);;PDF document (*.pdf)"
_TABLES = "CSV of the draws (*.csv)"
_Key = Qt.Key
#: Right and down, on the screen.
_ARROWS = {
    _Key.Key_Left: (-1, 0),
    _Key.Key_Right: (1, 0),
    _Key.Key_Up: (0, -1),
    _Key.Key_Down: (0, 1),
}
# Room for the longest verdict, so that the plot holds still from pixel to pixel.
_VERDICT_LINES = 4


class PixelTab(Tab):
    def __init__(self, current: CurrentRun, tasks: Tasks) -> None:
        super().__init__(current, tasks)
        self._run_key, self._layer_ids = "", set[str]()
        self._point: QgsReferencedPointXY | None = None
        self.shown: Pixel | None = None
        self._pinned: Pixel | None = None
        self.keys = Keys(self, {key: partial(self._step, *way) for key, way in _ARROWS.items()})
        self.pin = tool_button("Pin", "Keep this pixel, to compare others with it", self._pin)
        self.pin.setCheckable(True)
        self.fade_entropy = QAction(
            "Fade by Entropy", iconText="Fade", triggered=lambda: self._fade("ENTROPY")
        )
        self.fade_entropy.setToolTip(
            "Add the map fading to white with its entropy. Needs both as layers."
        )
        self.fade_std = QAction("Fade by Standard Deviation", triggered=lambda: self._fade("STD"))
        self.save_figure = QAction("Save Figure (PNG, SVG, PDF)…", iconText="Save")
        self.save_figure.triggered.connect(lambda: self._save(_FIGURES, _TABLES))
        self.save_draws = QAction(
            "Save Draws (CSV)…", triggered=lambda: self._save(_TABLES, _FIGURES)
        )
        fade, self._saver = (
            _menu(self.fade_entropy, self.fade_std),
            _menu(self.save_figure, self.save_draws),
        )
        self.classify = button(
            "Classify with Uncertainty…", "", partial(tasks.open_dialog, "classify", {})
        )
        self.dates, self.plot = Dates(current, offers_map=True), Plot(self.message)
        self.plot.installEventFilter(self.keys)
        self.facts, self.series, self.series_key = Text(is_rich=True), Series(), Text()
        self._footer = column(self.series, self.series_key, margin=6, spacing=0)
        tools = row(self.pin, fade, self._saver, QWidget())
        parts = self.dates, self.message, self.classify, self.locate, self.plot, self.facts
        self.arrange(tools, *parts, footer=self._footer)
        self.plot.parent().layout().setStretchFactor(self.plot, 1)

    def refresh(self) -> None:
        self.marks.clear()
        run = self.current.shown
        is_removed = self._layer_ids and not self._layer_ids & self.current.result_ids()
        if is_removed:
            self._point = None
        if run is None or run.key != self._run_key:
            self._pinned = None
        self._run_key, self._layer_ids = (run.key, run.layer_ids) if run else ("", set())
        loaded = run.layers.keys() if run else set()
        self.fade_entropy.setEnabled(loaded >= {"CATEGORY", "ENTROPY"})
        self.fade_std.setEnabled(loaded >= {"CATEGORY", "STD"})
        self.classify.setVisible(run is None)
        self.shown = None
        try:
            require_package("scipy", "PixelUQ")
            self.plot.prepare()
            hint = (run.problem or _HINT) if run else _NO_RESULT
            require(run and self._point is not None, _REMOVED + hint if is_removed else hint)
            self._inspect()
        finally:
            self._offer(self.shown)

    def _inspect(self) -> None:
        run = self.current.run
        places = run.places
        place = places.under(self._point)
        if self._pinned:
            self.marks.add(places.corners((self._pinned.column, self._pinned.row)), "#ff3030")
        if places.contains(place):
            self.marks.add(places.corners(place), "white")
        pixel = inspect(run.result, *place, self.current.whereabouts())
        self.shown = pixel = replace(pixel, restyled=run.legend())
        centre, crs = places.in_layer(place), run.layer.crs()
        digits = 6 if crs.isGeographic() else 2
        where = f"{centre.x():.{digits}f}, {centre.y():.{digits}f} {crs.authid()}"
        self.message.show_text(pixel.verdict())
        self.facts.setText(facts(pixel, self._pinned, where))
        self.plot.show_pixel(pixel, self._pinned)
        self.dates.show_place(places, place)
        if is_series(pixel.model):
            profiles = None
            if isinstance(pixel, ClassPixel) and "CATEGORY" in run.layers:
                with suppress(PixelUQError):  # the series stands without them
                    profiles = self.class_profiles()
            self.series_key.setText(self.series.show_pixel(pixel, profiles))

    def _offer(self, pixel: Pixel | None) -> None:
        """Those parts that need a pixel."""
        lines = _VERDICT_LINES if pixel else 0
        self.message.setMinimumHeight(lines * self.message.fontMetrics().lineSpacing())
        self.plot.setVisible(bool(pixel))
        self.facts.setVisible(bool(pixel))
        self._footer.setVisible(bool(pixel and is_series(pixel.model)))
        self._saver.setEnabled(bool(pixel))
        self.pin.setEnabled(bool(pixel or self._pinned))
        self.pin.setChecked(bool(self._pinned))
        if pixel is None:
            self.dates.hide()

    def mark(self, point: QgsPointXY) -> None:
        self._point = QgsReferencedPointXY(point, iface.mapCanvas().mapSettings().destinationCrs())
        self._layer_ids = set()

    def _step(self, right: int, down: int) -> None:
        run = self.current.shown
        if self.isVisible() and run and not run.problem and self._point is not None:
            place = run.places.beside(run.places.under(self._point), right, down)
            if run.places.contains(place):
                self.mark(run.places.on_canvas(place))
                self.current.changed.emit()

    def _pin(self) -> None:
        self._pinned = self.shown if self.pin.isChecked() else None
        self.current.changed.emit()

    def _fade(self, output: str) -> None:
        """Add the faded map, and remove a temporary one of the same map and measure."""
        project, layers = self.current.project, self.current.run.layers
        earlier = [
            faded.id()
            for faded in faded_maps(project, layers["CATEGORY"])
            if is_scratch(faded) and layers[output] in Recipe.of_layer(faded).layers("UNCERTAINTY")
        ]
        inputs = {"CATEGORY": layers["CATEGORY"].id(), "UNCERTAINTY": layers[output].id()}
        project.removeMapLayers(earlier)
        self.tasks.run("Fading", "overlay", inputs | new_layers("OUTPUT"))

    def _save(self, *filters: str) -> None:
        if (pixel := self.shown) is None:
            return
        start = Path(self.current.project.homePath(), f"pixel_{pixel.column}_{pixel.row}")
        with self.tasks.warning():
            if file := ask_for_file("Save", start, ";;".join(filters)):
                kind = file.suffix[1:].lower()
                content = (
                    pixel.table().to_csv().encode() if kind == "csv" else self.plot.exported(kind)
                )
                with Staging({"file": file}, (), ["file"]) as staging:
                    staging.write_bytes(staging.targets["file"], content)
                    staging.commit()


def _menu(*actions: QAction) -> QToolButton:
    """One click does the first action; an arrow offers them all."""
    made = QToolButton(popupMode=QToolButton.ToolButtonPopupMode.MenuButtonPopup)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    made.setDefaultAction(actions[0])
    made.setMenu(QMenu(made))
    made.menu().addActions(actions)
    return made
