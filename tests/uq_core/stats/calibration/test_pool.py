from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats
from support.calibration import calibrated, labels_of

from uq_core.errors import PixelUQError
from uq_core.stats.calibration.blend import Blend
from uq_core.stats.calibration.densities import fit_densities, fit_students
from uq_core.stats.calibration.ensemble import CalibratedEnsemble, Expert, Familiarity
from uq_core.stats.calibration.pool_fit import Categories, calibrate_categories
from uq_core.stats.learning.examples import Examples, FitResult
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
    return fit_densities(labels_of(examples), kept, reweighted)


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
    [centre], [scatter] = fit_students(own, np.ones((1, 20_000)), FLOOR)
    np.testing.assert_allclose(centre, CENTRES[1], atol=0.02)
    np.testing.assert_allclose(scatter, SCATTERS[1], atol=0.03)


def test_densities_come_close_to_the_true_probabilities():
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


def test_two_independent_experts_pool_to_bayes_rule():
    """Each sees one feature of two Gaussian classes, and gives its own exact posterior."""
    prior = np.array([0.8, 0.2])
    layer = np.array([[(0, np.log(0.8)), (2, np.log(0.2) - 2)]], np.float32)
    expert = Expert(NetworkEnsemble((layer,), None), None)
    pixels = PIXELS.copy()
    pixels[1, :100] = np.nan
    found = special.softmax(CalibratedEnsemble((expert, expert), prior).draw(pixels)[:, 0], axis=0)
    densities = [np.nansum(stats.norm(mean).logpdf(pixels), axis=0) for mean in (0, 2)]
    expected = special.softmax(densities + np.log(prior)[:, None], axis=0)
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_learner_and_its_scores_named_as_categories_agree():
    examples = student_examples(2000)
    learnt = FitResult(linear(2), examples.groups % 5, dict.fromkeys(range(5), linear(2)))
    pools = (
        calibrated(learnt, examples),
        calibrate_categories([Categories(linear(2))], labels_of(examples)),
    )
    first, second = (special.softmax(one.ensemble.draw(examples.features), axis=0) for one in pools)
    assert np.abs(first - second).mean() < 0.02


def test_ground_unlike_every_label_keeps_its_class_but_is_not_sure():
    examples = student_examples(400)
    learnt = FitResult(linear(2), examples.groups % 5, dict.fromkeys(range(5), linear(2)))
    pool, far = calibrated(learnt, examples).ensemble, np.float32([[20], [12]])
    assert special.softmax(replace(pool, familiarity=None).draw(far), axis=0)[1] > 0.95
    assert 0.5 < special.softmax(pool.draw(far), axis=0)[1] < 0.8


@pytest.mark.parametrize(
    "damage",
    [{"sharpness": 0.0}, {"prior": np.ones(3)}, {"familiarity": Familiarity(np.zeros((2, 2)))}],
)
def test_a_damaged_pool_is_refused(damage):
    with pytest.raises(PixelUQError):
        replace(CalibratedEnsemble((Expert(linear(1), None),), np.ones(2) / 2), **damage)


@pytest.mark.parametrize("slope", [-5, 40], ids=["wrong", "too sure"])
def test_held_out_groups_mend_a_poor_learner(slope):
    examples = student_examples(2000)
    fitted = FitResult(linear(slope), examples.groups % 5, dict.fromkeys(range(5), linear(slope)))
    pool = calibrated(fitted, examples).ensemble
    found = special.softmax(pool.draw(examples.features)[:, 0], axis=0)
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
def test_damaged_densities_are_refused(damage):
    with pytest.raises(PixelUQError):
        replace(fitted(student_examples(60)), **damage)
