"""Quality layers mask by value or by bit, from the right band."""

import numpy as np
import pytest
from support import Log, files
from support.scenes import town_arrays

from uq_core import Inputs, PixelUQError

PHOTO = town_arrays()[0]
ROWS, COLUMNS = np.indices(PHOTO.shape[1:])
CLOUD, SHADOW, FILL = ROWS < 12, (ROWS >= 42) & (COLUMNS < 30), COLUMNS == 59
QA_PIXEL = np.select([FILL, CLOUD, SHADOW], [1, 22280, 23888], 21824).astype("u2")
SCL = np.select([CLOUD, SHADOW], [9, 3], 4).astype("u1")


def masked(folder, quality, log=None, names=(), **options):
    layer = files.write(folder / "q.tif", quality, names=names)
    inputs = Inputs(files.write(folder / "a.tif", PHOTO), mask_raster=layer, **options)
    return ~files.read_scene(inputs, log)[0].valid


@pytest.mark.parametrize("dtype", ["u2", "i4", "f4"])
def test_bits_mask_alone_or_with_values(dtype, tmp_path):
    log, flags = Log(), QA_PIXEL.astype(dtype)
    np.testing.assert_array_equal(masked(tmp_path, flags, log, mask_bits=[3]), CLOUD & ~FILL)
    assert "“q.tif” masks 25% (708 pixels)." in log.lines
    found = masked(tmp_path, flags, mask_bits="1, 3-4", mask_values="1")
    np.testing.assert_array_equal(found, CLOUD | SHADOW | FILL)


def test_the_band_is_the_given_or_the_described_one(tmp_path):
    stack = [PHOTO[0], SCL, np.uint8(9) * SHADOW]
    names = ["B8", "SCL, Scene Classification", "other"]
    np.testing.assert_array_equal(masked(tmp_path, stack, names=names, mask_values=9), CLOUD)
    found = masked(tmp_path, stack, names=names, mask_values=9, mask_band=3)
    np.testing.assert_array_equal(found, SHADOW)


def test_a_layer_that_masks_nothing_is_named(tmp_path):
    log = Log()
    assert not masked(tmp_path, SCL, log, mask_values="8,10").any()
    assert "“q.tif” masks no pixel" in log.warnings[0]


@pytest.mark.parametrize(
    ("quality", "options", "message"),
    [
        (QA_PIXEL, {"mask_values": "1,3,4"}, "MASK_VALUES looks like bit numbers.*MASK_BITS"),
        (QA_PIXEL, {"mask_bits": "22280"}, "MASK_BITS must be bit numbers"),
        (SCL, {"mask_bits": "3,8,9,10"}, "only the bits 0 to 7"),
        ([SCL, SCL], {"mask_values": 9}, "has 2 bands.*MASK_BAND"),
        (SCL, {"mask_values": 9, "mask_band": 2}, "has no band 2"),
        (SCL, {}, "needs MASK_VALUES or MASK_BITS"),
    ],
)
def test_refusals(quality, options, message, tmp_path):
    with pytest.raises(PixelUQError, match=message):
        masked(tmp_path, quality, **options)


@pytest.mark.parametrize("name", ["mask_values", "mask_bits", "mask_band"])
def test_nothing_is_given_without_the_layer(name):
    with pytest.raises(PixelUQError, match=f"{name.upper()} needs MASK_RASTER"):
        Inputs("a.tif", **{name: 3})
