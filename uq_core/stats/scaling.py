"""From a source's band values to features that depend on no band's unit or offset."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Optional

import numpy as np

from ..arrays import Array, require_shape, spans
from ..errors import require
from ..runtime.workers import checkpoint

MOST_BANDS_UNREDUCED = 16

_VARIANCE_FLOOR = 1e-4
_FENCE_WIDTHS = 3
_SAME_BAND_TOLERANCE = 1e-5


@dataclass(frozen=True, eq=False)
class Scaling:
    """Clips the useful bands at far fences, standardises them, and reduces them if many.

    Attributes:
        bands: how many the source has.
        used: (U,) those that are neither constant nor copies.
        low, high, mean, deviation: (U,) in the bands' own units.
        projection: (D, U) onto principal components, or None to keep the bands.
        floor: (D,) the least variance of a feature within a category.
    """

    bands: int
    used: tuple[int, ...]
    low: Array
    high: Array
    mean: Array
    deviation: Array
    projection: Optional[Array]
    floor: Array

    def __post_init__(self) -> None:
        count = len(self.used)
        require(all(0 <= band < self.bands for band in self.used), "No such band.")
        for values in (self.low, self.high, self.mean, self.deviation):
            require_shape("band scales", values, count)
        require(((self.deviation > 0) & (self.low < self.high)).all(), "A band has no range.")
        if self.projection is not None:
            require_shape("principal components", self.projection, None, count)
        features = count if self.projection is None else len(self.projection)
        require_shape("variance floors", self.floor, features)

    @property
    def features(self) -> int:
        return len(self.floor)

    def standardise(self, values: Array) -> Array:
        """(bands, n) values -> (U, n)."""
        standard = values[list(self.used)].astype(np.float64, copy=False)
        np.maximum(standard, self.low[:, None], out=standard)
        np.minimum(standard, self.high[:, None], out=standard)
        standard -= self.mean[:, None]
        standard /= self.deviation[:, None]
        return standard

    def transform(self, values: Array) -> Array:
        """(bands, n) values -> (D, n) float32 features."""
        features = np.empty((self.features, values.shape[1]), np.float32)
        for part in spans(values.shape[1], 16384):
            standard = self.standardise(values[:, part])
            features[:, part] = standard if self.projection is None else self.projection @ standard
        return features

    def noise_matrix(self, deviations: Array) -> Array:
        """(D, U): turns unit normals into the features' share of (bands,) independent noise."""
        standard = np.diag(deviations[list(self.used)] / self.deviation)
        return standard if self.projection is None else self.projection @ standard

    def clipped(self, values: Array) -> Array:
        """(n,) whether a pixel lies beyond a fence in any band."""
        beyond = np.zeros(values.shape[1], bool)
        for band, low, high in zip(self.used, self.low, self.high):
            beyond |= (values[band] < low) | (values[band] > high)
        return beyond


def redundant_bands(values: Array) -> dict[int, int | None]:
    """Bands of (bands, n) that say nothing new: None if constant, else the band they repeat.

    A copy in another unit counts as a repeat, since units must not matter.
    """
    redundant: dict[int, int | None] = {}
    glimpse = slice(None, None, max(1, values.shape[1] // 256))
    kept: list[int] = []
    glimpses = np.empty(values[:, glimpse].shape)
    for band, row in enumerate(values):
        checkpoint()
        if row.min() == row.max():
            redundant[band] = None
            continue
        unit = _unit_range(row)
        glimpses[band] = unit[glimpse]
        close = np.abs(glimpses[kept] - glimpses[band]).max(axis=1) < _SAME_BAND_TOLERANCE
        for other in np.array(kept, int)[close]:
            if _same(unit, _unit_range(values[other])):
                redundant[band] = int(other)
                break
        else:
            kept.append(band)
    return redundant


def _unit_range(row: Array) -> Array:
    return (row - row.min()) / (row.max() - row.min())


def _same(first: Array, second: Array) -> bool:
    # Against the typical spread: one shared extreme outlier would make any two bands look alike.
    spread = np.median(np.abs(first - np.median(first))) or 1.0
    return bool(np.abs(first - second).max() < 10 * _SAME_BAND_TOLERANCE * spread)


def fit_scaling(values: Array, used: tuple[int, ...], components: int) -> Scaling:
    """Learn the scaling of the used bands of (bands, n) values."""
    scales = np.array([_band_scale(values[band]) for band in used]).reshape(-1, 5)
    low, high, mean, deviation, step = scales.T
    # Rounding to whole steps adds step^2 / 12; a narrower category would fit the rounding.
    rounding = np.square(step / deviation) / 12
    floor = np.maximum(_VARIANCE_FLOOR, rounding)
    scaling = Scaling(len(values), used, low, high, mean, deviation, None, floor)
    if len(used) <= MOST_BANDS_UNREDUCED:
        return scaling
    projection, variances = _principal_components(scaling, values, components)
    floor = np.maximum(_VARIANCE_FLOOR * variances, np.square(projection) @ rounding)
    return Scaling(len(values), used, low, high, mean, deviation, projection, floor)


def _band_scale(band: Array) -> tuple[float, float, float, float, float]:
    """A band's fences, its mean and deviation within them, and its smallest step."""
    checkpoint()
    ordered = np.sort(band)
    low, high = (ordered[round(share * (len(ordered) - 1))] for share in (0.02, 0.98))
    if low == high:
        reach = np.median(np.abs(ordered[ordered != low] - low))
        low, high = low - reach, high + reach
    low, high = low - _FENCE_WIDTHS * (high - low), high + _FENCE_WIDTHS * (high - low)
    within = np.minimum(np.maximum(ordered, low), high)
    steps = np.diff(within)
    return low, high, within.mean(), within.std(), steps[steps > 0].min()


def _principal_components(scaling: Scaling, values: Array, count: int) -> tuple[Array, Array]:
    """The leading axes, scaled together to a mean variance of 1, and their variances."""
    covariance = np.zeros((len(scaling.used),) * 2)
    for part in spans(values.shape[1], 4096):
        checkpoint()
        standard = scaling.standardise(values[:, part])
        covariance += standard @ standard.T / values.shape[1]
    variances, axes = np.linalg.eigh(covariance)
    count = min(count, int((variances > 1e-10 * variances[-1]).sum()))
    variances, axes = variances[::-1][:count], axes.T[::-1][:count]
    # An eigenvector's sign is arbitrary; fix it so that runs repeat between libraries.
    axes *= np.sign(axes[np.arange(count), np.abs(axes).argmax(axis=1)])[:, None]
    return axes / np.sqrt(variances.mean()), variances / variances.mean()
