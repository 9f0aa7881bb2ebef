"""From a source's band values to features that depend on no band's unit or offset."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple, Optional

import numpy as np

from ...arrays import Array, require_shape, spans
from ...errors import require
from ...runtime.workers import checkpoint
from ..products import product
from .gaps import Bridge, fit_bridge
from .steps import principal_axes

MOST_BANDS_UNREDUCED = 16
SCARCE = -1

_VARIANCE_FLOOR = 1e-4
_FENCE_WIDTHS = 3
_TAIL = 4.0
_SAME_BAND_TOLERANCE = 1e-5
# In spans of the fences. Nothing further out is a measurement.
_FURTHEST = 1e4
_VALUES_AT_ONCE = 65_536
_BRIDGE_PIXELS = 2000
# Of the variance that bridging takes from a band.
_FLOOR_OF_ESTIMATES = 0.3
_FEWEST_SEEN, _LEAST_SEEN = 20, 0.01

# What tells radar backscatter in linear power, whose covers part only on a logarithmic scale.
# Removing thermal noise leaves a few values at or below 0. Bare ground leaves many.
_MOST_NOT_POSITIVE = 0.01
# Hot pixels would make any band skewed.
_TRIMMED = 0.005
_LEAST_SKEWNESS = 1.0
_MOST_SKEWNESS_LEFT = 0.6
# -3 dB. Canopy heights can be just as skewed, but are larger in any unit that is in use.
_HIGHEST_MEAN = 0.5
# Speckle reaches far below the median, where reflectance stops at the haze.
_LEAST_DEPTH = 2.5
# Reflectance comes in even steps of at most 16 bits.
_FEWEST_STEPS = 2**16
_MOST_VALUES = 50_000


@dataclass(frozen=True, eq=False)
class Scaling:
    """Standardises the useful bands, compresses what is beyond far fences, and reduces many bands.

    Attributes:
        bands: how many the source has.
        used: (U,) those that are neither constant nor copies.
        low, high, mean, deviation: (U,) in the bands' own units, or those of their logarithm.
        projection: (D, U) onto principal components, or None to keep the bands.
        floor: (D,) the least variance of a feature within a category.
        tail: how far beyond a fence, in spans of the fences, distances count half. 0 clips them.
        logarithms: the bands that are taken as logarithms, each with the positive value that
            stands in for those at or below 0.
        bridge: estimates the standardised bands that a pixel lacks.
    """

    bands: int
    used: tuple[int, ...]
    low: Array
    high: Array
    mean: Array
    deviation: Array
    projection: Optional[Array]
    floor: Array
    tail: float = 0.0
    logarithms: tuple[tuple[int, float], ...] = ()
    bridge: Bridge | None = None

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
        if self.bridge:
            require_shape("bridged bands", self.bridge.mean, count)
        require(0 <= self.tail <= _FURTHEST, "The fences have no such tail.")
        require(
            all(band in self.used and 0 < least < np.inf for band, least in self.logarithms),
            "A band has no logarithm.",
        )

    @property
    def features(self) -> int:
        return len(self.floor)

    @property
    def usual_range(self) -> tuple[Array, Array]:
        """(U,) each: the 2nd and 98th percentiles, from which the fences were set."""
        margin = (self.high - self.low) * _FENCE_WIDTHS / (2 * _FENCE_WIDTHS + 1)
        return self.low + margin, self.high - margin

    def standardise(self, values: Array) -> Array:
        """(bands, n) values -> (U, n) float64, gaps bridged. A pixel with no band stays NaN."""
        standard = self._levels(values)
        # Most bands of most blocks have nothing beyond their fences.
        lowest = np.fmin.reduce(standard, axis=1, initial=np.inf)
        highest = np.fmax.reduce(standard, axis=1, initial=-np.inf)
        for row in np.flatnonzero((lowest < self.low) | (highest > self.high)):
            _compress(standard[row], self.low[row], self.high[row], self.tail)
        standard -= self.mean[:, None]
        standard /= self.deviation[:, None]
        if self.bridge and np.isnan(standard.sum()):
            self.bridge.fill(standard, ~np.asarray(np.isnan(values).all(axis=0)))
        return standard

    def estimates(self, values: Array) -> Array:
        """(bands, n) values as the model takes them, gaps bridged. NaN in bands that are unused."""
        estimates = np.full(values.shape, np.nan)
        levels = self.standardise(values) * self.deviation[:, None] + self.mean[:, None]
        estimates[list(self.used)] = levels
        for band, _ in self.logarithms:
            estimates[band] = np.exp(estimates[band])
        return estimates

    def transform(self, values: Array) -> Array:
        """(bands, n) values of any type -> (D, n) float32 features, each pixel by itself."""
        features = np.empty((self.features, values.shape[1]), np.float32)
        for part in self._parts(values):
            features[:, part] = self._projected(self.standardise(values[:, part]))
        return features

    def with_gaps_of(self, values: Array, features: Array) -> Array:
        """(D, n) features as they would be bridged, had they the gaps of (bands, n) values."""
        gaps = np.isnan(values[list(self.used)])
        if not (self.bridge and gaps.any()):
            return features
        back = np.eye(self.features) if self.projection is None else np.linalg.pinv(self.projection)
        standard = np.where(gaps, np.nan, product(back, features.astype(float)))
        self.bridge.fill(standard, np.ones(gaps.shape[1], bool))
        return self._projected(standard).astype(np.float32)

    def excess(self, values: Array) -> Array:
        """(n,) how far a pixel is beyond the fences, in their spans, in its most extreme band."""
        low, high, excess = self.low[:, None], self.high[:, None], np.empty(values.shape[1])
        for part in self._parts(values):
            levels = self._levels(values[:, part])
            beyond = np.abs(levels - np.minimum(np.maximum(levels, low), high))
            np.minimum(beyond, _FURTHEST * (high - low), out=beyond)
            excess[part] = np.fmax.reduce(beyond / (high - low), axis=0, initial=0)
        return excess

    def _projected(self, standard: Array) -> Array:
        return standard if self.projection is None else product(self.projection, standard)

    def _parts(self, values: Array) -> list[slice]:
        """Of a size that stays in the processor's cache."""
        return spans(values.shape[1], max(1024, _VALUES_AT_ONCE // self.bands))

    def _levels(self, values: Array) -> Array:
        """A (U, n) float64 copy of the used bands, some as logarithms."""
        used = values if self.used == tuple(range(self.bands)) else values[list(self.used)]
        levels = used.astype(np.float64, order="C")
        for band, least in self.logarithms:
            row = levels[self.used.index(band)]
            row[:] = _logarithm(row, least)
        return levels


def _logarithm(power: Array, least: float) -> Array:
    return np.log(np.where(power <= 0, least, power))


def _compress(band: Array, low: float, high: float, tail: float) -> None:
    """Draw in what is beyond the fences, in place. Its order is kept, and so is a rare cover."""
    beyond = np.flatnonzero((band < low) | (band > high))
    fence = np.clip(band[beyond], low, high)
    if tail:
        span, excess = high - low, band[beyond] - fence
        distance = np.minimum(np.abs(excess), _FURTHEST * span) / (tail * span)
        fence += np.copysign(tail * span * np.log1p(distance), excess)
    band[beyond] = fence


def redundant_bands(values: Array) -> dict[int, int | None]:
    """Bands of (bands, n) that say nothing new, each with the band that it repeats, in any unit.

    A constant band has None, and one that too few pixels have to learn anything of it has SCARCE.
    """
    redundant: dict[int, int | None] = {}
    glimpse = slice(None, None, max(1, values.shape[1] // 256))
    glimpses, kept = np.empty(values[:, glimpse].shape), list[int]()
    seen = np.count_nonzero(~np.isnan(values), axis=1)
    is_scarce = seen < min(max(_FEWEST_SEEN, _LEAST_SEEN * values.shape[1]), seen.max() / 2)
    for band, row in enumerate(values):
        checkpoint()
        if is_scarce[band] or np.nanmin(row) == np.nanmax(row):
            redundant[band] = SCARCE if is_scarce[band] else None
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
    row = row.astype(np.float64, copy=False)
    low, high = np.nanmin(row), np.nanmax(row)
    return np.fmax((row - low) / (high - low), -1)  # a gap is -1


def _same(first: Array, second: Array) -> bool:
    # Against the typical spread: one shared extreme outlier would make any two bands look alike.
    spread = np.median(np.abs(first - np.median(first))) or 1.0
    return bool(np.abs(first - second).max() < 10 * _SAME_BAND_TOLERANCE * spread)


class _Scale(NamedTuple):
    low: float
    high: float
    mean: float
    deviation: float
    step: float  # the smallest between two values
    least: float | None  # stands in for values at or below 0, if the band is a logarithm


def scale_bands(values: Array, used: tuple[int, ...]) -> Scaling:
    """The scaling that keeps every used band of (bands, n) values."""
    scales = [_band_scale(values[band], False) for band in used]
    if any(one.least for one in scales):
        scales = [
            one if one.least else _band_scale(values[band], True) for band, one in zip(used, scales)
        ]
    low, high, mean, deviation, step = np.array([one[:5] for one in scales]).reshape(-1, 5).T
    # Rounding to whole steps adds step^2 / 12; a narrower category would fit the rounding.
    floor = np.maximum(_VARIANCE_FLOOR, np.square(step / deviation) / 12)
    logarithms = tuple((band, one.least) for band, one in zip(used, scales) if one.least)
    return Scaling(len(values), used, low, high, mean, deviation, None, floor, _TAIL, logarithms)


def fit_scaling(
    values: Array, used: tuple[int, ...], components: int, scaled: Scaling | None = None
) -> Scaling:
    """With a bridge, as another scene may have gaps, and with principal components of many bands.

    `scaled` is what `scale_bands` gave, if stray pixels have been left out of the values since.
    """
    scaling = scaled or scale_bands(values, used)
    if not used:
        return scaling
    standard = scaling.standardise(values[:, :: 1 + values.shape[1] // _BRIDGE_PIXELS])
    bridge, gaps, floor = fit_bridge(standard), np.isnan(standard), scaling.floor
    if gaps.any():
        # Estimates have no noise. A category of pixels with the same gaps would fit that.
        floor = np.maximum(floor, _FLOOR_OF_ESTIMATES * bridge.variances(gaps))
    scaling = replace(scaling, bridge=bridge, floor=floor)
    if len(scaling.used) <= MOST_BANDS_UNREDUCED:
        return scaling
    covariance = np.zeros((len(scaling.used),) * 2)
    for part in spans(values.shape[1], 4096):
        checkpoint()
        standard = scaling.standardise(values[:, part])
        covariance += product(standard, standard.T) / values.shape[1]
    axes, variances = principal_axes(covariance, components)
    variances = variances[variances > 1e-10 * variances[0]]
    # The components are scaled together, to a mean variance of 1.
    projection = axes[: len(variances)] / np.sqrt(variances.mean())
    rounding = np.square(projection) @ np.where(floor > _VARIANCE_FLOOR, floor, 0)
    floor = np.maximum(_VARIANCE_FLOOR * variances / variances.mean(), rounding)
    return replace(scaling, projection=projection, floor=floor)


def _band_scale(band: Array, beside_radar: bool) -> _Scale:
    """The mean and deviation are those within the fences, so that no outlier flattens the rest."""
    checkpoint()
    ordered, least = np.sort(band[~np.isnan(band)]).astype(np.float64, copy=False), None
    if is_linear_power(ordered, beside_radar):
        # Among the darkest, so that those at or below 0 form no category apart.
        least = float(ordered[2 * np.count_nonzero(ordered <= 0)])
        ordered = np.sort(_logarithm(ordered, least))
    low, high = (ordered[round(share * (len(ordered) - 1))] for share in (0.02, 0.98))
    if low == high:
        reach = np.median(np.abs(ordered[ordered != low] - low))
        low, high = low - reach, high + reach
    low, high = low - _FENCE_WIDTHS * (high - low), high + _FENCE_WIDTHS * (high - low)
    within = np.minimum(np.maximum(ordered, low), high)
    steps = np.diff(within)
    return _Scale(low, high, within.mean(), within.std(), steps[steps > 0].min(), least)


def is_linear_power(ordered: Array, beside_radar: bool = False) -> bool:
    """Whether a band's values, in rising order, are backscatter that a logarithm evens out.

    Beside such bands, it may be their ratio, and so of any size.
    """
    positive = ordered[np.searchsorted(ordered, 0, side="right") :]
    if len(positive) < (1 - _MOST_NOT_POSITIVE) * len(ordered):
        return False
    cut = int(_TRIMMED * len(positive))
    usual = positive[cut : len(positive) - cut : 1 + len(positive) // _MOST_VALUES]
    dark, median = np.quantile(usual, (0.02, 0.5))
    if (usual.mean() > _HIGHEST_MEAN and not beside_radar) or median < _LEAST_DEPTH * dark:
        return False
    steps = np.diff(usual)
    skewness = _skewness(usual)
    return bool(
        usual[-1] - usual[0] > _FEWEST_STEPS * steps[steps > 0].min()
        and skewness > _LEAST_SKEWNESS
        and abs(_skewness(np.log(usual))) < _MOST_SKEWNESS_LEFT * skewness
    )


def _skewness(values: Array) -> float:
    centred = values - values.mean()
    return float((np.square(centred) * centred).mean() / centred.std() ** 3)
