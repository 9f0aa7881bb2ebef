import numpy as np
import pytest

from uq_core.stats.assessment.groups import NEVER_HELD_OUT, deal_folds
from uq_core.stats.learning.examples import Examples, spread_subset
from uq_core.stats.learning.losses import softplus
from uq_core.stats.learning.training import calibrate_mixture, calibrate_scores
from uq_core.stats.predictive import Bounds


def labelled(classes, groups, count):
    return Examples(np.zeros((1, len(classes)), np.float32), classes, groups, count)


@pytest.mark.parametrize("seed", range(40))
def test_folds_keep_groups_whole_and_every_class_in_training(seed):
    rng = np.random.default_rng(seed)
    count = rng.integers(2, 200)
    classes = rng.choice(6, count, p=rng.dirichlet(np.full(6, 0.3)))
    groups = 1000 * rng.integers(-2, rng.integers(-1, 20), count) + classes * (seed % 2)
    folds = deal_folds(groups, classes, 5, rng)
    for group in set(groups):
        assert len(set(folds[groups == group])) == 1
    for fold in range(5):
        assert set(classes[folds != fold]) == set(classes)


def test_each_class_is_dealt_evenly_and_a_lone_polygon_is_never_held_out():
    groups = np.repeat(np.arange(16), 3)
    classes = np.searchsorted([10, 15], groups, side="right")
    folds = deal_folds(groups, classes, 5, np.random.default_rng(0))
    assert np.bincount(folds[classes == 0]).tolist() == [6] * 5
    assert np.bincount(folds[classes == 1]).tolist() == [3] * 5
    assert (folds[classes == 2] == NEVER_HELD_OUT).all()


def test_a_subset_keeps_rare_classes_small_polygons_and_common_proportions():
    groups = np.repeat(np.arange(4), [6000, 5, 3000, 2])
    classes = np.array([0, 0, 1, 2])[groups]
    chosen = spread_subset(labelled(classes, groups, 3), 300, np.random.default_rng(0))
    taken = np.bincount(groups[chosen])
    assert len(set(chosen)) == 300
    assert (taken[1], taken[3]) == (5, 2)
    assert (taken[0] + taken[1]) / taken[2] == pytest.approx(2, abs=0.03)


def test_scores_that_are_four_times_too_sharp_are_softened_by_four():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(3, 5000))
    classes = (scores + rng.gumbel(size=scores.shape)).argmax(axis=0)
    assert calibrate_scores(4 * scores, classes, 0.5 ** np.arange(5)).gain == 0.25


@pytest.mark.parametrize("informative", [True, False])
def test_a_variance_head_is_kept_only_if_it_predicts_the_errors(informative):
    rng = np.random.default_rng(0)
    head = rng.normal(size=5000)
    variance = 3 * softplus(head if informative else np.zeros(5000)) ** 2
    outputs = np.stack([0 * head, 0 * head, head])
    found = calibrate_mixture(outputs, rng.normal(0, np.sqrt(variance)), Bounds())
    corrected = found.noise * softplus(found.gain * head + found.shifts) ** 2
    np.testing.assert_allclose(corrected, variance, rtol=0.06)
