"""How far apart two sets of draws of one probability are.

Both densities get one fixed smoothing. That keeps the divergence finite, and comparable between
runs and between numbers of draws; a raw histogram with a tiny epsilon would measure the epsilon.
"""

from __future__ import annotations

import numpy as np

from ..arrays import Array
from .products import product

BINS = 32
#: No divergence reaches this, in nats.
CEILING = 7.0
#: With fewer draws than this, two histograms differ mostly by chance.
FEWEST_DRAWS = 20

_KERNEL_WIDTH = 0.05
_UNIFORM_SHARE = 0.01


def _smoothing() -> Array:
    """(to, from): a Gaussian reflected at 0 and 1, mixed with a little of the uniform density."""
    centres = (np.arange(BINS) + 0.5) / BINS
    images = np.stack([centres, -centres, 2 - centres])
    kernel = np.exp(-0.5 * np.square((centres[:, None, None] - images) / _KERNEL_WIDTH)).sum(axis=1)
    return (1 - _UNIFORM_SHARE) * kernel / kernel.sum(axis=0) + _UNIFORM_SHARE / BINS


#: Column b is the density of one draw that falls in bin b.
SMOOTHING = _smoothing().astype(np.float32)


def bins_of(draws: Array) -> Array:
    # A hair under BINS, so that a probability of 1 falls in the last bin. The mask holds even a
    # NaN to some bin, as `density` writes to them unchecked.
    return (draws * np.float32(BINS - 1e-3)).astype(np.int32) & (BINS - 1)


def density(draws: Array, shares: Array) -> Array:
    """(S, n) probabilities with (S,) weights -> (BINS, n) smoothed shares."""
    from scipy.sparse import csr_matrix

    count, cells = draws.shape[1], bins_of(draws)
    cells += np.arange(0, count * BINS, BINS, dtype=np.int32)
    # A sparse row adds up repeated cells as bincount would, but in float32 and thrice as fast.
    row = np.repeat(shares.astype(np.float32), count), cells.ravel(), [0, cells.size]
    histograms = csr_matrix(row, (1, count * BINS)).toarray().reshape(count, BINS)
    # In float32, BLAS rounds a pixel by its place, and a cut-out would differ from its scene.
    return product(SMOOTHING.astype(float), histograms.astype(float).T).astype(np.float32)


def kl_divergence(with_added: Array, without: Array) -> Array:
    """KL(with || without) in nats, of two (BINS, n) densities."""
    odds = with_added / without
    return np.maximum(np.einsum("bn,bn->n", with_added, np.log(odds, out=odds)), 0)
