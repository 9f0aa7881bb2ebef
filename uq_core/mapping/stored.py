"""A band of any raster as a map: edited, sieved, mosaicked or another tool's."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from osgeo import gdal

from ..arrays import Array
from ..errors import PixelUQError, require
from ..labels.declared import declared_classes
from ..model.subject import LEGEND_QUANTILES, Legend, Quantity, Subject
from ..raster.files import CACHE_BYTES, RasterFile
from ..raster.geodesy import PixelAreas
from ..raster.sampling import Reservoir
from ..raster.windows import Block, Window, working_windows
from ..runtime.progress import Progress
from .runner import Measures, Reading
from .totals import Census, Checksum, Totals

MOST_CLASSES = 1000

# Codes within this span are looked up in a table, which is faster than searching.
_TABLE_SPAN = 2**16
_SPAN_PIXELS = 20_000
_LARGEST_CODE = 2**31 - 2


class NoClassMap(PixelUQError):
    """The raster holds something other than class codes."""


class QuantityBand:
    """One band's values, in their true units."""

    def __init__(self, file: RasterFile, band: int) -> None:
        self.file, self.band, self.bounds = file, band, file.grid.bounds
        self._cache_limit = gdal.GetCacheUsed() + CACHE_BYTES

    def windows(self) -> list[Window]:
        return working_windows(self.bounds, 1, self.file.is_tall())

    def read(self, window: Window) -> Block:
        [image] = self.file.read([self.band], window, self.file.alpha_bands)
        if gdal.GetCacheUsed() > self._cache_limit:
            self.file.release_cache()
            self._cache_limit = gdal.GetCacheUsed() + CACHE_BYTES
        valid = self._is_valid(image)
        values = image.ravel() if valid.all() else image[valid]
        return Block(window, valid, self._decoded(values)[None])

    def quantity(self, progress: Progress) -> Quantity:
        """Its name, range and deviation, and the span of its usual values, from one pass."""
        low, high, count, mean, squares = math.inf, -math.inf, 0, 0.0, 0.0
        usual = Reservoir(_SPAN_PIXELS, 0)
        for block in self._blocks(progress):
            values = block.values[0].astype(float)
            usual.offer(block.pixel_index(self.bounds.width), values=values)
            low, high = min(low, values.min()), max(high, values.max())
            shift, count = values.mean() - mean, count + block.count
            squares += block.count * (values.var() + shift**2 * (1 - block.count / count))
            mean += shift * block.count / count
        name = self.file.description(self.band) or self.file.label
        start, end = np.quantile(usual.contents()["values"], LEGEND_QUANTILES).tolist()
        deviation, spans = math.sqrt(squares / count), (("mean", start, end),)
        return Quantity(name, float(low), float(high), deviation, spans=spans)

    def _blocks(self, progress: Progress) -> Iterator[Block]:
        """All that hold a valid pixel."""
        is_empty = True
        for block in map(self.read, progress.through(self.windows())):
            if block.count:
                is_empty = False
                yield block
        require(not is_empty, f"“{self.file.label}” has no valid pixel.")

    def _is_valid(self, image: Array) -> Array:
        return np.isfinite(image)

    def _decoded(self, values: Array) -> Array:
        return self.file.true_values(self.band, values)


class ClassCounts(NamedTuple):
    """A class raster's codes in rising order, their census, and its checksum."""

    codes: list[int]
    census: Census
    checksum: str


class ClassBand(QuantityBand):
    """One band of class codes. Codes that are no class, such as Unclassified, are nodata."""

    def __init__(self, file: RasterFile, band: int) -> None:
        super().__init__(file, band)
        self.declared = declared_classes(file, band)

    def count(self, known: Sequence[int], progress: Progress) -> ClassCounts:
        """One pass. The `known` codes are listed even if no pixel holds them."""
        areas, checksum = PixelAreas(self.file.grid), Checksum()
        totals = Totals(2 * _LARGEST_CODE + 1)
        none = np.zeros(len(known))
        totals.add_sums([np.array(known) + _LARGEST_CODE], {"pixels": none, "area": none})
        for block in self._blocks(progress):
            checksum.add(block, block.values[0])
            totals.add([block.values[0] + _LARGEST_CODE], areas.of_block(block))
            if len(totals.cells()[0][0]) > MOST_CLASSES:
                raise NoClassMap(
                    f"“{self.file.label}” has over {MOST_CLASSES:,} values, so it is no class map."
                )
        [keys], sums = totals.cells()
        census = Census(sums["pixels"][:, None], sums["area"][:, None])
        return ClassCounts((keys - _LARGEST_CODE).tolist(), census, str(checksum))

    def _is_valid(self, image: Array) -> Array:
        valid = np.isfinite(image)
        for code in self.declared.unlabelled:
            valid &= image != code
        return valid

    def _decoded(self, values: Array) -> Array:
        codes = values.clip(-_LARGEST_CODE, _LARGEST_CODE).astype(np.int64)
        if (codes != values).any():
            raise NoClassMap(f"“{self.file.label}” holds measurements, not class codes.")
        return codes


class StoredSource:
    """Offers the subject's `answer`: a value, or a place in a legend whose codes rise."""

    def __init__(self, band: QuantityBand, subject: Subject) -> None:
        self.band, self._answer = band, subject.answer
        self._codes = np.array(subject.codes) if isinstance(subject, Legend) else None

    @property
    def bounds(self) -> Window:
        return self.band.bounds

    def windows(self) -> list[Window]:
        return self.band.windows()

    def offers(self, measure: str) -> bool:
        return measure == self._answer

    def read(self, window: Window, _names: Sequence[str] = ()) -> Reading:
        block = self.band.read(window)
        task = partial(_measures, self._answer, self._codes, block.values[0])
        return Reading(block, block.values, [task])

    def image(self, window: Window) -> Array:
        """(height, width) answers, and NaN for nodata."""
        block, _, [task] = self.read(window)
        return block.image(task()[self._answer] * np.float32(1), np.nan)


def _measures(answer: str, codes: Array | None, values: Array) -> Measures:
    if codes is None:
        return {answer: values}
    if codes[-1] - codes[0] < min(_TABLE_SPAN, len(values)):
        table = np.searchsorted(codes, np.arange(codes[0], codes[-1] + 1)).astype(np.int16)
        return {answer: table[values - codes[0]]}
    return {answer: np.searchsorted(codes, values).astype(np.int16)}
