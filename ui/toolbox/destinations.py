"""Where tables are to go, and whether they can without loss. Checked before the work."""

from __future__ import annotations

import os
import re
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass
from pathlib import Path

from osgeo import gdal, ogr
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsDataSourceUri,
    QgsProviderRegistry,
    QgsVectorFileWriter,
)

from ...uq_core.errors import PixelUQError, require
from ...uq_core.labels.attributes import tidy
from ...uq_core.labels.sample_fields import REFERENCE
from ...uq_core.raster.errors import attempt
from ...uq_core.raster.names import files_behind
from ...uq_core.runtime.locks import FileHolder
from ...uq_core.runtime.staging import Staging, scratch_beside
from ...uq_core.tables import Table
from .arguments import Arguments
from .features import write_checked

_DATABASES, _WORKBOOKS = (".gpkg", ".sqlite"), (".xlsx", ".ods")
_OWN_GEOMETRIES = (ogr.wkbNone, ogr.wkbPoint, ogr.wkbUnknown)
# More than one row takes in any format.
_TRIAL_BYTES = 2**18
_TRIAL_ROW = {"category": 7, "share": 0.5, "label": "forest"}


@dataclass(frozen=True)
class Destination:
    """A table output: a whole `file`, or one `layer` of it, or neither, which is QGIS's affair
    (a scratch layer, a database server, or rows to append).
    """

    name: str
    file: Path | None = None
    layer: str = ""


def destinations_of(given: Arguments) -> list[Destination]:
    definitions = given.algorithm.destinationParameterDefinitions()
    names = [one.name() for one in definitions if one.type() == "sink" and given.has(one.name())]
    return [_destination(given, name) for name in names]


def _destination(given: Arguments, name: str) -> Destination:
    text = str(given.raw(name))
    if getattr(given.values[name], "useRemapping", lambda: False)():
        return Destination(name)
    if text.startswith("ogr:"):
        uri = QgsDataSourceUri(text[len("ogr:") :])
        return Destination(name, Path(os.path.abspath(uri.database() or text[4:])), uri.table())
    if re.match(r"\w\w+:|TEMPORARY_OUTPUT$", text):
        return Destination(name)
    return Destination(name, Path(os.path.abspath(text)))


def layer_in(given: Arguments, name: str, database: Path) -> str:
    """The destination of this output's layer, but in another file."""
    uri = QgsDataSourceUri(str(given.raw(name))[len("ogr:") :])
    uri.setDatabase(database.as_posix())
    return f"ogr:{uri.uri()}"


def require_writable(given: Arguments, vector_sources: Sequence[str], holder: FileHolder) -> None:
    destinations = destinations_of(given)
    read = [_layer_in_file(source) for source in vector_sources]
    files = {one.name: one.file for one in destinations if one.file and not one.layer}
    layers: dict[tuple[Path, str], str] = {}
    for one in destinations:
        if one.file and one.layer:
            other = layers.setdefault((one.file, one.layer.casefold()), one.name)
            other = next((name for name, file in files.items() if file == one.file), other)
            require(
                other == one.name, f"{other} and {one.name} both name “{one.layer}”. Rename one."
            )
            _require_room_for_layer(one.name, one.file, one.layer, read)
            _try_format_beside(given, one.name, one.file)
    for other, path in given.paths.items():
        for name, file in files.items():
            require(
                os.path.realpath(path) != os.path.realpath(file),
                f"{other} and {name} both name “{file.name}”. Rename one.",
            )
    with Staging(files, (), files, holder, files_behind) as staging:
        staging.protect(file for file, _ in read)
        for name, file in staging.targets.items():
            _require_nothing_lost(name, file, _try_format(given, name, staging))
    for one in destinations:
        if one.file and one.file.is_file():
            _require_no_work_lost(one)


def _layer_in_file(source: str) -> tuple[str, str]:
    parts = QgsProviderRegistry.instance().decodeUri("ogr", source)
    layer = parts.get("layerName") or next(iter(_layers_of(parts["path"])), "")
    return os.path.realpath(parts["path"]), layer.casefold()


def _layers_of(file: str | Path, provider: str = "ogr") -> list[str]:
    found = QgsProviderRegistry.instance().querySublayers(str(file)) if os.path.exists(file) else []
    return [layer.name() for layer in found if layer.providerKey() == provider]


def _try_format(given: Arguments, name: str, staging: Staging, as_layer: bool = False) -> list[str]:
    """Write one row and read it back. Gives the names of the layers in such a file."""
    target = staging.targets[name]
    has_points = given.algorithm.parameterDefinition(name).hasGeometry()
    no_format = (
        f"“{target.name}” names no format that {name} can have. End it with .gpkg, .xlsx or .csv."
    )
    require(target.suffix[1:].lower() in QgsVectorFileWriter.supportedFormatExtensions(), no_format)
    require(
        target.suffix.lower() != ".shp" or has_points,
        f"{name} has no geometry, so it cannot be a shapefile. Choose .gpkg, .xlsx or .csv.",
    )
    if target.suffix.lower() == ".csv":
        staging.draft(target.with_suffix(".csvt"))
        return [target.stem]
    trial = Table(
        {column: type(value) for column, value in _TRIAL_ROW.items()},
        [list(_TRIAL_ROW.values())],
        [(1.0, 1.0)] if has_points else None,
        QgsCoordinateReferenceSystem("EPSG:4326").toWkt() if has_points else "",
    )
    with staging.named_draft(target) as draft:
        try:
            place = layer_in(given, name, draft) if as_layer else str(draft)
            [row] = write_checked(given, name, trial, place)
            is_whole = all(
                row[column] in (value, str(value)) for column, value in _TRIAL_ROW.items()
            )
        except (PixelUQError, KeyError):
            # If the disk is at fault and not the format, this says so.
            staging.write_bytes(target, bytes(_TRIAL_BYTES))
            is_whole = False
        require(is_whole and draft.exists(), no_format)
        return _layers_of(draft)


def _try_format_beside(given: Arguments, name: str, file: Path) -> None:
    """For a file that will be changed in place, and so may stay open elsewhere."""
    with scratch_beside(file) as folder, Staging({name: folder / file.name}, (), [name]) as trial:
        _try_format(given, name, trial, as_layer=True)


def _require_nothing_lost(name: str, file: Path, own_layers: Sequence[str]) -> None:
    """QGIS replaces a whole file, whatever else it holds."""
    if not file.is_file() or not file.stat().st_size:
        return
    held, suffix = _layers_of(file), file.suffix.lower()
    others = {layer.casefold() for layer in held} - {layer.casefold() for layer in own_layers}
    require(
        suffix not in _WORKBOOKS or (held and not others and _count_sheets(file) <= 1),
        f"“{file.name}” holds other sheets, which {name} would replace. Choose another file.",
    )
    require(
        not _layers_of(file, "gdal") and not (others and (suffix in _DATABASES or len(held) > 1)),
        f"“{file.name}” holds other layers, which {name} would replace. Choose another file, or "
        "Save to GeoPackage, which adds a layer.",
    )


def _require_no_work_lost(destination: Destination) -> None:
    """Labels and drawings take hours, and a project is hidden among a GeoPackage's layers."""
    name, file, layer = astuple(destination)
    options = ["@LIST_ALL_TABLES=YES"]
    try:
        dataset = attempt(
            "", lambda: gdal.OpenEx(str(file), gdal.OF_VECTOR, open_options=options), opening=True
        )
    except PixelUQError:
        return
    has_project = not layer and dataset.GetLayerByName("qgis_projects") is not None
    table = dataset.GetLayerByName(layer) if layer else dataset.GetLayer(0)
    has_labels = _holds_labels(table)
    has_shapes = table is not None and ogr.GT_Flatten(table.GetGeomType()) not in _OWN_GEOMETRIES
    del table, dataset  # or a traceback would hold the file open
    require(
        not has_project,
        f"“{file.name}” holds a QGIS project, which {name} would replace. Choose another file, or "
        "Save to GeoPackage, which adds a layer.",
    )
    require(
        not has_labels,
        f"“{layer or file.name}” holds labels in its field “{REFERENCE}”, which {name} would "
        "replace. Choose another name, or delete it first.",
    )
    require(
        not has_shapes,
        f"“{layer or file.name}” holds lines or polygons, which {name} would replace. Choose "
        "another name.",
    )


def _holds_labels(table: ogr.Layer | None) -> bool:
    index = -1 if table is None else table.GetLayerDefn().GetFieldIndex(REFERENCE)
    return index >= 0 and any(tidy(row.GetField(index)) for row in table or ())


def _count_sheets(workbook: Path) -> int:
    """GDAL does not show a sheet that holds only a chart or a picture."""
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(workbook) as archive:
        return sum(1 for name in archive.namelist() if re.match(r"xl/\w+sheets/\w+\.xml$", name))
    return 0


def _require_room_for_layer(
    name: str, file: Path, layer: str, read: Sequence[tuple[str, str]]
) -> None:
    real, suffix = os.path.realpath(file), file.suffix.lower()
    # A VRT does not tell which layer it reads of a file behind it.
    is_behind = real in files_behind(path for path, _ in read if path != real)
    is_taken = layer.casefold() in map(str.casefold, _layers_of(file))
    require(
        (real, layer.casefold()) not in read and not (is_behind and is_taken),
        f"{name} would overwrite “{layer}”, which is an input. Choose another name.",
    )
    require(
        layer.casefold() not in map(str.casefold, _layers_of(file, "gdal")),
        f"{name} would overwrite the raster “{layer}” in “{file.name}”. Choose another name.",
    )
    require(
        suffix == ".gpkg" or not file.exists() or (suffix == ".sqlite" and not is_taken),
        f"{name} cannot be saved into “{file.name}” without risk to what that holds. Choose a new "
        "file, or a layer of a GeoPackage.",
    )
