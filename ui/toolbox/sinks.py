"""A job's tables, written where QGIS wants them: a scratch layer, a file or a database."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsDataSourceUri,
    QgsFeature,
    QgsField,
    QgsFields,
    QgsGeometry,
    QgsPointXY,
    QgsProviderRegistry,
    QgsVectorFileWriter,
    QgsVectorLayer,
    QgsWkbTypes,
)
from qgis.PyQt.QtCore import QMetaType, QVariant

from ...uq_core.errors import require
from ...uq_core.runtime.staging import Staging
from ...uq_core.tables import Table
from .arguments import Arguments

if TYPE_CHECKING:
    from ...uq_core.results.outcome import Outcome

_CSV_TYPES = {int: "Integer64", float: "Real", str: "String"}


def _sink_names(given: Arguments) -> list[str]:
    definitions = given.algorithm.destinationParameterDefinitions()
    return [one.name() for one in definitions if one.type() == "sink" and given.has(one.name())]


def _replaces_a_file(given: Arguments, name: str) -> bool:
    appends = getattr(given.values[name], "useRemapping", lambda: False)()
    return not appends and not re.match(r"\w\w+:|TEMPORARY_OUTPUT$", str(given.raw(name)))


def require_writable(given: Arguments) -> None:
    """Before the work, as for any other output."""
    for name in _sink_names(given):
        destination = str(given.raw(name))
        if destination.startswith("ogr:"):
            uri = QgsDataSourceUri(destination[len("ogr:") :])
            layers_read = [_layer_in_file(source) for source in given.vector_sources]
            require(
                (os.path.realpath(uri.database()), uri.table().casefold()) not in layers_read,
                f"{name} would overwrite “{uri.table()}”, which is an input. Choose another name.",
            )
        elif _replaces_a_file(given, name):
            with Staging({name: destination}, (), [name]) as staging:
                staging.protect(_layer_in_file(source)[0] for source in given.vector_sources)
            _require_nothing_lost(given, name, Path(destination))


def _layer_in_file(source: str) -> tuple[str, str]:
    registry = QgsProviderRegistry.instance()
    parts = registry.decodeUri("ogr", source)
    held = [layer.name() for layer in registry.querySublayers(parts["path"])] or [""]
    return os.path.realpath(parts["path"]), (parts.get("layerName") or held[0]).casefold()


def _require_nothing_lost(given: Arguments, name: str, path: Path) -> None:
    """QGIS replaces a whole GeoPackage, and writes a shapefile without shapes as something else."""
    require(
        path.suffix[1:].lower() in QgsVectorFileWriter.supportedFormatExtensions(),
        _no_format(name, path),
    )
    held = QgsProviderRegistry.instance().querySublayers(str(path)) if path.exists() else []
    require(
        path.suffix.lower() not in (".gpkg", ".sqlite")
        or all(
            (one.providerKey(), one.name().lower()) == ("ogr", path.stem.lower()) for one in held
        ),
        f"“{path.name}” holds other layers, which {name} would replace. Choose another file, or "
        "Save to GeoPackage, which adds a layer.",
    )
    require(
        path.suffix.lower() != ".shp" or given.algorithm.parameterDefinition(name).hasGeometry(),
        f"{name} has no geometry, so it cannot be a shapefile. Choose .gpkg, .xlsx or .csv.",
    )


def write_tables(given: Arguments, outcome: Outcome) -> dict[str, str]:
    written = {}
    for name in _sink_names(given):
        table = outcome[name]
        if _replaces_a_file(given, name):
            written[name] = _write_file(given, name, table)
        else:
            written[name] = _write_sink(given, name, table, given.values)
    return written


def _write_file(given: Arguments, name: str, table: Table) -> str:
    """Through a draft, as QGIS deletes the earlier file before it writes."""
    path = given.algorithm.parameterAsOutputLayer(given.values, name, given.context)
    with Staging({name: path}, (), [name]) as staging:
        target = staging.targets[name]
        if target.suffix.lower() == ".csv":
            # Not by QGIS, which would let a spreadsheet read a class name as a formula.
            staging.write_text(target, table.to_csv())
            kinds = ",".join(_CSV_TYPES[kind] for kind in table.columns.values())
            staging.write_text(target.with_suffix(".csvt"), kinds + "\n")
        else:
            with staging.named_draft(target) as draft:
                written = _write_sink(given, name, table, {name: str(draft)})
                require(Path(written).name == draft.name, _no_format(name, target))
                # Some formats are written only on closing, and QGIS ignores a failure then.
                count = sum(1 for _ in QgsVectorLayer(str(draft)).getFeatures())
                require(count == len(table.rows), _unwritten(name))
        staging.commit()
    return path


def _no_format(name: str, path: Path) -> str:
    return f"“{path.name}” names no format that {name} can have. End it with .gpkg, .xlsx or .csv."


def _unwritten(name: str) -> str:
    return f"{name} cannot be written. Check that the disk has room, or choose another format."


def _write_sink(given: Arguments, name: str, table: Table, values: dict[str, Any]) -> str:
    fields = QgsFields()
    for column, kind in table.columns.items():
        fields.append(_field(column, kind))
    shape = QgsWkbTypes.Type.NoGeometry if table.points is None else QgsWkbTypes.Type.Point
    crs = QgsCoordinateReferenceSystem.fromWkt(table.crs)
    sink, destination = given.algorithm.parameterAsSink(
        values, name, given.context, fields, shape, crs
    )
    features = [QgsFeature(fields) for _ in table.rows]
    for feature, row in zip(features, table.rows):
        feature.setAttributes(list(row))
    for feature, point in zip(features, table.points or ()):
        feature.setGeometry(QgsGeometry.fromPointXY(QgsPointXY(*point)))
    require(
        sink is not None and sink.addFeatures(features) and sink.flushBuffer(),
        _unwritten(name),
    )
    return destination


def _field(name: str, kind: type) -> QgsField:
    if Qgis.QGIS_VERSION_INT >= 33800:
        types = QMetaType.Type.LongLong, QMetaType.Type.Double, QMetaType.Type.QString
    else:
        types = QVariant.Type.LongLong, QVariant.Type.Double, QVariant.Type.String
    return QgsField(name, types[(int, float, str).index(kind)])
