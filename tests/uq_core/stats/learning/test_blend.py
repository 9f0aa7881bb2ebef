from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, special, stats

from uq_core.errors import PixelUQError
from uq_core.stats.learning import blend_fit, discriminants
from uq_core.stats.learning.blend import Blend
from uq_core.stats.learning.examples import Examples
from uq_core.stats.learning.learnt import Learnt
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
    return discriminants.fit_discriminants(examples, kept, FLOOR, reweighted)


def linear(slope, size=1):
    """Scores the second class by the second feature."""
    layer = np.array([(0, 0, 0), (0, slope, -slope)], np.float32)
    return NetworkEnsemble((np.repeat(layer[None], size, axis=0),), None)


def test_discriminants_give_the_probabilities_of_the_true_student_classes():
    densities = [
        stats.multivariate_t(centre, scatter, df=4).logpdf(PIXELS.T)
        for centre, scatter in zip(CENTRES, SCATTERS)
    ]
    found = special.softmax(fitted(student_examples(20_000)).draw(PIXELS)[:, 0], axis=0)
    assert np.abs(found - special.softmax(densities, axis=0)).mean() < 0.01


def test_a_member_is_the_formula_around_its_own_centres():
    ensemble = fitted(student_examples(60, 10), draws=3)
    whitened = ensemble.whiteners @ np.vstack([PIXELS, np.ones(700)])
    squares = np.square(whitened[:, None] - ensemble.shifts[..., None]).sum(axis=2)
    expected = ensemble.offsets[:, None, None] - ensemble.power * np.log1p(squares)
    np.testing.assert_allclose(ensemble.draw(PIXELS), expected, atol=1e-4)
    np.testing.assert_allclose(ensemble.members([2]).draw(PIXELS), expected[:, 2:], atol=1e-4)


def test_members_move_a_centre_by_its_standard_error():
    examples = student_examples(800)
    ensemble = fitted(examples, draws=200)
    moves = np.linalg.solve(ensemble.whiteners[0, :, :-1], ensemble.shifts[0].T)
    # The location's Fisher information is (nu + D) / (nu + D + 2) over the scatter.
    expected = np.sqrt(np.diag(SCATTERS[0]) * 8 / 6 / 400)
    np.testing.assert_allclose(moves.std(axis=1), expected, rtol=0.25)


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
    mean = 0.7 * special.softmax(linear(1, size=2).draw(PIXELS), axis=0)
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
    learnt = Learnt(linear(slope), examples.groups % 5, dict.fromkeys(range(5), linear(slope)))
    blend = blend_fit.blended(learnt, examples, FLOOR, 0).ensemble
    densities = [
        stats.multivariate_t(centre, scatter, df=4).logpdf(examples.features.T)
        for centre, scatter in zip(CENTRES, SCATTERS)
    ]
    found = special.softmax(blend.draw(examples.features)[:, 0], axis=0)
    assert np.abs(found - special.softmax(densities, axis=0)).mean() < 0.025


@pytest.mark.parametrize(
    "damage",
    [{"gain": 0.0}, {"share": 1.5}, {"sharpness": np.ones(3)}, {"learner": linear(1, size=2)}],
)
def test_a_damaged_blend_is_refused(damage):
    with pytest.raises(PixelUQError):
        replace(Blend(linear(1), fitted(student_examples(60)), 1.0, 0.5, np.ones(2)), **damage)


@pytest.mark.parametrize(
    "damage", [{"power": -1.0}, {"offsets": np.ones(3)}, {"whiteners": np.ones((2, 2, 2))}]
)
def test_damaged_discriminants_are_refused(damage):
    with pytest.raises(PixelUQError):
        replace(fitted(student_examples(60)), **damage)
