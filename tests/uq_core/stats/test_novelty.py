"""Novelty against the chi-squared law, and its cheap test against the full one."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.stats import chi2
from support import blobs

from uq_core import Settings, classify_arrays
from uq_core.fitting.mixtures import fit_density
from uq_core.runtime.progress import Progress
from uq_core.stats.mixtures import gaussian
from uq_core.stats.mixtures.ensemble import MixtureEnsemble
from uq_core.stats.novelty import MUCH_NOVELTY, NOVEL, fit_novelty


def round_mixtures(means):
    """(S, K, D) means, with equal weights and unit covariances."""
    members, categories, features = means.shape
    covariances = np.broadcast_to(np.eye(features), (*means.shape, features))
    weights = np.full((members, categories), 1 / categories)
    return MixtureEnsemble(gaussian.to_moments(weights, means, covariances))


def test_novelty_under_one_gaussian_is_the_chi_squared_law():
    pixels = np.random.default_rng(0).normal(size=(3, 5000)).astype(np.float32)
    novelty = fit_novelty(round_mixtures(np.zeros((2, 1, 3))), pixels)
    expected = chi2(3).cdf(np.square(1.5 * pixels).sum(axis=0))
    np.testing.assert_allclose(novelty(1.5 * pixels), expected, atol=0.01)


def test_at_most_a_fiftieth_of_the_fitted_pixels_is_novel_however_long_their_tails():
    pixels = np.random.default_rng(0).standard_t(2, (3, 5000)).astype(np.float32)
    novel = fit_novelty(round_mixtures(np.zeros((2, 1, 3))), pixels).is_novel(pixels)
    assert novel.mean() == pytest.approx(0.02, abs=0.001)


@pytest.mark.parametrize("disagreement", [0.05, 3])
def test_the_cheap_test_is_the_full_one_in_any_batch(disagreement):
    random = np.random.default_rng(0)
    means = random.normal(0, 3, (4, 3))
    mixtures = round_mixtures(means + random.normal(0, disagreement, (32, 4, 3)))
    novelty = fit_novelty(mixtures, blobs(random, means, 2000)[0].astype(np.float32))
    pixels = random.normal(0, 6, (3, 20_000)).astype(np.float32)
    expected = novelty(pixels) > NOVEL
    assert 0.05 < expected.mean() < 0.95
    for part in (slice(None), slice(3, 4), slice(100, 777), slice(0)):
        np.testing.assert_array_equal(novelty.is_novel(pixels[:, part]), expected[part])


def test_a_rare_cover_without_a_category_is_novel():
    random = np.random.default_rng(0)
    covers = random.integers(3, size=(100, 100))
    covers[:5, :10] = 3
    means = np.array([(0, 0, 0), (6, 0, 3), (0, 6, 6), (0, 14, 6)])
    image = means[covers].transpose(2, 0, 1) + random.normal(size=(3, 100, 100))
    outcome = classify_arrays(image, settings=Settings(3, 20), outputs=["DIAGNOSTICS"])
    novel = outcome["DIAGNOSTICS"][3] > NOVEL
    assert novel[covers == 3].mean() > 0.8
    assert novel[covers < 3].mean() < 0.005


def test_few_labels_in_many_features_do_not_make_their_own_cover_novel():
    pixels = np.random.default_rng(0).normal(size=(40, 4200)).astype(np.float32)
    with ThreadPoolExecutor(1) as pool:
        novelty = fit_density(pixels[:, :200], np.zeros(40), 0, Progress(executor=pool))
    assert novelty.is_novel(pixels[:, 200:]).mean() < MUCH_NOVELTY
    assert novelty.is_novel(3 * pixels[:, 200:]).mean() > 0.99


def test_a_pixels_copies_are_left_out_together():
    random = np.random.default_rng(0)
    pixels = random.normal(size=(30, 4048)).astype(np.float32)
    copies = np.tile(pixels[:, :48], 6) + random.normal(0, 0.05, (30, 288)).astype(np.float32)
    with ThreadPoolExecutor(1) as pool:
        together, apart = (
            fit_density(copies, np.zeros(30), 0, Progress(executor=pool), count) for count in (6, 1)
        )
    assert together.is_novel(pixels[:, 48:]).mean() < MUCH_NOVELTY
    assert apart.is_novel(pixels[:, 48:]).mean() > 0.5
