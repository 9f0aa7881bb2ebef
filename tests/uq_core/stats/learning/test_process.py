import numpy as np
import pytest

from uq_core.fitting.methods import fit_learner
from uq_core.parameters.settings import Kernel, Learning, Method
from uq_core.runtime.workers import Runtime
from uq_core.stats.learning import process_fit
from uq_core.stats.learning.examples import Examples
from uq_core.stats.learning.process import correlation
from uq_core.stats.predictive import Bounds, Predictive

reference = pytest.importorskip("sklearn.gaussian_process")
marginal_likelihood = pytest.importorskip("uq_core.stats.learning.marginal_likelihood")

each_kernel = pytest.mark.parametrize("kernel", Kernel, ids=lambda one: one.label)
LENGTHS = np.array([0.7, 1.5, 3.0])


def fit(examples, kernel=Learning().kernel):
    with Runtime(workers=1).start() as progress:
        return fit_learner(
            examples, Learning(Method.GAUSSIAN_PROCESS, kernel), 20, progress
        ).ensemble


@each_kernel
@pytest.mark.parametrize("bands", [1, 2, 5, 20])
def test_kernels_are_positive_semi_definite(kernel, bands):
    points = np.random.default_rng(bands).normal(size=(bands, 80))
    gram = correlation(kernel, points, points)
    np.testing.assert_allclose(np.diag(gram), 1, atol=1e-6)
    assert np.linalg.eigvalsh(gram).min() > -1e-10


def test_the_cosine_kernel_is_a_product_over_bands():
    first, second = np.random.default_rng(0).normal(size=(2, 3, 6))
    expected = np.cos(first[:, :, None] - second[:, None]).prod(axis=0)
    np.testing.assert_allclose(correlation(Kernel.COSINE, first, second), expected)


@pytest.mark.parametrize("lengths", [LENGTHS, 1.3], ids=["per band", "shared"])
def test_the_cosine_gradient_matches_finite_differences(lengths):
    points = np.random.default_rng(0).normal(size=(10, 3))
    kernel = marginal_likelihood.CosineProduct(lengths)
    _, gradient = kernel(points, eval_gradient=True)
    for index, nudge in enumerate(1e-6 * np.eye(len(kernel.theta))):
        up, down = (kernel.clone_with_theta(kernel.theta + n)(points) for n in (nudge, -nudge))
        np.testing.assert_allclose(gradient[..., index], (up - down) / 2e-6, atol=1e-7)


@each_kernel
def test_regression_draws_match_scikit_learn(kernel):
    rng = np.random.default_rng(0)
    features, pixels = rng.normal(size=(2, 3, 300)).astype(np.float32)
    targets = 40 + 7 * np.sin(features[0]) + rng.normal(size=300)
    examples = Examples(features, targets, np.arange(300), None)
    ours = process_fit.condition(examples, kernel, 2.0, LENGTHS, 0.05, np.array([[-1.0, 1.0]]))
    covariance = marginal_likelihood.covariance(kernel, 2.0, LENGTHS, 0.05)
    theirs = reference.GaussianProcessRegressor(covariance, optimizer=None, normalize_y=True)
    theirs.fit(features.T.astype(float), targets)
    mean, std = theirs.predict(pixels.T.astype(float), return_std=True)
    means, variances = ours.draw(pixels).astype(float)
    np.testing.assert_allclose(means.mean(axis=0), mean, rtol=1e-6)
    np.testing.assert_allclose(means.var(axis=0) + variances.mean(axis=0), std**2, rtol=1e-5)


def test_class_latents_match_scikit_learn_on_dirichlet_labels():
    rng = np.random.default_rng(0)
    features, pixels = rng.normal(size=(2, 3, 150)).astype(np.float32)
    classes = features.argmax(axis=0)
    # With one group to a class nothing can be held out, so the temperature stays at 1.
    examples = Examples(features, classes, classes, 3)
    ours = process_fit.condition(examples, 2, 2.0, LENGTHS, 0.05, np.tile([-1.0, 1.0], (3, 1)))
    shapes = 0.01 + np.eye(3)[classes]
    latents = np.log(shapes) - np.log(1 / shapes + 1) / 2
    centred = latents - latents.mean()
    covariance = marginal_likelihood.covariance(2, 2.0, LENGTHS, 0.05)
    theirs = reference.GaussianProcessRegressor(covariance, optimizer=None)
    theirs.fit(features.T.astype(float), centred)
    mean, std = theirs.predict(pixels.T.astype(float), return_std=True)
    draws = ours.draw(pixels).astype(float)
    np.testing.assert_allclose(draws.mean(axis=1).T, mean + latents.mean(), atol=1e-5)
    # Before 1.1, scikit-learn gives one deviation for all classes.
    variance = np.broadcast_to((std.T**2 - 0.05) * centred.var(), (3, 150))
    np.testing.assert_allclose(draws.var(axis=1), variance, rtol=1e-4)


def test_leaving_a_group_out_in_closed_form_equals_refitting():
    rng = np.random.default_rng(0)
    points, targets = rng.normal(size=(2, 2, 30))
    groups = rng.integers(4, size=30)
    gram = correlation(2, points, points) + 0.1 * np.eye(30)
    precision = np.linalg.inv(gram)
    errors, variances = process_fit.held_out_errors(precision, targets @ precision, groups)
    for out in groups == np.arange(4)[:, None]:
        predicted = targets[:, ~out] @ np.linalg.solve(gram[~out][:, ~out], gram[~out][:, out])
        np.testing.assert_allclose(errors[:, out], targets[:, out] - predicted)
        explained = gram[out][:, ~out] @ np.linalg.solve(gram[~out][:, ~out], gram[~out][:, out])
        np.testing.assert_allclose(variances[out], 1.1 - explained.diagonal())


@each_kernel
def test_every_kernel_learns_values_and_classes(kernel):
    rng = np.random.default_rng(0)
    features, pixels = rng.uniform(-1.7, 1.7, (2, 2, 150)).astype(np.float32)

    def truth(points):
        return np.sin(2 * points[0]) * np.cos(points[1])

    values = truth(features) + rng.normal(0, 0.1, 150)
    draws = fit(Examples(features, values, np.arange(150), None), kernel).draw(pixels)
    means = Predictive.of(draws, Bounds()).moments.mean
    assert np.sqrt(np.mean((means - truth(pixels)) ** 2)) < 0.1
    classes = (truth(features) > 0).astype(int)
    scores = fit(Examples(features, classes, np.arange(150), 2), kernel).draw(pixels)
    assert (scores.mean(axis=1).argmax(axis=0) == (truth(pixels) > 0)).mean() > 0.85


def test_the_marginal_likelihood_finds_the_noise_and_the_band_that_matters():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(2, 200)).astype(np.float32)
    values = 10 * np.sin(2 * features[0]) + rng.normal(0, 2, 200)
    process = fit(Examples(features, values, np.arange(200), None))
    assert process.lengths[1] > 10 * process.lengths[0]
    assert process.units.noise == pytest.approx(4, rel=0.25)
