"""Change and transitions, in real QGIS."""

import csv

import numpy as np
import pytest
from qgis.core import QgsProcessingException
from support import files
from support.toolbox import TEMPORARY, run, run_and_load

pytestmark = pytest.mark.usefixtures("project")

SIDE = 48


@pytest.fixture
def dates(tmp_path):
    """The second has a changed corner, a cloud, and a last band that is no measurement."""
    stream = np.random.default_rng(0)
    ground = stream.normal(100, 20, (3, SIDE // 4, SIDE // 4)).repeat(4, 1).repeat(4, 2)
    before, after = np.float32(ground + stream.normal(0, 1, (2, *ground.shape)))
    after[:2, :12, :12] += 80
    after[2, 20:30] += 500
    clouds = np.full((SIDE, SIDE), 4, np.uint8)
    clouds[-8:], after[:, -8:] = 9, 900
    named = {"INPUT": before, "AFTER": after, "AFTER_MASK_RASTER": clouds}
    paths = {name: files.write(tmp_path / f"{name}.tif", one) for name, one in named.items()}
    return paths | {"BANDS": [1, 2], "MASK_VALUES": "8,9"}


def test_the_second_date_takes_the_firsts_bands_and_mask_values_and_apply_follows(dates):
    found = run("change", **dates, CATEGORY=TEMPORARY, REPLICATES=5)
    expected = np.ones((SIDE, SIDE))
    expected[:12, :12], expected[-8:] = 2, 0
    np.testing.assert_array_equal(files.read(found["CATEGORY"]), expected)
    again = run("apply", RESULT=found["CATEGORY"], **dates, CATEGORY=TEMPORARY)
    np.testing.assert_array_equal(files.read(again["CATEGORY"]), expected)


def test_mask_values_without_a_quality_layer_are_refused(dates):
    del dates["AFTER_MASK_RASTER"], dates["MASK_VALUES"]
    with pytest.raises(QgsProcessingException, match="need AFTER_MASK_RASTER"):
        run("change", **dates, AFTER_MASK_VALUES="9", CATEGORY=TEMPORARY)


def test_transitions_arrive_named_with_their_table(dates, tmp_path):
    change = run("change", **dates, CATEGORY=TEMPORARY, REPLICATES=5)["CATEGORY"]
    maps = {
        name: files.write(tmp_path / f"map{code}.tif", np.full((SIDE, SIDE), code, np.uint8))
        for code, name in enumerate(("BEFORE", "AFTER"), 1)
    }
    [layer] = run_and_load("transitions", **maps, CHANGE=change, OUTPUT=TEMPORARY).values()
    assert [one.label for one in layer.renderer().classes()] == [
        "Class 1 → Class 1",
        "Class 1 → Class 2",
    ]
    table = tmp_path / "transitions.csv"
    run("transitions", **maps, CHANGE=change, TABLE=str(table))
    rows = list(csv.DictReader(table.read_text("utf-8-sig").splitlines()))
    assert [float(row["area_ha"]) for row in rows] == pytest.approx([17.76, 1.44], rel=0.001)
