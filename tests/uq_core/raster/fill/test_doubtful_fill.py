"""Where fill and data look alike, the rule keeps the data and the log names the doubt."""

import numpy as np
import pytest
from osgeo import gdal
from support import Log, files
from support.scenes import quick, town_arrays

from uq_core import Inputs

PHOTO, HEIGHT, CLASSES = town_arrays()
ROWS, COLUMNS = np.indices(HEIGHT.shape)
WEDGE = ROWS + COLUMNS < 24


def left_out_by(added, folder, log=None, **options):
    added = files.write(folder / "h.tif", added) if isinstance(added, np.ndarray) else added
    inputs = Inputs(files.write(folder / "p.tif", PHOTO), added=added, **options)
    return quick(inputs, folder, log)["CATEGORY"] == 0


@pytest.mark.parametrize("order", [(0, 1), (1, 0), (0, 1, 2)])
def test_ground_between_trees_and_buildings_is_data_in_any_band_order(order, tmp_path):
    trees = np.kron(np.random.default_rng(0).random((12, 15)) < 0.5, np.ones((4, 4))) * ~WEDGE
    house = (abs(ROWS - 30) < 5) & (abs(COLUMNS - 30) < 5)
    tall = 5 + np.abs(HEIGHT)
    heights, log = np.float32([house * tall, trees * tall, trees * PHOTO[0]])[list(order)], Log()
    assert not left_out_by(heights, tmp_path, log).any()
    assert "ADDED_NODATA=0" in log.warnings[0]


@pytest.mark.parametrize("values", [100 + HEIGHT, -15 + HEIGHT], ids=["terrain", "decibels"])
def test_a_zero_collar_on_real_numbers_is_named_and_nodata_answers(values, tmp_path):
    log, told = Log(), Log()
    assert not left_out_by(values * ~WEDGE, tmp_path, log).any()
    assert "About 10% of “h.tif” is exactly 0" in log.warnings[0]
    found = left_out_by(values * ~WEDGE, tmp_path, told, added_nodata="0")
    np.testing.assert_array_equal(found, WEDGE)
    assert not told.warnings


def test_a_shore_and_deep_water_raise_no_doubt(tmp_path):
    log, rise = Log(), np.maximum(ROWS + COLUMNS - 24, 0) * (1 + HEIGHT / 50)
    for terrain in (rise, 30 * rise - 500):
        assert not left_out_by(np.float32(terrain), tmp_path, log).any()
    assert not log.warnings


def test_fill_that_resampling_has_blended_is_still_found(tmp_path):
    filled = files.write(tmp_path / "f.tif", np.where(WEDGE, np.float32(-9999), HEIGHT))
    path, log = str(tmp_path / "h.tif"), Log()
    gdal.Translate(path, filled, xRes=7, yRes=7, resampleAlg="bilinear")
    left_out = left_out_by(path, tmp_path, log)
    assert left_out[ROWS + COLUMNS < 23].all()
    assert not left_out[ROWS + COLUMNS > 25].any()
    assert "resampled with its fill undeclared" in log.warnings[0]


def test_a_collar_in_some_bands_or_frayed_by_jpeg_is_named(tmp_path):
    log = Log()
    quick(files.write(tmp_path / "s.tif", np.float32([*PHOTO * ~WEDGE, HEIGHT])), tmp_path, log)
    assert "of “s.tif” is exactly 0" in log.warnings[0]
    black = files.write(tmp_path / "b.tif", PHOTO * (COLUMNS > 20))
    quick(
        files.translate(tmp_path / "j.tif", black, creationOptions=["COMPRESS=JPEG"]), tmp_path, log
    )
    assert "frayed the collar of “j.tif”" in log.warnings[1]


def test_ground_around_one_building_is_data_in_whole_centimetres_too(tmp_path):
    house = (abs(ROWS - 30) < 9) & (abs(COLUMNS - 30) < 9)
    assert not left_out_by(np.uint16(house * (700 + 100 * HEIGHT)), tmp_path).any()


def test_a_void_of_32767_within_a_terrain_model_is_fill(tmp_path):
    void = (abs(ROWS - 30) < 4) & (abs(COLUMNS - 30) < 4)
    terrain = np.int16(np.where(void, 32767, 500 + 20 * HEIGHT))
    np.testing.assert_array_equal(left_out_by(terrain, tmp_path), void)


def test_black_within_a_collared_photo_is_left_out_with_a_warning(tmp_path):
    black, log = WEDGE | ((ROWS % 12 == 6) & (COLUMNS % 12 > 6)), Log()
    found = quick(files.write(tmp_path / "a.tif", PHOTO * ~black), tmp_path, log)["CATEGORY"]
    np.testing.assert_array_equal(found == 0, black)
    assert "within the scene too" in log.warnings[0]
