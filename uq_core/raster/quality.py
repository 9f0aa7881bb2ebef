"""The mask that a quality layer makes, by its values or its bits."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..arrays import Array
from ..errors import require
from ..parameters.lists import Range, value_ranges
from ..runtime.progress import Progress
from ..wording import percent
from .declared import QUALITY_BAND
from .files import RasterFile
from .grid import Grid
from .inputs import Inputs
from .placement import Placement
from .ranges import in_range
from .windows import Window

_HIGHEST_BIT = 15
# Packed flags set a high bit even on clear ground, where a list of classes counts from about 0.
_LOWEST_PACKED = 64
_FILL_FLAGS = (0, 1, 255, 65535)
_MOST_LISTED = 12


class QualityMask:
    """Says which pixels of a window are clear. Those that the layer does not cover are."""

    def __init__(self, file: RasterFile, inputs: Inputs, grid: Grid) -> None:
        self._file, self._band = file, inputs.mask_band or _quality_band(file)
        file.require_bands([self._band])
        self._placement = Placement(file.grid, grid, file.label, categorical=True)
        self._ranges = value_ranges(inputs.mask_values, "MASK_VALUES")
        bits = inputs.masked_bits
        require(
            max(bits, default=0) < file.bits(self._band),
            f"“{file.label}” has only the bits 0 to {file.bits(self._band) - 1}. If MASK_BITS "
            "lists its values, give them as MASK_VALUES instead.",
        )
        self._bits = sum(1 << bit for bit in bits)
        self._require_values_are_no_bits(self._ranges)
        self._uncounted: set[Window] = set()
        self._area, self._masked, self._progress = grid.bounds.area, 0, Progress()

    def log_share(self, windows: Sequence[Window], progress: Progress) -> None:
        """Once all these windows, which cover the grid, have been read."""
        self._uncounted, self._progress = set(windows), progress

    def __call__(self, window: Window) -> Array:
        flagged = self._placement.read(self._flagged, 1, window)[0] == 1
        if window in self._uncounted:
            self._uncounted.remove(window)
            self._masked += int(np.count_nonzero(flagged))
            if not self._uncounted:
                self._log()
        return ~flagged

    def _flagged(self, window: Window) -> Array:
        flags = self._file.stored([self._band], window)
        flagged = np.zeros(flags.shape, bool)
        if self._bits:
            flagged |= np.nan_to_num(flags, posinf=0, neginf=0).astype(np.int64) & self._bits != 0
        for low, high in self._ranges:
            flagged |= in_range(flags, low, high)
        return flagged.astype(np.float32)

    def _log(self) -> None:
        label = self._file.label
        if self._masked:
            share = percent(self._masked / self._area)
            self._progress.info(f"“{label}” masks {share} ({self._masked:,} pixels).")
        else:
            self._progress.warn(
                f"“{label}” masks no pixel. Unless the scene is clear, check MASK_VALUES and "
                "MASK_BITS against its values."
            )

    def _require_values_are_no_bits(self, ranges: Sequence[Range]) -> None:
        # 0 and 1 are also the fill of such layers, which may well be meant.
        if not 1 < max((high for _, high in ranges), default=0) <= _HIGHEST_BIT:
            return
        flags = self._file.stored_miniature(self._band)
        flags = np.setdiff1d(flags[np.isfinite(flags) & (flags > 0)], _FILL_FLAGS)
        if len(flags):
            require(
                flags[0] < _LOWEST_PACKED,
                f"MASK_VALUES looks like bit numbers, for “{self._file.label}” holds packed flags "
                f"such as {flags[0]:.0f}. Give the bits as MASK_BITS instead (for Landsat's "
                "QA_PIXEL: 1,3,4), or give whole values.",
            )


def _quality_band(file: RasterFile) -> int:
    bands = [band for band in range(1, file.count + 1) if band not in file.alpha_bands]
    if len(bands) == 1:
        return bands[0]
    described = [band for band in bands if QUALITY_BAND.match(file.description(band))]
    named = [
        f"{band} {file.description(band)}".split(",")[0].strip() for band in described or bands
    ]
    require(
        len(described) == 1,
        f"“{file.label}” has {len(bands)} bands. Give the number of its quality band as MASK_BAND "
        f"({', '.join(named[:_MOST_LISTED])}).",
    )
    return described[0]
