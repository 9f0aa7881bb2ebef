"""A fitted Gaussian process, as an ensemble. Predicting needs no scikit-learn.

Shapes: D features, m training pixels, L latent functions (K, or 1 in regression), n pixels.
Values are standardised. `left` is the share of the prior's variance that the posterior has left.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...arrays import Array, lazy, require_shape, spans
from ...errors import require
from ...parameters.settings import MOST_CATEGORIES, MOST_DRAWS, MOST_FEATURES, Kernel
from ...runtime.workers import checkpoint
from ..ensemble import Ensemble
from ..products import product
from ..recalibration import MOST_KNOTS, knot_shares
from .losses import COMPONENTS, Units

MOST_PROCESS_PIXELS = 1000

_ROWS_AT_ONCE = 128
_PIXELS_AT_ONCE = 128
#: The smoothness nu of each kernel that is a function of distance.
SMOOTHNESS: dict[int, float] = {
    Kernel.SQUARED_EXPONENTIAL: np.inf,
    Kernel.EXPONENTIAL: 0.5,
    Kernel.MATERN_3_2: 1.5,
    Kernel.MATERN_5_2: 2.5,
}

# Beyond this the correlation is nil, and its products would underflow, which is slow.
_LARGEST_DECAY = 200.0


@dataclass(frozen=True, eq=False)
class ProcessHead:
    """Shapes a quantity's prediction as a mixture of J Gaussians that follows the posterior mean.

    One Gaussian of 0 ± 3 m, censored at 0, would give bare ground a mean height of over a metre.
    So the first stands for a common value, such as the ground, and the others are relative.

    Attributes:
        knots: (K,) posterior means, between which the table is interpolated.
        table: (3 J, K) the outputs of a mixture-density head.
        noise: its variance, as a share of the prior's.
    """

    knots: Array
    table: Array
    noise: float

    def __post_init__(self) -> None:
        require_shape("knots", self.knots, None)
        require_shape("mixture head", self.table, 3 * COMPONENTS, len(self.knots))
        require(len(self.knots) <= MOST_KNOTS and 0 < self.noise < np.inf, "The head is not valid.")

    def outputs(self, means: Array, left: Array) -> Array:
        """(3 J, n). The mixture widens with the posterior, away from the data."""
        outputs = product(self.table, knot_shares(self.knots, means))
        _, centres, widths = np.split(outputs, 3)
        centres[1:] += means
        widths[1:] += np.log(self.noise + left) / 2
        return outputs

    def draws(self, means: Array, left: Array, deviates: Array, units: Units) -> Array:
        """(3 J, S, n). Each Gaussian's variance is part noise and part posterior."""
        mixture = units.of_heads(self.outputs(means, left)).astype(np.float32)
        draws = np.repeat(mixture[:, None], len(deviates), axis=1)
        _, centres, variances = np.split(draws, 3)
        noise_share = (self.noise / (self.noise + left)).astype(np.float32)
        reach = np.sqrt(variances[:, :1] * (1 - noise_share))
        centres += reach * deviates[:, None].astype(np.float32)
        variances *= noise_share
        return draws


@dataclass(frozen=True, eq=False)
class ProcessEnsemble(Ensemble):
    """Draw s of a latent function is its posterior mean plus deviates[s] standard deviations.

    Attributes:
        kernel: the number of a `Kernel`.
        lengths: (D,) length scales.
        inputs: (D, m) the training pixels.
        offsets: (L,) prior means.
        coefficients: (L, m) the posterior mean's weight on the correlation with each input.
        whitener: the lower triangle, row by row, of the inverse Cholesky factor of the inputs'
            correlation plus noise.
        deviates: (L, S) normal deviates, times the prior's standard deviation if there is no head.
        units: of the target, or None for classes.
        head: None where one Gaussian describes a quantity's errors as well.
    """

    holds_training_data = True

    kernel: int
    lengths: Array
    inputs: Array
    offsets: Array
    coefficients: Array
    whitener: Array
    deviates: Array
    units: Units | None
    head: ProcessHead | None = None

    def __post_init__(self) -> None:
        require(0 <= self.kernel < len(Kernel), "The kernel is unknown.")
        require_shape("training pixels", self.inputs, None, None)
        require_shape("deviates", self.deviates, None, None)
        latents, count = len(self.deviates), self.inputs.shape[1]
        require(
            self.features <= MOST_FEATURES
            and count <= MOST_PROCESS_PIXELS
            and self.size <= MOST_DRAWS
            and (2 <= latents <= MOST_CATEGORIES if self.units is None else latents == 1),
            "The Gaussian process's size is beyond the limits.",
        )
        require_shape("length scales", self.lengths, self.features)
        require((self.lengths > 0).all(), "A length scale is not positive.")
        require_shape("prior means", self.offsets, latents)
        require_shape("coefficients", self.coefficients, latents, count)
        require_shape("Cholesky factors", self.whitener, count * (count + 1) // 2)

    @property
    def shape(self) -> tuple[int, int, int]:
        latents, size = self.deviates.shape
        of_quantity = 2 if self.head is None else 3 * COMPONENTS
        return size, len(self.inputs), latents if self.units is None else of_quantity

    @lazy
    def _whitener_rows(self) -> list[Array]:
        """Bands of rows without the zeros to their right, which halves the work."""
        count = self.inputs.shape[1]
        square = np.zeros((count, count))
        square[np.tril_indices(count)] = self.whitener
        return [square[rows, : rows.stop].copy() for rows in spans(count, _ROWS_AT_ONCE)]

    def members(self, chosen: slice | Array) -> ProcessEnsemble:
        return replace(self, deviates=self.deviates[:, chosen])

    def posterior(self, pixels: Array) -> tuple[Array, Array]:
        """The (L, n) latent means, and the (n,) share of the prior variance that is left."""
        checkpoint()
        # In float32 the share left near the data would be all rounding error.
        lengths = self.lengths.astype(np.float64)[:, None]
        near = correlation(self.kernel, self.inputs / lengths, pixels / lengths)
        left = np.ones(pixels.shape[1])
        # Most of the work, and of no use to members that all lie on the mean.
        for rows in self._whitener_rows if self.deviates.any() else ():
            explained = product(rows, near[: rows.shape[1]])
            left -= np.einsum("mn,mn->n", explained, explained)
        return self.offsets[:, None] + product(self.coefficients, near), np.maximum(left, 0)

    def draw(self, pixels: Array) -> Array:
        parts = [self.posterior(pixels[:, one]) for one in spans(pixels.shape[1], _PIXELS_AT_ONCE)]
        means, left = map(np.hstack, zip(*parts))
        if self.units is not None and self.head is not None:
            return self.head.draws(means[0], left, self.deviates[0], self.units)
        latents = means[:, None] + self.deviates[:, :, None] * np.sqrt(left)
        if self.units is None:
            return latents.astype(np.float32)
        return self.units.restore(latents[0], np.ones(1))


def correlation(kernel: int, first: Array, second: Array) -> Array:
    """(m, n) between (D, m) and (D, n) float64 points, measured in length scales."""
    if kernel == Kernel.COSINE:
        return _cosine_product(first, second)
    squares = product(-2 * first.T, second)
    squares += np.square(first).sum(axis=0)[:, None]
    squares += np.square(second).sum(axis=0)
    np.abs(squares, out=squares)
    if kernel == Kernel.SQUARED_EXPONENTIAL:
        return _decay(squares / 2)
    squares *= 2 * SMOOTHNESS[kernel]
    distance = np.sqrt(squares)
    values = _decay(distance)
    if kernel == Kernel.MATERN_3_2:
        values *= 1 + distance
    elif kernel == Kernel.MATERN_5_2:
        values *= 1 + distance + squares / 3
    return values


def _decay(exponent: Array) -> Array:
    values = np.minimum(exponent, _LARGEST_DECAY)
    return np.exp(np.negative(values, out=values), out=values)


def _cosine_product(first: Array, second: Array) -> Array:
    """A product over the bands: the cosine of a distance is no valid kernel above one band."""
    values = np.ones((first.shape[1], second.shape[1]))
    for one, other in zip(first, second):
        waves = np.stack([np.cos(one), np.sin(one)]), np.stack([np.cos(other), np.sin(other)])
        values *= product(waves[0].T, waves[1])
    return values
