"""Dirichlet-process mixtures, by scikit-learn: components that the data do not need fade away."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...arrays import Array
from ...errors import needing_sklearn
from ...runtime.workers import checkpoint
from ..draws import Members
from . import em, gaussian
from .bootstrap import Family
from .ensemble import MixtureEnsemble

#: A category lighter than this has faded.
LEAST_WEIGHT = 0.005

_MOST_STEPS = 2000
# Spare components drain slowly, at little gain a step.
_TOLERANCE = em.TOLERANCE / 10


@dataclass(frozen=True)
class DirichletFamily(Family):
    cost: int = 100

    def require_available(self) -> None:
        variational_mixture()

    def finish(
        self, pixels: Array, starts: Array, floor: Array, stream: np.random.Generator
    ) -> em.Fits:
        fits = [_fit(*one, floor) for one in zip(pixels, gaussian.proper(starts, floor)[0])]
        return em.Fits(*map(np.array, zip(*fits)))

    def lasting(self, weights: Array) -> Array:
        return np.flatnonzero(weights >= min(LEAST_WEIGHT, np.sort(weights)[-2]))


def variational_mixture() -> Any:
    """BayesianGaussianMixture, started from given memberships and able to hear Cancel."""
    with needing_sklearn("The Dirichlet-process mixture"):
        from sklearn.mixture import BayesianGaussianMixture

    class Started(BayesianGaussianMixture):
        memberships: Array

        def _initialize(self, pixels: Array, *_random: Any, **_options: Any) -> None:
            super()._initialize(pixels, self.memberships)

        def _m_step(self, *arguments: Any, **options: Any) -> None:
            checkpoint()
            super()._m_step(*arguments, **options)

    return Started


def _fit(sample: Array, start: Array, floor: Array) -> tuple[Array, float, bool]:
    """One of `em.Fits`. The moments given and returned include the floor."""
    # In units of the floor, scikit-learn's one ridge is each band's own.
    unit = np.sqrt(floor)
    mixture = variational_mixture()(
        n_components=len(start),
        init_params="random",
        reg_covar=1.0,
        tol=_TOLERANCE * sample.shape[1],
        max_iter=_MOST_STEPS,
        random_state=0,
    )
    # The stick-breaking prior expects the largest components first.
    by_weight = MixtureEnsemble(start[None, np.argsort(-start[:, 0])])
    mixture.memberships = Members(by_weight).probabilities(sample)[:, 0].T.astype(np.float64)
    mixture.fit(sample.T / unit)
    moments = gaussian.to_moments(
        np.maximum(mixture.weights_, 1e-20),
        mixture.means_ * unit,
        mixture.covariances_ * np.outer(unit, unit),
    )
    return moments, mixture.lower_bound_ / sample.shape[1], mixture.converged_
