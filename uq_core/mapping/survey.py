"""What a report keeps of a scene as its windows pass: the same amount, whatever its size."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..arrays import Array
from ..model.model import Model
from ..raster.grid import Grid
from .pixel import Pixel, pixel_of
from .runner import Mapped

_LONGEST_SIDE = 400


class Survey:
    """Every nth pixel's features and measures, and each category's band totals over all pixels."""

    def __init__(self, model: Model, grid: Grid) -> None:
        self.grid, self._south_up, bounds = grid, grid.is_south_up, grid.bounds
        self.model, self.measures = model, model.pixel_measures
        self.step = math.ceil(max(bounds.shape) / _LONGEST_SIDE)
        self.shape = math.ceil(bounds.height / self.step), math.ceil(bounds.width / self.step)
        self.maps = {name: np.full(self.shape, np.nan, np.float32) for name in self.measures}
        self.features = np.full(
            (model.predictor.ensemble.features, *self.shape), np.nan, np.float32
        )
        #: For each source, the bands that picture it, counted through all sources.
        self.pictured: list[list[int]] = []
        start = 0
        for source, scaling in zip(model.sources, model.predictor.scalings):
            self.pictured.append([start + band for band in _telling_bands(scaling.used)])
            start += len(source.bands)
        self.photos = [np.full((len(bands), *self.shape), np.nan) for bands in self.pictured]
        self.band_totals = np.zeros((start, model.predictor.categories))
        self._found_any = False

    def add(self, mapped: Mapped) -> None:
        block, features, measures, _ = mapped
        rows, columns = block.positions()
        chosen = np.flatnonzero((rows % self.step == 0) & (columns % self.step == 0))
        if not len(chosen) and not self._found_any:
            chosen = np.arange(len(rows))[:1]  # a sparse scene may miss the lattice altogether
        self._found_any |= bool(len(chosen))
        place = self._turned(rows[chosen] // self.step), columns[chosen] // self.step
        for name, image in self.maps.items():
            image[place] = measures[name][chosen]
        self.features[(slice(None), *place)] = features[:, chosen]
        for photo, bands in zip(self.photos, self.pictured):
            photo[(slice(None), *place)] = block.values[:, chosen][bands]
        if "category" in measures:
            for totals, band in zip(self.band_totals, block.values):
                totals += np.bincount(measures["category"], band, len(totals))

    @property
    def valid(self) -> Array:
        return np.isfinite(self.maps["std"])

    def image(self, values: Array) -> Array:
        """(valid pixels,) back in their places."""
        image = np.full(self.shape, np.nan)
        image[self.valid] = values
        return image

    def pixel(self, row: int, column: int) -> Pixel:
        features = self.features[:, row, column, None]
        return pixel_of(self.model, column * self.step, self._turned(row) * self.step, features)

    def _turned(self, rows: Any) -> Any:
        """Between the grid's rows and the pictures', which have north up."""
        return self.shape[0] - 1 - rows if self._south_up else rows


def _telling_bands(used: tuple[int, ...]) -> list[int]:
    """A photo's red, green and blue; of a satellite's bands, about infrared, red and green."""
    if len(used) <= 4:
        return list(used[:3] if len(used) >= 3 else used[:1])
    return [used[round(share * (len(used) - 1))] for share in (0.62, 0.3, 0.18)]
