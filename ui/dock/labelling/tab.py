"""The Label tab's widgets."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from qgis.PyQt.QtCore import Qt, pyqtSignal
from qgis.PyQt.QtWidgets import (
    QGridLayout,
    QInputDialog,
    QLabel,
    QLineEdit,
    QMenu,
    QProgressBar,
    QPushButton,
    QSpinBox,
    QWidget,
)

from ....uq_core.labels.sample_fields import CANNOT_TELL
from ..widgets import Selector, Text, column, push_button, row, scrolling, stack, swatch
from . import keys

if TYPE_CHECKING:  # the tabs need Qt alone
    from ..dates import Dates

_MOST_IN_ONE_COLUMN = 10
_MOST_ACTIONS = 4
_USUAL_POINTS, _MOST_POINTS = 200, 10_000


@dataclass(frozen=True)
class ClassKey:
    """A class to give. Its colour and its key may be empty."""

    name: str
    colour: str = ""
    key: str = ""


@dataclass(frozen=True)
class Action:
    """A use of the labels."""

    title: str
    hint: str
    run: Callable[[], None]
    has_report: bool = False


@dataclass(frozen=True)
class TabState:
    """All that the tab shows of the work.

    Attributes:
        classes: None where the labels are numbers.
        given: the label of the point on show; None if there is no such point.
        storage: where the labels go.
        in_use: the classes that the points have been given.
        findings: an assessment's figures, as rich text.
    """

    done: int
    total: int
    question: str
    note: str
    classes: Sequence[ClassKey] | None
    given: str | None
    actions: Sequence[Action]
    storage: str = ""
    in_use: Sequence[str] = ()
    findings: str = ""
    has_report: bool = False


class LabelTab(QWidget):
    #: The name of a class, which may be new, or a number; "" takes the label away.
    labelled = pyqtSignal(str)
    #: A label, and what all the points that have it are to get instead.
    renamed = pyqtSignal(str, str)
    #: The index of an action.
    acted = pyqtSignal(int)
    skipped, went_back = pyqtSignal(), pyqtSignal()

    def __init__(self, dates: Dates) -> None:
        super().__init__()
        self.dates = dates
        self.layers = Selector("The points to label")
        self._classes: Sequence[ClassKey] | None = ()
        self.buttons: list[QPushButton] = []
        commands = {
            keys.SKIP: self.skipped.emit,
            keys.BACK: self.went_back.emit,
            keys.CLEAR: lambda: self.labelled.emit(""),
            keys.UNSURE: lambda: self._choose(CANNOT_TELL),
            keys.NEW: self._ask_name,
        }
        self.keys = keys.LabelKeys(self, commands)
        self._start, self._work = self._make_start(), self._make_work()
        body = QWidget()
        column(body, self.layers, self._start, self._work).addStretch()
        self._scroller = scrolling(body)
        column(self, self._scroller, margin=0)

    def show_start(self, has_map: bool) -> None:
        self._work.hide()
        self._start.show()
        self.keys.classes = {}
        self._no_map.setVisible(not has_map)
        self.sample.setEnabled(has_map)
        self.uncertain.setEnabled(has_map)

    def show_step(self, step: TabState) -> None:
        self._start.hide()
        self._work.show()
        self.progress.setRange(0, max(1, step.total))
        self.progress.setValue(step.done)
        self.progress.setFormat(f"{step.done:,} of {step.total:,} labelled")
        self.question.setText(step.question)
        self.note.show_text(step.note)
        self._show_choices(step)
        has_point = step.given is not None
        self.skip.setText("Skip →" if has_point else "Go on →")
        self.skip.setEnabled(has_point or step.done < step.total)
        # While points remain, the eye should stay on the classes.
        actions = step.actions[: 1 if has_point else None]
        for index, (button, hint) in enumerate(zip(self.action_buttons, self._hints)):
            button.setVisible(index < len(actions))
            hint.setVisible(index < len(actions) and not has_point and not step.findings)
            if index < len(actions):
                button.setText(actions[index].title)
                button.setToolTip(actions[index].hint)
                button.setEnabled(step.done > 0)
                hint.setText(actions[index].hint)
        self.title.setVisible(not has_point and any(one.has_report for one in actions))
        self.findings.show_text(step.findings)
        self.report.setVisible(step.has_report)
        self.storage.setText(step.storage)

    def _show_choices(self, step: TabState) -> None:
        if step.classes != self._classes:
            self._make_buttons(step.classes)
        offered = step.classes if step.classes and step.given is not None else ()
        self.keys.classes = {
            ord(one.key): partial(self._choose, one.name) for one in offered if one.key
        }
        for choice, button in zip(offered, self.buttons):
            button.setChecked(choice.name == step.given)
        self.unsure.setChecked(step.given == CANNOT_TELL)
        self._choices.setVisible(step.given is not None)
        takes_numbers = step.classes is None
        self.new_class.setPlaceholderText(
            "A number, then Enter" if takes_numbers else "+  New class"
        )
        if takes_numbers:
            self.new_class.setText("" if step.given == CANNOT_TELL else step.given or "")
            self.new_class.selectAll()
        self._in_use = step.in_use
        self.rename.setVisible(bool(step.in_use))

    def take_keys(self) -> None:
        (self.new_class if self._classes is None else self._work).setFocus()

    def _make_start(self) -> QWidget:
        self.count = QSpinBox()
        self.count.setRange(1, _MOST_POINTS)
        self.count.setValue(_USUAL_POINTS)
        self.sample = QPushButton("Draw a Random Sample")
        self.uncertain = QPushButton("Pick Uncertain Places")
        self._no_map = Text("First make a map: Raster ▸ PixelUQ lists the ways.")
        return stack(
            self._no_map,
            Text("Only labels can tell how accurate a map is. Each point takes one key."),
            row(QLabel("Number of points"), self.count, stretched=1),
            self.sample,
            Text("Gives the map's accuracy, and each class's area with its margin of error."),
            self.uncertain,
            Text("Improves the map where it is most in doubt, but says nothing of its accuracy."),
        )

    def _make_work(self) -> QWidget:
        self.progress = QProgressBar()
        self.question, self.note, self.storage = Text(), Text(), Text()
        self.question.setStyleSheet("font-weight: bold")
        self.findings = Text(is_rich=True)
        self._grid = QGridLayout()
        self._grid.setSpacing(3)
        self.new_class = QLineEdit()
        self.new_class.returnPressed.connect(self._take_typed)
        self.unsure = _choice_button("?", "Cannot tell", "")
        self.unsure.setToolTip("? or −. The assessment counts these points, and allows for them.")
        self.unsure.clicked.connect(lambda: self._choose(CANNOT_TELL))
        self._choices = stack(self._grid, self.unsure, self.new_class, spacing=3)
        self.back = push_button("← Back", "Left arrow or Backspace. Delete takes a label away.")
        self.skip = push_button("", "Right arrow or Space")
        self.rename = push_button("Rename…", "Mend a mistyped class, or merge it into another")
        self.back.clicked.connect(self.went_back)
        self.skip.clicked.connect(self.skipped)
        self.rename.clicked.connect(self._ask_renaming)
        self.title = QLineEdit()
        self.title.setPlaceholderText("Title of the report")
        self.action_buttons = [push_button("") for _ in range(_MOST_ACTIONS)]
        self._hints = [Text() for _ in self.action_buttons]
        self.finish, self.report = self.action_buttons[0], push_button("Open the Report")
        work = QWidget()
        moves = row(self.back, self.skip, self.rename, stretched=-1)
        parts = self.progress, self.question, self.dates, self.note, self._choices, moves
        layout = column(work, *parts, margin=0)
        layout.addSpacing(self.fontMetrics().height() // 2)
        layout.addWidget(self.title)
        for index, (button, hint) in enumerate(zip(self.action_buttons, self._hints)):
            button.clicked.connect(lambda _checked, at=index: self.acted.emit(at))
            for part in (button, hint, *((self.findings, self.report) if index == 0 else ())):
                layout.addWidget(part)
        layout.addWidget(self.storage)
        for text in (self.question, self.note):
            text.setTextInteractionFlags(Qt.TextInteractionFlag.NoTextInteraction)
        work.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        work.installEventFilter(self.keys)
        return work

    def _make_buttons(self, classes: Sequence[ClassKey] | None) -> None:
        self._classes = classes
        for button in self.buttons:
            button.hide()
            button.deleteLater()
        self.buttons = []
        self.new_class.clear()
        columns = 1 if len(classes or ()) <= _MOST_IN_ONE_COLUMN else 2
        for index, choice in enumerate(classes or ()):
            button = _choice_button(choice.key, choice.name, choice.colour)
            button.clicked.connect(lambda _checked, name=choice.name: self._choose(name))
            self._grid.addWidget(button, *divmod(index, columns))
            self.buttons.append(button)

    def _choose(self, name: str) -> None:
        self.take_keys()
        self.labelled.emit(name)

    def _ask_name(self) -> None:
        self._scroller.ensureWidgetVisible(self.new_class)
        self.new_class.setFocus()

    def _spelt(self, typed: str, but_not: str = "") -> str:
        """The spelling of the class that this names in any case, or else the text as typed."""
        typed = " ".join(typed.split())
        names = [CANNOT_TELL, *(one.name for one in self._classes or () if one.name != but_not)]
        return next((name for name in names if name.casefold() == typed.casefold()), typed)

    def _take_typed(self) -> None:
        typed = self._spelt(self.new_class.text())
        self.new_class.clear()
        self.take_keys()
        if typed:
            self.labelled.emit(CANNOT_TELL if typed == "?" else typed)
        elif self._classes is None:
            self.skipped.emit()

    def _ask_renaming(self) -> None:
        menu = QMenu(self)
        names = {menu.addAction(name.replace("&", "&&")): name for name in self._in_use}
        if (chosen := menu.exec(self.rename.mapToGlobal(self.rename.rect().bottomLeft()))) is None:
            return
        old = names[chosen]
        others = [one.name for one in self._classes or () if one.name != old]
        question = "Type its new name, or choose the class that it should join."
        new, is_accepted = QInputDialog.getItem(self, "Rename a Class", question, [old, *others])
        self.take_keys()
        if is_accepted and new.strip():
            self.renamed.emit(old, self._spelt(new, but_not=old))

    def keyPressEvent(self, event: Any) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.new_class.clear()
            self.take_keys()
        else:
            super().keyPressEvent(event)


def _choice_button(key: str, name: str, colour: str) -> QPushButton:
    button = push_button(f" {key or ' '}   {name.replace('&', '&&')}")
    button.setIcon(swatch(colour))
    button.setCheckable(True)
    button.setStyleSheet("QPushButton {text-align: left; padding: 0.3em 0.5em}")
    return button
