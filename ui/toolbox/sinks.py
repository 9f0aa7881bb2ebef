"""A job's tables, written where QGIS wants them: a scratch layer, a file or a database."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsFeature,
    QgsField,
    QgsFields,
    QgsGeometry,
    QgsPointXY,
    QgsWkbTypes,
)
from qgis.PyQt.QtCore import QMetaType, QVariant

from ...uq_core.errors import require
from ...uq_core.staging import Staging
from ...uq_core.tables import Table
from .arguments import Arguments

if TYPE_CHECKING:
    from ...uq_core.jobs.outputs import Outcome

_CSV_TYPES = {int: "Integer64", float: "Real", str: "String"}


def _sink_names(given: Arguments) -> list[str]:
    definitions = given.algorithm.destinationParameterDefinitions()
    return [one.name() for one in definitions if one.type() == "sink" and given.has(one.name())]


def require_writable(given: Arguments) -> None:
    """Before the work, as for any other output."""
    files = {name: str(given.raw(name)) for name in _sink_names(given)}
    files = {name: path for name, path in files.items() if os.path.isabs(path) and "|" not in path}
    if files:
        with Staging(files, (), files) as staging:
            staging.protect(given.vector_files)


def write_tables(given: Arguments, outcome: Outcome) -> dict[str, str]:
    return {
        name: (_write_csv if str(given.raw(name)).lower().endswith(".csv") else _write_sink)(
            given, name, outcome[name]
        )
        for name in _sink_names(given)
    }


def _write_csv(given: Arguments, name: str, table: Table) -> str:
    """Not by QGIS, which would let a spreadsheet read a class name as a formula."""
    path = given.algorithm.parameterAsOutputLayer(given.values, name, given.context)
    with Staging({name: path}, (), [name]) as staging:
        target: Path = staging.targets[name]
        staging.write_text(target, table.to_csv())
        kinds = ",".join(_CSV_TYPES[kind] for kind in table.columns.values())
        staging.write_text(target.with_suffix(".csvt"), kinds + "\n")
        staging.commit()
    return path


def _write_sink(given: Arguments, name: str, table: Table) -> str:
    fields = QgsFields()
    for column, kind in table.columns.items():
        fields.append(_field(column, kind))
    shape = QgsWkbTypes.Type.NoGeometry if table.points is None else QgsWkbTypes.Type.Point
    crs = QgsCoordinateReferenceSystem.fromWkt(table.crs)
    sink, destination = given.algorithm.parameterAsSink(
        given.values, name, given.context, fields, shape, crs
    )
    features = [QgsFeature(fields) for _ in table.rows]
    for feature, row in zip(features, table.rows):
        feature.setAttributes(list(row))
    for feature, point in zip(features, table.points or ()):
        feature.setGeometry(QgsGeometry.fromPointXY(QgsPointXY(*point)))
    require(
        sink is not None and sink.addFeatures(features) and sink.flushBuffer(),
        f"{name} cannot be written. Check that the disk has room.",
    )
    return destination


def _field(name: str, kind: type) -> QgsField:
    if Qgis.QGIS_VERSION_INT >= 33800:
        types = QMetaType.Type.LongLong, QMetaType.Type.Double, QMetaType.Type.QString
    else:
        types = QVariant.Type.LongLong, QVariant.Type.Double, QVariant.Type.String
    return QgsField(name, types[(int, float, str).index(kind)])
