"""The neighbours' step against scipy's filters, and what it must spare."""

from __future__ import annotations

import numpy as np
import pytest
from scipy.ndimage import label, uniform_filter
from support import files
from support.scenes import town_arrays

import uq_core
from uq_core import Inputs, Settings
from uq_core.fitting.calibration import SHAPES
from uq_core.mapping.runner import ModelSource, run_windows
from uq_core.raster.memory import ArrayScene
from uq_core.stats.draws import Members
from uq_core.stats.imported import ImportedEnsemble
from uq_core.stats.smoothing import NEAR, REACH, WIDE, Patch, Smoothing


def leaned_image(probabilities, valid, smoothing):
    """(K, H, W) probabilities, as one imported draw."""
    count = len(probabilities)
    padded = np.pad(valid, REACH)
    patch = Patch(
        np.float32(np.pad(probabilities, ((0, 0), (REACH,) * 2, (REACH,) * 2))), padded, padded
    )
    found = np.full(probabilities.shape, np.nan, np.float32)
    found[:, valid] = Members(ImportedEnsemble(count, 1, (0,)), None, smoothing).probabilities(
        patch
    )[:, 0]
    return found


def two_classes(is_second, clarity):
    second = np.where(is_second, clarity, 1 - clarity)
    return np.stack([1 - second, second])


@pytest.mark.parametrize("smoothing", [NEAR, WIDE, Smoothing(0.7, 0.1, 0.9)])
def test_a_draw_is_the_weighted_product_of_itself_and_two_means(smoothing):
    own = np.moveaxis(np.random.default_rng(0).dirichlet([0.4] * 3, (30, 41)), -1, 0)
    near, wide = (uniform_filter(own, (1, side, side), mode="constant") for side in (3, 9))
    expected = (own + 0.01 * near) ** smoothing.own * near**smoothing.near * wide**smoothing.wide
    found = leaned_image(own, np.ones((30, 41), bool), smoothing)
    inner = np.s_[:, 4:-4, 4:-4]
    np.testing.assert_allclose(found[inner], (expected / expected.sum(axis=0))[inner], atol=2e-5)


@pytest.mark.parametrize("smoothing", [NEAR, WIDE])
def test_a_uniform_area_stays_as_it_is_up_to_its_edges_and_gaps(smoothing):
    valid = np.random.default_rng(0).random((20, 20)) > 0.2
    found = leaned_image(two_classes(np.ones((20, 20), bool), 0.8), valid, smoothing)
    np.testing.assert_allclose(found[1, valid], 0.8, atol=1e-5)


@pytest.mark.parametrize("turned", [False, True])
def test_nothing_crosses_one_line_of_nodata(turned):
    random, valid = np.random.default_rng(0), np.ones((20, 20), bool)
    valid[:, 9] = False
    first = two_classes(random.random((20, 20)) < 0.5, 0.7)
    second = first.copy()
    second[:, :, 9:] = two_classes(np.ones((20, 11), bool), 0.999)
    turn = (lambda image: image.swapaxes(-1, -2)) if turned else np.asarray
    found = [turn(leaned_image(turn(one), turn(valid), WIDE))[:, :, :9] for one in (first, second)]
    np.testing.assert_array_equal(*found)


@pytest.mark.parametrize("smoothing", SHAPES)
@pytest.mark.parametrize("slope", [0, 1], ids=["upright", "diagonal"])
def test_a_road_of_two_pixels_with_clear_evidence_survives(smoothing, slope):
    rows, columns = np.indices((40, 60))
    road = np.isin(columns - slope * rows, (10, 11))
    found = leaned_image(two_classes(road, 0.97), np.ones(road.shape, bool), smoothing)
    np.testing.assert_array_equal(found.argmax(axis=0)[5:-5], road[5:-5])


@pytest.mark.parametrize("smoothing", [NEAR, WIDE])
def test_one_stray_pixel_goes_however_sure_it_is(smoothing):
    stray = np.pad([[True]], 10)
    assert (
        not leaned_image(two_classes(stray, 1.0), np.ones(stray.shape, bool), smoothing)
        .argmax(axis=0)
        .any()
    )


def test_windows_leave_no_seam_and_the_inspector_tells_of_a_change(tmp_path):
    photo, height, classes = town_arrays(shape=(300, 280))
    height[250:262, 100:130] = np.nan
    inputs = Inputs(
        files.write(tmp_path / "p.tif", photo), added=[files.write(tmp_path / "h.tif", height)]
    )
    paths = {name: tmp_path / f"{name}.tif" for name in ("BASE_CATEGORY", "ENTROPY", "STD", "KL")}
    model = uq_core.classify(inputs, paths, Settings(3, 6, 1500, neighbours=2)).model
    source = ModelSource(ArrayScene([photo, height]), model.predictor)
    with uq_core.Runtime().start() as progress:
        for block, _, measures, core in run_windows(
            source, ["entropy", "std", "kl"], progress, windows=source.bounds.tiles(93, 171)
        ):
            for name, values in measures.items():
                stored = files.read(paths[name.upper()])[core.slices_in(source.bounds)]
                np.testing.assert_allclose(values, stored[block.valid], atol=2**-14)

    plain = {"CATEGORY": tmp_path / "plain.tif"}
    uq_core.classify(inputs.image, plain, Settings(3, 6, 1500))
    near = {"CATEGORY": tmp_path / "near.tif"}
    uq_core.classify(inputs.image, near, Settings(3, 6, 1500, neighbours=1))
    before, after = (files.read(one["CATEGORY"]) for one in (plain, near))
    assert np.mean(after == classes + 1) > np.mean(before == classes + 1) + 0.02
    assert label(after == 2)[1] < label(before == 2)[1] / 4
    for row, column in [*np.argwhere(before != after)[:3].tolist(), (256, 5)]:
        verdict = uq_core.inspect(near["CATEGORY"], column, row).verdict()
        told = f"its neighbours changed it from “Category {before[row, column]}”"
        assert (told in verdict) == (before[row, column] != after[row, column])
