"""What a class raster says of its codes."""

import numpy as np
import pytest
from osgeo import gdal
from support import files, samples
from support.vectors import as_image, labelled

import uq_core
from uq_core import Raster
from uq_core.labels.declared import declared_classes
from uq_core.raster.files import RasterFile
from uq_core.raster.spec import LegendEntry


def with_table(path, array, columns):
    """`columns` are (title, usage, values)."""
    table = gdal.RasterAttributeTable()
    for index, (title, usage, values) in enumerate(columns):
        kind = {str: gdal.GFT_String, int: gdal.GFT_Integer, float: gdal.GFT_Real}[type(values[0])]
        table.CreateColumn(title, kind, usage)
        for row, value in enumerate(values):
            table.SetValueAsString(row, index, str(value))
    return files.write(path, array, edit=lambda one: one.GetRasterBand(1).SetDefaultRAT(table))


@pytest.mark.parametrize(
    "columns",
    [
        [
            ("Wert", gdal.GFU_MinMax, [1, 2]),
            ("Note", gdal.GFU_Generic, ["a", "b"]),
            ("Klasse", gdal.GFU_Name, ["forest", "water"]),
            *zip(
                "RGB", (gdal.GFU_Red, gdal.GFU_Green, gdal.GFU_Blue), ([0, 0], [255, 0], [0, 255])
            ),
        ],
        [
            ("Source", gdal.GFU_Generic, ["", "a", "b"]),
            ("Class_Names", gdal.GFU_Generic, ["", "forest", "water"]),
            ("Red", gdal.GFU_Generic, [0.0, 0.0, 0.0]),
            ("Green", gdal.GFU_Generic, [0.0, 1.0, 0.0]),
            ("Blue", gdal.GFU_Generic, [0.0, 0.0, 1.0]),
        ],
    ],
    ids=["marked columns", "titled columns, a row for each code"],
)
def test_an_attribute_table_gives_names_and_colours(columns, town, tmp_path):
    path = with_table(tmp_path / "l.tif", np.uint8(1 + (town.classes > 0)), columns)
    legend = labelled(town.photo, path).legend
    assert (legend.names, legend.colours) == (("forest", "water"), ("#00ff00", "#0000ff"))


def test_the_layers_legend_overrules_the_file_but_for_bare_numbers(tmp_path):
    columns = [("Value", gdal.GFU_MinMax, [1, 2, 9]), ("N", gdal.GFU_Name, ["a", "b", "No Data"])]
    path = with_table(tmp_path / "l.tif", np.ones((2, 2), "u1"), columns)
    legend = LegendEntry(1, "oak", "#112233"), LegendEntry(2, "2")
    declared = declared_classes(RasterFile(Raster(path, legend=legend)))
    assert declared.names == {1: "oak", 2: "b"}
    assert (declared.colours, declared.unlabelled) == ({1: "#112233"}, {9})


def test_an_envi_class_file_from_windows(town, tmp_path):
    codes = np.uint8(town.classes + 1) * (np.arange(48) % 16 < 4)[:, None]
    codes.tofile(tmp_path / "l.bsq")
    (tmp_path / "l.hdr").write_bytes(
        "ENVI\nsamples = 60\nlines = 48\nbands = 1\ndata type = 1\ninterleave = bsq\n"
        "map info = {UTM, 1, 1, 500000, 5000000, 10, 10, 31, North, WGS-84}\n"
        "file type = ENVI Classification\nclasses = 4\n"
        "class names = {Unclassified, Wälder, Grünland, See}\n".encode("latin-1")
    )
    known = labelled(town.photo, tmp_path / "l.bsq")
    assert known.legend.names == ("W\ufffdlder", "Gr\ufffdnland", "See")
    np.testing.assert_array_equal(as_image(known), codes)


@pytest.mark.parametrize(
    "codes",
    [
        [("Pixel Value", [11, 2, 41])],
        [("Value", ["11", "2", "41"])],
        [("OID", [0, 1, 2]), ("NLCD", [11, 2, 41]), ("Count", [7, 0, 9])],
        [("ID", [1, 2, 3]), ("Klasse", [11.0, 2.0, 41.0])],
    ],
)
def test_names_follow_the_codes_whatever_their_column_is_called(codes, tmp_path):
    columns = [*codes, ("Cover", ["water", "ice", "forest"])]
    columns = [(title, gdal.GFU_Generic, cells) for title, cells in columns]
    path = with_table(tmp_path / "m.tif", np.uint8([[2, 11, 41]]), columns)
    assert declared_classes(RasterFile(Raster(path))).names == {11: "water", 2: "ice", 41: "forest"}


def test_a_column_of_colours_gives_no_names(tmp_path):
    columns = [("Value", [1, 2]), ("Hex", ["#0000ff", "#00ff00"]), ("Cover", ["water", "forest"])]
    columns = [(title, gdal.GFU_Generic, cells) for title, cells in columns]
    path = with_table(tmp_path / "m.tif", np.uint8([[1, 2]]), columns)
    assert declared_classes(RasterFile(Raster(path))).names == {1: "water", 2: "forest"}


STRIPES = np.tile(np.repeat(np.uint8([1, 2, 3]), 20), (60, 1))
DISC = np.hypot(*(np.mgrid[:60, :60] - 29.5)) < 30
PATCHES = (np.mgrid[:60, :60] % 20 // 5 == 1).all(axis=0)


@pytest.mark.parametrize(
    ("codes", "zero", "nodata", "is_class"),
    [
        (STRIPES * DISC, None, None, False),
        (STRIPES * np.tri(60, k=-2, dtype=bool) * DISC, None, None, False),
        (STRIPES - 1, ("Background", 255), None, False),
        (STRIPES - 1, ("", 0), None, False),
        (STRIPES - 1, None, None, True),
        (STRIPES * PATCHES, None, None, True),
        (STRIPES * (DISC & ~PATCHES), None, None, True),
        (STRIPES * DISC, ("Sea", 0), None, True),
        (STRIPES * DISC, None, 255, True),
        (np.uint8(DISC), ("Background", 0), None, True),
        (10 * STRIPES * np.tri(60, k=30, dtype="u1"), None, None, False),
        (10 * STRIPES * ~PATCHES * np.tri(60, k=50, dtype="u1"), None, None, True),
    ],
    ids=(
        "collar,half collar,background,transparent,stripe,between patches,inside too,named,"
        "other nodata,mask,corner beside tens,inside tens"
    ).split(","),
)
def test_every_tool_has_one_rule_for_zero(codes, zero, nodata, is_class, tmp_path):
    path = files.write(tmp_path / "m.tif", codes, nodata=nodata)
    if zero:
        columns = [
            ("Value", gdal.GFU_MinMax, [0, 1]),
            ("Name", gdal.GFU_Name, [zero[0], "forest"]),
            ("Opacity", gdal.GFU_Generic, [zero[1], 255]),
        ]
        with_table(path, codes, columns)
    sample = uq_core.review_points(path, 80, 1)["OUTPUT"]
    assessed = uq_core.assess(path, samples.labelled(sample, codes))["TABLE"]
    for table in (uq_core.areas(path)["TABLE"], sample, assessed):
        assert (0 in samples.column(table, "category")) == is_class
    if not is_class:
        image = files.write(tmp_path / "i.tif", np.random.default_rng(0).random((60, 60)))
        assert 0 not in labelled(image, path).legend.codes


@pytest.mark.parametrize(
    ("codes", "classes"),
    [
        (np.where(DISC, STRIPES, 255).astype("u1"), [1, 2, 3]),
        (np.where(DISC, np.float32(STRIPES), -9999), [1, 2, 3]),
        (np.uint8(255) * ~DISC, [0, 255]),
        (85 * STRIPES, [85, 170, 255]),
    ],
)
def test_a_marker_around_a_map_is_no_class(codes, classes, tmp_path):
    table = uq_core.areas(files.write(tmp_path / "m.tif", codes))["TABLE"]
    assert [row["category"] for row in table.records()] == classes
