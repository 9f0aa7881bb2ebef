import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.mixture import GaussianMixture
from support import blobs

from uq_core.stats.mixtures import em, gaussian
from uq_core.stats.mixtures.samples import Samples
from uq_core.stats.mixtures.starts import best_starts

FLOOR = 1e-4


def random_start(random, pixels, components):
    means = pixels.T[random.choice(pixels.shape[1], components, replace=False)]
    return np.full(components, 1 / components), means, np.stack([np.eye(len(pixels))] * components)


def sklearn_fit(pixels, start, **options):
    weights, means, covariances = start
    # Ours adds the floor to a start as to any other step.
    precisions = np.linalg.inv(covariances + FLOOR * np.eye(len(pixels)))
    return GaussianMixture(
        len(weights),
        reg_covar=FLOOR,
        weights_init=weights,
        means_init=means,
        precisions_init=precisions,
        **options,
    ).fit(pixels.T)


def assert_parameters(moments, reference, tolerance):
    floored = gaussian.with_floor(moments, np.full(reference.means_.shape[1], FLOOR))
    theirs = reference.weights_, reference.means_, reference.covariances_
    for ours, expected in zip(gaussian.from_moments(floored), theirs):
        np.testing.assert_allclose(ours, expected, atol=tolerance)


@pytest.mark.parametrize("features", [1, 2, 5, 12])
def test_coefficients_give_the_log_density(features):
    random = np.random.default_rng(features)
    root = random.standard_normal((features, features))
    mean, covariance = random.standard_normal(features), root @ root.T + 0.1 * np.eye(features)
    pixels = random.standard_normal((features, 50))
    coefficients, proper = gaussian.log_density_coefficients(
        gaussian.to_moments(np.array(0.3), mean, covariance)
    )
    expected = np.log(0.3) + multivariate_normal(mean, covariance).logpdf(pixels.T)
    assert proper
    np.testing.assert_allclose(coefficients @ gaussian.quadratic_terms(pixels), expected, atol=1e-8)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("seed", range(4))
def test_steps_are_scikit_learns_from_the_same_start(seed):
    random = np.random.default_rng(seed)
    pixels, _ = blobs(random, random.normal(0, 1.5, (4, 2 + seed)), 1237)
    start = random_start(random, pixels, 4)
    samples = Samples(pixels[None], np.full(len(pixels), FLOOR), np.float64)
    moments = gaussian.to_moments(*start)[None, None]
    for _ in range(12):
        moments, likelihood = samples.step(moments)
    reference = sklearn_fit(pixels, start, max_iter=12, tol=0)
    assert_parameters(moments[0, 0], reference, 1e-8)
    assert likelihood.item() == pytest.approx(reference.lower_bound_, abs=1e-9)


def test_a_batch_converges_to_where_scikit_learn_does():
    random = np.random.default_rng(0)
    means = np.array([[0, 0, 0], [3, 0, 1], [0, 3, -1]], float)
    batch = np.stack([blobs(random, means, 3000)[0] for _ in range(5)])
    starts = [
        (np.full(3, 1 / 3), means + random.normal(0, 0.7, means.shape), np.stack([np.eye(3)] * 3))
        for _ in batch
    ]
    moments = np.stack([gaussian.to_moments(*start) for start in starts])
    fits = em.fit(batch, moments, np.full(3, FLOOR), tolerance=1e-11)
    assert fits.converged.all()
    for pixels, start, fitted in zip(batch, starts, fits.moments):
        assert_parameters(fitted, sklearn_fit(pixels, start, max_iter=5000, tol=1e-11), 1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_the_likelihood_never_falls(seed):
    random = np.random.default_rng(seed)
    pixels = random.standard_t(3, (3, 800))
    samples = Samples(pixels[None], np.full(3, 1e-12), np.float64)
    moments, history = gaussian.to_moments(*random_start(random, pixels, 3))[None, None], []
    for _ in range(25):
        moments, likelihood = samples.step(moments)
        history.append(likelihood.item())
    assert np.diff(history).min() > -1e-9


@pytest.mark.parametrize("level", [14, 14.3])  # float32 squares only the first exactly
def test_saturated_pixels_do_not_pass_for_convergence(level):
    random = np.random.default_rng(1)
    pixels, _ = blobs(random, random.normal(0, 0.6, (4, 12)), 4000, 0.6)
    pixels[:, :20] = level
    pixels, floor = random.permutation(pixels.T).T[None].astype(np.float32), np.full(12, FLOOR)
    fits = em.fit(pixels, best_starts(pixels, random.random((1, 4, 8)), 5, floor), floor)
    samples = Samples(pixels, floor, np.float64)
    once, before = samples.step(fits.moments[:, None])
    assert fits.converged.all()
    assert abs(samples.step(once)[1] - before) < 2 * em.TOLERANCE


def test_bands_that_vary_together_take_no_more_steps_than_float64_needs(monkeypatch):
    random = np.random.default_rng(0)
    brightness = random.choice([-2, 0, 2.5], 10_000) + random.normal(0, 0.3, 10_000)
    pixels = (brightness + random.normal(0, 0.005, (1, 24, 10_000))).astype(np.float32)
    floor = np.full(24, FLOOR)
    start = best_starts(pixels, random.random((1, 4, 5)), 3, floor)
    exact = em.converge(Samples(pixels, floor, np.float64), start, em.TOLERANCE, 10)
    monkeypatch.setattr(em, "_FLOAT32_STEPS", 10)
    monkeypatch.setattr(em, "MAX_STEPS", 1)  # too few to converge
    fits = em.fit(pixels, start, floor)
    assert exact.converged.all()
    assert fits.converged.all()
    np.testing.assert_allclose(fits.moments, exact.moments, atol=1e-3)
    np.testing.assert_allclose(fits.log_likelihood, exact.log_likelihood, atol=1e-3)


def test_a_counted_pixel_is_a_repeated_one():
    random = np.random.default_rng(0)
    pixels, counts = blobs(random, [(0, 0), (3, 1)], 700)[0], random.integers(4, size=700)
    start, floor = gaussian.to_moments(*random_start(random, pixels, 2)), np.full(2, FLOOR)
    counted = Samples(pixels[None], floor, np.float64, counts=counts[None])
    repeated = Samples(pixels.repeat(counts, axis=1)[None], floor, np.float64)
    for ours, expected in zip(counted.step(start[None, None]), repeated.step(start[None, None])):
        np.testing.assert_allclose(ours, expected, atol=1e-12)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("seed", range(3))
def test_little_is_left_to_gain_where_categories_overlap_and_em_is_slow(seed):
    random = np.random.default_rng(seed)
    means = np.array([[0, 0], [2, 0], [1, 2]], float)
    pixels, start = blobs(random, means, 3000)[0], (np.full(3, 1 / 3), means, [np.eye(2)] * 3)
    start = tuple(map(np.array, start))
    fits = em.fit(pixels[None], gaussian.to_moments(*start)[None], np.full(2, FLOOR))
    hasty, patient = (sklearn_fit(pixels, start, max_iter=400, tol=tol) for tol in (1e-5, 1e-7))
    assert fits.log_likelihood[0] > hasty.lower_bound_
    assert fits.log_likelihood[0] > patient.lower_bound_ - 3e-4


def test_a_fit_that_runs_out_of_steps_says_so():
    random = np.random.default_rng(0)
    pixels = random.standard_normal((2, 500))
    start = gaussian.to_moments(*random_start(random, pixels, 4))[None]
    assert not em.converge(
        Samples(pixels[None], np.full(2, FLOOR), np.float64), start, 1e-12, 6
    ).converged.any()
