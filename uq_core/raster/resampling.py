"""Resamples (bands, H, W) values that are NaN in their gaps, as GDAL's warper does and far sooner.

Places are (columns, rows): two arrays of the target's shape or, where the grids' axes agree, a row
and a column. Those beyond the values are moved onto their rim.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from ..arrays import Array

#: Along one axis: the pixel in which each box starts, and the box's shares from that one on.
_Spans = tuple[Array, list[Array]]

_TIE = 1e-7  # a place on the line between two pixels takes the second
_LEAST_SHARE = 1e-6
# A box that reaches further than this past the values has no mean. Saved results rely on that.
_MOST_OVERHANG = 2.0001
# Wider boxes are few, and summed sooner row by row than pixel by pixel.
_WIDEST_STEPPED = 48


def resampled(values: Array, method: str, places: Sequence[Sequence[Array]]) -> Array:
    """The values at the target pixels' centres or, for "average", between two of their corners."""
    if method == "average":
        return _average(values, *places)
    [(columns, rows)] = places
    centres = columns.clip(0.5, values.shape[2] - 0.5), rows.clip(0.5, values.shape[1] - 0.5)
    return (_nearest if method == "near" else _bilinear)(values, centres)


def _nearest(values: Array, centres: Sequence[Array]) -> Array:
    columns, rows = ((one + _TIE).astype(int) for one in centres)
    if columns.shape != rows.shape:
        return values.take(columns[0], 2).take(rows[:, 0], 1)
    return values.reshape(len(values), -1).take(rows * values.shape[2] + columns, 1)


def _bilinear(values: Array, centres: Sequence[Array]) -> Array:
    """Interpolates, by the mean over a box one pixel wide. A centre in a gap has no value."""
    across, down = (_spans(one - 0.5, 1.0, values) for one in centres)
    means, gaps = _means(values, across, down)
    is_missing = np.isnan(_nearest(values, [_at(gaps, one) for one in centres]))
    beside = ~is_missing.all(axis=0)
    rows, columns = gaps = gaps[:, beside]
    found = _means_beside_gaps(values, across, down, gaps)
    means[:, rows, columns] = np.where(is_missing[:, beside], np.nan, found)
    return means


def _average(values: Array, first: Sequence[Array], last: Sequence[Array]) -> Array:
    """The means over boxes with these opposite corners."""
    spans, overhangs = [], np.zeros((1, 1), bool)
    for one, other, length in zip(first, last, (values.shape[2], values.shape[1])):
        low, high = np.minimum(one, other), np.maximum(one, other)
        overhangs = overhangs | (low < -_MOST_OVERHANG) | (high > length + _MOST_OVERHANG)
        low, high = low.clip(0.5, length - 0.5), high.clip(0.5, length - 0.5)
        spans.append(_spans(low, high - low + _TIE / 2, values))
    across, down = spans
    means, gaps = _means(values, across, down)
    means[:, gaps[0], gaps[1]] = _means_beside_gaps(values, across, down, gaps)
    np.copyto(means, np.nan, where=overhangs)
    return means


def _spans(low: Array, size: Array | float, values: Array) -> _Spans:
    start = np.floor(low + _TIE)
    reach, size = 1 - (low - start).astype(values.dtype), np.asarray(size, values.dtype)
    further = max(1, math.ceil((size - reach).max() - _LEAST_SHARE))
    covered = [np.minimum(reach + step, size) / size for step in range(further)]
    return start.astype(int), [covered[0], *map(np.subtract, [*covered[1:], 1], covered)]


def _means(values: Array, across: _Spans, down: _Spans) -> tuple[Array, Array]:
    """The means, and the (2, n) rows and columns that are left to `_means_beside_gaps`."""
    if across[0].shape == down[0].shape and len(across[1]) > _WIDEST_STEPPED:
        values = np.full((len(values), *across[0].shape), np.nan)
    elif across[0].shape == down[0].shape:
        values = _weighted(_pixels(values, across, down))
    else:
        for axis, (start, shares) in ((2, across), (1, down)):
            take = partial(values.take, axis=axis, mode="clip")
            values = _weighted((take(start.ravel() + step), one) for step, one in enumerate(shares))
    return values, np.array(np.divmod(np.flatnonzero(np.isnan(values).any(0)), values.shape[2]))


def _means_beside_gaps(values: Array, across: _Spans, down: _Spans, places: Array) -> Array:
    """(bands, n) at these (2, n) rows and columns. The pixels with a value share the weight."""
    sums, weights = np.zeros((2, len(values), places.shape[1]))
    flat, width = values.reshape(len(values), -1), values.shape[2]
    shares = np.array([_at(places, one) for one in across[1]], float)
    top_row = (
        _at(places, down[0]) * width + _at(places, across[0]) + np.arange(len(shares))[:, None]
    )
    for row, row_share in enumerate(down[1] if places.size else ()):
        taken = flat.take(top_row + row * width, 1, mode="clip")
        weight = np.where(np.isnan(taken), 0, shares * _at(places, row_share))
        sums += (np.where(weight, taken, 0) * weight).sum(axis=1)
        weights += weight.sum(axis=1)
    return sums / np.where(weights > _LEAST_SHARE, weights, np.nan)


def _at(places: Array, image: Array) -> Array:
    """An image's values at (2, n) rows and columns. A single row or column stands for all."""
    return image.take(np.ravel_multi_index(tuple(places), image.shape, mode="clip"))


def _pixels(values: Array, across: _Spans, down: _Spans) -> Iterator[tuple[Array, Array]]:
    """Each pixel of the boxes in turn: its (bands, ...) values, and its share."""
    flat, width = values.reshape(len(values), -1), values.shape[2]
    start = down[0] * width + across[0]
    for row, row_share in enumerate(down[1]):
        for column, share in enumerate(across[1]):
            yield flat.take(start + (row * width + column), 1, mode="clip"), row_share * share


def _weighted(pixels: Iterator[tuple[Array, Array]]) -> Array:
    """The weighted mean, by differences from the first, so that float32 loses no large value."""
    (first, _), total = next(pixels), None
    for taken, share in pixels:
        taken -= first
        taken *= share
        total = taken if total is None else np.add(total, taken, out=total)
    total = np.asarray(total, float)
    total += first
    return total
