"""The numbers, such as -9999, that a band uses for "no value" without saying so."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...arrays import Array
from ...parameters.lists import Range
from .patch import FEWEST_LEVELS, FEWEST_PIXELS, around, thinned

USUAL = (-999.0, -9999.0, -32767.0, -32768.0, -99999.0)
MARKERS = (
    *USUAL,
    *(-99, -999.9, -3000, -9998, -9999.9, -10000, -28672, -999999, -(2**31) + 1, -(2**31)),
    *(255, 9999, 32767, 65535, 99999, 2**31 - 1, 2**32 - 1),
    *(sign * 10.0**power for power in range(6, 29) for sign in (-1, 1)),
)
# A float32 band holds -999.9 only roughly.
_STORED = sorted({*map(float, MARKERS), *np.array(MARKERS, np.float32).tolist()})
# These count even where the miniature shows none, since a void is easily missed.
_UNSEEN = (*USUAL, -3000.0, 65535.0)
_WIDE_GAP = 500
# How far resampling blends a marker into its neighbours.
_BLENDED_PIXELS = 8


def marker_ranges(band: Array) -> list[Range]:
    """The ranges that are fill in one (height, width) band."""
    values = band[np.isfinite(band)]
    low, high = float(values.min(initial=0)), float(values.max(initial=0))
    possible = [one for one in _STORED if low <= one < 0 or one == high]
    seen = [one for one in possible if float(band.dtype.type(one)) == one and one in values]
    others = values[~np.isin(values, seen)] if seen else values
    suspects = sorted({*seen, *_UNSEEN})
    if high in seen and len(np.unique(thinned(others))) < FEWEST_LEVELS:  # a mask of 0 and 255
        suspects.remove(high)
    found = far_from(others, suspects)
    blended = [_blended(band, one) for one in seen if one <= max(USUAL) and one not in found]
    return [(one, one) for one in found] + [one for one in blended if one]


def far_from(others: Array, suspects: Sequence[float]) -> list[float]:
    """Those suspects that would lie far outside the other values, seen among them or not."""
    others = others[~np.isin(others, suspects)]
    if not len(others):
        return [one for one in suspects if one in USUAL]
    spread = float(np.ptp(np.quantile(thinned(others), [0.02, 0.98])))
    lowest, highest = float(others.min()), float(others.max())

    def least_gap(marker: float) -> float:
        # Sensors saturate at the top of their range, so a high value needs the wider gap.
        if marker > 0:
            return max(marker / 3, spread)
        return max(min(_WIDE_GAP, -marker / 2), spread / 20)

    return [one for one in suspects if max(lowest - one, one - highest) > least_gap(one)]


def _blended(band: Array, marker: float) -> Range | None:
    """The range of a marker that an earlier resampling has smeared towards the data."""
    marked = band == marker
    clear = band[np.isfinite(band) & ~around(marked, _BLENDED_PIXELS)]
    if marked.sum() < FEWEST_PIXELS or not len(clear) or not far_from(clear, [marker]):
        return None
    # Below any real value here or on a neighbouring tile. Cubic resampling overshoots the marker.
    fence = float(min(clear.min(), 0) - np.ptp(clear))
    return 2 * marker, max(marker, fence)
