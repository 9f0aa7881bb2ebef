"""The Pixel tab's widgets."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, cast

import numpy as np
from qgis.PyQt.QtWidgets import QAction, QMenu, QPushButton, QToolButton, QWidget

from ....uq_core.analysis.series import bridged_values, lines_of
from ....uq_core.arrays import Array
from ....uq_core.mapping.pixel import ClassPixel, Pixel, QuantityPixel
from ....uq_core.report.page import join, tag
from ....uq_core.wording import percent
from ..profile import Series
from ..widgets import Text, column, row, scrolling, table, tool_button
from .plot import Plot

if TYPE_CHECKING:  # the tabs need Qt alone
    from ..dates import Dates


_CLASSIFICATION = {
    "confidence": ("Confidence", "{:.1%}"),
    "magnitude": ("Magnitude of change", "{:.1f}"),
    "entropy": ("Entropy", "{:.3f}"),
    "std": ("Std", "{:.3f}"),
    "kl": ("KL", "{:.3f}"),
    "novelty": ("Novelty", "{:.4f}"),
}
_REGRESSION = {
    "mean": "Predicted",
    "std": "Std",
    "low": "Low ({interval})",
    "high": "High ({interval})",
    "above": "Above {above_value}",
    "aleatoric": "Aleatoric",
    "epistemic": "Epistemic",
    "novelty": "Novelty",
}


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
        self.facts.setText(_facts(pixel, pinned, where))

    def show_series(self, pixel: Pixel, usual: Array | None) -> None:
        """`usual` is the (3, bands) quartiles of its category, if they are known."""
        model, seen = pixel.model, np.array(pixel.values)
        bridged = bridged_values(model, pixel.values)
        key, colour = f"{np.isfinite(seen).sum()} of {len(seen)} bands seen.", ""
        key += " Hollow dots are bridged." if np.isfinite(bridged).any() else ""
        if usual is not None and isinstance(pixel, ClassPixel):
            key += f" The shade is the usual range of “{pixel.name()}”."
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


def _facts(pixel: Pixel, pinned: Pixel | None, where: str) -> str:
    """The numbers beneath the plot, as rich text."""
    columns = [_column(pixel)]
    header = ["", "this pixel"]
    if pixel.without is not None and pinned is None:
        columns.append(dict(_measures(pixel, "base_")))
        header = ["", "with", "without"]
    if pinned is not None:
        columns.append(_column(pinned))
        header.append("pinned")
    rows = [[key[1], *(column.get(key, "") for column in columns)] for key in columns[0]]
    place = f"column {pixel.column}, row {pixel.row}"
    numbers = table(header if len(columns) > 1 else (), rows, cellspacing="1")
    return join(tag("div", where), tag("div", place), numbers)


def _column(pixel: Pixel) -> dict[tuple[int, str], str]:
    """Keyed by (band number or 0, label), as two bands may have one name."""
    column = dict(_measures(pixel))
    bands = pixel.model.band_names
    return column | {
        key: "no data" if math.isnan(value) else f"{value:.6g}"
        for key, value in zip(enumerate(bands, 1), pixel.values)
    }


def _measures(pixel: Pixel, prefix: str = "") -> Iterator[tuple[tuple[int, str], str]]:
    if isinstance(pixel, QuantityPixel):
        forms: dict[str, Callable[[float], str]] = {"novelty": "{:.4f}".format, "above": percent}
        for name, label in _REGRESSION.items():
            if (value := pixel.measures.get(name)) is not None:
                text = forms.get(name, pixel.quantity.written)(value)
                yield (0, label.format(**pixel.model.asked_in_words)), text
        return
    name = cast(ClassPixel, pixel).name(f"{prefix}category")
    yield (0, pixel.model.legend.noun.capitalize()), name
    for name, (label, form) in _CLASSIFICATION.items():
        if prefix + name in pixel.measures:
            yield (0, label), form.format(pixel.measures[prefix + name])
