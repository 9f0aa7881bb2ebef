"""From-to maps of any two class rasters."""

from __future__ import annotations

import colorsys

import numpy as np
import pytest
from osgeo import gdal
from support import files, samples

import uq_core
from uq_core import PixelUQError


def class_map(path, codes, names=(), **options):
    def name(dataset):
        dataset.GetRasterBand(1).SetCategoryNames(["", *names])

    return files.write(path, np.uint8(codes), nodata=0, edit=name if names else None, **options)


def named_pixels(path):
    """As any tool that uses GDAL reads them."""
    dataset = gdal.Open(str(path))
    dataset.GetGeoTransform()  # GDAL reads the sidecar only now
    return np.array(dataset.GetRasterBand(1).GetCategoryNames())[dataset.ReadAsArray()]


def hectares(table):
    return {(row["from_name"], row["to_name"]): row["area_ha"] for row in table.records()}


def test_classes_are_matched_by_name_across_codes_and_grids(tmp_path):
    before = class_map(tmp_path / "a.tif", [[1, 1, 2, 3, 0]] * 2, ["forest", "crop", "water"])
    # Twice as fine, in another order, and with a new class under water's code.
    finer = np.kron([[2, 1, 1, 3, 1]] * 2, np.ones((2, 2)))
    transform = files.WEST, 5, 0, files.NORTH, 0, -5
    after = class_map(tmp_path / "b.tif", finer, ["Crop", "forest", "<town>"], transform=transform)
    outcome = uq_core.transitions(before, after, {"OUTPUT": tmp_path / "t.tif"})
    expected = ["forest → forest", "forest → crop", "crop → crop", "water → <town>"]
    assert named_pixels(outcome["OUTPUT"]).tolist() == [[*expected, ""]] * 2
    pairs = [tuple(name.split(" → ")) for name in expected]
    assert hectares(outcome["TABLE"]) == pytest.approx(dict.fromkeys(pairs, 0.02), rel=0.001)
    assert [row[:2] for row in outcome["TABLE"].rows] == [(1, 1), (1, 2), (2, 2), (3, 4)]

    dataset = gdal.Open(outcome["OUTPUT"])
    colours = dataset.GetRasterBand(1).GetColorTable()
    saturations = [
        colorsys.rgb_to_hsv(*colours.GetColorEntry(code)[:3])[1]
        for code in dataset.ReadAsArray()[0, :4].tolist()
    ]
    assert max(saturations[::2]) < 0.35 < 0.8 < min(saturations[1::2])


@pytest.mark.parametrize(
    ("codes", "names"),
    [
        ([1, 2, 0], ()),
        ([3, 1, 0], ("cleared", "regrown", "stable")),
        ([3, 1, 0], ("Deforestation", "Stable forest", "stable_non-forest")),
        ([1, 2, 0], ("Forest remaining forest", "Unstable")),
        ([2, 1, 0], ("not stable", "NoChange")),
    ],
)
def test_a_pixel_changes_class_only_where_the_change_map_says_so(tmp_path, codes, names):
    before, after = (class_map(tmp_path / f"{code}.tif", [[code] * 3]) for code in (10, 20))
    change = class_map(tmp_path / "change.tif", [codes], names)
    outcome = uq_core.transitions(before, after, {"OUTPUT": tmp_path / "t.tif"}, change)
    expected = ["Class 10 → Class 10", "Class 10 → Class 20", ""]
    assert named_pixels(outcome["OUTPUT"]).tolist() == [expected]


def test_a_1_that_may_be_a_kind_of_change_is_no_change_only_if_it_prevails(tmp_path):
    before, after = (class_map(tmp_path / f"{code}.tif", [[code] * 4]) for code in (10, 20))
    cleared = class_map(tmp_path / "c.tif", [[1, 2, 2, 2]], ["cleared", "intact"])
    loss_and_gain = files.write(tmp_path / "g.tif", np.uint8([[0, 0, 1, 2]]))
    for change in (cleared, loss_and_gain):
        with pytest.raises(PixelUQError, match="call what did not change"):
            uq_core.transitions(before, after, {}, change)
    intact = class_map(tmp_path / "i.tif", [[1, 1, 1, 2]], ["intact", "cleared"])
    table = uq_core.transitions(before, after, {}, intact)["TABLE"]
    assert hectares(table)["Class 10", "Class 20"] == pytest.approx(0.01, rel=0.001)


def test_a_mask_of_0_and_1_and_maps_of_elsewhere_are_refused(tmp_path):
    before = class_map(tmp_path / "a.tif", [[1, 2]])
    with pytest.raises(PixelUQError, match="holds 0 and 1"):
        uq_core.transitions(before, before, {}, files.write(tmp_path / "m.tif", np.uint8([[0, 1]])))
    far = class_map(tmp_path / "far.tif", [[1, 2]], transform=(0, 10, 0, 0, 0, -10))
    with pytest.raises(PixelUQError, match="does not overlap"):
        uq_core.transitions(before, far, {})


def test_more_transitions_than_a_model_has_categories_are_sampled_and_assessed(tmp_path):
    names = [f"cover {letter}" for letter in "abcdefghijklmnopq"]
    codes = np.random.default_rng(0).integers(1, 18, (2, 120, 120))
    maps = [class_map(tmp_path / f"{n}.tif", one, names) for n, one in enumerate(codes)]
    outcome = uq_core.transitions(*maps, {"OUTPUT": tmp_path / "t.tif"})
    counts = np.histogram2d(*codes.reshape(2, -1), 17)[0].ravel()
    assert samples.column(outcome["TABLE"], "area_ha") == pytest.approx(counts / 100, rel=0.001)

    points = uq_core.review_points(outcome["OUTPUT"], 900, strategy=2)["OUTPUT"]
    assessed = uq_core.assess(
        outcome["OUTPUT"], samples.labelled(points, named_pixels(tmp_path / "t.tif"))
    )
    assert assessed["OVERALL_ACCURACY"] == pytest.approx(1)
    assert len(assessed["TABLE"].rows) == 17 * 17
