"""Reads a vector file, a text table or a spreadsheet as Shapes, and finds a table's coordinates."""

from __future__ import annotations

import codecs
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
from osgeo import gdal, ogr, osr

from ..arrays import Array
from ..errors import NoSuchField, PixelUQError, require
from ..raster.errors import attempt
from ..raster.grid import Grid
from ..raster.shapes import PlacedShapes, parsed, point_wkb
from ..raster.spec import LegendEntry, Raster, Shapes
from ..wording import MOST_CHOICES, listed
from .attributes import as_numbers, tidy

# Their layers are folders of one document, not separate data sets.
_WITH_FOLDERS = ("KML", "LIBKML")
_WORKBOOKS = ("XLSX", "XLS", "ODS")
MOST_TITLE_ROWS = 20

_TEXT_TABLES = (".csv", ".tsv", ".txt")
# A word for each axis, and whether it means degrees. Both headings must be alike but for it.
_AXES = (
    ("x", "y", False),
    ("longitude", "latitude", True),
    *((east, north, True) for east in ("lon", "long", "lng") for north in ("lat", "latitude")),
    ("longitude", "lat", True),
    ("longitud", "latitud", True),
    ("x1", "x2", False),
    ("easting", "northing", False),
    ("east", "north", False),
    ("e", "n", False),
    ("rechtswert", "hochwert", False),
)
_AFFIX = "coordinates?|coords?|utm|point|pos|gps|dd|decimal|centre|center|centroid"
_WKT = re.compile(r"(SRID=\d+;)?\s*((MULTI)?(POINT|LINESTRING|POLYGON)\s*Z?M?\s*\(.*)", re.I)
_DEGREES = str(osr.SRS_WKT_WGS84_LAT_LONG)
_MOST_TRIED = 200


def read_shapes(
    path: str | os.PathLike[str], field: str = "", layer: str | int | None = None
) -> Shapes:
    """The features of a vector file, with the values of one field.

    Args:
        path: anything that GDAL opens, or a table with columns x and y, or lon and lat.
        layer: its name or number, where several in the file have features and this field.
    """
    file, _, named = os.fspath(path).partition("|layername=")
    label = Raster(file).label
    problem = f"“{label}” cannot be opened as a vector layer."
    dataset = attempt(problem, partial(_opened, file, field), opening=True)
    layers = _chosen_layers(dataset, label, field, named or layer)
    found = attempt(
        f"“{label}” cannot be read to its end.",
        lambda: [feature for one in layers for feature in one.features()],
    )
    geometries, values, rows = zip(*found) if found else ((), (), ())
    names = dict.fromkeys(name for one in layers for name in one.fields)
    columns = tuple((name, tuple(row.get(name) for row in rows)) for name in names)
    reference, legend = layers[0].table.GetSpatialRef(), layers[0].domain()
    crs, values = reference.ExportToWkt() if reference else "", values if field else ()
    return with_points(Shapes(geometries, crs, values, label, field, file, legend, columns))


def _opened(path: str, field: str) -> gdal.Dataset:
    if path.lower().endswith(_TEXT_TABLES) and os.path.isfile(path) and os.access(path, os.R_OK):
        return _text_table(Path(path), field)
    dataset = gdal.OpenEx(path, gdal.OF_VECTOR)
    # QGIS turns GDAL's decoding of shapefiles off for the whole process, so ask for it by name.
    is_single = dataset and dataset.GetLayerCount() == 1
    declared = dataset.GetLayer(0).GetMetadata("SHAPEFILE") if is_single else {}
    if encoding := declared.get("ENCODING_FROM_CPG") or declared.get("ENCODING_FROM_LDID"):
        return gdal.OpenEx(path, gdal.OF_VECTOR, open_options=[f"ENCODING={encoding}"])
    return dataset


def _text_table(path: Path, field: str) -> gdal.Dataset:
    """A copy from the line that names the field.

    It has no .csvt beside it. Once columns have moved, that would make names empty numbers.
    """
    content = stored = path.read_bytes()
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # Excel's "Unicode Text"
        content = content.decode("utf-16", "replace").encode()
    lines = content.splitlines(keepends=True)
    for number, line in enumerate(lines[:MOST_TITLE_ROWS]):
        cells = [tidy(cell).strip('" ').casefold() for cell in re.split(rb"[,;\t|]", line)]
        if field and len(cells) > 1 and field.casefold() in cells:
            content = b"".join(lines[number:])
            break
    if content == stored and path.with_suffix(".prj").exists():
        return gdal.OpenEx(f"CSV:{path}", gdal.OF_VECTOR)
    copy = f"/vsimem/{uuid4().hex}{path.suffix}"
    gdal.FileFromMemBuffer(copy, content)
    try:
        return gdal.OpenEx(f"CSV:{copy}", gdal.OF_VECTOR)
    finally:
        gdal.Unlink(copy)


class _LayerReader:
    def __init__(self, dataset: gdal.Dataset, index: int, field: str) -> None:
        self._dataset, self.table = dataset, dataset.GetLayer(index)
        self.index, self.name = index, tidy(self.table.GetName())
        self.fields = [tidy(one.GetName()) for one in self.table.schema]
        #: The place of the chosen field, if it has that.
        self.chosen, self._first_row = _place_of(field, self.fields), 0
        # GDAL takes a sheet's header for data below a title, or above a row that is all text.
        is_lost = field and self.chosen is None and dataset.GetDriver().ShortName in _WORKBOOKS
        for number, feature in enumerate(islice(self.table, MOST_TITLE_ROWS) if is_lost else (), 1):
            cells = [tidy(feature.GetField(index)) for index in range(len(self.fields))]
            if (chosen := _place_of(field, cells)) is not None:
                self.fields, self.chosen, self._first_row = cells, chosen, number
                return

    def features(self) -> Iterator[tuple[bytes, Any, dict[str, Any]]]:
        """Each one's WKB, its chosen value and all its values."""
        self.table.ResetReading()
        for feature in islice(self.table, self._first_row, None):
            geometry = feature.GetGeometryRef()
            cells = [feature.GetField(index) for index in range(len(self.fields))]
            cells = [tuple(one) if isinstance(one, list) else one for one in cells]
            value = None if self.chosen is None else cells[self.chosen]
            wkb = bytes(geometry.ExportToIsoWkb()) if geometry else b""
            yield wkb, value, dict(zip(self.fields, cells))

    def domain(self) -> tuple[LegendEntry, ...]:
        """The names that a GeoPackage or a geodatabase gives to the field's codes."""
        name = "" if self.chosen is None else self.table.schema[self.chosen].GetDomainName()
        domain = self._dataset.GetFieldDomain(name) if name else None
        if domain is None or domain.GetDomainType() != ogr.OFDT_CODED:
            return ()
        named = domain.GetEnumeration().items()
        return tuple(LegendEntry(code, tidy(text)) for code, text in named)


def _chosen_layers(
    dataset: gdal.Dataset, label: str, field: str, wanted: str | int | None
) -> list[_LayerReader]:
    layers = [_LayerReader(dataset, index, field) for index in range(dataset.GetLayerCount())]
    layers = [one for one in layers if not one.name.startswith("sqlite_")]
    require(layers, f"“{label}” holds no layer.")
    if wanted is not None:
        names = [one.name for one in layers]
        layers = [one for one in layers if wanted in (one.index, one.name)][:1]
        require(layers, f"“{label}” has no layer “{wanted}”. It has {_choices(names)}.")
    fields = [name for one in layers for name in one.fields]
    layers = [one for one in layers if not field or one.chosen is not None]
    if not layers:
        raise NoSuchField(f"“{label}” has no field “{field}”. It has {_choices(fields)}.")
    if len(layers) == 1:
        return layers
    layers = [one for one in layers if one.table.GetFeatureCount()] or layers[:1]
    # A GeoPackage keeps its styles in a table.
    layers = [one for one in layers if one.table.GetGeomType() != ogr.wkbNone] or layers
    require(
        len(layers) == 1 or dataset.GetDriver().ShortName in _WITH_FOLDERS,
        f"“{label}” holds several layers: {_choices([one.name for one in layers])}. Choose one, as "
        f"in “{label}|layername={layers[0].name}”.",
    )
    return layers


def _place_of(field: str, names: list[str]) -> int | None:
    """The field's index among the names: as it is written, or else in another case."""
    alike = [name for name in names if field and name.casefold() == tidy(field).casefold()]
    return names.index(field if field in alike else alike[0]) if alike else None


def _choices(names: Sequence[str]) -> str:
    return listed((f"“{name}”" for name in dict.fromkeys(names)), MOST_CHOICES) or "none"


def with_points(shapes: Shapes) -> Shapes:
    """A table's rows as points, if it has columns of coordinates. Other shapes stay as they are."""
    return shapes if any(shapes.geometries) else next(_readings(shapes), shapes)


def located(shapes: Shapes, grid: Grid) -> Shapes:
    """Shapes that have a place. Of the ways to read a table's columns, one that meets the grid."""
    headings = _choices([name for name, _ in shapes.columns])
    require(shapes.geometries, f"“{shapes.label}” has no features.")
    require(
        any(shapes.geometries),
        f"“{shapes.label}” is a table with no geometry, and no coordinates were found in its "
        f"columns ({headings}). Call them x and y (in the raster's CRS) or lon and lat, with "
        "numbers in them, or give a column of WKT.",
    )
    if shapes.crs and not shapes.placed_by:
        return shapes
    for reading in chain([shapes], _readings(shapes) if shapes.placed_by else ()):
        step = 1 + len(reading.geometries) // _MOST_TRIED
        for crs in (reading.crs, "" if reading.crs else _DEGREES):
            few = replace(reading, geometries=reading.geometries[::step], crs=crs)
            if len(PlacedShapes(few, grid).near(grid.bounds)):
                return replace(reading, crs=crs)
    if shapes.placed_by and not len(PlacedShapes(shapes, grid).near(grid.bounds)):
        boxes = np.array([one.GetEnvelope() for one in parsed(shapes.geometries) if one])
        raise PixelUQError(
            f"No point of “{shapes.label}” lies on the raster, in its CRS or in degrees. Its "
            f"coordinates, from {shapes.placed_by}, run {_ranges(boxes[:, [0, 2]])}; the raster's "
            f"run {_ranges(grid.to_map(grid.bounds.lattice(2)))}. If they are swapped or in "
            "another CRS, load the table with Layer ▸ Add Delimited Text Layer, and say so there."
        )
    return shapes


def _ranges(points: Array) -> str:
    (west, south), (east, north) = points.min(axis=0), points.max(axis=0)
    return f"from {west:.8g} to {east:.8g} and from {south:.8g} to {north:.8g}"


def _readings(table: Shapes) -> Iterator[Shapes]:
    """The table with the geometry of each pair of coordinates, then of each column of WKT."""
    columns = {_words(name): (name, cells) for name, cells in table.columns}
    pairs = [
        (columns[words], columns[other], in_degrees)
        for east, north, in_degrees in _AXES
        for words in sorted(columns, key=len)
        if east in words
        if (other := tuple(north if word == east else word for word in words)) in columns
    ]
    for (x_name, x_cells), (y_name, y_cells), in_degrees in pairs:
        x, y = as_numbers(x_cells, x_name), as_numbers(y_cells, y_name)
        if np.isfinite(x + y).any():
            yield replace(
                table,
                geometries=tuple(map(point_wkb, x, y)),
                crs=_DEGREES if in_degrees and np.nanmedian(np.abs(y)) <= 90 else "",
                placed_by=f"“{x_name}” and “{y_name}”",
            )
    for name, cells in table.columns:
        if _geometry(next(filter(None, cells), "")):
            yield replace(
                table, geometries=tuple(map(_geometry, cells)), crs="", placed_by=f"“{name}”"
            )


def _words(heading: str) -> tuple[str, ...]:
    """The words of a heading such as XCOORD, decimalLongitude or Lat (°N), less its brackets."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[(\[].*", " ", heading).casefold()
    return tuple(re.findall(r"[^\W_]+", re.sub(f"({_AFFIX})", r" \1 ", spaced)))


def _geometry(cell: object) -> bytes:
    """WKB from WKT, or from the GeoJSON that Earth Engine exports. Empty for any other cell."""
    text = tidy(cell)
    wkt = _WKT.fullmatch(text)
    if wkt or (text.startswith("{") and "coordinates" in text):
        parse = ogr.CreateGeometryFromWkt if wkt else ogr.CreateGeometryFromJson
        with suppress(PixelUQError):
            found = attempt("", partial(parse, wkt[2] if wkt else text), opening=True)
            return bytes(found.ExportToIsoWkb())
    return b""
