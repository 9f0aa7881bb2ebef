from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, special, stats

from uq_core.errors import PixelUQError
from uq_core.stats.learning import blend_fit, discriminant_fit
from uq_core.stats.learning.blend import VETO, Blend
from uq_core.stats.learning.examples import Examples
from uq_core.stats.learning.fit_result import FitResult
from uq_core.stats.learning.networks import NetworkEnsemble

FLOOR = np.full(2, 1e-6)
CENTRES = np.array([(0.0, 0.0), (1.0, 2.0)])
SCATTERS = np.array([[(0.2, 0.1), (0.1, 0.3)], [(1.0, -0.4), (-0.4, 0.8)]])
PIXELS = np.random.default_rng(0).normal(0.5, 1, (2, 700)).astype(np.float32)


def student_examples(count, group_size=1):
    """Two Student-t classes, by turns a group each."""
    random, groups = np.random.default_rng(1), np.arange(count) // group_size
    classes = groups % 2
    roots = np.linalg.cholesky(SCATTERS)[classes]
    noise = np.einsum("nde,ne->dn", roots, random.normal(size=(count, 2)))
    features = CENTRES[classes].T + noise / np.sqrt(random.chisquare(4, count) / 4)
    return Examples(features.astype(np.float32), classes, groups, 2)


def fitted(examples, draws=1):
    reweighted = np.random.default_rng(2).exponential(size=(draws, examples.groups.max() + 1))
    kept = np.ones(examples.count, bool)
    return discriminant_fit.fit_discriminants(examples, kept, FLOOR, reweighted)


def linear(slope, size=1):
    """Scores the second class by the second feature."""
    layer = np.array([(0, 0, 0), (0, slope, -slope)], np.float32)
    return NetworkEnsemble((np.repeat(layer[None], size, axis=0),), None)


def student(centre, scatter):
    pytest.importorskip("scipy", "1.6")
    return stats.multivariate_t(centre, scatter, df=4)


def true_probabilities(pixels):
    densities = [
        student(centre, scatter).logpdf(pixels.T) for centre, scatter in zip(CENTRES, SCATTERS)
    ]
    return special.softmax(densities, axis=0)


def test_em_recovers_a_student_distribution():
    examples = student_examples(40_000)
    own = examples.features[:, examples.targets == 1].astype(float)
    centre, scatter = discriminant_fit.fit_student(own, np.ones(20_000), FLOOR)
    np.testing.assert_allclose(centre, CENTRES[1], atol=0.02)
    np.testing.assert_allclose(scatter, SCATTERS[1], atol=0.03)


def test_discriminants_come_close_to_the_true_probabilities():
    found = special.softmax(fitted(student_examples(20_000)).draw(PIXELS)[:, 0], axis=0)
    assert np.abs(found - true_probabilities(PIXELS)).mean() < 0.03


def test_a_member_is_a_mixture_of_scipy_s_student_densities():
    ensemble = replace(fitted(student_examples(200, 10), 3), gain=0.5, offsets=np.array([1.0, 0]))
    maps = ensemble.whiteners.astype(float)
    roots = np.linalg.inv(maps[..., :-1])
    centres, scatters = -roots @ maps[..., -1:], roots @ roots.swapaxes(2, 3) / 4
    parts = [
        [student(c[:, 0], s).pdf(PIXELS.T) for c, s in zip(*of_class)]
        for of_class in zip(centres, scatters)
    ]
    expected = special.softmax(0.5 * np.log(ensemble.masses @ parts) + [[[1]], [[0]]], axis=0)
    for members in (slice(None), [2]):
        found = special.softmax(ensemble.members(members).draw(PIXELS), axis=0)
        np.testing.assert_allclose(found, expected[:, members], atol=1e-5)


@pytest.mark.parametrize("groups", [5, 100])
def test_a_class_s_mass_varies_as_a_bootstrap_of_its_groups_would(groups):
    masses = fitted(student_examples(1000, 500 // groups), draws=200).masses.sum(axis=2)
    np.testing.assert_allclose(masses.mean(axis=1), 1, atol=0.1)
    np.testing.assert_allclose(masses.std(axis=1), groups**-0.5, rtol=0.15)


def test_a_class_of_two_kinds_is_denser_at_each_than_between_them():
    kinds = np.arange(300) // 100
    features = (3.0 * kinds - 3 + np.random.default_rng(0).normal(0, 0.2, (2, 300))).astype("f")
    features[:, kinds == 1] *= 4
    ensemble = fitted(Examples(features, kinds % 2, np.arange(300) // 20, 2))
    first, between, second = ensemble.draw(np.array([[-3, 0, 3]] * 2, np.float32))[0, 0]
    assert between < min(first, second) - 1


def test_a_hot_pixel_among_the_examples_changes_little():
    examples = student_examples(400, 20)
    hot = examples.features.copy()
    hot[:, 3] = 300
    clean, spoilt = (
        special.softmax(fitted(one).draw(PIXELS), axis=0)
        for one in (examples, replace(examples, features=hot))
    )
    assert np.abs(clean - spoilt).mean() < 0.01


def test_a_blend_is_the_sharpened_mean_of_its_parts():
    shapes, sharpness = fitted(student_examples(60), draws=2), np.array([0.8, 1.3])
    blend = Blend(linear(2, size=2), shapes, 0.5, 0.3, sharpness)
    mean = 0.7 * special.softmax(linear(1, size=2).draw(PIXELS) + VETO * shapes.draw(PIXELS), 0)
    mean += 0.3 * special.softmax(shapes.draw(PIXELS), axis=0)
    np.testing.assert_allclose(np.exp(blend.draw(PIXELS)), mean ** sharpness[:, None, None], 1e-4)


def test_the_calibration_s_gradient_matches_finite_differences():
    random = np.random.default_rng(0)
    scores, densities = random.normal(0, 2, (2, 4, 50))
    trial = blend_fit.Trial(
        scores, densities, random.integers(4, size=50), random.random(50), random.normal(size=4), 9
    )
    start = random.normal(size=7)
    numeric = optimize.approx_fprime(start, lambda at: trial.loss(at)[0], 1e-7)
    np.testing.assert_allclose(trial.loss(start)[1], numeric, atol=1e-4)


@pytest.mark.parametrize("slope", [-5, 40], ids=["wrong", "too sure"])
def test_held_out_groups_mend_a_poor_learner(slope):
    examples = student_examples(2000)
    fitted = FitResult(linear(slope), examples.groups % 5, dict.fromkeys(range(5), linear(slope)))
    blend = blend_fit.blended(fitted, examples, FLOOR, 0).ensemble
    found = special.softmax(blend.draw(examples.features)[:, 0], axis=0)
    assert np.abs(found - true_probabilities(examples.features)).mean() < 0.025


@pytest.mark.parametrize(
    "damage",
    [{"gain": 0.0}, {"share": 1.5}, {"sharpness": np.ones(3)}, {"learner": linear(1, size=2)}],
)
def test_a_damaged_blend_is_refused(damage):
    with pytest.raises(PixelUQError):
        replace(Blend(linear(1), fitted(student_examples(60)), 1.0, 0.5, np.ones(2)), **damage)


@pytest.mark.parametrize(
    "damage", [{"gain": -1.0}, {"offsets": np.ones(3)}, {"whiteners": np.ones((2, 1, 2, 2))}]
)
def test_damaged_discriminants_are_refused(damage):
    with pytest.raises(PixelUQError):
        replace(fitted(student_examples(60)), **damage)
