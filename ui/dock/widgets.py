"""Small widgets that the tabs share. They need Qt alone."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from qgis.PyQt.QtCore import QRectF, Qt
from qgis.PyQt.QtGui import QColor, QIcon, QImage, QPainter, QPixmap
from qgis.PyQt.QtWidgets import (
    QAbstractButton,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from ...uq_core.report.page import Html, tag

_SWATCH_PIXELS = 64
_TICK = 0.08


class Text(QLabel):
    """It wraps, and never widens the dock."""

    def __init__(self, text: str = "", is_rich: bool = False) -> None:
        super().__init__(text)
        self.setTextFormat(Qt.TextFormat.RichText if is_rich else Qt.TextFormat.PlainText)
        self.setWordWrap(True)
        self.setMinimumWidth(1)
        self.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)

    def show_text(self, text: str) -> None:
        """Without a text it takes no room."""
        self.setText(text)
        self.setVisible(bool(text))


def tool_button(text: str, tip: str) -> QToolButton:
    button = QToolButton()
    button.setText(text)
    button.setToolTip(tip)
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return button


def push_button(text: str, tip: str = "") -> QPushButton:
    """It never widens the dock, and a click leaves the keys where they are."""
    button = QPushButton(text)
    button.setToolTip(tip)
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    button.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
    return button


def table(header: Sequence[str], rows: Iterable[Sequence[str]], **attributes: str) -> Html:
    """Rich text: names on the left and numbers on the right. The header may be empty."""

    def line(kind: str, name: str, *numbers: str) -> Html:
        cells = (tag(kind, number, align="right") for number in numbers)
        return tag("tr", tag(kind, name, align="left"), *cells)

    head = line("th", *header) if header else ""
    return tag("table", head, *(line("td", *one) for one in rows), width="100%", **attributes)


class Selector(QComboBox):
    """A list to choose from, which never widens the dock."""

    def __init__(self, tip: str) -> None:
        super().__init__()
        self.setToolTip(tip)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def offer(self, names: Sequence[str], current: int) -> None:
        if list(names) != [self.itemText(row) for row in range(self.count())]:
            self.clear()
            self.addItems(list(names))
        self.setCurrentIndex(current)
        self.setEnabled(bool(names))


def row(*widgets: QWidget, stretched: int = 0) -> QHBoxLayout:
    layout = QHBoxLayout()
    layout.setSpacing(4)
    for index, widget in enumerate(widgets):
        layout.addWidget(widget, 1 if index == stretched else 0)
    return layout


def column(parent: QWidget, *parts: QWidget | QLayout, margin: int = 6) -> QVBoxLayout:
    layout = QVBoxLayout(parent)
    layout.setContentsMargins(margin, margin, margin, margin)
    for part in parts:
        if isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(part)
    return layout


def stack(*parts: QWidget | QLayout, margin: int = 0, spacing: int = -1) -> QWidget:
    """A new widget with these in a column. The default spacing is the style's."""
    widget = QWidget()
    column(widget, *parts, margin=margin).setSpacing(spacing)
    return widget


def scrolling(body: QWidget) -> QScrollArea:
    area = QScrollArea()
    area.setWidget(body)
    area.setWidgetResizable(True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    return area


def swatch(colour: str) -> QIcon:
    """An outline alone for no colour."""
    pixmap = QPixmap(_SWATCH_PIXELS, _SWATCH_PIXELS)
    pixmap.fill(Qt.GlobalColor.transparent)
    painter = QPainter(pixmap)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(QColor("gray"))
    if colour:
        painter.setBrush(QColor(colour))
    painter.drawRoundedRect(QRectF(pixmap.rect()).adjusted(2, 2, -2, -2), 8, 8)
    painter.end()
    return QIcon(pixmap)


class Chip(QAbstractButton):
    """A picture of a place, with ticks that point at its middle pixel."""

    def __init__(self, side: int) -> None:
        super().__init__()
        self.image = QImage()
        self.setFixedSize(side, side)
        self.setToolTip("A typical place. Click to go there.")
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)

    def set_image(self, image: QImage) -> None:
        self.image = image
        self.update()

    def paintEvent(self, _event: Any) -> None:
        painter, side = QPainter(self), self.width()
        painter.fillRect(self.rect(), QColor(128, 128, 128, 60))
        painter.drawImage(QRectF(self.rect()), self.image)
        painter.translate(side / 2, side / 2)
        for _ in range(0 if self.image.isNull() else 4):
            tick = QRectF(_TICK * side, -0.5, _TICK * side, 1)
            painter.fillRect(tick.adjusted(-1, -1, 1, 1), QColor(0, 0, 0, 110))
            painter.fillRect(tick, QColor("white"))
            painter.rotate(90)
        painter.end()
