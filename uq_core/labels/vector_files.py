"""Reads a vector file, a text table or a spreadsheet as Shapes."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from osgeo import gdal, ogr

from ..errors import NoSuchField, require
from ..raster.errors import attempt
from ..raster.spec import LegendEntry, Raster
from ..raster.vector.spec import Shapes
from ..wording import MOST_CHOICES, listed
from .attributes import tidy
from .tables import MOST_TITLE_ROWS, from_its_header, with_points

# Their layers are folders of one document, not separate data sets.
_WITH_FOLDERS = ("KML", "LIBKML")
_WORKBOOKS = ("XLSX", "XLS", "ODS")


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
    dataset = attempt(
        f"“{label}” cannot be opened as a vector layer.",
        lambda: _opened(from_its_header(file, field)),
        opening=True,
    )
    layers = _chosen_layers(dataset, label, field, named or layer)
    found = attempt(
        f"“{label}” cannot be read to its end.",
        lambda: [feature for one in layers for feature in one.features()],
    )
    geometries, values, rows = zip(*found) if found else ((), (), ())
    names = dict.fromkeys(name for one in layers for name in one.fields)
    reference = layers[0].table.GetSpatialRef()
    shapes = Shapes(
        geometries,
        reference.ExportToWkt() if reference else "",
        values if field else (),
        label,
        field,
        file,
        layers[0].domain(),
        tuple((name, tuple(row.get(name) for row in rows)) for name in names),
    )
    return with_points(shapes)


def _opened(path: str) -> gdal.Dataset:
    """QGIS turns GDAL's decoding of shapefiles off for the whole process, so ask for it by name."""
    dataset = gdal.OpenEx(path, gdal.OF_VECTOR)
    is_single = dataset and dataset.GetLayerCount() == 1
    declared = dataset.GetLayer(0).GetMetadata("SHAPEFILE") if is_single else {}
    if encoding := declared.get("ENCODING_FROM_CPG") or declared.get("ENCODING_FROM_LDID"):
        return gdal.OpenEx(path, gdal.OF_VECTOR, open_options=[f"ENCODING={encoding}"])
    return dataset


class _LayerReader:
    def __init__(self, dataset: gdal.Dataset, index: int, field: str) -> None:
        self._dataset, self.table = dataset, dataset.GetLayer(index)
        self.index, self.name = index, tidy(self.table.GetName())
        self.fields = [tidy(one.GetName()) for one in self.table.schema]
        #: The place of the chosen field, if it has that.
        self.chosen, self._first_row = _place_of(field, self.fields), 0
        if field and self.chosen is None and dataset.GetDriver().ShortName in _WORKBOOKS:
            self._find_header(field)

    def _find_header(self, field: str) -> None:
        """GDAL takes it for data below a title, or above a row that is all text."""
        for number, feature in enumerate(islice(self.table, MOST_TITLE_ROWS), 1):
            cells = [tidy(feature.GetField(index)) for index in range(len(self.fields))]
            if (chosen := _place_of(field, cells)) is not None:
                self.fields, self.chosen, self._first_row = cells, chosen, number
                return

    def features(self) -> Iterator[tuple[bytes, Any, dict[str, Any]]]:
        """Each one's WKB, its chosen value and all its values."""
        self.table.ResetReading()
        for feature in islice(self.table, self._first_row, None):
            geometry = feature.GetGeometryRef()
            yield (
                bytes(geometry.ExportToIsoWkb()) if geometry else b"",
                None if self.chosen is None else _cell(feature, self.chosen),
                {name: _cell(feature, index) for index, name in enumerate(self.fields)},
            )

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


def _cell(feature: ogr.Feature, index: int) -> Any:
    value = feature.GetField(index)
    return tuple(value) if isinstance(value, list) else value


def _place_of(field: str, names: list[str]) -> int | None:
    """As it is written, else in another case."""
    alike = [name for name in names if field and name.casefold() == tidy(field).casefold()]
    return names.index(field if field in alike else alike[0]) if alike else None


def _choices(names: Sequence[str]) -> str:
    return listed((f"“{name}”" for name in dict.fromkeys(names)), MOST_CHOICES) or "none"
