"""Lays a model's bands out for drawing: a series as one line for each band, over its dates."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..model.model import Model
from ..raster.inputs import Source
from ..wording import DATE

_BAND_NUMBER = re.compile(r"(?<![a-z0-9])(?:B\d+A?|V[VH]|H[HV])(?![a-z0-9])", re.IGNORECASE)
_FEWEST_DATES = 3


class Line(NamedTuple):
    """Bands that are drawn joined, on a scale of their own.

    Attributes:
        bands: their places among all sources' bands.
        ticks: what to call each, such as its date.
        name: of the band whose dates they are, if the source has several such lines.
    """

    bands: list[int]
    ticks: list[str]
    name: str = ""


def lines_of(sources: Sequence[Source]) -> list[Line]:
    lines, start = [], 0
    for source in sources:
        groups: dict[str, dict[int, str]] = {}
        dated = dict(enumerate(_dated(source), start))
        for band, (name, tick) in dated.items():
            groups.setdefault(name, {})[band] = tick
        if min(map(len, groups.values())) < _FEWEST_DATES:
            is_dated = len({tick for _, tick in dated.values()}) > len(dated) / 2 >= _FEWEST_DATES
            ticks = [tick for _, tick in dated.values()] if is_dated else source.bands
            groups = {"": dict(enumerate(ticks, start))}
        for name, own in groups.items():
            lines.append(Line(list(own), list(own.values()), name * (len(groups) > 1)))
        start += len(source.bands)
    return lines


def is_series(model: Model) -> bool:
    """Whether the image's values are worth drawing for each pixel."""
    image = model.sources[0]
    return image.is_bridged or lines_of([image])[0].ticks != list(image.bands)


def _dated(source: Source) -> list[tuple[str, str]]:
    """Each band's name without its date, and that date: from the names, or else by DATE_MASKS."""
    names = [
        band if DATE.search(band) else f"{file} {band}"
        for band, file in zip(source.bands, source.files or source.bands)
    ]
    if all(dates := [DATE.search(name) for name in names]):
        plain = [DATE.sub("", name).strip(" _-") for name in names]
        return [
            ([name, *_BAND_NUMBER.findall(name)][-1], "-".join(date.groups()))
            for name, date in zip(plain, filter(None, dates))
        ]
    numbers = source.date_masks.dates if source.date_masks else ()
    return [
        (f"band {numbers[:place].count(date) + 1}", f"date {date + 1}")
        for place, date in enumerate(numbers)
    ] or [("", band) for band in source.bands]


def bridged_values(model: Model, values: Sequence[float]) -> Array:
    """(all bands,) what the model put in a pixel's gaps, in true units; NaN elsewhere."""
    estimates = model.predictor.estimates(np.array(values)[:, None])
    return np.where(np.isnan(values), estimates[:, 0], np.nan)
