"""What a report keeps of a scene as its windows pass: the same amount, whatever its size."""

from __future__ import annotations

import numpy as np

from ..arrays import Array
from ..model.model import Model
from ..raster.geodesy import PixelAreas
from ..raster.grid import Grid
from .runner import Mapped
from .sketch import Lattice, Sketch

_LONGEST_SIDE = 400
_MOST_PROFILED_BANDS = 24


class Survey:
    """Every nth pixel's measures, and totals over all pixels by class. A quantity is one class.

    Attributes:
        maps, features, photos: pictures on the lattice, NaN where there is no data.
        pictured: for each source, the bands of its photo, counted through all sources.
        area, confident_area: (classes,) in `unit`.
    """

    def __init__(self, model: Model, grid: Grid) -> None:
        self.model, self.sketch = model, Sketch(grid)
        self.lattice, self._sizes = Lattice(grid, _LONGEST_SIDE), PixelAreas(grid)
        self.unit, continuous = self._sizes.unit, model.subject.continuous
        # Whether a pixel is novel costs a twentieth of how novel it is.
        shown = ["novel" if name == "novelty" else name for name in model.pixel_measures]
        self.measures = [*shown, "features", *([] if continuous else ["confident"])]
        self.maps = {name: self.lattice.blank() for name in shown}
        self.features = self.lattice.blank(model.predictor.ensemble.features)
        self.pictured: list[list[int]] = []
        bands = 0
        for source, scaling in zip(model.sources, model.predictor.scalings):
            self.pictured.append([bands + band for band in _telling_bands(scaling.used)])
            bands += len(source.bands)
        self.photos = [self.lattice.blank(len(shown)) for shown in self.pictured]
        classes = 1 if continuous else model.predictor.categories
        self.area, self.confident_area = np.zeros((2, classes))
        self.profiled = np.unique(np.linspace(0, bands - 1, _MOST_PROFILED_BANDS).round()).astype(
            int
        )
        self._band_totals, self._band_counts = np.zeros((2, len(self.profiled), classes))

    def add(self, mapped: Mapped) -> None:
        block, measures = mapped.block, mapped.measures
        self.sketch.add(block, measures[self.model.subject.answer])
        chosen, rows, columns = self.lattice.pick(block)
        for name, image in self.maps.items():
            image[rows, columns] = measures[name][chosen]
        self.features[:, rows, columns] = measures["features"][:, chosen]
        for photo, bands in zip(self.photos, self.pictured):
            photo[:, rows, columns] = block.values[bands][:, chosen]
        sizes = self._sizes.of_window(block.window)[block.valid]
        if self.model.subject.continuous:
            self.area += sizes.sum()
        else:
            self._add_classes(measures["category"].astype(np.intp), mapped, sizes)

    def _add_classes(self, classes: Array, mapped: Mapped, sizes: Array) -> None:
        count, confident = len(self.area), mapped.measures["confident"]
        self.area += np.bincount(classes, sizes, count)
        self.confident_area += np.bincount(classes[confident], sizes[confident], count)
        pixels = np.bincount(classes, None, count)
        for row, band in enumerate(self.profiled):
            values = mapped.block.values[band]
            gaps = np.isnan(values)  # of fused sources, one may lack a pixel
            self._band_totals[row] += np.bincount(classes, np.where(gaps, 0, values), count)
            self._band_counts[row] += pixels - np.bincount(classes[gaps], None, count)

    @property
    def valid(self) -> Array:
        return np.isfinite(self.maps[self.model.subject.answer])

    @property
    def band_means(self) -> Array:
        """(profiled bands, classes); NaN where a class has no pixel."""
        return self._band_totals / np.where(self._band_counts, self._band_counts, np.nan)


def _telling_bands(used: tuple[int, ...]) -> list[int]:
    """A photo's red, green and blue; of a satellite's bands, about infrared, red and green."""
    if len(used) <= 4:
        return list(used[:3] if len(used) >= 3 else used[:1])
    return [used[round(share * (len(used) - 1))] for share in (0.62, 0.3, 0.18)]
