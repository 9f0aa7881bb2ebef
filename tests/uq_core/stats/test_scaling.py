"""Fences, stray pixels and radar power: what becomes of a band's values before any fit."""

from dataclasses import replace

import numpy as np
import pytest
from support import Log, blobs, matched_share

from uq_core import Settings, classify_arrays
from uq_core.stats.features.outliers import strays
from uq_core.stats.features.scaling import fit_scaling, is_linear_power

SEA_AND_LAND = np.array(
    [
        [300, 250, 150, 100],
        [1900, 2300, 2700, 3200],
        [1200, 1300, 1400, 1900],
        [800, 1100, 1300, 2600],
    ]
)


def radar(random, covers):
    decibels = np.array([[-22, -14, -8, 5], [-28, -21, -14, -5]])[:, covers]
    decibels = decibels + random.normal(size=covers.shape)
    return 10 ** (decibels / 10) * random.gamma(5, 0.2, decibels.shape)


def test_order_is_kept_beyond_the_fences_and_nothing_overflows():
    scaling = fit_scaling(np.random.default_rng(0).normal(size=(1, 5000)), (0,), 8)
    far = np.geomspace(1, 1e5, 40)
    [features] = scaling.transform(np.concatenate([-far[::-1], far])[None])
    assert (np.diff(features) > 0).all()
    assert np.abs(scaling.transform(np.array([[-1.7e308, 3.4e38]]))).max() < 1000


def test_a_scaling_without_a_tail_clips_as_released_models_do():
    values = np.random.default_rng(0).standard_cauchy((3, 5000))
    scaling = replace(fit_scaling(values, (0, 2), 8), tail=0.0)
    clipped = np.clip(values[[0, 2]].T, scaling.low, scaling.high)
    expected = ((clipped - scaling.mean) / scaling.deviation).T.astype(np.float32)
    assert scaling.excess(values).any()
    np.testing.assert_array_equal(scaling.transform(values), expected)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("bands", [3, 20])
def test_features_depend_on_neither_batch_nor_type_and_gaps_stay_gaps(bands):
    random = np.random.default_rng(0)
    values = random.standard_cauchy((bands, 30_000)).astype(np.float32)
    values[:2] = radar(random, random.integers(3, size=30_000))
    scaling = fit_scaling(values, tuple(range(bands)), 8)
    assert len(scaling.logarithms) == 2
    whole = scaling.transform(values.astype(np.float64))
    values[:, ::7] = whole[:, ::7] = np.nan
    for part in (slice(None), slice(5, 6), slice(7, 8), slice(1000, 1037), slice(0)):
        np.testing.assert_array_equal(scaling.transform(values[:, part]), whole[:, part])


@pytest.mark.parametrize("bands", [4, 12, 24])
def test_three_rare_covers_in_the_sea_each_get_a_category(bands):
    random = np.random.default_rng(0)
    covers = np.zeros((200, 200), int)
    covers[50:60, 30:90] = np.repeat([1, 2, 3], 20)
    noise = np.where(covers, 80, 15) * random.normal(size=(bands, 200, 200))
    image = np.tile(SEA_AND_LAND, bands // 4)[covers].transpose(2, 0, 1) + noise
    image[:, ::50, ::40] = 1e7
    category = classify_arrays(image, settings=Settings(4, 10))["CATEGORY"]
    assert matched_share(category[covers > 0], covers[covers > 0]) > 0.99
    assert matched_share(category, covers) > 0.999


@pytest.mark.parametrize("layout", ["scattered", "line", "saturated patch"])
def test_faulty_pixels_leave_the_rest_alone(layout):
    random = np.random.default_rng(0)
    pixels, labels = blobs(random, [(0, 0), (6, 1), (3, 6)], 10_000)
    image, faulty = pixels.reshape(2, 100, 100), np.zeros((100, 100), bool)
    if layout == "saturated patch":
        faulty[:10, :10], image[:, :10, :10] = True, 60_000
    else:
        faulty.flat[
            random.choice(10_000, 25, False) if layout == "scattered" else np.arange(60)
        ] = True
        image[:, faulty] = 1e7 * (1 + random.random((2, faulty.sum())))
    log, count = Log(), 4 if layout == "saturated patch" else 3
    category = classify_arrays(image, settings=Settings(count, 10), runtime=log.runtime)["CATEGORY"]
    assert matched_share(category[~faulty], labels[~faulty.ravel()]) > 0.99
    assert not log.warnings


def test_patches_are_told_from_scatter_in_a_thin_sample_of_a_large_scene():
    random = np.random.default_rng(0)
    rows, columns = random.integers(4000, size=(2, 100_000))
    island, hot = (rows < 300) & (columns < 300), random.random(100_000) < 0.003
    found = strays(np.select([hot, island], [500.0, 2.0]), rows, columns, 4000**2)
    assert found[island & ~hot].mean() < 0.02
    assert found[hot].mean() > 0.98
    boats = random.random(100_000) < 0.015
    found = strays(np.select([hot, boats], [500.0, 2.0]), rows, columns, 4000**2)
    np.testing.assert_array_equal(found, hot)


def test_radar_power_gives_the_map_of_its_decibels():
    random = np.random.default_rng(0)
    covers = np.where(random.random((90, 90)) < 0.03, 3, np.arange(90) // 30)
    power, log = radar(random, covers), Log()
    with_ratio = np.stack([*power, power[0] / power[1]]).reshape(3, -1)
    assert len(fit_scaling(with_ratio, (0, 1, 2), 8).logarithms) == 3
    expected = classify_arrays(10 * np.log10(power), settings=Settings(4, 10))["CATEGORY"]
    found = classify_arrays(power, settings=Settings(4, 10), runtime=log.runtime)["CATEGORY"]
    assert np.mean(found == expected) > 0.999
    assert "fitted as a logarithm" in log.text
    power[:, :30, 0] = np.linspace(-1e-4, 0, 30)
    found = classify_arrays(power, settings=Settings(4, 10))["CATEGORY"]
    assert matched_share(found, covers) > 0.94


def test_heights_and_reflectance_are_not_taken_for_radar():
    random = np.random.default_rng(0)
    rare, skewed = random.random(20_000) < 0.1, random.lognormal(0, 0.9, 20_000)
    bands = {
        "canopy": 2 * skewed,
        "ground and trees": np.where(rare, 15 + skewed, np.abs(random.normal(0, 0.1, 20_000))),
        "ground at 0": np.where(rare, 0, 0.1 * skewed),
        "reflectance in steps": np.ceil(500 * skewed) / 10_000,
        "water and cloud": np.where(rare, 0.3 * skewed, random.normal(0.03, 0.005, 20_000)),
        "an index": random.random(20_000),
    }
    assert [name for name, band in bands.items() if is_linear_power(np.sort(band))] == []
    assert is_linear_power(np.sort(0.05 * skewed))
