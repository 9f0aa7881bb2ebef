"""The censored mixture, against scipy and against samples drawn from it."""

import numpy as np
import pytest
from scipy import special, stats

from uq_core.stats.features.context import SIDES, Surroundings
from uq_core.stats.learning.examples import bounds_of, wild_labels
from uq_core.stats.predictive import Bounds, Predictive

each_bounds = pytest.mark.parametrize(
    "bounds", [Bounds(), Bounds(0), Bounds(None, 2), Bounds(-1, 3)], ids=str
)


def mixture(bounds, pixels):
    """Broad Gaussians beside spikes a hundred times as narrow."""
    rng = np.random.default_rng(0)
    shape = 3, 4, pixels
    weights = special.softmax(rng.normal(0, 2, shape), axis=0)
    variances = 10 ** rng.uniform(-4, 1, shape)
    return Predictive.of(np.concatenate([weights, rng.normal(1, 2, shape), variances]), bounds)


def samples(found, count):
    """(members, count, pixels)."""
    rng = np.random.default_rng(1)
    shape = len(found.shares), count, found.means.shape[-1]
    chosen = (rng.random(shape) > found.weights.cumsum(axis=0)[:-1, :, None]).sum(axis=0)
    means, deviations = (
        np.take_along_axis(one.swapaxes(0, 1), chosen, axis=1)
        for one in (found.means, found.deviations)
    )
    return np.clip(rng.normal(means, deviations), found.bounds.low, found.bounds.high)


def exact_cdf(found, values):
    parts = stats.norm.cdf(values, found.means, found.deviations)
    return (found.weights * parts).sum(axis=0).mean(axis=0)


@each_bounds
def test_moments_and_crps_are_those_of_samples(bounds):
    found = mixture(bounds, 12)
    drawn = samples(found, 20_000)
    mean, aleatoric, epistemic = found.moments
    np.testing.assert_allclose(mean, drawn.mean(axis=(0, 1)), atol=0.03)
    np.testing.assert_allclose(aleatoric, drawn.var(axis=1).mean(axis=0), rtol=0.05)
    np.testing.assert_allclose(epistemic, drawn.mean(axis=1).var(axis=0), rtol=0.05, atol=0.01)
    drawn, values = drawn.reshape(-1, 12), np.full(12, 0.5)
    apart = np.abs(drawn - np.random.default_rng(2).permutation(drawn)).mean(axis=0)
    expected = np.abs(drawn - values).mean(axis=0) - apart / 2
    np.testing.assert_allclose(found.crps(values), expected, rtol=0.03, atol=0.01)


@each_bounds
@pytest.mark.parametrize("level", [0.005, 0.05, 0.5, 0.95])
def test_a_quantile_inverts_the_cdf_or_lies_on_a_bound(bounds, level):
    found = mixture(bounds, 3000)
    values = found.quantile(level)
    below = exact_cdf(found, values)
    inside = (bounds.low < values) & (values < bounds.high)
    np.testing.assert_allclose(found.cdf(values)[inside], below[inside], atol=1e-4)
    np.testing.assert_allclose(below[inside], level, atol=0.05 * level * (1 - level))
    assert (below[values == bounds.low] > 0.95 * level).all()
    assert (below[values == bounds.high] < 1 - 0.95 * (1 - level)).all()
    assert bounds.low <= values.min() <= values.max() <= bounds.high


def test_the_log_density_is_the_point_mass_on_a_bound():
    found = mixture(Bounds(-1, 3), 50)
    densities = (found.weights * stats.norm.pdf(1, found.means, found.deviations)).sum(0).mean(0)
    for value, expected in ((1, densities), (-1, found.on_floor), (3, found.on_ceiling)):
        logs = found.log_density(np.full(50, value))
        np.testing.assert_allclose(np.exp(logs), expected, rtol=1e-3, atol=1e-6)


@each_bounds
@pytest.mark.parametrize("level", [0.5, 0.9])
def test_a_true_distribution_covers_its_level_whatever_its_point_masses(bounds, level):
    found = mixture(bounds, 5000)
    coverage = np.mean([found.coverage(one[0], level) for one in samples(found, 1)])
    assert coverage == pytest.approx(level, abs=0.012)


SPREAD = np.random.default_rng(0).random(300)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (2 + 30 * SPREAD, Bounds(0)),
        (300 * SPREAD - 20, Bounds()),
        (np.clip(150 * SPREAD - 25, 0, 100), Bounds(0, 100)),
        (np.append(90 * SPREAD[1:], 100), Bounds(0, 100)),
        (np.maximum(20 * SPREAD, 2), Bounds(2)),
        (
            np.append(np.where(SPREAD[1:] < 0.5, SPREAD[1:] / 5, 20 * SPREAD[1:]), -0.1),
            Bounds(-0.1),
        ),
    ],
    ids=["height", "elevation", "cover", "one full cover", "least mapped height", "lidar ground"],
)
def test_bounds_are_read_from_the_labels(values, expected):
    assert bounds_of(values, np.arange(300)) == expected


def test_the_many_pixels_of_one_plot_are_no_pile():
    groups = np.arange(300) // 10
    assert bounds_of(groups - 5.0, groups) == Bounds()


def test_rare_tall_trees_are_kept_and_shots_off_clouds_are_not():
    rng = np.random.default_rng(0)
    features, values = rng.normal(size=(3, 1000)), rng.random(1000)
    features[0, :8], values[:8] = 8, rng.uniform(20, 30, 8)
    values[8:11] = 25, 4000, -9999
    assert np.flatnonzero(wild_labels(features, values, np.arange(1000))).tolist() == [8, 9, 10]


def test_the_surroundings_are_the_mean_and_deviation_of_the_valid_pixels_in_each_square():
    rng = np.random.default_rng(0)
    valid = rng.random((40, 35)) < 0.8
    features = (rng.normal(size=(2, 40, 35)) * valid).astype(np.float32)
    made = Surroundings(np.eye(2)).apply(features, valid)
    for row, column in np.argwhere(valid)[::97]:
        expected = [*features[:, row, column]]
        for reach in np.array(SIDES) // 2:
            square = tuple(slice(max(0, at - reach), at + reach + 1) for at in (row, column))
            around = features[(slice(None), *square)][:, valid[square]]
            expected += [*around.mean(axis=1), np.log(around.var(axis=1).mean() + 1e-3) / 2]
        np.testing.assert_allclose(made[:, row, column], expected, atol=1e-4)
