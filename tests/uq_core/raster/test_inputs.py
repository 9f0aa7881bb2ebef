"""Each kind of raster that analysts have gives the result of a clean one, or a clear refusal."""

import os
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from osgeo import gdal
from support import Log, files, matched_share
from support.scenes import assert_same, quick, town_arrays

from uq_core import Inputs, PixelUQError, inspect
from uq_core.raster.inputs import as_inputs

PHOTO, HEIGHT, CLASSES = town_arrays()
HOLE = np.zeros(HEIGHT.shape, bool)
HOLE[:20, :9] = True


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    return quick(files.write(folder / "a.tif", PHOTO), folder)


@pytest.fixture(scope="module")
def holed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("holed")
    result = quick(files.write(folder / "a.tif", PHOTO * ~HOLE, nodata=0), folder)
    np.testing.assert_array_equal(result["CATEGORY"] == 0, HOLE)
    np.testing.assert_array_equal(np.isnan(result["ENTROPY"]), HOLE)
    return result


def run_and_inspect(inputs, folder, log=None):
    result = quick(inputs, folder, log)
    pixel = inspect(folder / "out_entropy.tif", 41, 30)
    assert pixel.measures["entropy"] == pytest.approx(result["ENTROPY"][30, 41], abs=2**-15)
    return result


def filled(value, dtype, bands=slice(None)):
    array = PHOTO.astype(dtype)
    array[bands, HOLE] = value
    return array


def with_mask(internal):
    def make(path):
        def edit(dataset):
            gdal.SetConfigOption("GDAL_TIFF_INTERNAL_MASK", "YES" if internal else "NO")
            dataset.CreateMaskBand(gdal.GMF_PER_DATASET)
            gdal.SetConfigOption("GDAL_TIFF_INTERNAL_MASK", None)
            dataset.GetRasterBand(1).GetMaskBand().WriteArray(np.uint8(255) * ~HOLE)

        return files.write(path, PHOTO, edit=edit)

    return make


MISSING = {
    "nodata in one band": lambda path: files.write(path, filled(255, "u1", 1), nodata=255),
    "declared NaN": lambda path: files.write(path, filled(np.nan, "f4"), nodata=np.nan),
    "undeclared NaN": lambda path: files.write(path, filled(np.nan, "f4", 2), nodata=-1),
    "infinity": lambda path: files.write(path, filled(np.inf, "f8", 0)),
    "rounded float32 extreme": lambda path: files.write(
        path, filled(-3.4028235e38, "f4"), nodata=-3.4e38
    ),
    "decimal nodata in float32": lambda path: files.write(path, filled(-99.9, "f4"), nodata=-99.9),
    "undeclared -9999": lambda path: files.write(path, filled(-9999, "f4")),
    "undeclared -32768": lambda path: files.write(path, filled(-32768, "i2")),
    "undeclared -10000": lambda path: files.write(path, filled(-10000, "f4")),
    "undeclared -999.9 in one band": lambda path: files.write(path, filled(-999.9, "f4", 1)),
    "undeclared lowest Int32": lambda path: files.write(path, filled(-(2**31), "i4")),
    "undeclared 1e20 in one band": lambda path: files.write(path, filled(1e20, "f4", 0)),
    "undeclared -1e6": lambda path: files.write(path, filled(-1e6, "f4")),
    "undeclared netCDF fill": lambda path: files.write(path, filled(9.96921e36, "f4")),
    "undeclared 32767 in one band": lambda path: files.write(path, filled(32767, "i2", 2)),
    "undeclared zero collar": lambda path: files.write(path, filled(0, "u2")),
    "undeclared 65535 collar": lambda path: files.write(path, filled(65535, "u2")),
    "undeclared 9999 collar": lambda path: files.write(path, filled(9999, "f4")),
    "alpha": lambda path: files.write(path, [*PHOTO, np.uint8(255) * ~HOLE]),
    "16-bit alpha": lambda path: files.write(
        path,
        [*PHOTO.astype("u2"), np.uint16(65535) * ~HOLE],
        options=["PHOTOMETRIC=RGB", "ALPHA=YES"],
    ),
    "internal mask": with_mask(True),
    "sidecar mask": with_mask(False),
    "NODATA": lambda path: Inputs(files.write(path, filled(777, "u2")), nodata="700-800"),
}


@pytest.mark.parametrize("kind", MISSING)
def test_missing_pixels_are_left_out_however_they_are_marked(kind, holed, tmp_path):
    log = Log()
    inputs = replace(as_inputs(MISSING[kind](tmp_path / "a.tif")), gaps=1)
    assert_same(run_and_inspect(inputs, tmp_path, log), holed)
    assert "Nodata in “a.tif”: 6% (180)" in log.text


@pytest.mark.parametrize(
    ("name", "driver", "options"),
    [
        ("a.jp2", "JP2OpenJPEG", ["REVERSIBLE=YES", "QUALITY=100"]),
        ("a.bil", "ENVI", []),
        ("a.img", "HFA", []),
        ("a.vrt", "VRT", []),
        ("a.gpkg", "GPKG", ["TILE_FORMAT=PNG"]),
        ("a.png", "PNG", []),
        ("tiled.tif", "GTiff", ["TILED=YES", "BLOCKXSIZE=16", "BLOCKYSIZE=16", "COMPRESS=LZW"]),
        ("é 地図 '<&>$%\".tif", "GTiff", []),
    ],
)
def test_formats_give_the_geotiffs_result(name, driver, options, clean, tmp_path):
    source = files.write(tmp_path / "source.tif", PHOTO)
    path = files.translate(tmp_path / name, source, format=driver, creationOptions=options)
    assert_same(run_and_inspect(path, tmp_path), clean)


def test_a_raster_in_a_zip_is_read_and_found_again(clean, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(files.write(tmp_path / "a.tif", PHOTO), "inner/a.tif")
    os.remove(tmp_path / "a.tif")
    assert_same(run_and_inspect(f"/vsizip/{tmp_path}/a.zip/inner/a.tif", tmp_path), clean)


def test_a_container_is_refused_with_its_rasters_names_and_its_variables_work(clean, tmp_path):
    path = files.translate(
        tmp_path / "a.nc", files.write(tmp_path / "a.tif", PHOTO.astype("i2")), format="netCDF"
    )
    with pytest.raises(PixelUQError, match="container of rasters .Band1, Band2, Band3"):
        quick(path, tmp_path)
    first, *more = (f'NETCDF:"{path}":Band{number}' for number in (1, 2, 3))
    assert_same(run_and_inspect(Inputs(first, more), tmp_path), clean)


def test_band_files_of_mixed_types_and_footprints_equal_the_stack(clean, tmp_path):
    wider = (files.WEST - 30, 10, 0, files.NORTH + 30, 0, -10)
    widest = "i8" if hasattr(gdal, "GDT_Int64") else "i4"
    first = files.write(tmp_path / "r.tif", PHOTO[0])
    more = [
        files.write(tmp_path / "g.tif", PHOTO[1].astype("f8")),
        files.write(tmp_path / "b.tif", np.pad(PHOTO[2], 3, "reflect").astype(widest), wider),
    ]
    assert_same(run_and_inspect(Inputs(first, more), tmp_path), clean)


def test_added_bands_of_a_stack_equal_a_separate_file(tmp_path):
    apart = quick(
        Inputs(
            files.write(tmp_path / "a.tif", PHOTO), added=files.write(tmp_path / "h.tif", HEIGHT)
        ),
        tmp_path,
    )
    stack = files.write(tmp_path / "s.tif", np.float32([HEIGHT, *PHOTO, HEIGHT * HEIGHT]))
    assert_same(
        run_and_inspect(Inputs(stack, bands=[1, 2, 3, 4], added_bands=[1]), tmp_path), apart
    )


def test_scale_offset_and_signed_bytes_are_read_as_true_values(clean, tmp_path):
    def scale(dataset):
        for number in (1, 2, 3):
            dataset.GetRasterBand(number).SetScale(0.5)
            dataset.GetRasterBand(number).SetOffset(-10)

    quick(files.write(tmp_path / "a.tif", 2 * (PHOTO.astype("i2") + 10), edit=scale), tmp_path)
    assert inspect(tmp_path / "out_category.tif", 3, 4).values == tuple(PHOTO[:, 4, 3])
    signed = (PHOTO.astype("i2") - 100).astype("i1")
    if hasattr(gdal, "GDT_Int8"):
        path = files.write(tmp_path / "b.tif", signed)
    else:
        path = files.write(tmp_path / "b.tif", signed.view("u1"), options=["PIXELTYPE=SIGNEDBYTE"])
    assert matched_share(quick(path, tmp_path)["CATEGORY"], clean["CATEGORY"]) > 0.999
    assert inspect(tmp_path / "out_category.tif", 3, 4).values == tuple(signed[:, 4, 3])


def test_infrared_tagged_as_alpha_is_a_band_and_masks_nothing(tmp_path):
    infrared = np.clip(40 * HEIGHT, 0, 255).astype("u1")
    path = files.write(tmp_path / "a.tif", [*PHOTO, infrared])
    assert quick(path, tmp_path)["CATEGORY"].all()
    assert len(inspect(tmp_path / "out_category.tif", 0, 0).values) == 4


def test_a_ragged_swath_edge_is_fill_but_a_dark_pixel_is_not(tmp_path):
    bright = (PHOTO.astype("u2") + 7000) * ~HOLE
    bright[1, :20, 9] = 0
    np.testing.assert_array_equal(
        quick(files.write(tmp_path / "a.tif", bright), tmp_path)["CATEGORY"] > 0, bright.all(axis=0)
    )
    dark = np.clip(PHOTO.astype("i2") - [[[35]], [[0]], [[0]]], 0, None).astype("u1") * ~HOLE
    assert not dark[0, ~HOLE].all()
    np.testing.assert_array_equal(
        quick(files.write(tmp_path / "b.tif", dark), tmp_path)["CATEGORY"] == 0, HOLE
    )


def test_a_zero_border_is_fill_in_a_lone_thermal_band_and_stays_if_asked(tmp_path):
    path = files.write(tmp_path / "a.tif", (PHOTO[0].astype("u2") + 20_000) * ~HOLE)
    np.testing.assert_array_equal(quick(path, tmp_path)["CATEGORY"] == 0, HOLE)
    assert quick(Inputs(path, detect_fill=False), tmp_path)["CATEGORY"].all()


@pytest.mark.parametrize("dtype", ["f4", "u1", "u2"])
def test_a_height_of_zero_is_data(dtype, tmp_path):
    height = files.write(tmp_path / "h.tif", ((CLASSES == 2) * np.abs(HEIGHT)).astype(dtype))
    assert quick(Inputs(files.write(tmp_path / "a.tif", PHOTO), added=height), tmp_path)[
        "CATEGORY"
    ].all()


def test_useless_bands_are_dropped_and_named(clean, tmp_path):
    stack = np.float32(
        [*PHOTO, np.full_like(HEIGHT, np.nan), np.full_like(HEIGHT, 7), 2.0 * PHOTO[0] + 1]
    )
    path, log = files.write(tmp_path / "a.tif", stack, names="r g b void flat twin".split()), Log()
    assert_same(run_and_inspect(path, tmp_path, log), clean)
    assert log.warnings == [
        "“void” is empty, and is left out.",
        "“flat” is constant, and is left out.",
        "“twin” repeats “r”, and is left out.",
    ]


def paletted(dataset):
    table = gdal.ColorTable()
    table.CreateColorRamp(0, (255, 0, 0), 255, (0, 0, 255))
    dataset.GetRasterBand(1).SetColorTable(table)


def truncated(driver, name):
    def make(path):
        big = files.write(path.with_name("whole.tif"), np.tile(PHOTO, (1, 6, 6)))
        cut = files.translate(path.with_name(name), big, format=driver)
        os.truncate(cut, os.path.getsize(cut) * 2 // 3)
        return cut

    return make


def beside_photo(array, **options):
    return lambda path: Inputs(
        files.write(path.with_name("photo.tif"), PHOTO), added=files.write(path, array, **options)
    )


REFUSED = {
    "a.tif” has no valid pixel": lambda path: files.write(path, 0 * PHOTO, nodata=0),
    "a.tif” are the same": lambda path: files.write(path, 0 * PHOTO + 9),
    "a.tif” has only 2 distinct": lambda path: files.write(path, np.uint8(1 + (CLASSES > 0))),
    "a.tif” is paletted.*PCT to RGB": lambda path: files.write(path, PHOTO[0], edit=paletted),
    "a.tif” holds complex numbers.*Translate": lambda path: files.write(path, HEIGHT.astype("c8")),
    "a.tif” cannot be opened": str,
    "a.tif” has no band 9": lambda path: Inputs(files.write(path, PHOTO), bands=[1, 9]),
    "a.tif” does not overlap": beside_photo(HEIGHT, transform=(0, 10, 0, 0, 0, -10)),
    "a.tif” cannot be placed.*sizes differ": beside_photo(HEIGHT[1:], transform=None, epsg=None),
    "a.tif” adds no band": beside_photo(PHOTO[1]),
    "cut.tif” cannot be read to its end": truncated("GTiff", "cut.tif"),
    "cut.bil” is truncated": truncated("ENVI", "cut.bil"),
    "cut.jpg” cannot be read to its end": truncated("JPEG", "cut.jpg"),
    "cut.png” cannot be read to its end": truncated("PNG", "cut.png"),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals_name_the_layer_and_the_cause(message, tmp_path):
    inputs = REFUSED[message](tmp_path / "a.tif")
    before = files.contents(tmp_path)
    with pytest.raises(PixelUQError, match=message):
        quick(inputs, tmp_path)
    assert files.contents(tmp_path) == before


def canopy():
    """Crowns of 2 m and more, with ground of exactly 0 between them."""
    crowns = np.kron(np.random.default_rng(0).random((12, 15)) < 0.5, np.ones((4, 4)))
    return (crowns * (200 + 100 * np.abs(HEIGHT))).astype("u2")


def test_ground_is_data_in_a_stack_with_a_collar_and_in_two_heights(tmp_path):
    stack = files.write(tmp_path / "a.tif", np.uint16([*PHOTO, canopy()]) * ~HOLE)
    np.testing.assert_array_equal(quick(stack, tmp_path)["CATEGORY"] == 0, HOLE)
    low = canopy() * ~HOLE
    heights = files.write(tmp_path / "h.tif", np.uint16([low, low * (1 + PHOTO[0] / 255)]))
    assert quick(Inputs(files.write(tmp_path / "p.tif", PHOTO), added=heights), tmp_path)[
        "CATEGORY"
    ].all()


def test_a_collar_inside_a_declared_rim_is_fill(tmp_path):
    collared = np.pad(PHOTO.astype("u2") + 7000, ((0, 0), (0, 0), (20, 20)))
    path = files.write(
        tmp_path / "a.tif", np.pad(collared, ((0, 0), (3, 3), (3, 3)), constant_values=1), nodata=1
    )
    assert np.count_nonzero(quick(path, tmp_path)["CATEGORY"]) == HOLE.size


def test_fill_in_one_band_alone_and_in_gaps_across_the_scene(tmp_path):
    bright = PHOTO.astype("u2") + 7000
    bright[1] *= ~HOLE
    np.testing.assert_array_equal(
        quick(Inputs(files.write(tmp_path / "a.tif", bright), gaps=1), tmp_path)["CATEGORY"] == 0,
        HOLE,
    )
    bright *= ~HOLE
    bright[:, 25:27, 5:55] = bright[0, 27, 5:55] = bright[2, 24, 5:55] = 0
    np.testing.assert_array_equal(
        quick(files.write(tmp_path / "b.tif", bright), tmp_path)["CATEGORY"] > 0, bright.all(axis=0)
    )


def test_a_widely_feathered_alpha_is_still_a_mask(holed, tmp_path):
    alpha = np.minimum(255, 15 * np.arange(1, 61)).astype("u1") * ~HOLE
    assert_same(quick(files.write(tmp_path / "a.tif", [*PHOTO, alpha]), tmp_path), holed)


@pytest.mark.parametrize("name", ["QA_PIXEL", "SCL", "SR_QA_AEROSOL"])
def test_a_stack_s_own_quality_band_is_not_fitted(name, clean, tmp_path):
    stack = files.write(tmp_path / "a.tif", np.uint16([*PHOTO, 8 * HOLE]), names=[*"rgb", name])
    assert_same(quick(stack, tmp_path), clean)
