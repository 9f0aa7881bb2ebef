"""A component is Gaussian, or Student's t, whose long tails limit the pull of odd pixels.

Both are held as the moments of a Gaussian (for a t, of its location and scatter), and both
densities follow from one product of rows with the pixels' quadratic terms.

Shapes: K components, D features, F terms, n pixels.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ...arrays import Array
from .gaussian import feature_count


@dataclass(frozen=True)
class Component:
    """With degrees of freedom, each pixel scales the precision by a gamma variable.

    That is a t (Peel and McLachlan 2000). Its products are 1 + d² / freedom, for the squared
    Mahalanobis distance d².
    """

    freedom: float | None = None

    def rows(self, moments: Array, coefficients: Array) -> tuple[Array, Array]:
        """(..., F) rows and (..., 1) offsets, from the moments and their Gaussian coefficients."""
        if self.freedom is None:
            return coefficients, np.zeros_like(moments[..., :1])
        features, freedom = feature_count(moments.shape[-1]), self.freedom
        # A Gaussian's mean score over its own pixels is D / 2 below its peak.
        peak = (coefficients * moments).sum(axis=-1, keepdims=True) / moments[..., :1]
        peak += features / 2
        rows = coefficients * (-2 / freedom)
        rows[..., :1] += 1 + peak * (2 / freedom)
        ratio = math.lgamma((freedom + features) / 2) - math.lgamma(freedom / 2)
        return rows, peak + ratio - features / 2 * math.log(freedom / 2)

    def scores(self, products: Array, offsets: Array, features: int) -> Array:
        """(..., n) log(weight x density). The products stay as `latent_weights` needs them."""
        if self.freedom is None:
            return products
        # Rounding can take a distance below 0.
        np.maximum(products, np.ones(products.shape[-1], products.dtype), out=products)
        scores = np.log(products)
        scores *= -(self.freedom + features) / 2
        scores += offsets
        return scores

    def latent_weights(
        self,
        memberships: Array,
        products: Array,
        features: int,
        stream: np.random.Generator | None = None,
    ) -> Array:
        """(..., n) each pixel's weight in a component's moments.

        It is the expected weight or, with a stream, a random one for memberships of 0 or 1.
        """
        if self.freedom is None:
            return memberships
        shape = (self.freedom + features) / 2
        np.divide(memberships, products, out=products)
        if stream is None:
            products *= shape * 2 / self.freedom
        else:
            each_pixel = (*products.shape[:-2], 1, products.shape[-1])
            products *= stream.standard_gamma(shape, each_pixel, products.dtype) * 2 / self.freedom
        return products


GAUSSIAN = Component()
