"""Refuses, before the work, any table that would replace an input or somebody's work."""

from __future__ import annotations

import os
import re
import zipfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import combinations
from pathlib import Path

from osgeo import gdal
from qgis.core import QgsProcessingContext, QgsProcessingFeatureSource, QgsProviderRegistry

from .... import uq_core
from ....uq_core.errors import NoSuchField, PixelUQError, require
from ....uq_core.labels import sample_fields as fields
from ....uq_core.labels.attributes import UNREADABLE, tidy
from ....uq_core.model.subject import Legend, Quantity
from ....uq_core.raster.errors import attempt
from ....uq_core.raster.opening import files_behind
from ....uq_core.raster.spec import Shapes
from ... import layers
from .databases import existing_table
from .files import sqlite_table
from .locations import Location

_BOOKKEEPING = re.compile(r"(gpkg|rtree|sqlite)_.*|geometry_columns|spatial_ref_sys|layer_styles")
_SHEET = re.compile(r"xl/\w+sheets/\w+\.xml")
#: Every table that PixelUQ writes, but for review points, has one of these fields.
_OF_RESULTS = re.compile(r"mapped_sha.*|pixels|estimated_.+|ref_-?\d+|from_name|bic|mean_kl")
_WRITTEN_BY_US = {
    name[:10]
    for name in (*vars(fields).values(), *Legend.measures, *Quantity.measures)
    if isinstance(name, str)
}


def require_nothing_lost(
    tables: Mapping[str, Location], files: Mapping[str, str], inputs: Sequence[Location]
) -> None:
    """`files` are the run's other outputs."""
    outputs = {name: Location(file=Path(path)) for name, path in files.items()} | dict(tables)
    for (first, one), (second, other) in combinations(outputs.items(), 2):
        require(
            not one.overlaps(other), f"{first} and {second} both name “{other.label}”. Rename one."
        )
    read = [one.file for one in inputs if one.file]
    # A VRT does not tell which layers it reads of the files behind it.
    behind = files_behind(map(str, read)) - set(map(os.path.realpath, read))
    inputs = [*inputs, *(Location("ogr", Path(file)) for file in behind)]
    for name, location in tables.items():
        is_taken = _is_taken(location)
        joins_file = location.file is not None and not location.is_whole_file
        require(
            location.has_transactions or not (joins_file or (is_taken and location.table)),
            f"{name} cannot be saved as “{location.label}” without risk to what is there. Choose a "
            "new file or table, or a layer of a GeoPackage.",
        )
        if not is_taken:
            continue
        require(
            not any(map(location.overlaps, inputs)),
            f"{name} would overwrite “{location.label}”, which is an input. Choose another name.",
        )
        if loss := _other_tables(location) or _work_in(location):
            raise PixelUQError(
                f"“{location.label}” holds {loss}, which {name} would replace. Choose another "
                "name, or delete it first."
            )


def _is_taken(location: Location) -> bool:
    if location.file is None:
        return bool(location.table) and existing_table(location) is not None
    has_content = location.file.is_file() and location.file.stat().st_size > 0
    return has_content and (
        not location.table or location.table.casefold() in _tables_in(location.file)
    )


def _tables_in(file: Path) -> set[str]:
    """Rasters too, and tables that QGIS does not list, such as the one that holds a project."""
    names = [one.name() for one in QgsProviderRegistry.instance().querySublayers(str(file))]
    with suppress(PixelUQError):
        whole = partial(gdal.OpenEx, str(file), open_options=["@LIST_ALL_TABLES=YES"])
        dataset = attempt("", partial(whole, gdal.OF_VECTOR), opening=True)
        names += [dataset.GetLayer(index).GetName() for index in range(dataset.GetLayerCount())]
    return {name.casefold() for name in names if not _BOOKKEEPING.fullmatch(name)}


def _other_tables(location: Location) -> str:
    """What goes with a whole file, besides the one table that is named after it."""
    if (file := location.file) is None:
        return ""
    parts = QgsProviderRegistry.instance().querySublayers(str(file))
    rasters = [Location("gdal", file, one.name()) for one in parts if one.providerKey() == "gdal"]
    if location.table:
        return "a raster" if any(map(location.overlaps, rasters)) else ""
    held, suffix = _tables_in(file), file.suffix.lower()
    own = {file.stem.casefold(), sqlite_table(file)}
    if "qgis_projects" in held:
        return "a QGIS project"
    if suffix in (".xlsx", ".ods"):
        return "other sheets" if held - own or _count_sheets(file) > 1 else ""
    has_others = held - own and (suffix in (".gpkg", ".sqlite") or len(held) > 1)
    return "other layers" if rasters or has_others else ""


def _count_sheets(workbook: Path) -> int:
    """Counts them in the archive, as GDAL does not show a sheet with only a chart or picture."""
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(workbook) as archive:
        return sum(1 for name in archive.namelist() if _SHEET.fullmatch(name))
    return 0


def _work_in(location: Location) -> str:
    """Labels and drawings take hours. What PixelUQ wrote can be made again."""
    try:
        if (sample := _read(location, fields.REFERENCE)) is not None:
            if field := _labelled_field(sample):
                return f"labels in its field “{field}”"
            if sample.column(fields.POINT) is not None:
                return ""
        held = sample or _read(location, "")
    except PixelUQError:
        return "something that cannot be read"
    headings = [name for name, _ in held.columns] if held else []
    if not held or not (held.geometries or UNREADABLE in "".join(headings)):
        return ""
    marks = list(filter(_OF_RESULTS.fullmatch, headings))
    if any(held.geometries):
        is_parcels = any(name.startswith("mapped_") for name in marks)
        return "" if is_parcels else "points, lines or polygons"
    return "" if marks else "a table that PixelUQ did not write"


def _labelled_field(sample: Shapes) -> str:
    """`reference`, or a field of names or codes that the user added after it."""
    if any(map(tidy, sample.values)):
        return fields.REFERENCE
    names = [name.casefold() for name, _ in sample.columns]
    for name, values in sample.columns[names.index(fields.REFERENCE) :] if names else ():
        is_ours = name[:10] in _WRITTEN_BY_US or name.startswith(("band_", "base_"))
        if not is_ours and any(tidy(one) and not isinstance(one, float) for one in values):
            return name
    return ""


def _read(location: Location, field: str) -> Shapes | None:
    """A table's features, as the tools read an input; None if it has no such field."""
    with suppress(NoSuchField):
        if not location.table:
            return uq_core.read_shapes(str(location.file), field)
        layer, context = existing_table(location), QgsProcessingContext()
        if layer is None or not layer.isValid():
            raise PixelUQError(f"“{location.label}” cannot be opened.")
        try:
            return layers.to_shapes(QgsProcessingFeatureSource(layer, context), field)
        finally:
            layer.reload()  # closes its pooled connections
    return None
