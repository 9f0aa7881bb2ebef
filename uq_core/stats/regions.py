"""Divides the space of features into regions, each an ellipsoid with a coreset of its own.

Shapes: D features, R regions, n pixels. A missing feature (NaN) counts as 0.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, require_shape, spans
from ..errors import require
from .products import product

MOST_REGIONS = 48

# k-means stops when a step shortens the mean distance by less than this.
_TOLERANCE = 0.005
_LEAST_VARIANCE = 1e-4
_PIXELS_AT_ONCE = 8192
# In standard deviations. What lies further out belongs to the region at the edge.
_FURTHEST = 4
# Up to here, float32 holds every whole number.
_EXACT = 2**24
_CODES = 256


@dataclass(frozen=True, eq=False)
class Coreset:
    """A few members of an ensemble, weighted so that their measures are close to those of all."""

    members: Array
    weights: Array

    def __post_init__(self) -> None:
        require_shape("coreset's members", self.members, None)
        require_shape("weights", self.weights, len(self.members))
        require(
            self.members.dtype.kind == "i"
            and min(self.members.min(), self.weights.min()) >= 0
            and abs(self.weights.sum() - 1) < 1e-6,
            "The coreset is not valid.",
        )


@dataclass(frozen=True, eq=False)
class RegionCoresets:
    """The coresets with which one scene was mapped.

    Among similar pixels the members differ in few ways, so each region of the features has its own.

    Attributes:
        centres: (R, D) of the regions.
        ensemble, base: each region's coreset; the base's are empty if there is none.
        whiteners: (R, D, D), which turn each region into the unit ball about its centre. A pixel
            outside it takes all members. If None, the coresets map every pixel.
    """

    centres: Array
    ensemble: tuple[Coreset, ...]
    base: tuple[Coreset, ...] = ()
    whiteners: Array | None = None

    def __post_init__(self) -> None:
        require_shape("regions", self.centres, len(self.ensemble), None)
        if self.whiteners is not None:
            require_shape("regions", self.whiteners, *self.centres.shape, self.centres.shape[1])
        require(len(self.ensemble) <= MOST_REGIONS, "There are too many regions.")


def region_of(centres: Array, features: Array) -> Array:
    """(n,) the nearest of the (R, D) centres to each of (D, n) features.

    Both are rounded to whole steps, so that the sums are exact on any processor. The best score
    then carries its region in its lowest byte, which is far faster than argmax.
    """
    steps = math.isqrt(_EXACT // (3 * len(features) * _CODES) - 1)
    whole = _in_steps(centres, steps)
    offsets = np.arange(len(centres)) - _CODES * np.square(whole).sum(axis=1)
    weights = np.column_stack([2 * _CODES * whole, offsets]).astype(np.float32)
    best = np.empty(features.shape[1], np.float32)
    for part in spans(len(best), _PIXELS_AT_ONCE):
        pixels = np.ones((len(features) + 1, part.stop - part.start), np.float32)
        pixels[:-1] = _in_steps(features[:, part], steps)
        np.max(product(weights, pixels), axis=0, out=best[part])
    return best.astype(np.int32).astype(np.uint8)


def _in_steps(values: Array, steps: int) -> Array:
    scaled = values * np.float32(steps / _FURTHEST)
    if np.isnan(scaled.sum()):
        np.nan_to_num(scaled, copy=False)
    return np.rint(np.clip(scaled, -steps, steps, out=scaled), out=scaled)


def by_region(centres: Array, features: Array) -> dict[int, Array]:
    """The places of each region's pixels, if it has any."""
    regions = region_of(centres, features)
    parts = np.split(np.argsort(regions, kind="stable"), np.bincount(regions).cumsum())
    return {index: own for index, own in enumerate(parts) if len(own)}


def find_centres(features: Array, count: int) -> Array:
    """(R, D) by k-means, started from the first pixels. Each is the nearest to some."""
    from scipy.cluster.vq import kmeans

    points = np.clip(np.nan_to_num(features.T), -_FURTHEST, _FURTHEST).astype(np.float64)
    # Given a single number, kmeans would take it for the number of clusters.
    centres = kmeans(points, points[:count], thresh=_TOLERANCE)[0] if count > 1 else points[:1]
    return centres[np.unique(region_of(centres, features))]


def find_whiteners(centres: Array, parts: Sequence[Array]) -> Array:
    """(R, D, D) that give each region's (D, n) pixels a unit covariance about its centre.

    A region of few pixels borrows its shape from the others.
    """
    offsets = [_offsets(centre, part) for centre, part in zip(centres, parts)]
    scatters = np.array([product(one, one.T) for one in offsets], np.float64)
    sizes, features = np.array([part.shape[1] for part in parts]), centres.shape[1]
    borrowed = features * scatters.sum(axis=0) / sizes.sum()
    variances, axes = np.linalg.eigh((scatters + borrowed) / (sizes + features)[:, None, None])
    deviations = np.sqrt(np.maximum(variances, _LEAST_VARIANCE))
    return (axes.swapaxes(1, 2) / deviations[..., None]).astype(np.float32)


def squared_distances(centre: Array, whitener: Array, features: Array) -> Array:
    """(n,) squared Mahalanobis distances."""
    whitened = product(whitener, _offsets(centre, features))
    return np.einsum("dn,dn->n", whitened, whitened)


def _offsets(centre: Array, features: Array) -> Array:
    known = np.nan_to_num(features) if np.isnan(features.sum()) else features
    return known - centre.astype(np.float32)[:, None]
