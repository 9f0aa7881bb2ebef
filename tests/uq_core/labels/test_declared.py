"""What a class raster says of its codes."""

import numpy as np
import pytest
from osgeo import gdal
from support import files
from support.vectors import as_image, labelled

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
