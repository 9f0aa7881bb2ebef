"""The raster that is given is the map that is measured, sampled and trusted."""

import os
from dataclasses import replace

import numpy as np
import pytest
from support import Log, files
from support.samples import column, edit, labelled, pixels_of
from support.scenes import quick

import uq_core
from uq_core import PixelUQError, Raster, Settings
from uq_core.mapping.totals import Checksum
from uq_core.raster.windows import Block, Window
from uq_core.results.finding import ResultSource
from uq_core.results.locator import LOCATOR_FORMAT
from uq_core.results.open_map import open_map
from uq_core.results.result import Result
from uq_core.results.workspace import running


def counts(table):
    return {row["category"]: row["pixels"] for row in table.records() if row["pixels"]}


def counted(codes, nodata=0):
    return dict(
        zip(*(one.tolist() for one in np.unique(codes[codes != nodata], return_counts=True)))
    )


@pytest.mark.parametrize("name", ["CATEGORY", "BASE_CATEGORY"])
def test_a_results_areas_take_neither_its_model_nor_its_sources(name, own_town):
    everywhere = files.shapes([files.box(0, 0, 60, 48)])
    by_model = uq_core.areas(own_town[name], everywhere)["TABLE"]
    os.remove(own_town.photo)
    table = uq_core.areas(own_town[name])["TABLE"]
    assert counts(table) == counted(files.read(own_town[name]))
    for field in ("area_ha", "confident_ha"):
        assert column(table, field) == pytest.approx(column(by_model, field))


def test_an_edited_map_is_measured_and_sampled_as_it_is(own_town):
    path = own_town["CATEGORY"]
    before = uq_core.areas(path)["TABLE"].records()
    edit(path, np.full((10, 10), 3), 8, 20)
    edit(path, np.full((2, 5), 9), 8, 40)
    table, codes = uq_core.areas(path)["TABLE"], files.read(path)
    assert counts(table) == counted(codes)
    assert column(table, "confident_ha")[2:] == pytest.approx([before[2]["confident_ha"], 0])
    for strategy in range(3):
        sample = uq_core.review_points(path, 200, strategy)["OUTPUT"]
        assert column(sample, "category") == codes[pixels_of(sample)].tolist()
    assert sum(column(sample, "weight")) == pytest.approx(2879)


def test_a_map_whose_nodata_was_edited_is_a_plain_map(own_town):
    edit(own_town["CATEGORY"], np.zeros((9, 9)), 8, 20)
    log = Log()
    table = uq_core.areas(own_town["CATEGORY"], runtime=log.runtime)["TABLE"]
    assert counts(table) == counted(files.read(own_town["CATEGORY"]))
    assert column(table, "confident_ha") == [None] * 3
    assert "Only the map's classes are used" in log.warnings[0]


@pytest.mark.parametrize("codes", [[[3]], [[0]]], ids=["class", "nodata"])
def test_the_trusted_map_refuses_one_edited_pixel(codes, own_town, tmp_path):
    edit(own_town["CATEGORY"], codes, 8, 20)
    with pytest.raises(PixelUQError, match="would lose the edits"):
        uq_core.trusted_map(own_town["CATEGORY"], {"OUTPUT": tmp_path / "t.tif"})


def test_a_result_without_a_census_as_in_format_1_is_measured_by_its_model(own_town, tmp_path):
    path, outputs = own_town["CATEGORY"], {"OUTPUT": tmp_path / "t.tif"}
    confident = column(uq_core.areas(path)["TABLE"], "confident_ha")
    sample = uq_core.review_points(path, 200, 2)["OUTPUT"]
    locator = replace(Result(Raster(path)).locator, checksum="", census=None)
    dataset = files.gdal.Open(path, files.gdal.GA_Update)
    dataset.SetMetadataItem("LOCATOR", LOCATOR_FORMAT.dumps(locator), "PIXELUQ")
    del dataset
    assert column(uq_core.areas(path)["TABLE"], "confident_ha") == pytest.approx(confident)
    assert uq_core.review_points(path, 200, 2)["OUTPUT"].points == sample.points
    assert uq_core.trusted_map(path, outputs)["TRUSTED_SHARE"] > 0.5
    edit(path, [[3]], 8, 20)
    with pytest.raises(PixelUQError, match="would lose the edits"):
        uq_core.trusted_map(path, outputs)


def test_the_trusted_part_of_the_map_without_the_added_source(town, tmp_path):
    uq_core.trusted_map(town["BASE_CATEGORY"], {"OUTPUT": tmp_path / "t.tif"})
    kept, base = files.read(tmp_path / "t.tif"), files.read(town["BASE_CATEGORY"])
    np.testing.assert_array_equal(kept[kept > 0], base[kept > 0])
    confident = column(uq_core.areas(town["BASE_CATEGORY"])["TABLE"], "confident_ha")
    everywhere = files.shapes([files.box(0, 0, 60, 48)])
    table = uq_core.areas(tmp_path / "t.tif", everywhere)["TABLE"]
    assert column(table, "area_ha") == column(table, "confident_ha") == pytest.approx(confident)


@pytest.mark.parametrize(
    ("kind", "codes", "nodata"),
    [
        ("u1", [0, 7, 200], 255),
        ("i2", [-5, 0, 311], -9999),
        ("f4", [1, 2, 3], -1),
        ("i4", [3, 10**5, 10**9], 0),
    ],
)
def test_a_mosaic_of_another_tools_tiles(kind, codes, nodata, tmp_path):
    image = np.random.default_rng(0).choice([*codes, nodata], (300, 40)).astype(kind)
    east = (files.WEST + 200, *files.TRANSFORM[1:])
    tiles = [
        files.write(tmp_path / "a.tif", image[:, :20], nodata=nodata),
        files.write(tmp_path / "b.tif", image[:, 20:], east, nodata=nodata),
    ]
    mosaic = files.gdal.BuildVRT(str(tmp_path / "m.vrt"), tiles)
    if kind == "u1":
        mosaic.GetRasterBand(1).SetCategoryNames(["sea", *[""] * 6, "ice"])
    del mosaic
    table = uq_core.areas(tmp_path / "m.vrt")["TABLE"]
    assert counts(table) == counted(image, nodata)
    assert kind != "u1" or column(table, "name") == ["sea", "ice", "Class 200"]
    zoned = uq_core.areas(tmp_path / "m.vrt", files.shapes([files.box(5, 250, 30, 20)]))["TABLE"]
    assert counts(zoned) == counted(image[250:270, 5:35], nodata)
    sample = uq_core.review_points(tmp_path / "m.vrt", 30, 2)["OUTPUT"]
    assert column(sample, "category") == image[pixels_of(sample)].tolist()
    with pytest.raises(PixelUQError, match="set STRATEGY to a random sample"):
        uq_core.review_points(tmp_path / "m.vrt")


def test_the_checksum_tells_swapped_pixels_and_ignores_the_windows():
    def checksum(image, windows):
        total = Checksum()
        for window in windows:
            part = image[window.slices_in(bounds)]
            block = Block(window, part >= 0, part[part >= 0][None])
            total.add(block, block.values[0])
        return str(total)

    bounds, image = Window(0, 0, 30, 20), np.random.default_rng(0).integers(-1, 4, (20, 30))
    assert checksum(image, [bounds]) == checksum(image, bounds.tiles(7, 3)[::-1])
    changed = image, image[::-1], image[:, ::-1], np.maximum(image, 0)
    assert len({checksum(one, [bounds]) for one in changed}) == 4


@pytest.fixture(scope="module")
def blurred(tmp_path_factory):
    """Two classes that overlap, on several windows: the folder of their run, and the truth."""
    folder, stream = tmp_path_factory.mktemp("blurred"), np.random.default_rng(0)
    truth = np.tile(np.repeat([0, 1], [140, 160]), (520, 1))
    image = (2.4 * truth + stream.normal(size=(2, 520, 300))).astype("f4")
    found = quick(
        files.write(folder / "a.tif", image),
        folder,
        settings=Settings(2, 4),
        outputs=("CATEGORY", "DIAGNOSTICS"),
    )
    return folder, found, truth + 1


def test_a_sample_by_doubt_runs_the_model_at_few_pixels_and_weighs_them_right(blurred, monkeypatch):
    folder, found, _ = blurred
    read, mapped = ResultSource.read, []

    def counting(*arguments):
        reading = read(*arguments)
        mapped.append(reading.block.count)
        return reading

    monkeypatch.setattr(ResultSource, "read", counting)
    log = Log()
    sample = uq_core.review_points(folder / "out_category.tif", 400, 2, runtime=log.runtime)[
        "OUTPUT"
    ]
    assert 400 < sum(mapped) < 4000
    assert "expect a 95% interval" in log.text
    confidence = found["DIAGNOSTICS"][0]
    np.testing.assert_allclose(
        column(sample, "confidence"), confidence[pixels_of(sample)], atol=1e-4
    )
    assert len(set(sample.points)) == 400
    assert np.mean(column(sample, "confidence")) < confidence.mean() - 0.02
    weighted = np.average(column(sample, "confidence"), weights=column(sample, "weight"))
    assert weighted == pytest.approx(confidence.mean(), abs=0.004)
    sizes = np.bincount(column(sample, "category"), column(sample, "weight"))
    np.testing.assert_allclose(sizes, np.bincount(found["CATEGORY"].ravel()))
    assert abs(np.corrcoef(column(sample, "point"), column(sample, "stratum"))[0, 1]) < 0.15
    assert (
        uq_core.review_points(folder / "out_diagnostics.tif", 400, 2)["OUTPUT"].rows == sample.rows
    )


def test_a_sample_chooses_the_threshold_of_the_trusted_map(blurred, tmp_path):
    folder, found, truth = blurred
    path, outputs, log = folder / "out_category.tif", {"OUTPUT": tmp_path / "t.tif"}, Log()
    sample = labelled(uq_core.review_points(path, 1000, 2)["OUTPUT"], truth)
    outcome = uq_core.trusted_map(
        path, outputs, runtime=log.runtime, sample=sample, min_accuracy=0.97
    )
    kept = files.read(tmp_path / "t.tif")
    assert np.mean(found["CATEGORY"] == truth) < 0.97 <= np.mean((kept == truth)[kept > 0])
    assert outcome["TRUSTED_SHARE"] == pytest.approx(np.mean(kept > 0), abs=1e-4)
    assert outcome["TRUSTED_SHARE"] > 0.85
    assert f"Category 2 {np.sum(kept == 2) / np.sum(found['CATEGORY'] == 2):.0%}" in log.text
    with pytest.raises(PixelUQError, match="Lower MIN_ACCURACY to 0.9"):
        uq_core.trusted_map(path, outputs, sample=sample, min_accuracy=0.999)


@pytest.mark.parametrize("shift", [0, 20])
def test_a_doubtful_patch_is_found_on_a_windows_seam_too(shift, tmp_path):
    image = np.zeros((2, 512, 60), "f4")
    image[:, :, 30:], image[:, 254:258, 5:25] = 12, 6
    image += np.random.default_rng(0).normal(size=image.shape) * np.where(image == 6, 0.02, 1)
    quick(
        files.write(tmp_path / "a.tif", np.roll(image, shift, 1)), tmp_path, settings=Settings(2, 6)
    )
    rows, columns = pixels_of(uq_core.review_points(tmp_path / "out_entropy.tif", 3)["OUTPUT"])
    assert rows[0] - shift in (255, 256)
    assert 6 <= columns[0] < 24


def test_many_uncertain_places_keep_their_distance_and_hear_cancel(blurred):
    from scipy.spatial import cKDTree

    log = Log()
    table = uq_core.review_points(blurred[0] / "out_category.tif", 3000, runtime=log.runtime)[
        "OUTPUT"
    ]
    places = np.column_stack(pixels_of(table))
    assert len(places) == 3000
    assert cKDTree(places).query(places, 2)[0][:, 1].min() >= np.sqrt(520 * 300 / 3000) / 3
    assert len(set(log.fractions)) > 30


def imported(town, path):
    uq_core.import_probabilities(town["PROBABILITIES"], path)


def with_neighbours(town, path):
    uq_core.name_classes(town["CATEGORY"], path, "a, b, c", neighbours=2)


@pytest.mark.parametrize("make", [imported, with_neighbours])
def test_points_agree_with_the_rasters_of_other_kinds_of_result(make, town, tmp_path):
    paths = {name: tmp_path / f"{name}.tif" for name in ("CATEGORY", "ENTROPY")}
    make(town, paths)
    for strategy in range(3):
        sample = uq_core.review_points(paths["CATEGORY"], 90, strategy)["OUTPUT"]
        for name, path in paths.items():
            stored = files.read(path)[pixels_of(sample)]
            np.testing.assert_allclose(column(sample, name.lower()), stored, atol=2e-4)
    trusted = uq_core.trusted_map(paths["CATEGORY"], {"OUTPUT": tmp_path / "t.tif"})
    table = uq_core.areas(paths["CATEGORY"])["TABLE"]
    confident = sum(column(table, "confident_ha")) / sum(column(table, "area_ha"))
    assert trusted["TRUSTED_SHARE"] == pytest.approx(confident)


def opened(raster, **options):
    with running(uq_core.Runtime(), {}) as job:
        used = open_map(job, raster, uq_core.Whereabouts(), job.progress, **options)
        return used, used.census(job.progress, by_doubt=False)


def test_a_band_of_any_raster_opens_as_classes_or_as_a_quantity(tmp_path):
    stream = np.random.default_rng(0)
    codes, heights = stream.integers(1, 4, (300, 40)), stream.gamma(2, 5, (300, 40))
    path = files.write(tmp_path / "a.tif", np.float32([heights, codes]))
    with pytest.raises(PixelUQError, match="give its number as BAND"):
        opened(path)
    classes, census = opened(path, band=2, continuous=None)
    assert classes.legend.codes == (1, 2, 3)
    assert census.pixels.ravel().tolist() == np.bincount(codes.ravel())[1:].tolist()
    quantity, census = opened(path, band=1, continuous=None)
    found = quantity.subject.low, quantity.subject.high, quantity.subject.deviation
    assert found == pytest.approx((heights.min(), heights.max(), heights.std()))
    assert census.pixels.sum() == heights.size
    assert opened(path, band=2, continuous=True)[0].subject.continuous
