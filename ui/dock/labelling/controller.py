"""Leads through a layer of points, and saves the label of each."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from qgis.core import QgsVectorLayer
from qgis.gui import QgsMapCanvas
from qgis.PyQt.QtCore import QUrl
from qgis.PyQt.QtGui import QDesktopServices

from ....uq_core.errors import PixelUQError, require
from ....uq_core.labels.attributes import as_numbers
from ....uq_core.labels.sample_fields import CANNOT_TELL
from ....uq_core.model.palette import conventional_colours
from ....uq_core.parameters.using import Strategy
from ...toolbox.groups import move_node
from ...toolbox.recipes import Recipe
from ..current import CurrentRun, Watch
from ..tasks import Results, Tasks, new_layer
from .findings import Findings
from .finishing import TITLE_ENTRY, Finisher
from .keys import assign_keys
from .maps import LabelledMap, map_for
from .points import EDITS, Point, Points, labels_in, point_layers
from .tab import ClassKey, LabelTab, TabState
from .view import View

#: In the project: the id of the layer that is being labelled.
_ENTRY = "pixeluq", "labelling"
#: In the project: the class that each key stands for.
_KEYS_ENTRY = "pixeluq", "keys"
_NEW_POINTS = "New points…"
_HIDDEN = "The runs' maps are hidden, so that they cannot sway you."
_UNNAMED = "Press + and type each class as you meet it. These points can then name the map."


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
        self._project, self._view = current.project, View(canvas, current, tab.dates)
        self._finisher = Finisher(current, tasks, open_dialog, self._start_anew, self._skip)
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
        tab.renamed.connect(self._rename)
        tab.acted.connect(self._act)
        tab.report.clicked.connect(self._open_report)
        tab.title.textEdited.connect(lambda text: self._project.writeEntry(*TITLE_ENTRY, text))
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
            self._tab.title.setText(self._project.readEntry(*TITLE_ENTRY)[0])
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

    def _start_anew(self) -> None:
        self._wants_new = True
        self._current.touch()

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
            if mapped and mapped.is_quantity and name not in ("", CANNOT_TELL):
                name = _number(name)
            points.write(self.index, mapped.stored_as.get(name, name) if mapped else name)
        except PixelUQError as error:
            self._tasks.warn(str(error))
            self._show(points)
            return
        self._go_to(points, points.next_unlabelled(self.index) if name else self.index)

    def _rename(self, old: str, new: str) -> None:
        """The class keeps its key, or gives it up if it joins another."""
        if (points := self._at_hand()) is None:
            return
        mapped = map_for(points, self._current)
        owners, _ = self._project.readListEntry(*_KEYS_ENTRY)
        stored_as = mapped.stored_as if mapped else {}
        with self._tasks.warning():
            points.rename(stored_as.get(old, old), stored_as.get(new, new))
        if old not in self._class_colours(points, mapped):
            heir = "" if new in owners else new
            self._project.writeEntry(*_KEYS_ENTRY, [heir if one == old else one for one in owners])
        self._show(points)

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

    def _act(self, index: int) -> None:
        if (points := self._at_hand()) is not None:
            self._go_to(points, None)
            for action in self._finisher.offer(points, map_for(points, self._current))[index:][:1]:
                action.run()

    def _open_report(self) -> None:
        if mapped := map_for(self._at_hand(), self._current):
            report = Recipe.of_layer(mapped.layer).page("ASSESSMENT")
            QDesktopServices.openUrl(QUrl.fromLocalFile(report))

    def _show(self, points: Points) -> None:
        mapped, total = map_for(points, self._current), len(points.all)
        shown = {stored: name for name, stored in mapped.stored_as.items()} if mapped else {}
        if self.index is None:
            self._view.step_back()
            left = total - points.done
            question = f"{left:,} still to label." if left else "Every point is labelled."
            note, given = "", None
        else:
            point = points.all[self.index]
            self._view.show(point.place, points.layer_id, mapped)
            verb = "is" if self._tab.dates.isHidden() else "happened"
            question = f"Point {point.number}: what {verb} in the outlined pixel?"
            note, given = _note(points, point, mapped), shown.get(point.label, point.label)
        classes = None if mapped and mapped.is_quantity else self._choices(points, mapped)
        in_use = sorted(shown.get(one, one) for one in labels_in(points.layer)) if classes else []
        actions = self._finisher.offer(points, mapped)
        step = TabState(
            points.done, total, question, note, classes, given, actions, points.storage(), in_use
        )
        found = Findings.of_layer(mapped.layer) if mapped else None
        # Figures would sway the labels that are still to come.
        if mapped and found and found.points_id == points.layer_id and self.index is None:
            has_report = bool(Recipe.of_layer(mapped.layer).page("ASSESSMENT"))
            step = replace(step, findings=found.as_html(points.checksum()), has_report=has_report)
        self._tab.show_step(step)

    def _choices(self, points: Points, mapped: LabelledMap | None) -> list[ClassKey]:
        """A class keeps its key throughout the project."""
        colours = self._class_colours(points, mapped)
        earlier = mapped.earlier_names if mapped else {}
        before, _ = self._project.readListEntry(*_KEYS_ENTRY)
        keys, owners = assign_keys(before, {name: earlier.get(name, ()) for name in colours})
        if owners != before:
            self._project.writeEntry(*_KEYS_ENTRY, owners)
        return [ClassKey(name, colours[name], key) for name, key in keys.items()]

    def _class_colours(self, points: Points, mapped: LabelledMap | None) -> dict[str, str]:
        """The map's classes, then those that the user has typed."""
        colours = dict(mapped.classes) if mapped else {}
        layers = point_layers(self._project) if mapped and mapped.is_unnamed else []
        typed = labels_in(points.layer).union(*map(labels_in, layers))
        for name in sorted(typed.difference(mapped.stored_as.values() if mapped else ())):
            colours.setdefault(name, "".join(conventional_colours(name)[:1]))
        return colours


def _number(typed: str) -> str:
    [value] = as_numbers([typed], "The label")
    require(math.isfinite(value), f"“{typed}” is not a number.")
    return f"{value:.15g}"


def _note(points: Points, point: Point, mapped: LabelledMap | None) -> str:
    if not points.is_random and not (mapped and mapped.is_unnamed):
        return f"The map's likeliest answer was “{point.answer}”." if point.answer else ""
    if mapped is None:
        return ""
    return _UNNAMED if mapped.is_unnamed else _HIDDEN
