"""Where each replicate's EM begins: the winner of a race between its own k-means++ starts.

With one start, the spread of the replicates measures the optimiser's luck. With a start shared
between replicates, it hides rival optima. So each replicate tries several starts of its own.

Half of the starts have spare components, which they merge away (Figueiredo and Jain 2002). That
finds better optima on most scenes, and the other half serve where the merges go astray.

The race is stepwise EM (Cappé and Moulines 2009), and most starts drop out early. Every step
takes another mini-batch, so no start can fit the noise of a few pixels, and each step's
likelihood is that of pixels which the last step did not see.

Shapes: B samples of N pixels, T starts, K components (M with the spares), D features, F terms.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ..products import product
from . import gaussian
from .components import GAUSSIAN, Component
from .samples import Samples


class _Round(NamedTuple):
    pixels: int  # in each mini-batch, for a small mixture
    steps: int
    survivors: float  # as a share of all starts


_OPENING_STEPS = 11
_ROUNDS = _Round(400, 6, 1 / 3), _Round(1000, 12, 0)
_SPARE_SHARE = 0.6
_MOST_SPARES = 8
# The spares go one by one between these steps of the opening.
_MERGING_STEPS = 4, _OPENING_STEPS
# Mini-batches grow with the mixture from this many components times (features + 1).
_SMALL_MIXTURE = 50
# Below 1, so that a component survives a mini-batch that has none of its pixels.
_STEP_SIZE = 0.85
_SCORE_DECAY = 0.7
_LEAST_LOSS = 1e-9
# Of a soft minimum. At 1, halves of one large cover seem more distinct than two rare covers.
_SHARPNESS = 3
_REMOTE_SHARE = 0.025
_MOST_REMOTE = 300
_REMOTE_SHARE_OF_A_BATCH = 0.25
_REMOTE_PER_FEATURE = 20


class MiniBatches:
    """Small weighted parts of (B, D, N) pixels in random order, one after another.

    The pixels furthest from the scene's mean are oversampled. Otherwise a rare cover would have
    a handful of pixels in a mini-batch, and get a component that fits only those.
    """

    def __init__(self, pixels: Array) -> None:
        count = min(_MOST_REMOTE, math.ceil(_REMOTE_SHARE * pixels.shape[2]))
        lengths = np.einsum("bdn,bdn->bn", pixels, pixels)
        is_remote = np.zeros(lengths.shape, bool)
        np.put_along_axis(is_remote, np.argpartition(lengths, -count)[:, -count:], True, axis=1)
        self._strata = [
            np.stack([one.compress(mask, axis=1) for one, mask in zip(pixels, masks)])
            for masks in (is_remote, ~is_remote)
        ]
        self._taken = np.zeros(2, int)
        self._fewest_remote = _REMOTE_PER_FEATURE * (pixels.shape[1] + 1)

    def take(self, count: int) -> tuple[Array, Array]:
        """About (B, D, count) pixels, and how many each stands for."""
        totals = np.array([stratum.shape[2] for stratum in self._strata])
        remote = math.ceil(_REMOTE_SHARE_OF_A_BATCH * count)
        sizes = np.minimum(totals, [max(remote, self._fewest_remote), count - remote])
        parts = []
        for stratum, start, size in zip(self._strata, self._taken, sizes):
            wrapped = max(0, start + size - stratum.shape[2])
            parts += [stratum[..., start : start + size], stratum[..., :wrapped]]
        self._taken = (self._taken + sizes) % totals
        return np.concatenate(parts, axis=2), np.repeat(np.float32(totals / sizes), sizes)


def with_spares(categories: int) -> int:
    """How many components a start has."""
    return categories + min(_MOST_SPARES, math.ceil(_SPARE_SHARE * categories))


def best_starts(
    pixels: Array, chances: Array, categories: int, floor: Array, component: Component = GAUSSIAN
) -> Array:
    """(B, K, F) moments, near enough to an optimum for EM to reach it.

    Args:
        pixels: (B, D, N), in random order.
        chances: (B, T, M) uniform numbers, which pick the M centres of each of T starts.
        floor: (D,) added to every variance.
    """
    growth = max(1, categories * (len(floor) + 1) / _SMALL_MIXTURE)
    batches = MiniBatches(pixels)

    def step(moments: Array, count: int) -> Array:
        """Updates the moments, and gives the likelihood that they had."""
        few, counts = batches.take(round(growth * count))
        updated, likelihood = Samples(few, floor, np.float32, component, counts).step(moments)
        moments += _STEP_SIZE * (updated - moments)
        return likelihood

    def opened(own: Array) -> Array:
        count = _ROUNDS[0].pixels
        moments = _first_moments(*batches.take(round(growth * count)), own, floor)
        for done in range(1, _OPENING_STEPS + 1):
            step(moments, count)
            wanted = np.interp(done, _MERGING_STEPS, (own.shape[2], categories))
            while moments.shape[2] > math.ceil(wanted):
                moments = merge_closest(moments, floor)
        return moments

    spared, plain = np.array_split(chances, 2, axis=1)
    moments = np.hstack([opened(half) for half in (spared, plain[..., :categories]) if half.size])
    for one in _ROUNDS:
        scores = np.zeros(moments.shape[:2])
        for _ in range(one.steps):
            scores = _SCORE_DECAY * scores + step(moments, one.pixels)
        survivors = max(1, math.ceil(one.survivors * chances.shape[1]))
        best = np.argsort(-scores, axis=1)[:, :survivors]
        moments = np.take_along_axis(moments, best[..., None, None], axis=1)
    return moments[:, 0]


def merge_closest(moments: Array, floor: Array) -> Array:
    """(B, T, M - 1, F): each mixture with the two components joined that it misses least.

    A component's partner is the one that explains its pixels best. Joining them loses Runnalls's
    (2007) bound, less what a pixel tells of its component. That information is a little under
    the lesser of the bound and the entropy of the pair's weights.
    """
    floored, coefficients = gaussian.proper(moments, floor)
    weights = floored[..., 0]
    # The mean log-density of one component's pixels under another.
    crossed = np.einsum("btif,btjf->btij", floored, coefficients) / weights[..., None]
    crossed -= np.log(weights)[..., None, :]
    own = weights * np.einsum("btii->bti", crossed)
    np.einsum("btii->bti", crossed)[...] = -np.inf
    batch, start, _ = np.indices(weights.shape, sparse=True)
    partner = batch, start, crossed.argmax(axis=3)
    joined = moments + moments[partner]
    together = np.einsum("btif,btif->bti", *gaussian.proper(joined, floor))
    mixing = weights * np.log(weights)
    both = weights + weights[partner]
    bound = np.maximum(own + own[partner] - together + both * np.log(both), _LEAST_LOSS)
    entropy = np.maximum(both * np.log(both) - mixing - mixing[partner], _LEAST_LOSS)
    information = bound / (1 + (bound / entropy) ** _SHARPNESS) ** (1 / _SHARPNESS)
    dropped = batch, start, (bound - information).argmin(axis=2)[..., None]
    merged = moments.copy()
    merged[batch, start, partner[2][dropped]] = joined[dropped]
    merged[dropped] = merged[:, :, -1:]
    return merged[:, :, :-1]


def _first_moments(pixels: Array, counts: Array, chances: Array, floor: Array) -> Array:
    """(B, T, M, F) moments of the pixels around each k-means++ centre.

    Bands are so correlated that plain distances cut a scene by brightness alone, while whitened
    ones blur covers that lie far apart. So the starts are shared between them.
    """
    samples = Samples(pixels, floor, np.float32, counts=counts)
    overall = samples.sums(samples.counts)[:, 0, 0] / counts.sum()
    *_, covariances = gaussian.from_moments(gaussian.proper(overall, floor)[0])
    whitening = np.linalg.inv(np.linalg.cholesky(covariances)).astype(pixels.dtype)
    spaces = pixels, product(whitening, pixels)
    nearest = np.concatenate(
        [
            _nearest_kmeans_plusplus_centres(space, counts, half)
            for space, half in zip(spaces, np.array_split(chances, 2, axis=1))
        ],
        axis=1,
    )
    memberships = np.zeros((*chances.shape, samples.counts.shape[-1]), np.float32)
    memberships[..., : samples.size] = nearest[:, :, None] == np.arange(chances.shape[2])[:, None]
    return samples.sums(memberships * samples.counts) / counts.sum()


def _nearest_kmeans_plusplus_centres(pixels: Array, counts: Array, chances: Array) -> Array:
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
