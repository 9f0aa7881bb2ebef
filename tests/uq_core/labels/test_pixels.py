"""The sample of labelled pixels: where they lie, what they stand for, and from which layers."""

from dataclasses import replace

import numpy as np
import pytest
from support import Log, files
from support.vectors import as_image, labelled

from uq_core import Inputs
from uq_core.labels.pixels import LabelDesign
from uq_core.raster.sampling import Reservoir


def points(places, values, epsg=files.EPSG):
    return files.shapes([files.point(*place) for place in places], values, epsg)


def test_each_pixel_has_its_own_place_label_and_bands_across_windows(tmp_path):
    random = np.random.default_rng(0)
    image = random.random((300, 1100), np.float32)
    image[random.random(image.shape) < 0.3] = np.nan
    rows, columns = np.divmod(np.sort(random.choice(image.size, 400, replace=False)), 1100)
    shapes = points(zip(columns, rows), (columns % 3).tolist())
    known = labelled(files.write(tmp_path / "a.tif", image), shapes)
    valid = np.isfinite(image[rows, columns])
    np.testing.assert_array_equal([known.rows, known.columns], [rows[valid], columns[valid]])
    np.testing.assert_array_equal(known.targets, known.columns % 3)
    assert np.corrcoef(known.features[0], image[known.rows, known.columns])[0, 1] > 0.99999
    assert known.design is LabelDesign.RANDOM


def test_a_huge_polygon_neither_crowds_out_small_ones_nor_makes_a_map(town):
    small = [files.box(50, row, 2, 2) for row in range(0, 48, 6)]
    shapes = files.shapes([files.box(0, 0, 44, 48), *small], ["wood"] * 5 + ["lake"] * 4)
    known = labelled(town.photo, shapes, most=100)
    assert known.design is LabelDesign.CHOSEN
    is_small = known.columns >= 50
    assert (np.count_nonzero(is_small), len(is_small)) == (32, 100)
    np.testing.assert_allclose(known.weights, np.where(is_small, 1, 44 * 48 / 68))


def test_polygons_that_fill_the_scene_are_a_map_and_sampled_evenly(town):
    boxes = [files.box(0, 0, 50, 48), files.box(50, 0, 5, 48), files.box(55, 0, 5, 48)]
    known = labelled(town.photo, files.shapes(boxes, "aab"), most=600)
    assert known.design is LabelDesign.WALL_TO_WALL
    assert np.mean(known.columns[known.targets == 0] >= 50) == pytest.approx(1 / 11, abs=0.04)


@pytest.mark.parametrize("capacity", [7, 60, 500])
def test_a_fair_sample_is_even_and_does_not_depend_on_the_order(capacity):
    random = np.random.default_rng(capacity)
    strata = np.minimum(random.geometric(0.4, 5000) - 1, 11)
    found = []
    for parts in ([np.arange(5000)], np.array_split(random.permutation(5000), 40)):
        sample = Reservoir(capacity, 0, 12)
        for pixel_index in parts:
            sample.offer(pixel_index, strata[pixel_index])
        found.append(sample.contents() | {"weights": sample.weights()})
    np.testing.assert_array_equal(*(np.sort(one["pixel_index"]) for one in found))
    counts, sizes = np.bincount(found[1]["strata"], minlength=12), np.bincount(strata)
    assert counts.sum() == capacity
    assert (counts >= np.minimum(sizes, counts.max() - 1)).all()
    assert found[1]["weights"].sum() == pytest.approx(5000)


@pytest.mark.parametrize("kind", ["polygons", "raster"])
def test_new_points_join_old_labels_and_correct_them(kind, town, tmp_path):
    old = town.training((10, 20, 30))
    expected = as_image(labelled(town.photo, old))
    if kind == "raster":
        old = files.write(tmp_path / "l.tif", np.uint8(expected), nodata=0)
    new = points([(0, 0), (8, 3), (59, 47), (1, 1)], ["Class 10", "20", "marsh", ""], 4326)
    log = Log()
    known = labelled(town.photo, old, replace(new, name="review"), log=log)
    expected[[0, 3, 47], [0, 8, 59]] = 10, 20, 31
    np.testing.assert_array_equal(as_image(known), expected)
    assert known.legend.names == ("Class 10", "Class 20", "Class 30", "marsh")
    assert len(set(known.groups)) == 9 + 3
    assert log.warnings == ["Left out of “review”: features with no value in “label” (1)."]


def test_points_added_to_a_thinned_map_are_all_kept(town, tmp_path):
    whole = files.write(tmp_path / "l.tif", np.uint8(town.classes + 1))
    known = labelled(town.photo, whole, points([(c, 0) for c in range(9)], [2] * 9), most=90)
    assert known.design is LabelDesign.WALL_TO_WALL
    np.testing.assert_array_equal(as_image(known)[0, :9], 2)


def test_a_slip_is_named(town):
    training, log = town.training((1, 2, 10)), Log()
    known = labelled(town.photo, replace(training, values=("?", *training.values[1:])), log=log)
    assert known.legend.codes == (1, 2, 10)
    assert "labelled “?”, which looks like a slip (1)" in log.warnings[0]


def test_overlapping_measurements_are_averaged(town):
    shapes = files.shapes([files.box(0, 0, 2, 1), files.box(1, 0, 2, 1)], [10, 20])
    assert labelled(town.photo, shapes, continuous=True).targets.tolist() == [10, 15, 20]


@pytest.mark.parametrize(("detect", "count"), [(True, 47 * 60), (False, 48 * 60)])
def test_a_target_keeps_its_zeros_and_obeys_detect_fill(detect, count, town, tmp_path):
    height = np.where(town.classes, 800 + 10 * np.nan_to_num(town.heights), 0).astype(np.uint16)
    height[0] = 65535
    target = files.write(tmp_path / "t.tif", height)
    known = labelled(Inputs(town.photo, detect_fill=detect), target, continuous=True)
    assert (len(known.targets), np.count_nonzero(known.targets == 0)) == (count, 47 * 20)


def test_a_target_is_told_what_was_taken_for_fill(town, tmp_path):
    height, log = np.nan_to_num(town.heights), Log()
    height[:5] = -9999
    labelled(town.photo, files.write(tmp_path / "t.tif", height), continuous=True, log=log)
    assert any("t.tif" in warning and "-9999" in warning for warning in log.warnings)
