"""The numbers beside the plot, as rich text."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import cast

from ....uq_core.mapping.pixel import ClassPixel, Pixel, QuantityPixel
from ....uq_core.report.page import join, tag
from ....uq_core.wording import percent
from ..widgets import table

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


def facts(pixel: Pixel, pinned: Pixel | None, where: str) -> str:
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
