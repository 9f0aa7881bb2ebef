"""An ensemble of mixtures."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Optional

import numpy as np

from ...arrays import Array, lazy, require_shape
from ...errors import require
from ..ensemble import Ensemble, log_total
from ..products import product
from . import gaussian
from .components import Component

_MOST_FREEDOM = 1000


@dataclass(frozen=True, eq=False)
class MixtureEnsemble(Ensemble):
    """S mixtures of K components, as (S, K, F) moments with the variance floor included.

    The components are Gaussian or, if they have degrees of freedom, Student's t.
    """

    moments: Array
    freedom: Optional[float] = None

    def __post_init__(self) -> None:
        require_shape("mixtures", self.moments, None, None, None)
        terms = self.moments.shape[2]
        require(terms >= 3 and terms == gaussian.term_count(self.features), "Not a mixture.")
        require(self.freedom is None or 1 <= self.freedom <= _MOST_FREEDOM, "Not a t distribution.")
        require(
            all(np.isfinite(one).all() for one in self._rows),
            "A covariance is not positive definite.",
        )

    @property
    def shape(self) -> tuple[int, int, int]:
        size, categories, terms = self.moments.shape
        return size, gaussian.feature_count(terms), categories

    @property
    def component(self) -> Component:
        return Component(self.freedom)

    @lazy
    def _rows(self) -> tuple[Array, ...]:
        """(K, S, F) rows and (K, S, 1) offsets."""
        coefficients, _ = gaussian.log_density_coefficients(self.moments)
        with np.errstate(all="ignore"):
            both = self.component.rows(self.moments, coefficients)
            return tuple(np.ascontiguousarray(one.swapaxes(0, 1), np.float32) for one in both)

    def draw(self, pixels: Array) -> Array:
        rows, offsets = self._rows
        products = product(rows.reshape(-1, rows.shape[2]), gaussian.quadratic_terms(pixels))
        return self.component.scores(products.reshape(*rows.shape[:2], -1), offsets, self.features)

    def members(self, chosen: slice | Array) -> MixtureEnsemble:
        return replace(self, moments=self.moments[chosen])

    def relabelled(self, orders: Array) -> MixtureEnsemble:
        """Component k of member s becomes its former orders[s, k]; one (K,) order serves all."""
        return replace(self, moments=self.moments[np.arange(self.size)[:, None], orders])

    @property
    def weights(self) -> Array:
        """(K,) each category's weight, in the median member."""
        return np.median(self.moments[..., 0], axis=0)

    def log_density(self, pixels: Array) -> Array:
        """(n,) the log of the density averaged over the members."""

        def reduction(draws: Array) -> list[Array]:
            return [log_total(draws.reshape(-1, draws.shape[-1])) - math.log(self.size)]

        return self.reduce(reduction, pixels)[0]
