"""Finds the numbers, such as -9999, that a band uses for "no value" without saying so."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...arrays import Array
from ...parameters.lists import Range
from ..sources import Stack
from ..windows import Window
from .collar import border_run

USUAL = (-999.0, -9999.0, -32767.0, -32768.0, -99999.0)
#: These may be hot pixels too, so they are markers only where they are many.
BRIGHT = (256.0, 9999.0, 32767.0, 65535.0, 99999.0)
_HIGHEST_NEGATIVE, _LOWEST_POSITIVE = -99, 1e9
_COMMON_SHARE, _FEWEST_COMMON = 0.01, 16
_SPREAD_VALUES = 20_000
# How far resampling blends a marker into its neighbours.
_BLENDED_PIXELS = 8


def flat_corners(stack: Stack) -> list[list[float]]:
    """For each band, the values that run along the border from a corner."""
    _, _, width, height = bounds = stack.grid.bounds
    run = border_run(stack)
    found: list[set[float]] = [set() for _ in stack.positions]
    for row, edge_row in ((0, 0), (height - run, -1)):
        for column, edge_column in ((0, 0), (width - run, -1)):
            corner = stack.stored(Window(column, row, run, run).within(bounds))
            for side in (corner[:, edge_row], corner[:, :, edge_column]):
                for band in np.flatnonzero((side == side[:, :1]).all(axis=1)):
                    found[band].add(float(side[band, 0]) or 0.0)  # never -0
    return [sorted(values) for values in found]


def marker_ranges(images: list[Array], corners: Sequence[float], is_signed: bool) -> list[Range]:
    """The ranges that are fill in one band, given glimpses of it and its flat corners."""
    values = finite_values(images)
    extremes = (values.min(), values.max()) if len(values) else ()
    common = [float(one) for one in extremes if is_common(values, one)]
    suspects = [
        *USUAL * is_signed,
        *(
            one
            for one in (*corners, *common)
            if one in BRIGHT or not _HIGHEST_NEGATIVE < one < _LOWEST_POSITIVE
        ),
    ]
    others = values[~np.isin(values, suspects)]
    if len(others) == len(values) or not len(others):
        return [(one, one) for one in far_from(others, suspects)]
    clear = _clear_of(images, suspects)
    clear = clear if len(clear) >= len(others) / 4 else others
    markers = far_from(clear, suspects)
    ranges = [(one, one) for one in markers]
    # Below any real value here or on a neighbouring tile.
    fence = float(min(clear.min(), 0) - np.ptp(clear))
    blended = [one for one in markers if one < fence and one in values and others.min() < fence]
    # Cubic resampling overshoots.
    return ranges + [(2 * one, fence) for one in blended]


def far_from(others: Array, suspects: Sequence[float]) -> list[float]:
    """Those suspects that would lie far outside the other values, seen among them or not."""
    others = others[~np.isin(others, suspects)]
    if not len(others):
        return [one for one in suspects if one in USUAL]
    spread = np.ptp(np.quantile(others[:: 1 + len(others) // _SPREAD_VALUES], [0.02, 0.98]))
    lowest, highest = others.min(), others.max()

    def least_gap(marker: float) -> float:
        if marker in USUAL:
            return float(max(min(1000, -marker / 2), spread / 10))
        return float(max(abs(marker) / 2, spread))

    return [one for one in suspects if max(lowest - one, one - highest) > least_gap(one)]


def is_common(values: Array, value: float) -> bool:
    return bool(
        np.count_nonzero(values == value) >= max(_FEWEST_COMMON, _COMMON_SHARE * len(values))
    )


def finite_values(images: list[Array]) -> Array:
    return np.concatenate([image[np.isfinite(image)] for image in images])


def _clear_of(images: list[Array], markers: Sequence[float]) -> Array:
    """The values that no marker can have been blended into, also from beyond a glimpse."""
    from scipy.ndimage import maximum_filter

    side, beyond = 2 * _BLENDED_PIXELS + 1, len(images) > 1
    near = (
        maximum_filter(np.isin(one, markers), side, mode="constant", cval=beyond) for one in images
    )
    return finite_values([image[~is_near] for image, is_near in zip(images, near)])
