"""Containers, domains and tables."""

from dataclasses import replace

import numpy as np
import pytest
from osgeo import ogr, osr
from support import files
from support.vectors import as_image, labelled, write_layers

from uq_core import PixelUQError, read_shapes

PLACES = [(10, 3, "water"), (30, 9, "grass"), (50, 40, "roof")]
ROWS = [(files.WEST + 10 * c + 2.5, files.NORTH - 10 * r - 2.5, name) for c, r, name in PLACES]


def halves(shapes):
    return {
        name: replace(shapes, geometries=shapes.geometries[part], values=shapes.values[part])
        for name, part in (("monday", slice(6)), ("tuesday", slice(6, None)))
    }


def test_all_folders_of_a_kml_are_used(town, tmp_path):
    path = write_layers(tmp_path / "v.kml", halves(town.training()), "Name")
    found, expected = (
        labelled(town.photo, one) for one in (read_shapes(path, "name"), town.training())
    )
    np.testing.assert_array_equal(as_image(found), as_image(expected))


def test_the_layers_of_a_geopackage_must_be_told_apart(town, tmp_path):
    path = write_layers(tmp_path / "v.gpkg", halves(town.training()))
    with pytest.raises(PixelUQError, match="several layers: “monday”, “tuesday”"):
        read_shapes(path, "label")
    for arguments in (
        (path, "label", "tuesday"),
        (path, "label", 1),
        (f"{path}|layername=tuesday", "label"),
    ):
        shapes = read_shapes(*arguments)
        assert (shapes.values, shapes.path) == (("roof",) * 3, path)
    with pytest.raises(PixelUQError, match="no layer “friday”. It has “monday”, “tuesday”"):
        read_shapes(path, "label", "friday")
    with pytest.raises(PixelUQError, match="no field “cover”. It has “label”"):
        read_shapes(path, "cover")


def test_a_bare_path_to_a_vector_file_is_explained(town, tmp_path):
    with pytest.raises(PixelUQError, match=r"read_shapes\(path, field\)"):
        labelled(town.photo, write_layers(tmp_path / "v.gpkg", {"v": town.training()}))


def test_a_domain_names_the_codes(town, tmp_path):
    domain = {"10": "lake", "20": "lawn", "30": "house"}
    path = write_layers(tmp_path / "v.gpkg", {"a": town.training((10, 20, 30))}, domain=domain)
    legend = labelled(town.photo, read_shapes(path, "label")).legend
    assert (legend.codes, legend.names) == ((10, 20, 30), ("lake", "lawn", "house"))


def test_a_shapefile_that_lost_its_code_page_is_refused(town, tmp_path, monkeypatch):
    monkeypatch.setenv("SHAPE_ENCODING", "")  # as QGIS sets it
    names = ("вода", "поле", "лес")
    path = write_layers(tmp_path / "v.shp", {"v": town.training(names)}, options=["ENCODING=UTF-8"])
    table = (tmp_path / "v.dbf").read_bytes()
    for name in names:
        table = table.replace(name.encode(), name.encode("cp1251").ljust(len(name.encode())))
    (tmp_path / "v.dbf").write_bytes(table)
    (tmp_path / "v.cpg").write_text("1251")
    assert labelled(town.photo, read_shapes(path, "label")).legend.names == tuple(sorted(names))
    (tmp_path / "v.cpg").unlink()
    with pytest.raises(PixelUQError, match="cannot be told apart.*encoding"):
        labelled(town.photo, read_shapes(path, "label"))


def assert_places(town, shapes):
    known = labelled(town.photo, shapes)
    names = np.array(known.legend.names)[known.targets]
    assert list(zip(known.columns, known.rows, names)) == PLACES


@pytest.mark.parametrize(
    ("top", "separator", "decimal"),
    [
        ("x,y,reference\n", ",", "."),
        ("\ufeffX;Y;Reference\r\n", ";", ","),
        ("Field sheet\n\nEasting\tNorthing\treference\n", "\t", "."),
        ('sep=;\n"x";"y";"reference"\n;;\n', ";", ","),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_text_table_gives_points(top, separator, decimal, encoding, town, tmp_path):
    lines = [separator.join(map(str, row)).replace(".", decimal) for row in ROWS]
    top = top if encoding == "utf-8" else "\ufeff" + top.lstrip("\ufeff")
    (tmp_path / "s.csv").write_bytes((top + "\n".join(lines)).encode(encoding))
    assert_places(town, read_shapes(tmp_path / "s.csv", "reference"))


def test_a_workbook_with_a_title_and_degrees_gives_points_and_keeps_its_columns(town, tmp_path):
    degrees = osr.CoordinateTransformation(files.crs(), files.crs(4326))
    rows = [("Survey",), ("Lon", "Lat", "reference", "Stratum ha")]
    rows += [(*degrees.TransformPoint(x, y)[:2], name, 7) for x, y, name in ROWS]
    book = ogr.GetDriverByName("XLSX").CreateDataSource(str(tmp_path / "s.xlsx"))
    sheet = book.CreateLayer("sheet")
    for number in range(4):
        sheet.CreateField(ogr.FieldDefn(f"Field{number + 1}"))
    for row in rows:
        feature = ogr.Feature(sheet.GetLayerDefn())
        for index, cell in enumerate(row):
            feature.SetField(index, str(cell))
        sheet.CreateFeature(feature)
    del sheet, book
    shapes = read_shapes(tmp_path / "s.xlsx", "reference")
    assert_places(town, shapes)
    assert shapes.column("stratum_ha") == ("7",) * 3
