"""The masks that quality layers make, by their values or their bits."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import compress

import numpy as np

from ..arrays import Array
from ..errors import require
from ..parameters.lists import Range, value_ranges
from ..runtime.progress import Progress
from ..wording import MOST_CHOICES, listed, percent
from .declared import QUALITY_BAND, in_range
from .files import RasterFile
from .grid import Grid
from .inputs import DateMasks, Inputs
from .placement import Placement
from .windows import Window, working_windows

_HIGHEST_BIT = 15
_CLEAR_OR_GAP = np.array([1, np.nan], np.float32)
# Packed flags set a high bit even on clear ground, where a list of classes counts from about 0.
_LOWEST_PACKED = 64
_FILL_FLAGS = (0, 1, 255, 65535)


class _Flags:
    """Quality bands of one file on the grid of the run. What they do not cover is not flagged."""

    def __init__(
        self, file: RasterFile, bands: Sequence[int], grid: Grid, ranges: Sequence[Range], bits: int
    ) -> None:
        self.file, self.bands, self._ranges, self._bits = file, bands, ranges, bits
        self._placement = Placement(file.grid, grid, file.label, categorical=True)

    def read(self, window: Window, bands: Sequence[int] = ()) -> Array:
        """(bands, height, width) whether each pixel is flagged, by default in all its bands."""
        bands = bands or self.bands
        return self._placement.read(partial(self._flagged, bands), len(bands), window) == 1

    def _flagged(self, bands: Sequence[int], window: Window) -> Array:
        flags = self.file.stored(bands, window)
        flagged = np.zeros(flags.shape, bool)
        if self._bits:
            flagged |= np.nan_to_num(flags, posinf=0, neginf=0).astype(np.int64) & self._bits != 0
        for low, high in self._ranges:
            flagged |= in_range(flags, low, high)
        return flagged.astype(np.float32)


class QualityMask:
    """Says which pixels of a window are clear."""

    def __init__(self, file: RasterFile, inputs: Inputs, grid: Grid) -> None:
        band = inputs.mask_band or _quality_band(file)
        file.require_bands([band])
        self._flags = _Flags(file, [band], grid, *flags_to_mask(file, band, inputs))
        self._uncounted: set[Window] = set()
        self._area, self._masked, self._progress = grid.bounds.area, 0, Progress()

    def log_share(self, windows: Sequence[Window], progress: Progress) -> None:
        """Log the masked share once all these windows, which cover the grid, have been read."""
        self._uncounted, self._progress = set(windows), progress

    def __call__(self, window: Window) -> Array:
        [flagged] = self._flags.read(window)
        if window in self._uncounted:
            self._uncounted.remove(window)
            self._masked += int(np.count_nonzero(flagged))
            if not self._uncounted:
                self._log()
        return ~flagged

    def _log(self) -> None:
        label = self._flags.file.label
        if self._masked:
            share = percent(self._masked / self._area)
            self._progress.info(f"“{label}” masks {share} ({self._masked:,} pixels).")
        else:
            self._progress.warn(
                f"“{label}” masks no pixel. Unless the scene is clear, check MASK_VALUES and "
                "MASK_BITS against its values."
            )


class DateMaskReader:
    """Says which pixels each date lacks."""

    def __init__(
        self, files: Sequence[tuple[RasterFile, Sequence[int]]], masks: DateMasks, grid: Grid
    ) -> None:
        self._dates = np.array(masks.dates)
        self._flags = [_Flags(*one, grid, masks.values, masks.bits) for one in files]
        require(
            self._dates.max() < sum(len(bands) for _, bands in files),
            "The dates do not fit their quality bands.",
        )

    def blank(self, values: Array, window: Window) -> None:
        """Make the flagged ones of a source's (bands, height, width) values NaN, in place."""
        flagged = np.concatenate([one.read(window) for one in self._flags])
        for date, flags in enumerate(flagged):
            if flags.any():
                factors = _CLEAR_OR_GAP.take(flags.view(np.uint8))
                for band in np.flatnonzero(self._dates == date):
                    values[band] *= factors

    def never_clear(self, bounds: Window, progress: Progress) -> list[int]:
        """The source's bands whose date is flagged everywhere."""
        cloudy: list[bool] = []
        for flags in self._flags:
            left = list(flags.bands)
            for window in working_windows(bounds, len(left)):
                progress.advance(0)
                is_flagged = [date.all() for date in flags.read(window, left)]
                if not (left := list(compress(left, is_flagged))):
                    break
            flags.file.release_cache()
            cloudy += [band in left for band in flags.bands]
        return [band for band, date in enumerate(self._dates) if date >= 0 and cloudy[date]]


def quality_bands(file: RasterFile) -> list[int]:
    """Those that are described as such, or else all."""
    bands = [band for band in range(1, file.count + 1) if band not in file.alpha_bands]
    return [band for band in bands if QUALITY_BAND.match(file.description(band))] or bands


def flags_to_mask(file: RasterFile, band: int, inputs: Inputs) -> tuple[tuple[Range, ...], int]:
    """MASK_VALUES, and MASK_BITS added up, if they make sense for this quality band."""
    ranges, bits = tuple(value_ranges(inputs.mask_values, "MASK_VALUES")), inputs.masked_bits
    require(
        max(bits, default=0) < file.bits(band),
        f"“{file.label}” has only the bits 0 to {file.bits(band) - 1}. If MASK_BITS "
        "lists its values, give them as MASK_VALUES instead.",
    )
    # 0 and 1 are also the fill of such layers, which may well be meant.
    if 1 < max((high for _, high in ranges), default=0) <= _HIGHEST_BIT:
        flags = file.stored_miniature(band)
        lowest = np.setdiff1d(flags[np.isfinite(flags) & (flags > 0)], _FILL_FLAGS)[:1].sum()
        require(
            lowest < _LOWEST_PACKED,
            f"MASK_VALUES looks like bit numbers, for “{file.label}” holds packed flags "
            f"such as {lowest:.0f}. Give the bits as MASK_BITS instead (for Landsat's "
            "QA_PIXEL: 1,3,4), or give whole values.",
        )
    return ranges, sum(1 << bit for bit in bits)


def _quality_band(file: RasterFile) -> int:
    bands = quality_bands(file)
    named = [f"{band} {file.description(band)}".split(",")[0].strip() for band in bands]
    require(
        len(bands) == 1,
        f"“{file.label}” has {file.count - len(file.alpha_bands)} bands. Give the number of its "
        f"quality band as MASK_BAND ({listed(named, MOST_CHOICES)}). If they are one for each "
        "date, give it as DATE_MASKS.",
    )
    return bands[0]
