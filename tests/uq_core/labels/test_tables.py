"""Tables of points, as other programs head their coordinates."""

import numpy as np
import pytest
from osgeo import osr
from support import files
from support.vectors import labelled

from uq_core import PixelUQError, assess, read_shapes

PLACES = [(3, 4), (20, 30), (40, 55)]


def table(path, heading, row):
    degrees = osr.CoordinateTransformation(files.crs(), files.crs(4326))
    lines = [f"id,{heading},cover"]
    for number, (down, across) in enumerate(PLACES):
        x, y = files.WEST + 10 * across + 5, files.NORTH - 10 * down - 5
        lon, lat = sorted(degrees.TransformPoint(x, y)[:2])
        lines.append(f"{number},{row.format(x=x, y=y, lon=lon, lat=lat)},{number + 1}")
    path.write_text("\n".join(lines), "utf-8")
    return read_shapes(path, "cover")


@pytest.mark.parametrize(
    ("heading", "row"),
    [
        ("YCOORD,XCOORD,GEOMETRY", "{lat},{lon},points"),
        ("decimalLatitude,decimalLongitude", "{lat},{lon}"),
        ("Lat (°N),Long (°E)", "{lat},{lon}"),
        ("center_lon,center_lat", "{lon},{lat}"),
        ("UTM_E,UTM_N", "{x},{y}"),
        ("coords.x1,coords.x2", "{x},{y}"),
        ("Latitud,Longitud", "{lat},{lon}"),
        ("POINT_X,POINT_Y", "{x},{y}"),
        ("longitude,latitude", "{x},{y}"),
        ("x,y,lon,lat", "1000,2000,{lon},{lat}"),
        ("WKT", "POINT ({lon} {lat})"),
        ("the_geom", "SRID=32631;Point({x} {y})"),
        (".geo", '"{{""type"":""Point"",""coordinates"":[{lon},{lat}]}}"'),
    ],
)
def test_coordinates_are_found_under_any_plain_heading(heading, row, town, tmp_path):
    known = labelled(town.photo, table(tmp_path / "t.csv", heading, row))
    np.testing.assert_array_equal(np.transpose([known.rows, known.columns]), PLACES)


@pytest.mark.parametrize(
    ("heading", "row", "message"),
    [
        ("a,b", "{x},{y}", r"its columns \(“id”, “a”, “b”, “cover”\)"),
        ("X,Y", "{y},{x}", "from “X” and “Y”, run from 4999595 to 4999965 and from 500045 to"),
    ],
)
def test_a_refusal_says_what_was_found(heading, row, message, town, tmp_path):
    with pytest.raises(PixelUQError, match=message):
        labelled(town.photo, table(tmp_path / "t.csv", heading, row))


@pytest.mark.parametrize("title", ["", "Field check\n"])
def test_labels_are_read_though_their_columns_were_once_of_other_types(title, tmp_path):
    (tmp_path / "s.csvt").write_text("Integer64,Real,Real,Real,Real,Real,String\n")
    (tmp_path / "s.csv").write_text(f"{title}x,y,reference\n1.5,2.5,oak\n")
    assert read_shapes(tmp_path / "s.csv", "reference").values == ("oak",)


def test_a_row_of_totals_adds_no_class(tmp_path):
    path = files.write(tmp_path / "m.tif", np.ones((9, 9), "u1"))
    rows = [f"{files.WEST + 15 * n},{files.NORTH - 15 * n},1" for n in range(1, 6)]
    (tmp_path / "s.csv").write_text("\n".join(["x,y,reference", *rows, ",,5"]), "utf-8")
    assert [row["category"] for row in assess(path, tmp_path / "s.csv")["TABLE"].records()] == [1]
