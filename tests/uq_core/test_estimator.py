import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator
from support import blobs, matched_share

from uq_core import BootstrapGaussianMixture, Settings, classify_arrays


@pytest.mark.filterwarnings(
    "ignore:With so few samples", "ignore::sklearn.exceptions.SkipTestWarning"
)
def test_it_passes_scikit_learns_checks():
    check_estimator(BootstrapGaussianMixture(n_replicates=4))


def test_it_works_in_a_pipeline_and_agrees_with_the_array_api():
    pixels, labels = blobs(np.random.default_rng(0), [(0, 0), (5, 1), (3, 7)], 900)
    estimator = BootstrapGaussianMixture(3, n_replicates=20)
    pipeline = make_pipeline(StandardScaler(), estimator).fit(pixels.T)
    assert matched_share(pipeline.predict(pixels.T), labels) > 0.98
    draws = estimator.predict_draws(pipeline[0].transform(pixels.T))
    assert draws.shape == (900, 20, 3)
    np.testing.assert_allclose(draws.mean(axis=1), pipeline.predict_proba(pixels.T), atol=1e-5)
    maps = classify_arrays(
        pixels.reshape(2, 30, 30), settings=Settings(3, 20), outputs=["PROBABILITIES"]
    )
    np.testing.assert_allclose(
        maps["PROBABILITIES"].reshape(3, -1).T, draws.mean(axis=1), atol=1e-3
    )
