"""The whole method, on arrays, against simulations whose truth is known."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from sklearn.mixture import GaussianMixture
from support import Log, blobs, correlation, matched_share
from support.scenes import town_arrays

from uq_core import PixelUQError, Runtime, Settings, classify_arrays
from uq_core.parameters.settings import Mixture, Resampling

MEANS = np.array([[0.0, 0.0], [3.0, 0.5], [1.5, 3.2]])
FOUR = ("CATEGORY", "ENTROPY", "STD", "KL")


def true_spread(fresh_data, pixels, repeats=200):
    """The spread of the likeliest category's probability over scikit-learn's fits to fresh data."""
    draws = np.array(
        [
            GaussianMixture(
                3,
                means_init=MEANS,
                weights_init=np.full(3, 1 / 3),
                precisions_init=np.stack([np.eye(2)] * 3),
                init_params="random",
                tol=1e-6,
                max_iter=2000,
            )
            .fit(fresh_data().T)
            .predict_proba(pixels.T)
            for _ in range(repeats)
        ]
    )
    return draws.std(axis=0)[np.arange(pixels.shape[1]), draws.mean(axis=0).argmax(axis=1)]


def test_std_is_the_true_spread_over_fresh_data():
    random = np.random.default_rng(0)
    pixels, _ = blobs(random, MEANS, 4900)
    truth = true_spread(lambda: blobs(random, MEANS, 4900)[0], pixels)
    std = classify_arrays(pixels.reshape(2, 70, 70), settings=Settings(3))["STD"].ravel()
    assert 0.8 < std.mean() / truth.mean() < 1.25
    assert correlation(std, truth) > 0.85


def test_blocks_come_closer_to_the_truth_on_a_correlated_scene():
    random = np.random.default_rng(0)

    def scene():
        patches = np.kron(random.integers(3, size=(12, 12)), np.ones((6, 6), int))
        smooth = gaussian_filter(random.standard_normal((2, 72, 72)), (0, 1.5, 1.5), mode="wrap")
        noise = 0.6 * smooth / smooth.std() + 0.6 * random.standard_normal(smooth.shape)
        return MEANS[patches].transpose(2, 0, 1) + noise

    image = scene()
    truth = true_spread(lambda: scene().reshape(2, -1), image.reshape(2, -1), 60).mean()
    pixels, blocks = (
        classify_arrays(image, settings=Settings(3, 100, resampling=kind))["STD"].mean() / truth
        for kind in (0, Resampling.BLOCKS)
    )
    assert pixels < 0.65
    assert 0.7 < blocks < 1.3


def test_noise_resampling_gives_the_spread_of_measuring_the_scene_again():
    random = np.random.default_rng(0)
    ground, _ = blobs(random, MEANS, 3600, 0.9)
    noise = np.array([[0.2], [0.1]])

    def measured():
        return ground + noise * random.standard_normal(ground.shape)

    pixels = measured()
    truth = true_spread(measured, pixels).mean()
    # In other units, to show that NOISE is in the band's own.
    image = (pixels * [[100], [1]]).reshape(2, 60, 60)
    found = classify_arrays(
        image, settings=Settings(3, 100, resampling=Resampling.NOISE, noise=(20, 0.1))
    )["STD"].mean()
    assert 0.75 < found / truth < 1.33
    assert classify_arrays(image, settings=Settings(3, 100))["STD"].mean() > 2 * truth


def test_the_dirichlet_process_drops_the_categories_it_does_not_need():
    pixels, labels = blobs(np.random.default_rng(0), 2 * MEANS, 1600)
    outcome = classify_arrays(
        pixels.reshape(2, 40, 40), settings=Settings(6, 8, mixture=Mixture.DIRICHLET)
    )
    assert outcome.model.legend.codes == (1, 2, 3)
    assert matched_share(outcome["CATEGORY"], labels) > 0.99


def test_kl_is_high_only_where_the_added_source_matters():
    means = [(0, 0, 0), (2, 0, 8), (9, 9, 4)]
    pixels, labels = blobs(np.random.default_rng(0), means, 4900)
    image = pixels.reshape(3, 70, 70)
    kl = classify_arrays(image[:2], image[2], Settings(3, 100))["KL"].ravel()
    assert kl[labels == 0].mean() > 0.5
    assert kl[labels == 1].mean() > 0.5
    assert kl[labels == 2].mean() < 0.02


def test_one_thread_or_two_give_identical_rasters():
    photo, height, _ = town_arrays()
    one, two = (
        classify_arrays(photo, height, Settings(4, 50), Runtime(workers=count)) for count in (1, 2)
    )
    for name in FOUR:
        np.testing.assert_array_equal(one[name], two[name])


def test_categories_run_from_dark_to_bright():
    photo, height, classes = town_arrays()
    for seed in range(3):
        category = classify_arrays(photo, height, Settings(3, 10, seed=seed))["CATEGORY"]
        assert np.mean(category == classes + 1) > 0.98


@pytest.mark.parametrize("hot", [3, 25])
def test_hot_pixels_do_not_flatten_the_rest(hot):
    random = np.random.default_rng(0)
    pixels, labels = blobs(random, 2 * MEANS, 40_000)
    pixels[:, :hot] = 1e7 * (1 + random.random((2, hot)))
    outcome = classify_arrays(
        pixels.reshape(2, 200, 200), settings=Settings(3, 10), outputs=["CATEGORY", "DIAGNOSTICS"]
    )
    assert matched_share(outcome["CATEGORY"], labels) > 0.99
    assert (outcome["DIAGNOSTICS"][3].ravel()[:hot] > 0.999).all()


def test_flat_ground_does_not_collapse_a_category():
    photo, height, classes = town_arrays()
    height[classes < 2] = 0
    outcome = classify_arrays(photo, height, Settings(3, 20))
    assert matched_share(outcome["CATEGORY"], classes) > 0.99
    assert all(np.isfinite(outcome[name]).all() for name in FOUR)


def test_one_height_band_still_counts_beside_two_hundred_others():
    random = np.random.default_rng(0)
    _, height, classes = town_arrays()
    cube = (classes == 0) * random.normal(0, 3, (200, 1, 1)) + random.normal(
        0, 1, (200, *classes.shape)
    )
    log = Log()
    outcome = classify_arrays(cube, 2 * classes + height, Settings(3, 10), log.runtime)
    assert "200 bands reduced to 8 principal components" in log.text
    assert matched_share(outcome["CATEGORY"], classes) > 0.98


def test_too_few_pixels_are_refused_and_few_are_warned_of():
    image = np.random.default_rng(0).normal(size=(12, 10, 10))
    with pytest.raises(PixelUQError, match="need at least 104"):
        classify_arrays(image, settings=Settings(8, 4))
    log = Log()
    classify_arrays(image, settings=Settings(2, 4), runtime=log.runtime)
    assert "more certain than they are" in log.warnings[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"categories": 1}, "CATEGORIES must be between 2 and 64"),
        ({"replicates": 10**6}, "REPLICATES must be between"),
        ({"seed": 1.5}, "SEED must be a whole number"),
        ({"resampling": Resampling.NOISE}, "needs NOISE"),
        ({"resampling": Resampling.NOISE, "noise": (1, 2)}, "NOISE has 2 values"),
        ({"resampling": Resampling.BLOCKS, "block_size": 500}, "Lower BLOCK_SIZE"),
        ({"mixture": Mixture.DIRICHLET, "resampling": Resampling.POSTERIOR}, "no chain to run"),
        ({"noise": (1,)}, "NOISE has no effect unless RESAMPLING is Measurement noise"),
        ({"block_size": 5}, "BLOCK_SIZE has no effect unless RESAMPLING is Spatial blocks"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(PixelUQError, match=message):
        classify_arrays(town_arrays()[0], settings=Settings(**options))
