import numpy as np
import pytest
from scipy.stats import norm
from sklearn import metrics

from uq_core.stats import resampling, validation


@pytest.mark.parametrize("seed", range(5))
def test_folds_keep_groups_whole_and_every_class_in_training(seed):
    random = np.random.default_rng(seed)
    groups = random.integers(14, size=400)
    classes = np.append(random.integers(3, size=13), 3)[groups]
    folds = validation.deal_folds(groups, classes, seed)
    assert all(len(set(folds[groups == group])) == 1 for group in range(14))
    assert (folds[classes == 3] == validation.ALWAYS_TRAINING).all()
    for fold in range(validation.FOLDS):
        assert set(classes[folds != fold]) == set(classes)


def test_scores_agree_with_independent_ones():
    random = np.random.default_rng(0)
    truth, chosen = random.integers(4, size=(2, 300))
    np.testing.assert_array_equal(
        validation.confusion_matrix(truth, chosen, 4), metrics.confusion_matrix(truth, chosen)
    )
    errors, deviations = random.normal(size=300), random.uniform(0.5, 2, 300)
    assert validation.gaussian_nll(errors, deviations) == pytest.approx(
        -norm.logpdf(errors, 0, deviations).mean()
    )
    confidence = random.uniform(0.4, 1, 100_000)
    assert validation.calibration_error(confidence, random.random(100_000) < confidence) < 0.01
    assert validation.calibration_error(
        confidence, random.random(100_000) < confidence - 0.2
    ) == pytest.approx(0.2, abs=0.01)


def test_an_interval_over_groups_covers_the_truth_where_pixels_are_copies():
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(40), 25)
    intervals = [
        validation.mean_with_interval(random.normal(size=40)[groups], np.ones(1000), groups, 0)
        for _ in range(100)
    ]
    assert 88 <= sum(low < 0 < high for _, low, high in intervals) < 100


@pytest.mark.parametrize("seed", range(5))
def test_fair_shares_use_the_total_and_keep_small_classes_whole(seed):
    available = np.random.default_rng(seed).integers(1, 400, 7)
    shares = validation.fair_shares(available, 700)
    assert shares.sum() == min(700, available.sum())
    assert ((shares == available) | (shares >= shares.max() - 1)).all()


def test_block_resampling_draws_whole_blocks():
    blocks = np.repeat(np.arange(10), 20)
    [drawn] = resampling.by_block(np.arange(200.0)[None], 200, blocks)(np.random.default_rng(0))
    times = np.bincount(drawn.astype(int), minlength=200).reshape(10, 20)
    assert (times == times[:, :1]).all()
    assert times.max() > 1
