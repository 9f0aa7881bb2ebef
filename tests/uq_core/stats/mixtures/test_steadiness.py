"""The layers depend on the scene, and hardly on the seed."""

import itertools

import numpy as np
import pytest
from osgeo import gdal
from support import Log, blobs, correlation

from uq_core import Runtime, Settings, classify_arrays
from uq_core.fitting import replicates
from uq_core.stats.draws import Members
from uq_core.stats.mixtures import bootstrap, gaussian
from uq_core.stats.mixtures.alignment import Reference
from uq_core.stats.mixtures.em import Fits
from uq_core.stats.mixtures.starts import MiniBatches, best_starts, merge_closest
from uq_core.stats.mixtures.thinning import fits_needed, thinned


def test_seeds_agree_on_a_real_scene(data):
    files = (gdal.Open(str(data / f"pairs/village/{name}_50cm.tif")) for name in ("rgb", "ndsm"))
    photo, height = (file.ReadAsArray()[..., ::2, ::2] for file in files)
    runs = [classify_arrays(photo, height, Settings(seed=seed)) for seed in (1, 2)]
    for first, second in itertools.combinations(runs, 2):
        assert np.mean(first["CATEGORY"] == second["CATEGORY"]) >= 0.97
        assert correlation(first["STD"], second["STD"]) >= 0.95
        assert correlation(first["ENTROPY"], second["ENTROPY"]) >= 0.95
        assert correlation(first["KL"], second["KL"]) >= 0.9


def test_rival_optima_show_as_two_lumps_from_every_seed():
    """Two categories for three like covers in a row: the middle one may join either end."""
    means = np.array([[-6.0, 0], [0, 0], [6, 0]])
    half, _ = blobs(np.random.default_rng(0), means, 800)
    image = np.concatenate([half, -half], axis=1).reshape(2, 40, 40)
    middle = np.zeros((2, 1), np.float32)
    runs = [classify_arrays(image, settings=Settings(2, 100, seed=seed)) for seed in range(2)]
    for run in runs:
        draws = Members(run.model.predictor.ensemble).probabilities(middle)[0]
        assert np.mean(draws < 0.1) > 0.3
        assert np.mean(draws > 0.9) > 0.3
    assert correlation(runs[0]["STD"], runs[1]["STD"]) > 0.95


def test_categories_of_one_brightness_keep_their_numbers_while_the_replicates_change():
    """Nothing but a convention can tell which of two mirrored covers comes first."""
    half, _ = blobs(np.random.default_rng(0), [[-3.0, 3]], 200)
    image = np.concatenate([half, half[::-1]], axis=1).reshape(2, 20, 20)
    runs = [classify_arrays(image, settings=Settings(2, 100, seed=seed)) for seed in range(6)]
    for first, second in itertools.combinations(runs, 2):
        np.testing.assert_array_equal(first["CATEGORY"], second["CATEGORY"])
        moments = (run.model.predictor.ensemble.moments[..., 1] for run in (first, second))
        assert not len(np.intersect1d(*moments))


def test_fits_that_miss_the_optimum_are_trimmed(monkeypatch):
    batches = itertools.count()

    def spoiled(pixels, *arguments):
        """One start has two components on one cover, and one on the other two."""
        starts = best_starts(pixels, *arguments)
        if next(batches):
            return starts
        means = np.array([[-1.2, -0.1], [-1.2, 0.1], [0.6, 0]])
        starts[0] = gaussian.to_moments(np.full(3, 1 / 3), means, np.array([np.eye(2) / 4] * 3))
        return starts

    monkeypatch.setattr(bootstrap, "best_starts", spoiled)
    pixels, _ = blobs(np.random.default_rng(0), [[-12, 0], [0, 0], [12, 0]], 900)
    outcome = classify_arrays(pixels.reshape(2, 30, 30), settings=Settings(3, 60))
    assert outcome.model.predictor.ensemble.size == 60
    assert outcome["STD"].max() < 0.02


def test_mini_batches_stand_for_the_whole_sample():
    pixels = np.random.default_rng(0).standard_t(3, (1, 2, 4000)).astype(np.float32)
    batches = MiniBatches(pixels)
    # Each takes all 100 remote pixels, and a thirteenth of the others.
    taken = [batches.take(400) for _ in range(13)]
    squares = np.mean([np.square(few[0]) @ counts for few, counts in taken], axis=0)
    np.testing.assert_allclose(squares, np.square(pixels[0]).sum(axis=1), rtol=1e-4)


def test_the_spare_component_on_a_split_cover_is_merged_away():
    """Not the rare cover, though it is the lightest."""
    means = np.array([[[[0.3, 0], [9, 0], [-0.3, 0], [0, 9]]]])
    weights, covariances = np.array([[[0.3, 0.01, 0.3, 0.39]]]), np.eye(2)[None, None, None]
    merged = merge_closest(gaussian.to_moments(weights, means, covariances), np.full(2, 1e-4))
    weights, means, covariances = (one[0, 0] for one in gaussian.from_moments(merged))
    order = np.argsort(weights)
    np.testing.assert_allclose(weights[order], [0.01, 0.39, 0.6])
    np.testing.assert_allclose(means[order], [[9, 0], [0, 9], [0, 0]], atol=1e-12)
    np.testing.assert_allclose(covariances[order[-1]], np.diag([1.09, 1]))


def test_thinning_keeps_each_optimums_share_and_spread():
    random = np.random.default_rng(0)
    optimum = random.choice(3, 800, p=[0.55, 0.4, 0.05])
    # The second category of each optimum lies elsewhere.
    means = np.array([[-2.0, 0], [0, 2], [0, -2]])[optimum, None] * [[0], [1]]
    jitter = random.normal(0, 0.1, means.shape)
    moments = gaussian.to_moments(np.full((800, 2), 0.5), means + jitter, np.eye(2)[None, None])
    # Beside 88 unlikely fits, and each with its number in place of its convergence.
    numbers = np.arange(888)
    fits = Fits(moments[numbers % 800], -1.0 * (numbers >= 800), numbers)
    reference = Reference(random.normal(0, 2, (2, 1000)).astype(np.float32), None, None)
    kept = thinned(fits, reference, 200).converged
    assert len(set(kept)) == 200
    assert np.abs(np.bincount(optimum[kept]) - np.bincount(optimum) / 4).max() <= 1
    assert 0.95 < jitter[kept].std() / jitter.std() < 1.05


def test_only_an_unsteady_scene_takes_further_fits():
    log = Log()
    for means in ([[-6.0, 0], [6, 0]], [[-6.0, 0], [0, 0], [6, 0]]):
        half, _ = blobs(np.random.default_rng(0), means, 200)
        image = np.concatenate([half, -half], axis=1).reshape(2, 20, 20)
        outcome = classify_arrays(image, settings=Settings(2), runtime=Runtime(log))
        assert outcome.model.predictor.ensemble.size == 200
    steady, tied = (line for line in log.lines if line.startswith("Fits converged"))
    assert "stand for" not in steady
    assert "to stand for 2,400" in tied
    assert sum("may still move the layers a little: even 2,400" in one for one in log.lines) == 1


def test_one_lucky_estimate_does_not_end_the_steadying(monkeypatch):
    needs = iter([900, 100, 900, 600, 600])
    monkeypatch.setattr(replicates, "fits_needed", lambda *_: next(needs))
    pixels, log = blobs(np.random.default_rng(0), [[-6.0, 0], [6, 0]], 400)[0], Log()
    classify_arrays(pixels.reshape(2, 20, 20), settings=Settings(2), runtime=Runtime(log))
    assert any("to stand for 1,000" in line for line in log.lines)


@pytest.mark.parametrize(
    ("share", "count", "steady"),
    [(0.5, 2000, False), (0.53, 200, False), (0.53, 4000, True), (0.8, 200, True)],
)
def test_a_majority_is_steady_once_it_is_several_standard_errors_from_a_tie(share, count, steady):
    """A third of the pixels go with one category in `share` of the fits, or with the other."""
    pixels = np.repeat(np.float32([[-6, 0, 6]]), 100, axis=1)
    means = np.where(np.arange(count)[:, None] < share * count, [-3.0, 6], [-6.0, 3])[..., None]
    moments = gaussian.to_moments(np.full((count, 2), 0.5), means, np.ones((1, 1, 1, 1)))
    # The trim takes as large a share of either optimum.
    fits = Fits(moments, np.arange(count) % 10, None)
    assert (fits_needed(fits, Reference(pixels, None, None), seed=0) <= count) == steady
