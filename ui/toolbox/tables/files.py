"""A table as a QGIS layer, and a layer as a file that is known to be whole."""

from __future__ import annotations

import re
from itertools import zip_longest
from pathlib import Path

from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsFeature,
    QgsField,
    QgsGeometry,
    QgsVectorFileWriter,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QMetaType, QVariant

from ....uq_core.errors import require
from ....uq_core.tables import Table

#: The formats that keep a table's fields. The others, such as DXF and GPX, drop some silently.
_FOR_ANY = "gpkg xlsx ods csv sqlite geojson geojsonl gml kml tab gdb parquet feather arrow"
_FOR_SHAPES = ("shp", "fgb")


def require_format(name: str, file: Path, has_shapes: bool) -> None:
    suffix = file.suffix[1:].lower()
    known = {*_FOR_ANY.split(), *_FOR_SHAPES} & {*QgsVectorFileWriter.supportedFormatExtensions()}
    require(
        suffix in known and (has_shapes or suffix not in _FOR_SHAPES),
        f"{name} has {'shapes' if has_shapes else 'no geometry'}, and “{file.name}” names no "
        "format that it can have. End it with .gpkg, .xlsx or .csv.",
    )


def as_layer(table: Table) -> QgsVectorLayer:
    kind = "None" if table.points is None else "Point"
    layer = QgsVectorLayer(kind if table.polygons is None else "MultiPolygon", "table", "memory")
    layer.setCrs(QgsCoordinateReferenceSystem.fromWkt(table.crs))
    layer.dataProvider().addAttributes([_field(*column) for column in table.columns.items()])
    layer.updateFields()
    provider = layer.dataProvider()
    for row, wkb in zip_longest(table.rows, table.geometries(), fillvalue=b""):
        feature, geometry = QgsFeature(), QgsGeometry()
        feature.setAttributes(list(row))
        geometry.fromWkb(wkb)
        if table.polygons is not None and not geometry.isNull():
            [geometry, *_] = geometry.coerceToType(layer.wkbType()) or [QgsGeometry()]
        feature.setGeometry(geometry)
        require(
            provider.addFeature(feature), f"The table cannot be written. {provider.lastError()}"
        )
    return layer


def write_file(layer: QgsVectorLayer, path: Path, table: str = "") -> None:
    """Writes a layer and reads it back. With `table`, it joins the file's other layers."""
    writer, options = QgsVectorFileWriter, QgsVectorFileWriter.SaveVectorOptions()
    # Not SpatiaLite, which QGIS would choose. Its metadata hide a table that has no geometry.
    is_sqlite = path.suffix.lower() == ".sqlite"
    options.driverName = "SQLite" if is_sqlite else writer.driverForExtension(path.suffix[1:])
    options.layerName, options.fileEncoding = table, "UTF-8"
    options.datasourceOptions = writer.defaultDatasetOptions(options.driverName)
    options.layerOptions = writer.defaultLayerOptions(options.driverName)
    if options.driverName == "GPKG":
        options.layerOptions = [f"FID={key_column(layer)}"]
    if table and path.exists():
        options.actionOnExistingFile = writer.ActionOnExistingFile.CreateOrOverwriteLayer
    if is_sqlite and not (table or layer.isSpatial()):
        options.datasourceOptions = ["METADATA=NO"]
        options.layerName = table = sqlite_table(path)
    context = layer.transformContext()
    failed, reason, *_ = writer.writeAsVectorFormatV3(layer, str(path), context, options)
    # Some formats are written only on closing, and QGIS ignores a failure then.
    written = QgsVectorLayer(f"{path}|layername={table}" if table else str(path))
    is_whole = written.isValid() and _count(written) == _count(layer)
    written.reload()  # closes its pooled connections
    del written  # or a traceback would hold the file open
    require(
        failed == writer.WriterError.NoError and is_whole,
        f"“{table or path.name}” cannot be written. Check that the disk has room. {reason[:300]}",
    )


def sqlite_table(path: Path) -> str:
    """The name of a plain SQLite file's table. Unnamed, QGIS may open SQLite's own instead."""
    return re.sub(r"\W", "_", path.stem.casefold())


def key_column(layer: QgsVectorLayer) -> str:
    """A GeoPackage's key. It is the field `fid`, unless merging has repeated its values."""
    index = layer.fields().lookupField("fid")
    keys = [one for one in layer.uniqueValues(index) if isinstance(one, int)]
    return "fid" if index < 0 or len(keys) == _count(layer) else "pixeluq_fid"


def _count(layer: QgsVectorLayer) -> int:
    return sum(1 for _ in layer.getFeatures())


def _field(name: str, kind: type) -> QgsField:
    if Qgis.QGIS_VERSION_INT >= 33800:
        meta = QMetaType.Type
        types = meta.LongLong, meta.Double, meta.QString, meta.Bool
    else:
        types = QVariant.LongLong, QVariant.Double, QVariant.String, QVariant.Bool
    return QgsField(name, types[(int, float, str, bool).index(kind)])
