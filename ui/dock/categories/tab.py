"""Shows the current run's categories. Their names and colours live in the map layer's style."""

from __future__ import annotations

from contextlib import suppress
from functools import partial

import numpy as np
from qgis.core import QgsMapLayerStyle, QgsPointXY, QgsRasterLayer
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtWidgets import QColorDialog, QLabel, QPushButton
from qgis.utils import iface

from ....uq_core.analysis.class_profiles import SURROUNDINGS, ClassProfiles
from ....uq_core.analysis.series import lines_of
from ....uq_core.errors import PixelUQError
from ....uq_core.model.subject import Legend
from .. import hiding
from ..places import ChipPainter, Place
from ..runs import CurrentRun
from ..tab import Tab
from ..tasks import Tasks
from ..widgets import Selector, Text, column, discard, row
from .card import Card, recoloured, renamed

_PIXEL_POINTS = 4


class CategoriesTab(Tab):
    def __init__(self, current: CurrentRun, tasks: Tasks) -> None:
        super().__init__(current, tasks)
        self.cards: list[Card] = []
        #: As the map is styled now, and as the run made it.
        self._legend = self._original = Legend.of_categories(1)
        self.profiles: ClassProfiles | None = None
        self._painter, self._pictured, self._chosen_id = ChipPainter(self), "", ""
        #: The layer on which one category shows alone, and that category's index.
        self._alone_on, self._alone = "", -1
        tip = "The layer that the pictures are drawn from, in its own style"
        self.imagery = Selector(tip, self._choose_imagery)
        source = row(QLabel("Pictures of"), self.imagery, stretched=self.imagery)
        self._list = column(source, spacing=8)
        self.summary, self.apply = Text(), QPushButton("Apply", clicked=lambda: self._apply())
        self.apply.setToolTip("Make a new run with these classes, and their own uncertainty")
        self.summary.setAlignment(Qt.AlignmentFlag.AlignVCenter)
        self._footer = column(row(self.summary, self.apply, stretched=self.summary), margin=6)
        self.arrange(self.message, self.locate, self._list, footer=self._footer)

    def refresh(self) -> None:
        try:
            run = self.current.run
            if (legend := run.legend()) is None or "CATEGORY" not in run.layers:
                raise PixelUQError("This run has no map of categories in the project.")
        except PixelUQError:
            self.leave()
            self._set_count(0)
            raise
        if run.layer.id() != self._alone_on:
            self._show_all()
        self.current.watch(run.layer.rendererChanged)
        self.show_legend(legend, run.result.model.legend)
        profiles = None
        try:
            profiles = self.class_profiles()
        finally:
            self._show_profiles(profiles)

    def leave(self) -> None:
        super().leave()
        self._show_all()
        self._show_profiles(None)

    def show_legend(self, legend: Legend, original: Legend) -> None:
        self._legend, self._original = legend, original
        self._set_count(len(legend.codes))
        for card, name, colour in zip(self.cards, legend.names, legend.colours):
            card.show_name(name, colour)
            card.only.setChecked(self._alone >= 0 and name == legend.names[self._alone])
        count, classes = len(legend.names), len(set(legend.names))
        merging = f"{count} will merge into {classes} {'class' if classes == 1 else 'classes'}."
        self.summary.setText(merging if classes < count else "Type names. Equal names merge.")

    def _set_count(self, count: int) -> None:
        if count != len(self.cards):
            self._show_profiles(None)
        discard(self.cards, keeping=count)
        for index in range(len(self.cards), count):
            card = Card(partial(self._recolour, index), partial(self._isolate, index), self._go_to)
            card.name.editingFinished.connect(partial(self._rename, index))
            card.name.returnPressed.connect(partial(self.select, index + 1))
            self.cards.append(card)
            self._list.layout().addWidget(card)
        self._list.setVisible(count > 0)
        self._footer.setVisible(count > 0)

    def _show_profiles(self, profiles: ClassProfiles | None) -> None:
        """None clears them."""
        each = list(profiles.by_code.values()) if profiles else []
        if profiles is not self.profiles:
            self.profiles, self._pictured = profiles, ""
            self._painter.paint(())
            self.marks.clear()
            lines = lines_of(self.current.run.result.model.sources) if profiles else []
            for index, card in enumerate(self.cards):
                card.profile.show_profile(lines, np.array([one.quartiles for one in each]), index)
                card.show_places(each[index] if each else None)
        if not (layers := self._imagery()):
            return
        layer, style = min(layers, key=lambda one: one.id() != self._chosen_id), QgsMapLayerStyle()
        self.imagery.offer([one.name() for one in layers], layers.index(layer))
        self.current.watch(layer.rendererChanged, layer.styleChanged)
        style.readFromLayer(layer)
        if self._pictured != layer.id() + style.xmlData():
            self._pictured = layer.id() + style.xmlData()
            self._painter.paint(
                (chip, self.current.run.places.picture(layer, place, SURROUNDINGS))
                for card, profile in zip(self.cards, each)
                for chip, place in zip(card.chips, profile.places)
            )

    def _imagery(self) -> list[QgsRasterLayer]:
        """The run's own image first, even if it is not in the project."""
        others = self.current.imagery() if self.profiles else []
        if self.profiles is None or (others and self.current.run.imported_files):
            return others
        return list(dict.fromkeys([self.current.layer_of(self.profiles.image), *others]))

    def _choose_imagery(self, index: int) -> None:
        self._chosen_id = "".join(layer.id() for layer in self._imagery()[index : index + 1])
        self.current.changed.emit()

    def select_at(self, point: QgsPointXY) -> None:
        """Go to the name of the category that lies there."""
        if self.cards:
            layer = self.current.run.layer
            spot = iface.mapCanvas().mapSettings().mapToLayerCoordinates(layer, point)
            with suppress(ValueError):
                self.select(self._legend.codes.index(layer.dataProvider().sample(spot, 1)[0]))

    def select(self, index: int) -> None:
        """After the last name comes Apply."""
        if index == len(self.cards):
            self.apply.setFocus()
            return
        self.scroller.ensureWidgetVisible(self.cards[index], 0, 0)
        self.cards[index].name.setFocus()
        self.cards[index].name.selectAll()

    def _rename(self, index: int) -> None:
        if index < len(self.cards) and (name := self.cards[index].name).isModified():
            name.setModified(False)
            self.restyle(renamed(self._legend, self._original, index, name.text()))

    def _recolour(self, index: int) -> None:
        colour = QColorDialog.getColor(QColor(self._legend.colours[index]), self)
        if colour.isValid() and index < len(self.cards):
            self.restyle(recoloured(self._legend, index, colour.name()))

    def restyle(self, legend: Legend) -> None:
        hiding.restyle(self.current.run.layer, legend, self._alone)
        self.current.changed.emit()

    def _isolate(self, index: int) -> None:
        self._show_all()
        if self.cards[index].only.isChecked():
            self._alone_on, self._alone = self.current.run.layer.id(), index
            hiding.hide(self.current.result_ids() - {self._alone_on})
            hiding.reveal(self._alone_on)
        self.restyle(self._legend)

    def _show_all(self) -> None:
        if self._alone_on:
            self._alone_on, self._alone = "", -1
            hiding.restore()

    def _go_to(self, place: Place) -> None:
        self.current.run.places.look_at(place, _PIXEL_POINTS)
        self.marks.clear()
        self.marks.add(self.current.run.places.corners(place), "white")

    def _apply(self) -> None:
        # On macOS a button takes no focus, so a name may still be open.
        for index in range(len(self.cards)):
            self._rename(index)
        if self._legend == self._original:
            self.tasks.warn("Type a name for at least one category, then press Apply.")
            return
        self._show_all()
        escaped = (name.replace('"', '""') for name in self._legend.names)
        names = [f'{code}="{name}"' for code, name in zip(self._legend.codes, escaped)]
        inputs = {"RESULT": self.current.run.layer.id(), "NAMES": names}
        self.tasks.replace_run("nameclasses", inputs)
