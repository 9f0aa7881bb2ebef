"""The dock's widgets. What they do is in `inspector`."""

from __future__ import annotations

from collections.abc import Sequence

from qgis.gui import QgsDockWidget
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import (
    QAction,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QMenu,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from ...uq_core.mapping.pixel import Pixel
from .pixel.plot import Plot


class Dock(QgsDockWidget):
    def __init__(self, parent: QWidget) -> None:
        super().__init__("PixelUQ Inspector", parent)
        self.setObjectName("PixelUQInspector")
        self.selector = QComboBox()
        self.selector.setToolTip("The result to inspect")
        self.selector.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.pin = QAction("Pin", self)
        self.pin.setCheckable(True)
        self.pin.setToolTip("Keep this pixel, to compare others with it")
        self.fade_entropy = QAction("Fade by Entropy", self)
        self.fade_entropy.setIconText("Fade")
        self.fade_entropy.setToolTip(
            "Add the map fading to white with its entropy. Needs both as layers."
        )
        self.fade_std = QAction("Fade by Standard Deviation", self)
        self.save_figure = QAction("Save Figure (PNG, SVG, PDF)…", self)
        self.save_figure.setIconText("Save")
        self.save_draws = QAction("Save Draws (CSV)…", self)
        self.message = _label(Qt.TextFormat.PlainText)
        self.classify = QPushButton("Classify with Uncertainty…")
        self.locate = QPushButton("Locate…")
        self.plot = Plot(self.message)
        self.facts = _label(Qt.TextFormat.RichText)
        self._lay_out()

    def list_results(self, names: Sequence[str], current: int) -> None:
        if list(names) != [self.selector.itemText(row) for row in range(self.selector.count())]:
            self.selector.clear()
            self.selector.addItems(names)
        self.selector.setCurrentIndex(current)
        self.selector.setEnabled(bool(names))

    def show_message(self, text: str, offer: QPushButton | None = None) -> None:
        self._show(text, offer, has_pixel=False)
        self.facts.clear()

    def show_pixel(self, pixel: Pixel, pinned: Pixel | None, facts: str) -> None:
        self._show(pixel.verdict(), None, has_pixel=True)
        self.facts.setText(facts)
        self.plot.show_pixel(pixel, pinned)

    def _show(self, text: str, offer: QPushButton | None, has_pixel: bool) -> None:
        self.message.setText(text)
        # Room for the longest sentence, so that the plot holds still from pixel to pixel.
        self.message.setMinimumHeight(4 * self.message.fontMetrics().lineSpacing() * has_pixel)
        for button in (self.classify, self.locate):
            button.setVisible(button is offer)
        self.plot.setVisible(has_pixel)
        self.save_figure.setEnabled(has_pixel)
        self.save_draws.setEnabled(has_pixel)
        self.pin.setEnabled(has_pixel or self.pin.isChecked())

    def _lay_out(self) -> None:
        buttons = QHBoxLayout()
        for actions in (
            [self.pin],
            [self.fade_entropy, self.fade_std],
            [self.save_figure, self.save_draws],
        ):
            buttons.addWidget(_button(actions))
        buttons.addStretch()
        body = QWidget()
        column = QVBoxLayout(body)
        column.setContentsMargins(6, 6, 6, 6)
        column.addWidget(self.selector)
        column.addLayout(buttons)
        for widget in (self.message, self.classify, self.locate):
            column.addWidget(widget)
        column.addWidget(self.plot, 100)
        column.addWidget(self.facts)
        column.addStretch(1)
        scroller = QScrollArea()
        scroller.setWidget(body)
        scroller.setWidgetResizable(True)
        scroller.setFrameShape(QFrame.Shape.NoFrame)
        scroller.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        scroller.setMinimumWidth(
            max(buttons.sizeHint().width() + 30, 36 * self.fontMetrics().averageCharWidth())
        )
        self.setWidget(scroller)


def _label(text_format: Qt.TextFormat) -> QLabel:
    label = QLabel()
    label.setTextFormat(text_format)
    label.setWordWrap(True)
    label.setMinimumWidth(1)
    label.setAlignment(Qt.AlignmentFlag.AlignTop)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return label


def _button(actions: list[QAction]) -> QToolButton:
    """One click does the first action; an arrow offers them all."""
    button = QToolButton()
    button.setDefaultAction(actions[0])
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    if len(actions) > 1:
        menu = QMenu(button)
        menu.addActions(actions)
        button.setMenu(menu)
        button.setPopupMode(QToolButton.ToolButtonPopupMode.MenuButtonPopup)
    return button
