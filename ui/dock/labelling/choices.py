"""The ways to give a point its label: a button and a key for each class, and a line to type in."""

from __future__ import annotations

import string
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QGridLayout, QLineEdit, QPushButton, QScrollArea, QWidget

from ....uq_core.labels.sample_fields import CANNOT_TELL
from ..widgets import Command, Keys, button, discard, swatch

_CLASS_KEYS = "1234567890" + string.ascii_uppercase
_MOST_IN_ONE_COLUMN = 10
_Key = Qt.Key


class ClassKey(NamedTuple):
    """A class to give. Its colour and its key may be empty."""

    name: str
    colour: str
    key: str


def assign_keys(
    owners: Sequence[str], classes: Mapping[str, Collection[str]]
) -> tuple[dict[str, str], list[str]]:
    """Each class's key, in the order of the keys, and the keys' owners from now on.

    Args:
        owners: the name that each key has stood for, or "" if it is free.
        classes: each class's earlier names, whose key it inherits.
    """
    owners = list(owners)
    places = {name: owners.index(name) for name in classes if name in owners}
    for name in [one for one in classes if one not in places]:
        free = [at for at in range(len(owners)) if at not in places.values()]
        inherited = [at for at in free if owners[at] in classes[name]]
        places[name] = [*inherited, *(at for at in free if not owners[at]), len(owners)][0]
        if not inherited:
            owners[places[name] : places[name] + 1] = [name]
    ordered = sorted(places, key=places.__getitem__)
    return {name: _CLASS_KEYS[places[name] : places[name] + 1] for name in ordered}, owners


class Choices(QWidget):
    def __init__(
        self, label: Callable[[str], None], skip: Command, go_back: Command, scroller: QScrollArea
    ) -> None:
        """`label` gets the name of a class, which may be new, or a number, or "" to clear it."""
        super().__init__()
        self._label, self._skip, self._scroller = label, skip, scroller
        #: None where the labels are numbers.
        self.classes: Sequence[ClassKey] | None = ()
        self.buttons: list[QPushButton] = []
        moves = {_Key.Key_Right: skip, _Key.Key_Space: skip}
        self.keys = Keys(self, moves | {_Key.Key_Left: go_back, _Key.Key_Backspace: go_back})
        self.unsure = self._button(ClassKey(CANNOT_TELL, "", "?"), "Cannot tell")
        self.unsure.setToolTip("? or −. The assessment counts these points, and allows for them.")
        self.line = QLineEdit(returnPressed=self._take_typed)
        self._grid = QGridLayout(self, spacing=3)
        self._grid.setContentsMargins(0, 0, 0, 0)

    def offer(self, classes: Sequence[ClassKey] | None, given: str | None) -> None:
        """`given` is the label of the point on show, or None if there is no such point."""
        if classes != self.classes or not self._grid.count():
            self._arrange(classes)
        self.setVisible(given is not None)
        for choice, one in zip(classes or (), self.buttons):
            one.setChecked(choice.name == given)
        self.unsure.setChecked(given == CANNOT_TELL)
        labels = {ord(one.key): one.name for one in classes or () if one.key}
        labels |= {_Key.Key_Question: CANNOT_TELL, _Key.Key_Minus: CANNOT_TELL, _Key.Key_Delete: ""}
        self.keys.commands = {key: partial(self._choose, name) for key, name in labels.items()}
        self.keys.commands[_Key.Key_Plus] = self._type
        if classes is None:
            self.keys.commands |= {ord(one): partial(self._type, one) for one in "0123456789-.,"}
            self.line.setText("?" if given == CANNOT_TELL else given or "")
            self.line.selectAll()

    def _arrange(self, classes: Sequence[ClassKey] | None) -> None:
        discard(self.buttons)
        self.classes = classes
        self.buttons = [self._button(choice, choice.name) for choice in classes or ()]
        columns = 1 if len(self.buttons) <= _MOST_IN_ONE_COLUMN else 2
        for index, one in enumerate(self.buttons):
            self._grid.addWidget(one, *divmod(index, columns))
        for row, one in enumerate((self.unsure, self.line), len(self.buttons)):
            self._grid.addWidget(one, row, 0, 1, columns)
        self.line.clear()
        self.line.setPlaceholderText("A number, then Enter" if classes is None else "+  New class")

    def _button(self, choice: ClassKey, title: str) -> QPushButton:
        text = f" {choice.key or ' '}   {title.replace('&', '&&')}"
        made = button(text, "", partial(self._choose, choice.name))
        made.setIcon(swatch(choice.colour))
        made.setCheckable(True)
        made.setStyleSheet("QPushButton {text-align: left; padding: 0.3em 0.5em}")
        return made

    def take_keys(self) -> None:
        (self.line if self.classes is None else self.parent()).setFocus()

    def _choose(self, name: str) -> None:
        self.take_keys()
        self._label(name)

    def _type(self, start: str = "") -> None:
        self._scroller.ensureWidgetVisible(self.line)
        self.line.setFocus()
        self.line.insert(start)

    def spelt(self, typed: str, but_not: str = "") -> str:
        """The spelling of the class that this names in any case, or else the text as typed."""
        typed = " ".join(typed.split())
        names = [CANNOT_TELL, *(one.name for one in self.classes or () if one.name != but_not)]
        return next((name for name in names if name.casefold() == typed.casefold()), typed)

    def _take_typed(self) -> None:
        typed = self.spelt(self.line.text())
        self.line.clear()
        self.take_keys()
        if typed:
            self._label(CANNOT_TELL if typed == "?" else typed)
        elif self.classes is None:
            self._label("")
            self._skip()

    def keyPressEvent(self, event: Any) -> None:
        if event.key() == _Key.Key_Escape:
            self.line.clear()
            self.take_keys()
        else:
            super().keyPressEvent(event)
