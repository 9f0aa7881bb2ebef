"""The Categories tab's widgets."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from qgis.PyQt.QtCore import Qt, pyqtSignal
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtWidgets import QColorDialog, QLabel, QPushButton, QWidget

from ....uq_core.model.subject import Legend
from ....uq_core.wording import percent
from ..profile import Profiles
from ..widgets import Selector, Text, column, row, scrolling, stack
from .card import Card, recoloured, renamed

_HINT = "Type names. Equal names merge."


class CategoriesTab(QWidget):
    #: The legend, with a name or a colour changed.
    edited = pyqtSignal(object)
    #: The index of the category to show alone, or -1 for all.
    isolated = pyqtSignal(int)
    #: The index of a category, and of one of its typical places.
    place_clicked = pyqtSignal(int, int)
    applied = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self.cards: list[Card] = []
        self._legend = self._original = Legend.of_categories(1)
        self.message = Text()
        self.locate = QPushButton("Locate…")
        self.imagery = Selector("The layer that the pictures are drawn from, in its own style")
        self._source = stack(row(QLabel("Pictures of"), self.imagery, stretched=1))
        self.summary = Text()
        self.summary.setAlignment(Qt.AlignmentFlag.AlignVCenter)
        self.apply = QPushButton("Apply")
        self.apply.setToolTip("Make a new run with these classes, and their own uncertainty")
        self.apply.clicked.connect(self._apply)
        self._footer = stack(row(self.summary, self.apply), margin=6)
        body = QWidget()
        self._list = column(body, self.message, self.locate, self._source)
        self._list.setSpacing(8)
        self._list.addStretch()
        self._scroller = scrolling(body)
        column(self, self._scroller, self._footer, margin=0).setSpacing(0)

    def show_message(self, text: str) -> None:
        """In place of the categories."""
        self._set_count(0)
        self.show_problem(text)

    def show_problem(self, text: str, can_locate: bool = False) -> None:
        self.message.show_text(text)
        self.locate.setVisible(can_locate)

    def show_legend(self, legend: Legend, original: Legend, alone: int = -1) -> None:
        """`original` is as the run made it."""
        self._legend, self._original = legend, original
        self._set_count(len(legend.codes))
        for index, card in enumerate(self.cards):
            if not card.name.isModified() and card.name.text() != legend.names[index]:
                card.name.setText(legend.names[index])
            card.set_colour(legend.colours[index])
            card.only.setChecked(alone >= 0 and legend.names[index] == legend.names[alone])
        count, classes = len(legend.names), len(set(legend.names))
        merging = f"{count} will merge into {classes} {'class' if classes == 1 else 'classes'}."
        self.summary.setText(merging if classes < count else _HINT)

    def show_class_profiles(
        self, shares: Sequence[float], places: Sequence[int], profiles: Profiles | None
    ) -> None:
        """`places` counts each category's typical places. With no profiles, all is cleared."""
        for index, card in enumerate(self.cards):
            card.share.setText(percent(shares[index]) if profiles else "")
            card.profile.show_profile(profiles, index)
            card.set_places(places[index] if profiles else 0)

    def select(self, index: int) -> None:
        self._scroller.ensureWidgetVisible(self.cards[index], 0, 0)
        self.cards[index].name.setFocus()
        self.cards[index].name.selectAll()

    def _set_count(self, count: int) -> None:
        while len(self.cards) > count:
            card = self.cards.pop()
            card.name.setModified(False)
            card.hide()
            card.deleteLater()
        for index in range(len(self.cards), count):
            card = Card()
            card.name.editingFinished.connect(partial(self._rename, index))
            card.name.returnPressed.connect(partial(self._go_on, index))
            card.colour.clicked.connect(partial(self._pick_colour, index))
            card.only.clicked.connect(lambda on, at=index: self.isolated.emit(at if on else -1))
            card.place_clicked.connect(partial(self.place_clicked.emit, index))
            self.cards.append(card)
            self._list.insertWidget(self._list.count() - 1, card)
        self._source.setVisible(count > 0)
        self._footer.setVisible(count > 0)

    def _rename(self, index: int) -> None:
        if index < len(self.cards) and (name := self.cards[index].name).isModified():
            name.setModified(False)
            self.edited.emit(renamed(self._legend, self._original, index, name.text()))

    def _go_on(self, index: int) -> None:
        if index + 1 < len(self.cards):
            self.select(index + 1)
        else:
            self.apply.setFocus()

    def _pick_colour(self, index: int, *_checked: bool) -> None:
        colour = QColorDialog.getColor(QColor(self._legend.colours[index]), self)
        if colour.isValid() and index < len(self.cards):
            self.edited.emit(recoloured(self._legend, index, colour.name()))

    def _apply(self) -> None:
        # On macOS a button takes no focus, so a name may still be open.
        for index in range(len(self.cards)):
            self._rename(index)
        self.applied.emit()
