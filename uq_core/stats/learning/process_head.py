"""Gives a Gaussian process's prediction of a quantity a shape: a mixture that follows its mean.

One Gaussian of 0 ± 3 m, censored at 0, would give bare ground a mean height of over a metre.

Shapes: J Gaussians, K knots, n pixels. Values are standardised, and `left` is the share of the
prior's variance that the posterior has left.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...arrays import Array, require_shape
from ...errors import require
from ...runtime.workers import checkpoint
from ..products import product
from ..recalibration import MOST_KNOTS, knot_shares, knots_among
from .examples import Examples
from .losses import COMPONENTS, Units, mixture_loss

# The first Gaussian starts on the narrowest of so many equal shares of the values.
_CROWDS, _NARROWEST_CROWD = 6, 0.01
# The others start about as wide as the error, by these logarithms.
_FIRST_WIDTHS = np.array([[-0.7], [0.3]])
_LEAST_ERROR = 1e-5
# The prior's precisions, of the steps between knots and of the change from the start.
_SMOOTHNESS, _SHRINKAGE = 4.0, 0.1
_SCORE_SCALE = 3.0
_MOST_EVALUATIONS = 80


@dataclass(frozen=True, eq=False)
class ProcessHead:
    """The first Gaussian stands for a common value, such as the ground. The others are relative.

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


def fit_head(
    examples: Examples, means: Array, left: Array, noise: float
) -> tuple[ProcessHead, float]:
    """The likeliest head for the examples' held-out posterior, and its loss with the prior's."""
    from scipy.optimize import minimize

    targets, bounds = examples.standard_targets, examples.standard_bounds
    knots = np.union1d(knots_among(means), np.quantile(means, [0.01, 0.99]))
    shares, steps = knot_shares(knots, means), np.diff(np.eye(len(knots)), axis=0)
    prior = _SMOOTHNESS * steps.T @ steps + _SHRINKAGE * np.eye(len(knots))
    error = max(_LEAST_ERROR, np.sqrt(np.mean(np.square(targets - means))))
    marks = np.quantile(targets, np.linspace(0, 1, _CROWDS + 1))
    crowd = max(_NARROWEST_CROWD, np.diff(marks).min())
    start = np.zeros((3 * COMPONENTS, len(knots)))
    _, centres, widths = np.split(start, 3)
    centres[0], widths[0] = marks[np.diff(marks).argmin()], np.log(crowd)
    widths[1:] = np.log(error / np.sqrt(np.mean(noise + left))) + _FIRST_WIDTHS
    scales = np.c_[[_SCORE_SCALE] * COMPONENTS + [crowd, error, error] + [1] * COMPONENTS]

    def head_of(change: Array) -> ProcessHead:
        return ProcessHead(knots, start + scales * change.reshape(start.shape), noise)

    def cost(change: Array) -> tuple[float, Array]:
        checkpoint()
        losses, slope = mixture_loss(head_of(change).outputs(means, left), targets, bounds)
        pull = (change.reshape(start.shape) @ prior).ravel()
        return losses.sum() + pull @ change / 2, (scales * product(slope, shares.T)).ravel() + pull

    options = {"maxfun": _MOST_EVALUATIONS}
    found = minimize(cost, np.zeros(start.size), jac=True, method="L-BFGS-B", options=options)
    return head_of(found.x), float(found.fun)
