"""The Categories tab. Their names and colours live in the map layer's style."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from qgis.core import QgsMapLayerStyle, QgsPointXY, QgsRasterLayer
from qgis.gui import QgsFilterLineEdit
from qgis.PyQt.QtCore import Qt, QTimer
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtWidgets import QColorDialog, QLabel, QPushButton, QWidget
from qgis.utils import iface

from ...uq_core.analysis.class_profiles import PLACES, SURROUNDINGS, ClassProfile, ClassProfiles
from ...uq_core.analysis.series import lines_of
from ...uq_core.errors import PixelUQError, require
from ...uq_core.model.palette import colours_for, conventional_colours
from ...uq_core.model.styles import to_qml
from ...uq_core.model.subject import Legend
from ...uq_core.wording import percent
from ..layers import restyle
from ..toolbox.layer_tree import hide, restore_hidden, reveal
from .places import Chip, Place
from .plots import Profile
from .runs import CurrentRun
from .tab import Tab
from .tasks import Tasks
from .widgets import Command, Selector, Text, column, discard, row, swatch, tool_button

_PIXEL_POINTS = 4
_CHIP_LINES = 3.3
_PROFILE_CHIPS = 2
_FEWEST_CHIPS = 2


class Card(QWidget):
    """One category: its colour, name and share, typical places, and band profile."""

    def __init__(self, recolour: Command, isolate: Command, go_to: Callable[[Place], None]) -> None:
        super().__init__()
        self._go_to, self._places = go_to, tuple[Place, ...]()
        self.colour = tool_button("", "Choose its colour", recolour)
        self.colour.setAutoRaise(True)
        self.name = QgsFilterLineEdit(showClearButton=False)
        self.name.setToolTip("Type its name. Categories of one name become one class.")
        self.name.setSelectOnFocus(True)  # so that typing replaces "Category 3"
        self.share = QLabel(toolTip="Its share of the map")
        self.share.setMinimumWidth(self.fontMetrics().horizontalAdvance("100%"))
        self.share.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.only = tool_button("Only", "Show only this on the map", isolate)
        self.only.setCheckable(True)
        tip = "A typical place. Click to go there."
        self.chips = [Chip(_CHIP_LINES, tip, partial(self._visit, at)) for at in range(PLACES)]
        self.profile = Profile()
        strip = row(*self.chips, self.profile, stretched=self.profile)
        # Or the chips would keep the dock from narrowing.
        strip.setMinimumWidth(1)
        strip.setFixedHeight(self.chips[0].height())
        heading = row(self.colour, self.name, self.share, self.only, stretched=self.name)
        column(heading, strip, spacing=3, within=self)

    def show_name(self, name: str, colour: str) -> None:
        if not self.name.isModified() and self.name.text() != name:
            self.name.setText(name)
        self.colour.setIcon(swatch(colour))
        self.profile.colour = QColor(colour)
        self.profile.update()

    def show_places(self, profile: ClassProfile | None) -> None:
        self.share.setText(percent(profile.share) if profile else "")
        self._places = profile.places if profile else ()
        for number, chip in enumerate(self.chips):
            chip.show_picture(None)
            chip.setEnabled(number < len(self._places))
        self.resizeEvent(None)

    def _visit(self, number: int) -> None:
        self._go_to(self._places[number])

    def resizeEvent(self, _event: Any) -> None:
        """Shows as many chips as leave room for the profile."""
        of_profile = _PROFILE_CHIPS * (2 if self.profile.is_crowded else 1)
        room = max(_FEWEST_CHIPS, self.width() // (self.chips[0].width() + 4) - of_profile)
        for number, chip in enumerate(self.chips):
            chip.setVisible(number < room)


class CategoriesTab(Tab):
    def __init__(self, current: CurrentRun, tasks: Tasks) -> None:
        super().__init__(current, tasks)
        self.cards: list[Card] = []
        #: As the map is styled now, and as the run made it.
        self._legend = self._original = Legend.of_categories(1)
        self.profiles: ClassProfiles | None = None
        self._pictured, self._chosen_id = "", ""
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
            if (legend := run.legend()) is None:
                raise PixelUQError("This run maps a quantity, which has no categories to name.")
            require("CATEGORY" in run.layers, "This run has no map of categories in the project.")
        except PixelUQError:
            self.leave()
            self._set_count(0)
            raise
        if run.layer.id() == self._alone_on:
            _draw_alone(run.layer, legend, self._alone)
        else:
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
        """Fills the cards' profiles and pictures. None clears them."""
        each = list(profiles.by_code.values()) if profiles else []
        if profiles is not self.profiles:
            self.profiles, self._pictured = profiles, ""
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
            for card, profile in zip(self.cards, each):
                for chip, place in zip(card.chips, profile.places):
                    chip.show_picture(self.current.run.places.picture(layer, place, SURROUNDINGS))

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
        """Gives the focus to a card's name or, past the last card, to Apply."""
        if index == len(self.cards):
            self.apply.setFocus()
            return
        self.scroller.ensureWidgetVisible(self.cards[index], 0, 0)
        self.cards[index].name.setFocus()
        self.cards[index].name.selectAll()

    def _rename(self, index: int) -> None:
        if index < len(self.cards) and (name := self.cards[index].name).isModified():
            name.setModified(False)
            self.restyle(_renamed(self._legend, self._original, index, name.text()))

    def _recolour(self, index: int) -> None:
        colour = QColorDialog.getColor(QColor(self._legend.colours[index]), self)
        if colour.isValid() and index < len(self.cards):
            # Categories of one name share a colour.
            chosen, pairs = self._legend.names[index], zip(self._legend.names, self._legend.colours)
            colours = tuple(colour.name() if name == chosen else old for name, old in pairs)
            self.restyle(replace(self._legend, colours=colours))

    def restyle(self, legend: Legend) -> None:
        restyle(self.current.run.layer, legend)
        self.current.changed.emit()

    def _isolate(self, index: int) -> None:
        self._show_all()
        if self.cards[index].only.isChecked():
            self._alone_on, self._alone = self.current.run.layer.id(), index
            hide(self.current.result_ids() - {self._alone_on})
            reveal(self._alone_on)
        self.current.changed.emit()

    def _show_all(self) -> None:
        if self._alone_on:
            self._alone_on, self._alone = "", -1
            _override_styles({})
            restore_hidden()
            self.current.touch()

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


def _draw_alone(layer: QgsRasterLayer, legend: Legend, index: int) -> None:
    """The categories of one name, on the canvas only: the layer keeps its style."""
    name, colour = legend.names[index], legend.colours[index]
    codes = tuple(code for code, own in zip(legend.codes, legend.names) if own == name)
    style = to_qml(Legend(codes, (name,) * len(codes), (colour,) * len(codes)))
    _override_styles({layer.id(): style})


def _override_styles(by_layer_id: dict[str, str]) -> None:
    if by_layer_id != (canvas := iface.mapCanvas()).layerStyleOverrides():
        canvas.stopRendering()
        canvas.setLayerStyleOverrides(by_layer_id)
        # Not at once: a drawing that has just ended would yet be cached, in the earlier style.
        QTimer.singleShot(0, canvas.redrawAllLayers)


def _renamed(legend: Legend, original: Legend, index: int, typed: str) -> Legend:
    """The legend with one category renamed. A blank restores its name in `original`.

    A category that takes another's name takes its colour. A common name, such as "water", gets
    its usual colour, unless the user has picked this category's colour.
    """
    names, colours = list(legend.names), list(legend.colours)
    before, colour = names.pop(index), colours.pop(index)
    others = dict(zip(names, colours))
    name = " ".join(typed.split()) or original.names[index]
    name = next((other for other in others if other.casefold() == name.casefold()), name)
    automatic = original.colours[index], *conventional_colours(before)
    if name in others:
        colour = others[name]
    elif name != before and colour in (*automatic, *others.values()):
        # An unnamed category's colour says nothing, so it does not keep "water" from being blue.
        if conventional_colours(name):
            others = {other: others[other] for other in others if conventional_colours(other)}
        is_fresh = conventional_colours(name) and name != original.names[index]
        own = "" if is_fresh else original.colours[index]
        colour = colours_for([*others, name], [*others.values(), own])[-1]
    names.insert(index, name)
    colours.insert(index, colour)
    return replace(legend, names=tuple(names), colours=tuple(colours))
