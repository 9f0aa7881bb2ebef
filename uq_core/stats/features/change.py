"""Features of the change between two dates.

Canonical correlation pairs up combinations of each date's bands that agree where nothing changed.
Their differences (MAD; Nielsen 2007) depend on no gain or offset, nor on which date is first, and
the dates may have different bands.

Shapes: D scaled features of both dates, K differences, n pixels, squares of 9 × 9 around them.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple, Optional

import numpy as np

from ...arrays import Array, require_shape
from ...errors import require
from ..products import product
from .steps import Step, local_mean, principal_axes

_NEAR = np.array([1, 4, 6, 4, 1]) / 16
_WIDE = np.ones(5)
_HALO = 4
_SIGNED_DIFFERENCES = 3
_MOST_LEVELS = 8
_VARIANCE_FLOOR = 1e-3
_LEAST_ROUGHNESS = 0.02

# Reweighting to convergence ends on one uniform cover, such as the sea.
_REWEIGHTINGS = 4
# Of each band's variance, and of their mean. Without it, faint combinations of bands count as
# much as strong ones.
_RIDGE, _LEAST_RIDGE = 0.05, 0.1
# Where the dates agree more closely than this, the rest is rounding.
_LEAST_TYPICAL_LENGTH = 0.1
# With this much noise from pixel to pixel, a pixel and its surroundings count alike.
_EVEN_NOISE = 0.33
# With more bands than this, a change in the dark shows in their ratios, and needs no logarithm.
_MOST_LOGARITHM_BANDS = 2
_LOGARITHM_OFFSET = 0.15
# Logarithms are not taken if they make the darkest fifth differ this much more than is typical.
_MOST_DARK_MAGNITUDE = 2.0


@dataclass(frozen=True, eq=False)
class ChangeStep(Step):
    """Gives the magnitude of the change at three scales, its direction, and each date's look.

    Attributes:
        before: how many of the D features are the first date's.
        logarithms: (2, D) the lowest value and the offset, if the dates are compared as logarithms.
        centre: (D,) of the unchanged pixels, as they are compared.
        differences: (K, D), largest first, in units of the typical pixel's magnitude.
        levels: (L, D) principal components of both dates.
        own: how much a pixel counts beside the mean around it. Speckle makes it about 0.
        edges: how much more unchanged pixels differ for each unit of roughness that both dates
            share, as they do at edges if the dates are misaligned or not equally sharp.
    """

    before: int
    logarithms: Optional[Array]
    centre: Array
    differences: Array
    levels: Array
    own: float
    edges: float

    def __post_init__(self) -> None:
        require_shape("centre", self.centre, None)
        require_shape("differences", self.differences, None, self.inputs)
        require_shape("levels", self.levels, None, self.inputs)
        require(
            0 <= self.own <= 1 and self.edges >= 0 and 0 < self.before < self.inputs,
            "The dates do not add up.",
        )
        if self.logarithms is not None:
            require_shape("logarithms", self.logarithms, 2, self.inputs)
            require((self.logarithms[1] > 0).all(), "A date has no logarithm.")

    @property
    def halo(self) -> int:
        return _HALO

    @property
    def inputs(self) -> int:
        return len(self.centre)

    @property
    def floor(self) -> Array:
        signed = min(_SIGNED_DIFFERENCES, len(self.differences))
        return np.full(3 + signed + len(self.levels) + 2, _VARIANCE_FLOOR)

    def apply(self, features: Array, valid: Array) -> Array:
        flat, count = features.reshape(len(features), -1), len(self.differences)
        compared = _compared(flat, self.logarithms) - self.centre[:, None].astype(np.float32)
        planes = np.concatenate(
            [
                product(self.differences.astype(np.float32), compared),
                product(self.levels.astype(np.float32), flat),
            ]
        ).reshape(-1, *valid.shape)
        planes *= valid
        planes = self.own * planes + (1 - self.own) * local_mean(planes, valid, _NEAR)
        roughness = _roughness(features, valid, self.before)
        planes[:count] /= 1 + self.edges * roughness.min(axis=0)
        magnitude, signed = _length(planes[:count]), planes[: min(_SIGNED_DIFFERENCES, count)]
        wide = local_mean(np.concatenate([magnitude[None], signed]), valid, _WIDE)
        magnitudes = np.log1p([magnitude, wide[0], _length(wide[1:])])
        textures = np.log(roughness + np.float32(_LEAST_ROUGHNESS))
        return np.concatenate([magnitudes, np.arcsinh(signed / 2), planes[count:], textures])


def _roughness(features: Array, valid: Array, before: int) -> Array:
    """(2, ..., H, W) of each date's brightness. It also tells buildings from bare fields."""
    brightness = np.stack([date.mean(axis=0) for date in np.split(features, [before])])
    deviations = np.abs(brightness - local_mean(brightness, valid, _NEAR)) * valid
    return local_mean(deviations, valid, _WIDE)


def magnitude_of(features: Array) -> Array:
    """The change in multiples of the typical difference, from a `ChangeStep`'s features."""
    return np.expm1(features[0])


class ChangeFit(NamedTuple):
    """A fitted step, and what it makes of the pixels that it was fitted on.

    Attributes:
        magnitudes: (n,).
        isolated: (n,) whether the pixels a little way off differ in the opposite direction. That is
            so for half of those that differ only by noise, and for few in a changed patch.
    """

    step: ChangeStep
    magnitudes: Array
    isolated: Array


def fit_change(squares: Array, valid: Array, bands_before: int) -> ChangeFit:
    """Fits the step to the (D, 9, 9, n) scaled features around sampled pixels."""
    pixels = squares[:, _HALO, _HALO]
    roughness = _roughness(np.moveaxis(squares, -1, 1), np.moveaxis(valid, -1, 0), bands_before)
    shared = roughness[..., _HALO, _HALO].min(axis=0)
    if max(bands_before, len(pixels) - bands_before) <= _MOST_LOGARITHM_BANDS:
        lowest, highest = np.quantile(pixels, [0.001, 0.98], axis=1)
        offsets = _LOGARITHM_OFFSET * np.maximum(highest - lowest, 1)
        fit = _fit(squares, valid, bands_before, shared, np.stack([lowest, offsets]))
        brightness = _near_mean(squares, valid).sum(axis=0)
        darkest = brightness <= np.quantile(brightness, 0.2)
        if np.median(fit.magnitudes[darkest]) < _MOST_DARK_MAGNITUDE:
            return fit
    return _fit(squares, valid, bands_before, shared, None)


def _fit(
    squares: Array, valid: Array, bands_before: int, shared: Array, logarithms: Array | None
) -> ChangeFit:
    compared = _compared(squares.reshape(len(squares), -1), logarithms).reshape(squares.shape)
    means = _near_mean(compared, valid)
    axes, centre = reweighted_mad(means, bands_before)
    smooth = axes @ (means - centre[:, None])
    noise = axes @ (compared[:, _HALO, _HALO] - means)
    own = 1 / (1 + (float(np.median(_length(noise))) / _EVEN_NOISE) ** 4)
    differences = smooth + own * noise
    # The mean around a pixel is little affected by edges.
    edges = own * _edge_weight(_length(differences), shared)
    differences /= 1 + edges * shared
    rows, columns = [0, _HALO, _HALO, -1], [_HALO, 0, -1, _HALO]
    far = ((compared[:, rows, columns] - centre[:, None, None]) * valid[rows, columns]).sum(axis=1)
    isolated = (differences * (axes @ far)).sum(axis=0) <= 0
    lengths = _length(differences)
    typical = _typical(lengths)
    axes = _axes_of(differences, len(axes)) @ axes / typical
    levels = _axes_of(squares[:, _HALO, _HALO], _MOST_LEVELS)
    step = ChangeStep(bands_before, logarithms, centre, axes, levels, own, edges)
    return ChangeFit(step, lengths / typical, isolated)


def reweighted_mad(pixels: Array, bands_before: int) -> tuple[Array, Array]:
    """The (K, D) differences of the canonical variates of (D, n) pixels, and their (D,) centre.

    Each round weighs a pixel by the chance of so large a difference where nothing changed.
    """
    from scipy.special import chdtrc, chdtri

    before, after = slice(bands_before), slice(bands_before, None)
    weights = np.ones(pixels.shape[1])
    least = _LEAST_RIDGE * pixels.var(axis=1).mean() + 1e-9
    for _ in range(1 + _REWEIGHTINGS):
        centre = pixels @ weights / weights.sum()
        centred = pixels - centre[:, None]
        covariance = product(centred * weights, centred.T) / weights.sum()
        covariance += np.diag(_RIDGE * covariance.diagonal() + least)
        first, second = (
            np.linalg.inv(np.linalg.cholesky(covariance[date, date])) for date in (before, after)
        )
        left, correlations, right = np.linalg.svd(
            first @ covariance[before, after] @ second.T, full_matrices=False
        )
        count = len(correlations)
        axes = np.hstack([-left.T @ first, right @ second])
        axes /= np.sqrt(2 * count * (1 - correlations))[:, None]
        lengths = _length(axes @ centred)
        weights = chdtrc(count, chdtri(count, 0.5) * np.square(lengths / _typical(lengths)))
    return axes, centre


def _edge_weight(lengths: Array, roughness: Array) -> float:
    """`ChangeStep.edges`, by a line through the medians of the smoother half and roughest tenth."""
    low, high = np.quantile(roughness, [0.5, 0.9])
    (smooth, at_smooth), (rough, at_rough) = (
        np.median([roughness[own], lengths[own]], axis=1)
        for own in (roughness <= low, roughness >= high)
    )
    slope = max(0, at_rough - at_smooth) / max(rough - smooth, _LEAST_ROUGHNESS)
    return float(slope / max(at_smooth - slope * smooth, _LEAST_TYPICAL_LENGTH))


def _compared(features: Array, logarithms: Array | None) -> Array:
    """Logarithms count from the darkest pixels, so that no offset matters."""
    if logarithms is None:
        return features
    lowest, offsets = logarithms[..., None].astype(np.float32)
    return np.log(np.maximum(features - lowest, 0) + offsets)


def _near_mean(squares: Array, valid: Array) -> Array:
    """(D, n): `local_mean`, at the middle of each square alone."""
    near = slice(_HALO - 2, _HALO + 3)
    weights = np.outer(_NEAR, _NEAR)[..., None] * valid[near, near]
    return np.einsum("dijn,ijn->dn", squares[:, near, near], weights) / weights.sum(axis=(0, 1))


def _length(vectors: Array) -> Array:
    return np.sqrt(np.einsum("k...,k...->...", vectors, vectors))


def _typical(lengths: Array) -> float:
    """The median of those that are not far out, which holds until nearly half have changed."""
    typical = np.median(lengths)
    for _ in range(3):
        typical = np.median(lengths[lengths <= 4 * typical])
    return max(float(typical), _LEAST_TYPICAL_LENGTH)


def _axes_of(vectors: Array, count: int) -> Array:
    return principal_axes(product(vectors, vectors.T), count)[0]
