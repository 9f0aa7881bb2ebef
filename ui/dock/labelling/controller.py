"""Leads through a layer of points: shows each over the imagery, and saves its label."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from qgis.core import QgsCoordinateTransform, QgsCsException, QgsRasterLayer
from qgis.gui import QgsMapCanvas
from qgis.PyQt.QtCore import QUrl
from qgis.PyQt.QtGui import QDesktopServices

from ....uq_core.errors import PixelUQError
from ....uq_core.model.conventions import conventional_colours
from ....uq_core.parameters.using import Strategy
from ....uq_core.results.portraits import image_of
from ...toolbox import groups
from ...toolbox.recipes import Recipe
from .. import hiding
from ..current import CurrentRun
from ..places import Places, look_at
from ..runs import Run
from ..tasks import Results, Tasks, new_layer
from ..tool import Mark
from ..watch import Watch
from .findings import findings
from .finishing import ASSESS, TRAIN, finish_for
from .points import Point, Points, point_layers
from .tab import LabelTab, Step

_PROJECT_ENTRY = "pixeluq", "labelling"
_NEW_POINTS = "New points…"
_PIXEL_POINTS = 9
_RING_POINTS = 64
_HIDDEN = "The map is hidden, so that it cannot sway you."
_UNNAMED = "Name the categories first, so that your labels can agree with the map."
_CHANGES = (
    "editingStarted",
    "editingStopped",
    "afterCommitChanges",
    "afterRollBack",
    "attributeValueChanged",
    "featureAdded",
    "featureDeleted",
    "subsetStringChanged",
)


class LabelController:
    def __init__(
        self,
        tab: LabelTab,
        canvas: QgsMapCanvas,
        current: CurrentRun,
        tasks: Tasks,
        open_dialog: Callable[[str, dict[str, Any]], None],
    ) -> None:
        self._tab, self._canvas, self._current, self._tasks = tab, canvas, current, tasks
        self._project, self._open_dialog = current.project, open_dialog
        self.points: Points | None = None
        #: The point on show, and those shown before it.
        self.index: int | None = None
        self._trail: list[int] = []
        self._wants_new = self._has_looked = False
        self._known_ids: set[str] | None = None
        self._edits = Watch(current.touch, *_CHANGES)
        self._mark: Mark | None = None
        self._report = ""
        tab.layers.activated.connect(self._choose_layer)
        tab.labelled.connect(self._label)
        tab.skipped.connect(self._skip)
        tab.went_back.connect(self._go_back)
        tab.finish.clicked.connect(self._finish)
        tab.report.clicked.connect(
            lambda: QDesktopServices.openUrl(QUrl.fromLocalFile(self._report))
        )
        tab.sample.clicked.connect(lambda: self._pick(Strategy(2)))
        tab.uncertain.clicked.connect(lambda: self._pick(Strategy.MOST_UNCERTAIN))

    def refresh(self) -> None:
        layers = point_layers(self._project)
        ids = [layer.id() for layer in layers]
        if self._known_ids is not None and (arrived := set(ids) - self._known_ids):
            self._remember(arrived.pop() if len(arrived) == 1 else self._remembered())
        self._known_ids = set(ids)
        chosen = ids.index(self._remembered()) if self._remembered() in ids else 0
        chosen = len(ids) if self._wants_new else chosen
        self._tab.layers.offer([*(layer.name() for layer in layers), _NEW_POINTS], chosen)
        self._tab.layers.setVisible(bool(layers))
        if chosen == len(ids):
            self.leave()
            self.points = None
            hiding.restore()
            has_map = self._classified() is not None
            self._tab.show_start(can_sample=has_map, can_pick=has_map)
            return
        if self.points is None or self.points.layer is not layers[chosen]:
            self.points, self._trail, self._has_looked = Points(layers[chosen]), [], False
            self.index = self.points.next_unlabelled()
            self._tab.show_findings("")
        else:
            self.points.read()
            if self.index is not None and self.index >= len(self.points.all):
                self.index = self.points.next_unlabelled()
        self._edits.follow(layers[chosen])
        self._canvas.installEventFilter(self._tab.keys)
        is_entering = not self._has_looked
        self._show(look=is_entering)
        if is_entering:
            self._tab.take_keys()

    def leave(self) -> None:
        self._canvas.removeEventFilter(self._tab.keys)
        self._edits.follow(None)
        self._unmark()
        self._has_looked = False

    def _classified(self) -> Run | None:
        """The current run, if it is one of classes and can be read."""
        with suppress(PixelUQError):
            if (run := self._current.run) is not None and run.legend():
                return run
        return None

    def _remembered(self) -> str:
        return str(self._project.readEntry(*_PROJECT_ENTRY)[0])

    def _remember(self, layer_id: str) -> None:
        self._wants_new = False
        self._project.writeEntry(*_PROJECT_ENTRY, layer_id)

    def _choose_layer(self, index: int) -> None:
        if layers := point_layers(self._project)[index:]:
            self._remember(layers[0].id())
        self._wants_new = not layers
        self._current.changed.emit()

    def _pick(self, strategy: Strategy) -> None:
        if (run := self._current.update()) is not None:
            inputs = {"RESULT": run.layer.id(), "COUNT": self._tab.count.value()}
            parameters = {**inputs, "STRATEGY": int(strategy), "OUTPUT": new_layer()}
            self._tasks.run("Picking points", "reviewpoints", parameters, self._raise_points)

    def _raise_points(self, results: Results) -> None:
        """Out of the run's group, as they serve later runs too."""
        root = self._project.layerTreeRoot()
        if (node := root.findLayer(results["OUTPUT"])) is not None:
            groups.move_node(node, root, 0)

    def _at_hand(self) -> Points | None:
        """The points, if their layer is still there."""
        self._current.update()
        is_there = self.points is not None and self._project.mapLayer(self.points.layer_id)
        return self.points if is_there else None

    def _label(self, name: str) -> None:
        if (points := self._at_hand()) is None or self.index is None:
            return
        try:
            is_new = name and name not in self._classes(points)
            if is_new:
                points.add_class(name)
            points.write(self.index, self._as_trained(points).get(name, name))
        except PixelUQError as error:
            self._tasks.warn(str(error))
            self._show(look=False)
            return
        self._tab.show_findings("")
        self._go_to(points.next_unlabelled(self.index) if name else self.index)

    def _skip(self) -> None:
        if (points := self._at_hand()) is not None:
            self._go_to(points.next_unlabelled(-1 if self.index is None else self.index))

    def _go_back(self) -> None:
        if (points := self._at_hand()) is not None and points.all:
            before = len(points.all) if self.index is None else self.index
            self.index = min(
                len(points.all) - 1, self._trail.pop() if self._trail else max(0, before - 1)
            )
            self._show(look=True)

    def _go_to(self, index: int | None) -> None:
        if self.index is not None and index != self.index:
            self._trail.append(self.index)
        self.index = index
        self._show(look=True)

    def _as_trained(self, points: Points) -> dict[str, str]:
        """The training data's name for each class, which may have been renamed on the map."""
        run = self._classified()
        if run is None or finish_for(points, run) is not TRAIN or not (legend := run.legend()):
            return {}
        return dict(zip(legend.names, run.result.model.legend.names))

    def _classes(self, points: Points) -> dict[str, str]:
        """The map's, then those that the user added."""
        classes: dict[str, str] = {}
        if (run := self._classified()) is not None and (legend := run.legend()):
            for name, colour in zip(legend.names, legend.colours):
                classes.setdefault(name, colour)
        for name in points.added_classes():
            if name not in self._as_trained(points).values():
                classes.setdefault(name, "".join(conventional_colours(name)[:1]))
        return classes

    def _show(self, look: bool) -> None:
        if (points := self.points) is None:
            return
        run, total = self._classified(), len(points.all)
        self._unmark()
        if self.index is None:
            hiding.restore()
            left = total - points.done
            question = f"{left:,} still to label." if left else "Every point is labelled."
            note, given = "", None
        else:
            point = points.all[self.index]
            hiding.hide({*self._current.result_ids(), points.layer_id})
            self._outline(point, run, look)
            question = f"Point {self.index + 1}: what is in the outlined pixel?"
            shown = {stored: name for name, stored in self._as_trained(points).items()}
            note, given = _note(points, point, run), shown.get(point.label, point.label)
        can_finish = run is not None and points.done > 0
        finish, classes = finish_for(points, run).title, self._classes(points)
        self._tab.show_step(
            Step(
                points.done,
                total,
                question,
                note,
                classes,
                given,
                finish,
                can_finish,
                points.storage(),
            )
        )

    def _outline(self, point: Point, run: Run | None, look: bool) -> None:
        """The map's pixel; with no map there, the point alone."""
        canvas = self._canvas
        places = Places(canvas, run.layer, run.result.grid) if run is not None else None
        if run is not None and places and places.contains(place := places.under(point.place)):
            corners = places.corners(place)
            if not self._has_looked:
                self._require_imagery(run)
            if look:
                # After the first point, the zoom is the user's.
                look_at(canvas, places, place, 0 if self._has_looked else _PIXEL_POINTS)
        else:
            crs = canvas.mapSettings().destinationCrs()
            try:
                transform = QgsCoordinateTransform(point.place.crs(), crs, self._project)
                corners = [transform.transform(point.place)] * 4
            except QgsCsException:
                return
            if look:
                canvas.setCenter(corners[0])
                canvas.refresh()
        self._has_looked = True
        self._mark = Mark(canvas, corners, "#ffe600", _RING_POINTS)

    def _require_imagery(self, run: Run) -> None:
        """Show the run's image, if nothing else is left to look at."""
        root = self._project.layerTreeRoot()
        if any(root.findLayer(layer.id()).isVisible() for layer in self._current.imagery()):
            return
        with suppress(PixelUQError):
            image = image_of(run.result, self._current.whereabouts(run))
            if (layer := self._current.layer_of(image)) is None:
                layer = self._project.addMapLayer(QgsRasterLayer(image.path, image.label), False)
                root.addLayer(layer)
            hiding.reveal(layer.id())

    def _unmark(self) -> None:
        if self._mark is not None:
            self._mark.remove()
        self._mark = None

    def _finish(self) -> None:
        if (points := self._at_hand()) is None or (run := self._classified()) is None:
            return
        finish = finish_for(points, run)
        parameters = finish.parameters(run, points.layer_id)
        self._go_to(None)
        if finish is TRAIN and "INPUT" not in parameters:
            # The project does not know how this map was made, so the user must say.
            self._open_dialog(finish.algorithm, parameters)
            return
        is_assessing = finish is ASSESS
        done = (
            partial(self._assessed, run.layer.id())
            if is_assessing
            else self._current.succeeding(run)
        )
        self._tasks.run(finish.doing, finish.algorithm, parameters, done)

    def _assessed(self, map_id: str, results: Results) -> None:
        """The tables and the report join the run, and are kept with it."""
        root = self._project.layerTreeRoot()
        table = self._project.mapLayer(results["TABLE"])
        rows = [dict(zip(table.fields().names(), one.attributes())) for one in table.getFeatures()]
        self._report = results["REPORT"]
        self._tab.show_findings(findings(results["OVERALL_ACCURACY"], rows), has_report=True)
        if (group := groups.group_of(root, map_id)) is not None:
            for name in ("TABLE", "MATRIX"):
                groups.move_node(root.findLayer(results[name]), group, -1)
        if (layer := self._project.mapLayer(map_id)) is not None:
            recipe = Recipe.of_layer(layer)
            replace(recipe, files={**recipe.files, "ASSESSMENT": self._report}).store(layer)


def _note(points: Points, point: Point, run: Run | None) -> str:
    if not points.is_random:
        return f"The map said “{point.answer}”, with doubt." if point.answer else ""
    legend = run.legend() if run is not None else None
    is_unnamed = (
        run and legend and not legend.named and legend.names == run.result.model.legend.names
    )
    return _UNNAMED if is_unnamed else _HIDDEN
