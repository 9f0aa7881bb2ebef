"""Shows the marked pixel of the current run."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from qgis.core import QgsPointXY, QgsReferencedPointXY
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QWidget
from qgis.utils import iface

from ...uq_core.analysis.series import is_series
from ...uq_core.errors import PixelUQError, require, require_package
from ...uq_core.jobs.inspect import inspect
from ...uq_core.mapping.pixel import ClassPixel, Pixel
from ...uq_core.model.subject import Quantity
from ...uq_core.report.page import join, tag
from ...uq_core.runtime.staging import Staging
from ...uq_core.wording import percent
from ..layers import is_scratch
from ..toolbox.recipes import Recipe, faded_maps
from .dates import Dates
from .keeping import ask_for_file
from .plots import Plot, Series
from .runs import CurrentRun
from .tab import Tab
from .tasks import NEW_LAYER, Tasks
from .widgets import Keys, Text, button, column, menu_button, row, table, tool_button

_REMOVED = "The layer that you were inspecting has been removed. "
_NO_RESULT = "There is no PixelUQ result in this project yet. Make one, then click the map."
_HINT = "Click a pixel on the map. Arrow keys then step to its neighbours."
_FIGURES = "PNG image (*.png);;SVG drawing (*.svg);;PDF document (*.pdf)"
_TABLES = "CSV of the draws (*.csv)"
_SAVES = {"Save Figure (PNG, SVG, PDF)…": _FIGURES, "Save Draws (CSV)…": _TABLES}
_FADES = {"ENTROPY": "Fade by Entropy", "STD": "Fade by Standard Deviation"}
#: Right and down, on the screen.
_ARROWS = {
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, -1),
    Qt.Key.Key_Down: (0, 1),
}
# Room for the longest verdict, so that the plot holds still from pixel to pixel.
_VERDICT_LINES = 4
#: The measures whose label is not their name, and those whose figure is not written as most are.
_LABELS = {"magnitude": "Magnitude of change", "kl": "KL", "mean": "Predicted"}
_LABELS |= {"low": "Low ({interval})", "high": "High ({interval})", "above": "Above {above_value}"}
_DIGITS = {"confidence": ".1%", "magnitude": ".1f", "novelty": ".4f"}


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
        fades = {title: partial(self._fade, output) for output, title in _FADES.items()}
        tip = "Add the map fading to white with its entropy. Needs both as layers."
        self.fade = menu_button("Fade", tip, fades)
        saves = {title: partial(self._save, filters) for title, filters in _SAVES.items()}
        self.save = menu_button("Save", "Save the figure or the draws", saves)
        classify = partial(tasks.open_dialog, "classify", {})
        self.classify = button("Classify with Uncertainty…", "", classify)
        self.dates, self.plot = Dates(current, offers_map=True), Plot(self.message)
        self.plot.installEventFilter(self.keys)
        self.facts, self.series, self.series_key = Text(is_rich=True), Series(), Text()
        self._footer = column(self.series, self.series_key, margin=6, spacing=0)
        tools = row(self.pin, self.fade, self.save, QWidget())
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
        for action, output in zip(self.fade.menu().actions(), _FADES):
            action.setEnabled(run is not None and run.layers.keys() >= {"CATEGORY", output})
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
        """Shows or hides the widgets that need a pixel."""
        lines = _VERDICT_LINES if pixel else 0
        self.message.setMinimumHeight(lines * self.message.fontMetrics().lineSpacing())
        self.plot.setVisible(bool(pixel))
        self.facts.setVisible(bool(pixel))
        self._footer.setVisible(bool(pixel and is_series(pixel.model)))
        self.save.setEnabled(bool(pixel))
        self.pin.setEnabled(bool(pixel or self._pinned))
        self.pin.setChecked(bool(self._pinned))
        if pixel is None:
            self.dates.hide()

    def mark(self, point: QgsPointXY) -> None:
        self._point = QgsReferencedPointXY(point, iface.mapCanvas().mapSettings().destinationCrs())
        self._layer_ids = set()

    def _step(self, right: int, down: int) -> None:
        """Moves the mark to a neighbour. There is none while the dock is behind another."""
        if self.marks.items:
            places = self.current.run.places
            if places.contains(place := places.beside(places.under(self._point), right, down)):
                self.mark(places.on_canvas(place))
                self.current.changed.emit()

    def _pin(self) -> None:
        self._pinned = self.shown if self.pin.isChecked() else None
        self.current.changed.emit()

    def _fade(self, output: str) -> None:
        """The faded map takes the place of a temporary one of the same map and measure."""
        category, measure = (self.current.run.layers[name] for name in ("CATEGORY", output))
        temporary = filter(is_scratch, faded_maps(self.current.project, category))
        earlier = [one.id() for one in temporary if measure in Recipe.of_layer(one).layers()]
        inputs = {"CATEGORY": category.id(), "UNCERTAINTY": measure.id()}
        self.tasks.run("overlay", {**inputs, "OUTPUT": NEW_LAYER}, outdating=earlier)

    def _save(self, likeliest: str) -> None:
        if (pixel := self.shown) is None:
            return
        start = Path(self.current.project.homePath(), f"pixel_{pixel.column}_{pixel.row}")
        filters = ";;".join(dict.fromkeys((likeliest, *_SAVES.values())))
        with self.tasks.warning():
            if file := ask_for_file("Save", start, filters):
                kind, table = file.suffix[1:].lower(), pixel.table().to_csv().encode()
                with Staging({"file": file}, (), ["file"]) as staging:
                    content = table if kind == "csv" else self.plot.exported(kind)
                    staging.write_bytes(staging.targets["file"], content)
                    staging.commit()


def facts(pixel: Pixel, pinned: Pixel | None, where: str) -> str:
    """The numbers beneath the plot as rich text, beside the pinned pixel's or the image's alone."""
    header, columns = [], [dict(_measures(pixel))]
    if pinned or pixel.without is not None:
        header = ["", "this pixel", "pinned"] if pinned else ["", "with", "without"]
        columns.append(dict(_measures(pinned) if pinned else _measures(pixel, "base_")))
    rows = [[label, *(column.get(label, "") for column in columns)] for label in columns[0]]
    pixels = [pixel, pinned] if pinned else [pixel]
    for band, *values in zip(pixel.model.band_names, *(one.values for one in pixels)):
        rows.append([band, *("no data" if math.isnan(one) else f"{one:.6g}" for one in values)])
    place = tag("div", f"column {pixel.column}, row {pixel.row}")
    return join(tag("div", where), place, table(header, rows, cellspacing="1"))


def _measures(pixel: Pixel, prefix: str = "") -> Iterator[tuple[str, str]]:
    subject = pixel.subject
    for name in subject.measures:
        if (value := pixel.measures.get(prefix + name)) is None:
            continue
        label = _LABELS.get(name, name.capitalize()).format(**pixel.model.asked_in_words)
        if name == "category":
            yield subject.noun.capitalize(), subject.draw_names[int(value)]
        elif isinstance(subject, Quantity) and name not in _DIGITS:
            yield label, percent(value) if name == "above" else subject.written(value)
        else:
            yield label, format(value, _DIGITS.get(name, ".3f"))
