"""How far apart two sets of draws of one probability are.

Both densities get one fixed smoothing. That keeps the divergence finite, and comparable between
runs and between numbers of draws; a raw histogram with a tiny epsilon would measure the epsilon.
"""

from __future__ import annotations

import numpy as np

from ..arrays import Array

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


_SMOOTHING = _smoothing()


def histogram(draws: Array) -> Array:
    """(S, n) probabilities -> (BINS, n) shares."""
    members, count = draws.shape
    # A hair under BINS, so that a probability of 1 falls in the last bin.
    cells = (draws * np.float32(BINS - 1e-4)).astype(np.int32)
    cells += np.arange(0, count * BINS, BINS, dtype=np.int32)
    counts = np.bincount(cells.ravel("K"), minlength=count * BINS)
    return counts.reshape(count, BINS).T / members


def kl_divergence(with_added: Array, without: Array) -> Array:
    """KL(with || without) in nats, of two (BINS, n) histograms."""
    after, before = _SMOOTHING @ with_added, _SMOOTHING @ without
    return np.maximum(np.einsum("bn,bn->n", after, np.log(after / before)), 0)
