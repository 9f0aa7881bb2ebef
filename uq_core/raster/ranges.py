"""Ranges of values that were written in decimal, among values that may be float32."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ..arrays import Array
from ..parameters.lists import Range


def blank(layer: Array, ranges: Sequence[Range], is_unsigned: bool = False) -> list[Range]:
    """Make the values in these ranges NaN, in place. Returns the ranges that were met."""
    if not ranges:
        return []
    # A quick pass or two rule out most ranges.
    lowest = 0.0 if is_unsigned else float(np.fmin.reduce(layer, None))
    highest = float(np.fmax.reduce(layer, None))
    met = []
    for low, high in ranges:
        wide_low, wide_high = _widened(low, high)
        if wide_high >= lowest and wide_low <= highest:
            inside = in_range(layer, low, high)
            if inside.any():
                np.copyto(layer, np.nan, where=inside)
                met.append((low, high))
    return met


def in_range(values: Array, low: float, high: float) -> Array:
    wide_low, wide_high = _widened(low, high)
    with np.errstate(over="ignore"):
        if wide_low == wide_high:
            return values == low
        if low == high:
            return (values == wide_low) | (values == wide_high)
        return (values >= wide_low) & (values <= wide_high)


@lru_cache(maxsize=1024)
def _widened(low: float, high: float) -> Range:
    with np.errstate(over="ignore"):
        return min(low, float(np.float32(low))), max(high, float(np.float32(high)))
