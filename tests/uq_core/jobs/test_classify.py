import re
from html import escape

import numpy as np
import pytest
from osgeo import gdal
from sklearn.metrics import normalized_mutual_info_score
from support import Log, correlation, files, matched_share
from support.scenes import QUICK, quick, town_arrays

import uq_core
from uq_core import Inputs, Settings

FOUR = ("CATEGORY", "ENTROPY", "STD", "KL")


def test_rasters_are_tiled_compressed_described_and_share_their_nodata(town):
    for name, bands in {
        "CATEGORY": 1,
        "ENTROPY": 1,
        "STD": 1,
        "KL": 1,
        "PROBABILITIES": 3,
        "DIAGNOSTICS": 4,
    }.items():
        dataset = gdal.Open(town[name])
        band = dataset.GetRasterBand(bands)
        assert dataset.RasterCount == bands
        assert dataset.GetMetadataItem("COMPRESSION", "IMAGE_STRUCTURE") == "DEFLATE"
        assert band.GetBlockSize() == [256, 256]
        assert band.GetDescription()
        assert band.DataType == (gdal.GDT_Byte if name == "CATEGORY" else gdal.GDT_Float32)
        assert np.argwhere(band.GetMaskBand().ReadAsArray() == 0).tolist() == [[7, 5]]


def test_the_numbers_are_those_of_the_rasters(town):
    confidence, _, _, novelty = files.read(town["DIAGNOSTICS"])
    assert town.outcome["VALID_PIXELS"] == 2879
    confident = ((confidence >= 0.9) & (novelty <= 0.999)).sum()
    assert town.outcome["CONFIDENT_SHARE"] == pytest.approx(confident / 2879, abs=1e-8)
    assert town.outcome["MEAN_KL"] == pytest.approx(np.nanmean(files.read(town["KL"])))


def test_files_and_arrays_give_the_same_rasters(town):
    arrays = uq_core.classify_arrays(town.colours, town.heights, Settings(3, 40))
    for name in FOUR:
        np.testing.assert_array_equal(arrays[name], files.read(town[name]))


def test_the_bar_moves_through_every_stage_and_the_log_is_short(town, tmp_path):
    log = Log()
    uq_core.classify(town.inputs, {"CATEGORY": tmp_path / "c.tif"}, Settings(3, 100), log.runtime)
    assert log.fractions[-1] == pytest.approx(1)
    assert -1e-9 < np.diff(log.fractions).min() <= np.diff(log.fractions).max() < 0.2
    assert [stage.split()[0] for stage in log.stages] == [
        "Reading",
        "Fitting",
        "Fitting",
        "Mapping…",
    ]
    assert len(log.lines) == 8
    for phrase in (
        "Pixels used: 2,879 of 2,880",
        "Fits converged: 100 of 100",
        "Mapping with all 100 replicates",
        "Confident",
        "agreement, not accuracy",
        "changed the category",
    ):
        assert phrase in log.text


def test_a_large_result_has_overviews_and_no_seams(tmp_path):
    photo = np.tile(town_arrays(shape=(50, 60))[0], (1, 12, 36))
    result = quick(files.write(tmp_path / "a.tif", photo), tmp_path)
    np.testing.assert_array_equal(result["ENTROPY"], np.tile(result["ENTROPY"][:50, :60], (12, 36)))
    dataset = gdal.Open(str(tmp_path / "out_entropy.tif"))
    assert dataset.GetRasterBand(1).GetOverviewCount() == 3
    for level, step in enumerate((2, 4, 8)):
        overview = dataset.GetRasterBand(1).GetOverview(level).ReadAsArray()
        np.testing.assert_array_equal(overview, result["ENTROPY"][::step, ::step])


def test_the_report_is_self_contained_and_has_every_section(town):
    html = (town.folder / "report.html").read_text("utf-8")
    titles = re.findall("<h2>(.*?)</h2>", html)
    assert titles[:4] == [
        "Area by category",
        "Accuracy",
        "What was left out",
        "How firm the map is",
    ]
    assert {
        "Entropy",
        "Telling pixels",
        "Each category",
        "From without to with",
        "Settings",
    } <= set(titles)
    changed = np.sum(files.read(town["CATEGORY"]) != files.read(town["BASE_CATEGORY"])) / 2879
    assert f"<b>{changed:.0%}</b> of the map changed" in html
    assert f"<b>{town.outcome['CONFIDENT_SHARE']:.0%}</b> of the area is confident" in html
    assert f"<td>{town.colours[0][files.read(town['CATEGORY']) == 3].mean():.0f}</td>" in html
    assert "<td>REPLICATES</td><td>40</td>" in html
    assert not re.search(r'improve|<script|(src|href)="(?!data:)', html)


def test_the_report_does_not_grow_with_the_scene_and_keeps_names_as_text(tmp_path):
    sizes = []
    for side in (800, 1600):
        image = files.write(
            tmp_path / "a.tif", town_arrays(shape=(side, side))[0], names=["<i>$x$</i>"]
        )
        uq_core.classify(uq_core.Raster(image, "<script>&"), {"REPORT": tmp_path / "r.html"}, QUICK)
        html = (tmp_path / "r.html").read_text("utf-8")
        sizes.append(len(html))
        assert "&lt;script&gt;&amp;" in html
        assert not re.search("<script|<i>", html)
    assert sizes[1] < 1.15 * sizes[0]


@pytest.fixture(scope="module")
def suburb(data, tmp_path_factory):
    inputs = Inputs(data / "pairs/suburb/optical.tif", added=data / "pairs/suburb/lidar_height.tif")
    return inputs, quick(
        inputs, tmp_path_factory.mktemp("suburb"), None, Settings(), (*FOUR, "BASE_CATEGORY")
    )


def test_lidar_brings_the_suburb_closer_to_its_lidar_classes(suburb, data):
    labels = files.read(data / "pairs/suburb_raw/lidar_class_50cm.tif")
    nearest = ((np.arange(250) + 0.5) * 0.4).astype(int)
    without, with_lidar = (
        normalized_mutual_info_score(
            labels[np.ix_(nearest, nearest)].ravel(), suburb[1][name].ravel()
        )
        for name in ("BASE_CATEGORY", "CATEGORY")
    )
    assert with_lidar > max(0.47, without + 0.1)


@pytest.mark.parametrize("change", ["seed", "unit"])
def test_the_suburb_depends_on_neither_seed_nor_unit(change, suburb, tmp_path):
    inputs, first = suburb
    if change == "unit":
        millimetres = files.translate(
            tmp_path / "mm.tif", inputs.added[0], scaleParams=[[0, 1, 52_000, 53_000]]
        )
        inputs = Inputs(inputs.image, added=millimetres)
    second = quick(inputs, tmp_path, None, Settings(seed=int(change == "seed")), FOUR)
    assert matched_share(first["CATEGORY"], second["CATEGORY"]) > 0.95
    for name in FOUR[1:]:
        assert correlation(first[name], second[name]) > 0.9, name


def test_the_report_has_north_up(town, tmp_path):
    photos = []
    for image, transform in (
        (town.colours, files.TRANSFORM),
        (town.colours[:, ::-1], (0, 10, 0, 0, 0, 10)),
    ):
        uq_core.classify(
            files.write(tmp_path / "a.tif", image, transform),
            {"REPORT": tmp_path / "r.html"},
            QUICK,
        )
        html = (tmp_path / "r.html").read_text("utf-8")
        photos.append(re.search('The scene and its map.*?<img src="(.*?)"', html)[1])
    assert photos[0] == photos[1]


def test_the_report_says_what_was_left_out_as_fill(town, tmp_path):
    path = files.write(tmp_path / "a.tif", town.colours * (np.arange(60) >= 15))
    log = Log()
    uq_core.classify(path, {"REPORT": tmp_path / "r.html"}, uq_core.Settings(3, 4), log.runtime)
    html = (tmp_path / "r.html").read_text("utf-8")
    assert "nodata leave out 25%" in html
    [note] = [warning for warning in log.warnings if "fill" in warning]
    assert "“a.tif”" in note and escape(note) in html.partition("What was left out")[2]
