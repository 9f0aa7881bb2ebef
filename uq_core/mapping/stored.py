"""Any class raster as a source of measures: edited, sieved, mosaicked or another tool's."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from osgeo import gdal

from ..arrays import Array
from ..errors import PixelUQError, require
from ..labels.declared import declared_classes
from ..raster.files import CACHE_BYTES, RasterFile
from ..raster.geodesy import PixelAreas
from ..raster.windows import Block, Window, working_windows
from ..runtime.progress import Progress
from .census import Census, Checksum, sizes_of
from .source import Measures, Reading

MOST_CLASSES = 1000

# Codes within this span are counted and looked up in a table, which is faster than sorting.
_TABLE_SPAN = 2**16
_LARGEST_CODE = 2**31 - 2


class NoClassMap(PixelUQError):
    """The raster holds something other than class codes."""


class Contents(NamedTuple):
    """A class raster's codes in rising order, their census, and its checksum."""

    codes: list[int]
    census: Census
    checksum: str


class ClassRaster:
    """One band of whole numbers. Codes that it calls Unclassified or NoData are nodata."""

    def __init__(self, file: RasterFile) -> None:
        self.file, self.bounds = file, file.grid.bounds
        if file.count - len(file.alpha_bands) != 1:
            raise NoClassMap(f"“{file.label}” has {file.count} bands, so it is no class map.")
        self.declared = declared_classes(file)
        self._cache_limit = gdal.GetCacheUsed() + CACHE_BYTES

    def windows(self) -> list[Window]:
        return working_windows(self.bounds, 1, self.file.is_tall())

    def read(self, window: Window) -> Block:
        """Its values are the (1, n) codes."""
        [image] = self.file.read([1], window, self.file.alpha_bands)
        valid = np.isfinite(image)
        for code in self.declared.unlabelled:
            valid &= image != code
        values = image.ravel() if valid.all() else image[valid]
        codes = values.clip(-_LARGEST_CODE, _LARGEST_CODE).astype(np.int64)
        if (codes != values).any():
            raise NoClassMap(f"“{self.file.label}” holds measurements, not class codes.")
        if gdal.GetCacheUsed() > self._cache_limit:
            self.file.release_cache()
            self._cache_limit = gdal.GetCacheUsed() + CACHE_BYTES
        return Block(window, valid, codes[None])

    def contents(self, known: Sequence[int], progress: Progress) -> Contents:
        """One pass. The `known` codes are listed even if no pixel holds them."""
        areas, checksum, windows = PixelAreas(self.file.grid), Checksum(), self.windows()
        pixels, area = Counter(dict.fromkeys(known, 0)), Counter[int]()
        for done, window in enumerate(windows, 1):
            block = self.read(window)
            if block.count:
                checksum.add(block, block.values[0])
                codes, counts, sizes = _totals(block.values[0], sizes_of(areas, block))
                pixels.update(dict(zip(codes.tolist(), counts.tolist())))
                area.update(dict(zip(codes.tolist(), sizes.tolist())))
            if len(pixels) > MOST_CLASSES:
                raise NoClassMap(
                    f"“{self.file.label}” has over {MOST_CLASSES:,} values, so it is no class map."
                )
            progress.advance(done / len(windows))
        require(any(pixels.values()), f"“{self.file.label}” has no valid pixel.")
        found = sorted(pixels)
        census = Census(
            np.array([[pixels[code]] for code in found], np.int64),
            np.array([[area[code]] for code in found], float),
        )
        return Contents(found, census, str(checksum))


class StoredSource:
    """Offers one measure, `category`: each pixel's place among these codes, which rise."""

    def __init__(self, raster: ClassRaster, codes: Sequence[int]) -> None:
        self._raster, self._codes = raster, np.array(codes)

    @property
    def bounds(self) -> Window:
        return self._raster.bounds

    def windows(self) -> list[Window]:
        return self._raster.windows()

    def offers(self, measure: str) -> bool:
        return measure == "category"

    def read(self, window: Window, _names: Sequence[str] = ()) -> Reading:
        block = self._raster.read(window)
        return Reading(block, block.values, [partial(_categories, self._codes, block.values[0])])

    def image(self, window: Window) -> Array:
        """(height, width) places among the codes, and -1 for nodata."""
        block = self._raster.read(window)
        return block.image(_categories(self._codes, block.values[0])["category"], -1)


def _totals(codes: Array, sizes: Array) -> tuple[Array, Array, Array]:
    """The distinct codes, and the count and the area of each."""
    lowest, highest = codes.min(), codes.max()
    if highest - lowest < _TABLE_SPAN:
        distinct, places = np.arange(lowest, highest + 1), codes - lowest
    else:
        distinct, places = np.unique(codes, return_inverse=True)
    counts = np.bincount(places)
    return distinct[counts > 0], counts[counts > 0], np.bincount(places, sizes)[counts > 0]


def _categories(codes: Array, values: Array) -> Measures:
    if codes[-1] - codes[0] < min(_TABLE_SPAN, len(values)):
        table = np.searchsorted(codes, np.arange(codes[0], codes[-1] + 1)).astype(np.int16)
        return {"category": table[values - codes[0]]}
    return {"category": np.searchsorted(codes, values).astype(np.int16)}
