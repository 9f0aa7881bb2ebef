import numpy as np
import pytest
from sklearn import metrics

from uq_core.stats.assessment import scores, strata
from uq_core.stats.assessment.groups import NEVER_HELD_OUT, deal_folds, fields
from uq_core.stats.assessment.scores import QuantityScores
from uq_core.stats.mixtures import resampling
from uq_core.stats.predictive import Bounds, Predictive


@pytest.mark.parametrize("seed", range(5))
def test_folds_keep_groups_whole_and_every_class_in_training(seed):
    random = np.random.default_rng(seed)
    groups = random.integers(14, size=400)
    classes = np.append(random.integers(3, size=13), 3)[groups]
    folds = deal_folds(groups, classes, 3, random)
    assert all(len(set(folds[groups == group])) == 1 for group in range(14))
    assert (folds[classes == 3] == NEVER_HELD_OUT).all()
    for fold in range(3):
        assert set(classes[folds != fold]) == set(classes)


def test_scores_agree_with_independent_ones():
    random = np.random.default_rng(0)
    truth, chosen = random.integers(4, size=(2, 300))
    weights = random.uniform(1, 9, 300)
    np.testing.assert_allclose(
        scores.confusion_matrix(truth, chosen, weights, 4),
        metrics.confusion_matrix(truth, chosen, sample_weight=weights),
    )
    np.testing.assert_allclose(
        scores.mean_when_kept(truth, chosen, weights, np.array([-1, 1])),
        [np.nan, np.average(chosen[truth <= 1], weights=weights[truth <= 1])],
    )
    confidence, ones = random.uniform(0.4, 1, 100_000), np.ones(100_000)
    assert scores.calibration_error(confidence, random.random(100_000) < confidence, ones) < 0.01
    assert scores.calibration_error(
        confidence, random.random(100_000) < confidence - 0.2, ones
    ) == pytest.approx(0.2, abs=0.01)


def test_an_interval_over_groups_covers_the_truth_where_pixels_are_copies():
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(40), 25)
    intervals = [
        scores.mean_with_interval(random.normal(size=40)[groups], np.ones(1000), groups, 0)
        for _ in range(100)
    ]
    assert 88 <= sum(low < 0 < high for _, low, high in intervals) < 100


@pytest.mark.parametrize("seed", range(5))
def test_fair_shares_use_the_total_and_keep_small_classes_whole(seed):
    available = np.random.default_rng(seed).integers(1, 400, 7)
    shares = strata.fair_shares(available, 700)
    assert shares.sum() == min(700, available.sum())
    assert ((shares == available) | (shares >= shares.max() - 1)).all()


def test_block_resampling_draws_whole_blocks():
    blocks = np.repeat(np.arange(10), 20)
    [drawn] = resampling.by_block(np.arange(200.0)[None], 200, blocks)(np.random.default_rng(0))
    times = np.bincount(drawn.astype(int), minlength=200).reshape(10, 20)
    assert (times == times[:, :1]).all()
    assert times.max() > 1


@pytest.mark.parametrize("seed", range(5))
def test_proportional_shares_keep_the_ratios_and_no_class_is_lost(seed):
    available = np.append(np.random.default_rng(seed).integers(20_000, 90_000, 5), 30)
    shares = strata.proportional_shares(available, 5000)
    assert 4400 < shares.sum() <= 5000
    assert shares[-1] == 30
    np.testing.assert_allclose(shares[:5] / shares[0], available[:5] / available[0], rtol=0.01)


@pytest.mark.parametrize("weight", [1, 1.03, 2, 30])
def test_thinning_neither_splits_nor_joins_fields(weight):
    rows, columns = np.nonzero(np.random.default_rng(0).random((400, 400)) < 1 / weight)
    inside = (rows % 100 < 60) & (columns % 100 < 60)
    rows, columns = rows[inside], columns[inside]
    truth = rows // 100 * 4 + columns // 100
    found = fields(rows, columns, truth // 8, np.full(len(rows), weight))
    assert metrics.adjusted_rand_score(truth, found) > 0.99


def gaussian(mean, std):
    return Predictive.of(np.stack([mean, std**2])[:, None], Bounds())


def test_a_weighted_pixel_scores_as_that_many_pixels():
    stream = np.random.default_rng(0)
    weights = stream.integers(1, 30, 50)
    truth, std = stream.normal(size=50), stream.uniform(0.5, 2, 50)
    mean = truth + stream.normal(size=50) * weights / 10
    weighted = QuantityScores("features", 50, truth, weights.astype(float), gaussian(mean, std))
    truth, mean, std = (np.repeat(one, weights) for one in (truth, mean, std))
    repeated = QuantityScores("features", 50, truth, np.ones(len(truth)), gaussian(mean, std))
    for name in ("rmse", "rmse_of_a_constant", "crps"):
        assert getattr(weighted, name) == pytest.approx(getattr(repeated, name))
    assert weighted.coverage() == pytest.approx(repeated.coverage())
    assert weighted.rmse == pytest.approx(weighted.rmse_when_kept(np.ones(1), weighted.std)[0])
