"""The Gibbs sampler, against closed forms and the bootstrap."""

import numpy as np
import pytest
from support import blobs, correlation

from uq_core import Runtime, Settings, classify_arrays
from uq_core.parameters.settings import Mixture, Resampling
from uq_core.stats.mixtures import gaussian
from uq_core.stats.mixtures.components import Component
from uq_core.stats.mixtures.posterior import Posterior

MEANS = np.array([[0.0, 0.0], [3.0, 0.5], [1.5, 3.2]])


def chains(family, pixels, start, count):
    copies, starts = (np.stack([one] * count) for one in (pixels.astype(np.float32), start))
    fits = family.finish(copies, starts, np.full(len(pixels), 1e-6), np.random.default_rng(1))
    return gaussian.from_moments(fits.moments)


def test_covers_far_apart_have_the_conjugate_posterior():
    random = np.random.default_rng(0)
    first = np.array([[1, 0], [0.8, 0.5]]) @ random.normal(size=(2, 60))
    pixels = np.concatenate([first, 20 + random.normal(size=(2, 140))], axis=1)
    start = gaussian.to_moments(
        np.full(2, 0.5), np.array([[0, 0], [20, 20]]), np.stack([np.eye(2)] * 2)
    )
    weights, means, covariances = (one[:, 0] for one in chains(Posterior(), pixels, start, 800))
    scatter = np.cov(first, bias=True)
    # Beta(61, 141), and inverse Wishart of 64 degrees.
    assert weights.mean() == pytest.approx(61 / 202, abs=0.004)
    assert weights.var() == pytest.approx(61 * 141 / 202**2 / 203, rel=0.15)
    np.testing.assert_allclose(covariances.mean(axis=0), scatter * 60 / 61, rtol=0.025)
    variances = covariances[:, [0, 1], [0, 1]]
    np.testing.assert_allclose(variances.std(0) / variances.mean(0), np.sqrt(2 / 59), rtol=0.1)
    np.testing.assert_allclose(means.mean(axis=0), first.mean(axis=1), atol=0.015)
    np.testing.assert_allclose(np.cov(means.T), scatter / 61, rtol=0.15)


def test_a_t_has_the_spread_that_its_fisher_information_gives():
    pixels = np.random.default_rng(0).standard_t(4, (1, 600))
    start = gaussian.to_moments(np.ones(1), np.zeros((1, 1)), np.ones((1, 1, 1)))
    _, means, scatters = chains(Posterior(Component(4.0)), pixels, start, 300)
    assert scatters.mean() == pytest.approx(1, abs=0.2)
    assert means.std() == pytest.approx(np.sqrt(scatters.mean() * 7 / 5 / 600), rel=0.15)
    assert np.log(scatters).std() == pytest.approx(np.sqrt(2 * 7 / 4 / 600), rel=0.15)


def test_on_a_plain_mixture_the_spread_is_the_bootstraps():
    image = blobs(np.random.default_rng(0), MEANS, 3600)[0].reshape(2, 60, 60)
    bootstrap, posterior = (
        classify_arrays(image, settings=Settings(3, 100, resampling=kind))
        for kind in (Resampling.PIXELS, Resampling.POSTERIOR)
    )
    assert 0.75 < posterior["STD"].mean() / bootstrap["STD"].mean() < 1.3
    assert correlation(posterior["STD"], bootstrap["STD"]) > 0.9
    assert np.mean(posterior["CATEGORY"] == bootstrap["CATEGORY"]) > 0.99


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("mixture", [Mixture.GAUSSIAN, Mixture.STUDENT])
def test_spare_and_collapsed_categories_are_drawn_alike_on_any_number_of_threads(mixture):
    image = blobs(np.random.default_rng(0), 3 * MEANS, 400)[0].reshape(2, 20, 20)
    image[1, :8], image[:, :2] = 0, 30
    settings = Settings(9, 6, resampling=Resampling.POSTERIOR, mixture=mixture)
    one, two = (classify_arrays(image, None, settings, Runtime(workers=n))["STD"] for n in (1, 2))
    assert np.isfinite(one).all()
    np.testing.assert_array_equal(one, two)
