from importlib.util import find_spec

import numpy as np
import pytest
from support.calibration import calibrated

from uq_core.fitting.methods import draw_count, fit_learner
from uq_core.parameters.settings import Learning, Method
from uq_core.runtime.workers import Runtime
from uq_core.stats.draws import Members, entropy
from uq_core.stats.learning.examples import Examples
from uq_core.stats.predictive import Bounds, Predictive

each_method = pytest.mark.parametrize("method", Method, ids=lambda one: one.label)


def fit(method, features, targets, classes=None, groups=None):
    if method == Method.GAUSSIAN_PROCESS and not find_spec("sklearn"):
        pytest.skip("The Gaussian process needs scikit-learn.")
    groups = np.arange(len(targets)) if groups is None else groups
    examples, learning = Examples(features, targets, groups, classes), Learning(method)
    with Runtime(workers=1).start() as progress:
        fitted = fit_learner(examples, learning, draw_count(learning, False), progress)
    if classes:
        fitted = calibrated(fitted, examples, learning.seed)
    return fitted.ensemble


def moments(ensemble, pixels):
    return Predictive.of(ensemble.draw(pixels), Bounds()).member_moments.astype(float)


def uniform(rng, count, bands=2):
    return rng.uniform(-1.7, 1.7, (bands, count)).astype(np.float32)


def few_and_many(method):
    """Two sizes a factor of ten apart, both within the method's cap."""
    return (100, 1000) if method == Method.GAUSSIAN_PROCESS else (400, 4000)


@each_method
def test_more_labels_shrink_the_epistemic_entropy_and_leave_the_aleatoric(method):
    rng = np.random.default_rng(0)

    def chance(points):
        return 1 / (1 + np.exp(-2 * points[0] - np.sin(2 * points[1])))

    pixels = uniform(rng, 2000)
    true_entropy = entropy(np.stack([chance(pixels), 1 - chance(pixels)])).mean()
    epistemic = []
    for count in few_and_many(method):
        features = uniform(rng, count)
        classes = (rng.random(count) < chance(features)).astype(int)
        spread = Members(fit(method, features, classes, 2)).summary(pixels)
        assert spread.aleatoric.mean() == pytest.approx(true_entropy, rel=0.25)
        epistemic.append((entropy(spread.mean) - spread.aleatoric).mean())
    assert 0 < epistemic[1] < 0.6 * epistemic[0]


@each_method
def test_more_values_shrink_the_epistemic_variance_and_leave_the_aleatoric(method):
    rng = np.random.default_rng(0)

    def truth(points):
        return 500 + 10 * np.sin(2 * points[0]) + 5 * points[1]

    pixels, epistemic = uniform(rng, 2000), []
    for count in few_and_many(method):
        features = uniform(rng, count)
        ensemble = fit(method, features, truth(features) + rng.normal(0, 3, count))
        means, variances = moments(ensemble, pixels)
        assert np.sqrt(variances.mean()) == pytest.approx(3, rel=0.2)
        epistemic.append(means.var(axis=0).mean())
    assert 0 < epistemic[1] < 0.6 * epistemic[0]
    assert np.sqrt(np.mean((means.mean(axis=0) - truth(pixels)) ** 2)) < 0.75


@pytest.mark.parametrize("method", list(Method)[:3], ids=lambda one: one.label)
def test_networks_recover_noise_that_varies_with_the_input(method):
    rng = np.random.default_rng(0)

    def noise(points):
        return 0.2 + 0.8 * np.exp(-2 * points[1] ** 2)

    features, pixels = uniform(rng, 4000), uniform(rng, 1000)
    ensemble = fit(method, features, 2 * features[0] + rng.normal(0, noise(features)))
    found = np.sqrt(moments(ensemble, pixels)[1].mean(axis=0))
    assert np.corrcoef(found, noise(pixels))[0, 1] > 0.95
    assert np.abs(found / noise(pixels) - 1).mean() < 0.15


@each_method
def test_very_unequal_classes_keep_the_rare_one(method):
    rng = np.random.default_rng(0)
    centres = np.array([[-1, 1, 0], [0, 0, 1.5]])

    def pixels_of(classes):
        return (centres[:, classes] + rng.normal(0, 0.3, (2, len(classes)))).astype(np.float32)

    classes, tested = np.repeat([0, 1, 2], [6000, 3000, 8]), np.repeat([0, 1, 2], 300)
    groups = np.arange(len(classes)) // 100
    ensemble = fit(method, pixels_of(classes), classes, 3, groups)
    right = Members(ensemble).summary(pixels_of(tested)).mean.argmax(axis=0) == tested
    assert right.reshape(3, -1).mean(axis=1).min() > 0.85


@each_method
def test_near_copies_within_polygons_do_not_make_chance_labels_look_certain(method):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(60), 15)
    features = uniform(rng, 60, 3)[:, groups] + rng.normal(0, 0.02, (3, 900)).astype(np.float32)
    ensemble = fit(method, features, groups % 2, 2, groups)
    assert Members(ensemble).summary(uniform(rng, 500, 3)).mean.max(axis=0).mean() < 0.65
