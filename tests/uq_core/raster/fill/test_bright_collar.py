"""A bright collar is fill; saturation is data."""

import numpy as np
import pytest
from support import Log, files
from support.scenes import quick, town_arrays

from uq_core import Inputs, apply

PHOTO, HEIGHT, CLASSES = town_arrays()
ROWS, COLUMNS = np.indices(HEIGHT.shape)
WEDGE = ROWS + COLUMNS < 24
COLLARS = {
    "wedge": WEDGE,
    "strip above": ROWS < 5,
    "strip on the right": COLUMNS > 54,
    "thin frame": np.pad(np.zeros(np.subtract(HEIGHT.shape, 4), bool), 2, constant_values=True),
}


def left_out(inputs, folder, log=None):
    return quick(inputs, folder, log)["CATEGORY"] == 0


@pytest.mark.parametrize("shape", COLLARS)
def test_a_white_collar_is_fill_and_a_pixel_saturated_in_one_band_is_not(shape, tmp_path):
    photo, log = np.where(COLLARS[shape], np.uint8(255), PHOTO), Log()
    photo[0, 30, 30] = 255
    path = files.write(tmp_path / "a.tif", photo)
    np.testing.assert_array_equal(left_out(path, tmp_path, log), COLLARS[shape])
    assert "pixels that are 255 in every band" in log.text
    assert not log.warnings


def test_a_collar_inside_a_declared_rim_and_around_a_height(tmp_path):
    rimmed = np.pad(np.where(WEDGE, 65535, PHOTO.astype("u2") + 9), ((0, 0), (3, 3), (3, 3)))
    path = files.write(tmp_path / "a.tif", rimmed, nodata=0)
    np.testing.assert_array_equal(left_out(path, tmp_path)[3:-3, 3:-3], WEDGE)
    height = files.write(tmp_path / "h.tif", np.where(WEDGE, 32767, 100 * HEIGHT).astype("i2"))
    inputs = Inputs(files.write(tmp_path / "p.tif", PHOTO), added=height)
    np.testing.assert_array_equal(left_out(inputs, tmp_path), WEDGE)


def cloud():
    opacity = np.clip((36 - ROWS - COLUMNS) / 12, 0, 1)
    return np.rint(255 * opacity + PHOTO * (1 - opacity)).astype("u1")


def white_roofs():
    return np.where(WEDGE | ((ROWS % 12 < 4) & (COLUMNS % 12 < 4)), np.uint8(255), PHOTO)


@pytest.mark.parametrize("photo", [cloud, white_roofs])
def test_saturation_at_a_corner_is_kept_with_a_warning_that_nodata_answers(photo, tmp_path):
    path, log, told = files.write(tmp_path / "a.tif", photo()), Log(), Log()
    assert not left_out(path, tmp_path, log).any()
    assert "of “a.tif” is exactly 255, also along its border" in log.warnings[0]
    assert left_out(Inputs(path, nodata="250-255"), tmp_path, told)[WEDGE].all()
    assert not told.warnings


def test_hot_pixels_and_a_mask_of_0_and_255_are_data(tmp_path):
    hot, log = PHOTO.astype("u2"), Log()
    hot[:, 0, 0] = hot[:, 30, 30] = 65535
    mask = files.write(tmp_path / "m.tif", np.uint8(255) * WEDGE)
    inputs = Inputs(files.write(tmp_path / "a.tif", hot), added=mask)
    assert not left_out(inputs, tmp_path, log).any()
    assert "border" not in log.text


def test_a_cut_out_without_the_corner_keeps_the_models_rule(tmp_path):
    hole = (abs(ROWS - 30) < 2) & (abs(COLUMNS - 30) < 2)
    photo = np.where(WEDGE | hole, 65535, PHOTO.astype("u2"))
    quick(files.write(tmp_path / "a.tif", photo), tmp_path)
    cut = files.write(tmp_path / "cut.tif", photo[:, 20:, 20:])
    apply(tmp_path / "out_category.tif", cut, {"CATEGORY": tmp_path / "applied.tif"})
    np.testing.assert_array_equal(files.read(tmp_path / "applied.tif") == 0, hole[20:, 20:])
