"""Finds the bands of a stack that are 0 in the same places, as one date's are under its clouds."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from .patch import FEWEST_PIXELS, thinned

_LEAST_OVERLAP = 0.7
_LEAST_CORRELATION = 0.3
# Of the other bands' steps across the zeros' outline, to their steps anywhere.
_MOST_CONTRAST = 1.6
_SAMPLE = 2000


class Date(NamedTuple):
    bands: list[int]
    is_like_others: bool


def dates_with_zeros(stack: Array) -> Iterator[Date]:
    """Of (bands, height, width), those whose zeros have an outline that no other band shows.

    Water that is 0 in the infrared, and a field that is 0 in a height, show in the other bands.
    """
    zeros = stack == 0
    counts = zeros.sum(axis=(1, 2))
    waiting = np.flatnonzero(counts >= FEWEST_PIXELS)
    values = np.where(zeros, np.nan, stack).reshape(len(stack), -1) if len(waiting) else stack
    while len(waiting):
        own = zeros[waiting[0]]
        shared = np.array([np.count_nonzero(own & zeros[band]) for band in waiting])
        is_same = shared >= _LEAST_OVERLAP * np.maximum(counts[waiting], counts[waiting[0]])
        bands, waiting = waiting[is_same], waiting[~is_same]
        others = np.setdiff1d(np.arange(len(stack)), bands)
        if len(others) and not _shows_outline(values, others, own):
            yield Date(bands.tolist(), _is_like(values, bands[0], others))


def _shows_outline(values: Array, others: Array, where: Array) -> bool:
    def mean_steps(pairs: Array, apart: int) -> Array:
        first = thinned(np.flatnonzero(pairs), _SAMPLE)
        steps = np.abs(values[np.ix_(others, first)] - values[np.ix_(others, first + apart)])
        return np.nansum(steps, axis=1) / np.maximum(1, np.isfinite(steps).sum(axis=1))

    flat, across, anywhere = where.ravel(), np.zeros(len(others)), np.zeros(len(others))
    for apart in (1, where.shape[1]):
        differs = flat[apart:] != flat[:-apart]
        across += mean_steps(differs, apart)
        anywhere += mean_steps(~differs, apart)
    seen = (across > 0) & (anywhere > 0)
    return bool(seen.any() and np.mean(across[seen] / anywhere[seen]) > _MOST_CONTRAST)


def _is_like(values: Array, band: int, others: Array) -> bool:
    pixels = thinned(np.flatnonzero(np.isfinite(values[band])), _SAMPLE)
    for other in others[np.argsort(np.abs(others - band))]:
        pair = np.array([values[band, pixels], values[other, pixels]])
        pair = pair[:, np.isfinite(pair[1])]
        is_varied = pair.shape[1] >= FEWEST_PIXELS and np.ptp(pair, axis=1).all()
        if is_varied and abs(np.corrcoef(pair)[0, 1]) > _LEAST_CORRELATION:
            return True
    return False
