"""A table as the features of a Processing sink."""

from __future__ import annotations

from typing import Any

from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsFeature,
    QgsField,
    QgsFields,
    QgsGeometry,
    QgsPointXY,
    QgsProcessingException,
    QgsVectorLayer,
    QgsWkbTypes,
)
from qgis.PyQt.QtCore import QMetaType, QVariant

from ...uq_core.errors import PixelUQError, require, without_secrets
from ...uq_core.tables import Table
from .arguments import Arguments


def write_features(given: Arguments, name: str, table: Table, destination: Any) -> str:
    """Gives the source of the layer that was written."""
    fields = QgsFields()
    for column, kind in table.columns.items():
        fields.append(_field(column, kind))
    shape = QgsWkbTypes.Type.NoGeometry if table.points is None else QgsWkbTypes.Type.Point
    crs = QgsCoordinateReferenceSystem.fromWkt(table.crs)
    try:
        sink, source = given.algorithm.parameterAsSink(
            {name: destination}, name, given.context, fields, shape, crs
        )
    except QgsProcessingException as error:
        raise PixelUQError(f"{name} cannot be written. {without_secrets(str(error))}") from None
    features = [QgsFeature(fields) for _ in table.rows]
    for feature, row in zip(features, table.rows):
        feature.setAttributes(list(row))
    for feature, point in zip(features, table.points or ()):
        feature.setGeometry(QgsGeometry.fromPointXY(QgsPointXY(*point)))
    is_written = sink is not None and sink.addFeatures(features) and sink.flushBuffer()
    # Closes the file, which a traceback would keep open.
    del sink
    require(is_written, _unwritten(name))
    return source


def write_checked(given: Arguments, name: str, table: Table, destination: str) -> list[QgsFeature]:
    """Gives the rows as they read back: some formats are written only on closing, and QGIS
    ignores a failure then.
    """
    features = list(QgsVectorLayer(write_features(given, name, table, destination)).getFeatures())
    require(len(features) == len(table.rows), _unwritten(name))
    return features


def _unwritten(name: str) -> str:
    return f"{name} cannot be written. Check that the disk has room."


def _field(name: str, kind: type) -> QgsField:
    if Qgis.QGIS_VERSION_INT >= 33800:
        types = QMetaType.Type.LongLong, QMetaType.Type.Double, QMetaType.Type.QString
    else:
        types = QVariant.LongLong, QVariant.Double, QVariant.String
    return QgsField(name, types[(int, float, str).index(kind)])
