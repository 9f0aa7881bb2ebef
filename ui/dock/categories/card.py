"""One category in the tab: its colour, name and share, typical places, and band profile."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from qgis.PyQt.QtCore import QSize, Qt, pyqtSignal
from qgis.PyQt.QtGui import QImage
from qgis.PyQt.QtWidgets import QLabel, QLineEdit, QWidget

from ....uq_core.model.palette import colours_for, conventional_colours
from ....uq_core.model.subject import Legend
from ..profile import Profile
from ..widgets import Chip, column, row, swatch, tool_button

_CHIP_LINES = 3.3
_PROFILE_CHIPS = 2
_FEWEST_CHIPS, _MOST_CHIPS = 2, 5


class _Name(QLineEdit):
    """On arrival the whole name is selected, so that typing replaces "Category 3"."""

    _is_arriving = False

    def focusInEvent(self, event: Any) -> None:
        super().focusInEvent(event)
        self._is_arriving = event.reason() == Qt.FocusReason.MouseFocusReason

    def mousePressEvent(self, event: Any) -> None:
        super().mousePressEvent(event)
        if self._is_arriving:
            self.selectAll()
        self._is_arriving = False


class Card(QWidget):
    #: Which of its typical places was clicked.
    place_clicked = pyqtSignal(int)

    def __init__(self) -> None:
        super().__init__()
        self.colour = tool_button("", "Choose its colour")
        self.colour.setAutoRaise(True)
        self.colour.setIconSize(QSize(*[self.fontMetrics().height()] * 2))
        self.name = _Name()
        self.name.setToolTip("Type its name. Categories of one name become one class.")
        self.share = QLabel()
        self.share.setToolTip("Its share of the map")
        self.share.setMinimumWidth(self.fontMetrics().horizontalAdvance("100%"))
        self.share.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.only = tool_button("Only", "Show only this on the map")
        self.only.setCheckable(True)
        self._side = round(_CHIP_LINES * self.fontMetrics().height())
        self.chips = [Chip(self._side) for _ in range(_MOST_CHIPS)]
        for number, chip in enumerate(self.chips):
            chip.clicked.connect(lambda _checked, at=number: self.place_clicked.emit(at))
        self.profile = Profile()
        self._places = 0
        # Placed by hand: in a layout, the chips would keep the dock from narrowing.
        self._strip = QWidget()
        self._strip.setFixedHeight(self._side)
        self.profile.setParent(self._strip)
        for chip in self.chips:
            chip.setParent(self._strip)
        heading = row(self.colour, self.name, self.share, self.only, stretched=1)
        column(self, heading, self._strip, margin=0).setSpacing(3)

    def set_colour(self, colour: str) -> None:
        self.colour.setIcon(swatch(colour))
        self.profile.set_colour(colour)

    def set_places(self, count: int) -> None:
        self._places = count
        for chip in self.chips:
            chip.set_image(QImage())
        self._arrange()

    def resizeEvent(self, _event: Any) -> None:
        self._arrange()

    def _arrange(self) -> None:
        pitch = self._side + 3
        of_profile = _PROFILE_CHIPS * (2 if self.profile.is_crowded else 1)
        room = min(len(self.chips), max(_FEWEST_CHIPS, self.width() // pitch - of_profile))
        for number, chip in enumerate(self.chips):
            chip.move(number * pitch, 0)
            chip.setVisible(number < min(room, self._places))
        self.profile.setGeometry(room * pitch, 0, self.width() - room * pitch, self._side)


def renamed(legend: Legend, original: Legend, index: int, typed: str) -> Legend:
    """The legend with one category renamed. A blank restores its name in `original`.

    A category that takes another's name takes its colour. A common name, such as "water", gets
    its usual colour, unless the user has picked this category's colour.
    """
    others = {
        name: colour
        for at, (name, colour) in enumerate(zip(legend.names, legend.colours))
        if at != index
    }
    name = " ".join(typed.split()) or original.names[index]
    name = next((other for other in others if other.casefold() == name.casefold()), name)
    colour = legend.colours[index]
    automatic = original.colours[index], *conventional_colours(legend.names[index])
    if name in others:
        colour = others[name]
    elif name != legend.names[index] and colour in (*automatic, *others.values()):
        # An unnamed category's colour says nothing, so it does not keep "water" from being blue.
        if conventional_colours(name):
            others = {other: others[other] for other in others if conventional_colours(other)}
        is_fresh = conventional_colours(name) and name != original.names[index]
        own = "" if is_fresh else original.colours[index]
        colour = colours_for([*others, name], [*others.values(), own])[-1]
    return replace(
        legend, names=_with(legend.names, index, name), colours=_with(legend.colours, index, colour)
    )


def recoloured(legend: Legend, index: int, colour: str) -> Legend:
    """Categories of one name share a colour."""
    pairs = zip(legend.names, legend.colours)
    return replace(
        legend, colours=tuple(colour if name == legend.names[index] else old for name, old in pairs)
    )


def _with(values: tuple[str, ...], index: int, value: str) -> tuple[str, ...]:
    return (*values[:index], value, *values[index + 1 :])
