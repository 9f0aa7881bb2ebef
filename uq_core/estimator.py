"""The bootstrap mixture as a scikit-learn estimator, for tables of samples."""

from __future__ import annotations

import warnings
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array
from .errors import PixelUQError, needing_sklearn, require
from .fitting.mixtures import fit_predictor, require_affordable
from .fitting.pool import most_features, prepare
from .parameters.settings import Settings
from .raster.memory import ArrayScene
from .runtime.workers import Runtime
from .stats.draws import Members
from .stats.mixtures.ensemble import MixtureEnsemble

with needing_sklearn("The estimator"):
    from sklearn.base import BaseEstimator, DensityMixin
    from sklearn.utils import check_random_state, validation


class _PreciseMixtures(MixtureEnsemble):
    """Multiplies in float64: scikit-learn asks that no sample's answer depend on its place."""

    def draw(self, pixels: Array) -> Array:
        return super().draw(pixels.astype(np.float64)).astype(np.float32)


class BootstrapGaussianMixture(DensityMixin, BaseEstimator):
    """Gaussian mixtures fitted to bootstrap resamples, with their categories aligned.

    The parameters are those of `Settings`. Categories count from 0, from low values to high.
    """

    def __init__(
        self,
        n_categories: int = Settings.categories,
        *,
        n_replicates: int = Settings.replicates,
        sample_size: int = Settings.sample_size,
        n_starts: int = Settings.starts,
        n_principal_components: int = Settings.components,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_categories = n_categories
        self.n_replicates = n_replicates
        self.sample_size = sample_size
        self.n_starts = n_starts
        self.n_principal_components = n_principal_components
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: object = None) -> BootstrapGaussianMixture:
        """X is (samples, features). y is ignored."""
        seed = self.random_state
        if not isinstance(seed, (int, np.integer)):
            seed = check_random_state(seed).randint(2**31 - 1)
        try:
            settings = Settings(
                self.n_categories,
                self.n_replicates,
                self.sample_size,
                self.n_starts,
                self.n_principal_components,
                int(seed),
            )
            values = self._validated(X, reset=True)
            require(
                values.shape[1] >= self.n_categories,
                f"Found {values.shape[1]} sample(s), fewer than n_categories={self.n_categories}.",
            )
            scene = ArrayScene([values[:, None]])
            require_affordable(settings, most_features(scene.sources, settings.components))
            threads = None if self.n_jobs == -1 else self.n_jobs or 1
            with Runtime(workers=threads).start() as progress:
                pool = prepare(scene, scene.sources, settings.components, settings.seed, progress)
                self.predictor_ = fit_predictor(pool, settings, progress)
        except PixelUQError as error:
            raise ValueError(str(error)) from None
        # The algorithms refuse this. An estimator must fit what scikit-learn's own would.
        if values.shape[1] < self.n_categories * (len(pool.features) + 1):
            warnings.warn(
                "With so few samples, the fits look more certain than they are.", stacklevel=2
            )
        return self

    def predict(self, X: ArrayLike) -> Array:
        """(samples,) the most likely category."""
        return self.predict_proba(X).argmax(axis=1)

    def fit_predict(self, X: ArrayLike, y: object = None) -> Array:
        return self.fit(X).predict(X)

    def predict_proba(self, X: ArrayLike) -> Array:
        """(samples, categories) probabilities, averaged over the replicates."""
        features = self._features(X)
        [totals] = self._members().reduce(lambda draws: [draws.sum(1, np.float64)], features)
        return (totals / totals.sum(axis=0)).T

    def predict_draws(self, X: ArrayLike) -> Array:
        """(samples, replicates, categories) every replicate's probabilities."""
        features = self._features(X)
        return self._members().probabilities(features).T

    def score_samples(self, X: ArrayLike) -> Array:
        """(samples,) the log-density of the scaled features, averaged over the replicates."""
        features = self._features(X)
        density = _PreciseMixtures(self.predictor_.novelties[0][1].density.moments)
        return density.log_density(features).astype(np.float64)

    def score(self, X: ArrayLike, y: object = None) -> float:
        return float(self.score_samples(X).mean())

    def _members(self) -> Members:
        return Members(_PreciseMixtures(cast(MixtureEnsemble, self.predictor_.ensemble).moments))

    def _features(self, X: ArrayLike) -> Array:
        validation.check_is_fitted(self)
        return self.predictor_.transform(self._validated(X, reset=False))

    def _validated(self, X: ArrayLike, **options: Any) -> Array:
        # scikit-learn 1.6 turned the method into a function.
        validate = getattr(validation, "validate_data", None) or BaseEstimator._validate_data
        return validate(self, X, dtype=np.float64, **options).T
