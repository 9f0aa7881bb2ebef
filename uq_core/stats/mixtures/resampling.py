"""Ways to draw one replicate's pixels from the pool."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ...arrays import Array

#: Draws one replicate's (D, N) pixels, in random order.
Resampler = Callable[[np.random.Generator], Array]


def by_pixel(features: Array, size: int) -> Resampler:
    """The ordinary bootstrap: independent pixels, with replacement."""
    ordered = np.ascontiguousarray(features)  # or `take` would copy them all, each time
    return lambda stream: ordered.take(stream.integers(ordered.shape[1], size=size), axis=1)


def by_block(features: Array, size: int, blocks: Array) -> Resampler:
    """Whole blocks with replacement, as neighbouring pixels are no independent evidence.

    `blocks` names each pixel's block. Pixels are then taken from the drawn blocks without
    replacement, or the two kinds of variation would add up.
    """
    ordered = features.take(np.argsort(blocks, kind="stable"), axis=1)
    lengths = np.unique(blocks, return_counts=True)[1]
    ends = lengths.cumsum()

    def resample(stream: np.random.Generator) -> Array:
        drawn = stream.integers(len(lengths), size=len(lengths))
        drawn_ends = lengths[drawn].cumsum()
        total = drawn_ends[-1]
        places = np.resize(stream.choice(total, min(size, total), replace=False), size)
        which = np.searchsorted(drawn_ends, places, side="right")
        return ordered.take(ends[drawn[which]] - (drawn_ends[which] - places), axis=1)

    return resample


def by_order(sample: Array) -> Resampler:
    """The same (D, N) pixels each time, in another order."""
    ordered = np.ascontiguousarray(sample)
    return lambda stream: ordered.take(stream.permutation(ordered.shape[1]), axis=1)


def by_noise(values: Array, deviations: Array, transform: Callable[[Array], Array]) -> Resampler:
    """The same (bands, N) values each time, measured anew with (bands,) noise."""

    def resample(stream: np.random.Generator) -> Array:
        errors = deviations[:, None] * stream.standard_normal(values.shape)
        return transform(stream.permutation(values.T).T + errors)

    return resample


def square_blocks(rows: Array, columns: Array, side: int) -> Array:
    """The number of each pixel's square."""
    rows, columns = (rows - rows.min()) // side, (columns - columns.min()) // side
    return rows * (columns.max() + 1) + columns
