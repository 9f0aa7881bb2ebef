"""Student-t mixtures, against scipy's densities and simulations whose truth is known."""

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import minimize
from scipy.special import logsumexp
from support import blobs, correlation, files, matched_share

import uq_core
from uq_core import Settings, classify_arrays
from uq_core.parameters.settings import Mixture
from uq_core.stats.ensemble import all_draws
from uq_core.stats.mixtures import em, gaussian
from uq_core.stats.mixtures.components import Component
from uq_core.stats.mixtures.ensemble import MixtureEnsemble
from uq_core.stats.novelty import NOVEL

MEANS = np.array([[0.0, 0.0], [5.0, 1.0], [2.0, 5.5]])


def long_tailed(random, count):
    noise, labels = blobs(random, np.zeros((3, 2)), count)
    return MEANS[labels].T + noise / np.sqrt(random.chisquare(4, count) / 4), labels


@pytest.mark.skipif(not hasattr(stats, "multivariate_t"), reason="needs scipy 1.6")
@pytest.mark.parametrize("features", [1, 3, 8])
def test_draws_are_the_log_density(features):
    random = np.random.default_rng(features)
    root = random.standard_normal((features, features))
    mean, scatter = random.standard_normal(features), root @ root.T + 0.1 * np.eye(features)
    pixels = 3 * random.standard_normal((features, 50))
    moments = gaussian.to_moments(np.array(0.3), mean, scatter)[None, None]
    expected = np.log(0.3) + stats.multivariate_t(mean, scatter, 4).logpdf(pixels.T)
    found = all_draws(MixtureEnsemble(moments, 4.0).members(slice(1)), pixels)
    np.testing.assert_allclose(found[0, 0], expected, atol=1e-4)


def test_the_fit_is_the_maximum_that_a_general_optimiser_finds():
    random = np.random.default_rng(0)
    values = np.concatenate([random.standard_t(4, 1400), 4 + 0.7 * random.standard_t(4, 600)])

    def loss(guess):
        share, locations, scales = guess[0], guess[1:3, None], guess[3:, None]
        scores = np.log([[share], [1 - share]]) + stats.t.logpdf(values, 4, locations, scales)
        return -logsumexp(scores, axis=0).mean()

    best = minimize(loss, [0.7, 0, 4, 1, 0.7], method="Nelder-Mead", tol=1e-7)
    start = gaussian.to_moments(np.full(2, 0.5), np.array([[-1.0], [2.0]]), np.ones((2, 1, 1)))
    fits = em.fit(values[None, None], start[None], np.full(1, 1e-9), 1e-9, Component(4.0))
    weights, means, scatters = gaussian.from_moments(fits.moments[0])
    found = [weights[0], *means.ravel(), *np.sqrt(scatters.ravel())]
    np.testing.assert_allclose(found, best.x, atol=1e-3)
    assert fits.log_likelihood[0] == pytest.approx(-best.fun, abs=1e-5)


def test_long_tails_get_their_true_probabilities_where_gaussians_do_not():
    pixels, labels = long_tailed(np.random.default_rng(0), 4900)
    densities = (1 + np.square(pixels - MEANS[..., None]).sum(axis=1) / 4) ** -3
    truth = (densities / densities.sum(axis=0)).max(axis=0)
    plain, tailed = (
        classify_arrays(
            pixels.reshape(2, 70, 70),
            settings=Settings(3, 20, mixture=kind),
            outputs=["CATEGORY", "DIAGNOSTICS"],
        )
        for kind in (Mixture.GAUSSIAN, Mixture.STUDENT)
    )
    errors = [np.abs(one["DIAGNOSTICS"][0].ravel() - truth).mean() for one in (plain, tailed)]
    assert errors[1] < min(0.005, errors[0] / 4)
    assert correlation(tailed["DIAGNOSTICS"][0], truth) > 0.99
    assert (
        matched_share(tailed["CATEGORY"], labels) > np.mean(densities.argmax(0) == labels) - 0.005
    )


def test_a_rare_cover_is_novel_despite_the_tails():
    pixels, _ = blobs(np.random.default_rng(0), 2 * MEANS, 10_000)
    pixels[:, :30] = np.random.default_rng(1).normal([[19], [2]], size=(2, 30))
    settings = Settings(3, 10, mixture=Mixture.STUDENT)
    outcome = classify_arrays(pixels.reshape(2, 100, 100), None, settings, outputs=["DIAGNOSTICS"])
    novel = outcome["DIAGNOSTICS"][3].ravel() > NOVEL
    assert novel[:30].mean() > 0.8
    assert novel[30:].mean() < 0.005


def test_a_saved_model_keeps_its_tails(town, tmp_path):
    settings = Settings(3, 40, 1000, mixture=Mixture.STUDENT)
    uq_core.classify(town.inputs, {"KL": tmp_path / "a.tif"}, settings)
    model = uq_core.apply(tmp_path / "a.tif", town.inputs, {"KL": tmp_path / "b.tif"}).model
    assert model.predictor.ensemble.freedom == model.predictor.base.freedom == 4
    np.testing.assert_array_equal(files.read(tmp_path / "a.tif"), files.read(tmp_path / "b.tif"))


def test_the_number_of_long_tailed_covers_is_found(tmp_path):
    pixels, _ = long_tailed(np.random.default_rng(0), 2500)
    image = files.write(tmp_path / "a.tif", pixels.reshape(2, 50, 50))
    settings = Settings(replicates=6, mixture=Mixture.STUDENT)
    assert uq_core.choose_categories(image, None, 5, settings)["RECOMMENDED"] == 3
