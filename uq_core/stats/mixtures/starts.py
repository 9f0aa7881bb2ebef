"""Where each replicate's EM begins: the likeliest of a few short runs from k-means++.

With one start, the spread of the replicates measures the optimiser's luck. With a start shared
between replicates, it hides rival optima. So each replicate tries several starts of its own.
"""

from __future__ import annotations

import numpy as np

from ...arrays import Array
from .em import Samples

_SHORT_RUN_PIXELS = 1500
_SHORT_RUN_STEPS = 15


def best_starts(pixels: Array, chances: Array, floor: Array) -> Array:
    """(B, K, F) moments to start from.

    Args:
        pixels: (B, D, N), in random order.
        chances: (B, T, K) uniform numbers, which pick the K centres of each of T starts.
        floor: (D,) added to every variance.
    """
    batch, tries, components = chances.shape
    # Many categories or bands need more pixels to tell a good start from a degenerate one.
    few = pixels[..., : max(_SHORT_RUN_PIXELS, 10 * components * (pixels.shape[1] + 1))]
    samples = Samples(few, floor, np.float32)
    _, blocks, _, width = samples.terms.shape
    memberships = np.zeros((batch, tries, components, blocks * width), np.float32)
    nearest = nearest_of_spread_centres(few, chances)
    memberships[..., : samples.size] = nearest[:, :, None] == np.arange(components)[:, None]
    moments = samples.moments(memberships)
    for _ in range(_SHORT_RUN_STEPS):
        moments, likelihood = samples.step(moments)
    return moments[np.arange(batch), likelihood.argmax(axis=1)]


def nearest_of_spread_centres(pixels: Array, chances: Array) -> Array:
    """Pick centres by k-means++, and give each pixel's nearest: (B, T, N)."""
    batch, tries, components = chances.shape
    count = pixels.shape[-1]
    lengths = np.square(pixels).sum(axis=1, keepdims=True)
    nearest = np.zeros((batch, tries, count), np.int8)
    closest = np.ones((batch, tries, count), pixels.dtype)
    for component in range(components):
        running = closest.cumsum(axis=-1)
        threshold = (chances[..., component, None] * running[..., -1:]).astype(pixels.dtype)
        picked = np.minimum(np.count_nonzero(running <= threshold, axis=-1), count - 1)
        centres = pixels[np.arange(batch)[:, None], :, picked]
        distance = lengths - 2 * centres @ pixels + np.square(centres).sum(axis=-1, keepdims=True)
        np.maximum(distance, 0, out=distance)
        if component == 0:
            closest = distance
        else:
            np.maximum(nearest, (distance < closest) * np.int8(component), out=nearest)
            np.minimum(closest, distance, out=closest)
    return nearest
