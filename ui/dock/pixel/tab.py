"""The Pixel tab's widgets."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from qgis.PyQt.QtWidgets import QAction, QMenu, QPushButton, QToolButton, QWidget

from ....uq_core.analysis.series import bridged_values, lines_of
from ....uq_core.arrays import Array
from ....uq_core.mapping.pixel import ClassPixel, Pixel
from ..profile import Series
from ..widgets import Text, column, row, scrolling, tool_button
from .facts import facts
from .plot import Plot

if TYPE_CHECKING:  # the tabs need Qt alone
    from ..dates import Dates


class PixelTab(QWidget):
    def __init__(self, dates: Dates) -> None:
        super().__init__()
        self.dates = dates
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
        self.message = Text()
        self.classify = QPushButton("Classify with Uncertainty…")
        self.locate = QPushButton("Locate…")
        self.plot = Plot(self.message)
        self.series, self.series_key = Series(), Text()
        self.facts = Text(is_rich=True)

        buttons = row(
            _button(self.pin),
            _button(self.fade_entropy, self.fade_std),
            _button(self.save_figure, self.save_draws),
            stretched=-1,
        )
        buttons.addStretch()
        body = QWidget()
        layout = column(body, buttons, self.dates, self.message, self.classify, self.locate)
        layout.addWidget(self.plot, 100)
        layout.addWidget(self.series)
        layout.addWidget(self.series_key)
        layout.addWidget(self.facts)
        layout.addStretch(1)
        column(self, scrolling(body), margin=0)

    def show_message(self, text: str, offer: QPushButton | None = None) -> None:
        self._show(text, offer, has_pixel=False)
        self.facts.clear()
        self.dates.clear()

    def show_pixel(self, pixel: Pixel, pinned: Pixel | None, where: str) -> None:
        self.plot.show_pixel(pixel, pinned)
        self._show(pixel.verdict(), None, has_pixel=True)
        self.facts.setText(facts(pixel, pinned, where))

    def show_series(self, pixel: Pixel, usual: Array | None) -> None:
        """`usual` is the (3, bands) quartiles of its category, if they are known."""
        model, seen = pixel.model, np.array(pixel.values)
        bridged = bridged_values(model, pixel.values)
        key, colour = f"{np.isfinite(seen).sum()} of {len(seen)} bands seen.", ""
        key += " Hollow dots are bridged." if np.isfinite(bridged).any() else ""
        if usual is not None and isinstance(pixel, ClassPixel):
            key += f" The shade holds half of “{pixel.name()}”."
            colour = pixel.legend.colours[int(pixel.measures["category"])]
        usual = np.full((3, len(seen)), np.nan) if usual is None else usual
        self.series.show_series(lines_of(model.sources), seen, bridged, usual, colour)
        self.series.show()
        self.series_key.show_text(key)

    def _show(self, text: str, offer: QPushButton | None, has_pixel: bool) -> None:
        self.message.setText(text)
        # Room for the longest sentence, so that the plot holds still from pixel to pixel.
        lines = 4 if has_pixel else 0
        self.message.setMinimumHeight(lines * self.message.fontMetrics().lineSpacing())
        for button in (self.classify, self.locate):
            button.setVisible(button is offer)
        self.plot.setVisible(has_pixel)
        self.series.hide()
        self.series_key.hide()
        self.save_figure.setEnabled(has_pixel)
        self.save_draws.setEnabled(has_pixel)
        self.pin.setEnabled(has_pixel or self.pin.isChecked())


def _button(*actions: QAction) -> QToolButton:
    """One click does the first action; an arrow offers them all."""
    button = tool_button("", "")
    button.setDefaultAction(actions[0])
    if len(actions) > 1:
        menu = QMenu(button)
        menu.addActions(actions)
        button.setMenu(menu)
        button.setPopupMode(QToolButton.ToolButtonPopupMode.MenuButtonPopup)
    return button
