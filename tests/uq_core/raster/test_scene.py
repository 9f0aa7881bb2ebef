"""A scene's area, and what reading it costs."""

import numpy as np
from support import files
from support.scenes import town_arrays

from uq_core import Inputs
from uq_core.raster.scene import open_scene
from uq_core.runtime.progress import Progress

PHOTO, HEIGHT, _ = town_arrays()
ROWS, COLUMNS = np.indices(HEIGHT.shape)


def test_the_uncropped_scene_keeps_its_fill_and_quality_mask_but_not_its_area(tmp_path):
    collar, cloud = ROWS + COLUMNS < 24, ROWS == 30
    inputs = Inputs(
        files.write(tmp_path / "a.tif", PHOTO * ~collar),
        mask=files.shapes([files.box(30, 20, 20, 20)]),
        mask_raster=files.write(tmp_path / "q.tif", np.uint8(cloud)),
        mask_values="1",
    )
    with open_scene(inputs, Progress()) as scene:
        assert scene.read(scene.bounds).count == 19 * 20
        whole = scene.uncropped()
        block = whole.read(whole.bounds)
    np.testing.assert_array_equal(block.valid, ~collar & ~cloud)
    np.testing.assert_array_equal(block.values, PHOTO[:, block.valid])
