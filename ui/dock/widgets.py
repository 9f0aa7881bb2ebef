"""Small widgets that the tabs share, and short ways to lay them out."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from qgis.PyQt.QtCore import QEvent, QObject, QRectF, Qt
from qgis.PyQt.QtGui import QColor, QIcon, QPainter, QPixmap
from qgis.PyQt.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QLabel,
    QMenu,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QToolButton,
    QWidget,
)

from ...uq_core.report.page import Html, tag

Command = Callable[[], object]
_SWATCH_PIXELS = 64
_NEVER_WIDENING = QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed
_KEY_EVENTS = QEvent.Type.KeyPress, QEvent.Type.KeyRelease, QEvent.Type.ShortcutOverride
_Held = Qt.KeyboardModifier
# Not Shift, which a French keyboard needs for its digits.
_OTHERS_MODIFIERS = _Held.ControlModifier | _Held.AltModifier | _Held.MetaModifier


class Text(QLabel):
    """A label that wraps, and never widens the dock."""

    def __init__(self, text: str = "", is_rich: bool = False) -> None:
        super().__init__(text)
        self.setTextFormat(Qt.TextFormat.RichText if is_rich else Qt.TextFormat.PlainText)
        self.setWordWrap(True)
        self.setMinimumWidth(1)
        self.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)

    def show_text(self, text: str) -> None:
        """Sets the text, and hides the label if that is empty."""
        self.setText(text)
        self.setVisible(bool(text))


class Selector(QComboBox):
    def __init__(self, tip: str, choose: Callable[[int], None]) -> None:
        super().__init__(toolTip=tip, activated=choose)
        self.setSizePolicy(*_NEVER_WIDENING)

    def offer(self, names: list[str], current: int) -> None:
        if names != [self.itemText(row) for row in range(self.count())]:
            self.clear()
            self.addItems(names)
        self.setCurrentIndex(current)
        self.setEnabled(bool(names))


class Keys(QObject):
    """An event filter that takes keys before QGIS does, which pans with arrows and snaps with S."""

    def __init__(self, parent: QObject, moves: dict[int, Command]) -> None:
        """Only `moves` repeat while a key is held. Other `commands` would label points unseen."""
        super().__init__(parent)
        self._moves, self.commands = moves, dict[int, Command]()

    def eventFilter(self, _watched: QObject, event: QEvent) -> bool:
        if event.type() not in _KEY_EVENTS or event.modifiers() & _OTHERS_MODIFIERS:
            return False
        if (command := (self._moves | self.commands).get(event.key())) is None:
            return False
        event.accept()
        is_held = event.isAutoRepeat() and event.key() not in self._moves
        if event.type() == QEvent.Type.KeyPress and not is_held:
            command()
        return True


def tool_button(text: str, tip: str, command: Command, kind: Any = QToolButton) -> Any:
    """A click leaves the keys where they are."""
    made = kind(text=text, toolTip=tip, focusPolicy=Qt.FocusPolicy.TabFocus)
    made.clicked.connect(lambda: command())
    return made


def button(text: str, tip: str, command: Command) -> QPushButton:
    """A push button that is as wide as its place in the layout."""
    made = tool_button(text, tip, command, QPushButton)
    made.setSizePolicy(*_NEVER_WIDENING)
    return made


def menu_button(text: str, tip: str, commands: Mapping[str, Command]) -> QToolButton:
    """A button whose click does the first command, and whose arrow offers them all."""
    made = QToolButton(popupMode=QToolButton.ToolButtonPopupMode.MenuButtonPopup)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    made.setMenu(QMenu(made))
    actions = [made.menu().addAction(title, command) for title, command in commands.items()]
    actions[0].setIconText(text)
    actions[0].setToolTip(tip)
    made.setDefaultAction(actions[0])
    return made


def row(*parts: QWidget, stretched: QWidget | None = None) -> QWidget:
    made = column(*parts, spacing=4)
    made.layout().setDirection(QBoxLayout.Direction.LeftToRight)
    if stretched is not None:
        made.layout().setStretchFactor(stretched, 1)
    return made


def column(*parts: QWidget, margin: int = 0, spacing: int = 6, within: Any = None) -> QWidget:
    made = QWidget() if within is None else within
    layout = QBoxLayout(QBoxLayout.Direction.TopToBottom, made)
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(spacing)
    for part in parts:
        layout.addWidget(part)
    return made


def scrolling(body: QWidget) -> QScrollArea:
    area = QScrollArea(widgetResizable=True, focusPolicy=Qt.FocusPolicy.NoFocus)
    area.setWidget(body)
    area.setFrameShape(QScrollArea.Shape.NoFrame)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    return area


def discard(widgets: list[Any], keeping: int = 0) -> None:
    """Removes all but the first widgets. They are deleted later, as one may be sending a signal."""
    while len(widgets) > keeping:
        (last := widgets.pop()).hide()
        last.deleteLater()


def table(header: Sequence[str], rows: Iterable[Sequence[str]], **attributes: str) -> Html:
    """Rich text: names on the left and numbers on the right. The header may be empty."""

    def line(kind: str, name: str, *numbers: str) -> Html:
        cells = (tag(kind, number, align="right") for number in numbers)
        return tag("tr", tag(kind, name, align="left"), *cells)

    head = line("th", *header) if header else ""
    return tag("table", head, *(line("td", *one) for one in rows), width="100%", **attributes)


def swatch(colour: str) -> QIcon:
    """An outline alone for no colour."""
    pixmap = QPixmap(_SWATCH_PIXELS, _SWATCH_PIXELS)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QColor("gray"))
        painter.setBrush(QColor(colour or "transparent"))
        painter.drawRoundedRect(QRectF(pixmap.rect()).adjusted(2, 2, -2, -2), 8, 8)
    return QIcon(pixmap)
