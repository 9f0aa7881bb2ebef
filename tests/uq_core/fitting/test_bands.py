"""Another scene's bands are matched to a model's, and gaps in them are traced to their files."""

import numpy as np
import pytest
from support import Log, files
from support.scenes import town_arrays

from uq_core import Inputs, PixelUQError, Settings, apply, classify
from uq_core.fitting.bands import band_order

PHOTO, HEIGHT, _ = town_arrays()
ROWS = np.indices(HEIGHT.shape)[0]
QUICK = Settings(3, 2)


@pytest.mark.parametrize(
    ("fitted", "given", "order"),
    [
        ("L8_2020_B2.TIF L8_2020_B3.TIF L8_2020_B4.TIF", "x_B4.tif x_B2.tif x_B3.tif", [1, 2, 0]),
        ("a_B02_10m.jp2 a_B11_20m.jp2", "b_B11_20m b_B2_10m", [1, 0]),
        ("a_B02_10m a_B03_10m a_B11_20m", "b_B03_20m b_B02_20m b_B11_20m", [1, 0, 2]),
        ("red.tif nir.tif", "NIR_2021.tif RED_2021.tif", [1, 0]),
        ("a_rgb a_rgb a_nir", "b_nir b_rgb b_rgb", [1, 2, 0]),
        ("L5_B1 L5_B2 L5_B3", "L8_B2 L8_B3 L8_B4", [0, 1, 2]),
        ("2020-05 2020-06", "2021-07 2021-05", [0, 1]),
    ],
)
def test_files_are_matched_by_what_tells_their_names_apart(fitted, given, order):
    blank = [""] * len(order)
    assert band_order(blank, blank, fitted.split(), given.split()) == order


@pytest.mark.parametrize(
    ("fitted", "given", "order"),
    [
        ("Layer_1 Layer_2 Layer_3", "Layer_3 Layer_2 Layer_1", [0, 1, 2]),
        ("SR_B1 SR_B2 SR_B3", "SR_B2 SR_B3 SR_B4", [0, 1, 2]),
        ("B02 B03 B8A", "B8A B3 B2", [2, 1, 0]),
        ("red green blue", "green red b", [1, 0, 2]),
    ],
)
def test_descriptions_reorder_only_where_they_name_the_same_bands(fitted, given, order):
    assert band_order(fitted.split(), given.split(), ["a.tif"] * 3, ["b.tif"] * 3) == order


def test_band_files_are_matched_with_a_described_stack():
    assert band_order(["", ""], ["B3", "B2"], ["x_B02.jp2", "x_B03.jp2"], ["B2-B3.tif"] * 2) == [
        1,
        0,
    ]


def test_descriptions_come_before_file_names():
    assert band_order(["Red", "NIR"], ["nir", "red"], ["a1", "a2"], ["b1", "b2"]) == [1, 0]


def test_apply_to_shuffled_band_files_and_added_sources_gives_the_same_map(tmp_path):
    layers = dict(zip(("B2", "B3", "B4", "height", "slope"), [*PHOTO, HEIGHT, np.sqrt(PHOTO[0])]))

    def inputs(stem, *names):
        paths = [
            files.write(tmp_path / f"{stem}_{one}.tif", np.float32(layers[one])) for one in names
        ]
        return Inputs(paths[0], paths[1:3], paths[3:])

    classify(inputs("may", *layers), {"ENTROPY": tmp_path / "a.tif"}, QUICK)
    shuffled = inputs("june", "B4", "B2", "B3", "slope", "height")
    apply(tmp_path / "a.tif", shuffled, {"ENTROPY": tmp_path / "b.tif"})
    np.testing.assert_allclose(*(files.read(tmp_path / one) for one in ("a.tif", "b.tif")))


def test_the_log_blames_the_file_that_has_the_gaps(tmp_path):
    bands, log = [PHOTO[0], PHOTO[1], PHOTO[2] * (ROWS >= 12)], Log()
    first, *more = (
        files.write(tmp_path / f"B{n}.tif", one, nodata=0) for n, one in enumerate(bands)
    )
    classify(Inputs(first, more, gaps=1), {}, QUICK, log.runtime)
    assert "Nodata in “B2.tif”: 25% (720). Most gaps: “B2.tif” (25%)." in log.text


def test_dates_with_no_clear_pixel_in_common_are_refused_with_the_ways_out(tmp_path):
    dates = np.float32([np.where(date == ROWS // 13, np.nan, PHOTO[date % 3]) for date in range(4)])
    path, log = files.write(tmp_path / "a.tif", dates, names="may june july august".split()), Log()
    with pytest.raises(PixelUQError, match=r"leaves 0 of 2,880.*“may” \(27%\).*BANDS"):
        classify(Inputs(path, gaps=1), {}, QUICK)
    classify(Inputs(path, bands=[1, 2, 3], gaps=1), {}, QUICK, log.runtime)
    assert "leaves 540 of 2,880" in log.warnings[0]
