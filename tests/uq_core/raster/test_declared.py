"""What a file declares of its bands is honoured."""

import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from osgeo import gdal
from support import Log, files
from support.scenes import quick, town_arrays

from uq_core import Inputs, PixelUQError, Settings, Whereabouts, apply, classify, inspect
from uq_core.raster import sources

PHOTO, HEIGHT, CLASSES = town_arrays()
BANDS = np.uint16([*(300 + 12.0 * PHOTO), 900 + 100 * HEIGHT])
BANDS[0, 5, 5] = 0
SCL = np.where(np.arange(24)[:, None] < 6, 9, np.full((24, 30), 4))


@pytest.fixture(scope="module")
def products(tmp_path_factory):
    """The same ground before and after the products' counts were raised by 1000."""
    folder = tmp_path_factory.mktemp("products")
    return [files.sentinel_product(folder, BANDS, SCL, offset) for offset in (0, 1000)]


def test_a_product_gives_its_reflectance_bands_less_their_offset(products):
    _, fine, coarse = products[1]
    inputs = Inputs(fine, [coarse], mask_raster=coarse, mask_values="3,8,9,10")
    block, [source] = files.read_scene(inputs)
    names = [name.split(",")[0] for name in source.bands]
    assert names == "B4 B3 B2 B8 B5 B6 B7 B8A B11 B12".split()
    np.testing.assert_array_equal(block.values[:4], BANDS[:, 12:].reshape(4, -1))
    block, [source] = files.read_scene(Inputs(fine, detect_fill=False))
    np.testing.assert_array_equal(block.valid, BANDS[0] > 0)
    assert files.read_scene(Inputs(coarse, bands=[1, 7]))[1][0].offsets == (-1000, 0)


def test_one_model_gives_one_map_of_products_with_and_without_an_offset(products, tmp_path):
    earlier = quick(products[0][1], tmp_path)["CATEGORY"]
    apply(tmp_path / "out_category.tif", products[1][1], {"CATEGORY": tmp_path / "later.tif"})
    np.testing.assert_array_equal(files.read(tmp_path / "later.tif"), earlier)


def test_a_model_that_knew_no_offset_reads_counts_as_they_are(products, tmp_path, monkeypatch):
    """Format 1 took all bands, and no offset."""
    layer, describe = products[1][1], sources.describe
    with monkeypatch.context() as patch:
        patch.setattr(
            "uq_core.raster.scene.describe",
            lambda parts: replace(describe(parts), files=(), offsets=()),
        )
        fitted = quick(Inputs(layer, bands=range(1, gdal.Open(layer).RasterCount + 1)), tmp_path)[
            "CATEGORY"
        ]
    result = tmp_path / "out_category.tif"
    assert inspect(result, 9, 2, Whereabouts([layer])).values[0] == BANDS[0, 2, 9] + 1000
    apply(result, layer, {"CATEGORY": tmp_path / "again.tif"})
    np.testing.assert_array_equal(files.read(tmp_path / "again.tif"), fitted)


def test_containers_are_refused_with_names_that_tell_their_layers_apart(products, tmp_path):
    with pytest.raises(PixelUQError, match=r"container of rasters \(10m:EPSG_32631, 20m:"):
        files.read_scene(products[0][0])
    pages = files.write(tmp_path / "a.tif", PHOTO[0])
    with zipfile.ZipFile(tmp_path / "bands.zip", "w") as archive:
        for name in ("red.tif", "green.tif", "notes.txt"):
            archive.write(pages, name)
    with pytest.raises(PixelUQError, match=r"container of rasters \(red.tif, green.tif\)"):
        files.read_scene(tmp_path / "bands.zip")
    files.write(pages, PHOTO[1], options=["APPEND_SUBDATASET=YES"])
    with pytest.raises(PixelUQError, match=r"container of rasters \(Page 1, Page 2\)"):
        files.read_scene(pages)
    assert files.read_scene(f"GTIFF_DIR:2:{pages}")[0].values[0, 0] == PHOTO[1, 0, 0]


def envi(folder, name, array, header):
    plain = files.write(folder / "plain.tif", array)
    path = files.translate(folder / f"{name}.bil", plain, format="ENVI")
    Path(f"{path}.aux.xml").unlink(missing_ok=True)
    with open(folder / f"{name}.hdr", "ab") as file:
        file.write(header)
    return path


def test_bad_bands_are_left_out_unless_asked_for_or_fitted_on(tmp_path):
    log, names = Log(), b"band names = {r, g, b, h}\n"
    path = envi(tmp_path, "a", BANDS + 1, names + b"bbl = {1.0, 0.0,\n 1.0, 1.0}\n")
    model = classify(path, {}, Settings(3, 2), log.runtime).model
    assert model.sources[0].bands == ("r", "b", "h")
    assert "“a.bil”: left out the bands that its header lists as bad (2)." in log.lines
    assert files.read_scene(Inputs(path, bands=[1, 2]))[1][0].bands == ("r", "g")
    other = envi(tmp_path, "b", BANDS + 1, names)
    assert apply(model, other, {}).model.sources[0].bands == ("r", "b", "h")


def tagged(**tags):
    return lambda dataset: dataset.GetRasterBand(1).SetMetadata(tags)


@pytest.mark.parametrize(
    ("edit", "limits"),
    [
        (tagged(valid_range="{50,150}"), (50, 150)),
        (tagged(valid_max="150"), (0, 150)),
        (lambda dataset: dataset.SetMetadata({"valid_range": "50, 150"}), (50, 150)),
        (tagged(valid_range="7500, 65535"), (0, 255)),
    ],
    ids=["range", "highest", "of the file", "left over from before a rescaling"],
)
def test_a_valid_range_holds_without_fill_detection(edit, limits, tmp_path):
    path = files.write(tmp_path / "a.tif", PHOTO[0], edit=edit)
    valid = files.read_scene(Inputs(path, detect_fill=False))[0].valid
    np.testing.assert_array_equal(valid, (PHOTO[0] >= limits[0]) & (PHOTO[0] <= limits[1]))


def with_table(rows, *columns):
    def edit(dataset):
        table = gdal.RasterAttributeTable()
        table.CreateColumn("Value", gdal.GFT_Integer, gdal.GFU_MinMax)
        table.CreateColumn("Count", gdal.GFT_Integer, gdal.GFU_PixelCount)
        for name in columns:
            table.CreateColumn(name, gdal.GFT_String, gdal.GFU_Generic)
        table.SetRowCount(rows)
        dataset.GetRasterBand(1).SetDefaultRAT(table)

    return edit


@pytest.mark.parametrize(
    "edit",
    [
        lambda dataset: dataset.GetRasterBand(1).SetCategoryNames(["", "loam", "clay"]),
        with_table(200, "Soil"),
        with_table(3),
    ],
    ids=["category names", "named table", "short table"],
)
def test_a_class_raster_is_no_band(edit, tmp_path):
    soil = files.write(tmp_path / "soil.tif", np.uint8(CLASSES), edit=edit)
    with pytest.raises(PixelUQError, match="“soil.tif” is a class raster.*Raster Calculator"):
        files.read_scene(Inputs(files.write(tmp_path / "a.tif", PHOTO), added=soil))


def test_a_table_of_many_counts_makes_no_class_raster(tmp_path):
    path = files.write(tmp_path / "a.tif", PHOTO[0], edit=with_table(200))
    assert files.read_scene(path)[0].valid.all()


def test_text_that_is_not_utf8_is_replaced_and_the_result_opens(tmp_path):
    header = 'band names = {Höhe, b, c}\ncoordinate system string = {LOCAL_CS["Réseau"]}\n'
    path = envi(tmp_path, "a", PHOTO, header.encode("latin-1"))
    outputs = {"CATEGORY": tmp_path / "c.tif", "REPORT": tmp_path / "r.html"}
    assert classify(path, outputs, Settings(3, 2)).model.sources[0].bands[0] == "H\ufffdhe"
    assert inspect(tmp_path / "c.tif", 9, 2).values == tuple(PHOTO[:, 2, 9])


def test_a_reason_that_is_not_utf8_is_still_given(tmp_path):
    mosaic = Path(files.translate(tmp_path / "m.vrt", files.write(tmp_path / "a.tif", PHOTO)))
    mosaic.write_bytes(mosaic.read_bytes().replace(b"a.tif", "Höhe.tif".encode("latin-1")))
    with pytest.raises(PixelUQError, match="“m.vrt” cannot be"):
        files.read_scene(mosaic)


@pytest.mark.parametrize(
    "copy",
    [
        lambda out, layer: gdal.Translate(out, layer, outputType=gdal.GDT_Float32),
        lambda out, layer: gdal.Warp(out, layer, outputType=gdal.GDT_Int16),
        lambda out, layer: gdal.Translate(out, gdal.BuildVRT("", [layer], bandList=[1, 2, 3, 4])),
    ],
    ids=["float", "warped", "without tags"],
)
def test_a_copy_of_a_product_gives_the_same_map_either_way(copy, products, tmp_path):
    layer, copied = products[1][1], str(tmp_path / "copy.tif")
    copy(copied, layer).FlushCache()
    for fitted_on, other in ((layer, copied), (copied, layer)):
        fitted = quick(fitted_on, tmp_path)["CATEGORY"]
        apply(tmp_path / "out_category.tif", other, {"CATEGORY": tmp_path / "again.tif"})
        counted = BANDS[0] > 0  # only the tags say that 0 is nodata
        np.testing.assert_array_equal(files.read(tmp_path / "again.tif")[counted], fitted[counted])


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (BANDS + 1000, "1,000 above.*-a_offset -1000"),
        (BANDS / 1e4, "0.0001 times.*scale or offset"),
    ],
)
def test_bands_of_another_offset_or_scale_are_refused(other, message, tmp_path):
    model = classify(files.write(tmp_path / "a.tif", BANDS), {}, Settings(3, 2)).model
    with pytest.raises(PixelUQError, match=message):
        apply(model, files.write(tmp_path / "b.tif", other), {})


def test_bands_marked_as_bad_and_modis_quality_bands_are_left_out(tmp_path):
    kept = ["sur_refl_b01", "250m 16 days NDVI", "LST_Day_1km", "aquatic"]
    flags = ["QC_Day", "sur_refl_qc_500m", "sur_refl_state_500m", "state_1km", "StateQA"]
    flags += ["SummaryQA", "250m 16 days VI Quality", "250m_16_days_pixel_reliability", "QC_500m"]
    names = ["bad", *kept, *flags]
    values = np.random.default_rng(0).normal(size=(len(names), 9, 9))
    path = files.write(tmp_path / "a.tif", values, names=names, edit=tagged(bbl="0"))
    assert list(files.read_scene(path)[1][0].bands) == kept
