"""Where each replicate's EM begins: the likeliest of a few short runs from k-means++.

With one start, the spread of the replicates measures the optimiser's luck. With a start shared
between replicates, it hides rival optima. So each replicate tries several starts of its own.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ..products import product
from .forms import GAUSSIAN, Form
from .samples import Samples

_SHORT_RUN_PIXELS = 1500
_SHORT_RUN_STEPS = 14
_REMOTE_SHARE = 0.025
_MOST_REMOTE = 300


class Strata(NamedTuple):
    """Samples from which a few pixels can be taken without losing sight of a rare cover.

    A cover with a handful of pixels among the few would get a component that fits only those.
    """

    remote: Array  # (B, D, R), the furthest from the scene's mean
    usual: Array  # (B, D, N - R), in random order

    @classmethod
    def of(cls, pixels: Array) -> Strata:
        """From (B, D, N) pixels in random order."""
        count = min(_MOST_REMOTE, math.ceil(_REMOTE_SHARE * pixels.shape[2]))
        lengths = np.einsum("bdn,bdn->bn", pixels, pixels)
        is_remote = np.zeros(lengths.shape, bool)
        np.put_along_axis(is_remote, np.argpartition(lengths, -count)[:, -count:], True, axis=1)
        return cls(
            np.stack([one.compress(mask, axis=1) for one, mask in zip(pixels, is_remote)]),
            np.stack([one.compress(~mask, axis=1) for one, mask in zip(pixels, is_remote)]),
        )

    def few(self, count: int) -> tuple[Array, Array]:
        """At most (B, D, count) pixels, with all the remote, and how many each stands for."""
        usual = self.usual[..., : count - self.remote.shape[2]]
        counts = np.ones(self.remote.shape[2] + usual.shape[2], np.float32)
        counts[self.remote.shape[2] :] = self.usual.shape[2] / usual.shape[2]
        return np.concatenate([self.remote, usual], axis=2), counts


def best_starts(strata: Strata, chances: Array, floor: Array, form: Form = GAUSSIAN) -> Array:
    """(B, K, F) moments to start from.

    Args:
        chances: (B, T, K) uniform numbers, which pick the K centres of each of T starts.
        floor: (D,) added to every variance.
    """
    batch, tries, components = chances.shape
    # Many categories or bands need more pixels to tell a good start from a degenerate one.
    count = max(_SHORT_RUN_PIXELS, 10 * components * (len(floor) + 1))
    few, counts = strata.few(count)
    samples = Samples(few, floor, np.float32, form, counts)
    _, blocks, _, width = samples.terms.shape
    memberships = np.zeros((batch, tries, components, blocks * width), np.float32)
    nearest = nearest_of_spread_centres(few, counts, chances)
    memberships[..., : samples.size] = nearest[:, :, None] == np.arange(components)[:, None]
    moments = samples.sums(memberships * samples.counts) / counts.sum()
    for _ in range(_SHORT_RUN_STEPS):
        moments, _ = samples.step(moments)
    # On their own pixels, a start that fits the noise of a large cover would beat a sound one.
    others, _ = Strata(strata.remote, strata.usual[..., ::-1]).few(count)
    _, likelihood = Samples(others, floor, np.float32, form, counts).step(moments)
    return moments[np.arange(batch), likelihood.argmax(axis=1)]


def nearest_of_spread_centres(pixels: Array, counts: Array, chances: Array) -> Array:
    """Pick centres by k-means++, and give each pixel's nearest: (B, T, N)."""
    batch, tries, components = chances.shape
    count = pixels.shape[-1]
    lengths = np.square(pixels).sum(axis=1, keepdims=True)
    nearest = np.zeros((batch, tries, count), np.int8)
    closest = np.ones((batch, tries, count), pixels.dtype)
    for component in range(components):
        running = (closest * counts).cumsum(axis=-1)
        threshold = (chances[..., component, None] * running[..., -1:]).astype(pixels.dtype)
        picked = np.minimum(np.count_nonzero(running <= threshold, axis=-1), count - 1)
        centres = pixels[np.arange(batch)[:, None], :, picked]
        distance = (
            lengths - product(2 * centres, pixels) + np.square(centres).sum(axis=-1, keepdims=True)
        )
        np.maximum(distance, 0, out=distance)
        if component == 0:
            closest = distance
        else:
            np.maximum(nearest, (distance < closest) * np.int8(component), out=nearest)
            np.minimum(closest, distance, out=closest)
    return nearest
