"""Recalibration, on predictions whose faults are known."""

from dataclasses import replace

import numpy as np
import pytest

from uq_core.errors import PixelUQError
from uq_core.stats.predictive import Bounds, Predictive
from uq_core.stats.recalibration import fit_recalibration

each_bounds = pytest.mark.parametrize("bounds", [Bounds(), Bounds(1), Bounds(1, 8)], ids=str)


def faulty(bounds, count, seed):
    """Predictions that are too wide at low values, too narrow at high ones, and never skewed."""
    rng = np.random.default_rng(seed)
    means = rng.uniform(0, 10, count)
    errors = (rng.gamma(4, size=count) - 4) / 2 * (0.4 + means / 8)
    found = Predictive.of(np.stack([means, np.ones(count)])[:, None], bounds)
    return found, np.clip(means + errors, bounds.low, bounds.high)


def recalibration(bounds, plots=6000):
    found, values = faulty(bounds, 6000, 0)
    return fit_recalibration(found.moments.mean, found.ranks(values), np.full(6000, plots / 6000))


def worst_third(found, values, level):
    thirds = np.split(found.coverage(values, level)[np.argsort(found.moments.mean)], 3)
    return max(abs(one.mean() - level) for one in thirds)


@each_bounds
@pytest.mark.parametrize("level", [0.5, 0.9, 0.95])
def test_intervals_hold_in_each_third_of_new_pixels(bounds, level):
    found, values = faulty(bounds, 30_000, 1)
    assert worst_third(found, values, 0.5) > 0.1
    assert worst_third(replace(found, recalibration=recalibration(bounds)), values, level) < 0.03


@each_bounds
@pytest.mark.parametrize("level", [0.001, 0.25, 0.95])
def test_quantiles_point_masses_and_the_cdf_agree(bounds, level):
    found = replace(faulty(bounds, 2000, 1)[0], recalibration=recalibration(bounds).for_errors(0.9))
    bottom, top = found.ranks(found.quantile(level))
    assert bottom.max() < level + 0.003
    assert top.min() > level - 0.003


def test_a_few_plots_change_little():
    found = recalibration(Bounds(), plots=6)
    assert np.abs(found.raw_levels - found.levels).max() < 0.03


@pytest.mark.parametrize("field", ["knots", "levels", "raw_levels"])
def test_a_damaged_recalibration_is_refused(field):
    found = recalibration(Bounds())
    with pytest.raises(PixelUQError, match="recalibration"):
        replace(found, **{field: getattr(found, field)[..., ::-1]})
