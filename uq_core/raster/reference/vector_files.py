"""Reads a vector file, a text table or a spreadsheet as Shapes."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import Any

from osgeo import gdal, ogr

from ...errors import require
from ..errors import attempt
from ..given import LegendEntry, Raster
from .attributes import tidy
from .given import Shapes
from .tables import with_points

# Their layers are folders of one document, not separate data sets.
_WITH_FOLDERS = ("KML", "LIBKML")
_MOST_LISTED = 20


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
    dataset = attempt(problem, lambda: gdal.OpenEx(file, gdal.OF_VECTOR), opening=True)
    tables = _chosen_layers(dataset, label, field, named or layer)
    geometries: list[bytes] = []
    rows: list[dict[str, Any]] = []
    for table in tables:
        found = attempt(f"“{label}” cannot be read to its end.", lambda: [*_features(table, field)])  # noqa: B023
        geometries += [wkb for wkb, _ in found]
        rows += [row for _, row in found]
    names = dict.fromkeys(name for table in tables for name in _field_names(table))
    own = _matching(field, list(names)) or ""
    carried = [name for name in names if all(name in row for row in rows)]
    reference = tables[0].GetSpatialRef()
    shapes = Shapes(
        tuple(geometries),
        reference.ExportToWkt() if reference else "",
        tuple(row.get(own) for row in rows) if field else (),
        label,
        field,
        file,
        _domain(dataset, tables[0], own),
        tuple((name, tuple(row[name] for row in rows)) for name in carried),
    )
    return with_points(shapes)


def _chosen_layers(
    dataset: gdal.Dataset, label: str, field: str, layer: str | int | None
) -> list[ogr.Layer]:
    tables = [dataset.GetLayer(index) for index in range(dataset.GetLayerCount())]
    require(tables, f"“{label}” holds no layer.")
    if layer is not None:
        names = [tidy(table.GetName()) for table in tables]
        tables = [table for index, table in enumerate(tables) if layer in (index, names[index])][:1]
        require(tables, f"“{label}” has no layer “{layer}”. It has {_listed(names)}.")
    with_field = [table for table in tables if not field or _matching(field, _field_names(table))]
    fields = [name for table in tables for name in _field_names(table)]
    require(with_field, f"“{label}” has no field “{field}”. It has {_listed(fields)}.")
    if len(with_field) == 1:
        return with_field
    filled = [table for table in with_field if table.GetFeatureCount()] or with_field[:1]
    # A GeoPackage keeps its styles in a table.
    spatial = [table for table in filled if table.GetGeomType() != ogr.wkbNone] or filled
    names = [tidy(table.GetName()) for table in spatial]
    require(
        len(spatial) == 1 or dataset.GetDriver().ShortName in _WITH_FOLDERS,
        f"“{label}” holds several layers: {_listed(names)}. Choose one, as in "
        f"“{label}|layername={names[0]}”.",
    )
    return spatial


def _features(table: ogr.Layer, field: str) -> Iterator[tuple[bytes, dict[str, Any]]]:
    """Each one's WKB, and its values: all of them for a point or a row, else only the field's."""
    every = {name: index for index, name in enumerate(_field_names(table))}
    own = {name: every[name] for name in filter(None, [_matching(field, list(every))])}
    table.ResetReading()
    for feature in table:
        geometry = feature.GetGeometryRef()
        wanted = own if geometry and geometry.GetDimension() else every
        yield (
            bytes(geometry.ExportToIsoWkb()) if geometry else b"",
            {name: _hashable(feature.GetField(index)) for name, index in wanted.items()},
        )


def _hashable(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value


def _field_names(table: ogr.Layer) -> list[str]:
    return [tidy(field.GetName()) for field in table.schema]


def _matching(field: str, names: Sequence[str]) -> str | None:
    """As it is written, else in another case."""
    alike = [name for name in names if field and name.casefold() == tidy(field).casefold()]
    return field if field in alike else next(iter(alike), None)


def _listed(names: Sequence[str]) -> str:
    distinct = [f"“{name}”" for name in dict.fromkeys(names)]
    return ", ".join(distinct[:_MOST_LISTED]) or "none"


def _domain(dataset: gdal.Dataset, table: ogr.Layer, field: str) -> tuple[LegendEntry, ...]:
    """The names that a GeoPackage or a geodatabase gives to a field's codes."""
    names = _field_names(table)
    name = table.schema[names.index(field)].GetDomainName() if field in names else ""
    domain = dataset.GetFieldDomain(name) if name else None
    if domain is None or domain.GetDomainType() != ogr.OFDT_CODED:
        return ()
    return tuple(LegendEntry(code, tidy(text)) for code, text in domain.GetEnumeration().items())
