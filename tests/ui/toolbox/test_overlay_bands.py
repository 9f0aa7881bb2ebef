import numpy as np
import pytest
from support import files
from support.toolbox import TEMPORARY, run

pytestmark = pytest.mark.usefixtures("project")


def test_the_band_and_the_direction_reach_the_faded_map(town, tmp_path):
    classes = files.write(tmp_path / "map.tif", np.ones((1, 2), np.uint8))
    cube = files.write(tmp_path / "cube.tif", [[[0.0, 0.0]], [[1.0, 0.0]]])
    for high_means, white in ((1, [True, False]), (2, [False, True])):
        options = {"BAND": 2, "HIGH_MEANS": high_means, "OUTPUT": TEMPORARY}
        faded = run("overlay", CATEGORY=classes, UNCERTAINTY=cube, **options)["OUTPUT"]
        assert (files.read(faded) == 255).all(axis=0)[0].tolist() == white
