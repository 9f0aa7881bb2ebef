"""The Label tab's widgets."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from qgis.PyQt.QtCore import Qt, pyqtSignal
from qgis.PyQt.QtWidgets import (
    QGridLayout,
    QLabel,
    QLineEdit,
    QProgressBar,
    QPushButton,
    QSizePolicy,
    QSpinBox,
    QWidget,
)

from ..widgets import Selector, column, label, row, scrolling, swatch
from .keys import CLASS_KEYS, LabelKeys

_MOST_IN_ONE_COLUMN = 10
_USUAL_POINTS, _MOST_POINTS = 200, 10_000


@dataclass(frozen=True)
class Step:
    """All that the tab shows of the work.

    Attributes:
        classes: the colour of each name, or "".
        given: the label of the point on show; None if there is no such point.
        finish: the title of the button that uses the labels.
        storage: where the labels go.
    """

    done: int
    total: int
    question: str
    note: str
    classes: Mapping[str, str]
    given: str | None
    finish: str
    storage: str


class LabelTab(QWidget):
    #: The name of a class, which may be new; "" takes the label away.
    labelled = pyqtSignal(str)
    skipped, went_back = pyqtSignal(), pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self.layers = Selector("The points to label")
        self._classes: dict[str, str] = {}
        self.buttons: list[QPushButton] = []
        self.keys = LabelKeys(self)
        self.keys.chosen.connect(self._choose)
        self.keys.skip.connect(self.skipped)
        self.keys.back.connect(self.went_back)
        self.keys.clear.connect(lambda: self.labelled.emit(""))
        self.keys.new.connect(self._ask_name)
        self._start, self._work = self._make_start(), self._make_work()
        body = QWidget()
        column(body, self.layers, self._start, self._work).addStretch()
        self._scroller = scrolling(body)
        column(self, self._scroller, margin=0)

    def show_start(self, has_map: bool) -> None:
        self._work.hide()
        self._start.show()
        self.keys.classes = 0
        self.sample.setEnabled(has_map)
        self.uncertain.setEnabled(has_map)

    def show_step(self, step: Step) -> None:
        self._start.hide()
        self._work.show()
        self.progress.setRange(0, max(1, step.total))
        self.progress.setValue(step.done)
        self.progress.setFormat(f"{step.done:,} of {step.total:,} labelled")
        self.question.setText(step.question)
        self.note.setText(step.note)
        if list(step.classes.items()) != list(self._classes.items()):
            self._make_buttons(step.classes)
        has_point = step.given is not None
        self.keys.classes = len(step.classes) if has_point else 0
        for name, button in zip(step.classes, self.buttons):
            button.setChecked(name == step.given)
        self._choices.setVisible(has_point)
        self.skip.setText("Skip →" if has_point else "Go on →")
        self.skip.setEnabled(has_point or step.done < step.total)
        self.finish.setText(step.finish)
        self.finish.setEnabled(step.done > 0)
        self.storage.setText(step.storage)

    def show_findings(self, text: str, has_report: bool = False) -> None:
        self.findings.setText(text)
        self.findings.setVisible(bool(text))
        self.report.setVisible(has_report)

    def take_keys(self) -> None:
        self._work.setFocus()

    def _make_start(self) -> QWidget:
        self.count = QSpinBox()
        self.count.setRange(1, _MOST_POINTS)
        self.count.setValue(_USUAL_POINTS)
        self.sample = QPushButton("Draw a Random Sample")
        self.uncertain = QPushButton("Pick Uncertain Places")
        start = QWidget()
        column(
            start,
            label("Only labels can tell how accurate a map is. Each point takes one key."),
            row(QLabel("Number of points"), self.count, stretched=1),
            self.sample,
            label("Gives the map's accuracy, and each class's area with its margin of error."),
            self.uncertain,
            label("Improves the map where it is most in doubt, but says nothing of its accuracy."),
            margin=0,
        )
        return start

    def _make_work(self) -> QWidget:
        self.progress = QProgressBar()
        self.question, self.note, self.storage = label(), label(), label()
        self.question.setStyleSheet("font-weight: bold")
        self.findings = label(text_format=Qt.TextFormat.RichText)
        self._grid = QGridLayout()
        self._grid.setSpacing(3)
        self.new_class = QLineEdit()
        self.new_class.setPlaceholderText("+  New class")
        self.new_class.setToolTip("Press +, type a name, and press Enter")
        self.new_class.returnPressed.connect(self._add_class)
        self._choices = QWidget()
        column(self._choices, self._grid, self.new_class, margin=0).setSpacing(3)
        self.back = _button("← Back", "Left arrow or Backspace. Delete takes a label away.")
        self.skip = _button("", "Right arrow or Space")
        self.back.clicked.connect(self.went_back)
        self.skip.clicked.connect(self.skipped)
        self.finish, self.report = _button("", ""), _button("Open the Report", "")
        work = QWidget()
        moves = row(self.back, self.skip, stretched=-1)
        parts = self.progress, self.question, self.note, self._choices, moves
        layout = column(work, *parts, margin=0)
        layout.addSpacing(self.fontMetrics().height() // 2)
        for part in (self.finish, self.findings, self.report, self.storage):
            layout.addWidget(part)
        for text in (self.question, self.note):
            text.setTextInteractionFlags(Qt.TextInteractionFlag.NoTextInteraction)
        work.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        work.installEventFilter(self.keys)
        self.show_findings("")
        return work

    def _make_buttons(self, classes: Mapping[str, str]) -> None:
        self._classes = dict(classes)
        for button in self.buttons:
            button.hide()
            button.deleteLater()
        self.buttons = []
        columns = 1 if len(classes) <= _MOST_IN_ONE_COLUMN else 2
        for index, (name, colour) in enumerate(classes.items()):
            key = CLASS_KEYS[index : index + 1] or " "
            button = _button(f" {key}   {name.replace('&', '&&')}", "")
            button.setIcon(swatch(colour))
            button.setCheckable(True)
            button.setStyleSheet("QPushButton {text-align: left; padding: 0.3em 0.5em}")
            button.clicked.connect(lambda _checked, at=index: self._choose(at))
            self._grid.addWidget(button, *divmod(index, columns))
            self.buttons.append(button)

    def _choose(self, index: int) -> None:
        self.take_keys()
        self.labelled.emit(list(self._classes)[index])

    def _ask_name(self) -> None:
        self._scroller.ensureWidgetVisible(self.new_class)
        self.new_class.setFocus()

    def _add_class(self) -> None:
        typed = " ".join(self.new_class.text().split())
        self.new_class.clear()
        self.take_keys()
        if typed:
            known = (name for name in self._classes if name.casefold() == typed.casefold())
            self.labelled.emit(next(known, typed))

    def keyPressEvent(self, event: Any) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.new_class.clear()
            self.take_keys()
        else:
            super().keyPressEvent(event)


def _button(text: str, tip: str) -> QPushButton:
    """A click leaves the keys where they are."""
    button = QPushButton(text)
    button.setToolTip(tip)
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    button.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
    return button
