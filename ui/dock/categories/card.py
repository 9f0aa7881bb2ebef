"""One category in the tab: its colour, name and share, typical places, and band profile."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from qgis.PyQt.QtCore import Qt, QTimer
from qgis.PyQt.QtGui import QColor, QImage
from qgis.PyQt.QtWidgets import QLabel, QLineEdit, QWidget

from ....uq_core.analysis.class_profiles import PLACES, ClassProfile
from ....uq_core.model.palette import colours_for, conventional_colours
from ....uq_core.model.subject import Legend
from ....uq_core.wording import percent
from ..places import Chip, Place
from ..profile import Profile
from ..widgets import Command, column, row, swatch, tool_button

_CHIP_LINES = 3.3
_PROFILE_CHIPS = 2
_FEWEST_CHIPS = 2


class _Name(QLineEdit):
    """On arrival the whole name is selected, so that typing replaces "Category 3"."""

    def focusInEvent(self, event: Any) -> None:
        super().focusInEvent(event)
        if event.reason() == Qt.FocusReason.MouseFocusReason:
            # After the click, which would put the cursor in its place.
            QTimer.singleShot(0, self.selectAll)


class Card(QWidget):
    def __init__(self, recolour: Command, isolate: Command, go_to: Callable[[Place], None]) -> None:
        super().__init__()
        self._go_to, self._places = go_to, tuple[Place, ...]()
        self.colour = tool_button("", "Choose its colour", recolour)
        self.colour.setAutoRaise(True)
        self.name = _Name(toolTip="Type its name. Categories of one name become one class.")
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
            chip.image = QImage()
            chip.setEnabled(number < len(self._places))
            chip.update()
        self.resizeEvent(None)

    def _visit(self, number: int) -> None:
        self._go_to(self._places[number])

    def resizeEvent(self, _event: Any) -> None:
        """As many chips as leave the profile its room."""
        of_profile = _PROFILE_CHIPS * (2 if self.profile.is_crowded else 1)
        room = max(_FEWEST_CHIPS, self.width() // (self.chips[0].width() + 4) - of_profile)
        for number, chip in enumerate(self.chips):
            chip.setVisible(number < room)


def renamed(legend: Legend, original: Legend, index: int, typed: str) -> Legend:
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


def recoloured(legend: Legend, index: int, colour: str) -> Legend:
    """Categories of one name share a colour."""
    pairs = zip(legend.names, legend.colours)
    colours = (colour if name == legend.names[index] else old for name, old in pairs)
    return replace(legend, colours=tuple(colours))
