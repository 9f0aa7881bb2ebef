"""A VRT of one model's tiles gives what the scene mapped whole does."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from support import files
from support.samples import column, edit, labelled, pixels_of
from support.scenes import quick

import uq_core
from uq_core import PixelUQError, Raster, Settings
from uq_core.analysis.class_profiles import class_profiles_of
from uq_core.results import tiled_source
from uq_core.results.result import open_result

# Columns of three tiles. The last two overlap.
ABUTTING, OVERLAPPING = ((0, 70), (70, 150), (150, 200)), ((0, 70), (70, 170), (130, 200))


def vrt(path, tiles, **options):
    files.gdal.BuildVRT(str(path), [str(one) for one in tiles], **options).FlushCache()
    return str(path)


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    folder, stream = tmp_path_factory.mktemp("tiles"), np.random.default_rng(0)
    truth = np.kron(stream.integers(0, 2, (28, 20)), np.ones((10, 10), int))
    image = files.write(
        folder / "a.tif", np.float32(2.4 * truth + stream.normal(size=(2, 280, 200)))
    )
    quick(image, folder, settings=Settings(2, 4), outputs=("CATEGORY",))
    whole = folder / "whole.tif"
    uq_core.name_classes(folder / "out_category.tif", {"CATEGORY": whole}, "grass, wood")
    maps = {}
    for left, right in {*ABUTTING, *OVERLAPPING}:
        name = f"{left}_{right}.tif"
        part = files.translate(folder / name, image, srcWin=[left, 0, right - left, 280])
        maps[left, right] = uq_core.apply(whole, part, {"CATEGORY": folder / f"c{name}"})[
            "CATEGORY"
        ]
    return SimpleNamespace(folder=folder, whole=whole, maps=maps, truth=truth + 1)


@pytest.fixture(params=[ABUTTING, OVERLAPPING], ids=["abutting", "overlapping"])
def tiles(request, scene):
    return [scene.maps[one] for one in request.param]


def assert_alike(table, expected):
    for row, other in zip(table.records(), expected.records()):
        assert row == pytest.approx(other, rel=2e-3)


def test_a_mosaic_has_the_names_confidence_and_pixels_of_the_whole(
    scene, tiles, tmp_path, monkeypatch
):
    monkeypatch.setattr(tiled_source, "_MOST_OPEN_TILES", 2)
    path = vrt(tmp_path / "m.vrt", tiles)
    assert_alike(uq_core.areas(path)["TABLE"], uq_core.areas(scene.whole)["TABLE"])
    zones = files.shapes([files.box(62, 242, 95, 30), files.box(3, 3, 9, 9)])
    assert_alike(*(uq_core.areas(one, zones)["PARCELS"] for one in (path, scene.whole)))
    for strategy in (0, 2):
        ours, whole = (
            uq_core.review_points(one, 90, strategy)["OUTPUT"] for one in (path, scene.whole)
        )
        assert len(set(ours.points) & set(whole.points)) > 85
    pixel, expected = (uq_core.inspect(one, 160, 9) for one in (path, scene.whole))
    assert (pixel.column, pixel.values) == (160, expected.values)
    share = class_profiles_of(open_result(Raster(path))).by_code[1].share
    assert share == pytest.approx(np.mean(files.read(path) == 1))


def test_the_trusted_part_of_a_mosaic_with_a_gap(scene, tmp_path):
    path = vrt(tmp_path / "m.vrt", [scene.maps[0, 70], scene.maps[150, 200]])
    sample = labelled(uq_core.review_points(path, 400, 2)["OUTPUT"], scene.truth)
    threshold = uq_core.trusted_map(path, {"OUTPUT": tmp_path / "t.tif"}, sample=sample)[
        "THRESHOLD"
    ]
    uq_core.trusted_map(scene.whole, {"OUTPUT": tmp_path / "w.tif"}, threshold)
    expected = files.read(tmp_path / "w.tif")
    expected[:, 70:150] = 0
    assert np.mean(files.read(tmp_path / "t.tif") == expected) > 0.999
    assert column(uq_core.areas(tmp_path / "t.tif")["TABLE"], "name") == ["grass", "wood"]


def test_the_tiles_own_samples_merged_assess_the_mosaic(scene, tiles, tmp_path):
    path = vrt(tmp_path / "m.vrt", tiles)
    # The map is wrong where the tiles may overlap, so counting that twice would show.
    truth = files.read(path)
    truth[:, 130:170] = 3 - truth[:, 130:170]
    samples = [labelled(uq_core.review_points(one, 600, 2)["OUTPUT"], truth) for one in tiles]

    def merged(parts):
        rows = [row for one in parts for row in one.rows]
        return replace(parts[0], rows=rows, points=[xy for one in parts for xy in one.points])

    found = uq_core.assess(path, merged(samples))
    assert 0.76 < found["OVERALL_ACCURACY_LOW"] < 0.8 < found["OVERALL_ACCURACY_HIGH"] < 0.84
    with pytest.raises(PixelUQError, match="no sample of this map"):
        uq_core.assess(path, merged(samples[1:]))


def test_an_edited_tile_is_never_confident_where_it_was_edited(scene, tmp_path):
    edited = tmp_path / "e.tif"
    uq_core.apply(scene.whole, scene.folder / "70_150.tif", {"CATEGORY": edited})
    edit(edited, 3 - files.read(edited), 0, 0)
    path = vrt(tmp_path / "m.vrt", [scene.maps[0, 70], edited])
    sample = uq_core.review_points(path, 60, 1)["OUTPUT"]
    assert (np.array(column(sample, "confidence")) < 0.5).tolist() == (
        pixels_of(sample)[1] >= 70
    ).tolist()
    with pytest.raises(PixelUQError, match="would lose the edits"):
        uq_core.trusted_map(path, {"OUTPUT": tmp_path / "t.tif"})


@pytest.mark.parametrize("names", ["grass, wood", "wood, grass", ""])
def test_tiles_of_different_models_are_a_plain_map_only_if_their_legends_agree(
    names, scene, tmp_path
):
    quick(scene.folder / "70_150.tif", tmp_path, settings=Settings(2, 4), outputs=("CATEGORY",))
    other, first = tmp_path / "out_category.tif", scene.folder / "out_category.tif"
    if names:
        other = uq_core.name_classes(other, {"CATEGORY": tmp_path / "n.tif"}, names)["CATEGORY"]
        first = scene.maps[0, 70]
    path = vrt(tmp_path / "m.vrt", [first, other])
    if names == "grass, wood":
        rows = uq_core.areas(path)["TABLE"].records()
        assert [(row["name"], row["confident_ha"]) for row in rows] == [
            ("grass", None),
            ("wood", None),
        ]
    else:
        with pytest.raises(PixelUQError, match="different models"):
            uq_core.areas(path)


def test_a_resampled_mosaic_keeps_its_names_and_one_that_recodes_does_not(scene, tmp_path):
    path = vrt(tmp_path / "m.vrt", [scene.maps[0, 70], scene.maps[70, 150]], xRes=20, yRes=20)
    assert column(uq_core.areas(path)["TABLE"], "name") == ["grass", "wood"]
    text = (tmp_path / "m.vrt").read_text().replace("<NODATA>", "<LUT>1:2,2:1</LUT><NODATA>")
    (tmp_path / "m.vrt").write_text(text)
    assert column(uq_core.areas(path)["TABLE"], "name") == ["Class 1", "Class 2"]
