"""The bootstrap mixture as a scikit-learn estimator, for tables of samples."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array, spans
from .errors import PixelUQError, needing_sklearn, require
from .fitting.mixtures import fit_predictor, read_for_mixtures
from .parameters.settings import Settings
from .raster.memory import ArrayScene
from .runtime.workers import Runtime
from .stats.draws import softmax
from .stats.ensemble import log_total

with needing_sklearn("The estimator"):
    from sklearn.base import BaseEstimator, DensityMixin
    from sklearn.utils import check_random_state, validation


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
            threads = None if self.n_jobs == -1 else self.n_jobs or 1
            with Runtime(workers=threads).start() as progress:
                pool = read_for_mixtures(scene, scene.sources, settings, progress)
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
        return np.vstack([softmax(scores).mean(axis=1).T for scores in self._scores(X)])

    def predict_draws(self, X: ArrayLike) -> Array:
        """(samples, replicates, categories) every replicate's probabilities."""
        return np.vstack([softmax(scores).T.astype(np.float32) for scores in self._scores(X)])

    def score_samples(self, X: ArrayLike) -> Array:
        """(samples,) the log-density of the scaled features, averaged over the replicates."""
        totals = [log_total(log_total(scores)) for scores in self._scores(X)]
        return np.concatenate(totals) - np.log(self.predictor_.ensemble.size)

    def score(self, X: ArrayLike, y: object = None) -> float:
        return float(self.score_samples(X).mean())

    def _scores(self, X: ArrayLike) -> Iterator[Array]:
        """In float64: scikit-learn asks that no sample's answer depend on its place."""
        validation.check_is_fitted(self)
        ensemble = self.predictor_.ensemble
        features = self.predictor_.transform(self._validated(X, reset=False))
        for part in spans(features.shape[1], ensemble.chunk_width):
            yield ensemble.draw(features[:, part].astype(np.float64))

    def _validated(self, X: ArrayLike, **options: Any) -> Array:
        # scikit-learn 1.6 turned the method into a function.
        validate = getattr(validation, "validate_data", None) or BaseEstimator._validate_data
        return validate(self, X, dtype=np.float64, **options).T
