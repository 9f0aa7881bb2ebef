"""Leads through a layer of points, and saves the label of each."""

from __future__ import annotations

import math
from contextlib import suppress
from functools import partial

from qgis.core import QgsCsException, QgsReferencedPointXY, QgsReferencedRectangle, QgsVectorLayer
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QInputDialog, QLabel, QMenu, QProgressBar, QSpinBox
from qgis.utils import iface

from ....uq_core.analysis.class_profiles import images_of
from ....uq_core.errors import PixelUQError, require
from ....uq_core.labels.attributes import as_numbers
from ....uq_core.labels.sample_fields import CANNOT_TELL
from ....uq_core.parameters.using import Strategy
from ...toolbox.arguments import Values
from ...toolbox.layer_tree import hide, move_node, restore_hidden, reveal
from ..dates import Dates
from ..places import in_crs
from ..runs import CurrentRun
from ..tab import Tab
from ..tasks import NEW_LAYER, Tasks
from ..widgets import Selector, Text, button, column, row
from .choices import Choices, ClassKey, assign_keys
from .finishing import Uses
from .maps import LabelledMap, map_for
from .points import Points, labels_in, point_layers

#: In the project: the id of the layer that is being labelled, and the class of each key.
_ENTRY, _KEYS_ENTRY = ("pixeluq", "labelling"), ("pixeluq", "keys")
_USUAL_POINTS, _MOST_POINTS = 200, 10_000
_MARK_COLOUR = "#ffe600"
# In points of the screen.
_LEAST_PIXEL_SIZE, _RING_SIZE = 12, 64
_HIDDEN = "The runs' maps are hidden, so that they cannot sway you."
_UNNAMED = "Press + and type each class as you meet it. These points can then name the map."


class LabelTab(Tab):
    def __init__(self, current: CurrentRun, tasks: Tasks) -> None:
        super().__init__(current, tasks)
        self._project, self._wants_new = current.project, False
        self._known_ids = {layer.id() for layer in point_layers(self._project)}
        self.points, self._mapped = Points(QgsVectorLayer()), LabelledMap()
        self.layers = Selector("The points to label", self._choose_layer)

        self.count = QSpinBox(minimum=1, maximum=_MOST_POINTS, value=_USUAL_POINTS)
        self.sample = button("Draw a Random Sample", "", self._pick)
        uncertain = partial(self._pick, Strategy.MOST_UNCERTAIN)
        self.uncertain = button("Pick Uncertain Places", "", uncertain)
        self._start = column(
            Text("Only labels can tell how accurate a map is."),
            row(QLabel("Number of points"), self.count, stretched=self.count),
            self.sample,
            Text("Gives the map's accuracy, and its areas or total with a margin of error."),
            self.uncertain,
            Text("Improves the map where it is most in doubt, but says nothing of its accuracy."),
        )

        self.progress = QProgressBar()
        self.question, self.note, self.storage = Text(), Text(), Text()
        self.question.setStyleSheet("font-weight: bold")
        for text in (self.question, self.note):
            text.setTextInteractionFlags(Qt.TextInteractionFlag.NoTextInteraction)
        self.dates = Dates(current, offers_map=False)
        #: The place on show, and the view that the user had before the first.
        self._place: QgsReferencedPointXY | None = None
        self._overview = QgsReferencedRectangle()
        self.choices = Choices(self.label, self.skip, self.go_back, self.scroller)
        back = button("← Back", "Left arrow or Backspace. Delete takes a label away.", self.go_back)
        self._onward = button("", "Right arrow or Space", self.skip)
        tip = "Mend a mistyped class, or merge it into another"
        self.rename = button("Rename…", tip, self._ask_renaming)
        self.uses = Uses(current, tasks, self._start_anew)
        point = self.progress, self.question, self.dates, self.note, self.choices
        self._work = column(*point, row(back, self._onward, self.rename), self.uses, self.storage)
        self._work.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self._work.installEventFilter(self.choices.keys)
        self._has_keys = False
        self.arrange(self.layers, self.message, self._start, self._work)

    def refresh(self) -> None:
        layer = self._offer_layers()
        self._start.setVisible(layer is None)
        self._work.setVisible(layer is not None)
        if layer is self.points.layer:
            self.points.read()
        else:
            self.leave()
            self.points = Points(QgsVectorLayer() if layer is None else layer)
        if layer is None:
            has_map = map_for(self.points, self.current).places is not None
            self._start.setEnabled(has_map)
            require(has_map, "First make a map: Raster ▸ PixelUQ lists the ways.")
            return
        self.current.watch(*self.points.edits())
        self._show()
        if not self._has_keys:
            self._has_keys = True
            iface.mapCanvas().installEventFilter(self.choices.keys)
            self.choices.take_keys()

    def leave(self) -> None:
        self._has_keys = False
        iface.mapCanvas().removeEventFilter(self.choices.keys)
        self._clear_canvas()

    def _offer_layers(self) -> QgsVectorLayer | None:
        """Gives the one to label: one that has just arrived, else the last that was chosen."""
        layers = point_layers(self._project)
        ids = [layer.id() for layer in layers]
        arrived, self._known_ids = set(ids) - self._known_ids, set(ids)
        if len(arrived) == 1:
            self._wants_new = False
            self._project.writeEntry(*_ENTRY, *arrived)
        remembered, _ = self._project.readEntry(*_ENTRY)
        chosen = len(ids) if self._wants_new else ids.index(remembered) if remembered in ids else 0
        self.layers.offer([*(layer.name() for layer in layers), "New points…"], chosen)
        self.layers.setVisible(bool(layers))
        return layers[chosen] if chosen < len(layers) else None

    def _choose_layer(self, index: int) -> None:
        if layers := point_layers(self._project)[index:]:
            self._project.writeEntry(*_ENTRY, layers[0].id())
        self._wants_new = not layers
        self.current.changed.emit()

    def _start_anew(self) -> None:
        self._wants_new = True
        self.current.touch()

    def _pick(self, strategy: Strategy = Strategy.FOR_ASSESSMENT) -> None:
        def lift(results: Values) -> None:
            """Moves the points out of the run's group, as they serve later runs too."""
            move_node(self.current.root.findLayer(results["OUTPUT"]), self.current.root, 0)

        inputs = {"RESULT": self.current.run.layer.id(), "COUNT": self.count.value()}
        # A second sample must not be the first again.
        inputs |= {"SEED": len(self._known_ids), "STRATEGY": int(strategy)}
        self.tasks.run("reviewpoints", {**inputs, "OUTPUT": NEW_LAYER}, lift)

    def label(self, name: str) -> None:
        if (index := self.points.index) is None:
            return
        with self.tasks.warning():
            if self._mapped.is_quantity and name not in ("", CANNOT_TELL):
                value = math.nan
                with suppress(PixelUQError):  # it would speak of a table's field
                    [value] = as_numbers([name], "")
                require(math.isfinite(value), f"Type a plain number, such as 1250.5, not “{name}”.")
                name = f"{value:.15g}"
            self.points.write([index], self._mapped.stored(name))
            if name:
                self.points.skip()
        self._show()

    def skip(self) -> None:
        self.points.skip()
        self._show()

    def go_back(self) -> None:
        self.points.go_back()
        self._show()

    def _ask_renaming(self) -> None:
        menu, in_use = QMenu(self), sorted(map(self._mapped.shown, labels_in(self.points.layer)))
        names = {menu.addAction(name.replace("&", "&&")): name for name in in_use}
        if (chosen := menu.exec(self.rename.mapToGlobal(self.rename.rect().bottomLeft()))) is None:
            return
        old = names[chosen]
        others = [one.name for one in self.choices.classes or () if one.name != old]
        question = "Type its new name, or choose the class that it should join."
        new, is_accepted = QInputDialog.getItem(self, "Rename a Class", question, [old, *others])
        self.choices.take_keys()
        if is_accepted and new.strip():
            self._rename(old, self.choices.spelt(new, but_not=old))

    def _rename(self, old: str, new: str) -> None:
        """The class keeps its key, or gives it up if it joins another."""
        own = [at for at, one in enumerate(self.points.all) if self._mapped.shown(one.label) == old]
        with self.tasks.warning():
            self.points.write(own, self._mapped.stored(new))
        if old not in self._mapped.colours(self.points):
            owners, _ = self._project.readListEntry(*_KEYS_ENTRY)
            heir = "" if new in owners else new
            self._project.writeEntry(*_KEYS_ENTRY, [heir if one == old else one for one in owners])
        self._show()

    def _show(self) -> None:
        points = self.points
        self._mapped = mapped = map_for(points, self.current)
        done, total = points.done, len(points.all)
        if points.index is None:
            if self._place is not None:
                with suppress(QgsCsException):
                    iface.mapCanvas().setReferencedExtent(self._overview)
                iface.mapCanvas().refresh()
            self._clear_canvas()
            left = total - done
            question = f"{left:,} still to label." if left else "Every point is labelled."
            note, given = "", None
        else:
            point = points.all[points.index]
            self._look_at(point.place)
            verb = "is" if self.dates.isHidden() else "happened"
            question = f"Point {point.number}: what {verb} in the outlined pixel?"
            note, given = _HIDDEN if mapped.places else "", mapped.shown(point.label)
            if not points.is_random:
                note = f"The map's likeliest answer was “{point.answer}”." if point.answer else ""
            note = _UNNAMED if mapped.is_unnamed else note
        self.progress.setRange(0, max(1, total))
        self.progress.setValue(done)
        self.progress.setFormat(f"{done:,} of {total:,} labelled")
        self.question.setText(question)
        self.note.show_text(note)
        self.choices.offer(None if mapped.is_quantity else self._class_keys(), given)
        self._onward.setText("Go on →" if given is None else "Skip →")
        self._onward.setEnabled(given is not None or done < total)
        self.rename.setVisible(not mapped.is_quantity and bool(labels_in(points.layer)))
        self.uses.offer(points, mapped)
        self.storage.setText(points.storage())

    def _class_keys(self) -> list[ClassKey]:
        """A class keeps its key throughout the project."""
        colours, earlier = self._mapped.colours(self.points), self._mapped.earlier_names
        before, _ = self._project.readListEntry(*_KEYS_ENTRY)
        keys, owners = assign_keys(before, {name: earlier.get(name, ()) for name in colours})
        if owners != before:
            self._project.writeEntry(*_KEYS_ENTRY, owners)
        return [ClassKey(name, colours[name], key) for name, key in keys.items()]

    def _look_at(self, point: QgsReferencedPointXY) -> None:
        """The imagery alone. It zooms in on the first point; after that the zoom is the user's."""
        self.marks.clear()
        canvas, places, is_first = iface.mapCanvas(), self._mapped.places, self._place is None
        crs = canvas.mapSettings().destinationCrs()
        is_new, self._place = is_first or point != self._place, point
        hide({*self.current.result_ids(), self.points.layer_id, self._mapped.layer_id})
        if is_first:
            self._overview = QgsReferencedRectangle(canvas.extent(), crs)
        if is_first and places and not self._mapped.is_foreign:
            self._require_imagery()
        if places and places.contains(place := places.under(point)):
            if is_new:
                places.look_at(place, _LEAST_PIXEL_SIZE if is_first else 0)
            self.marks.add(places.corners(place), _MARK_COLOUR, _RING_SIZE)
            self.dates.show_place(places, place)
            return
        self.dates.hide()
        if (spot := in_crs(point, crs)) is not None:
            if is_new:
                canvas.setCenter(spot)
                canvas.refresh()
            self.marks.add([spot] * 4, _MARK_COLOUR)

    def _clear_canvas(self) -> None:
        self.marks.clear()
        self.dates.hide()
        self._place = None
        restore_hidden()

    def _require_imagery(self) -> None:
        """Show the run's image, if nothing else is left to look at."""
        current, run = self.current, self.current.run
        if run.imported_files or set(current.imagery()) & set(current.root.checkedLayers()):
            return
        with suppress(PixelUQError):
            for tile, _ in run.result.tiles:
                reveal(current.add_imagery(images_of(tile, current.whereabouts())[0]).id())
