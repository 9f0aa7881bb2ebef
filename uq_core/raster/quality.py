"""The masks that quality layers make, by their values or their bits."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np
from osgeo import gdal

from ..arrays import Array
from ..errors import require
from ..parameters.lists import Range, value_ranges
from ..runtime.progress import Progress
from ..wording import MOST_CHOICES, listed, percent
from .declared import QUALITY_BAND
from .files import RasterFile, in_range
from .grid import Grid
from .inputs import Inputs
from .placement import Placement
from .windows import Window, working_windows

_HIGHEST_BIT = 15
# Packed flags set a high bit even on clear ground, where a list of classes counts from about 0.
_LOWEST_PACKED = 64
_FILL_FLAGS = (1, 255, 65535, np.inf)


class Flags:
    """Quality bands of one file on the grid of the run. What they do not cover is not flagged."""

    def __init__(self, file: RasterFile, grid: Grid, ranges: Sequence[Range], bits: int) -> None:
        self._file, self._bounds, self._ranges, self._bits = file, grid.bounds, ranges, bits
        self._placement = Placement(file.grid, grid, file.label, categorical=True)

    def read(self, bands: Sequence[int], window: Window) -> Array:
        """(bands, height, width) whether each pixel is flagged."""
        return self._placement.read(partial(self._flagged, bands), len(bands), window) == 1

    def never_clear(self, bands: Sequence[int], progress: Progress) -> Sequence[int]:
        """Those bands that are flagged everywhere."""
        for window in working_windows(self._bounds, len(bands)):
            progress.advance(0)
            bands = [band for band, one in zip(bands, self.read(bands, window)) if one.all()]
            if not bands:
                break
        self._file.dataset.FlushCache()
        return bands

    def _flagged(self, bands: Sequence[int], window: Window) -> Array:
        flags = self._file.stored(bands, window)
        flagged = np.zeros(flags.shape, bool)
        if self._bits:
            flagged |= np.nan_to_num(flags, posinf=0, neginf=0).astype(np.int64) & self._bits != 0
        for low, high in self._ranges:
            flagged |= in_range(flags, low, high)
        return flagged.astype(np.float32)


class QualityMask(Flags):
    """Says which pixels of a window are clear."""

    def __init__(self, file: RasterFile, band: int, inputs: Inputs, grid: Grid) -> None:
        """A `band` of 0 is the only one, or the one that is described as a quality band."""
        bands = [band] if band else quality_bands(file)
        file.require_bands(bands)
        named = [f"{one} {file.description(one)}".split(",")[0].strip() for one in bands]
        require(
            len(bands) == 1,
            f"“{file.label}” has {file.count - len(file.alpha_bands)} bands. Give the number of "
            f"its quality band as MASK_BAND ({listed(named, MOST_CHOICES)}). If they are one for "
            "each date, give it as DATE_MASKS.",
        )
        super().__init__(file, grid, *flags_to_mask(file, bands[0], inputs))
        self._bands, self._label, self._masked = bands, file.label, 0
        #: Windows that cover the grid. Once all have been read, `progress` hears the masked share.
        self.uncounted: set[Window] = set()
        self.progress = Progress()

    def __call__(self, window: Window) -> Array:
        [flagged] = self.read(self._bands, window)
        if window in self.uncounted:
            self.uncounted.remove(window)
            self._masked += int(np.count_nonzero(flagged))
            if self._masked and not self.uncounted:
                share = percent(self._masked / self._bounds.area)
                self.progress.info(f"“{self._label}” masks {share} ({self._masked:,} pixels).")
            elif not self.uncounted:
                self.progress.warn(
                    f"“{self._label}” masks no pixel. Unless the scene is clear, check MASK_VALUES "
                    "and MASK_BITS against its values."
                )
        return ~flagged


def quality_bands(file: RasterFile) -> list[int]:
    """The bands that are described as quality flags or, if none is, all."""
    bands = [band for band in range(1, file.count + 1) if band not in file.alpha_bands]
    return [band for band in bands if QUALITY_BAND.match(file.description(band))] or bands


def flags_to_mask(file: RasterFile, band: int, inputs: Inputs) -> tuple[tuple[Range, ...], int]:
    """MASK_VALUES, and MASK_BITS added up, if they make sense for this quality band."""
    ranges, bits = tuple(value_ranges(inputs.mask_values, "MASK_VALUES")), inputs.masked_bits
    size = gdal.GetDataTypeSize(file.dataset.GetRasterBand(band).DataType)
    require(
        max(bits, default=0) < size,
        f"“{file.label}” has only the bits 0 to {size - 1}. If MASK_BITS "
        "lists its values, give them as MASK_VALUES instead.",
    )
    # 0 and 1 are also the fill of such layers, which may well be meant.
    if 1 < max((high for _, high in ranges), default=0) <= _HIGHEST_BIT:
        lowest = np.setdiff1d(file.positive_sample(band), _FILL_FLAGS)[:1].sum()
        require(
            lowest < _LOWEST_PACKED,
            f"MASK_VALUES looks like bit numbers, for “{file.label}” holds packed flags "
            f"such as {lowest:.0f}. Give the bits as MASK_BITS instead (for Landsat's "
            "QA_PIXEL: 1,3,4), or give whole values.",
        )
    return ranges, sum(1 << bit for bit in bits)
