"""The numbers beneath a pixel's plot."""

from __future__ import annotations

import math
from collections.abc import Iterator

from ....uq_core.mapping.pixel import ClassPixel, Pixel, QuantityPixel
from ....uq_core.report.page import join, tag
from ....uq_core.wording import percent
from ..widgets import table

_OF_CLASSES = {
    "confidence": ("Confidence", "{:.1%}"),
    "magnitude": ("Magnitude of change", "{:.1f}"),
    "entropy": ("Entropy", "{:.3f}"),
    "std": ("Std", "{:.3f}"),
    "kl": ("KL", "{:.3f}"),
    "novelty": ("Novelty", "{:.4f}"),
}
_OF_QUANTITIES = {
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
    """As rich text, beside those of the pinned pixel or else of the image alone."""
    header, columns = [], [dict(_measures(pixel))]
    if pinned or pixel.without is not None:
        header = ["", "this pixel", "pinned"] if pinned else ["", "with", "without"]
        columns.append(dict(_measures(pinned) if pinned else _measures(pixel, "base_")))
    rows = [[label, *(column.get(label, "") for column in columns)] for label in columns[0]]
    for band, *values in zip(
        pixel.model.band_names, pixel.values, *[pinned.values] if pinned else ()
    ):
        rows.append([band, *("no data" if math.isnan(one) else f"{one:.6g}" for one in values)])
    place = tag("div", f"column {pixel.column}, row {pixel.row}")
    return join(tag("div", where), place, table(header, rows, cellspacing="1"))


def _measures(pixel: Pixel, prefix: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(pixel, QuantityPixel):
        for name, label in _OF_QUANTITIES.items():
            form = {"novelty": "{:.4f}".format, "above": percent}.get(name, pixel.quantity.written)
            if name in pixel.measures:
                yield label.format(**pixel.model.asked_in_words), form(pixel.measures[name])
    elif isinstance(pixel, ClassPixel):
        yield pixel.model.legend.noun.capitalize(), pixel.name(f"{prefix}category")
        for name, (label, template) in _OF_CLASSES.items():
            if prefix + name in pixel.measures:
                yield label, template.format(pixel.measures[prefix + name])
