"""Naming from a reference and late fusion, on scenes whose true probabilities are known."""

from __future__ import annotations

import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from osgeo import gdal, ogr
from scipy.special import expit
from support import Log, files

import uq_core
from uq_core import Inputs, PixelUQError, Settings
from uq_core.raster.valid_mask import Coverage, packed_tiles
from uq_core.raster.windows import Window

SIDE = 90
ROWS, COLUMNS = np.indices((SIDE, SIDE))


def points(truth, count, seed=0):
    chosen = np.random.default_rng(seed).choice(truth.size, count, replace=False)
    rows, columns = np.unravel_index(chosen, truth.shape)
    wkt = (
        f"POINT ({files.WEST + 10 * x + 5} {files.NORTH - 10 * y - 5})"
        for y, x in zip(rows, columns)
    )
    geometries = tuple(bytes(ogr.CreateGeometryFromWkt(one).ExportToWkb()) for one in wkt)
    return uq_core.Shapes(geometries, values=tuple(truth[rows, columns].tolist()), field="class")


def classified(folder, name, image, categories, **options):
    path = folder / f"{name}_category.tif"
    source = files.write(folder / f"{name}.tif", np.float32(image), **options)
    uq_core.classify(source, {"CATEGORY": path}, Settings(categories, 30, 1000, starts=2))
    return path


def named(result, folder, reference, layers=("CATEGORY", "PROBABILITIES", "STD"), **options):
    paths = {name: folder / f"named_{name}.tif" for name in layers}
    outcome = uq_core.name_classes(result, paths, reference=reference, **options)
    return outcome, {name: files.read(path) for name, path in paths.items()}


@pytest.fixture(scope="module")
def stripes(tmp_path_factory):
    """Three clear categories, of which 100%, 70% and none is class 1."""
    folder, random = tmp_path_factory.mktemp("stripes"), np.random.default_rng(0)
    stripe = COLUMNS // 30
    truth = 1 + (random.random(stripe.shape) >= np.array([1, 0.7, 0])[stripe])
    return classified(folder, "image", 10 * stripe + random.normal(size=(2, SIDE, SIDE)), 3), truth


def test_a_category_is_shared_among_the_classes_and_few_labels_show_as_spread(stripes, tmp_path):
    result, truth = stripes
    spreads = []
    for count in (60, 1500):
        outcome, found = named(result, tmp_path, points(truth, count), neighbours=0)
        spreads.append(found["STD"][:, 30:60].mean())
        # The standard error of a share, from a third of the points.
        assert spreads[-1] == pytest.approx(np.sqrt(0.7 * 0.3 / (count / 3)), rel=0.35)
    first = found["PROBABILITIES"][0]
    np.testing.assert_allclose(
        [first[:, at : at + 30].mean() for at in (0, 30, 60)], [1, 0.7, 0], atol=0.04
    )
    assert outcome["HELD_OUT_AGREEMENT"] == pytest.approx(0.9, abs=0.025)
    assert uq_core.inspect(outcome["STD"], 45, 45).draws.shape == (2, 30)


def test_within_a_category_a_pixel_leans_to_the_class_that_it_resembles(tmp_path):
    """Two classes lie two deviations apart in one category, and a third has the other."""
    random = np.random.default_rng(0)
    truth = np.where(COLUMNS < 60, random.integers(1, 3, (SIDE, SIDE)), 3)
    image = random.normal(size=(2, SIDE, SIDE))
    image[0] += np.array([0, -1, 1, 20])[truth]
    _, found = named(classified(tmp_path, "image", image, 2), tmp_path, points(truth, 600))
    error = found["PROBABILITIES"][1] - expit(2 * image[0])
    assert np.abs(error[:, :60]).mean() < 0.06
    assert (found["CATEGORY"][:, 60:] == 3).all()


def test_neighbours_are_chosen_where_the_labels_bear_them_out(tmp_path):
    random = np.random.default_rng(0)
    for truth, gain in ((1 + COLUMNS // 45, 0.08), (random.integers(1, 3, (SIDE, SIDE)), -0.005)):
        result = classified(tmp_path, "image", 1.6 * truth + random.normal(size=(2, SIDE, SIDE)), 2)
        alone, chosen = (
            named(result, tmp_path, points(truth, 300), neighbours=one)[1]["CATEGORY"]
            for one in (0, 3)
        )
        assert np.mean(chosen == truth) > np.mean(alone == truth) + gain


def test_a_huge_polygon_cannot_erase_a_small_class(tmp_path):
    random = np.random.default_rng(0)
    truth = np.where(COLUMNS < 60, 0, np.where(ROWS < 75, 1, 2))
    truth[(truth == 0) & (random.random(truth.shape) < 0.03)] = 2
    result = classified(tmp_path, "image", 10 * truth + random.normal(size=(2, SIDE, SIDE)), 3)
    boxes = [
        files.box(0, 0, 60, 90),
        files.box(65, 5, 6, 6),
        files.box(63, 78, 4, 4),
        files.box(75, 78, 4, 4),
    ]
    outcome, found = named(
        result, tmp_path, files.shapes(boxes, ["forest", "field", "water", "water"])
    )
    names = np.array(["", *outcome.model.legend.names])[found["CATEGORY"]]
    assert [set(names[part].ravel()) for part in (np.s_[80:, 65:], np.s_[:70, 65:])] == [
        {"water"},
        {"field"},
    ]
    assert np.mean(names[:, :55] == "forest") > 0.95


def test_an_edited_map_and_a_single_class_are_refused(stripes, tmp_path):
    result, truth = stripes
    with pytest.raises(PixelUQError, match="only one class"):
        named(result, tmp_path, points(np.ones_like(truth), 20))
    edited = shutil.copytree(result.parent, tmp_path / "copy") / result.name
    dataset = gdal.Open(str(edited), gdal.GA_Update)
    dataset.GetRasterBand(1).WriteArray(np.uint8([[3]]), 2, 2)
    del dataset
    with pytest.raises(PixelUQError, match="has been edited"):
        uq_core.name_classes(edited, {"CATEGORY": tmp_path / "n.tif"}, "a, b, c")


def test_the_map_without_the_added_source_is_named_with_its_run(town, tmp_path):
    outputs = {"BASE_CATEGORY": tmp_path / "b.tif"}
    with pytest.raises(PixelUQError, match="the map without the added source"):
        uq_core.name_classes(town["BASE_CATEGORY"], outputs, "a, b, b")
    uq_core.name_classes(town["CATEGORY"], outputs, "a, b, b")
    assert (
        np.mean(files.read(tmp_path / "b.tif") == np.minimum(files.read(town["BASE_CATEGORY"]), 2))
        > 0.999
    )


class Pair:
    """Four classes. The photo tells left from right, and a coarser height top from bottom.

    The height has a gap, and the photo's result leaves out a cloud that its file does not declare.
    """

    GAP, CLOUD = np.s_[10:30, 10:30], np.s_[60:80, 60:80]

    def __init__(self, folder):
        random = np.random.default_rng(0)
        self.truth = 1 + (COLUMNS >= 44) + 2 * (ROWS >= 44)
        photo = np.float32(8 * (COLUMNS >= 44) + random.normal(size=(2, SIDE, SIDE)))
        height = np.float32(8 * (ROWS >= 44)[::2, ::2] + random.normal(size=(45, 45)))
        height[5:15, 5:15], photo[(slice(None), *self.CLOUD)] = np.nan, 0
        cloud = np.zeros((SIDE, SIDE), np.uint8)
        cloud[self.CLOUD] = 9
        self.photo = files.write(folder / "photo.tif", photo)
        quality = files.write(folder / "scl.tif", cloud)
        self.first = folder / "photo_category.tif"
        inputs = Inputs(self.photo, mask_raster=quality, mask_values=[9], detect_fill=False)
        uq_core.classify(inputs, {"CATEGORY": self.first}, Settings(2, 24, 1000))
        self.height = files.write(
            folder / "height.tif", height, (files.WEST, 20, 0, files.NORTH, 0, -20)
        )
        self.second = folder / "height_category.tif"
        uq_core.classify(self.height, {"CATEGORY": self.second}, Settings(2, 10, 1000))
        layers = ("CATEGORY", "PROBABILITIES", "KL", "BASE_CATEGORY", "DIAGNOSTICS")
        self.outcome, self.found = named(
            self.first,
            folder,
            points(self.truth, 400),
            layers,
            more_results=[self.second],
            neighbours=0,
        )


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    return Pair(tmp_path_factory.mktemp("pair"))


def test_fusion_knows_what_neither_sensor_does_and_either_answers_alone(pair):
    category, probabilities = pair.found["CATEGORY"], pair.found["PROBABILITIES"]
    both = np.ones(category.shape, bool)
    both[pair.GAP] = both[pair.CLOUD] = False
    assert category.all()
    assert (
        np.mean(category[both] == pair.truth[both])
        > 0.98
        > 0.6
        > np.mean(pair.found["BASE_CATEGORY"][both] == pair.truth[both])
    )
    assert probabilities.max(axis=0)[both].mean() > 0.93
    assert np.median(pair.found["KL"][both]) > 3
    # One sensor leaves two classes open, and says so.
    for part, possible in ((pair.GAP, [0, 2]), (pair.CLOUD, [2, 3])):
        here = probabilities[(slice(None), *part)]
        assert here[possible].sum(axis=0).mean() > 0.93
        assert here.max(axis=0).mean() < 0.75


def test_the_map_from_the_first_sensor_alone_has_its_gaps(pair):
    gap = np.zeros((SIDE, SIDE), bool)
    gap[pair.CLOUD] = True
    np.testing.assert_array_equal(pair.found["BASE_CATEGORY"] == 0, gap)
    rows = uq_core.areas(pair.outcome["BASE_CATEGORY"], exact=True)["TABLE"].records()
    assert sum(row["pixels"] for row in rows) == np.sum(~gap)
    assert all(row["confident_ha"] is not None for row in rows)
    assert "“photo.tif” has no data here" in uq_core.inspect(pair.outcome["KL"], 70, 70).verdict()


def test_a_supervised_map_is_not_named_by_its_own_training(stripes, tmp_path):
    result, truth = stripes
    training, path = points(truth, 60), tmp_path / "supervised.tif"
    uq_core.supervised_classify(result.with_name("image.tif"), training, {"CATEGORY": path})
    with pytest.raises(PixelUQError, match="trained “supervised.tif”"):
        named(path, tmp_path, training)
    assert named(path, tmp_path, points(truth, 300, seed=1))[0]["AGREEMENT"] > 0.8


def test_a_fused_result_stands_without_the_results_that_it_was_made_from(pair, tmp_path):
    folder = shutil.copytree(
        pair.first.parent,
        tmp_path / "moved",
        ignore=shutil.ignore_patterns("*_category.tif", "scl*"),
    )
    for column, row in ((20, 20), (70, 70), (50, 5)):
        pixel = uq_core.inspect(folder / "named_KL.tif", column, row)
        np.testing.assert_allclose(
            pixel.draws.mean(axis=1), pair.found["PROBABILITIES"][:, row, column], atol=1e-4
        )
    assert pixel.without.shape == (4, 24) and "changed by “height.tif”" in pixel.verdict()
    again = uq_core.name_classes(
        folder / "named_KL.tif",
        {"CATEGORY": folder / "again.tif", "REPORT": folder / "r.html"},
        "a,b,c,d",
    )
    np.testing.assert_array_equal(files.read(again["CATEGORY"]), pair.found["CATEGORY"])
    assert not re.search(r"> *nan", (folder / "r.html").read_text("utf-8"))


def test_apply_takes_the_same_sources_and_their_gaps(pair, tmp_path):
    inputs = Inputs(pair.photo, added=[pair.height], detect_fill=False)
    path = uq_core.apply(pair.outcome["CATEGORY"], inputs, {"PROBABILITIES": tmp_path / "p.tif"})[
        "PROBABILITIES"
    ]
    np.testing.assert_array_equal(files.read(path)[:, :55], pair.found["PROBABILITIES"][:, :55])
    assert np.isnan(uq_core.inspect(path, 20, 20, uq_core.Whereabouts(inputs.rasters)).values[-1])


def test_fusion_needs_a_reference_and_different_runs(pair, tmp_path):
    outputs = {"CATEGORY": tmp_path / "c.tif"}
    with pytest.raises(PixelUQError, match="MORE_RESULTS needs a reference"):
        uq_core.name_classes(pair.first, outputs, "a, b", more_results=[pair.second])
    with pytest.raises(PixelUQError, match="given twice"):
        uq_core.name_classes(
            pair.first, outputs, reference=points(pair.truth, 50), more_results=[pair.first]
        )


def test_coverage_gives_back_any_window():
    random, bounds = np.random.default_rng(0), Window(0, 0, 600, 530)
    valid = random.random(bounds.shape) < 0.5
    valid[:256, :256], valid[256:512, 256:512] = True, False
    coverage = Coverage.of(bounds, packed_tiles(bounds, valid))
    for _ in range(30):
        window = Window(
            *random.integers(0, 520, 2).tolist(), *random.integers(1, 400, 2).tolist()
        ).within(bounds)
        np.testing.assert_array_equal(coverage.read(window), valid[window.slices_in(bounds)])


def test_a_stratified_sample_names_by_its_weights(stripes, tmp_path):
    """Class 2 was sampled four times as densely, which its weights undo."""
    result, truth = stripes
    sample = points(truth, 4000)
    kept = [index for index, code in enumerate(sample.values) if code == 2 or index % 4 == 0]
    codes = tuple(sample.values[index] for index in kept)
    columns = ("stratum", codes), ("weight", tuple(8.0 if code == 1 else 2.0 for code in codes))
    sample = replace(
        sample,
        geometries=tuple(sample.geometries[one] for one in kept),
        values=codes,
        columns=columns,
    )
    outcome, found = named(result, tmp_path, sample, neighbours=0)
    assert found["PROBABILITIES"][0, :, 30:60].mean() == pytest.approx(0.7, abs=0.04)
    assert outcome["HELD_OUT_AGREEMENT"] == pytest.approx(0.9, abs=0.025)


def test_a_fusion_has_the_most_members_in_either_order(stripes, tmp_path):
    result, truth = stripes
    imported, other = tmp_path / "imported.tif", np.where(truth == 1, 0.7, 0.3)
    probabilities = files.write(tmp_path / "p.tif", np.float32([other, 1 - other]))
    uq_core.import_probabilities(probabilities, {"CATEGORY": imported}, names="a, b")
    (first, one), (second, two) = (
        named(a, tmp_path, points(truth, 200), more_results=[b])
        for a, b in ((result, imported), (imported, result))
    )
    assert first.model.predictor.ensemble.size == second.model.predictor.ensemble.size == 30
    assert first.model.members == second.model.members
    for name in ("PROBABILITIES", "STD"):
        np.testing.assert_allclose(one[name], two[name], atol=0.02)


def test_both_reports_say_that_the_folds_also_tuned_the_map(stripes, tmp_path):
    result, truth = stripes
    labels, outputs = points(truth, 60), {"REPORT": tmp_path / "r.html"}
    for job in (
        lambda: uq_core.name_classes(result, outputs, reference=labels),
        lambda: uq_core.supervised_classify(result.with_name("image.tif"), labels, outputs),
    ):
        job()
        assert "flatters it a little" in outputs["REPORT"].read_text("utf-8")


@pytest.mark.parametrize("kind", ["imported", "categories", "typed", "supervised"])
def test_a_class_that_the_reference_missed_is_no_sure_neighbour(kind, tmp_path):
    names, lake = np.array(["forest", "grass", "water"]), (ROWS < 12) & (COLUMNS < 12)
    truth, random = np.where(lake, 2, COLUMNS >= 80), np.random.default_rng(0)
    image = np.array([0, 6, -30])[truth] + random.normal(size=(2, SIDE, SIDE))
    result = classified(tmp_path, "image", image, 3)
    if kind == "imported":
        odds = np.float32(0.01 + 0.97 * (truth == np.arange(3)[:, None, None]))
        source, result = files.write(tmp_path / "p.tif", odds), tmp_path / "i.tif"
        uq_core.import_probabilities(source, {"CATEGORY": result}, names=list(names))
    elif kind == "typed":
        typed = [names[truth[files.read(result) == one][0]] for one in (1, 2, 3)]
        result = uq_core.name_classes(result, {"CATEGORY": tmp_path / "t.tif"}, typed)["CATEGORY"]
    elif kind == "supervised":
        training, outputs = points(names[truth], 500, seed=1), {"CATEGORY": tmp_path / "s.tif"}
        result = uq_core.supervised_classify(tmp_path / "image.tif", training, outputs)["CATEGORY"]
    reference, log = points(names[truth], 300), Log()
    kept = [pair for pair in zip(reference.geometries, reference.values) if pair[1] != "water"]
    reference = replace(reference, **dict(zip(("geometries", "values"), zip(*kept))))
    layers = "CATEGORY", "PROBABILITIES"
    outcome, found = named(result, tmp_path, reference, layers, runtime=uq_core.Runtime(log))
    legend = outcome.model.legend
    mapped = np.array(legend.names)[np.searchsorted(legend.codes, found["CATEGORY"])]
    assert np.mean(mapped[~lake] == names[truth][~lake]) > 0.99
    if kind == "categories":
        assert found["PROBABILITIES"].max(axis=0)[:10, :10].max() < 0.8
    else:
        assert (mapped[:10, :10] == "water").all() and "The reference has no water" in log.text
