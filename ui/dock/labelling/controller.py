"""Leads through a layer of points, and saves the label of each."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from qgis.core import QgsVectorLayer
from qgis.gui import QgsMapCanvas

from ....uq_core.errors import PixelUQError
from ....uq_core.model.conventions import conventional_colours
from ....uq_core.parameters.using import Strategy
from ...toolbox.groups import move_node
from ..current import CurrentRun
from ..tasks import Results, Tasks, new_layer
from ..watch import Watch
from .finishing import Finisher
from .maps import LabelledMap, map_for
from .points import EDITS, Point, Points, point_layers
from .tab import LabelTab, Step
from .view import View

#: In the project: the id of the layer that is being labelled.
_ENTRY = "pixeluq", "labelling"
_NEW_POINTS = "New points…"
_HIDDEN = "The runs' maps are hidden, so that they cannot sway you."
_UNNAMED = "This map has no classes yet. Press + and type each one: these points can then name it."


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
        self._project, self._view = current.project, View(canvas, current)
        self._finisher = Finisher(tab, current, tasks, open_dialog)
        self.points: Points | None = None
        #: The point on show, and those shown before it.
        self.index: int | None = None
        self._trail: list[int] = []
        self._wants_new = self._has_keys = False
        self._known_ids = {layer.id() for layer in point_layers(self._project)}
        self._edits = Watch(current.touch, *EDITS)
        tab.layers.activated.connect(self._choose_layer)
        tab.labelled.connect(self._label)
        tab.skipped.connect(self._skip)
        tab.went_back.connect(self._go_back)
        tab.finish.clicked.connect(self._finish)
        tab.sample.clicked.connect(lambda: self._pick(Strategy.FOR_ASSESSMENT))
        tab.uncertain.clicked.connect(lambda: self._pick(Strategy.MOST_UNCERTAIN))

    def refresh(self) -> None:
        if (layer := self._offer_layers()) is None:
            self.leave()
            self.points = None
            self._tab.show_start(has_map=map_for(None, self._current) is not None)
            return
        if self.points is None or self.points.layer is not layer:
            self.leave()
            self.points, self._trail = Points(layer), []
            self.index = self.points.next_unlabelled()
            self._tab.show_findings("")
        else:
            self.points.read()
            if self.index is not None and self.index >= len(self.points.all):
                self.index = self.points.next_unlabelled()
        self._edits.follow(layer)
        self._show(self.points)
        if not self._has_keys:
            self._has_keys = True
            self._canvas.installEventFilter(self._tab.keys)
            self._tab.take_keys()

    def leave(self) -> None:
        self._has_keys = False
        self._canvas.removeEventFilter(self._tab.keys)
        self._edits.follow(None)
        self._view.clear()

    def _offer_layers(self) -> QgsVectorLayer | None:
        """Gives the one to label: one that has just arrived, else the last that was chosen."""
        layers = point_layers(self._project)
        ids = [layer.id() for layer in layers]
        arrived, self._known_ids = set(ids) - self._known_ids, set(ids)
        if len(arrived) == 1:
            self._remember(*arrived)
        remembered, _ = self._project.readEntry(*_ENTRY)
        chosen = len(ids) if self._wants_new else ids.index(remembered) if remembered in ids else 0
        self._tab.layers.offer([*(layer.name() for layer in layers), _NEW_POINTS], chosen)
        self._tab.layers.setVisible(bool(layers))
        return layers[chosen] if chosen < len(layers) else None

    def _remember(self, layer_id: str) -> None:
        self._wants_new = False
        self._project.writeEntry(*_ENTRY, layer_id)

    def _choose_layer(self, index: int) -> None:
        if layers := point_layers(self._project)[index:]:
            self._remember(layers[0].id())
        self._wants_new = not layers
        self._current.changed.emit()

    def _pick(self, strategy: Strategy) -> None:
        if (run := self._current.update()) is not None:
            inputs = {"RESULT": run.layer.id(), "COUNT": self._tab.count.value()}
            # A second sample must not be the first again.
            inputs["SEED"] = len(point_layers(self._project))
            parameters = {**inputs, "STRATEGY": int(strategy), "OUTPUT": new_layer()}
            self._tasks.run("Picking points", "reviewpoints", parameters, self._raise_points)

    def _raise_points(self, results: Results) -> None:
        """Out of the run's group, as they serve later runs too."""
        root = self._project.layerTreeRoot()
        if (node := root.findLayer(results["OUTPUT"])) is not None:
            if len(self._project.mapLayersByName(node.name())) > 1:
                node.setName(f"{node.name()} ({len(point_layers(self._project))})")
            move_node(node, root, 0)

    def _at_hand(self) -> Points | None:
        """The points, if their layer is still there."""
        self._current.update()
        is_there = self.points and self._project.mapLayer(self.points.layer_id) is not None
        return self.points if is_there else None

    def _label(self, name: str) -> None:
        if (points := self._at_hand()) is None or self.index is None:
            return
        mapped = map_for(points, self._current)
        try:
            is_new = name and name not in _classes(points, mapped)
            points.write(self.index, mapped.stored_as.get(name, name) if mapped else name)
        except PixelUQError as error:
            self._tasks.warn(str(error))
            self._show(points)
            return
        if is_new:
            points.add_class(name)
        self._tab.show_findings("")
        self._go_to(points, points.next_unlabelled(self.index) if name else self.index)

    def _skip(self) -> None:
        if (points := self._at_hand()) is not None:
            self._go_to(points, points.next_unlabelled(-1 if self.index is None else self.index))

    def _go_back(self) -> None:
        if (points := self._at_hand()) is not None and points.all:
            last = len(points.all) - 1
            before = last if self.index is None else max(0, self.index - 1)
            self.index = min(last, self._trail.pop() if self._trail else before)
            self._show(points)

    def _go_to(self, points: Points, index: int | None) -> None:
        if self.index is not None and index != self.index:
            self._trail.append(self.index)
        self.index = index
        self._show(points)

    def _finish(self) -> None:
        if (points := self._at_hand()) is not None:
            self._go_to(points, None)
            mapped = map_for(points, self._current)
            _, finish = self._finisher.offer(points, mapped)
            # Points that name a map cannot also assess it, so the next step is a new sample.
            self._wants_new = bool(points.is_random and mapped and mapped.is_to_be_named_by(points))
            finish()

    def _show(self, points: Points) -> None:
        mapped, total = map_for(points, self._current), len(points.all)
        if self.index is None:
            self._view.step_back()
            left = total - points.done
            question = f"{left:,} still to label." if left else "Every point is labelled."
            note, given = "", None
        else:
            point = points.all[self.index]
            self._view.show(point.place, points.layer_id, mapped)
            question = f"Point {point.number}: what is in the outlined pixel?"
            shown = {stored: name for name, stored in mapped.stored_as.items()} if mapped else {}
            note, given = _note(points, point, mapped), shown.get(point.label, point.label)
        if mapped is None or mapped.layer.id() != self._finisher.assessed_id:
            self._tab.show_findings("")
        finish, _ = self._finisher.offer(points, mapped)
        classes = _classes(points, mapped)
        self._tab.show_step(
            Step(points.done, total, question, note, classes, given, finish, points.storage())
        )


def _classes(points: Points, mapped: LabelledMap | None) -> dict[str, str]:
    """The colour of each name: the map's classes, then those that the user added."""
    classes = dict(mapped.classes) if mapped and not mapped.is_to_be_named_by(points) else {}
    for name in points.added_classes():
        if not (mapped and name in mapped.stored_as.values()):
            classes.setdefault(name, "".join(conventional_colours(name)[:1]))
    return classes


def _note(points: Points, point: Point, mapped: LabelledMap | None) -> str:
    if not points.is_random:
        return f"The map's likeliest answer was “{point.answer}”." if point.answer else ""
    if mapped is None:
        return ""
    return _UNNAMED if mapped.is_unnamed else _HIDDEN
