"""A few Student-t distributions for each class, as an ensemble, and their fit.

From a few polygons a network learns where the classes part, but not how tight each one is. A
distribution for each class knows that water is narrow and a town is wide.

Shapes: D features, K classes, J parts of a class, S members, n pixels.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from ...arrays import Array, require_shape
from ...errors import require
from ...parameters.settings import MOST_CATEGORIES, MOST_DRAWS, MOST_FEATURES
from ..ensemble import Ensemble, subtract_peak
from ..mixtures import gaussian
from ..mixtures.components import Component
from ..mixtures.samples import Samples
from ..products import in_blocks, product
from ..regions import find_centres, region_of
from .labels import ClassLabels

DEGREES_OF_FREEDOM = 4
MOST_PARTS = 3

PIXELS_PER_PART = 30
_MOST_PIXELS_PER_CLASS = 1500
_EM_STEPS = 10
# A part's scatter is drawn this far towards its class's, to reach the polygons that were not drawn.
_SHARE_OF_CLASS = 0.25
_LEAST_MASS = 1e-6
_USUAL_GAIN, _FEW_FEATURES = 0.7, 5


@dataclass(frozen=True, eq=False)
class ClassDensities(Ensemble):
    """A member scores a class as its offset plus `gain` times the logarithm of its density.

    Attributes:
        whiteners: (K, J, D, D + 1) float32 maps from a pixel and a 1 to its distance from a part's
            centre, in units of the root of the part's scatter times the degrees of freedom.
        heights: (K, J) each part's log-density at its centre, up to one constant.
        masses: (K, S, J) float32 weights of the parts. Only in them do the members differ.
    """

    whiteners: Array
    heights: Array
    masses: Array
    offsets: Array
    gain: float = 1.0

    def __post_init__(self) -> None:
        require_shape("classes' shapes", self.whiteners, None, None, None, None)
        classes, parts, features = self.whiteners.shape[:3]
        require_shape("classes' shapes", self.whiteners, classes, parts, features, features + 1)
        require_shape("classes' densities", self.heights, classes, parts)
        require_shape("classes' parts", self.masses, classes, None, parts)
        require_shape("classes' offsets", self.offsets, classes)
        require(
            2 <= classes <= MOST_CATEGORIES
            and parts <= 2 * MOST_PARTS
            and self.size <= MOST_DRAWS
            and features <= MOST_FEATURES
            and 0 < self.gain < math.inf
            and self.masses.min() > 0,
            "The classes' densities are beyond the limits.",
        )
        require(self.whiteners.dtype == self.masses.dtype == np.float32, "Weights must be float32.")

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.masses.shape[1], self.whiteners.shape[2], len(self.whiteners)

    def members(self, chosen: slice | Array) -> ClassDensities:
        return replace(self, masses=self.masses[:, chosen])

    def draw(self, pixels: Array) -> Array:
        parts = self._log_densities(pixels)
        peaks = subtract_peak(parts, axis=1)
        np.exp(parts, out=parts)
        # Not a matrix product, whose rounding would depend on a pixel's column.
        scores = self.masses[..., :1] * parts[:, :1]
        for part in range(1, parts.shape[1]):
            scores += self.masses[..., part, None] * parts[:, None, part]
        np.log(scores, out=scores)
        scores *= np.float32(self.gain)
        scores += np.float32(self.gain) * peaks + self.offsets.astype(np.float32)[:, None, None]
        return scores

    def _log_densities(self, pixels: Array) -> Array:
        """(K, J, n)."""
        squares = np.empty((self.heights.size, pixels.shape[1]), np.float32)
        rows = self.whiteners.reshape(-1, self.features + 1)
        for part, block in in_blocks(pixels):
            whitened = product(rows, block).reshape(len(squares), self.features, -1)
            squares[:, part] = np.einsum("pdn,pdn->pn", whitened, whitened)
        squares += 1
        densities = np.log(squares, out=squares).reshape(*self.heights.shape, -1)
        densities *= np.float32(-(DEGREES_OF_FREEDOM + self.features) / 2)
        densities += self.heights.astype(np.float32)[..., None]
        return densities


def fit_densities(
    labels: ClassLabels, used: Array, bootstrap: Array | None = None
) -> ClassDensities:
    """The log-densities, up to one constant, of the classes of the (n,) used pixels.

    Args:
        bootstrap: (S, groups) each member's weight on each group; 1 on average.
    """
    bootstrap = np.ones((1, labels.group_count)) if bootstrap is None else bootstrap
    features, groups = labels.features.astype(np.float64), labels.groups
    # A group's pixels are near copies, so it counts by the root of their number.
    weights = 1 / np.sqrt(np.bincount(groups)[groups])
    classes = [np.flatnonzero(used & (labels.classes == one)) for one in range(labels.count)]
    # A class with no pixels gets the distribution of all.
    classes = [own if len(own) else np.flatnonzero(used) for own in classes]
    classes = [own[:: math.ceil(len(own) / _MOST_PIXELS_PER_CLASS)] for own in classes]
    parted = [_parts(features[:, own]) for own in classes]
    students = [
        fit_students(
            features[:, own], np.vstack([weights[own], parts * weights[own]]), labels.floor
        )
        for own, parts in zip(classes, parted)
    ]
    pooled = np.mean([scatters[0] for _, scatters in students], axis=0)
    # Where a class has fewer parts than another, the rest have no mass.
    shape, dimensions = (len(classes), max(map(len, parted))), len(features)
    whiteners = np.empty((*shape, dimensions, dimensions + 1), np.float32)
    heights, masses = np.empty(shape), np.zeros((*shape, len(bootstrap)), np.float32)
    for k, (own, parts, (centres, scatters)) in enumerate(zip(classes, parted, students)):
        borrowed = _borrowed(len(own), dimensions)
        of_class = (1 - borrowed) * scatters[0] + borrowed * pooled
        for j, (part, centre, scatter) in enumerate(zip(parts, centres[1:], scatters[1:])):
            share = max(_SHARE_OF_CLASS, _borrowed(part.sum(), dimensions))
            scatter = of_class if len(parts) == 1 else (1 - share) * scatter + share * of_class
            whiteners[k, j:], heights[k, j:] = _whitener(centre, scatter + np.diag(labels.floor))
            masses[k, j] = bootstrap @ np.bincount(
                groups[own], part * weights[own], bootstrap.shape[1]
            )
        masses[k] /= weights[own].sum()
    masses = np.maximum(masses.swapaxes(1, 2), np.float32(_LEAST_MASS))
    return ClassDensities(whiteners, heights, masses, np.zeros(len(classes)))


def with_earlier(
    densities: ClassDensities, earlier: ClassDensities, same: Array, shares: Array
) -> ClassDensities:
    """Adds the heaviest parts of an earlier fit, as if its labels had been among the new ones.

    Args:
        same: (C, earlier classes) which of those each class is.
        shares: (C,) how much of each class's mass they get.
    """
    rows, shares = same.argmax(axis=1)[:, None], (shares * same.any(axis=1))[:, None]
    masses = earlier.masses.mean(axis=1)
    parts = np.argsort(-masses[rows[:, 0]], axis=1, kind="stable")[:, :MOST_PARTS]
    added = shares * masses[rows, parts] / masses[rows, parts].sum(axis=1, keepdims=True)
    both = np.hstack([(1 - shares) * densities.masses[:, 0], added])[:, None]
    return replace(
        densities,
        whiteners=np.hstack([densities.whiteners, earlier.whiteners[rows, parts]]),
        heights=np.hstack([densities.heights, earlier.heights[rows, parts]]),
        masses=np.maximum(both, _LEAST_MASS).astype(np.float32),
    )


def as_evidence(densities: ClassDensities, prior: Array, is_chosen: bool) -> ClassDensities:
    """Softened, since a density overstates its evidence: the more so, the more features it has."""
    gain = _USUAL_GAIN * min(1, math.sqrt(_FEW_FEATURES / densities.features))
    # A measured prior is softened with them, or the commonest class would swallow the others.
    offsets = densities.offsets if is_chosen else (gain - 1) * np.log(prior)
    return replace(densities, offsets=offsets, gain=gain)


def fit_students(features: Array, weights: Array, floor: Array) -> tuple[Array, Array]:
    """(B, D) centres and (B, D, D) scatters, from B sets of weights of (D, n) features.

    After a few steps of EM, a hot pixel counts for little.
    """
    pixels = np.broadcast_to(features, (len(weights), *features.shape))
    samples = Samples(pixels, floor, np.float64, Component(DEGREES_OF_FREEDOM), weights)
    moments = samples.sums(samples.counts)
    moments /= moments[..., :1]
    for _ in range(_EM_STEPS):
        moments = samples.step(moments)[0]
    return gaussian.from_moments(moments[:, 0, 0])[1:]


def _borrowed(pixels: int, dimensions: int) -> float:
    """How far to trust a wider scatter. Unless this falls fast, a narrow class is blurred."""
    return dimensions**2 / (dimensions**2 + pixels**2)


def _parts(features: Array) -> Array:
    """(J, n) which pixels are in each cluster of k-means, started along the longest axis."""
    count = min(features.shape[1] // PIXELS_PER_PART, MOST_PARTS)
    if count < 2:
        return np.ones((1, features.shape[1]), bool)
    centred = features - np.median(features, axis=1, keepdims=True)
    # On this scale k-means clips a hot pixel, which would else take a cluster for itself.
    centred /= np.quantile(np.abs(centred).max(axis=0), 0.9) or 1.0
    along = np.linalg.svd(np.clip(centred, -1, 1), full_matrices=False)[0][:, 0] @ centred
    order = np.argsort(along, kind="stable")
    starts = [np.median(centred[:, one], axis=1) for one in np.array_split(order, count)]
    nearest = region_of(find_centres(np.column_stack([*starts, centred]), count), centred)
    return nearest == np.unique(nearest)[:, None]


def _whitener(centre: Array, scatter: Array) -> tuple[Array, float]:
    """(D, D + 1), and the log-density at the centre."""
    root = np.linalg.cholesky(DEGREES_OF_FREEDOM * scatter)
    inverse = np.linalg.inv(root)
    return np.column_stack([inverse, -inverse @ centre]), -np.log(np.diag(root)).sum()
