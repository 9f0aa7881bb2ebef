"""Chooses a Gaussian process's hyperparameters. Importing this module needs scikit-learn."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.optimize import minimize
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern, WhiteKernel

from ...arrays import Array
from ...parameters.settings import Kernel
from ...runtime.workers import checkpoint
from .process import SMOOTHNESS, correlation

_AMPLITUDES = (1e-2, 1e3)
_LENGTHS = (1e-2, 1e3)
_NOISES = (1e-5, 10.0)
# Labels jump at a boundary. Fitted without noise, the jump bends the function far from it.
_LEAST_LABEL_NOISE = 0.1
_MOST_BANDS_WITH_OWN_LENGTH = 16
_FIRST_LENGTHS = (0.125, 0.25, 0.5, 1, 2, 4)
_FIRST_NOISE = 0.1
_LOG_NOISE_SPREAD = 2.0
_MOST_EVALUATIONS = 60


class CosineProduct(RBF):
    """The product over bands of cos(difference / length). RBF lends its handling of lengths."""

    def __call__(self, X: Array, Y: Array | None = None, eval_gradient: bool = False) -> Any:  # noqa: N803
        points = (X / self.length_scale).T
        values = correlation(
            Kernel.COSINE, points, points if Y is None else (Y / self.length_scale).T
        )
        if not eval_gradient:
            return values
        gradient = np.zeros((len(points) if self.anisotropic else 1, *values.shape))
        for band, row in enumerate(points):
            angles = row[:, None] - row
            gradient[band % len(gradient)] += values * angles * np.tan(angles)
        return values, np.moveaxis(gradient, 0, -1)


def covariance(kernel: int, amplitude: float, lengths: Array | float, noise: float) -> Any:
    """scikit-learn's kernel for a signal of variance `amplitude` plus white noise."""
    if kernel in (Kernel.COSINE, Kernel.SQUARED_EXPONENTIAL):
        shape = (CosineProduct if kernel == Kernel.COSINE else RBF)(lengths, _LENGTHS)
    else:
        shape = Matern(lengths, _LENGTHS, SMOOTHNESS[kernel])
    return ConstantKernel(amplitude, _AMPLITUDES) * shape + WhiteKernel(noise, _NOISES)


def likeliest(
    kernel: int, inputs: Array, targets: Array, labels: bool
) -> tuple[float, Array, float]:
    """The amplitude, (D,) lengths and noise for (D, m) inputs and standardised (L, m) targets."""
    per_band = len(inputs) <= _MOST_BANDS_WITH_OWN_LENGTH
    unit = np.full(len(inputs) if per_band else 1, np.sqrt(len(inputs)))
    starts = [covariance(kernel, 1.0, unit * length, _FIRST_NOISE) for length in _FIRST_LENGTHS]
    # The search is run from here, since scikit-learn's own cannot be cancelled, and warns
    # whenever a band turns out not to matter.
    process = GaussianProcessRegressor(starts[0], optimizer=None).fit(inputs.T, targets.T)

    def cost(theta: Array) -> tuple[float, Array]:
        checkpoint()
        value, gradient = process.log_marginal_likelihood(theta, eval_gradient=True)
        # Rough kernels can explain all noise as signal, and are then certain of any repeated pixel.
        # A wide prior on the noise decides where the likelihood is flat.
        stray = (theta[-1] - np.log(_FIRST_NOISE)) / _LOG_NOISE_SPREAD
        value -= stray**2 / 2
        gradient[-1] -= stray / _LOG_NOISE_SPREAD
        return -value / targets.size, -gradient / targets.size

    firsts = [start.theta for start in starts]
    if kernel != Kernel.COSINE:  # whose likelihood has a peak for every rival frequency
        firsts = [max(firsts, key=process.log_marginal_likelihood)]
    bounds = starts[0].bounds
    if labels:
        bounds[-1, 0] = np.log(_LEAST_LABEL_NOISE)
    options = {"maxfun": _MOST_EVALUATIONS, "ftol": 1e-5}
    searches = [
        minimize(cost, first, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
        for first in firsts
    ]
    found = min(searches, key=lambda search: search.fun)
    amplitude, *lengths, noise = np.exp(found.x).tolist()
    return amplitude, np.resize(lengths, len(inputs)), noise
